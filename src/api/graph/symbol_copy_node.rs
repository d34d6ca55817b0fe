//! Nodes that copy to or from a variable.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::copy_node::{Row, for_executable};
use super::{Spec, add_node, check_same_device, set_executable_node_if, set_node};
use crate::abi::hipMemcpyKind::*;
use crate::abi::{self, *};
use crate::api::entry::Call;
use crate::api::symbol::{Other, copy_addresses};
use crate::runtime::copy::CopyJob;
use crate::runtime::graph::Body;
use crate::runtime::{Command, Result, bail, registry};

/// A copy to or from a variable, as the program gave it.
#[derive(Clone, Copy)]
struct SymbolCopy {
    symbol: *const c_void,
    other: Other,
    size: usize,
    offset: usize,
    kind: MaybeUninit<hipMemcpyKind>,
}

impl SymbolCopy {
    fn find(self, call: Call<'_>) -> Result<(Row, Option<CopyJob>)> {
        let Self { size, kind, .. } = self;
        let any = hipMemcpyDefault as usize;
        let (to, from) = copy_addresses(call, (self.symbol, self.other, size, self.offset), any)?;
        let row = Row {
            to,
            from,
            size,
            kind,
        };
        Ok((row, row.job(any)?))
    }

    /// A new node takes any direction.
    fn new_node(self, call: Call<'_>) -> Result<Spec> {
        self.find(call)
            .map(|(row, job)| row.node(self.other.form(), job))
    }

    fn changed_node(self, call: Call<'_>) -> Result<Spec> {
        let (row, Some(job)) = self.find(call)? else {
            bail!(hipErrorInvalidValue, "the copy is empty");
        };
        let (other, across, code) = match self.other {
            Other::From(_) => (
                job.from,
                hipMemcpyHostToDevice,
                hipError_t::hipErrorInvalidValue,
            ),
            Other::To(_) => (
                job.to,
                hipMemcpyDeviceToHost,
                hipError_t::hipErrorInvalidMemcpyDirection,
            ),
        };
        if registry::variable(other.address, call.device()).is_ok() {
            bail!(hipErrorInvalidValue, "both ends are names of variables");
        }
        let fits = match hipMemcpyKind::from_repr(abi::raw(self.kind)) {
            Some(hipMemcpyDefault) => true,
            Some(hipMemcpyDeviceToDevice | hipMemcpyDeviceToDeviceNoCU) => !other.is_pageable(),
            Some(kind) => kind == across && !other.is_on_device(),
            None => !other.is_pageable() && !other.is_on_device(),
        };
        if !fits {
            bail!({ code }, "the direction does not fit the memory");
        }
        Ok(row.node(self.other.form(), Some(job)))
    }
}

fn admit_symbol_update(old: &Body, new: &Body) -> Result<()> {
    let (Body::Command(Command::Copy(old)), Body::Command(Command::Copy(new))) = (old, new) else {
        return Ok(());
    };
    check_same_device(old.to, new.to)?;
    check_same_device(old.from, new.from)
}

/// Adds a node that copies to a variable.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemcpyNodeToSymbol(
    node: *mut hipGraphNode_t,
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
            |call| {
                SymbolCopy {
                    symbol,
                    other: Other::From(from),
                    size,
                    offset,
                    kind,
                }
                .new_node(call)
            },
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
        SymbolCopy {
            symbol,
            other: Other::From(from),
            size,
            offset,
            kind,
        }
        .changed_node(call)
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
    set_executable_node_if(
        "hipGraphExecMemcpyNodeSetParamsToSymbol",
        executable,
        node,
        admit_symbol_update,
        |call| {
            for_executable(
                SymbolCopy {
                    symbol,
                    other: Other::From(from),
                    size,
                    offset,
                    kind,
                }
                .changed_node(call),
            )
        },
    )
}

/// Adds a node that copies from a variable.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemcpyNodeFromSymbol(
    node: *mut hipGraphNode_t,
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
            |call| {
                SymbolCopy {
                    symbol,
                    other: Other::To(to),
                    size,
                    offset,
                    kind,
                }
                .new_node(call)
            },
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
        SymbolCopy {
            symbol,
            other: Other::To(to),
            size,
            offset,
            kind,
        }
        .changed_node(call)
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
    set_executable_node_if(
        "hipGraphExecMemcpyNodeSetParamsFromSymbol",
        executable,
        node,
        admit_symbol_update,
        |call| {
            for_executable(
                SymbolCopy {
                    symbol,
                    other: Other::To(to),
                    size,
                    offset,
                    kind,
                }
                .changed_node(call),
            )
        },
    )
}
