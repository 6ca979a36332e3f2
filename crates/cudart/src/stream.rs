//! Streams, events, host functions and capture. Their handles, flags and callbacks are the driver's.

use std::ffi::{c_int, c_uint, c_void};

use ptxgen_dropin::c::{In, Out};

use crate::types::{Address, Device, Event, Graph, Node, Stream};

driver_functions! {
    fn cuStreamCreate(stream: Out<Stream>, flags: c_uint);
    fn cuStreamCopyAttributes(to: Stream, from: Stream);
    fn cuEventCreate(event: Out<Event>, flags: c_uint);
    fn cuLaunchHostFunc(stream: Stream, function: Address, data: Address);
    fn cuStreamGetCaptureInfo_v3(
        stream: Stream,
        status: Out<c_int>,
        id: Out<u64>,
        graph: Out<Graph>,
        dependencies: Out<Address>,
        edge_data: Address,
        count: Out<usize>,
    );
}

exports!(
    fn cudaStreamCreate(stream: Out<Stream>) -> Result {
        cuStreamCreate(stream, 0)
    }

    fn cudaStreamCopyAttributes(to: Stream, from: Stream) -> Result {
        cuStreamCopyAttributes(to, from)
    }

    fn cudaStreamCopyAttributes_ptsz(to: Stream, from: Stream) -> Result {
        cuStreamCopyAttributes(to.or_per_thread(), from.or_per_thread())
    }

    fn cudaEventCreate(event: Out<Event>) -> Result {
        cuEventCreate(event, 0)
    }

    /// The mode chooses how a thread of the driver waits for its turn, and ptxgen's driver has no such thread.
    #[also(cudaLaunchHostFunc_v2_ptsz, stream)]
    fn cudaLaunchHostFunc_v2(stream: Stream, function: Address, data: Address, _mode: c_uint) -> Result {
        cuLaunchHostFunc(stream, function, data)
    }

    #[also(cudaStreamGetCaptureInfo_v2_ptsz, stream)]
    fn cudaStreamGetCaptureInfo_v2(
        stream: Stream,
        status: Out<c_int>,
        id: Out<u64>,
        graph: Out<Graph>,
        dependencies: Out<Address>,
        count: Out<usize>,
    ) -> Result {
        cuStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, Address::NULL, count)
    }
);

forwards! {
    fn cudaStreamCreateWithFlags(stream: Out<Stream>, flags: c_uint) => cuStreamCreate;
    fn cudaStreamCreateWithPriority(stream: Out<Stream>, flags: c_uint, priority: c_int) => cuStreamCreateWithPriority;
    fn cudaStreamDestroy(stream: Stream) => cuStreamDestroy_v2;
    #[also(cudaStreamGetPriority_ptsz, stream)]
    fn cudaStreamGetPriority(stream: Stream, priority: Out<c_int>) => cuStreamGetPriority;
    #[also(cudaStreamGetFlags_ptsz, stream)]
    fn cudaStreamGetFlags(stream: Stream, flags: Out<c_uint>) => cuStreamGetFlags;
    #[also(cudaStreamGetId_ptsz, stream)]
    fn cudaStreamGetId(stream: Stream, id: Out<u64>) => cuStreamGetId;
    #[also(cudaStreamGetDevice_ptsz, stream)]
    fn cudaStreamGetDevice(stream: Stream, device: Out<Device>) => cuStreamGetDevice;
    #[also(cudaStreamGetAttribute_ptsz, stream)]
    fn cudaStreamGetAttribute(stream: Stream, attribute: c_int, value: Out<c_void>) => cuStreamGetAttribute;
    #[also(cudaStreamSetAttribute_ptsz, stream)]
    fn cudaStreamSetAttribute(stream: Stream, attribute: c_int, value: In<c_void>) => cuStreamSetAttribute;

    #[also(cudaStreamQuery_ptsz, stream)]
    fn cudaStreamQuery(stream: Stream) => cuStreamQuery;
    #[also(cudaStreamSynchronize_ptsz, stream)]
    fn cudaStreamSynchronize(stream: Stream) => cuStreamSynchronize;
    #[also(cudaStreamWaitEvent_ptsz, stream)]
    fn cudaStreamWaitEvent(stream: Stream, event: Event, flags: c_uint) => cuStreamWaitEvent;
    #[also(cudaStreamAttachMemAsync_ptsz, stream)]
    fn cudaStreamAttachMemAsync(stream: Stream, address: Address, size: usize, flags: c_uint) => cuStreamAttachMemAsync;
    #[also(cudaStreamAddCallback_ptsz, stream)]
    fn cudaStreamAddCallback(stream: Stream, callback: Address, data: Address, flags: c_uint) => cuStreamAddCallback;
    #[also(cudaLaunchHostFunc_ptsz, stream)]
    fn cudaLaunchHostFunc(stream: Stream, function: Address, data: Address) => cuLaunchHostFunc;

    fn cudaEventCreateWithFlags(event: Out<Event>, flags: c_uint) => cuEventCreate;
    fn cudaEventDestroy(event: Event) => cuEventDestroy_v2;
    #[also(cudaEventRecord_ptsz, stream)]
    fn cudaEventRecord(event: Event, stream: Stream) => cuEventRecord;
    #[also(cudaEventRecordWithFlags_ptsz, stream)]
    fn cudaEventRecordWithFlags(event: Event, stream: Stream, flags: c_uint) => cuEventRecordWithFlags;
    fn cudaEventQuery(event: Event) => cuEventQuery;
    fn cudaEventSynchronize(event: Event) => cuEventSynchronize;
    #[also(cudaEventElapsedTime_v2)]
    fn cudaEventElapsedTime(milliseconds: Out<f32>, start: Event, end: Event) => cuEventElapsedTime_v2;

    #[also(cudaStreamBeginCapture_ptsz, stream)]
    fn cudaStreamBeginCapture(stream: Stream, mode: c_int) => cuStreamBeginCapture_v2;
    #[also(cudaStreamBeginCaptureToGraph_ptsz, stream)]
    fn cudaStreamBeginCaptureToGraph(
        stream: Stream,
        graph: Graph,
        dependencies: In<Node>,
        edge_data: In<c_void>,
        count: usize,
        mode: c_int,
    ) => cuStreamBeginCaptureToGraph;
    #[also(cudaStreamEndCapture_ptsz, stream)]
    fn cudaStreamEndCapture(stream: Stream, graph: Out<Graph>) => cuStreamEndCapture;
    #[also(cudaStreamIsCapturing_ptsz, stream)]
    fn cudaStreamIsCapturing(stream: Stream, status: Out<c_int>) => cuStreamIsCapturing;
    fn cudaThreadExchangeStreamCaptureMode(mode: Out<c_int>) => cuThreadExchangeStreamCaptureMode;
    #[also(cudaStreamGetCaptureInfo_ptsz, stream)]
    #[also(cudaStreamGetCaptureInfo_v3)]
    #[also(cudaStreamGetCaptureInfo_v3_ptsz, stream)]
    fn cudaStreamGetCaptureInfo(
        stream: Stream,
        status: Out<c_int>,
        id: Out<u64>,
        graph: Out<Graph>,
        dependencies: Out<Address>,
        edge_data: Out<Address>,
        count: Out<usize>,
    ) => cuStreamGetCaptureInfo_v3;
    #[also(cudaStreamUpdateCaptureDependencies_ptsz, stream)]
    #[also(cudaStreamUpdateCaptureDependencies_v2)]
    #[also(cudaStreamUpdateCaptureDependencies_v2_ptsz, stream)]
    fn cudaStreamUpdateCaptureDependencies(
        stream: Stream,
        dependencies: In<Node>,
        edge_data: In<c_void>,
        count: usize,
        flags: c_uint,
    ) => cuStreamUpdateCaptureDependencies_v2;
}
