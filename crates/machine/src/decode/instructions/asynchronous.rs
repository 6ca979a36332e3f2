//! Asynchronous copies and stores.

use ptxgen_ptx::{self as ptx, Modifier, Opcode};

use super::atomic::Reduction;
use super::validity::ValidityCheck;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Agent, Completion, Executor, Fallible, Flow, Manner, Order, Queue, Words};
use crate::fault::FaultKind;
use crate::memory::{AccessKind, Space, in_block};
use crate::registers::{Value, lanes};
use crate::shape::Scope;

/// Bulk copies go in chunks of this size and alignment.
const CHUNK: u32 = 16;
/// No shared memory is larger, so a longer operation ends in a fault before it has done more.
const MOST_BYTES: u64 = 1 << 18;

/// One bulk copy of one lane.
#[derive(Clone, Copy)]
struct BulkCopy {
    lane: usize,
    to: (Space, u64),
    from: (Space, u64),
    size: u64,
    reduction: Option<Reduction>,
    /// A bit for each byte of a chunk that is written, unless all are.
    chosen: Option<u32>,
    /// How many bytes at the start and at the end of the source are not read.
    ignored: [u64; 2],
    /// That of its accesses to global memory, if they are strong.
    order: Option<Order>,
    check: Option<ValidityCheck>,
}

impl BulkCopy {
    fn perform(self, executor: &mut Executor<'_>, agent: Agent) -> Fallible {
        let Self { lane, to: (to_space, to), from: (from_space, from), size, reduction, chosen, ignored, order, check } =
            self;
        let access = |space, kind, bytes| Access {
            agent,
            manner: Manner::Bulk,
            order: order.filter(|_| space == Space::Global),
            ..Access::plain(space, kind, bytes)
        };
        for offset in executor.chunks(lane, size, CHUNK)? {
            let from = from.wrapping_add(offset);
            let to = to.wrapping_add(offset);
            let read = offset.max(ignored[0])..(offset + u64::from(CHUNK)).min(size.saturating_sub(ignored[1]));
            if read.end.saturating_sub(read.start) < CHUNK.into() {
                // The other bytes of the destination are left as they are.
                for byte in read.map(|byte| byte - offset) {
                    let words =
                        executor.read(lane, from.wrapping_add(byte), access(from_space, AccessKind::Load, 1))?;
                    executor.write(lane, to.wrapping_add(byte), access(to_space, AccessKind::Store, 1), &words)?;
                }
                continue;
            }
            let words = executor.read(lane, from, access(from_space, AccessKind::Load, CHUNK))?;
            check.map_or(Ok(()), |check| check.inspect(executor, lane, &words, CHUNK))?;
            let Some(chosen) = chosen else {
                executor.deliver(lane, to, access(to_space, AccessKind::Store, CHUNK), &words, reduction)?;
                continue;
            };
            for byte in lanes(chosen) {
                let store = access(to_space, AccessKind::Store, 1);
                executor.write(lane, to.wrapping_add(byte as u64), store, &words.byte(byte as u32))?;
            }
        }
        Ok(())
    }
}

impl Executor<'_> {
    /// Stores data, or with a reduction combines it with what is there.
    pub(super) fn deliver(
        &mut self,
        lane: usize,
        address: u64,
        store: Access,
        words: &Words,
        reduction: Option<Reduction>,
    ) -> Fallible {
        let Some(reduction) = reduction else { return self.write(lane, address, store, words) };
        let manner = if store.manner == Manner::Bulk { Manner::Bulk } else { Manner::Reduction };
        let access = Access { kind: AccessKind::Atomic, order: Some(Order::relaxed(Scope::Grid)), manner, ..store };
        let change = |old| reduction.apply(old, &words.data, access.bytes, access.space == Space::Global);
        self.use_words(lane, words);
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

    /// A store of one lane that signals an mbarrier, or is an ordinary one without.
    pub(super) fn store_and_signal(
        &mut self,
        lane: usize,
        address: u64,
        store: Access,
        words: Words,
        reduction: Option<Reduction>,
        mbarrier: Option<(Space, u64)>,
    ) -> Fallible {
        let Some((space, mbarrier)) = mbarrier else { return self.deliver(lane, address, store, &words, reduction) };
        let completion = Completion { space, mbarrier, bytes: store.bytes.into() };
        self.issue(lane, Some(completion), move |executor, agent| {
            executor.deliver(lane, address, Access { agent, ..store }, &words, reduction)
        })
    }
}

impl Decoder<'_> {
    pub(super) fn asynchronous_copy(&mut self) -> Decoded {
        use Modifier::{Arrive, CommitGroup, Prefetch, WaitAll, WaitGroup};
        self.mnemonic.has(Modifier::Async);
        let is_bulk = self.mnemonic.has(Modifier::Bulk);
        let queue = match (is_bulk, self.mnemonic.has(Modifier::Read)) {
            (false, _) => Queue::Copies,
            (true, true) => Queue::BulkReads,
            (true, false) => Queue::BulkWrites,
        };
        match self.mnemonic.one_of(&[CommitGroup, WaitGroup, WaitAll, Prefetch, Arrive]) {
            None if self.mnemonic.has(Modifier::Tensor) => self.tensor_copy()?,
            None if is_bulk => self.bulk_copy()?,
            None => self.small_copy()?,
            Some(Prefetch) => self.mnemonic.ignore_rest(),
            Some(Arrive) => {
                self.mnemonic.has(Modifier::Mbarrier);
                let (space, barrier) = self.pointer(0, self.mnemonic.space())?;
                let pending = -i64::from(self.mnemonic.has(Modifier::Noinc));
                self.lane_effect(Value::SINK, [barrier], move |executor, lane, [barrier]| {
                    executor.arrive_with_copies(lane, space, barrier, pending).map(|()| 0)
                });
            }
            Some(kind) => {
                // A wait that is restricted to one proxy counts for both.
                self.mnemonic.ignore_rest();
                let may_stay = match kind {
                    WaitGroup => Some(u32::try_from(self.immediate(self.node(0)?)?).unwrap_or(u32::MAX)),
                    _ => (kind == WaitAll).then_some(0),
                };
                self.effect(&[], &[], move |executor, mask| {
                    if kind != WaitGroup {
                        executor.commit(mask, queue);
                    }
                    may_stay.map_or(Ok(()), |may_stay| executor.wait_for_groups(mask, queue, may_stay))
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
            executor.copy(lane, to, from, bytes, length).map(|()| 0)
        });
        Ok(())
    }

    /// The operand at a position, if the instruction is a multicast. It has a bit for each rank.
    pub(super) fn multicast_mask(&mut self, position: usize) -> Decoded<Option<Value>> {
        use Modifier::{MulticastCluster, MulticastCluster16b, MulticastCluster32b};
        let Some(kind) = self.mnemonic.one_of(&[MulticastCluster, MulticastCluster16b, MulticastCluster32b]) else {
            return Ok(None);
        };
        let bits = if kind == MulticastCluster32b { u32::MAX } else { u16::MAX.into() };
        let given = self.source(position, 32)?;
        let mask = self.frame.temporary(32);
        self.compute1(mask, given, move |given: u32| given & bits);
        self.flows(Flow::Bitwise);
        Ok(Some(mask))
    }

    fn bulk_copy(&mut self) -> Decoded {
        let [to_space, from_space] = self.mnemonic.spaces()[..] else { return invalid() };
        let reduction = self.mnemonic.has(Modifier::Reduce).then(|| self.reduction()).transpose()?;
        let signals = self.mnemonic.one_of(&[Modifier::MbarrierCompleteTxBytes, Modifier::BulkGroup])
            != Some(Modifier::BulkGroup);
        let order = self.order().filter(|_| reduction.is_none());
        let to = self.pointer(0, to_space)?.1;
        let from = self.pointer(1, from_space)?.1;
        let size = self.source(2, 32)?;
        let sentinel = self.sentinel();
        let ignores = self.mnemonic.has(Modifier::IgnoreOob);
        let [left, right] = if ignores { [self.source(3, 32)?, self.source(4, 32)?] } else { [Value::ZERO; 2] };
        let barrier = if signals { self.pointer(if ignores { 5 } else { 3 }, to_space)?.1 } else { Value::ZERO };
        let multicast = self.multicast_mask(4)?;
        let is_multicast = multicast.is_some();
        let blocks = multicast.unwrap_or(self.constant(1));
        let has_mask = self.mnemonic.has(Modifier::CpMask);
        let chosen = if has_mask { self.source(self.operands.len() - 1, 16)? } else { Value::ZERO };
        let uses = [to, from, size, barrier, blocks, chosen, left, right];
        self.lane_effect(
            Value::SINK,
            uses,
            move |executor, lane, [to, from, size, barrier, blocks, chosen, left, right]| {
                let chosen = has_mask.then_some(chosen as u32 & 0xffff);
                for rank in lanes(blocks as u32) {
                    let [to, mbarrier] =
                        [to, barrier].map(|each| if is_multicast { in_block(each, rank as u64) } else { each });
                    let copy = BulkCopy {
                        lane,
                        to: (to_space, to),
                        from: (from_space, from),
                        size,
                        reduction,
                        chosen,
                        ignored: [left, right],
                        order,
                        check: sentinel.map(|sentinel| ValidityCheck { sentinel, space: to_space, mbarrier }),
                    };
                    let completion = signals.then_some(Completion { space: to_space, mbarrier, bytes: size });
                    executor.issue(lane, completion, move |executor, agent| copy.perform(executor, agent))?;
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
        let slots = self.pack(&elements, ty.bits);
        let bytes @ (4 | 8 | 16) = ty.bits / 8 * length else { return invalid() };
        let store = Access::plain(space, AccessKind::Store, bytes);
        let uses: Vec<_> = elements.into_iter().chain([to]).chain(barrier.map(|(_, barrier)| barrier)).collect();
        self.effect(&uses, &[], move |executor, mask| {
            for lane in lanes(mask) {
                let words = Words::defined(executor.get_words(&slots, lane));
                let mbarrier = barrier.map(|(space, barrier)| (space, executor.get(barrier, lane)));
                executor.store_and_signal(lane, executor.get(to, lane), store, words, reduction, mbarrier)?;
            }
            Ok(())
        });
        Ok(())
    }

    /// `st.bulk`.
    pub(super) fn bulk_zeros(&mut self) -> Decoded {
        let (space, to) = self.pointer(0, self.mnemonic.space())?;
        let size = self.source(1, 64)?;
        let store = Access::plain(space, AccessKind::Store, 8);
        self.lane_effect(Value::SINK, [to, size], move |executor, lane, [to, size]| {
            for offset in executor.chunks(lane, size, store.bytes)? {
                executor.write(lane, to.wrapping_add(offset), store, &Words::default())?;
            }
            Ok(0)
        });
        Ok(())
    }
}
