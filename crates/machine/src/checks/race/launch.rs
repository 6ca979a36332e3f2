//! What the race check keeps for a whole launch, on all cores. All of it is made when it is first needed.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::record::Layout;
use super::releases::Releases;
use super::shadow::Shadow;
use crate::exec::Site;
use crate::footprint::Footprint;
use crate::memory::{Allocation, Object, Usage, lock};
use crate::shape::{Shape, ThreadId, volume};

/// The words of global memory are spread over this many tables of releases, each with a lock.
const TABLES: u64 = 61;

pub(crate) struct Launch {
    pub(super) layout: Layout,
    pub(super) usage: Usage,
    /// Those of global memory, by the address of the allocation.
    shadows: Mutex<BTreeMap<u64, Arc<Shadow>>>,
    releases: OnceLock<Box<[Mutex<Releases>]>>,
    may_drop_records: bool,
    has_dropped_records: AtomicBool,
}

impl Launch {
    pub(crate) fn new(sites: u32, shape: &Shape, usage: &Usage, may_drop_records: bool) -> Self {
        Self {
            layout: Layout::new(sites, volume(shape.clusters()) * u64::from(shape.cluster_ids())),
            usage: usage.clone(),
            shadows: Mutex::default(),
            releases: OnceLock::new(),
            may_drop_records,
            has_dropped_records: false.into(),
        }
    }

    pub(super) fn new_shadow(&self, allocation: &Allocation) -> Arc<Shadow> {
        Arc::new(Shadow::new(allocation, self.usage.share()))
    }

    /// The one shadow of an allocation in global memory.
    pub(super) fn shadow_of(&self, allocation: &Allocation) -> Arc<Shadow> {
        lock(&self.shadows).entry(allocation.extent.start).or_insert_with(|| self.new_shadow(allocation)).clone()
    }

    pub(super) fn forget(&self, start: u64) {
        lock(&self.shadows).remove(&start);
    }

    /// Gives back the memory of all records of global memory. Returns whether there were any, for the first time.
    pub(super) fn drop_records(&self) -> bool {
        // A second core waits here until the memory is back.
        let mut shadows = lock(&self.shadows);
        if !self.may_drop_records || shadows.is_empty() {
            return false;
        }
        let is_first = !self.has_dropped_records.swap(true, Relaxed);
        release(&mut shadows);
        is_first
    }

    #[inline]
    pub(super) fn has_dropped_records(&self) -> bool {
        self.has_dropped_records.load(Relaxed)
    }

    /// Those of the word at an address. There are none until a write has had something to hand on.
    pub(super) fn releases(&self, address: u64, is_needed: bool) -> Option<MutexGuard<'_, Releases>> {
        if is_needed {
            self.releases.get_or_init(|| (0..TABLES).map(|_| Mutex::default()).collect());
        }
        Some(lock(&self.releases.get()?[(address / 16 % TABLES) as usize]))
    }

    /// From here on, the records are the caller's, and no longer count as the device's memory.
    pub(crate) fn writes(&self) -> Writes {
        Writes { layout: self.layout, shadows: release(&mut lock(&self.shadows)) }
    }
}

/// Takes the shadows out of the device's memory.
fn release(shadows: &mut BTreeMap<u64, Arc<Shadow>>) -> BTreeMap<u64, Arc<Shadow>> {
    shadows.values().for_each(|shadow| shadow.share.release());
    std::mem::take(shadows)
}

/// Which instructions have written global memory in a launch that has ended.
pub(crate) struct Writes {
    layout: Layout,
    shadows: BTreeMap<u64, Arc<Shadow>>,
}

impl Writes {
    /// Adds the reads too.
    pub(crate) fn add_to(&self, footprint: &mut Footprint) {
        for shadow in self.shadows.values().filter(|shadow| shadow.extent.object != Object::GridWorkspace) {
            shadow.add_to(footprint, self.layout);
        }
    }

    pub(crate) fn last(&self, address: u64) -> Option<(Site, ThreadId)> {
        let (_, shadow) = self.shadows.range(..=address).next_back()?;
        shadow.last_write(address, self.layout).map(|record| (record.site, record.thread))
    }
}
