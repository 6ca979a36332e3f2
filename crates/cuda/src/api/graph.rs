//! The structure of a graph. An edge with data of its own, which lets a kernel start early, is taken as a plain one.

use ptxgen_dropin::c::{In, Out};

use super::give_list;
use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::graph::Graph;
use crate::driver::lock;
use crate::handle::Handle;

/// `CUgraphEdgeData`.
type EdgeData = u64;

fn give_plain_edges(data: Out<EdgeData>, count: Out<usize>) -> Status {
    if data.is_null() { Ok(()) } else { Ok(data.set_all(&vec![0; count.as_in().get()?])?) }
}

/// Calls `change` with the dependencies of each `to`, and with its `from`.
fn change_edges(
    graph: Handle,
    [from, to]: [In<Handle>; 2],
    count: usize,
    change: impl Fn(&mut Vec<Handle>, Handle) -> Status,
) -> Status {
    let mut driver = lock()?;
    let [from, to] = [from.to_vec(count)?, to.to_vec(count)?];
    driver.require_nodes_of(graph, &[&from[..], &to].concat())?;
    from.into_iter().zip(to).try_for_each(|(from, to)| change(&mut driver.nodes.get_mut(to)?.dependencies, from))
}

export!(
    fn cuGraphCreate(graph: Out<Handle>, flags: u32) -> Status {
        require(flags == 0)?;
        Ok(graph.require()?.set(lock()?.graphs.add(Graph::default()))?)
    }

    fn cuGraphDestroy(graph: Handle) -> Status {
        let mut driver = lock()?;
        if driver.captures.contains_key(&graph) {
            return Err(Code::ILLEGAL_STATE);
        }
        driver.destroy_graph(graph)
    }

    fn cuGraphClone(clone: Out<Handle>, original: Handle) -> Status {
        Ok(clone.require()?.set(lock()?.clone_graph(original)?)?)
    }

    fn cuGraphNodeFindInClone(found: Out<Handle>, original: Handle, clone: Handle) -> Status {
        let driver = lock()?;
        let is_its = |&&node: &&Handle| driver.nodes.get(node).is_ok_and(|node| node.original == Some(original));
        Ok(found.set(*driver.graphs.get(clone)?.nodes.iter().find(is_its).ok_or(Code::INVALID_VALUE)?)?)
    }

    fn cuGraphDestroyNode(node: Handle) -> Status {
        lock()?.destroy_node(node)
    }

    fn cuGraphNodeGetType(node: Handle, node_type: Out<i32>) -> Status {
        Ok(node_type.set(lock()?.nodes.get(node)?.work.node_type())?)
    }

    fn cuGraphNodeGetContainingGraph(node: Handle, graph: Out<Handle>) -> Status {
        Ok(graph.set(lock()?.nodes.get(node)?.graph)?)
    }

    fn cuGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        give_list(lock()?.graphs.get(graph)?.nodes.clone(), nodes, count)
    }

    fn cuGraphGetRootNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        let driver = lock()?;
        let is_root = |&node: &Handle| driver.nodes.get(node).is_ok_and(|node| node.dependencies.is_empty());
        give_list(driver.graphs.get(graph)?.nodes.iter().copied().filter(is_root).collect(), nodes, count)
    }

    fn cuGraphGetEdges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>) -> Status {
        require(from.is_null() == to.is_null())?;
        let edges = lock()?.edges(graph)?;
        give_list(edges.iter().map(|edge| edge[0]).collect(), from, count)?;
        give_list(edges.iter().map(|edge| edge[1]).collect(), to, count)
    }

    fn cuGraphGetEdges_v2(
        graph: Handle,
        from: Out<Handle>,
        to: Out<Handle>,
        data: Out<EdgeData>,
        count: Out<usize>,
    ) -> Status {
        require(data.is_null() || !from.is_null())?;
        cuGraphGetEdges(graph, from, to, count)?;
        give_plain_edges(data, count)
    }

    fn cuGraphNodeGetDependencies(node: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        give_list(lock()?.nodes.get(node)?.dependencies.clone(), nodes, count)
    }

    fn cuGraphNodeGetDependencies_v2(
        node: Handle,
        nodes: Out<Handle>,
        data: Out<EdgeData>,
        count: Out<usize>,
    ) -> Status {
        require(data.is_null() || !nodes.is_null())?;
        cuGraphNodeGetDependencies(node, nodes, count)?;
        give_plain_edges(data, count)
    }

    fn cuGraphNodeGetDependentNodes(node: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        let driver = lock()?;
        let edges = driver.edges(driver.nodes.get(node)?.graph)?;
        give_list(edges.into_iter().filter(|&[from, _]| from == node).map(|[_, to]| to).collect(), nodes, count)
    }

    fn cuGraphNodeGetDependentNodes_v2(
        node: Handle,
        nodes: Out<Handle>,
        data: Out<EdgeData>,
        count: Out<usize>,
    ) -> Status {
        require(data.is_null() || !nodes.is_null())?;
        cuGraphNodeGetDependentNodes(node, nodes, count)?;
        give_plain_edges(data, count)
    }

    fn cuGraphAddDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) -> Status {
        change_edges(graph, [from, to], count, |dependencies, from| {
            require(!dependencies.contains(&from)).map(|()| dependencies.push(from))
        })
    }

    fn cuGraphAddDependencies_v2(graph: Handle, from: In<Handle>, to: In<Handle>, _data: u64, count: usize) -> Status {
        cuGraphAddDependencies(graph, from, to, count)
    }

    fn cuGraphRemoveDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) -> Status {
        change_edges(graph, [from, to], count, |dependencies, from| {
            require(dependencies.contains(&from)).map(|()| dependencies.retain(|&each| each != from))
        })
    }

    fn cuGraphRemoveDependencies_v2(
        graph: Handle,
        from: In<Handle>,
        to: In<Handle>,
        _data: u64,
        count: usize,
    ) -> Status {
        cuGraphRemoveDependencies(graph, from, to, count)
    }
);
