//! The names of numbered things other than errors.

use std::ffi::CStr;

/// The call that tracers know by `id`.
pub fn api_name(id: u32) -> &'static CStr {
    super::calls::numbered(id).map_or(c"unknown", |call| &call.name)
}

/// The kind of work that an activity record has the number of.
pub fn command_name(kind: u32) -> &'static CStr {
    match kind {
        0 => c"InternalMarker",
        0x11f0 => c"KernelExecution",
        0x11f1 => c"Task",
        0x11f2 => c"NativeKernel",
        0x11f3 => c"CopyDeviceToHost",
        0x11f4 => c"CopyHostToDevice",
        0x11f5 => c"CopyDeviceToDevice",
        0x11f6 => c"ReadImage",
        0x11f7 => c"WriteImage",
        0x11f8 => c"CopyImage",
        0x11f9 => c"CopyImageToBuffer",
        0x11fa => c"CopyBufferToImage",
        0x11fb => c"MapBuffer",
        0x11fc => c"MapImage",
        0x11fd => c"UnmapMemObject",
        0x11fe => c"Marker",
        0x11ff => c"AcquireGLObjects",
        0x1200 => c"ReleaseGLObjects",
        0x1201 => c"CopyDeviceToHost2D",
        0x1202 => c"CopyHostToDevice2D",
        0x1203 => c"CopyDeviceToDevice2D",
        0x1204 => c"User",
        0x1205 => c"Barrier",
        0x1206 => c"MigrateMemObjects",
        0x1207 => c"FillBuffer",
        0x1208 => c"FillImage",
        0x1209 => c"SvmFree",
        0x120a => c"SvmMemcpy",
        0x120b => c"SvmMemFill",
        0x120c => c"SvmMap",
        0x120d => c"SvmUnmap",
        0x4501 => c"StreamWait",
        0x4502 => c"StreamWrite",
        _ => super::rules().unknown_command,
    }
}

/// An `hiprtcResult`.
pub fn hiprtc_result_name(result: u32) -> &'static CStr {
    match result {
        0 => c"HIPRTC_SUCCESS",
        1 => c"HIPRTC_ERROR_OUT_OF_MEMORY",
        2 => c"HIPRTC_ERROR_PROGRAM_CREATION_FAILURE",
        3 => c"HIPRTC_ERROR_INVALID_INPUT",
        4 => c"HIPRTC_ERROR_INVALID_PROGRAM",
        5 => c"HIPRTC_ERROR_INVALID_OPTION",
        6 => c"HIPRTC_ERROR_COMPILATION",
        7 => c"HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
        8 => c"HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
        9 => c"HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
        10 => c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
        11 => c"HIPRTC_ERROR_INTERNAL_ERROR",
        100 => c"HIPRTC_ERROR_LINKING",
        _ => c"Invalid HIPRTC error code",
    }
}
