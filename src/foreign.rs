//! Memory that belongs to the program: its names and images, and whether it can be read.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::io::Read;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::linkage;

/// The smallest page of the host and of GPUs. ROCr's allocations start on one.
pub const PAGE_BYTES: usize = 4096;

/// A name in a program or library, not read until it is needed.
#[derive(Clone, Copy)]
pub struct ForeignName(usize);

impl ForeignName {
    /// # Safety
    /// `name` must be null, or a C string that lasts until its fat binary is unregistered.
    pub unsafe fn new(name: *const c_char) -> Self {
        Self(name.addr())
    }

    pub fn get(self) -> &'static CStr {
        match self.0 {
            0 => c"",
            // SAFETY: the promise of `new`.
            address => unsafe { CStr::from_ptr(address as *const c_char) },
        }
    }
}

/// A bundle or code object of which only the start is known.
#[derive(Clone, Copy)]
pub struct ForeignImage(usize);

impl ForeignImage {
    /// # Safety
    /// The image at `start` must stay unchanged for as long as its bytes are used.
    pub unsafe fn new(start: *const c_void) -> Self {
        Self(start.addr())
    }

    /// The whole image, with its pages left untouched. A header that claims an end beyond what is
    /// mapped gives an error.
    pub fn bytes(self) -> rosehip_code_object::Result<&'static [u8]> {
        self.bytes_if(is_readable)
    }

    /// The same, with every page tried: a damaged header may reach across a hole to other memory.
    pub fn checked_bytes(self) -> rosehip_code_object::Result<&'static [u8]> {
        let checked_to = Cell::new(self.0);
        self.bytes_if(|range| {
            let rest = checked_to.get()..range.end;
            let is_sound = is_readable(rest.clone()) && can_read(rest.step_by(PAGE_BYTES));
            if is_sound {
                checked_to.set(checked_to.get().max(range.end));
            }
            is_sound
        })
    }

    fn bytes_if(
        self,
        is_readable: impl Fn(Range<usize>) -> bool,
    ) -> rosehip_code_object::Result<&'static [u8]> {
        rosehip_code_object::image_at(|len| match self.0.checked_add(len) {
            // SAFETY: the promise of `new`; the length comes from the image's own headers.
            Some(end) if is_readable(self.0..end) => unsafe {
                std::slice::from_raw_parts(self.0 as *const u8, len)
            },
            _ => &[],
        })
    }

    pub fn is_in(self, file: &Range<usize>) -> bool {
        file.contains(&self.0)
    }

    /// Whether the image is part of the program's own file, which is never unloaded.
    pub fn is_in_the_program(self) -> bool {
        static PROGRAM: OnceLock<Range<usize>> = OnceLock::new();
        self.is_in(
            PROGRAM
                .get_or_init(|| linkage::find_map(|first| Some(first.span())).unwrap_or_default()),
        )
    }
}

/// Whether the first and last bytes of `range` can be read. It costs a system call, and answers
/// yes where that call is not allowed.
pub fn is_readable(range: Range<usize>) -> bool {
    range.is_empty() || can_read([range.start, range.end - 1].into_iter())
}

/// Whether a range that the program says it has may be whole. A long one is tried at some places.
#[inline]
pub fn may_be_whole(range: Range<usize>) -> bool {
    const SHORT: usize = 64 << 10;
    const PLACES: usize = 32;
    let (step, last) = (range.len() / PLACES, range.end.wrapping_sub(1));
    range.len() <= SHORT || can_read(range.step_by(step).chain([last]))
}

/// Whether the byte at each address can be read.
fn can_read(addresses: impl Iterator<Item = usize> + Clone) -> bool {
    can_be_pinned(addresses.clone()) || can_be_written_out(addresses)
}

/// The slow way, which also follows a device's mappings, such as a camera's frames.
#[cold]
fn can_be_written_out(mut addresses: impl Iterator<Item = usize>) -> bool {
    let Ok((mut reader, writer)) = std::io::pipe() else {
        return true;
    };
    addresses.all(|address| {
        // SAFETY: the kernel checks the address.
        let written = unsafe { libc::write(writer.as_raw_fd(), address as *const c_void, 1) };
        // A large image has more pages than a pipe holds bytes.
        written == 1 && reader.read_exact(&mut [0]).is_ok()
    })
}

fn can_be_pinned(mut addresses: impl Iterator<Item = usize>) -> bool {
    const BATCH: usize = 64;
    let mut bytes = [0u8; BATCH];
    let local = libc::iovec {
        iov_base: bytes.as_mut_ptr().cast(),
        iov_len: bytes.len(),
    };
    loop {
        let batch = addresses.by_ref().take(BATCH).map(|address| libc::iovec {
            iov_base: address as *mut c_void,
            iov_len: 1,
        });
        let batch: SmallVec<[_; BATCH]> = batch.collect();
        if batch.is_empty() {
            return true;
        }
        let count = batch.len() as _;
        // SAFETY: the kernel checks the addresses, and writes only to `bytes`.
        match unsafe {
            libc::process_vm_readv(
                libc::getpid(),
                &raw const local,
                1,
                batch.as_ptr(),
                count,
                0,
            )
        } {
            -1 => return std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT),
            read if read as usize != batch.len() => return false,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unmapped_memory_is_not_readable() {
        let here = [0u8; 16];
        let start = here.as_ptr().addr();
        assert!(is_readable(start..start + here.len()));
        assert!(!is_readable(16..32));
        assert!(!is_readable(start..usize::MAX / 2));
    }

    #[test]
    fn a_hole_is_found_behind_more_places_than_a_pipe_holds() {
        let here = 0u8;
        let places = std::iter::repeat_n((&raw const here).addr(), 17 * PAGE_BYTES);
        assert!(!can_read(places.chain([16])));
    }

    /// Linux maps its clock's data as it maps a device's memory.
    #[test]
    fn memory_that_cannot_be_pinned_is_readable() {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let line = maps.lines().find(|line| line.ends_with("[vvar]")).unwrap();
        let start = usize::from_str_radix(line.split('-').next().unwrap(), 16).unwrap();
        assert!(is_readable(start..start + 1));
    }
}
