//! Starting, versions, choosing a device and asking about it.

use std::ffi::{c_char, c_int, c_uint};
use std::sync::atomic::Ordering;

use super::entry::{Call, entry, entry_without_gpu, opening_entry, shortcut, threadless_shortcut};
use super::properties::uuid;
use super::{c_string, check_flags, required, store_text};
use crate::abi::{self, *};
use crate::queue::WaitMode;
use crate::runtime::{
    Device, PciAddress, Result, Runtime, Thread, bail, capture, error, wrong_abi,
};

/// Starts the runtime, as the first other call would. `flags` must be 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipInit(flags: c_uint) -> hipError_t {
    opening_entry("hipInit", flags, |_| {
        if abi::rules().checks_flags {
            check_flags(flags, 0)?;
        }
        Ok(())
    })
}

fn version(name: &'static str, version: Option<&mut c_int>) -> hipError_t {
    entry_without_gpu(name, (), |_| {
        *required(version)? = Release::current().number();
        Ok(())
    })
}

/// The HIP release that this library stands for, such as 60443484 for 6.4.43484.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipRuntimeGetVersion(runtime_version: Option<&mut c_int>) -> hipError_t {
    version("hipRuntimeGetVersion", runtime_version)
}

/// The same as `hipRuntimeGetVersion`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDriverGetVersion(driver_version: Option<&mut c_int>) -> hipError_t {
    version("hipDriverGetVersion", driver_version)
}

/// The number of visible devices. With none it stores 0 and fails.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceCount(count: Option<&mut c_int>) -> hipError_t {
    entry_without_gpu("hipGetDeviceCount", (), |_| {
        let count = required(count)?;
        *count = 0;
        wrong_abi::check()?;
        *count = Runtime::get()?.devices().len() as c_int;
        Ok(())
    })
}

/// The calling thread's current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevice(mut device: Option<&mut c_int>) -> hipError_t {
    let index = |call: Call<'_>| call.thread.device_index() as c_int;
    threadless_shortcut(|_| {
        Thread::all_have_first_device() && device.as_deref_mut().map(|device| *device = 0).is_some()
    })
    .or(move || {
        shortcut(|call| {
            if Thread::all_have_first_device() {
                call.thread.codes.announce_if_clear();
            }
            device.as_deref_mut().map(|device| *device = index(call))
        })
        .or_else(move || {
            entry("hipGetDevice", (), |call| {
                *required(device)? = index(call);
                Ok(())
            })
        })
    })
}

/// Sets the calling thread's current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipSetDevice(device: c_int) -> hipError_t {
    // With one device it makes no difference whether the thread has chosen it.
    threadless_shortcut(|runtime| device == 0 && runtime.devices().len() == 1).or(move || {
        shortcut(|call| {
            if call.runtime.devices().len() == 1 {
                call.thread.codes.announce_if_clear();
            }
            call.thread.has_chosen(device as usize).then_some(())
        })
        .or_else(move || {
            entry("hipSetDevice", device, |call| {
                call.thread.set_device(call.runtime.device(device)?);
                Ok(())
            })
        })
    })
}

/// Waits for all work on the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSynchronize() -> hipError_t {
    entry("hipDeviceSynchronize", (), |call| {
        capture::admit_device_wait(call.device())?;
        call.device().synchronize()?;
        call.device().settle_pools();
        Ok(())
    })
}

/// Waits for the current device, then destroys its streams and frees its memory. It works again
/// afterwards.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceReset() -> hipError_t {
    entry("hipDeviceReset", (), |call| {
        call.runtime.reset(call.device())
    })
}

/// The handle of a device, which is its number.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGet(device: Option<&mut hipDevice_t>, ordinal: c_int) -> hipError_t {
    entry("hipDeviceGet", ordinal, |call| {
        let device = required(device).map_err(|e| e.with_code(abi::rules().null_device_result))?;
        *device = call.runtime.device(ordinal)?.index() as c_int;
        Ok(())
    })
}

fn room(len: c_int) -> usize {
    usize::try_from(len).unwrap_or(0)
}

/// A device's marketing name.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceGetName(
    name: *mut c_char,
    len: c_int,
    device: hipDevice_t,
) -> hipError_t {
    entry("hipDeviceGetName", (name, len, device), |call| {
        let text = &call.runtime.device(device)?.properties.name;
        // SAFETY: the call's contract.
        if !unsafe { store_text(text, name, room(len)) }? && !abi::rules().truncates_names {
            bail!(
                hipErrorInvalidValue,
                "the name needs {} bytes",
                text.len() + 1
            );
        }
        Ok(())
    })
}

/// A device's PCI address, as `domain:bus:device.function`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceGetPCIBusId(
    id: *mut c_char,
    len: c_int,
    device: c_int,
) -> hipError_t {
    entry("hipDeviceGetPCIBusId", (id, len, device), |call| {
        let text = call.runtime.device(device)?.properties.pci.to_string();
        // SAFETY: the call's contract.
        if !unsafe { store_text(&text, id, room(len)) }? && abi::rules().needs_room_for_address {
            bail!(
                hipErrorInvalidValue,
                "the address needs {} bytes",
                text.len() + 1
            );
        }
        Ok(())
    })
}

/// The device at a PCI address.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceGetByPCIBusId(
    device: Option<&mut c_int>,
    id: *const c_char,
) -> hipError_t {
    entry("hipDeviceGetByPCIBusId", id, |call| {
        // SAFETY: the call's contract.
        let id = unsafe { c_string(id, "PCI address") }?;
        let address = PciAddress::parse(&id.to_string_lossy(), abi::rules().reads_pci_function);
        let mut devices = call.runtime.devices().iter();
        let found = devices.find(|device| Some(device.properties.pci) == address);
        let found = found.ok_or_else(|| error!(hipErrorInvalidValue, "no device is at {id:?}"))?;
        *required(device)? = found.index() as c_int;
        Ok(())
    })
}

/// A device's unique id.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetUuid(id: Option<&mut hipUUID>, device: hipDevice_t) -> hipError_t {
    entry("hipDeviceGetUuid", device, |call| {
        *required(id)? = uuid(&call.runtime.device(device)?.properties);
        Ok(())
    })
}

/// The size of a device's memory.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceTotalMem(bytes: Option<&mut usize>, device: hipDevice_t) -> hipError_t {
    entry("hipDeviceTotalMem", device, |call| {
        *required(bytes)? = call.runtime.device(device)?.properties.memory_bytes;
        Ok(())
    })
}

/// The first two parts of a device's architecture: 9 and 0 for gfx90a.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceComputeCapability(
    major: Option<&mut c_int>,
    minor: Option<&mut c_int>,
    device: hipDevice_t,
) -> hipError_t {
    entry("hipDeviceComputeCapability", device, |call| {
        let version = call.runtime.device(device)?.properties.version;
        let (major, minor) = (required(major)?, required(minor)?);
        (*major, *minor) = (version.0 as c_int, version.1 as c_int);
        Ok(())
    })
}

fn set_flags(device: &Device, flags: c_uint) -> Result<()> {
    let schedule = flags & hipDeviceScheduleMask;
    let is_known =
        flags & !(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax) == 0;
    let is_one_way = schedule.count_ones() <= 1 || !abi::rules().checks_flags;
    if !is_known || !is_one_way {
        bail!(
            hipErrorInvalidValue,
            "{flags:#x} has unknown flags, or several ways to wait"
        );
    }
    store_flags(device, schedule);
    Ok(())
}

pub(super) fn store_flags(device: &Device, flags: c_uint) {
    let mode = match flags & hipDeviceScheduleMask {
        abi::hipDeviceScheduleSpin => WaitMode::Spin,
        abi::hipDeviceScheduleYield => WaitMode::Yield,
        abi::hipDeviceScheduleBlockingSync => WaitMode::Sleep,
        _ => WaitMode::SpinThenSleep,
    };
    device.set_wait_mode(mode);
    device.flags.store(flags, Ordering::Relaxed);
}

/// Sets how threads wait for the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipSetDeviceFlags(flags: c_uint) -> hipError_t {
    entry("hipSetDeviceFlags", flags, |call| {
        set_flags(call.device(), flags)
    })
}

/// How threads wait for the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceFlags(flags: Option<&mut c_uint>) -> hipError_t {
    entry("hipGetDeviceFlags", (), |call| {
        *required(flags)? = call.device().flags.load(Ordering::Relaxed);
        Ok(())
    })
}
