//! Where the output of a running kernel goes.

/// Takes what a launch writes while it runs. Any core may call it.
pub trait Console: Sync {
    /// The text of one call of `printf`.
    fn print(&self, text: &[u8]);

    /// One instruction of the thread that is traced.
    fn trace(&self, _line: &str) {}

    /// Comes a few times a second.
    fn progress(&self, _ended_blocks: u64, _blocks: u64) {}
}

/// A console that drops everything.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Console for Silent {
    fn print(&self, _: &[u8]) {}
}
