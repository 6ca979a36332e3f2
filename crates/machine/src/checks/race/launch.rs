//! What the race check keeps for a whole launch, on all cores. All of it is made when it is first needed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::clock::Clock;
use super::shadow::{Layout, Shadow};
use crate::exec::Site;
use crate::memory::{Allocation, STRIPES, Space, Usage, lock, stripe_of};
use crate::shape::{Shape, volume};

/// The words of global memory share this many clocks. That can only hide a race.
const RELEASE_CLOCKS: usize = 4 * STRIPES;
/// How many of them are made at once.
const CLOCKS_PER_PAGE: usize = 256;

/// A word that atomics synchronise through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Word {
    /// The number of its clock.
    Global(usize),
    /// The number of the allocation, and of the word in it.
    Shared(usize, u32),
}

pub(crate) struct Launch {
    pub(super) layout: Layout,
    usage: Usage,
    /// Those of global memory, by the address of the allocation.
    shadows: Mutex<BTreeMap<u64, Arc<Shadow>>>,
    /// What has been released to the whole GPU.
    released: [OnceLock<Box<[Mutex<Clock>]>>; RELEASE_CLOCKS / CLOCKS_PER_PAGE],
}

impl Launch {
    pub(crate) fn new(sites: u32, shape: &Shape, usage: &Usage) -> Self {
        Self {
            layout: Layout::new(sites, volume(shape.clusters()) * u64::from(shape.cluster_ids())),
            usage: usage.clone(),
            shadows: Mutex::default(),
            released: [const { OnceLock::new() }; RELEASE_CLOCKS / CLOCKS_PER_PAGE],
        }
    }

    pub(super) fn new_shadow(&self, allocation: &Allocation) -> Shadow {
        Shadow::new(allocation, self.usage.share())
    }

    /// The one shadow of an allocation in global memory.
    pub(super) fn shadow_of(&self, allocation: &Allocation) -> Arc<Shadow> {
        let mut shadows = lock(&self.shadows);
        shadows.entry(allocation.extent.start).or_insert_with(|| Arc::new(self.new_shadow(allocation))).clone()
    }

    pub(super) fn forget(&self, start: u64) {
        lock(&self.shadows).remove(&start);
    }

    pub(super) fn word(&self, allocation: &Allocation, offset: u32) -> Word {
        let address = allocation.base() + u64::from(offset);
        match allocation.extent.space {
            Space::Global => Word::Global(4 * stripe_of(address) + (address as usize >> 2) % 4),
            _ => Word::Shared(allocation.shared_number, offset / 4),
        }
    }

    /// What has been released at a word to the whole GPU.
    pub(super) fn released(&self, word: Word) -> Option<Clock> {
        let Word::Global(number) = word else { return None };
        Some(lock(&self.released[number / CLOCKS_PER_PAGE].get()?[number % CLOCKS_PER_PAGE]).clone())
    }

    pub(super) fn release(&self, word: Word, clock: &Clock) {
        if let Word::Global(number) = word
            && !clock.is_empty()
        {
            let page = &self.released[number / CLOCKS_PER_PAGE];
            let page = page.get_or_init(|| (0..CLOCKS_PER_PAGE).map(|_| Mutex::default()).collect());
            lock(&page[number % CLOCKS_PER_PAGE]).join(clock);
        }
    }

    /// From here on, the records are the caller's, and no longer count as the device's memory.
    pub(crate) fn writes(&self) -> Writes {
        let shadows = std::mem::take(&mut *lock(&self.shadows));
        shadows.values().for_each(|shadow| shadow.share.release());
        Writes { layout: self.layout, shadows }
    }
}

/// Which instructions have written global memory in a launch that has ended.
pub(crate) struct Writes {
    layout: Layout,
    shadows: BTreeMap<u64, Arc<Shadow>>,
}

impl Writes {
    pub(crate) fn last(&self, address: u64) -> Option<Site> {
        let (_, shadow) = self.shadows.range(..=address).next_back()?;
        shadow.last_write(address, self.layout)
    }
}
