//! The C library's functions that map memory, or meet that of other processes.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use libc::{MAP_FAILED, off_t};

use super::next::interpose;
use super::state::Device;
use super::{ours, ours_or_errno};
use crate::memory::{self, FIRST_ALIAS};
use crate::os::{self, Errno};

/// Whether the hidden functions have been looked up. An allocator may map memory before that, and
/// `dlsym` may allocate.
static LOADED: AtomicBool = AtomicBool::new(false);

/// The runtime maps an imported buffer from our file, but its pages are in the exporter's.
///
/// # Safety
/// As for `mmap`.
unsafe fn map(
    address: *mut c_void,
    length: usize,
    access: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: off_t,
) -> Option<*mut c_void> {
    if !LOADED.load(Ordering::Relaxed) {
        let [access, flags, descriptor] = [access, flags, descriptor].map(i64::from);
        // SAFETY: the caller's promise.
        let result = unsafe {
            libc::syscall(
                libc::SYS_mmap,
                address,
                length,
                access,
                flags,
                descriptor,
                offset,
            )
        };
        return Some(std::ptr::with_exposed_provenance_mut(result as usize));
    }
    if flags & libc::MAP_FIXED != 0
        && let Some(device) = Device::current()
    {
        let memory = &device.driver.machine.memory;
        let is_shared_file = flags & (libc::MAP_SHARED | libc::MAP_ANONYMOUS) == libc::MAP_SHARED;
        let import = is_shared_file
            .then(|| memory.import_at(offset as u64))
            .flatten();
        let import = import.filter(|_| Device::behind(descriptor).is_some());
        memory.note_fixed_mmap(address.addr() as u64, length as u64, import);
    }
    if offset < FIRST_ALIAS as off_t {
        return None;
    }
    ours_or_errno(MAP_FAILED, || {
        let memory = &Device::behind(descriptor)?.driver.machine.memory;
        let found = memory.behind_alias(offset as u64, length as u64);
        Some(found.ok_or(Errno::INVALID).and_then(|(extent, within)| {
            // SAFETY: the caller's promise.
            unsafe { extent.map_at(address, length, access, flags, within) }
        }))
    })
}

/// # Safety
/// As for `munmap`.
unsafe fn unmap(address: *mut c_void, length: usize) -> Option<c_int> {
    if !LOADED.load(Ordering::Relaxed) {
        // SAFETY: the caller's promise.
        return Some(unsafe { libc::syscall(libc::SYS_munmap, address, length) } as c_int);
    }
    let memory = &Device::current()?.driver.machine.memory;
    memory.note_munmap(address.addr() as u64, length as u64);
    None
}

/// A dma-buf tells its size by a seek to its end. Ours must keep their real position.
fn seek(descriptor: c_int, offset: off_t, whence: c_int) -> Option<off_t> {
    if offset != 0 || !matches!(whence, libc::SEEK_SET | libc::SEEK_END) {
        return None;
    }
    Device::current()?;
    let size = ours(|| Some(os::with_file(descriptor, memory::dmabuf_size)))?.ok()?;
    Some(if whence == libc::SEEK_END {
        size as off_t
    } else {
        0
    })
}

interpose! {
    fn mmap(address: *mut c_void, length: usize, access: c_int, flags: c_int, descriptor: c_int, offset: off_t) -> *mut c_void,
    else MAP_FAILED => map(address, length, access, flags, descriptor, offset);
    fn mmap64(address: *mut c_void, length: usize, access: c_int, flags: c_int, descriptor: c_int, offset: off_t) -> *mut c_void,
    else MAP_FAILED => map(address, length, access, flags, descriptor, offset);
    fn munmap(address: *mut c_void, length: usize) -> c_int,
    else -1 => unmap(address, length);
    fn lseek(descriptor: c_int, offset: off_t, whence: c_int) -> off_t,
    else -1 => seek(descriptor, offset, whence);
    fn lseek64(descriptor: c_int, offset: off_t, whence: c_int) -> off_t,
    else -1 => seek(descriptor, offset, whence);
}

/// Looks the hidden functions up.
pub fn look_up() {
    for function in hidden::ALL {
        function.get();
    }
    LOADED.store(true, Ordering::Relaxed);
}
