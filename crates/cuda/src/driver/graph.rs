//! Graphs, their nodes, and the order in which an executable graph runs them.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Driver;
use super::work::Work;
use crate::code::{Code, Status, require};
use crate::handle::Handle;

/// Each reference to a `CUuserObject` is a strong count of this.
pub(crate) struct UserObject {
    pub(crate) destroy: extern "C" fn(u64),
    pub(crate) data: u64,
}

impl Drop for UserObject {
    /// On another thread, as in CUDA, since the driver is locked and the destructor may need a lock of the caller's.
    fn drop(&mut self) {
        let Self { destroy, data } = *self;
        let _ = std::thread::Builder::new().spawn(move || destroy(data));
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) objects: Vec<Arc<UserObject>>,
    /// In the order in which they were added.
    pub(crate) nodes: Vec<Handle>,
}

pub(crate) struct Node {
    pub(crate) graph: Handle,
    pub(crate) work: Work,
    pub(crate) dependencies: Vec<Handle>,
    /// The node that it is a clone of.
    pub(crate) original: Option<Handle>,
}

/// A node of an executable graph.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) node: Handle,
    pub(crate) work: Work,
    /// Earlier steps, by their numbers.
    pub(crate) dependencies: Vec<usize>,
    pub(crate) is_enabled: bool,
}

pub(crate) struct Executable {
    pub(crate) steps: Vec<Step>,
    pub(crate) flags: u64,
    pub(crate) objects: Vec<Arc<UserObject>>,
}

impl Executable {
    pub(crate) fn step(&mut self, node: Handle) -> Status<&mut Step> {
        self.steps.iter_mut().find(|step| step.node == node).ok_or(Code::INVALID_VALUE)
    }
}

impl Work {
    /// Its `CUgraphNodeType`.
    pub(crate) fn node_type(&self) -> i32 {
        match self {
            Self::Launch(_) => 0,
            Self::Copy(_) => 1,
            Self::Fill(_) => 2,
            Self::Host(_) => 3,
            Self::Graph { .. } => 4,
            Self::Empty => 5,
            Self::WaitForEvent(_) => 6,
            Self::RecordEvent(_) => 7,
            Self::Allocate(_) => 10,
            Self::Free(_) => 11,
            Self::WaitForValue(_) => 12,
        }
    }

    /// Takes the place of work of the same type.
    pub(crate) fn replace(&mut self, new: Self) -> Status {
        require(self.node_type() == new.node_type())?;
        *self = new;
        Ok(())
    }
}

impl Driver {
    pub(crate) fn require_nodes_of(&self, graph: Handle, nodes: &[Handle]) -> Status {
        self.graphs.get(graph)?;
        nodes.iter().try_for_each(|&node| require(self.nodes.get(node)?.graph == graph))
    }

    /// A graph within it is cloned.
    pub(crate) fn add_node(&mut self, graph: Handle, dependencies: Vec<Handle>, mut work: Work) -> Status<Handle> {
        self.require_nodes_of(graph, &dependencies)?;
        if let Work::Graph { graph: child, .. } = &mut work
            && *child != Handle::NULL
        {
            *child = self.clone_graph(*child)?;
        }
        let node = self.nodes.add(Node { graph, work, dependencies, original: None });
        self.graphs.get_mut(graph)?.nodes.push(node);
        Ok(node)
    }

    pub(crate) fn clone_graph(&mut self, original: Handle) -> Status<Handle> {
        let Graph { objects, nodes } = self.graphs.get(original)?;
        let nodes = nodes.clone();
        let graph = self.graphs.add(Graph { objects: objects.clone(), nodes: Vec::new() });
        let mut clones = FxHashMap::default();
        for &node in &nodes {
            clones.insert(node, self.add_node(graph, Vec::new(), self.nodes.get(node)?.work.clone())?);
        }
        for node in nodes {
            let dependencies = self.nodes.get(node)?.dependencies.iter().map(|each| clones[each]).collect();
            let clone = self.nodes.get_mut(clones[&node])?;
            clone.dependencies = dependencies;
            clone.original = Some(node);
        }
        Ok(graph)
    }

    pub(crate) fn destroy_graph(&mut self, graph: Handle) -> Status {
        self.graphs.remove(graph)?.nodes.into_iter().try_for_each(|node| self.remove_node(node).map(drop))
    }

    pub(crate) fn destroy_node(&mut self, node: Handle) -> Status {
        let graph = self.remove_node(node)?;
        let others = &mut self.graphs.get_mut(graph)?.nodes;
        others.retain(|&other| other != node);
        for &other in others.iter() {
            self.nodes.get_mut(other)?.dependencies.retain(|&dependency| dependency != node);
        }
        Ok(())
    }

    /// Returns its graph.
    fn remove_node(&mut self, node: Handle) -> Status<Handle> {
        let Node { graph, work, .. } = self.nodes.remove(node)?;
        match work {
            Work::Graph { graph: child, .. } if self.graphs.get(child).is_ok() => self.destroy_graph(child)?,
            _ => {}
        }
        Ok(graph)
    }

    /// Each from a node to one that depends on it.
    pub(crate) fn edges(&self, graph: Handle) -> Status<Vec<[Handle; 2]>> {
        let mut edges = Vec::new();
        for &to in &self.graphs.get(graph)?.nodes {
            edges.extend(self.nodes.get(to)?.dependencies.iter().map(|&from| [from, to]));
        }
        Ok(edges)
    }

    /// The nodes in the order in which they were added, but each after its dependencies. A cycle is refused.
    pub(crate) fn steps(&self, graph: Handle) -> Status<Vec<Step>> {
        let nodes = &self.graphs.get(graph)?.nodes;
        let mut dependents = FxHashMap::<Handle, Vec<Handle>>::default();
        let mut missing = FxHashMap::<Handle, usize>::default();
        for [from, to] in self.edges(graph)? {
            dependents.entry(from).or_default().push(to);
            *missing.entry(to).or_default() += 1;
        }
        let mut ready: BTreeSet<_> = nodes.iter().copied().filter(|node| !missing.contains_key(node)).collect();
        let mut numbers = FxHashMap::default();
        let mut steps = Vec::new();
        while let Some(handle) = ready.pop_first() {
            let node = self.nodes.get(handle)?;
            let work = match node.work {
                Work::Graph { graph, .. } if graph != Handle::NULL => self.as_work(graph)?,
                ref work => work.clone(),
            };
            let dependencies = node.dependencies.iter().map(|each| numbers[each]).collect();
            numbers.insert(handle, steps.len());
            steps.push(Step { node: handle, work, dependencies, is_enabled: true });
            for dependent in dependents.remove(&handle).unwrap_or_default() {
                let count = missing.entry(dependent).or_insert(1);
                *count -= 1;
                ready.extend((*count == 0).then_some(dependent));
            }
        }
        require(steps.len() == nodes.len()).map(|()| steps)
    }

    /// Those of a graph and of the graphs within it.
    pub(crate) fn user_objects_of(&self, graph: Handle) -> Status<Vec<Arc<UserObject>>> {
        let Graph { objects, nodes } = self.graphs.get(graph)?;
        let mut all = objects.clone();
        for &node in nodes {
            if let Work::Graph { graph, .. } = self.nodes.get(node)?.work {
                all.extend(self.user_objects_of(graph).unwrap_or_default());
            }
        }
        Ok(all)
    }

    pub(crate) fn as_work(&self, graph: Handle) -> Status<Work> {
        Ok(Work::Graph { graph, steps: self.steps(graph)?.into() })
    }
}
