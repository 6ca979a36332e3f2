//! The search for races, beside a slow and plain reading of the memory model, on small random programs.
//!
//! A guest makes each program up as it runs. It mostly passes over an action that would race, and stops after one that
//! does. So all programs have much that is ordered only just, and some end in one race.

mod reference;

use ptxgen_machine::guest::{self, Guest, Needs, Next, Order, Strength};
use ptxgen_machine::{AccessKind, AddressMap, Device, FaultKind, KernelArgument, Report, Scope, Silent, Space};
use reference::{Action, Event, Thread, races_of_last};
use rustc_hash::FxHashMap;

use crate::{kernel, module, options, shape};

const PROGRAMS: u64 = 1500;
const EVENTS: usize = 48;
const WORDS: u64 = 3;
/// How many accesses to a word of global memory the search remembers.
const RECORDS: usize = 3;
/// A block has two warps, of which these threads act.
const BLOCK_THREADS: u64 = 64;
const ACTING: [u64; 3] = [0, 1, 32];

#[derive(Clone, Copy, Default)]
struct Progress {
    arrivals: usize,
    is_at_barrier: bool,
}

struct Program {
    random: fastrand::Rng,
    cluster_blocks: u64,
    /// How many of the acting threads each block has.
    threads: usize,
    may_race: bool,
    /// Whether all its fences are `fence.sc`, and all its accesses relaxed.
    only_fences_sequentially: bool,
    buffer: u64,
    progress: FxHashMap<u64, Progress>,
    events: Vec<Event>,
    /// The event that races, and those that it races with.
    race: Option<(usize, Vec<usize>)>,
}

impl Program {
    fn order(&mut self, may_acquire: bool, may_release: bool) -> Order {
        let scopes = [Scope::Block, Scope::Cluster, Scope::Grid, Scope::Grid, Scope::Grid];
        let scope = scopes[self.random.usize(..scopes.len())];
        let acquires = may_acquire && self.random.bool();
        let releases = may_release && self.random.bool();
        Order { acquires, releases, is_sequential: false, scope }
    }

    /// The first word is mostly data, which passes from thread to thread. The others are mostly flags.
    fn action(&mut self, thread: Thread, arrivals: usize) -> Action {
        let has_data =
            self.events.iter().rfind(|event| event.word() == Some(0)).is_some_and(|last| last.thread == thread);
        let word = match self.random.u8(..16) {
            0..=1 => return Action::Arrive(arrivals),
            2..=3 if self.only_fences_sequentially => {
                return Action::Fence(Order {
                    acquires: true,
                    releases: true,
                    is_sequential: true,
                    ..self.order(true, true)
                });
            }
            2..=3 => return Action::Fence(self.order(true, true)),
            4..=9 if !has_data => 0,
            _ => self.random.u64(1..WORDS),
        };
        let kind = [AccessKind::Load, AccessKind::Store, AccessKind::Atomic][self.random.usize(..3)];
        let is_strong = (self.random.u8(..16) == 0) == (word == 0);
        let kind = if kind == AccessKind::Atomic && !is_strong { AccessKind::Store } else { kind };
        let is_ordered = !self.only_fences_sequentially;
        let order = self.order(is_ordered && kind != AccessKind::Store, is_ordered && kind != AccessKind::Load);
        Action::Access { word, kind, order: is_strong.then_some(order) }
    }

    /// Whether the last event races only because some scope is too narrow for a synchronisation.
    fn is_near_miss(&self) -> bool {
        let mut events = self.events.clone();
        for event in events.iter_mut().filter(|event| event.word() != self.events[self.events.len() - 1].word()) {
            if let Action::Fence(order) | Action::Access { order: Some(order), .. } = &mut event.action {
                order.scope = Scope::Grid;
            }
        }
        races_of_last(&events).is_empty()
    }

    /// Adds an event.
    fn choose(&mut self, thread: Thread, arrivals: usize) -> Action {
        loop {
            let is_over = self.race.is_some() || self.events.len() >= EVENTS;
            let action = if is_over { Action::Exit(arrivals) } else { self.action(thread, arrivals) };
            self.events.push(Event { thread, action });
            let races = if matches!(action, Action::Access { .. }) { races_of_last(&self.events) } else { Vec::new() };
            if races.is_empty() {
                return action;
            } else if self.may_race && (self.random.u8(..32) == 0 || self.is_near_miss()) {
                self.race = Some((self.events.len() - 1, races));
                return action;
            }
            self.events.pop();
        }
    }
}

impl Guest for Program {
    fn needs(&self) -> Needs {
        Needs { variables: Vec::new(), functions: vec!["meet".to_owned()], mailbox_bytes: 4 }
    }

    fn start(&mut self, _: AddressMap, _: Vec<u64>, _: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        Vec::new()
    }

    fn step(&mut self, machine: &mut guest::Thread<'_, '_>, _: u64) -> Next {
        let number = machine.number();
        if !ACTING[..self.threads].contains(&(number % BLOCK_THREADS)) {
            return Next::Exit;
        }
        let block = number / BLOCK_THREADS;
        let thread = Thread { cluster: block / self.cluster_blocks, block, number };
        let Progress { arrivals, is_at_barrier } = self.progress.get(&number).copied().unwrap_or_default();
        if is_at_barrier {
            self.events.push(Event { thread, action: Action::Depart(arrivals - 1) });
        }
        let action = self.choose(thread, arrivals);
        let is_at_barrier = matches!(action, Action::Arrive(_));
        self.progress.insert(number, Progress { arrivals: arrivals + usize::from(is_at_barrier), is_at_barrier });
        match action {
            Action::Access { word, kind, order } => {
                let at = machine.find(Space::Global, self.buffer + 4 * word).unwrap();
                // No two stores have one value.
                let value = (self.events.len() as u32).to_le_bytes();
                match (kind, order.map(|order| Strength { order, is_volatile: false })) {
                    (AccessKind::Load, None) => machine.note_load(at, value.len()),
                    (AccessKind::Load, Some(strength)) => _ = machine.load_strongly(at, strength, value.len()),
                    (_, None) => machine.store(at, &value),
                    (_, Some(strength)) => machine.write_strongly(at, kind, strength, &value),
                }
            }
            Action::Fence(order) => machine.fence(order),
            Action::Arrive(_) => return Next::Call(0),
            Action::Exit(_) | Action::Depart(_) => return Next::Exit,
        }
        Next::Yield
    }
}

fn run(seed: u64) -> (Program, Report) {
    let module = module(&format!(".func meet(.param .u64 mailbox) {{ barrier.sync 0; ret; }}\n{}", kernel("k", "")));
    let mut random = fastrand::Rng::with_seed(seed);
    let (blocks, cluster_blocks) = [(1, 1), (2, 1), (3, 1), (2, 2), (4, 2)][random.usize(..5)];
    let mut device = Device::new(options(&module, 1));
    let buffer = device.allocate(4 * WORDS).unwrap();
    let mut config = shape(blocks, BLOCK_THREADS as u32);
    config.cluster = Some([cluster_blocks, 1, 1]);
    config.seed = Some(seed);
    let mut program = Program {
        cluster_blocks: cluster_blocks.into(),
        threads: if blocks == 1 { 3 } else { random.usize(1..=3) },
        may_race: random.bool(),
        only_fences_sequentially: random.bool(),
        random,
        buffer,
        progress: FxHashMap::default(),
        events: Vec::new(),
        race: None,
    };
    let arguments = [KernelArgument::Address(buffer)];
    let report =
        device.launch_guest(&module.kernel(None).unwrap(), &config, &arguments, &Silent, &mut program).unwrap();
    (program, report)
}

/// Whether the search still has a record of an access when a later one is made. It keeps only a few for each word, and
/// lets the access of another thread that has observed a strong write stand for that.
fn is_remembered(events: &[Event], earlier: usize, later: usize) -> bool {
    let old = &events[earlier];
    let of_word = |event: &&Event| event.word() == old.word();
    let observes = |event: &Event| event.thread != old.thread && event.is_morally_strong_with(old);
    let is_observed = old.writes() && events[earlier..later].iter().filter(of_word).any(observes);
    !is_observed && events[..later].iter().filter(of_word).count() <= RECORDS
}

#[test]
fn the_search_reports_only_races_of_the_model_and_all_that_it_remembers() {
    let mut races = 0;
    let mut found = 0;
    for seed in 0..PROGRAMS {
        let (Program { events, race, buffer, .. }, report) = run(seed);
        let story =
            || events.iter().enumerate().map(|(index, event)| format!("\n{index}: {event:?}")).collect::<String>();
        let Some((later, earlier)) = race else {
            assert!(report.faults().is_empty(), "seed {seed} has no race: {report:?}{}", story());
            continue;
        };
        for fault in report.all_faults() {
            let FaultKind::DataRace { byte, access, other, .. } = &fault.kind else { panic!("seed {seed}: {fault:?}") };
            let is_it = |event: &Event, side: &ptxgen_machine::RacingAccess| {
                (event.thread.number, event.writes(), event.word())
                    == (side.thread.number, side.is_write, Some((byte.address - buffer) / 4))
            };
            let is_real = is_it(&events[later], access) && earlier.iter().any(|&index| is_it(&events[index], other));
            assert!(is_real, "seed {seed}: only {later} races, with {earlier:?}: {fault:?}{}", story());
        }
        let is_found = !report.faults().is_empty();
        let is_due = earlier.iter().any(|&index| is_remembered(&events, index, later));
        assert!(is_found || !is_due, "seed {seed}: {later} races with {earlier:?}{}", story());
        races += 1;
        found += u64::from(is_found);
    }
    assert!(races > PROGRAMS / 8 && 100 * found >= 90 * races, "{found} of {races} races are found");
}
