//! Vector comparisons.

use super::half::{self, Half};
use super::ieee::Float;
use super::vector::{Lane, VectorOp};

/// A predicate's position here is the set of outcomes that it accepts: less 1, equal 2, greater 4
/// and unordered 8.
pub const FLOAT_PREDICATES: [&str; 16] = [
    "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
    "tru",
];
pub const INTEGER_PREDICATES: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];

pub fn find(name: &str) -> Option<VectorOp> {
    let (predicate, kind) = name.strip_prefix("v_cmp_")?.split_once('_')?;
    if predicate == "class" {
        let found = operations! { kind;
            "f16" => |a: Half, classes: u32| is_in_class(a.0, half::MIN_POSITIVE, classes),
            "f32" => |a: f32, classes: u32| is_in_class(a, f32::MIN_POSITIVE, classes),
            "f64" => |a: f64, classes: u32| is_in_class(a, f64::MIN_POSITIVE, classes),
        };
        return found.map(|op| VectorOp {
            ignores_mode: true,
            ..op
        });
    }
    let predicates: &[&str] = if kind.starts_with('f') {
        &FLOAT_PREDICATES
    } else {
        &INTEGER_PREDICATES
    };
    let accepted = predicates.iter().position(|&known| known == predicate)? as u32;
    Some(match kind {
        "f16" => compare::<f32>(accepted).on_halves(),
        "f32" => compare::<f32>(accepted),
        "f64" => compare::<f64>(accepted),
        "i16" => compare::<i16>(accepted),
        "u16" => compare::<u16>(accepted),
        "i32" => compare::<i32>(accepted),
        "u32" => compare::<u32>(accepted),
        "i64" => compare::<i64>(accepted),
        "u64" => compare::<u64>(accepted),
        _ => return None,
    })
}

fn compare<T: Lane + PartialOrd>(accepted: u32) -> VectorOp {
    VectorOp::new(
        #[inline(always)]
        move |a: T, b: T| {
            let outcome = if a < b {
                1
            } else if a == b {
                2
            } else if a > b {
                4
            } else {
                8
            };
            accepted & outcome != 0
        },
    )
}

/// The bits of `classes`, from the lowest: signalling NaN, quiet NaN, then from negative infinity
/// through normal, denormal and zero, and out again to positive infinity.
#[inline(always)]
fn is_in_class<F: Float>(a: F, min_positive: F, classes: u32) -> bool {
    let size = u32::from(a != F::ZERO)
        + u32::from(a.abs() >= min_positive)
        + u32::from(a.abs() == F::INFINITY);
    let class = if a.is_nan() {
        u32::from(!a.is_signalling())
    } else if a.is_sign_negative() {
        5 - size
    } else {
        6 + size
    };
    classes >> class & 1 != 0
}
