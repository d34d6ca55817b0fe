//! The decoder against `llvm-objdump`: mnemonic, length, operands and offsets.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use rosehip_isa::disassemble;

use crate::encodings::{self, Sample};
use crate::llvm::{self, Line, Target};
use crate::notation::{depends_on_release, difference, parse};

const NOP: u32 = 0xbf80_0000;
const TARGETS: [Target; 3] = [Target::Gfx90a, Target::Gfx942, Target::Wave32];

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
fn a_sweep_of_every_opcode_of_gfx942_decodes_as_llvm_decodes_it() {
    let (encodings, mnemonics) = sweep(Target::Gfx942, 16);
    assert!(encodings > 15_000 && mnemonics > 1100);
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

/// Parts of the mnemonics that are named but not executed: scalar scratch, the global data share,
/// graphics, and what belongs to trap handlers and debuggers.
const NOT_EXECUTED: &str = "image_atomic _pck buffer_store_lds s_scratch \
    ds_gws_sema ds_condxchg v_screen _fork s_cbranch_join s_setvskip s_setkill \
    s_rfe halt s_endpgm_";

/// What else gfx1100 has of those kinds.
const NOT_EXECUTED_ON_GFX1100: &str = "ds_gws ds_ordered _gs_reg ds_bvh global_load_addtid global_store_addtid v_swaprel s_movrelsd s_subvector \
    s_code_end s_wait_event image_msaa image_bvh image_get_lod image_gather4h";

#[test]
fn all_other_instructions_are_executable() {
    executable_but_for(Target::Gfx90a, NOT_EXECUTED);
    executable_but_for(Target::Gfx942, NOT_EXECUTED);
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
