//! Buffers: memory that can be mapped to GPUs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::Flags;
use super::file::Extent;
use crate::os::Errno;

/// Where a buffer's bytes are.
pub enum Storage {
    /// In the device file.
    File(Arc<Extent>),
    /// In host memory that the runtime mapped for this buffer, and keeps until it is freed.
    Runtime(usize),
    /// In the program's memory, which it could unmap at any time.
    Program(usize),
}

/// A buffer lives as long as its handle, an import or a mapping of it does.
pub struct Buffer {
    pub storage: Storage,
    /// The GPU that it was allocated on, or for.
    pub gpu: usize,
    /// A whole number of pages.
    pub size: u64,
    pub flags: Flags,
    /// Whether instructions were fetched from it.
    pub executed: AtomicBool,
    _charge: Option<Charge>,
}

impl Buffer {
    pub fn new(
        storage: Storage,
        gpu: usize,
        size: u64,
        flags: Flags,
        charge: Option<Charge>,
    ) -> Arc<Self> {
        Arc::new(Self {
            storage,
            gpu,
            size,
            flags,
            executed: AtomicBool::new(false),
            _charge: charge,
        })
    }

    /// Its piece of a device file. A user pointer has none, and so cannot be shared.
    pub fn extent(&self) -> Result<&Extent, Errno> {
        match &self.storage {
            Storage::File(extent) => Ok(extent),
            Storage::Runtime(_) | Storage::Program(_) => Err(Errno(libc::EPERM)),
        }
    }

    /// Where the runtime can map the buffer from the device file.
    pub fn file_offset(&self) -> Option<u64> {
        self.extent().ok().map(Extent::offset)
    }
}

/// The free bytes of one kind of memory.
pub struct Budget(Arc<AtomicU64>);

impl Budget {
    pub fn new(bytes: u64) -> Self {
        Self(Arc::new(AtomicU64::new(bytes)))
    }

    pub fn available(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn charge(&self, bytes: u64) -> Result<Charge, Errno> {
        let taken = self
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| {
                free.checked_sub(bytes)
            });
        taken.map_err(|_| Errno::NO_MEMORY)?;
        Ok(Charge {
            budget: Arc::clone(&self.0),
            bytes,
        })
    }
}

/// Bytes that go back to their budget when this is dropped.
pub struct Charge {
    budget: Arc<AtomicU64>,
    bytes: u64,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.fetch_add(self.bytes, Ordering::Relaxed);
    }
}
