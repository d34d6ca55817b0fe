//! Memory without an address: what `hipMemCreate` makes, and processes pass to each other.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use super::budget::{Charge, with_room};
use crate::abi::{self, hipError_t, hipMemAllocationProp, hipMemLocation};
use crate::lock::{Mutex, rank};
use crate::runtime::handle::{Kind, Table};
use crate::runtime::{Device, Object, Result, Runtime, bail, error};

/// It stays in its table while the program has a reference to it or a mapping of it.
pub struct PhysicalMemory {
    pub(super) memory: hsa_rs::Physical,
    /// ROCr does not tell the size of an import.
    pub(super) len: Option<usize>,
    /// The owner; for host memory, the device that was current.
    pub(super) device: &'static Device,
    pub(super) is_on_host: bool,
    pub properties: hipMemAllocationProp,
    users: Mutex<Users, rank::Users>,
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

/// `None` if the host's memory is not wanted, or if ROCr maps only that of devices.
fn host_memory(
    device: &Device,
    len: usize,
    properties: &hipMemAllocationProp,
) -> Result<Option<hsa_rs::Physical>> {
    if properties.location.r#type != abi::hipMemLocationTypeHost {
        return Ok(None);
    }
    let pool = match properties.r#type {
        abi::hipMemAllocationTypeUncached => device.pools.host_uncached,
        _ => device.pools.host_coherent,
    };
    match hsa_rs::Physical::new(pool, len) {
        Ok(memory) => Ok(Some(memory)),
        Err(cause) if cause.is_exhaustion() => Err(cause.into()),
        Err(_) if device.properties.large_bar => Ok(None),
        Err(cause) => bail!(
            hipErrorNotSupported,
            "this ROCr maps no host memory ({cause}), and the host cannot reach the device's"
        ),
    }
}

fn device_memory(
    device: &'static Device,
    len: usize,
    properties: &hipMemAllocationProp,
) -> Result<(hsa_rs::Physical, Charge)> {
    let pools = &device.pools;
    let is_uncached = properties.r#type == abi::hipMemAllocationTypeUncached;
    let uncached = pools.device_uncached.or(pools.device_fine);
    let pool = uncached.filter(|_| is_uncached).unwrap_or(pools.device);
    with_room(device, || {
        let charge = Charge::new(device, len)?;
        let memory = hsa_rs::Physical::new(pool, len).map_err(|cause| {
            let index = device.index();
            error!(
                hipErrorOutOfMemory,
                "cannot make {len} bytes on device {index}: {cause}"
            )
        })?;
        Ok((memory, charge))
    })
}

impl PhysicalMemory {
    /// Makes `len` bytes on `device`, or on the host near it, and gives their handle.
    pub fn create(
        device: &'static Device,
        len: usize,
        properties: hipMemAllocationProp,
    ) -> Result<u64> {
        let (memory, charge) = match host_memory(device, len, &properties)? {
            Some(memory) => (memory, None),
            None => device_memory(device, len, &properties)
                .map(|(memory, charge)| (memory, Some(charge)))?,
        };
        Self::table().insert(Arc::new(Self {
            is_on_host: charge.is_none(),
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
        kind: abi::hipMemAllocationHandleType,
    ) -> Result<u64> {
        let memory = hsa_rs::Physical::import(descriptor).map_err(|cause| {
            error!(
                hipErrorInvalidValue,
                "the descriptor is not of GPU memory: {cause}"
            )
        })?;
        let owner = memory.pool().ok().and_then(|pool| {
            // The pool may be one that ROCr does not list. Only its owner need not ask for access.
            let owns = |device: &&Device| {
                matches!(
                    pool.access_from(device.gpu.agent()),
                    Ok(hsa_rs::PoolAccess::Always)
                )
            };
            runtime.devices().iter().find(owns)
        });
        let device = owner.unwrap_or(current);
        let properties = hipMemAllocationProp {
            r#type: abi::hipMemAllocationTypePinned,
            requestedHandleType: kind,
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
            is_on_host: false,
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
