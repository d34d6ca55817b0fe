//! Pinned and registered host memory.

use std::ffi::{c_uint, c_void};

use super::allocate_into;
use super::query::described;
use crate::abi::{self, *};
use crate::api::entry::{entry, entry_outside_capture};
use crate::api::{check_flags, not_null, pointer, required};
use crate::runtime::memory::{self, Block, Caching, Origin};
use crate::runtime::{Result, bail};

fn caching(flags: c_uint) -> Result<Caching> {
    let has = |wanted: c_uint| flags & wanted != 0;
    let is_uncached = has(hipHostMallocUncached) && abi::rules().memory.has_uncached_host_memory;
    let choices = [
        has(hipHostMallocCoherent),
        has(hipHostMallocNonCoherent),
        is_uncached,
    ];
    Ok(match choices {
        [true, false, false] => Caching::Coherent,
        [false, true, false] => Caching::Cached,
        [false, false, true] => Caching::Uncached,
        [false, false, false]
            if flags == hipHostMallocDefault
                || has(hipHostMallocMapped | hipHostMallocNumaUser) =>
        {
            Caching::Coherent
        }
        [false, false, false] => Caching::Unspecified,
        _ => bail!(
            hipErrorInvalidValue,
            "{flags:#x} asks for more than one way of caching"
        ),
    })
}

fn allocate(
    name: &'static str,
    memory: Option<&mut *mut c_void>,
    size: usize,
    flags: c_uint,
    known_flags: impl FnOnce() -> c_uint,
) -> hipError_t {
    entry_outside_capture(name, (size, flags), |call| {
        check_flags(flags, known_flags())?;
        allocate_into(memory, size, || {
            memory::allocate_host(call.runtime, call.device(), size, caching(flags)?, flags)
        })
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
    allocate("hipHostMalloc", memory, size, flags, || c_uint::MAX)
}

/// `hipHostMalloc` with the default flags.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocHost(memory: Option<&mut *mut c_void>, size: usize) -> hipError_t {
    hipHostMalloc(memory, size, hipHostMallocDefault)
}

/// As `hipHostMalloc`. From ABI 6 it refuses the flags for coherence and NUMA.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostAlloc(
    memory: Option<&mut *mut c_void>,
    size: usize,
    flags: c_uint,
) -> hipError_t {
    allocate("hipHostAlloc", memory, size, flags, || {
        abi::rules().memory.host_alloc_flags
    })
}

/// Another name of `hipMallocHost`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAllocHost(memory: Option<&mut *mut c_void>, size: usize) -> hipError_t {
    hipMallocHost(memory, size)
}

/// Pins the program's own memory, so that all devices can use it.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostRegister(memory: *mut c_void, size: usize, flags: c_uint) -> hipError_t {
    entry_outside_capture("hipHostRegister", (memory, size, flags), |call| {
        let rules = &abi::rules().memory;
        not_null(memory, "pointer")?;
        if size == 0 {
            bail!({ rules.unpinnable }, "the range is empty");
        }
        check_flags(flags, rules.register_flags)?;
        let is_uncached = flags & hipExtHostRegisterUncached != 0 && rules.has_uncached_host_memory;
        let caching = if is_uncached {
            Caching::Uncached
        } else {
            Caching::Coherent
        };
        let block = Block {
            flags: if rules.keeps_register_flags { flags } else { 0 },
            ..Block::new(Origin::Registered, call.device(), memory.addr(), size)
        };
        memory::register(call.runtime, block, caching).map(drop)
    })
}

/// Waits for all devices, then undoes `hipHostRegister`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostUnregister(memory: *mut c_void) -> hipError_t {
    entry_outside_capture("hipHostUnregister", memory, |call| {
        if memory.is_null() && abi::rules().checks_flags {
            bail!(hipErrorInvalidValue, "the pointer is null");
        }
        memory::unregister(call.runtime, memory.addr())
    })
}

/// Where kernels see a byte of pinned or registered memory. `flags` must be 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetDevicePointer(
    on_device: Option<&mut *mut c_void>,
    on_host: *mut c_void,
    flags: c_uint,
) -> hipError_t {
    entry("hipHostGetDevicePointer", (on_host, flags), |_| {
        if abi::rules().memory.checks_mapping_flags {
            check_flags(flags, 0)?;
        }
        let (block, offset) = described(on_host.addr())?;
        *required(on_device)? = pointer(block.device_base + offset);
        Ok(())
    })
}

/// The allocation around `address`, for a call that is meant for pinned or managed memory.
pub(super) fn allocated_on_host(address: usize) -> Result<Block> {
    let (block, _) = described(address)?;
    if abi::rules().memory.checks_kind && block.origin != Origin::Pinned && !block.is_managed() {
        bail!(hipErrorInvalidValue, "{address:#x} is {}", block.origin);
    }
    Ok(block)
}

/// The flags that pinned memory was allocated with.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetFlags(flags: Option<&mut c_uint>, memory: *mut c_void) -> hipError_t {
    entry("hipHostGetFlags", memory, |_| {
        *required(flags)? = allocated_on_host(memory.addr())?.flags;
        Ok(())
    })
}
