//! Scalar arithmetic.

use super::integer::{add, low_bits, signed_product, subtract, unsigned_product};
use super::vector::{Format, Lane};
use crate::instruction::{ScalarTarget, register};
use crate::step::{Step, for_each_wave};
use crate::wave::Uniform;

/// Makes the step that applies an operation to these registers.
pub type ScalarKernel = Box<dyn FnOnce(ScalarPlaces) -> Step>;

#[derive(Clone, Copy)]
pub struct ScalarPlaces {
    pub sources: [Uniform; 2],
    pub destination: u8,
    pub target: ScalarTarget,
}

pub struct ScalarOp {
    pub function: ScalarKernel,
    pub sources: [Format; 2],
    pub result: Format,
    /// Unless this is the destination, the second source is EXEC.
    pub target: ScalarTarget,
    pub is_comparison: bool,
}

impl ScalarOp {
    /// The operation called `name`. In an instruction with one source, the second is the
    /// destination's old value.
    pub fn find(name: &str) -> Option<Self> {
        arithmetic(name)
            .or_else(|| bits(name))
            .or_else(|| on_exec(name))
            .or_else(|| match name.strip_prefix("s_")?.rsplit_once('_')? {
                (stem, "b32") => logic::<u32>(stem),
                (stem, "b64") => logic::<u64>(stem),
                (stem, "i32") => ordering::<i32>(stem),
                (stem, "u32") => ordering::<u32>(stem),
                (stem, "u64") => ordering::<u64>(stem),
                _ => None,
            })
    }
}

/// An operation that sees and sets SCC.
fn with_scc<A: Lane, B: Lane, R: Lane>(
    f: impl Fn(A, B, bool) -> (R, bool) + Send + Sync + 'static,
) -> ScalarOp {
    let function = move |places: ScalarPlaces| -> Step {
        Box::new(for_each_wave(move |wave, _| {
            let ([a, b], words) = (&places.sources, R::FORMAT.words());
            let (a, b) = (A::from_lane(a.read(wave)), B::from_lane(b.read(wave)));
            let (result, scc) = f(a, b, wave.scc);
            let mut result = result.to_lane();
            wave.scc = scc;
            if places.target != ScalarTarget::Destination {
                wave.set(register::EXEC, words, result);
                if places.target == ScalarTarget::SavedExec {
                    result = b.to_lane();
                }
            }
            wave.set(places.destination, words, result);
            Ok(())
        }))
    };
    ScalarOp {
        function: Box::new(function),
        sources: [A::FORMAT, B::FORMAT],
        result: R::FORMAT,
        target: ScalarTarget::Destination,
        is_comparison: false,
    }
}

/// An operation that leaves SCC alone.
fn plain<A: Lane, B: Lane, R: Lane>(f: impl Fn(A, B) -> R + Send + Sync + 'static) -> ScalarOp {
    with_scc(move |a, b, scc| (f(a, b), scc))
}

/// An operation that sets SCC if its result is not zero.
fn nonzero<A: Lane, B: Lane, R: Lane>(f: impl Fn(A, B) -> R + Send + Sync + 'static) -> ScalarOp {
    with_scc(move |a, b, _| {
        let result = f(a, b);
        (result, result.to_lane() != 0)
    })
}

/// An operation that only sets SCC.
fn test<A: Lane, B: Lane>(f: impl Fn(A, B) -> bool + Send + Sync + 'static) -> ScalarOp {
    with_scc(move |a, b, _| ((), f(a, b)))
}

fn compare<T: Lane>(f: impl Fn(T, T) -> bool + Send + Sync + 'static) -> ScalarOp {
    ScalarOp {
        is_comparison: true,
        ..test(f)
    }
}

fn arithmetic(name: &str) -> Option<ScalarOp> {
    let shift_add = |n: u32| {
        with_scc(move |a: u32, b: u32, _| {
            let sum = (u64::from(a) << n) + u64::from(b);
            (sum as u32, sum >> 32 != 0)
        })
    };
    Some(match name {
        "s_add_u32" => with_scc(|a, b, _| add(a, b, false)),
        "s_sub_u32" => with_scc(|a, b, _| subtract(a, b, false)),
        "s_addc_u32" => with_scc(add),
        "s_subb_u32" => with_scc(subtract),
        "s_add_i32" => with_scc(|a: i32, b, _| a.overflowing_add(b)),
        "s_sub_i32" => with_scc(|a: i32, b, _| a.overflowing_sub(b)),
        "s_mul_i32" => plain(u32::wrapping_mul),
        "s_mul_hi_u32" => plain(|a, b| (unsigned_product(a, b) >> 32) as u32),
        "s_mul_hi_i32" => plain(|a, b| (signed_product(a, b) >> 32) as i32),
        "s_abs_i32" => nonzero(|a: i32, ()| a.wrapping_abs()),
        "s_absdiff_i32" => nonzero(|a: i32, b| a.wrapping_sub(b).wrapping_abs()),
        "s_lshl1_add_u32" => shift_add(1),
        "s_lshl2_add_u32" => shift_add(2),
        "s_lshl3_add_u32" => shift_add(3),
        "s_lshl4_add_u32" => shift_add(4),
        _ => return None,
    })
}

fn bits(name: &str) -> Option<ScalarOp> {
    Some(match name {
        "s_ashr_i32" => nonzero(i32::wrapping_shr),
        "s_ashr_i64" => nonzero(i64::wrapping_shr),
        "s_bfm_b32" => plain(|width, offset| low_bits(width).wrapping_shl(offset)),
        "s_bfm_b64" => plain(|width, offset| (!u64::MAX.wrapping_shl(width)).wrapping_shl(offset)),
        "s_bfe_u32" => nonzero(|a: u32, field| extract(a.into(), field, 31, false) as u32),
        "s_bfe_i32" => nonzero(|a: i32, field| extract(a.into(), field, 31, true) as i32),
        "s_bfe_u64" => nonzero(|a: u64, field| extract(a.into(), field, 63, false) as u64),
        "s_bfe_i64" => nonzero(|a: i64, field| extract(a.into(), field, 63, true) as i64),
        "s_sext_i32_i8" => plain(|a: i32, ()| i32::from(a as i8)),
        "s_sext_i32_i16" => plain(|a: i32, ()| i32::from(a as i16)),
        "s_flbit_i32" => plain(|a: i32, ()| position((a ^ a >> 31).leading_zeros(), 32)),
        "s_flbit_i32_i64" => plain(|a: i64, ()| position((a ^ a >> 63).leading_zeros(), 64)),
        "s_pack_ll_b32_b16" => plain(|a: u32, b: u32| a & 0xffff | b << 16),
        "s_pack_lh_b32_b16" => plain(|a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        "s_pack_hl_b32_b16" => plain(|a: u32, b: u32| a >> 16 | b << 16),
        "s_pack_hh_b32_b16" => plain(|a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        "s_bitreplicate_b64_b32" => plain(|a: u32, ()| {
            (0..32)
                .map(|bit| (u64::from(a >> bit & 1) * 3) << (2 * bit))
                .sum::<u64>()
        }),
        _ => return None,
    })
}

/// Operations on bits that come in both sizes. They compute in 64 bits and drop the excess.
fn logic<T: Lane>(stem: &str) -> Option<ScalarOp> {
    fn bitwise<T: Lane>(f: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> ScalarOp {
        nonzero(move |a: T, b: T| T::from_lane(f(a.to_lane(), b.to_lane())))
    }
    let size = 8 * size_of::<T>() as u32;
    let busy_quads = |a: T| (0..16).filter(move |quad| a.to_lane() >> (4 * quad) & 0xf != 0);
    Some(match stem {
        "mov" => plain(|a: T, ()| a),
        "cselect" | "cmov" => with_scc(|a: T, b: T, scc| (if scc { a } else { b }, scc)),
        "not" => nonzero(|a: T, ()| T::from_lane(!a.to_lane())),
        "and" => bitwise::<T>(|a, b| a & b),
        "or" => bitwise::<T>(|a, b| a | b),
        "xor" => bitwise::<T>(|a, b| a ^ b),
        "andn1" => bitwise::<T>(|a, b| !a & b),
        "andn2" => bitwise::<T>(|a, b| a & !b),
        "orn1" => bitwise::<T>(|a, b| !a | b),
        "orn2" => bitwise::<T>(|a, b| a | !b),
        "nand" => bitwise::<T>(|a, b| !(a & b)),
        "nor" => bitwise::<T>(|a, b| !(a | b)),
        "xnor" => bitwise::<T>(|a, b| !(a ^ b)),
        "lshl" => nonzero(|a: T, n: u32| T::from_lane(a.to_lane() << bit_index::<T>(n))),
        "lshr" => nonzero(|a: T, n: u32| T::from_lane(a.to_lane() >> bit_index::<T>(n))),
        "bitset0" => {
            plain(|n: u32, old: T| T::from_lane(old.to_lane() & !(1 << bit_index::<T>(n))))
        }
        "bitset1" => plain(|n: u32, old: T| T::from_lane(old.to_lane() | 1 << bit_index::<T>(n))),
        "bitcmp0" => test(|a: T, n: u32| a.to_lane() >> bit_index::<T>(n) & 1 == 0),
        "bitcmp1" => test(|a: T, n: u32| a.to_lane() >> bit_index::<T>(n) & 1 == 1),
        "brev" => plain(move |a: T, ()| T::from_lane(a.to_lane().reverse_bits() >> (64 - size))),
        "bcnt0_i32" => nonzero(move |a: T, ()| size - a.to_lane().count_ones()),
        "bcnt1_i32" => nonzero(|a: T, ()| a.to_lane().count_ones()),
        "ff0_i32" => plain(move |a: T, ()| position(a.to_lane().trailing_ones(), size)),
        "ff1_i32" => plain(move |a: T, ()| position(a.to_lane().trailing_zeros(), size)),
        "flbit_i32" => {
            plain(move |a: T, ()| position(a.to_lane().leading_zeros() - (64 - size), size))
        }
        "wqm" => {
            nonzero(move |a: T, ()| T::from_lane(busy_quads(a).map(|quad| 0xf << (4 * quad)).sum()))
        }
        "quadmask" => {
            nonzero(move |a: T, ()| T::from_lane(busy_quads(a).map(|quad| 1 << quad).sum()))
        }
        _ => return None,
    })
}

fn ordering<T: Lane + Ord>(stem: &str) -> Option<ScalarOp> {
    Some(match stem {
        "min" => with_scc(|a: T, b: T, _| (a.min(b), a < b)),
        "max" => with_scc(|a: T, b: T, _| (a.max(b), a > b)),
        "cmp_eq" => compare(|a: T, b: T| a == b),
        "cmp_lg" => compare(|a: T, b: T| a != b),
        "cmp_gt" => compare(|a: T, b: T| a > b),
        "cmp_ge" => compare(|a: T, b: T| a >= b),
        "cmp_lt" => compare(|a: T, b: T| a < b),
        "cmp_le" => compare(|a: T, b: T| a <= b),
        _ => return None,
    })
}

fn on_exec(name: &str) -> Option<ScalarOp> {
    let (stem, rest) = name.strip_prefix("s_")?.split_once('_')?;
    let (target, op) = match rest {
        "saveexec_b32" => (ScalarTarget::SavedExec, logic::<u32>(stem)),
        "saveexec_b64" => (ScalarTarget::SavedExec, logic::<u64>(stem)),
        "wrexec_b32" => (ScalarTarget::Exec, logic::<u32>(stem)),
        "wrexec_b64" => (ScalarTarget::Exec, logic::<u64>(stem)),
        _ => return None,
    };
    Some(ScalarOp { target, ..op? })
}

fn bit_index<T>(n: u32) -> u32 {
    n % (8 * size_of::<T>() as u32)
}

/// The position of a bit, or -1 if the search ran through all `size` of them.
fn position(count: u32, size: u32) -> u32 {
    if count < size { count } else { u32::MAX }
}

/// `field` has the offset in its low bits and the width in bits 16 to 22.
fn extract(value: i128, field: u32, offset_mask: u32, signed: bool) -> i128 {
    let width = field >> 16 & 0x7f;
    let part = value >> (field & offset_mask) & !(-1 << width);
    let negative = signed && width > 0 && part >> (width - 1) != 0;
    if negative { part | -1 << width } else { part }
}
