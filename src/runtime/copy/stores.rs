//! Which stores the CPU fills staging buffers with.
//!
//! Streaming stores go no faster than memory. Ordinary ones beside them add the speed of the
//! caches, unless a reader has left the buffer's lines where they are slow to get back. That
//! depends on the machine, so pieces are counted in rounds, of which some are timed. A cycle begins
//! with streaming alone, tries both together, and keeps to that for as long as it is faster.

use std::time::Instant;

use rosehip_streaming::Streamed;

use crate::lock::Mutex;

const PIECES_PER_ROUND: usize = 8;
const ROUNDS_PER_CYCLE: usize = 32;
/// The round that times streaming alone. The one before it takes the faults of new buffers.
const STREAMED_ROUND: usize = 1;
/// Both together are timed once in this many rounds. Those before the first warm the caches.
const ROUNDS_PER_CHECK: usize = 4;

/// Longer pieces outgrow a core's own cache, so what suits them is found apart.
const LONGEST_SHORT_PIECE: usize = 128 << 10;

#[derive(Default)]
pub struct StoreChoice([Mutex<Cycle>; 2]);

/// Costs are in seconds per byte.
#[derive(Default)]
struct Cycle {
    /// How many pieces it has had.
    pieces: usize,
    /// Of each piece in the last round that was timed.
    costs: [f32; PIECES_PER_ROUND],
    streamed_cost: f32,
    tries_half: bool,
}

impl StoreChoice {
    /// Has `fill` write a piece of `len` bytes in the way that it is given.
    pub fn fill(&self, len: usize, fill: impl FnOnce(Streamed)) {
        let cycle = &self.0[usize::from(len > LONGEST_SHORT_PIECE)];
        let (way, timed_as) = cycle.lock().next_piece();
        let timing = timed_as.map(|place| (place, Instant::now()));
        fill(way);
        if let Some((place, start)) = timing {
            let cost = start.elapsed().as_secs_f32() / len as f32;
            cycle.lock().costs[place] = cost;
        }
    }
}

impl Cycle {
    /// The way to fill the next piece, and its place among the costs if it is to be timed.
    fn next_piece(&mut self) -> (Streamed, Option<usize>) {
        let (round, place) = (
            self.pieces / PIECES_PER_ROUND,
            self.pieces % PIECES_PER_ROUND,
        );
        self.pieces = (self.pieces + 1) % (ROUNDS_PER_CYCLE * PIECES_PER_ROUND);
        if place == 0 {
            self.begin(round);
        }
        let way = if self.tries_half {
            Streamed::Half
        } else {
            Streamed::All
        };
        (way, self.is_timed(round).then_some(place))
    }

    fn is_timed(&self, round: usize) -> bool {
        round == STREAMED_ROUND || (self.tries_half && round.is_multiple_of(ROUNDS_PER_CHECK))
    }

    fn begin(&mut self, round: usize) {
        match round.checked_sub(1) {
            None => self.tries_half = false,
            Some(STREAMED_ROUND) => (self.streamed_cost, self.tries_half) = (self.median(), true),
            Some(last) if self.is_timed(last) => {
                self.tries_half = self.median() < self.streamed_cost
            }
            Some(_) => {}
        }
    }

    fn median(&mut self) -> f32 {
        self.costs.sort_unstable_by(f32::total_cmp);
        self.costs[PIECES_PER_ROUND / 2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rounds of a cycle that are half streamed, if those cost `half(round)` and others 1.
    fn half_rounds(cycle: &mut Cycle, half: impl Fn(usize) -> f32) -> Vec<usize> {
        let mut rounds = Vec::new();
        for round in (0..ROUNDS_PER_CYCLE).flat_map(|round| [round; PIECES_PER_ROUND]) {
            let (way, place) = cycle.next_piece();
            let is_half = way == Streamed::Half;
            if let Some(place) = place {
                cycle.costs[place] = if is_half { half(round) } else { 1.0 };
            }
            rounds.extend(is_half.then_some(round));
        }
        rounds.dedup();
        rounds
    }

    #[test]
    fn ordinary_stores_are_used_for_as_long_as_they_help() {
        let cycle = &mut Cycle::default();
        let cold_at_first = |round| if round < 4 { 9.0 } else { 0.5 };
        let slow_later = |round| if round < 10 { 0.5 } else { 2.0 };
        assert_eq!(half_rounds(cycle, cold_at_first), Vec::from_iter(2..32));
        assert_eq!(half_rounds(cycle, |_| 2.0), [2, 3, 4]);
        assert_eq!(half_rounds(cycle, slow_later), Vec::from_iter(2..=12));
    }
}
