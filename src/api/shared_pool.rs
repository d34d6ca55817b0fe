//! Sharing a pool and its allocations with other processes.

use std::ffi::{c_uint, c_void};

use zerocopy::{FromBytes, IntoBytes};

use super::descriptor::{shared_descriptor, store_descriptor};
use super::entry::entry;
use super::pool::pool_of;

use super::{given, not_null, pointer, required};
use crate::abi::*;
use crate::runtime::pool::sharing::{self, Ticket};
use crate::runtime::{Result, bail};

fn check_request(kind: hipMemAllocationHandleType, flags: c_uint) -> Result<()> {
    if (kind == hipMemHandleTypeNone || flags != 0) && rules().pools.checks_sharing {
        bail!(hipErrorInvalidValue, "the handle has no type, or has flags");
    }
    Ok(())
}

/// Stores an `int`: a descriptor for other processes, which the caller closes.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemPoolExportToShareableHandle(
    descriptor: *mut c_void,
    pool: hipMemPool_t,
    kind: hipMemAllocationHandleType,
    flags: c_uint,
) -> hipError_t {
    entry("hipMemPoolExportToShareableHandle", (pool, kind), |_| {
        check_request(kind, flags)?;
        if ![hipMemHandleTypePosixFileDescriptor, hipMemHandleTypeNone].contains(&kind) {
            bail!(
                hipErrorInvalidValue,
                "a pool is shared as a file descriptor"
            );
        }
        // SAFETY: the call's contract.
        unsafe { store_descriptor(descriptor, || sharing::export(&pool_of(pool)?)) }
    })
}

/// Imports a pool for the current device. `descriptor` is an `int` cast to a pointer, or points
/// to one; it may be closed afterwards.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemPoolImportFromShareableHandle(
    pool: Option<&mut hipMemPool_t>,
    descriptor: *mut c_void,
    kind: hipMemAllocationHandleType,
    flags: c_uint,
) -> hipError_t {
    let arguments = (descriptor, kind);
    entry("hipMemPoolImportFromShareableHandle", arguments, |call| {
        let pool = required(pool)?;
        check_request(kind, flags)?;
        // SAFETY: the call's contract.
        let descriptor = unsafe { shared_descriptor(descriptor) }?;
        *pool = pointer(sharing::import(call.device(), descriptor)?.handle());
        Ok(())
    })
}

/// Names an allocation to the processes that import its pool.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPoolExportPointer(
    data: Option<&mut hipMemPoolPtrExportData>,
    memory: *mut c_void,
) -> hipError_t {
    entry("hipMemPoolExportPointer", memory, |_| {
        not_null(memory, "pointer")?;
        let (data, ticket) = (required(data)?, sharing::ticket(memory.addr())?);
        data.reserved.fill(0);
        data.reserved[..size_of::<Ticket>()].copy_from_slice(ticket.as_bytes());
        Ok(())
    })
}

/// Maps an allocation of an imported pool, whose exporter must be running. Free it here before the
/// exporter does.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPoolImportPointer(
    memory: Option<&mut *mut c_void>,
    pool: hipMemPool_t,
    data: Option<&hipMemPoolPtrExportData>,
) -> hipError_t {
    entry("hipMemPoolImportPointer", pool, |_| {
        let (memory, pool) = (required(memory)?, pool_of(pool)?);
        let (ticket, _) = Ticket::read_from_prefix(&given(data)?.reserved).expect("it fits");
        *memory = pointer(sharing::redeem(&pool, ticket)?);
        Ok(())
    })
}
