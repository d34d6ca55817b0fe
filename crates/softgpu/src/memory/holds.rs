//! Who still needs a shared piece of a device file.
//!
//! Each process that uses a piece, and each dma-buf of it, has a read lock on its range. The locks
//! belong to open files, so they travel with a descriptor and end with a process. Whoever can get
//! the write lock is the last, and frees the pages.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;

use super::record;
use crate::os::{self, Errno};

fn set_lock(file: &File, kind: i32, range: &Range<u64>) -> Result<(), Errno> {
    let lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: range.start as i64,
        l_len: (range.end - range.start) as i64,
        l_pid: 0,
    };
    // SAFETY: `lock` is valid for the call, which does not wait.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) } {
        0 => Ok(()),
        _ => Err(Errno::last()),
    }
}

/// Keeps the pages of `range` for as long as any process has this open file.
pub fn keep(file: &File, range: &Range<u64>) -> Result<(), Errno> {
    set_lock(file, libc::F_RDLCK, range)
}

/// Frees a piece and its record, unless somebody keeps it.
fn free_if_last(file: &File, range: &Range<u64>) -> bool {
    let last = set_lock(file, libc::F_WRLCK, range).is_ok();
    if last {
        os::punch(file, &record::place(range.start));
        os::punch(file, range);
        _ = set_lock(file, libc::F_UNLCK, range);
    }
    last
}

/// What this process keeps of one file.
#[derive(Default)]
pub struct Holds {
    /// By offset. An open file has one lock on a range, however often it asks.
    counts: BTreeMap<u64, usize>,
    /// Pieces that others kept when we left. Closing a dma-buf or ending a process frees nothing.
    left: VecDeque<Range<u64>>,
}

impl Holds {
    pub fn add(&mut self, file: &File, range: &Range<u64>) -> Result<(), Errno> {
        keep(file, range)?;
        self.left.retain(|left| left != range);
        *self.counts.entry(range.start).or_default() += 1;
        Ok(())
    }

    pub fn remove(&mut self, file: &File, range: Range<u64>) {
        if let Some(count @ 2..) = self.counts.remove(&range.start) {
            self.counts.insert(range.start, count - 1);
            return;
        }
        // Unlocking comes first, or two that leave together would each see the other.
        _ = set_lock(file, libc::F_UNLCK, &range);
        self.left.push_front(range);
        self.sweep(file);
    }

    /// Tries again to free a few of the pieces that were left.
    pub fn sweep(&mut self, file: &File) {
        for _ in 0..self.left.len().min(4) {
            let kept = self.left.pop_front();
            self.left
                .extend(kept.filter(|range| !free_if_last(file, range)));
        }
    }

    pub fn has_left_any(&self) -> bool {
        !self.left.is_empty()
    }
}
