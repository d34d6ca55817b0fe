//! Integer and bit operations.

use super::vector::{Lane, VectorOp};
use crate::instruction::Field;

pub fn find(name: &str) -> Option<VectorOp> {
    arithmetic(name).or_else(|| bits(name)).or_else(|| {
        match name.strip_prefix("v_")?.rsplit_once('_')? {
            (stem, "i16") => ordering::<i16>(stem),
            (stem, "u16") => ordering::<u16>(stem),
            (stem, "i32") => ordering::<i32>(stem),
            (stem, "u32") => ordering::<u32>(stem),
            _ => None,
        }
    })
}

fn arithmetic(name: &str) -> Option<VectorOp> {
    operations! { name;
        "v_add_u32" | "v_add_i32" => |a: u32, b: u32| a.wrapping_add(b),
        "v_sub_u32" | "v_sub_i32" => |a: u32, b: u32| a.wrapping_sub(b),
        "v_subrev_u32" => |a: u32, b: u32| b.wrapping_sub(a),
        "v_add_co_u32" => |a: u32, b: u32| add(a, b, false),
        "v_sub_co_u32" => |a: u32, b: u32| subtract(a, b, false),
        "v_subrev_co_u32" => |a: u32, b: u32| subtract(b, a, false),
        "v_addc_co_u32" => |a: u32, b: u32, carry: bool| add(a, b, carry),
        "v_subb_co_u32" => |a: u32, b: u32, borrow: bool| subtract(a, b, borrow),
        "v_subbrev_co_u32" => |a: u32, b: u32, borrow: bool| subtract(b, a, borrow),
        "v_add3_u32" => |a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c),
        "v_xad_u32" => |a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c),
        "v_lshl_add_u32" => |a: u32, n: u32, c: u32| a.wrapping_shl(n).wrapping_add(c),
        "v_lshl_add_u64" => |a: u64, n: u32, c: u64| (a << (n & 7)).wrapping_add(c),
        "v_add_lshl_u32" => |a: u32, b: u32, n: u32| a.wrapping_add(b).wrapping_shl(n),

        "v_mul_lo_u32" => |a: u32, b: u32| a.wrapping_mul(b),
        "v_mul_hi_u32" => |a: u32, b: u32| (unsigned_product(a, b) >> 32) as u32,
        "v_mul_hi_i32" => |a: i32, b: i32| (signed_product(a, b) >> 32) as i32,
        "v_mul_u32_u24" => |a: u32, b: u32| product_u24(a, b) as u32,
        "v_mul_i32_i24" => |a: i32, b: i32| product_i24(a, b) as i32,
        "v_mul_hi_u32_u24" => |a: u32, b: u32| (product_u24(a, b) >> 32) as u32,
        "v_mul_hi_i32_i24" => |a: i32, b: i32| (product_i24(a, b) >> 32) as i32,
        "v_mad_u32_u24" => |a: u32, b: u32, c: u32| (product_u24(a, b) as u32).wrapping_add(c),
        "v_mad_i32_i24" => |a: i32, b: i32, c: i32| (product_i24(a, b) as i32).wrapping_add(c),
        "v_mad_u32_u16" => |a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c),
        "v_mad_i32_i16" => |a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c),
        "v_mad_u64_u32" => |a: u32, b: u32, c: u64| {
            let sum = unsigned_product(a, b).wrapping_add(c);
            (sum, sum < c)
        },
        // The flag is bit 64 of the exact sum.
        "v_mad_i64_i32" => |a: i32, b: i32, c: i64| {
            let product = signed_product(a, b);
            let sum = product.wrapping_add(c);
            (sum, if (product < 0) == (c < 0) { c < 0 } else { sum < 0 })
        },

        "v_add_u16" | "v_add_i16" => |a: u16, b: u16| a.wrapping_add(b),
        "v_sub_u16" | "v_sub_i16" => |a: u16, b: u16| a.wrapping_sub(b),
        "v_subrev_u16" => |a: u16, b: u16| b.wrapping_sub(a),
        "v_mul_lo_u16" => |a: u16, b: u16| a.wrapping_mul(b),
        "v_mad_u16" | "v_mad_i16" | "v_mad_legacy_u16" | "v_mad_legacy_i16" => |a: u16, b: u16, c: u16| {
            a.wrapping_mul(b).wrapping_add(c)
        },

        "v_sad_u8" => |a: u32, b: u32, c: u32| sum_of_parts::<8>(a, b, u32::abs_diff).wrapping_add(c),
        "v_sad_hi_u8" => |a: u32, b: u32, c: u32| (sum_of_parts::<8>(a, b, u32::abs_diff) << 16).wrapping_add(c),
        "v_sad_u16" => |a: u32, b: u32, c: u32| sum_of_parts::<16>(a, b, u32::abs_diff).wrapping_add(c),
        "v_sad_u32" => |a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c),
        "v_msad_u8" => |a: u32, b: u32, c: u32| sum_of_parts::<8>(a, b, masked_difference).wrapping_add(c),
        "v_qsad_pk_u16_u8" => |a: u64, b: u32, c: u64| sliding_sums::<16>(a, b, c, u32::abs_diff),
        "v_mqsad_pk_u16_u8" => |a: u64, b: u32, c: u64| sliding_sums::<16>(a, b, c, masked_difference),
        // The two halves of `v_mqsad_u32_u8`, whose last source and result have four words.
        "v_mqsad_low" => |a: u64, b: u32, c: u64| sliding_sums::<32>(a, b, c, masked_difference),
        "v_mqsad_high" => |a: u64, b: u32, c: u64| sliding_sums::<32>(a >> 16, b, c, masked_difference),
        "v_lerp_u8" => |a: u32, b: u32, round: u32| {
            (a & b) + ((a ^ b) >> 1 & 0x7f7f_7f7f) + ((a ^ b) & round & 0x0101_0101)
        },

        "v_dot2_i32_i16" => |a: u32, b: u32, c: i32| (signed_dot::<16>(a, b) as i32).wrapping_add(c),
        "v_dot4_i32_i8" => |a: u32, b: u32, c: i32| (signed_dot::<8>(a, b) as i32).wrapping_add(c),
        "v_dot8_i32_i4" => |a: u32, b: u32, c: i32| (signed_dot::<4>(a, b) as i32).wrapping_add(c),
        "v_dot2_u32_u16" => |a: u32, b: u32, c: u32| sum_of_parts::<16>(a, b, u32::wrapping_mul).wrapping_add(c),
        "v_dot4_u32_u8" => |a: u32, b: u32, c: u32| sum_of_parts::<8>(a, b, u32::wrapping_mul).wrapping_add(c),
        "v_dot8_u32_u4" => |a: u32, b: u32, c: u32| sum_of_parts::<4>(a, b, u32::wrapping_mul).wrapping_add(c),
    }
}

fn bits(name: &str) -> Option<VectorOp> {
    operations! { name;
        "v_mov_b64" => |a: u64| a,
        "v_cndmask_b32" => |a: u32, b: u32, second: bool| if second { b } else { a },
        "v_not_b32" => |a: u32| !a,
        "v_and_b32" => |a: u32, b: u32| a & b,
        "v_or_b32" => |a: u32, b: u32| a | b,
        "v_xor_b32" => |a: u32, b: u32| a ^ b,
        "v_xnor_b32" => |a: u32, b: u32| !(a ^ b),
        "v_mov_b16" => |a: u16| a,
        "v_cndmask_b16" => |a: u16, b: u16, second: bool| if second { b } else { a },
        "v_not_b16" => |a: u16| !a,
        "v_and_b16" => |a: u16, b: u16| a & b,
        "v_or_b16" => |a: u16, b: u16| a | b,
        "v_xor_b16" => |a: u16, b: u16| a ^ b,
        "v_xor3_b32" => |a: u32, b: u32, c: u32| a ^ b ^ c,
        "v_or3_b32" => |a: u32, b: u32, c: u32| a | b | c,
        "v_and_or_b32" => |a: u32, b: u32, c: u32| a & b | c,
        "v_lshl_or_b32" => |a: u32, n: u32, c: u32| a.wrapping_shl(n) | c,
        "v_bfi_b32" => |mask: u32, a: u32, b: u32| mask & a | !mask & b,

        "v_lshlrev_b16" => |n: u16, a: u16| a.wrapping_shl(n.into()),
        "v_lshrrev_b16" => |n: u16, a: u16| a.wrapping_shr(n.into()),
        "v_ashrrev_i16" => |n: u16, a: i16| a.wrapping_shr(n.into()),
        "v_lshlrev_b32" => |n: u32, a: u32| a.wrapping_shl(n),
        "v_lshrrev_b32" => |n: u32, a: u32| a.wrapping_shr(n),
        "v_ashrrev_i32" => |n: u32, a: i32| a.wrapping_shr(n),
        "v_lshlrev_b64" => |n: u32, a: u64| a.wrapping_shl(n),
        "v_lshrrev_b64" => |n: u32, a: u64| a.wrapping_shr(n),
        "v_ashrrev_i64" => |n: u32, a: i64| a.wrapping_shr(n),
        "v_alignbit_b32" => |high: u32, low: u32, n: u32| funnel(high, low, n & 31),
        "v_alignbyte_b32" => |high: u32, low: u32, n: u32| funnel(high, low, (n & 3) * 8),

        "v_bfm_b32" => |width: u32, offset: u32| low_bits(width).wrapping_shl(offset),
        "v_bfe_u32" => |a: u32, offset: u32, width: u32| a.wrapping_shr(offset) & low_bits(width),
        "v_bfe_i32" => |a: i32, offset: u32, width: u32| {
            let unused = width.wrapping_neg();
            if width & 31 == 0 { 0 } else { a.wrapping_shr(offset).wrapping_shl(unused).wrapping_shr(unused) }
        },
        "v_perm_b32" => |high: u32, low: u32, selectors: u32| {
            let byte = |at: u32| permuted_byte(high, low, selectors >> at & 0xff) << at;
            byte(0) | byte(8) | byte(16) | byte(24)
        },

        "v_bfrev_b32" => |a: u32| a.reverse_bits(),
        "v_ffbh_u32" => |a: u32| if a == 0 { u32::MAX } else { a.leading_zeros() },
        "v_ffbl_b32" => |a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() },
        "v_ffbh_i32" => |a: i32| if a == a >> 31 { u32::MAX } else { (a ^ a >> 31).leading_zeros() },
        "v_bcnt_u32_b32" => |a: u32, b: u32| a.count_ones().wrapping_add(b),
        "v_mbcnt_lo_u32_b32" => |a: u32, b: u32, lane: u32| {
            (if lane < 32 { a & low_bits(lane) } else { a }).count_ones().wrapping_add(b)
        },
        "v_mbcnt_hi_u32_b32" => |a: u32, b: u32, lane: u32| {
            (if lane < 32 { 0 } else { a & low_bits(lane) }).count_ones().wrapping_add(b)
        },
    }
}

fn ordering<T: Lane + Ord>(stem: &str) -> Option<VectorOp> {
    operations! { stem;
        "min" => |a: T, b: T| a.min(b),
        "max" => |a: T, b: T| a.max(b),
        "min3" => |a: T, b: T, c: T| a.min(b).min(c),
        "max3" => |a: T, b: T, c: T| a.max(b).max(c),
        "maxmin" => |a: T, b: T, c: T| a.max(b).min(c),
        "minmax" => |a: T, b: T, c: T| a.min(b).max(c),
        "med3" => |a: T, b: T, c: T| a.min(b).max(a.max(b).min(c)),
    }
}

pub fn find_saturating(name: &str) -> Option<VectorOp> {
    operations! { name;
        "v_add_u32" => |a: u32, b: u32| a.saturating_add(b),
        "v_sub_u32" => |a: u32, b: u32| a.saturating_sub(b),
        "v_subrev_u32" => |a: u32, b: u32| b.saturating_sub(a),
        "v_add_i32" => |a: i32, b: i32| a.saturating_add(b),
        "v_sub_i32" => |a: i32, b: i32| a.saturating_sub(b),
        "v_add_co_u32" => |a: u32, b: u32| (a.saturating_add(b), add(a, b, false).1),
        "v_sub_co_u32" => |a: u32, b: u32| (a.saturating_sub(b), a < b),
        "v_subrev_co_u32" => |a: u32, b: u32| (b.saturating_sub(a), b < a),
        "v_add_u16" => |a: u16, b: u16| a.saturating_add(b),
        "v_sub_u16" => |a: u16, b: u16| a.saturating_sub(b),
        "v_subrev_u16" => |a: u16, b: u16| b.saturating_sub(a),
        "v_add_i16" => |a: i16, b: i16| a.saturating_add(b),
        "v_sub_i16" => |a: i16, b: i16| a.saturating_sub(b),
        "v_mad_u16" | "v_mad_legacy_u16" => |a: u16, b: u16, c: u16| {
            (u32::from(a) * u32::from(b) + u32::from(c)).min(0xffff) as u16
        },
        "v_mad_i16" | "v_mad_legacy_i16" => |a: i16, b: i16, c: i16| {
            (i32::from(a) * i32::from(b) + i32::from(c)).clamp(-0x8000, 0x7fff) as i16
        },
        "v_mul_u32_u24" => |a: u32, b: u32| saturate_unsigned(product_u24(a, b), 0),
        "v_mul_i32_i24" => |a: i32, b: i32| saturate_signed(product_i24(a, b), 0),
        "v_mad_u32_u24" => |a: u32, b: u32, c: u32| saturate_unsigned(product_u24(a, b), c),
        "v_mad_i32_i24" => |a: i32, b: i32, c: i32| saturate_signed(product_i24(a, b), c),
        "v_dot2_i32_i16" => |a: u32, b: u32, c: i32| saturate_signed(signed_dot::<16>(a, b), c),
        "v_dot4_i32_i8" => |a: u32, b: u32, c: i32| saturate_signed(signed_dot::<8>(a, b), c),
        "v_dot8_i32_i4" => |a: u32, b: u32, c: i32| saturate_signed(signed_dot::<4>(a, b), c),
        "v_dot2_u32_u16" => |a: u32, b: u32, c: u32| {
            ((a & 0xffff) * (b & 0xffff)).saturating_add((a >> 16) * (b >> 16)).saturating_add(c)
        },
        "v_dot4_u32_u8" => |a: u32, b: u32, c: u32| sum_of_parts::<8>(a, b, u32::wrapping_mul).saturating_add(c),
        "v_dot8_u32_u4" => |a: u32, b: u32, c: u32| sum_of_parts::<4>(a, b, u32::wrapping_mul).saturating_add(c),
    }
}

impl VectorOp {
    /// A dot product of `BITS`-bit parts, in which each factor may or may not have a sign.
    pub fn mixed_dot<const BITS: u8>(signed: [bool; 2], saturates: bool) -> Self {
        Self::new(
            #[inline(always)]
            move |a: u32, b: u32, c: i32| {
                let part = |word, index: u8, signed| {
                    Field {
                        offset: index * BITS,
                        width: BITS,
                        signed,
                    }
                    .extract(word) as i32
                };
                let dot = (0..32 / BITS)
                    .map(|index| part(a, index, signed[0]) * part(b, index, signed[1]))
                    .sum();
                if saturates {
                    c.saturating_add(dot)
                } else {
                    c.wrapping_add(dot)
                }
            },
        )
    }
}

/// The sum and its carry, in a form that vectorises.
#[inline(always)]
pub(super) fn add(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (a & b | (a | b) & !sum) >> 31 != 0)
}

/// The difference and its borrow.
#[inline(always)]
pub(super) fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let (difference, carry) = add(a, !b, !borrow);
    (difference, !carry)
}

#[inline(always)]
pub(super) fn unsigned_product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}

#[inline(always)]
pub(super) fn signed_product(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

#[inline(always)]
fn product_u24(a: u32, b: u32) -> u64 {
    unsigned_product(a & 0xff_ffff, b & 0xff_ffff)
}

#[inline(always)]
fn product_i24(a: i32, b: i32) -> i64 {
    signed_product(a << 8 >> 8, b << 8 >> 8)
}

#[inline(always)]
fn saturate_unsigned(product: u64, addend: u32) -> u32 {
    (product + u64::from(addend)).min(u32::MAX.into()) as u32
}

#[inline(always)]
fn saturate_signed(product: i64, addend: i32) -> i32 {
    (product + i64::from(addend)).clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// A mask of `count` modulo 32 bits.
#[inline(always)]
pub(super) fn low_bits(count: u32) -> u32 {
    !u32::MAX.wrapping_shl(count)
}

#[inline(always)]
fn funnel(high: u32, low: u32, shift: u32) -> u32 {
    low >> shift | high << 1 << (31 - shift)
}

/// Sums `term` over the pairs of unsigned `BITS`-bit parts.
#[inline(always)]
fn sum_of_parts<const BITS: u32>(a: u32, b: u32, term: impl Fn(u32, u32) -> u32) -> u32 {
    let part = |word: u32, index: u32| word >> (index * BITS) & low_bits(BITS);
    (0..32 / BITS).fold(0, |sum, index| {
        term(part(a, index), part(b, index)).wrapping_add(sum)
    })
}

/// A reference of 0 matches anything.
#[inline(always)]
fn masked_difference(a: u32, reference: u32) -> u32 {
    if reference == 0 {
        0
    } else {
        a.abs_diff(reference)
    }
}

/// Adds to part `n` of `sums` the terms of the bytes of `b` and those of `a` from the `n`th on.
#[inline(always)]
fn sliding_sums<const BITS: u32>(a: u64, b: u32, sums: u64, term: impl Fn(u32, u32) -> u32) -> u64 {
    (0..64 / BITS).fold(0, |packed, n| {
        let terms = sum_of_parts::<8>((a >> (8 * n)) as u32, b, &term);
        let sum = (sums >> (BITS * n)).wrapping_add(terms.into());
        packed | (sum & u64::MAX >> (64 - BITS)) << (BITS * n)
    })
}

#[inline(always)]
fn signed_dot<const BITS: u32>(a: u32, b: u32) -> i64 {
    let part = |word: u32, index: u32| (word << (index * BITS)) as i32 >> (32 - BITS);
    (0..32 / BITS)
        .map(|index| i64::from(part(a, index) * part(b, index)))
        .sum()
}

/// Selectors 0 to 7 are bytes, 8 to 11 the signs of the four halves, 12 is 0 and the rest are 255.
#[inline(always)]
fn permuted_byte(high: u32, low: u32, selector: u32) -> u32 {
    let index = if selector < 8 {
        selector
    } else {
        (selector & 3) * 2 + 1
    };
    let byte = (if index < 4 { low } else { high }).wrapping_shr(index * 8) & 0xff;
    let filled = if selector < 12 {
        byte >= 0x80
    } else {
        selector > 12
    };
    if selector < 8 {
        byte
    } else {
        u32::from(filled) * 0xff
    }
}
