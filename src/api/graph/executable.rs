//! Instantiating, launching and updating.

use std::ffi::{c_char, c_uint, c_ulonglong};
use std::ptr;

use super::stream_of;
use crate::abi::hipGraphExecUpdateResult::*;
use crate::abi::*;
use crate::api::entry::{Call, entry};
use crate::api::{handle, per_thread, pointer, required, store_if_wanted};
use crate::runtime::graph::{ExecutableGraph, Graph, Mismatch, MismatchKind};
use crate::runtime::{Object, Result, bail};

const ALL_FLAGS: c_ulonglong = hipGraphInstantiateFlagAutoFreeOnLaunch
    | hipGraphInstantiateFlagUseNodePriority
    | hipGraphInstantiateFlagUpload
    | hipGraphInstantiateFlagDeviceLaunch;

fn instantiate(
    call: Call<'_>,
    executable: Option<&mut hipGraphExec_t>,
    graph: hipGraph_t,
    flags: c_ulonglong,
    allowed: c_ulonglong,
) -> Result<()> {
    let (executable, graph) = (required(executable)?, Graph::get(handle(graph))?);
    if flags & !allowed != 0 || flags.count_ones() > 1 {
        bail!(
            hipErrorInvalidValue,
            "{flags:#x} has several flags, or one that this call does not take"
        );
    }
    *executable = pointer(ExecutableGraph::create(call.device(), graph.plan(), flags)?);
    Ok(())
}

/// Compiles a graph as it is now. `log` gets the cause of a failure, if it is not null.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphInstantiate(
    executable: Option<&mut hipGraphExec_t>,
    graph: hipGraph_t,
    failed_node: Option<&mut hipGraphNode_t>,
    log: *mut c_char,
    log_size: usize,
) -> hipError_t {
    entry("hipGraphInstantiate", graph, |call| {
        instantiate(call, executable, graph, 0, 0).inspect_err(|error| {
            store_if_wanted(failed_node, ptr::null_mut());
            // SAFETY: the call's contract.
            let _ =
                unsafe { crate::api::store_text(error.cause().unwrap_or_default(), log, log_size) };
        })
    })
}

/// Compiles a graph as it is now.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphInstantiateWithFlags(
    executable: Option<&mut hipGraphExec_t>,
    graph: hipGraph_t,
    flags: c_ulonglong,
) -> hipError_t {
    entry("hipGraphInstantiateWithFlags", (graph, flags), |call| {
        instantiate(
            call,
            executable,
            graph,
            flags,
            rules().graphs.instantiate_flags,
        )
    })
}

/// Compiles a graph as it is now. That leaves nothing to upload.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphInstantiateWithParams(
    executable: Option<&mut hipGraphExec_t>,
    graph: hipGraph_t,
    parameters: Option<&mut hipGraphInstantiateParams>,
) -> hipError_t {
    entry("hipGraphInstantiateWithParams", graph, |call| {
        let (executable, parameters) = (required(executable)?, required(parameters)?);
        Graph::get(handle(graph))?;
        parameters.result_out = 1;
        instantiate(call, Some(executable), graph, parameters.flags, ALL_FLAGS)?;
        (parameters.result_out, parameters.errNode_out) = (0, ptr::null_mut());
        Ok(())
    })
}

/// The flags that a graph was instantiated with.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecGetFlags(
    executable: hipGraphExec_t,
    flags: Option<&mut c_ulonglong>,
) -> hipError_t {
    entry("hipGraphExecGetFlags", executable, |_| {
        *required(flags)? = ExecutableGraph::get(handle(executable))?.flags;
        Ok(())
    })
}

/// Destroys an executable graph at once. Its launches still run.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecDestroy(executable: hipGraphExec_t) -> hipError_t {
    entry("hipGraphExecDestroy", executable, |_| {
        ExecutableGraph::destroy(handle(executable))
    })
}

/// Runs a graph in the order of `stream`, and behind its own earlier launches.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t) -> hipError_t {
    entry("hipGraphLaunch", (executable, stream), |call| {
        ExecutableGraph::resolve(call.thread, handle(executable))?
            .launch(&*stream_of(call, stream)?)
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphLaunch_spt(
    executable: hipGraphExec_t,
    stream: hipStream_t,
) -> hipError_t {
    hipGraphLaunch(executable, per_thread(stream))
}

/// Does now what an update has left for the next launch.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphUpload(executable: hipGraphExec_t, stream: hipStream_t) -> hipError_t {
    entry("hipGraphUpload", (executable, stream), |call| {
        let executable = ExecutableGraph::get(handle(executable))?;
        stream_of(call, stream)?;
        executable.upload()
    })
}

/// Gives later launches the parameters of `graph`, whose nodes must have the same types and edges.
/// A failure changes nothing.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecUpdate(
    executable: hipGraphExec_t,
    graph: hipGraph_t,
    failed_node: Option<&mut hipGraphNode_t>,
    outcome: Option<&mut hipGraphExecUpdateResult>,
) -> hipError_t {
    entry("hipGraphExecUpdate", (executable, graph), |_| {
        let (failed_node, outcome) = (required(failed_node)?, required(outcome)?);
        let (executable, graph) = (
            ExecutableGraph::get(handle(executable))?,
            Graph::get(handle(graph))?,
        );
        *outcome = hipGraphExecUpdateError;
        let Some(Mismatch { kind, node }) = executable.update(graph.plan())? else {
            *outcome = hipGraphExecUpdateSuccess;
            return Ok(());
        };
        if node != 0 || rules().graphs.checks_updates {
            *failed_node = pointer(node);
        }
        *outcome = match kind {
            MismatchKind::Topology => hipGraphExecUpdateErrorTopologyChanged,
            MismatchKind::NodeType => hipGraphExecUpdateErrorNodeTypeChanged,
            MismatchKind::Parameters => hipGraphExecUpdateErrorParametersChanged,
        };
        bail!(
            hipErrorGraphExecUpdateFailure,
            "{outcome:?} at node {node:#x}"
        )
    })
}

/// Has later launches run or skip a kernel, copy or fill node. Its edges hold either way.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeSetEnabled(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    is_enabled: c_uint,
) -> hipError_t {
    entry(
        "hipGraphNodeSetEnabled",
        (executable, node, is_enabled),
        |_| ExecutableGraph::get(handle(executable))?.set_enabled(handle(node), is_enabled),
    )
}

/// Whether launches run a kernel, copy or fill node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeGetEnabled(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    is_enabled: Option<&mut c_uint>,
) -> hipError_t {
    entry("hipGraphNodeGetEnabled", (executable, node), |_| {
        *required(is_enabled)? = ExecutableGraph::get(handle(executable))?.enabled(handle(node))?;
        Ok(())
    })
}
