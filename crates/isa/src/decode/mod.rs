//! Turns machine code into [`Instruction`]s.

mod gfx9;
mod image;
mod listing;

use crate::Arch;
use crate::instruction::{Instruction, Operation};
use listing::Listing;

/// The length of the longest encoding.
pub const MAX_WORDS: usize = 2;

pub struct Decoded {
    pub instruction: Instruction,
    pub listing: Listing,
}

/// Decodes the instruction at address `pc`. Any words decode, at worst as one unsupported word.
pub fn decode(arch: Arch, words: [u32; MAX_WORDS], pc: u64) -> Decoded {
    let mut reader = Reader {
        words,
        len: 1,
        pc,
        listing: Listing::default(),
    };
    let operation = match arch {
        Arch::Gfx90a => gfx9::decode(&mut reader),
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
    /// instruction reads `.long` and its first word.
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

/// Mnemonics with consecutive opcodes, each run after the opcode of its first.
struct Table(&'static [(u32, &'static str)]);

impl Table {
    fn name(&self, opcode: u32) -> Option<&'static str> {
        let (first, names) = self.0.iter().rfind(|(first, _)| *first <= opcode)?;
        names.split(' ').nth((opcode - first) as usize)
    }
}

/// The instruction that is being decoded.
struct Reader {
    words: [u32; MAX_WORDS],
    /// How many of the words belong to it.
    len: u8,
    pc: u64,
    listing: Listing,
}

impl Reader {
    /// `width` bits from bit `low` on. Bits 32 and up are those of the second word.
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

    /// Looks up the opcode, and starts the listing with its mnemonic.
    fn mnemonic(&mut self, table: &Table, low: u32, width: u32) -> Option<&'static str> {
        let name = table.name(self.bits(low, width))?;
        self.listing.mnemonic = name.into();
        Some(name)
    }
}
