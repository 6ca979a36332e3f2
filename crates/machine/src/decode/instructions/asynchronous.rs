//! Asynchronous copies and stores.
//!
//! The data of a `cp.async` arrives as late as it may, when the thread waits for it. What signals an mbarrier, and
//! every bulk copy, is done at once, and only the mbarrier orders it with other threads.

use ptxgen_ptx::{Modifier, Opcode};

use super::atomic::{RELAXED, Reduction};
use super::pointer::in_block;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Executor, Fallible, MbarrierChange, Purpose};
use crate::fault::FaultKind;
use crate::memory::{AccessKind, Data, Space};
use crate::registers::{Value, lanes};
use ptxgen_ptx as ptx;

/// Bulk copies go in chunks of this size and alignment.
const CHUNK: u32 = 16;
/// No shared memory is larger, so a longer operation ends in a fault before it has done more.
const MOST_BYTES: u64 = 1 << 18;

impl Executor<'_> {
    /// Stores data, or with a reduction combines it with what is there.
    fn deliver(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        data: &Data,
        bytes: u32,
        reduction: Option<Reduction>,
    ) -> Fallible {
        let Some(reduction) = reduction else { return self.write(lane, space, address, bytes, data) };
        let access = Access { space, kind: AccessKind::Atomic, bytes, order: Some(RELAXED) };
        let change = |old| reduction.apply(old, data, bytes, space == Space::Global);
        self.update(lane, address, access, reduction.update, &[], &change)
    }

    /// The offsets of the chunks of a bulk operation.
    fn chunks(&mut self, lane: usize, size: u64, chunk: u32) -> Fallible<impl Iterator<Item = u64> + use<>> {
        if !size.is_multiple_of(chunk.into()) {
            return Err(self.fault(lane, FaultKind::InvalidBulkSize { size, multiple: chunk }));
        }
        self.count_work(size.min(MOST_BYTES), lane)?;
        Ok((0..size).step_by(chunk as usize))
    }

    fn signal(&mut self, lane: usize, space: Space, barrier: u64, bytes: u64) -> Fallible<u64> {
        self.change_mbarrier(
            lane,
            space,
            barrier,
            MbarrierChange { bytes: -(bytes as i64), releases: true, ..MbarrierChange::default() },
        )
    }
}

impl Decoder<'_> {
    pub(super) fn asynchronous_copy(&mut self) -> Decoded {
        self.mnemonic.has(Modifier::Async);
        let kind = self.mnemonic.one_of(&[
            Modifier::CommitGroup,
            Modifier::WaitGroup,
            Modifier::WaitAll,
            Modifier::Prefetch,
            Modifier::Arrive,
        ]);
        match (kind, self.mnemonic.has(Modifier::Bulk)) {
            (None, true) => self.bulk_copy()?,
            (None, false) => self.small_copy()?,
            (Some(_), true) => self.mnemonic.ignore_rest(),
            (Some(Modifier::Arrive), _) => {
                self.mnemonic.has(Modifier::Mbarrier);
                let (space, barrier) = self.pointer(0, self.mnemonic.space())?;
                let pending = -i64::from(self.mnemonic.has(Modifier::Noinc));
                self.lane_effect(Value::SINK, [barrier], move |executor, lane, [barrier]| {
                    executor.complete_copies(lane, u64::MAX)?;
                    executor.change_mbarrier(
                        lane,
                        space,
                        barrier,
                        MbarrierChange { pending, releases: true, ..MbarrierChange::default() },
                    )
                });
            }
            (Some(kind), _) => {
                let commits = kind != Modifier::WaitGroup;
                let may_stay = if commits {
                    (kind == Modifier::WaitAll).then_some(0)
                } else {
                    Some(self.immediate(self.node(0)?)?)
                };
                self.lane_effect(Value::SINK, [], move |executor, lane, []| {
                    if commits {
                        executor.commit_copies(lane);
                    }
                    may_stay.map_or(Ok(()), |may_stay| executor.wait_for_copies(lane, may_stay)).map(|()| 0)
                });
            }
        }
        Ok(())
    }

    fn small_copy(&mut self) -> Decoded {
        self.mnemonic.spaces();
        let (_, to) = self.pointer(0, Space::Shared)?;
        let (_, from) = self.pointer(1, Space::Global)?;
        let Ok(bytes @ (4 | 8 | 16)) = self.immediate(self.node(2)?).map(|bytes| bytes as u32) else {
            return invalid();
        };
        // The fourth operand is how much to read, or whether to read nothing. The rest is filled with zeros.
        let has_fourth = self.operands.len() > 3 + usize::from(self.mnemonic.has(Modifier::L2CacheHint));
        let is_predicate = has_fourth
            && self.unit.variable_of(self.node(3)?).is_some_and(|(_, each)| each.ty == Some(ptx::Type::Pred));
        let fourth = if has_fourth { self.source(3, 32)? } else { self.constant(bytes.into()) };
        self.lane_effect(Value::SINK, [to, from, fourth], move |executor, lane, [to, from, fourth]| {
            let length = if is_predicate { bytes * u32::from(fourth == 0) } else { bytes.min(fourth as u32) };
            let mut data = Data::default();
            if length == bytes {
                data = executor.read(lane, Space::Global, from, bytes)?.0;
            }
            for index in (0..length).filter(|_| length < bytes) {
                data[index as usize / 4] |=
                    executor.read(lane, Space::Global, from.wrapping_add(index.into()), 1)?.0[0] << (index % 4 * 8);
            }
            executor.copy_later(lane, to, bytes, data).map(|()| 0)
        });
        Ok(())
    }

    fn bulk_copy(&mut self) -> Decoded {
        let [to_space, from_space] = self.mnemonic.spaces()[..] else { return invalid() };
        let reduction = self.mnemonic.has(Modifier::Reduce).then(|| self.reduction()).transpose()?;
        let signals = self.mnemonic.one_of(&[Modifier::MbarrierCompleteTxBytes, Modifier::BulkGroup])
            != Some(Modifier::BulkGroup);
        self.order();
        let to = self.pointer(0, to_space)?.1;
        let from = self.pointer(1, from_space)?.1;
        let size = self.source(2, 32)?;
        let barrier = if signals { self.pointer(3, to_space)?.1 } else { Value::ZERO };
        let is_multicast = self.mnemonic.one_of(&[Modifier::MulticastCluster, Modifier::MulticastCluster16b]).is_some();
        let blocks = if is_multicast { self.source(4, 16)? } else { self.constant(1) };
        let has_mask = self.mnemonic.has(Modifier::CpMask);
        let chosen = if has_mask { self.source(self.operands.len() - 1, 16)? } else { Value::ZERO };
        self.lane_effect(
            Value::SINK,
            [to, from, size, barrier, blocks, chosen],
            move |executor, lane, [to, from, size, barrier, blocks, chosen]| {
                for rank in lanes(blocks as u32 & 0xffff) {
                    let [to, barrier] = [to, barrier]
                        .map(|each| if is_multicast { in_block(each, rank as u64, executor.warp.rank) } else { each });
                    for offset in executor.chunks(lane, size, CHUNK)? {
                        let (data, _) =
                            executor.read_for(Purpose::Forward, lane, from_space, from.wrapping_add(offset), CHUNK)?;
                        let to = to.wrapping_add(offset);

                        if !has_mask {
                            executor.deliver(lane, to_space, to, &data, CHUNK, reduction)?;
                        }
                        for byte in lanes(chosen as u32 & 0xffff) {
                            executor.write(
                                lane,
                                to_space,
                                to.wrapping_add(byte as u64),
                                1,
                                &[data[byte / 4] >> (byte % 4 * 8)],
                            )?;
                        }
                    }
                    if signals {
                        executor.signal(lane, to_space, barrier, size)?;
                    }
                }
                Ok(0)
            },
        );
        Ok(())
    }

    /// `st.async` and `red.async` to the shared memory of a cluster.
    pub(super) fn signalling_write(&mut self) -> Decoded {
        let ty = self.mnemonic.ty(0)?;
        let length = self.mnemonic.vector;
        let reduction = (self.mnemonic.opcode == Opcode::Red).then(|| self.reduction()).transpose()?;
        self.order();
        let (space, to) = self.pointer(0, self.mnemonic.space())?;
        let barrier = (self.operands.len() > 2).then(|| self.pointer(2, self.mnemonic.space())).transpose()?;
        let elements = self.elements(self.node(1)?, ty.bits, Role::Read)?;
        let words = self.pack(&elements, ty.bits);
        let bytes @ (4 | 8 | 16) = ty.bits / 8 * length else { return invalid() };
        self.effect(&[&elements[..], &[to]].concat(), &[], move |executor, mask| {
            for lane in lanes(mask) {
                executor.deliver(
                    lane,
                    space,
                    executor.get(to, lane),
                    &executor.get_words(&words, lane),
                    bytes,
                    reduction,
                )?;
                if let Some((space, barrier)) = barrier {
                    executor.signal(lane, space, executor.get(barrier, lane), bytes.into())?;
                }
            }
            Ok(())
        });
        Ok(())
    }

    /// `st.bulk`.
    pub(super) fn bulk_zeros(&mut self) -> Decoded {
        let (space, to) = self.pointer(0, self.mnemonic.space())?;
        let size = self.source(1, 64)?;
        self.lane_effect(Value::SINK, [to, size], move |executor, lane, [to, size]| {
            executor
                .chunks(lane, size, 8)?
                .try_for_each(|offset| executor.write(lane, space, to.wrapping_add(offset), 8, &[0; 2]))
                .map(|()| 0)
        });
        Ok(())
    }

    /// A request to take over a cluster that has not started may always fail, and here it does.
    pub(super) fn launch_control(&mut self) -> Decoded {
        if self.mnemonic.has(Modifier::QueryCancel) {
            self.mnemonic.ignore_rest();
            let results = self.elements(self.node(0)?, 32, Role::Write)?;
            results.iter().for_each(|result| self.copy(result.low, Value::ZERO.low));
            return Ok(());
        }
        let stated = self.mnemonic.space();
        let is_multicast = self.mnemonic.has(Modifier::MulticastClusterAll);
        self.mnemonic.ignore_rest();
        let places = [self.pointer(0, stated)?, self.pointer(1, stated)?];
        self.lane_effect(Value::SINK, places.map(|(_, address)| address), move |executor, lane, addresses| {
            let own = executor.warp.rank;
            for rank in (0..executor.grid.shape.cluster_blocks()).filter(|&rank| is_multicast || rank == own) {
                // An address that is not in shared memory stays as it is, and is at fault.
                let [response, barrier] =
                    [0, 1].map(|index| match executor.resolve(places[index].0, addresses[index]) {
                        Some((Space::Shared, _, address)) => in_block(address, rank.into(), own),
                        _ => addresses[index],
                    });
                executor.write(lane, Space::Cluster, response, CHUNK, &[0; 4])?;
                executor.signal(lane, Space::Cluster, barrier, CHUNK.into())?;
            }
            Ok(0)
        });
        Ok(())
    }
}
