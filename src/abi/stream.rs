//! The types of callbacks, capture, stream attributes and operations on values.

use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;

use strum::FromRepr;

use super::{hipDeviceptr_t, hipError_t, hipStream_t};

pub type hipHostFn_t = Option<unsafe extern "C" fn(data: *mut c_void)>;
pub type hipStreamCallback_t =
    Option<unsafe extern "C" fn(stream: hipStream_t, status: hipError_t, data: *mut c_void)>;

pub const hipEventRecordDefault: c_uint = 0;
pub const hipEventRecordExternal: c_uint = 1;
pub const hipEventWaitDefault: c_uint = 0;
pub const hipEventWaitExternal: c_uint = 1;

pub const hipStreamAddCaptureDependencies: c_uint = 0;
pub const hipStreamSetCaptureDependencies: c_uint = 1;

pub const hipStreamWaitValueGte: c_uint = 0;
pub const hipStreamWaitValueEq: c_uint = 1;
pub const hipStreamWaitValueAnd: c_uint = 2;
pub const hipStreamWaitValueNor: c_uint = 3;

/// Which threads a capture forbids to allocate, free and wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipStreamCaptureMode {
    hipStreamCaptureModeGlobal,
    hipStreamCaptureModeThreadLocal,
    hipStreamCaptureModeRelaxed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum hipStreamCaptureStatus {
    hipStreamCaptureStatusNone,
    hipStreamCaptureStatusActive,
    hipStreamCaptureStatusInvalidated,
}

/// An attribute of a stream or of a kernel node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipLaunchAttributeID {
    hipLaunchAttributeAccessPolicyWindow = 1,
    hipLaunchAttributeCooperative = 2,
    hipLaunchAttributeSynchronizationPolicy = 3,
    hipLaunchAttributePriority = 8,
}

/// How threads wait for a stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipSynchronizationPolicy {
    hipSyncPolicyAuto = 1,
    hipSyncPolicySpin = 2,
    hipSyncPolicyYield = 3,
    hipSyncPolicyBlockingSync = 4,
}

/// A hint for the cache. The two properties are 0 for normal, 1 for streaming, 2 for persisting.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipAccessPolicyWindow {
    pub base_ptr: *mut c_void,
    pub hitProp: c_uint,
    pub hitRatio: f32,
    pub missProp: c_uint,
    pub num_bytes: usize,
}

/// The value of an attribute. ABI 7 pads it to 64 bytes, which no call touches.
#[repr(C)]
pub union hipLaunchAttributeValue {
    pub accessPolicyWindow: hipAccessPolicyWindow,
    pub cooperative: c_int,
    pub priority: c_int,
    pub syncPolicy: MaybeUninit<hipSynchronizationPolicy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipStreamBatchMemOpType {
    hipStreamMemOpWaitValue32 = 1,
    hipStreamMemOpWriteValue32 = 2,
    hipStreamMemOpFlushRemoteWrites = 3,
    hipStreamMemOpWaitValue64 = 4,
    hipStreamMemOpWriteValue64 = 5,
    hipStreamMemOpBarrier = 6,
}

/// One wait or write of a batch. A 32-bit value is the low half of `value64`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipStreamBatchMemOpParams {
    pub operation: MaybeUninit<hipStreamBatchMemOpType>,
    pub address: hipDeviceptr_t,
    pub value64: u64,
    pub flags: c_uint,
    pub alias: hipDeviceptr_t,
    pub pad: u64,
}

const _: () = {
    assert!(size_of::<hipLaunchAttributeValue>() == 32);
    assert!(size_of::<hipStreamBatchMemOpParams>() == 48);
};
