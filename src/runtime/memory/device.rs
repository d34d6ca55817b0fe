//! Ordinary device memory.

use std::sync::Arc;

use parking_lot::Mutex;

use super::budget::{Charge, with_room};
use super::{Backing, Block, Origin, map};
use crate::runtime::{Device, Result, error};

/// One of ROCr's allocations on a device.
pub struct DeviceMemory {
    allocation: hsa_rs::Allocation,
    owner: &'static Device,
    /// The other devices that have been let in.
    guests: Mutex<Vec<&'static Device>>,
    _charge: Charge,
}

impl DeviceMemory {
    /// Takes `len` bytes from `pool`, which is one of `device`'s.
    pub fn new(device: &'static Device, pool: hsa_rs::Pool, len: usize) -> Result<Self> {
        let charge = Charge::new(device, len)?;
        let allocation = pool.allocate(len).map_err(|cause| {
            let index = device.index();
            error!(
                hipErrorOutOfMemory,
                "cannot allocate {len} bytes on device {index}: {cause}"
            )
        })?;
        Ok(Self {
            allocation,
            owner: device,
            guests: Mutex::default(),
            _charge: charge,
        })
    }

    pub fn address(&self) -> usize {
        self.allocation.address()
    }
}

impl Backing for DeviceMemory {
    fn open_to(&self, device: &'static Device) -> Result<bool> {
        let mut guests = self.guests.lock();
        if device != self.owner && !guests.contains(&device) {
            // A new list may replace the old.
            let all = guests.iter().copied().chain([self.owner, device]);
            let agents: Vec<_> = all.map(|device| device.gpu.agent()).collect();
            self.allocation.allow_access(&agents)?;
            guests.push(device);
        }
        Ok(true)
    }

    fn users(&self) -> Vec<&'static Device> {
        self.guests.lock().clone()
    }
}

/// `hipMalloc`
pub fn allocate_device(device: &'static Device, len: usize) -> Result<usize> {
    allocate_device_from(device, device.pools.device, len, 0)
}

/// Allocates from `pool`, which is one of `device`'s, for that device and its peers.
pub fn allocate_device_from(
    device: &'static Device,
    pool: hsa_rs::Pool,
    len: usize,
    flags: u32,
) -> Result<usize> {
    let memory = Arc::new(with_room(device, || DeviceMemory::new(device, pool, len))?);
    let block = Block {
        flags,
        ..Block::new(Origin::Device, device, memory.address(), len)
    };
    // Held until the block is in the map, where a peer that comes later finds it.
    let peers = device.peers.read();
    for peer in peers.iter() {
        memory.open_to(peer)?;
    }
    map::insert(block, Some(memory));
    Ok(block.base)
}
