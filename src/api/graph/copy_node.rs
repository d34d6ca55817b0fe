//! Copy nodes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::{
    Spec, add_node, get_node, set_executable_node, set_node, spec_of, stated, with_stated,
};
use crate::abi::hipMemcpyKind::*;
use crate::abi::{self, *};
use crate::api::copy;
use crate::api::copy_description::Description;
use crate::api::entry::Call;
use crate::api::symbol::{Other, copy_addresses};
use crate::api::{given, pointer};
use crate::runtime::copy::{CopyJob, End};
use crate::runtime::graph::{Body, NodeData, NodeKind};
use crate::runtime::{Command, Result, bail};

/// The node for `job`, which reads back as `stated`.
pub(super) fn node_of(
    job: Option<CopyJob>,
    stated: impl FnOnce(&CopyJob) -> hipMemcpy3DParms,
) -> Result<Spec> {
    let Some(job) = job.filter(|job| !job.is_onto_itself()) else {
        bail!(
            hipErrorInvalidValue,
            "the copy is empty, or from a place to itself"
        );
    };
    Ok(with_stated(spec_of(Command::Copy(job)), stated(&job)))
}

/// Nodes refuse an unknown direction on every ABI.
fn check_kind(kind: MaybeUninit<hipMemcpyKind>) -> Result<()> {
    let kind = abi::raw(kind);
    if hipMemcpyKind::from_repr(kind).is_none() {
        bail!(hipErrorInvalidMemcpyDirection, "{kind} is not a direction");
    }
    Ok(())
}

fn linear(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> Result<Spec> {
    check_kind(kind)?;
    node_of(copy::linear(to, from, size, abi::raw(kind))?, |job| {
        hipMemcpy3DParms {
            kind,
            ..parameters_of(job)
        }
    })
}

fn of_symbol(
    call: Call<'_>,
    symbol: *const c_void,
    other: Other,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> Result<Spec> {
    let (to, from) = copy_addresses(call, (symbol, other, size, offset), abi::raw(kind))?;
    linear(to, from, size, kind)
}

/// Parameters that describe `job`.
pub(super) fn parameters_of(job: &CopyJob) -> hipMemcpy3DParms {
    let fields = |end: End| {
        let (array, [x, y, z]) = end.in_array().unwrap_or_default();
        let [address, pitch, xsize, ysize] = match array {
            0 => [
                end.address,
                end.pitches.row,
                job.extent.width,
                end.pitches.slice / end.pitches.row,
            ],
            _ => [0; 4],
        };
        let memory = hipPitchedPtr {
            ptr: pointer(address),
            pitch,
            xsize,
            ysize,
        };
        (pointer(array), hipPos { x, y, z }, memory)
    };
    let ((srcArray, srcPos, srcPtr), (dstArray, dstPos, dstPtr)) =
        (fields(job.from), fields(job.to));
    hipMemcpy3DParms {
        srcArray,
        srcPos,
        srcPtr,
        dstArray,
        dstPos,
        dstPtr,
        extent: hipExtent {
            width: job.extent.width / job.texel_bytes(),
            height: job.extent.height,
            depth: job.extent.depth,
        },
        kind: MaybeUninit::new(direction(job.from.is_on_device(), job.to.is_on_device())),
    }
}

pub(super) fn spec(parameters: Option<&hipMemcpy3DParms>) -> Result<Spec> {
    let all = given(parameters)?;
    let description = Description::of_runtime_form(all)?;
    check_kind(all.kind)?;
    node_of(description.job()?, |_| *all)
}

pub(super) fn read(node: &mut NodeData) -> Option<hipMemcpy3DParms> {
    let Body::Command(Command::Copy(job)) = &node.spec.body else {
        return None;
    };
    stated(node).or(Some(parameters_of(job)))
}

fn direction(from_device: bool, to_device: bool) -> hipMemcpyKind {
    match (from_device, to_device) {
        (false, false) => hipMemcpyHostToHost,
        (false, true) => hipMemcpyHostToDevice,
        (true, false) => hipMemcpyDeviceToHost,
        (true, true) => hipMemcpyDeviceToDevice,
    }
}

/// Adds a copy node.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemcpyNode(
    node: Option<&mut hipGraphNode_t>,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&hipMemcpy3DParms>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddMemcpyNode",
            (node, graph, dependencies, count),
            |_| spec(parameters),
        )
    }
}

/// Changes a copy node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemcpyNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipMemcpy3DParms>,
) -> hipError_t {
    set_node("hipGraphMemcpyNodeSetParams", node, |_| spec(parameters))
}

/// Changes a copy node for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemcpyNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipMemcpy3DParms>,
) -> hipError_t {
    set_executable_node("hipGraphExecMemcpyNodeSetParams", executable, node, |_| {
        spec(parameters)
    })
}

/// The parameters of a copy node of any form.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemcpyNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipMemcpy3DParms>,
) -> hipError_t {
    get_node(
        "hipGraphMemcpyNodeGetParams",
        (node, NodeKind::Copy),
        parameters,
        read,
    )
}

/// Adds a linear copy node.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemcpyNode1D(
    node: Option<&mut hipGraphNode_t>,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddMemcpyNode1D",
            (node, graph, dependencies, count),
            |_| linear(to, from, size, kind),
        )
    }
}

/// Changes a linear copy node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemcpyNodeSetParams1D(
    node: hipGraphNode_t,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    set_node("hipGraphMemcpyNodeSetParams1D", node, |_| {
        linear(to, from, size, kind)
    })
}

/// Changes a linear copy node for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemcpyNodeSetParams1D(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecMemcpyNodeSetParams1D",
        executable,
        node,
        |_| linear(to, from, size, kind),
    )
}

/// Adds a node that copies to a variable.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemcpyNodeToSymbol(
    node: Option<&mut hipGraphNode_t>,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    symbol: *const c_void,
    from: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddMemcpyNodeToSymbol",
            (node, graph, dependencies, count),
            |call| of_symbol(call, symbol, Other::From(from), size, offset, kind),
        )
    }
}

/// Changes a node that copies to a variable.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemcpyNodeSetParamsToSymbol(
    node: hipGraphNode_t,
    symbol: *const c_void,
    from: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    set_node("hipGraphMemcpyNodeSetParamsToSymbol", node, |call| {
        of_symbol(call, symbol, Other::From(from), size, offset, kind)
    })
}

/// Changes a node that copies to a variable for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemcpyNodeSetParamsToSymbol(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    symbol: *const c_void,
    from: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecMemcpyNodeSetParamsToSymbol",
        executable,
        node,
        |call| of_symbol(call, symbol, Other::From(from), size, offset, kind),
    )
}

/// Adds a node that copies from a variable.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemcpyNodeFromSymbol(
    node: Option<&mut hipGraphNode_t>,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    to: *mut c_void,
    symbol: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddMemcpyNodeFromSymbol",
            (node, graph, dependencies, count),
            |call| of_symbol(call, symbol, Other::To(to), size, offset, kind),
        )
    }
}

/// Changes a node that copies from a variable.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemcpyNodeSetParamsFromSymbol(
    node: hipGraphNode_t,
    to: *mut c_void,
    symbol: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    set_node("hipGraphMemcpyNodeSetParamsFromSymbol", node, |call| {
        of_symbol(call, symbol, Other::To(to), size, offset, kind)
    })
}

/// Changes a node that copies from a variable for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecMemcpyNodeSetParamsFromSymbol(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    to: *mut c_void,
    symbol: *const c_void,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    set_executable_node(
        "hipGraphExecMemcpyNodeSetParamsFromSymbol",
        executable,
        node,
        |call| of_symbol(call, symbol, Other::To(to), size, offset, kind),
    )
}
