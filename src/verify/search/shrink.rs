//! Makes the buffers of a launch that differs simpler, so that the command that repeats it is short.

use super::Counterexample;
use crate::diagnostic::Rule;
use crate::error::Error;
use crate::verify::compare::Comparison;
use crate::verify::inputs::buffer_address;
use crate::verify::interpret::Interpreter;
use crate::verify::judge::Judge;
use crate::verify::outcome::{Difference, Mismatch};
use crate::verify::side::{IrRun, KernelPair, OwnedArgument, ThreadOrder, Trial};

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

/// Takes the first simplification under which the launch still differs in the same way.
pub(super) fn shrink(
    kernel: &KernelPair<'_>,
    mismatch: Mismatch,
    original: Trial,
    ir: &IrRun<'_>,
    is_wild: bool,
) -> Result<Counterexample, Error> {
    let kind = std::mem::discriminant(&mismatch.difference);
    // Each try would wait for the time limit again.
    let is_endless = matches!(&mismatch.difference, Difference::Fault(fault, _) if fault.rule == Rule::EndlessKernel);
    for simplification in SIMPLIFICATIONS.into_iter().filter(|_| !is_endless) {
        let trial = simplification.apply(kernel, original.clone(), &ir.interpreter);
        let ir = kernel.interpret(&trial, None, ThreadOrder::Usual, 2 * ir.interpreter.memory.steps)?;
        if ir.stop().is_none()
            && let Comparison::Differs(mismatch) =
                (Judge { kernel, trial: &trial, ir: &ir, is_wild, steps: 0 }).judge()?.comparison
            && std::mem::discriminant(&mismatch.difference) == kind
        {
            return Ok(Counterexample { mismatch, trial: Some(trial) });
        }
    }
    Ok(Counterexample { mismatch, trial: Some(original) })
}

impl Simplification {
    fn apply(self, kernel: &KernelPair<'_>, mut trial: Trial, interpreter: &Interpreter<'_>) -> Trial {
        let shadow = &interpreter.memory.shadow;
        let pointed_to = |argument: &OwnedArgument| match *argument {
            OwnedArgument::Within { offset, .. } => offset as usize,
            _ => 0,
        };
        let least_bytes = trial.arguments.iter().map(pointed_to).max().unwrap_or(0);
        for (index, argument) in trial.arguments.iter_mut().enumerate() {
            let OwnedArgument::Buffer(bytes) = argument else { continue };
            let start = buffer_address(kernel.ptx.module().address_map(), &interpreter.parameters, index);
            if shadow.is_global_exposed(start) {
                continue;
            }
            let cell = |offset: usize| shadow.get(0, start + offset as u64);
            if self.truncates {
                let end = (0..bytes.len()).rfind(|&offset| cell(offset).is_touched).map_or(0, |last| last + 1);
                bytes.truncate(end.max(least_bytes).next_multiple_of(4));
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
