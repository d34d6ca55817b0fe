//! Matrix instructions against a plain product, in the register layouts that the manual gives.

use half::f16;

use crate::machine::{Registers, execute};

fn a(row: u32, k: u32) -> i32 {
    ((row * 7 + k * 3) % 11) as i32 - 5
}

fn b(k: u32, column: u32) -> i32 {
    ((k * 5 + column * column) % 13) as i32 - 6
}

fn product(row: u32, column: u32, depth: u32) -> i32 {
    (0..depth).map(|k| a(row, k) * b(k, column)).sum()
}

/// A in v[32:33] and B in v[34:35], `per_lane` elements of `bits` bits in each lane.
fn factors(size: u32, per_lane: u32, bits: u32, encode: fn(i32) -> u64) -> Registers {
    let mut registers = Registers::default();
    for lane in 0..64 {
        let packed = |element: &dyn Fn(u32) -> i32| {
            (0..per_lane)
                .map(|n| encode(element(lane / size * per_lane + n)) << (n * bits))
                .sum()
        };
        registers.set_double(32, lane as usize, packed(&|k| a(lane % size, k)));
        registers.set_double(34, lane as usize, packed(&|k| b(k, lane % size)));
    }
    registers
}

fn float(value: i32) -> u32 {
    (value as f32).to_bits()
}

#[test]
fn single_blocks() {
    let half = |value| f16::from_f32(value as f32).to_bits().into();
    let large = execute(
        "v_mfma_f32_32x32x8f16 v[0:15], v[32:33], v[34:35], 1.0",
        &factors(32, 4, 16, half),
    );
    let brain = execute(
        "v_mfma_f32_16x16x16bf16_1k v[0:3], v[32:33], v[34:35], 0",
        &factors(16, 4, 16, |value| (float(value) >> 16).into()),
    );
    let twice = "v_mfma_i32_16x16x16i8 a[0:3], v32, v34, 0; v_mfma_i32_16x16x16i8 a[0:3], v32, v34, a[0:3]; v_accvgpr_read_b32 v0, a3";
    let bytes = execute(twice, &factors(16, 4, 8, |value| (value as u8).into()));
    let doubles = execute(
        "v_mfma_f64_16x16x4f64 v[0:7], v[32:33], v[34:35], 0",
        &factors(16, 1, 64, |value| f64::from(value).to_bits()),
    );
    for (index, lane) in (0..64).zip(0..) {
        for (row, item) in (0..16).zip(0..) {
            assert_eq!(
                large.v[row][index],
                float(1 + product(item / 4 * 8 + lane / 32 * 4 + item % 4, lane % 32, 8))
            );
        }
        for (row, item) in (0..4).zip(0..) {
            assert_eq!(
                brain.v[row][index],
                float(product(lane / 16 * 4 + item, lane % 16, 16))
            );
            assert_eq!(
                f64::from_bits(doubles.double(2 * row, index)),
                product(item * 4 + lane / 16, lane % 16, 4).into()
            );
        }
        assert_eq!(
            bytes.v[0][index] as i32,
            2 * product(lane / 16 * 4 + 3, lane % 16, 16)
        );
    }
}

#[test]
fn several_blocks_and_broadcasts() {
    let before = Registers::default()
        .with(32, |lane| float(lane as i32 + 1))
        .with(34, |lane| float(lane as i32 + 100));
    let after = execute(
        "v_mfma_f32_4x4x1f32 v[0:3], v32, v34, 0; v_mfma_f32_16x16x1f32 v[4:19], v32, v34, 0 cbsz:1 abid:1 blgp:1",
        &before,
    );
    for lane in 0..64 {
        assert_eq!(
            after.v[2][lane as usize],
            float((lane / 4 * 4 + 2 + 1) * (lane + 100))
        );
        // Element 9 is in block 2, which takes A from block 3 and B from block 0.
        assert_eq!(
            after.v[4 + 9][lane as usize],
            float((48 + lane / 16 * 4 + 1 + 1) * (lane % 16 + 100))
        );
    }
}
