//! Looking up this library's own calls by name.

use std::ffi::{c_char, c_int, c_ulonglong, c_void};
use std::mem::MaybeUninit;

use super::entry::entry_without_gpu;
use super::{c_string, required, store_if_wanted};
use crate::abi::hipDriverEntryPointQueryResult::*;
use crate::abi::hipDriverProcAddressQueryResult::*;
use crate::abi::*;
use crate::runtime::{Result, bail};

/// Stores the address of `name`, or null, and tells `report` which it is.
fn look_up(
    name: &[u8],
    flags: u64,
    function: &mut *mut c_void,
    report: impl FnOnce(bool),
) -> Result<()> {
    if name.is_empty() {
        bail!(hipErrorInvalidValue, "the name is empty");
    }
    let twin = (flags == hipEnablePerThreadDefaultStream).then(|| [name, b"_spt"].concat());
    let found = twin.as_deref().and_then(exports::address);
    let found = found.or_else(|| exports::address(name));
    *function = found.unwrap_or_default();
    report(found.is_some());
    if found.is_none() {
        let name = name.escape_ascii();
        bail!(hipErrorInvalidValue, "this library has no \"{name}\"");
    }
    Ok(())
}

/// The address of a call, as HIP `version` (600 for 6.0) means its name. The flag
/// `hipEnablePerThreadDefaultStream` gives its `_spt` twin, if it has one.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGetProcAddress(
    name: *const c_char,
    function: Option<&mut *mut c_void>,
    version: c_int,
    flags: u64,
    status: Option<&mut MaybeUninit<hipDriverProcAddressQueryResult>>,
) -> hipError_t {
    entry_without_gpu("hipGetProcAddress", (name, version, flags), |_| {
        // SAFETY: the call's contract.
        let name = match unsafe { c_string(name, "name") }?.to_bytes() {
            b"hipGetDeviceProperties" if version >= 600 => b"hipGetDevicePropertiesR0600",
            b"hipChooseDevice" if version >= 600 => &b"hipChooseDeviceR0600"[..],
            name => name,
        };
        look_up(name, flags, required(function)?, |found| {
            let result = match found {
                true => HIP_GET_PROC_ADDRESS_SUCCESS,
                false => HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND,
            };
            store_if_wanted(status, MaybeUninit::new(result));
        })
    })
}

/// The address of a call, or with `hipEnablePerThreadDefaultStream` that of its `_spt` twin.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGetDriverEntryPoint(
    name: *const c_char,
    function: Option<&mut *mut c_void>,
    flags: c_ulonglong,
    status: Option<&mut MaybeUninit<hipDriverEntryPointQueryResult>>,
) -> hipError_t {
    entry_without_gpu("hipGetDriverEntryPoint", (name, flags), |_| {
        if flags > hipEnablePerThreadDefaultStream {
            bail!(hipErrorInvalidValue, "the flags {flags:#x} are unknown");
        }
        // SAFETY: the call's contract.
        let name = unsafe { c_string(name, "name") }?.to_bytes();
        look_up(name, flags, required(function)?, |found| {
            let result = match found {
                true => hipDriverEntryPointSuccess,
                false => hipDriverEntryPointSymbolNotFound,
            };
            store_if_wanted(status, MaybeUninit::new(result));
        })
    })
}

/// As `hipGetDriverEntryPoint`, with the `_spt` twins as the default.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGetDriverEntryPoint_spt(
    name: *const c_char,
    function: Option<&mut *mut c_void>,
    flags: c_ulonglong,
    status: Option<&mut MaybeUninit<hipDriverEntryPointQueryResult>>,
) -> hipError_t {
    let flags = if flags == hipEnableDefault {
        hipEnablePerThreadDefaultStream
    } else {
        flags
    };
    // SAFETY: the call's contract.
    unsafe { hipGetDriverEntryPoint(name, function, flags, status) }
}
