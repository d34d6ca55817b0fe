//! Every executable opcode, with seeded fields and values: the SIMD paths against the portable one.

use fastrand::Rng;
use rosehip_isa::{Arch, Simd, Workgroup, disassemble};

use crate::encodings;
use crate::llvm::{self, Target};
use crate::machine::{Machine, Registers, framed};

const MARKER: [u8; 8] = *b"OPERATE!";
const NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();

/// Finite values in every format. Which NaN comes of two is up to the host's instructions.
fn value(rng: &mut Rng) -> u32 {
    let value = match rng.u8(..4) {
        0 => [0, 1, 0x8000_0000, 0x3f80_0000, 0x3c00_3c00, 0x8000][rng.usize(..6)],
        1 => rng.u32(..70),
        _ => rng.u32(..),
    };
    value & !0x0400_0400
        | if value & 0x7800_0000 == 0x7800_0000 {
            0
        } else {
            value & 0x0400_0000
        }
}

#[test]
fn vector_operations_agree_bit_for_bit() {
    let frame = &llvm::assemble([framed(&format!(".quad {}", u64::from_le_bytes(MARKER)))])[0];
    let at = frame.windows(8).position(|bytes| bytes == MARKER).unwrap();
    // VOP3 and VOP3P, reading v[4:5], v[8:9] and v[12:13] or s[0:1], and writing v0 or s[0:1] onwards.
    let sources = |third: u64| (0x104 | 0x108 << 9 | third << 18) << 32;
    let forms = [
        sources(0x10c),
        sources(0),
        sources(0x10c) | 1 << 15,
        sources(0x10c) | 0x1800_0000_0000_4000,
    ];
    let (mut rng, mut compared) = (Rng::with_seed(3), 0);
    for (opcode, form) in (0..1024).flat_map(|opcode| forms.map(|form| (opcode, form))) {
        let instruction = (0xd000_0000 | opcode << 16 | form).to_le_bytes();
        let decoded = disassemble(Arch::Gfx90a, &instruction).unwrap();
        if !decoded.executable {
            continue;
        }
        let machine = Machine::with_code(&[&frame[..at], &instruction, &frame[at + 8..]].concat());
        let mut before = Registers {
            exec: rng.u64(..) | rng.u64(..),
            vcc: rng.u64(..),
            s: [(); 8].map(|()| value(&mut rng)),
            ..Registers::default()
        };
        before.v[..14]
            .as_flattened_mut()
            .fill_with(|| value(&mut rng));
        let portable = machine.execute(Simd::PORTABLE, &before).unwrap();
        for simd in Simd::available().into_iter().skip(1) {
            assert!(
                machine.execute(simd, &before).unwrap() == portable,
                "{simd:?} differs on {}",
                decoded.text
            );
        }
        compared += 1;
    }
    assert!(compared > 1500, "only {compared} instructions");
}

/// Whatever the bits are, a workgroup ends, yields or stops with a cause.
#[test]
fn no_encoding_panics() {
    [
        Target::Gfx90a,
        Target::Gfx942,
        Target::Wave32,
        Target::Wave64,
    ]
    .into_iter()
    .for_each(run_any_bits);
}

fn run_any_bits(target: Target) {
    let mut rng = Rng::with_seed(4);
    let mut samples: Vec<_> = encodings::of(target)
        .iter()
        .flat_map(|encoding| encoding.samples(8, &mut rng))
        .collect();
    samples.extend(std::iter::repeat_with(|| [(); 12].map(|()| rng.u8(..))).take(20_000));
    let machine = Machine::on(target, &[]);
    let end = &llvm::assemble_for(target, ["s_endpgm".to_owned()])[0];
    let (dispatch, mut ran) = (machine.dispatch(), 0);
    for sample in samples {
        let len = disassemble(target.arch(), &sample).unwrap().len;
        machine.load(&[&sample[..len], &NOP, end].concat());
        machine.code.invalidate();
        // A fresh workgroup has only the registers that the instruction asks for.
        let mut workgroup = Workgroup::new();
        workgroup.start(&dispatch, 0, 0);
        ran += usize::from(workgroup.run(&machine, &machine.code, 10).is_ok());
    }
    assert!(ran > 14_000, "only {ran} instructions ran");
}
