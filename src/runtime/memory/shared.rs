//! Device memory that other processes use through IPC handles.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Backing, Block, Origin, find, map, require};
use crate::abi;
use crate::foreign::PAGE_BYTES;
use crate::lock::{Mutex, rank};
use crate::runtime::ipc::{self, Contents, Sealed};
use crate::runtime::{Device, PciAddress, Result, Runtime, bail, check, error};

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
struct Handle {
    rocr: hsa_rs::IpcHandle,
    len: u64,
    /// Importers keep handles as keys, so a later allocation at the same address must have another.
    block: u32,
    /// Each process may number its GPUs differently.
    owner: u64,
}

impl Contents for Handle {
    const NAME: &str = "memory";
}

/// An allocation of another process.
struct Imported {
    handle: Sealed,
    memory: hsa_rs::Attached,
    agents: Vec<hsa_rs::Agent>,
    opens: AtomicUsize,
}

impl Backing for Imported {
    fn open_to(&self, device: &'static Device) -> Result<bool> {
        Ok(self.agents.contains(&device.gpu.agent()))
    }
}

/// Held while an import is counted, entered or taken out.
static IMPORTING: Mutex<(), rank::Addresses> = Mutex::new(());

fn place_of(device: &Device) -> u64 {
    let PciAddress {
        domain,
        bus,
        device,
        function,
    } = device.properties.pci;
    u64::from(domain) << 32 | u64::from(bus << 16 | device << 8 | function)
}

/// The size to ask ROCr for, so that it can export the allocation. It takes whole pages anyway.
pub(super) fn exportable_len(len: usize) -> usize {
    let len = check::padded(len);
    len.checked_next_multiple_of(PAGE_BYTES).unwrap_or(len)
}

/// A handle for the whole allocation around `address`.
pub fn export(address: usize) -> Result<Sealed> {
    let code = abi::rules().memory_without_handle;
    let block = require(address).map_err(|error| error.with_code(code))?;
    if block.origin != Origin::Device {
        let origin = block.origin;
        bail!(
            { code },
            "{address:#x} is {origin}, which has no IPC handle"
        );
    }
    check::sharing(&block);
    block.device.spares.turn_off();
    let rocr = hsa_rs::export_ipc(block.base, exportable_len(block.len)).map_err(|cause| {
        error!(
            { code },
            "{cause}; Linux's own amdgpu driver needs HSA_ENABLE_IPC_MODE_LEGACY=0, \
             which ROCr ignores up to 6.3.0"
        )
    })?;
    ipc::seal(&Handle {
        rocr,
        len: block.len as u64,
        block: block.id as u32,
        owner: place_of(block.device),
    })
}

/// Maps an exported allocation for `device`, and for all others that can reach it. A handle that
/// is open already gives the same address, and needs one more close.
pub fn open(runtime: &'static Runtime, device: &'static Device, sealed: &Sealed) -> Result<usize> {
    let Handle {
        rocr, len, owner, ..
    } = ipc::unseal(sealed)?;
    if !abi::rules().opens_own_memory {
        ipc::require_foreign(sealed)?;
    }
    // Of an owner that this process does not see, only the driver knows who can reach it.
    let owner = runtime
        .devices()
        .iter()
        .find(|known| place_of(known) == owner);
    let owner = owner.unwrap_or(device);
    let reaches = |user: &Device| user == owner || user.can_reach(owner);
    let unreachable = || {
        let index = device.index();
        error!(
            hipErrorPeerAccessUnsupported,
            "device {index} cannot reach the GPU that has the memory"
        )
    };
    if !reaches(device) {
        return Err(unreachable());
    }
    let _importing = IMPORTING.lock();
    let blocks = map::select(|block| block.origin == Origin::Imported && block.len as u64 == len);
    let mut imports = blocks.iter().filter_map(Block::backing::<Imported>);
    if let Some(import) = imports.find(|import| import.handle == *sealed) {
        if !import.open_to(device)? {
            return Err(unreachable());
        }
        import.opens.fetch_add(1, Ordering::Relaxed);
        return Ok(import.memory.address());
    }
    let users = runtime.devices().iter().filter(|user| reaches(user));
    let agents: Vec<_> = users.map(|user| user.gpu.agent()).collect();
    // SAFETY: the seal shows that ROCr's handle is as `export` got it.
    let memory =
        unsafe { hsa_rs::Attached::new(&rocr, len as usize, &agents) }.map_err(|cause| {
            error!(
                hipErrorInvalidDevicePointer,
                "the memory was freed, or its process has ended or is out of reach: {cause}"
            )
        })?;
    let block = Block::new(Origin::Imported, device, memory.address(), len as usize);
    let import = Imported {
        handle: *sealed,
        memory,
        agents,
        opens: AtomicUsize::new(1),
    };
    map::insert(block, Some(Arc::new(import)));
    Ok(block.base)
}

/// Undoes one open of the allocation around `address`. The last unmaps it, once no GPU uses it.
pub fn close(runtime: &'static Runtime, address: usize) -> Result<()> {
    let opened = || {
        let found = find(address).and_then(|block| Some((block, block.backing::<Imported>()?)));
        found.ok_or_else(|| {
            error!(
                { abi::rules().close_without_open },
                "{address:#x} is not from an open IPC handle"
            )
        })
    };
    opened()?;
    runtime.synchronize()?;
    let _importing = IMPORTING.lock();
    let (block, import) = opened()?;
    if import.opens.fetch_sub(1, Ordering::Relaxed) == 1 {
        map::take(&block);
    }
    Ok(())
}
