//! `tcgen05`, and of it the instructions that allocate tensor memory and that order accesses to it.

use ptxgen_ptx::Modifier;

use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Proxy, Words};
use crate::fault::{TensorUnit, Wait};
use crate::memory::{AccessKind, Space, Undefined, in_block};
use crate::registers::{Mask, Value, first_lane, lanes};

impl Decoder<'_> {
    pub(in crate::decode::instructions) fn tcgen05(&mut self) -> Decoded {
        use Modifier::{
            Alloc, Commit, Cp, Dealloc, Exclusive, Ld, Mma, RelinquishAllocPermit, Shift, St, WaitLd, WaitSt,
        };
        use Modifier::{FenceAfterThreadSync, FenceBeforeThreadSync};
        let blocks = self.block_group();
        let operations = [Alloc, Dealloc, RelinquishAllocPermit, Ld, St, WaitLd, WaitSt, Cp, Shift, Mma, Commit];
        match self.mnemonic.one_of(&operations).or(self.mnemonic.one_of(&[FenceBeforeThreadSync, FenceAfterThreadSync]))
        {
            Some(Alloc) => self.allocate_tensor_memory(blocks)?,
            Some(Dealloc) => {
                let is_exclusive = self.mnemonic.has(Exclusive);
                let operands = [self.source(0, 32)?, self.source(1, 32)?];
                self.warp_effect(operands, move |executor, lanes, [address, columns]| {
                    executor.free_tensor(lanes, address as u32, columns as u32, is_exclusive)
                });
            }
            Some(RelinquishAllocPermit) => self.warp_effect([], |executor, _, []| {
                executor.relinquish_tensor_allocation();
                Ok(())
            }),
            Some(Ld) => self.load_tensor_memory()?,
            Some(St) => self.store_tensor_memory()?,
            Some(wait @ (WaitLd | WaitSt)) => self.warp_effect([], move |executor, lanes, []| {
                executor.wait_for_tensor(lanes, if wait == WaitLd { TensorUnit::Load } else { TensorUnit::Store });
                Ok(())
            }),
            Some(Cp) => self.copy_to_tensor_memory(blocks)?,
            Some(Shift) => self.shift_tensor_memory(blocks)?,
            Some(Mma) => self.tensor_product(blocks)?,
            Some(Commit) => self.commit_tensor_pipeline()?,
            Some(FenceBeforeThreadSync) => self.proxy_fence_for(&[Proxy::BeforeThreadSync]),
            Some(_) => self.proxy_fence_for(&[Proxy::AfterThreadSync]),
            None => return invalid(),
        }
        Ok(())
    }

    /// The N of `.cta_group::N`, or 1.
    pub(super) fn block_group(&self) -> usize {
        if self.mnemonic.one_of(&[Modifier::CtaGroup1, Modifier::CtaGroup2]) == Some(Modifier::CtaGroup2) {
            2
        } else {
            1
        }
    }

    /// An address in tensor memory, which is in brackets.
    pub(super) fn tensor_address(&mut self, position: usize) -> Decoded<Value> {
        Ok(self.pointer(position, Space::Shared)?.1)
    }

    /// The blocks of a pair each allocate their own columns, and wait for each other.
    fn allocate_tensor_memory(&mut self, blocks: usize) -> Decoded {
        let is_exclusive = self.mnemonic.has(Modifier::Exclusive);
        let (space, to) = self.pointer(0, self.mnemonic.space())?;
        let columns = self.source(1, 32)?;
        self.await_condition(Wait::TensorMemory, columns, move |executor, lane, columns| {
            executor.has_tensor_room(lane, columns as u32, is_exclusive)
        });
        self.warp_effect([to, columns], move |executor, lanes, [to, columns]| {
            let lane = first_lane(lanes);
            let address = executor.allocate_tensor(lane, columns as u32, is_exclusive)?;
            executor.synchronise_lanes(lanes);
            let words = Words::of(address.into(), Undefined::default());
            executor.write(lane, to, Access::plain(space, AccessKind::Store, 4), &words)?;
            executor.synchronise_lanes(lanes);
            Ok(())
        });
        if blocks == 2 {
            self.await_condition(Wait::Peer, Value::ZERO, |executor, lane, _| executor.has_peer_allocated(lane));
        }
        Ok(())
    }

    fn commit_tensor_pipeline(&mut self) -> Decoded {
        // A commit that is restricted to the reads of A counts for all.
        self.mnemonic.one_of(&[Modifier::MbarrierArriveOne, Modifier::SyncRestrictMmaA]);
        let (space, mbarrier) = self.pointer(0, self.mnemonic.space())?;
        let blocks = self.multicast_mask(1)?;
        self.lane_effect(
            Value::SINK,
            [mbarrier, blocks.unwrap_or(Value::ZERO)],
            move |executor, lane, [mbarrier, mask]| {
                // CUTLASS and Triton give an address of shared memory where the ISA asks for a generic one.
                let (space, mbarrier) =
                    match executor.resolve(space, mbarrier).or(executor.resolve(Space::Cluster, mbarrier)) {
                        Some((Space::Shared, rank, address)) => (Space::Cluster, in_block(address, rank as u64)),
                        _ => (space, mbarrier),
                    };
                let multicast = lanes(mask as Mask).map(|rank| in_block(mbarrier, rank as u64));
                let mbarriers: Vec<_> = if blocks.is_some() { multicast.collect() } else { vec![mbarrier] };
                executor.commit_tensor_pipeline(lane, space, &mbarriers).map(|()| 0)
            },
        );
        Ok(())
    }
}
