//! Stream-ordered allocation, and the pools that it draws on.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

use hsa_rs::Permission;

use super::access::{flags_of, permission_of};
use super::entry::{Call, entry, shortcut};
use super::{given, handle, list, not_null, pointer, required};
use crate::abi::{self, *};
use crate::runtime::graph::memory::{MemoryNode, Request};
use crate::runtime::pool::{self, Attributes, Gauge, MemoryPool, PoolOptions, Reuse};
use crate::runtime::{Device, Object, Result, Stream, bail, capture};

pub(super) fn pool_of(pool: hipMemPool_t) -> Result<Arc<MemoryPool>> {
    MemoryPool::get(handle(pool))
}

fn device_or_invalid_value(call: Call<'_>, ordinal: c_int) -> Result<&'static Device> {
    let device = call.runtime.device(ordinal);
    device.map_err(|error| error.with_code(hipError_t::hipErrorInvalidValue))
}

fn ordinal_at(location: hipMemLocation) -> Result<c_int> {
    if location.r#type != hipMemLocationTypeDevice {
        bail!(hipErrorInvalidValue, "a pool knows no location but devices");
    }
    Ok(location.id)
}

/// The device whose memory `properties` ask for.
pub(super) fn owner(call: Call<'_>, properties: &hipMemPoolProps) -> Result<&'static Device> {
    if properties.allocType != hipMemAllocationTypePinned {
        bail!(hipErrorInvalidValue, "a pool's memory must be pinned");
    }
    device_or_invalid_value(call, ordinal_at(properties.location)?)
}

/// # Safety
/// `descriptions` must be null or have `count` elements.
pub(super) unsafe fn grants(
    call: Call<'_>,
    descriptions: *const hipMemAccessDesc,
    count: usize,
) -> Result<Vec<(&'static Device, Permission)>> {
    if count > call.runtime.devices().len() && rules().pools.counts_grants {
        bail!(hipErrorInvalidDevice, "there are not {count} devices");
    }
    let grant = |description: &hipMemAccessDesc| {
        let device = call.runtime.device(ordinal_at(description.location)?);
        let device = device.map_err(|error| error.with_code(rules().pools.bad_guest))?;
        match permission_of(description.flags)? {
            Permission::None => bail!(hipErrorInvalidDevice, "access cannot be taken away"),
            permission => Ok((device, permission)),
        }
    };
    // SAFETY: the caller's promise.
    unsafe { list(descriptions, count) }?
        .iter()
        .map(grant)
        .collect()
}

/// Before a call that makes, destroys or chooses a pool.
fn admit_change(call: Call<'_>) -> Result<()> {
    match rules().pools.refuses_changes_in_capture {
        true => capture::check_unsafe_call(call.thread),
        false => Ok(()),
    }
}

fn stream_of(call: Call<'_>, stream: hipStream_t) -> Result<crate::runtime::StreamRef<'_>> {
    call.stream_or(stream, || rules().pools.bad_stream)
}

#[inline]
fn allocate(
    call: Call<'_>,
    (memory, size, stream): (Option<&mut *mut c_void>, usize, hipStream_t),
    pool: impl FnOnce(&Stream) -> Result<Arc<MemoryPool>>,
) -> Result<()> {
    let (memory, stream) = (required(memory)?, stream_of(call, stream)?);
    let pool = pool(&stream)?;
    *memory = ptr::null_mut();
    if size == 0 {
        if !rules().pools.allocates_nothing {
            bail!(hipErrorInvalidValue, "the size is 0");
        }
        return Ok(());
    }
    let captured = capture::add_node(&stream, |graph, dependencies| {
        let request = Request {
            device: pool.device(),
            len: size,
            guests: pool.guests(),
        };
        graph.add_allocation(request, dependencies)
    })?;
    if captured.is_none() {
        capture::check_pool_allocation(call.thread, &stream)?;
    }
    *memory = pointer(captured.map_or_else(|| pool.allocate(&stream, size), Ok)?);
    Ok(())
}

/// Allocates from the current pool of the stream's device, for the work behind this place in the
/// stream. A size of 0 gives null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocAsync(
    mut memory: Option<&mut *mut c_void>,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    shortcut(
        #[inline(always)]
        |call| {
            let memory = memory.as_deref_mut()?;
            *memory = pointer(call.with_unwatched(
                stream,
                #[inline(always)]
                |stream| pool::allocate_again(stream, size),
            )?);
            Some(())
        },
    )
    .or_else(move || {
        entry("hipMallocAsync", (size, stream), |call| {
            allocate(call, (memory, size, stream), |stream| {
                stream.device().current_pool()
            })
        })
    })
}

/// As `hipMallocAsync`, from a pool of any device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocFromPoolAsync(
    memory: Option<&mut *mut c_void>,
    size: usize,
    pool: hipMemPool_t,
    stream: hipStream_t,
) -> hipError_t {
    entry("hipMallocFromPoolAsync", (size, pool, stream), |call| {
        allocate(call, (memory, size, stream), |_| pool_of(pool))
    })
}

/// Frees at this place in the stream, and waits for nothing. Memory that is no pool's is freed as
/// by `hipFree`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFreeAsync(memory: *mut c_void, stream: hipStream_t) -> hipError_t {
    shortcut(
        #[inline(always)]
        |call| {
            call.with_unwatched(
                stream,
                #[inline(always)]
                |stream| pool::free_latest(stream, memory.addr()),
            )
        },
    )
    .or_else(move || free(memory, stream))
}

fn free(memory: *mut c_void, stream: hipStream_t) -> hipError_t {
    entry("hipFreeAsync", (memory, stream), |call| {
        let (address, stream) = (memory.addr(), stream_of(call, stream)?);
        if address == 0 && rules().pools.frees_null {
            return Ok(());
        }
        let captured = capture::add_node(&stream, |graph, dependencies| {
            let node = MemoryNode::free_of(address, true)?;
            Ok((graph.add_free(node, dependencies)?, ()))
        })?;
        captured.map_or_else(|| pool::free_in_order(call.runtime, &stream, address), Ok)
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPoolCreate(
    pool: Option<&mut hipMemPool_t>,
    properties: Option<&hipMemPoolProps>,
) -> hipError_t {
    entry("hipMemPoolCreate", (), |call| {
        let (pool, properties) = (required(pool)?, given(properties)?);
        let device = match rules().checks_flags {
            true => owner(call, properties)?,
            false => device_or_invalid_value(call, ordinal_at(properties.location)?)?,
        };
        admit_change(call)?;
        let options = PoolOptions {
            is_exportable: properties.handleTypes & hipMemHandleTypePosixFileDescriptor != 0,
            limit: Some(properties.maxSize).filter(|&size| size > 0 && rules().pools.has_limit),
        };
        *pool = pointer(MemoryPool::create(device, options)?.handle());
        Ok(())
    })
}

/// Returns at once. The pool's allocations stay valid until they are freed.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPoolDestroy(pool: hipMemPool_t) -> hipError_t {
    entry("hipMemPoolDestroy", pool, |call| {
        admit_change(call)?;
        MemoryPool::destroy(handle(pool))
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetDefaultMemPool(
    pool: Option<&mut hipMemPool_t>,
    device: c_int,
) -> hipError_t {
    entry("hipDeviceGetDefaultMemPool", device, |call| {
        let (pool, device) = (required(pool)?, call.runtime.device(device));
        let device = device.map_err(|error| error.with_code(rules().pools.bad_device))?;
        *pool = pointer(device.default_pool()?.handle());
        Ok(())
    })
}

/// The pool that `hipMallocAsync` uses.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetMemPool(
    pool: Option<&mut hipMemPool_t>,
    device: c_int,
) -> hipError_t {
    entry("hipDeviceGetMemPool", device, |call| {
        let (pool, device) = (required(pool)?, device_or_invalid_value(call, device)?);
        *pool = pointer(device.current_pool()?.handle());
        Ok(())
    })
}

/// Chooses the pool that `hipMallocAsync` uses, among the device's own.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetMemPool(device: c_int, pool: hipMemPool_t) -> hipError_t {
    entry("hipDeviceSetMemPool", (device, pool), |call| {
        let (pool, device) = (pool_of(pool)?, device_or_invalid_value(call, device)?);
        admit_change(call)?;
        device.set_current_pool(pool)
    })
}

/// Gives idle memory back, as far as `keep` bytes stay.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPoolTrimTo(pool: hipMemPool_t, keep: usize) -> hipError_t {
    entry("hipMemPoolTrimTo", (pool, keep), |_| {
        pool_of(pool).map(|pool| pool.trim(keep))
    })
}

/// An attribute, where it is kept.
pub(super) enum Field<'a> {
    Switch(&'a mut bool),
    Size(&'a mut u64),
    Now(&'a mut Gauge),
    High(&'a mut Gauge),
}

impl Field<'_> {
    fn of(all: &mut Attributes, attribute: hipMemPoolAttr) -> Result<Field<'_>> {
        let reuse = match attribute {
            abi::hipMemPoolReuseFollowEventDependencies => Reuse::AfterEvent,
            abi::hipMemPoolReuseAllowOpportunistic => Reuse::WhenPassed,
            abi::hipMemPoolReuseAllowInternalDependencies => Reuse::WithAddedWait,
            abi::hipMemPoolAttrReleaseThreshold => {
                return Ok(Field::Size(&mut all.release_threshold));
            }
            abi::hipMemPoolAttrReservedMemCurrent => return Ok(Field::Now(&mut all.reserved)),
            abi::hipMemPoolAttrReservedMemHigh => return Ok(Field::High(&mut all.reserved)),
            abi::hipMemPoolAttrUsedMemCurrent => return Ok(Field::Now(&mut all.used)),
            abi::hipMemPoolAttrUsedMemHigh => return Ok(Field::High(&mut all.used)),
            other => bail!(hipErrorInvalidValue, "a pool has no attribute {other}"),
        };
        Ok(Field::Switch(&mut all.reuse[reuse as usize]))
    }

    /// # Safety
    /// `value` must be null or have room for the attribute's type.
    pub unsafe fn get(self, value: *mut c_void) -> Result<()> {
        not_null(value, "pointer to the value")?;
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Switch(is_on) => value.cast::<c_int>().write_unaligned((*is_on).into()),
                Self::Size(size) => value.cast::<u64>().write_unaligned(*size),
                Self::Now(gauge) => value.cast::<usize>().write_unaligned(gauge.now),
                Self::High(gauge) => value.cast::<usize>().write_unaligned(gauge.high),
            }
        }
        Ok(())
    }

    /// # Safety
    /// `value` must be null or point to the attribute's type.
    pub unsafe fn set(self, value: *mut c_void) -> Result<()> {
        not_null(value, "pointer to the value")?;
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                // AMD's library keeps the lowest bit.
                Self::Switch(is_on) => *is_on = value.cast::<c_int>().read_unaligned() & 1 != 0,
                Self::Size(size) => *size = value.cast::<u64>().read_unaligned(),
                Self::High(gauge) if value.cast::<u64>().read_unaligned() == 0 => gauge.high = 0,
                Self::High(_) => bail!(hipErrorInvalidValue, "a high mark can only be set to 0"),
                Self::Now(_) => bail!(hipErrorInvalidValue, "the attribute can only be read"),
            }
        }
        Ok(())
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemPoolGetAttribute(
    pool: hipMemPool_t,
    attribute: hipMemPoolAttr,
    value: *mut c_void,
) -> hipError_t {
    entry("hipMemPoolGetAttribute", (pool, attribute), |_| {
        // SAFETY: the call's contract.
        pool_of(pool)?.with_attributes(|all| unsafe { Field::of(all, attribute)?.get(value) })
    })
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemPoolSetAttribute(
    pool: hipMemPool_t,
    attribute: hipMemPoolAttr,
    value: *mut c_void,
) -> hipError_t {
    entry("hipMemPoolSetAttribute", (pool, attribute), |_| {
        // SAFETY: the call's contract.
        pool_of(pool)?.with_attributes(|all| unsafe { Field::of(all, attribute)?.set(value) })
    })
}

/// Lets other devices use the pool's allocations, earlier and later ones.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemPoolSetAccess(
    pool: hipMemPool_t,
    descriptions: *const hipMemAccessDesc,
    count: usize,
) -> hipError_t {
    entry("hipMemPoolSetAccess", (pool, count), |call| {
        let pool = pool_of(pool)?;
        not_null(descriptions, "list")?;
        // SAFETY: the call's contract.
        pool.set_access(&unsafe { grants(call, descriptions, count) }?)
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPoolGetAccess(
    flags: Option<&mut hipMemAccessFlags>,
    pool: hipMemPool_t,
    location: Option<&hipMemLocation>,
) -> hipError_t {
    entry("hipMemPoolGetAccess", pool, |call| {
        let (flags, pool) = (required(flags)?, pool_of(pool)?);
        let device = device_or_invalid_value(call, ordinal_at(*given(location)?)?)?;
        *flags = flags_of(pool.access(device));
        Ok(())
    })
}
