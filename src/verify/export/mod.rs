//! From a module in LLVM's memory to a [`Program`] for each kernel, with all that the kernel can reach.

mod call;
mod computation;
mod constant;
mod function;
mod harness;
mod instruction;
mod stub;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{self, DenormalModes, Flags, Operand, Program, WrappingRange};
use crate::ir::Origins;
use crate::llvm::{Function, Global, Layout, Module, Type, Value};
use harness::Harness;

/// What gives the module a meaning beside its text.
pub(crate) struct Environment<'a> {
    pub(crate) origins: &'a Origins<'a>,
    /// The names of the functions that the inputs define, as opposed to libdevice.
    pub(crate) users: FxHashSet<Vec<u8>>,
    /// The keys of `__nvvm_reflect`, with their answers.
    pub(crate) reflection: Vec<(String, u32)>,
    pub(crate) flushes_float: bool,
    pub(crate) relaxed_atomics: bool,
    /// Whether any multiplication may be fused into an addition.
    pub(crate) contracts: bool,
    /// Whether these operations on `float` may be approximate.
    pub(crate) approximate_sqrt: bool,
    pub(crate) approximate_division: bool,
}

/// What cannot be interpreted.
struct Unsupported(String);

type Exported<T> = Result<T, Unsupported>;

struct Exporter<'a, 'm> {
    module: &'m Module<'m>,
    layout: &'a Layout,
    environment: &'a Environment<'a>,
    libdevice_denormals: DenormalModes,
    program: Program,
    harness: Harness,
    types: FxHashMap<Type<'m>, u32>,
    constants: FxHashMap<Value<'m>, Operand>,
    /// The functions and variables that have been reached, in the order of their indices.
    functions: Vec<Function<'m>>,
    variables: Vec<Global<'m>>,
    /// The parameters and instructions of the function that is being exported.
    locals: FxHashMap<Value<'m>, Operand>,
}

pub(crate) fn export<'m>(module: &'m Module<'m>, environment: &Environment<'_>) -> Vec<Program> {
    let layout = &module.layout();
    let libdevice_denormals = function::libdevice_denormals(module, environment);
    let export_kernel = |kernel: Function<'m>| {
        let void = program::Type::default();
        let exporter = Exporter {
            module,
            layout,
            environment,
            libdevice_denormals,
            program: Program { types: vec![void], reflection: environment.reflection.clone(), ..Program::default() },
            harness: Harness::default(),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            functions: Vec::new(),
            variables: Vec::new(),
            locals: FxHashMap::default(),
        };
        exporter.kernel(kernel)
    };
    module
        .functions()
        .filter(|function| function.is_kernel() && !function.is_declaration())
        .map(export_kernel)
        .collect()
}

impl<'m> Exporter<'_, 'm> {
    fn kernel(mut self, kernel: Function<'m>) -> Program {
        // The first function to be reached gets the index 0.
        _ = self.constant(kernel.into());
        loop {
            if let Some(&function) = self.functions.get(self.program.functions.len()) {
                self.function(function);
            } else if let Some(&variable) = self.variables.get(self.program.variables.len()) {
                self.variable(variable);
            } else {
                return Program {
                    harness: self.harness.text(self.module),
                    stub_count: self.harness.stub_count(),
                    mailbox_bytes: self.harness.mailbox_bytes,
                    ..self.program
                };
            }
        }
    }
}

fn flags_of(value: Value<'_>) -> Flags {
    Flags::from_bits_truncate(value.promises())
}

fn ranges_of(value: Value<'_>) -> Vec<WrappingRange> {
    value.ranges().into_iter().map(|(low, high)| WrappingRange { low, high }).collect()
}
