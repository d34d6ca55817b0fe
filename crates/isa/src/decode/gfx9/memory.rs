//! The vector memory encodings.

use super::{gfx90a, lane_patterns};
use crate::CacheControl;
use crate::decode::Reader;
use crate::instruction::{Address, CrossLane, Field, MemoryInstruction, Operand, Operation, State};
use crate::memory::Transfer;
use crate::ops::atomic::AtomicOp;
use crate::ops::vector::Format;

/// The scalar address field's way to say that there is none.
const NO_SCALAR: u32 = 0x7f;

/// What an instruction does at its address.
#[derive(Clone, Copy)]
struct Shape {
    transfer: Transfer,
    size: u8,
    signed: bool,
    field: Field,
    /// How many values of `size` bytes it sends to memory.
    operands: u8,
}

impl Shape {
    /// A load or a store of a type such as `sbyte`, `dwordx2` or `u8_d16_hi`.
    fn plain(store: bool, kind: &str) -> Option<Self> {
        // With ECC on, as it is on gfx90a, a 16-bit load clears the register's other half.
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
        })
    }

    /// The shape of a name in [`gfx90a::MEMORY`].
    fn of_memory(name: &str) -> Option<Self> {
        match name.split_once('_')? {
            ("load", kind) => Self::plain(false, kind),
            ("store", kind) => Self::plain(true, kind),
            ("atomic", "add_f32") => Self::atomic("flushing_add_f32"),
            ("atomic", operation) => Self::atomic(operation),
            _ => None,
        }
    }

    /// The shape of an LDS instruction, from the first and the last part of its name.
    fn of_lds(stem: &str, kind: &str) -> Option<Self> {
        let operation = match (stem, kind) {
            ("read", _) => return Self::plain(false, kind),
            ("write", _) => return Self::plain(true, kind),
            (_, "f32" | "f64") => return Self::atomic(&format!("{stem}_{kind}")),
            ("wrxchg", _) => "swap".to_owned(),
            ("min" | "max", "i32" | "i64") => format!("s{stem}"),
            ("min" | "max", _) => format!("u{stem}"),
            _ => stem.to_owned(),
        };
        Self::atomic(&if kind.ends_with("64") {
            operation + "_x2"
        } else {
            operation
        })
    }

    fn words(self) -> u8 {
        self.size.div_ceil(4)
    }

    fn is_load(self) -> bool {
        matches!(self.transfer, Transfer::Load)
    }

    /// Whether there is a destination, given the instruction's `glc` bit.
    fn returns(self, glc: bool) -> bool {
        self.is_load() || glc && matches!(self.transfer, Transfer::Atomic(_))
    }

    /// `data` has the first register of each operand.
    fn at(
        self,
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
            coherent,
        }
    }

    /// The operands' first registers, where they follow one another.
    fn consecutive(self, first: u16) -> [u16; 2] {
        [first, first + u16::from(self.words())]
    }
}

pub fn flat(r: &mut Reader) -> Option<Operation> {
    let (name, segment) = (r.mnemonic(&gfx90a::MEMORY, 18, 7)?, r.bits(14, 2));
    let prefix = match segment {
        0 if !matches!(name, "atomic_add_f32" | "atomic_pk_add_f16") => "flat",
        1 if !name.starts_with("atomic") => "scratch",
        2 => "global",
        _ => return None,
    };
    r.listing.mnemonic = format!("{prefix}_{name}").into();
    if r.flag(13) {
        // The data goes to LDS.
        return Some(r.unsupported_pair());
    }
    let (shape, glc, accumulator) = (Shape::of_memory(name)?, r.flag(16), r.flag(55));
    let destination = if shape.returns(glc) {
        Some(r.vector_field(56, shape.words(), accumulator)?)
    } else {
        None
    };
    let scalar = Some(r.bits(48, 7)).filter(|&first| first != NO_SCALAR && prefix != "flat");
    let address_words = if prefix == "scratch" { 1 } else { 2 };
    let vector_words = address_words - u8::from(scalar.is_some());
    if vector_words == 0 {
        r.listing.text("off");
    }
    let vector = r.vector_field(32, vector_words, false)?;
    let data = r.vector_field(40, shape.operands * shape.words(), accumulator)?;
    let scalar = scalar.map(|first| r.scalar_register(first, address_words));
    if scalar.is_none() && prefix != "flat" {
        r.listing.text("off");
    }
    let offset = if prefix == "flat" {
        r.bits(0, 12) as i32
    } else {
        r.signed_bits(0, 13)
    };
    r.listing.offset("offset", offset);
    let address = match prefix {
        "flat" => Address::Flat { vector, offset },
        "scratch" => Address::Private {
            base: scalar.map_or(Operand::Vector(vector), Operand::Scalar),
            offset,
        },
        _ => Address::Global {
            scalar,
            vector,
            offset,
        },
    };
    Some(Operation::Memory(shape.at(
        address,
        shape.consecutive(data),
        destination,
        glc,
    )))
}

pub fn mubuf(r: &mut Reader) -> Option<Operation> {
    let name = r
        .mnemonic(&gfx90a::MEMORY, 18, 7)
        .or_else(|| r.mnemonic(&gfx90a::BUFFER, 18, 7))?;
    r.listing.mnemonic = format!("buffer_{name}").into();
    let (glc, accumulator, to_lds) = (r.flag(14), r.flag(55), r.flag(16));
    let control = match name {
        "wbl2" => Some(CacheControl::WriteBackL2),
        "invl2" => Some(CacheControl::InvalidateL2),
        "wbinvl1" | "wbinvl1_vol" => Some(CacheControl::Local),
        _ => None,
    };
    if let Some(control) = control {
        return Some(Operation::State(State::Fence(control)));
    }
    if to_lds {
        return Some(Operation::Unsupported);
    }
    let Some(shape) = Shape::of_memory(name) else {
        return super::image::formatted(r, name, None);
    };
    let data = r.vector_field(40, shape.operands.max(1) * shape.words(), accumulator)?;
    Some(Operation::Memory(shape.at(
        buffer_address(r)?,
        shape.consecutive(data),
        shape.returns(glc).then_some(data),
        glc,
    )))
}

/// Decodes and lists the operands of MUBUF and MTBUF that follow the data.
pub fn buffer_address(r: &mut Reader) -> Option<Address> {
    let (has_offset, has_index) = (r.flag(12), r.flag(13));
    if !has_offset && !has_index {
        r.listing.text("off");
    }
    let first = r.vector_field(32, u8::from(has_offset) + u8::from(has_index), false)?;
    let descriptor = 4 * r.bits(48, 5);
    let address = Address::Buffer {
        descriptor: r.scalar_register(descriptor, 4),
        index: has_index.then_some(first),
        vector: has_offset.then_some(first + u16::from(has_index)),
        scalar: r.source_field(56, 8, Format::B32)?,
        offset: r.bits(0, 12),
    };
    let offset = r.bits(0, 12);
    r.listing.offset("offset", offset);
    Some(address)
}

pub fn ds(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx90a::DS, 17, 8)?;
    let (accumulator, offset) = (r.flag(25), r.bits(0, 16));
    let unsupported = r.unsupported_pair();
    match name {
        "ds_gws_init" | "ds_gws_barrier" if r.flag(16) => {
            let count = r.vector_field(32, 1, accumulator)?;
            r.listing.offset("offset", offset);
            return Some(Operation::Gws(crate::instruction::GwsInstruction {
                waits: name == "ds_gws_barrier",
                count,
                offset,
            }));
        }
        // The global data share.
        _ if r.flag(16) => return Some(unsupported),
        "ds_nop" => return Some(Operation::Nothing),
        "ds_swizzle_b32" => {
            let (destination, data) = (
                r.vector_field(56, 1, accumulator)?,
                r.vector_field(32, 1, false)?,
            );
            r.listing.offset("offset", offset);
            let from = Box::new(lane_patterns::swizzle(offset));
            return Some(Operation::CrossLane(CrossLane::Swizzle {
                destination,
                data,
                from,
            }));
        }
        "ds_permute_b32" | "ds_bpermute_b32" => {
            let (destination, address) = (
                r.vector_field(56, 1, accumulator)?,
                r.vector_field(32, 1, false)?,
            );
            let data = r.vector_field(40, 1, accumulator)?;
            r.listing.offset("offset", offset);
            return Some(Operation::CrossLane(match name {
                "ds_permute_b32" => CrossLane::Push {
                    destination,
                    address,
                    offset,
                    data,
                },
                _ => CrossLane::Pull {
                    destination,
                    address,
                    offset,
                    data,
                },
            }));
        }
        _ => {}
    }

    let (stem, kind) = name[3..].split_once('_').unwrap_or_default();
    let (returns, kind) = kind
        .strip_prefix("rtn_")
        .map_or((stem.starts_with("read"), kind), |kind| (true, kind));
    // An instruction with two addresses counts its offsets in elements, or in 64 of them.
    let (stem, step) = match stem.split_once('2') {
        Some((stem, "")) => (stem, Some(1)),
        Some((stem, _)) => (stem, Some(64)),
        None => (stem, None),
    };
    let Some(shape) = Shape::of_lds(stem, kind) else {
        return Some(unsupported);
    };
    let (words, accesses) = (shape.words(), if step.is_some() { 2 } else { 1 });
    let destination = if returns {
        Some(r.vector_field(56, words * accesses, accumulator)?)
    } else {
        None
    };
    let vector = r.vector_field(32, 1, false)?;
    let mut data = [0; 2];
    for (first, low) in data
        .iter_mut()
        .zip([40, 48])
        .take((shape.operands * accesses).into())
    {
        *first = r.vector_field(low, words, accumulator)?;
    }
    let Some(step) = step else {
        r.listing.offset("offset", offset);
        return Some(Operation::Memory(shape.at(
            Address::Shared { vector, offset },
            data,
            destination,
            false,
        )));
    };
    Some(Operation::MemoryPair(Box::new(
        [(0, "offset0"), (1, "offset1")].map(|(n, label)| {
            let offset = r.bits(8 * u32::from(n), 8);
            r.listing.offset(label, offset);
            let address = Address::Shared {
                vector,
                offset: offset * step * u32::from(shape.size),
            };
            shape.at(
                address,
                [data[usize::from(n)]; 2],
                destination.map(|first| first + u16::from(n * words)),
                false,
            )
        }),
    )))
}
