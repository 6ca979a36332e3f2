//! From a module in LLVM's memory to a [`Program`] for each kernel, with all that the kernel can reach.

mod call;
mod computation;
mod constant;
mod function;
mod harness;
mod instruction;
mod interface;
mod promises;
mod stub;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{self, DenormalModes, Export, Flags, Operand, Operation, Program};
use crate::ir::Origins;
use crate::llvm::{Function, Global, Layout, Module, Type, Value};
use harness::StubWriter;
use promises::Tags;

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
    /// Whether inputs that are PTX may define what the module declares.
    pub(crate) is_linked: bool,
}

/// What cannot be exported gives the operation that says so when a thread gets there.
type Exported<T> = Result<T, Operation>;

struct Exporter<'a, 'm> {
    module: &'m Module<'m>,
    layout: &'a Layout,
    environment: &'a Environment<'a>,
    libdevice_denormals: DenormalModes,
    program: Program,
    harness: &'a mut StubWriter,
    /// By the index of a stub in the harness, its index in the program.
    stubs: FxHashMap<usize, u32>,
    tags: Tags<'m>,
    types: FxHashMap<Type<'m>, u32>,
    constants: FxHashMap<Value<'m>, Operand>,
    /// The functions and variables that have been reached, in the order of their indices.
    functions: Vec<Function<'m>>,
    variables: Vec<Global<'m>>,
    /// The parameters and instructions of the function that is being exported.
    locals: FxHashMap<Value<'m>, Operand>,
}

pub(crate) fn export<'m>(module: &'m Module<'m>, environment: &Environment<'_>) -> Export {
    let layout = &module.layout();
    let libdevice_denormals = function::libdevice_denormals(module, environment);
    let mut harness = StubWriter::new(module);
    let mut export = |root: Root<'m>| {
        let void = program::Type::default();
        let exporter = Exporter {
            module,
            layout,
            environment,
            libdevice_denormals,
            program: Program { types: vec![void], reflection: environment.reflection.clone(), ..Program::default() },
            harness: &mut harness,
            stubs: FxHashMap::default(),
            tags: Tags::default(),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            functions: Vec::new(),
            variables: Vec::new(),
            locals: FxHashMap::default(),
        };
        exporter.program(root)
    };
    let kernels = module.functions().filter(|function| function.is_kernel() && !function.is_declaration());
    let programs = kernels.map(|kernel| export(Root::Kernel(kernel))).collect();
    let variables = export(Root::Variables);
    Export { programs, variables, harness: harness.finish() }
}

/// What a program is made for.
#[derive(Clone, Copy)]
enum Root<'m> {
    Kernel(Function<'m>),
    /// Those that the host can see. No function is exported for them.
    Variables,
}

impl<'m> Exporter<'_, 'm> {
    fn program(mut self, root: Root<'m>) -> Program {
        match root {
            Root::Kernel(kernel) => {
                // The first function to be reached gets the index 0.
                _ = self.constant(kernel.into());
                self.program.interface = self.interface(kernel);
            }
            Root::Variables => {
                let defined = self.module.variables().filter(|each| !each.is_declaration() && !each.has_llvm_prefix());
                defined.filter(|&each| constant::is_visible(each)).for_each(|each| _ = self.constant(each.into()));
            }
        }
        loop {
            let next_function = self.functions.get(self.program.functions.len());
            if let (Some(&function), Root::Kernel(_)) = (next_function, root) {
                self.function(function);
            } else if let Some(&variable) = self.variables.get(self.program.variables.len()) {
                self.variable(variable);
            } else {
                self.tags.finish(&mut self.program);
                return self.program;
            }
        }
    }
}

fn flags_of(value: Value<'_>) -> Flags {
    Flags::from_bits_truncate(value.flag_bits())
}
