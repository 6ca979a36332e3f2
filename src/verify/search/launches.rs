//! From seeds to a launch with its arguments, whose buffers grow until the IR stays within them.

use fastrand::Rng;

use super::shape::{Shape, shapes};
use super::{SMALL_COUNT_LAUNCHES, STEPS};
use crate::error::Error;
use crate::launch::Launch;
use crate::machine::limits::EXTRA_BUFFERS;
use crate::target::space;
use crate::verify::compare::Comparison;
use crate::verify::generate::{self, Generator, STYLE_BITS};
use crate::verify::inputs::{LazyBuffer, LazyInputs};
use crate::verify::program::Kind;
use crate::verify::trial::{Attempt, KernelPair, OwnedArgument, Trial};

/// What a launch counts for beside its steps.
const OVERHEAD: u64 = 3000;
/// The sizes that buffers grow through.
const SIZES: [usize; 4] = [1 << 10, 1 << 14, 1 << 18, 1 << 22];
const MOST_DYNAMIC_SHARED: usize = 160 << 10;
/// In this many launches at the start, all values are small.
const SMALL_LAUNCHES: u32 = 2;

/// All that a launch is made from.
#[derive(Clone)]
pub(super) struct Seeds {
    shape: usize,
    arguments: Vec<u64>,
}

impl Seeds {
    /// The same, with one or two of them replaced.
    pub(super) fn mutated(&self, random: &mut Rng) -> Self {
        let mut seeds = self.clone();
        for _ in 0..random.u8(1..=2) {
            match seeds.arguments.get_mut(random.usize(..=self.arguments.len())) {
                Some(seed) => *seed = random.u64(..),
                None => seeds.shape = random.u32(..) as usize,
            }
        }
        seeds
    }
}

pub(super) struct Launcher<'s, 'a> {
    kernel: &'s KernelPair<'a>,
    /// These two are what the user has given.
    launch: &'s Launch,
    arguments: Option<&'s [OwnedArgument]>,
    generator: Generator,
    pub(super) shapes: Vec<Shape>,
    /// The index in [`SIZES`] that buffers start with.
    first_size: usize,
    /// The work of all launches so far.
    pub(super) steps: u64,
}

impl<'s, 'a> Launcher<'s, 'a> {
    pub(super) fn new(kernel: &'s KernelPair<'a>, launch: &'s Launch, arguments: Option<&'s [OwnedArgument]>) -> Self {
        let generator = Generator::new(kernel.program, kernel.ptx.module().address_map());
        Self { kernel, launch, arguments, generator, shapes: shapes(kernel, launch), first_size: 0, steps: 0 }
    }

    /// The first launches have small values. In many others the parameters that are integers do, since those are often
    /// counts, and in most of them once a launch has been inconclusive.
    pub(super) fn fresh_seeds(&self, random: &mut Rng, number: u32, has_been_inconclusive: bool) -> Seeds {
        let program = self.kernel.program;
        let parameters = &program.kernel().parameters;
        let thirds = if has_been_inconclusive { 2 } else { 1 };
        let has_small_counts = number < SMALL_COUNT_LAUNCHES || random.u8(..3) < thirds;
        let seed = |index: usize| {
            let kind = parameters.get(index).map(|parameter| program.ty(parameter.value.ty).kind());
            let is_small = number < SMALL_LAUNCHES || has_small_counts && matches!(kind, Some(Kind::Integer(_)));
            let seed = random.u64(..);
            if is_small { seed & !STYLE_BITS } else { seed }
        };
        let count = parameters.len() + if self.generator.has_extra_buffers { EXTRA_BUFFERS } else { 0 };
        Seeds { shape: number as usize, arguments: (0..count).map(seed).collect() }
    }

    /// Lets the buffers grow until the IR stays within them.
    pub(super) fn attempt(&mut self, seeds: &Seeds, most_steps: u64) -> Result<(Trial, Attempt<'a>), Error> {
        let can_afford_largest = self.steps < STEPS / 4 && self.first_size > 0;
        let last_size = if can_afford_largest { SIZES.len() - 1 } else { SIZES.len() - 2 };
        let mut size = self.first_size;
        loop {
            let (mut trial, inputs) = self.trial(seeds, SIZES[size]);
            let mut attempt = self.kernel.attempt(&mut trial, inputs, most_steps)?;
            let memory = &attempt.interpreter.memory;
            self.steps += OVERHEAD + memory.steps + (trial.arguments.len() * SIZES[size] / 64) as u64;
            match attempt.comparison {
                Comparison::OutOfBounds(_) if size < last_size => {
                    size += 1;
                    continue;
                }
                Comparison::Agrees { .. } => self.first_size = size.min(1),
                // The PTX may have read what the IR has only generated later.
                Comparison::Differs(_) if self.arguments.is_none() && memory.nondeterminism.is_none() => {
                    attempt = self.kernel.attempt(&mut trial, None, most_steps)?;
                }
                _ => {}
            }
            return Ok((trial, attempt));
        }
    }

    /// There are lazy inputs unless the user has given the arguments.
    fn trial(&self, seeds: &Seeds, buffer_size: usize) -> (Trial, Option<LazyInputs>) {
        let KernelPair { program, ptx, .. } = self.kernel;
        let shape = self.shapes[seeds.shape % self.shapes.len()];
        let mut launch = Launch {
            kernel: Some(ptx.name().to_owned()),
            grid: Some(shape.grid),
            block: Some(shape.block),
            cluster: shape.cluster.or(ptx.needs_clusters().then_some([1; 3])),
            ..self.launch.clone()
        };
        if launch.shared == 0 && program.variables.iter().any(|variable| variable.bytes.is_none()) {
            let in_shared = program.variables.iter().filter(|variable| variable.space == space::SHARED);
            let static_bytes = in_shared.filter_map(|variable| variable.bytes).sum();
            let room = ptx.module().target().capacity().shared_bytes.saturating_sub(static_bytes);
            launch.shared = ((16 * buffer_size).min(MOST_DYNAMIC_SHARED) as u32).min(room as u32);
        }
        if let Some(arguments) = self.arguments {
            return (Trial { launch, arguments: arguments.to_vec() }, None);
        }
        let mut inputs = LazyInputs { generator: self.generator.clone(), buffers: Vec::new() };
        let mut arguments = Vec::new();
        for (index, &seed) in seeds.arguments.iter().enumerate() {
            arguments.push(self.argument(&mut inputs, index, seed, buffer_size));
        }
        launch.extra_buffers = arguments.len() - ptx.parameters().len();
        (Trial { launch, arguments }, Some(inputs))
    }

    /// A buffer is also added to `inputs`. An index after the parameters is that of an extra buffer.
    fn argument(&self, inputs: &mut LazyInputs, index: usize, seed: u64, mut buffer_size: usize) -> OwnedArgument {
        let program = self.kernel.program;
        if let Some(parameter) = program.kernel().parameters.get(index) {
            let ty = program.ty(parameter.by_value.map_or(parameter.value.ty, |by_value| by_value.ty));
            let is_buffer = parameter.by_value.is_none() && ty.kind().is_pointer() && ty.scalars == 1;
            if !is_buffer {
                let mut bytes = inputs.generator.value(seed, ty, &parameter.ranges, true);
                bytes.resize(self.kernel.ptx.parameters()[index].bytes as usize, 0);
                return OwnedArgument::Value(bytes);
            }
            if ty.kind().space() == space::SHARED {
                buffer_size = buffer_size.min(SIZES[1]);
            }
        }
        let initial = generate::background(seed, buffer_size);
        inputs.buffers.push(LazyBuffer { argument: index, seed, start: 0, initial: initial.clone(), is_read: false });
        OwnedArgument::Buffer(initial)
    }
}
