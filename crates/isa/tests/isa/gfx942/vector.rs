//! Operations on 64 bits, and floats of 8.

use rosehip_isa::Simd;

use crate::llvm::Target::Gfx942;
use crate::machine::{Registers, execute_on, machines_for};

#[test]
fn wide_moves_and_sums_and_literals() {
    let mut before = Registers::default().with(12, |_| 3f32.to_bits());
    before.set_double(0, 5, 0x1_c000_0001);
    before.set_double(2, 5, 0x7_ffff_fffe);
    let body = "v_lshl_add_u64 v[4:5], v[0:1], 2, v[2:3]; v_mov_b64 v[6:7], -2; v_mov_b64 v[8:9], 0x80000000
        v_mov_b64_dpp v[10:11], v[0:1] row_newbcast:5 row_mask:15 bank_mask:15
        v_fmamk_f32 v13, v12, 0x41200000, v12; v_fmaak_f32 v14, v12, v12, 0x41200000
        s_mov_b32 s0, 9; s_getreg_b32 s0, hwreg(HW_REG_XCC_ID)";
    let after = execute_on(Gfx942, body, &before);
    assert_eq!(
        [4, 6, 8].map(|row| after.double(row, 5)),
        [0xf_0000_0002, !1, 0x8000_0000]
    );
    assert_eq!(after.double(10, 15), 0x1_c000_0001);
    assert_eq!(
        [13, 14].map(|row| f32::from_bits(after.v[row][0])),
        [33.0, 19.0]
    );
    assert_eq!(after.s[0], 0);
}

/// Each format's name, its bits of significand and its bias.
pub const FORMATS: [(&str, u32, i32); 2] = [("fp8", 3, 8), ("bf8", 2, 16)];
const NAN: u32 = 0x80;

/// The manual's formula. Code 128 is what would follow the largest value.
pub fn magnitude(code: u32, bits: u32, bias: i32) -> f32 {
    let (exponent, fraction) = (
        (code >> bits) as i32,
        (code % (1 << bits)) as f32 / (1 << bits) as f32,
    );
    match exponent {
        0 => fraction * 2f32.powi(1 - bias),
        _ => (1.0 + fraction) * 2f32.powi(exponent - bias),
    }
}

#[test]
fn every_byte_float_widens() {
    assert_eq!(
        FORMATS.map(|(_, bits, bias)| magnitude(127, bits, bias)),
        [240.0, 57344.0]
    );
    for (name, bits, bias) in FORMATS {
        let before = Registers::default().with(0, |lane| 0xc080_4000 + lane * 0x0101_0101);
        let body = format!(
            "v_cvt_f32_{name} v2, v0; v_cvt_f32_{name}_sdwa v3, v0 src0_sel:BYTE_1
             v_cvt_pk_f32_{name}_sdwa v[4:5], v0 src0_sel:WORD_1"
        );
        let after = execute_on(Gfx942, &body, &before);
        for (code, &word) in (0..).zip(after.v[2..6].as_flattened()) {
            let (value, size) = (f32::from_bits(word), magnitude(code % 128, bits, bias));
            match code {
                NAN => assert!(value.is_nan()),
                _ => assert_eq!(
                    value,
                    if code < 128 { size } else { -size },
                    "{name} {code}"
                ),
            }
        }
    }
}

#[test]
fn narrowing_rounds_at_every_midpoint() {
    for (name, bits, bias) in FORMATS {
        let body = format!(
            "v_cvt_pk_{name}_f32 v4, v0, v1; v_cvt_pk_{name}_f32 v4, v2, -v2 op_sel:[0,0,1]
             v_cvt_sr_{name}_f32 v5, v1, v6 op_sel:[0,0,1,0]; v_cvt_sr_{name}_f32 v5, v1, v7 op_sel:[0,0,0,1]"
        );
        let machine = machines_for(Gfx942, [&*body]).remove(0);
        for first in [0, 64] {
            let middle = |lane| {
                (magnitude(first + lane, bits, bias) + magnitude(first + lane + 1, bits, bias))
                    / 2.0
            };
            let before = Registers::default()
                .with(0, |lane| middle(lane).next_down().to_bits())
                .with(1, |lane| middle(lane).to_bits())
                .with(2, |lane| middle(lane).next_up().to_bits())
                .with(5, |_| 0xaabb_ccdd)
                .with(6, |_| 0x7fff_ffff)
                .with(7, |_| 0x8000_0000);
            let after = machine.execute(Simd::best(), &before).unwrap();
            for (lane, below) in (first as u8..).take(64).enumerate() {
                // Past the largest value lies the code of NaN.
                let above = below + 1;
                assert_eq!(
                    after.v[4][lane].to_le_bytes(),
                    [below, above & !1, above, above | 0x80]
                );
                assert_eq!(after.v[5][lane].to_le_bytes(), [0xdd, below, above, 0xaa]);
            }
        }
    }
}

#[test]
fn narrowing_has_one_zero_and_no_infinity() {
    let values = [-0.0, -1e-20, f32::INFINITY, -1e30, f32::NAN];
    let before = Registers::default().with(0, |lane| values[lane as usize % 5].to_bits());
    let after = execute_on(Gfx942, "v_cvt_pk_bf8_f32 v1, v0, v2", &before);
    assert_eq!(after.v[1][..5], [0, 0, NAN, NAN, NAN]);
}

#[test]
fn narrowing_saturates_in_the_mode_for_that() {
    let values = [1e30, -250.0, f32::INFINITY];
    let before = Registers::default()
        .with(0, |lane| values[lane as usize % 3].to_bits())
        .with(3, |_| !0);
    let body = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1; v_cvt_pk_fp8_f32 v1, v0, v2; v_cvt_sr_fp8_f32 v4, v0, v3";
    let after = execute_on(Gfx942, body, &before);
    assert_eq!([&after.v[1][..3], &after.v[4][..3]], [[0x7f, 0xff, NAN]; 2]);
}
