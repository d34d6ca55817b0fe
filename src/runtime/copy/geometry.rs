//! The shape of a copy or a fill: slices of rows of bytes.

/// How much is copied. No side is 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    /// In bytes.
    pub width: usize,
    pub height: usize,
    pub depth: usize,
}

/// The bytes from one row to the next, and from one slice to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pitches {
    pub row: usize,
    pub slice: usize,
}

impl Pitches {
    /// Where a byte of a row of a slice is.
    pub fn offset(self, [x, y, z]: [usize; 3]) -> usize {
        x + y * self.row + z * self.slice
    }

    /// As [`offset`](Self::offset), for numbers that nobody has checked.
    pub fn checked_offset(self, [x, y, z]: [usize; 3]) -> Option<usize> {
        x.checked_add(y.checked_mul(self.row)?)?
            .checked_add(z.checked_mul(self.slice)?)
    }
}

impl Extent {
    pub fn row(width: usize) -> Self {
        Self {
            width,
            height: 1,
            depth: 1,
        }
    }

    pub fn is_one_row(self) -> bool {
        self.height == 1 && self.depth == 1
    }

    pub fn bytes(self) -> usize {
        self.width * self.height * self.depth
    }

    /// The pitches that leave no gap.
    pub fn dense(self) -> Pitches {
        Pitches {
            row: self.width,
            slice: self.width * self.height,
        }
    }

    /// The bytes from the first to behind the last. `None` if they cannot be counted, or if rows or
    /// slices would overlap.
    pub fn span(self, pitches: Pitches) -> Option<usize> {
        let slice = pitches.checked_offset([self.width, self.height - 1, 0])?;
        let overlaps = (self.height > 1 && pitches.row < self.width)
            || (self.depth > 1 && pitches.slice < slice);
        pitches
            .checked_offset([slice, 0, self.depth - 1])
            .filter(|_| !overlaps)
    }

    /// The same bytes in as few slices and rows as all `ends` allow, whose pitches change to fit.
    pub fn joined(mut self, ends: &mut [&mut Pitches]) -> Self {
        // The second time, the rows are what were the slices.
        for _ in 0..2 {
            if self.height == 1 || ends.iter().all(|end| end.row == self.width) {
                self = Self {
                    width: self.width * self.height,
                    height: self.depth,
                    depth: 1,
                };
                ends.iter_mut().for_each(|end| end.row = end.slice);
            }
        }
        let has_even_rows =
            |end: &&mut Pitches| end.row.checked_mul(self.height) == Some(end.slice);
        if ends.iter().all(has_even_rows) {
            (self.height, self.depth) = (self.height * self.depth, 1);
        }
        self
    }

    /// The corner and the extent of each piece, when none may have over `most` bytes.
    pub fn pieces(self, most: usize) -> impl Iterator<Item = ([usize; 3], Self)> {
        let width = self.width.min(most);
        let height = self.height.min(most / width);
        let depth = self.depth.min(most / (width * height));
        let next_corner = move |&[x, y, z]: &[usize; 3]| {
            if self.width - x > width {
                Some([x + width, y, z])
            } else if self.height - y > height {
                Some([0, y + height, z])
            } else {
                (self.depth - z > depth).then_some([0, 0, z + depth])
            }
        };
        std::iter::successors(Some([0; 3]), next_corner).map(move |[x, y, z]| {
            let extent = Self {
                width: width.min(self.width - x),
                height: height.min(self.height - y),
                depth: depth.min(self.depth - z),
            };
            ([x, y, z], extent)
        })
    }

    /// The corner of each row.
    pub fn rows(self) -> impl Iterator<Item = [usize; 3]> {
        (0..self.depth).flat_map(move |z| (0..self.height).map(move |y| [0, y, z]))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn offsets(extent: Extent, pitches: Pitches) -> Vec<usize> {
        let row = |corner| (0..extent.width).map(move |x| pitches.offset(corner) + x);
        extent.rows().flat_map(row).collect()
    }

    fn with_gaps(extent: Extent, [behind_row, behind_slice]: [usize; 2]) -> Pitches {
        let row = extent.width + behind_row;
        let slice = row * extent.height + behind_slice;
        Pitches { row, slice }
    }

    fn extents() -> impl Strategy<Value = Extent> {
        (1..5usize, 1..4usize, 1..4usize).prop_map(|(width, height, depth)| Extent {
            width,
            height,
            depth,
        })
    }

    #[test]
    fn overlapping_or_uncountable_rows_have_no_span() {
        let extent = Extent {
            width: 4,
            height: 3,
            depth: 2,
        };
        let span = |row, slice| extent.span(Pitches { row, slice });
        assert_eq!(span(5, 20), Some(34));
        assert_eq!((span(3, 20), span(5, 13)), (None, None));
        assert_eq!((span(usize::MAX / 2, 0), span(5, usize::MAX)), (None, None));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn joining_keeps_the_bytes(extent in extents(), gaps in any::<[[bool; 2]; 2]>()) {
            let before = gaps.map(|gaps| with_gaps(extent, gaps.map(usize::from)));
            let [mut to, mut from] = before;
            let joined = extent.joined(&mut [&mut to, &mut from]);
            prop_assert_eq!(offsets(joined, to), offsets(extent, before[0]));
            prop_assert_eq!(offsets(joined, from), offsets(extent, before[1]));
            prop_assert!(joined.is_one_row() || gaps != [[false; 2]; 2]);
        }

        #[test]
        fn pieces_cover_each_byte_once(extent in extents(), most in 1..40usize) {
            let (pitches, mut covered) = (with_gaps(extent, [1, 2]), Vec::new());
            for (corner, piece) in extent.pieces(most) {
                prop_assert!(piece.bytes() <= most);
                covered.extend(offsets(piece, pitches).iter().map(|at| at + pitches.offset(corner)));
            }
            prop_assert_eq!(covered, offsets(extent, pitches));
        }
    }
}
