//! Memory pools. A pool only counts what has been allocated from it, and keeps nothing that has been freed.

use crate::code::Code;
use crate::handle::{Handle, Table};

pub(crate) struct Pool {
    /// Whether its memory is the host's.
    pub(crate) is_pinned: bool,
    /// The three switches for reuse, and the release threshold.
    pub(crate) settings: [u64; 4],
    pub(crate) used: u64,
    pub(crate) most_used: u64,
    /// 0 stands for no limit.
    pub(crate) limit: u64,
}

impl Pool {
    pub(crate) fn new(is_pinned: bool, limit: u64) -> Self {
        Self { is_pinned, settings: [1, 1, 1, 0], used: 0, most_used: 0, limit }
    }
}

pub(crate) struct Pools {
    pub(crate) table: Table<Pool>,
    pub(crate) default: Handle,
    pub(crate) current: Handle,
}

impl Pools {
    pub(super) fn new() -> Self {
        let mut table = Table::new(Code::INVALID_VALUE);
        let default = table.add(Pool::new(false, 0));
        Self { table, default, current: default }
    }

    /// A buffer may outlive its pool.
    pub(super) fn count(&mut self, pool: Handle, bytes: i64) {
        if let Ok(pool) = self.table.get_mut(pool) {
            pool.used = pool.used.saturating_add_signed(bytes);
            pool.most_used = pool.most_used.max(pool.used);
        }
    }
}
