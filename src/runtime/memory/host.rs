//! Host memory that GPUs can reach: allocated pinned, or the program's own and registered.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Backing, Block, Origin, map, release};
use crate::abi::hipError_t;
use crate::runtime::{Device, Error, Result, Runtime, bail, error};

impl Backing for hsa_rs::Allocation {}
impl Backing for hsa_rs::Pinned {}

/// How GPUs may cache pinned host memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// What `HIP_HOST_COHERENT` says.
    Unspecified,
    Coherent,
    Cached,
    Uncached,
}

pub fn allocate_host(
    runtime: &Runtime,
    device: &'static Device,
    len: usize,
    caching: Caching,
    flags: u32,
) -> Result<usize> {
    let pool = match caching {
        Caching::Unspecified if runtime.settings.host_coherent => device.pools.host_coherent,
        Caching::Coherent => device.pools.host_coherent,
        Caching::Unspecified | Caching::Cached => device.pools.host_cached,
        Caching::Uncached => device.pools.host_uncached,
    };
    // ROCr rounds a size up before it checks it.
    let allocation = pool
        .allocate(len.min(isize::MAX as usize))
        .map_err(|cause| {
            error!(
                hipErrorOutOfMemory,
                "cannot allocate {len} bytes of pinned host memory: {cause}"
            )
        })?;
    allocation.allow_access(&runtime.agents)?;
    let block = Block {
        flags,
        ..Block::new(Origin::Pinned, device, allocation.address(), len)
    };
    map::insert(block, Some(Arc::new(allocation)));
    Ok(block.base)
}

/// Pins the program's own memory for all GPUs, and gives the address at which they see it.
pub fn register(
    runtime: &Runtime,
    device: &'static Device,
    base: usize,
    len: usize,
    origin: Origin,
    flags: u32,
) -> Result<usize> {
    let end = base.checked_add(len);
    let end =
        end.ok_or_else(|| error!(hipErrorInvalidValue, "{len} bytes at {base:#x} wrap around"))?;
    static REGISTERING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = REGISTERING.lock();
    if let Some(other) = map::overlapping(base..end) {
        let (at, size) = (other.base, other.len);
        bail!(
            hipErrorHostMemoryAlreadyRegistered,
            "the range overlaps {size} bytes at {at:#x}"
        );
    }
    let pinned = device.pools.host_coherent.pin(base, len, &runtime.agents);
    let pinned =
        pinned.map_err(|cause| Error::from(cause).with_code(hipError_t::hipErrorInvalidValue))?;
    let device_base = pinned.device_address();
    let block = Block {
        device_base,
        flags,
        ..Block::new(origin, device, base, len)
    };
    map::insert(block, Some(Arc::new(pinned)));
    Ok(device_base)
}

pub fn unregister(runtime: &'static Runtime, address: usize) -> Result<()> {
    if !release(runtime, address, |origin| origin == Origin::Registered)? {
        bail!(
            hipErrorHostMemoryNotRegistered,
            "{address:#x} is not the start of a registered range"
        );
    }
    Ok(())
}
