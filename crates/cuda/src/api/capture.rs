//! Stream capture.

use std::cell::Cell;

use ptxgen_dropin::c::{In, Out};

use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::capture::Tail;
use crate::driver::lock;
use crate::handle::Handle;

/// The values of `CUstreamCaptureStatus`.
const NONE: i32 = 0;
const ACTIVE: i32 = 1;
const INVALIDATED: i32 = 2;
/// `CU_STREAM_SET_CAPTURE_DEPENDENCIES`.
const SET: u32 = 1;

thread_local! {
    /// Every capture acts as a relaxed one, so this is only kept for the caller.
    static MODE: Cell<i32> = const { Cell::new(0) };
}

fn require_mode(mode: i32) -> Status {
    require((0..=2).contains(&mode))
}

export!(
    #[per_thread = "_ptsz"]
    fn cuStreamBeginCapture(stream: Handle) -> Status {
        cuStreamBeginCapture_v2(stream, 0)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamBeginCapture_v2(stream: Handle, mode: i32) -> Status {
        require_mode(mode)?;
        lock()?.begin_capture(stream, None)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamBeginCaptureToGraph(
        stream: Handle,
        graph: Handle,
        dependencies: In<Handle>,
        _edge_data: u64,
        count: usize,
        mode: i32,
    ) -> Status {
        require_mode(mode)?;
        lock()?.begin_capture(stream, Some(Tail { graph, nodes: dependencies.to_vec(count)? }))
    }

    #[per_thread = "_ptsz"]
    fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Status {
        let ended = lock()?.end_capture(stream);
        graph.offer(ended.unwrap_or_default());
        ended.map(drop)
    }

    fn cuThreadExchangeStreamCaptureMode(mode: Out<i32>) -> Status {
        let new = mode.as_in().get()?;
        require_mode(new)?;
        Ok(mode.set(MODE.replace(new))?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamIsCapturing(given: Handle, status: Out<i32>) -> Status {
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        Ok(status.set(match driver.tail(stream) {
            None => NONE,
            Some(tail) if driver.captures[&tail.graph].is_invalid => INVALIDATED,
            Some(_) => ACTIVE,
        })?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetCaptureInfo(given: Handle, status: Out<i32>, id: Out<u64>) -> Status {
        cuStreamIsCapturing(given, status)?;
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        driver.tail(stream).inspect(|tail| id.offer(tail.graph.0));
        Ok(())
    }

    /// The list of nodes is the stream's own, and lasts until the next call on it.
    #[per_thread = "_ptsz"]
    fn cuStreamGetCaptureInfo_v2(
        given: Handle,
        status: Out<i32>,
        id: Out<u64>,
        graph: Out<Handle>,
        dependencies: Out<*const Handle>,
        count: Out<usize>,
    ) -> Status {
        cuStreamGetCaptureInfo(given, status, id)?;
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        if let Some(tail) = driver.tail(stream) {
            graph.offer(tail.graph);
            dependencies.offer(tail.nodes.as_ptr());
            count.offer(tail.nodes.len());
        }
        Ok(())
    }

    /// Every edge is a plain one, whose data is all zeros.
    #[per_thread = "_ptsz"]
    fn cuStreamGetCaptureInfo_v3(
        given: Handle,
        status: Out<i32>,
        id: Out<u64>,
        graph: Out<Handle>,
        dependencies: Out<*const Handle>,
        edge_data: Out<*const u64>,
        count: Out<usize>,
    ) -> Status {
        static PLAIN_EDGES: [u64; 4096] = [0; 4096];
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        if !edge_data.is_null() && driver.tail(stream).is_some_and(|tail| tail.nodes.len() > PLAIN_EDGES.len()) {
            return Err(Code::OUT_OF_MEMORY);
        }
        drop(driver);
        edge_data.offer(PLAIN_EDGES.as_ptr());
        cuStreamGetCaptureInfo_v2(given, status, id, graph, dependencies, count)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamUpdateCaptureDependencies(given: Handle, dependencies: In<Handle>, count: usize, flags: u32) -> Status {
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        let mut tail = driver.tail(stream).ok_or(Code::ILLEGAL_STATE)?.clone();
        let nodes = dependencies.to_vec(count)?;
        driver.require_nodes_of(tail.graph, &nodes)?;
        tail.nodes.retain(|node| flags != SET && !nodes.contains(node));
        tail.nodes.extend(nodes);
        driver.streams.get_mut(stream)?.tail = Some(tail);
        Ok(())
    }

    #[per_thread = "_ptsz"]
    fn cuStreamUpdateCaptureDependencies_v2(
        stream: Handle,
        dependencies: In<Handle>,
        _edge_data: u64,
        count: usize,
        flags: u32,
    ) -> Status {
        cuStreamUpdateCaptureDependencies(stream, dependencies, count, flags)
    }
);
