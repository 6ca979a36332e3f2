//! Makes the buffers of a launch that differs simpler, so that the command that repeats it is short.

use super::Counterexample;
use crate::error::Error;
use crate::verify::compare::Comparison;
use crate::verify::inputs::buffer_address;
use crate::verify::interpret::Interpreter;
use crate::verify::trial::{KernelPair, OwnedArgument, Trial};

#[derive(Clone, Copy)]
struct Simplification {
    /// Zeroes the bytes that the IR has not read.
    zeroes: bool,
    /// Cuts off the bytes after the last that the IR has touched.
    truncates: bool,
}

/// The strongest is first.
const SIMPLIFICATIONS: [Simplification; 3] = [
    Simplification { zeroes: true, truncates: true },
    Simplification { zeroes: true, truncates: false },
    Simplification { zeroes: false, truncates: true },
];

/// Takes the first simplification under which the launch still differs in the same way. `interpreter` has run it.
pub(super) fn shrink(
    kernel: &KernelPair<'_>,
    original: Counterexample,
    interpreter: &Interpreter<'_>,
    most_steps: u64,
) -> Result<Counterexample, Error> {
    let kind = std::mem::discriminant(&original.mismatch.difference);
    for simplification in SIMPLIFICATIONS {
        let mut trial = simplification.apply(kernel, original.trial.clone(), interpreter);
        if let Comparison::Differs(mismatch) = kernel.attempt(&mut trial, None, most_steps)?.comparison
            && std::mem::discriminant(&mismatch.difference) == kind
        {
            return Ok(Counterexample { mismatch, trial });
        }
    }
    Ok(original)
}

impl Simplification {
    fn apply(self, kernel: &KernelPair<'_>, mut trial: Trial, interpreter: &Interpreter<'_>) -> Trial {
        let shadow = &interpreter.memory.shadow;
        for (index, argument) in trial.arguments.iter_mut().enumerate() {
            let OwnedArgument::Buffer(bytes) = argument else { continue };
            let start = buffer_address(kernel.ptx.module().address_map(), &interpreter.parameters, index);
            if shadow.is_global_exposed(start) {
                continue;
            }
            let cell = |offset: usize| shadow.get(0, start + offset as u64);
            if self.truncates {
                let end = (0..bytes.len()).rfind(|&offset| cell(offset).is_touched).map_or(0, |last| last + 1);
                bytes.truncate(end.next_multiple_of(4));
            }
            if self.zeroes {
                (0..bytes.len()).filter(|&offset| !cell(offset).is_read).for_each(|offset| bytes[offset] = 0);
            }
        }
        while trial.launch.extra_buffers > 0
            && matches!(trial.arguments.last(), Some(OwnedArgument::Buffer(bytes)) if bytes.is_empty())
        {
            trial.arguments.pop();
            trial.launch.extra_buffers -= 1;
        }
        trial
    }
}
