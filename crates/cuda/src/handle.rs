//! The objects that a caller knows by a handle.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use crate::code::{Code, Status};

/// A `CUcontext`, a `CUstream` or the like. It looks like a pointer, and is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) u64);

impl Handle {
    pub(crate) const NULL: Self = Self(0);

    /// All kinds share the numbers, so a handle of one kind is never valid as another.
    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0x6c00_0000_0000);
        Self(NEXT.fetch_add(16, Relaxed))
    }
}

pub(crate) struct Table<T> {
    objects: FxHashMap<Handle, T>,
    /// For a handle that it does not have.
    missing: Code,
}

impl<T> Table<T> {
    pub(crate) fn new(missing: Code) -> Self {
        Self { objects: FxHashMap::default(), missing }
    }

    pub(crate) fn add(&mut self, object: T) -> Handle {
        let handle = Handle::new();
        self.objects.insert(handle, object);
        handle
    }

    pub(crate) fn get(&self, handle: Handle) -> Status<&T> {
        self.objects.get(&handle).ok_or(self.missing)
    }

    pub(crate) fn get_mut(&mut self, handle: Handle) -> Status<&mut T> {
        self.objects.get_mut(&handle).ok_or(self.missing)
    }

    pub(crate) fn remove(&mut self, handle: Handle) -> Status<T> {
        self.objects.remove(&handle).ok_or(self.missing)
    }

    pub(crate) fn retain(&mut self, mut keeps: impl FnMut(&mut T) -> bool) {
        self.objects.retain(|_, object| keeps(object));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Handle, &T)> {
        self.objects.iter().map(|(&handle, object)| (handle, object))
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.objects.values_mut()
    }
}
