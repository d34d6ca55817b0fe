//! The decoder against `llvm-objdump`: mnemonic, length, operands and offsets.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use half::f16;
use rosehip_isa::{Arch, disassemble};

use crate::llvm::{self, Line};

const NOP: u32 = 0xbf80_0000;

/// An instruction's text, without what the two notations spell differently.
struct Parsed {
    mnemonic: String,
    operands: Vec<String>,
    offsets: Vec<String>,
}

fn parse(text: &str) -> Parsed {
    let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
    let mnemonic = ["_e32", "_e64", "_sdwa", "_dpp"]
        .iter()
        .fold(mnemonic, |name, suffix| name.trim_end_matches(suffix));
    let mut depth = 0;
    let words = rest.split(|c| {
        depth += i32::from(c == '(' || c == '[') - i32::from(c == ')' || c == ']');
        depth == 0 && (c == ' ' || c == ',')
    });
    let is_flag = |word: &str| {
        [
            "glc",
            "slc",
            "scc",
            "nv",
            "clamp",
            "offen",
            "idxen",
            "gds",
            "lds",
            "tfe",
            "high",
            "row_mirror",
            "row_half_mirror",
        ]
        .contains(&word)
    };
    let is_modifier = |word: &&str| {
        is_flag(word)
            || word
                .split_once(':')
                .is_some_and(|(key, _)| !key.contains('['))
    };
    let (modifiers, operands): (Vec<_>, Vec<_>) =
        words.filter(|word| !word.is_empty()).partition(is_modifier);
    let offset = |modifier: &str| {
        let (name, value) = modifier
            .split_once(':')
            .filter(|(name, _)| name.starts_with("offset"))?;
        integer(value)
            .filter(|&value| value != 0)
            .map(|value| format!("{name}:{value}"))
    };
    Parsed {
        mnemonic: mnemonic.to_owned(),
        operands: operands.into_iter().map(without_input_modifiers).collect(),
        offsets: modifiers
            .into_iter()
            .filter_map(offset)
            .filter(|_| mnemonic != "ds_swizzle_b32")
            .collect(),
    }
}

fn without_input_modifiers(operand: &str) -> String {
    let negated = operand.starts_with('-') && !operand.as_bytes()[1].is_ascii_digit();
    let inner = operand[negated.into()..]
        .trim_start_matches("neg(")
        .trim_start_matches("sext(");
    inner.trim_matches(['|', ')']).to_owned()
}

fn integer(text: &str) -> Option<i128> {
    match text.split_once("0x") {
        Some((sign, digits)) => i128::from_str_radix(&format!("{sign}{digits}"), 16).ok(),
        None => text.parse().ok(),
    }
}

/// We print a constant's bits. LLVM prints its value, in a width that the text does not tell.
fn same_operand(ours: &str, theirs: &str) -> bool {
    let Some(bits) = integer(ours).map(|bits| bits as u64) else {
        return ours == theirs;
    };
    if let Some(value) = integer(theirs).map(|value| value as u64) {
        let widened = [value, value as u32 as u64, value as i32 as u64, value << 32];
        // Of a 16-bit operand LLVM shows the low half, and for a float constant the half's bits.
        let halves = [
            bits as u16,
            f16::from_f32(f32::from_bits(bits as u32)).to_bits(),
        ];
        return widened.contains(&bits)
            || (-16..=0xffff).contains(&(value as i64)) && halves.contains(&(value as u16));
    }
    match theirs.parse::<f64>() {
        Ok(value) => [
            f16::from_bits(bits as u16).into(),
            f32::from_bits(bits as u32).into(),
            f64::from_bits(bits),
        ]
        .iter()
        .any(|candidate: &f64| (candidate - value).abs() < 1e-4),
        // An immediate in symbolic form, such as `hwreg(HW_REG_MODE, 0, 1`.
        Err(_) => theirs.contains('('),
    }
}

fn difference(line: &Line) -> Option<String> {
    let Some(decoded) = disassemble(Arch::Gfx90a, &line.bytes) else {
        return Some(format!("{}: truncated", line.text));
    };
    let (ours, theirs) = (parse(&decoded.text), parse(&line.text));
    // The immediate of `s_waitcnt` prints as several counters, and what is only named has no operands.
    let only_named =
        ours.mnemonic == "s_waitcnt" || !decoded.executable && ours.operands.is_empty();
    let same_operands = ours.operands.len() == theirs.operands.len()
        && ours
            .operands
            .iter()
            .zip(&theirs.operands)
            .all(|(ours, theirs)| same_operand(ours, theirs))
        && ours.offsets == theirs.offsets;
    let same = ours.mnemonic == theirs.mnemonic
        && decoded.len == line.bytes.len()
        && (only_named || same_operands);
    (!same).then(|| {
        format!(
            "{:02x?}: LLVM `{}`, ours `{}` of {} bytes",
            line.bytes, line.text, decoded.text, decoded.len
        )
    })
}

fn assert_none(differences: &[String]) {
    let sample: Vec<_> = differences
        .iter()
        .step_by(differences.len() / 60 + 1)
        .cloned()
        .collect();
    assert!(
        differences.is_empty(),
        "{} differences, among them:\n{}",
        differences.len(),
        sample.join("\n")
    );
}

#[test]
fn compiled_code_decodes_as_llvm_decodes_it_and_is_executable() {
    for optimisation in ["-O0", "-O3"] {
        let lines = llvm::compile(include_str!("decoder.cl"), optimisation);
        assert!(lines.len() > 2000, "only {} instructions", lines.len());
        assert_none(&lines.iter().filter_map(difference).collect::<Vec<_>>());
        for line in lines {
            assert!(
                disassemble(Arch::Gfx90a, &line.bytes).unwrap().executable,
                "{}",
                line.text
            );
        }
    }
}

/// An encoding: its fixed bits, the position and the number of its opcodes, and its other fields'
/// positions and widths.
pub struct Encoding(u64, u32, u64, &'static [(u32, u32)]);

const SDWA_FIELDS: &[(u32, u32)] = &[
    (9, 8),
    (17, 8),
    (32, 8),
    (40, 2),
    (43, 1),
    (45, 1),
    (48, 2),
    (51, 1),
    (52, 2),
    (55, 1),
    (58, 1),
    (63, 1),
];
const DPP_FIELDS: &[(u32, u32)] = &[(9, 8), (17, 8), (32, 8), (40, 9), (51, 1), (52, 2), (56, 8)];
const FLAT_FIELDS: &[(u32, u32)] = &[
    (0, 13),
    (16, 1),
    (17, 1),
    (32, 8),
    (40, 8),
    (48, 7),
    (55, 1),
    (56, 8),
];

#[rustfmt::skip]
pub const ENCODINGS: &[Encoding] = &[
    Encoding(0x8000_0000, 23, 96, &[(0, 8), (8, 8), (16, 7), (32, 32)]),
    Encoding(0xb000_0000, 23, 29, &[(0, 16), (16, 7), (32, 32)]),
    Encoding(0xbe80_0000, 8, 64, &[(0, 8), (16, 7), (32, 32)]),
    Encoding(0xbf00_0000, 16, 32, &[(0, 8), (8, 8), (32, 32)]),
    Encoding(0xbf80_0000, 16, 32, &[(0, 16)]),
    Encoding(0xc000_0000, 18, 256, &[(0, 6), (6, 7), (14, 1), (16, 1), (17, 1), (32, 7), (39, 13), (57, 7)]),
    Encoding(0x0000_0000, 25, 62, &[(0, 8), (8, 1), (9, 8), (17, 8), (32, 32)]),
    Encoding(0x0000_00f9, 25, 62, SDWA_FIELDS),
    Encoding(0x0000_00fa, 25, 62, DPP_FIELDS),
    Encoding(0x7e00_0000, 9, 128, &[(0, 8), (8, 1), (17, 8), (32, 32)]),
    Encoding(0x7e00_00f9, 9, 128, SDWA_FIELDS.split_at(1).1),
    Encoding(0x7e00_00fa, 9, 128, DPP_FIELDS.split_at(1).1),
    Encoding(0x7c00_0000, 17, 256, &[(0, 8), (8, 1), (9, 8), (32, 32)]),
    Encoding(0x7c00_00f9, 17, 256, &[(9, 8), (32, 8), (40, 8), (48, 2), (55, 1), (58, 1), (63, 1)]),
    Encoding(0xd000_0000, 16, 256, &[(0, 7), (8, 2), (15, 1), (32, 8), (40, 1), (41, 8), (49, 1), (61, 2)]),
    Encoding(0xd100_0000, 16, 448, &[(0, 8), (8, 7), (15, 1), (32, 8), (40, 1), (41, 8), (49, 1), (50, 9), (59, 5)]),
    Encoding(0xd380_0000, 16, 128, &[(0, 8), (8, 7), (15, 1), (32, 8), (40, 1), (41, 8), (49, 1), (50, 9), (59, 5)]),
    Encoding(0x0002_0100_d380_0000, 16, 128, &[(0, 8), (15, 1), (32, 8), (41, 8), (50, 9), (59, 2)]),
    Encoding(0x0402_0100_d380_0000, 16, 128, &[(0, 8), (15, 1), (32, 8), (41, 8), (50, 8), (59, 2)]),
    Encoding(0xd800_0000, 17, 256, &[(0, 16), (25, 1), (32, 8), (40, 8), (48, 8), (56, 8)]),
    Encoding(0xd801_0000, 17, 256, &[(32, 8)]),
    Encoding(0xdc00_0000, 18, 128, FLAT_FIELDS),
    Encoding(0xdc00_4000, 18, 128, FLAT_FIELDS),
    Encoding(0xdc00_8000, 18, 128, FLAT_FIELDS),
    Encoding(0x007f_0000_dc00_4000, 18, 128, FLAT_FIELDS),
    Encoding(0x007f_0000_dc00_8000, 18, 128, FLAT_FIELDS),
    Encoding(0xe000_0000, 18, 128, &[(0, 12), (12, 2), (14, 1), (16, 1), (32, 8), (40, 8), (48, 5), (55, 1), (56, 8)]),
    Encoding(0xe800_0000, 15, 16, &[(0, 12), (32, 8), (40, 8)]),
    Encoding(0xf000_0100, 18, 128, &[(9, 1)]),
];

impl Encoding {
    /// Whether `bits` are of a kind that crashes LLVM too often to find each by halving: a literal
    /// where there is no room for one, or a random SDWA or DPP word.
    fn is_hazard(&self, bits: u64) -> bool {
        match bits as u32 >> 26 {
            0x34 => [32, 41, 50].iter().any(|low| bits >> low & 0x1ff == 0xff),
            0x38 => bits >> 56 == 0xff,
            ..0x20 => self.0 as u8 == 0 && matches!(bits & 0x1ff, 0xf9 | 0xfa),
            _ => false,
        }
    }

    /// `count` samples of each opcode. Many fields are left 0, which LLVM demands of unused ones,
    /// and many registers are aligned.
    pub fn samples(&self, count: usize, rng: &mut Rng) -> Vec<[u8; 8]> {
        let Self(fixed, shift, opcodes, fields) = *self;
        let mut sample = |opcode: u64, density: f32| {
            let field = |&(low, width): &(u32, u32)| {
                let value = match rng.u8(..8) {
                    0 => u64::MAX,
                    1..4 => rng.u64(..),
                    _ => rng.u64(..) << if width > 5 { 2 } else { 0 },
                };
                if rng.f32() < density {
                    (value & ((1 << width) - 1)) << low
                } else {
                    0
                }
            };
            fields
                .iter()
                .map(field)
                .fold(fixed + (opcode << shift), |bits, field| bits | field)
                .to_le_bytes()
        };
        (0..opcodes)
            .flat_map(|opcode| (0..count).map(move |n| (opcode, n as f32 / count as f32)))
            .map(|(opcode, density)| sample(opcode, density))
            .collect()
    }
}

/// LLVM's reading of each sample that it accepts. A batch that crashes it is halved.
fn reference(samples: &[[u8; 8]]) -> Vec<Line> {
    let words = samples.iter().flat_map(|sample| {
        let bits = u64::from_le_bytes(*sample);
        let is_long = disassemble(Arch::Gfx90a, sample).unwrap().len == 8
            || bits as u32 >> 30 == 3
            || matches!(sample[0], 0xf9 | 0xfa) && sample[3] < 0x80;
        [
            bits as u32,
            if is_long { (bits >> 32) as u32 } else { NOP },
            NOP,
        ]
    });
    let Some(lines) = llvm::disassemble(words) else {
        let (front, back) = samples.split_at(samples.len() / 2);
        return if front.is_empty() {
            Vec::new()
        } else {
            [front, back].into_iter().flat_map(reference).collect()
        };
    };
    lines
        .into_iter()
        .filter(|line| line.address % 12 == 0 && !line.text.starts_with('.'))
        .collect()
}

#[test]
fn a_sweep_of_every_opcode_decodes_as_llvm_decodes_it() {
    let mut rng = Rng::with_seed(1);
    let (mut ours, mut theirs, mut differences, mut compared) =
        (BTreeSet::new(), BTreeSet::new(), Vec::new(), 0);
    for encoding in ENCODINGS {
        let mut samples = encoding.samples(32, &mut rng);
        samples.retain(|&sample| !encoding.is_hazard(u64::from_le_bytes(sample)));
        ours.extend(
            samples
                .iter()
                .map(|sample| parse(&disassemble(Arch::Gfx90a, sample).unwrap().text).mnemonic),
        );
        let lines = reference(&samples);
        theirs.extend(lines.iter().map(|line| parse(&line.text).mnemonic));
        // The disassembler is lenient, and prints operands that no instruction can have.
        let valid = llvm::reassembled(lines);
        differences.extend(valid.iter().filter_map(difference));
        compared += valid.len();
    }
    assert_none(&differences);
    ours.remove(".long");
    assert_eq!(
        ours.symmetric_difference(&theirs).collect::<Vec<_>>(),
        [""; 0]
    );
    println!("{compared} encodings of {} mnemonics", theirs.len());
    assert!(compared > 30_000 && theirs.len() > 1100);
}

/// Parts of the mnemonics that are named but not executed: images and formatted buffers, scalar
/// stores, the global data share, graphics, and what belongs to trap handlers and debuggers.
const NOT_EXECUTED: &str = "image_ _format_ buffer_store_lds s_store s_buffer_store s_scratch s_atomic s_buffer_atomic \
    ds_gws_sema ds_append ds_consume ds_condxchg _addtid_ v_cube qsad v_screen _fork s_cbranch_join s_setvskip s_setkill \
    s_rfe halt s_endpgm_";

#[test]
fn all_other_instructions_are_executable() {
    let mut rng = Rng::with_seed(5);
    let mut executable = BTreeMap::new();
    for sample in ENCODINGS
        .iter()
        .flat_map(|encoding| encoding.samples(16, &mut rng))
    {
        let decoded = disassemble(Arch::Gfx90a, &sample).unwrap();
        *executable.entry(parse(&decoded.text).mnemonic).or_default() |= decoded.executable;
    }
    // These execute with a few immediates only, and have tests of their own.
    for name in [
        ".long",
        "s_sendmsg",
        "s_getreg_b32",
        "s_setreg_b32",
        "s_setreg_imm32_b32",
    ] {
        executable.remove(name);
    }
    executable.retain(|name, executes: &mut bool| {
        *executes
            == NOT_EXECUTED.split(' ').any(|part| {
                name.starts_with(part) || !part.starts_with("s_") && name.contains(part)
            })
    });
    assert_eq!(executable, BTreeMap::new());
}
