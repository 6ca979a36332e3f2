//! The threads on which a device runs blocks, beside the caller's.

use std::thread::JoinHandle;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// Its threads start with the first launch that can use them, and have ended when it has been dropped.
#[derive(Default)]
pub(super) struct Pool {
    pool: Option<ThreadPool>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    /// Calls `work` on this many threads at once, and gives it their number. That is 1 if no thread can be had.
    pub(super) fn run(&mut self, cores: usize, work: &(dyn Fn(usize) + Sync)) {
        if self.pool.as_ref().map_or(0, ThreadPool::current_num_threads) < cores - 1 {
            self.grow(cores - 1);
        }
        match self.pool.as_ref().filter(|_| cores > 1) {
            Some(pool) => pool.in_place_scope(|scope| {
                (1..cores).for_each(|_| scope.spawn(move |_| work(cores)));
                work(cores);
            }),
            None => work(1),
        }
    }

    fn grow(&mut self, threads: usize) {
        *self = Self::default();
        let builder = ThreadPoolBuilder::new().num_threads(threads).spawn_handler(|worker| {
            self.threads.push(std::thread::Builder::new().name("ptxgen-device".to_owned()).spawn(|| worker.run())?);
            Ok(())
        });
        self.pool = builder.build().ok();
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.pool = None;
        // A panic in a job has already reached the caller of `run`.
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
