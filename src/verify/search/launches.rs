//! From a recipe to a launch with its arguments, whose buffers grow until the IR stays within them.

use super::recipe::{ArgumentRecipe, Fit, Recipe};
use super::roles::Roles;
use crate::error::Error;
use crate::launch::Launch;
use crate::machine::limits::EXTRA_BUFFERS;
use crate::machine::{Byte, Object};
use crate::target::space;
use crate::verify::generate::Generator;
use crate::verify::inputs::{LazyBuffer, LazyInputs};
use crate::verify::program::{Kind, Parameter};
use crate::verify::side::{IrRun, KernelPair, OwnedArgument, ThreadOrder, Trial};
use crate::verify::stop::Stop;

/// What running the IR counts for beside its steps, and how many bytes of its buffers count for one.
const STEPS_PER_RUN: u64 = 1000;
const BYTES_PER_STEP: u64 = 64;
/// The size that a buffer starts with, and the most that it keeps for later launches.
const FIRST_BYTES: u64 = 1 << 10;
const KEPT_BYTES: u64 = 1 << 14;
/// The most that a buffer grows to: as a rule, and a few times for each kernel.
const MOST_BYTES: u64 = 1 << 18;
const MOST_BYTES_RARELY: u64 = 1 << 22;
const RARE_GROWTHS: u32 = 4;
const MOST_ARGUMENT_SHARED: u64 = 16 << 10;
const MOST_DYNAMIC_SHARED: u64 = 160 << 10;

pub(super) struct Launcher<'s, 'a> {
    kernel: &'s KernelPair<'a>,
    /// These two are what the user has given. The launch also has the cluster that suits the kernel.
    pub(super) launch: Launch,
    given: Option<&'s [OwnedArgument]>,
    generator: Generator,
    roles: Roles,
    /// For each parameter, the kinds of its scalars.
    kinds_as_used: Vec<Vec<Kind>>,
    /// For each argument, the size that its buffer starts with, and whether some launch has accessed that.
    sizes: Vec<u64>,
    is_accessed: Vec<bool>,
    dynamic_shared: u64,
    rare_growths: u32,
    /// The work of all launches so far.
    pub(super) steps: u64,
}

impl<'s, 'a> Launcher<'s, 'a> {
    pub(super) fn new(kernel: &'s KernelPair<'a>, launch: Launch, given: Option<&'s [OwnedArgument]>) -> Self {
        let program = kernel.program;
        let generator = Generator::new(program, kernel.ptx.module().address_map());
        let arguments = program.kernel().parameters.len() + if generator.has_extra_buffers { EXTRA_BUFFERS } else { 0 };
        let as_used = |parameter: &Parameter| match parameter.by_value {
            Some(by_value) => program.ty(by_value.ty).kinds().collect(),
            None => program.kinds_as_used(parameter.value),
        };
        Self {
            kinds_as_used: program.kernel().parameters.iter().map(as_used).collect(),
            kernel,
            launch,
            given,
            generator,
            roles: Roles::of(program),
            sizes: vec![FIRST_BYTES; arguments],
            is_accessed: vec![false; arguments],
            dynamic_shared: KEPT_BYTES,
            rare_growths: 0,
            steps: 0,
        }
    }

    /// How many a launch has, with the extra buffers.
    pub(super) fn arguments(&self) -> usize {
        self.sizes.len()
    }

    /// Whether some integer is made up.
    pub(super) fn has_sizes(&self) -> bool {
        let program = self.kernel.program;
        let has_integer = |parameter: &Parameter| {
            let ty = program.ty(parameter.by_value.map_or(parameter.value.ty, |by_value| by_value.ty));
            ty.fields.iter().any(|field| matches!(field.kind, Kind::Integer(_)))
        };
        self.given.is_none() && program.kernel().parameters.iter().any(has_integer)
    }

    fn buffer_space(&self, parameter: &Parameter) -> Option<u32> {
        let ty = self.kernel.program.ty(parameter.value.ty);
        (parameter.by_value.is_none() && ty.kind().is_pointer() && ty.scalars == 1).then(|| ty.kind().space())
    }

    /// The parameters that the kernel accesses global memory through, and that are not `noalias`.
    pub(super) fn may_overlap(&self) -> Vec<usize> {
        let kernel = self.kernel.program.kernel();
        let is_noalias = |index| kernel.restrictions.iter().any(|each| each.is_noalias && each.parameters == [index]);
        let is_global =
            |index: usize| matches!(self.buffer_space(&kernel.parameters[index]), Some(space::GENERIC | space::GLOBAL));
        (0..kernel.parameters.len())
            .filter(|&index| self.is_accessed[index] && is_global(index) && !is_noalias(index))
            .collect()
    }

    /// Runs the IR, and lets the buffers grow until it stays within them. They are left as it has found them.
    pub(super) fn interpret(&mut self, recipe: &Recipe, most_steps: u64) -> Result<(Trial, IrRun<'a>), Error> {
        let mut sizes = self.sizes.clone();
        loop {
            let (mut trial, inputs) = self.trial(recipe, &sizes);
            let mut ir =
                self.kernel.interpret_in(self.kernel.memory(&trial, inputs), &trial, ThreadOrder::Usual, most_steps)?;
            let memory = &mut ir.interpreter.memory;
            self.steps += STEPS_PER_RUN + memory.steps + sizes.iter().sum::<u64>() / BYTES_PER_STEP;
            for buffer in memory.inputs.iter_mut().flat_map(|inputs| &mut inputs.buffers) {
                let is_written = || memory.shadow.stored(buffer.start, buffer.initial.len()).next().is_some();
                let is_accessed = &mut self.is_accessed[buffer.argument];
                *is_accessed =
                    *is_accessed || buffer.is_read || memory.shadow.is_global_exposed(buffer.start) || is_written();
                trial.arguments[buffer.argument] = OwnedArgument::Buffer(std::mem::take(&mut buffer.initial));
            }
            match ir.stop() {
                Some(Stop::Overrun(_, last)) if self.grow(&mut sizes, &last, &ir) => continue,
                Some(_) => {}
                None => self.sizes = sizes.into_iter().map(|size| size.min(KEPT_BYTES)).collect(),
            }
            return Ok((trial, ir));
        }
    }

    /// Returns whether there is now room for this byte. The other buffers that are in use grow too.
    fn grow(&mut self, sizes: &mut [u64], last: &Byte, ir: &IrRun<'_>) -> bool {
        let Ok(needed) = u64::try_from(last.offset()) else { return false };
        let wanted = needed.saturating_mul(4).min(MOST_BYTES_RARELY).next_power_of_two();
        let buffers = ir.interpreter.memory.inputs.iter().flat_map(|inputs| &inputs.buffers);
        let (argument, most) = match last.extent.object {
            Object::DynamicShared if self.launch.shared == 0 && self.dynamic_shared < MOST_DYNAMIC_SHARED => {
                self.dynamic_shared = MOST_DYNAMIC_SHARED;
                return true;
            }
            _ if self.given.is_some() => return false,
            Object::SharedArgument(argument) => (argument, MOST_ARGUMENT_SHARED),
            _ => match buffers.into_iter().find(|buffer| buffer.start == last.extent.start) {
                Some(buffer) if needed >= MOST_BYTES && self.rare_growths < RARE_GROWTHS => {
                    (buffer.argument, MOST_BYTES_RARELY)
                }
                Some(buffer) => (buffer.argument, MOST_BYTES),
                None => return false,
            },
        };
        if needed >= most || needed < sizes[argument] {
            return false;
        }
        self.rare_growths += u32::from(most == MOST_BYTES_RARELY);
        for (size, _) in sizes.iter_mut().zip(&self.is_accessed).filter(|&(_, &is_accessed)| is_accessed) {
            *size = wanted.min(MOST_BYTES).max(*size);
        }
        sizes[argument] = wanted.min(most);
        true
    }

    /// There are lazy inputs unless the user has given the arguments.
    fn trial(&self, recipe: &Recipe, sizes: &[u64]) -> (Trial, Option<LazyInputs>) {
        let KernelPair { program, ptx, .. } = self.kernel;
        let mut launch = Launch {
            kernel: Some(ptx.name().to_owned()),
            grid: Some(recipe.shape.grid),
            block: Some(recipe.shape.block),
            ..self.launch.clone()
        };
        let in_shared = || program.variables.iter().filter(|variable| variable.space == space::SHARED);
        if launch.shared == 0 && in_shared().any(|variable| variable.bytes.is_none()) {
            let static_bytes = in_shared().filter_map(|variable| variable.bytes).sum();
            let room = ptx.module().target().capacity().shared_bytes.saturating_sub(static_bytes);
            launch.shared = self.dynamic_shared.min(room) as u32;
        }
        if let Some(arguments) = self.given {
            return (Trial { launch, arguments: arguments.to_vec() }, None);
        }
        let mut inputs = LazyInputs { generator: self.generator.clone(), buffers: Vec::new() };
        let arguments: Vec<_> =
            (0..sizes.len()).map(|index| self.argument(&mut inputs, recipe, index, sizes[index])).collect();
        launch.extra_buffers = arguments.len() - ptx.parameters().len();
        (Trial { launch, arguments }, Some(inputs))
    }

    /// A buffer is also added to `inputs`. An index after the parameters is that of an extra buffer.
    fn argument(&self, inputs: &mut LazyInputs, recipe: &Recipe, index: usize, mut bytes: u64) -> OwnedArgument {
        let program = self.kernel.program;
        let ArgumentRecipe { draw, fit } = recipe.arguments[index];
        if let Some(overlap) = recipe.overlap.filter(|overlap| overlap.argument == index) {
            return OwnedArgument::Within { argument: overlap.within, offset: overlap.offset };
        }
        if let Some(parameter) = program.kernel().parameters.get(index) {
            let Some(space) = self.buffer_space(parameter) else {
                let size = match fit {
                    Fit::Size => Some(recipe.size),
                    Fit::OwnSize(size) => Some(size),
                    Fit::Draw => None,
                };
                let fitted = size.map(|size| self.roles.value(index, size, recipe.stride_order));
                let ty = program.ty(parameter.by_value.map_or(parameter.value.ty, |by_value| by_value.ty));
                let as_used = &self.kinds_as_used[index];
                let mut value = inputs.generator.parameter(draw, ty, as_used, parameter.promises.as_deref(), fitted);
                value.resize(self.kernel.ptx.parameters()[index].bytes as usize, 0);
                return OwnedArgument::Value(value);
            };
            if space == space::SHARED {
                bytes = bytes.min(MOST_ARGUMENT_SHARED);
            }
        }
        let initial = inputs.generator.background(draw, recipe.background, bytes as usize);
        inputs.buffers.push(LazyBuffer { argument: index, draw, start: 0, initial: initial.clone(), is_read: false });
        OwnedArgument::Buffer(initial)
    }
}
