//! Allocating device memory, and freeing any.

use std::ffi::{c_uint, c_void};

use super::allocate_into;
use crate::abi::{self, *};
use crate::api::entry::{Call, entry, entry_outside_capture};
use crate::api::{pointer, required, store_if_wanted};
use crate::runtime::image::Texture;
use crate::runtime::memory::{self, Caching, DeviceKind};
use crate::runtime::{Result, bail, error};

/// Allocates memory on the current device. A size of 0 gives null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc(memory: Option<&mut *mut c_void>, size: usize) -> hipError_t {
    entry_outside_capture("hipMalloc", size, |call| {
        allocate_into(memory, size, || {
            memory::allocate_device(call.device(), size)
        })
    })
}

fn allocate_signal(call: Call<'_>) -> Result<usize> {
    let (size, flags) = (size_of::<u64>(), hipMallocSignalMemory);
    let address =
        memory::allocate_host(call.runtime, call.device(), size, Caching::Coherent, flags)?;
    // SAFETY: the memory is new, aligned, and the host's.
    unsafe { pointer::<u64>(address).write(1) };
    Ok(address)
}

/// As `hipMalloc`, for fine-grained, uncached or physically contiguous memory; or, with
/// `hipMallocSignalMemory`, 8 bytes that start at 1, for the host and streams to wait on.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipExtMallocWithFlags(
    memory: Option<&mut *mut c_void>,
    size: usize,
    flags: c_uint,
) -> hipError_t {
    entry("hipExtMallocWithFlags", (size, flags), |call| {
        let rules = &abi::rules().memory;
        let is_known = flags <= rules.last_device_kind;
        let kind = match flags {
            abi::hipDeviceMallocDefault => DeviceKind::Coarse,
            abi::hipDeviceMallocFinegrained => DeviceKind::Fine,
            abi::hipDeviceMallocUncached if is_known => DeviceKind::Uncached,
            abi::hipDeviceMallocContiguous if is_known => DeviceKind::Contiguous,
            abi::hipMallocSignalMemory if size == size_of::<u64>() => {
                return allocate_into(memory, size, || allocate_signal(call));
            }
            _ => bail!(
                hipErrorInvalidValue,
                "there is no memory of kind {flags} and {size} bytes"
            ),
        };
        allocate_into(memory, size, || {
            let is_lacking =
                kind == DeviceKind::Fine && !call.device().properties.fine_grained_memory;
            if is_lacking && !rules.substitutes_coarse_memory {
                bail!(
                    hipErrorOutOfMemory,
                    "the device has no fine-grained memory; over PCIe, set HSA_FORCE_FINE_GRAIN_PCIE=1"
                );
            }
            memory::allocate_device_as(call.device(), kind, size, flags)
        })
    })
}

/// Stores the pitch only with an allocation.
fn allocate_rows(
    call: Call<'_>,
    memory: Option<&mut *mut c_void>,
    pitch: Option<&mut usize>,
    [width, height, depth]: [usize; 3],
) -> Result<()> {
    let pitch = required(pitch)?;
    allocate_into(memory, width.min(height).min(depth), || {
        let too_long = abi::rules().memory.row_too_long;
        let row = width.checked_next_multiple_of(Texture::ALIGNMENT);
        let row = row.ok_or_else(|| error!({ too_long }, "a row of {width} bytes has no pitch"))?;
        let size = row.saturating_mul(height).saturating_mul(depth);
        memory::allocate_device(call.device(), size).inspect(|_| *pitch = row)
    })
}

/// Allocates `height` rows of `width` bytes, each `pitch` bytes after the last. An empty shape gives
/// null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocPitch(
    memory: Option<&mut *mut c_void>,
    pitch: Option<&mut usize>,
    width: usize,
    height: usize,
) -> hipError_t {
    entry_outside_capture("hipMallocPitch", (width, height), |call| {
        allocate_rows(call, memory, pitch, [width, height, 1])
    })
}

/// As `hipMallocPitch`, for elements of 4, 8 or 16 bytes and a shape that is not empty.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAllocPitch(
    memory: Option<&mut hipDeviceptr_t>,
    pitch: Option<&mut usize>,
    width: usize,
    height: usize,
    element: c_uint,
) -> hipError_t {
    entry_outside_capture("hipMemAllocPitch", (width, height, element), |call| {
        let is_sound = width > 0 && height > 0 && matches!(element, 4 | 8 | 16);
        if abi::rules().checks_flags && !is_sound {
            bail!(
                hipErrorInvalidValue,
                "the shape is empty, or its elements are not of 4, 8 or 16 bytes"
            );
        }
        allocate_rows(call, memory, pitch, [width, height, 1])
    })
}

/// As `hipMallocPitch`, for `extent.depth` layers. The width is in bytes.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc3D(memory: Option<&mut hipPitchedPtr>, extent: hipExtent) -> hipError_t {
    let shape = [extent.width, extent.height, extent.depth];
    entry_outside_capture("hipMalloc3D", shape, |call| {
        let (memory, mut pitch) = (required(memory)?, 0);
        allocate_rows(call, Some(&mut memory.ptr), Some(&mut pitch), shape)?;
        (memory.pitch, memory.xsize, memory.ysize) = (pitch, extent.width, extent.height);
        Ok(())
    })
}

fn free(name: &'static str, memory: *mut c_void) -> hipError_t {
    entry_outside_capture(name, memory, |call| {
        if memory.is_null() {
            Ok(())
        } else {
            memory::free(call.runtime, memory.addr())
        }
    })
}

/// Waits for the devices that may use `memory`, then frees it.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFree(memory: *mut c_void) -> hipError_t {
    free("hipFree", memory)
}

/// Waits for all devices, then frees pinned host memory.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostFree(memory: *mut c_void) -> hipError_t {
    free("hipHostFree", memory)
}

/// An older name of `hipHostFree`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFreeHost(memory: *mut c_void) -> hipError_t {
    free("hipFreeHost", memory)
}

/// The current device's free and total memory. Either pointer may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetInfo(free: Option<&mut usize>, total: Option<&mut usize>) -> hipError_t {
    entry("hipMemGetInfo", (), |call| {
        let info = call.device().memory_info();
        store_if_wanted(free, info.0);
        store_if_wanted(total, info.1);
        Ok(())
    })
}
