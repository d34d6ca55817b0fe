//! Buffers passed to libdrm as dma-bufs, which is how the runtime does virtual memory management.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeSet;

use super::Memory;
use super::buffer::Buffer;
use super::table::{Rights, pages};
use crate::os::{Errno, Unpoisoned};

/// A buffer as one GPU's libdrm knows it.
struct Import {
    gpu: usize,
    buffer: Arc<Buffer>,
    references: usize,
    mapped: RangeSet<u64>,
}

/// Imported buffers.
#[derive(Default)]
pub struct Imports {
    by_handle: BTreeMap<u32, Import>,
    /// Handles by GPU and file offset. Importing a buffer again gives the same handle.
    handles: BTreeMap<(usize, u64), u32>,
    last_handle: u32,
}

impl Imports {
    fn get(&mut self, handle: u32) -> Result<&mut Import, Errno> {
        self.by_handle.get_mut(&handle).ok_or(Errno::INVALID)
    }
}

impl Memory {
    /// Returns a handle for the buffer behind `dmabuf`, and its size.
    pub fn import(&self, gpu: usize, dmabuf: &File) -> Result<(u32, u64), Errno> {
        let buffer = self.open_dmabuf(dmabuf)?;
        let offset = buffer.extent()?.offset();
        let imports = &mut *self.imports.lock().unpoisoned();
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

    /// The buffer behind an import.
    pub fn imported(&self, handle: u32) -> Result<Arc<Buffer>, Errno> {
        let mut imports = self.imports.lock().unpoisoned();
        Ok(Arc::clone(&imports.get(handle)?.buffer))
    }

    /// Where the runtime can map an import from the device file.
    pub fn import_offset(&self, handle: u32) -> Result<u64, Errno> {
        Ok(self.imported(handle)?.extent()?.offset())
    }

    /// The import that has `offset` in the device file.
    pub fn import_at(&self, offset: u64) -> Option<Arc<Buffer>> {
        let imports = self.imports.lock().unpoisoned();
        let handle = (0..self.vram.len()).find_map(|gpu| imports.handles.get(&(gpu, offset)))?;
        Some(Arc::clone(&imports.by_handle.get(handle)?.buffer))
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
        // Unlike KFD, amdgpu refuses to map a buffer where it already is.
        if import.mapped.overlaps(&range) {
            return Err(Errno::INVALID);
        }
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
        }
        Ok(())
    }

    fn unmap_range(&self, import: &Import, range: &Range<u64>) {
        self.space().tables[import.gpu].unmap(range, &import.buffer);
    }
}
