//! Allocations, and the map from any address to the allocation around it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use parking_lot::RwLock;

use super::{Device, Error, Result, Runtime, bail, error};
use crate::abi::hipError_t;

/// Where an allocation came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// `hipMalloc`
    Device,
    /// A `__device__` or `__constant__` variable.
    Variable,
    /// `hipHostMalloc`
    Pinned,
    /// `hipHostRegister`
    Registered,
    /// A `__managed__` variable.
    Managed,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Device => "device memory",
            Self::Variable => "a device variable",
            Self::Pinned => "pinned host memory",
            Self::Registered => "registered host memory",
            Self::Managed => "a managed variable",
        })
    }
}

/// How GPUs may cache pinned host memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// What `HIP_HOST_COHERENT` says.
    Unspecified,
    Coherent,
    Cached,
    Uncached,
}

/// An allocation, as the map describes it.
#[derive(Clone, Copy)]
pub struct Block {
    /// The address that the program has.
    pub base: usize,
    /// Where GPUs see it, which differs only for registered memory.
    pub device_base: usize,
    pub len: usize,
    pub origin: Origin,
    /// The owner of device memory; for host memory, the device that was current.
    pub device: &'static Device,
    /// As the program gave them.
    pub flags: u32,
}

/// A range that GPUs can reach.
#[derive(Clone, Copy)]
pub struct Region {
    /// As GPUs see it.
    pub(super) address: usize,
    pub(super) len: usize,
    /// `None` for host memory.
    pub(super) device: Option<&'static Device>,
}

impl Region {
    /// Where it starts, as GPUs see it, and its size.
    pub fn span(self) -> (usize, usize) {
        (self.address, self.len)
    }

    pub(super) fn slice(self, offset: usize, len: usize) -> Self {
        assert!(offset + len <= self.len);
        Self {
            address: self.address + offset,
            len,
            ..self
        }
    }
}

impl Block {
    pub fn is_on_device(&self) -> bool {
        matches!(self.origin, Origin::Device | Origin::Variable)
    }

    /// Where GPUs see `address`, which is in this block.
    pub fn device_address(&self, address: usize) -> usize {
        self.device_base + (address - self.base)
    }

    /// `len` bytes from `address`, which is in this block.
    pub fn region(&self, address: usize, len: usize) -> Result<Region> {
        let Self {
            base, len: size, ..
        } = *self;
        if len > size - (address - base) {
            bail!(
                hipErrorInvalidValue,
                "{len} bytes at {address:#x} run past the allocation of {size} bytes at {base:#x}"
            );
        }
        let device = self.is_on_device().then_some(self.device);
        Ok(Region {
            address: self.device_address(address),
            len,
            device,
        })
    }
}

/// What has to be given back to ROCr; it is held only to be dropped.
type Backing = Option<Box<dyn Send + Sync>>;

static MAP: RwLock<BTreeMap<usize, (Block, Backing)>> = RwLock::new(BTreeMap::new());

/// The allocation that holds `address`.
pub fn find(address: usize) -> Option<Block> {
    let map = MAP.read();
    let (_, (block, _)) = map.range(..=address).next_back()?;
    (address - block.base < block.len).then_some(*block)
}

/// As [`find`], for an address that has to be known.
pub fn require(address: usize) -> Result<Block> {
    find(address)
        .ok_or_else(|| error!(hipErrorInvalidValue, "{address:#x} is in no HIP allocation"))
}

/// The allocation with the least distance to `address`. It gives up if the map stays locked, since
/// it is for the report of a fault.
pub(super) fn nearest(address: usize) -> Option<Block> {
    let map = MAP.try_read_for(std::time::Duration::from_secs(1))?;
    let below = map.range(..=address).next_back();
    let above = map.range(address..).next();
    let distance = |block: &Block| match address.checked_sub(block.base) {
        Some(offset) => offset.saturating_sub(block.len),
        None => block.base - address,
    };
    below
        .into_iter()
        .chain(above)
        .map(|(_, (block, _))| *block)
        .min_by_key(distance)
}

fn insert(block: Block, backing: Backing) {
    MAP.write().insert(block.base, (block, backing));
}

/// Takes the block at `address` out of the map, if `accepts` its origin.
fn take(address: usize, accepts: impl Fn(Origin) -> bool) -> Option<(Block, Backing)> {
    let mut map = MAP.write();
    let (block, _) = map
        .get(&address)
        .filter(|(block, _)| accepts(block.origin))?;
    if block.origin == Origin::Device {
        block
            .device
            .allocated
            .fetch_sub(block.len, Ordering::Relaxed);
    }
    map.remove(&address)
}

pub fn allocate_device(device: &'static Device, len: usize) -> Result<usize> {
    let allocation = allocate(device.pools.device, len, "device")?;
    let base = allocation.address();
    device.allocated.fetch_add(len, Ordering::Relaxed);
    let block = Block {
        base,
        device_base: base,
        len,
        origin: Origin::Device,
        device,
        flags: 0,
    };
    insert(block, Some(Box::new(allocation)));
    Ok(base)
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
    let allocation = allocate(pool, len, "pinned host")?;
    allocation.allow_access(&runtime.agents)?;
    let base = allocation.address();
    let block = Block {
        base,
        device_base: base,
        len,
        origin: Origin::Pinned,
        device,
        flags,
    };
    insert(block, Some(Box::new(allocation)));
    Ok(base)
}

fn allocate(pool: hsa_rs::Pool, len: usize, kind: &str) -> Result<hsa_rs::Allocation> {
    // ROCr rounds a size up before it checks it.
    if len > isize::MAX as usize {
        bail!(
            hipErrorOutOfMemory,
            "cannot allocate {len} bytes of {kind} memory"
        );
    }
    pool.allocate(len).map_err(|cause| {
        error!(
            hipErrorOutOfMemory,
            "cannot allocate {len} bytes of {kind} memory: {cause}"
        )
    })
}

/// Frees what `hipMalloc` or `hipHostMalloc` gave, once no GPU can be using it.
pub fn free(runtime: &'static Runtime, address: usize) -> Result<()> {
    let is_allocated = |origin| matches!(origin, Origin::Device | Origin::Pinned);
    if release(runtime, address, is_allocated)? {
        Ok(())
    } else {
        Err(not_an_allocation(address))
    }
}

fn not_an_allocation(address: usize) -> Error {
    match find(address) {
        Some(Block { base, .. }) if base != address => {
            error!(
                hipErrorInvalidValue,
                "{address:#x} is inside the allocation at {base:#x}, not its start"
            )
        }
        Some(Block { origin, .. }) => error!(hipErrorInvalidValue, "{address:#x} is {origin}"),
        None => error!(
            hipErrorInvalidValue,
            "{address:#x} was freed already or never allocated"
        ),
    }
}

/// Waits for its users, then drops the block at `address`. Gives whether there was one.
fn release(
    runtime: &'static Runtime,
    address: usize,
    accepts: impl Fn(Origin) -> bool,
) -> Result<bool> {
    let Some(block) = find(address).filter(|block| block.base == address && accepts(block.origin))
    else {
        return Ok(false);
    };
    // The block stays in the map meanwhile, so that a fault can name it.
    if block.is_on_device() {
        block.device.synchronize()
    } else {
        runtime.synchronize()
    }?;
    Ok(take(address, accepts).is_some())
}

/// Frees and unpins all that the program got while `device` was current. No GPU is using it.
pub(super) fn free_all(device: &Device) {
    let is_freed = |origin| matches!(origin, Origin::Device | Origin::Pinned | Origin::Registered);
    let is_own = |block: &Block| is_freed(block.origin) && block.device == device;
    let own: Vec<usize> = MAP
        .read()
        .iter()
        .filter(|(_, (block, _))| is_own(block))
        .map(|(&base, _)| base)
        .collect();
    for base in own {
        take(base, is_freed);
    }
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
    let mut map = MAP.write();
    if let Some((_, (other, _))) = map.range(..end).next_back()
        && other.base + other.len > base
    {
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
        base,
        device_base,
        len,
        origin,
        device,
        flags,
    };
    map.insert(base, (block, Some(Box::new(pinned))));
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

/// Enters a variable of loaded code, whose memory belongs to that code.
pub(super) fn enter_variable(device: &'static Device, base: usize, len: usize) {
    insert(
        Block {
            base,
            device_base: base,
            len,
            origin: Origin::Variable,
            device,
            flags: 0,
        },
        None,
    );
}

pub(super) fn forget_variable(address: usize) {
    take(address, |origin| origin == Origin::Variable);
}
