//! The choice of host SIMD instructions, made at run time.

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
            Level::Avx2 => unsafe { avx2(out, body) },
            // SAFETY: only `available` makes this level, after finding each feature of `avx512`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512(out, body) },
        }
    }
}

#[inline(never)]
fn portable<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
    body(out)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
fn avx2<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
    body(out)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
fn avx512<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
    body(out)
}
