//! A whole launch: its clusters go to all cores, in the order of their numbers.
//!
//! A core runs one cluster to its end and then takes the next. It keeps several going only while they all poll global
//! memory in vain, as a barrier across the grid needs.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::cluster::{Cluster, Progress};
use super::meter::Meter;
use super::warp::Warp;
use super::{Fault, Program};
use crate::diagnostic::Rule;
use crate::machine::memory::{Extent, Memory, lock};
use crate::machine::race::Layout;
use crate::machine::registers::{LANES, Row};
use crate::machine::shape::{Shape, coordinates, volume};
use crate::machine::{guest, limits};
use crate::thread;

/// How many rounds of vain polling a core waits before it starts more clusters.
const VAIN_ROUNDS: u32 = 16;
/// How many findings are kept to choose from.
const CANDIDATES: usize = 50 * limits::FINDINGS;

/// Is told what happens while a kernel runs. Any core may call it.
pub trait Observer: Sync {
    /// The text of one call of `printf`.
    fn print(&self, text: &[u8]);
    /// One instruction of the thread that is traced.
    fn trace(&self, line: &str);
    /// Comes a few times a second.
    fn progress(&self, _ended_blocks: u64, _blocks: u64) {}
}

pub(in crate::machine) struct Grid<'a> {
    pub(in crate::machine) program: &'a Program,
    pub(in crate::machine) shape: Shape,
    pub(in crate::machine) memory: &'a Memory,
    /// What each block has in shared memory, by address, and where its dynamic part starts.
    pub(in crate::machine) shared: &'a [Extent],
    pub(super) dynamic_shared: u64,
    pub(in crate::machine) is_checked: bool,
    pub(in crate::machine) observer: &'a dyn Observer,
    /// `%tid` for each warp of a block.
    pub(in crate::machine) thread_indices: Vec<[Row; 3]>,
    pub(super) vectors: pulp::Arch,
    pub(in crate::machine) layout: Layout,
    pub(in crate::machine) guest: Option<guest::Step<'a>>,
    /// What a cluster takes when it starts.
    pub(super) cluster_bytes: u64,
    pub(super) meter: Meter,

    started: AtomicU32,
    ended: AtomicU32,
    /// The lowest number of a cluster that has ended the run.
    failed: AtomicU32,
    failure: Mutex<Option<Box<Fault>>>,
    findings: Mutex<Vec<Fault>>,
}

impl<'a> Grid<'a> {
    /// `bytes` is the memory for all clusters and the heap.
    pub(in crate::machine) fn new(
        (program, shape): (&'a Program, Shape),
        (memory, shared, dynamic_shared): (&'a Memory, &'a [Extent], u64),
        is_checked: bool,
        observer: &'a dyn Observer,
        time: Duration,
        bytes: u64,
    ) -> Self {
        let indices = |warp: u32, axis: usize| {
            std::array::from_fn(|lane| coordinates(warp * LANES as u32 + lane as u32, shape.block)[axis])
        };
        Self {
            program,
            shape,
            memory,
            shared,
            dynamic_shared,
            is_checked,
            observer,
            thread_indices: (0..shape.block_warps()).map(|warp| [0, 1, 2].map(|axis| indices(warp, axis))).collect(),
            vectors: pulp::Arch::new(),
            layout: Layout::new(program.ops.len(), volume(shape.clusters()) * u64::from(shape.cluster_ids())),
            cluster_bytes: Self::cluster_bytes(program, &shape, shared, is_checked),
            guest: None,
            meter: Meter::new(time, bytes),
            started: 0.into(),
            ended: 0.into(),
            failed: u32::MAX.into(),
            failure: Mutex::default(),
            findings: Mutex::default(),
        }
    }

    /// The memory that a cluster takes when it starts.
    pub(in crate::machine) fn cluster_bytes(
        program: &Program,
        shape: &Shape,
        shared: &[Extent],
        is_checked: bool,
    ) -> u64 {
        let warp = (size_of::<Warp>() + (program.functions[0].rows as usize + LANES) * size_of::<Row>()) as u64;
        let block =
            warp * u64::from(shape.block_warps()) + shared.iter().map(|each| each.cost(is_checked)).sum::<u64>();
        block * u64::from(shape.cluster_blocks())
    }

    /// Returns the findings, with the one that ended the run last.
    pub(in crate::machine) fn run(self, cores: usize) -> Vec<Fault> {
        let room = self.meter.most_bytes / self.cluster_bytes;
        let cores = (cores as u64).min(volume(self.shape.clusters())).min(room).max(1);
        let most_resident = (limits::RESIDENT_THREADS / cores / u64::from(self.shape.cluster_ids())).max(1);
        self.on_cores(cores, most_resident as usize);
        let mut findings = std::mem::take(&mut *lock(&self.findings));
        findings.extend(lock(&self.failure).take().map(|fault| *fault));
        findings
    }

    fn on_cores(&self, cores: u64, most_resident: usize) {
        if cores > 1 {
            thread::both(
                || self.on_cores(cores / 2, most_resident),
                || self.on_cores(cores - cores / 2, most_resident),
            );
        } else if let Err((number, fault)) = self.work(most_resident) {
            let mut failure = lock(&self.failure);
            if number < self.failed.fetch_min(number, Relaxed) {
                *failure = Some(fault);
            }
        }
    }

    /// Keeps at most `most_resident` clusters going. An error has the number of its cluster.
    fn work(&self, most_resident: usize) -> Result<(), (u32, Box<Fault>)> {
        let (mut resident, mut spare) = (Vec::<Cluster>::new(), None::<Cluster>);
        let (mut vain_rounds, clusters) = (0, volume(self.shape.clusters()));
        loop {
            let wanted = if vain_rounds < VAIN_ROUNDS { 1 } else { (2 * resident.len()).min(most_resident) };
            while resident.len() < wanted && (resident.is_empty() || self.meter.has_room_for(self.cluster_bytes)) {
                let next = |number| (u64::from(number) < clusters && !self.has_failed()).then_some(number + 1);
                let Ok(number) = self.started.fetch_update(Relaxed, Relaxed, next) else { break };
                let mut cluster = spare.take().unwrap_or_else(|| Cluster::new(self));
                cluster.start(self, number);
                vain_rounds = 0;
                resident.push(cluster);
            }
            if resident.is_empty() {
                spare.into_iter().for_each(|cluster| cluster.release(self));
                return Ok(());
            }
            let (mut index, mut all_poll) = (0, true);
            while let Some(cluster) = resident.get_mut(index) {
                let progress = cluster.advance(self).map_err(|fault| (cluster.number, fault))?;
                all_poll &= progress == Progress::Polling;
                if progress == Progress::Ended {
                    self.ended.fetch_add(1, Relaxed);
                    spare.replace(resident.remove(index)).into_iter().for_each(|cluster| cluster.release(self));
                } else if self.has_failed() {
                    return Ok(());
                } else {
                    index += 1;
                }
                if self.is_late() && progress != Progress::Ended {
                    let cluster = &resident[index - 1];
                    return Err((cluster.number, self.late(cluster)));
                }
            }
            // Clusters that each end at once can still be too many.
            if let Some(mut cluster) =
                spare.take_if(|_| self.is_late() && u64::from(self.started.load(Relaxed)) < clusters)
            {
                cluster.start(self, self.started.load(Relaxed).min(clusters as u32 - 1));
                return Err((cluster.number, self.late(&cluster)));
            }
            vain_rounds = if all_poll { vain_rounds.saturating_add(1) } else { 0 };
            if all_poll {
                std::thread::yield_now();
            }
        }
    }

    fn has_failed(&self) -> bool {
        self.failed.load(Relaxed) != u32::MAX
    }

    /// The blocks that have ended, and all.
    fn blocks(&self) -> (u64, u64) {
        (u64::from(self.ended.load(Relaxed)) * u64::from(self.shape.cluster_blocks()), volume(self.shape.grid))
    }

    pub(super) fn ended_blocks(&self) -> String {
        let (ended, all) = self.blocks();
        format!("blocks that have ended: {ended} of {all}")
    }

    /// Also reports progress.
    pub(super) fn is_late(&self) -> bool {
        self.meter.is_late(|| {
            let (ended, all) = self.blocks();
            self.observer.progress(ended, all);
        })
    }

    fn late(&self, cluster: &Cluster) -> Box<Fault> {
        cluster.stuck(self, Rule::EndlessKernel, &self.meter.lateness()).with_note(self.ended_blocks())
    }

    /// Keeps a finding after which the run goes on.
    pub(super) fn report(&self, fault: Fault) {
        let mut findings = lock(&self.findings);
        if findings.len() < CANDIDATES {
            findings.push(fault);
        }
    }
}
