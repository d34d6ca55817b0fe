//! Copies and fills of any shape, once their memory has been looked up and checked.

use std::ops::Range;

use rosehip_streaming::Streamed;

use super::{Extent, Pitches};
use crate::runtime::image::Array;
use crate::runtime::memory::{self, Origin, Region, vacated, virtual_memory};
use crate::runtime::{Device, Pattern, Result, bail};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Host memory that no GPU can reach.
    Pageable,
    Pinned,
    Device(&'static Device),
}

/// One end of a copy, or the target of a fill.
#[derive(Clone, Copy)]
pub struct End {
    /// Of the first byte, as the program knows it. In an array, its offset if there were no gaps.
    pub address: usize,
    pub pitches: Pitches,
    pub(in crate::runtime) gpu_address: usize,
    pub(super) place: Place,
    /// The handle of an array, or 0.
    array: usize,
    /// Of an array's texels, or 0.
    texel_bytes: u8,
    is_read_only: bool,
    /// Whether a call that takes no stream always waits for its work here.
    pub(super) is_synchronous: bool,
}

impl End {
    /// Looks up `extent` at `address`, which must not run past the end of an allocation.
    pub fn find(address: usize, pitches: Pitches, extent: Extent) -> Result<Self> {
        let is_memory = |&span: &usize| {
            address != 0 && span <= isize::MAX as usize && address.checked_add(span).is_some()
        };
        let Some(span) = extent.span(pitches).filter(is_memory) else {
            bail!(
                hipErrorInvalidValue,
                "{extent:?} with {pitches:?} at {address:#x} overlaps itself or is not memory"
            );
        };
        Ok(match memory::identify(address) {
            Some(block) => Self {
                address,
                is_synchronous: block.synchronous,
                is_read_only: block.origin == Origin::Mapped
                    && virtual_memory::is_read_only(address, span)?,
                ..Self::mapped(block.region(address, span)?, pitches)
            },
            None if memory::is_spare(address) => {
                bail!(hipErrorInvalidValue, "{address:#x} has been freed")
            }
            None if !vacated::may_be_pageable(address..address + span) => {
                bail!(
                    hipErrorInvalidValue,
                    "{span} bytes at {address:#x} are not mapped"
                )
            }
            None => Self::pageable(address, pitches),
        })
    }

    /// Refuses an `address` behind `base` that has left the allocation of `base`, and so would be
    /// taken for other memory. Mappings of one reservation may follow each other.
    pub fn check_same_allocation(base: usize, address: usize) -> Result<()> {
        match memory::identify(base) {
            Some(block) if block.origin != Origin::Mapped => block
                .region(base, (address - base).saturating_add(1))
                .map(drop),
            None if !vacated::may_be_pageable(base..address) => {
                bail!(
                    hipErrorInvalidValue,
                    "{address:#x} is past the memory at {base:#x}"
                )
            }
            _ => Ok(()),
        }
    }

    /// Looks up `extent` at `corner` of an array. Both count their widths in bytes.
    pub fn find_in_array(handle: usize, corner: [usize; 3], extent: Extent) -> Result<Self> {
        let array = Array::get(handle)?;
        let (offset, pitches) = array.locate(corner, extent)?;
        Ok(Self {
            place: Place::Device(array.device),
            array: handle,
            texel_bytes: array.format.bytes() as u8,
            ..Self::pageable(offset, pitches)
        })
    }

    /// The handle of the array, if this is in one, and the position of its first texel.
    pub fn in_array(&self) -> Option<(usize, [usize; 3])> {
        let (offset, Pitches { row, slice }) = (self.address, self.pitches);
        let x = |texel| offset % row / usize::from(texel);
        (self.array != 0).then(|| {
            (
                self.array,
                [x(self.texel_bytes), offset % slice / row, offset / slice],
            )
        })
    }

    pub(super) fn mapped(region: Region, pitches: Pitches) -> Self {
        Self {
            place: region.device.map_or(Place::Pinned, Place::Device),
            ..Self::pageable(region.address, pitches)
        }
    }

    pub(super) fn pageable(address: usize, pitches: Pitches) -> Self {
        Self {
            address,
            pitches,
            gpu_address: address,
            place: Place::Pageable,
            array: 0,
            texel_bytes: 0,
            is_read_only: false,
            is_synchronous: false,
        }
    }

    fn check_writable(&self) -> Result<()> {
        if self.is_read_only {
            bail!(
                hipErrorInvalidValue,
                "the range at {:#x} has read-only memory",
                self.address
            );
        }
        Ok(())
    }

    pub fn is_pageable(&self) -> bool {
        self.place == Place::Pageable
    }

    pub fn is_on_device(&self) -> bool {
        self.device().is_some()
    }

    /// The owner of device memory.
    pub fn device(&self) -> Option<&'static Device> {
        match self.place {
            Place::Device(device) => Some(device),
            Place::Pageable | Place::Pinned => None,
        }
    }

    /// Its first `len` bytes, which a GPU can reach.
    pub(super) fn region(&self, len: usize) -> Region {
        Region {
            address: self.gpu_address,
            len,
            device: self.device(),
        }
    }

    /// From the first byte of `extent` to behind its last.
    pub fn range(&self, extent: Extent) -> Range<usize> {
        let last_row = [extent.width, extent.height - 1, extent.depth - 1];
        self.address..self.address + self.pitches.offset(last_row)
    }

    fn at(self, corner: [usize; 3]) -> Self {
        let offset = self.pitches.offset(corner);
        Self {
            address: self.address + offset,
            gpu_address: self.gpu_address + offset,
            ..self
        }
    }

    /// Lets `device` use each allocation under `extent`. Gives whether it may.
    fn open_to(&self, extent: Extent, device: &'static Device) -> Result<bool> {
        if self.array != 0 {
            return Ok(true);
        }
        let Range { mut start, end } = self.range(extent);
        while start < end {
            if !memory::open_to(start, device)? {
                return Ok(false);
            }
            let block = memory::require(start)?;
            start = block.base + block.len;
        }
        Ok(true)
    }
}

#[derive(Clone, Copy)]
pub struct CopyJob {
    pub to: End,
    pub from: End,
    pub extent: Extent,
    /// Whether the program wants a copy within a device kept off its compute units.
    pub prefers_engine: bool,
    /// Whether a GPU can reach both ends, so that the host has no part in the copy.
    pub(in crate::runtime) is_direct: bool,
}

impl CopyJob {
    /// Both ends were found for `extent`. Two devices that can be peers are let in to each other's.
    pub fn new(to: End, from: End, extent: Extent) -> Result<Self> {
        to.check_writable()?;
        let are_arrays = to.array != 0 && from.array != 0;
        if are_arrays && to.texel_bytes != from.texel_bytes {
            bail!(hipErrorInvalidValue, "the arrays' texels differ in size");
        }
        let mut job = Self::between(to, from, extent);
        if let Some((target, source)) = job.two_devices() {
            // Only an array's own device copies it.
            job.is_direct =
                !are_arrays && to.open_to(extent, source)? && from.open_to(extent, target)?;
        }
        Ok(job)
    }

    /// A copy of `len` bytes, which are not 0.
    pub fn linear(to: usize, from: usize, len: usize) -> Result<Self> {
        let extent = Extent::row(len);
        let find = |address| End::find(address, extent.dense(), extent);
        Self::new(find(to)?, find(from)?, extent)
    }

    /// As [`new`](Self::new), for ends that are not on two devices.
    pub(super) fn between(to: End, from: End, extent: Extent) -> Self {
        Self {
            to,
            from,
            extent,
            prefers_engine: false,
            is_direct: !to.is_pageable() && !from.is_pageable(),
        }
    }

    /// The owner of an end that is in an array.
    pub(super) fn array_device(&self) -> Option<&'static Device> {
        let end = [&self.to, &self.from]
            .into_iter()
            .find(|end| end.array != 0);
        end?.device()
    }

    /// The size of its arrays' texels, or 1 if it has none.
    pub fn texel_bytes(&self) -> usize {
        self.to.texel_bytes.max(self.from.texel_bytes).max(1).into()
    }

    pub fn is_onto_itself(&self) -> bool {
        (self.to.array, self.to.address) == (self.from.array, self.from.address)
    }

    /// The owners of the target and the source, if they differ.
    pub(super) fn two_devices(&self) -> Option<(&'static Device, &'static Device)> {
        let owners = self.to.device().zip(self.from.device());
        owners.filter(|(to, from)| to != from)
    }

    /// The same copy in as few rows as can be.
    pub(super) fn joined(mut self) -> Self {
        if !self.extent.is_one_row() && self.array_device().is_none() {
            let ends = &mut [&mut self.to.pitches, &mut self.from.pitches];
            self.extent = self.extent.joined(ends);
        }
        self
    }

    /// Copies of at most `most` bytes each, which together are this one.
    pub(super) fn pieces(self, most: usize) -> impl Iterator<Item = Self> {
        self.extent.pieces(most).map(move |(corner, extent)| Self {
            to: self.to.at(corner),
            from: self.from.at(corner),
            extent,
            ..self
        })
    }

    /// The target, the source and the size of each run of bytes.
    pub(super) fn runs(self) -> impl Iterator<Item = (*mut u8, *const u8, usize)> {
        let Self {
            to, from, extent, ..
        } = self.joined();
        let address = |end: End, row| end.at(row).address as *mut u8;
        extent.rows().map(move |row| {
            (
                address(to, row),
                address(from, row).cast_const(),
                extent.width,
            )
        })
    }

    /// # Safety
    /// Both ends must be host memory that this thread may use, and that no GPU is using.
    pub(super) unsafe fn do_on_cpu(self) {
        // SAFETY: the caller's promise.
        self.runs()
            .for_each(|(to, from, len)| unsafe { to.copy_from(from, len) });
    }

    /// As [`do_on_cpu`](Self::do_on_cpu), to memory that only a GPU will read.
    ///
    /// # Safety
    /// As for that.
    pub(super) unsafe fn stream_on_cpu(self, part: Streamed) {
        // SAFETY: the caller's promise.
        self.runs()
            .for_each(|(to, from, len)| unsafe { rosehip_streaming::copy(to, from, len, part) });
    }
}

#[derive(Clone, Copy)]
pub struct FillJob {
    pub to: End,
    pub extent: Extent,
    /// It starts again with each row.
    pub pattern: Pattern,
}

impl FillJob {
    /// The width of `extent` is a multiple of the pattern's.
    pub fn new(address: usize, pitches: Pitches, extent: Extent, pattern: Pattern) -> Result<Self> {
        let to = End::find(address, pitches, extent)?;
        if to.is_pageable() {
            bail!(hipErrorInvalidValue, "{address:#x} is in no HIP allocation");
        }
        to.check_writable()?;
        Ok(Self {
            to,
            extent,
            pattern,
        })
    }

    /// Repeats `pattern` `count` times, which are not 0.
    pub fn linear(address: usize, pattern: Pattern, count: usize) -> Result<Self> {
        let extent = Extent::row(count.saturating_mul(pattern.size()));
        Self::new(address, extent.dense(), extent, pattern)
    }

    /// The same fill in as few rows as can be.
    pub(super) fn joined(mut self) -> Self {
        if !self.extent.is_one_row() {
            self.extent = self.extent.joined(&mut [&mut self.to.pitches]);
        }
        self
    }
}
