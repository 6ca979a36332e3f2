//! Memory that the host can address directly, as CUDA's pinned and managed memory. It is the only `unsafe` code here.

#![allow(unsafe_code)]

use std::io;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use memmap2::{MmapMut, MmapRaw};

/// Zeroed pages of their own, which never move.
pub(super) struct HostWords(MmapRaw);

impl HostWords {
    pub(super) fn new(bytes: usize) -> io::Result<Self> {
        Ok(Self(MmapMut::map_anon(bytes)?.into()))
    }

    /// The host may make a pointer of it.
    pub(super) fn address(&self) -> u64 {
        self.0.as_mut_ptr().expose_provenance() as u64
    }
}

impl Deref for HostWords {
    type Target = [AtomicU32];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU32] {
        // SAFETY: the mapping is private, writable, zeroed, aligned to a page and lives as long as `self`. Any bits are a
        // valid `AtomicU32`, and no other kind of reference to it is ever made here.
        unsafe { std::slice::from_raw_parts(self.0.as_mut_ptr().cast(), self.0.len() / size_of::<AtomicU32>()) }
    }
}
