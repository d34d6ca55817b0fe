//! Copy nodes whose parameters are in the driver's form.

use std::mem::MaybeUninit;
use std::ptr;

use super::copy_node::{direction, one_row, read, spec};
use super::{Spec, add_node, get_node, set_executable_node, set_node};
use crate::abi::hipMemcpyKind::hipMemcpyDefault;
use crate::abi::*;
use crate::api::given;
use crate::runtime::graph::{Body, NodeData, NodeKind};
use crate::runtime::{Command, Result, bail};

const HOST_MEMORY: u32 = 1;
const DEVICE_MEMORY: u32 = 2;
const ARRAY_MEMORY: u32 = 10;
const UNIFIED_MEMORY: u32 = 11;

fn driver_spec(parameters: Option<&HIP_MEMCPY3D>) -> Result<Spec> {
    let HIP_MEMCPY3D { src, dst, extent } = *given(parameters)?;
    let memory = |end: HIP_MEMCPY3D_END| {
        let ptr = match end.memoryType {
            HOST_MEMORY => end.host,
            DEVICE_MEMORY | UNIFIED_MEMORY => end.device,
            ARRAY_MEMORY => bail!(
                hipErrorNotSupported,
                "copy nodes of arrays are not implemented"
            ),
            other => bail!(hipErrorInvalidValue, "{other} is not a type of memory"),
        };
        // One row needs no pitch.
        let pitch = if end.pitch == 0 {
            end.position.x.saturating_add(extent.width)
        } else {
            end.pitch
        };
        Ok(hipPitchedPtr {
            ptr,
            pitch,
            xsize: extent.width,
            ysize: end.height,
        })
    };
    let kind = match (src.memoryType, dst.memoryType) {
        (UNIFIED_MEMORY, _) | (_, UNIFIED_MEMORY) => hipMemcpyDefault,
        (from, to) => direction(from == DEVICE_MEMORY, to == DEVICE_MEMORY),
    };
    spec(Some(&hipMemcpy3DParms {
        srcPos: src.position,
        srcPtr: memory(src)?,
        dstPos: dst.position,
        dstPtr: memory(dst)?,
        extent,
        ..one_row(0, 0, 0, MaybeUninit::new(kind))
    }))
}

fn driver_read(node: &mut NodeData) -> Option<HIP_MEMCPY3D> {
    let all = read(node)?;
    let Body::Command(Command::Copy { to, from }) = &node.spec.body else {
        return None;
    };
    let end = |memory: hipPitchedPtr, position, is_on_device| HIP_MEMCPY3D_END {
        position,
        level: 0,
        memoryType: if is_on_device {
            DEVICE_MEMORY
        } else {
            HOST_MEMORY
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
        end(all.srcPtr, all.srcPos, from.is_on_device()),
        end(all.dstPtr, all.dstPos, to.is_on_device()),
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
