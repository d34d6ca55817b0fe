//! The decoder against `llvm-objdump`: mnemonic, length, operands and offsets.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use half::{bf16, f16};
use rosehip_isa::disassemble;

use crate::encodings::{self, Sample};
use crate::llvm::{self, Line, Target};

const NOP: u32 = 0xbf80_0000;
const TARGETS: [Target; 2] = [Target::Gfx90a, Target::Wave32];

/// Mnemonics of gfx1100 that some releases of LLVM lack, or spell differently.
const BY_RELEASE: &str = "v_illegal v_mov_b16 v_swap_b16 v_cvt_pk_norm_i16_f32 v_cvt_pk_norm_u16_f32 v_cvt_pknorm_ \
    v_dual_dot2acc_f32_bf16 buffer_load_lds_ buffer_wbinvl1 buffer_atomic_csub ds_bvh_stack s_endpgm_ordered_ps_done \
    image_gather4h";

fn depends_on_release(target: Target, mnemonic: &str) -> bool {
    target != Target::Gfx90a
        && BY_RELEASE
            .split(' ')
            .any(|start| mnemonic.starts_with(start))
}

/// An instruction's text, without what the two notations spell differently.
struct Parsed {
    mnemonic: String,
    operands: Vec<String>,
    offsets: Vec<String>,
}

fn parse(text: &str) -> Parsed {
    let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
    let mnemonic = ["_dpp", "_sdwa", "_e32", "_e64"]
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
            "dlc",
            "scc",
            "nv",
            "clamp",
            "offen",
            "idxen",
            "gds",
            "lds",
            "tfe",
            "unorm",
            "da",
            "a16",
            "d16",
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
                .is_some_and(|(key, _)| !key.is_empty() && !key.contains('['))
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
    let inner = inner.trim_matches(['|', ')']);
    inner
        .trim_end_matches(".l")
        .trim_end_matches(".h")
        .to_owned()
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
            bf16::from_bits(bits as u16).into(),
            f32::from_bits(bits as u32).into(),
            f64::from_bits(bits),
        ]
        .iter()
        .any(|candidate: &f64| (candidate - value).abs() < 1e-3),
        // An immediate in symbolic form, such as `hwreg(HW_REG_MODE, 0, 1`.
        Err(_) => theirs.contains('('),
    }
}

/// Older releases of LLVM print the high half of a register as the register 128 further on.
fn is_high_half(ours: &str, theirs: &str) -> bool {
    let number = |register: &str| register.strip_prefix('v')?.parse::<u32>().ok();
    number(ours).is_some_and(|ours| number(theirs) == Some(ours + 128))
}

fn difference(target: Target, line: &Line) -> Option<String> {
    let Some(decoded) = disassemble(target.arch(), &line.bytes) else {
        return Some(format!("{}: truncated", line.text));
    };
    let (ours, theirs) = (parse(&decoded.text), parse(&line.text));
    if ours.mnemonic != theirs.mnemonic && depends_on_release(target, &theirs.mnemonic) {
        return None;
    }
    // Some immediates print as several counters, and what is only named has no operands.
    let has_counters =
        ["s_waitcnt", "s_waitcnt_depctr", "s_delay_alu", "s_version"].contains(&&*ours.mnemonic);
    let has_halves = target != Target::Gfx90a && ours.mnemonic.contains("16");
    let only_named = has_counters || !decoded.executable && ours.operands.is_empty();
    let same_operands = ours.operands.len() == theirs.operands.len()
        && ours
            .operands
            .iter()
            .zip(&theirs.operands)
            .all(|(ours, theirs)| {
                same_operand(ours, theirs) || has_halves && is_high_half(ours, theirs)
            })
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
    for (target, optimisation) in TARGETS
        .into_iter()
        .flat_map(|target| [(target, "-O0"), (target, "-O3")])
    {
        let lines = llvm::compile(target, include_str!("decoder.cl"), optimisation);
        assert!(lines.len() > 2000, "only {} instructions", lines.len());
        assert_none(
            &lines
                .iter()
                .filter_map(|line| difference(target, line))
                .collect::<Vec<_>>(),
        );
        // The padding after the code is never reached.
        for line in lines.iter().filter(|line| line.text != "s_code_end") {
            assert!(
                disassemble(target.arch(), &line.bytes).unwrap().executable,
                "{}",
                line.text
            );
        }
    }
}

/// LLVM's reading of each sample that it accepts. A batch that crashes it is halved.
fn reference(target: Target, samples: &[Sample]) -> Vec<Line> {
    let words = samples.iter().flat_map(|sample| {
        let words = sample
            .as_chunks()
            .0
            .iter()
            .map(|word| u32::from_le_bytes(*word));
        let is_long = sample[3] >= 0xc0 || matches!(sample[0], 0xf9 | 0xfa) && sample[3] < 0x80;
        let count =
            (disassemble(target.arch(), sample).unwrap().len / 4).max(1 + usize::from(is_long));
        words.take(count).chain([NOP; 3]).take(4)
    });
    let Some(lines) = llvm::disassemble(target, words) else {
        let (front, back) = samples.split_at(samples.len() / 2);
        return if front.is_empty() {
            Vec::new()
        } else {
            [front, back]
                .into_iter()
                .flat_map(|half| reference(target, half))
                .collect()
        };
    };
    lines
        .into_iter()
        .filter(|line| line.address % 16 == 0 && !line.text.starts_with('.'))
        .collect()
}

#[test]
fn a_sweep_of_every_opcode_decodes_as_llvm_decodes_it() {
    let (encodings, mnemonics) = sweep(Target::Gfx90a, 32);
    assert!(encodings > 30_000 && mnemonics > 1100);
}

#[test]
fn a_sweep_of_every_opcode_of_gfx1100_decodes_as_llvm_decodes_it() {
    let (encodings, mnemonics) = sweep(Target::Wave32, 16);
    assert!(encodings > 20_000 && mnemonics > 1000);
}

/// Compares `count` samples of each opcode. Gives the numbers of valid encodings and of mnemonics.
fn sweep(target: Target, count: usize) -> (usize, usize) {
    let mut rng = Rng::with_seed(1);
    let (mut ours, mut theirs, mut differences, mut compared) =
        (BTreeSet::new(), BTreeSet::new(), Vec::new(), 0);
    for encoding in encodings::of(target) {
        let mut samples = encoding.samples(count, &mut rng);
        samples.retain(|&sample| !encoding.is_hazard(target, sample));
        ours.extend(
            samples
                .iter()
                .map(|sample| parse(&disassemble(target.arch(), sample).unwrap().text).mnemonic),
        );
        let lines = reference(target, &samples);
        theirs.extend(lines.iter().map(|line| parse(&line.text).mnemonic));
        // The disassembler is lenient, and prints operands that no instruction can have.
        let valid = llvm::reassembled(target, lines);
        differences.extend(valid.iter().filter_map(|line| difference(target, line)));
        compared += valid.len();
    }
    assert_none(&differences);
    ours.remove(".long");
    assert_eq!(
        ours.symmetric_difference(&theirs)
            .filter(|name| !depends_on_release(target, name))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    println!("{compared} encodings of {} mnemonics", theirs.len());
    (compared, theirs.len())
}

/// Parts of the mnemonics that are named but not executed: scalar stores, the global data share,
/// graphics, and what belongs to trap handlers and debuggers.
const NOT_EXECUTED: &str = "image_atomic _pck buffer_store_lds s_store s_buffer_store s_scratch s_atomic s_buffer_atomic \
    ds_gws_sema ds_append ds_consume ds_condxchg _addtid_ v_cube qsad v_screen _fork s_cbranch_join s_setvskip s_setkill \
    s_rfe halt s_endpgm_";

/// What else gfx1100 has of those kinds.
const NOT_EXECUTED_ON_GFX1100: &str = "ds_gws ds_ordered _gs_reg ds_bvh v_mullit v_swaprel s_movrelsd s_subvector \
    s_code_end s_wait_event image_msaa image_bvh image_get_lod image_gather4h";

#[test]
fn all_other_instructions_are_executable() {
    executable_but_for(Target::Gfx90a, NOT_EXECUTED);
    executable_but_for(
        Target::Wave32,
        &format!("{NOT_EXECUTED} {NOT_EXECUTED_ON_GFX1100}"),
    );
}

fn executable_but_for(target: Target, parts: &str) {
    let mut rng = Rng::with_seed(5);
    let mut executable = BTreeMap::new();
    for sample in encodings::of(target)
        .iter()
        .flat_map(|encoding| encoding.samples(16, &mut rng))
    {
        let decoded = disassemble(target.arch(), &sample).unwrap();
        *executable.entry(parse(&decoded.text).mnemonic).or_default() |= decoded.executable;
    }
    // These execute with a few immediates only, and have tests of their own.
    for name in [
        ".long",
        "s_sendmsg",
        "s_sendmsg_rtn_b32",
        "s_sendmsg_rtn_b64",
        "s_getreg_b32",
        "s_setreg_b32",
        "s_setreg_imm32_b32",
    ] {
        executable.remove(name);
    }
    executable.retain(|name, executes: &mut bool| {
        // Samples with a depth comparison or a texel offset.
        let is_special =
            name.starts_with("image_") && name.split('_').any(|part| part == "c" || part == "o");
        *executes
            == (is_special
                || parts.split(' ').any(|part| {
                    name.starts_with(part) || !part.starts_with("s_") && name.contains(part)
                }))
    });
    assert_eq!(executable, BTreeMap::new());
}
