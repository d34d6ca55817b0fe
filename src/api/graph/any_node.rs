//! The calls that take a node of any type.

use super::{
    Spec, add_node, copy_node, fill_node, kernel_node, memory_node, other_nodes, semaphore_node,
    set_executable_node, set_node,
};
use crate::abi::hipGraphNodeType::*;
use crate::abi::{self, *};
use crate::api::entry::Call;
use crate::api::given;
use crate::runtime::graph::{Body, NodeKind};
use crate::runtime::{Result, bail};

/// # Safety
/// The member for the type of `parameters` must be as that type's own call needs it.
unsafe fn spec(call: Call<'_>, parameters: Option<&hipGraphNodeParams>) -> Result<Spec> {
    let hipGraphNodeParams { r#type, of, .. } = given(parameters)?;
    let number = abi::raw(*r#type);
    // SAFETY: the caller's promise.
    unsafe {
        match hipGraphNodeType::from_repr(number) {
            Some(hipGraphNodeTypeKernel) if of.kernel.func.is_null() => {
                let code = abi::rules().graphs.no_generic_function;
                bail!({ code }, "the function is null")
            }
            Some(hipGraphNodeTypeKernel) => kernel_node::spec(call, Some(&of.kernel)),
            Some(hipGraphNodeTypeMemcpy) => copy_node::spec(Some(&of.memcpy.copyParams)),
            Some(hipGraphNodeTypeMemset) => fill_node::spec(Some(&of.memset)),
            Some(hipGraphNodeTypeHost) => other_nodes::host_spec(Some(&of.host)),
            Some(hipGraphNodeTypeGraph) => other_nodes::child_spec(of.graph),
            Some(hipGraphNodeTypeEmpty) => Ok(Body::Idle(NodeKind::Empty).into()),
            Some(hipGraphNodeTypeWaitEvent) => other_nodes::wait_spec(of.event),
            Some(hipGraphNodeTypeEventRecord) => other_nodes::record_spec(of.event),
            Some(hipGraphNodeTypeMemAlloc | hipGraphNodeTypeMemFree) => {
                bail!(
                    hipErrorNotSupported,
                    "a node that allocates or frees cannot be changed"
                )
            }
            Some(hipGraphNodeTypeExtSemaphoreSignal) => {
                semaphore_node::signal_spec(Some(&of.extSemSignal))
            }
            Some(hipGraphNodeTypeExtSemaphoreWait) => {
                semaphore_node::wait_spec(Some(&of.extSemWait))
            }
            _ => bail!(
                hipErrorInvalidValue,
                "the parameters cannot have type {number}"
            ),
        }
    }
}

/// # Safety
/// As for [`spec`].
unsafe fn change(call: Call<'_>, parameters: Option<&hipGraphNodeParams>) -> Result<Spec> {
    // SAFETY: the caller's promise.
    let spec = unsafe { spec(call, parameters) }?;
    let of = &given(parameters)?.of;
    match spec.body.kind() {
        NodeKind::Empty => bail!(hipErrorInvalidValue, "an empty node has no parameters"),
        // SAFETY: the node's type is that of the parameters, and names their member.
        NodeKind::Copy => copy_node::check_not_empty(unsafe { of.memcpy.copyParams.extent })?,
        NodeKind::Host if abi::rules().graphs.generic_host_node_needs_data => {
            // SAFETY: as above.
            other_nodes::check_data(unsafe { &of.host })?
        }
        _ => {}
    }
    Ok(spec)
}

/// Adds a node of the type that `parameters` have.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&mut hipGraphNodeParams>,
) -> hipError_t {
    let (name, place) = ("hipGraphAddNode", (node, graph, dependencies, count));
    let kind = parameters
        .as_ref()
        .and_then(|given| hipGraphNodeType::from_repr(abi::raw(given.r#type)));
    // SAFETY: the call's contract.
    unsafe {
        match (kind, parameters) {
            (Some(hipGraphNodeTypeMemAlloc), Some(given)) => {
                memory_node::add_allocation(name, place, Some(&mut given.of.alloc))
            }
            (Some(hipGraphNodeTypeMemFree), Some(given)) => {
                memory_node::add_free(name, place, given.of.free, false)
            }
            (Some(hipGraphNodeTypeExtSemaphoreSignal | hipGraphNodeTypeExtSemaphoreWait), _) => {
                add_node(name, place, |_| {
                    bail!(
                        hipErrorNotSupported,
                        "only its own call adds a semaphore node"
                    )
                })
            }
            (_, given) => add_node(name, place, |call| spec(call, given.as_deref())),
        }
    }
}

/// Changes a node, whose type `parameters` must have.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipGraphNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        set_node("hipGraphNodeSetParams", node, |call| {
            change(call, parameters)
        })
    }
}

/// Changes a node for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphExecNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipGraphNodeParams>,
) -> hipError_t {
    set_executable_node("hipGraphExecNodeSetParams", executable, node, |call| {
        // SAFETY: the call's contract.
        let spec = unsafe { change(call, parameters) };
        match abi::rules().graphs.checks_generic_updates {
            true => copy_node::for_executable(spec),
            false => spec.map(|spec| Spec {
                may_change_direction: true,
                ..spec
            }),
        }
    })
}
