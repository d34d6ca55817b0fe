//! Vector memory instructions, from the fields that their encodings have in common.

use super::Reader;
use crate::Arch;
use crate::instruction::{Address, Field, MemoryInstruction, Operation};
use crate::memory::Transfer;
use crate::ops::atomic::AtomicOp;
use crate::ops::vector::Format;

/// What an instruction does at its address.
#[derive(Clone, Copy)]
pub struct Shape {
    transfer: Transfer,
    pub size: u8,
    signed: bool,
    field: Field,
    /// How many values of `size` bytes it sends to memory.
    pub operands: u8,
    /// Whether a load goes to LDS instead of registers.
    to_lds: bool,
}

impl Shape {
    /// A load or a store of a type such as `sbyte`, `dwordx2` or `u8_d16_hi`.
    pub fn plain(store: bool, kind: &str) -> Option<Self> {
        let (kind, field) = match kind.split_once('_') {
            None => (kind, Field::WHOLE),
            Some((kind, "d16")) => (kind, Field::half(false)),
            Some((kind, "d16_hi")) => (kind, Field::half(true)),
            Some(_) => return None,
        };
        let size = match kind {
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
            "dword" | "b32" => 4,
            "dwordx2" | "b64" => 8,
            "dwordx3" | "b96" => 12,
            "dwordx4" | "b128" => 16,
            _ => return None,
        };
        let signed = matches!(kind, "sbyte" | "sshort" | "i8" | "i16");
        Some(Self {
            transfer: if store {
                Transfer::Store
            } else {
                Transfer::Load
            },
            size,
            signed,
            field,
            operands: store.into(),
            to_lds: false,
        })
    }

    fn atomic(name: &str) -> Option<Self> {
        let AtomicOp {
            update,
            words,
            operands,
        } = AtomicOp::find(name)?;
        Some(Self {
            transfer: Transfer::Atomic(update),
            size: 4 * words,
            signed: false,
            field: Field::WHOLE,
            operands,
            to_lds: false,
        })
    }

    /// The shape of what follows `flat_`, `global_`, `scratch_` or `buffer_`.
    pub fn of_memory(name: &str) -> Option<Self> {
        match name.split_once('_')? {
            ("load", kind) => Self::plain(false, kind),
            ("store", kind) => Self::plain(true, kind),
            ("atomic", operation) => match operation.split_once('_') {
                Some((stem, kind @ ("b32" | "b64" | "i32" | "i64" | "u32" | "u64"))) => {
                    Self::typed(stem, kind)
                }
                _ => Self::atomic(operation),
            },
            _ => None,
        }
    }

    /// The shape of a name that ends in a type, as those of LDS instructions do.
    pub fn typed(stem: &str, kind: &str) -> Option<Self> {
        let operation = match (stem, kind) {
            ("read", _) => return Self::plain(false, kind),
            ("write", _) => return Self::plain(true, kind),
            (_, "f32" | "f64") => return Self::atomic(&format!("{stem}_{kind}")),
            ("pkadd", _) => return Self::atomic(&format!("pk_add_{kind}")),
            ("wrxchg", _) => "swap".to_owned(),
            ("min" | "max", "i32" | "i64") => format!("s{stem}"),
            ("min" | "max", _) => format!("u{stem}"),
            (_, "b32" | "b64" | "u32" | "u64") => stem.to_owned(),
            _ => return None,
        };
        Self::atomic(&if kind.ends_with("64") {
            operation + "_x2"
        } else {
            operation
        })
    }

    /// The same load, to LDS. Only those of up to a word have that form.
    pub fn sent_to_lds(self) -> Option<Self> {
        (self.is_load() && self.size <= 4 && self.field == Field::WHOLE).then_some(Self {
            to_lds: true,
            ..self
        })
    }

    /// A load to LDS adds the instruction's `offset` on both sides.
    fn operation(self, access: MemoryInstruction, offset: u32) -> Operation {
        if self.to_lds {
            Operation::LoadToLds(access, offset)
        } else {
            Operation::Memory(access)
        }
    }

    pub fn words(self) -> u8 {
        self.size.div_ceil(4)
    }

    fn is_load(self) -> bool {
        matches!(self.transfer, Transfer::Load)
    }

    /// Whether there is a destination, given [`Policy::returns`].
    fn returns(self, asked: bool) -> bool {
        self.is_load() || asked && matches!(self.transfer, Transfer::Atomic(_))
    }

    /// `data` has the first register of each operand.
    pub fn at(
        self,
        r: &Reader,
        address: Address,
        data: [u16; 2],
        destination: Option<u16>,
        coherent: bool,
    ) -> MemoryInstruction {
        let Self {
            transfer,
            size,
            signed,
            field,
            operands,
            ..
        } = self;
        let mut rows = data
            .into_iter()
            .take(operands.into())
            .flat_map(|first| first..first + u16::from(self.words()));
        let data = std::array::from_fn(|_| rows.next().unwrap_or(0));
        MemoryInstruction {
            address,
            transfer,
            size,
            data,
            destination,
            signed,
            field,
            // With ECC on, as it is on gfx9 here, a 16-bit load clears the register's other half.
            preserve: field != Field::WHOLE && !r.arch.is_gfx9(),
            coherent,
        }
    }

    /// The operands' first registers, where they follow one another.
    fn consecutive(self, first: u16) -> [u16; 2] {
        [first, first + u16::from(self.words())]
    }
}

/// What an instruction's cache bits ask for. `glc` does both jobs, which gfx942 gives to `sc0` and `sc1`.
#[derive(Clone, Copy)]
pub struct Policy {
    /// Whether an atomic operation gives the old value.
    pub returns: bool,
    /// Whether a load goes past the compute unit's cache.
    pub coherent: bool,
}

/// The segment of a FLAT instruction, and the code of its scalar address register.
#[derive(Clone, Copy)]
pub enum Addressing {
    Flat,
    Global {
        scalar: Option<u32>,
    },
    Scratch {
        scalar: Option<u32>,
        has_vector: bool,
    },
}

pub fn flat(
    r: &mut Reader,
    shape: Shape,
    addressing: Addressing,
    policy: Policy,
    accumulator: bool,
) -> Option<Operation> {
    let destination = if shape.returns(policy.returns) && !shape.to_lds {
        Some(r.vector_field(56, shape.words(), accumulator)?)
    } else {
        None
    };
    let vector_words = match addressing {
        Addressing::Flat | Addressing::Global { scalar: None } => 2,
        Addressing::Global { .. } => 1,
        Addressing::Scratch { has_vector, .. } => has_vector.into(),
    };
    if vector_words == 0 {
        r.listing.text("off");
    }
    let vector = r.vector_field(32, vector_words, false)?;
    let data = r.vector_field(40, shape.operands * shape.words(), accumulator)?;
    let offset = match addressing {
        Addressing::Flat => r.bits(0, 12) as i32,
        _ => r.signed_bits(0, 13),
    };
    r.listing.offset("offset", offset);
    let mut register = |code: Option<u32>, words| {
        if code.is_none() {
            r.listing.text("off");
        }
        code.map(|code| r.scalar_register(code, words))
    };
    let address = match addressing {
        Addressing::Flat => Address::Flat { vector, offset },
        Addressing::Global { scalar } => Address::Global {
            scalar: register(scalar, 2),
            vector,
            offset,
        },
        Addressing::Scratch { scalar, has_vector } => Address::Private {
            scalar: register(scalar, 1),
            vector: has_vector.then_some(vector),
            offset,
        },
    };
    let access = shape.at(
        r,
        address,
        shape.consecutive(data),
        destination,
        policy.coherent,
    );
    Some(shape.operation(access, offset as u32))
}

pub fn buffer(r: &mut Reader, shape: Shape, accumulator: bool) -> Option<Operation> {
    let words = if shape.to_lds {
        0
    } else {
        shape.operands.max(1) * shape.words()
    };
    let data = r.vector_field(40, words, accumulator)?;
    let (address, coherent) = (buffer_address(r)?, is_coherent_buffer(r));
    let destination = shape.returns(r.flag(14)).then_some(data);
    let access = shape.at(r, address, shape.consecutive(data), destination, coherent);
    Some(shape.operation(access, r.bits(0, 12)))
}

/// [`Policy::coherent`] in MUBUF and MTBUF.
pub fn is_coherent_buffer(r: &mut Reader) -> bool {
    let is_typed = r.flag(27);
    r.flag(match r.arch {
        Arch::Gfx942 if is_typed => 53,
        Arch::Gfx942 => 15,
        Arch::Gfx90a | Arch::Gfx1100 => 14,
    })
}

/// Decodes and lists the operands of MUBUF and MTBUF that follow the data.
pub fn buffer_address(r: &mut Reader) -> Option<Address> {
    let at = if r.arch.is_gfx9() { 12 } else { 54 };
    let (has_offset, has_index) = (r.flag(at), r.flag(at + 1));
    if !has_offset && !has_index {
        r.listing.text("off");
    }
    let first = r.vector_field(32, u8::from(has_offset) + u8::from(has_index), false)?;
    let offset = r.bits(0, 12);
    let address = Address::Buffer {
        descriptor: r.descriptor(4),
        index: has_index.then_some(first),
        vector: has_offset.then_some(first + u16::from(has_index)),
        scalar: r.source_field(56, 8, Format::B32)?,
        offset,
        selects_bounds: !r.arch.is_gfx9(),
    };
    r.listing.offset("offset", offset);
    Some(address)
}
