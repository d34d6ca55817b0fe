//! Managed memory: allocating it, advising on it, moving it and asking about it.

use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;

use hsa_rs::{Advice, Coherence};

use super::allocate_into;
use super::host::allocated_on_host;
use crate::abi::hipMemRangeAttribute::*;
use crate::abi::hipMemRangeCoherencyMode::*;
use crate::abi::hipMemoryAdvise::*;
use crate::abi::{self, *};
use crate::api::entry::{Call, entry};
use crate::api::{check_flags, check_list, list, list_mut, not_null};
use crate::runtime::memory::unified::{self, Place, Range};
use crate::runtime::memory::{self, Origin};
use crate::runtime::{Result, bail, capture};

fn admit(call: Call<'_>) -> Result<()> {
    if abi::rules().memory.capture_forbids_managed {
        capture::admit_unsafe_call(call.thread)?;
    }
    Ok(())
}

/// Allocates memory that the host and all devices can use at one address. `flags` is
/// `hipMemAttachGlobal` or `hipMemAttachHost`, to the same effect.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocManaged(
    memory: Option<&mut *mut c_void>,
    size: usize,
    flags: c_uint,
) -> hipError_t {
    entry("hipMallocManaged", (size, flags), |call| {
        admit(call)?;
        if size == 0 || !matches!(flags, abi::hipMemAttachGlobal | abi::hipMemAttachHost) {
            bail!(hipErrorInvalidValue, "the size is 0 or the flags unknown");
        }
        allocate_into(memory, size, || {
            Ok(unified::allocate(call.runtime, call.device(), Origin::Managed, size)?.base)
        })
    })
}

/// The location that a device's number, or `hipCpuDeviceId`, stands for.
fn numbered(device: c_int) -> hipMemLocation {
    let kind = if device == hipCpuDeviceId {
        hipMemLocationTypeHost
    } else {
        hipMemLocationTypeDevice
    };
    hipMemLocation {
        r#type: kind,
        id: device,
    }
}

fn place(call: Call<'_>, location: hipMemLocation) -> Result<Place> {
    Ok(match location.r#type {
        abi::hipMemLocationTypeDevice => Place::Device(call.runtime.device(location.id)?),
        abi::hipMemLocationTypeHost => Place::Host(None),
        abi::hipMemLocationTypeHostNuma => Place::Host(location.id.try_into().ok()),
        abi::hipMemLocationTypeHostNumaCurrent => Place::current_node(),
        other => bail!(hipErrorInvalidValue, "there is no location of type {other}"),
    })
}

fn advise(
    name: &'static str,
    (memory, size): (*const c_void, usize),
    advice: MaybeUninit<hipMemoryAdvise>,
    location: hipMemLocation,
) -> hipError_t {
    let number = abi::raw(advice);
    entry(name, (memory, size, number, location), |call| {
        admit(call)?;
        let Some(advice) = hipMemoryAdvise::from_repr(number) else {
            bail!(hipErrorInvalidValue, "there is no advice {number}");
        };
        let rules = &abi::rules().memory;
        let agent = match place(call, location) {
            Ok(place) => Ok(place.agent(call.runtime)),
            Err(error) if error.code == hipError_t::hipErrorInvalidDevice => {
                let error = error.with_code(rules.bad_advice_device);
                if rules.checks_unused_advice_device {
                    return Err(error);
                }
                Err(error)
            }
            Err(error) => return Err(error),
        };
        let advice = match advice {
            hipMemAdviseSetReadMostly => Advice::ReadMostly(true),
            hipMemAdviseUnsetReadMostly => Advice::ReadMostly(false),
            hipMemAdviseSetPreferredLocation => Advice::Preferred(Some(agent?)),
            hipMemAdviseUnsetPreferredLocation => agent.map(|_| Advice::Preferred(None))?,
            hipMemAdviseSetAccessedBy => Advice::AccessibleInPlace(agent?),
            hipMemAdviseUnsetAccessedBy => Advice::Accessible(agent?),
            hipMemAdviseSetCoarseGrain => agent.map(|_| Advice::Coarse(true))?,
            hipMemAdviseUnsetCoarseGrain => agent.map(|_| Advice::Coarse(false))?,
        };
        Range::new(call.runtime, memory.addr(), size)?.advise(advice)
    })
}

/// Tells the driver how the pages of a range will be used. `device` may be `hipCpuDeviceId`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAdvise(
    memory: *const c_void,
    size: usize,
    advice: MaybeUninit<hipMemoryAdvise>,
    device: c_int,
) -> hipError_t {
    advise("hipMemAdvise", (memory, size), advice, numbered(device))
}

/// As `hipMemAdvise`, for a device or a NUMA node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAdvise_v2(
    memory: *const c_void,
    size: usize,
    advice: MaybeUninit<hipMemoryAdvise>,
    location: hipMemLocation,
) -> hipError_t {
    advise("hipMemAdvise_v2", (memory, size), advice, location)
}

fn prefetch(
    name: &'static str,
    (memory, size): (*const c_void, usize),
    location: hipMemLocation,
    flags: c_uint,
    stream: hipStream_t,
) -> hipError_t {
    entry(name, (memory, size, location, flags, stream), |call| {
        admit(call)?;
        check_flags(flags, 0)?;
        let range = Range::new(call.runtime, memory.addr(), size)?;
        let stream = call.stream(stream)?;
        let location = match location.r#type {
            abi::hipMemLocationTypeHost..=abi::hipMemLocationTypeHostNumaCurrent => location,
            _ => hipMemLocation {
                r#type: hipMemLocationTypeDevice,
                ..location
            },
        };
        let rules = &abi::rules().memory;
        let place = place(call, location).map_err(|error| {
            // Where no ordinary memory can be prefetched, that is the first complaint.
            match rules.prefetches_pageable_to_host || memory::describe(memory.addr()).is_some() {
                true => error,
                false => error.with_code(rules.pageable_prefetch),
            }
        });
        match place? {
            place @ Place::Device(device) if stream.is_null() => {
                range.prefetch(place, device.null_stream())
            }
            place => range.prefetch(place, &stream),
        }
    })
}

/// Moves the pages of a range to `device`, or with `hipCpuDeviceId` to the host, in the order of
/// `stream`. The null stream is that of `device`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPrefetchAsync(
    memory: *const c_void,
    size: usize,
    device: c_int,
    stream: hipStream_t,
) -> hipError_t {
    let location = numbered(device);
    prefetch("hipMemPrefetchAsync", (memory, size), location, 0, stream)
}

/// As `hipMemPrefetchAsync`, to a device or a NUMA node. A location of no known type is a device.
/// `flags` must be 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemPrefetchAsync_v2(
    memory: *const c_void,
    size: usize,
    location: hipMemLocation,
    flags: c_uint,
    stream: hipStream_t,
) -> hipError_t {
    let range = (memory, size);
    prefetch("hipMemPrefetchAsync_v2", range, location, flags, stream)
}

fn number_of(place: Option<Place>) -> c_int {
    match place {
        Some(Place::Device(device)) => device.index() as c_int,
        Some(Place::Host(_)) => hipCpuDeviceId,
        None => hipInvalidDeviceId,
    }
}

/// The numbers that answer `attribute`, for a result of `size` bytes.
fn answer(range: Range, attribute: usize, size: usize) -> Result<Vec<c_int>> {
    let attribute = hipMemRangeAttribute::from_repr(attribute);
    let is_list = attribute == Some(hipMemRangeAttributeAccessedBy);
    if size != size_of::<c_int>() && !(is_list && size.is_multiple_of(size_of::<c_int>())) {
        bail!(hipErrorInvalidValue, "no answer has {size} bytes");
    }
    Ok(match attribute {
        Some(hipMemRangeAttributeReadMostly) => vec![range.is_read_mostly()?.into()],
        Some(hipMemRangeAttributePreferredLocation) => vec![number_of(range.preferred()?)],
        Some(hipMemRangeAttributeLastPrefetchLocation) => vec![number_of(range.prefetched()?)],
        Some(hipMemRangeAttributeAccessedBy) => {
            let places = range.accessed_by()?.into_iter();
            places.map(Some).map(number_of).collect()
        }
        Some(hipMemRangeAttributeCoherencyMode) => vec![match range.coherence()? {
            Coherence::Fine => hipMemRangeCoherencyModeFineGrain,
            Coherence::Coarse => hipMemRangeCoherencyModeCoarseGrain,
            Coherence::Mixed => hipMemRangeCoherencyModeIndeterminate,
        } as c_int],
        None => bail!(hipErrorInvalidValue, "ranges have no such attribute"),
    })
}

/// Stores all of the answers, or none.
///
/// # Safety
/// Each result must be null or have room for its size.
unsafe fn store_answers(
    range: Range,
    attributes: &[MaybeUninit<hipMemRangeAttribute>],
    results: &[*mut c_void],
    sizes: &[usize],
) -> Result<()> {
    let mut answers = Vec::new();
    for ((&attribute, &result), &size) in attributes.iter().zip(results).zip(sizes) {
        let (result, len) = (result.cast::<c_int>(), size / size_of::<c_int>());
        check_list(result, len)?;
        answers.push((result, len, answer(range, abi::raw(attribute), size)?));
    }
    for (result, len, numbers) in answers {
        let padded = numbers
            .into_iter()
            .chain(std::iter::repeat(hipInvalidDeviceId));
        // SAFETY: the caller's promise.
        let result = unsafe { list_mut(result, len) }?;
        result.iter_mut().zip(padded).for_each(|(to, n)| *to = n);
    }
    Ok(())
}

/// One property that all pages of a range share. Each is an `int`, but for `AccessedBy`, which is a
/// list of them that is padded with `hipInvalidDeviceId`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemRangeGetAttribute(
    result: *mut c_void,
    result_size: usize,
    attribute: MaybeUninit<hipMemRangeAttribute>,
    memory: *const c_void,
    size: usize,
) -> hipError_t {
    let arguments = (result_size, abi::raw(attribute), memory, size);
    entry("hipMemRangeGetAttribute", arguments, |call| {
        let range = Range::new(call.runtime, memory.addr(), size)?;
        if result_size == 0 {
            bail!(hipErrorInvalidValue, "the result has no room");
        }
        // SAFETY: the call's contract.
        unsafe { store_answers(range, &[attribute], &[result], &[result_size]) }
    })
}

/// As `hipMemRangeGetAttribute`, for several properties of managed or pinned memory.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemRangeGetAttributes(
    results: *mut *mut c_void,
    result_sizes: *mut usize,
    attributes: *mut MaybeUninit<hipMemRangeAttribute>,
    count: usize,
    memory: *const c_void,
    size: usize,
) -> hipError_t {
    entry("hipMemRangeGetAttributes", (count, memory, size), |call| {
        let range = Range::new(call.runtime, memory.addr(), size)?;
        if abi::rules().memory.checks_kind {
            allocated_on_host(memory.addr())?;
        }
        if count == 0 {
            bail!(hipErrorInvalidValue, "the list is empty");
        }
        // SAFETY: the call's contract.
        unsafe {
            let (results, sizes) = (list(results, count)?, list(result_sizes, count)?);
            store_answers(range, list(attributes, count)?, results, sizes)
        }
    })
}

/// Only checks its arguments: every stream and the host can use managed memory at all times. `size`
/// is 0 or that of the whole allocation.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamAttachMemAsync(
    stream: hipStream_t,
    memory: *mut c_void,
    size: usize,
    flags: c_uint,
) -> hipError_t {
    let arguments = (stream, memory, size, flags);
    entry("hipStreamAttachMemAsync", arguments, |call| {
        not_null(memory, "pointer")?;
        let device = call.stream(stream)?.device();
        match flags {
            abi::hipMemAttachGlobal | abi::hipMemAttachHost => {}
            abi::hipMemAttachSingle if !stream.is_null() => {}
            _ => bail!(hipErrorInvalidValue, "this stream cannot attach as {flags}"),
        }
        let fits = match memory::describe(memory.addr()) {
            Some((block, _)) if block.is_managed() || block.origin == Origin::Pinned => {
                size == 0 || size == block.len
            }
            Some(_) => true,
            None => size != 0 && device.properties.reaches_pageable_memory,
        };
        if !fits {
            bail!(
                hipErrorInvalidValue,
                "{size} bytes at {memory:p} are not a whole managed allocation"
            );
        }
        Ok(())
    })
}
