//! The calls on graphs that the driver takes as they are. `graph_node` has the nodes whose parameters need converting.

use std::ffi::{c_int, c_uint, c_void};

use ptxgen_dropin::c::{In, Out, Text};

use crate::types::{Address, Device, Event, Graph, GraphExec, Handle, Node, Stream};

// Graphs, and their edges.
forwards! {
    fn cudaGraphCreate(graph: Out<Graph>, flags: c_uint) => cuGraphCreate;
    fn cudaGraphDestroy(graph: Graph) => cuGraphDestroy;
    fn cudaGraphClone(clone: Out<Graph>, original: Graph) => cuGraphClone;
    fn cudaGraphGetId(graph: Graph, id: Out<c_uint>) => cuGraphGetId;
    fn cudaGraphDebugDotPrint(graph: Graph, path: Text, flags: c_uint) => cuGraphDebugDotPrint;
    fn cudaGraphGetNodes(graph: Graph, nodes: Out<Node>, count: Out<usize>) => cuGraphGetNodes;
    fn cudaGraphGetRootNodes(graph: Graph, nodes: Out<Node>, count: Out<usize>) => cuGraphGetRootNodes;
    #[also(cudaGraphGetEdges_v2)]
    fn cudaGraphGetEdges(graph: Graph, from: Out<Node>, to: Out<Node>, edge_data: Out<c_void>, count: Out<usize>)
        => cuGraphGetEdges_v2;
    #[also(cudaGraphAddDependencies_v2)]
    fn cudaGraphAddDependencies(graph: Graph, from: In<Node>, to: In<Node>, edge_data: In<c_void>, count: usize)
        => cuGraphAddDependencies_v2;
    #[also(cudaGraphRemoveDependencies_v2)]
    fn cudaGraphRemoveDependencies(graph: Graph, from: In<Node>, to: In<Node>, edge_data: In<c_void>, count: usize)
        => cuGraphRemoveDependencies_v2;
}

// Nodes of any type.
forwards! {
    fn cudaGraphDestroyNode(node: Node) => cuGraphDestroyNode;
    fn cudaGraphNodeGetType(node: Node, kind: Out<c_int>) => cuGraphNodeGetType;
    fn cudaGraphNodeFindInClone(found: Out<Node>, original: Node, clone: Graph) => cuGraphNodeFindInClone;
    fn cudaGraphNodeGetContainingGraph(node: Node, graph: Out<Graph>) => cuGraphNodeGetContainingGraph;
    fn cudaGraphNodeGetLocalId(node: Node, id: Out<c_uint>) => cuGraphNodeGetLocalId;
    fn cudaGraphNodeGetToolsId(node: Node, id: Out<u64>) => cuGraphNodeGetToolsId;
    #[also(cudaGraphNodeGetDependencies_v2)]
    fn cudaGraphNodeGetDependencies(node: Node, nodes: Out<Node>, edge_data: Out<c_void>, count: Out<usize>)
        => cuGraphNodeGetDependencies_v2;
    #[also(cudaGraphNodeGetDependentNodes_v2)]
    fn cudaGraphNodeGetDependentNodes(node: Node, nodes: Out<Node>, edge_data: Out<c_void>, count: Out<usize>)
        => cuGraphNodeGetDependentNodes_v2;
}

// Nodes of one type. A new node runs after the `count` nodes of `after`.
forwards! {
    fn cudaGraphAddEmptyNode(node: Out<Node>, graph: Graph, after: In<Node>, count: usize) => cuGraphAddEmptyNode;

    fn cudaGraphKernelNodeCopyAttributes(to: Node, from: Node) => cuGraphKernelNodeCopyAttributes;
    fn cudaGraphKernelNodeGetAttribute(node: Node, attribute: c_int, value: Out<c_void>)
        => cuGraphKernelNodeGetAttribute;
    fn cudaGraphKernelNodeSetAttribute(node: Node, attribute: c_int, value: In<c_void>)
        => cuGraphKernelNodeSetAttribute;

    fn cudaGraphMemsetNodeGetParams(node: Node, memset: Out<c_void>) => cuGraphMemsetNodeGetParams;
    fn cudaGraphMemsetNodeSetParams(node: Node, memset: In<c_void>) => cuGraphMemsetNodeSetParams;

    fn cudaGraphAddHostNode(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, call: In<c_void>)
        => cuGraphAddHostNode;
    fn cudaGraphHostNodeGetParams(node: Node, call: Out<c_void>) => cuGraphHostNodeGetParams;
    fn cudaGraphHostNodeSetParams(node: Node, call: In<c_void>) => cuGraphHostNodeSetParams;
    fn cudaGraphExecHostNodeSetParams(exec: GraphExec, node: Node, call: In<c_void>) => cuGraphExecHostNodeSetParams;

    fn cudaGraphAddChildGraphNode(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, child: Graph)
        => cuGraphAddChildGraphNode;
    fn cudaGraphChildGraphNodeGetGraph(node: Node, child: Out<Graph>) => cuGraphChildGraphNodeGetGraph;
    fn cudaGraphExecChildGraphNodeSetParams(exec: GraphExec, node: Node, child: Graph)
        => cuGraphExecChildGraphNodeSetParams;

    fn cudaGraphAddEventRecordNode(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, event: Event)
        => cuGraphAddEventRecordNode;
    fn cudaGraphEventRecordNodeGetEvent(node: Node, event: Out<Event>) => cuGraphEventRecordNodeGetEvent;
    fn cudaGraphEventRecordNodeSetEvent(node: Node, event: Event) => cuGraphEventRecordNodeSetEvent;
    fn cudaGraphExecEventRecordNodeSetEvent(exec: GraphExec, node: Node, event: Event)
        => cuGraphExecEventRecordNodeSetEvent;

    fn cudaGraphAddEventWaitNode(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, event: Event)
        => cuGraphAddEventWaitNode;
    fn cudaGraphEventWaitNodeGetEvent(node: Node, event: Out<Event>) => cuGraphEventWaitNodeGetEvent;
    fn cudaGraphEventWaitNodeSetEvent(node: Node, event: Event) => cuGraphEventWaitNodeSetEvent;
    fn cudaGraphExecEventWaitNodeSetEvent(exec: GraphExec, node: Node, event: Event)
        => cuGraphExecEventWaitNodeSetEvent;

    fn cudaGraphAddMemAllocNode(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, allocation: Out<c_void>)
        => cuGraphAddMemAllocNode;
    fn cudaGraphMemAllocNodeGetParams(node: Node, allocation: Out<c_void>) => cuGraphMemAllocNodeGetParams;
    fn cudaGraphAddMemFreeNode(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, address: Address)
        => cuGraphAddMemFreeNode;
    fn cudaGraphMemFreeNodeGetParams(node: Node, address: Out<Address>) => cuGraphMemFreeNodeGetParams;
}

// Executable graphs.
forwards! {
    #[also(cudaGraphInstantiateWithFlags)]
    fn cudaGraphInstantiate(exec: Out<GraphExec>, graph: Graph, flags: u64) => cuGraphInstantiateWithFlags;
    fn cudaGraphInstantiateWithParams(exec: Out<GraphExec>, graph: Graph, parameters: Out<c_void>)
        => cuGraphInstantiateWithParams;
    fn cudaGraphInstantiateWithParams_ptsz(exec: Out<GraphExec>, graph: Graph, parameters: Out<c_void>)
        => cuGraphInstantiateWithParams_ptsz;
    fn cudaGraphExecDestroy(exec: GraphExec) => cuGraphExecDestroy;
    fn cudaGraphExecGetFlags(exec: GraphExec, flags: Out<u64>) => cuGraphExecGetFlags;
    fn cudaGraphExecGetId(exec: GraphExec, id: Out<c_uint>) => cuGraphExecGetId;
    fn cudaGraphExecUpdate(exec: GraphExec, graph: Graph, outcome: Out<c_void>) => cuGraphExecUpdate_v2;
    fn cudaGraphNodeGetEnabled(exec: GraphExec, node: Node, is_enabled: Out<c_uint>) => cuGraphNodeGetEnabled;
    fn cudaGraphNodeSetEnabled(exec: GraphExec, node: Node, is_enabled: c_uint) => cuGraphNodeSetEnabled;
    #[also(cudaGraphUpload_ptsz, stream)]
    fn cudaGraphUpload(exec: GraphExec, stream: Stream) => cuGraphUpload;
    #[also(cudaGraphLaunch_ptsz, stream)]
    fn cudaGraphLaunch(exec: GraphExec, stream: Stream) => cuGraphLaunch;
}

// What graphs own: memory, and objects of the program.
forwards! {
    fn cudaDeviceGraphMemTrim(device: Device) => cuDeviceGraphMemTrim;
    fn cudaDeviceGetGraphMemAttribute(device: Device, attribute: c_int, value: Out<c_void>)
        => cuDeviceGetGraphMemAttribute;
    fn cudaDeviceSetGraphMemAttribute(device: Device, attribute: c_int, value: In<c_void>)
        => cuDeviceSetGraphMemAttribute;

    fn cudaUserObjectCreate(object: Out<Handle>, data: Address, destroy: Address, references: c_uint, flags: c_uint)
        => cuUserObjectCreate;
    fn cudaUserObjectRetain(object: Handle, references: c_uint) => cuUserObjectRetain;
    fn cudaUserObjectRelease(object: Handle, references: c_uint) => cuUserObjectRelease;
    fn cudaGraphRetainUserObject(graph: Graph, object: Handle, references: c_uint, flags: c_uint)
        => cuGraphRetainUserObject;
    fn cudaGraphReleaseUserObject(graph: Graph, object: Handle, references: c_uint) => cuGraphReleaseUserObject;
}
