//! Making graphs, and their nodes and edges whatever those do.

use std::ffi::{c_char, c_uint};

use super::node_list;
use crate::abi::hipGraphNodeType::*;
use crate::abi::{self, *};
use crate::api::entry::entry;
use crate::api::{check_flags, handle, list_mut, path_of, pointer, required};
use crate::runtime::graph::{CopyForm, Graph, Node, NodeKind};
use crate::runtime::{Object, Result, bail, error};

/// Makes an empty graph. `flags` must be 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphCreate(graph: Option<&mut hipGraph_t>, flags: c_uint) -> hipError_t {
    entry("hipGraphCreate", flags, |_| {
        let graph = required(graph)?;
        check_flags(flags, 0)?;
        *graph = pointer(Graph::create()?.handle());
        Ok(())
    })
}

/// Destroys a graph and its nodes. Executable graphs made from it go on working.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphDestroy(graph: hipGraph_t) -> hipError_t {
    entry("hipGraphDestroy", graph, |_| Graph::destroy(handle(graph)))
}

/// Copies a graph, with its child graphs.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphClone(clone: Option<&mut hipGraph_t>, graph: hipGraph_t) -> hipError_t {
    entry("hipGraphClone", graph, |_| {
        let clone = required(clone)?;
        *clone = pointer(Graph::get(handle(graph))?.duplicate()?.handle());
        Ok(())
    })
}

/// The node of `clone` that was copied from `original`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeFindInClone(
    node: Option<&mut hipGraphNode_t>,
    original: hipGraphNode_t,
    clone: hipGraph_t,
) -> hipError_t {
    entry("hipGraphNodeFindInClone", (original, clone), |_| {
        let node = required(node)?;
        Node::check(handle(original))?;
        *node = pointer(Graph::get(handle(clone))?.copy_of(handle(original))?);
        Ok(())
    })
}

/// Removes a node and its edges.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphDestroyNode(node: hipGraphNode_t) -> hipError_t {
    entry("hipGraphDestroyNode", node, |_| Node::destroy(handle(node)))
}

/// A node's `hipGraphNodeType`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeGetType(
    node: hipGraphNode_t,
    kind: Option<&mut std::mem::MaybeUninit<hipGraphNodeType>>,
) -> hipError_t {
    /// HIP 5.2's `hipGraphNodeTypeMemcpy1D`, behind which come the types for variables.
    const EARLY_LINEAR_COPY: usize = 9;
    entry("hipGraphNodeGetType", node, |_| {
        let kind = required(kind)?;
        let (of_body, copy) = Node::with(handle(node), |node| {
            Ok((node.spec.body.kind(), node.spec.copy))
        })?;
        let own = match of_body {
            NodeKind::Kernel => hipGraphNodeTypeKernel,
            NodeKind::Copy => hipGraphNodeTypeMemcpy,
            NodeKind::Fill => hipGraphNodeTypeMemset,
            NodeKind::Host => hipGraphNodeTypeHost,
            NodeKind::Child => hipGraphNodeTypeGraph,
            NodeKind::Empty => hipGraphNodeTypeEmpty,
            NodeKind::EventWait => hipGraphNodeTypeWaitEvent,
            NodeKind::EventRecord => hipGraphNodeTypeEventRecord,
            NodeKind::Allocate => hipGraphNodeTypeMemAlloc,
            NodeKind::Free => hipGraphNodeTypeMemFree,
            NodeKind::SignalSemaphores => hipGraphNodeTypeExtSemaphoreSignal,
            NodeKind::WaitSemaphores => hipGraphNodeTypeExtSemaphoreWait,
            NodeKind::Values => hipGraphNodeTypeBatchMemOp,
        };
        let number = match copy.filter(|_| abi::rules().graphs.has_types_of_copies) {
            Some((CopyForm::Linear, _)) => EARLY_LINEAR_COPY,
            Some((CopyForm::FromSymbol, _)) => EARLY_LINEAR_COPY + 1,
            Some((CopyForm::ToSymbol, _)) => EARLY_LINEAR_COPY + 2,
            _ => own as usize + abi::rules().first_node_type,
        };
        kind.write(hipGraphNodeType::from_repr(number).unwrap_or(own));
        Ok(())
    })
}

type Edges = [(u64, u64)];

/// # Safety
/// `from` and `to` must each be null or have `count` elements.
unsafe fn change_edges(
    name: &'static str,
    (graph, from, to, count): (
        hipGraph_t,
        *const hipGraphNode_t,
        *const hipGraphNode_t,
        usize,
    ),
    change: fn(&Graph, &Edges) -> Result<()>,
) -> hipError_t {
    entry(name, (graph, count), |_| {
        let graph = Graph::get(handle(graph))?;
        // SAFETY: the caller's promise.
        let (from, to) = unsafe { (node_list(from, count)?, node_list(to, count)?) };
        change(
            &graph,
            &from
                .iter()
                .copied()
                .zip(to.iter().copied())
                .collect::<Vec<_>>(),
        )
    })
}

/// Has each node of `to` depend on the one of `from` at its index: all, or on an error none.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddDependencies(
    graph: hipGraph_t,
    from: *const hipGraphNode_t,
    to: *const hipGraphNode_t,
    count: usize,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        change_edges(
            "hipGraphAddDependencies",
            (graph, from, to, count),
            Graph::add_edges,
        )
    }
}

/// Undoes `hipGraphAddDependencies`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphRemoveDependencies(
    graph: hipGraph_t,
    from: *const hipGraphNode_t,
    to: *const hipGraphNode_t,
    count: usize,
) -> hipError_t {
    let name = "hipGraphRemoveDependencies";
    if abi::rules().graphs.needs_edge_arrays && (from.is_null() || to.is_null()) {
        return entry(name, (graph, count), |_| {
            bail!(hipErrorInvalidValue, "an array of nodes is null")
        });
    }
    // SAFETY: the call's contract.
    unsafe { change_edges(name, (graph, from, to, count), Graph::remove_edges) }
}

/// With a null `array`, gives how many `nodes` there are. Else fills its `room` elements, with null
/// where there is no node, and gives how many nodes it stored.
///
/// # Safety
/// `array` must be null or have `room` elements.
unsafe fn store_nodes(nodes: &[u64], array: *mut hipGraphNode_t, room: usize) -> Result<usize> {
    if array.is_null() {
        return Ok(nodes.len());
    }
    // SAFETY: the caller's promise.
    let array = unsafe { list_mut(array, room) }?;
    let padded = nodes.iter().copied().chain(std::iter::repeat(0));
    array
        .iter_mut()
        .zip(padded)
        .for_each(|(place, node)| *place = pointer(node));
    Ok(nodes.len().min(room))
}

/// # Safety
/// `array` must be null or have `*count` elements.
unsafe fn list_nodes(
    name: &'static str,
    (of, array, count): (u64, *mut hipGraphNode_t, Option<&mut usize>),
    nodes: fn(u64) -> Result<Vec<u64>>,
) -> hipError_t {
    entry(name, (pointer::<()>(of), array), |_| {
        let count = required(count)?;
        // SAFETY: the caller's promise.
        *count = unsafe { store_nodes(&nodes(of)?, array, *count) }?;
        Ok(())
    })
}

/// A graph's edges. With null arrays, it gives their count.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphGetEdges(
    graph: hipGraph_t,
    from: *mut hipGraphNode_t,
    to: *mut hipGraphNode_t,
    count: Option<&mut usize>,
) -> hipError_t {
    entry("hipGraphGetEdges", (graph, from, to), |_| {
        let count = required(count)?;
        if from.is_null() != to.is_null() {
            bail!(hipErrorInvalidValue, "only one of the arrays is null");
        }
        let (sources, targets): (Vec<_>, Vec<_>) =
            Graph::get(handle(graph))?.edges().into_iter().unzip();
        // SAFETY: the call's contract.
        *count =
            unsafe { store_nodes(&sources, from, *count).and(store_nodes(&targets, to, *count)) }?;
        Ok(())
    })
}

/// Writes a graph to a file in the DOT language. Any flag adds the nodes' parameters.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphDebugDotPrint(
    graph: hipGraph_t,
    path: *const c_char,
    flags: c_uint,
) -> hipError_t {
    entry("hipGraphDebugDotPrint", (graph, path, flags), |_| {
        // SAFETY: the call's contract.
        let path = unsafe { path_of(path) }?;
        let text = Graph::get(handle(graph))?
            .plan()
            .dot(flags != 0)
            .to_string();
        std::fs::write(path, text)
            .map_err(|cause| error!(hipErrorOperatingSystem, "cannot write {path:?}: {cause}"))
    })
}

/// A graph's nodes, each behind its dependencies, or in HIP 5.2 as they were added.
/// With a null array, it gives their count.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphGetNodes(
    graph: hipGraph_t,
    nodes: *mut hipGraphNode_t,
    count: Option<&mut usize>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        list_nodes("hipGraphGetNodes", (handle(graph), nodes, count), |graph| {
            let graph = Graph::get(graph)?;
            match abi::rules().graphs.sorts_nodes {
                true => graph.sorted_nodes(),
                false => Ok(graph.nodes()),
            }
        })
    }
}

/// The nodes that depend on no other. With a null array, it gives their count.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphGetRootNodes(
    graph: hipGraph_t,
    nodes: *mut hipGraphNode_t,
    count: Option<&mut usize>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        list_nodes(
            "hipGraphGetRootNodes",
            (handle(graph), nodes, count),
            |graph| Ok(Graph::get(graph)?.roots()),
        )
    }
}

/// The nodes that `node` depends on. With a null array, it gives their count.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphNodeGetDependencies(
    node: hipGraphNode_t,
    nodes: *mut hipGraphNode_t,
    count: Option<&mut usize>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        list_nodes(
            "hipGraphNodeGetDependencies",
            (handle(node), nodes, count),
            |node| Node::with(node, |node| Ok(node.dependencies.to_vec())),
        )
    }
}

/// The nodes that depend on `node`. With a null array, it gives their count.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphNodeGetDependentNodes(
    node: hipGraphNode_t,
    nodes: *mut hipGraphNode_t,
    count: Option<&mut usize>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        list_nodes(
            "hipGraphNodeGetDependentNodes",
            (handle(node), nodes, count),
            |node| Node::with(node, |node| Ok(node.dependents.to_vec())),
        )
    }
}
