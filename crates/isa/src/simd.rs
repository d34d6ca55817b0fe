//! The choice of host SIMD instructions, made at run time.

use crate::lanes::join;

/// A set of host instructions that this CPU is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Simd {
    /// What every CPU of the compilation target has.
    pub const PORTABLE: Self = Self(Level::Portable);

    /// Every choice that this CPU supports, slowest first.
    pub fn available() -> Vec<Self> {
        let mut found = vec![Self::PORTABLE];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2")
                && has!("fma")
                && has!("bmi1")
                && has!("bmi2")
                && has!("lzcnt")
                && has!("popcnt")
            {
                found.push(Self(Level::Avx2));
                if has!("avx512f")
                    && has!("avx512bw")
                    && has!("avx512cd")
                    && has!("avx512dq")
                    && has!("avx512vl")
                    && has!("f16c")
                {
                    found.push(Self(Level::Avx512));
                }
            }
        }
        found
    }

    /// The fastest choice for this CPU.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self::PORTABLE)
    }

    /// Runs `body`, compiled for these instructions, so it must be `#[inline(always)]`.
    ///
    /// What `body` writes is a parameter rather than a capture. That tells the compiler that it
    /// overlaps nothing that `body` reads, without which the loops do not vectorise.
    #[inline(always)]
    pub(crate) fn fill<T, R>(self, out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        match self.0 {
            Level::Portable => portable(out, body),
            // SAFETY: only `available` makes this level, after finding each feature of `avx2`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::avx2(out, body) },
            // SAFETY: only `available` makes this level, after finding each feature of `avx512`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::avx512(out, body) },
        }
    }

    /// The mask of the lanes that pass `test`. Compilers do not find the instructions for this.
    #[inline(always)]
    pub(crate) fn lanes_where(self, test: impl Fn(usize) -> bool) -> u64 {
        match self.0 {
            Level::Portable => portable(&mut (), move |()| {
                let half = |first: usize| {
                    (0..32).fold(0, |mask, bit| mask | u32::from(test(first + bit)) << bit)
                };
                join(half(0), half(32))
            }),
            // SAFETY: as in `fill`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::avx2_mask(test) },
            // SAFETY: as in `fill`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::avx512_mask(test) },
        }
    }
}

#[inline(never)]
fn portable<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
    body(out)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, __m512i, _mm256_movemask_ps, _mm512_movepi32_mask};
    use std::mem::transmute;

    use crate::lanes::Row;

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    pub fn avx2<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        body(out)
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
    pub fn avx512<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        body(out)
    }

    #[target_feature(enable = "avx2")]
    pub fn avx2_mask(test: impl Fn(usize) -> bool) -> u64 {
        // SAFETY: both types are 256 bytes in which any bits are valid.
        let parts = unsafe { transmute::<Row, [__m256; 8]>(signs(test)) };
        (0..8).fold(0, |mask, part| {
            mask | u64::from(_mm256_movemask_ps(parts[part]) as u8) << (8 * part)
        })
    }

    #[target_feature(enable = "avx512f,avx512dq")]
    pub fn avx512_mask(test: impl Fn(usize) -> bool) -> u64 {
        // SAFETY: both types are 256 bytes in which any bits are valid.
        let parts = unsafe { transmute::<Row, [__m512i; 4]>(signs(test)) };
        (0..4).fold(0, |mask, part| {
            mask | u64::from(_mm512_movepi32_mask(parts[part])) << (16 * part)
        })
    }

    /// All bits set in the lanes that pass `test`.
    #[inline(always)]
    fn signs(test: impl Fn(usize) -> bool) -> Row {
        let mut row = Row::ZERO;
        row.update(|lane, _| u32::from(test(lane)).wrapping_neg());
        row
    }
}
