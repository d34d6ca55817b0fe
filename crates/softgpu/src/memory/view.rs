//! Memory as one GPU sees it. Every access by the device goes through here.

use std::ops::{Deref, Range};
use std::ptr;
use std::sync::RwLockReadGuard;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};

use rosehip_isa::{Access, Fault, GpuMemory, Region};
use rosehip_streaming::Streamed;

use super::buffer::Storage;
use super::file::Extent;
use super::probe::Probes;
use super::{AddressSpace, Flags};
use crate::os::PAGE;

/// A type that the host and the device may use at the same time.
///
/// # Safety
/// It must be made of atomic integers alone, so that any bits are valid and may change.
pub unsafe trait Shared {}

// SAFETY: an atomic integer.
unsafe impl Shared for AtomicU8 {}
// SAFETY: an atomic integer.
unsafe impl Shared for AtomicU32 {}
// SAFETY: an atomic integer.
unsafe impl Shared for AtomicU64 {}
// SAFETY: made of `Shared` elements alone.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

/// What a card's L2 cache would do with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// Keep it coherent with everybody else.
    Coherent,
    /// Hold it until a fence. The CPU cannot reach it, or cannot be told from another process.
    Hidden,
    /// Hold it until a fence, although the CPU can reach it.
    Visible,
}

/// Whose memory some memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeper {
    Host,
    /// A GPU's, and coarse-grained: the host is not meant to use it directly.
    Gpu,
    /// A GPU's, and fine-grained.
    Both,
}

/// GPU addresses `start..end`, which the host sees from `host` on.
struct Span {
    start: u64,
    end: u64,
    host: u64,
}

fn pointer(host: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(host as usize)
}

/// The address space, under a lock of the view's own or of the view that it was made from.
pub(super) enum Space<'a> {
    Locked(RwLockReadGuard<'a, AddressSpace>),
    Borrowed(&'a AddressSpace),
}

impl Deref for Space<'_> {
    type Target = AddressSpace;

    fn deref(&self) -> &AddressSpace {
        match self {
            Self::Locked(space) => space,
            Self::Borrowed(space) => space,
        }
    }
}

/// Keeps every mapping in place while it lives, so a thread holds one briefly, and only one.
pub struct View<'a> {
    pub(super) space: Space<'a>,
    pub(super) gpu: usize,
    pub(super) probes: &'a Probes,
}

impl View<'_> {
    /// Memory as another GPU sees it.
    pub fn of_gpu(&self, gpu: usize) -> View<'_> {
        View {
            space: Space::Borrowed(&self.space),
            gpu,
            probes: self.probes,
        }
    }

    fn span(&self, address: u64, access: Access) -> Option<Span> {
        let Some((range, mapping)) = self.space.tables[self.gpu].find(address) else {
            let (range, rights) = self.space.shared.find(self.gpu, address)?;
            let span = Span {
                start: range.start,
                end: range.end,
                host: range.start,
            };
            return rights
                .allow(access)
                .then(|| self.probed(&span, address, access))?;
        };
        if !mapping.rights.allow(access) {
            return None;
        }
        if access == Access::Execute {
            mapping.buffer.executed.store(true, Ordering::Relaxed);
        }
        let span = |base: usize| Span {
            start: range.start,
            end: range.end,
            host: base as u64 + range.start.wrapping_sub(mapping.origin),
        };
        match &mapping.buffer.storage {
            Storage::File(extent) => extent.host_address().map(span),
            Storage::Runtime(base) => Some(span(*base)),
            Storage::Program(base) => self.probed(&span(*base), address, access),
        }
    }

    /// The part of `span` around `address` that the program has not taken away.
    fn probed(&self, span: &Span, address: u64, access: Access) -> Option<Span> {
        let bounds = span.host..span.host + (span.end - span.start);
        let host = span.host + (address - span.start);
        let usable = self.probes.usable(host, &bounds, access == Access::Write)?;
        Some(Span {
            start: span.start + (usable.start - span.host),
            end: span.start + (usable.end - span.host),
            host: usable.start,
        })
    }

    /// The host's pointer for `address`, and how many bytes are contiguous from there.
    fn bytes(&self, address: u64, access: Access) -> Result<(*mut u8, u64), Fault> {
        let span = self
            .span(address, access)
            .ok_or(Fault { address, access })?;
        Ok((
            pointer(span.host + (address - span.start)),
            span.end - address,
        ))
    }

    pub fn allows(&self, address: u64, access: Access) -> bool {
        self.span(address, access).is_some()
    }

    /// Whether `address` is in device memory that was not allocated as executable.
    pub fn is_plain_vram(&self, address: u64) -> bool {
        let found = self.space.tables[self.gpu].find(address);
        found.is_some_and(|(_, mapping)| {
            mapping.buffer.flags.contains(Flags::VRAM) && !mapping.rights.execute
        })
    }

    /// How the memory at `address` is cached.
    pub fn caching(&self, address: u64) -> Caching {
        let Some((_, mapping)) = self.space.tables[self.gpu].find(address) else {
            let is_coarse = self.space.shared.is_coarse(address);
            return if is_coarse {
                Caching::Visible
            } else {
                Caching::Coherent
            };
        };
        let has = |flags| mapping.buffer.flags.intersects(flags);
        if has(Flags::COHERENT | Flags::EXTENDED_COHERENT | Flags::UNCACHED | Flags::DOORBELL) {
            Caching::Coherent
        } else if has(Flags::VRAM) && !has(Flags::HOST_VISIBLE)
            || mapping.buffer.extent().is_ok_and(Extent::is_visited)
        {
            Caching::Hidden
        } else {
            Caching::Visible
        }
    }

    /// The addresses of the mapping that holds `address`, and whose memory that is.
    pub fn mapping(&self, address: u64) -> Option<(Range<u64>, Keeper)> {
        let Some((range, mapping)) = self.space.tables[self.gpu].find(address) else {
            return Some((
                self.space.shared.find(self.gpu, address)?.0.clone(),
                Keeper::Host,
            ));
        };
        let keeper = match self.caching(address) {
            _ if !mapping.buffer.flags.contains(Flags::VRAM) => Keeper::Host,
            Caching::Coherent => Keeper::Both,
            Caching::Hidden | Caching::Visible => Keeper::Gpu,
        };
        Some((range.clone(), keeper))
    }

    /// Where the ELF header is of the loaded code object that holds `address`.
    pub fn image_base(&self, address: u64) -> Option<u64> {
        const MAGIC: u32 = u32::from_le_bytes(*b"\x7fELF");
        let pages = (0..=address / PAGE).rev().map(|page| page * PAGE);
        let mut firsts = pages.map_while(|page| Some((page, self.load32(page).ok()?)));
        firsts
            .find(|&(_, first)| first == MAGIC)
            .map(|(page, _)| page)
    }

    /// Whether code that has run was unmapped since the last call.
    pub fn take_code_unmapped(&self) -> bool {
        self.space.tables[self.gpu].take_code_unmapped()
    }

    /// The object at `address`, which must be aligned and lie in one mapping.
    ///
    /// Ask for [`Access::Write`] to change it.
    pub fn object<T: Shared>(&self, address: u64, access: Access) -> Result<&T, Fault> {
        let (host, length) = self.bytes(address, access)?;
        let object = host.cast::<T>();
        if !object.is_aligned() || length < size_of::<T>() as u64 {
            return Err(Fault { address, access });
        }
        // SAFETY: it is aligned and stays mapped while `self` lives, and `T` is `Shared`.
        Ok(unsafe { &*object })
    }

    pub fn load32(&self, address: u64) -> Result<u32, Fault> {
        Ok(self
            .object::<AtomicU32>(address, Access::Read)?
            .load(Ordering::Acquire))
    }

    pub fn load64(&self, address: u64) -> Result<u64, Fault> {
        Ok(self
            .object::<AtomicU64>(address, Access::Read)?
            .load(Ordering::Acquire))
    }

    pub fn store32(&self, address: u64, value: u32) -> Result<(), Fault> {
        self.object::<AtomicU32>(address, Access::Write)?
            .store(value, Ordering::Release);
        Ok(())
    }

    pub fn store64(&self, address: u64, value: u64) -> Result<(), Fault> {
        self.object::<AtomicU64>(address, Access::Write)?
            .store(value, Ordering::Release);
        Ok(())
    }

    /// Fills `out` with the bytes at `address`.
    pub fn read(&self, address: u64, out: &mut [u8]) -> Result<(), Fault> {
        let mut done = 0;
        while done < out.len() {
            let (source, readable) = self.bytes(address + done as u64, Access::Read)?;
            let count = (out.len() - done).min(readable as usize);
            // SAFETY: the run stays mapped while `self` lives, and `out` is no GPU memory.
            unsafe { ptr::copy_nonoverlapping(source, out[done..].as_mut_ptr(), count) };
            done += count;
        }
        Ok(())
    }

    /// Copies `length` bytes, or those before the first fault. As from a GPU, those for the host go
    /// to memory, and not to a core's cache, where their cost to the host would depend on the core.
    pub fn copy(&self, to: u64, from: u64, length: u64) -> Result<(), Fault> {
        let mut done = 0;
        while done < length {
            let (source, readable) = self.bytes(from + done, Access::Read)?;
            let (target, writable) = self.bytes(to + done, Access::Write)?;
            let count = (length - done).min(readable).min(writable);
            // SAFETY: both runs stay mapped while `self` lives, and they may overlap.
            unsafe {
                if self.is_plain_vram(to + done) {
                    ptr::copy(source, target, count as usize);
                } else {
                    rosehip_streaming::copy(target, source, count as usize, Streamed::All);
                }
            }
            done += count;
        }
        Ok(())
    }

    /// Fills `length` bytes, or those before the first fault, as if every aligned word held `word`.
    pub fn fill(&self, to: u64, word: u32, length: u64) -> Result<(), Fault> {
        let mut done = 0;
        while done < length {
            let (target, writable) = self.bytes(to + done, Access::Write)?;
            let count = (length - done).min(writable) as usize;
            let pattern = word.rotate_right((to + done) as u32 % 4 * 8).to_le_bytes();
            // SAFETY: `count` bytes stay mapped while `self` lives, and arrays of bytes need no
            // alignment.
            unsafe {
                for index in 0..count / 4 {
                    target.cast::<[u8; 4]>().add(index).write(pattern);
                }
                ptr::copy_nonoverlapping(pattern.as_ptr(), target.add(count & !3), count % 4);
            }
            done += count as u64;
        }
        Ok(())
    }
}

impl GpuMemory for View<'_> {
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>> {
        let Span { start, end, host } = self.span(address, access)?;
        // SAFETY: the span allows `access` and stays mapped while `self` lives. It starts on a
        // page on both sides, and only `Shared` references ever point into it.
        Some(unsafe { Region::new(start, end - start, pointer(host)) })
    }
}
