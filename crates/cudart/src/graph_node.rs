//! The nodes of a graph whose parameters the driver wants in another form, or with a context: kernels, copies, memsets.
//!
//! A new node runs after the `count` nodes of `after`.

use std::ffi::{c_int, c_uint, c_void};

use ptxgen_dropin::c::{In, Out};

use crate::context;
use crate::copy::LinearCopy;
use crate::driver::query;
use crate::error::Result;
use crate::kernel::Function;
use crate::pitched::{DriverCopy, PitchedCopy};
use crate::types::{Address, Context, Dim3, Graph, GraphExec, Kernel, Node};

driver_functions! {
    fn cuGraphAddKernelNode_v2(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, launch: &DriverLaunch);
    fn cuGraphKernelNodeGetParams_v2(node: Node, launch: &mut DriverLaunch);
    fn cuGraphKernelNodeSetParams_v2(node: Node, launch: &DriverLaunch);
    fn cuGraphExecKernelNodeSetParams_v2(exec: GraphExec, node: Node, launch: &DriverLaunch);
    fn cuGraphAddMemcpyNode(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        copy: &DriverCopy,
        context: Context,
    );
    fn cuGraphMemcpyNodeGetParams(node: Node, copy: &mut DriverCopy);
    fn cuGraphMemcpyNodeSetParams(node: Node, copy: &DriverCopy);
    fn cuGraphExecMemcpyNodeSetParams(exec: GraphExec, node: Node, copy: &DriverCopy, context: Context);
    fn cuGraphAddMemsetNode(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        memset: In<c_void>,
        context: Context,
    );
    fn cuGraphExecMemsetNodeSetParams(exec: GraphExec, node: Node, memset: In<c_void>, context: Context);
}

/// The fields of a kernel node that both interfaces share.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Configuration {
    grid: Dim3,
    block: Dim3,
    shared_bytes: c_uint,
    arguments: Address,
    extra: Address,
}

/// `cudaKernelNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Launch {
    function: Function,
    configuration: Configuration,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[derive(Default)]
#[repr(C)]
struct DriverLaunch {
    function: Kernel,
    configuration: Configuration,
    /// It counts only when `function` is null.
    kernel: Kernel,
    context: Context,
}

impl Launch {
    fn for_driver(self) -> Result<DriverLaunch> {
        let function = self.function.kernel()?;
        Ok(DriverLaunch { function, configuration: self.configuration, ..DriverLaunch::default() })
    }
}

impl From<DriverLaunch> for Launch {
    fn from(launch: DriverLaunch) -> Self {
        let kernel = if launch.kernel == Kernel::NULL { launch.function } else { launch.kernel };
        Self { function: Function::of(kernel), configuration: launch.configuration }
    }
}

fn add_copy(node: Out<Node>, graph: Graph, after: In<Node>, count: usize, copy: impl Into<PitchedCopy>) -> Result {
    cuGraphAddMemcpyNode(node, graph, after, count, &copy.into().for_driver()?, context::enter()?)
}

fn set_copy(node: Node, copy: impl Into<PitchedCopy>) -> Result {
    cuGraphMemcpyNodeSetParams(node, &copy.into().for_driver()?)
}

fn set_exec_copy(exec: GraphExec, node: Node, copy: impl Into<PitchedCopy>) -> Result {
    cuGraphExecMemcpyNodeSetParams(exec, node, &copy.into().for_driver()?, context::enter()?)
}

exports!(
    fn cudaGraphAddKernelNode(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        launch: In<Launch>,
    ) -> Result {
        cuGraphAddKernelNode_v2(node, graph, after, count, &launch.get()?.for_driver()?)
    }

    fn cudaGraphKernelNodeGetParams(node: Node, launch: Out<Launch>) -> Result {
        Ok(launch.set(query(|launch| cuGraphKernelNodeGetParams_v2(node, launch))?.into())?)
    }

    fn cudaGraphKernelNodeSetParams(node: Node, launch: In<Launch>) -> Result {
        cuGraphKernelNodeSetParams_v2(node, &launch.get()?.for_driver()?)
    }

    fn cudaGraphExecKernelNodeSetParams(exec: GraphExec, node: Node, launch: In<Launch>) -> Result {
        cuGraphExecKernelNodeSetParams_v2(exec, node, &launch.get()?.for_driver()?)
    }

    fn cudaGraphAddMemsetNode(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        memset: In<c_void>,
    ) -> Result {
        cuGraphAddMemsetNode(node, graph, after, count, memset, context::enter()?)
    }

    fn cudaGraphExecMemsetNodeSetParams(exec: GraphExec, node: Node, memset: In<c_void>) -> Result {
        cuGraphExecMemsetNodeSetParams(exec, node, memset, context::enter()?)
    }

    fn cudaGraphAddMemcpyNode(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        copy: In<PitchedCopy>,
    ) -> Result {
        add_copy(node, graph, after, count, copy.get()?)
    }

    fn cudaGraphAddMemcpyNode1D(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        to: Address,
        from: Address,
        size: usize,
        kind: c_int,
    ) -> Result {
        add_copy(node, graph, after, count, LinearCopy::new(to, from, size, kind)?)
    }

    fn cudaGraphAddMemcpyNodeToSymbol(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        symbol: Address,
        from: Address,
        size: usize,
        offset: usize,
        kind: c_int,
    ) -> Result {
        add_copy(node, graph, after, count, LinearCopy::to_symbol(symbol, from, size, offset, kind)?)
    }

    fn cudaGraphAddMemcpyNodeFromSymbol(
        node: Out<Node>,
        graph: Graph,
        after: In<Node>,
        count: usize,
        to: Address,
        symbol: Address,
        size: usize,
        offset: usize,
        kind: c_int,
    ) -> Result {
        add_copy(node, graph, after, count, LinearCopy::from_symbol(to, symbol, size, offset, kind)?)
    }

    fn cudaGraphMemcpyNodeGetParams(node: Node, copy: Out<PitchedCopy>) -> Result {
        Ok(copy.set(query(|copy| cuGraphMemcpyNodeGetParams(node, copy))?.into())?)
    }

    fn cudaGraphMemcpyNodeSetParams(node: Node, copy: In<PitchedCopy>) -> Result {
        set_copy(node, copy.get()?)
    }

    fn cudaGraphMemcpyNodeSetParams1D(node: Node, to: Address, from: Address, size: usize, kind: c_int) -> Result {
        set_copy(node, LinearCopy::new(to, from, size, kind)?)
    }

    fn cudaGraphMemcpyNodeSetParamsToSymbol(
        node: Node,
        symbol: Address,
        from: Address,
        size: usize,
        offset: usize,
        kind: c_int,
    ) -> Result {
        set_copy(node, LinearCopy::to_symbol(symbol, from, size, offset, kind)?)
    }

    fn cudaGraphMemcpyNodeSetParamsFromSymbol(
        node: Node,
        to: Address,
        symbol: Address,
        size: usize,
        offset: usize,
        kind: c_int,
    ) -> Result {
        set_copy(node, LinearCopy::from_symbol(to, symbol, size, offset, kind)?)
    }

    fn cudaGraphExecMemcpyNodeSetParams(exec: GraphExec, node: Node, copy: In<PitchedCopy>) -> Result {
        set_exec_copy(exec, node, copy.get()?)
    }

    fn cudaGraphExecMemcpyNodeSetParams1D(
        exec: GraphExec,
        node: Node,
        to: Address,
        from: Address,
        size: usize,
        kind: c_int,
    ) -> Result {
        set_exec_copy(exec, node, LinearCopy::new(to, from, size, kind)?)
    }

    fn cudaGraphExecMemcpyNodeSetParamsToSymbol(
        exec: GraphExec,
        node: Node,
        symbol: Address,
        from: Address,
        size: usize,
        offset: usize,
        kind: c_int,
    ) -> Result {
        set_exec_copy(exec, node, LinearCopy::to_symbol(symbol, from, size, offset, kind)?)
    }

    fn cudaGraphExecMemcpyNodeSetParamsFromSymbol(
        exec: GraphExec,
        node: Node,
        to: Address,
        symbol: Address,
        size: usize,
        offset: usize,
        kind: c_int,
    ) -> Result {
        set_exec_copy(exec, node, LinearCopy::from_symbol(to, symbol, size, offset, kind)?)
    }
);

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn kernel_nodes_have_the_layouts_of_the_headers() {
        assert_eq!(size_of::<Launch>(), 56);
        assert_eq!(offset_of!(Launch, configuration.arguments), 40);
        assert_eq!(size_of::<DriverLaunch>(), 72);
        assert_eq!(offset_of!(DriverLaunch, kernel), 56);
    }
}
