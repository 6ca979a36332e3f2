//! What releases and fences have published, each with the block that it comes from and its scope.

use std::sync::Arc;

use super::Join;
use crate::shape::{Scope, Shape, ThreadId};

/// With more, the oldest become visible to all threads.
const MOST_ENTRIES: usize = 4;

/// The block that a thread is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    block: u32,
    cluster: u32,
}

impl Place {
    pub(super) fn of(thread: ThreadId, shape: &Shape) -> Self {
        Self { block: thread / shape.block_ids(), cluster: thread / shape.cluster_ids() }
    }

    fn common_scope(self, other: Self) -> Scope {
        match (self.block == other.block, self.cluster == other.cluster) {
            (true, _) => Scope::Block,
            (_, true) => Scope::Cluster,
            _ => Scope::Grid,
        }
    }
}

#[derive(Clone)]
struct Entry<T> {
    /// Without one, it is visible to all.
    source: Option<(Place, Scope)>,
    value: T,
}

/// The entries go from the oldest to the newest.
#[derive(Clone, Default)]
pub(super) struct Scoped<T>(Option<Arc<[Entry<T>]>>);

impl<T: Join> Scoped<T> {
    pub(super) const EMPTY: Self = Self(None);

    pub(super) fn of(place: Place, scope: Scope, value: T) -> Self {
        Self(Some([Entry { source: Some((place, scope)), value }].into()))
    }

    fn entries(&self) -> &[Entry<T>] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// What comes from operations that are morally strong with one at this place and of this scope.
    pub(super) fn visible(&self, place: Place, scope: Scope) -> impl Iterator<Item = &T> {
        let reaches = move |(from, its_scope): (Place, Scope)| place.common_scope(from) <= scope.min(its_scope);
        self.entries().iter().filter(move |entry| entry.source.is_none_or(reaches)).map(|entry| &entry.value)
    }

    fn has(&self, entry: &Entry<T>) -> bool {
        let is_as_visible = |own: &&Entry<T>| own.source.is_none() || own.source == entry.source;
        self.entries().iter().filter(is_as_visible).any(|own| own.value.covers(&entry.value))
    }
}

impl<T: Join> Join for Scoped<T> {
    fn covers(&self, other: &Self) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || other.entries().iter().all(|entry| self.has(entry))
    }

    fn union(&self, other: &Self) -> Self {
        let mut entries = self.entries().to_vec();
        for new in other.entries().iter().filter(|new| !self.has(new)) {
            add(&mut entries, new.clone());
        }
        while entries.len() > MOST_ENTRIES
            && let Some(oldest) = entries.iter().position(|entry| entry.source.is_some())
        {
            let value = entries.remove(oldest).value;
            add(&mut entries, Entry { source: None, value });
        }
        Self(Some(entries.into()))
    }
}

fn add<T: Join>(entries: &mut Vec<Entry<T>>, mut new: Entry<T>) {
    if let Some(index) = entries.iter().position(|old| old.source == new.source) {
        new.value.join(&entries.remove(index).value);
    }
    entries.push(new);
}
