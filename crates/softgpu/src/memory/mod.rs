//! Allocations, and the address table of each GPU.
//!
//! Lock order: host views, imports, allocations, address space, sharing, a file's holds.

mod buffer;
mod file;
mod holds;
mod host_views;
mod imports;
mod probe;
mod record;
mod sharing;
mod svm;
mod table;
#[cfg(test)]
mod tests;
mod unmapped;
mod view;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, RwLock, RwLockWriteGuard};

use rosehip_softgpu_settings::Settings;

pub use self::buffer::Buffer;
use self::buffer::{Budget, Storage};
pub use self::file::{DeviceFile, Extent, FIRST_ALIAS};
use self::host_views::HostViews;
use self::imports::Imports;
pub use self::probe::Probes;
pub use self::record::Metadata;
use self::sharing::Sharing;
pub use self::sharing::dmabuf_size;
pub use self::svm::Attribute;
use self::svm::SharedRanges;
pub use self::table::{ADDRESSES, Rights};
use self::table::{Table, pages};
pub use self::view::{Caching, Keeper, Shared, View};
use crate::model::gpu_id;
use crate::os::{self, Errno, PAGE, Unpoisoned};

/// The size of each GPU's page of doorbells.
pub const DOORBELL_BYTES: u64 = 8192;

bitflags::bitflags! {
    /// `KFD_IOC_ALLOC_MEM_FLAGS_*`.
    #[derive(Clone, Copy, Debug)]
    pub struct Flags: u32 {
        const VRAM = 1;
        const GTT = 1 << 1;
        const USER_POINTER = 1 << 2;
        const DOORBELL = 1 << 3;
        const MMIO = 1 << 4;
        const EXTENDED_COHERENT = 1 << 24;
        const UNCACHED = 1 << 25;
        const COHERENT = 1 << 26;
        const HOST_VISIBLE = 1 << 29;
        const EXECUTABLE = 1 << 30;
        const WRITABLE = 1 << 31;
    }
}

impl Flags {
    /// The kinds of buffer that lie across the bus from the CPU.
    const ON_DEVICE: Self = Self::VRAM.union(Self::DOORBELL).union(Self::MMIO);
}

/// A word that harms whatever uses it: a NaN as a float of any width, huge as an integer, and
/// unmapped as an address.
pub fn garbage(seed: u64) -> u32 {
    0x7ff1_7f81 | fastrand::Rng::with_seed(seed).u32(..) & 0x000f_007f
}

/// What the runtime asks to allocate.
pub struct Request {
    pub gpu: usize,
    /// Where GPUs will map it; 0 for a buffer that libdrm places later.
    pub address: u64,
    pub size: u64,
    pub flags: Flags,
    /// The host memory behind a user pointer.
    pub host_address: u64,
}

/// A buffer with a KFD handle.
#[derive(Clone)]
struct Allocation {
    buffer: Arc<Buffer>,
    range: Option<Range<u64>>,
    flags: Flags,
    /// One bit for each GPU that has it mapped.
    users: u8,
}

/// What GPUs can reach. The device reads it under a lock, so an unmap waits for accesses to end.
struct AddressSpace {
    tables: Vec<Table>,
    shared: SharedRanges,
}

impl AddressSpace {
    fn map(
        &mut self,
        gpu: usize,
        range: Range<u64>,
        buffer: &Arc<Buffer>,
        offset: u64,
        rights: Rights,
    ) -> Result<(), Errno> {
        self.tables[gpu].map(range.clone(), buffer, offset, rights)?;
        self.shared.forget(range);
        Ok(())
    }

    /// KFD keeps attributes only for addresses at which no GPU has a buffer.
    fn check_shareable(&self, range: &Range<u64>) -> Result<(), Errno> {
        match self.tables.iter().any(|table| table.maps_any_of(range)) {
            true => Err(Errno::ADDRESS_IN_USE),
            false => Ok(()),
        }
    }
}

/// The memory of all GPUs.
pub struct Memory {
    pub file: Arc<DeviceFile>,
    small_bar: bool,
    /// Whether a GPU can map what is on another.
    has_peers: bool,
    /// What fresh device memory holds, if not zeros.
    garbage: Option<u32>,
    vram: Vec<Budget>,
    host: Budget,
    doorbells: Vec<Arc<Extent>>,
    last_handle: AtomicU32,
    imports: Mutex<Imports>,
    sharing: Mutex<Sharing>,
    allocations: Mutex<BTreeMap<u64, Allocation>>,
    space: RwLock<AddressSpace>,
    unmapped: unmapped::Unmapped,
    host_views: HostViews,
}

impl Memory {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let file = Arc::new(DeviceFile::new()?);
        let gpus = || settings.gpus.iter();
        // ROCr 5 takes the low 32 bits of a doorbell's offset for its place within the page.
        let doorbells = gpus().map(|_| file.take(DOORBELL_BYTES, 1 << 32).map(Arc::new));
        let doorbells = doorbells.collect::<Result<_, _>>();
        Ok(Self {
            doorbells: doorbells.map_err(|Errno(code)| io::Error::from_raw_os_error(code))?,
            file,
            small_bar: settings.small_bar,
            has_peers: !settings.small_bar || settings.apu,
            garbage: settings.strict.then(|| garbage(settings.seed)),
            vram: gpus().map(|_| Budget::new(settings.vram)).collect(),
            host: Budget::new(os::host_memory()),
            last_handle: AtomicU32::new(0),
            imports: Mutex::default(),
            sharing: Mutex::default(),
            allocations: Mutex::default(),
            unmapped: unmapped::Unmapped::default(),
            host_views: HostViews::default(),
            space: RwLock::new(AddressSpace {
                tables: gpus().map(|_| Table::default()).collect(),
                shared: SharedRanges::new(gpus().len()),
            }),
        })
    }

    /// Memory as `gpu` sees it.
    pub fn view<'a>(&'a self, gpu: usize, probes: &'a Probes) -> View<'a> {
        View {
            space: view::Space::Locked(self.space.read().unpoisoned()),
            gpu,
            probes,
        }
    }

    pub fn doorbells(&self, gpu: usize) -> &Arc<Extent> {
        &self.doorbells[gpu]
    }

    /// The addresses of the buffers that lie across the bus from the CPU, with their flags.
    pub fn device_ranges(&self) -> Vec<(Range<u64>, Flags)> {
        let allocations = self.allocations.lock().unpoisoned();
        allocations
            .values()
            .filter(|allocation| allocation.flags.intersects(Flags::ON_DEVICE))
            .filter_map(|allocation| Some((allocation.range.clone()?, allocation.flags)))
            .collect()
    }

    pub fn allocation_count(&self) -> usize {
        self.allocations.lock().unpoisoned().len()
    }

    pub fn available_vram(&self, gpu: usize) -> u64 {
        self.host_views.release();
        self.vram[gpu].available()
    }

    fn space(&self) -> RwLockWriteGuard<'_, AddressSpace> {
        self.space.write().unpoisoned()
    }

    fn allocation(&self, handle: u64) -> Result<Allocation, Errno> {
        let allocations = self.allocations.lock().unpoisoned();
        allocations.get(&handle).cloned().ok_or(Errno::INVALID)
    }

    fn new_buffer(&self, request: &Request, size: u64) -> Result<Arc<Buffer>, Errno> {
        let has = |flags| request.flags.intersects(flags);
        if has(Flags::USER_POINTER) {
            let host = request.host_address;
            if !probe::is_mapped(&pages(host, size)?) {
                return Err(Errno::BAD_ADDRESS);
            }
            // Memory that the program registers is given another address on the GPU.
            let storage = if host == request.address {
                Storage::Runtime
            } else {
                Storage::Program
            };
            return Ok(Buffer::new(
                storage(host as usize),
                request.gpu,
                size,
                request.flags,
                None,
            ));
        }
        if has(Flags::DOORBELL) && size == DOORBELL_BYTES {
            let page = Arc::clone(&self.doorbells[request.gpu]);
            return Ok(Buffer::new(
                Storage::File(page),
                request.gpu,
                size,
                request.flags,
                None,
            ));
        }
        let charge = if has(Flags::VRAM) && !(self.small_bar && has(Flags::HOST_VISIBLE)) {
            self.vram[request.gpu].charge(size)?
        } else if has(Flags::GTT | Flags::MMIO) {
            self.host.charge(size)?
        } else {
            return Err(Errno::INVALID);
        };
        let extent = Arc::new(self.file.take(size, PAGE)?);
        if let Some(word) = self.garbage.filter(|_| has(Flags::VRAM)) {
            extent.spoil(word)?;
        }
        Ok(Buffer::new(
            Storage::File(extent),
            request.gpu,
            size,
            request.flags,
            Some(charge),
        ))
    }

    /// Returns a handle and, unless it is a user pointer, the buffer's offset in the device file.
    pub fn allocate(&self, request: &Request) -> Result<(u64, Option<u64>), Errno> {
        let size = request
            .size
            .checked_next_multiple_of(PAGE)
            .filter(|&size| size > 0);
        let size = size.ok_or(Errno::INVALID)?;
        let range = placed(request.address, size)?;
        self.host_views.release();
        let buffer = self.new_buffer(request, size)?;
        let offset = buffer.file_offset();
        let handle = self.insert(request.gpu, buffer, range, request.flags);
        Ok((handle, offset))
    }

    /// Returns a handle for a buffer that was exported, which GPUs will map at `address`.
    pub fn attach(&self, gpu: usize, address: u64, buffer: Arc<Buffer>) -> Result<u64, Errno> {
        let range = placed(address, buffer.size)?;
        let flags = buffer.flags | Flags::WRITABLE | Flags::EXECUTABLE;
        Ok(self.insert(gpu, buffer, range, flags))
    }

    fn insert(
        &self,
        gpu: usize,
        buffer: Arc<Buffer>,
        range: Option<Range<u64>>,
        flags: Flags,
    ) -> u64 {
        let allocation = Allocation {
            buffer,
            range,
            flags,
            users: 0,
        };
        let mut allocations = self.allocations.lock().unpoisoned();
        let handle = loop {
            let number = self.last_handle.fetch_add(1, Ordering::Relaxed);
            let handle = u64::from(gpu_id(gpu)) << 32 | u64::from(number);
            if !allocations.contains_key(&handle) {
                break handle;
            }
        };
        allocations.insert(handle, allocation);
        handle
    }

    /// Frees an allocation that no GPU has mapped.
    pub fn free(&self, handle: u64) -> Result<(), Errno> {
        self.host_views.release();
        let mut allocations = self.allocations.lock().unpoisoned();
        if allocations.get(&handle).ok_or(Errno::INVALID)?.users != 0 {
            return Err(Errno::BUSY);
        }
        let freed = allocations.remove(&handle);
        drop((allocations, freed));
        Ok(())
    }

    pub fn map(&self, handle: u64, gpu: usize) -> Result<(), Errno> {
        let mut allocations = self.allocations.lock().unpoisoned();
        let Allocation {
            buffer,
            range,
            flags,
            users,
        } = allocations.get_mut(&handle).ok_or(Errno::NO_MEMORY)?;
        if flags.intersects(Flags::ON_DEVICE) && gpu != buffer.gpu && !self.has_peers {
            return Err(Errno::INVALID);
        }
        let rights = Rights {
            read: true,
            write: flags.contains(Flags::WRITABLE),
            execute: flags.contains(Flags::EXECUTABLE),
        };
        let range = range.clone().ok_or(Errno::INVALID)?;
        self.space().map(gpu, range, buffer, 0, rights)?;
        *users |= 1 << gpu;
        Ok(())
    }

    pub fn unmap(&self, handle: u64, gpu: usize) -> Result<(), Errno> {
        let mut allocations = self.allocations.lock().unpoisoned();
        let Allocation {
            buffer,
            range,
            users,
            ..
        } = allocations.get_mut(&handle).ok_or(Errno::NO_MEMORY)?;
        let mapped = range.as_ref().filter(|_| *users >> gpu & 1 != 0);
        self.space().tables[gpu].unmap(mapped.ok_or(Errno::INVALID)?, buffer);
        *users &= !(1 << gpu);
        Ok(())
    }

    /// Hears that the program is about to unmap some of its memory.
    pub fn note_munmap(&self, address: u64, size: u64) {
        if let Ok(range) = touched_pages(address, size) {
            self.host_views.end(range.clone());
            self.unmapped.add(range);
        }
    }

    /// Hears that the program is about to map over some of its addresses: `import`, or other memory.
    pub fn note_fixed_mmap(&self, address: u64, size: u64, import: Option<Arc<Buffer>>) {
        match (touched_pages(address, size), import) {
            (Ok(range), Some(buffer)) => self.host_views.begin(range, buffer),
            (Ok(range), None) => self.host_views.end(range),
            (Err(_), _) => {}
        }
    }

    /// The address space, without the attributes of what has been unmapped.
    fn current_space(&self) -> RwLockWriteGuard<'_, AddressSpace> {
        let mut space = self.space();
        while let Some(range) = self.unmapped.take_one() {
            space.shared.forget(range);
        }
        space
    }

    /// Changes the attributes of a range of the program's memory.
    pub fn set_shared(&self, address: u64, size: u64, changes: &[Attribute]) -> Result<(), Errno> {
        let range = program_pages(address, size)?;
        let mut space = self.current_space();
        space.check_shareable(&range)?;
        space.shared.set(&range, changes)
    }

    pub fn get_shared(
        &self,
        address: u64,
        size: u64,
        queries: &mut [Attribute],
    ) -> Result<(), Errno> {
        let range = program_pages(address, size)?;
        let space = self.current_space();
        space.check_shareable(&range)?;
        space.shared.get(&range, queries)
    }
}

/// The addresses of a buffer, unless it has none yet.
fn placed(address: u64, size: u64) -> Result<Option<Range<u64>>, Errno> {
    (address != 0).then(|| pages(address, size)).transpose()
}

fn touched_pages(address: u64, size: u64) -> Result<Range<u64>, Errno> {
    pages(address, size.checked_next_multiple_of(PAGE).unwrap_or(0))
}

fn program_pages(address: u64, size: u64) -> Result<Range<u64>, Errno> {
    let range = pages(address, size)?;
    probe::is_mapped(&range)
        .then_some(range)
        .ok_or(Errno::BAD_ADDRESS)
}
