//! Hears of the program's calls of `free` and `munmap`, and so of `delete`.
//!
//! To define those functions would slow down every process that has the library. So the imports of
//! other files are bound anew, and only once a copy uses the program's own memory after its call.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use super::tell;
use crate::linkage;
use crate::lock::Mutex;

/// Libraries that free none of the program's buffers, and may free while the checker is locked.
const LEFT_ALONE: [&str; 7] = [
    "ld-linux",
    "libamdhip64.so",
    "libasan.so",
    "libc.so",
    "libgcc_s.so",
    "libhsa-runtime64.so",
    "librosehip-",
];

/// Whether `malloc_usable_size` belongs to the allocator that `free` does.
static KNOWS_SIZES: AtomicBool = AtomicBool::new(false);

pub fn watch() {
    static LOADS_SEEN: Mutex<u64> = Mutex::new(0);
    let (mut seen, loads) = (LOADS_SEEN.lock(), linkage::loads());
    if std::mem::replace(&mut *seen, loads) == loads {
        return;
    }
    let functions = [
        libc::free as *const (),
        libc::malloc_usable_size as *const (),
    ];
    let knows_sizes = linkage::find_map(|object| {
        let [has_free, has_size] = functions.map(|it| object.span().contains(&it.addr()));
        has_free.then_some(has_size)
    });
    KNOWS_SIZES.store(knows_sizes == Some(true), Ordering::Relaxed);
    linkage::for_each(|object| {
        let path = String::from_utf8_lossy(object.path());
        let name = path.rsplit('/').next().unwrap_or_default();
        // Our own imports are what the two functions below end in.
        if !object.is_this_library() && !LEFT_ALONE.iter().any(|start| name.starts_with(start)) {
            // SAFETY: each has the type of the C function, and ends by calling it.
            unsafe {
                object.rebind(b"free", free as *const ());
                object.rebind(b"munmap", munmap as *const ());
            }
        }
    });
}

fn note(start: *mut c_void, len: usize) {
    tell(|table| (table.host_memory_freed)(start.addr() as u64, len as u64));
}

unsafe extern "C" fn free(start: *mut c_void) {
    // SAFETY: the caller gives null, or memory from `malloc`.
    unsafe {
        if !start.is_null() {
            match KNOWS_SIZES.load(Ordering::Relaxed) {
                true => note(start, libc::malloc_usable_size(start)),
                false => note(start, 1),
            }
        }
        libc::free(start);
    }
}

unsafe extern "C" fn munmap(start: *mut c_void, len: usize) -> c_int {
    note(start, len);
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start, len) }
}
