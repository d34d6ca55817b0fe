//! Buffers that pass between processes, as dma-bufs or by the handles of KFD's IPC ioctls.
//!
//! Both lead to the exporter's device file and an offset in it. A dma-buf is that file opened
//! anew, with its position at the buffer and a [hold](super::holds) on it. An IPC handle names a
//! descriptor of the exporter's, which is opened through `/proc`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Seek;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process;
use std::sync::{Arc, Weak};

use super::buffer::{Buffer, Storage};
use super::file::{self, DeviceFile, Extent, Identity};
use super::record::{Field, Metadata, Record};
use super::{Flags, Memory};
use crate::os::{Errno, PAGE, Unpoisoned};

/// A map that keeps no value alive.
struct WeakMap<K, V> {
    entries: BTreeMap<K, Weak<V>>,
    alive_at_last_count: usize,
}

impl<K, V> Default for WeakMap<K, V> {
    fn default() -> Self {
        Self {
            entries: BTreeMap::new(),
            alive_at_last_count: 0,
        }
    }
}

impl<K: Ord, V> WeakMap<K, V> {
    fn get(&self, key: &K) -> Option<Arc<V>> {
        self.entries.get(key)?.upgrade()
    }

    fn insert(&mut self, key: K, value: &Arc<V>) {
        if self.entries.len() > 2 * self.alive_at_last_count {
            self.entries.retain(|_, value| value.strong_count() > 0);
            self.alive_at_last_count = self.entries.len();
        }
        self.entries.insert(key, Arc::downgrade(value));
    }
}

/// The shared buffers that this process uses.
#[derive(Default)]
pub struct Sharing {
    /// One descriptor for each exporter.
    files: WeakMap<Identity, DeviceFile>,
    buffers: WeakMap<(Identity, u64), Buffer>,
    /// The extents of other processes, by the offset that stands for them in our file.
    aliases: WeakMap<u64, Extent>,
}

/// What the IPC ioctls pass between processes.
struct IpcHandle {
    process: u32,
    descriptor: u32,
    /// Tells the exporter from a later process with its id.
    inode: u32,
    offset: u64,
}

impl IpcHandle {
    /// Process ids have 22 bits, and a page of the file takes 49.
    fn pack(&self) -> [u8; 16] {
        let packed = u128::from(self.process)
            | u128::from(self.descriptor) << 22
            | u128::from(self.inode) << 47
            | u128::from(self.offset / PAGE) << 79;
        packed.to_le_bytes()
    }

    fn unpack(bytes: [u8; 16]) -> Self {
        let bits =
            |start: u32, count: u32| u128::from_le_bytes(bytes) >> start & ((1_u128 << count) - 1);
        Self {
            process: bits(0, 22) as u32,
            descriptor: bits(22, 25) as u32,
            inode: bits(47, 32) as u32,
            offset: bits(79, 49) as u64 * PAGE,
        }
    }
}

/// The offset of the buffer that `dmabuf` stands for.
fn position(mut dmabuf: &File) -> Result<u64, Errno> {
    if !file::is_device_file(dmabuf) {
        return Err(Errno::INVALID);
    }
    Ok(dmabuf.stream_position()?)
}

/// The size of the buffer behind `dmabuf`.
pub fn dmabuf_size(dmabuf: &File) -> Result<u64, Errno> {
    Record::of(dmabuf, position(dmabuf)?)?.size()
}

impl Buffer {
    pub fn metadata(&self) -> Result<Metadata, Errno> {
        self.extent()?.record()?.read(Field::Metadata)
    }

    pub fn set_metadata(&self, metadata: &Metadata) -> Result<(), Errno> {
        self.extent()?.record()?.write(Field::Metadata, metadata)
    }

    /// What the runtime gave to [`Memory::export_ipc`].
    pub fn runtime_flags(&self) -> Result<u32, Errno> {
        Ok(self.extent()?.record()?.get(Field::RuntimeFlags)? as u32)
    }
}

impl Memory {
    /// Makes a buffer one that others can find.
    fn publish<'a>(&self, buffer: &'a Arc<Buffer>) -> Result<&'a Extent, Errno> {
        let extent = buffer.extent()?;
        let mut sharing = self.sharing.lock().unpoisoned();
        if sharing.buffers.get(&extent.place()).is_none() {
            extent.hold()?;
            let record = extent.record()?;
            record.set(Field::Flags, buffer.flags.bits().into())?;
            record.set(Field::Gpu, buffer.gpu as u64)?;
            record.set(Field::Size, buffer.size)?;
            sharing.buffers.insert(extent.place(), buffer);
        }
        Ok(extent)
    }

    /// The buffer at `offset` in the device file, of any process, that `source` is open on.
    fn adopt(&self, source: &File, offset: u64) -> Result<Arc<Buffer>, Errno> {
        let identity = file::identity(source.as_raw_fd()).ok_or(Errno::INVALID)?;
        let mut sharing = self.sharing.lock().unpoisoned();
        if let Some(buffer) = sharing.buffers.get(&(identity, offset)) {
            return Ok(buffer);
        }
        let size = Record::of(source, offset)?.size()?;
        let (file, alias) = if identity == self.file.identity() {
            (Arc::clone(&self.file), None)
        } else {
            let known = sharing.files.get(&identity);
            let file = known.map_or_else(|| DeviceFile::join(source).map(Arc::new), Ok)?;
            sharing.files.insert(identity, &file);
            (file, Some(self.file.alias(size)?))
        };
        let extent = Arc::new(file.shared_extent(offset, size, alias)?);
        let record = extent.record()?;
        let flags = Flags::from_bits_retain(record.get(Field::Flags)? as u32);
        let gpu = record.get(Field::Gpu)? as usize;
        // Its last user may have freed it before we held it.
        record.size()?;
        if gpu >= self.vram.len() {
            return Err(Errno::INVALID);
        }
        if let Some(alias) = alias {
            record.set(Field::Visited, 1)?;
            sharing.aliases.insert(alias, &extent);
        }
        let buffer = Buffer::new(Storage::File(extent), gpu, size, flags, None);
        sharing.buffers.insert((identity, offset), &buffer);
        Ok(buffer)
    }

    /// A dma-buf for an allocation. It keeps the memory alive.
    pub fn export(&self, handle: u64) -> Result<File, Errno> {
        self.publish(&self.allocation(handle)?.buffer)?.dmabuf()
    }

    /// The buffer behind `dmabuf`.
    pub fn open_dmabuf(&self, dmabuf: &File) -> Result<Arc<Buffer>, Errno> {
        self.adopt(dmabuf, position(dmabuf)?)
    }

    /// An IPC handle for an allocation. It is good while this process lives and the memory is used.
    pub fn export_ipc(&self, handle: u64, runtime_flags: u32) -> Result<[u8; 16], Errno> {
        let buffer = self.allocation(handle)?.buffer;
        let extent = self.publish(&buffer)?;
        extent
            .record()?
            .set(Field::RuntimeFlags, runtime_flags.into())?;
        let ((_, inode), offset) = extent.place();
        let handle = IpcHandle {
            process: process::id(),
            descriptor: extent.descriptor()? as u32,
            inode: inode as u32,
            offset,
        };
        Ok(handle.pack())
    }

    /// The buffer behind an IPC handle.
    pub fn open_ipc(&self, handle: [u8; 16]) -> Result<Arc<Buffer>, Errno> {
        let handle = IpcHandle::unpack(handle);
        let path = format!("/proc/{}/fd/{}", handle.process, handle.descriptor);
        // Whatever else a wrong handle leads to must not even be opened.
        if !fs::read_link(&path).is_ok_and(|target| target == Path::new(file::LINK_TARGET)) {
            return Err(Errno::INVALID);
        }
        let source = File::open(path)?;
        match file::identity(source.as_raw_fd()) {
            Some((_, inode)) if inode as u32 == handle.inode => self.adopt(&source, handle.offset),
            _ => Err(Errno::INVALID),
        }
    }

    /// The extent of another process that `length` bytes at `offset` of our file stand for, and
    /// how far into it they begin.
    pub fn behind_alias(&self, offset: u64, length: u64) -> Option<(Arc<Extent>, u64)> {
        let sharing = self.sharing.lock().unpoisoned();
        let (alias, extent) = sharing.aliases.entries.range(..=offset).next_back()?;
        let (extent, within) = (extent.upgrade()?, offset - alias);
        (within.checked_add(length)? <= extent.length()).then_some((extent, within))
    }
}
