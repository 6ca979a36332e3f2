//! Stream capture: work that is queued goes into a graph, and does not run.

use rustc_hash::FxHashSet;

use super::Driver;
use super::work::Work;
use crate::code::{Code, Status};
use crate::handle::Handle;

pub(crate) struct Capture {
    /// The stream in which it began.
    pub(crate) origin: Handle,
    pub(crate) is_invalid: bool,
    /// Whether its graph was made for it, and so is destroyed if it fails.
    owns_graph: bool,
}

/// Where a stream or an event stands in a capture.
#[derive(Clone)]
pub(crate) struct Tail {
    pub(crate) graph: Handle,
    /// What the next node will depend on.
    pub(crate) nodes: Vec<Handle>,
}

impl Driver {
    /// Without a tail, it makes a graph.
    pub(crate) fn begin_capture(&mut self, given: Handle, tail: Option<Tail>) -> Status {
        let handle = self.stream(given)?;
        let stream = self.streams.get(handle)?;
        if stream.is_legacy() {
            return Err(Code::STREAM_CAPTURE_UNSUPPORTED);
        } else if self.tail(handle).is_some() {
            return Err(Code::ILLEGAL_STATE);
        }
        let owns_graph = tail.is_none();
        let tail = tail.unwrap_or_else(|| Tail { graph: self.graphs.add(Default::default()), nodes: Vec::new() });
        self.require_nodes_of(tail.graph, &tail.nodes)?;
        self.captures.insert(tail.graph, Capture { origin: handle, is_invalid: false, owns_graph });
        self.streams.get_mut(handle)?.tail = Some(tail);
        Ok(())
    }

    /// If the stream is being captured.
    pub(crate) fn tail(&self, stream: Handle) -> Option<&Tail> {
        self.streams.get(stream).ok()?.tail.as_ref().filter(|tail| self.captures.contains_key(&tail.graph))
    }

    /// Returns the graph.
    pub(crate) fn end_capture(&mut self, given: Handle) -> Status<Handle> {
        let origin = self.stream(given)?;
        let Tail { graph, nodes } = self.tail(origin).ok_or(Code::ILLEGAL_STATE)?.clone();
        if self.captures[&graph].origin != origin {
            return Err(self.invalidate(graph, Code::STREAM_CAPTURE_UNMATCHED));
        }
        let joined = self.with_ancestors(nodes)?;
        let tails = self.streams.values_mut().filter_map(|stream| stream.tail.take_if(|tail| tail.graph == graph));
        let unjoined = tails.flat_map(|tail| tail.nodes).filter(|node| !joined.contains(node)).count();
        let capture = self.captures.remove(&graph).ok_or(Code::ILLEGAL_STATE)?;
        if !capture.is_invalid && unjoined == 0 {
            return Ok(graph);
        }
        if capture.owns_graph {
            self.destroy_graph(graph)?;
        }
        Err(if capture.is_invalid { Code::STREAM_CAPTURE_INVALIDATED } else { Code::STREAM_CAPTURE_UNJOINED })
    }

    fn with_ancestors(&self, mut pending: Vec<Handle>) -> Status<FxHashSet<Handle>> {
        let mut seen = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                pending.extend(&self.nodes.get(node)?.dependencies);
            }
        }
        Ok(seen)
    }

    /// Returns the code that it is given.
    pub(super) fn invalidate(&mut self, graph: Handle, code: Code) -> Code {
        self.captures.entry(graph).and_modify(|capture| capture.is_invalid = true);
        code
    }

    /// Takes work for a stream that is being captured.
    pub(super) fn capture(&mut self, stream: Handle, work: Work) -> Status {
        let Tail { graph, nodes } = self.tail(stream).ok_or(Code::ILLEGAL_STATE)?.clone();
        if self.captures[&graph].is_invalid {
            return Err(Code::STREAM_CAPTURE_INVALIDATED);
        }
        let node = self.add_node(graph, nodes, work).map_err(|code| self.invalidate(graph, code))?;
        self.streams.get_mut(stream)?.tail = Some(Tail { graph, nodes: vec![node] });
        Ok(())
    }

    /// Has a stream wait for an event, if either is in a capture. Returns whether one is.
    pub(crate) fn wait_in_capture(&mut self, stream: Handle, event: Handle) -> Status<bool> {
        let event = self.events.get(event)?;
        let is_recorded = event.time.is_some();
        let of_event = event.tail.clone().filter(|tail| self.captures.contains_key(&tail.graph));
        let tail = match (self.tail(stream).cloned(), of_event) {
            (None, None) => return Ok(false),
            (None, Some(tail)) if self.streams.get(stream)?.is_legacy() => {
                return Err(self.invalidate(tail.graph, Code::STREAM_CAPTURE_IMPLICIT));
            }
            (None, Some(tail)) => tail,
            (Some(own), None) if is_recorded => return Err(self.invalidate(own.graph, Code::STREAM_CAPTURE_ISOLATION)),
            (Some(own), None) => own,
            (Some(own), Some(other)) if own.graph != other.graph => {
                return Err(self.invalidate(own.graph, Code::STREAM_CAPTURE_MERGE));
            }
            (Some(mut own), Some(other)) => {
                let new: Vec<_> = other.nodes.into_iter().filter(|node| !own.nodes.contains(node)).collect();
                own.nodes.extend(new);
                own
            }
        };
        self.streams.get_mut(stream)?.tail = Some(tail);
        Ok(true)
    }

    /// For what would wait for a stream. The legacy stream would also wait for those that block.
    pub(super) fn require_no_capture(&mut self, handle: Handle) -> Status {
        if self.captures.is_empty() {
            return Ok(());
        } else if let Some(tail) = self.tail(handle) {
            return Err(self.invalidate(tail.graph, Code::STREAM_CAPTURE_UNSUPPORTED));
        }
        let stream = self.streams.get(handle)?;
        let mut blocking = self.streams.iter().filter(|(_, other)| stream.is_legacy() && stream.waits_for(other));
        let graph = blocking.find_map(|(other, _)| Some(self.tail(other)?.graph));
        drop(blocking);
        graph.map_or(Ok(()), |graph| Err(self.invalidate(graph, Code::STREAM_CAPTURE_IMPLICIT)))
    }

    fn captures_in(&self, context: Handle) -> Vec<Handle> {
        let is_in = |capture: &Capture| self.streams.get(capture.origin).is_ok_and(|stream| stream.context == context);
        self.captures.iter().filter(|(_, capture)| is_in(capture)).map(|(&graph, _)| graph).collect()
    }

    pub(super) fn require_no_captures_in(&mut self, context: Handle) -> Status {
        let mut status = Ok(());
        for graph in self.captures_in(context) {
            status = Err(self.invalidate(graph, Code::STREAM_CAPTURE_UNSUPPORTED));
        }
        status
    }

    pub(super) fn drop_captures_of(&mut self, context: Handle) {
        for graph in self.captures_in(context) {
            self.captures.remove(&graph);
        }
    }
}
