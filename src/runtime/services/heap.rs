//! The host's part in device `malloc`.
//!
//! The allocator is in the kernel's own code. It asks by hostcall for slabs of 2 MiB, which it keeps,
//! and for each large block. Its books are a variable of the code object up to version 4, and from
//! version 5 a block of ours. All zeros is an empty heap to every version of the device library.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::runtime::copy::FillJob;
use crate::runtime::memory::{self, Block, DeviceMemory, Origin, budget, map};
use crate::runtime::{Command, Device, Pattern, Result, host, workers};

const BOOKS_BYTES: usize = 128 << 10;
/// How long a kernel waits for pools to give back their idle memory.
const PATIENCE: Duration = Duration::from_secs(1);

/// Makes the books of an empty heap, and gives their address.
pub fn create(device: &'static Device) -> Result<usize> {
    let address = budget::with_room(device, || allocate(device, BOOKS_BYTES))?;
    zero(device, address).inspect_err(|_| free(address))?;
    Ok(address)
}

fn zero(device: &'static Device, address: usize) -> Result<()> {
    let job = FillJob::linear(address, Pattern::Byte(0), BOOKS_BYTES)?;
    host::run_own(device, Command::Fill(job))
}

/// Frees `address`, or if that is 0 allocates `len` bytes. Gives the new memory, or 0.
pub fn answer(device: &'static Device, address: usize, len: usize) -> usize {
    if address != 0 {
        free(address);
        return 0;
    }
    if len == 0 || len > device.properties.memory_bytes {
        return 0;
    }
    let allocated = allocate(device, len).or_else(|_| {
        // Making room takes locks whose holders may be waiting for the very kernel that asks.
        let (done, wait) = mpsc::channel::<()>();
        workers::spawn(move || {
            budget::make_room(device, len);
            drop(done);
        })?;
        let _ = wait.recv_timeout(PATIENCE);
        allocate(device, len)
    });
    allocated.unwrap_or_else(|error| {
        tracing::warn!("device malloc: {}", error.cause().unwrap_or_default());
        0
    })
}

fn allocate(device: &'static Device, len: usize) -> Result<usize> {
    let memory = DeviceMemory::new(device, device.pools.device, len)?;
    let block = Block::new(Origin::Heap, device, memory.address(), len);
    memory::enter_for_peers(block, Arc::new(memory))
}

fn free(address: usize) {
    match memory::find(address) {
        Some(block) if block.origin == Origin::Heap && block.base == address => {
            map::take(&block);
        }
        _ => tracing::error!("a kernel freed {address:#x}, which device malloc did not give"),
    }
}
