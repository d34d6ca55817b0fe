//! Decoded instructions, in a form that does not depend on the architecture.

use crate::CacheControl;
use crate::image::{FormattedBuffer, ImageInstruction};
use crate::lanes::LANES;
use crate::memory::{Transfer, Update};
use crate::ops::directed::Round;
use crate::ops::matrix::MatrixOp;
use crate::ops::scalar::ScalarKernel;
use crate::ops::vector::{Format, Kernel, Variant};

/// Numbers of the special scalar registers. Pairs are named by their low half.
pub mod register {
    pub const VCC: u8 = 106;
    pub const M0: u8 = 124;
    pub const EXEC: u8 = 126;
    pub const SHARED_BASE: u8 = 160;
    pub const SHARED_LIMIT: u8 = 162;
    pub const PRIVATE_BASE: u8 = 164;
    pub const PRIVATE_LIMIT: u8 = 166;
    /// Belongs to pixel shaders, and reads 0.
    pub const EXITING_WAVE: u8 = 168;
    /// gfx9's XNACK mask follows it.
    pub const FLAT_SCRATCH: u8 = 170;
    /// Takes the results that nobody wants, of any width.
    pub const NULL: u8 = 176;
    /// A pair that always reads 0.
    pub const ZERO: u8 = EXITING_WAVE;
    /// Pairs for values that live within one instruction: four sources, the lanes that write, and
    /// a lane mask that is not yet stored.
    pub const STAGED_SOURCES: u8 = 200;
    pub const STAGED_LANES: u8 = 208;
    pub const STAGED_MASK: u8 = 210;
}

/// The accumulation registers follow the vector registers.
pub const FIRST_ACCUMULATOR: u16 = 256;

pub struct Instruction {
    pub operation: Operation,
    /// The encoding's length in bytes.
    pub len: u8,
}

pub enum Operation {
    /// Nothing that a program can observe here, such as a hint for the scheduler.
    Nothing,
    Scalar(ScalarInstruction),
    State(State),
    Control(Control),
    Gws(GwsInstruction),
    ScalarMemory(ScalarMemory),
    ScalarUpdate(ScalarUpdate),
    Counter(Counter),
    Vector(VectorInstruction),
    /// The two halves of a packed operation or of a dual issue. Both read before either writes.
    VectorPair(Box<[VectorInstruction; 2]>),
    Gather(Gather),
    CrossLane(CrossLane),
    Matrix(Box<MatrixInstruction>),
    Memory(MemoryInstruction),
    /// Two accesses. Both read their registers before either writes one.
    MemoryPair(Box<[MemoryInstruction; 2]>),
    /// A load that gives each lane a word at [`Address::SharedByLane`], with this offset.
    LoadToLds(MemoryInstruction, u32),
    Image(Box<ImageInstruction>),
    FormattedBuffer(Box<FormattedBuffer>),
    /// Not an instruction, or one that is not executed.
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Vector(u16),
    Scalar(u8),
    Constant(u64),
    /// 1 if the condition holds, else 0.
    Condition(Condition),
    LaneIndex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    SccClear,
    SccSet,
    VccZero,
    VccNonZero,
    ExecZero,
    ExecNonZero,
}

/// A run of bits in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: u8,
    pub width: u8,
    /// Whether the field's top bit extends upwards.
    pub signed: bool,
}

impl Field {
    pub const WHOLE: Self = Self::new(0, 32);

    pub const fn new(offset: u8, width: u8) -> Self {
        Self {
            offset,
            width,
            signed: false,
        }
    }

    pub const fn half(high: bool) -> Self {
        Self::new(if high { 16 } else { 0 }, 16)
    }

    #[inline(always)]
    pub fn extract(self, word: u32) -> u32 {
        let top =
            word.wrapping_shl(32u32.wrapping_sub(u32::from(self.offset) + u32::from(self.width)));
        let down = 32u32.wrapping_sub(self.width.into());
        if self.signed {
            (top as i32).wrapping_shr(down) as u32
        } else {
            top.wrapping_shr(down)
        }
    }

    /// Moves the low bits of `value` into the field.
    #[inline(always)]
    pub fn place(self, value: u32) -> u32 {
        Self { offset: 0, ..self }
            .extract(value)
            .wrapping_shl(self.offset.into())
    }

    pub fn mask(self) -> u32 {
        Self {
            signed: false,
            ..self
        }
        .place(u32::MAX)
    }
}

pub struct ScalarInstruction {
    pub function: ScalarKernel,
    pub sources: [Operand; 2],
    pub destination: u8,
    pub target: ScalarTarget,
    /// The format of the sources, if it compares them as numbers.
    pub compares: Option<Format>,
}

/// Where a scalar result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarTarget {
    Destination,
    /// To EXEC, whose old value goes to the destination.
    SavedExec,
    /// To both EXEC and the destination.
    Exec,
}

/// Instructions on a wave's own state, or on what surrounds it.
#[derive(Clone, Copy, Debug)]
pub enum State {
    GetRegister {
        destination: u8,
        register: HardwareRegister,
        field: Field,
    },
    SetMode {
        value: Operand,
        field: Field,
    },
    /// Changes the index and the choice of operands that it applies to, and turns indexing on or off.
    Indexing {
        index: Option<Operand>,
        operands: Option<u8>,
        enable: Option<bool>,
    },
    /// A scalar move, with M0 added to the number of the source or of the destination.
    MoveRelative {
        destination: u8,
        source: Operand,
        words: u8,
        index_source: bool,
    },
    ReadClock {
        destination: u8,
        words: u8,
        realtime: bool,
    },
    Interrupt,
    /// Waits for earlier memory accesses.
    Wait,
    /// Writes back or invalidates a data cache.
    Fence(CacheControl),
}

#[derive(Clone, Copy, Debug)]
pub enum HardwareRegister {
    Mode,
    /// Where on the chip the wave runs.
    Placement,
    /// The top 16 bits of each aperture.
    MemoryBases,
    /// The low 20 bits of the shader clock.
    Cycles,
}

/// Instructions that end a run of straight-line code.
#[derive(Clone, Copy, Debug)]
pub enum Control {
    Branch {
        condition: Condition,
        target: u64,
    },
    /// Jumps, leaving the address of the next instruction in `link`.
    Call {
        target: Operand,
        link: Option<u8>,
    },
    Barrier,
    Sleep,
    Trap(u8),
    End,
}

/// Loads consecutive scalar registers.
#[derive(Clone, Copy, Debug)]
pub struct ScalarMemory {
    pub destination: u8,
    pub words: u8,
    /// An address, or with `buffer` a descriptor.
    pub base: u8,
    pub buffer: bool,
    pub register_offset: Operand,
    pub offset: i32,
}

/// A store of the registers that `place` would load, or an atomic operation with them.
#[derive(Clone, Copy, Debug)]
pub struct ScalarUpdate {
    pub place: ScalarMemory,
    pub transfer: Transfer,
    pub returns: bool,
}

/// Adds `step` for each active lane to the word of LDS at M0 plus `offset`. All get its old value.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub destination: u16,
    pub offset: u32,
    pub step: i32,
    pub add: Update,
}

pub struct VectorInstruction {
    pub kernel: Box<dyn Kernel>,
    pub variant: Option<Variant>,
    pub operands: VectorOperands,
    pub permutation: Option<Box<Permutation>>,
    /// The bits of the mode register that matter to this instruction.
    pub mode_bits: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct VectorOperands {
    pub sources: [Source; 4],
    pub destination: Destination,
    /// The registers for a comparison's or a carry's lane mask.
    pub mask_destination: Option<u8>,
    pub writes_exec: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub operand: Operand,
    pub format: Format,
    /// Whether the operation cannot take the operand's bits as they are.
    pub modified: bool,
    pub field: Field,
    /// For a pair of halves: whether the low and the high one are taken from the register's high half.
    pub halves: [bool; 2],
    /// Sign bits to clear, then sign bits to flip, in the value's top word.
    pub abs: u32,
    pub neg: u32,
    pub flush: bool,
}

impl Source {
    pub const IN_ORDER: [bool; 2] = [false, true];
    pub const UNUSED: Self = Self::new(Operand::Vector(0), Format::None);

    pub const fn new(operand: Operand, format: Format) -> Self {
        Self {
            operand,
            format,
            modified: matches!(format, Format::F16),
            field: Field::WHOLE,
            halves: Self::IN_ORDER,
            abs: 0,
            neg: 0,
            flush: false,
        }
    }

    pub fn select(&mut self, field: Field) {
        self.field = field;
        self.modified |= field.width < 32;
    }

    pub fn set_signs(&mut self, abs: bool, neg: bool) {
        let signs = match self.format {
            Format::B16 | Format::Bf16 => 0x8000,
            Format::F16Pair | Format::Bf16Pair => 0x8000_8000,
            _ => 0x8000_0000,
        };
        (self.abs, self.neg) = (u32::from(abs) * signs, u32::from(neg) * signs);
        self.modified |= abs || neg;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Destination {
    pub row: u16,
    pub format: Format,
    /// Whether the result cannot be stored as it is.
    pub modified: bool,
    pub field: Field,
    /// Whether the bits outside the field keep their value.
    pub preserve: bool,
    /// Whether a floating-point result is limited to 0..=1.
    pub clamp: bool,
    /// A factor for a floating-point result, which only some modes honour.
    pub scale: f32,
    /// How a half is rounded, if not to the nearest.
    pub round: Option<Round>,
    pub flush: bool,
}

impl Destination {
    pub fn new(row: u16, format: Format) -> Self {
        Self {
            row,
            format,
            modified: format == Format::F16,
            field: Field::WHOLE,
            preserve: false,
            clamp: false,
            scale: 1.0,
            round: None,
            flush: false,
        }
    }

    pub fn select(&mut self, field: Field, preserve: bool) {
        (self.field, self.preserve) = (field, preserve);
        self.modified |= field.width < 32;
    }
}

/// Data-parallel primitives (DPP): the first source comes from other lanes.
pub struct Permutation {
    /// The lane that each lane reads, or [`Self::NO_LANE`].
    pub from: [u8; LANES],
    /// The lanes that may write.
    pub enabled: u64,
    /// Whether a lane with no active source reads 0. Otherwise it does not write.
    pub zero_fill: bool,
    /// Whether an inactive lane serves as a source too.
    pub reads_inactive: bool,
}

impl Permutation {
    pub const NO_LANE: u8 = LANES as u8;
}

/// The exchanges between lanes that are common enough for steps of their own.
pub enum Gather {
    /// Each lane reads the lane whose number times 4 is its address, among its `span` neighbours.
    Pull {
        destination: u16,
        address: u16,
        offset: u32,
        data: u16,
        span: u8,
    },
    Swizzle {
        destination: u16,
        data: u16,
        from: Box<[u8; LANES]>,
    },
}

pub enum CrossLane {
    /// Reads a lane, or with `None` the first active one.
    Read {
        destination: u8,
        source: u16,
        lane: Option<Operand>,
    },
    Write {
        destination: u16,
        value: Operand,
        lane: Operand,
    },
    Swap(u16, u16),
    /// Each lane writes to the lane that it would [pull](Gather::Pull) from.
    Push {
        destination: u16,
        address: u16,
        offset: u32,
        data: u16,
        span: u8,
    },
    /// Each lane chooses one of a row of 16 with four bits of `selectors`. The flags are as in a
    /// [`Permutation`].
    Select {
        destination: u16,
        data: u16,
        selectors: [Operand; 2],
        other_row: bool,
        reads_inactive: bool,
        zero_fill: bool,
    },
    /// Each lane reads the same lane of the other half of the wave. In wave32 nothing happens.
    OtherHalf {
        destination: u16,
        data: u16,
    },
    /// A move, with parts of M0 added to the numbers of the registers.
    MoveRelative {
        destination: u16,
        source: Operand,
        source_index: Option<Field>,
        destination_index: Option<Field>,
    },
}

/// Sets up one of the barriers between workgroups, or waits at it.
#[derive(Clone, Copy)]
pub struct GwsInstruction {
    pub waits: bool,
    /// The register with the number of members, less one.
    pub count: u16,
    /// Added to the barrier's number in M0.
    pub offset: u32,
}

/// `destination = a * b + addend`, on matrices that are spread over the lanes.
pub struct MatrixInstruction {
    pub op: MatrixOp,
    pub destination: u16,
    pub factors: [Factor; 2],
    pub addend: Operand,
    /// The addend's modifiers.
    pub abs: bool,
    pub neg: bool,
    pub sparsity: Option<Sparsity>,
}

#[derive(Default)]
pub struct Factor {
    pub first: u16,
    /// Sign bits to flip in each register, or in the top one of a double.
    pub flip: u32,
    /// The lane that each lane reads, if not itself.
    pub lanes: Option<[u8; LANES]>,
}

/// The register that tells which elements of A are present, from bit `shift` on.
#[derive(Clone, Copy)]
pub struct Sparsity {
    pub row: u16,
    pub shift: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryInstruction {
    pub address: Address,
    pub transfer: Transfer,
    /// Bytes for each lane.
    pub size: u8,
    /// The registers that are sent to memory.
    pub data: [u16; 4],
    /// The first register that gets a loaded value, or an atomic operation's old one.
    pub destination: Option<u16>,
    /// For less than a word: whether a load extends the sign, and the register's bits that it uses.
    pub signed: bool,
    pub field: Field,
    /// Whether a load leaves the bits outside the field alone.
    pub preserve: bool,
    /// Whether this may be an atomic load, which must not pass earlier stores.
    pub coherent: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Address {
    /// An offset in LDS.
    Shared { vector: u16, offset: u32 },
    /// An offset in LDS, plus the low half of M0, plus four times the lane's number.
    SharedByLane { offset: u32 },
    /// A 64-bit address, which may lie in an aperture.
    Flat { vector: u16, offset: i32 },
    /// A 64-bit `vector`, or a 64-bit `scalar` plus a 32-bit `vector`.
    Global {
        scalar: Option<u8>,
        vector: u16,
        offset: i32,
    },
    /// An offset in the lane's scratch.
    Private {
        scalar: Option<u8>,
        vector: Option<u16>,
        offset: i32,
    },
    Buffer {
        descriptor: u8,
        index: Option<u16>,
        vector: Option<u16>,
        scalar: Operand,
        offset: u32,
        /// Whether the descriptor is gfx11's, which says itself how its bounds are checked.
        selects_bounds: bool,
    },
}
