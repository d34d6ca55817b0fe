//! Unwritten bytes that a kernel or a transfer has copied to the host.

use std::ops::Range;

use rosehip_check::finding::Action;
use rosehip_check::{Finding, Kind, append_range};

use super::stretch::Stretch;

/// Padding is shorter than the alignment of the widest type.
const LONGEST_PADDING: u64 = 15;
/// Larger structures are not looked for.
const LARGEST_STRUCTURE: u64 = 256;

/// Where the first of them came from.
pub struct Source {
    pub address: u64,
    pub stretch: Stretch,
    /// What a kernel of the program did with it.
    pub actions: Vec<Action>,
}

#[derive(Default)]
pub struct Escapes {
    /// The bytes that were stored in the host's memory, written or not.
    pub stored: u64,
    /// Where the unwritten ones are there.
    gaps: Vec<Range<u64>>,
    source: Option<Source>,
}

impl Escapes {
    pub fn add(&mut self, gap: Range<u64>, source: impl FnOnce() -> Option<Source>) {
        append_range(&mut self.gaps, gap);
        if self.source.is_none() {
            self.source = source();
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.stored += other.stored;
        self.gaps.extend(other.gaps);
        self.source = self
            .source
            .into_iter()
            .chain(other.source)
            .min_by_key(|it| it.address);
        self
    }

    pub fn into_finding(self) -> Option<Finding> {
        let Source {
            address,
            stretch,
            mut actions,
        } = self.source?;
        let (allocation, carrier) = (stretch.allocation?, stretch.written?.carrier.get().cloned());
        let count = count_unless_padding(self.gaps, self.stored)?;
        // Memory that nothing at all was put in is nobody's result: programs move it to mirror a
        // buffer, or to time a copy.
        if count == self.stored && actions.is_empty() && carrier.is_none() {
            return None;
        }
        let message = format!(
            "{} that nothing has written {} the host, from offset {} on",
            super::findings::bytes(count),
            if count == 1 { "reaches" } else { "reach" },
            address.saturating_sub(allocation.range.start),
        );
        if actions.is_empty() {
            actions.extend(allocation.last_copy().map(|copy| copy.action("read", None)));
        }
        actions.extend(carrier);
        Some(Finding {
            actions,
            ..Finding::new(Kind::UninitializedCopy, message).about(&allocation)
        })
    }
}

/// The bytes in `gaps`, unless they look like the padding of structures that fill `total` bytes.
fn count_unless_padding(mut gaps: Vec<Range<u64>>, total: u64) -> Option<u64> {
    gaps.sort_unstable_by_key(|gap| gap.start);
    let mut joined = Vec::new();
    gaps.into_iter()
        .for_each(|gap| append_range(&mut joined, gap));
    let lengths = joined.iter().map(|gap| gap.end - gap.start);
    let count = lengths.clone().sum();
    let is_padding = count < total
        && lengths.max()? <= LONGEST_PADDING
        && total <= joined.len() as u64 * LARGEST_STRUCTURE;
    (!is_padding).then_some(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_gaps_throughout_a_copy_are_padding() {
        let count = |gaps: &[(u64, u64)], total| {
            count_unless_padding(gaps.iter().map(|&(start, end)| start..end).collect(), total)
        };
        assert_eq!(count(&[(12, 16)], 16), None);
        assert_eq!(count(&[(17, 24), (1, 8)], 32), None);
        assert_eq!(count(&[(0, 4)], 4), Some(4));
        assert_eq!(count(&[(3996, 4000)], 4000), Some(4));
        assert_eq!(count(&[(24, 32), (16, 24)], 32), Some(16));
    }
}
