//! Memory and events of other processes.

use std::ffi::{c_uint, c_void};

use zerocopy::transmute;

use super::entry::entry;
use super::{handle, not_null, pointer, required};
use crate::abi::{self, *};
use crate::runtime::memory::shared;
use crate::runtime::{Event, Object, bail};

/// A handle by which other processes open the whole allocation around `address`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipIpcGetMemHandle(
    result: Option<&mut hipIpcMemHandle_t>,
    address: *mut c_void,
) -> hipError_t {
    entry("hipIpcGetMemHandle", address, |_| {
        let result = required(result)?;
        result.reserved = transmute!(shared::export(not_null(address, "address")?)?);
        Ok(())
    })
}

/// Maps another process's allocation for the current device, and gives its start.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipIpcOpenMemHandle(
    address: Option<&mut *mut c_void>,
    memory: hipIpcMemHandle_t,
    flags: c_uint,
) -> hipError_t {
    entry("hipIpcOpenMemHandle", flags, |call| {
        let address = required(address)?;
        if flags != abi::rules().ipc_flag {
            bail!(
                hipErrorInvalidValue,
                "the flags are {flags:#x}, not hipIpcMemLazyEnablePeerAccess"
            );
        }
        *address = pointer(shared::open(
            call.runtime,
            call.device(),
            &transmute!(memory.reserved),
        )?);
        Ok(())
    })
}

/// Waits for all devices, and undoes one `hipIpcOpenMemHandle`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipIpcCloseMemHandle(address: *mut c_void) -> hipError_t {
    entry("hipIpcCloseMemHandle", address, |call| {
        shared::close(call.runtime, not_null(address, "address")?)
    })
}

/// A handle by which other processes open an event that was made with `hipEventInterprocess`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipIpcGetEventHandle(
    result: Option<&mut hipIpcEventHandle_t>,
    event: hipEvent_t,
) -> hipError_t {
    entry("hipIpcGetEventHandle", event, |_| {
        let result = required(result)?;
        not_null(event, "event")?;
        result.reserved = transmute!(Event::get(handle(event))?.export()?);
        Ok(())
    })
}

/// Makes an event on the current device that shares its records with another process's.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipIpcOpenEventHandle(
    event: Option<&mut hipEvent_t>,
    shared: hipIpcEventHandle_t,
) -> hipError_t {
    entry("hipIpcOpenEventHandle", (), |call| {
        let event = required(event)?;
        *event = pointer(Event::open(call.device(), &transmute!(shared.reserved))?);
        Ok(())
    })
}
