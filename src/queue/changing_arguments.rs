//! A copy of a kernel's explicit arguments that a program replaces again and again.
//!
//! A launch copies arguments by [lists of slots](super::explicit), which it has early. A graph's
//! node is found late, at the end of a chain of loads. So here the arguments are read in their order:
//! only branches depend on the node, and the processor can load the values ahead of it.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use smallvec::SmallVec;

/// A program's pointers to the values of arguments. Any may be null, and so may the list.
#[derive(Clone, Copy)]
pub struct UncheckedPointers<'a>(*const *const u8, PhantomData<&'a u8>);

impl UncheckedPointers<'_> {
    /// # Safety
    /// `list` must be null or hold, for each argument of the kernel that it is used with, null or a
    /// pointer to its value.
    #[inline(always)]
    pub unsafe fn new(list: *const *const u8) -> Self {
        Self(list, PhantomData)
    }
}

/// Arguments with no gap between them: some of eight bytes, and then some of four.
#[derive(Default)]
struct Words {
    eights: usize,
    fours: usize,
}

impl Words {
    /// Adds the next argument, if it is of a fitting size.
    fn extend(&mut self, size: usize) -> bool {
        match size {
            8 if self.fours == 0 => self.eights += 1,
            4 => self.fours += 1,
            _ => return false,
        }
        true
    }
}

/// One argument of any size, and the words right behind it.
struct Stretch {
    head: Range<usize>,
    words: Words,
}

/// The pointer to the next argument, and the place for its value.
struct Cursor {
    pointer: *const *const u8,
    place: *mut u8,
}

impl Cursor {
    /// `None` if the pointer is null.
    ///
    /// # Safety
    /// There must be a next argument, of `size` bytes, and room for it.
    #[inline(always)]
    unsafe fn copy(&mut self, size: usize) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let value = NonNull::new(self.pointer.read().cast_mut())?;
            self.place.copy_from_nonoverlapping(value.as_ptr(), size);
            (self.pointer, self.place) = (self.pointer.add(1), self.place.add(size));
        }
        Some(())
    }

    /// # Safety
    /// As for [`copy`](Self::copy), with each of the `words`.
    #[inline(always)]
    unsafe fn copy_words(&mut self, words: &Words) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            (0..words.eights).try_for_each(|_| self.copy(8))?;
            (0..words.fours).try_for_each(|_| self.copy(4))
        }
    }
}

pub struct ChangingArguments {
    /// Those at the very start, which are all if a kernel takes pointers and then numbers.
    leading: Words,
    stretches: Box<[Stretch]>,
    packed: Box<[u8]>,
    /// As long as `packed`, with which it changes places once it has all the new values.
    spare: Box<[u8]>,
}

impl ChangingArguments {
    /// Zeros, for arguments that have these `ranges` of bytes.
    pub fn new(ranges: &[Range<usize>]) -> Self {
        let (mut leading, mut end) = (Words::default(), 0);
        let mut stretches = SmallVec::<[Stretch; 16]>::new();
        for bytes in ranges {
            let words = (stretches.last_mut()).map_or(&mut leading, |last| &mut last.words);
            if bytes.start != end || !words.extend(bytes.len()) {
                let (head, words) = (bytes.clone(), Words::default());
                stretches.push(Stretch { head, words });
            }
            end = bytes.end;
        }
        let len = ranges.iter().map(|bytes| bytes.end).max().unwrap_or(0);
        let packed: Box<[u8]> = vec![0; len].into();
        Self {
            leading,
            stretches: stretches.into_boxed_slice(),
            spare: packed.clone(),
            packed,
        }
    }

    pub fn packed(&self) -> &[u8] {
        &self.packed
    }

    pub fn packed_mut(&mut self) -> &mut [u8] {
        &mut self.packed
    }

    /// Takes all the values, or none if the list or a pointer in it is null.
    // Its callers have too few registers left for its loops.
    #[inline(never)]
    pub fn replace(&mut self, UncheckedPointers(list, _): UncheckedPointers<'_>) -> Option<()> {
        if list.is_null() {
            return None;
        }
        let mut cursor = Cursor {
            pointer: list,
            place: self.spare.as_mut_ptr(),
        };
        // SAFETY: the promise of `UncheckedPointers::new`; `spare` has room for all arguments.
        unsafe { cursor.copy_words(&self.leading) }?;
        if !self.stretches.is_empty() {
            // SAFETY: as above, and the leading pointers have been passed.
            return unsafe { self.replace_rest(cursor.pointer) };
        }
        std::mem::swap(&mut self.packed, &mut self.spare);
        Some(())
    }

    /// # Safety
    /// `pointer` must be the first behind those of the leading words.
    #[inline(never)]
    unsafe fn replace_rest(&mut self, mut pointer: *const *const u8) -> Option<()> {
        for Stretch { head, words } in &self.stretches {
            let place = self.spare.as_mut_ptr().wrapping_add(head.start);
            let mut cursor = Cursor { pointer, place };
            // SAFETY: the caller's promise. The stretches have each later argument once and in order.
            unsafe {
                match head.len() {
                    8 => cursor.copy(8),
                    size => cursor.copy(size),
                }?;
                cursor.copy_words(words)?;
            }
            pointer = cursor.pointer;
        }
        std::mem::swap(&mut self.packed, &mut self.spare);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn all_values_are_replaced_or_none(
            gaps_and_sizes in prop::collection::vec(
                (select(&[0, 0, 0, 0, 3][..]), select(&[0, 1, 2, 4, 4, 4, 8, 8, 8, 12][..])),
                1..24,
            ),
            nulls: [Option<Index>; 4],
        ) {
            let (mut ranges, mut end) = (Vec::new(), 0);
            for (gap, size) in gaps_and_sizes {
                ranges.push(end + gap..end + gap + size);
                end += gap + size;
            }
            let (mut arguments, mut expected) = (ChangingArguments::new(&ranges), vec![0; end]);
            let mut numbers = (1..=251).cycle();
            for null in nulls {
                let values: Vec<Vec<u8>> =
                    ranges.iter().map(|bytes| numbers.by_ref().take(bytes.len()).collect()).collect();
                let mut pointers: Vec<_> = values.iter().map(|value| value.as_ptr()).collect();
                if let Some(null) = null {
                    *null.get_mut(&mut pointers) = std::ptr::null();
                } else {
                    for (bytes, value) in ranges.iter().zip(&values) {
                        expected[bytes.clone()].copy_from_slice(value);
                    }
                }
                // SAFETY: each pointer is null, or to a value with the size of its range.
                let replaced = arguments.replace(unsafe { UncheckedPointers::new(pointers.as_ptr()) });
                prop_assert_eq!(replaced.is_some(), null.is_none());
                prop_assert_eq!(arguments.packed(), &expected);
            }
        }
    }
}
