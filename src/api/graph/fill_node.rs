//! Fill nodes.

use std::ffi::c_void;

use super::{
    Spec, add_node, check_same_device, get_node, set_executable_node_if, set_node, spec_of, stated,
    with_stated,
};
use crate::abi::{self, *};
use crate::api::fill_shaped::Fill;
use crate::api::{given, pointer};
use crate::runtime::copy::FillJob;
use crate::runtime::graph::{Body, NodeData, NodeKind};
use crate::runtime::{Command, Pattern, Result, bail};

pub(super) fn spec(parameters: Option<&hipMemsetParams>) -> Result<Spec> {
    let all = given(parameters)?;
    let pattern = match all.elementSize {
        1 => Pattern::Byte(all.value as u8),
        2 => Pattern::Half(all.value as u16),
        4 => Pattern::Word(all.value),
        other => bail!(hipErrorInvalidValue, "an element cannot have {other} bytes"),
    };
    // One row needs no pitch.
    let pitch = match all.height {
        1 => all.width.saturating_mul(pattern.size()),
        _ => all.pitch,
    };
    let body = match Fill::plane(all.dst, pitch, pattern, all.width, all.height).job()? {
        Some(job) => spec_of(Command::Fill(job)),
        None if all.height != 0 && !abi::rules().graphs.checks_nodes => {
            Body::Idle(NodeKind::Fill).into()
        }
        None => bail!(hipErrorInvalidValue, "the fill is empty"),
    };
    Ok(with_stated(body, *all))
}

/// In an executable graph a fill stays on its device, and only one of a single row changes its size.
fn admit_update(old: &Body, new: &Body) -> Result<()> {
    let (Body::Command(Command::Fill(old)), Body::Command(Command::Fill(new))) = (old, new) else {
        return Ok(());
    };
    if abi::rules().graphs.keeps_fill_shape && !new.extent.is_one_row() && new.extent != old.extent
    {
        bail!(
            hipErrorInvalidValue,
            "a fill of several rows must keep its shape"
        );
    }
    check_same_device(old.to, new.to)
}

/// # Safety
/// `parameters` must be null, or the structure that this ABI's driver-style calls take.
unsafe fn driver_spec(parameters: *const c_void) -> Result<Spec> {
    // SAFETY: the caller's promise.
    unsafe {
        if abi::rules().has_one_fill_layout {
            return spec(parameters.cast::<hipMemsetParams>().as_ref());
        }
        let HIP_MEMSET_NODE_PARAMS {
            dst,
            pitch,
            value,
            elementSize,
            width,
            height,
        } = *given(parameters.cast::<HIP_MEMSET_NODE_PARAMS>().as_ref())?;
        spec(Some(&hipMemsetParams {
            dst,
            elementSize,
            height,
            pitch,
            value,
            width,
        }))
    }
}

/// The parameters have no depth, so a captured fill of several slices reads as its first.
fn read(node: &mut NodeData<'_>) -> Option<hipMemsetParams> {
    let Body::Command(Command::Fill(FillJob {
        to,
        extent,
        pattern,
    })) = node.spec.body
    else {
        return stated(node);
    };
    stated(node).or(Some(hipMemsetParams {
        dst: pointer(to.address),
        elementSize: pattern.size() as u32,
        height: extent.height,
        pitch: if extent.is_one_row() {
            0
        } else {
            to.pitches.row
        },
        value: pattern.value(),
        width: extent.width / pattern.size(),
    }))
}

/// Adds a fill node.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemsetNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&hipMemsetParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddMemsetNode",
            (node, graph, dependencies, count),
            |_| spec(parameters),
        )
    }
}

/// Changes a fill node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemsetNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipMemsetParams>,
) -> hipError_t {
    set_node("hipGraphMemsetNodeSetParams", node, |_| spec(parameters))
}

/// Changes a fill node for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemsetNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipMemsetParams>,
) -> hipError_t {
    set_executable_node_if(
        "hipGraphExecMemsetNodeSetParams",
        executable,
        node,
        admit_update,
        |_| spec(parameters),
    )
}

/// A fill node's parameters.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemsetNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipMemsetParams>,
) -> hipError_t {
    get_node(
        "hipGraphMemsetNodeGetParams",
        (node, NodeKind::Fill),
        parameters,
        read,
    )
}

/// Adds a fill node from a `hipMemsetParams`, or before ABI 7 a `HIP_MEMSET_NODE_PARAMS`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvGraphAddMemsetNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: *const c_void,
    _context: hipCtx_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipDrvGraphAddMemsetNode",
            (node, graph, dependencies, count),
            |_| driver_spec(parameters),
        )
    }
}

/// Changes a driver-style fill node for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvGraphExecMemsetNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: *const c_void,
    _context: hipCtx_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        set_executable_node_if(
            "hipDrvGraphExecMemsetNodeSetParams",
            executable,
            node,
            admit_update,
            |_| driver_spec(parameters),
        )
    }
}
