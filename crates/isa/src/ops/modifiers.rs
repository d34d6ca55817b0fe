//! What happens to a source before an operation, and to its result after. Each modifier is an
//! operation of its own. Its first source is the value, and its second the destination's old one.

use super::ieee::Float;
use super::lanewise::Move;
use super::vector::{Format, Kernel, VectorOp};
use super::{directed, half};
use crate::Simd;
use crate::instruction::{Destination, Field, Source};
use crate::lanes::{GROUPS, of_group};
use crate::simd::{Group, Host, with_host};
use crate::step::{Places, Step};
use crate::wave::mode;

type Modifier = Box<dyn Kernel>;

macro_rules! modifier {
    ($closure:expr) => {
        VectorOp::new(
            #[inline(always)]
            $closure,
        )
        .kernel
    };
}

/// A modifier of single- or double-precision values.
macro_rules! on_floats {
    ($format:expr, |$x:ident| $body:expr) => {
        if $format == Format::F64 {
            modifier!(move |$x: f64| $body)
        } else {
            modifier!(move |$x: f32| $body)
        }
    };
}

/// The modifiers of a source, in their order.
pub fn of_source(source: &Source) -> Vec<Modifier> {
    let Source {
        format,
        field,
        abs,
        neg,
        flush,
        ..
    } = *source;
    let mut modifiers = Vec::new();
    if source.halves != Source::IN_ORDER {
        let [low, high] = source.halves.map(Field::half);
        modifiers.push(modifier!(
            move |word: u32| low.extract(word) | high.extract(word) << 16
        ));
    }
    if format == Format::F16 {
        let mut shift = field.offset.into();
        if flush || field.width < 16 {
            shift = 0;
            modifiers.push(modifier!(move |word: u32| {
                let bits = field.extract(word);
                if flush { half::flush(bits) } else { bits }
            }));
        }
        modifiers.push(Box::new(Widen { shift, abs, neg }));
        return modifiers;
    }
    if field.width < 32 || abs | neg != 0 {
        modifiers.push(if format.words() == 2 {
            let [abs, neg] = [abs, neg].map(|bits| u64::from(bits) << 32);
            modifier!(move |bits: u64| bits & !abs ^ neg)
        } else {
            modifier!(move |word: u32| field.extract(word) & !abs ^ neg)
        });
    }
    if flush {
        modifiers.push(on_floats!(format, |x| x.flush()));
    }
    modifiers
}

/// The modifiers of a result in a wave's `mode`, in their order. There is at least one, and the last
/// gives what the register is to hold.
pub fn of_result(destination: &Destination, mode: u32) -> Vec<Modifier> {
    let Destination {
        format,
        field,
        scale,
        flush,
        ..
    } = *destination;
    let kept = if destination.preserve {
        !field.mask()
    } else {
        0
    };
    let mut modifiers = Vec::new();
    if scale != 1.0 && flush && mode & mode::IEEE == 0 {
        modifiers.push(on_floats!(format, |x| scaled(x, scale)));
    }
    if destination.clamp {
        let keep_nan = mode & mode::DX10_CLAMP == 0;
        modifiers.push(on_floats!(format, |x| clamped(x, keep_nan)));
    }
    if format == Format::F16 {
        if mode & mode::SATURATE_16 != 0 {
            modifiers.push(modifier!(|x: f32| if x.is_finite() {
                x.clamp(-half::MAX, half::MAX)
            } else {
                x
            }));
        }
        if let Some(round) = destination.round {
            modifiers.push(modifier!(move |x: f32| directed::to_half(x, round)));
        }
        if !flush && field.width >= 16 && !field.signed {
            let shift = field.offset.into();
            modifiers.push(Box::new(Narrow { shift, kept }));
            return modifiers;
        }
        modifiers.push(Box::new(Narrow { shift: 0, kept: 0 }));
        if flush {
            modifiers.push(modifier!(|bits: u32| half::flush(bits)));
        }
    } else if flush {
        modifiers.push(on_floats!(format, |x| x.flush()));
    }
    if field != Field::WHOLE {
        modifiers.push(modifier!(
            move |word: u32, old: u32| field.place(word) | old & kept
        ));
    }
    if modifiers.is_empty() {
        modifiers.push(if format.words() == 2 {
            modifier!(|bits: u64| bits)
        } else {
            Box::new(Move)
        });
    }
    modifiers
}

/// Adding zero turns -0 into +0, as the modifier does.
#[inline(always)]
fn scaled<F: Float + From<f32>>(x: F, scale: f32) -> F {
    x * scale.into() + F::ZERO
}

#[inline(always)]
fn clamped<F: Float>(x: F, keep_nan: bool) -> F {
    if x > F::ONE {
        F::ONE
    } else if (x > F::ZERO) | keep_nan & x.is_nan() {
        x
    } else {
        F::ZERO
    }
}

/// A modifier that is written in the host's own operations.
trait GroupFn: Copy + Send + Sync + 'static {
    fn call<H: Host>(self, host: H, value: H::Words, old: H::Words) -> H::Words;
}

impl<F: GroupFn> Kernel for F {
    fn step(self: Box<Self>, simd: Simd, places: Places) -> Step {
        let function = *self;
        with_host!(simd, |host| host.step(
            #[inline(always)]
            move |wave, _| {
                let lanes = places.lanes.read(wave);
                let [value, old] = [places.sources[0][0], places.sources[1][0]];
                for group in 0..GROUPS {
                    let mask = of_group(lanes, group);
                    if mask != 0 {
                        let value = host.load(&value.source(&wave.rows).groups()[group]);
                        let new = function.call(host, value, host.load(&wave[old].groups()[group]));
                        host.write(&mut wave[places.destination].groups_mut()[group], mask, new);
                    }
                }
                Ok(())
            }
        ))
    }
}

/// The host's conversions make a signalling NaN quiet, so a group that has a NaN goes this way.
#[cold]
fn lane_by_lane(group: Group, convert: fn(u32) -> u32) -> Group {
    group.map(convert)
}

/// From the half at bit `shift` to single precision, with signs as in a [`Source`].
#[derive(Clone, Copy)]
struct Widen {
    shift: u32,
    abs: u32,
    neg: u32,
}

impl GroupFn for Widen {
    #[inline(always)]
    fn call<H: Host>(self, host: H, words: H::Words, _: H::Words) -> H::Words {
        let halves = host.shift_right(words, host.splat(self.shift));
        let singles = if host.above(host.and(halves, host.splat(0x7fff)), 0x7c00) == 0 {
            host.widen_numbers(halves)
        } else {
            let convert = |bits| half::widen(bits).to_bits();
            host.load(&lane_by_lane(host.store(halves), convert))
        };
        host.xor(
            host.and(singles, host.splat(!self.abs)),
            host.splat(self.neg),
        )
    }
}

/// From single precision to the half at bit `shift`, beside the `kept` bits of the old value.
#[derive(Clone, Copy)]
struct Narrow {
    shift: u32,
    kept: u32,
}

impl GroupFn for Narrow {
    #[inline(always)]
    fn call<H: Host>(self, host: H, singles: H::Words, old: H::Words) -> H::Words {
        let magnitudes = host.and(singles, host.splat(u32::MAX >> 1));
        let halves = if host.above(magnitudes, f32::INFINITY.to_bits()) == 0 {
            host.narrow_numbers(singles)
        } else {
            let convert = |bits| half::narrow(f32::from_bits(bits));
            host.load(&lane_by_lane(host.store(singles), convert))
        };
        let placed = host.shift_left(halves, host.splat(self.shift));
        host.xor(placed, host.and(old, host.splat(self.kept)))
    }
}
