//! One thread of a guest, and all that it can do to memory.

use ptxgen_ptx::target::space;

use crate::exec::{Access, Executor, Fallible, Held, Manner, MemoryAccess, Order, Update};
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
    /// That of the object.
    pub space: Space,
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
        let space = Space::Global;
        Self { owner: 0, space, address, start: address, size: 0, is_uninitialised: false, pointer: (space, address) }
    }
}

/// The bytes of the widest access that is atomic as a whole.
const WIDEST_ATOMIC: u32 = 16;

/// What makes an access strong.
#[derive(Clone, Copy)]
pub struct Strength {
    /// That of a volatile access is relaxed.
    pub order: Order,
    /// Whether it is volatile, and not atomic.
    pub is_volatile: bool,
}

impl Strength {
    fn access(self, at: Location, kind: AccessKind, bytes: u32) -> Access {
        let manner = if self.is_volatile { Manner::Volatile } else { Manner::Ordinary };
        Access { order: Some(self.order), manner, ..Access::plain(at.pointer.0, kind, bytes) }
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
        self.find_for(pointer, &Access::plain(space, AccessKind::Load, 1)).map(|(_, at)| at)
    }

    fn find_for(&self, pointer: u64, access: &Access) -> Option<(Held<'a>, Location)> {
        let (allocation, _) = self.executor.find(self.lane, pointer, access)?;
        let (space, rank, address) = self.executor.resolve(access.space, pointer)?;
        let owner = match space {
            Space::Local => 1 << 63 | self.number(),
            Space::Shared => {
                let cluster = self.executor.thread(self.lane) / self.executor.grid.shape.cluster_ids();
                1 << 62 | u64::from(cluster) << 8 | rank as u64
            }
            _ => 0,
        };
        let is_uninitialised = owner != 0 || matches!(allocation, Held::Heap(_));
        let start = allocation.extent.start;
        let size = allocation.extent.bytes;
        let pointer = (access.space, pointer);
        Some((allocation, Location { owner, space, address, start, size, is_uninitialised, pointer }))
    }

    /// For an access that must lie within one object.
    pub fn locate(&self, space: Space, pointer: u64, bytes: u64, kind: AccessKind) -> Result<Location, Box<FaultKind>> {
        let access = Access::plain(space, kind, 1);
        let cause = match self.find_for(pointer, &access) {
            Some((_, at)) if bytes <= at.start + at.size - at.address => return Ok(at),
            Some((allocation, at)) => {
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
        self.parts_up_to(4, at, size)
    }

    fn parts_up_to(
        &self,
        widest: u32,
        at: Location,
        size: usize,
    ) -> Option<(Held<'a>, impl Iterator<Item = (usize, u32, u32)> + use<>)> {
        let access = Access::plain(at.pointer.0, AccessKind::Load, 1);
        let (allocation, first) = self.executor.find(self.lane, at.pointer.1, &access)?;
        let size = (size as u64).min(allocation.extent.end() - allocation.base() - u64::from(first)) as u32;
        let first = first + self.lane as u32 * allocation.lane_stride;
        let mut index = 0;
        let next = move || {
            let fits = |&bytes: &u32| bytes <= widest && (first + index).is_multiple_of(bytes) && index + bytes <= size;
            let bytes = [16, 8, 4, 2, 1].into_iter().find(fits)?;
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

    /// A plain load as the checks see it.
    pub fn note_load(&mut self, at: Location, size: usize) {
        // No other thread can race with it.
        if at.space == Space::Local {
            return;
        }
        let Some((allocation, parts)) = self.parts(at, size) else { return };
        for (_, offset, bytes) in parts {
            let access = Access::plain(at.pointer.0, AccessKind::Load, bytes);
            let result = self.executor.notify_access(&MemoryAccess::of_lane(&allocation, access, self.lane, offset));
            self.keep(result);
        }
    }

    /// A plain store.
    pub fn store(&mut self, at: Location, values: &[u8]) {
        if at.space == Space::Local {
            return self.poke(at, values);
        }
        let Some((allocation, parts)) = self.parts(at, values.len()) else { return };
        for (index, offset, bytes) in parts {
            let access = Access::plain(at.pointer.0, AccessKind::Store, bytes);
            let new = data(values, index, bytes);
            let event = MemoryAccess { data: &new, ..MemoryAccess::of_lane(&allocation, access, self.lane, offset) };
            let result = self.executor.notify_access(&event);
            allocation.write(offset, bytes, &new);
            self.keep(result);
        }
    }

    /// An atomic or volatile load. In a launch with a seed, what it gives may be stale.
    pub fn load_strongly(&mut self, at: Location, strength: Strength, size: usize) -> Vec<u8> {
        let mut values = Vec::with_capacity(size);
        if let Some((allocation, parts)) = self.parts_up_to(WIDEST_ATOMIC, at, size) {
            for (_, offset, bytes) in parts {
                let access = strength.access(at, AccessKind::Load, bytes);
                let result =
                    self.executor.load_strongly(&MemoryAccess::of_lane(&allocation, access, self.lane, offset));
                let words = self.keep(result).unwrap_or_default();
                values.extend(words.into_iter().flat_map(u32::to_le_bytes).take(bytes as usize));
            }
        }
        values.resize(size, 0);
        values
    }

    /// An atomic or volatile store, or the write of a read-modify-write.
    pub fn write_strongly(&mut self, at: Location, kind: AccessKind, strength: Strength, values: &[u8]) {
        let Some((allocation, parts)) = self.parts_up_to(WIDEST_ATOMIC, at, values.len()) else { return };
        for (index, offset, bytes) in parts {
            let event = MemoryAccess::of_lane(&allocation, strength.access(at, kind, bytes), self.lane, offset);
            let update = (kind == AccessKind::Atomic).then_some(Update::Exchange);
            let result = self.executor.write_strongly(event, update, &|_| data(values, index, bytes));
            self.keep(result);
        }
        self.executor.end_atomics();
    }

    /// Keeps the first fault for the end of the step.
    fn keep<T>(&mut self, result: Fallible<T>) -> Option<T> {
        result.map_err(|fault| _ = self.fault.get_or_insert(fault)).ok()
    }

    /// A new local variable, and its address in a space. It fails if the stack overflows, or time or memory runs out.
    pub fn allocate(&mut self, bytes: u64, alignment: u64, space: Space) -> Result<(Location, u64), Box<Fault>> {
        let start = self.executor.push_local(&Object::Local, bytes, alignment, 1 << self.lane)?;
        let map = self.executor.grid.memory.map;
        let at =
            Location { owner: 1 << 63 | self.number(), space: Space::Local, size: bytes, ..Location::global(start) };
        Ok((at, (start + map.window(Space::Local)).wrapping_sub(map.window(space))))
    }

    /// A fence.
    pub fn fence(&mut self, order: Order) {
        self.executor.fence(order, 1 << self.lane);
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

#[inline]
fn data(values: &[u8], index: usize, bytes: u32) -> Data {
    let mut words = Data::default();
    for (place, &byte) in values[index..][..bytes as usize].iter().enumerate() {
        words[place / 4] |= u32::from(byte) << (place % 4 * 8);
    }
    words
}
