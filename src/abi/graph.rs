//! The types of graphs.

use std::ffi::{c_int, c_uint, c_ulonglong, c_void};
use std::mem::MaybeUninit;

use strum::FromRepr;

use super::{
    dim3, hipCtx_t, hipDeviceptr_t, hipEvent_t, hipHostFn_t, hipMemcpy3DParms, hipStream_t,
    hipStreamBatchMemOpParams,
};

/// Opaque.
pub struct ihipGraph;
/// Opaque.
pub struct hipGraphNode;
/// Opaque.
pub struct hipGraphExec;
/// Opaque.
pub struct hipUserObject;

pub type hipGraph_t = *mut ihipGraph;
pub type hipGraphNode_t = *mut hipGraphNode;
pub type hipGraphExec_t = *mut hipGraphExec;
pub type hipUserObject_t = *mut hipUserObject;

pub const hipGraphInstantiateFlagAutoFreeOnLaunch: c_ulonglong = 1;
pub const hipGraphInstantiateFlagUpload: c_ulonglong = 2;
pub const hipGraphInstantiateFlagDeviceLaunch: c_ulonglong = 4;
pub const hipGraphInstantiateFlagUseNodePriority: c_ulonglong = 8;
pub const hipUserObjectNoDestructorSync: c_uint = 1;
pub const hipGraphUserObjectMove: c_uint = 1;

/// As HIP 5.2 numbers them, each is one higher.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipGraphNodeType {
    hipGraphNodeTypeKernel,
    hipGraphNodeTypeMemcpy,
    hipGraphNodeTypeMemset,
    hipGraphNodeTypeHost,
    hipGraphNodeTypeGraph,
    hipGraphNodeTypeEmpty,
    hipGraphNodeTypeWaitEvent,
    hipGraphNodeTypeEventRecord,
    hipGraphNodeTypeExtSemaphoreSignal,
    hipGraphNodeTypeExtSemaphoreWait,
    hipGraphNodeTypeMemAlloc,
    hipGraphNodeTypeMemFree,
    hipGraphNodeTypeMemcpyFromSymbol,
    hipGraphNodeTypeMemcpyToSymbol,
    hipGraphNodeTypeBatchMemOp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum hipGraphExecUpdateResult {
    hipGraphExecUpdateSuccess,
    hipGraphExecUpdateError,
    hipGraphExecUpdateErrorTopologyChanged,
    hipGraphExecUpdateErrorNodeTypeChanged,
    hipGraphExecUpdateErrorFunctionChanged,
    hipGraphExecUpdateErrorParametersChanged,
    hipGraphExecUpdateErrorNotSupported,
    hipGraphExecUpdateErrorUnsupportedFunctionChange,
}

#[repr(C)]
pub struct hipGraphInstantiateParams {
    pub errNode_out: hipGraphNode_t,
    pub flags: c_ulonglong,
    /// 0 for success, 1 for an error.
    pub result_out: c_uint,
    pub uploadStream: hipStream_t,
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct hipKernelNodeParams {
    pub blockDim: dim3,
    pub extra: *mut *mut c_void,
    /// A kernel's host stub, or a `hipFunction_t`.
    pub func: *mut c_void,
    pub gridDim: dim3,
    pub kernelParams: *mut *mut c_void,
    pub sharedMemBytes: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipHostNodeParams {
    pub r#fn: hipHostFn_t,
    pub userData: *mut c_void,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemsetParams {
    pub dst: *mut c_void,
    pub elementSize: c_uint,
    pub height: usize,
    pub pitch: usize,
    pub value: c_uint,
    /// In elements.
    pub width: usize,
}

/// What the driver-style memset calls take before ABI 7.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_MEMSET_NODE_PARAMS {
    pub dst: hipDeviceptr_t,
    pub pitch: usize,
    pub value: c_uint,
    pub elementSize: c_uint,
    pub width: usize,
    pub height: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipBatchMemOpNodeParams {
    pub ctx: hipCtx_t,
    pub count: c_uint,
    pub paramArray: *mut hipStreamBatchMemOpParams,
    pub flags: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemcpyNodeParams {
    pub flags: c_int,
    pub reserved: [c_int; 3],
    pub copyParams: hipMemcpy3DParms,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipExternalSemaphoreSignalNodeParams {
    pub extSemArray: *mut *mut c_void,
    /// Of `hipExternalSemaphoreSignalParams`.
    pub paramsArray: *const c_void,
    pub numExtSems: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipExternalSemaphoreWaitNodeParams {
    pub extSemArray: *mut *mut c_void,
    /// Of `hipExternalSemaphoreWaitParams`.
    pub paramsArray: *const c_void,
    pub numExtSems: c_uint,
}

/// The member for a `hipGraphNodeParams`' type.
#[repr(C)]
pub union hipGraphNodeParamsOfType {
    pub reserved1: [i64; 29],
    pub kernel: hipKernelNodeParams,
    pub memcpy: hipMemcpyNodeParams,
    pub memset: hipMemsetParams,
    pub host: hipHostNodeParams,
    pub graph: hipGraph_t,
    pub event: hipEvent_t,
    pub extSemSignal: hipExternalSemaphoreSignalNodeParams,
    pub extSemWait: hipExternalSemaphoreWaitNodeParams,
    pub alloc: super::hipMemAllocNodeParams,
    pub free: *mut c_void,
}

#[repr(C)]
pub struct hipGraphNodeParams {
    pub r#type: MaybeUninit<hipGraphNodeType>,
    pub reserved0: [c_int; 3],
    pub of: hipGraphNodeParamsOfType,
    pub reserved2: i64,
}

const _: () = {
    assert!(size_of::<hipKernelNodeParams>() == 64);
    assert!(size_of::<hipMemsetParams>() == 48);
    assert!(size_of::<HIP_MEMSET_NODE_PARAMS>() == 40);
    assert!(size_of::<hipGraphNodeParams>() == 256);
};
