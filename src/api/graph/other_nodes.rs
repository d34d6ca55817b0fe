//! Host, empty, child, event and batch nodes.

use std::ptr;

use super::{
    Spec, Stated, add_node, get_node, set_executable_node, set_node, spec_of, stated, with_stated,
};
use crate::abi::*;
use crate::api::callback::host_function;
use crate::api::{given, handle, not_null, pointer, value};
use crate::runtime::graph::{Body, Graph, NodeData, NodeKind};
use crate::runtime::{Command, Event, HostCall, Object, Result, bail};

pub(super) fn host_spec(parameters: Option<&hipHostNodeParams>) -> Result<Spec> {
    let parameters = given(parameters)?;
    Ok(spec_of(Command::Host(host_function(
        parameters.r#fn,
        parameters.userData,
    )?)))
}

pub(super) fn check_data(parameters: &hipHostNodeParams) -> Result<()> {
    not_null(parameters.userData, "data")?;
    Ok(())
}

fn changed_host_spec(parameters: Option<&hipHostNodeParams>) -> Result<Spec> {
    if rules().graphs.host_node_needs_data {
        check_data(given(parameters)?)?;
    }
    host_spec(parameters)
}

fn read_host(node: &mut NodeData<'_>) -> Option<hipHostNodeParams> {
    let Body::Command(Command::Host(HostCall::Function { function, data })) = node.spec.body else {
        return None;
    };
    Some(hipHostNodeParams {
        r#fn: function,
        userData: pointer(data),
    })
}

pub(super) fn child_spec(child: hipGraph_t) -> Result<Spec> {
    Ok(Body::Child(Box::new(Graph::get(handle(child))?.plan())).into())
}

fn read_child(node: &mut NodeData<'_>) -> Option<hipGraph_t> {
    Some(pointer(node.child?.handle()))
}

fn event_of(event: hipEvent_t) -> Result<std::sync::Arc<Event>> {
    Event::get(handle(event)).map_err(|error| error.with_code(hipError_t::hipErrorInvalidValue))
}

pub(super) fn record_spec(event: hipEvent_t) -> Result<Spec> {
    Ok(spec_of(Command::Record {
        event: event_of(event)?,
        external: true,
    }))
}

pub(super) fn wait_spec(event: hipEvent_t) -> Result<Spec> {
    Ok(spec_of(Command::Wait {
        event: event_of(event)?,
        external: true,
    }))
}

fn read_event(node: &mut NodeData<'_>) -> Option<hipEvent_t> {
    let Body::Command(Command::Record { event, .. } | Command::Wait { event, .. }) =
        &node.spec.body
    else {
        return None;
    };
    Some(pointer(event.handle()))
}

/// # Safety
/// The array in `parameters` must be null or as long as they say.
unsafe fn batch_spec(parameters: Option<&hipBatchMemOpNodeParams>) -> Result<Spec> {
    let all = given(parameters)?;
    // SAFETY: the caller's promise.
    let operations = unsafe {
        match rules().graphs.checks_batches {
            true if all.ctx.is_null() => bail!(hipErrorInvalidValue, "the context is null"),
            true => value::batch(all.paramArray, all.count, all.flags),
            false => value::unchecked_batch(all.paramArray, all.count),
        }
    }?;
    Ok(with_stated(
        spec_of(Command::Values(operations)),
        (all.ctx, all.flags),
    ))
}

fn read_batch(node: &mut NodeData<'_>) -> Option<hipBatchMemOpNodeParams> {
    type Lent = Vec<Stated<hipStreamBatchMemOpParams>>;
    let (ctx, flags) = stated(node).unwrap_or((ptr::null_mut(), 0));
    let Body::Command(Command::Values(operations)) = &node.spec.body else {
        return None;
    };
    let lent: &mut Lent = node
        .lent
        .get_or_insert_with(|| Box::new(Lent::new()))
        .downcast_mut()?;
    lent.clear();
    lent.extend(operations.iter().map(value::restate).map(Stated));
    Some(hipBatchMemOpNodeParams {
        ctx,
        count: lent.len() as u32,
        paramArray: lent.as_mut_ptr().cast(),
        flags,
    })
}

/// Adds a node that only orders others.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddEmptyNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddEmptyNode",
            (node, graph, dependencies, count),
            |_| Ok(Body::Idle(NodeKind::Empty).into()),
        )
    }
}

/// Adds a node that calls a host function.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddHostNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&hipHostNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddHostNode",
            (node, graph, dependencies, count),
            |_| host_spec(parameters),
        )
    }
}

/// Changes a node that calls a host function.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphHostNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipHostNodeParams>,
) -> hipError_t {
    set_node("hipGraphHostNodeSetParams", node, |_| {
        changed_host_spec(parameters)
    })
}

/// Changes a node that calls a host function for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecHostNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipHostNodeParams>,
) -> hipError_t {
    set_executable_node("hipGraphExecHostNodeSetParams", executable, node, |_| {
        changed_host_spec(parameters)
    })
}

/// A host node's function and data.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphHostNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipHostNodeParams>,
) -> hipError_t {
    get_node(
        "hipGraphHostNodeGetParams",
        (node, NodeKind::Host),
        parameters,
        read_host,
    )
}

/// Adds a node that holds a copy of `child`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddChildGraphNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    child: hipGraph_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddChildGraphNode",
            (node, graph, dependencies, count),
            |_| child_spec(child),
        )
    }
}

/// Changes a child graph for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecChildGraphNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    child: hipGraph_t,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecChildGraphNodeSetParams",
        executable,
        node,
        |_| child_spec(child),
    )
}

/// The graph that a node holds. It belongs to the node, and may be edited.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphChildGraphNodeGetGraph(
    node: hipGraphNode_t,
    child: Option<&mut hipGraph_t>,
) -> hipError_t {
    get_node(
        "hipGraphChildGraphNodeGetGraph",
        (node, NodeKind::Child),
        child,
        read_child,
    )
}

/// Adds a node that records an event.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddEventRecordNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    event: hipEvent_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddEventRecordNode",
            (node, graph, dependencies, count),
            |_| record_spec(event),
        )
    }
}

/// Changes a node that records an event.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphEventRecordNodeSetEvent(
    node: hipGraphNode_t,
    event: hipEvent_t,
) -> hipError_t {
    set_node("hipGraphEventRecordNodeSetEvent", node, |_| {
        record_spec(event)
    })
}

/// Changes a node that records an event for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecEventRecordNodeSetEvent(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    event: hipEvent_t,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecEventRecordNodeSetEvent",
        executable,
        node,
        |_| record_spec(event),
    )
}

/// The event that a node records.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphEventRecordNodeGetEvent(
    node: hipGraphNode_t,
    event: Option<&mut hipEvent_t>,
) -> hipError_t {
    get_node(
        "hipGraphEventRecordNodeGetEvent",
        (node, NodeKind::EventRecord),
        event,
        read_event,
    )
}

/// Adds a node that waits for an event.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddEventWaitNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    event: hipEvent_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddEventWaitNode",
            (node, graph, dependencies, count),
            |_| wait_spec(event),
        )
    }
}

/// Changes a node that waits for an event.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphEventWaitNodeSetEvent(
    node: hipGraphNode_t,
    event: hipEvent_t,
) -> hipError_t {
    set_node("hipGraphEventWaitNodeSetEvent", node, |_| wait_spec(event))
}

/// Changes a node that waits for an event for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecEventWaitNodeSetEvent(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    event: hipEvent_t,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecEventWaitNodeSetEvent",
        executable,
        node,
        |_| wait_spec(event),
    )
}

/// The event that a node waits for.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphEventWaitNodeGetEvent(
    node: hipGraphNode_t,
    event: Option<&mut hipEvent_t>,
) -> hipError_t {
    get_node(
        "hipGraphEventWaitNodeGetEvent",
        (node, NodeKind::EventWait),
        event,
        read_event,
    )
}

/// Adds a node that waits for and writes values.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddBatchMemOpNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&hipBatchMemOpNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddBatchMemOpNode",
            (node, graph, dependencies, count),
            |_| batch_spec(parameters),
        )
    }
}

/// Changes a node that waits for and writes values.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphBatchMemOpNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipBatchMemOpNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        set_node("hipGraphBatchMemOpNodeSetParams", node, |_| {
            batch_spec(parameters)
        })
    }
}

/// Changes a node that waits for and writes values for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphExecBatchMemOpNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipBatchMemOpNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        set_executable_node(
            "hipGraphExecBatchMemOpNodeSetParams",
            executable,
            node,
            |_| batch_spec(parameters),
        )
    }
}

/// A batch node's parameters. The array belongs to the node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphBatchMemOpNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipBatchMemOpNodeParams>,
) -> hipError_t {
    get_node(
        "hipGraphBatchMemOpNodeGetParams",
        (node, NodeKind::Values),
        parameters,
        read_batch,
    )
}
