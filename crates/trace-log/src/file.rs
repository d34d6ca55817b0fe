//! A log's file: a header, a window, and then the blocks that have passed through the window.
//!
//! The header and the window are mapped, so a record costs a few stores and no page fault. The
//! header is a count of words. Its whole blocks are behind the window, and the rest is in it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::MmapRaw;
use zerocopy::IntoBytes;

use crate::Record;

const BLOCK_WORDS: usize = 16 << 10;
const BLOCK_BYTES: usize = BLOCK_WORDS * size_of::<u64>();
const WINDOW_START: usize = 4096;
const BLOCKS_START: usize = WINDOW_START + BLOCK_BYTES;

/// It keeps no descriptor, since a program may close them all.
pub struct Writer {
    path: PathBuf,
    mapping: MmapRaw,
    /// In words.
    len: usize,
}

impl Writer {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        check_size_limit(BLOCKS_START)?;
        let mut file = File::create_new(&path)?;
        // A store to a page for which the disk has no room would end the process.
        file.write_all(&vec![0; BLOCKS_START])?;
        Ok(Self {
            mapping: MmapRaw::map_raw(&file)?,
            path,
            len: 0,
        })
    }

    /// After a failure the log is still sound, but must get no more.
    #[inline(always)]
    pub fn write(&mut self, record: Record<'_>) -> io::Result<()> {
        record.encode(
            #[inline(always)]
            |words| self.push(words),
        )
    }

    #[inline(always)]
    fn push(&mut self, words: &[u64]) -> io::Result<()> {
        let start = self.len % BLOCK_WORDS;
        if start + words.len() >= BLOCK_WORDS {
            // With a copy here, the other path can keep them in registers.
            return self.push_across_blocks(words.to_vec());
        }
        self.window()[start..][..words.len()].copy_from_slice(words);
        self.advance(words.len());
        Ok(())
    }

    #[cold]
    fn push_across_blocks(&mut self, words: Vec<u64>) -> io::Result<()> {
        for word in words {
            let place = self.len % BLOCK_WORDS;
            self.window()[place] = word;
            if place == BLOCK_WORDS - 1 {
                self.save_window()?;
            }
            self.advance(1);
        }
        Ok(())
    }

    fn save_window(&mut self) -> io::Result<()> {
        let offset = BLOCKS_START + self.len / BLOCK_WORDS * BLOCK_BYTES;
        check_size_limit(offset + BLOCK_BYTES)?;
        let file = File::options().write(true).open(&self.path)?;
        file.write_all_at(self.window().as_bytes(), offset as u64)
    }

    #[inline(always)]
    fn window(&mut self) -> &mut [u64; BLOCK_WORDS] {
        // SAFETY: the window is mapped and aligned, and nobody else writes to it.
        unsafe { &mut *self.mapping.as_mut_ptr().add(WINDOW_START).cast() }
    }

    #[inline(always)]
    fn advance(&mut self, words: usize) {
        self.len += words;
        // SAFETY: as for the window.
        let header = unsafe { AtomicU64::from_ptr(self.mapping.as_mut_ptr().cast()) };
        // The process may end between any two stores, so the words come first.
        header.store(self.len as u64, Ordering::Release);
    }
}

/// Writing past `ulimit -f` would end the process with a signal.
fn check_size_limit(size: usize) -> io::Result<()> {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` is valid for the write.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    if size as u64 > limit.rlim_cur {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    Ok(())
}

/// The words of a log, whose process may have ended at any point, or may still be writing.
pub fn read(path: &Path) -> io::Result<Vec<u64>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size < BLOCKS_START as u64 {
        return Ok(Vec::new());
    }
    let current_len = || {
        let mut len = 0_usize;
        file.read_exact_at(len.as_mut_bytes(), 0).map(|()| len)
    };
    let len = current_len()?;
    let saved = len - len % BLOCK_WORDS;
    if saved as u64 > file.metadata()?.len() / 8 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut words = vec![0; len];
    file.read_exact_at(words[saved..].as_mut_bytes(), WINDOW_START as u64)?;
    // If the window has gone on meanwhile, its words are among the blocks by now.
    let has_gone_on = current_len()? >= saved + BLOCK_WORDS;
    let from_blocks = if has_gone_on { len } else { saved };
    file.read_exact_at(words[..from_blocks].as_mut_bytes(), BLOCKS_START as u64)?;
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records;

    #[test]
    fn all_that_was_written_can_be_read_with_no_closing_step() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut writer = Writer::create(path.clone()).unwrap();
        let name = vec![b'n'; 2 * BLOCK_BYTES + 3];
        let mut written = vec![Record::Name {
            key: 1,
            name: &name,
        }];
        writer.write(written[0]).unwrap();
        for ticks in 0..BLOCK_WORDS as u64 {
            written.push(Record::Exit { ticks });
            writer.write(Record::Exit { ticks }).unwrap();
            if matches!((writer.len + 1) % BLOCK_WORDS, 0..=2) {
                assert!(records(&read(&path).unwrap()).eq(written.iter().copied()));
            }
        }
    }

    #[test]
    fn a_block_that_cannot_be_saved_stays_in_the_window() {
        let folder = tempfile::tempdir().unwrap();
        let [path, moved] = ["log", "moved"].map(|name| folder.path().join(name));
        let mut writer = Writer::create(path.clone()).unwrap();
        std::fs::rename(&path, &moved).unwrap();
        let count = (0..)
            .take_while(|&ticks| writer.write(Record::Exit { ticks }).is_ok())
            .count();
        assert_eq!(count, BLOCK_WORDS - 1);
        assert_eq!(records(&read(&moved).unwrap()).count(), count);
    }
}
