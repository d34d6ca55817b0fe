//! Questions about pointers.

use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use crate::abi::hipPointer_attribute::{self, *};
use crate::abi::{self, hipDeviceptr_t, hipError_t, hipInvalidDeviceId, hipPointerAttribute_t};
use crate::api::entry::entry;
use crate::api::{given, list, not_null, pointer, required, store_if_wanted};
use crate::runtime::image::Array;
use crate::runtime::memory::{self, Block, Origin, Outline};
use crate::runtime::{Error, Result, bail, error};

fn unknown(address: usize) -> Error {
    error!(hipErrorInvalidValue, "{address:#x} is in no HIP allocation")
}

/// The allocation around an address that has to be known, and the offset in it.
pub(super) fn described(address: usize) -> Result<(Block, usize)> {
    memory::describe(address).ok_or_else(|| unknown(address))
}

/// As [`described`], for a question that needs no more.
#[inline(always)]
fn outlined(address: usize) -> Result<(Outline, usize)> {
    memory::outline(address).ok_or_else(|| unknown(address))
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
        let (block, offset) =
            outlined(inside.addr()).map_err(|e| e.with_code(abi::rules().no_address_range))?;
        store_if_wanted(base, pointer(inside.addr() - offset));
        store_if_wanted(size, block.len);
        Ok(())
    })
}

/// The size of the whole allocation around an address.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPtrGetInfo(inside: *mut c_void, size: Option<&mut usize>) -> hipError_t {
    entry("hipMemPtrGetInfo", inside, |_| {
        *required(size)? = if inside.is_null() && abi::rules().null_has_attributes {
            0
        } else {
            outlined(inside.addr())?.0.len
        };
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
        let (attributes, address, rules) = (required(attributes)?, memory.addr(), abi::rules());
        let outside = |kind, device| hipPointerAttribute_t {
            r#type: kind,
            device,
            devicePointer: ptr::null_mut(),
            hostPointer: ptr::null_mut(),
            isManaged: 0,
            allocationFlags: 0,
        };
        if address == 0 && !rules.null_has_attributes {
            return Err(unknown(address));
        }
        *attributes = match (memory::outline(address), rules.memory_types.unregistered) {
            (Some((block, offset)), _) => attributes_in(&block, offset),
            (None, Some(kind)) => outside(kind, hipInvalidDeviceId),
            (None, None) => {
                *attributes = outside(0, 0);
                return Err(unknown(address));
            }
        };
        Ok(())
    })
}

/// Host or device. Managed memory counts as the host's.
fn side_of(origin: Origin) -> c_uint {
    let types = &abi::rules().memory_types;
    if origin.is_on_device() {
        types.device
    } else {
        types.host
    }
}

fn host_address(block: &Outline, offset: usize) -> Option<usize> {
    (!block.origin.is_on_device()).then_some(block.base + offset)
}

#[inline(always)]
fn attributes_in(block: &Outline, offset: usize) -> hipPointerAttribute_t {
    hipPointerAttribute_t {
        r#type: if block.origin.is_managed() {
            abi::rules().memory_types.managed
        } else {
            side_of(block.origin)
        },
        device: block.device as c_int,
        devicePointer: pointer(block.device_base + offset),
        hostPointer: pointer(host_address(block, offset).unwrap_or(0)),
        isManaged: block.origin.is_managed().into(),
        allocationFlags: block.flags,
    }
}

/// The value of an attribute, at the width that AMD's library stores.
#[derive(Clone, Copy)]
enum Value {
    Flag(bool),
    Number(u32),
    Address(usize),
}

/// The value to store, and whether it is an answer rather than a stand-in for one.
fn value_of(attribute: usize, address: usize) -> Result<(Value, bool)> {
    use Value::{Address, Flag, Number};
    let Some(attribute) = hipPointer_attribute::from_repr(attribute) else {
        bail!(
            hipErrorInvalidValue,
            "pointers have no attribute {attribute}"
        );
    };
    let (found, rules) = (memory::describe(address), &abi::rules().memory);
    let is_array = || Array::get(address).is_ok();
    let flag = |of: fn(&Block) -> bool| Flag(found.is_some_and(|(block, _)| of(&block)));
    let number = |of: fn(&Block) -> u32| Number(found.map_or(0, |(block, _)| of(&block)));
    let address =
        |of: fn(&Block, usize) -> usize| Address(found.map_or(0, |(block, at)| of(&block, at)));
    let value = match attribute {
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE if is_array() => {
            return Ok((Number(abi::rules().memory_types.array), true));
        }
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => number(|block| side_of(block.origin)),
        HIP_POINTER_ATTRIBUTE_DEVICE_POINTER => address(|block, offset| block.device_base + offset),
        HIP_POINTER_ATTRIBUTE_HOST_POINTER => {
            let on_host = found.and_then(|(block, offset)| host_address(&block.outline(), offset));
            return Ok((Address(on_host.unwrap_or(0)), on_host.is_some()));
        }
        HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS => match rules.fixed_sync_memops {
            Some(fixed) => return Ok((Flag(fixed), true)),
            None => flag(|block| block.synchronous),
        },
        HIP_POINTER_ATTRIBUTE_BUFFER_ID => number(|block| block.id as u32),
        HIP_POINTER_ATTRIBUTE_IS_MANAGED => flag(Block::is_managed),
        HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL if found.is_none() => {
            Number(hipInvalidDeviceId as u32)
        }
        HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => number(|block| block.device.index() as u32),
        HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE if rules.tells_ipc_capability => {
            number(|block| (block.origin == Origin::Device).into())
        }
        HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => address(|block, _| block.base),
        HIP_POINTER_ATTRIBUTE_RANGE_SIZE => {
            number(|block| block.len.try_into().unwrap_or(u32::MAX))
        }
        HIP_POINTER_ATTRIBUTE_MAPPED => flag(|_| true),
        HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => return Ok((number(|block| block.flags), true)),
        HIP_POINTER_ATTRIBUTE_CONTEXT if rules.tells_context => {
            let Some((block, _)) = found.filter(|(block, _)| block.is_on_device()) else {
                bail!(hipErrorInvalidValue, "only device memory has a context");
            };
            Address(crate::api::context::context_of(block.device).addr())
        }
        HIP_POINTER_ATTRIBUTE_CONTEXT
        | HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE
        | HIP_POINTER_ATTRIBUTE_P2P_TOKENS
        | HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE
        | HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES
        | HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE => {
            bail!(hipErrorNotSupported, "{attribute:?} is not supported")
        }
    };
    Ok((value, found.is_some()))
}

/// # Safety
/// `result` must have room for the attribute.
unsafe fn store_attribute(result: *mut c_void, attribute: usize, address: usize) -> Result<()> {
    let (value, is_answer) = value_of(attribute, address)?;
    // SAFETY: the caller's promise.
    unsafe {
        match value {
            Value::Flag(flag) => result.cast::<bool>().write(flag),
            Value::Number(number) => result.cast::<u32>().write_unaligned(number),
            Value::Address(address) => result.cast::<usize>().write_unaligned(address),
        }
    }
    if !is_answer {
        bail!(
            hipErrorInvalidValue,
            "{address:#x} is in no allocation that has attribute {attribute}"
        );
    }
    Ok(())
}

/// One property of an address. Addresses and handles take a pointer, `SYNC_MEMOPS`, `IS_MANAGED` and
/// `MAPPED` one byte, and the others 32 bits.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipPointerGetAttribute(
    result: *mut c_void,
    attribute: MaybeUninit<hipPointer_attribute>,
    memory: hipDeviceptr_t,
) -> hipError_t {
    let attribute = abi::raw(attribute);
    entry("hipPointerGetAttribute", (attribute, memory), |_| {
        if result.is_null() || memory.is_null() {
            bail!(hipErrorInvalidValue, "a pointer is null");
        }
        // SAFETY: the call's contract.
        unsafe { store_attribute(result, attribute, memory.addr()) }
    })
}

/// Several properties of an address. One that it does not have is no error.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvPointerGetAttributes(
    count: c_uint,
    attributes: *mut MaybeUninit<hipPointer_attribute>,
    results: *mut *mut c_void,
    memory: hipDeviceptr_t,
) -> hipError_t {
    entry("hipDrvPointerGetAttributes", (count, memory), |_| {
        let count = count as usize;
        // SAFETY: the call's contract.
        let (attributes, results) = unsafe { (list(attributes, count)?, list(results, count)?) };
        if count == 0 || memory.is_null() || results.contains(&ptr::null_mut()) {
            bail!(hipErrorInvalidValue, "the list is empty or a pointer null");
        }
        for (&attribute, &result) in attributes.iter().zip(results) {
            // SAFETY: the call's contract.
            let _ = unsafe { store_attribute(result, abi::raw(attribute), memory.addr()) };
        }
        Ok(())
    })
}

/// Sets `HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS` to 0 or 1, for the whole allocation. With 1, the copies
/// and fills that take no stream return only when they are done.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipPointerSetAttribute(
    value: Option<&c_uint>,
    attribute: MaybeUninit<hipPointer_attribute>,
    memory: hipDeviceptr_t,
) -> hipError_t {
    let attribute = abi::raw(attribute);
    entry("hipPointerSetAttribute", (attribute, memory), |_| {
        let value = *given(value)?;
        let is_no_flag = value > 1 && abi::rules().memory.checks_sync_memops;
        if attribute != HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS as usize || is_no_flag {
            bail!(
                hipErrorInvalidValue,
                "attribute {attribute} cannot be set to {value}"
            );
        }
        not_null(memory, "pointer")?;
        let (block, _) = described(memory.addr())
            .map_err(|error| error.with_code(hipError_t::hipErrorInvalidDevicePointer))?;
        memory::map::update(&block, |block| block.synchronous = value != 0);
        Ok(())
    })
}
