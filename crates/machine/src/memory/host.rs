//! Memory that the host can address directly, as CUDA's pinned and managed memory. It is the only `unsafe` code here.

#![allow(unsafe_code)]

use std::io;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use memmap2::{MmapMut, MmapRaw};

/// Bytes of the host's own, for [`Device::register`](crate::Device::register).
#[derive(Debug)]
pub struct HostRange {
    address: u64,
    bytes: u64,
}

impl HostRange {
    /// # Safety
    ///
    /// The pages that hold the bytes must stay mapped and writable until the buffer that is made of them has been freed.
    /// While a kernel runs, the host must access the bytes atomically.
    pub unsafe fn new(address: u64, bytes: u64) -> Self {
        Self { address, bytes }
    }

    pub(super) fn address(&self) -> u64 {
        self.address
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }
}

/// Words that never move.
pub(super) struct HostWords {
    address: usize,
    words: usize,
    /// Unless the host owns them.
    _pages: Option<MmapRaw>,
}

impl HostWords {
    /// Zeroed pages of their own.
    pub(super) fn new(bytes: usize) -> io::Result<Self> {
        let pages = MmapRaw::from(MmapMut::map_anon(bytes)?);
        let address = pages.as_mut_ptr().expose_provenance();
        Ok(Self { address, words: bytes / size_of::<AtomicU32>(), _pages: Some(pages) })
    }

    /// A range, widened at both ends to a multiple of `granule`, which divides the size of a page.
    pub(super) fn around(range: HostRange, granule: u64) -> Self {
        let start = range.address / granule * granule;
        let end = (range.address + range.bytes).next_multiple_of(granule);
        Self { address: start as usize, words: (end - start) as usize / size_of::<AtomicU32>(), _pages: None }
    }

    /// The host may make a pointer of it.
    pub(super) fn address(&self) -> u64 {
        self.address as u64
    }
}

impl Deref for HostWords {
    type Target = [AtomicU32];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU32] {
        // SAFETY: the words are aligned, and lie in writable pages that `self` owns or that `HostRange::new` was promised.
        // Any bits are a valid `AtomicU32`, and no other kind of reference to them is ever made here.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.words) }
    }
}
