//! Virtual memory management: addresses and physical memory, made apart and joined by mapping.

use std::ffi::{c_uint, c_ulonglong, c_void};
use std::fmt::Debug;

use super::access::{flags_of, permission_of};
use super::descriptor::{shared_descriptor, store_descriptor};
use super::entry::{Call, entry};
use super::{check_flags, given, handle, list, not_null, pointer, required};
use crate::abi::{self, *};

use crate::runtime::memory::PhysicalMemory;
use crate::runtime::memory::virtual_memory::{self, Accessor};
use crate::runtime::{Device, Object, Result, bail};

/// As [`entry`], for a call that ROCr or the driver may be too old for.
fn entry_if_supported(
    name: &'static str,
    arguments: impl Debug + Copy,
    body: impl FnOnce(Call<'_>) -> Result<()>,
) -> hipError_t {
    entry(name, arguments, |call| {
        virtual_memory::granularity(call.device()).and_then(|_| body(call))
    })
}

/// `no_device` is the code for a device that is not there.
fn accessor(call: Call<'_>, location: hipMemLocation, no_device: hipError_t) -> Result<Accessor> {
    match location.r#type {
        abi::hipMemLocationTypeDevice => {
            let device = call.runtime.device(location.id);
            Ok(Accessor::Device(
                device.map_err(|error| error.with_code(no_device))?,
            ))
        }
        abi::hipMemLocationTypeHost if rules().virtual_memory.has_host_and_uncached => {
            Ok(Accessor::Host)
        }
        other => bail!(
            hipErrorInvalidValue,
            "a location of type {other} cannot be used"
        ),
    }
}

/// The properties, and the device that has such memory or is next to it.
///
/// # Safety
/// `properties` must be null or point to the structure.
unsafe fn checked(
    call: Call<'_>,
    properties: *const hipMemAllocationProp,
    no_device: hipError_t,
) -> Result<(hipMemAllocationProp, &'static Device)> {
    not_null(properties, "pointer to the properties")?;
    // SAFETY: the caller's promise.
    let properties = unsafe { hipMemAllocationProp::load(properties) };
    match properties.r#type {
        abi::hipMemAllocationTypePinned => {}
        abi::hipMemAllocationTypeUncached if rules().virtual_memory.has_host_and_uncached => {}
        other => bail!(hipErrorInvalidValue, "there is no memory of type {other}"),
    }
    Ok(match accessor(call, properties.location, no_device)? {
        Accessor::Device(device) => (properties, device),
        Accessor::Host => (properties, call.device()),
    })
}

/// The unit of sizes and addresses. The minimum is also the recommended one.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemGetAllocationGranularity(
    granularity: Option<&mut usize>,
    properties: *const hipMemAllocationProp,
    option: hipMemAllocationGranularity_flags,
) -> hipError_t {
    entry_if_supported("hipMemGetAllocationGranularity", option, |call| {
        if option > hipMemAllocationGranularityRecommended {
            bail!(
                hipErrorInvalidValue,
                "there is no granularity of kind {option}"
            );
        }
        // SAFETY: the call's contract.
        let (_, device) = unsafe { checked(call, properties, hipError_t::hipErrorInvalidValue) }?;
        *required(granularity)? = virtual_memory::granularity(device)?;
        Ok(())
    })
}

/// Reserves addresses on all devices and the host, at `hint` if they are free there.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAddressReserve(
    address: Option<&mut *mut c_void>,
    size: usize,
    alignment: usize,
    hint: *mut c_void,
    flags: c_ulonglong,
) -> hipError_t {
    entry_if_supported(
        "hipMemAddressReserve",
        (size, alignment, hint, flags),
        |call| {
            let address = required(address)?;
            check_flags(flags, 0)?;
            *address = pointer(virtual_memory::reserve(
                call.device(),
                size,
                alignment,
                hint.addr(),
            )?);
            Ok(())
        },
    )
}

/// Frees a whole reservation, in which nothing is mapped.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAddressFree(address: *mut c_void, size: usize) -> hipError_t {
    entry_if_supported("hipMemAddressFree", (address, size), |_| {
        virtual_memory::free_addresses(address.addr(), size)
    })
}

/// Makes physical memory, which has no address until it is mapped.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemCreate(
    memory: Option<&mut hipMemGenericAllocationHandle_t>,
    size: usize,
    properties: *const hipMemAllocationProp,
    flags: c_ulonglong,
) -> hipError_t {
    entry_if_supported("hipMemCreate", (size, flags), |call| {
        let memory = required(memory)?;
        check_flags(flags, 0)?;
        // SAFETY: the call's contract.
        let (properties, device) =
            unsafe { checked(call, properties, rules().virtual_memory.no_device) }?;
        if properties.requestedHandleType > hipMemHandleTypePosixFileDescriptor {
            bail!(
                hipErrorNotSupported,
                "memory is shared by file descriptors only"
            );
        }
        let unit = virtual_memory::granularity(device)?;
        if size == 0 || !size.is_multiple_of(unit) {
            // AMD's library checks for this smaller unit, and leaves the rest to ROCr.
            let code = if size > 0 && size.is_multiple_of(1024) {
                hipError_t::hipErrorOutOfMemory
            } else {
                hipError_t::hipErrorInvalidValue
            };
            bail!({ code }, "the size must be a multiple of {unit}");
        }
        *memory = pointer(PhysicalMemory::create(device, size, properties)?);
        Ok(())
    })
}

/// Gives up a reference. The memory is freed once it has none, and is mapped nowhere.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemRelease(memory: hipMemGenericAllocationHandle_t) -> hipError_t {
    entry_if_supported("hipMemRelease", memory, |_| {
        PhysicalMemory::release(handle(memory))
    })
}

/// The handle that was mapped around `address`, with one more reference.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemRetainAllocationHandle(
    memory: Option<&mut hipMemGenericAllocationHandle_t>,
    address: *mut c_void,
) -> hipError_t {
    entry_if_supported("hipMemRetainAllocationHandle", address, |_| {
        let memory = required(memory)?;
        *memory = pointer(virtual_memory::retain(address.addr())?);
        Ok(())
    })
}

/// The properties that the memory was made with.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemGetAllocationPropertiesFromHandle(
    properties: *mut hipMemAllocationProp,
    memory: hipMemGenericAllocationHandle_t,
) -> hipError_t {
    entry_if_supported("hipMemGetAllocationPropertiesFromHandle", memory, |_| {
        not_null(properties, "pointer for the result")?;
        let memory = PhysicalMemory::get(handle(memory))?;
        // SAFETY: the call's contract.
        unsafe { memory.properties.store(properties) };
        Ok(())
    })
}

/// Puts the first `size` bytes of `memory` at reserved addresses. Nobody has access yet.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemMap(
    address: *mut c_void,
    size: usize,
    offset: usize,
    memory: hipMemGenericAllocationHandle_t,
    flags: c_ulonglong,
) -> hipError_t {
    entry_if_supported("hipMemMap", (address, size, offset, memory, flags), |_| {
        check_flags(flags, 0)?;
        if offset != 0 {
            bail!(hipErrorInvalidValue, "the offset must be 0");
        }
        virtual_memory::map(address.addr(), size, handle(memory))
    })
}

/// Waits for the devices, then unmaps one or more whole, adjacent mappings.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemUnmap(address: *mut c_void, size: usize) -> hipError_t {
    entry_if_supported("hipMemUnmap", (address, size), |call| {
        virtual_memory::unmap(call.runtime, address.addr(), size)
    })
}

/// Sparse arrays are not supported, as in AMD's library.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemMapArrayAsync(
    mappings: *mut c_void,
    count: c_uint,
    stream: hipStream_t,
) -> hipError_t {
    entry("hipMemMapArrayAsync", (mappings, count, stream), |_| {
        if mappings.is_null() || count == 0 {
            bail!(hipErrorInvalidValue, "the list is null or empty");
        }
        bail!(hipErrorNotSupported, "sparse arrays are not implemented")
    })
}

/// Sets what the listed locations may do with one or more whole, adjacent mappings.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemSetAccess(
    address: *mut c_void,
    size: usize,
    descriptions: *const hipMemAccessDesc,
    count: usize,
) -> hipError_t {
    entry_if_supported("hipMemSetAccess", (address, size, count), |call| {
        let grant = |description: &hipMemAccessDesc| {
            let permission = permission_of(description.flags)?;
            let mut location = description.location;
            if !rules().virtual_memory.checks_access_location {
                location.r#type = hipMemLocationTypeDevice;
            }
            Ok((
                accessor(call, location, hipError_t::hipErrorInvalidValue)?,
                permission,
            ))
        };
        if count == 0 {
            bail!(hipErrorInvalidValue, "the list is empty");
        }
        // SAFETY: the call's contract.
        let descriptions = unsafe { list(descriptions, count) }?;
        let grants = descriptions.iter().map(grant).collect::<Result<Vec<_>>>()?;
        virtual_memory::set_access(call.runtime, address.addr(), size, &grants)
    })
}

/// The `hipMemAccessFlags` of a location for the mapping around `address`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetAccess(
    flags: Option<&mut c_ulonglong>,
    location: Option<&hipMemLocation>,
    address: *mut c_void,
) -> hipError_t {
    entry_if_supported("hipMemGetAccess", (location, address), |call| {
        let accessor = accessor(call, *given(location)?, hipError_t::hipErrorInvalidValue)?;
        *required(flags)? = flags_of(virtual_memory::access(address.addr(), accessor)?).into();
        Ok(())
    })
}

/// Stores an `int`: a descriptor for other processes to import, which the caller closes. The memory
/// must have been made with that `requestedHandleType`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemExportToShareableHandle(
    descriptor: *mut c_void,
    memory: hipMemGenericAllocationHandle_t,
    kind: hipMemAllocationHandleType,
    flags: c_ulonglong,
) -> hipError_t {
    entry_if_supported(
        "hipMemExportToShareableHandle",
        (memory, kind, flags),
        |_| {
            check_flags(flags, 0)?;
            let memory = PhysicalMemory::get(handle(memory))?;
            if kind == hipMemHandleTypeNone || memory.properties.requestedHandleType != kind {
                bail!(
                    hipErrorInvalidValue,
                    "the memory was not made to be exported as that type of handle"
                );
            }
            // SAFETY: the call's contract.
            unsafe { store_descriptor(descriptor, || memory.export()) }
        },
    )
}

/// A handle for exported memory. `descriptor` is an `int` cast to a pointer, or points to one; it
/// stays the caller's.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemImportFromShareableHandle(
    memory: Option<&mut hipMemGenericAllocationHandle_t>,
    descriptor: *mut c_void,
    kind: hipMemAllocationHandleType,
) -> hipError_t {
    entry_if_supported(
        "hipMemImportFromShareableHandle",
        (descriptor, kind),
        |call| {
            let memory = required(memory)?;
            // SAFETY: the call's contract.
            let descriptor = unsafe { shared_descriptor(descriptor) }?;
            *memory = pointer(PhysicalMemory::import(
                call.runtime,
                call.device(),
                descriptor,
                kind,
            )?);
            Ok(())
        },
    )
}
