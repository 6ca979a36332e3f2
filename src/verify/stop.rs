//! Why the IR gives no result for a launch.

use crate::launch;
use crate::machine::{AccessFault, Byte, FaultKind};

#[derive(Clone)]
pub(super) enum Stop {
    /// Undefined behaviour. The text says what the thread does, and follows "it".
    Undefined(String),
    /// The same for an access past the end of some memory, with the last byte that it would need.
    Overrun(String, Byte),
    /// The text names what cannot be interpreted.
    Unsupported(String),
    /// The text says what the device cannot execute.
    Unexecutable(String),
    /// The text names a function or a variable that no input defines.
    Missing(String),
    /// The launch has used up its steps.
    Endless,
}

impl Stop {
    /// For a fault that the device has found.
    pub(super) fn at_fault(fault: &FaultKind) -> Self {
        let action = launch::action(fault);
        match fault {
            FaultKind::BadAccess { cause: AccessFault::OutOfBounds(byte), bytes, .. } => Self::Overrun(
                action,
                Byte { address: byte.address.saturating_add(bytes.saturating_sub(1)), ..byte.clone() },
            ),
            _ => Self::Undefined(action),
        }
    }
}

pub(super) type Step<T = ()> = Result<T, Stop>;

pub(super) fn undefined<T>(action: &str) -> Step<T> {
    Err(Stop::Undefined(action.to_owned()))
}
