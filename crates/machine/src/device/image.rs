//! A kernel on one device: the addresses of its parameters and its shared memory, and its functions bound to those.

use std::sync::OnceLock;

use ptxgen_ptx::diagnostic::Span;
use rustc_hash::FxHashMap;

use super::DeviceOptions;
use super::instance::Instance;
use super::shared::{SharedLayout, SharedNeeds, SharedVariable};
use crate::error::Error;
use crate::exec::{BoundFunction, Executor, Fallible, Group, KERNEL, Program, Site};
use crate::memory::{Cursor, Extent, Object, Space};
use crate::module::{Kernel, Symbol};

/// A parameter is aligned to this at least.
const PARAMETER_ALIGNMENT: u64 = 16;

/// It is made at the kernel's first launch, and serves all later ones.
pub(crate) struct Image {
    instance: Instance,
    kernel: u32,
    pub(super) parameters: Vec<Extent>,
    pub(crate) shared: SharedLayout,
    /// By the number of the variable.
    shared_addresses: FxHashMap<u32, u64>,
    /// The kernel, and then the device functions by their numbers.
    functions: Box<[OnceLock<Box<BoundFunction>>]>,
}

/// What runs in the place of a kernel's own body.
pub(crate) struct Entry {
    /// The functions in which threads start, or that they call from there.
    pub(crate) roots: Vec<u32>,
    /// Shared memory that no PTX declares. It comes first in the layout.
    pub(crate) shared: Vec<SharedVariable>,
    pub(crate) uses_dynamic_shared: bool,
}

impl Entry {
    pub(super) fn of(kernel: &Kernel) -> Self {
        Self { roots: vec![kernel.number], shared: Vec::new(), uses_dynamic_shared: false }
    }
}

impl Image {
    pub(crate) fn new(
        instance: &Instance,
        kernel: &Kernel,
        entry: Entry,
        options: &DeviceOptions,
    ) -> Result<Self, Error> {
        let symbols = instance.module.symbols();
        let used = instance.module.shared_use(&entry.roots);
        let first_declared = entry.shared.len();
        let mut variables = entry.shared;
        variables.extend(used.variables.iter().map(|&number| {
            let variable = &symbols.variables[number as usize];
            let object = Object::Variable(variable.name.clone());
            SharedVariable { object, bytes: variable.bytes, alignment: variable.alignment }
        }));
        variables
            .iter_mut()
            .for_each(|variable| variable.alignment = variable.alignment.max(options.least_alignment()));
        let most_bytes = options.gpu.capacity().shared_bytes;
        let bytes = variables.iter().map(|variable| variable.bytes).fold(0, u64::saturating_add);
        if bytes > most_bytes {
            return Err(Error::SharedLimit { gpu: options.gpu, bytes });
        }
        let has_pointer = kernel.parameters().iter().any(|parameter| parameter.pointee == Some(Space::Shared));
        let needs = SharedNeeds {
            dynamic: used.dynamic || entry.uses_dynamic_shared || has_pointer,
            dynamic_alignment: symbols.dynamic_alignment,
            reserved: used.reserved,
            most_bytes,
        };
        let shared = SharedLayout::new(variables, needs)?;
        let declared = shared.variables[first_declared..].iter().map(|extent| extent.start);
        Ok(Self {
            instance: instance.clone(),
            kernel: kernel.number,
            parameters: place_parameters(kernel)?,
            shared_addresses: used.variables.into_iter().zip(declared).collect(),
            shared,
            functions: (0..=symbols.device_functions).map(|_| OnceLock::new()).collect(),
        })
    }

    fn address_of(&self, symbol: Symbol) -> u64 {
        match symbol {
            Symbol::Variable(number, offset) if self.shared_addresses.contains_key(&number) => {
                self.shared_addresses[&number].wrapping_add(offset)
            }
            Symbol::DynamicShared => self.shared.dynamic_start,
            Symbol::Parameter(position) => self.parameters[position].start,
            Symbol::Variable(..) | Symbol::Function(_) => self.instance.address_of(symbol),
        }
    }
}

fn place_parameters(kernel: &Kernel) -> Result<Vec<Extent>, Error> {
    let range = kernel.module().address_map().range(Space::Param);
    let gap = (range.end - range.start) / (2 * kernel.parameters().len() as u64).max(64);
    let mut cursor = Cursor(range);
    let each = kernel.parameters().iter().enumerate().map(|(number, parameter)| {
        let start = cursor.place(parameter.bytes, parameter.alignment.max(PARAMETER_ALIGNMENT), gap);
        let object = Object::Parameter(number);
        let extent = Extent { object, space: Space::Param, start: start.unwrap_or(0), bytes: parameter.bytes };
        if start.is_some() { Ok(extent) } else { Err(Error::NoAddresses(extent)) }
    });
    each.collect()
}

impl Program for Image {
    fn run(&self, executor: &mut Executor<'_>, group: Group, meeting: u32) -> Fallible {
        executor.interpret(group, meeting)
    }

    fn function(&self, number: u32) -> &BoundFunction {
        self.functions[number as usize].get_or_init(|| {
            let decoded = self.instance.module.decoded(if number == KERNEL { self.kernel } else { number });
            Box::new(decoded.bind(|symbol| self.address_of(symbol)))
        })
    }

    fn function_at(&self, address: u64) -> Option<u32> {
        self.instance.function_at(address)
    }

    fn span(&self, site: Site) -> Option<Span> {
        self.instance.module.span(site)
    }

    fn module_identity(&self) -> u64 {
        self.instance.module.identity()
    }
}
