//! Mipmapped arrays, which have one level, since HSA's images do.

use std::sync::{Arc, Weak};

use super::Array;
use super::slot::{Directory, Slot};
use crate::runtime::{Device, Result, Runtime, bail};

static MIPMAPS: Directory<Mipmap> = Directory::new("mipmapped array");

pub struct Mipmap {
    device: &'static Device,
    /// The handle of the level, and the array that it names unless the program has freed that.
    level: (usize, Weak<Array>),
    _slot: Slot,
}

impl Mipmap {
    /// Takes over the array `level`. Gives the handle, which points to `header`.
    pub fn create<T: Copy>(runtime: &'static Runtime, level: usize, header: T) -> Result<usize> {
        let array = Array::get(level)?;
        let mut slot = Slot::new(runtime, array.device).inspect_err(|_| {
            let _ = Array::free(runtime, level);
        })?;
        slot.write(header);
        let handle = slot.address();
        let mipmap = Self {
            device: array.device,
            level: (level, Arc::downgrade(&array)),
            _slot: slot,
        };
        Ok(MIPMAPS.insert(handle, mipmap))
    }

    pub fn get(handle: usize) -> Result<Arc<Self>> {
        MIPMAPS.get(handle)
    }

    /// The handle of an array.
    pub fn level(&self, number: u32) -> Result<usize> {
        let (handle, array) = &self.level;
        if number != 0 || Arc::as_ptr(&Array::get(*handle)?) != array.as_ptr() {
            bail!(hipErrorInvalidValue, "the array has no level {number}");
        }
        Ok(*handle)
    }

    pub fn destroy(runtime: &'static Runtime, handle: usize) -> Result<()> {
        let level = MIPMAPS.remove(handle)?.level(0);
        level.map_or(Ok(()), |level| Array::free(runtime, level))
    }
}

pub(super) fn reset(device: &Device) {
    MIPMAPS.remove_all(|mipmap| mipmap.device == device);
}
