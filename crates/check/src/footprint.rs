//! The bytes of global memory that one operation has touched.

use std::ops::Range;

use rosehip_check_interface::Rows;

use crate::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Atomic,
    /// A load that passes by the caches, as an atomic or a volatile one does.
    Poll,
}

impl Access {
    pub const COUNT: usize = 4;
    pub const ALL: [Self; Self::COUNT] = [Self::Read, Self::Write, Self::Atomic, Self::Poll];

    pub(crate) fn of(end: &Rows) -> Self {
        if end.is_written {
            Self::Write
        } else {
            Self::Read
        }
    }

    /// Whether it matters which of the two comes first.
    pub fn conflicts_with(self, other: Self) -> bool {
        use Access::{Atomic, Poll, Read};
        !matches!((self, other), (Read | Poll, Read | Poll) | (Atomic, Atomic))
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Read | Self::Poll => "read",
            Self::Write => "written",
            Self::Atomic => "updated atomically",
        }
    }
}

/// Finds an instruction and a thread of a launch that made such an access to an address. It is only
/// asked about a race, and under the checker's lock.
pub type Witness = Box<dyn Fn(u64, Access) -> Option<Site> + Send + Sync>;

#[derive(Default)]
pub struct Footprint {
    /// By [`Access`]. In any order, and they may overlap, but fewer are faster.
    pub ranges: [Vec<Range<u64>>; Access::COUNT],
    pub witness: Option<Witness>,
}

impl Footprint {
    pub fn add(&mut self, access: Access, range: Range<u64>) {
        append_range(&mut self.ranges[access as usize], range);
    }

    pub(crate) fn of_transfer(ends: &[Rows]) -> Self {
        let mut footprint = Self::default();
        for end in ends {
            for slice in (0..end.depth).map(|z| end.start + z * end.slice_pitch) {
                for row in (0..end.height).map(|y| slice + y * end.row_pitch) {
                    footprint.add(Access::of(end), row..row + end.width);
                }
            }
        }
        footprint
    }
}

/// Adds `range` to `ranges`, as part of the last one if it follows that.
#[inline]
pub fn append_range(ranges: &mut Vec<Range<u64>>, range: Range<u64>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}
