//! Allocations of every kind, and what is common to them.

pub mod budget;
mod device;
pub mod external;
mod foreign;
mod host;
pub mod map;
mod outlines;
pub mod peers;
mod physical;
pub mod prefetch;
mod recent;
pub mod shared;
mod spares;
pub mod unified;
pub mod vacated;
pub mod virtual_memory;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use device::{DeviceKind, DeviceMemory, allocate_device, allocate_device_as, enter_for_peers};
pub use foreign::{describe, identify, outline};
pub(super) use host::pinned;
pub use host::{Caching, allocate_host, register, unregister};
pub use outlines::Outline;
pub use physical::PhysicalMemory;
pub(super) use recent::Recent;
pub(super) use spares::{Spares, is_spare};

use super::{Device, Error, Result, Runtime, bail, check, error, pool};
use crate::abi;

/// The driver moves and maps aligned pieces of this size as one, and GPUs translate them fastest.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Where an allocation came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr)]
pub enum Origin {
    /// `hipMalloc`
    Device,
    /// A `__device__` or `__constant__` variable.
    Variable,
    /// What the allocator of device `malloc` has asked for.
    Heap,
    /// `hipHostMalloc`
    Pinned,
    /// `hipHostRegister`
    Registered,
    /// A registered range at the address where GPUs see it, if that is another. It counts as
    /// device memory, since the host cannot use that address.
    Alias,
    /// `hipMallocManaged`
    Managed,
    /// A `__managed__` variable.
    ManagedVariable,
    /// Device memory that the program got from ROCr directly. It is never in the map.
    Foreign,
    /// `hipMallocAsync`
    Pooled,
    /// `hipMemPoolImportPointer`
    SharedPool,
    /// What the allocation nodes of one graph take turns with.
    Graph,
    /// `hipMemMap`
    Mapped,
    /// `hipImportExternalMemory`
    External,
    /// `hipIpcOpenMemHandle`
    Imported,
}

impl Origin {
    #[inline]
    pub fn is_on_device(self) -> bool {
        match self {
            Self::Device
            | Self::Variable
            | Self::Heap
            | Self::Alias
            | Self::Foreign
            | Self::Pooled
            | Self::SharedPool
            | Self::Graph
            | Self::Mapped
            | Self::External
            | Self::Imported => true,
            Self::Pinned | Self::Registered | Self::Managed | Self::ManagedVariable => false,
        }
    }

    #[inline]
    pub fn is_managed(self) -> bool {
        matches!(self, Self::Managed | Self::ManagedVariable)
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Device => "device memory",
            Self::Variable => "a device variable",
            Self::Heap => "the heap of device malloc",
            Self::Pinned => "pinned host memory",
            Self::Registered => "registered host memory",
            Self::Alias => "the device address of registered host memory",
            Self::Managed => "managed memory",
            Self::ManagedVariable => "a managed variable",
            Self::Foreign => "memory from ROCr",
            Self::Pooled => "memory of a pool",
            Self::SharedPool => "memory of another process's pool",
            Self::Graph => "memory of a graph",
            Self::Mapped => "mapped virtual memory",
            Self::External => "external memory",
            Self::Imported => "another process's memory",
        })
    }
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
    /// Never used again for another block.
    pub id: u64,
    /// The handle of the pool that it came from, or 0.
    pub pool: u64,
    /// Whether the copies and fills that take no stream always wait for their work on it.
    pub synchronous: bool,
}

/// What keeps a block's memory; dropping it gives the memory back.
pub trait Backing: Any + Send + Sync {
    /// Lets `device` use this memory of another, which it can reach. Gives whether it now may.
    fn open_to(&self, _device: &'static Device) -> Result<bool> {
        Ok(false)
    }

    /// The devices that it has been opened to. This is asked under a lock of the map.
    fn users(&self) -> Vec<&'static Device> {
        Vec::new()
    }

    /// The start of ROCr's allocation around `address`, if this is one or hands out parts of some.
    fn start_in_rocr(&self, _address: usize) -> Option<usize> {
        None
    }
}

#[inline]
fn downcast<T: Backing>(backing: Arc<dyn Backing>) -> Option<Arc<T>> {
    (backing as Arc<dyn Any + Send + Sync>).downcast().ok()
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
    /// All of a block of `device`.
    #[inline(always)]
    fn whole(block: Outline, device: &'static Device) -> Self {
        Self {
            address: block.device_base,
            len: block.len,
            device: block.origin.is_on_device().then_some(device),
        }
    }

    #[inline]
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
    pub fn new(origin: Origin, device: &'static Device, base: usize, len: usize) -> Self {
        static IDS: AtomicU64 = AtomicU64::new(1);
        Self {
            base,
            device_base: base,
            len,
            origin,
            device,
            flags: 0,
            id: IDS.fetch_add(1, Ordering::Relaxed),
            pool: 0,
            synchronous: false,
        }
    }

    /// What keeps this block's memory, if that is a `T` and the block is still in the map.
    pub fn backing<T: Backing>(&self) -> Option<Arc<T>> {
        downcast(map::backing(self)?)
    }

    #[inline(always)]
    pub fn outline(&self) -> Outline {
        Outline {
            base: self.base,
            device_base: self.device_base,
            len: self.len,
            origin: self.origin,
            device: self.device.index(),
            flags: self.flags,
        }
    }

    pub fn is_on_device(&self) -> bool {
        self.origin.is_on_device()
    }

    /// Whether freeing `address`, which is in this block, is up to a pool or a graph.
    pub(super) fn is_stream_ordered(&self, address: usize) -> bool {
        self.origin == Origin::Graph || (self.origin == Origin::Pooled && self.base == address)
    }

    pub fn is_managed(&self) -> bool {
        self.origin.is_managed()
    }

    /// Where GPUs see `address`, which is in this block.
    pub fn device_address(&self, address: usize) -> usize {
        self.device_base + (address - self.base)
    }

    /// `len` bytes from `address`, which is in this block. Mapped virtual memory may go on in the
    /// next mapping.
    pub fn region(&self, address: usize, len: usize) -> Result<Region> {
        let Self {
            base, len: size, ..
        } = *self;
        if self.origin == Origin::Mapped {
            virtual_memory::admit_transfer(self, address, len)?;
        } else if len > size - (address - base) {
            bail!(
                hipErrorInvalidValue,
                "{len} bytes at {address:#x} run past the allocation of {size} bytes at {base:#x}"
            );
        }
        Ok(Region {
            address: self.device_address(address),
            len,
            ..self.whole()
        })
    }

    #[inline]
    fn whole(&self) -> Region {
        Region::whole(self.outline(), self.device)
    }
}

/// The allocation that holds `address`.
#[inline]
pub fn find(address: usize) -> Option<Block> {
    map::find(address).or_else(|| pool::complete_map().then(|| map::find(address))?)
}

/// As [`identify`], for an address that has to be known.
pub fn require(address: usize) -> Result<Block> {
    identify(address)
        .ok_or_else(|| error!(hipErrorInvalidValue, "{address:#x} is in no HIP allocation"))
}

/// Lets `device` use the allocation around `address`, if it can be made to. Gives whether it may.
pub fn open_to(address: usize, device: &'static Device) -> Result<bool> {
    let block = require(address)?;
    if !block.is_on_device() || block.device == device {
        return Ok(true);
    }
    match map::backing(&block) {
        Some(backing) if device.can_reach(block.device) => backing.open_to(device),
        _ => Ok(false),
    }
}

/// `hipFree`. No memory is used again while earlier work may be using it.
pub fn free(runtime: &'static Runtime, address: usize) -> Result<()> {
    let is_allocated = |origin| {
        matches!(
            origin,
            Origin::Device | Origin::Pinned | Origin::Managed | Origin::SharedPool
        )
    };
    if release(runtime, address, is_allocated)? {
        return Ok(());
    }
    match find(address) {
        Some(block) if block.is_stream_ordered(address) => {
            if abi::rules().pools.free_waits {
                block.device.synchronize()?;
            }
            pool::free(&block, address, None)
        }
        Some(block) if block.origin == Origin::External => {
            external::free_buffer(runtime, &block, address)
        }
        _ => Err(not_an_allocation(address)),
    }
}

#[cold]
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
    let Some((block, guests)) = map::starting_at(address).filter(|(it, _)| accepts(it.origin))
    else {
        return Ok(false);
    };
    // The block stays in the map meanwhile, so that a fault can name it.
    if block.is_on_device() {
        guests.into_iter().try_for_each(Device::synchronize)?;
        block.device.synchronize()?;
    } else {
        check::giving_back(&block);
        runtime.synchronize()?;
    }
    let Some(taken) = map::take(&block) else {
        return Ok(false);
    };
    if let Some(memory) = taken.into_backing() {
        block.device.spares.offer(memory);
    }
    Ok(true)
}

/// Frees and unpins all that the program got while `device` was current. No GPU is using it.
pub(super) fn free_all(device: &Device) {
    let is_freed = |origin| {
        matches!(
            origin,
            Origin::Device
                | Origin::Pinned
                | Origin::Managed
                | Origin::Registered
                | Origin::Imported
                | Origin::SharedPool
        )
    };
    for block in map::select(|block| is_freed(block.origin) && block.device == device) {
        map::take(&block);
    }
    device.spares.give_back();
}

/// Enters a variable of loaded code, whose memory belongs to that code.
pub(super) fn enter_variable(device: &'static Device, base: usize, len: usize) {
    if map::find(base).is_none() {
        map::insert(Block::new(Origin::Variable, device, base, len), None);
    }
}

pub(super) fn forget_variable(address: usize) {
    if let Some(block) = find(address).filter(|block| block.origin == Origin::Variable) {
        map::take(&block);
    }
}
