//! What global memory holds after a run, and which instructions have written it.

use rustc_hash::FxHashMap;

use super::memory::Memory;
use super::race::Layout;
use crate::diagnostic::Span;

pub(crate) struct Aftermath {
    pub(super) memory: Memory,
    /// The address of each variable of the PTX that the kernel can reach.
    pub(super) variables: FxHashMap<String, u64>,
    /// The instruction of each operation, and how the check for races has recorded them.
    pub(super) places: Vec<Option<Span>>,
    pub(super) layout: Layout,
}

impl Aftermath {
    pub(crate) fn address_of(&self, variable: &str) -> Option<u64> {
        self.variables.get(variable).copied()
    }

    /// The bytes of the buffer or the variable that starts at an address.
    pub(crate) fn contents(&self, start: u64) -> Option<Vec<u8>> {
        let allocation = self.memory.fixed_at(start).filter(|each| each.extent.start == start)?;
        let words = allocation.words.iter().map(|word| word.load(std::sync::atomic::Ordering::Relaxed));
        let mut bytes: Vec<_> = bytemuck::cast_slice(&words.map(u32::to_le).collect::<Vec<_>>()).to_vec();
        bytes.drain(..(start - allocation.base()) as usize);
        bytes.truncate(allocation.extent.bytes as usize);
        Some(bytes)
    }

    /// The instruction that has last written a byte, if the run was checked.
    pub(crate) fn writer(&self, address: u64) -> Option<Span> {
        let allocation = self.memory.fixed_at(address).filter(|each| address < each.extent.end())?;
        let pc = allocation.shadow.as_ref()?.last_write((address - allocation.base()) as usize, self.layout)?;
        self.places[pc as usize]
    }

    /// How much there was to decode.
    pub(crate) fn operations(&self) -> usize {
        self.places.len()
    }
}
