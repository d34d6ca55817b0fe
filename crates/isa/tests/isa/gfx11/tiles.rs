//! WMMA, against a product of plain matrices that are laid out as the manual draws them.

use half::{bf16, f16};

use crate::llvm::Target;
use crate::machine::{Registers, execute_on};

/// The bits of an element, and how a small integer is written in them.
type Element = (usize, fn(i32) -> u32);

const F16: Element = (16, |n| f16::from_f32(n as f32).to_bits().into());
const BF16: Element = (16, |n| bf16::from_f32(n as f32).to_bits().into());
const F32: Element = (32, |n| (n as f32).to_bits());
const I4: Element = (4, |n| n as u32 & 0xf);
const I8: Element = (8, |n| n as u32 & 0xff);
const I32: Element = (32, |n| n as u32);

fn a(row: usize, k: usize) -> i32 {
    (row * 3 + k * k) as i32 % 7 - 3
}

fn b(k: usize, column: usize) -> i32 {
    (k * 5 + column * column) as i32 % 11
}

fn c(row: usize, column: usize) -> i32 {
    row as i32 - 2 * column as i32
}

#[test]
fn products() {
    let cases = [
        ("f32_16x16x16_f16", "", F16, F32, 0),
        ("f32_16x16x16_bf16", "", BF16, F32, 0),
        ("f16_16x16x16_f16", "", F16, F16, 0),
        ("bf16_16x16x16_bf16", "op_sel:[0,0,1]", BF16, BF16, 16),
        ("i32_16x16x16_iu8", "neg_lo:[1,0,0]", I8, I32, 0),
        ("i32_16x16x16_iu4", "neg_lo:[1,0,0]", I4, I32, 0),
    ];
    for target in [Target::Wave32, Target::Wave64] {
        for (name, modifier, (bits, factor), (sum_bits, sum), shift) in cases {
            let (lanes, mut before) = (target.lanes(), Registers::default());
            for (lane, k) in (0..lanes).flat_map(|lane| (0..16).map(move |k| (lane, k))) {
                let (word, at) = (k * bits / 32, k * bits % 32);
                before.v[16 + word][lane] |= factor(a(lane % 16, k)) << at;
                before.v[24 + word][lane] |= factor(b(k, lane % 16)) << at;
            }
            before.v[..8].fill([!0; 64]);
            let mut expected = before.clone();
            for (row, column) in (0..256).map(|n| (n / 16, n % 16)) {
                let (word, lane) = (row / (lanes / 16), row % (lanes / 16) * 16 + column);
                let total = c(row, column) + (0..16).map(|k| a(row, k) * b(k, column)).sum::<i32>();
                let kept = !(u32::MAX >> (32 - sum_bits) << shift);
                before.v[8 + word][lane] = sum(c(row, column)) << shift;
                expected.v[word][lane] = sum(total) << shift | kept;
            }
            let [d, c] = [0, 8].map(|first| format!("v[{first}:{}]", first + 256 / lanes - 1));
            let [a, b] = [16, 24].map(|first| format!("v[{first}:{}]", first + bits / 2 - 1));
            let code = format!("v_wmma_{name} {d}, {a}, {b}, {c} {modifier}");
            assert_eq!(
                execute_on(target, &code, &before).v[..8],
                expected.v[..8],
                "{code}"
            );
        }
    }
}

#[test]
fn modifiers() {
    let mut before = Registers::default()
        .with(8, |_| (F32.1)(-100))
        .with(32, |_| i32::MAX as u32 - 15);
    before.v[16..24].fill([(F16.1)(1) | (F16.1)(3) << 16; 64]);
    before.v[24..28].fill([0x0101_0101; 64]);
    // LLVM 15 has no modifiers for floats. This is `v_wmma_f32_16x16x16_f16 v[0:7], v[16:23], v[16:23], v[8:15]`
    // with `neg_lo:[1,0,0] neg_hi:[0,0,1]`.
    let body = ".long 0xcc404400, 0x3c222110
        v_wmma_i32_16x16x16_iu8 v[32:39], v[24:27], v[24:27], v[32:39] clamp";
    let after = execute_on(Target::Wave32, body, &before);
    assert_eq!(after.v[0][17], (F32.1)(100 + 8 * (9 - 1)));
    assert_eq!([after.v[32][17], after.v[33][17]], [i32::MAX as u32, 16]);
}
