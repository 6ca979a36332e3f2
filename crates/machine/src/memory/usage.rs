//! How much of the host's memory a device takes, on all cores.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::Error;

/// A count of bytes, and its limit. Copies share the count.
#[derive(Clone)]
pub(crate) struct Usage {
    bytes: Arc<AtomicU64>,
    limit: u64,
}

impl Usage {
    pub(crate) fn new(limit: u64) -> Self {
        Self { bytes: Arc::default(), limit }
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn remove(&self, bytes: u64) {
        self.bytes.fetch_sub(bytes, Relaxed);
    }

    #[inline]
    pub(crate) fn is_over(&self) -> bool {
        self.bytes.load(Relaxed) > self.limit
    }

    /// What the limit leaves.
    pub(crate) fn spare(&self) -> u64 {
        self.limit.saturating_sub(self.bytes.load(Relaxed))
    }

    /// Refuses what would take the count past the limit.
    pub(crate) fn require(&self, bytes: u64) -> Result<(), Error> {
        let needed = self.bytes.load(Relaxed).saturating_add(bytes);
        if needed > self.limit { Err(Error::MemoryLimit { needed, limit: self.limit }) } else { Ok(()) }
    }

    /// A share of the count that starts at 0.
    pub(crate) fn share(&self) -> Share {
        Share { usage: self.clone(), bytes: 0.into() }
    }
}

/// The bytes that one owner counts for, until it is dropped.
pub(crate) struct Share {
    usage: Usage,
    bytes: AtomicU64,
}

impl Share {
    pub(crate) fn add(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Relaxed);
        self.usage.add(bytes);
    }

    /// Stops counting, for what outlives its launch.
    pub(crate) fn release(&self) {
        self.usage.remove(self.bytes.swap(0, Relaxed));
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release();
    }
}
