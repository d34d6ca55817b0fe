//! What a graph has under its lock.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::handles::{self, Supply};
use super::memory::Arena;
use super::node::Lent;
use super::plan::Edges;
use super::{Body, Graph, KernelAttributes, NodeData, NodeSpec, Plan};
use crate::runtime::{Command, Result, bail, error};

#[derive(Default)]
pub(super) struct Contents {
    /// Its child nodes are idle, since their graphs can change at any time.
    pub plan: Plan,
    /// By the handles of their nodes.
    pub children: BTreeMap<u64, Arc<Graph>>,
    /// The handle of each node that was copied, by that of its original.
    pub copies: FxHashMap<u64, u64>,
    pub arena: Option<Box<Arena>>,
    pub has_memory_nodes: bool,
    pub is_discarded: bool,
    lent: FxHashMap<u64, Lent>,
    supply: Supply,
}

impl Contents {
    /// Takes all out of a graph that is destroyed.
    pub fn discard(&mut self) -> Self {
        self.plan.has_lost_nodes.store(true, Ordering::Relaxed);
        let all = std::mem::take(self);
        self.is_discarded = true;
        all
    }

    /// For a node that a call names together with the graph.
    #[inline(always)]
    fn index(&self, handle: u64) -> Result<usize> {
        self.plan.handles.index_of(handle).ok_or_else(|| {
            error!(
                hipErrorInvalidValue,
                "{handle:#x} is not a node of this graph"
            )
        })
    }

    /// For a node that no other graph can have.
    pub fn own_index(&self, handle: u64) -> Result<usize> {
        let index = self.plan.handles.index_of(handle);
        index.ok_or_else(|| handles::stale(handle))
    }

    pub fn node(&mut self, handle: u64) -> Result<NodeData<'_>> {
        let index = self.own_index(handle)?;
        Ok(NodeData {
            spec: &self.plan.specs[index],
            child: self.children.get(&handle),
            lent: self.lent.entry(handle).or_default(),
            dependencies: &self.plan.edges[index].dependencies,
            dependents: &self.plan.edges[index].dependents,
            attributes: self.plan.attributes.entry(handle),
        })
    }

    /// Checks that `nodes` are different nodes of this graph.
    #[inline(always)]
    pub fn check_nodes(&self, nodes: &[u64]) -> Result<()> {
        for &node in nodes {
            self.index(node)?;
        }
        match nodes.len() {
            0 | 1 => Ok(()),
            _ => check_distinct(nodes.iter().copied()),
        }
    }

    pub fn has_edge(&self, (from, to): (u64, u64)) -> Result<bool> {
        self.index(from)?;
        Ok(self.plan.edges[self.index(to)?]
            .dependencies
            .contains(&from))
    }

    /// The handle for a new node behind `dependencies`.
    #[inline(always)]
    pub fn new_handle(&mut self, graph: &Weak<Graph>, dependencies: &[u64]) -> Result<u64> {
        self.check_nodes(dependencies)?;
        if self.is_discarded {
            bail!(hipErrorInvalidValue, "the graph has been destroyed");
        }
        self.supply.take(graph)
    }

    /// Whether a launch is cooperative becomes an attribute, which outlasts new parameters.
    #[inline(always)]
    pub fn insert(&mut self, handle: u64, spec: NodeSpec, dependencies: &[u64]) -> u64 {
        let index = self.plan.len();
        self.plan.specs.push(spec);
        self.plan.handles.push(handle);
        self.plan.edges.push(Edges {
            dependencies: match *dependencies {
                [only] => SmallVec::from_buf_and_len([only, 0], 1),
                _ => SmallVec::from_slice(dependencies),
            },
            dependents: SmallVec::new(),
        });
        self.plan.may_branch |= dependencies.len() != index.min(1);
        for &from in dependencies {
            let from = self.plan.index(from);
            self.plan.may_branch |= from + 1 != index;
            self.plan.edges[from].dependents.push(handle);
        }
        match &mut self.plan.specs[index].body {
            Body::Memory(_) => self.has_memory_nodes = true,
            Body::Command(Command::Launch(launch)) if launch.cooperative.is_some() => {
                launch.cooperative = None;
                let attributes = KernelAttributes {
                    cooperative: 1,
                    ..KernelAttributes::default()
                };
                self.plan.attributes.insert(handle, attributes);
            }
            _ => {}
        }
        handle
    }

    /// Takes out a node and its edges, and gives what it had.
    pub fn remove(&mut self, handle: u64) -> Result<(NodeSpec, Option<Arc<Graph>>)> {
        let index = self.own_index(handle)?;
        self.check_edges_may_go()?;
        if let Body::Memory(_) = self.plan.specs[index].body {
            bail!(
                hipErrorNotSupported,
                "a node that allocates or frees cannot be destroyed"
            );
        }
        self.plan.has_lost_nodes.store(true, Ordering::Relaxed);
        self.plan.handles.remove(index);
        let edges = self.plan.edges.remove(index);
        for from in edges.dependencies {
            self.edges(from).dependents.retain(|node| *node != handle);
        }
        for to in edges.dependents {
            self.edges(to).dependencies.retain(|node| *node != handle);
        }
        self.plan.attributes.remove(&handle);
        self.lent.remove(&handle);
        Ok((self.plan.specs.remove(index), self.children.remove(&handle)))
    }

    pub fn check_edges_may_go(&self) -> Result<()> {
        let relies_on_edges =
            |spec: &NodeSpec| matches!(&spec.body, Body::Memory(node) if node.relies_on_edges());
        if self.has_memory_nodes && self.plan.specs.iter().any(relies_on_edges) {
            bail!(
                hipErrorNotSupported,
                "the graph's allocation nodes share memory, which only its edges keep apart"
            );
        }
        Ok(())
    }

    /// Those of a node, to be changed.
    pub fn edges(&mut self, handle: u64) -> &mut Edges {
        self.plan.may_branch = true;
        let index = self.plan.index(handle);
        &mut self.plan.edges[index]
    }

    pub fn link(&mut self, (from, to): (u64, u64)) {
        self.edges(from).dependents.push(to);
        self.edges(to).dependencies.push(from);
    }

    pub fn unlink(&mut self, (from, to): (u64, u64)) {
        self.edges(from).dependents.retain(|node| *node != to);
        self.edges(to).dependencies.retain(|node| *node != from);
    }
}

pub(super) fn check_distinct<T: Ord>(items: impl Iterator<Item = T>) -> Result<()> {
    let mut sorted: SmallVec<[T; 4]> = items.collect();
    sorted.sort_unstable();
    if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
        bail!(hipErrorInvalidValue, "a dependency is given twice");
    }
    Ok(())
}
