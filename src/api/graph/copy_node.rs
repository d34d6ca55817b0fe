//! Copy nodes. Those of more than one row, and those of arrays, are not implemented.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use super::{
    Spec, add_node, get_node, set_executable_node, set_node, spec_of, stated, with_stated,
};
use crate::abi::hipMemcpyKind::*;
use crate::abi::{self, *};
use crate::api::copy::ends;
use crate::api::entry::Call;
use crate::api::symbol::{Other, copy_addresses};
use crate::api::{given, pointer};
use crate::runtime::graph::{Body, NodeData, NodeKind};
use crate::runtime::{Command, Result, bail, error};

fn linear(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> Result<Spec> {
    if size == 0 || ptr::eq(to, from) {
        bail!(
            hipErrorInvalidValue,
            "the copy is empty, or from a place to itself"
        );
    }
    if hipMemcpyKind::from_repr(abi::raw(kind)).is_none() {
        bail!(
            hipErrorInvalidMemcpyDirection,
            "{} is not a direction",
            abi::raw(kind)
        );
    }
    let (to_end, from_end) = ends(to, from, size, abi::raw(kind))?;
    Ok(with_stated(
        spec_of(Command::Copy {
            to: to_end,
            from: from_end,
        }),
        one_row(to.addr(), from.addr(), size, kind),
    ))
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

pub(super) fn one_row(
    to: usize,
    from: usize,
    width: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipMemcpy3DParms {
    let row = |address| hipPitchedPtr {
        ptr: pointer(address),
        pitch: width,
        xsize: width,
        ysize: 1,
    };
    hipMemcpy3DParms {
        srcArray: ptr::null_mut(),
        srcPos: hipPos::default(),
        srcPtr: row(from),
        dstArray: ptr::null_mut(),
        dstPos: hipPos::default(),
        dstPtr: row(to),
        extent: hipExtent {
            width,
            height: 1,
            depth: 1,
        },
        kind,
    }
}

/// Where `width` bytes at `position` start.
fn row_start(memory: hipPitchedPtr, position: hipPos, width: usize) -> Result<*mut c_void> {
    if memory.ptr.is_null() {
        bail!(hipErrorInvalidValue, "an end of the copy is null");
    }
    if memory.pitch == 0 {
        bail!(hipErrorInvalidPitchValue, "a pitch is 0");
    }
    let start = || {
        position
            .x
            .checked_add(width)
            .filter(|&end| end <= memory.pitch)?;
        let row = position
            .z
            .checked_mul(memory.ysize)?
            .checked_add(position.y)?;
        row.checked_mul(memory.pitch)?
            .checked_add(position.x)?
            .checked_add(memory.ptr.addr())
    };
    start().map(pointer).ok_or_else(|| {
        error!(
            hipErrorInvalidValue,
            "a row of the copy runs past its pitch"
        )
    })
}

pub(super) fn spec(parameters: Option<&hipMemcpy3DParms>) -> Result<Spec> {
    let all = given(parameters)?;
    let hipExtent {
        width,
        height,
        depth,
    } = all.extent;
    if !all.srcArray.is_null() || !all.dstArray.is_null() || height > 1 || depth > 1 {
        bail!(
            hipErrorNotSupported,
            "copy nodes of arrays or of several rows are not implemented"
        );
    }
    let (to, from) = (
        row_start(all.dstPtr, all.dstPos, width)?,
        row_start(all.srcPtr, all.srcPos, width)?,
    );
    Ok(with_stated(
        linear(to, from, width * height * depth, all.kind)?,
        *all,
    ))
}

pub(super) fn read(node: &mut NodeData) -> Option<hipMemcpy3DParms> {
    let Body::Command(Command::Copy { to, from }) = &node.spec.body else {
        return None;
    };
    let kind = MaybeUninit::new(direction(from.is_on_device(), to.is_on_device()));
    stated(node).or(Some(one_row(
        to.range().start,
        from.range().start,
        to.range().len(),
        kind,
    )))
}

pub(super) fn direction(from_device: bool, to_device: bool) -> hipMemcpyKind {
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
