//! Orders the basic blocks of a function so that lanes reconverge, wherever the text has put the arms of a branch.
//!
//! The scheduler runs the lanes with the lowest operation first. Here each block comes after all that can lead to it,
//! the blocks of a loop stay together, and a loop is repeated only from its end. So no lane passes a join, and least of
//! all the post-dominator of its branch, while another can still get there. This is Bourdoncle's weak topological order
//! ("Efficient chaotic iteration strategies with widenings", 1993), which also serves for irreducible loops.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exec::{Action, Control, Op, Site};

/// Each level of loops is a pass over its blocks. Within loops that are nested deeper, the order of the text stays.
const DEEPEST: usize = 64;

#[derive(Default)]
struct Block {
    ops: Range<usize>,
    /// The blocks that its last operation names, and the one that lanes go on to otherwise.
    targets: Vec<usize>,
    next: Option<usize>,
}

impl Block {
    fn successors(&self) -> impl Iterator<Item = usize> {
        self.targets.iter().copied().chain(self.next)
    }
}

pub(super) fn targets_of(op: &mut Op) -> &mut [u32] {
    match &mut op.action {
        Action::Control(control) => match &mut **control {
            Control::Branch(target) => std::slice::from_mut(target),
            Control::Switch { targets, .. } => targets,
            _ => &mut [],
        },
        _ => &mut [],
    }
}

/// Whether the operation sends the lanes that pass its guard elsewhere.
pub(super) fn ends_block(op: &Op) -> bool {
    let Action::Control(control) = &op.action else { return false };
    matches!(**control, Control::Branch(_) | Control::Switch { .. } | Control::Return | Control::Exit)
}

/// The last operation must leave the function. Those that nothing leads to are dropped.
pub(super) fn reorder(mut ops: Vec<Op>) -> Vec<Op> {
    let mut layout = Layout { blocks: split(&mut ops), order: Vec::new() };
    layout.place(&layout.reachable(), 0);
    layout.emit(ops)
}

fn split(ops: &mut [Op]) -> Vec<Block> {
    let mut starts = vec![0, ops.len()];
    for (index, op) in ops.iter_mut().enumerate().filter(|(_, op)| ends_block(op)) {
        starts.push(index + 1);
        starts.extend(targets_of(op).iter().map(|&target| target as usize));
    }
    starts.sort_unstable();
    starts.dedup();
    let block_at = |op: usize| starts.partition_point(|&start| start < op);
    let block = |bounds: &[usize]| {
        let last = &mut ops[bounds[1] - 1];
        let next = (!ends_block(last) || last.guard.is_some()).then(|| block_at(bounds[1]));
        let targets = targets_of(last).iter().map(|&target| block_at(target as usize)).collect();
        Block { ops: bounds[0]..bounds[1], targets, next }
    };
    starts.windows(2).map(block).collect()
}

struct Layout {
    blocks: Vec<Block>,
    order: Vec<usize>,
}

impl Layout {
    /// In the order of the text.
    fn reachable(&self) -> Vec<usize> {
        let mut is_reached = vec![false; self.blocks.len()];
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_reached[block], true) {
                pending.extend(self.blocks[block].successors());
            }
        }
        (0..self.blocks.len()).filter(|&block| is_reached[block]).collect()
    }

    /// Appends some blocks to the order: their strongly connected components in topological order, and where that leaves
    /// a choice, in the order of the text.
    fn place(&mut self, blocks: &[usize], depth: usize) {
        let mut graph = DiGraph::<usize, ()>::new();
        let nodes: FxHashMap<_, _> = blocks.iter().map(|&block| (block, graph.add_node(block))).collect();
        let edges: Vec<_> = blocks
            .iter()
            .flat_map(|&from| self.blocks[from].successors().map(move |to| (from, to)))
            .filter(|(_, to)| nodes.contains_key(to))
            .collect();
        graph.extend_with_edges(edges.iter().map(|(from, to)| (nodes[from], nodes[to])));

        let sorted = |component: Vec<_>| {
            let mut members: Vec<usize> = component.into_iter().map(|node| graph[node]).collect();
            members.sort_unstable();
            members
        };
        let mut components: Vec<_> = kosaraju_scc(&graph).into_iter().map(sorted).collect();
        components.sort_unstable_by_key(|members| members[0]);
        let numbered = components.iter().enumerate();
        let component_of: FxHashMap<_, _> =
            numbered.flat_map(|(number, members)| members.iter().map(move |&block| (block, number))).collect();

        let mut later = vec![Vec::new(); components.len()];
        let mut earlier = vec![0; components.len()];
        let mut entries = FxHashSet::default();
        for (from, to) in edges.iter().filter(|(from, to)| component_of[from] != component_of[to]) {
            later[component_of[from]].push(component_of[to]);
            earlier[component_of[to]] += 1;
            entries.insert(*to);
        }
        let mut ready: BinaryHeap<_> = (0..components.len()).filter(|&each| earlier[each] == 0).map(Reverse).collect();
        while let Some(Reverse(number)) = ready.pop() {
            let members = &components[number];
            if members.len() == 1 || depth == DEEPEST {
                self.order.extend(members);
            } else {
                let header = members.iter().find(|member| entries.contains(member)).unwrap_or(&members[0]);
                self.place_loop(*header, members, depth);
            }
            for &next in &later[number] {
                earlier[next] -= 1;
                ready.extend((earlier[next] == 0).then_some(Reverse(next)));
            }
        }
    }

    /// The edges back to the header go to an empty latch instead, which comes last and leads to the header.
    fn place_loop(&mut self, header: usize, members: &[usize], depth: usize) {
        let latch = self.blocks.len();
        self.blocks.push(Block { next: Some(header), ..Block::default() });
        let mut sources = Vec::new();
        for &member in members {
            if self.redirect(member, header, latch) {
                sources.push(member);
            }
        }
        self.place(members, depth + 1);
        // As a rule a loop has one way back, from its last block, which is then the latch already.
        let is_in_inner_loop = |block: usize| {
            self.blocks[block]
                .successors()
                .any(|next| next != latch && (next > latch || members.binary_search(&next).is_ok()))
        };
        match sources[..] {
            [only] if self.order.last() == Some(&only) && !is_in_inner_loop(only) => {
                self.redirect(only, latch, header);
            }
            _ => self.order.push(latch),
        }
    }

    /// Returns whether the block had such an edge.
    fn redirect(&mut self, block: usize, old: usize, new: usize) -> bool {
        let Block { targets, next, .. } = &mut self.blocks[block];
        let edges = targets.iter_mut().chain(next).filter(|target| **target == old);
        edges.map(|target| *target = new).count() > 0
    }

    fn emit(&self, ops: Vec<Op>) -> Vec<Op> {
        let mut old: Vec<_> = ops.into_iter().map(Some).collect();
        let mut new = Vec::with_capacity(old.len());
        let mut starts = vec![0; self.blocks.len()];
        for (position, &number) in self.order.iter().enumerate() {
            let block = &self.blocks[number];
            starts[number] = new.len() as u32;
            new.extend(old[block.ops.clone()].iter_mut().filter_map(Option::take));
            if let Some(last) = new.last_mut() {
                targets_of(last).iter_mut().zip(&block.targets).for_each(|(target, &block)| *target = block as u32);
            }
            if let Some(next) = block.next.filter(|next| self.order.get(position + 1) != Some(next)) {
                let action = Action::Control(Box::new(Control::Branch(next as u32)));
                new.push(Op {
                    guard: None,
                    action,
                    site: Site::NONE,
                    starts_instruction: false,
                    dataflow: Box::default(),
                });
            }
        }
        for target in new.iter_mut().flat_map(targets_of) {
            *target = starts[*target as usize];
        }
        // A branch that the text lacks stands where it leads.
        for index in 0..new.len() {
            if let (Site::NONE, &mut [target]) = (new[index].site, targets_of(&mut new[index])) {
                new[index].site = new[target as usize].site;
            }
        }
        new
    }
}
