//! Why the IR gives no result for a launch.

pub(super) enum Stop {
    /// Undefined behaviour. The text says what the thread does, and follows "it".
    Undefined(String),
    /// The same, where a larger buffer may help.
    OutOfBounds(String),
    /// The text names what cannot be interpreted.
    Unsupported(String),
    /// The launch has used up its steps.
    Endless,
}

pub(super) type Step<T = ()> = Result<T, Stop>;

pub(super) fn undefined<T>(action: &str) -> Step<T> {
    Err(Stop::Undefined(action.to_owned()))
}
