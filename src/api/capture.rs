//! Stream capture.

use std::ffi::{c_uint, c_ulonglong, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use super::entry::entry;
use super::graph::{node_list, stream_of, strict_node_list};
use super::{handle, per_thread, pointer, required, store_if_wanted};
use crate::abi::hipStreamCaptureMode::*;
use crate::abi::hipStreamCaptureStatus::*;
use crate::abi::{self, *};
use crate::runtime::capture::{self, CaptureMode};
use crate::runtime::graph::Graph;
use crate::runtime::{Object, Result, bail};

fn mode_of(number: usize) -> Result<CaptureMode> {
    Ok(match hipStreamCaptureMode::from_repr(number) {
        Some(hipStreamCaptureModeGlobal) => CaptureMode::Global,
        Some(hipStreamCaptureModeThreadLocal) => CaptureMode::ThreadLocal,
        Some(hipStreamCaptureModeRelaxed) => CaptureMode::Relaxed,
        None => bail!(hipErrorInvalidValue, "{number} is not a capture mode"),
    })
}

/// Has a stream's commands build a graph instead of running.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamBeginCapture(
    stream: hipStream_t,
    mode: MaybeUninit<hipStreamCaptureMode>,
) -> hipError_t {
    entry("hipStreamBeginCapture", (stream, abi::raw(mode)), |call| {
        capture::begin(
            call.thread,
            &*stream_of(call, stream)?,
            mode_of(abi::raw(mode))?,
            None,
        )
    })
}

/// As `hipStreamBeginCapture`, into `graph` and behind some of its nodes. `edges` must be null.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipStreamBeginCaptureToGraph(
    stream: hipStream_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    edges: *const c_void,
    count: usize,
    mode: MaybeUninit<hipStreamCaptureMode>,
) -> hipError_t {
    entry(
        "hipStreamBeginCaptureToGraph",
        (stream, graph, count, abi::raw(mode)),
        |call| {
            if !edges.is_null() {
                bail!(hipErrorNotSupported, "edges have no ports or types");
            }
            // SAFETY: the call's contract.
            let into = (Graph::get(handle(graph))?, unsafe {
                strict_node_list(dependencies, count)
            }?);
            capture::begin(
                call.thread,
                &*stream_of(call, stream)?,
                mode_of(abi::raw(mode))?,
                Some(into),
            )
        },
    )
}

/// Ends a capture and gives its graph. One that has failed ends too, and gives null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamEndCapture(
    stream: hipStream_t,
    mut graph: Option<&mut hipGraph_t>,
) -> hipError_t {
    entry("hipStreamEndCapture", stream, |call| {
        if abi::rules().captures.end_needs_result {
            required(graph.as_deref_mut())?;
        }
        store_if_wanted(graph.as_deref_mut(), ptr::null_mut());
        let captured = capture::end(call.thread, &*stream_of(call, stream)?, graph.is_some())?;
        store_if_wanted(graph, pointer(captured));
        Ok(())
    })
}

/// All about a stream's capture. Every pointer but `status` may be null. The list of dependencies
/// lasts until the stream's next command.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetCaptureInfo_v2(
    stream: hipStream_t,
    status: Option<&mut hipStreamCaptureStatus>,
    id: Option<&mut c_ulonglong>,
    graph: Option<&mut hipGraph_t>,
    dependencies: Option<&mut *const hipGraphNode_t>,
    count: Option<&mut usize>,
) -> hipError_t {
    entry("hipStreamGetCaptureInfo", stream, |call| {
        let status = required(status)?;
        *status = match capture::info(&*stream_of(call, stream)?)? {
            None => hipStreamCaptureStatusNone,
            Some(info) if !info.is_valid => hipStreamCaptureStatusInvalidated,
            Some(info) => {
                store_if_wanted(id, info.id);
                store_if_wanted(graph, pointer(info.graph));
                store_if_wanted(dependencies, info.dependencies.cast());
                store_if_wanted(count, info.dependencies.len());
                hipStreamCaptureStatusActive
            }
        };
        Ok(())
    })
}

/// Whether a stream is capturing, and the capture's id.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetCaptureInfo(
    stream: hipStream_t,
    status: Option<&mut hipStreamCaptureStatus>,
    id: Option<&mut c_ulonglong>,
) -> hipError_t {
    hipStreamGetCaptureInfo_v2(stream, status, id, None, None, None)
}

/// Whether a stream is capturing.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamIsCapturing(
    stream: hipStream_t,
    status: Option<&mut hipStreamCaptureStatus>,
) -> hipError_t {
    hipStreamGetCaptureInfo(stream, status, None)
}

/// Adds to, or sets, what a capturing stream's next node depends on.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipStreamUpdateCaptureDependencies(
    stream: hipStream_t,
    dependencies: *mut hipGraphNode_t,
    count: usize,
    flags: c_uint,
) -> hipError_t {
    entry(
        "hipStreamUpdateCaptureDependencies",
        (stream, count, flags),
        |call| {
            if flags > hipStreamSetCaptureDependencies {
                if !abi::rules().captures.checks_flags {
                    return capture::update_dependencies(
                        &*stream_of(call, stream)?,
                        Vec::new(),
                        false,
                    );
                }
                bail!(
                    hipErrorInvalidValue,
                    "{flags:#x} is neither to add nor to set"
                );
            }
            // SAFETY: the call's contract. The list is copied, since it may be the stream's own.
            let nodes = unsafe { node_list(dependencies, count) }?.to_vec();
            capture::update_dependencies(
                &*stream_of(call, stream)?,
                nodes,
                flags == hipStreamSetCaptureDependencies,
            )
        },
    )
}

/// Sets which captures forbid this thread to allocate, free and wait, and gives the old mode.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipThreadExchangeStreamCaptureMode(
    mode: Option<&mut MaybeUninit<hipStreamCaptureMode>>,
) -> hipError_t {
    entry("hipThreadExchangeStreamCaptureMode", (), |call| {
        let mode = required(mode)?;
        mode.write(
            match call.thread.capture_mode.replace(mode_of(abi::raw(*mode))?) {
                CaptureMode::Global => hipStreamCaptureModeGlobal,
                CaptureMode::ThreadLocal => hipStreamCaptureModeThreadLocal,
                CaptureMode::Relaxed => hipStreamCaptureModeRelaxed,
            },
        );
        Ok(())
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamBeginCapture_spt(
    stream: hipStream_t,
    mode: MaybeUninit<hipStreamCaptureMode>,
) -> hipError_t {
    hipStreamBeginCapture(per_thread(stream), mode)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamEndCapture_spt(
    stream: hipStream_t,
    graph: Option<&mut hipGraph_t>,
) -> hipError_t {
    hipStreamEndCapture(per_thread(stream), graph)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetCaptureInfo_v2_spt(
    stream: hipStream_t,
    status: Option<&mut hipStreamCaptureStatus>,
    id: Option<&mut c_ulonglong>,
    graph: Option<&mut hipGraph_t>,
    dependencies: Option<&mut *const hipGraphNode_t>,
    count: Option<&mut usize>,
) -> hipError_t {
    hipStreamGetCaptureInfo_v2(per_thread(stream), status, id, graph, dependencies, count)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetCaptureInfo_spt(
    stream: hipStream_t,
    status: Option<&mut hipStreamCaptureStatus>,
    id: Option<&mut c_ulonglong>,
) -> hipError_t {
    hipStreamGetCaptureInfo(per_thread(stream), status, id)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamIsCapturing_spt(
    stream: hipStream_t,
    status: Option<&mut hipStreamCaptureStatus>,
) -> hipError_t {
    hipStreamIsCapturing(per_thread(stream), status)
}
