//! Vector instructions, against values worked out from the manual.

use rosehip_isa::Simd;

use crate::llvm::Target;
use crate::machine::{Registers, execute_on, lanes, machines_for};

const OLD: u32 = 0xaaaa_5555;
const fn f(value: f32) -> u32 {
    value.to_bits()
}

/// Code, v1 to v3, and then v0, which was `OLD`. In half precision 0x3c00 is 1, 0x4000 is 2,
/// 0x4200 is 3 and 0x4400 is 4.
#[rustfmt::skip]
const CASES: &[(&str, [u32; 3], u32)] = &[
    ("v_xor3_b32 v0, v1, v2, 0x12340000", [3, 5, 0], 0x1234_0006),
    ("v_add3_u32 v0, v1, null, v3", [3, 5, 7], 10),
    ("v_sub_nc_i32 v0, v1, v2 clamp", [0x8000_0000, 1, 0], 0x8000_0000),
    ("v_maxmin_i32 v0, v1, v2, v3", [!0, 7, 5], 5),
    ("v_minmax_u32 v0, v1, v2, v3", [!0, 7, 5], 7),
    ("v_maxmin_f32 v0, v1, v2, v3", [f(1.0), f(2.0), f(3.0)], f(2.0)),
    ("v_minmax_f32 v0, v1, v2, v3", [f(1.0), f(2.0), f(3.0)], f(3.0)),
    ("v_clz_i32_u32 v0, v1", [0x100, 0, 0], 23),
    ("v_ctz_i32_b32 v0, v1", [0x100, 0, 0], 8),
    ("v_cls_i32 v0, v1", [!0x100, 0, 0], 23),
    ("v_fmamk_f32 v0, v1, 0x41200000, v2", [f(2.0), f(3.0), 0], f(23.0)),
    ("v_fmaak_f32 v0, v1, v2, 0x41200000", [f(2.0), f(3.0), 0], f(16.0)),
    ("v_fma_dx9_zero_f32 v0, v1, v2, v3", [0, f(f32::INFINITY), f(3.0)], f(3.0)),
    ("v_cvt_pk_i16_f32 v0, v1, v2", [f(-2.9), f(1e9), 0], 0x7fff_fffe),
    ("v_cvt_pk_u16_f32 v0, v1, v2", [f(-2.9), f(7.9), 0], 0x0007_0000),
    ("v_dot4_i32_iu8 v0, v1, v2, v3", [0xff, 0xfe, 1], 255 * 254 + 1),
    ("v_dot4_i32_iu8 v0, v1, v2, v3 neg_lo:[1,0,0]", [0xff, 0xfe, 1], -253i32 as u32),
    ("v_dot8_i32_iu4 v0, v1, v2, v3 neg_lo:[1,1,0] clamp", [0xf1, 0xe1, 0x7fff_fffe], 0x7fff_ffff),
    ("v_dot2_f32_bf16 v0, v1, v2, v3", [0x4000_4040, 0x4080_3f80, f(0.5)], f(11.5)),
    ("v_pk_add_f16 v0, v1, 0x40003c00", [0x4000_4000, 0, 0], 0x4400_4200),
    ("s_denorm_mode 12; v_add_f32 v0, v1, v2", [1, 1, 0], 0),

    // A 16-bit result leaves the other half alone.
    // v_add_nc_u16 v0.l, v1.l, v2.l and v_add_nc_u16 v0.h, v1.h, v2.l
    (".long 0xd7030000, 0x00020501", [0x1_ffff, 2, 0], 0xaaaa_0001),
    (".long 0xd7034800, 0x00020501", [0x1_ffff, 2, 0], 0x0003_5555),
    // v_add_f16 v0.h, v1.l, v2.h
    (".long 0x65010501", [0x4400_3c00, 0x4000_0000, 0], 0x4200_5555),
    // v_mov_b16 v0.h, v1.h, then v_fmac_f16 v0.h, v2.l, v3.l
    (".long 0x7f003981, 0x6d000702", [0x3c00_0000, 0x3c00, 0x4000], 0x4200_5555),
    // v_cvt_f32_f16 v0, v1.h and v_cvt_i32_i16 v0, v1.h
    (".long 0x7e001781", [0x4200_3c00, 0, 0], f(3.0)),
    (".long 0x7e00d581", [0xfffe_0001, 0, 0], !1),
    // v_swap_b16 v0.l, v0.h
    (".long 0x7e00cd80", [0; 3], 0x5555_aaaa),
    // v_cndmask_b16 v0.l, -v1.l, v2.l, vcc_lo
    (".long 0xd65d0000, 0x21aa0501", [0x3c00, 2, 0], 0xaaaa_bc00),
    // v_dot2_f16_f16 v0.l, v1, v2, v3.l and v_dot2_bf16_bf16 v0.l, v1, v2, 1.0
    (".long 0xd6660000, 0x040e0501", [0x3c00_4000, 0x3c00_3c00, 0x3c00], 0xaaaa_4400),
    (".long 0xd6670000, 0x03ca0501", [0x3f80_4000, 0x3f80_3f80, 0], 0xaaaa_4080),
];

#[test]
fn operations() {
    let machines = machines_for(Target::Wave32, CASES.iter().map(|case| case.0));
    for (&(code, [a, b, c], expected), machine) in CASES.iter().zip(machines) {
        let before = Registers::default()
            .with(0, |_| OLD)
            .with(1, |_| a)
            .with(2, |_| b)
            .with(3, |_| c);
        for simd in Simd::available() {
            let found = machine.execute(simd, &before).unwrap().v[0][31];
            assert_eq!(found, expected, "{code}: {found:#x}, with {simd:?}");
        }
    }
}

#[test]
fn both_halves_of_a_dual_issue_read_before_either_writes() {
    let before = Registers {
        vcc: 0b10,
        ..Registers::default()
    }
    .with(0, |_| 10)
    .with(1, |_| 11)
    .with(2, |_| f(2.0))
    .with(3, |_| 13);
    let after = execute_on(
        Target::Wave32,
        "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0
         v_dual_fmaak_f32 v5, v2, v2, 0x41200000 :: v_dual_add_nc_u32 v4, 0x41200000, v3
         v_dual_cndmask_b32 v6, v0, v1 :: v_dual_lshlrev_b32 v7, 1, v3",
        &before,
    );
    assert_eq!(
        [0, 1, 4, 5, 7].map(|row| after.v[row][0]),
        [11, 10, f(10.0) + 13, f(14.0), 26]
    );
    assert_eq!(after.v[6][..3], [11, 10, 11]);
}

#[test]
fn m0_indexes_vector_registers() {
    let before = Registers {
        exec: 0xffff_ffff_ffff_fffe,
        ..Registers::default()
    }
    .with(7, |lane| lane + 1);
    let after = execute_on(
        Target::Wave64,
        "s_mov_b32 m0, 3; v_movrels_b32 v0, v4; v_movreld_b32 v10, 9; v_movrelsd_b32 v20, v4
         s_mov_b32 m0, 0x20001; v_movrelsd_2_b32 v30, v6; s_mov_b32 m0, 300; v_movreld_b32 v0, 5",
        &before,
    );
    let moved = lanes(|lane| if lane == 0 { 0 } else { lane + 1 });
    assert_eq!([0, 23, 32].map(|row| after.v[row]), [moved; 3]);
    assert_eq!(after.v[13][..2], [0, 9]);
}
