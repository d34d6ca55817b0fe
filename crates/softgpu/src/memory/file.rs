//! The sparse file behind both device nodes, and the pieces of it that buffers own.
//!
//! The runtime maps buffers from this file with the ordinary `mmap`, often with no access at all,
//! so the device maps each again for itself.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::{io, ptr};

use super::holds::{self, Holds};
use super::record::{Field, Record};
use crate::os::{self, Errno, Unpoisoned};

/// The room for buffers. Offsets are never reused, so it is enough not to run out.
pub const CAPACITY: u64 = 1 << 61;
/// The buffers, and then their [records](super::record).
const LENGTH: u64 = 2 * CAPACITY;
/// Offsets past the end stand for pieces of other processes' files.
pub const FIRST_ALIAS: u64 = LENGTH;
/// What `/proc` shows for a descriptor of a device file.
pub const LINK_TARGET: &str = "/memfd:softgpu (deleted)";

/// A file's device and inode numbers.
pub type Identity = (u64, u64);

/// The file of this process or of another. Only the pages that were touched take memory.
pub struct DeviceFile {
    file: File,
    identity: Identity,
    used: AtomicU64,
    holds: Mutex<Holds>,
}

pub fn identity(descriptor: RawFd) -> Option<Identity> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` takes any descriptor, and fills `status` when it succeeds.
    unsafe {
        (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| {
            let status = status.assume_init();
            (status.st_dev, status.st_ino)
        })
    }
}

/// Whether it is the device file of some process.
pub fn is_device_file(file: &File) -> bool {
    file.metadata().is_ok_and(|status| status.len() == LENGTH)
}

/// Opens a file again, so that it has a position and locks of its own.
fn reopen(file: &File, writable: bool) -> io::Result<File> {
    let path = format!("/proc/thread-self/fd/{}", file.as_raw_fd());
    File::options().read(true).write(writable).open(path)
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
        Self::with(file)
    }

    /// The file of another process, which `source` is open on.
    pub fn join(source: &File) -> Result<Self, Errno> {
        Ok(Self::with(reopen(source, true)?)?)
    }

    fn with(file: File) -> io::Result<Self> {
        let identity = identity(file.as_raw_fd()).ok_or_else(io::Error::last_os_error)?;
        Ok(Self {
            file,
            identity,
            used: AtomicU64::new(os::PAGE),
            holds: Mutex::default(),
        })
    }

    /// Whether `descriptor` refers to this file now. Numbers alone prove nothing: they are reused.
    pub fn is(&self, descriptor: RawFd) -> bool {
        identity(descriptor) == Some(self.identity)
    }

    pub fn identity(&self) -> Identity {
        self.identity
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

    fn reserve(&self, length: u64, alignment: u64) -> Result<u64, Errno> {
        let advance = |used: u64| {
            let end = used.next_multiple_of(alignment).checked_add(length)?;
            (end <= CAPACITY).then_some(end)
        };
        let used = self
            .used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance);
        Ok(used
            .map_err(|_| Errno::NO_MEMORY)?
            .next_multiple_of(alignment))
    }

    /// Takes `length` bytes of zeros, at an offset that is a multiple of `alignment`.
    pub fn take(self: &Arc<Self>, length: u64, alignment: u64) -> Result<Extent, Errno> {
        let mut holds = self.holds.lock().unpoisoned();
        if holds.has_left_any() {
            holds.sweep(self.checked()?);
        }
        let offset = self.reserve(length, alignment)?;
        Ok(self.extent(offset, length, None, false))
    }

    /// An offset to stand for `length` bytes of another file.
    pub fn alias(&self, length: u64) -> Result<u64, Errno> {
        Ok(FIRST_ALIAS + self.reserve(length, os::PAGE)?)
    }

    /// A piece that was exported. One of another process's file has an alias in ours.
    pub fn shared_extent(
        self: &Arc<Self>,
        offset: u64,
        length: u64,
        alias: Option<u64>,
    ) -> Result<Extent, Errno> {
        let end = offset.checked_add(length).filter(|&end| end <= CAPACITY);
        let range = offset..end.ok_or(Errno::INVALID)?;
        self.holds
            .lock()
            .unpoisoned()
            .add(self.checked()?, &range)?;
        Ok(self.extent(offset, length, alias, true))
    }

    fn extent(
        self: &Arc<Self>,
        offset: u64,
        length: u64,
        alias: Option<u64>,
        held: bool,
    ) -> Extent {
        Extent {
            file: Arc::clone(self),
            offset,
            length,
            alias,
            held: held.into(),
            visited: alias.is_some().into(),
            view: OnceLock::new(),
        }
    }
}

/// A piece of a file, whose pages are freed when its last user in any process drops it.
pub struct Extent {
    file: Arc<DeviceFile>,
    offset: u64,
    length: u64,
    alias: Option<u64>,
    /// Whether others may use it, so that this process has a hold on it.
    held: AtomicBool,
    /// Whether two processes are known to have used it.
    visited: AtomicBool,
    view: OnceLock<Option<usize>>,
}

impl Extent {
    /// Where the runtime maps it from, in this process's file.
    pub fn offset(&self) -> u64 {
        self.alias.unwrap_or(self.offset)
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Its file and its offset there, which are the same in every process.
    pub fn place(&self) -> (Identity, u64) {
        (self.file.identity, self.offset)
    }

    fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.length
    }

    pub fn descriptor(&self) -> Result<RawFd, Errno> {
        Ok(self.file.checked()?.as_raw_fd())
    }

    pub fn record(&self) -> Result<Record<'_>, Errno> {
        Record::of(self.file.checked()?, self.offset)
    }

    /// Comes before others may use it.
    pub fn hold(&self) -> Result<(), Errno> {
        let mut holds = self.file.holds.lock().unpoisoned();
        if !self.held.load(Ordering::Relaxed) {
            holds.add(self.file.checked()?, &self.range())?;
            self.held.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// A descriptor that leads to this piece and keeps it, in whatever process.
    pub fn dmabuf(&self) -> Result<File, Errno> {
        let mut dmabuf = reopen(self.file.checked()?, false)?;
        holds::keep(&dmabuf, &self.range())?;
        dmabuf.seek(SeekFrom::Start(self.offset))?;
        Ok(dmabuf)
    }

    /// Whether another process has, or had, it too.
    pub fn is_visited(&self) -> bool {
        if self.held.load(Ordering::Relaxed)
            && !self.visited.load(Ordering::Relaxed)
            && self.record().and_then(|record| record.get(Field::Visited)) == Ok(1)
        {
            self.visited.store(true, Ordering::Relaxed);
        }
        self.visited.load(Ordering::Relaxed)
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

    /// Maps it from `within` on.
    ///
    /// # Safety
    /// As for `mmap`.
    pub unsafe fn map_at(
        &self,
        address: *mut c_void,
        length: usize,
        access: c_int,
        flags: c_int,
        within: u64,
    ) -> Result<*mut c_void, Errno> {
        let (descriptor, offset) = (self.descriptor()?, (self.offset + within) as i64);
        // SAFETY: the caller's promise.
        match unsafe { libc::mmap(address, length, access, flags, descriptor, offset) } {
            libc::MAP_FAILED => Err(Errno::last()),
            mapped => Ok(mapped),
        }
    }

    fn map(&self) -> Result<usize, Errno> {
        let (length, access) = (self.length as usize, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the kernel picks a free address, and the advice is for that new mapping alone.
        unsafe {
            let view = self.map_at(ptr::null_mut(), length, access, libc::MAP_SHARED, 0)?;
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
        let Ok(file) = self.file.checked() else {
            return;
        };
        if *self.held.get_mut() {
            self.file
                .holds
                .lock()
                .unpoisoned()
                .remove(file, self.range());
        } else {
            os::punch(file, &self.range());
        }
    }
}
