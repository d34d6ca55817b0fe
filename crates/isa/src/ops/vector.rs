//! Vector operations, and the types of their operands.

use super::directed::{self, Directed};
use super::half::{Brain, BrainPair, Half, HalfPair};
use super::lanewise::{LaneFn, LaneResult, Loop, Move};
use super::{compare, convert, float, graphics, integer};
use crate::Simd;
use crate::step::{Places, Step};
use crate::wave::mode;

/// How an operand's bits are read, which decides its size, its constants and its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    None,
    /// One bit for each lane, in a pair of scalar registers, or in wave32 in one.
    Mask,
    B16,
    B32,
    B64,
    I64,
    /// Operations see, and give, the same value as an `f32`.
    F16,
    F16Pair,
    Bf16,
    Bf16Pair,
    F32,
    F64,
}

impl Format {
    /// The number of registers.
    #[inline(always)]
    pub const fn words(self) -> u8 {
        match self {
            Self::None => 0,
            Self::B16 | Self::B32 | Self::F16 | Self::F16Pair | Self::F32 => 1,
            Self::Bf16 | Self::Bf16Pair => 1,
            Self::Mask | Self::B64 | Self::I64 | Self::F64 => 2,
        }
    }

    /// The bits of the mode register that choose how values of this format round and flush.
    pub fn mode_bits(self) -> u32 {
        match self {
            Self::F32 => mode::ROUND_32 | mode::DENORMALS_32,
            Self::F16 | Self::F64 => mode::ROUND_16_64 | mode::DENORMALS_16_64,
            _ => 0,
        }
    }

    /// Whether a value is half a register.
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::B16 | Self::F16 | Self::Bf16)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}

/// An operation's loop over a wave.
pub trait Kernel {
    /// The step that runs the loop on these registers.
    fn step(self: Box<Self>, simd: Simd, places: Places) -> Step;

    /// Whether the result is the first source.
    fn is_move(&self) -> bool {
        false
    }
}

/// A last source that the instruction does not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Implicit {
    Destination,
    Vcc,
    LaneIndex,
}

/// What takes an operation's place in some modes. It reads and gives the same bits.
#[derive(Clone, Copy)]
pub enum Variant {
    Directed(Directed),
    /// For [`mode::SATURATE_16`].
    Saturating(fn() -> VectorOp),
}

pub struct VectorOp {
    pub kernel: Box<dyn Kernel>,
    pub variant: Option<Variant>,
    pub sources: [Format; 4],
    pub result: Format,
    pub has_flag: bool,
    pub implicit: Option<Implicit>,
    /// Whether the operation sees denormals in every mode.
    pub ignores_mode: bool,
}

impl VectorOp {
    /// The operation called `name`.
    pub fn find(name: &str) -> Option<Self> {
        let with = |name, implicit| {
            Some(Self {
                implicit: Some(implicit),
                ..Self::find_explicit(name)?
            })
        };
        match name {
            "v_mac_f16" => with("v_mad_f16", Implicit::Destination),
            "v_mac_f32" => with("v_mad_f32", Implicit::Destination),
            "v_fmac_f16" => with("v_fma_f16", Implicit::Destination),
            "v_fmac_f32" => with("v_fma_f32", Implicit::Destination),
            "v_fmac_f64" => with("v_fma_f64", Implicit::Destination),
            "v_dot2c_f32_f16" => with("v_dot2_f32_f16", Implicit::Destination),
            "v_fmac_legacy_f32" => with("v_fma_legacy_f32", Implicit::Destination),
            "v_dot2c_f32_bf16" => with("v_dot2_f32_bf16", Implicit::Destination),
            "v_dot2c_i32_i16" => with("v_dot2_i32_i16", Implicit::Destination),
            "v_dot4c_i32_i8" => with("v_dot4_i32_i8", Implicit::Destination),
            "v_dot8c_i32_i4" => with("v_dot8_i32_i4", Implicit::Destination),
            "v_cvt_pkaccum_u8_f32" => with("v_cvt_pk_u8_f32", Implicit::Destination),
            "v_div_fmas_f32" | "v_div_fmas_f64" => with(name, Implicit::Vcc),
            "v_mbcnt_lo_u32_b32" | "v_mbcnt_hi_u32_b32" => with(name, Implicit::LaneIndex),
            "v_mov_b32" => Some(Self {
                kernel: Box::new(Move),
                ..Self::new(|a: u32| a)
            }),
            _ => Self::find_explicit(name),
        }
    }

    fn find_explicit(name: &str) -> Option<Self> {
        let op = [
            compare::find,
            integer::find,
            convert::find,
            float::find,
            graphics::find,
        ]
        .iter()
        .find_map(|find| find(name))?;
        let variant = match directed::find(name) {
            Some(directed) => Some(Variant::Directed(directed)),
            None => convert::find_saturating(name).map(Variant::Saturating),
        };
        Some(Self { variant, ..op })
    }

    /// The form of integer operation `name` that saturates, which the clamp bit asks for.
    pub fn find_saturating(name: &str) -> Option<Self> {
        integer::find_saturating(name)
    }

    pub fn new<Args: 'static, F: LaneFn<Args>>(function: F) -> Self {
        Self {
            kernel: Box::new(Loop::new(function)),
            variant: None,
            sources: F::SOURCES,
            result: F::Result::FORMAT,
            has_flag: F::Result::HAS_FLAG,
            implicit: None,
            ignores_mode: false,
        }
    }

    /// The same operation on half-precision operands. Single precision has so many more bits that
    /// rounding twice changes no sum, product, quotient or root.
    pub(super) fn on_halves(self) -> Self {
        let narrow = |format| {
            if format == Format::F32 {
                Format::F16
            } else {
                format
            }
        };
        Self {
            sources: self.sources.map(narrow),
            result: narrow(self.result),
            ..self
        }
    }

    /// The number of sources, implicit ones included.
    pub fn arity(&self) -> usize {
        self.sources
            .iter()
            .filter(|&&format| format != Format::None)
            .count()
    }
}

/// A type that operands are read as.
pub trait Lane: Copy + Send + Sync + 'static {
    const FORMAT: Format;
    fn from_lane(bits: u64) -> Self;
    fn to_lane(self) -> u64;
}

macro_rules! lane {
    ($($type:ty: $format:ident, $from:expr, $to:expr;)*) => {$(
        impl Lane for $type {
            const FORMAT: Format = Format::$format;

            #[inline(always)]
            fn from_lane(bits: u64) -> Self {
                let from: fn(u64) -> Self = $from;
                from(bits)
            }

            #[inline(always)]
            fn to_lane(self) -> u64 {
                let to: fn(Self) -> u64 = $to;
                to(self)
            }
        }
    )*};
}
lane! {
    (): None, |_| (), |()| 0;
    bool: Mask, |bits| bits as u32 != 0, u64::from;
    u16: B16, |bits| bits as u16, u64::from;
    i16: B16, |bits| bits as i16, |value| (value as u16).into();
    u32: B32, |bits| bits as u32, u64::from;
    i32: B32, |bits| bits as i32, |value| (value as u32).into();
    u64: B64, |bits| bits, |value| value;
    i64: I64, |bits| bits as i64, |value| value as u64;
    Half: F16, |bits| Half(f32::from_bits(bits as u32)), |value| value.0.to_bits().into();
    HalfPair: F16Pair, |bits| HalfPair(bits as u32), |value| value.0.into();
    Brain: Bf16, |bits| Brain(bits as u32), |value| value.0.into();
    BrainPair: Bf16Pair, |bits| BrainPair(bits as u32), |value| value.0.into();
    f32: F32, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64: F64, f64::from_bits, f64::to_bits;
}
