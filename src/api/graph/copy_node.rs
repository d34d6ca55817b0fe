//! Nodes that copy between addresses or arrays.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use super::{
    Spec, add_node, get_node, set_executable_node, set_node, spec_of, stated, with_stated,
};
use crate::abi::hipMemcpyKind::*;
use crate::abi::{self, *};
use crate::api::copy;
use crate::api::copy_description::{Description, extent_of};
use crate::api::{given, pointer};
use crate::runtime::copy::{CopyJob, End};
use crate::runtime::graph::{Body, CopyForm, NodeData, NodeKind};
use crate::runtime::{Command, Result, bail};

/// The node for `job`, which does nothing if that is empty or from a place to itself.
pub(super) fn node_of(job: Option<CopyJob>) -> Spec {
    match job.filter(|job| !job.is_onto_itself()) {
        Some(job) => spec_of(Command::Copy(job)),
        None => Body::Idle(NodeKind::Copy).into(),
    }
}

pub(super) fn check_not_empty(extent: hipExtent) -> Result<()> {
    if extent_of(extent).is_none() && !abi::rules().graphs.takes_empty_shapes {
        bail!(hipErrorInvalidValue, "the copy is empty");
    }
    Ok(())
}

fn stated_node(job: Option<CopyJob>, form: CopyForm, parameters: hipMemcpy3DParms) -> Spec {
    Spec {
        copy: Some((form, abi::raw(parameters.kind))),
        ..with_stated(node_of(job), parameters)
    }
}

/// A linear copy, as the program gave it.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub to: *mut c_void,
    pub from: *const c_void,
    pub size: usize,
    pub kind: MaybeUninit<hipMemcpyKind>,
}

impl Row {
    /// With `kind` in place of its own direction.
    pub fn job(self, kind: usize) -> Result<Option<CopyJob>> {
        if self.to.is_null() || self.from.is_null() {
            bail!(hipErrorInvalidValue, "an end of the copy is null");
        } else if self.size == 0 && abi::rules().graphs.checks_nodes {
            bail!(hipErrorInvalidValue, "the copy is empty");
        }
        copy::linear(self.to, self.from, self.size, kind)
    }

    pub fn node(self, form: CopyForm, job: Option<CopyJob>) -> Spec {
        let stated = row_parameters(self.to.addr(), self.from.addr(), self.size, self.kind);
        stated_node(job, form, stated)
    }

    fn linear_node(self, checks_direction: bool) -> Result<Spec> {
        let kind = abi::raw(self.kind);
        // A number that is no direction is refused before the ends are.
        copy::said_to_be_on_device(kind)?;
        let job = self.job(kind)?;
        if let Some(job) = job.filter(|_| checks_direction) {
            copy::check_node_direction(&job, kind)?;
        }
        Ok(self.node(CopyForm::Linear, job))
    }

    fn new_node(self) -> Result<Spec> {
        self.linear_node(abi::rules().graphs.checks_nodes)
    }

    fn changed_node(self) -> Result<Spec> {
        if self.size == 0 || self.to.cast_const() == self.from {
            bail!(
                hipErrorInvalidValue,
                "the copy is empty, or from a place to itself"
            );
        }
        self.linear_node(true)
    }
}

/// A direction that is wrong is not the node's either, which an executable graph reports first.
pub(super) fn for_executable(spec: Result<Spec>) -> Result<Spec> {
    spec.map_err(|error| match error.code {
        hipError_t::hipErrorInvalidMemcpyDirection if abi::rules().graphs.checks_updates => {
            error.with_code(hipError_t::hipErrorInvalidValue)
        }
        _ => error,
    })
}

/// Parameters that describe a linear copy.
fn row_parameters(
    to: usize,
    from: usize,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipMemcpy3DParms {
    let (pitch, ysize) = if abi::rules().graphs.states_pitch_of_row {
        (size, 1)
    } else {
        (0, 0)
    };
    let memory = |address| hipPitchedPtr {
        ptr: pointer(address),
        pitch,
        xsize: pitch,
        ysize,
    };
    hipMemcpy3DParms {
        srcArray: ptr::null_mut(),
        srcPos: hipPos::default(),
        srcPtr: memory(from),
        dstArray: ptr::null_mut(),
        dstPos: hipPos::default(),
        dstPtr: memory(to),
        extent: hipExtent {
            width: size,
            height: 1,
            depth: 1,
        },
        kind,
    }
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
    Ok(stated_node(description.job()?, CopyForm::Shaped, *all))
}

fn changed_spec(parameters: Option<&hipMemcpy3DParms>) -> Result<Spec> {
    let spec = spec(parameters)?;
    check_not_empty(given(parameters)?.extent)?;
    Ok(spec)
}

pub(super) fn read(node: &mut NodeData<'_>) -> Option<hipMemcpy3DParms> {
    stated(node).or_else(|| match &node.spec.body {
        Body::Command(Command::Copy(job)) => Some(match node.spec.copy {
            Some((_, direction)) => {
                let kind = hipMemcpyKind::from_repr(direction).unwrap_or(hipMemcpyDefault);
                row_parameters(
                    job.to.address,
                    job.from.address,
                    job.extent.width,
                    MaybeUninit::new(kind),
                )
            }
            None => parameters_of(job),
        }),
        _ => None,
    })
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
    node: *mut hipGraphNode_t,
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
    set_node("hipGraphMemcpyNodeSetParams", node, |_| {
        changed_spec(parameters)
    })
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
        changed_spec(parameters).map_err(|error| error.with_code(hipError_t::hipErrorInvalidValue))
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
    node: *mut hipGraphNode_t,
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
            |_| {
                Row {
                    to,
                    from,
                    size,
                    kind,
                }
                .new_node()
            },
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
        Row {
            to,
            from,
            size,
            kind,
        }
        .changed_node()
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
        |_| {
            for_executable(
                Row {
                    to,
                    from,
                    size,
                    kind,
                }
                .changed_node(),
            )
        },
    )
}
