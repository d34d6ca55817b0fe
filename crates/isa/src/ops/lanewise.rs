//! Turns a function of one lane's values into a loop over a wave.

use std::marker::PhantomData;

use super::vector::{Format, Kernel, Lane};
use crate::Simd;
use crate::exec::Executor;
use crate::lanes::{Row, join, of_group};
use crate::simd::{Host, with_host};
use crate::step::{Places, Slots, Step};
use crate::wave::{Slot, Wave};

/// The lanes of one pass. A wave of 32, and one whose upper half is inactive, needs only one.
const HALF: usize = 32;
type Half = [u32; HALF];

#[inline(always)]
fn half_of(row: &Row, half: usize) -> &Half {
    &row.as_chunks().0[half]
}

#[inline(always)]
fn half_of_mut(row: &mut Row, half: usize) -> &mut Half {
    &mut row.as_chunks_mut().0[half]
}

/// The sources of one pass.
pub struct Inputs<'a> {
    sources: [[&'a Half; 2]; 4],
    mask: u32,
}

impl Inputs<'_> {
    #[inline(always)]
    fn get<T: Lane>(&self, source: usize, lane: usize) -> T {
        let word = |word: usize| self.sources[source][word][lane];
        T::from_lane(match T::FORMAT {
            Format::Mask => (self.mask & 1 << lane).into(),
            format if format.words() == 2 => join(word(0), word(1)),
            _ => word(0).into(),
        })
    }
}

/// What one pass computed for all lanes, active or not.
pub struct Output {
    value: [Half; 2],
    /// All bits set, or none.
    flags: Half,
}

pub struct Loop<F, Args>(F, PhantomData<fn(Args)>);

impl<F, Args> Loop<F, Args> {
    pub fn new(function: F) -> Self {
        Self(function, PhantomData)
    }
}

impl<Args: 'static, F: LaneFn<Args>> Kernel for Loop<F, Args> {
    fn step(self: Box<Self>, simd: Simd, places: Places) -> Step {
        with_host!(simd, |host| {
            let function = self.0;
            host.gang_step(
                #[inline(always)]
                move |waves: &mut [Wave], _: &mut Executor| {
                    run(host, &function, places, waves);
                    Ok(())
                },
            )
        })
    }
}

/// Copies a word.
pub struct Move;

impl Kernel for Move {
    fn step(self: Box<Self>, simd: Simd, places: Places) -> Step {
        Box::new(Loop::new(|word: u32| word)).step(simd, places)
    }

    fn is_move(&self) -> bool {
        true
    }
}

#[inline(always)]
fn run<Args, F: LaneFn<Args>>(host: impl Host, function: &F, places: Places, waves: &mut [Wave]) {
    let (words, mut all_whole) = (F::Result::FORMAT.words(), true);
    for wave in waves.iter_mut() {
        let (lanes, mask) = (places.lanes.read(wave), places.mask_source.read(wave));
        let whole = lanes == wave.lanes;
        let first = if whole {
            places.destination
        } else {
            Slot::UNMASKED
        };
        let rows = &mut wave.rows[..];
        let mut flags = pass(host, function, rows, &places.sources, mask, first, 0);
        if lanes >> HALF != 0 {
            flags |= pass(host, function, rows, &places.sources, mask, first, 1) << HALF;
        }
        if F::Result::HAS_FLAG {
            wave.set(places.mask_destination, places.mask_words, flags & lanes);
        }
        if words > 0 && !whole {
            (wave.deferred, all_whole) = (lanes, false);
        }
    }
    // Out of the loop above, which is much shorter without a call in it.
    if !all_whole {
        write_masked(host, waves, places.destination, words);
    }
}

/// Computes all lanes of one half into the rows from `first` on, and gives their flags.
#[inline(always)]
fn pass<Args, F: LaneFn<Args>>(
    host: impl Host,
    function: &F,
    rows: &mut [Row],
    sources: &[Slots; 4],
    mask: u64,
    first: Slot,
    half: usize,
) -> u64 {
    let mut inputs = Inputs {
        sources: [[half_of(&Row::ZERO, 0); 2]; 4],
        mask: (mask >> (HALF * half)) as u32,
    };
    for (source, format) in F::SOURCES.into_iter().enumerate() {
        for (word, slot) in sources[source]
            .iter()
            .enumerate()
            .take(format.words().into())
        {
            inputs.sources[source][word] = half_of(slot.source(rows), half);
        }
    }
    let mut out = Output {
        value: [[0; _]; 2],
        flags: [0; _],
    };
    for lane in 0..HALF {
        function.call(&inputs, lane).store(&mut out, lane);
    }
    // The results go through rows, since the compiler vectorises only what ends in memory.
    for word in 0..F::Result::FORMAT.words().into() {
        *half_of_mut(&mut rows[first.index() + word], half) = out.value[word];
    }
    if !F::Result::HAS_FLAG {
        return 0;
    }
    let flags = half_of_mut(&mut rows[Slot::FLAGS.index()], half);
    *flags = out.flags;
    host.lanes_set(flags.as_chunks().0)
}

/// Copies each wave's [deferred](Wave::deferred) lanes to the result's registers.
#[inline(never)]
fn write_masked(host: impl Host, mut waves: &mut [Wave], destination: Slot, words: u8) {
    host.fill(
        &mut waves,
        #[inline(always)]
        |waves| {
            for wave in waves.iter_mut().filter(|wave| wave.deferred != 0) {
                let lanes = std::mem::take(&mut wave.deferred);
                for word in 0..words.into() {
                    let new = host.load_row(wave[Slot::UNMASKED.plus(word)].groups(), u64::MAX);
                    let groups = wave[destination.plus(word)].groups_mut();
                    for (index, (old, new)) in groups.iter_mut().zip(new).enumerate() {
                        *old = host.store(host.select(of_group(lanes, index), new, host.load(old)));
                    }
                }
            }
        },
    );
}

/// A function of one to four [`Lane`] values.
pub trait LaneFn<Args>: Send + Sync + 'static {
    const SOURCES: [Format; 4];
    type Result: LaneResult;
    fn call(&self, inputs: &Inputs, lane: usize) -> Self::Result;
}

macro_rules! lane_fn {
    ($($arg:ident $index:literal),*) => {
        impl<F, R: LaneResult, $($arg: Lane),*> LaneFn<($($arg,)*)> for F
        where
            F: Fn($($arg),*) -> R + Send + Sync + 'static,
        {
            const SOURCES: [Format; 4] = {
                let mut formats = [Format::None; 4];
                $(formats[$index] = $arg::FORMAT;)*
                formats
            };
            type Result = R;

            #[inline(always)]
            fn call(&self, inputs: &Inputs, lane: usize) -> R {
                self($(inputs.get::<$arg>($index, lane)),*)
            }
        }
    };
}
lane_fn!(A 0);
lane_fn!(A 0, B 1);
lane_fn!(A 0, B 1, C 2);
lane_fn!(A 0, B 1, C 2, D 3);

/// A value, a flag, or both.
pub trait LaneResult {
    const FORMAT: Format;
    const HAS_FLAG: bool;
    fn store(self, out: &mut Output, lane: usize);
}

impl<T: Lane> LaneResult for T {
    const FORMAT: Format = if Self::HAS_FLAG {
        Format::None
    } else {
        T::FORMAT
    };
    const HAS_FLAG: bool = matches!(T::FORMAT, Format::Mask);

    #[inline(always)]
    fn store(self, out: &mut Output, lane: usize) {
        let bits = self.to_lane();
        if const { matches!(T::FORMAT, Format::Mask) } {
            out.flags[lane] = (bits as u32).wrapping_neg();
        } else {
            out.value[0][lane] = bits as u32;
        }
        if const { size_of::<T>() == 8 } {
            out.value[1][lane] = (bits >> 32) as u32;
        }
    }
}

impl<T: Lane> LaneResult for (T, bool) {
    const FORMAT: Format = <T as Lane>::FORMAT;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn store(self, out: &mut Output, lane: usize) {
        self.0.store(out, lane);
        self.1.store(out, lane);
    }
}
