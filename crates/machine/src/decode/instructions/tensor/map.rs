//! `tensormap`, and reading a tensor map from memory.

use ptxgen_ptx::Modifier;

use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Executor, Fallible, Manner, Proxy, Words};
use crate::fault::{Descriptor, FaultKind, Field};
use crate::memory::{AccessKind, Space, Undefined};
use crate::registers::{Value, first_lane, lanes};
use crate::tensor::{MapField, TensorMap};

impl Executor<'_> {
    /// For a tile, or else for a tensor map.
    pub(super) fn require_tensor_alignment(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        is_map: bool,
    ) -> Fallible {
        let alignment = if is_map { TensorMap::ALIGNMENT } else { 128 };
        if address.is_multiple_of(alignment) {
            return Ok(());
        }
        let offset = self.offset_in_allocation(lane, space, address);
        let is_by_declaration = offset.is_some_and(|offset| offset.is_multiple_of(alignment));
        self.misaligned(lane, FaultKind::MisalignedTensorOperand { address, alignment, is_map }, is_by_declaration)
    }

    /// The one at a generic address.
    pub(super) fn tensor_map(&mut self, lane: usize, address: u64) -> Fallible<TensorMap> {
        if let Some((Space::Shared | Space::Local, ..)) = self.resolve(Space::Generic, address) {
            return Err(self.bad_descriptor(lane, Descriptor::TensorMap, Field::Space));
        }
        self.require_tensor_alignment(lane, Space::Generic, address, true)?;
        let is_acquired = self.cluster.acquired_maps.contains(&address);
        let manner = if is_acquired { Manner::TensorMap } else { Manner::UnacquiredTensorMap };
        let access = Access { manner, ..Access::plain(Space::Generic, AccessKind::Load, 16) };
        let mut bytes = [0; TensorMap::BYTES];
        for (chunk, offset) in bytes.as_chunks_mut().0.iter_mut().zip((0..).step_by(16)) {
            let words = self.read(lane, address.wrapping_add(offset), access)?;
            self.use_words(lane, &words);
            *chunk = words.chunk().to_le_bytes();
        }
        TensorMap::decode(&bytes).map_err(|field| self.bad_descriptor(lane, Descriptor::TensorMap, field))
    }
}

impl Decoder<'_> {
    /// `fence.proxy.tensormap::generic.acquire`, which is for the map at one address.
    pub(in crate::decode::instructions) fn acquire_tensor_map(&mut self) -> Decoded {
        let address = self.pointer(0, Space::Generic)?.1;
        self.effect(&[address], &[], move |executor, mask| {
            for lane in lanes(mask) {
                executor.cluster.acquired_maps.insert(executor.get(address, lane));
            }
            executor.fence_proxy(mask, Proxy::TensorMapAcquire);
            Ok(())
        });
        Ok(())
    }

    pub(in crate::decode::instructions) fn tensormap(&mut self) -> Decoded {
        if self.mnemonic.has(Modifier::CpFenceproxy) {
            return self.copy_tensor_map();
        }
        self.mnemonic.one_of(&[Modifier::Replace, Modifier::Tile, Modifier::B1024]);
        let last = self.operands.len() - 1;
        let dimension = if last == 2 { self.immediate(self.node(1)?)? as usize % 5 } else { 0 };
        let field = self.mnemonic.find(|modifier| match modifier {
            Modifier::GlobalAddress => Some(MapField::Address),
            Modifier::Rank => Some(MapField::Rank),
            Modifier::BoxDim => Some(MapField::Box(dimension)),
            Modifier::GlobalDim => Some(MapField::Size(dimension)),
            Modifier::GlobalStride => Some(MapField::Stride(dimension)),
            Modifier::ElementStride => Some(MapField::ElementStride(dimension)),
            Modifier::Elemtype => Some(MapField::Element),
            Modifier::InterleaveLayout => Some(MapField::Interleave),
            Modifier::SwizzleMode => Some(MapField::Swizzle),
            Modifier::SwizzleAtomicity => Some(MapField::Atomicity),
            Modifier::FillMode => Some(MapField::Fill),
            _ => None,
        });
        let Some(field) = field else { return invalid() };
        let (space, address) = self.pointer(0, self.mnemonic.space())?;
        let value = self.source(last, self.mnemonic.ty(0)?.bits)?;
        let store = Access::plain(space, AccessKind::Store, field.bytes().len() as u32);
        self.lane_effect(Value::SINK, [address, value], move |executor, lane, [address, value]| {
            executor.require_tensor_alignment(lane, space, address, true)?;
            let words = Words::of(field.fitting(value), Undefined::default());
            executor.write(lane, address.wrapping_add(field.bytes().start as u64), store, &words).map(|()| 0)
        });
        Ok(())
    }

    /// Each lane copies a word.
    fn copy_tensor_map(&mut self) -> Decoded {
        self.mnemonic.ignore_rest();
        let addresses = [self.pointer(0, Space::Global)?.1, self.pointer(1, Space::Shared)?.1];
        self.warp_effect(addresses, |executor, mask, [to, from]| {
            executor.require_tensor_alignment(first_lane(mask), Space::Global, to, true)?;
            executor.synchronise_lanes(mask);
            for lane in lanes(mask) {
                let [to, from] = [to, from].map(|address| address.wrapping_add(4 * lane as u64));
                let words = executor.read(lane, from, Access::plain(Space::Shared, AccessKind::Load, 4))?;
                executor.write(lane, to, Access::plain(Space::Global, AccessKind::Store, 4), &words)?;
            }
            executor.synchronise_lanes(mask);
            executor.cluster.acquired_maps.remove(&to);
            executor.fence_proxy(mask, Proxy::TensorMapRelease);
            Ok(())
        });
        Ok(())
    }
}
