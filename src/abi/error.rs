//! HIP's error codes. No ABI changes a number.

use std::ffi::CStr;

use strum::FromRepr;

/// What a call returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipError_t {
    hipSuccess = 0,
    hipErrorInvalidValue = 1,
    hipErrorOutOfMemory = 2,
    hipErrorNotInitialized = 3,
    hipErrorDeinitialized = 4,
    hipErrorProfilerDisabled = 5,
    hipErrorProfilerNotInitialized = 6,
    hipErrorProfilerAlreadyStarted = 7,
    hipErrorProfilerAlreadyStopped = 8,
    hipErrorInvalidConfiguration = 9,
    hipErrorInvalidPitchValue = 12,
    hipErrorInvalidSymbol = 13,
    hipErrorInvalidDevicePointer = 17,
    hipErrorInvalidMemcpyDirection = 21,
    hipErrorInsufficientDriver = 35,
    hipErrorMissingConfiguration = 52,
    hipErrorPriorLaunchFailure = 53,
    hipErrorInvalidDeviceFunction = 98,
    hipErrorNoDevice = 100,
    hipErrorInvalidDevice = 101,
    hipErrorInvalidImage = 200,
    hipErrorInvalidContext = 201,
    hipErrorContextAlreadyCurrent = 202,
    hipErrorMapFailed = 205,
    hipErrorUnmapFailed = 206,
    hipErrorArrayIsMapped = 207,
    hipErrorAlreadyMapped = 208,
    hipErrorNoBinaryForGpu = 209,
    hipErrorAlreadyAcquired = 210,
    hipErrorNotMapped = 211,
    hipErrorNotMappedAsArray = 212,
    hipErrorNotMappedAsPointer = 213,
    hipErrorECCNotCorrectable = 214,
    hipErrorUnsupportedLimit = 215,
    hipErrorContextAlreadyInUse = 216,
    hipErrorPeerAccessUnsupported = 217,
    hipErrorInvalidKernelFile = 218,
    hipErrorInvalidGraphicsContext = 219,
    hipErrorInvalidSource = 300,
    hipErrorFileNotFound = 301,
    hipErrorSharedObjectSymbolNotFound = 302,
    hipErrorSharedObjectInitFailed = 303,
    hipErrorOperatingSystem = 304,
    hipErrorInvalidHandle = 400,
    hipErrorIllegalState = 401,
    hipErrorNotFound = 500,
    hipErrorNotReady = 600,
    hipErrorIllegalAddress = 700,
    hipErrorLaunchOutOfResources = 701,
    hipErrorLaunchTimeOut = 702,
    hipErrorPeerAccessAlreadyEnabled = 704,
    hipErrorPeerAccessNotEnabled = 705,
    hipErrorSetOnActiveProcess = 708,
    hipErrorContextIsDestroyed = 709,
    hipErrorAssert = 710,
    hipErrorHostMemoryAlreadyRegistered = 712,
    hipErrorHostMemoryNotRegistered = 713,
    hipErrorLaunchFailure = 719,
    hipErrorCooperativeLaunchTooLarge = 720,
    hipErrorNotSupported = 801,
    hipErrorStreamCaptureUnsupported = 900,
    hipErrorStreamCaptureInvalidated = 901,
    hipErrorStreamCaptureMerge = 902,
    hipErrorStreamCaptureUnmatched = 903,
    hipErrorStreamCaptureUnjoined = 904,
    hipErrorStreamCaptureIsolation = 905,
    hipErrorStreamCaptureImplicit = 906,
    hipErrorCapturedEvent = 907,
    hipErrorStreamCaptureWrongThread = 908,
    hipErrorGraphExecUpdateFailure = 910,
    hipErrorInvalidChannelDescriptor = 911,
    hipErrorInvalidTexture = 912,
    hipErrorUnknown = 999,
    hipErrorRuntimeMemory = 1052,
    hipErrorRuntimeOther = 1053,
    hipErrorTbd = 1054,
}

/// Programs compare these strings, so they are the ones that they know.
macro_rules! texts {
    ($($name:ident: $text:literal,)*) => {
        impl hipError_t {
            /// What `hipGetErrorName` gives.
            pub fn name(self) -> &'static CStr {
                match self {
                    $(Self::$name => const { with_zero(concat!(stringify!($name), "\0")) },)*
                }
            }

            /// What `hipGetErrorString` gives.
            pub fn text(self) -> &'static CStr {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

const fn with_zero(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a name ends in its only zero"),
    }
}

texts! {
    hipSuccess: c"no error",
    hipErrorInvalidValue: c"invalid argument",
    hipErrorOutOfMemory: c"out of memory",
    hipErrorNotInitialized: c"initialization error",
    hipErrorDeinitialized: c"driver shutting down",
    hipErrorProfilerDisabled: c"profiler disabled while using external profiling tool",
    hipErrorProfilerNotInitialized: c"profiler is not initialized",
    hipErrorProfilerAlreadyStarted: c"profiler already started",
    hipErrorProfilerAlreadyStopped: c"profiler already stopped",
    hipErrorInvalidConfiguration: c"invalid configuration argument",
    hipErrorInvalidPitchValue: c"invalid pitch argument",
    hipErrorInvalidSymbol: c"invalid device symbol",
    hipErrorInvalidDevicePointer: c"invalid device pointer",
    hipErrorInvalidMemcpyDirection: c"invalid copy direction for memcpy",
    hipErrorInsufficientDriver: c"driver version is insufficient for runtime version",
    hipErrorMissingConfiguration: c"__global__ function call is not configured",
    hipErrorPriorLaunchFailure: c"unspecified launch failure in prior launch",
    hipErrorInvalidDeviceFunction: c"invalid device function",
    hipErrorNoDevice: c"no ROCm-capable device is detected",
    hipErrorInvalidDevice: c"invalid device ordinal",
    hipErrorInvalidImage: c"device kernel image is invalid",
    hipErrorInvalidContext: c"invalid device context",
    hipErrorContextAlreadyCurrent: c"context is already current context",
    hipErrorMapFailed: c"mapping of buffer object failed",
    hipErrorUnmapFailed: c"unmapping of buffer object failed",
    hipErrorArrayIsMapped: c"array is mapped",
    hipErrorAlreadyMapped: c"resource already mapped",
    hipErrorNoBinaryForGpu: c"no kernel image is available for execution on the device",
    hipErrorAlreadyAcquired: c"resource already acquired",
    hipErrorNotMapped: c"resource not mapped",
    hipErrorNotMappedAsArray: c"resource not mapped as array",
    hipErrorNotMappedAsPointer: c"resource not mapped as pointer",
    hipErrorECCNotCorrectable: c"uncorrectable ECC error encountered",
    hipErrorUnsupportedLimit: c"limit is not supported on this architecture",
    hipErrorContextAlreadyInUse: c"exclusive-thread device already in use by a different thread",
    hipErrorPeerAccessUnsupported: c"peer access is not supported between these two devices",
    hipErrorInvalidKernelFile: c"invalid kernel file",
    hipErrorInvalidGraphicsContext: c"invalid OpenGL or DirectX context",
    hipErrorInvalidSource: c"device kernel image is invalid",
    hipErrorFileNotFound: c"file not found",
    hipErrorSharedObjectSymbolNotFound: c"shared object symbol not found",
    hipErrorSharedObjectInitFailed: c"shared object initialization failed",
    hipErrorOperatingSystem: c"OS call failed or operation not supported on this OS",
    hipErrorInvalidHandle: c"invalid resource handle",
    hipErrorIllegalState: c"the operation cannot be performed in the present state",
    hipErrorNotFound: c"named symbol not found",
    hipErrorNotReady: c"device not ready",
    hipErrorIllegalAddress: c"an illegal memory access was encountered",
    hipErrorLaunchOutOfResources: c"too many resources requested for launch",
    hipErrorLaunchTimeOut: c"the launch timed out and was terminated",
    hipErrorPeerAccessAlreadyEnabled: c"peer access is already enabled",
    hipErrorPeerAccessNotEnabled: c"peer access has not been enabled",
    hipErrorSetOnActiveProcess: c"cannot set while device is active in this process",
    hipErrorContextIsDestroyed: c"context is destroyed",
    hipErrorAssert: c"device-side assert triggered",
    hipErrorHostMemoryAlreadyRegistered: c"part or all of the requested memory range is already mapped",
    hipErrorHostMemoryNotRegistered: c"pointer does not correspond to a registered memory region",
    hipErrorLaunchFailure: c"unspecified launch failure",
    hipErrorCooperativeLaunchTooLarge: c"too many blocks in cooperative launch",
    hipErrorNotSupported: c"operation not supported",
    hipErrorStreamCaptureUnsupported: c"operation not permitted when stream is capturing",
    hipErrorStreamCaptureInvalidated: c"operation failed due to a previous error during capture",
    hipErrorStreamCaptureMerge: c"operation would result in a merge of separate capture sequences",
    hipErrorStreamCaptureUnmatched: c"capture was not ended in the same stream as it began",
    hipErrorStreamCaptureUnjoined: c"capturing stream has unjoined work",
    hipErrorStreamCaptureIsolation: c"dependency created on uncaptured work in another stream",
    hipErrorStreamCaptureImplicit: c"operation would make the legacy stream depend on a capturing blocking stream",
    hipErrorCapturedEvent: c"operation not permitted on an event last recorded in a capturing stream",
    hipErrorStreamCaptureWrongThread: c"attempt to terminate a thread-local capture sequence from another thread",
    hipErrorGraphExecUpdateFailure: c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update",
    hipErrorInvalidChannelDescriptor: c"invalid resource description of texture passed to the api",
    hipErrorInvalidTexture: c"invalid texture object passed to the api",
    hipErrorUnknown: c"unknown error",
    hipErrorRuntimeMemory: c"runtime memory call returned error",
    hipErrorRuntimeOther: c"runtime call other than memory returned error",
    hipErrorTbd: c"unknown error",
}
