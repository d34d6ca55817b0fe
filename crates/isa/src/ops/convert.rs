//! Conversions. Like Rust's casts, those to integers saturate and turn NaN into 0.

use super::byte_float::{Bf8, ByteFloat, Fp8};
use super::half::{self, Half, HalfPair};
use super::ieee::Float;
use super::vector::VectorOp;
use crate::lanes::join;

pub fn find(name: &str) -> Option<VectorOp> {
    operations! { name;
        "v_cvt_f32_i32" => |a: i32| a as f32,
        "v_cvt_f32_u32" => |a: u32| a as f32,
        "v_cvt_f64_i32" => |a: i32| f64::from(a),
        "v_cvt_f64_u32" => |a: u32| f64::from(a),
        "v_cvt_f16_i16" => |a: i16| Half(a.into()),
        "v_cvt_f16_u16" => |a: u16| Half(a.into()),
        "v_cvt_i32_f32" => |a: f32| signed(a.into()),
        "v_cvt_u32_f32" => |a: f32| unsigned(a.into()),
        "v_cvt_i32_f64" => |a: f64| signed(a),
        "v_cvt_u32_f64" => |a: f64| unsigned(a),
        "v_cvt_i16_f16" => |a: Half| truncate(a.0.into(), i16::MIN, i16::MAX) as i16,
        "v_cvt_u16_f16" => |a: Half| truncate(a.0.into(), 0, u16::MAX) as u16,
        "v_cvt_i32_i16" => |a: i16| i32::from(a),
        "v_cvt_u32_u16" => |a: u16| u32::from(a),
        "v_cvt_pk_i16_f32" => |a: f32, b: f32| pack(a as i16 as u16, b as i16 as u16),
        "v_cvt_pk_u16_f32" => |a: f32, b: f32| pack(a as u16, b as u16),
        "v_cvt_rpi_i32_f32" => |a: f32| signed((f64::from(a) + 0.5).floor()),
        "v_cvt_flr_i32_f32" => |a: f32| signed(a.floor().into()),
        "v_cvt_f16_f32" => |a: f32| Half(a.quiet()),
        "v_cvt_f32_f16" => |a: Half| a.0.quiet(),
        "v_cvt_f32_f64" => |a: f64| a as f32,
        "v_cvt_f64_f32" => |a: f32| f64::from(a),
        "v_cvt_off_f32_i4" => |a: i32| (a << 28 >> 28) as f32 / 16.0,
        "v_cvt_f32_ubyte0" => |a: u32| f32::from(a as u8),
        "v_cvt_f32_ubyte1" => |a: u32| f32::from((a >> 8) as u8),
        "v_cvt_f32_ubyte2" => |a: u32| f32::from((a >> 16) as u8),
        "v_cvt_f32_ubyte3" => |a: u32| f32::from((a >> 24) as u8),
        "v_cvt_norm_i16_f16" => |a: Half| signed_norm(a.0),
        "v_cvt_norm_u16_f16" => |a: Half| unsigned_norm(a.0),
        "v_cvt_pknorm_i16_f32" => |a: f32, b: f32| pack(signed_norm(a), signed_norm(b)),
        "v_cvt_pknorm_u16_f32" => |a: f32, b: f32| pack(unsigned_norm(a), unsigned_norm(b)),
        "v_cvt_pknorm_i16_f16" => |a: Half, b: Half| pack(signed_norm(a.0), signed_norm(b.0)),
        "v_cvt_pknorm_u16_f16" => |a: Half, b: Half| pack(unsigned_norm(a.0), unsigned_norm(b.0)),
        "v_cvt_pk_u16_u32" => |a: u32, b: u32| a.min(0xffff) | b.min(0xffff) << 16,
        "v_cvt_pk_i16_i32" => |a: i32, b: i32| pack(a.clamp(-0x8000, 0x7fff) as u16, b.clamp(-0x8000, 0x7fff) as u16),
        "v_cvt_pk_u8_f32" => |a: f32, byte: u32, into: u32| {
            let shift = (byte & 3) * 8;
            into & !(0xff << shift) | u32::from(a.round_ties_even() as u8) << shift
        },
        "v_cvt_pkrtz_f16_f32" => |a: f32, b: f32| {
            HalfPair(half::narrow_toward_zero(a.quiet()) | half::narrow_toward_zero(b.quiet()) << 16)
        },
        "v_cvt_f32_fp8" => |a: u32| Fp8::widen(a),
        "v_cvt_pk_f32_fp8" => |a: u32| join(Fp8::widen(a).to_bits(), Fp8::widen(a >> 8).to_bits()),
        "v_cvt_pk_fp8_f32" => |a: f32, b: f32| (Fp8::narrow(a) | Fp8::narrow(b) << 8) as u16,
        "v_cvt_sr_fp8_f32" => |a: f32, noise: u32| Fp8::narrow_with_noise(a, noise),
        "v_cvt_f32_bf8" => |a: u32| Bf8::widen(a),
        "v_cvt_pk_f32_bf8" => |a: u32| join(Bf8::widen(a).to_bits(), Bf8::widen(a >> 8).to_bits()),
        "v_cvt_pk_bf8_f32" => |a: f32, b: f32| (Bf8::narrow(a) | Bf8::narrow(b) << 8) as u16,
        "v_cvt_sr_bf8_f32" => |a: f32, noise: u32| Bf8::narrow_with_noise(a, noise),
        "v_pack_b32_f16" => |a: Half, b: Half| HalfPair::new(a.0, b.0),
        "v_sat_pk_u8_i16" => |a: i32| (a as i16).clamp(0, 255) as u32 | ((a >> 16).clamp(0, 255) as u32) << 8,
    }
}

/// What takes the place of conversion `name` in the mode in which nothing overflows.
pub fn find_saturating(name: &str) -> Option<fn() -> VectorOp> {
    match name {
        "v_cvt_pk_fp8_f32" => Some(saturating_pair::<3>),
        "v_cvt_pk_bf8_f32" => Some(saturating_pair::<2>),
        "v_cvt_sr_fp8_f32" => Some(saturating_with_noise::<3>),
        "v_cvt_sr_bf8_f32" => Some(saturating_with_noise::<2>),
        _ => None,
    }
}

fn saturating_pair<const BITS: i32>() -> VectorOp {
    let narrow = |a| ByteFloat::<BITS>::narrow(ByteFloat::<BITS>::saturate(a));
    VectorOp::new(move |a: f32, b: f32| (narrow(a) | narrow(b) << 8) as u16)
}

fn saturating_with_noise<const BITS: i32>() -> VectorOp {
    VectorOp::new(|a: f32, noise: u32| {
        ByteFloat::<BITS>::narrow_with_noise(ByteFloat::<BITS>::saturate(a), noise)
    })
}

/// What a cast does, in a form that vectorises.
#[inline(always)]
fn truncate<T: Into<f64>>(a: f64, min: T, max: T) -> u32 {
    // Adding this leaves an integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let whole = if a.is_nan() {
        0.0
    } else {
        a.trunc().clamp(min.into(), max.into())
    };
    (whole + ROUNDER).to_bits() as u32
}

#[inline(always)]
fn signed(a: f64) -> i32 {
    truncate(a, i32::MIN, i32::MAX) as i32
}

#[inline(always)]
fn unsigned(a: f64) -> u32 {
    truncate(a, 0, u32::MAX)
}

#[inline(always)]
fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

#[inline(always)]
fn signed_norm(a: f32) -> u16 {
    (f64::from(a.clamp(-1.0, 1.0)) * 32767.0).round_ties_even() as i16 as u16
}

#[inline(always)]
fn unsigned_norm(a: f32) -> u16 {
    (f64::from(a) * 65535.0).round_ties_even() as u16
}
