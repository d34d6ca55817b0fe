//! Copy nodes whose parameters are in the driver's form.

use std::ptr;

use super::copy_node::{check_not_empty, node_of, read};
use super::{Spec, add_node, get_node, set_executable_node, set_node, stated, with_stated};
use crate::abi::{self, *};
use crate::api::copy_description::Description;
use crate::api::{given, not_null};
use crate::runtime::graph::{Body, NodeData, NodeKind};
use crate::runtime::{Command, Result};

fn driver_spec(parameters: Option<&HIP_MEMCPY3D>) -> Result<Spec> {
    let all = given(parameters)?;
    let job = Description::of_driver_form(all)?.job()?;
    check_not_empty(all.extent)?;
    Ok(with_stated(node_of(job), *all))
}

fn driver_read(node: &mut NodeData<'_>) -> Option<HIP_MEMCPY3D> {
    stated(node).or_else(|| in_driver_form(node))
}

/// For a node that was given in another form.
fn in_driver_form(node: &mut NodeData<'_>) -> Option<HIP_MEMCPY3D> {
    let all = read(node)?;
    let Body::Command(Command::Copy(job)) = &node.spec.body else {
        return None;
    };
    let (types, null) = (&abi::rules().memory_types, ptr::null_mut());
    let end = |array: hipArray_t, memory: hipPitchedPtr, position: hipPos, is_on_device| {
        let (memoryType, host, device, unit) = match (array.is_null(), is_on_device) {
            (false, _) => (types.array, null, null, job.texel_bytes()),
            (true, true) => (types.device, null, memory.ptr, 1),
            (true, false) => (types.host, memory.ptr, null, 1),
        };
        HIP_MEMCPY3D_END {
            position: hipPos {
                x: position.x * unit,
                ..position
            },
            level: 0,
            memoryType,
            host,
            device,
            array,
            pitch: memory.pitch,
            height: memory.ysize,
        }
    };
    Some(HIP_MEMCPY3D {
        src: end(
            all.srcArray,
            all.srcPtr,
            all.srcPos,
            job.from.is_on_device(),
        ),
        dst: end(all.dstArray, all.dstPtr, all.dstPos, job.to.is_on_device()),
        extent: hipExtent {
            width: job.extent.width,
            ..all.extent
        },
    })
}

/// Adds a driver-style copy node.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvGraphAddMemcpyNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&HIP_MEMCPY3D>,
    context: hipCtx_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipDrvGraphAddMemcpyNode",
            (node, graph, dependencies, count),
            |_| {
                not_null(context, "context")?;
                driver_spec(parameters)
            },
        )
    }
}

/// Changes a driver-style copy node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDrvGraphMemcpyNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&HIP_MEMCPY3D>,
) -> hipError_t {
    set_node("hipDrvGraphMemcpyNodeSetParams", node, |_| {
        driver_spec(parameters)
    })
}

/// Changes a driver-style copy node for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDrvGraphExecMemcpyNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&HIP_MEMCPY3D>,
    _context: hipCtx_t,
) -> hipError_t {
    set_executable_node(
        "hipDrvGraphExecMemcpyNodeSetParams",
        executable,
        node,
        |_| {
            driver_spec(parameters)
                .map_err(|error| error.with_code(hipError_t::hipErrorInvalidValue))
        },
    )
}

/// The parameters of a copy node, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDrvGraphMemcpyNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut HIP_MEMCPY3D>,
) -> hipError_t {
    get_node(
        "hipDrvGraphMemcpyNodeGetParams",
        (node, NodeKind::Copy),
        parameters,
        driver_read,
    )
}
