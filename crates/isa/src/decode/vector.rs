//! Vector ALU instructions, from the fields that their encodings have in common.

use super::operands::{FIRST_VECTOR, LITERAL};
use super::{Reader, lane_patterns};
use crate::instruction::{
    CrossLane, Destination, Field, Operand, Operation, Permutation, Source, VectorInstruction,
    VectorOperands, register,
};
use crate::ops::vector::{Format, Implicit, VectorOp};
use crate::wave::mode;

/// The source code that announces a DPP word.
pub const DPP: u32 = 250;

/// What the encodings have in common, before the operation gives the operands their formats.
#[derive(Default)]
pub struct Fields {
    pub destination: u32,
    pub mask_destination: u32,
    pub sources: [SourceFields; 3],
    /// The destination's part, and whether the rest of it is preserved.
    pub part: Option<(Field, bool)>,
    pub clamp: bool,
    pub output_modifier: u32,
    pub permutation: Option<Box<Permutation>>,
}

#[derive(Clone, Copy, Default)]
pub struct SourceFields {
    pub code: u32,
    pub part: Option<Field>,
    pub abs: bool,
    pub neg: bool,
}

impl Fields {
    /// The fields of VOP1, VOP2 and VOPC.
    pub fn short(r: &mut Reader) -> Self {
        let vcc = register::VCC.into();
        let codes = [r.bits(0, 9), FIRST_VECTOR + r.bits(9, 8), vcc];
        Self {
            destination: r.bits(17, 8),
            mask_destination: vcc,
            sources: codes.map(SourceFields::plain),
            ..Self::default()
        }
    }

    /// The fields of VOP3, but for `op_sel`. The mask goes where a comparison's does.
    pub fn long(r: &mut Reader) -> Self {
        Self {
            destination: r.bits(0, 8),
            mask_destination: r.bits(0, 7),
            sources: [0, 1, 2].map(|n| SourceFields {
                code: r.bits(32 + 9 * n, 9),
                part: None,
                abs: r.flag(8 + n),
                neg: r.flag(61 + n),
            }),
            clamp: r.flag(15),
            output_modifier: r.bits(59, 2),
            ..Self::default()
        }
    }

    pub fn codes(&self) -> [u32; 3] {
        self.sources.map(|source| source.code)
    }

    /// In VOP3 with a value and a mask, the mask's register takes the place of `abs` and `op_sel`.
    pub fn read_mask_destination(&mut self, r: &mut Reader) {
        self.mask_destination = r.bits(8, 7);
        self.sources
            .iter_mut()
            .for_each(|source| source.abs = false);
    }

    /// Reads the DPP word at bit `at`. It has the sources' signs only if it is the second word.
    pub fn read_dpp(&mut self, r: &mut Reader, at: u32) -> Option<()> {
        self.sources[0].code = FIRST_VECTOR + r.bits(at, 8);
        if at == 32 {
            for (source, at) in self.sources.iter_mut().zip([52, 54]) {
                (source.neg, source.abs) = (r.flag(at), r.flag(at + 1));
            }
        }
        let (banks, rows) = (r.bits(at + 24, 4), r.bits(at + 28, 4));
        let enabled = (0..64)
            .map(|lane| u64::from(rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) << lane)
            .sum();
        self.permutation = Some(Box::new(Permutation {
            from: lane_patterns::dpp(r.arch, r.bits(at + 8, 9))?,
            enabled,
            zero_fill: r.flag(at + 19),
            reads_inactive: !r.arch.is_gfx9() && r.flag(at + 18),
        }));
        Some(())
    }

    /// Gives `v_madmk_f32` and its like their literal. Returns the name of the operation to use.
    pub fn place_literal<'a>(&mut self, name: &'a str) -> Option<&'a str> {
        let operation = match name {
            "v_madmk_f16" | "v_madak_f16" => "v_mad_f16",
            "v_madmk_f32" | "v_madak_f32" => "v_mad_f32",
            "v_fmamk_f16" | "v_fmaak_f16" => "v_fma_f16",
            "v_fmamk_f32" | "v_fmaak_f32" => "v_fma_f32",
            _ => return Some(name),
        };
        self.sources[2].code = LITERAL;
        if name.contains("mk_") {
            self.sources.swap(1, 2);
        }
        // SDWA and DPP need the literal's place.
        (self.part.is_none() && self.permutation.is_none()).then_some(operation)
    }
}

impl SourceFields {
    pub fn plain(code: u32) -> Self {
        Self {
            code,
            ..Self::default()
        }
    }
}

/// Starts the listing of a comparison, and gives its operation.
pub fn comparison(
    r: &mut Reader,
    predicate: &str,
    kind: &str,
    writes_exec: bool,
) -> Option<VectorOp> {
    let stem = if writes_exec { "cmpx" } else { "cmp" };
    let spelling = if predicate == "tru" && !r.arch.is_gfx9() {
        "t"
    } else {
        predicate
    };
    r.listing.mnemonic = format!("v_{stem}_{spelling}_{kind}").into();
    VectorOp::find(&format!("v_cmp_{predicate}_{kind}"))
}

/// Any instruction but a comparison.
pub fn any(r: &mut Reader, name: &str, fields: Fields) -> Option<Operation> {
    let codes @ [first, second, _] = fields.codes();
    Some(match name {
        "v_nop" | "v_clrexcp" | "v_pipeflush" => Operation::Nothing,
        "v_readfirstlane_b32" | "v_readlane_b32" => {
            let (destination, source) = (
                r.scalar_register(fields.destination & 0x7f, 1),
                r.vector_source(first, 1, false)?,
            );
            let lane = if name == "v_readlane_b32" {
                Some(r.scalar_source(second)?)
            } else {
                None
            };
            Operation::CrossLane(CrossLane::Read {
                destination,
                source,
                lane,
            })
        }
        "v_writelane_b32" => {
            let destination = r.vector_register(fields.destination, 1, false)?;
            Operation::CrossLane(CrossLane::Write {
                destination,
                value: r.scalar_source(first)?,
                lane: r.scalar_source(second)?,
            })
        }
        "v_swap_b32" => Operation::CrossLane(CrossLane::Swap(
            r.vector_register(fields.destination, 1, false)?,
            r.vector_source(first, 1, false)?,
        )),
        "v_accvgpr_mov_b32" => Operation::Vector(copy(
            r.vector_register(fields.destination, 1, true)?,
            Operand::Vector(r.vector_source(first, 1, true)?),
        )?),
        "v_mqsad_u32_u8" if !fields.clamp => four_sums(r, &fields)?,
        "v_pk_fmac_f16" => super::packed::accumulate(r, fields)?,
        _ => match find(name, fields.clamp) {
            Some(op) => Operation::Vector(build(r, op, fields)?),
            None => r.unsupported_with(codes),
        },
    })
}

/// `v_mqsad_u32_u8`, two words of its result at a time.
fn four_sums(r: &mut Reader, fields: &Fields) -> Option<Operation> {
    let [a, b, c] = fields.codes();
    let row = r.vector_register(fields.destination, 4, false)?;
    let (a, b) = (r.source(a, Format::B64)?, r.source(b, Format::B32)?);
    let sums = r.vector_source(c, 4, false)?;
    let half = |name, at| {
        let sources = [
            Source::new(a, Format::B64),
            Source::new(b, Format::B32),
            Source::new(Operand::Vector(sums + at), Format::B64),
            Source::UNUSED,
        ];
        let destination = Destination::new(row + at, Format::B64);
        Some(instruction(VectorOp::find(name)?, sources, destination))
    };
    let halves = [half("v_mqsad_low", 0)?, half("v_mqsad_high", 2)?];
    Some(Operation::VectorPair(Box::new(halves)))
}

/// The operation, which for integer arithmetic depends on the clamp bit.
pub fn find(name: &str, clamp: bool) -> Option<VectorOp> {
    let op = VectorOp::find(name)?;
    // Conversions always saturate, and for the other operations on floats the bit means nothing.
    let is_float = op.result.is_float() || op.sources[0].is_float();
    if clamp && !is_float {
        VectorOp::find_saturating(name)
    } else {
        Some(op)
    }
}

pub fn copy(destination: u16, source: Operand) -> Option<VectorInstruction> {
    let sources = [
        Source::new(source, Format::B32),
        Source::UNUSED,
        Source::UNUSED,
        Source::UNUSED,
    ];
    Some(instruction(
        VectorOp::find("v_mov_b32")?,
        sources,
        Destination::new(destination, Format::B32),
    ))
}

pub fn instruction(
    op: VectorOp,
    sources: [Source; 4],
    destination: Destination,
) -> VectorInstruction {
    let formats = sources
        .iter()
        .map(|source| source.format)
        .chain([destination.format]);
    let float_bits = if op.ignores_mode {
        0
    } else {
        formats.fold(0, |bits, format| bits | format.mode_bits())
    };
    let operands = VectorOperands {
        sources,
        destination,
        mask_destination: None,
        writes_exec: false,
    };
    VectorInstruction {
        kernel: op.kernel,
        variant: op.variant,
        operands,
        permutation: None,
        mode_bits: mode::INDEXING | float_bits,
    }
}

/// Decodes and lists the operands of `op`.
pub fn build(r: &mut Reader, op: VectorOp, fields: Fields) -> Option<VectorInstruction> {
    let mut destination = Destination::new(
        r.vector_register(fields.destination, op.result.words(), false)?,
        op.result,
    );
    if let Some((field, preserve)) = fields.part.filter(|_| op.result.words() == 1) {
        destination.select(field, preserve);
    }
    if op.result.is_float() {
        (destination.clamp, destination.scale) = (
            fields.clamp,
            [1.0, 2.0, 4.0, 0.5][fields.output_modifier as usize],
        );
        destination.modified |= fields.clamp || fields.output_modifier != 0;
    }
    let mask_destination = op
        .has_flag
        .then(|| r.scalar_register(fields.mask_destination, r.listed_words(Format::Mask)));

    let mut sources = [Source::UNUSED; 4];
    let explicit = op.arity() - usize::from(op.implicit.is_some());
    for ((source, fields), format) in sources
        .iter_mut()
        .zip(fields.sources)
        .zip(op.sources)
        .take(explicit)
    {
        *source = Source::new(r.source(fields.code, format)?, format);
        if format != Format::Mask {
            source.select(
                fields
                    .part
                    .filter(|_| format.words() == 1)
                    .unwrap_or(Field::WHOLE),
            );
            source.set_signs(fields.abs, fields.neg);
        } else if fields.code >= FIRST_VECTOR {
            return None;
        }
    }
    if let Some(implicit) = op.implicit {
        let operand = match implicit {
            Implicit::Destination => Operand::Vector(destination.row),
            Implicit::Vcc => Operand::Scalar(register::VCC),
            Implicit::LaneIndex => Operand::LaneIndex,
        };
        sources[explicit] = Source::new(operand, op.sources[explicit]);
        if implicit == Implicit::Destination && destination.preserve {
            sources[explicit].select(destination.field);
        }
    }
    let mut instruction = instruction(op, sources, destination);
    instruction.operands.mask_destination = mask_destination;
    instruction.permutation = fields.permutation;
    Some(instruction)
}
