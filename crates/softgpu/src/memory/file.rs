//! The sparse file behind both device nodes, and the pieces of it that buffers own.
//!
//! The runtime maps buffers from this file with the ordinary `mmap`, often with no access at all,
//! so the device maps each again for itself.

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::{io, ptr};

use crate::os::{self, Errno};

/// Offsets are never reused, so the file is long enough not to run out.
const LENGTH: u64 = 1 << 62;

/// The file. Only the pages that were touched take memory.
pub struct DeviceFile {
    file: File,
    identity: (u64, u64),
    used: AtomicU64,
}

fn identity(descriptor: RawFd) -> Option<(u64, u64)> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` takes any descriptor, and fills `status` when it succeeds.
    unsafe {
        (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| {
            let status = status.assume_init();
            (status.st_dev, status.st_ino)
        })
    }
}

impl DeviceFile {
    pub fn new() -> io::Result<Self> {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: `limit` is valid for the write.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
        if limit.rlim_cur < LENGTH {
            // Growing the file would end the process with SIGXFSZ.
            return Err(io::Error::other("the size of files is limited (ulimit -f)"));
        }
        let file = os::memory_file(c"softgpu")?;
        file.set_len(LENGTH)?;
        let identity = identity(file.as_raw_fd()).ok_or_else(io::Error::last_os_error)?;
        Ok(Self {
            file,
            identity,
            used: AtomicU64::new(os::PAGE),
        })
    }

    /// Whether `descriptor` refers to this file now. Numbers alone prove nothing: they are reused.
    pub fn is(&self, descriptor: RawFd) -> bool {
        identity(descriptor) == Some(self.identity)
    }

    /// A number that no other process's file has.
    pub fn inode(&self) -> u64 {
        self.identity.1
    }

    /// The file, unless the program closed its descriptor, which may be another file's by now.
    fn checked(&self) -> Result<&File, Errno> {
        self.is(self.file.as_raw_fd())
            .then_some(&self.file)
            .ok_or(Errno(libc::EBADF))
    }

    /// Another descriptor, closed on `exec`.
    pub fn duplicate(&self) -> Result<File, Errno> {
        Ok(self.checked()?.try_clone()?)
    }

    /// Takes `length` bytes of zeros, at an offset that is a multiple of `alignment`.
    pub fn take(self: &Arc<Self>, length: u64, alignment: u64) -> Result<Extent, Errno> {
        let advance = |used: u64| {
            let end = used.next_multiple_of(alignment).checked_add(length)?;
            (end <= LENGTH).then_some(end)
        };
        let used = self
            .used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance);
        let offset = used
            .map_err(|_| Errno::NO_MEMORY)?
            .next_multiple_of(alignment);
        Ok(Extent {
            file: Arc::clone(self),
            offset,
            length,
            view: OnceLock::new(),
        })
    }
}

/// A piece of the file, whose pages are freed when it is dropped.
pub struct Extent {
    file: Arc<DeviceFile>,
    offset: u64,
    length: u64,
    view: OnceLock<Option<usize>>,
}

impl Extent {
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Fills it with `word`: only its ends if it is large, since each page takes host memory.
    pub fn spoil(&self, word: u32) -> Result<(), Errno> {
        const END_BYTES: u64 = 2 << 20;
        const PIECE: u64 = 64 << 10;
        let (file, words) = (
            self.file.checked()?,
            word.to_le_bytes().repeat(PIECE as usize / 4),
        );
        let head = self.length.min(END_BYTES);
        for part in [0..head, head.max(self.length - head)..self.length] {
            for start in part.clone().step_by(PIECE as usize) {
                let length = PIECE.min(part.end - start) as usize;
                file.write_all_at(&words[..length], self.offset + start)?;
            }
        }
        Ok(())
    }

    /// The address of the device's own view, which is made on first use and lasts as long as
    /// `self`. `None` if the host has no room for it.
    pub fn host_address(&self) -> Option<usize> {
        *self.view.get_or_init(|| {
            let failed = |Errno(code)| {
                let (bytes, cause) = (self.length, io::Error::from_raw_os_error(code));
                os::report(format_args!(
                    "cannot map a buffer of {bytes} bytes: {cause}"
                ));
            };
            self.map().map_err(failed).ok()
        })
    }

    fn map(&self) -> Result<usize, Errno> {
        let descriptor = self.file.checked()?.as_raw_fd();
        let (length, offset) = (self.length as usize, self.offset as i64);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks a free address, and the advice is for that new mapping alone.
        unsafe {
            let view = libc::mmap(
                ptr::null_mut(),
                length,
                access,
                libc::MAP_SHARED,
                descriptor,
                offset,
            );
            if view == libc::MAP_FAILED {
                return Err(Errno::last());
            }
            libc::madvise(view, length, libc::MADV_DONTDUMP);
            Ok(view.expose_provenance())
        }
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        if let Some(&Some(view)) = self.view.get() {
            // SAFETY: the mapping is ours, and pointers into it do not outlive `self`.
            unsafe { libc::munmap(ptr::with_exposed_provenance_mut(view), self.length as usize) };
        }
        if let Ok(file) = self.file.checked() {
            let punch = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            // SAFETY: the range belongs to this extent alone.
            unsafe {
                libc::fallocate(
                    file.as_raw_fd(),
                    punch,
                    self.offset as i64,
                    self.length as i64,
                )
            };
        }
    }
}
