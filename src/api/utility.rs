//! Conversions and names, which need no GPU and cannot fail.

use std::ffi::{c_char, c_int, c_uint};
use std::mem::MaybeUninit;

use half::f16;

use super::entry::guarded;
use crate::abi::{hipChannelFormatDesc, hipChannelFormatKind, names};

/// The bits of the half-precision number nearest to `value`.
#[unsafe(no_mangle)]
pub extern "C" fn __gnu_f2h_ieee(value: f32) -> u16 {
    f16::from_f32_const(value).to_bits()
}

/// The value of a half-precision number.
#[unsafe(no_mangle)]
pub extern "C" fn __gnu_h2f_ieee(bits: u16) -> f32 {
    f16::from_bits(bits).to_f32_const()
}

/// The format of a texel.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCreateChannelDesc(
    x: c_int,
    y: c_int,
    z: c_int,
    w: c_int,
    f: MaybeUninit<hipChannelFormatKind>,
) -> hipChannelFormatDesc {
    hipChannelFormatDesc { x, y, z, w, f }
}

/// The name of the call that tracers know by `id`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipApiName(id: u32) -> *const c_char {
    guarded("hipApiName", id, || Ok(names::api_name(id)))
        .unwrap_or(c"unknown")
        .as_ptr()
}

/// The name of the kind of work in an activity record.
#[unsafe(no_mangle)]
pub extern "C" fn hipGetCmdName(kind: c_uint) -> *const c_char {
    names::command_name(kind).as_ptr()
}

/// How a debugger tells builds apart. We have a name, and no number or commit.
#[unsafe(no_mangle)]
pub extern "C" fn amd_dbgapi_get_build_name() -> *const c_char {
    concat!("rosehip ", env!("CARGO_PKG_VERSION"), "\0")
        .as_ptr()
        .cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_dbgapi_get_git_hash() -> *const c_char {
    c"".as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_dbgapi_get_build_id() -> usize {
    0
}
