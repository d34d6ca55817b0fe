//! Read-modify-write operations on memory.

use super::half::{BrainPair, HalfPair};
use super::ieee::Float;
use crate::memory::{Cells, Update};

/// What the new value has to do with the old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicKind {
    Exchange,
    CompareSwap,
    Arithmetic,
}

#[derive(Clone, Copy)]
pub struct AtomicOp {
    pub update: Update,
    /// Words of the value in memory.
    pub words: u8,
    pub operands: u8,
}

/// Makes an [`AtomicOp`] of an expression over the old value and one or two operands.
macro_rules! atomic {
    ($type:ty, |$old:pat_param, $data:ident| $new:expr) => {
        AtomicOp {
            operands: 1,
            ..atomic!($type, |$old, $data, _| $new)
        }
    };
    ($type:ty, |$old:pat_param, $data:ident, $other:pat_param| $new:expr) => {
        AtomicOp {
            update: Update {
                apply: |cells: Cells| cells.update(|$old: $type, $data: $type, $other: $type| $new),
                kind: AtomicKind::Arithmetic,
            },
            words: (size_of::<$type>() / 4) as u8,
            operands: 2,
        }
    };
}

macro_rules! integer {
    ($name:expr, $unsigned:ty, $signed:ty) => {
        Some(match $name {
            "swap" => atomic!($unsigned, |_, data| data),
            "cmpswap" => atomic!($unsigned, |old, new, expected| if old == expected {
                new
            } else {
                old
            }),
            "cmpst" => atomic!($unsigned, |old, expected, new| if old == expected {
                new
            } else {
                old
            }),
            "add" => atomic!($unsigned, |old, data| old.wrapping_add(data)),
            "sub" => atomic!($unsigned, |old, data| old.wrapping_sub(data)),
            "csub" => atomic!($unsigned, |old, data| old.saturating_sub(data)),
            "rsub" => atomic!($unsigned, |old, data| data.wrapping_sub(old)),
            "inc" => atomic!($unsigned, |old, limit| if old >= limit {
                0
            } else {
                old + 1
            }),
            "dec" => atomic!($unsigned, |old, limit| if old == 0 || old > limit {
                limit
            } else {
                old - 1
            }),
            "wrap" => atomic!($unsigned, |old, less, more| if old >= less {
                old - less
            } else {
                old.wrapping_add(more)
            }),
            "smin" => atomic!($signed, |old, data| old.min(data)),
            "smax" => atomic!($signed, |old, data| old.max(data)),
            "umin" => atomic!($unsigned, |old, data| old.min(data)),
            "umax" => atomic!($unsigned, |old, data| old.max(data)),
            "and" => atomic!($unsigned, |old, data| old & data),
            "or" => atomic!($unsigned, |old, data| old | data),
            "xor" => atomic!($unsigned, |old, data| old ^ data),
            "mskor" => atomic!($unsigned, |old, clear, set| old & !clear | set),
            _ => return None,
        })
    };
}

impl AtomicOp {
    /// The operation called `name`, such as `smin`, `add_x2` or `max_f64`.
    pub fn find(name: &str) -> Option<Self> {
        let mut op = Self::named(name)?;
        match name.split('_').next()? {
            "swap" => op.update.kind = AtomicKind::Exchange,
            "cmpswap" | "cmpst" => op.update.kind = AtomicKind::CompareSwap,
            _ => {}
        }
        Some(op)
    }

    fn named(name: &str) -> Option<Self> {
        match name.rsplit_once('_') {
            None => integer!(name, u32, i32),
            Some((stem, "x2")) => integer!(stem, u64, i64),
            Some(("flushing_add", "f32")) => {
                Some(atomic!(f32, |old, data| (old.flush() + data.flush()).flush()))
            }
            Some(("pk_add", "f16")) => Some(atomic!(HalfPair, |old, data| HalfPair::new(
                old.low() + data.low(),
                old.high() + data.high()
            ))),
            Some(("pk_add", "bf16")) => Some(atomic!(BrainPair, |old, data| BrainPair::new(
                old.low() + data.low(),
                old.high() + data.high()
            ))),
            Some((stem, "f32")) => float::<f32>(stem),
            Some((stem, "f64")) => float::<f64>(stem),
            _ => None,
        }
    }
}

fn float<F: Float>(stem: &str) -> Option<AtomicOp> {
    Some(match stem {
        "add" => atomic!(F, |old, data| old + data),
        "min" => atomic!(F, |old, data| old.min_num(data)),
        "max" => atomic!(F, |old, data| old.max_num(data)),
        "cmpswap" => atomic!(F, |old, new, expected| if old == expected {
            new
        } else {
            old
        }),
        "cmpst" => atomic!(F, |old, expected, new| if old == expected {
            new
        } else {
            old
        }),
        _ => return None,
    })
}
