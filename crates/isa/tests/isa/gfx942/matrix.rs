//! Every matrix instruction against a plain product, in the layouts of AMD's matrix instruction
//! calculator.

use fastrand::Rng;
use half::{bf16, f16};

use super::vector::{FORMATS, magnitude};
use crate::llvm::Target::Gfx942;
use crate::machine::{Registers, execute_on};

/// The bits of a small integer as an element of `kind`, and how many those are.
fn encode(kind: &str, value: i32) -> (u64, usize) {
    let single = value as f32;
    match kind {
        "i8" => ((value as u8).into(), 8),
        "i32" => ((value as u32).into(), 32),
        "f16" => (f16::from_f32(single).to_bits().into(), 16),
        "bf16" => (bf16::from_f32(single).to_bits().into(), 16),
        "f32" => (single.to_bits().into(), 32),
        // With bits that do not count.
        "xf32" => (u64::from(single.to_bits() | 0x1fff), 32),
        "f64" => (f64::from(value).to_bits(), 64),
        _ => {
            let (_, bits, bias) = FORMATS.into_iter().find(|format| format.0 == kind).unwrap();
            let code = (0..128).find(|&code| magnitude(code, bits, bias) == single.abs());
            (u64::from(code.unwrap()) | u64::from(value < 0) << 7, 8)
        }
    }
}

/// Makes `value` element `index` of a lane, in the registers from `first` on.
fn put(
    registers: &mut Registers,
    first: usize,
    lane: usize,
    index: usize,
    (value, bits): (u64, usize),
) {
    let (row, shift) = (first + index * bits / 32, index * bits % 32);
    match bits {
        64 => registers.set_double(row, lane, value),
        _ => registers.v[row][lane] |= (value as u32) << shift,
    }
}

fn range(first: usize, bits: usize) -> String {
    format!("v[{first}:{}]", first + bits / 32 - 1)
}

/// The sums are in v0 onwards, A in v32, B in v34, and the second set of a sparse A's indices in v38.
fn check(rng: &mut Rng, sum: &str, [size, depth, blocks]: [usize; 3], types: &str, sparse: bool) {
    let (left, right) = types.split_once('_').unwrap_or((types, types));
    let (count, mut before, mut expected) = (
        size * depth * blocks / 64,
        Registers::default(),
        Registers::default(),
    );
    for block in 0..blocks {
        let mut matrix = |width| -> Vec<Vec<i32>> {
            (0..size)
                .map(|_| (0..width).map(|_| rng.i32(-4..=4)).collect())
                .collect()
        };
        let (mut a, b, c) = (matrix(depth), matrix(depth), matrix(size));
        let lane = |index, k| index + size * (block + blocks * (k / count));
        for (index, k) in (0..size).flat_map(|index| (0..depth).map(move |k| (index, k))) {
            put(
                &mut before,
                34,
                lane(index, k),
                k % count,
                encode(right, b[index][k]),
            );
            if !sparse {
                put(
                    &mut before,
                    32,
                    lane(index, k),
                    k % count,
                    encode(left, a[index][k]),
                );
            } else if k % 4 == 0 {
                let first = rng.usize(..3);
                let kept = [first, rng.usize(first + 1..4)];
                for (stored, kept) in (k % count / 2..).zip(kept) {
                    put(
                        &mut before,
                        32,
                        lane(index, k),
                        stored,
                        encode(left, a[index][k + kept]),
                    );
                    put(
                        &mut before,
                        38,
                        lane(index, k),
                        count / 2 + stored,
                        (kept as u64, 2),
                    );
                }
                (0..4)
                    .filter(|n| !kept.contains(n))
                    .for_each(|n| a[index][k + n] = 0);
            }
        }
        for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
            let (item, lane) = match (sum, size) {
                ("f64", _) => (i / 4, 16 * (i % 4) + 4 * block + j),
                (_, 4) => (i, 4 * block + j),
                (_, 16) => (4 * block + i % 4, 16 * (i / 4) + j),
                _ => (16 * block + 4 * (i / 8) + i % 4, 32 * (i / 4) % 64 + j),
            };
            let product: i32 = a[i].iter().zip(&b[j]).map(|(a, b)| a * b).sum();
            put(&mut before, 0, lane, item, encode(sum, c[i][j]));
            put(&mut expected, 0, lane, item, encode(sum, c[i][j] + product));
        }
    }
    let (d, bits) = (
        range(0, size * size * blocks / 64 * encode(sum, 0).1),
        count * encode(left, 0).1,
    );
    let (b, shape) = (range(34, bits), format!("{sum}_{size}x{size}x{depth}"));
    let code = match blocks {
        _ if sparse => format!("v_smfmac_{shape}_{types} {d}, v[32:33], {b}, v38 abid:1"),
        1 => format!("v_mfma_{shape}_{types} {d}, {}, {b}, {d}", range(32, bits)),
        _ => format!(
            "v_mfma_{shape}_{blocks}b_{types} {d}, {}, {b}, {d}",
            range(32, bits)
        ),
    };
    assert!(
        execute_on(Gfx942, &code, &before).v[..32] == expected.v[..32],
        "{code}"
    );
}

const BYTES: [(&str, &str); 5] = [
    ("i32", "i8"),
    ("f32", "fp8_fp8"),
    ("f32", "fp8_bf8"),
    ("f32", "bf8_fp8"),
    ("f32", "bf8_bf8"),
];

#[test]
fn dense_products() {
    let rng = &mut Rng::with_seed(7);
    for (sum, kind, depth) in [
        ("f32", "f32", 1),
        ("f32", "f16", 4),
        ("f32", "bf16", 4),
        ("i32", "i8", 4),
    ] {
        for (size, blocks) in [(32, 2), (16, 4), (4, 16)] {
            check(rng, sum, [size, depth, blocks], kind, false);
        }
    }
    let wide = [
        ("f32", "f32", 1),
        ("f32", "xf32", 2),
        ("f32", "f16", 4),
        ("f32", "bf16", 4),
    ];
    for (sum, types, count) in wide
        .into_iter()
        .chain(BYTES.map(|(sum, types)| (sum, types, 8)))
    {
        for size in [16, 32] {
            check(rng, sum, [size, count * 64 / size, 1], types, false);
        }
    }
    check(rng, "f64", [16, 4, 1], "f64", false);
    check(rng, "f64", [4, 4, 4], "f64", false);
}

#[test]
fn sparse_products() {
    let rng = &mut Rng::with_seed(8);
    let wide = [("f32", "f16", 8), ("f32", "bf16", 8)];
    for (sum, types, count) in wide
        .into_iter()
        .chain(BYTES.map(|(sum, types)| (sum, types, 16)))
    {
        for size in [16, 32] {
            check(rng, sum, [size, count * 64 / size, 1], types, true);
        }
    }
}

#[test]
fn each_operand_in_double_precision_can_be_negated() {
    let before = Registers::default().with(9, |_| (3f64.to_bits() >> 32) as u32);
    let body = [(0, "1,0,0"), (2, "0,1,1"), (4, "1,1,0")].map(|(row, signs)| {
        format!(
            "v_mfma_f64_4x4x4_4b_f64 {}, v[8:9], v[8:9], 1.0 neg:[{signs}];",
            range(row, 64)
        )
    });
    let after = execute_on(Gfx942, &body.concat(), &before);
    assert_eq!(
        [0, 2, 4].map(|row| f64::from_bits(after.double(row, 9))),
        [-35.0, -37.0, 37.0]
    );
}
