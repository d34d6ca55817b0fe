//! Nodes that signal and wait for external semaphores.
//!
//! Only another API's driver can make a semaphore, and none can be imported. So the one valid node
//! is that of an empty list, which has nothing to do.

use std::ffi::c_uint;

use super::{Spec, add_node, get_node, set_executable_node, set_node, stated, with_stated};
use crate::abi::*;
use crate::api::given;
use crate::runtime::graph::{Body, NodeKind};
use crate::runtime::{Result, bail};

fn spec<T: Copy + 'static>(kind: NodeKind, count: c_uint, parameters: T) -> Result<Spec> {
    if count != 0 {
        bail!(
            hipErrorInvalidValue,
            "the node lists {count} semaphores, but none has been imported"
        );
    }
    Ok(with_stated(Body::Idle(kind).into(), parameters))
}

pub(super) fn signal_spec(
    parameters: Option<&hipExternalSemaphoreSignalNodeParams>,
) -> Result<Spec> {
    let all = given(parameters)?;
    spec(NodeKind::SignalSemaphores, all.numExtSems, *all)
}

pub(super) fn wait_spec(parameters: Option<&hipExternalSemaphoreWaitNodeParams>) -> Result<Spec> {
    let all = given(parameters)?;
    spec(NodeKind::WaitSemaphores, all.numExtSems, *all)
}

/// Adds a node that signals semaphores.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddExternalSemaphoresSignalNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&hipExternalSemaphoreSignalNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddExternalSemaphoresSignalNode",
            (node, graph, dependencies, count),
            |_| signal_spec(parameters),
        )
    }
}

/// Changes a node that signals semaphores.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExternalSemaphoresSignalNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipExternalSemaphoreSignalNodeParams>,
) -> hipError_t {
    set_node(
        "hipGraphExternalSemaphoresSignalNodeSetParams",
        node,
        |_| signal_spec(parameters),
    )
}

/// Changes a node that signals semaphores for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecExternalSemaphoresSignalNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipExternalSemaphoreSignalNodeParams>,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecExternalSemaphoresSignalNodeSetParams",
        executable,
        node,
        |_| signal_spec(parameters),
    )
}

/// The parameters of a node that signals semaphores.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExternalSemaphoresSignalNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipExternalSemaphoreSignalNodeParams>,
) -> hipError_t {
    get_node(
        "hipGraphExternalSemaphoresSignalNodeGetParams",
        (node, NodeKind::SignalSemaphores),
        parameters,
        |node| stated(node),
    )
}

/// Adds a node that waits for semaphores.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddExternalSemaphoresWaitNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&hipExternalSemaphoreWaitNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddExternalSemaphoresWaitNode",
            (node, graph, dependencies, count),
            |_| wait_spec(parameters),
        )
    }
}

/// Changes a node that waits for semaphores.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExternalSemaphoresWaitNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipExternalSemaphoreWaitNodeParams>,
) -> hipError_t {
    set_node("hipGraphExternalSemaphoresWaitNodeSetParams", node, |_| {
        wait_spec(parameters)
    })
}

/// Changes a node that waits for semaphores for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecExternalSemaphoresWaitNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipExternalSemaphoreWaitNodeParams>,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecExternalSemaphoresWaitNodeSetParams",
        executable,
        node,
        |_| wait_spec(parameters),
    )
}

/// The parameters of a node that waits for semaphores.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExternalSemaphoresWaitNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipExternalSemaphoreWaitNodeParams>,
) -> hipError_t {
    get_node(
        "hipGraphExternalSemaphoresWaitNodeGetParams",
        (node, NodeKind::WaitSemaphores),
        parameters,
        |node| stated(node),
    )
}
