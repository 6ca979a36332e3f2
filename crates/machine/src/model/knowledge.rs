//! What synchronisation carries from thread to thread.

use std::ops::Deref;
use std::sync::Arc;

use super::scoped::Scoped;
use super::{Clock, Join, Time};
use crate::exec::{Order, Proxy};
use crate::shape::{Scope, Shape, ThreadId};

/// All that precedes some point of a thread in causality order.
#[derive(Clone, Default)]
pub(crate) struct Knowledge(Option<Arc<Clocks>>);

#[derive(Clone, Default)]
pub(crate) struct Clocks {
    /// The accesses that are ordered before it.
    pub(crate) ordered: Clock,
    /// Those that would be too, if each strong read were followed by a fence for the whole GPU.
    pub(crate) unacquired: Clock,
    /// Those that would be, if shuffles and votes ordered memory. Cooperative groups rely on that.
    pub(crate) converged: Clock,
    /// For each proxy, those that are ordered before a fence for it.
    pub(super) proxied: [Clock; Proxy::COUNT],
    /// What precedes each `fence.sc` that precedes it.
    pub(super) past_fences: Scoped<Clock>,
    /// The same for each `fence.sc` that precedes a write which a read before it has seen. Any `fence.sc` after it must
    /// follow those in the order of fences, or that read would precede its write.
    pub(super) forced_fences: Scoped<Clock>,
}

static NOTHING: Clocks = Clocks {
    ordered: Clock::EMPTY,
    unacquired: Clock::EMPTY,
    converged: Clock::EMPTY,
    proxied: [Clock::EMPTY; Proxy::COUNT],
    past_fences: Scoped::EMPTY,
    forced_fences: Scoped::EMPTY,
};

impl Deref for Knowledge {
    type Target = Clocks;

    #[inline(always)]
    fn deref(&self) -> &Clocks {
        self.0.as_deref().unwrap_or(&NOTHING)
    }
}

impl Clocks {
    pub(super) fn latest(&self) -> Time {
        self.ordered.latest().max(self.unacquired.latest()).max(self.converged.latest())
    }

    /// The accesses that are ordered before a fence for a proxy.
    pub(crate) fn proxied(&self, proxy: Proxy) -> &Clock {
        &self.proxied[proxy as usize]
    }
}

impl Knowledge {
    /// Whether both are copies of one.
    #[inline(always)]
    pub(crate) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(&**self, &**other)
    }

    pub(super) fn edit(&mut self) -> &mut Clocks {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

impl Join for Knowledge {
    fn covers(&self, other: &Self) -> bool {
        other.0.is_none()
            || self.is(other)
            || (self.ordered.covers(&other.ordered)
                && self.unacquired.covers(&other.unacquired)
                && self.converged.covers(&other.converged)
                && self.proxied.iter().zip(&other.proxied).all(|(own, other)| own.covers(other))
                && self.past_fences.covers(&other.past_fences)
                && self.forced_fences.covers(&other.forced_fences))
    }

    fn union(&self, other: &Self) -> Self {
        let mut clocks = Clocks::clone(self);
        clocks.ordered.join(&other.ordered);
        clocks.unacquired.join(&other.unacquired);
        clocks.converged.join(&other.converged);
        clocks.proxied.iter_mut().zip(&other.proxied).for_each(|(own, other)| own.join(other));
        clocks.past_fences.join(&other.past_fences);
        clocks.forced_fences.join(&other.forced_fences);
        Self(Some(Arc::new(clocks)))
    }
}

/// What a strong write hands to the reads that observe it.
#[derive(Clone, Default)]
pub(crate) struct Message {
    /// Of each release pattern that ends in it, or in a write that it continues through read-modify-writes.
    pub(super) released: Scoped<Knowledge>,
    /// What precedes each `fence.sc` that precedes one of those writes.
    pub(super) fences: Scoped<Clock>,
}

impl Message {
    pub(crate) fn is_empty(&self) -> bool {
        self.released.is_empty() && self.fences.is_empty()
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.released.join(&other.released);
        self.fences.join(&other.fences);
    }
}

/// A strong write that has something to hand on.
#[derive(Clone)]
pub(crate) struct Written {
    pub(crate) thread: ThreadId,
    pub(crate) scope: Scope,
    pub(crate) message: Message,
}

impl Written {
    /// `None` unless a read of this thread is morally strong with the write.
    pub(crate) fn message_for(&self, thread: ThreadId, order: Order, shape: &Shape) -> Option<&Message> {
        shape.are_morally_strong([self.thread, thread], [self.scope, order.scope]).then_some(&self.message)
    }
}
