//! The nodes of a graph: adding each type, and reading and changing its parameters, also in an executable graph.

use std::sync::Arc;

use ptxgen_dropin::c::{In, Out};

use super::copy::{Copy3D, Memset};
use super::launch::{AttributeValue, CLUSTER_DIMENSION, COOPERATIVE, Manner};
use super::pool::Properties;
use crate::call::export;
use crate::code::{Code, Status};
use crate::driver::launch::Launch;
use crate::driver::lock;
use crate::driver::memory::Kind;
use crate::driver::work::{Callback, Work};
use crate::handle::Handle;

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[derive(Clone, Copy)]
#[repr(C)]
struct KernelParameters {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared: u32,
    pointers: u64,
    extra: u64,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`. Its kernel counts if there is no function.
#[derive(Clone, Copy)]
#[repr(C)]
struct KernelParameters2 {
    first: KernelParameters,
    kernel: Handle,
    context: Handle,
}

/// `CUDA_HOST_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
struct HostParameters {
    function: Option<extern "C" fn(u64)>,
    data: u64,
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
struct AllocationParameters {
    properties: Properties,
    accesses: u64,
    access_count: usize,
    bytes: u64,
    address: u64,
}

impl KernelParameters {
    fn work(self) -> Status<Work> {
        Manner::new(self.grid, self.block, self.shared).work(self.function, self.pointers, self.extra)
    }

    fn of(node: Handle) -> Status<Self> {
        let launch = launch_of(node)?;
        let shape = launch.shape;
        let pointers = launch.pointers.as_ptr().expose_provenance() as u64;
        Ok(Self {
            function: launch.function,
            grid: shape.grid,
            block: shape.block,
            shared: shape.shared,
            pointers,
            extra: 0,
        })
    }
}

impl KernelParameters2 {
    fn work(self) -> Status<Work> {
        let function = if self.first.function == Handle::NULL { self.kernel } else { self.first.function };
        KernelParameters { function, ..self.first }.work()
    }
}

impl HostParameters {
    fn work(self) -> Status<Work> {
        Ok(Work::Host(Callback::Plain { function: self.function.ok_or(Code::INVALID_VALUE)?, data: self.data }))
    }
}

fn add(node: Out<Handle>, graph: Handle, dependencies: In<Handle>, count: usize, work: Work) -> Status {
    Ok(node.require()?.set(lock()?.add_node(graph, dependencies.to_vec(count)?, work)?)?)
}

fn work_of(node: Handle) -> Status<Work> {
    Ok(lock()?.nodes.get(node)?.work.clone())
}

fn launch_of(node: Handle) -> Status<Arc<Launch>> {
    if let Work::Launch(launch) = work_of(node)? { Ok(launch) } else { Err(Code::INVALID_VALUE) }
}

fn set(node: Handle, work: Work) -> Status {
    lock()?.nodes.get_mut(node)?.work.replace(work)
}

fn set_in(executable: Handle, node: Handle, work: Work) -> Status {
    lock()?.executables.get_mut(executable)?.step(node)?.work.replace(work)
}

fn event(handle: Handle) -> Status<Handle> {
    lock()?.events.get(handle).map(|_| handle)
}

export!(
    fn cuGraphAddEmptyNode(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize) -> Status {
        add(node, graph, after, count, Work::Empty)
    }

    fn cuGraphAddKernelNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        parameters: In<KernelParameters>,
    ) -> Status {
        add(node, graph, after, count, parameters.get()?.work()?)
    }

    fn cuGraphAddKernelNode_v2(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        parameters: In<KernelParameters2>,
    ) -> Status {
        add(node, graph, after, count, parameters.get()?.work()?)
    }

    fn cuGraphKernelNodeGetParams(node: Handle, parameters: Out<KernelParameters>) -> Status {
        Ok(parameters.set(KernelParameters::of(node)?)?)
    }

    fn cuGraphKernelNodeGetParams_v2(node: Handle, parameters: Out<KernelParameters2>) -> Status {
        let first = KernelParameters::of(node)?;
        let context = lock()?.any_context().unwrap_or_default();
        Ok(parameters.set(KernelParameters2 { first, kernel: first.function, context })?)
    }

    fn cuGraphKernelNodeSetParams(node: Handle, parameters: In<KernelParameters>) -> Status {
        set(node, parameters.get()?.work()?)
    }

    fn cuGraphKernelNodeSetParams_v2(node: Handle, parameters: In<KernelParameters2>) -> Status {
        set(node, parameters.get()?.work()?)
    }

    fn cuGraphExecKernelNodeSetParams(executable: Handle, node: Handle, parameters: In<KernelParameters>) -> Status {
        set_in(executable, node, parameters.get()?.work()?)
    }

    fn cuGraphExecKernelNodeSetParams_v2(
        executable: Handle,
        node: Handle,
        parameters: In<KernelParameters2>,
    ) -> Status {
        set_in(executable, node, parameters.get()?.work()?)
    }

    fn cuGraphKernelNodeSetAttribute(node: Handle, id: i32, value: In<AttributeValue>) -> Status {
        let old = launch_of(node)?;
        let mut manner = Manner::new(old.shape.grid, old.shape.block, old.shape.shared);
        manner.shape = old.shape;
        manner.is_cooperative = old.is_cooperative;
        manner.set(id, &value.get()?);
        let new = Launch::new(old.function, manner.shape, manner.is_cooperative, old.parameters.clone());
        let mut driver = lock()?;
        driver.check_launch(&new)?;
        driver.nodes.get_mut(node)?.work = Work::Launch(Arc::new(new));
        Ok(())
    }

    fn cuGraphKernelNodeGetAttribute(node: Handle, id: i32, value: Out<AttributeValue>) -> Status {
        let launch = launch_of(node)?;
        let mut answer = AttributeValue::default();
        match id {
            COOPERATIVE => answer[0] = launch.is_cooperative.into(),
            CLUSTER_DIMENSION => answer[..3].copy_from_slice(&launch.shape.cluster.unwrap_or_default()),
            _ => {}
        }
        Ok(value.set(answer)?)
    }

    fn cuGraphAddMemcpyNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        copy: In<Copy3D>,
    ) -> Status {
        add(node, graph, after, count, Work::Copy(copy.get()?.transfer()?))
    }

    fn cuGraphMemcpyNodeGetParams(node: Handle, copy: Out<Copy3D>) -> Status {
        let Work::Copy(transfer) = work_of(node)? else { return Err(Code::INVALID_VALUE) };
        Ok(copy.set(transfer.into())?)
    }

    fn cuGraphMemcpyNodeSetParams(node: Handle, copy: In<Copy3D>) -> Status {
        set(node, Work::Copy(copy.get()?.transfer()?))
    }

    fn cuGraphExecMemcpyNodeSetParams(executable: Handle, node: Handle, copy: In<Copy3D>) -> Status {
        set_in(executable, node, Work::Copy(copy.get()?.transfer()?))
    }

    fn cuGraphAddMemsetNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        fill: In<Memset>,
    ) -> Status {
        add(node, graph, after, count, Work::Fill(fill.get()?.into()))
    }

    fn cuGraphMemsetNodeGetParams(node: Handle, memset: Out<Memset>) -> Status {
        let Work::Fill(fill) = work_of(node)? else { return Err(Code::INVALID_VALUE) };
        Ok(memset.set(fill.into())?)
    }

    fn cuGraphMemsetNodeSetParams(node: Handle, memset: In<Memset>) -> Status {
        set(node, Work::Fill(memset.get()?.into()))
    }

    fn cuGraphExecMemsetNodeSetParams(executable: Handle, node: Handle, memset: In<Memset>) -> Status {
        set_in(executable, node, Work::Fill(memset.get()?.into()))
    }

    fn cuGraphAddHostNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        parameters: In<HostParameters>,
    ) -> Status {
        add(node, graph, after, count, parameters.get()?.work()?)
    }

    fn cuGraphHostNodeGetParams(node: Handle, parameters: Out<HostParameters>) -> Status {
        let Work::Host(Callback::Plain { function, data }) = work_of(node)? else { return Err(Code::INVALID_VALUE) };
        Ok(parameters.set(HostParameters { function: Some(function), data })?)
    }

    fn cuGraphHostNodeSetParams(node: Handle, parameters: In<HostParameters>) -> Status {
        set(node, parameters.get()?.work()?)
    }

    fn cuGraphExecHostNodeSetParams(executable: Handle, node: Handle, parameters: In<HostParameters>) -> Status {
        set_in(executable, node, parameters.get()?.work()?)
    }

    fn cuGraphAddChildGraphNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        child: Handle,
    ) -> Status {
        let work = lock()?.as_work(child)?;
        add(node, graph, after, count, work)
    }

    fn cuGraphChildGraphNodeGetGraph(node: Handle, child: Out<Handle>) -> Status {
        let Work::Graph { graph, .. } = work_of(node)? else { return Err(Code::INVALID_VALUE) };
        Ok(child.set(graph)?)
    }

    fn cuGraphExecChildGraphNodeSetParams(executable: Handle, node: Handle, child: Handle) -> Status {
        let work = lock()?.as_work(child)?;
        set_in(executable, node, work)
    }

    fn cuGraphAddEventRecordNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        handle: Handle,
    ) -> Status {
        add(node, graph, after, count, Work::RecordEvent(event(handle)?))
    }

    fn cuGraphAddEventWaitNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        handle: Handle,
    ) -> Status {
        add(node, graph, after, count, Work::WaitForEvent(event(handle)?))
    }

    #[also = "cuGraphEventWaitNodeGetEvent"]
    fn cuGraphEventRecordNodeGetEvent(node: Handle, handle: Out<Handle>) -> Status {
        let (Work::RecordEvent(event) | Work::WaitForEvent(event)) = work_of(node)? else {
            return Err(Code::INVALID_VALUE);
        };
        Ok(handle.set(event)?)
    }

    fn cuGraphEventRecordNodeSetEvent(node: Handle, handle: Handle) -> Status {
        set(node, Work::RecordEvent(event(handle)?))
    }

    fn cuGraphEventWaitNodeSetEvent(node: Handle, handle: Handle) -> Status {
        set(node, Work::WaitForEvent(event(handle)?))
    }

    fn cuGraphExecEventRecordNodeSetEvent(executable: Handle, node: Handle, handle: Handle) -> Status {
        set_in(executable, node, Work::RecordEvent(event(handle)?))
    }

    fn cuGraphExecEventWaitNodeSetEvent(executable: Handle, node: Handle, handle: Handle) -> Status {
        set_in(executable, node, Work::WaitForEvent(event(handle)?))
    }

    fn cuGraphAddMemAllocNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        parameters: Out<AllocationParameters>,
    ) -> Status {
        let given = parameters.as_in().get()?;
        let address = lock()?.allocate(Kind::Device, given.bytes, 0)?;
        parameters.set(AllocationParameters { address, ..given })?;
        add(node, graph, after, count, Work::Allocate(address))
    }

    fn cuGraphAddMemFreeNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        address: u64,
    ) -> Status {
        lock()?.buffers.get(&address).ok_or(Code::INVALID_VALUE)?;
        add(node, graph, after, count, Work::Free(address))
    }

    fn cuGraphMemFreeNodeGetParams(node: Handle, address: Out<u64>) -> Status {
        let Work::Free(start) = work_of(node)? else { return Err(Code::INVALID_VALUE) };
        Ok(address.set(start)?)
    }
);
