//! The layout of the dispatch tables, from `dispatch_tables.txt`. They lie end to end in one array
//! of slots. A table's first slot holds its size.

use std::ffi::CStr;

pub struct Table {
    pub name: &'static CStr,
    pub first_slot: usize,
    /// How many entries it has in ABI 5, 6 and 7.
    lengths: [usize; 3],
}

impl Table {
    /// The size in bytes, or `None` if this ABI has no such table.
    pub fn size(&self) -> Option<usize> {
        let length = self.lengths[super::number() as usize - 5];
        (length > 0).then_some((1 + length) * size_of::<usize>())
    }
}

/// Where a function is: an index into [`TABLES`], and one into the array of slots.
#[derive(Clone, Copy)]
pub struct Entry {
    pub table: usize,
    pub slot: usize,
}

// `TABLES`, `SLOT_COUNT`, and in `mod entries` a constant for each function.
include!(concat!(env!("OUT_DIR"), "/dispatch_layout.rs"));
