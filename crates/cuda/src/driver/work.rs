//! What a stream or a node of a graph does, and running it.

use std::sync::Arc;
use std::time::Instant;

use super::backlog::{self, Job};
use super::copy::{Fill, Transfer, Wait};
use super::graph::Step;
use super::launch::Launch;
use super::order::{After, Queue};
use super::{Driver, lock};
use crate::code::Status;
use crate::handle::Handle;

/// A function of the caller's, with its argument.
#[derive(Clone, Copy)]
pub(crate) enum Callback {
    Plain {
        function: extern "C" fn(u64),
        data: u64,
    },
    /// It also gets the handle that the caller has used, and a status.
    OfStream {
        function: extern "C" fn(Handle, i32, u64),
        stream: Handle,
        data: u64,
    },
}

#[derive(Clone)]
pub(crate) enum Work {
    Launch(Arc<Launch>),
    Copy(Transfer),
    Fill(Fill),
    Host(Callback),
    /// A graph within another, with its steps as they were when it was last looked at.
    Graph {
        graph: Handle,
        steps: Arc<[Step]>,
    },
    Empty,
    WaitForEvent(Handle),
    RecordEvent(Handle),
    WaitForValue(Wait),
    /// The buffer is made with the node, and lasts from one launch of the graph to the next.
    Allocate(u64),
    Free(u64),
}

/// Runs work in a stream, or adds it to the stream's capture. The driver must not be locked, since a callback may call it.
pub(crate) fn submit(given: Handle, work: Work) -> Status {
    let mut driver = lock()?;
    let stream = driver.stream(given)?;
    if driver.tail(stream).is_some() {
        return driver.capture(stream, work);
    }
    driver.require_no_capture(stream)?;
    driver.require_health(driver.streams.get(stream)?.context)?;
    let queue = driver.streams.get(stream)?.queue();
    drop(driver);
    let event = if let Work::RecordEvent(event) = work { Some(event) } else { None };
    let has_callback = work.has_callback();
    backlog::run_in_turn(Job {
        stream,
        event,
        has_callback,
        run: Box::new(move || run_in_stream(&work, stream, queue)),
    })
}

impl Work {
    fn has_callback(&self) -> bool {
        match self {
            Self::Host(_) => true,
            Self::Graph { steps, .. } => steps.iter().any(|step| step.work.has_callback()),
            _ => false,
        }
    }
}

fn run_in_stream(work: &Work, stream: Handle, queue: Queue) -> Status {
    let mut after = lock()?.predecessors(stream)?;
    let status = run(work, queue, &mut after, false);
    if let Ok(stream) = lock()?.streams.get_mut(stream) {
        stream.after.join(&after);
    }
    status
}

fn run(work: &Work, queue: Queue, after: &mut After, is_in_graph: bool) -> Status {
    match work {
        Work::Host(callback) => {
            // It may tell any thread of the host that the work before it has ended.
            lock()?.pending.retire(after);
            match *callback {
                Callback::Plain { function, data } => function(data),
                Callback::OfStream { function, stream, data } => function(stream, 0, data),
            }
            Ok(())
        }
        Work::Graph { steps, .. } => run_steps(steps, queue, after),
        // A graph keeps its buffers.
        Work::Free(_) if is_in_graph => Ok(()),
        _ => lock()?.run(work, queue, after),
    }
}

/// Steps that do not depend on each other are as unordered as two streams.
fn run_steps(steps: &[Step], queue: Queue, after: &mut After) -> Status {
    let before = after.clone();
    let mut ends: Vec<After> = Vec::new();
    for step in steps {
        let mut end = if step.dependencies.is_empty() { before.clone() } else { After::default() };
        step.dependencies.iter().for_each(|&dependency| end.join(&ends[dependency]));
        let status = if step.is_enabled { run(&step.work, queue, &mut end, true) } else { Ok(()) };
        after.join(&end);
        ends.push(end);
        status?;
    }
    Ok(())
}

impl Driver {
    fn run(&mut self, work: &Work, queue: Queue, after: &mut After) -> Status {
        // A graph goes no further than its first fault, which the next call reports.
        if self.require_health(queue.context).is_err() {
            return Ok(());
        }
        let done = match work {
            Work::Launch(launch) => self.launch(launch, queue.context)?,
            Work::Copy(transfer) => self.copy(transfer)?,
            Work::Fill(fill) => self.fill(fill)?,
            &Work::Free(address) => self.free_in_order(address)?,
            &Work::Allocate(address) => return self.renew(address),
            Work::WaitForValue(wait) => return self.wait_for_value(wait),
            &Work::WaitForEvent(event) => return self.events.get(event).map(|event| after.join(&event.after)),
            &Work::RecordEvent(event) => {
                let event = self.events.get_mut(event)?;
                event.after = after.clone();
                event.time = Some(Instant::now());
                event.tail = None;
                return Ok(());
            }
            Work::Empty | Work::Host(_) | Work::Graph { .. } => return Ok(()),
        };
        if self.session.settings.checked {
            self.pending.add(done, queue, after, &self.device);
        }
        Ok(())
    }
}
