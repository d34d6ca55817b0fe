//! Turns machine code into [`Instruction`]s.
//!
//! `gfx9` and `gfx11` know where their fields lie, and the other modules what they share. A decoder
//! gives `None` for bits that are no instruction, and [`Operation::Unsupported`] for an instruction
//! that it can only name. It lists every register that the instruction uses, since a wave's
//! registers are allocated by that. What it makes serves waves of either size.

mod gfx11;
mod gfx9;
mod image;
mod lane_patterns;
mod lds;
mod listing;
mod memory;
mod operands;
mod packed;
mod scalar;
mod vector;

use crate::Arch;
use crate::instruction::{Instruction, Operation};
use listing::Listing;

/// The length of the longest encoding.
pub const MAX_WORDS: usize = 3;

pub struct Decoded {
    pub instruction: Instruction,
    pub listing: Listing,
}

/// Decodes the instruction at address `pc`. Any words decode, at worst as one unsupported word.
pub fn decode(arch: Arch, words: [u32; MAX_WORDS], pc: u64) -> Decoded {
    let mut reader = Reader {
        arch,
        words,
        len: 1,
        pc,
        listing: Listing::default(),
    };
    let operation = match arch {
        Arch::Gfx90a | Arch::Gfx942 => gfx9::decode(&mut reader),
        Arch::Gfx1100 => gfx11::decode(&mut reader),
    };
    let (operation, len, listing) = match operation {
        Some(operation) => (operation, reader.len, reader.listing),
        None => (Operation::Unsupported, 1, Listing::word(words[0])),
    };
    Decoded {
        instruction: Instruction {
            operation,
            len: 4 * len,
        },
        listing,
    }
}

/// One instruction, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disassembly {
    /// The mnemonic, the operands and any offsets; other modifiers are left out. What is not an
    /// instruction reads `.long` and its first word. gfx1100's lane masks are shown as in wave32.
    pub text: String,
    /// The encoding's length in bytes.
    pub len: usize,
    /// Whether this crate can execute it.
    pub executable: bool,
}

/// Describes the first instruction of `code`, unless `code` ends before the instruction does.
pub fn disassemble(arch: Arch, code: &[u8]) -> Option<Disassembly> {
    let words = std::array::from_fn(|word| {
        code.as_chunks()
            .0
            .get(word)
            .copied()
            .map_or(0, u32::from_le_bytes)
    });
    let Decoded {
        instruction,
        listing,
    } = decode(arch, words, 0);
    let (len, executable) = (
        instruction.len.into(),
        !matches!(instruction.operation, Operation::Unsupported),
    );
    (len <= code.len()).then(|| Disassembly {
        text: listing.to_string(),
        len,
        executable,
    })
}

/// Mnemonics with consecutive opcodes, each run after the opcode of its first. A mnemonic that is
/// not the name of its operation is followed by `=` and that name.
struct Table(&'static [(u32, &'static str)]);

impl Table {
    /// The mnemonic and the operation's name.
    fn entry(&self, opcode: u32) -> Option<(&'static str, &'static str)> {
        let (first, names) = self.0.iter().rfind(|(first, _)| *first <= opcode)?;
        let entry = names.split(' ').nth((opcode - first) as usize)?;
        Some(entry.split_once('=').unwrap_or((entry, entry)))
    }
}

/// The instruction that is being decoded.
struct Reader {
    arch: Arch,
    words: [u32; MAX_WORDS],
    /// How many of the words belong to it.
    len: u8,
    pc: u64,
    listing: Listing,
}

impl Reader {
    /// `width` bits from bit `low` on. Bits 32 and up are those of the later words.
    fn bits(&mut self, low: u32, width: u32) -> u32 {
        let word = low / 32;
        self.len = self.len.max(word as u8 + 1);
        self.words[word as usize] >> (low % 32) & u32::MAX >> (32 - width)
    }

    fn signed_bits(&mut self, low: u32, width: u32) -> i32 {
        (self.bits(low, width) << (32 - width)) as i32 >> (32 - width)
    }

    fn flag(&mut self, bit: u32) -> bool {
        self.bits(bit, 1) != 0
    }

    /// Looks up the opcode, starts the listing with its mnemonic, and gives its operation's name.
    fn mnemonic(&mut self, table: &Table, low: u32, width: u32) -> Option<&'static str> {
        let opcode = self.bits(low, width);
        self.look_up(table, opcode)
    }

    /// [`mnemonic`](Self::mnemonic) for an opcode that has been read.
    fn look_up(&mut self, table: &Table, opcode: u32) -> Option<&'static str> {
        let (mnemonic, operation) = table.entry(opcode)?;
        self.listing.mnemonic = mnemonic.into();
        Some(operation)
    }

    /// For an encoding of two words, where no field of the second may be read.
    fn take_second_word(&mut self) {
        self.bits(32, 32);
    }

    /// An instruction of two words that is only named.
    fn unsupported_pair(&mut self) -> Operation {
        self.take_second_word();
        Operation::Unsupported
    }
}
