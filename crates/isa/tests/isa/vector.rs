//! Vector instructions and their modifiers, against values worked out from the manual.

use rosehip_isa::Simd;

use crate::machine::{self, Registers, execute, lanes};

const OLD: u32 = 0xaaaa_5555;
const NAN: u32 = 0x7fc0_0000;
const SIGNALLING_NAN: u32 = 0x7f80_0001;
const fn f(value: f32) -> u32 {
    value.to_bits()
}

/// Code, v1 to v3, and then v0, which was `OLD`. In half precision 0x3c00 is 1, 0x4000 is 2,
/// 0x4200 is 3 and 0x4400 is 4.
#[rustfmt::skip]
const CASES: &[(&str, [u32; 3], u32)] = &[
    ("v_subrev_u32 v0, v1, v2", [5, 3, 0], !1),
    ("v_add_u32 v0, v1, v2 clamp", [!0, 3, 0], !0),
    ("v_sub_i32 v0, v1, v2 clamp", [0x8000_0000, 1, 0], 0x8000_0000),
    ("v_mul_i32_i24 v0, v1, v2", [0x12ff_ffff, 3, 0], !2),
    ("v_mul_hi_u32_u24 v0, v1, v2", [!0, !0, 0], 0xffff),
    ("v_mad_u32_u24 v0, v1, v2, v3 clamp", [0xff_ffff, 0x1000, 1], !0),
    ("v_med3_i32 v0, v1, v2, v3", [!0, 7, 2], 2),
    ("v_bfe_i32 v0, v1, v2, v3", [0xf0, 4, 4], !0),
    ("v_bfe_i32 v0, v1, v2, v3", [0x8000_0000, 28, 8], !7),
    ("v_bfe_u32 v0, v1, v2, v3", [!0, 0, 32], 0),
    ("v_bfm_b32 v0, v1, v2", [4, 8, 0], 0xf00),
    ("v_alignbit_b32 v0, v1, v2, v3", [0x1234_5678, 0x9abc_def0, 36], 0x89ab_cdef),
    ("v_alignbyte_b32 v0, v1, v2, v3", [0x1234_5678, 0x9abc_def0, 0], 0x9abc_def0),
    ("v_perm_b32 v0, v1, v2, v3", [0x1234_5678, 0x9abc_def0, 0x0007_0c0d], 0xf012_00ff),
    ("v_perm_b32 v0, v1, v2, v3", [0x8000_0000, 0x0000_8000, 0x0b0a_0908], 0xff00_00ff),
    ("v_lerp_u8 v0, v1, v2, v3", [0xff01_0100, 0xff02_02ff, 0x0001_0000], 0xff02_017f),
    ("v_sad_u8 v0, v1, v2, v3", [0x0102_0304, 0x0402_0100, 10], 19),
    ("v_msad_u8 v0, v1, v2, v3", [0x0102_0304, 0x0402_0100, 10], 15),
    ("v_ffbh_i32 v0, v1", [0xffff_0000, 0, 0], 16),
    ("v_ffbl_b32 v0, v1", [0, 0, 0], !0),
    ("v_dot4_i32_i8 v0, v1, v2, v3", [0xff02_0380, 0x0202_0201, 1000], 880),
    ("v_dot8_u32_u4 v0, v1, v2, v3", [0xffff_ffff, 0x1111_1112, 1], 136),
    ("v_dot2_i32_i16 v0, v1, v2, v3 clamp", [0x8000_8000, 0x8000_8000, 0], 0x7fff_ffff),
    ("v_dot2_f32_f16 v0, v1, v2, v3 neg_hi:[1,0,0]", [0x4000_4200, 0x4000_4400, f(0.5)], f(8.5)),

    // The older 16-bit instructions clear the high half, and those with op_sel keep the other one.
    ("v_add_u16 v0, v1, v2", [0x1_ffff, 2, 0], 1),
    ("v_ashrrev_i16 v0, v1, v2", [17, 0x8000, 0], 0xc000),
    ("v_sub_u16 v0, v1, v2 clamp", [1, 2, 0], 0),
    ("v_mad_u16 v0, v1, v2, v3", [2, 3, 4], 0xaaaa_000a),
    ("v_mad_i16 v0, v1, v2, v3 op_sel:[1,0,0,1]", [0xffff_0002, 3, 1], 0xfffe_5555),
    ("v_add_f16 v0, 2.0, v1", [0xffff_3c00, 0, 0], 0x4200),
    ("v_madak_f16 v0, v1, v2, 0x3c00", [0x3c00, 0x4000, 0], 0x4200),
    ("v_fma_f16 v0, -v1, v2, v3 op_sel:[0,1,0,0]", [0x3c00, 0x4000_0000, 0x4200], 0xaaaa_3c00),
    // 1.5 * (1 + 2^-10) is midway between two halves, and the tiny addend decides.
    ("v_fma_f16 v0, v1, v2, v3", [0x3e00, 0x3c01, 0x8001], 0xaaaa_3e01),
    ("v_pack_b32_f16 v0, v1, -v2 op_sel:[1,0,0]", [0x7c01_0000, 1, 0], 0x8001_7c01),
    ("v_ldexp_f16 v0, v1, v2", [0x3c00, 0xffe8, 0], 1),
    ("v_frexp_exp_i16_f16 v0, v1", [1, 0, 0], 0xffe9),
    ("v_fract_f16 v0, v1", [0x8001, 0, 0], 0x3bff),
    ("v_cvt_pkrtz_f16_f32 v0, v1, v2", [f(1.0009), f(-1e9), 0], 0xfbff_3c00),

    ("v_mov_b32_sdwa v0, sext(v1) src0_sel:BYTE_2", [0x0080_0000, 0, 0], 0xffff_ff80),
    ("v_add_u32_sdwa v0, v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1 src1_sel:BYTE_0", [0x0101_0000, 0x302, 0], 0xaaaa_0355),
    ("v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", [0x81, 0, 0], 0xffff_8100),
    ("v_mul_f16_sdwa v0, -v1, |v2| dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1", [0x4000_0000, 0xc000, 0], 0xc400_0000),

    ("v_pk_add_u16 v0, v1, v2", [0x0001_ffff, 0x0002_0002, 0], 0x0003_0001),
    ("v_pk_sub_i16 v0, v1, v2 clamp", [0x8000_7fff, 0x0001_ffff, 0], 0x8000_7fff),
    ("v_pk_lshlrev_b16 v0, 4, v1 op_sel_hi:[0,1]", [0x1234_5678, 0, 0], 0x2340_6780),
    ("v_pk_fma_f16 v0, v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[0,1,1] neg_hi:[0,0,1]", [0x4000_3c00, 0x4400_3c00, 0x3c00_3c00], 0x4200_4200),
    ("v_mov_b32 v0, v1; v_pk_add_f16 v0, v0, v0 op_sel:[1,1] op_sel_hi:[0,0]", [0x4000_3c00, 0, 0], 0x4000_4400),
    ("v_mov_b32 v0, v3; v_pk_fmac_f16 v0, v1, v2", [0x4000_3c00, 0x3c00_3c00, 0x4000_4000], 0x4400_4200),
    ("v_fma_mix_f32 v0, v1, |v2|, -v3 op_sel:[1,0,0] op_sel_hi:[1,0,1]", [0x4000_0000, f(-1.25), 0x3c00], f(1.5)),
    ("v_fma_mixhi_f16 v0, v1, v2, v3", [f(1.0), f(2.0), f(1.0)], 0x4200_5555),

    ("v_madmk_f32 v0, v1, 0x41200000, v2", [f(2.0), f(3.0), 0], f(23.0)),
    ("v_add_f32 v0, -|v1|, v2", [f(-1.0), f(3.0), 0], f(2.0)),
    ("v_add_f32 v0, v1, v2 clamp", [f(1.0), f(3.0), 0], f(1.0)),
    ("v_add_f32 v0, v1, v2 clamp", [NAN, 0, 0], 0),
    ("v_cndmask_b32 v0, -v1, v2, vcc", [f(1.0), 0, 0], f(-1.0)),
    ("v_min_f32 v0, v1, v2", [0, f(-0.0), 0], f(-0.0)),
    ("v_max_f32 v0, v1, v2", [f(-0.0), 0, 0], 0),
    ("v_max_f32 v0, v1, v2", [NAN, f(-1.0), 0], f(-1.0)),
    ("v_max_f32 v0, v1, v2", [f(1.0), SIGNALLING_NAN, 0], NAN | 1),
    ("v_med3_f32 v0, v1, v2, v3", [NAN, f(2.0), f(1.0)], f(1.0)),
    ("v_mul_legacy_f32 v0, v1, v2", [0, NAN, 0], 0),
    ("v_fract_f32 v0, v1", [f(-1e-20), 0, 0], 0x3f7f_ffff),
    ("v_cvt_u32_f32 v0, v1", [f(-3.0), 0, 0], 0),
    ("v_cvt_i32_f32 v0, v1", [f(3e9), 0, 0], 0x7fff_ffff),
    ("v_cvt_rpi_i32_f32 v0, v1", [f(-1.5), 0, 0], !0),
    ("v_cvt_off_f32_i4 v0, v1", [8, 0, 0], f(-0.5)),
    ("v_cvt_pknorm_i16_f32 v0, v1, v2", [f(-2.0), f(1.0), 0], 0x7fff_8001),
    ("v_log_f32 v0, v1", [1, 0, 0], f(f32::NEG_INFINITY)),
    ("v_exp_f32 v0, v1", [f(-130.0), 0, 0], 0),
    ("v_sin_f32 v0, v1", [f(-0.0), 0, 0], f(-0.0)),
    ("v_cos_f32 v0, v1", [f(0.25), 0, 0], 0),

    // Denormal modes: 0 flushes all, 1 only results, 2 only inputs.
    ("v_add_f32 v0, v1, v2", [1, 1, 0], 2),
    ("v_mad_f32 v0, v1, v2, v3", [1, f(1.0), 1], 0),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0; v_mul_f32 v0, v1, v2", [0x8040_0000, f(4.0), 0], f(-0.0)),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 1; v_mul_f32 v0, v1, v2", [0x0040_0000, f(2.0), 0], 0x0080_0000),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 1; v_mul_f32 v0, v1, v2", [0x0080_0000, f(0.5), 0], 0),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 2; v_mul_f32 v0, v1, v2", [0x0080_0000, f(0.5), 0], 0x0040_0000),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0; v_add_f16 v0, v1, v2", [1, 1, 0], 2),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 6, 2), 0; v_add_f16 v0, v1, v2", [1, 0x400, 0], 0x400),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 6, 2), 0; v_add_f64 v[0:1], v[2:3], v[2:3]", [0, 1, 0], 0),
    // The output modifier needs denormals and IEEE mode off.
    ("v_add_f32 v0, v1, v2 mul:4", [f(1.0), f(2.0), 0], f(3.0)),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0; v_add_f32 v0, v1, v2 mul:4", [f(1.0), f(2.0), 0], f(12.0)),

    ("v_accvgpr_write_b32 a255, v1; v_accvgpr_mov_b32 a1, a255; v_mov_b32 v1, 0; v_accvgpr_read_b32 v0, a1", [7, 0, 0], 7),
    ("s_set_gpr_idx_on 2, gpr_idx(SRC0); v_add_u32 v0, v1, v1; s_set_gpr_idx_off", [1, 20, 300], 301),
    ("s_set_gpr_idx_on 2, gpr_idx(DST); v_mov_b32 v1, v2; s_set_gpr_idx_off; v_mov_b32 v0, v3", [1, 20, 300], 20),
    ("v_swap_b32 v0, v1; v_add_u32 v0, v0, v1", [1, 0, 0], OLD + 1),
];

#[test]
fn results_in_active_lanes_only() {
    const EXEC: u64 = 0x8000_0001_ffff_00f0;
    for (&(code, [a, b, c], result), machine) in CASES
        .iter()
        .zip(machine::machines(CASES.iter().map(|case| case.0)))
    {
        let before = Registers {
            exec: EXEC,
            ..Registers::default()
        }
        .with(0, |_| OLD)
        .with(1, |_| a)
        .with(2, |_| b)
        .with(3, |_| c);
        for simd in Simd::available() {
            let got = machine.execute(simd, &before).unwrap().v[0];
            assert!(
                got == lanes(|lane| if EXEC >> lane & 1 != 0 { result } else { OLD }),
                "{code}: got {:#x} on {simd:?}",
                got[63]
            );
        }
    }
}

#[test]
fn carries_and_comparisons_clear_inactive_lanes() {
    let before = Registers {
        exec: 0xff,
        vcc: u64::MAX,
        ..Registers::default()
    }
    .with(1, |lane| lane)
    .with(2, |_| !3);
    let after = execute(
        "v_addc_co_u32 v3, s[0:1], v1, v2, vcc; v_subrev_co_u32 v4, s[2:3], 2, v1; v_cmp_ne_u32 s[4:5], 1, v1; v_cmpx_gt_i32 vcc, 6, v1",
        &before,
    );
    assert_eq!(after.s[..6], [0xf8, 0, 0x03, 0, 0xfd, 0]);
    assert_eq!(
        (after.vcc, after.exec, after.v[3][4], after.v[4][0]),
        (0x3f, 0x3f, 1, !1)
    );
}

#[test]
fn float_comparisons_and_classes() {
    // One value of each class, in the order of the class bits.
    let values = [
        SIGNALLING_NAN,
        NAN,
        f(f32::NEG_INFINITY),
        f(-1.0),
        0x8000_0001,
        f(-0.0),
        0,
        1,
        f(1.0),
        f(f32::INFINITY),
    ];
    let before = Registers {
        exec: 0x3ff,
        ..Registers::default()
    }
    .with(1, |lane| values[lane as usize % 10])
    .with(2, |lane| 1 << (lane % 10));
    let after = execute(
        "v_cmp_class_f32 s[0:1], v1, v2; v_not_b32 v2, v2; v_cmp_class_f32 s[2:3], v1, v2; v_cmp_nlt_f32 s[4:5], v1, 0; v_cmp_lg_f32 s[6:7], v1, 0",
        &before,
    );
    assert_eq!(
        after.s,
        [0x3ff, 0, 0, 0, 0b11_1110_0011, 0, 0b11_1001_1100, 0]
    );
}

#[test]
fn wide_operands() {
    let before = Registers::default()
        .with(0, |_| f(1.0))
        .with(1, |_| f(2.0))
        .with(2, |_| !0)
        .with(3, |_| !0);
    let after = execute(
        "v_mad_u64_u32 v[4:5], s[0:1], v2, v2, v[2:3]; v_mad_i64_i32 v[6:7], s[2:3], v2, 5, v[2:3]; v_ashrrev_i64 v[8:9], 60, v[0:1]
         v_pk_mov_b32 v[10:11], v[0:1], v[0:1] op_sel:[1,0]; v_pk_mul_f32 v[0:1], v[0:1], 4.0 op_sel:[1,0] op_sel_hi:[0,0] neg_lo:[1,0]
         v_rcp_f64 v[12:13], 0x40200000",
        &before,
    );
    let got = [4, 6, 8, 10, 0, 12].map(|row| after.double(row, 9));
    assert_eq!(
        got,
        [
            0xffff_fffe_0000_0000,
            !5,
            4,
            0x3f80_0000_4000_0000,
            0x4080_0000_c100_0000,
            0.125f64.to_bits()
        ]
    );
    assert_eq!(after.s[0], !0);
}
