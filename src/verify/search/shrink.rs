//! Makes a launch that differs smaller and its buffers simpler, so that the command that repeats it is short.

use super::recipe::Recipe;
use super::shape::{Shape, volume};
use super::{Attempt, Search};
use crate::diagnostic::Rule;
use crate::error::Error;
use crate::verify::inputs::buffer_address;
use crate::verify::interpret::Interpreter;
use crate::verify::outcome::Difference;
use crate::verify::side::{KernelPair, OwnedArgument, ThreadOrder, Trial};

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

impl Attempt<'_> {
    fn differs_like(&self, other: &Self) -> bool {
        let kind = |attempt: &Self| attempt.mismatch().map(|mismatch| std::mem::discriminant(&mismatch.difference));
        kind(self) == kind(other)
    }

    /// The steps that a smaller launch may take.
    fn most_steps(&self) -> u64 {
        2 * self.ir.interpreter.memory.steps
    }
}

impl<'a> Search<'_, 'a> {
    /// Keeps each change under which the launch still differs in the same way.
    pub(super) fn shrink(&mut self, mut recipe: Recipe, mut best: Attempt<'a>) -> Result<Attempt<'a>, Error> {
        // Each try would wait for the time limit again.
        let is_endless = |difference: &Difference| matches!(difference, Difference::Fault(fault, _) if fault.rule == Rule::EndlessKernel);
        if best.mismatch().is_some_and(|mismatch| is_endless(&mismatch.difference)) {
            return Ok(best);
        }
        'smaller: loop {
            for smaller in self.smaller(&recipe) {
                let attempt = self.attempt(&smaller, best.most_steps())?;
                if attempt.differs_like(&best) {
                    (recipe, best) = (smaller, attempt);
                    continue 'smaller;
                }
            }
            break;
        }
        for simplification in SIMPLIFICATIONS {
            let trial = simplification.apply(self.kernel, best.trial.clone(), &best.ir.interpreter);
            let ir = self.kernel.interpret(&trial, ThreadOrder::Usual, best.most_steps())?;
            let attempt = self.judge(trial, ir, &recipe)?;
            if attempt.differs_like(&best) {
                return Ok(attempt);
            }
        }
        Ok(best)
    }

    /// With a smaller block, a smaller grid, and smaller sizes. The blocks start with the smallest.
    fn smaller(&self, recipe: &Recipe) -> Vec<Recipe> {
        let shapes = &self.chooser.shapes;
        let mut blocks: Vec<_> =
            shapes.blocks.iter().copied().filter(|&block| volume(block) < volume(recipe.shape.block)).collect();
        blocks.sort_by_key(|&block| volume(block));
        let with_blocks = blocks.into_iter().map(|block| Shape { block, ..recipe.shape });
        let with_grid = shapes.smaller_grid(recipe.shape.grid).map(|grid| Shape { grid, ..recipe.shape });
        let mut smaller: Vec<_> =
            with_blocks.chain(with_grid).map(|shape| Recipe { shape, ..recipe.clone() }).collect();
        if recipe.largest_size() > 1 && self.launcher.has_sizes() {
            let mut halved = recipe.clone();
            halved.halve_sizes();
            smaller.push(halved);
        }
        smaller
    }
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
                let end = (0..bytes.len()).rfind(|&offset| cell(offset).is_touched()).map_or(0, |last| last + 1);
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
