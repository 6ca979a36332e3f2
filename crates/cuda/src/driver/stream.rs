//! Streams and events, and how the legacy stream orders the others.

use std::time::Instant;

use super::Driver;
use super::backlog::Awaited;
use super::capture::Tail;
use super::order::{After, Queue};
use crate::code::{Code, Status};
use crate::handle::Handle;
use crate::{call, host};

const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);
/// `CU_STREAM_NON_BLOCKING`.
pub(crate) const NON_BLOCKING: u32 = 1;

pub(crate) struct Stream {
    pub(crate) context: Handle,
    pub(crate) flags: u32,
    pub(crate) priority: i32,
    /// The legacy stream has none.
    pub(crate) number: Option<u64>,
    pub(crate) after: After,
    /// While it is being captured.
    pub(crate) tail: Option<Tail>,
}

impl Stream {
    pub(crate) fn queue(&self) -> Queue {
        Queue { context: self.context, stream: self.number }
    }

    pub(super) fn is_legacy(&self) -> bool {
        self.number.is_none()
    }

    /// The legacy stream waits for all that block, and each of those for it.
    pub(super) fn waits_for(&self, other: &Self) -> bool {
        let blocks = |stream: &Self| stream.flags & NON_BLOCKING == 0;
        self.context == other.context && self.is_legacy() != other.is_legacy() && blocks(self) && blocks(other)
    }
}

pub(crate) struct Event {
    pub(crate) context: Handle,
    pub(crate) has_timing: bool,
    pub(crate) time: Option<Instant>,
    pub(crate) after: After,
    /// If it was last recorded in a stream that was being captured.
    pub(crate) tail: Option<Tail>,
}

impl Driver {
    pub(crate) fn create_stream(&mut self, flags: u32, priority: i32) -> Status<Handle> {
        let context = self.context()?;
        self.last_stream += 1;
        let number = Some(self.last_stream);
        Ok(self.streams.add(Stream { context, flags, priority, number, after: After::default(), tail: None }))
    }

    /// The stream that a caller means by a handle, which may be one of the three for default streams.
    pub(crate) fn stream(&mut self, given: Handle) -> Status<Handle> {
        let thread = match given {
            PER_THREAD => Some(host::thread_number()),
            Handle::NULL if call::current().is_per_thread => Some(host::thread_number()),
            Handle::NULL | LEGACY => None,
            _ => return self.streams.get(given).map(|_| given),
        };
        if let Some(&stream) = self.context_mut()?.default_streams.get(&thread) {
            return Ok(stream);
        }
        let stream = match thread {
            Some(_) => self.create_stream(0, 0)?,
            None => {
                let context = self.context()?;
                let after = After::default();
                self.streams.add(Stream { context, flags: 0, priority: 0, number: None, after, tail: None })
            }
        };
        self.context_mut()?.default_streams.insert(thread, stream);
        Ok(stream)
    }

    /// All that the next work in a stream comes after.
    pub(super) fn predecessors(&self, handle: Handle) -> Status<After> {
        let stream = self.streams.get(handle)?;
        let mut after = stream.after.clone();
        for (_, other) in self.streams.iter().filter(|(_, other)| stream.waits_for(other)) {
            after.join(&other.after);
        }
        Ok(after)
    }

    /// What must have run for a stream to be idle. The legacy stream waits for the others.
    pub(crate) fn awaited(&mut self, given: Handle) -> Status<Awaited> {
        let stream = self.stream(given)?;
        Ok(if self.streams.get(stream)?.is_legacy() { Awaited::All } else { Awaited::Stream(stream) })
    }

    /// The host waits for a stream, or learns that it is idle.
    pub(crate) fn synchronise_stream(&mut self, given: Handle) -> Status {
        let stream = self.stream(given)?;
        self.require_no_capture(stream)?;
        self.require_health(self.streams.get(stream)?.context)?;
        let after = self.predecessors(stream)?;
        self.pending.retire(&after);
        self.streams.get_mut(stream)?.after = After::default();
        Ok(())
    }

    pub(crate) fn synchronise_context(&mut self, context: Handle) -> Status {
        self.require_no_captures_in(context)?;
        self.pending.retire_context(context);
        self.require_health(context)
    }

    /// Its work is still pending, and the legacy stream still waits for that.
    pub(crate) fn destroy_stream(&mut self, handle: Handle) -> Status {
        let stream = self.streams.get(handle)?;
        if stream.flags & NON_BLOCKING == 0 && self.any_context() == Ok(stream.context) {
            // This makes the legacy stream, if there has been no need for it so far.
            let _ = self.stream(LEGACY);
        }
        let stream = self.streams.remove(handle)?;
        for legacy in self.streams.values_mut().filter(|other| other.waits_for(&stream)) {
            legacy.after.join(&stream.after);
        }
        self.captures.retain(|_, capture| capture.origin != handle);
        Ok(())
    }

    /// The host waits for an event, or learns that it has happened.
    pub(crate) fn synchronise_event(&mut self, handle: Handle) -> Status {
        let event = self.events.get(handle)?;
        if let Some(tail) = event.tail.as_ref().filter(|tail| self.captures.contains_key(&tail.graph)) {
            return Err(self.invalidate(tail.graph, Code::CAPTURED_EVENT));
        }
        self.pending.retire(&event.after);
        self.require_health(event.context)
    }
}
