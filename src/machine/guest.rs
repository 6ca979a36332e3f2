//! Lets another interpreter run its threads here, with this machine's scheduler, memory and check for races.
//!
//! The kernel that runs is then a loop around the instruction `guest next, mailbox`, which no valid PTX has. Each time,
//! the [`Guest`] does some work for the thread and says what the kernel is to do next.

use std::sync::Arc;

use super::exec::{Access, Executor, Fallible, Held};
pub(crate) use super::exec::{AccessKind, LOCAL_GAP as LEAST_GAP, Order};
use super::memory::Data;
pub(crate) use super::memory::{Map, Space};
use crate::diagnostic::Rule;
use crate::diagnostic::text::count;
use crate::target::space;

pub(crate) trait Guest: Send {
    fn variables(&self) -> Vec<Reservation>;

    /// Gets the address of each variable and the bytes of each parameter. Returns what the variables start with.
    fn start(&mut self, map: Map, addresses: Vec<u64>, parameters: Vec<Vec<u8>>) -> Vec<Vec<u8>>;

    /// `None` ends the run.
    fn step(&mut self, thread: &mut Thread<'_, '_>, mailbox: u64) -> Option<u32>;
}

pub(super) type Step<'a> = &'a (dyn Fn(&mut Thread<'_, '_>, u64) -> Option<u32> + Sync);

/// A variable of the guest's. One without a size is the dynamic shared memory.
pub(crate) struct Reservation {
    pub(crate) name: String,
    pub(crate) space: Space,
    pub(crate) bytes: Option<u64>,
    pub(crate) alignment: u64,
}

/// The state space that an address space of LLVM's stands for.
pub(crate) fn space(number: u32) -> Space {
    match number {
        space::GLOBAL => Space::Global,
        space::SHARED => Space::Shared,
        space::CONSTANT => Space::Const,
        space::LOCAL => Space::Local,
        space::CLUSTER => Space::Cluster,
        space::PARAMETER => Space::Param,
        _ => Space::Generic,
    }
}

/// A byte of an object.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    /// Stands for the thread or the block whose memory it is, and is otherwise 0.
    pub(crate) owner: u64,
    /// These two are addresses in the object's own space.
    pub(crate) address: u64,
    pub(crate) start: u64,
    pub(crate) size: u64,
    /// Whether the object starts without a value.
    pub(crate) is_uninitialised: bool,
    /// How the thread has named it.
    pointer: (Space, u64),
}

impl Location {
    /// For a byte that is no thread's or block's own, where only its owner and its address matter.
    pub(crate) fn global(address: u64) -> Self {
        Self { owner: 0, address, start: address, size: 0, is_uninitialised: false, pointer: (Space::Global, address) }
    }
}

pub(crate) struct Thread<'e, 'a> {
    executor: &'e mut Executor<'a>,
    lane: usize,
}

impl Executor<'_> {
    pub(super) fn run_guest(&mut self, lane: usize, mailbox: u64) -> Fallible<u64> {
        /// What a step counts for, so that turns end and the time limit is seen.
        const OPERATIONS: i64 = 64;
        self.cluster.operations += OPERATIONS;
        let next = self.grid.guest.and_then(|step| step(&mut Thread { executor: self, lane }, mailbox));
        next.map(u64::from).ok_or_else(|| self.fault(Rule::Trap, lane, "is stopped by its interpreter", ""))
    }
}

impl<'a> Thread<'_, 'a> {
    pub(crate) fn number(&self) -> u64 {
        self.executor.thread(self.lane).into()
    }

    /// The object that a pointer points into, if there is one.
    pub(crate) fn probe(&self, space: Space, pointer: u64) -> Option<Location> {
        let (allocation, _) = self.executor.find(self.lane, pointer, &Access::plain(space, AccessKind::Load, 1))?;
        let ((found, rank, address), grid) = (self.executor.resolve(space, pointer)?, self.executor.grid);
        let cluster = self.executor.thread(self.lane) / grid.shape.cluster_ids();
        let owner = match found {
            Space::Local => 1 << 63 | self.number(),
            Space::Shared => 1 << 62 | u64::from(cluster) << 8 | rank as u64,
            _ => 0,
        };
        let is_uninitialised = owner != 0 || matches!(allocation, Held::Heap(_));
        let (start, size) = (allocation.extent.start, allocation.extent.bytes);
        Some(Location { owner, address, start, size, is_uninitialised, pointer: (space, pointer) })
    }

    /// For an access that must lie within one object. An error says what the thread does.
    pub(crate) fn locate(&self, space: Space, pointer: u64, bytes: u64, kind: AccessKind) -> Result<Location, String> {
        let (executor, lane, access) = (&*self.executor, self.lane, Access::plain(space, kind, 1));
        let Some(((allocation, _), at)) = executor.find(lane, pointer, &access).zip(self.probe(space, pointer)) else {
            let fault = executor.bad_access(lane, pointer, &Access { bytes: bytes.max(1) as u32, ..access });
            let name = executor.grid.shape.name(executor.thread(lane));
            return Err(fault.finding.message.trim_start_matches(&name).trim_start().to_owned());
        };
        if bytes <= at.start + at.size - at.address {
            return Ok(at);
        }
        let (offset, name, size) = (at.address - at.start, &allocation.extent.name, count(at.size, "byte"));
        Err(format!("accesses {} at byte {offset} of {name}, which has {size}", count(bytes, "byte")))
    }

    pub(crate) fn mailbox(&self, pointer: u64) -> Location {
        Location { pointer: (Space::Generic, pointer), ..Location::global(pointer) }
    }

    /// The aligned parts of an access, of up to a word, each with its index, its offset in the allocation and its size.
    fn parts(&self, at: Location, size: usize) -> Option<(Held<'a>, impl Iterator<Item = (usize, u32, u32)> + use<>)> {
        let access = Access::plain(at.pointer.0, AccessKind::Load, 1);
        let (allocation, first) = self.executor.find(self.lane, at.pointer.1, &access)?;
        let size = (size as u64).min(allocation.extent.end() - allocation.base() - u64::from(first)) as u32;
        let (first, mut index) = (first + self.lane as u32 * allocation.lane_stride, 0);
        let next = move || {
            let bytes = [4, 2, 1].into_iter().find(|bytes| (first + index) % bytes == 0 && index + bytes <= size)?;
            index += bytes;
            Some(((index - bytes) as usize, first + index - bytes, bytes))
        };
        Some((allocation, std::iter::from_fn(next)))
    }

    /// Reads bytes without counting as an access.
    pub(crate) fn peek(&self, at: Location, size: usize) -> Vec<u8> {
        let mut values = vec![0; size];
        if let Some((allocation, parts)) = self.parts(at, size) {
            for (index, offset, bytes) in parts {
                let word = allocation.read(offset, bytes)[0].to_le_bytes();
                values[index..][..bytes as usize].copy_from_slice(&word[..bytes as usize]);
            }
        }
        values
    }

    /// Writes bytes without counting as an access.
    pub(crate) fn poke(&mut self, at: Location, values: &[u8]) {
        if let Some((allocation, parts)) = self.parts(at, values.len()) {
            parts.for_each(|(index, offset, bytes)| allocation.write(offset, bytes, &data(values, index, bytes)));
        }
    }

    /// An access as the check for races sees it. One that writes has values.
    pub(crate) fn access(
        &mut self,
        at: Location,
        (kind, order): (AccessKind, Option<Order>),
        size: usize,
        values: Option<&[u8]>,
    ) {
        let Some((allocation, parts)) = self.parts(at, size) else { return };
        for (index, offset, bytes) in parts {
            let access = Access { space: at.pointer.0, kind, bytes, order };
            let new = values.map(|values| data(values, index, bytes));
            match (order, new) {
                (None, _) => {
                    new.inspect(|new| allocation.write(offset, bytes, new));
                    self.executor.check_race(self.lane, &allocation, offset, &access, 0xf);
                }
                (_, None) => _ = self.executor.atomically(self.lane, &allocation, offset, &access, None),
                (_, Some(new)) => {
                    self.executor.atomically(self.lane, &allocation, offset, &access, Some((&|_| new, false)));
                }
            }
            new.inspect(|_| allocation.mark_written(offset, bytes));
        }
        self.executor.cluster.now += u64::from(order.is_some() && values.is_some());
    }

    /// A new local variable, and its address in a space. `None` if the stack overflows.
    pub(crate) fn allocate(&mut self, bytes: u64, alignment: u64, space: Space) -> Option<(Location, u64)> {
        let name: Arc<str> = "a local variable".into();
        let start = self.executor.push_local((&name, bytes, alignment), 1 << self.lane).ok()?;
        let map = self.executor.grid.memory.map;
        let at = Location { owner: 1 << 63 | self.number(), size: bytes, ..Location::global(start) };
        Some((at, (start + map.window(Space::Local)).wrapping_sub(map.window(space))))
    }

    pub(crate) fn fence(&mut self, order: Option<Order>) {
        order.inspect(|&order| self.executor.fence(order, 1 << self.lane));
    }

    pub(crate) fn stack_top(&self) -> u64 {
        self.executor.stack_top(self.lane).0
    }

    pub(crate) fn restore_stack(&mut self, top: u64) {
        self.executor.restore_stack(self.lane, top);
    }
}

fn data(values: &[u8], index: usize, bytes: u32) -> Data {
    let word = values[index..][..bytes as usize].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    [word, 0, 0, 0, 0, 0, 0, 0]
}
