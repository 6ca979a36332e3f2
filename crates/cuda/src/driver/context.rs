//! Contexts. All share the one device, and each owns what was made under it.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use rustc_hash::FxHashMap;

use super::Driver;
use crate::code::{Code, Status};
use crate::handle::{Handle, Table};

/// What each `CUlimit` starts as: the stack, the buffer of `printf`, the heap, two of dynamic parallelism, and two of the
/// L2 cache. The device keeps to its own limits, whatever a program sets.
const LIMITS: [u64; 7] = [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0];

pub(crate) struct Context {
    pub(crate) flags: u32,
    pub(crate) limits: [u64; LIMITS.len()],
    pub(crate) cache_config: i32,
    pub(crate) shared_config: i32,
    /// A kernel has been at fault as it would have been on a GPU. Every later call gets this.
    pub(crate) failure: Option<Code>,
    /// The legacy stream under `None`, and that of each thread under its number. They are made when first used.
    pub(super) default_streams: FxHashMap<Option<i32>, Handle>,
}

impl Context {
    pub(crate) fn new(flags: u32) -> Self {
        let default_streams = FxHashMap::default();
        Self { flags, limits: LIMITS, cache_config: 0, shared_config: 1, failure: None, default_streams }
    }
}

/// It keeps its handle when it is reset.
pub(crate) struct Primary {
    pub(crate) handle: Handle,
    pub(crate) references: u64,
    pub(crate) is_active: bool,
}

impl Primary {
    pub(super) fn new(contexts: &mut Table<Context>) -> Self {
        Self { handle: contexts.add(Context::new(0)), references: 0, is_active: false }
    }
}

thread_local! {
    /// It is never dropped, since programs call CUDA from destructors that run after those of a thread's variables.
    static STACK: ManuallyDrop<RefCell<Vec<Handle>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// The contexts of this thread. The last is the current one.
pub(crate) fn with_stack<T>(work: impl FnOnce(&mut Vec<Handle>) -> T) -> T {
    STACK.with(|stack| work(&mut stack.borrow_mut()))
}

impl Driver {
    /// The current one, even if it has failed.
    pub(crate) fn any_context(&self) -> Status<Handle> {
        let handle = with_stack(|stack| stack.last().copied()).ok_or(Code::INVALID_CONTEXT)?;
        self.contexts.get(handle).map(|_| handle).map_err(|_| Code::CONTEXT_IS_DESTROYED)
    }

    /// The current one, which must be fit for work.
    pub(crate) fn context(&mut self) -> Status<Handle> {
        let handle = self.any_context()?;
        self.primary.is_active |= handle == self.primary.handle;
        self.require_health(handle).map(|()| handle)
    }

    pub(crate) fn context_mut(&mut self) -> Status<&mut Context> {
        let handle = self.context()?;
        self.contexts.get_mut(handle)
    }

    /// This one, or for a null handle the current one.
    pub(crate) fn context_or_current(&self, handle: Handle) -> Status<Handle> {
        if handle == Handle::NULL { self.any_context() } else { self.contexts.get(handle).map(|_| handle) }
    }

    pub(crate) fn require_health(&self, context: Handle) -> Status {
        self.contexts.get(context)?.failure.map_or(Ok(()), Err)
    }

    /// Frees all that a context owns.
    pub(crate) fn clear_context(&mut self, context: Handle) -> Status {
        let flags = self.contexts.get(context)?.flags;
        self.pending.retire_context(context);
        self.drop_captures_of(context);
        self.streams.retain(|stream| stream.context != context);
        self.events.retain(|event| event.context != context);
        self.free_buffers_of(context);
        self.arrays.retain(|array| array.context != context);
        self.textures.retain(|handle, _| self.buffers.contains_key(handle));
        self.unload_modules_of(context);
        *self.contexts.get_mut(context)? = Context::new(flags);
        Ok(())
    }

    pub(crate) fn reset_primary(&mut self) -> Status {
        self.primary.is_active = false;
        self.clear_context(self.primary.handle)
    }
}
