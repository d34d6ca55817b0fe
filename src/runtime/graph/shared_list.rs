//! A list whose copies share their elements until one of them changes.

use std::ops::{Index, IndexMut};

// With no weak count, it takes no atomic operation to learn that a chunk is not shared.
use triomphe::Arc;

use crate::prefetch::prefetch;

const CHUNK: usize = 16;

/// How many nodes ahead of a pass to [`prefetch`]. A large graph outgrows the CPU's cache, and each
/// pass over its nodes would wait for memory at every one.
pub(super) const LOOK_AHEAD: usize = 12;

/// A change copies only the chunk that it is in, and growing moves nothing.
#[derive(Clone)]
pub(super) struct SharedList<T> {
    full: Vec<Arc<Vec<T>>>,
    /// At most a chunk, and not shared, so that adding to it costs no atomic operation.
    last: Vec<T>,
}

impl<T> Default for SharedList<T> {
    fn default() -> Self {
        Self {
            full: Vec::new(),
            last: Vec::new(),
        }
    }
}

impl<T: Clone> SharedList<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.full
            .iter()
            .flat_map(|chunk| &**chunk)
            .chain(&self.last)
    }

    #[inline(always)]
    pub fn push(&mut self, element: T) {
        if self.last.len() == CHUNK {
            self.start_chunk();
        }
        self.last.push(element);
        prefetch(self.last.as_ptr_range().end.wrapping_add(1));
    }

    #[cold]
    fn start_chunk(&mut self) {
        let full = std::mem::replace(&mut self.last, Vec::with_capacity(CHUNK));
        self.full.push(Arc::new(full));
    }

    pub fn remove(&mut self, index: usize) -> T {
        if self.last.is_empty() {
            self.last = self
                .full
                .pop()
                .map(Arc::unwrap_or_clone)
                .unwrap_or_default();
        }
        let (first, offset) = (index / CHUNK, index % CHUNK);
        if first == self.full.len() {
            return self.last.remove(offset);
        }
        let mut moved = self.last.remove(0);
        for (number, chunk) in self.full[first..].iter_mut().enumerate().rev() {
            let chunk = Arc::make_mut(chunk);
            let leaving = chunk.remove(if number == 0 { offset } else { 0 });
            chunk.push(std::mem::replace(&mut moved, leaving));
        }
        moved
    }
}

impl<T> Drop for SharedList<T> {
    fn drop(&mut self) {
        let mut chunks = self.full.drain(..).peekable();
        while let Some(_dropped) = chunks.next() {
            let next = chunks.peek().filter(|next| next.is_unique());
            next.inspect(|next| next.iter().for_each(|element| prefetch(element)));
        }
    }
}

impl<T> Index<usize> for SharedList<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        match self.full.get(index / CHUNK) {
            Some(chunk) => &chunk[index % CHUNK],
            None => &self.last[index - self.full.len() * CHUNK],
        }
    }
}

impl<T: Clone> IndexMut<usize> for SharedList<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        match index.checked_sub(self.full.len() * CHUNK) {
            Some(offset) => &mut self.last[offset],
            None => &mut Arc::make_mut(&mut self.full[index / CHUNK])[index % CHUNK],
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_and_its_copies_change_as_vectors_do(
            len in 0..4 * CHUNK,
            steps: Vec<(u8, prop::sample::Index)>,
        ) {
            let (mut list, mut model) = (SharedList::default(), Vec::from_iter(0..len));
            model.iter().for_each(|&element| list.push(element));
            let mut copies = Vec::new();
            for (element, (kind, place)) in (len..).zip(steps) {
                let index = place.index(model.len().max(1));
                match kind % 4 {
                    0 => copies.push((list.clone(), model.clone())),
                    1 if index < model.len() => (list[index], model[index]) = (element, element),
                    2 if index < model.len() => prop_assert_eq!(list.remove(index), model.remove(index)),
                    _ => {
                        list.push(element);
                        model.push(element);
                    }
                }
            }
            for (list, model) in copies.into_iter().chain([(list, model)]) {
                prop_assert!(list.iter().eq(&model));
                prop_assert!((0..model.len()).all(|index| list[index] == model[index]));
            }
        }
    }
}
