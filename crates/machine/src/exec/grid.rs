//! A whole launch: what all its cores share. Without a seed, clusters start in the order of their numbers.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use ptxgen_ptx::target::Gpu;

use super::livelock::Activity;
use super::meter::Meter;
use super::residents::Residents;
use super::{Control, Group, KERNEL, Observer, Program, Schedule, Site, Warp};
use crate::console::Console;
use crate::fault::{Fault, FaultKind};
use crate::limits;
use crate::memory::{Allocation, Extent, Memory, lock};
use crate::registers::{Frame, LANES, Row};
use crate::shape::{Shape, coordinates, volume};

/// How many faults are kept to choose from.
const CANDIDATES: usize = 50 * limits::FAULTS;
/// How many of the calls that led to a fault are kept.
const CALLERS: usize = 4;

/// What a launch is made of.
pub(crate) struct Setup<'a> {
    pub(crate) program: &'a dyn Program,
    pub(crate) shape: Shape,
    pub(crate) memory: &'a Memory,
    /// The kernel's parameters, by address.
    pub(crate) parameters: &'a [Allocation],
    /// What each block has in shared memory, by address.
    pub(crate) shared: &'a [Extent],
    /// What the special registers say of the GPU and the launch.
    pub(crate) facts: Facts,
    /// A local variable is aligned to this, if it declares less.
    pub(crate) least_alignment: u64,
    /// Whether the launch goes on after a misaligned access at which a GPU would stop.
    pub(crate) tolerates_misalignment: bool,
    /// Whether lanes may go their own ways at any time, as in code for sm_70 and later.
    pub(crate) has_independent_lanes: bool,
    /// Without one, the order of threads is fixed.
    pub(crate) schedule: Option<Schedule>,
    /// Whether one thread runs at a time, until it has to wait or ends.
    pub(crate) is_serial: bool,
    pub(crate) console: &'a dyn Console,
    /// Makes the observers of one cluster.
    pub(crate) observers: &'a (dyn Fn() -> Vec<Box<dyn Observer>> + Sync),
    pub(crate) time_limit: Duration,
}

#[derive(Clone, Copy)]
pub(crate) struct Facts {
    pub(crate) gpu: Gpu,
    pub(crate) dynamic_shared_bytes: u32,
    pub(crate) total_shared_bytes: u32,
    pub(crate) resident_warps: u32,
    /// Counts the launches of the device, from 1.
    pub(crate) grid_id: u64,
}

pub(crate) struct Grid<'a> {
    setup: Setup<'a>,
    /// `%tid` for each warp of a block.
    pub(crate) thread_indices: Vec<[Row; 3]>,
    pub(crate) vectors: pulp::Arch,
    /// What a cluster takes when it starts.
    pub(crate) cluster_bytes: u64,
    pub(super) meter: Meter,
    pub(super) activity: Activity,

    has_polled: AtomicBool,
    started: AtomicU32,
    ended: AtomicU32,
    /// The lowest number of a cluster that has ended the launch.
    failed: AtomicU32,
    failure: Mutex<Option<Box<Fault>>>,
    faults: Mutex<Vec<Fault>>,
}

impl<'a> std::ops::Deref for Grid<'a> {
    type Target = Setup<'a>;

    #[inline(always)]
    fn deref(&self) -> &Setup<'a> {
        &self.setup
    }
}

impl<'a> Grid<'a> {
    pub(crate) fn new(setup: Setup<'a>) -> Self {
        let shape = setup.shape;
        let indices = |warp: u32| {
            let threads: [_; LANES] =
                std::array::from_fn(|lane| coordinates(warp * LANES as u32 + lane as u32, shape.block));
            [0, 1, 2].map(|axis| threads.map(|thread| thread[axis]))
        };
        let rows = setup.program.function(KERNEL).code.rows as usize;
        let warp_bytes = (size_of::<Warp>() + (rows + LANES) * size_of::<Row>()) as u64;
        let shared_bytes: u64 = setup.shared.iter().map(Extent::cost).sum();
        let block_bytes = warp_bytes * u64::from(shape.block_warps()) + shared_bytes;
        Self {
            thread_indices: (0..shape.block_warps()).map(indices).collect(),
            vectors: pulp::Arch::new(),
            cluster_bytes: block_bytes * u64::from(shape.cluster_blocks()),
            meter: Meter::new(setup.time_limit),
            activity: Activity::default(),
            has_polled: false.into(),
            started: 0.into(),
            ended: 0.into(),
            failed: u32::MAX.into(),
            failure: Mutex::default(),
            faults: Mutex::default(),
            setup,
        }
    }

    /// How many of these cores have work, and room for it.
    pub(crate) fn useful_cores(&self, cores: usize) -> usize {
        if self.schedule.is_some() || self.is_serial {
            return 1;
        }
        let room = self.memory.usage.spare() / self.cluster_bytes;
        (cores as u64).min(self.clusters()).min(room).max(1) as usize
    }

    /// Does the share of one core. Exactly `cores` threads must call it, and at the same time.
    pub(crate) fn work(&self, cores: usize) {
        if let Err((number, fault)) = Residents::new(self, cores).run() {
            let mut failure = lock(&self.failure);
            if number < self.failed.fetch_min(number, Relaxed) {
                *failure = Some(fault);
            }
        }
        self.activity.retire_core();
    }

    /// The fault that has ended the launch comes last.
    pub(crate) fn into_faults(self) -> Vec<Fault> {
        let mut faults = std::mem::take(&mut *lock(&self.faults));
        faults.extend(lock(&self.failure).take().map(|fault| Fault { is_fatal: true, ..*fault }));
        faults
    }

    fn clusters(&self) -> u64 {
        volume(self.shape.clusters())
    }

    /// The number of a cluster that the caller is now to run.
    pub(super) fn take_cluster(&self) -> Option<u32> {
        if self.unstarted_blocks() == 0 || self.has_failed() {
            return None;
        }
        self.activity.note();
        let next = |number| (u64::from(number) < self.clusters()).then_some(number + 1);
        let turn = self.started.fetch_update(SeqCst, SeqCst, next).ok()?;
        let shuffled = |schedule: &Schedule| schedule.cluster(turn, self.clusters(), self.resident_clusters());
        Some(self.schedule.as_ref().map_or(turn, shuffled))
    }

    /// How many clusters can have started and not ended, on all cores together.
    pub(super) fn resident_clusters(&self) -> u64 {
        limits::RESIDENT_THREADS / u64::from(self.shape.cluster_ids())
    }

    pub(super) fn note_ended(&self) {
        self.activity.note();
        self.ended.fetch_add(1, Relaxed);
    }

    pub(super) fn unstarted_blocks(&self) -> u64 {
        (self.clusters() - u64::from(self.started.load(SeqCst))) * u64::from(self.shape.cluster_blocks())
    }

    pub(super) fn ended_blocks(&self) -> u64 {
        u64::from(self.ended.load(Relaxed)) * u64::from(self.shape.cluster_blocks())
    }

    /// Some lanes step aside in a loop.
    pub(super) fn note_polling(&self) {
        if !self.has_polled() {
            self.has_polled.store(true, Relaxed);
        }
    }

    pub(crate) fn has_polled(&self) -> bool {
        self.has_polled.load(Relaxed)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed) != u32::MAX
    }

    /// What a waiting group waits at.
    pub(super) fn control(&self, group: Group) -> &'a Control {
        self.program.function(group.function).code.control_at(group.pc).expect("lanes wait only at control operations")
    }

    pub(super) fn frame<'w>(&'w self, warp: &'w Warp, group: Group) -> Frame<'w> {
        warp.frame(self.program.function(group.function), group.base)
    }

    /// A fault of one lane at an instruction.
    pub(crate) fn fault(&self, warp: &Warp, lane: usize, site: Site, kind: FaultKind) -> Box<Fault> {
        let mut callers = warp.threads[lane].calls.iter().rev().map(|call| call.site).peekable();
        // What a function without text does stands at its call.
        callers.next_if_eq(&site);
        let stack =
            std::iter::once(site).chain(callers.take(CALLERS)).filter_map(|site| self.program.span(site)).collect();
        Box::new(Fault { kind, thread: self.shape.index(warp.thread(lane)), stack, used: None, is_fatal: false })
    }

    /// Keeps a fault after which the launch goes on.
    pub(crate) fn report(&self, fault: Fault) {
        let mut faults = lock(&self.faults);
        if faults.len() < CANDIDATES {
            faults.push(fault);
        }
    }
}
