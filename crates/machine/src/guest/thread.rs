//! One thread of a guest, and all that it can do to memory.

use ptxgen_ptx::target::space;

use crate::exec::{Access, Executor, Fallible, Held, MemoryAccess, Order, Update};
use crate::fault::{AccessFault, Byte, Fault, FaultKind};
use crate::memory::{AccessKind, Data, Object, Space};

/// The state space that an address space of LLVM's stands for.
pub fn space(number: u32) -> Space {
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
pub struct Location {
    /// Stands for the thread or the block whose memory it is, and is otherwise 0.
    pub owner: u64,
    /// In the object's own space.
    pub address: u64,
    /// The address of the object.
    pub start: u64,
    /// The bytes of the object.
    pub size: u64,
    /// Whether the object starts without a value.
    pub is_uninitialised: bool,
    /// How the thread has named it.
    pointer: (Space, u64),
}

impl Location {
    /// For a byte that is no thread's or block's own, where only its owner and its address matter.
    pub fn global(address: u64) -> Self {
        Self { owner: 0, address, start: address, size: 0, is_uninitialised: false, pointer: (Space::Global, address) }
    }
}

/// The thread that is taking a step.
pub struct Thread<'e, 'a> {
    executor: &'e mut Executor<'a>,
    lane: usize,
    /// What a check has ended the launch with.
    fault: Option<Box<Fault>>,
}

impl<'e, 'a> Thread<'e, 'a> {
    pub(super) fn new(executor: &'e mut Executor<'a>, lane: usize) -> Self {
        Self { executor, lane, fault: None }
    }

    pub(super) fn finish(self) -> Fallible {
        self.fault.map_or(Ok(()), Err)
    }

    /// Tells it from the other threads of the grid.
    pub fn number(&self) -> u64 {
        self.executor.thread(self.lane).into()
    }

    /// The object that a pointer points into, if there is one.
    pub fn find(&self, space: Space, pointer: u64) -> Option<Location> {
        let (allocation, _) = self.executor.find(self.lane, pointer, &Access::plain(space, AccessKind::Load, 1))?;
        let (found, rank, address) = self.executor.resolve(space, pointer)?;
        let grid = self.executor.grid;
        let cluster = self.executor.thread(self.lane) / grid.shape.cluster_ids();
        let owner = match found {
            Space::Local => 1 << 63 | self.number(),
            Space::Shared => 1 << 62 | u64::from(cluster) << 8 | rank as u64,
            _ => 0,
        };
        let is_uninitialised = owner != 0 || matches!(allocation, Held::Heap(_));
        let start = allocation.extent.start;
        let size = allocation.extent.bytes;
        Some(Location { owner, address, start, size, is_uninitialised, pointer: (space, pointer) })
    }

    /// For an access that must lie within one object.
    pub fn locate(&self, space: Space, pointer: u64, bytes: u64, kind: AccessKind) -> Result<Location, Box<FaultKind>> {
        let access = Access::plain(space, kind, 1);
        let found = self.executor.find(self.lane, pointer, &access).zip(self.find(space, pointer));
        let cause = match found {
            Some((_, at)) if bytes <= at.start + at.size - at.address => return Ok(at),
            Some(((allocation, _), at)) => {
                AccessFault::OutOfBounds(Byte { extent: allocation.extent.clone(), address: at.address })
            }
            None => self.executor.access_fault(self.lane, pointer, &access),
        };
        Err(Box::new(FaultKind::BadAccess { access: kind, bytes, space, address: pointer, cause }))
    }

    /// A byte of the thread's mailbox, by its generic address.
    pub fn mailbox(&self, pointer: u64) -> Location {
        Location { pointer: (Space::Generic, pointer), ..Location::global(pointer) }
    }

    /// The aligned parts of an access, of up to a word, each with its index, its offset in the allocation and its size.
    fn parts(&self, at: Location, size: usize) -> Option<(Held<'a>, impl Iterator<Item = (usize, u32, u32)> + use<>)> {
        let access = Access::plain(at.pointer.0, AccessKind::Load, 1);
        let (allocation, first) = self.executor.find(self.lane, at.pointer.1, &access)?;
        let size = (size as u64).min(allocation.extent.end() - allocation.base() - u64::from(first)) as u32;
        let first = first + self.lane as u32 * allocation.lane_stride;
        let mut index = 0;
        let next = move || {
            let bytes =
                [4, 2, 1].into_iter().find(|&bytes| (first + index).is_multiple_of(bytes) && index + bytes <= size)?;
            index += bytes;
            Some(((index - bytes) as usize, first + index - bytes, bytes))
        };
        Some((allocation, std::iter::from_fn(next)))
    }

    /// Reads bytes without counting as an access.
    pub fn peek(&self, at: Location, size: usize) -> Vec<u8> {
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
    pub fn poke(&mut self, at: Location, values: &[u8]) {
        if let Some((allocation, parts)) = self.parts(at, values.len()) {
            parts.for_each(|(index, offset, bytes)| allocation.write(offset, bytes, &data(values, index, bytes)));
        }
    }

    /// An access as the checks see it. One that writes has values.
    pub fn access(&mut self, at: Location, kind: AccessKind, order: Option<Order>, size: usize, values: Option<&[u8]>) {
        let Some((allocation, parts)) = self.parts(at, size) else { return };
        for (index, offset, bytes) in parts {
            let access = Access { order, ..Access::plain(at.pointer.0, kind, bytes) };
            let new = values.map(|values| data(values, index, bytes));
            let event = MemoryAccess::of_lane(&allocation, access, self.lane, offset);
            let result = match (order, new) {
                (None, None) => self.executor.notify_access(&event),
                (None, Some(new)) => {
                    let result = self.executor.notify_access(&MemoryAccess { data: &new, ..event });
                    allocation.write(offset, bytes, &new);
                    result
                }
                (_, None) => self.executor.load_strongly(&event).map(drop),
                (_, Some(new)) => {
                    let update = (kind == AccessKind::Atomic).then_some(Update::Exchange);
                    self.executor.write_strongly(event, update, &|_| new).map(drop)
                }
            };
            self.fault = self.fault.take().or(result.err());
        }
        if order.is_some() && values.is_some() {
            self.executor.end_atomics();
        }
    }

    /// A new local variable, and its address in a space. `None` if the stack overflows.
    pub fn allocate(&mut self, bytes: u64, alignment: u64, space: Space) -> Option<(Location, u64)> {
        let start = self.executor.push_local(&Object::Local, bytes, alignment, 1 << self.lane).ok()?;
        let map = self.executor.grid.memory.map;
        let at = Location { owner: 1 << 63 | self.number(), size: bytes, ..Location::global(start) };
        Some((at, (start + map.window(Space::Local)).wrapping_sub(map.window(space))))
    }

    /// Without an order it does nothing.
    pub fn fence(&mut self, order: Option<Order>) {
        order.inspect(|&order| self.executor.fence(order, 1 << self.lane));
    }

    /// What [`Self::restore_stack`] takes.
    pub fn stack_top(&self) -> u64 {
        self.executor.stack_top(self.lane).0
    }

    /// Frees the local variables that were made since [`Self::stack_top`] gave this address.
    pub fn restore_stack(&mut self, top: u64) {
        self.executor.restore_stack(self.lane, top);
    }
}

fn data(values: &[u8], index: usize, bytes: u32) -> Data {
    let word = values[index..][..bytes as usize].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    [word, 0, 0, 0, 0, 0, 0, 0]
}
