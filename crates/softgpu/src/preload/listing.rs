//! Directory streams for the topology.
//!
//! Each is a real stream of a harmless directory, so that the functions that are not interposed
//! can be given it. Only its entries are ours.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{mem, ptr, vec};

use libc::{DIR, dirent64};

use crate::os::{Errno, Unpoisoned};

struct Listing {
    rest: vec::IntoIter<(&'static str, bool)>,
    /// What the last read returned a pointer to.
    entry: Box<dirent64>,
}

/// Open listings, by the address of their stream.
static LISTINGS: Mutex<BTreeMap<usize, Listing>> = Mutex::new(BTreeMap::new());
/// Their number, which spares other streams the lock.
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// A stream of `entries`: names, each with whether it is a directory.
pub fn open(entries: Vec<(&'static str, bool)>) -> Result<*mut DIR, Errno> {
    if entries.is_empty() {
        return Err(Errno::NOT_FOUND);
    }
    // SAFETY: the path is a C string, and zeros are a valid `dirent64`.
    let (stream, entry) = unsafe { (libc::opendir(c"/proc/self/ns".as_ptr()), mem::zeroed()) };
    if stream.is_null() {
        return Err(Errno::last());
    }
    let listing = Listing {
        rest: entries.into_iter(),
        entry: Box::new(entry),
    };
    LISTINGS.lock().unpoisoned().insert(stream.addr(), listing);
    COUNT.fetch_add(1, Ordering::Relaxed);
    Ok(stream)
}

/// The next entry, or null at the end. `None` if the stream is not ours.
pub fn read(stream: *mut DIR) -> Option<*mut dirent64> {
    if COUNT.load(Ordering::Relaxed) == 0 {
        return None;
    }
    let mut listings = LISTINGS.lock().unpoisoned();
    let Listing { rest, entry } = listings.get_mut(&stream.addr())?;
    let Some((name, is_directory)) = rest.next() else {
        return Some(ptr::null_mut());
    };
    entry.d_ino += 1;
    entry.d_reclen = size_of::<dirent64>() as u16;
    entry.d_type = if is_directory {
        libc::DT_DIR
    } else {
        libc::DT_REG
    };
    for (letter, byte) in entry.d_name.iter_mut().zip(name.bytes().chain([0])) {
        *letter = byte as libc::c_char;
    }
    Some(&raw mut **entry)
}

/// Call this before a stream is closed.
pub fn forget(stream: *mut DIR) {
    if COUNT.load(Ordering::Relaxed) != 0
        && LISTINGS
            .lock()
            .unpoisoned()
            .remove(&stream.addr())
            .is_some()
    {
        COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}
