//! Ordinary device memory.

use std::sync::Arc;

use super::budget::{Charge, with_room};
use super::foreign::OWN_MARK;
use super::shared::exportable_len;
use super::{Backing, Block, Origin, map};
use crate::runtime::{Device, Result, error};
use crate::seldom::Seldom;

/// One of ROCr's allocations on a device.
pub struct DeviceMemory {
    allocation: hsa_rs::Allocation,
    owner: &'static Device,
    kind: DeviceKind,
    /// The other devices that have been let in.
    guests: Seldom<Vec<&'static Device>>,
    _charge: Charge,
}

impl DeviceMemory {
    /// Takes `len` bytes from `pool`, which is one of `device`'s, for the runtime to hand out in
    /// parts.
    pub fn new(device: &'static Device, pool: hsa_rs::Pool, len: usize) -> Result<Self> {
        let memory = Self::allocate(device, DeviceKind::Coarse, len, || pool.allocate(len))?;
        memory.allocation.mark(OWN_MARK)?;
        Ok(memory)
    }

    fn allocate(
        device: &'static Device,
        kind: DeviceKind,
        len: usize,
        allocate: impl FnOnce() -> hsa_rs::Result<hsa_rs::Allocation>,
    ) -> Result<Self> {
        let charge = Charge::new(device, len)?;
        let allocation = allocate().map_err(|cause| {
            let index = device.index();
            error!(
                hipErrorOutOfMemory,
                "cannot allocate {len} bytes on device {index}: {cause}"
            )
        })?;
        super::vacated::note(allocation.address()..allocation.address() + len);
        Ok(Self {
            allocation,
            owner: device,
            kind,
            guests: Seldom::default(),
            _charge: charge,
        })
    }

    pub fn address(&self) -> usize {
        self.allocation.address()
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.allocation.size()
    }

    /// Whether it is like the memory of a new `hipMalloc`, before peers are let in.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        self.kind == DeviceKind::Coarse && self.guests.is_empty()
    }
}

impl Backing for DeviceMemory {
    fn open_to(&self, device: &'static Device) -> Result<bool> {
        self.guests.with(|guests| {
            if device != self.owner && !guests.contains(&device) {
                // A new list may replace the old.
                let all = guests.iter().copied().chain([self.owner, device]);
                let agents: Vec<_> = all.map(|device| device.gpu.agent()).collect();
                self.allocation.allow_access(&agents)?;
                guests.push(device);
            }
            Ok(true)
        })
    }

    fn users(&self) -> Vec<&'static Device> {
        self.guests.with_any(|guests| guests.clone())
    }

    fn start_in_rocr(&self, _: usize) -> Option<usize> {
        Some(self.address())
    }
}

/// How device memory is cached and placed. A GPU that lacks a kind gives the next weaker one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeviceKind {
    /// Coherent only at fences.
    Coarse,
    /// Coherent while kernels run.
    Fine,
    Uncached,
    /// Uncached, and in one piece physically.
    Contiguous,
}

/// `hipMalloc`
pub fn allocate_device(device: &'static Device, len: usize) -> Result<usize> {
    allocate_device_as(device, DeviceKind::Coarse, len, 0)
}

/// Allocates on `device`, for it and its peers.
pub fn allocate_device_as(
    device: &'static Device,
    kind: DeviceKind,
    len: usize,
    flags: u32,
) -> Result<usize> {
    let spare = match kind {
        DeviceKind::Coarse => device.spares.take(exportable_len(len)),
        _ => None,
    };
    let memory = spare.map_or_else(|| take_from_rocr(device, kind, len), Ok)?;
    let block = Block {
        flags,
        ..Block::new(Origin::Device, device, memory.address(), len)
    };
    enter_for_peers(block, memory)
}

#[inline(never)]
fn take_from_rocr(
    device: &'static Device,
    kind: DeviceKind,
    len: usize,
) -> Result<Arc<DeviceMemory>> {
    let pools = &device.pools;
    let pool = match kind {
        DeviceKind::Coarse => None,
        DeviceKind::Fine => pools.device_fine,
        DeviceKind::Uncached => pools.device_uncached.or(pools.device_fine),
        DeviceKind::Contiguous => pools.device_uncached,
    };
    let pool = pool.unwrap_or(pools.device);
    let allocate = || match kind {
        // gfx12 has no pool of uncached memory.
        DeviceKind::Uncached | DeviceKind::Contiguous if device.properties.version.0 == 12 => {
            pool.allocate_uncached(exportable_len(len), kind == DeviceKind::Contiguous)
        }
        DeviceKind::Contiguous => pool.allocate_contiguous(exportable_len(len)),
        _ => pool.allocate(exportable_len(len)),
    };
    with_room(device, || {
        DeviceMemory::allocate(device, kind, len, allocate)
    })
    .map(Arc::new)
}

/// Opens `memory` to its device's peers, enters it as `block`, and gives its address.
#[inline(always)]
pub fn enter_for_peers(block: Block, memory: Arc<DeviceMemory>) -> Result<usize> {
    // Held until the block is in the map, where a peer that comes later finds it.
    let peers = block.device.peers.read();
    for peer in peers.iter() {
        memory.open_to(peer)?;
    }
    map::insert(block, Some(memory));
    Ok(block.base)
}
