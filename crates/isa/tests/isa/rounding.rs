//! The directed rounding modes, against the host's nearest result and the sign of its error.

use fastrand::Rng;
use half::f16;
use rosehip_isa::Simd;

use crate::llvm::Target;
use crate::machine::{Registers, execute, execute_on, machines};

const UP: u32 = 1;
const DOWN: u32 = 2;
const TO_ZERO: u32 = 3;

/// `single` is for single precision, and `other` for half and double.
fn set_modes(single: u32, other: u32) -> String {
    format!(
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), {}",
        single | other << 2
    )
}

/// The bits in `mode` of a value that lies `error` above `nearest`, whose bits are given too.
fn stepped(mode: u32, bits: u64, nearest: f64, error: f64) -> u64 {
    let moves = match mode {
        UP => error > 0.0,
        DOWN => error < 0.0,
        _ => error * nearest < 0.0,
    };
    match moves {
        false => bits,
        true if (error < 0.0) == nearest.is_sign_negative() => bits + 1,
        true => bits - 1,
    }
}

fn single(mode: u32, exact: f64) -> u32 {
    let nearest = exact as f32;
    stepped(
        mode,
        nearest.to_bits().into(),
        nearest.into(),
        exact - f64::from(nearest),
    ) as u32
}

fn half(mode: u32, exact: f64) -> u32 {
    let nearest = f16::from_f64(exact);
    stepped(
        mode,
        nearest.to_bits().into(),
        nearest.into(),
        exact - nearest.to_f64(),
    ) as u32
}

#[test]
fn each_precision_rounds_in_its_own_direction() {
    let mut rng = Rng::with_seed(6);
    for (mode, other) in [(UP, DOWN), (DOWN, TO_ZERO), (TO_ZERO, UP)] {
        let body = format!(
            "{}; v_add_f32 v10, v0, v1; v_sub_f32 v11, v0, v1; v_pk_mul_f32 v[12:13], v[0:1], v[0:1]
             v_fma_f32 v14, v0, v1, v0; v_cvt_f32_f64 v15, v[2:3]; v_cvt_f32_i32 v16, v2; v_cvt_f32_u32 v17, v2
             v_ldexp_f32 v18, v0, v7; v_add_f64 v[20:21], v[2:3], v[4:5]; v_mul_f64 v[22:23], v[2:3], v[4:5]
             v_cvt_f16_f32 v24, v0; v_pk_mul_f16 v25, v6, v6; v_cvt_f16_u16 v26, v2; v_fma_f16 v27, v6, v6, v6",
            set_modes(mode, other)
        );
        let machine = machines([&*body]).remove(0);
        for _ in 0..20 {
            // Between 1 and 8, so that sums and products of singles are exact as doubles.
            let mut value = || (1.0 + 7.0 * rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
            let inputs = [(); 64].map(|()| [(); 4].map(|()| value()));
            let mut before = Registers::default().with(7, |_| -140i32 as u32);
            for (lane, [a, b, x, y]) in inputs.into_iter().enumerate() {
                [before.v[0][lane], before.v[1][lane]] = [a, b].map(|n| (n as f32).to_bits());
                before.set_double(2, lane, x.to_bits());
                before.set_double(4, lane, y.to_bits());
                before.v[6][lane] = 0x1_0001 * u32::from(f16::from_f64(a).to_bits());
            }
            let after = machine.execute(Simd::best(), &before).unwrap();
            for (lane, [a, b, x, y]) in inputs.into_iter().enumerate() {
                let (h, word) = (f16::from_f64(a).to_f64(), before.v[2][lane]);
                let [a, b] = [a, b].map(|n| f64::from(n as f32));
                let tiny = a * 2f64.powi(-140);
                let singles = [
                    a + b,
                    a - b,
                    a * a,
                    b * b,
                    a * b + a,
                    x,
                    (word as i32).into(),
                    word.into(),
                    tiny,
                ];
                for (row, exact) in (10..).zip(singles) {
                    assert_eq!(
                        after.v[row][lane],
                        single(mode, exact),
                        "v{row}, mode {mode}"
                    );
                }
                let (sum, product) = (x + y, x * y);
                let lost = (x - (sum - (sum - x))) + (y - (sum - x));
                for (row, nearest, error) in
                    [(20, sum, lost), (22, product, x.mul_add(y, -product))]
                {
                    assert_eq!(
                        after.double(row, lane),
                        stepped(other, nearest.to_bits(), nearest, error)
                    );
                }
                for (row, exact) in (24..).zip([a, h * h, (word as u16).into(), h * h + h]) {
                    assert_eq!(
                        after.v[row][lane] & 0xffff,
                        half(other, exact),
                        "v{row}, mode {other}"
                    );
                }
                assert_eq!(after.v[25][lane] >> 16, half(other, h * h));
            }
        }
    }
}

/// IEEE 754's answers at overflow, at underflow, for an exact zero, and for a far smaller addend.
#[test]
fn the_ends_of_the_range() {
    let before = Registers::default()
        .with(0, |_| f32::MAX.to_bits())
        .with(1, |_| 1)
        .with(2, |_| 0x0001);
    let body = "v_mul_f32 v4, v0, v0; v_mul_f32 v5, -v0, v0; v_mul_f32 v6, v1, v1; v_sub_f32 v7, v0, v0
        v_fma_f32 v8, -v1, v1, 1.0; v_cvt_f16_f32 v9, v0; v_fma_f16 v10, v2, v2, 4.0; v_rcp_f32 v11, 0x40400000";
    let (infinity, max, one, sign, third) =
        (0x7f80_0000, 0x7f7f_ffff, 0x3f80_0000, 1 << 31, 0x3eaa_aaab);
    for (mode, expected) in [
        (UP, [infinity, sign | max, 1, 0, one, 0x7c00, 0x4401, third]),
        (
            DOWN,
            [
                max,
                sign | infinity,
                0,
                sign,
                one - 1,
                0x7bff,
                0x4400,
                third,
            ],
        ),
        (
            TO_ZERO,
            [max, sign | max, 0, 0, one - 1, 0x7bff, 0x4400, third],
        ),
    ] {
        let after = execute(&format!("{}; {body}", set_modes(mode, mode)), &before);
        assert_eq!(
            [4, 5, 6, 7, 8, 9, 10, 11].map(|row| after.v[row][0]),
            expected,
            "mode {mode}"
        );
    }
}

#[test]
fn gfx11_changes_the_mode_between_instructions() {
    let before = Registers::default().with(0, |_| 1);
    let body = "s_round_mode 1; v_dual_add_f32 v2, 1.0, v0 :: v_dual_mov_b32 v3, 0; s_round_mode 0; v_add_f32 v4, 1.0, v0";
    let after = execute_on(Target::Wave32, body, &before);
    assert_eq!(
        [2, 4].map(|row| f32::from_bits(after.v[row][0])),
        [1f32.next_up(), 1.0]
    );
}
