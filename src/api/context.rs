//! Contexts. A device has just one, so these are other ways to choose a device and to ask about it.

use std::ffi::{c_int, c_uint};
use std::mem::MaybeUninit;
use std::ptr;

use super::device::store_flags;
use super::entry::{Call, entry};
use super::{not_null, required, store_if_wanted};
use crate::abi::{self, *};
use crate::runtime::memory::peers;
use crate::runtime::{Device, Result, bail, error};

pub(super) fn context_of(device: &Device) -> hipCtx_t {
    ptr::from_ref(device).cast_mut().cast()
}

fn device_of(call: Call<'_>, context: hipCtx_t) -> Result<&'static Device> {
    let mut devices = call.runtime.devices().iter();
    let found = devices.find(|device| context_of(device) == context);
    found.ok_or_else(|| error!(hipErrorInvalidContext, "{context:p} is not a context"))
}

/// Pushes a device's one context. From ABI 6, `flags` are set as by `hipSetDeviceFlags`, unchecked.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxCreate(
    context: Option<&mut hipCtx_t>,
    flags: c_uint,
    device: hipDevice_t,
) -> hipError_t {
    entry("hipCtxCreate", (flags, device), |call| {
        let (context, device) = (required(context)?, call.runtime.device(device));
        let device = device.map_err(|error| error.with_code(hipError_t::hipErrorInvalidValue))?;
        if abi::rules().context_sets_flags {
            store_flags(device, flags);
        }
        call.thread.push_context(device);
        *context = context_of(device);
        Ok(())
    })
}

/// Pops the context if it is on top. Its memory and streams stay, since they are the device's.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxDestroy(context: hipCtx_t) -> hipError_t {
    entry("hipCtxDestroy", context, |call| {
        not_null(context, "context")?;
        if call.thread.top_context() == Some(device_of(call, context)?.index()) {
            call.thread.pop_context();
        }
        Ok(())
    })
}

/// Makes the context's device current, until the context is popped.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxPushCurrent(context: hipCtx_t) -> hipError_t {
    entry("hipCtxPushCurrent", context, |call| {
        device_of(call, context).map(|device| call.thread.push_context(device))
    })
}

/// Makes the device from before the last push current again. `context` may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxPopCurrent(context: Option<&mut hipCtx_t>) -> hipError_t {
    entry("hipCtxPopCurrent", (), |call| {
        let Some(index) = call.thread.pop_context() else {
            bail!(hipErrorInvalidContext, "this thread has pushed no context");
        };
        store_if_wanted(context, context_of(&call.runtime.devices()[index]));
        Ok(())
    })
}

/// Puts a context in place of the top one, or with null only pops that.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxSetCurrent(context: hipCtx_t) -> hipError_t {
    entry("hipCtxSetCurrent", context, |call| {
        let device = (!context.is_null()).then(|| device_of(call, context));
        let device = device.transpose()?;
        call.thread.pop_context();
        device.inspect(|device| call.thread.push_context(device));
        Ok(())
    })
}

/// The context of the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetCurrent(context: Option<&mut hipCtx_t>) -> hipError_t {
    entry("hipCtxGetCurrent", (), |call| {
        *required(context)? = context_of(call.device());
        Ok(())
    })
}

/// Another name of `hipGetDevice`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetDevice(device: Option<&mut hipDevice_t>) -> hipError_t {
    super::device::hipGetDevice(device)
}

/// Another name of `hipGetDeviceFlags`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetFlags(flags: Option<&mut c_uint>) -> hipError_t {
    super::device::hipGetDeviceFlags(flags)
}

/// Another name of `hipDeviceSynchronize`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxSynchronize() -> hipError_t {
    super::device::hipDeviceSynchronize()
}

/// Another name of `hipDeviceGetCacheConfig`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetCacheConfig(
    configuration: Option<&mut MaybeUninit<hipFuncCache_t>>,
) -> hipError_t {
    super::function::hipDeviceGetCacheConfig(configuration)
}

/// Another name of `hipDeviceSetCacheConfig`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxSetCacheConfig(configuration: MaybeUninit<hipFuncCache_t>) -> hipError_t {
    super::function::hipDeviceSetCacheConfig(configuration)
}

/// Another name of `hipDeviceGetSharedMemConfig`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetSharedMemConfig(
    configuration: Option<&mut MaybeUninit<hipSharedMemConfig>>,
) -> hipError_t {
    super::function::hipDeviceGetSharedMemConfig(configuration)
}

/// Another name of `hipDeviceSetSharedMemConfig`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxSetSharedMemConfig(
    configuration: MaybeUninit<hipSharedMemConfig>,
) -> hipError_t {
    super::function::hipDeviceSetSharedMemConfig(configuration)
}

/// As `hipRuntimeGetVersion`. A null context is the current one.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetApiVersion(
    context: hipCtx_t,
    version: Option<&mut c_int>,
) -> hipError_t {
    entry("hipCtxGetApiVersion", context, |call| {
        if !context.is_null() {
            device_of(call, context)?;
        }
        *required(version)? = Release::current().number();
        Ok(())
    })
}

/// As `hipDeviceEnablePeerAccess`. Asking twice, or for the current device itself, is no error.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxEnablePeerAccess(owner: hipCtx_t, flags: c_uint) -> hipError_t {
    entry("hipCtxEnablePeerAccess", (owner, flags), |call| {
        change_peer(call, owner, peers::enable)
    })
}

/// As `hipDeviceDisablePeerAccess`. Access that was not enabled is no error.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCtxDisablePeerAccess(owner: hipCtx_t) -> hipError_t {
    entry("hipCtxDisablePeerAccess", owner, |call| {
        change_peer(call, owner, peers::disable)
    })
}

/// Programs are used to these calls succeeding, since AMD's do nothing.
fn change_peer(
    call: Call<'_>,
    owner: hipCtx_t,
    change: impl FnOnce(&'static Device, &'static Device) -> Result<()>,
) -> Result<()> {
    use hipError_t::{hipErrorPeerAccessAlreadyEnabled, hipErrorPeerAccessNotEnabled};
    let owner = device_of(call, owner)?;
    if owner == call.device() {
        return Ok(());
    }
    change(call.device(), owner).or_else(|error| match error.code {
        hipErrorPeerAccessAlreadyEnabled | hipErrorPeerAccessNotEnabled => Ok(()),
        _ => Err(error),
    })
}

/// A device's context, which is never destroyed, so nothing is counted.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxRetain(
    context: Option<&mut hipCtx_t>,
    device: hipDevice_t,
) -> hipError_t {
    entry("hipDevicePrimaryCtxRetain", device, |call| {
        let device = call.runtime.device(device)?;
        *required(context)? = context_of(device);
        Ok(())
    })
}

/// Only checks the device, whose context stays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxRelease(device: hipDevice_t) -> hipError_t {
    entry("hipDevicePrimaryCtxRelease", device, |call| {
        call.runtime.device(device).map(drop)
    })
}

/// As `hipDeviceReset`, for any device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxReset(device: hipDevice_t) -> hipError_t {
    entry("hipDevicePrimaryCtxReset", device, |call| {
        call.runtime.reset(call.runtime.device(device)?)
    })
}

/// Whether a device has been given work or memory. The flags read as 0. Either pointer may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxGetState(
    device: hipDevice_t,
    flags: Option<&mut c_uint>,
    is_active: Option<&mut c_int>,
) -> hipError_t {
    entry("hipDevicePrimaryCtxGetState", device, |call| {
        let device = call.runtime.device(device)?;
        store_if_wanted(flags, 0);
        store_if_wanted(is_active, device.is_in_use().into());
        Ok(())
    })
}

/// Gives `hipErrorContextAlreadyInUse`, since a device always has its context.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxSetFlags(device: hipDevice_t, flags: c_uint) -> hipError_t {
    entry("hipDevicePrimaryCtxSetFlags", (device, flags), |call| {
        call.runtime.device(device)?;
        bail!(
            hipErrorContextAlreadyInUse,
            "a device always has its context; use hipSetDeviceFlags"
        )
    })
}
