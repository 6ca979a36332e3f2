//! Asynchronous copies and stores.
//!
//! The data of a `cp.async` arrives as late as it may, when the thread waits for it. What signals an mbarrier, and
//! every bulk copy, is done at once, and only the mbarrier orders it with other threads.

use super::atomic::{RELAXED, Reduction};
use super::mbarrier::Change;
use super::pointer::in_block;
use crate::diagnostic::Rule;
use crate::machine::decode::operand::{Role, variable_of};
use crate::machine::decode::{Decoded, Decoder, odd};
use crate::machine::exec::{Access, AccessKind, Executor, Fallible};
use crate::machine::limits;
use crate::machine::memory::{Data, Space};
use crate::machine::registers::{Value, lanes};
use crate::ptx;

/// Bulk copies go in pieces of this size and alignment.
const PIECE: u32 = 16;

impl Executor<'_> {
    /// Stores data, or with a reduction combines it with what is there.
    fn deliver(
        &mut self,
        lane: usize,
        (space, address): (Space, u64),
        (data, bytes): (&Data, u32),
        reduction: Option<Reduction>,
    ) -> Fallible {
        let Some(reduction) = reduction else { return self.write(lane, space, address, bytes, Some(data)) };
        let access = Access { space, kind: AccessKind::Atomic, bytes, order: Some(RELAXED) };
        self.update(lane, address, (&access, reduction.update), &|old| {
            reduction.apply(old, data, bytes, space == Space::Global)
        })
        .map(drop)
    }

    /// The offsets of the pieces of a bulk operation.
    fn pieces(&mut self, lane: usize, size: u64, piece: u32) -> Fallible<impl Iterator<Item = u64> + use<>> {
        if !size.is_multiple_of(piece.into()) {
            let (fact, help) =
                (format!("gives a bulk operation the size {size}"), format!("make it a multiple of {piece}"));
            return Err(self.fault(Rule::UndefinedBehaviour, lane, fact, &help));
        }
        self.count_work(size.min(limits::SHARED_BYTES), lane)?;
        Ok((0..size).step_by(piece as usize))
    }

    fn signal(&mut self, lane: usize, space: Space, barrier: u64, bytes: u64) -> Fallible<u64> {
        self.change_mbarrier(
            lane,
            space,
            barrier,
            Change { bytes: -(bytes as i64), releases: true, ..Change::default() },
        )
    }
}

impl Decoder<'_, '_> {
    pub(super) fn asynchronous_copy(&mut self) -> Decoded {
        self.mnemonic.has(".async");
        let kind = self.mnemonic.one_of(&[".commit_group", ".wait_group", ".wait_all", ".prefetch", ".arrive"]);
        match (kind, self.mnemonic.has(".bulk")) {
            (None, true) => self.bulk_copy()?,
            (None, false) => self.small_copy()?,
            (Some(_), true) => self.mnemonic.ignore_rest(),
            (Some(".arrive"), _) => {
                self.mnemonic.has(".mbarrier");
                let ((space, barrier), pending) =
                    (self.pointer(0, self.mnemonic.space())?, -i64::from(self.mnemonic.has(".noinc")));
                self.lane_effect(Value::SINK, [barrier], move |executor, lane, [barrier]| {
                    executor.complete_copies(lane, u64::MAX)?;
                    executor.change_mbarrier(
                        lane,
                        space,
                        barrier,
                        Change { pending, releases: true, ..Change::default() },
                    )
                });
            }
            (Some(kind), _) => {
                let commits = kind != ".wait_group";
                let may_stay =
                    if commits { (kind == ".wait_all").then_some(0) } else { Some(self.immediate(self.node(0)?)?) };
                self.lane_effect(Value::SINK, [], move |executor, lane, []| {
                    let groups = &mut executor.warp.threads[lane].committed_groups;
                    *groups += u64::from(commits);
                    let due = may_stay.map_or(0, |may_stay| groups.saturating_sub(may_stay));
                    executor.complete_copies(lane, due).map(|()| 0)
                });
            }
        }
        Ok(())
    }

    fn small_copy(&mut self) -> Decoded {
        self.mnemonic.spaces();
        let ((_, to), (_, from)) = (self.pointer(0, Space::Shared)?, self.pointer(1, Space::Global)?);
        let Ok(bytes @ (4 | 8 | 16)) = self.immediate(self.node(2)?).map(|bytes| bytes as u32) else { return odd() };
        // The fourth operand is how much to read, or whether to read nothing. The rest is filled with zeros.
        let has_fourth = self.operands.len() > 3 + usize::from(self.mnemonic.has(".L2::cache_hint"));
        let is_predicate = has_fourth
            && variable_of(self.unit, self.node(3)?).is_some_and(|(_, each)| each.ty == Some(ptx::Type::Pred));
        let fourth = if has_fourth { self.source(3, 32)? } else { self.constant(bytes.into()) };
        self.lane_effect(Value::SINK, [to, from, fourth], move |executor, lane, [to, from, fourth]| {
            let (length, mut data) =
                (if is_predicate { bytes * u32::from(fourth == 0) } else { bytes.min(fourth as u32) }, Data::default());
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
        let [to_space, from_space] = self.mnemonic.spaces()[..] else { return odd() };
        let reduction = self.mnemonic.has(".reduce").then(|| self.reduction()).transpose()?;
        let signals = self.mnemonic.one_of(&[".mbarrier::complete_tx::bytes", ".bulk_group"]) != Some(".bulk_group");
        self.order();
        let (to, from, size) = (self.pointer(0, to_space)?.1, self.pointer(1, from_space)?.1, self.source(2, 32)?);
        let barrier = if signals { self.pointer(3, to_space)?.1 } else { Value::ZERO };
        let is_multicast = self.mnemonic.one_of(&[".multicast::cluster", ".multicast::cluster::16b"]).is_some();
        let blocks = if is_multicast { self.source(4, 16)? } else { self.constant(1) };
        let has_mask = self.mnemonic.has(".cp_mask");
        let chosen = if has_mask { self.source(self.operands.len() - 1, 16)? } else { Value::ZERO };
        self.lane_effect(
            Value::SINK,
            [to, from, size, barrier, blocks, chosen],
            move |executor, lane, [to, from, size, barrier, blocks, chosen]| {
                for rank in lanes(blocks as u32 & 0xffff) {
                    let [to, barrier] = [to, barrier]
                        .map(|each| if is_multicast { in_block(each, rank as u64, executor.warp.rank) } else { each });
                    for offset in executor.pieces(lane, size, PIECE)? {
                        let ((data, origin), to) = (
                            executor.read(lane, from_space, from.wrapping_add(offset), PIECE)?,
                            to.wrapping_add(offset),
                        );
                        executor.use_origin(lane, origin);
                        if !has_mask {
                            executor.deliver(lane, (to_space, to), (&data, PIECE), reduction)?;
                        }
                        for byte in lanes(chosen as u32 & 0xffff) {
                            executor.write(
                                lane,
                                to_space,
                                to.wrapping_add(byte as u64),
                                1,
                                Some(&[data[byte / 4] >> (byte % 4 * 8)]),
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
        let (ty, length) = (self.mnemonic.ty(0)?, self.mnemonic.vector());
        let reduction = (self.mnemonic.opcode == "red").then(|| self.reduction()).transpose()?;
        self.order();
        let (space, to) = self.pointer(0, self.mnemonic.space())?;
        let barrier = (self.operands.len() > 2).then(|| self.pointer(2, self.mnemonic.space())).transpose()?;
        let elements = self.elements(self.node(1)?, ty.bits, Role::Read)?;
        let (words, bytes @ (4 | 8 | 16)) = (self.pack(&elements, ty.bits), ty.bits / 8 * length) else { return odd() };
        self.effect(&[&elements[..], &[to]].concat(), &[], move |executor, mask| {
            for lane in lanes(mask) {
                executor.deliver(
                    lane,
                    (space, executor.get(to, lane)),
                    (&executor.get_words(&words, lane), bytes),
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
        let ((space, to), size) = (self.pointer(0, self.mnemonic.space())?, self.source(1, 64)?);
        self.lane_effect(Value::SINK, [to, size], move |executor, lane, [to, size]| {
            executor
                .pieces(lane, size, 8)?
                .try_for_each(|offset| executor.write(lane, space, to.wrapping_add(offset), 8, Some(&[0; 2])))
                .map(|()| 0)
        });
        Ok(())
    }

    /// A request to take over a cluster that has not started may always fail, and here it does.
    pub(super) fn launch_control(&mut self) -> Decoded {
        if self.mnemonic.has(".query_cancel") {
            self.mnemonic.ignore_rest();
            let results = self.elements(self.node(0)?, 32, Role::Write)?;
            results.iter().for_each(|result| self.copy(result.low, Value::ZERO.low));
            return Ok(());
        }
        let (stated, is_multicast) = (self.mnemonic.space(), self.mnemonic.has(".multicast::cluster::all"));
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
                executor.write(lane, Space::Cluster, response, PIECE, Some(&[0; 4]))?;
                executor.signal(lane, Space::Cluster, barrier, PIECE.into())?;
            }
            Ok(0)
        });
        Ok(())
    }
}
