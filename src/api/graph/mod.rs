//! Graphs. Each type of node has a function that turns its parameters into a [`Spec`], which its
//! calls pass to [`add_node`], [`set_node`] and [`set_executable_node`].

mod any_node;
mod copy_node;
mod driver_copy_node;
mod executable;
mod fill_node;
mod kernel_node;
mod memory_node;
mod other_nodes;
mod semaphore_node;
mod structure;
mod symbol_copy_node;
mod user_object;

use std::sync::Arc;

use super::entry::{Call, entry};
use super::{handle, list, not_null, pointer, required};
use crate::abi::{self, hipError_t, hipGraph_t, hipGraphExec_t, hipGraphNode_t, hipStream_t};
use crate::runtime::copy::End;
use crate::runtime::graph::{Body, ExecutableGraph, Graph, Node, NodeData, NodeKind, NodeSpec};
use crate::runtime::{Command, Object, Result, StreamRef, bail, error};

type Spec = NodeSpec;

/// # Safety
/// `nodes` must be null or have `count` elements.
pub(super) unsafe fn node_list<'a>(
    nodes: *const hipGraphNode_t,
    count: usize,
) -> Result<&'a [u64]> {
    // SAFETY: the caller's promise; a handle is 64 bits.
    unsafe { list(nodes.cast(), count) }
}

/// As [`node_list`], for the calls that want null for an empty list.
///
/// # Safety
/// As for [`node_list`].
pub(super) unsafe fn strict_node_list<'a>(
    nodes: *const hipGraphNode_t,
    count: usize,
) -> Result<&'a [u64]> {
    if count == 0 && !nodes.is_null() {
        bail!(
            hipErrorInvalidValue,
            "an empty list of dependencies must be null"
        );
    }
    // SAFETY: the caller's promise.
    unsafe { node_list(nodes, count) }
}

#[inline(always)]
pub(super) fn stream_of(call: Call<'_>, stream: hipStream_t) -> Result<StreamRef<'_>> {
    call.stream_or(stream, || abi::rules().graphs.bad_stream)
}

#[inline(always)]
fn spec_of(command: Command<'_>) -> Spec {
    Body::Command(command.to_kept()).into()
}

/// A program's parameters, kept so that it can read them back.
#[repr(transparent)]
struct Stated<T>(T);

// SAFETY: the pointers in it are only ever handed back to the program.
unsafe impl<T: Copy> Send for Stated<T> {}
// SAFETY: as above.
unsafe impl<T: Copy> Sync for Stated<T> {}

fn with_stated<T: Copy + 'static>(spec: Spec, parameters: T) -> Spec {
    NodeSpec {
        stated: Some(Arc::new(Stated(parameters))),
        ..spec
    }
}

fn stated<T: Copy + 'static>(node: &NodeData<'_>) -> Option<T> {
    node.spec
        .stated
        .as_ref()?
        .downcast_ref()
        .map(|Stated(parameters)| *parameters)
}

/// Where a new node goes: the pointer for its handle, the graph, and the list of its dependencies.
/// The first is no reference, since programs let it point into that list.
type Place = (
    *mut hipGraphNode_t,
    hipGraph_t,
    *const hipGraphNode_t,
    usize,
);

/// # Safety
/// `node` must be null or have room for a handle, and `dependencies` null or `count` elements.
unsafe fn add_with(
    name: &'static str,
    (node, graph, dependencies, count): Place,
    add: impl FnOnce(Call<'_>, &Graph, &[u64]) -> Result<u64>,
) -> hipError_t {
    entry(name, (graph, count), |call| {
        not_null(node, "pointer for the result")?;
        let graph = Graph::get(handle(graph))?;
        // SAFETY: the caller's promise.
        let dependencies = unsafe { node_list(dependencies, count) }?;
        let added = add(call, &graph, dependencies)?;
        // SAFETY: the caller's promise, and the list is no longer in use.
        unsafe { node.write(pointer(added)) };
        Ok(())
    })
}

/// # Safety
/// As for [`add_with`].
unsafe fn add_node(
    name: &'static str,
    place: Place,
    spec: impl FnOnce(Call<'_>) -> Result<Spec>,
) -> hipError_t {
    // SAFETY: the caller's promise.
    unsafe {
        add_with(name, place, |call, graph, dependencies| {
            graph.add(spec(call)?, dependencies)
        })
    }
}

fn set_node(
    name: &'static str,
    node: hipGraphNode_t,
    spec: impl FnOnce(Call<'_>) -> Result<Spec>,
) -> hipError_t {
    entry(name, node, |call| {
        Node::check(handle(node))?;
        Node::set(handle(node), spec(call)?)
    })
}

fn set_executable_node(
    name: &'static str,
    graph: hipGraphExec_t,
    node: hipGraphNode_t,
    spec: impl FnOnce(Call<'_>) -> Result<Spec>,
) -> hipError_t {
    set_executable_node_if(name, graph, node, |_, _| Ok(()), spec)
}

/// `admit` sees the node's body and the new one.
fn set_executable_node_if(
    name: &'static str,
    graph: hipGraphExec_t,
    node: hipGraphNode_t,
    admit: fn(&Body, &Body) -> Result<()>,
    spec: impl FnOnce(Call<'_>) -> Result<Spec>,
) -> hipError_t {
    entry(name, (graph, node), |call| {
        ExecutableGraph::resolve(call.thread, handle(graph))?.set_node(
            handle(node),
            spec(call)?,
            admit,
        )
    })
}

/// Refuses to move an end of a node from one device's memory to another's.
fn check_same_device(old: End, new: End) -> Result<()> {
    match (old.device(), new.device()) {
        (Some(old), Some(new)) if old != new && abi::rules().graphs.checks_nodes => {
            bail!(
                hipErrorInvalidValue,
                "the node's memory must stay on its device"
            )
        }
        _ => Ok(()),
    }
}

/// Stores what `read` gives of a node, which must be of type `kind`.
fn get_node<T>(
    name: &'static str,
    (node, kind): (hipGraphNode_t, NodeKind),
    result: Option<&mut T>,
    read: impl FnOnce(&mut NodeData<'_>) -> Option<T>,
) -> hipError_t {
    entry(name, node, |_| {
        let result = required(result)?;
        Node::with(handle(node), |mut node| {
            node.spec.body.check_kind(kind)?;
            *result = read(&mut node).ok_or_else(|| {
                error!(
                    hipErrorInvalidValue,
                    "an empty copy is read in the form in which it was given"
                )
            })?;
            Ok(())
        })
    })
}
