//! Buffers passed to libdrm as dma-bufs, which is how the runtime does virtual memory management.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};

use rangemap::RangeSet;

use super::Memory;
use super::buffer::Buffer;
use super::table::{Rights, pages};
use crate::os::{self, Errno, Unpoisoned};

/// A buffer as one GPU's libdrm knows it.
struct Import {
    gpu: usize,
    buffer: Arc<Buffer>,
    references: usize,
    mapped: RangeSet<u64>,
}

/// Exported and imported buffers.
#[derive(Default)]
pub struct Imports {
    /// By file offset, which a dma-buf holds.
    exported: BTreeMap<u64, Weak<Buffer>>,
    by_handle: BTreeMap<u32, Import>,
    /// Handles by GPU and file offset. Importing a buffer again gives the same handle.
    handles: BTreeMap<(usize, u64), u32>,
    last_handle: u32,
}

impl Imports {
    fn get(&mut self, handle: u32) -> Result<&mut Import, Errno> {
        self.by_handle.get_mut(&handle).ok_or(Errno::INVALID)
    }

    /// Ends the export of a buffer that nothing else refers to.
    pub(super) fn release(&mut self, buffer: Arc<Buffer>) {
        if let Some(offset) = Arc::into_inner(buffer).and_then(|last| last.file_offset()) {
            self.exported.remove(&offset);
        }
    }
}

impl Memory {
    /// A dma-buf for an allocation. It is good in this process only.
    pub fn export(&self, handle: u64) -> Result<File, Errno> {
        let buffer = self.allocation(handle)?.buffer;
        let offset = buffer.file_offset().ok_or(Errno(libc::EPERM))?;
        let dmabuf = os::memory_file(c"softgpu-dmabuf")?;
        dmabuf.write_all_at(
            [self.file.inode(), offset]
                .map(u64::to_ne_bytes)
                .as_flattened(),
            0,
        )?;
        self.imports
            .lock()
            .unpoisoned()
            .exported
            .insert(offset, Arc::downgrade(&buffer));
        Ok(dmabuf)
    }

    /// Returns a handle for the buffer behind `dmabuf`, and its size.
    pub fn import(&self, gpu: usize, dmabuf: &File) -> Result<(u32, u64), Errno> {
        let mut words = [[0; 8]; 2];
        dmabuf
            .read_exact_at(words.as_flattened_mut(), 0)
            .map_err(|_| Errno::INVALID)?;
        let [inode, offset] = words.map(u64::from_ne_bytes);
        let imports = &mut *self.imports.lock().unpoisoned();
        let exported = imports
            .exported
            .get(&offset)
            .filter(|_| inode == self.file.inode());
        let buffer = exported.and_then(Weak::upgrade).ok_or(Errno::INVALID)?;
        let next = imports.last_handle.checked_add(1).ok_or(Errno::NO_MEMORY)?;
        let handle = *imports.handles.entry((gpu, offset)).or_insert(next);
        imports.last_handle = imports.last_handle.max(handle);
        let new = Import {
            gpu,
            buffer,
            references: 0,
            mapped: RangeSet::new(),
        };
        let import = imports.by_handle.entry(handle).or_insert(new);
        import.references += 1;
        Ok((handle, import.buffer.size))
    }

    /// Where the runtime can map an import from the device file.
    pub fn import_offset(&self, handle: u32) -> Result<u64, Errno> {
        let mut imports = self.imports.lock().unpoisoned();
        imports
            .get(handle)?
            .buffer
            .file_offset()
            .ok_or(Errno::INVALID)
    }

    /// Maps `size` bytes of an import, from `offset` on, at `address` on its GPU.
    pub fn map_import(
        &self,
        handle: u32,
        offset: u64,
        size: u64,
        address: u64,
        rights: Rights,
    ) -> Result<(), Errno> {
        let range = pages(address, size)?;
        let mut imports = self.imports.lock().unpoisoned();
        let import = imports.get(handle)?;
        self.space()
            .map(import.gpu, range.clone(), &import.buffer, offset, rights)?;
        import.mapped.insert(range);
        Ok(())
    }

    pub fn unmap_import(&self, handle: u32, size: u64, address: u64) -> Result<(), Errno> {
        let range = pages(address, size)?;
        let mut imports = self.imports.lock().unpoisoned();
        let import = imports.get(handle)?;
        if !import.mapped.overlaps(&range) {
            return Err(Errno::NOT_FOUND);
        }
        self.unmap_range(import, &range);
        import.mapped.remove(range);
        Ok(())
    }

    /// Drops one reference to an import, and with the last its mappings.
    pub fn free_import(&self, handle: u32) -> Result<(), Errno> {
        let mut imports = self.imports.lock().unpoisoned();
        let import = imports.get(handle)?;
        import.references -= 1;
        if import.references == 0
            && let Some(import) = imports.by_handle.remove(&handle)
        {
            import
                .mapped
                .iter()
                .for_each(|range| self.unmap_range(&import, range));
            if let Some(offset) = import.buffer.file_offset() {
                imports.handles.remove(&(import.gpu, offset));
            }
            imports.release(import.buffer);
        }
        Ok(())
    }

    fn unmap_range(&self, import: &Import, range: &Range<u64>) {
        self.space().tables[import.gpu].unmap(range, &import.buffer);
    }
}
