//! Graphs: nodes that hold commands, and edges that order them.
//!
//! A [`Graph`] is what a program edits, by handles. A [`Plan`] is a copy of one with no handles of
//! its own, from which clones, child graphs and executable graphs are made.

mod dot;
mod executable;
pub mod memory;
mod node;
mod order;
mod plan;
mod program;
mod user_object;

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

pub use executable::ExecutableGraph;
pub use node::{Body, CopyForm, KernelAttributes, Node, NodeData, NodeKind, NodeSpec};
pub use plan::{Mismatch, MismatchKind, Plan};
pub(super) use program::Batch;
pub use user_object::UserObject;

use super::handle::{Kind, Object, Table};
use super::{Error, Result, bail, capture, error};
use crate::abi::hipError_t;
use memory::{Arena, MemoryNode, Request};
use plan::PlannedNode;
use user_object::References;

/// Child graphs are walked by recursion.
const DEEPEST_NESTING: usize = 256;

type Hasher = std::hash::BuildHasherDefault<rustc_hash::FxHasher>;

pub struct Graph {
    handle: OnceLock<u64>,
    /// How many graphs it is inside of.
    depth: usize,
    /// What the handle of each of its nodes leads to.
    way_back: Arc<Node>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// By handle, in the order in which they were added.
    nodes: IndexMap<u64, NodeData, Hasher>,
    objects: References,
    arena: Option<Box<Arena>>,
    has_memory_nodes: bool,
    is_discarded: bool,
}

impl Object for Graph {
    const KIND: Kind = Kind::Graph;
    const NAME: &str = "graph";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Graph> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

fn foreign(node: u64) -> Error {
    error!(
        hipErrorInvalidValue,
        "{node:#x} is not a node of this graph"
    )
}

impl Contents {
    fn node(&mut self, handle: u64) -> Result<&mut NodeData> {
        self.nodes.get_mut(&handle).ok_or_else(|| foreign(handle))
    }

    fn indices(&self, nodes: &[u64]) -> impl Iterator<Item = usize> {
        nodes
            .iter()
            .filter_map(|node| self.nodes.get_index_of(node))
    }

    fn check_nodes(&self, nodes: &[u64]) -> Result<()> {
        if let Some(&node) = nodes.iter().find(|node| !self.nodes.contains_key(*node)) {
            return Err(foreign(node));
        }
        check_distinct(nodes.iter().copied())
    }

    fn has_edge(&mut self, (from, to): (u64, u64)) -> Result<bool> {
        self.node(from)?;
        Ok(self.node(to)?.dependencies.contains(&from))
    }

    fn insert(&mut self, handle: u64, spec: NodeSpec<Arc<Graph>>, dependencies: &[u64]) -> u64 {
        self.has_memory_nodes |= matches!(spec.body, Body::Memory(_));
        self.nodes.insert(handle, NodeData::new(spec));
        dependencies
            .iter()
            .for_each(|&from| self.link((from, handle)));
        handle
    }

    fn check_edges_may_go(&self) -> Result<()> {
        let relies_on_edges = |node: &NodeData| matches!(&node.spec.body, Body::Memory(node) if node.relies_on_edges());
        if self.has_memory_nodes && self.nodes.values().any(relies_on_edges) {
            bail!(
                hipErrorNotSupported,
                "the graph's allocation nodes share memory, which only its edges keep apart"
            );
        }
        Ok(())
    }

    fn link(&mut self, (from, to): (u64, u64)) {
        self.nodes[&from].dependents.push(to);
        self.nodes[&to].dependencies.push(from);
    }

    fn unlink(&mut self, (from, to): (u64, u64)) {
        self.nodes[&from].dependents.retain(|node| *node != to);
        self.nodes[&to].dependencies.retain(|node| *node != from);
    }
}

fn check_distinct<T: Ord>(items: impl Iterator<Item = T>) -> Result<()> {
    let mut sorted: SmallVec<[T; 4]> = items.collect();
    sorted.sort_unstable();
    if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
        bail!(hipErrorInvalidValue, "a dependency is given twice");
    }
    Ok(())
}

impl Graph {
    pub fn create() -> Result<Arc<Self>> {
        Self::at_depth(0)
    }

    fn at_depth(depth: usize) -> Result<Arc<Self>> {
        if depth > DEEPEST_NESTING {
            bail!(
                hipErrorInvalidValue,
                "child graphs are nested over {DEEPEST_NESTING} deep"
            );
        }
        let graph = Arc::new_cyclic(|graph| Self {
            handle: OnceLock::new(),
            depth,
            way_back: Arc::new(Node::of(graph.clone())),
            contents: Mutex::default(),
        });
        let handle = Self::table().insert(Arc::clone(&graph))?;
        graph.handle.get_or_init(|| handle);
        Ok(graph)
    }

    pub fn handle(&self) -> u64 {
        self.handle.get().copied().unwrap_or_default()
    }

    pub fn destroy(handle: u64) -> Result<()> {
        let graph = Self::get(handle).map_err(|stale| match handle {
            0 => stale,
            _ => stale.with_code(hipError_t::hipErrorIllegalState),
        })?;
        if graph.depth > 0 || capture::is_open_on(&graph) {
            bail!(
                hipErrorIllegalState,
                "the graph belongs to a node or to an open capture"
            );
        }
        graph.discard();
        Ok(())
    }

    /// Makes all its handles stale, and lets go of its user objects.
    pub(super) fn discard(&self) {
        let _ = Self::table().remove(self.handle());
        let discarded = Contents {
            is_discarded: true,
            ..Contents::default()
        };
        let contents = std::mem::replace(&mut *self.contents.lock(), discarded);
        for (handle, node) in contents.nodes {
            let _ = Node::table().remove(handle);
            node.spec.body.discard();
        }
    }

    /// A graph like this one, whose nodes remember which they were copied from.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        if self.contents.lock().has_memory_nodes {
            bail!(
                hipErrorNotSupported,
                "a graph that allocates or frees cannot be cloned"
            );
        }
        Self::build(self.plan(), 0)
    }

    fn build(plan: Plan, depth: usize) -> Result<Arc<Self>> {
        let graph = Self::at_depth(depth)?;
        graph.fill(plan).inspect_err(|_| graph.discard())?;
        Ok(graph)
    }

    fn fill(&self, plan: Plan) -> Result<()> {
        let (mut handles, mut edges) = (Vec::new(), Vec::new());
        for (original, planned) in plan.nodes {
            let PlannedNode {
                spec,
                attributes,
                dependencies,
                dependents,
                ..
            } = planned;
            let handle = self.add(spec, &[])?;
            self.with_node(handle, |node| {
                (node.original, node.attributes) = (original, attributes);
                Ok(())
            })?;
            handles.push(handle);
            edges.push((dependencies, dependents));
        }
        let mut contents = self.contents.lock();
        contents.objects = plan.objects;
        contents.check_nodes(&handles)?;
        let named =
            |indices: SmallVec<[usize; 2]>| indices.iter().map(|&index| handles[index]).collect();
        for (handle, (dependencies, dependents)) in handles.iter().zip(edges) {
            let node = &mut contents.nodes[handle];
            (node.dependencies, node.dependents) = (named(dependencies), named(dependents));
        }
        Ok(())
    }

    /// Makes a node's own graph of a child's plan.
    fn adopt(&self, spec: NodeSpec<Plan>) -> Result<NodeSpec<Arc<Self>>> {
        let body = match spec.body {
            Body::Command(command) => Body::Command(command),
            Body::Idle(kind) => Body::Idle(kind),
            Body::Memory(node) => Body::Memory(node),
            Body::Child(plan) => Body::Child(Self::build(plan, self.depth + 1)?),
        };
        Ok(NodeSpec {
            may_change_direction: false,
            body,
            stated: spec.stated,
            copy: spec.copy,
        })
    }

    pub fn add(&self, spec: NodeSpec<Plan>, dependencies: &[u64]) -> Result<u64> {
        let spec = self.adopt(spec)?;
        let mut contents = self.contents.lock();
        match self.new_handle(&contents, dependencies) {
            Ok(handle) => Ok(contents.insert(handle, spec, dependencies)),
            Err(error) => {
                drop(contents);
                spec.body.discard();
                Err(error)
            }
        }
    }

    /// The handle for a new node behind `dependencies`.
    fn new_handle(&self, contents: &Contents, dependencies: &[u64]) -> Result<u64> {
        contents.check_nodes(dependencies)?;
        if contents.is_discarded {
            bail!(hipErrorInvalidValue, "the graph has been destroyed");
        }
        Node::table().insert(Arc::clone(&self.way_back))
    }

    /// Adds a node that allocates, and gives its handle and its address.
    pub fn add_allocation(&self, request: Request, dependencies: &[u64]) -> Result<(u64, usize)> {
        let contents = &mut *self.contents.lock();
        let handle = self.new_handle(contents, dependencies)?;
        let before = |node: u64| contents.nodes[&node].dependencies.as_slice();
        let arena = contents.arena.get_or_insert_default();
        let allocation = arena
            .allocate(request, dependencies, before)
            .inspect_err(|_| drop(Node::table().remove(handle)))?;
        let (address, body) = (
            allocation.address,
            Body::Memory(MemoryNode::Allocate(allocation)),
        );
        Ok((contents.insert(handle, body.into(), dependencies), address))
    }

    pub fn add_free(&self, node: MemoryNode, dependencies: &[u64]) -> Result<u64> {
        let contents = &mut *self.contents.lock();
        let handle = self.new_handle(contents, dependencies)?;
        if let MemoryNode::Free(allocation) = &node {
            let freed = contents
                .arena
                .get_or_insert_default()
                .free(allocation, handle);
            freed.inspect_err(|_| drop(Node::table().remove(handle)))?;
        }
        Ok(contents.insert(handle, Body::Memory(node).into(), dependencies))
    }

    fn remove(&self, handle: u64) -> Result<()> {
        let mut contents = self.contents.lock();
        contents.check_edges_may_go()?;
        let node = contents.node(handle)?;
        if let Body::Memory(_) = node.spec.body {
            bail!(
                hipErrorNotSupported,
                "a node that allocates or frees cannot be destroyed"
            );
        }
        let incoming = node.dependencies.iter().map(|&from| (from, handle));
        let edges: Vec<_> = incoming
            .chain(node.dependents.iter().map(|&to| (handle, to)))
            .collect();
        edges.into_iter().for_each(|edge| contents.unlink(edge));
        let node = contents.nodes.shift_remove(&handle);
        drop(contents);
        node.into_iter().for_each(|node| node.spec.body.discard());
        Node::table().remove(handle).map(drop)
    }

    fn with_node<R>(
        &self,
        handle: u64,
        use_it: impl FnOnce(&mut NodeData) -> Result<R>,
    ) -> Result<R> {
        use_it(self.contents.lock().node(handle)?)
    }

    /// Checks that `nodes` are different nodes of this graph.
    pub(super) fn check_nodes(&self, nodes: &[u64]) -> Result<()> {
        self.contents.lock().check_nodes(nodes)
    }

    /// Adds all of `edges`, or none. A cycle shows only when the graph is instantiated.
    pub fn add_edges(&self, edges: &[(u64, u64)]) -> Result<()> {
        let mut contents = self.contents.lock();
        check_distinct(edges.iter())?;
        for &(from, to) in edges {
            if contents.has_edge((from, to))? || from == to {
                bail!(
                    hipErrorInvalidValue,
                    "{to:#x} depends on {from:#x} already, or is that node"
                );
            }
        }
        edges.iter().for_each(|&edge| contents.link(edge));
        Ok(())
    }

    /// Removes all of `edges`, or none.
    pub fn remove_edges(&self, edges: &[(u64, u64)]) -> Result<()> {
        let mut contents = self.contents.lock();
        contents.check_edges_may_go()?;
        check_distinct(edges.iter())?;
        for &(from, to) in edges {
            if !contents.has_edge((from, to))? {
                bail!(hipErrorInvalidValue, "{to:#x} does not depend on {from:#x}");
            }
        }
        edges.iter().for_each(|&edge| contents.unlink(edge));
        Ok(())
    }

    fn nodes_where(&self, wanted: impl Fn(&NodeData) -> bool) -> Vec<u64> {
        let contents = self.contents.lock();
        contents
            .nodes
            .iter()
            .filter(|(_, node)| wanted(node))
            .map(|(&handle, _)| handle)
            .collect()
    }

    pub fn nodes(&self) -> Vec<u64> {
        self.nodes_where(|_| true)
    }

    /// Its nodes, each behind those that it depends on.
    pub fn sorted_nodes(&self) -> Result<Vec<u64>> {
        let contents = self.contents.lock();
        let missing = contents.nodes.values().map(|node| node.dependencies.len());
        let dependents = |index: usize| contents.indices(&contents.nodes[index].dependents);
        let Some(order) = order::breadth_first(missing.collect(), dependents) else {
            bail!(hipErrorInvalidValue, "the graph has a cycle");
        };
        let handles = contents.nodes.keys();
        Ok(order.into_iter().map(|index| handles[index]).collect())
    }

    pub fn roots(&self) -> Vec<u64> {
        self.nodes_where(|node| node.dependencies.is_empty())
    }

    pub(super) fn leaves(&self) -> Vec<u64> {
        self.nodes_where(|node| node.dependents.is_empty())
    }

    /// The node that was copied from `original`.
    pub fn copy_of(&self, original: u64) -> Result<u64> {
        let copy = self.nodes_where(|node| node.original == original).pop();
        copy.ok_or_else(|| {
            error!(
                hipErrorInvalidValue,
                "the graph has no copy of node {original:#x}"
            )
        })
    }

    pub fn edges(&self) -> Vec<(u64, u64)> {
        let contents = self.contents.lock();
        let nodes = contents.nodes.iter();
        nodes
            .flat_map(|(&from, node)| node.dependents.iter().map(move |&to| (from, to)))
            .collect()
    }

    /// A copy of the graph as it is now.
    pub fn plan(&self) -> Plan {
        let contents = self.contents.lock();
        let planned = |node: &NodeData| PlannedNode {
            spec: NodeSpec {
                may_change_direction: false,
                body: match &node.spec.body {
                    Body::Command(command) => Body::Command(command.clone()),
                    Body::Idle(kind) => Body::Idle(*kind),
                    Body::Memory(node) => Body::Memory(node.clone()),
                    Body::Child(child) => Body::Child(child.plan()),
                },
                stated: node.spec.stated.clone(),
                copy: node.spec.copy,
            },
            attributes: node.attributes.clone(),
            dependencies: contents.indices(&node.dependencies).collect(),
            dependents: contents.indices(&node.dependents).collect(),
            enabled: 1,
        };
        let nodes = contents
            .nodes
            .iter()
            .map(|(&handle, node)| (handle, planned(node)))
            .collect();
        Plan {
            nodes,
            objects: contents.objects.clone(),
        }
    }
}
