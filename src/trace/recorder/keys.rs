//! A set of numbers that is asked about the same few again and again.

use rustc_hash::FxHashSet;

const RECENT: usize = 256;

/// 0 is no key.
pub struct Keys {
    /// Each key has one place here, and a look at that is much faster than one at the set.
    recent: [u64; RECENT],
    all: FxHashSet<u64>,
}

impl Keys {
    pub fn new() -> Self {
        Self {
            recent: [0; RECENT],
            all: FxHashSet::default(),
        }
    }

    /// Gives whether it is new.
    #[inline(always)]
    pub fn insert(&mut self, key: u64) -> bool {
        let place = &mut self.recent[(key ^ key >> 4) as usize % RECENT];
        *place != key && {
            std::hint::cold_path();
            *place = key;
            self.all.insert(key)
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_that_share_a_place_are_each_new_once() {
        let mut keys = super::Keys::new();
        let found = [1, 1 << 20 | 1, 1, 1].map(|key| keys.insert(key));
        assert_eq!(found, [true, true, false, false]);
    }
}
