//! From a module in LLVM's memory to a [`Program`] for each kernel, with all that the kernel can reach.

mod call;
mod constant;
mod function;
mod harness;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{Flush, Operand, Program};
use crate::ir::Origins;
use crate::llvm::{Function, Layout, Module, Type, Value};
use harness::Harness;

/// What gives the module a meaning beside its text.
pub(crate) struct Environment<'a> {
    pub(crate) origins: &'a Origins<'a>,
    /// The names of the functions that the inputs define, as opposed to libdevice.
    pub(crate) users: FxHashSet<Vec<u8>>,
    /// The answers of `__nvvm_reflect`.
    pub(crate) reflection: Vec<(String, u32)>,
    pub(crate) flushes_float: bool,
    pub(crate) relaxed_atomics: bool,
    /// Whether any multiplication may be fused into an addition.
    pub(crate) contracts: bool,
    /// The operations on `float` that may be approximate.
    pub(crate) approximate: Vec<&'static str>,
}

/// What cannot be interpreted.
struct Unsupported(String);

type Exported<T> = Result<T, Unsupported>;

struct Exporter<'a, 'm> {
    module: &'m Module<'m>,
    layout: &'a Layout,
    environment: &'a Environment<'a>,
    libdevice_flushes: [[Flush; 2]; 2],
    program: Program,
    harness: Harness,
    types: FxHashMap<Type<'m>, u32>,
    constants: FxHashMap<Value<'m>, Operand>,
    /// What is reached, in the order of the numbers.
    functions: Vec<Function<'m>>,
    variables: Vec<crate::llvm::Global<'m>>,
    /// The parameters and instructions of the function that is being exported.
    locals: FxHashMap<Value<'m>, Operand>,
}

pub(crate) fn export<'m>(module: &'m Module<'m>, environment: &Environment<'_>) -> Vec<Program> {
    let layout = &module.layout();
    let libdevice_flushes = function::modes_of_libdevice(module, environment);
    let of_kernel = |kernel: Function<'m>| {
        let (program, harness, types, constants, functions, variables, locals) = Default::default();
        let mut exporter = Exporter {
            module,
            layout,
            environment,
            libdevice_flushes,
            program,
            harness,
            types,
            constants,
            functions,
            variables,
            locals,
        };
        exporter.program.types.push(Default::default());
        // The first function to be reached gets the number 0.
        _ = exporter.constant(kernel.into());
        loop {
            if let Some(&function) = exporter.functions.get(exporter.program.functions.len()) {
                exporter.function(function);
            } else if let Some(&variable) = exporter.variables.get(exporter.program.variables.len()) {
                exporter.variable(variable);
            } else {
                let (harness, reflection) = (exporter.harness.text(module), environment.reflection.clone());
                return Program { harness, reflection, ..exporter.program };
            }
        }
    };
    module.functions().filter(|each| each.is_kernel() && !each.is_declaration()).map(of_kernel).collect()
}
