//! A page that processes share through a file in `/dev/shm`, and who of them is still there.
//!
//! Each member has a lock on the byte of its number. Its mapping keeps that lock, so no descriptor
//! stays open, and the lock ends with the process however that ends. The last to leave removes the
//! file. One whose members were all killed is removed when another process first makes a page.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{Advice, MmapRaw};

use crate::lock::Mutex;

const FOLDER: &str = "/dev/shm";
const PREFIX: &str = "rosehip-event-";
pub const BYTES: usize = 4096;

/// The words that this module keeps for itself, at the start of the page.
const MEMBERS_EVER: usize = 0;
const MEMBERS_NOW: usize = 1;
const OWN_WORDS: usize = 2;

/// Random, so that processes with equal ids do not meet.
pub type Name = [u8; 16];

/// The pages of this process, which it leaves at exit.
static JOINED: Mutex<BTreeSet<Membership>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Membership {
    name: Name,
    /// From 1 on.
    number: u64,
    /// The address of the word that counts the members.
    count: usize,
}

/// This process's mapping of a page.
pub struct Page {
    mapping: MmapRaw,
    membership: Membership,
}

fn path(name: &Name) -> PathBuf {
    format!("{FOLDER}/{PREFIX}{:032x}", u128::from_le_bytes(*name)).into()
}

fn options() -> fs::OpenOptions {
    let mut options = File::options();
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    options
        .read(true)
        .write(true)
        .mode(0o600)
        .custom_flags(flags);
    options
}

/// A command on the locks of `len` bytes from `start`, or with a `len` of 0 of all from there on.
fn lock(file: &File, command: i32, kind: i32, start: u64, len: u64) -> io::Result<i32> {
    let mut lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: start as i64,
        l_len: len as i64,
        l_pid: 0,
    };
    // SAFETY: `lock` is valid for the call, which does not wait.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } {
        0 => Ok(lock.l_type.into()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Whether it is certain that no member has a number in that range.
fn has_no_members(file: &File, start: u64, len: u64) -> bool {
    lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, start, len).is_ok_and(|kind| kind == libc::F_UNLCK)
}

/// A file gets its size only after its first lock, so one that is being made stays.
fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    let file = options().open(path)?;
    if file.metadata()?.len() > 0 && has_no_members(&file, 0, 0) {
        fs::remove_file(path)?;
    }
    Ok(())
}

fn remove_abandoned() {
    for entry in fs::read_dir(FOLDER).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes())
        {
            let _ = remove_if_abandoned(&entry.path());
        }
    }
}

impl Membership {
    /// The count finds the last of several that leave at once, and the locks the last one alive.
    ///
    /// # Safety
    /// The page must still be mapped.
    unsafe fn leave(&self) {
        // SAFETY: the caller's promise.
        let count = unsafe { AtomicU64::from_ptr(self.count as *mut u64) };
        let (path, number) = (path(&self.name), self.number);
        let is_alone = |file| {
            has_no_members(&file, 0, number) && has_no_members(&file, number.wrapping_add(1), 0)
        };
        if count.fetch_sub(1, Ordering::AcqRel) == 1 || options().open(&path).is_ok_and(is_alone) {
            let _ = fs::remove_file(path);
        }
    }
}

/// The process that has [`JOINED`]. A forked child has neither the mappings nor the locks.
static PROCESS: OnceLock<u32> = OnceLock::new();

extern "C" fn leave_all() {
    if PROCESS.get() == Some(&process::id()) {
        let mut joined = JOINED.lock();
        while let Some(membership) = joined.pop_first() {
            // SAFETY: a page is unmapped only after it has left the set, which is locked.
            unsafe { membership.leave() };
        }
    }
}

impl Page {
    /// Makes a page of zeros.
    pub fn create(name: Name) -> io::Result<Self> {
        static FIRST: std::sync::Once = std::sync::Once::new();
        FIRST.call_once(remove_abandoned);
        let mut file = options().create_new(true).open(path(&name))?;
        let page = lock(&file, libc::F_OFD_SETLK, libc::F_RDLCK, 1, 1)
            // Written, so that a full file system is an error now and no SIGBUS later.
            .and_then(|_| file.write_all(&[0; BYTES]))
            .and_then(|()| Self::join(name, &file));
        page.inspect_err(|_| drop(fs::remove_file(path(&name))))
    }

    pub fn open(name: Name) -> io::Result<Self> {
        Self::join(name, &options().open(path(&name))?)
    }

    fn join(name: Name, file: &File) -> io::Result<Self> {
        let mapping = MmapRaw::map_raw(file)?;
        if mapping.len() != BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        mapping.advise(Advice::DontFork)?;
        let words = words_of(&mapping);
        let membership = Membership {
            name,
            number: words[MEMBERS_EVER]
                .fetch_add(1, Ordering::AcqRel)
                .wrapping_add(1),
            count: words[MEMBERS_NOW].as_ptr() as usize,
        };
        lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, membership.number, 1)?;
        words[MEMBERS_NOW].fetch_add(1, Ordering::AcqRel);
        PROCESS.get_or_init(|| {
            // SAFETY: the function may run at any time, on any thread.
            unsafe { libc::atexit(leave_all) };
            process::id()
        });
        JOINED.lock().insert(membership);
        Ok(Self {
            mapping,
            membership,
        })
    }

    pub fn name(&self) -> Name {
        self.membership.name
    }

    /// A number that no other member has had.
    pub fn member(&self) -> u64 {
        self.membership.number
    }

    pub fn address(&self) -> usize {
        self.mapping.as_ptr() as usize
    }

    /// The part that is for its users. Other processes may have put anything there.
    pub fn words(&self) -> &[AtomicU64] {
        &words_of(&self.mapping)[OWN_WORDS..]
    }

    /// Whether it is certain that `member` has left or ended.
    pub fn is_gone(&self, member: u64) -> bool {
        let file = options().open(path(&self.membership.name));
        file.is_ok_and(|file| has_no_members(&file, member, 1))
    }
}

fn words_of(mapping: &MmapRaw) -> &[AtomicU64] {
    // SAFETY: the mapping is aligned and that long, and everybody uses it as atomic words.
    unsafe { std::slice::from_raw_parts(mapping.as_ptr().cast(), mapping.len() / 8) }
}

impl Drop for Page {
    fn drop(&mut self) {
        let mut joined = JOINED.lock();
        if joined.remove(&self.membership) {
            // SAFETY: the mapping goes after this.
            unsafe { self.membership.leave() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_lasts_as_long_as_any_member() -> io::Result<()> {
        let name = super::super::random().unwrap();
        let first = Page::create(name)?;
        first.words()[0].store(7, Ordering::Relaxed);
        let (second, number) = (Page::open(name)?, first.member());
        assert!(!second.is_gone(number));
        drop(first);
        remove_if_abandoned(&path(&name))?;
        assert_eq!(Page::open(name)?.words()[0].load(Ordering::Relaxed), 7);
        assert!(!second.is_gone(second.member()));
        drop(second);
        assert!(Page::open(name).is_err());
        Ok(())
    }
}
