//! Memory to and from other interfaces, such as Vulkan or RDMA, as dma-bufs.

use std::ffi::{c_ulonglong, c_void};
use std::ptr;

use super::descriptor::{open_descriptor, store_descriptor};
use super::entry::entry;
use super::{given, handle, pointer, required};
use crate::abi::*;
use crate::runtime::memory::external::{self, ExternalMemory};
use crate::runtime::{Object, Result, bail};

/// Stores an `int`: a dma-buf of the whole buffer of the driver's that holds the range. The caller
/// closes it.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemGetHandleForAddressRange(
    descriptor: *mut c_void,
    address: hipDeviceptr_t,
    size: usize,
    kind: hipMemRangeHandleType,
    flags: c_ulonglong,
) -> hipError_t {
    entry(
        "hipMemGetHandleForAddressRange",
        (address, size, kind, flags),
        |_| {
            if size == 0 || kind != hipMemRangeHandleTypeDmaBufFd || flags != 0 {
                bail!(
                    hipErrorInvalidValue,
                    "the call takes a size above 0, the dma-buf type and no flags"
                );
            }
            // SAFETY: the call's contract.
            unsafe { store_descriptor(descriptor, || external::export_range(address.addr(), size)) }
        },
    )
}

fn check_description(description: &hipExternalMemoryHandleDesc) -> Result<()> {
    if description.size == 0 || description.flags & !hipExternalMemoryDedicated != 0 {
        bail!(hipErrorInvalidValue, "the size is 0, or a flag is unknown");
    }
    let kind = description.r#type;
    let known = hipExternalMemoryHandleTypeOpaqueFd..=hipExternalMemoryHandleTypeD3D11ResourceKmt;
    if !known.contains(&kind) {
        bail!(hipErrorInvalidValue, "there is no type of handle {kind}");
    }
    Ok(())
}

/// Imports a dma-buf for the current device. The descriptor stays the caller's.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipImportExternalMemory(
    memory: Option<&mut hipExternalMemory_t>,
    description: Option<&hipExternalMemoryHandleDesc>,
) -> hipError_t {
    entry(
        "hipImportExternalMemory",
        description.map(ptr::from_ref),
        |call| {
            let (memory, description) = (required(memory)?, given(description)?);
            if rules().checks_flags {
                check_description(description)?;
            } else if description.size == 0 {
                bail!(hipErrorOutOfMemory, "the size is 0");
            }
            // SAFETY: on Linux every handle is a descriptor, which stays open during the call.
            let Some(descriptor) = (unsafe { open_descriptor(description.handle.fd) }) else {
                bail!(hipErrorOutOfMemory, "the descriptor is not open");
            };
            *memory = pointer(ExternalMemory::import(
                call.device(),
                descriptor,
                description.size as usize,
            )?);
            Ok(())
        },
    )
}

/// The address of a part of external memory. It is good until it is given to `hipFree`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipExternalMemoryGetMappedBuffer(
    address: Option<&mut *mut c_void>,
    memory: hipExternalMemory_t,
    description: Option<&hipExternalMemoryBufferDesc>,
) -> hipError_t {
    entry("hipExternalMemoryGetMappedBuffer", memory, |_| {
        let (address, part) = (required(address)?, given(description)?);
        if part.flags != 0 {
            bail!(hipErrorInvalidValue, "a buffer takes no flags");
        }
        let memory = ExternalMemory::get(handle(memory))?;
        *address = pointer(memory.buffer(part.offset as usize, part.size as usize)?);
        Ok(())
    })
}

/// Destroys the handle. The memory stays until its buffers are freed.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroyExternalMemory(memory: hipExternalMemory_t) -> hipError_t {
    entry("hipDestroyExternalMemory", memory, |_| {
        ExternalMemory::destroy(handle(memory))
    })
}
