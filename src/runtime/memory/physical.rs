//! Memory without an address: what `hipMemCreate` makes, and processes pass to each other.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use parking_lot::Mutex;

use super::budget::{Charge, with_room};
use crate::abi::{self, hipError_t, hipMemAllocationProp, hipMemLocation};
use crate::runtime::handle::{Kind, Table};
use crate::runtime::{Device, Object, Result, Runtime, bail, error};

/// It stays in its table while the program has a reference to it or a mapping of it.
pub struct PhysicalMemory {
    pub(super) memory: hsa_rs::Physical,
    /// ROCr does not tell the size of an import.
    pub(super) len: Option<usize>,
    /// The owner; for host memory, the device that was current.
    pub(super) device: &'static Device,
    pub properties: hipMemAllocationProp,
    users: Mutex<Users>,
    _charge: Option<Charge>,
}

struct Users {
    references: usize,
    mappings: usize,
}

impl Object for PhysicalMemory {
    const KIND: Kind = Kind::PhysicalMemory;
    const NAME: &str = "physical memory";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<PhysicalMemory> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

const ONE_REFERENCE: Users = Users {
    references: 1,
    mappings: 0,
};

fn is_for_host(properties: &hipMemAllocationProp) -> bool {
    properties.location.r#type == abi::hipMemLocationTypeHost
}

fn pool_for(device: &Device, properties: &hipMemAllocationProp) -> Result<hsa_rs::Pool> {
    let is_uncached = properties.r#type == abi::hipMemAllocationTypeUncached;
    match (is_for_host(properties), is_uncached) {
        (true, true) => Ok(device.pools.host_uncached),
        (true, false) => Ok(device.pools.host_coherent),
        (false, true) => {
            crate::runtime::device::pool_of(device.gpu.agent(), hsa_rs::Grain::ExtendedFine)
                .ok_or_else(|| error!(hipErrorNotSupported, "the device has no uncached memory"))
        }
        (false, false) => Ok(device.pools.device),
    }
}

impl PhysicalMemory {
    /// Makes `len` bytes on `device`, or on the host near it, and gives their handle.
    pub fn create(
        device: &'static Device,
        len: usize,
        properties: hipMemAllocationProp,
    ) -> Result<u64> {
        let pool = pool_for(device, &properties)?;
        let (memory, charge) = with_room(device, || {
            let charge = (!is_for_host(&properties)).then(|| Charge::new(device, len));
            let charge = charge.transpose()?;
            let memory = hsa_rs::Physical::new(pool, len).map_err(|cause| {
                error!(
                    hipErrorOutOfMemory,
                    "cannot make {len} bytes of physical memory: {cause}"
                )
            })?;
            Ok((memory, charge))
        })?;
        Self::table().insert(Arc::new(Self {
            memory,
            len: Some(len),
            device,
            properties,
            users: Mutex::new(ONE_REFERENCE),
            _charge: charge,
        }))
    }

    /// Gives a handle for what a process has exported. Memory of a GPU that this process does not
    /// see counts as `current`'s.
    pub fn import(
        runtime: &'static Runtime,
        current: &'static Device,
        descriptor: BorrowedFd<'_>,
    ) -> Result<u64> {
        let memory = hsa_rs::Physical::import(descriptor).map_err(|cause| {
            error!(
                hipErrorInvalidValue,
                "the descriptor is not of GPU memory: {cause}"
            )
        })?;
        let owner = memory.pool().ok().and_then(|pool| {
            let owns = |device: &&Device| {
                device
                    .gpu
                    .agent()
                    .pools()
                    .is_ok_and(|all| all.contains(&pool))
            };
            runtime.devices().iter().find(owns)
        });
        let device = owner.unwrap_or(current);
        let properties = hipMemAllocationProp {
            r#type: abi::hipMemAllocationTypePinned,
            requestedHandleType: abi::hipMemHandleTypePosixFileDescriptor,
            location: hipMemLocation {
                r#type: abi::hipMemLocationTypeDevice,
                id: device.index() as i32,
            },
            win32HandleMetaData: std::ptr::null_mut(),
            allocFlags: abi::hipMemAllocationFlags::default(),
        };
        Self::table().insert(Arc::new(Self {
            memory,
            len: None,
            device,
            properties,
            users: Mutex::new(ONE_REFERENCE),
            _charge: None,
        }))
    }

    /// A dma-buf of all of it.
    pub fn export(&self) -> Result<OwnedFd> {
        let exported = self.memory.export();
        exported.map_err(|cause| error!(hipErrorInvalidValue, "cannot export the memory: {cause}"))
    }

    /// Gives up one of the program's references.
    pub fn release(handle: u64) -> Result<()> {
        let memory = Self::get(handle)?;
        let mut users = memory.users.lock();
        if users.references == 0 {
            bail!(
                hipErrorInvalidValue,
                "{handle:#x} was released already, and is only mapped"
            );
        }
        users.references -= 1;
        users.leave_if_none(handle);
        Ok(())
    }

    pub(super) fn is_on_host(&self) -> bool {
        is_for_host(&self.properties)
    }
}

impl Users {
    fn leave_if_none(&self, handle: u64) {
        if self.references == 0 && self.mappings == 0 {
            drop(PhysicalMemory::table().remove(handle));
        }
    }
}

/// A mapping's hold on its memory, which keeps the handle good.
pub(super) struct Hold {
    handle: u64,
    pub memory: Arc<PhysicalMemory>,
}

impl Hold {
    pub fn new(handle: u64) -> Result<Self> {
        let memory = PhysicalMemory::get(handle)?;
        let mut users = memory.users.lock();
        // Another thread may have released it before the lock was ours.
        PhysicalMemory::get(handle)?;
        users.mappings += 1;
        drop(users);
        Ok(Self { handle, memory })
    }

    /// Gives the program one more reference.
    pub fn retain(&self) -> u64 {
        self.memory.users.lock().references += 1;
        self.handle
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut users = self.memory.users.lock();
        users.mappings -= 1;
        users.leave_if_none(self.handle);
    }
}
