//! A module on one device: the memory of its variables, and the addresses of its functions.

use std::sync::Arc;

use super::DeviceOptions;
use super::initialiser::initialise;
use crate::error::Error;
use crate::memory::{BLOCK_STRIDE, FUNCTION_STRIDE, Memory, Object, Space};
use crate::module::{Module, Symbol};

/// An address of shared memory at which there never is any.
pub(super) const NO_SHARED_MEMORY: u64 = BLOCK_STRIDE / 2;

#[derive(Clone)]
pub(crate) struct Instance {
    pub(crate) module: Module,
    /// The address of each variable. Those in shared memory have none here, since each kernel lays out its own.
    variables: Arc<[Option<u64>]>,
    /// The address that a function with the number 0 would have.
    code: u64,
}

impl Instance {
    pub(super) fn load(
        module: &Module,
        memory: &mut Memory,
        code: u64,
        options: &DeviceOptions,
    ) -> Result<Self, Error> {
        let mut variables = Vec::new();
        for variable in &module.symbols().variables {
            let object = Object::Variable(variable.name.clone());
            let alignment = variable.alignment.max(options.least_alignment());
            let placed = match variable.space {
                Space::Shared => Ok(None),
                _ if variable.is_managed && options.shares_managed_variables => {
                    memory.allocate_on_host(object, variable.bytes).map(Some)
                }
                space => memory.allocate(object, space, variable.bytes, alignment).map(Some),
            };
            match placed {
                Ok(address) => variables.push(address),
                Err(error) => {
                    variables.into_iter().flatten().for_each(|address| memory.free(address));
                    return Err(error);
                }
            }
        }
        let instance = Self { module: module.clone(), variables: variables.into(), code };
        for (variable, address) in module.symbols().variables.iter().zip(&*instance.variables) {
            if let Some(allocation) = address.and_then(|address| memory.at_or_before(address)) {
                initialise(module, variable.item, allocation, &|symbol| instance.address_of(symbol));
            }
        }
        Ok(instance)
    }

    pub(super) fn unload(&self, memory: &mut Memory) {
        self.addresses().rev().for_each(|address| memory.free(address));
    }

    /// Those of its variables in global and constant memory.
    pub(super) fn addresses(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.variables.iter().flatten().copied()
    }

    pub(super) fn variable(&self, number: u32) -> Option<u64> {
        self.variables[number as usize]
    }

    /// For what has the same address in every kernel.
    pub(super) fn address_of(&self, symbol: Symbol) -> u64 {
        match symbol {
            Symbol::Variable(number, offset) => self.variable(number).unwrap_or(NO_SHARED_MEMORY).wrapping_add(offset),
            Symbol::Function(number) => self.code + FUNCTION_STRIDE * u64::from(number),
            Symbol::DynamicShared | Symbol::Parameter(_) => NO_SHARED_MEMORY,
        }
    }

    /// The number of the device function that has an address.
    pub(super) fn function_at(&self, address: u64) -> Option<u32> {
        let offset = address.checked_sub(self.code).filter(|offset| offset % FUNCTION_STRIDE == 0)?;
        let number = u32::try_from(offset / FUNCTION_STRIDE).ok()?;
        (1..=self.module.symbols().device_functions).contains(&number).then_some(number)
    }
}
