//! What other processes must know of a shared buffer. It is kept in the upper half of the device
//! file, as far into that as the buffer is into the lower.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::file::CAPACITY;
use crate::os::{Errno, PAGE};

/// The bytes of `struct amdgpu_bo_metadata`, which runtimes attach to a buffer.
pub type Metadata = [u8; 280];

/// A part of the record, by its offset. All are zeros until they are written.
#[derive(Clone, Copy)]
pub enum Field {
    /// 0 if there is no such buffer, or no longer.
    Size = 0,
    Flags = 8,
    Gpu = 16,
    /// Whether another process has ever imported the buffer.
    Visited = 24,
    /// The runtime's own flags, which KFD's IPC ioctls pass along.
    RuntimeFlags = 32,
    Metadata = 40,
}

/// Where the record of the buffer at `offset` is.
pub fn place(offset: u64) -> Range<u64> {
    CAPACITY + offset..CAPACITY + offset + PAGE
}

/// The record of one buffer.
pub struct Record<'a> {
    file: &'a File,
    start: u64,
}

impl<'a> Record<'a> {
    pub fn of(file: &'a File, offset: u64) -> Result<Self, Errno> {
        if offset >= CAPACITY || !offset.is_multiple_of(PAGE) {
            return Err(Errno::INVALID);
        }
        let start = place(offset).start;
        Ok(Self { file, start })
    }

    pub fn read<const N: usize>(&self, field: Field) -> Result<[u8; N], Errno> {
        let mut bytes = [0; N];
        self.file
            .read_exact_at(&mut bytes, self.start + field as u64)?;
        Ok(bytes)
    }

    pub fn write(&self, field: Field, bytes: &[u8]) -> Result<(), Errno> {
        Ok(self.file.write_all_at(bytes, self.start + field as u64)?)
    }

    pub fn get(&self, field: Field) -> Result<u64, Errno> {
        self.read(field).map(u64::from_ne_bytes)
    }

    pub fn set(&self, field: Field, value: u64) -> Result<(), Errno> {
        self.write(field, &value.to_ne_bytes())
    }

    pub fn size(&self) -> Result<u64, Errno> {
        let size = self.get(Field::Size)?;
        (size > 0).then_some(size).ok_or(Errno::INVALID)
    }
}
