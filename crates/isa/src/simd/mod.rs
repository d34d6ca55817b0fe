//! The choice of host SIMD instructions, made at run time.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod host;
mod portable;

pub use host::{GROUP, Group, Host};

use crate::lanes::Row;

/// A set of host instructions that this CPU is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(pub(crate) Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Portable(portable::Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
}

/// Evaluates an expression with the [`Host`] that a [`Simd`] stands for.
macro_rules! with_host {
    ($simd:expr, |$host:ident| $body:expr) => {
        match $simd.0 {
            $crate::simd::Level::Portable($host) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2($host) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512($host) => $body,
        }
    };
}
pub(crate) use with_host;

impl Simd {
    /// What every CPU of the compilation target has.
    pub const PORTABLE: Self = Self(Level::Portable(portable::Portable));

    /// Every choice that this CPU supports, slowest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Self::PORTABLE.0),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Level::Avx512),
        ];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// The fastest choice for this CPU.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self::PORTABLE)
    }

    /// [`Host::fill`] on this host.
    #[inline(always)]
    pub(crate) fn fill<T, R>(self, out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        with_host!(self, |host| host.fill(out, body))
    }

    /// The mask of the lanes that pass `test`. Compilers do not find the instructions for this.
    #[inline(always)]
    pub(crate) fn lanes_where(self, test: impl Fn(usize) -> bool) -> u64 {
        with_host!(self, |host| host.fill(
            &mut (),
            #[inline(always)]
            move |()| {
                let mut passed = Row::ZERO;
                passed.update(|lane, _| u32::from(test(lane)).wrapping_neg());
                host.lanes_set(passed.groups())
            }
        ))
    }
}
