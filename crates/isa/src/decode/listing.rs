//! An instruction's mnemonic and operands, in the order and the notation of LLVM's assembler.

use std::borrow::Cow;
use std::fmt;

use crate::instruction::{Condition, FIRST_ACCUMULATOR, Operand, register};

#[derive(Default)]
pub struct Listing {
    pub mnemonic: Cow<'static, str>,
    items: Vec<Item>,
    offsets: Vec<(&'static str, i64)>,
}

enum Item {
    /// An operand and its number of registers.
    Operand(Operand, u8),
    /// Runs of vector registers that make up one operand.
    List(Vec<(u16, u8)>),
    Text(&'static str),
    /// The start of the second instruction of a dual issue, by what follows its `v_dual_`.
    Second(&'static str),
}

impl Listing {
    /// A word that is no instruction.
    pub fn word(word: u32) -> Self {
        let mut listing = Self {
            mnemonic: ".long".into(),
            ..Self::default()
        };
        listing.number(word);
        listing
    }

    pub fn operand(&mut self, operand: Operand, words: u8) {
        self.items.push(Item::Operand(operand, words));
    }

    /// One operand in any number of runs: the first register of each, and its length.
    pub fn vector_list(&mut self, runs: Vec<(u16, u8)>) {
        self.items.push(match runs[..] {
            [(first, words)] => Item::Operand(Operand::Vector(first), words),
            _ => Item::List(runs),
        });
    }

    pub fn number(&mut self, value: u32) {
        self.operand(Operand::Constant(value.into()), 1);
    }

    pub fn text(&mut self, text: &'static str) {
        self.items.push(Item::Text(text));
    }

    /// Puts `prefix` and an underscore before the mnemonic.
    pub fn prefix(&mut self, prefix: &str) {
        self.mnemonic = format!("{prefix}_{}", self.mnemonic).into();
    }

    pub fn second(&mut self, name: &'static str) {
        self.items.push(Item::Second(name));
    }

    pub fn offset(&mut self, name: &'static str, value: impl Into<i64>) {
        self.offsets.push((name, value.into()));
    }

    /// One more than the highest vector register among the operands.
    pub fn vector_registers(&self) -> u16 {
        let end = |&(first, words): &(u16, u8)| first + u16::from(words);
        let ends = self.items.iter().filter_map(|item| match *item {
            Item::Operand(Operand::Vector(first), words) => Some(end(&(first, words))),
            Item::List(ref runs) => runs.iter().map(end).max(),
            _ => None,
        });
        ends.max().unwrap_or(0)
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mnemonic)?;
        let mut starts = true;
        for item in &self.items {
            let is_second = matches!(item, Item::Second(_));
            f.write_str(if starts || is_second { " " } else { ", " })?;
            starts = is_second;
            match *item {
                Item::Operand(operand, words) => write_operand(f, operand, words)?,
                Item::List(ref runs) => write_list(f, runs)?,
                Item::Text(text) => f.write_str(text)?,
                Item::Second(name) => write!(f, ":: v_dual_{name}")?,
            }
        }
        self.offsets
            .iter()
            .filter(|(_, value)| *value != 0)
            .try_for_each(|(name, value)| write!(f, " {name}:{value}"))
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, runs: &[(u16, u8)]) -> fmt::Result {
    for (position, &(first, words)) in runs.iter().enumerate() {
        f.write_str(if position == 0 { "[" } else { ", " })?;
        write_operand(f, Operand::Vector(first), words)?;
    }
    f.write_str("]")
}

fn write_operand(f: &mut fmt::Formatter<'_>, operand: Operand, words: u8) -> fmt::Result {
    let (file, first) = match operand {
        Operand::Vector(row) if row >= FIRST_ACCUMULATOR => ("a", row - FIRST_ACCUMULATOR),
        Operand::Vector(row) => ("v", row),
        Operand::Scalar(number @ ..register::VCC) => ("s", number.into()),
        Operand::Scalar(number @ 108..register::M0) => ("ttmp", (number - 108).into()),
        Operand::Scalar(number) => return write_special(f, number, words),
        Operand::Constant(value) if words < 2 => return write!(f, "{:#x}", value as u32),
        Operand::Constant(value) => return write!(f, "{value:#x}"),
        Operand::Condition(Condition::VccZero) => return f.write_str("src_vccz"),
        Operand::Condition(Condition::ExecZero) => return f.write_str("src_execz"),
        Operand::Condition(Condition::SccSet) => return f.write_str("src_scc"),
        Operand::Condition(_) | Operand::LaneIndex => return write!(f, "{operand:?}"),
    };
    if words > 1 {
        write!(f, "{file}[{first}:{}]", first + u16::from(words) - 1)
    } else {
        write!(f, "{file}{first}")
    }
}

fn write_special(f: &mut fmt::Formatter<'_>, number: u8, words: u8) -> fmt::Result {
    let (name, has_halves) = match number & !1 {
        register::FLAT_SCRATCH => ("flat_scratch", true),
        register::VCC => ("vcc", true),
        register::EXEC => ("exec", true),
        register::M0 if number == register::M0 => ("m0", false),
        register::M0 | register::NULL => ("null", false),
        register::SHARED_BASE => ("src_shared_base", false),
        register::SHARED_LIMIT => ("src_shared_limit", false),
        register::PRIVATE_BASE => ("src_private_base", false),
        register::PRIVATE_LIMIT => ("src_private_limit", false),
        register::EXITING_WAVE => ("src_pops_exiting_wave_id", false),
        _ => ("xnack_mask", true),
    };
    f.write_str(name)?;
    if has_halves && words == 1 {
        f.write_str(["_lo", "_hi"][usize::from(number & 1)])
    } else {
        Ok(())
    }
}
