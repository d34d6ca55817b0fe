//! Allocating, pinning and freeing, and questions about pointers.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use super::entry::{Call, entry};
use super::{pointer, required, store_if_wanted};
use crate::abi::{self, *};
use crate::runtime::memory::{self, Block, Caching, Origin};
use crate::runtime::{Result, bail, capture};

/// As [`entry`], for a call that allocates, frees or pins.
#[inline]
fn entry_outside_capture(
    name: &'static str,
    arguments: impl std::fmt::Debug + Copy,
    body: impl FnOnce(Call<'_>) -> Result<()>,
) -> hipError_t {
    entry(name, arguments, |call| {
        capture::admit_unsafe_call(call.thread).and_then(|()| body(call))
    })
}

/// Stores null, then what `allocate` gives unless `size` is 0.
fn allocate_into(
    result: Option<&mut *mut c_void>,
    size: usize,
    allocate: impl FnOnce() -> Result<usize>,
) -> Result<()> {
    let result = required(result)?;
    *result = ptr::null_mut();
    if size > 0 {
        *result = pointer(allocate()?);
    }
    Ok(())
}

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

/// As `hipMalloc`, or with `hipMallocSignalMemory` 8 bytes that start at 1, for the host and
/// streams to wait on. The other flags are not implemented.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipExtMallocWithFlags(
    memory: Option<&mut *mut c_void>,
    size: usize,
    flags: c_uint,
) -> hipError_t {
    entry_outside_capture("hipExtMallocWithFlags", (size, flags), |call| match flags {
        abi::hipDeviceMallocDefault => allocate_into(memory, size, || {
            memory::allocate_device(call.device(), size)
        }),
        abi::hipMallocSignalMemory if size == size_of::<u64>() => {
            allocate_into(memory, size, || {
                let address = memory::allocate_host(
                    call.runtime,
                    call.device(),
                    size,
                    Caching::Coherent,
                    flags,
                )?;
                // SAFETY: the memory is new, aligned, and the host's.
                unsafe { pointer::<u64>(address).write(1) };
                Ok(address)
            })
        }
        abi::hipDeviceMallocFinegrained
        | abi::hipDeviceMallocUncached
        | abi::hipDeviceMallocContiguous => {
            bail!(
                hipErrorNotSupported,
                "device memory of kind {flags} is not implemented"
            )
        }
        _ => bail!(
            hipErrorInvalidValue,
            "there is no memory of kind {flags} and {size} bytes"
        ),
    })
}

fn caching(flags: c_uint) -> Result<Caching> {
    let has = |wanted: c_uint| flags & wanted != 0;
    Ok(if has(hipHostMallocNonCoherent) {
        if has(hipHostMallocCoherent | hipHostMallocUncached) {
            bail!(
                hipErrorInvalidValue,
                "{flags:#x} asks for memory that is coherent and not"
            );
        }
        Caching::Cached
    } else if has(hipHostMallocUncached) {
        Caching::Uncached
    } else if flags == hipHostMallocDefault
        || has(hipHostMallocCoherent | hipHostMallocMapped | hipHostMallocNumaUser)
    {
        Caching::Coherent
    } else {
        Caching::Unspecified
    })
}

/// Allocates pinned host memory that all devices can use. A size of 0 gives null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostMalloc(
    memory: Option<&mut *mut c_void>,
    size: usize,
    flags: c_uint,
) -> hipError_t {
    entry_outside_capture("hipHostMalloc", (size, flags), |call| {
        allocate_into(memory, size, || {
            memory::allocate_host(call.runtime, call.device(), size, caching(flags)?, flags)
        })
    })
}

/// `hipHostMalloc` with the default flags.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocHost(memory: Option<&mut *mut c_void>, size: usize) -> hipError_t {
    hipHostMalloc(memory, size, hipHostMallocDefault)
}

/// An older name of `hipHostMalloc`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostAlloc(
    memory: Option<&mut *mut c_void>,
    size: usize,
    flags: c_uint,
) -> hipError_t {
    hipHostMalloc(memory, size, flags)
}

/// Another name of `hipMallocHost`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAllocHost(memory: Option<&mut *mut c_void>, size: usize) -> hipError_t {
    hipMallocHost(memory, size)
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

/// Waits for the device that owns `memory`, then frees it.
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

/// Pins the program's own memory, so that all devices can use it.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostRegister(memory: *mut c_void, size: usize, flags: c_uint) -> hipError_t {
    entry_outside_capture("hipHostRegister", (memory, size, flags), |call| {
        if memory.is_null() || size == 0 {
            bail!(hipErrorInvalidValue, "the range is null or empty");
        }
        memory::register(
            call.runtime,
            call.device(),
            memory.addr(),
            size,
            Origin::Registered,
            flags,
        )
        .map(drop)
    })
}

/// Waits for all devices, then undoes `hipHostRegister`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostUnregister(memory: *mut c_void) -> hipError_t {
    entry_outside_capture("hipHostUnregister", memory, |call| {
        if memory.is_null() {
            bail!(hipErrorInvalidValue, "the pointer is null");
        }
        memory::unregister(call.runtime, memory.addr())
    })
}

/// Where kernels see a byte of pinned or registered memory.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetDevicePointer(
    on_device: Option<&mut *mut c_void>,
    on_host: *mut c_void,
    flags: c_uint,
) -> hipError_t {
    entry("hipHostGetDevicePointer", (on_host, flags), |_| {
        *required(on_device)? =
            pointer(memory::require(on_host.addr())?.device_address(on_host.addr()));
        Ok(())
    })
}

/// The flags that pinned memory was allocated with.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetFlags(flags: Option<&mut c_uint>, memory: *mut c_void) -> hipError_t {
    entry("hipHostGetFlags", memory, |_| {
        *required(flags)? = memory::require(memory.addr())?.flags;
        Ok(())
    })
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

/// The allocation around an address. Either pointer for a result may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetAddressRange(
    base: Option<&mut hipDeviceptr_t>,
    size: Option<&mut usize>,
    inside: hipDeviceptr_t,
) -> hipError_t {
    entry("hipMemGetAddressRange", inside, |_| {
        let block = memory::require(inside.addr())
            .map_err(|e| e.with_code(abi::rules().no_address_range))?;
        store_if_wanted(base, pointer(block.base));
        store_if_wanted(size, block.len);
        Ok(())
    })
}

/// What kind of memory an address is in.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipPointerGetAttributes(
    attributes: Option<&mut hipPointerAttribute_t>,
    memory: *const c_void,
) -> hipError_t {
    entry("hipPointerGetAttributes", memory, |_| {
        const NO_DEVICE: c_int = -2;
        let (attributes, address, rules) = (required(attributes)?, memory.addr(), abi::rules());
        let unregistered = rules
            .memory_types
            .unregistered
            .filter(|_| address != 0 || rules.null_has_attributes);
        *attributes = match (memory::require(address), unregistered) {
            (Ok(block), _) => attributes_in(&block, address),
            (Err(error), None) => return Err(error),
            (Err(_), Some(kind)) => hipPointerAttribute_t {
                r#type: kind,
                device: NO_DEVICE,
                devicePointer: ptr::null_mut(),
                hostPointer: ptr::null_mut(),
                isManaged: 0,
                allocationFlags: 0,
            },
        };
        Ok(())
    })
}

fn attributes_in(block: &Block, address: usize) -> hipPointerAttribute_t {
    let types = &abi::rules().memory_types;
    hipPointerAttribute_t {
        r#type: match block.origin {
            Origin::Managed => types.managed,
            _ if block.is_on_device() => types.device,
            _ => types.host,
        },
        device: block.device.index() as c_int,
        devicePointer: pointer(block.device_address(address)),
        hostPointer: pointer(if block.is_on_device() { 0 } else { address }),
        isManaged: (block.origin == Origin::Managed).into(),
        allocationFlags: block.flags,
    }
}
