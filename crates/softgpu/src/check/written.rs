//! Which bytes of an allocation have been written.
//!
//! All orderings are relaxed. A bit changes with its byte, so whatever orders the program's accesses
//! orders these too.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use rosehip_check::finding::Action;
use rosehip_isa::{lines_of, runs_of};
use zerocopy::FromZeros;

/// Some bytes may be unwritten, and none has become so again.
const FILLING: u8 = 0;
const WHOLE: u8 = 1;
/// Unwritten bytes have been copied here, so any bit may be cleared at any time.
const MIXED: u8 = 2;

pub struct Written {
    range: Range<u64>,
    /// A bit for each byte. The pages of a large one are only allocated when they are used.
    lines: Box<[AtomicU64]>,
    state: AtomicU8,
    /// While it is filling, the lines before this one are whole.
    whole_lines: AtomicUsize,
    /// The first kernel that copied unwritten bytes here.
    pub carrier: OnceLock<Action>,
}

impl Written {
    /// Nothing in `range` is written. `None` if there is no memory to keep track of it.
    pub fn new(range: Range<u64>) -> Option<Self> {
        let size = range.end - range.start;
        let lines = <[AtomicU64]>::new_box_zeroed_with_elems(size as usize / 64 + 1).ok()?;
        lines[lines.len() - 1].store(u64::MAX << (size % 64), Relaxed);
        Some(Self {
            range,
            lines,
            state: AtomicU8::new(FILLING),
            whole_lines: AtomicUsize::new(0),
            carrier: OnceLock::new(),
        })
    }

    /// Whether every byte is written, as far as [`catch_up`](Self::catch_up) has found.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.state.load(Relaxed) == WHOLE
    }

    pub fn catch_up(&self) {
        if self.state.load(Relaxed) != FILLING {
            return;
        }
        let known = self.whole_lines.load(Relaxed);
        let mut rest = self.lines[known..].iter();
        match rest.position(|line| line.load(Relaxed) != u64::MAX) {
            Some(more) => self.whole_lines.store(known + more, Relaxed),
            None => drop(
                self.state
                    .compare_exchange(FILLING, WHOLE, Relaxed, Relaxed),
            ),
        }
    }

    /// The lines that `bytes` meet, each with its first address and its bits for those bytes.
    #[inline]
    fn lines(&self, bytes: Range<u64>) -> impl Iterator<Item = (u64, &AtomicU64, u64)> {
        let Range { start, end } = self.range;
        let offset = move |address: u64| address.clamp(start, end) - start;
        lines_of(offset(bytes.start)..offset(bytes.end))
            .map(move |(line, bits)| (start + 64 * line as u64, &self.lines[line], bits))
    }

    #[inline]
    pub fn has_all(&self, bytes: Range<u64>) -> bool {
        (self.lines(bytes)).all(|(_, line, bits)| !line.load(Relaxed) & bits == 0)
    }

    #[inline]
    pub fn has_none(&self, bytes: Range<u64>) -> bool {
        (self.lines(bytes)).all(|(_, line, bits)| line.load(Relaxed) & bits == 0)
    }

    #[inline]
    pub fn insert(&self, bytes: Range<u64>) {
        for (_, line, bits) in self.lines(bytes) {
            if bits == u64::MAX {
                line.store(bits, Relaxed);
            } else if !line.load(Relaxed) & bits != 0 {
                line.fetch_or(bits, Relaxed);
            }
        }
    }

    pub fn remove(&self, bytes: Range<u64>) {
        self.state.store(MIXED, Relaxed);
        for (_, line, bits) in self.lines(bytes) {
            if bits == u64::MAX {
                line.store(0, Relaxed);
            } else {
                line.fetch_and(!bits, Relaxed);
            }
        }
    }

    /// A bit for each of up to 64 `bytes`, which is set if that is unwritten.
    #[inline]
    pub fn missing(&self, bytes: Range<u64>) -> u64 {
        let first = bytes.start;
        self.lines(bytes).fold(0, |all, (start, line, bits)| {
            let missing = !line.load(Relaxed) & bits;
            all | missing >> first.saturating_sub(start) << start.saturating_sub(first)
        })
    }

    /// The unwritten parts of `bytes`, in order. Some may follow each other.
    pub fn gaps(&self, bytes: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        (self.lines(bytes))
            .flat_map(|(start, line, bits)| runs_of(start, !line.load(Relaxed) & bits))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_flag_for_each_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let (written, mut model) = (Written::new(1000..1300).unwrap(), [false; 300]);
        for _ in 0..500 {
            let (start, is_written) = (random.usize(..300), random.bool());
            let end = random.usize(start..=300);
            let bytes = 1000 + start as u64..1000 + end as u64;
            assert_eq!(
                written.has_all(bytes.clone()),
                !model[start..end].contains(&false)
            );
            assert_eq!(
                written.has_none(bytes.clone()),
                !model[start..end].contains(&true)
            );
            let few = start..end.min(start + 64);
            let missing = few
                .clone()
                .filter(|&at| !model[at])
                .map(|at| 1 << (at - start));
            assert_eq!(
                written.missing(bytes.start..1000 + few.end as u64),
                missing.sum::<u64>()
            );
            match is_written {
                true => written.insert(bytes),
                false => written.remove(bytes),
            }
            model[start..end].fill(is_written);
            let unwritten = (1000..1300).filter(|&address| !model[address as usize - 1000]);
            assert!(written.gaps(0..2000).flatten().eq(unwritten));
        }
    }

    #[test]
    fn it_is_whole_from_its_last_byte_until_one_is_removed() {
        for size in [1, 64, 130] {
            let written = Written::new(0..size).unwrap();
            let is_whole = || (written.catch_up(), written.is_whole()).1;
            written.insert(0..size - 1);
            assert!(!is_whole());
            written.insert(size - 1..size);
            assert!(is_whole());
            written.remove(0..1);
            assert!(!is_whole());
        }
    }
}
