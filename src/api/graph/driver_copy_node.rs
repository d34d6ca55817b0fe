//! Copy nodes whose parameters are in the driver's form.

use std::ptr;

use super::copy_node::{node_of, parameters_of, read};
use super::{Spec, add_node, get_node, set_executable_node, set_node};
use crate::abi::{self, *};
use crate::api::copy_description::Description;
use crate::api::given;
use crate::runtime::graph::{Body, NodeData, NodeKind};
use crate::runtime::{Command, Result};

fn driver_spec(parameters: Option<&HIP_MEMCPY3D>) -> Result<Spec> {
    let all = given(parameters)?;
    node_of(Description::of_driver_form(all)?.job()?, |job| {
        let plain = parameters_of(job);
        let from_base = |memory: hipPitchedPtr, end: HIP_MEMCPY3D_END| {
            let is_on_host = end.memoryType == abi::rules().memory_types.host;
            let ptr = if is_on_host { end.host } else { end.device };
            hipPitchedPtr { ptr, ..memory }
        };
        hipMemcpy3DParms {
            srcPos: all.src.position,
            srcPtr: from_base(plain.srcPtr, all.src),
            dstPos: all.dst.position,
            dstPtr: from_base(plain.dstPtr, all.dst),
            ..plain
        }
    })
}

fn driver_read(node: &mut NodeData) -> Option<HIP_MEMCPY3D> {
    let all = read(node)?;
    let Body::Command(Command::Copy(job)) = &node.spec.body else {
        return None;
    };
    let types = &abi::rules().memory_types;
    let end = |memory: hipPitchedPtr, position, is_on_device| HIP_MEMCPY3D_END {
        position,
        level: 0,
        memoryType: if is_on_device {
            types.device
        } else {
            types.host
        },
        host: if is_on_device {
            ptr::null_mut()
        } else {
            memory.ptr
        },
        device: if is_on_device {
            memory.ptr
        } else {
            ptr::null_mut()
        },
        array: ptr::null_mut(),
        pitch: memory.pitch,
        height: memory.ysize,
    };
    let (src, dst) = (
        end(all.srcPtr, all.srcPos, job.from.is_on_device()),
        end(all.dstPtr, all.dstPos, job.to.is_on_device()),
    );
    Some(HIP_MEMCPY3D {
        src,
        dst,
        extent: all.extent,
    })
}

/// Adds a driver-style copy node.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvGraphAddMemcpyNode(
    node: Option<&mut hipGraphNode_t>,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&HIP_MEMCPY3D>,
    _context: hipCtx_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipDrvGraphAddMemcpyNode",
            (node, graph, dependencies, count),
            |_| driver_spec(parameters),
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
        |_| driver_spec(parameters),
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
