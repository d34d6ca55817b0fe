//! What each operation means, written once for all architectures.
//!
//! Operations are found by name. The names are gfx90a's mnemonics, or another's for what gfx90a
//! lacks, and gfx942's for matrices. An opcode table refers to an operation by that name, whatever it calls the instruction.
//! Decoding, operand modifiers and EXEC are dealt with elsewhere.

/// Matches a name against a table of closures over one lane, and evaluates to
/// `Option<VectorOp>`. A closure's signature gives the formats of the operands.
macro_rules! operations {
    ($name:expr; $($pattern:pat => $closure:expr,)*) => {
        match $name {
            $($pattern => Some($crate::ops::vector::VectorOp::new(#[inline(always)] $closure)),)*
            _ => None,
        }
    };
}

pub mod atomic;
pub mod byte_float;
pub mod compare;
mod convert;
pub mod directed;
mod division;
pub mod element;
mod elementary;
mod float;
mod graphics;
pub mod half;
pub mod ieee;
mod integer;
pub mod lanewise;
pub mod matrix;
pub mod modifiers;
pub mod scalar;
pub mod vector;
