//! Scalar instructions, against values worked out from the manual.

use rosehip_isa::Simd;

use crate::machine::{self, Machine, Registers, execute};

const OLD: u64 = 0xaaaa_aaaa_5555_5555;

/// Code, s[2:3], s[4:5], SCC before; then s[0:1], which was `OLD`, and SCC after.
#[rustfmt::skip]
const CASES: &[(&str, u64, u64, bool, u64, bool)] = &[
    ("s_add_u32 s0, s2, s4; s_addc_u32 s1, s3, s5", 0x1_ffff_ffff, 0xffff_fffe_0000_0001, false, 0, true),
    ("s_sub_u32 s0, s2, s4; s_subb_u32 s1, s3, s5", 0x1_0000_0000, 0x1_0000_0001, false, u64::MAX, true),
    ("s_add_i32 s0, s2, s4", 0x7fff_ffff, 1, false, low(0x8000_0000), true),
    ("s_add_i32 s0, s2, s4", 0xffff_ffff, 1, true, low(0), false),
    ("s_sub_i32 s0, s2, s4", 0x8000_0000, 1, false, low(0x7fff_ffff), true),
    ("s_min_i32 s0, s2, s4", 0xffff_ffff, 1, false, low(0xffff_ffff), true),
    ("s_max_u32 s0, s2, s4", 3, 7, true, low(7), false),
    ("s_mul_hi_i32 s1, s2, s4; s_mul_i32 s0, s2, s4", 0xffff_fffe, 0x7fff_ffff, true, 0xffff_ffff_0000_0002, true),
    ("s_absdiff_i32 s0, s2, s4", 0x8000_0000, 1, false, low(0x7fff_ffff), true),
    ("s_lshl2_add_u32 s0, s2, s4", 0x4000_0001, 3, false, low(7), true),
    ("s_cselect_b64 s[0:1], s[2:3], s[4:5]", 1, 2, false, 2, false),
    ("s_cmov_b64 s[0:1], s[2:3]", 1, 0, false, OLD, false),
    ("s_cmovk_i32 s0, 0x8000", 0, 0, true, low(0xffff_8000), true),
    ("s_addk_i32 s0, 0xffff; s_mulk_i32 s0, 3", 0, 0, true, low(0xffff_fffc), false),
    ("s_cmpk_eq_u32 s2, 0xffff", 0xffff, 0, false, OLD, true),
    ("s_cmpk_eq_i32 s2, 0xffff", 0xffff, 0, true, OLD, false),
    ("s_cmp_lg_u64 s[2:3], s[4:5]", 1 << 32, 0, false, OLD, true),
    ("s_andn2_b32 s0, s2, s4", 0x1_0000_00ff, 0xff, true, low(0), false),
    ("s_nor_b64 s[0:1], s[2:3], s[4:5]", 0xf0, 0x0f, false, !0xff, true),
    ("s_not_b32 s0, s2", 0xffff_ffff, 0, true, low(0), false),
    ("s_lshl_b32 s0, s2, s4", 0x8000_0000, 33, true, low(0), false),
    ("s_lshr_b64 s[0:1], s[2:3], s4", 1 << 63, 127, false, 1, true),
    ("s_ashr_i64 s[0:1], s[2:3], s4", 1 << 63, 62, false, !1, true),
    ("s_mov_b64 s[0:1], 0x80000000", 0, 0, false, 0x8000_0000, false),
    ("s_mov_b64 s[0:1], -16", 0, 0, false, !15, false),
    ("s_mov_b64 s[0:1], 0.15915494309189532", 0, 0, false, 0x3fc4_5f30_6dc9_c882, false),
    ("s_mov_b32 s0, 0.15915494", 0, 0, false, low(0x3e22_f983), false),
    ("s_bfe_u32 s0, s2, s4", 0x1234_5678, 0x8_0004, false, low(0x67), true),
    ("s_bfe_i32 s0, s2, s4", 0x80, 0x4_0004, false, low(0xffff_fff8), true),
    ("s_bfe_i32 s0, s2, s4", 0xff, 0, true, low(0), false),
    ("s_bfe_i64 s[0:1], s[2:3], s4", 0x8000_0000, 0x20_0000, false, 0xffff_ffff_8000_0000, true),
    ("s_bfm_b64 s[0:1], s2, s4", 8, 28, false, 0xf_f000_0000, false),
    ("s_brev_b32 s0, s2", 3, 0, false, low(0xc000_0000), false),
    ("s_bcnt0_i32_b32 s0, s2", 0xff, 0, false, low(24), true),
    ("s_ff1_i32_b64 s0, s[2:3]; s_ff1_i32_b32 s1, s2", 1 << 40, 0, false, 0xffff_ffff_0000_0028, false),
    ("s_ff0_i32_b32 s0, s2; s_ff0_i32_b32 s1, s4", 0xffff_ffff, 7, false, 0x3_ffff_ffff, false),
    ("s_flbit_i32_b32 s0, s2; s_flbit_i32 s1, s4", 0x0000_cccc, 0xffff_3333, false, 0x10_0000_0010, false),
    ("s_sext_i32_i8 s0, s2; s_sext_i32_i16 s1, s2", 0x80, 0, false, 0x80_ffff_ff80, false),
    ("s_bitset0_b32 s0, s2; s_bitset1_b64 s[0:1], s4", 0, 32, false, 0xaaaa_aaab_5555_5554, false),
    ("s_bitcmp1_b64 s[2:3], s4", 1 << 33, 33, false, OLD, true),
    ("s_pack_lh_b32_b16 s0, s2, s4", 0x1111_2222, 0x3333_4444, false, low(0x3333_2222), false),
    ("s_wqm_b32 s0, s2; s_quadmask_b32 s1, s2", 0x1020, 0, false, 0xa_0000_f0f0, true),
    ("s_bitreplicate_b64_b32 s[0:1], s2", 0x8000_0005, 0, false, 0xc000_0000_0000_0033, false),
    ("s_mov_b32 m0, 2; s_movrels_b32 s0, s2", 0, 9, false, low(9), false),
    ("s_mov_b32 m0, 1; s_movreld_b32 s0, s2", 9, 0, false, 0x9_5555_5555, false),
    ("s_memrealtime s[0:1]", 0, 0, false, 0x1234_5678_9abc, false),
    ("s_mov_b64 s[0:1], src_private_base", 0, 0, false, 2 << 48, false),
    ("s_getreg_b32 s0, hwreg(HW_REG_SH_MEM_BASES, 16, 16)", 0, 0, false, low(1), false),
    ("s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s2; s_getreg_b32 s0, hwreg(HW_REG_MODE)", 5, 0, false, low(0x3d0), false),
    ("s_mov_b32 s0, src_scc; s_mov_b32 s1, src_execz", 0, 0, true, 1, true),
    ("s_call_b64 s[6:7], 1f; s_branch 2f; 1: s_mov_b64 s[0:1], 7; s_setpc_b64 s[6:7]; 2:", 0, 0, false, 7, false),
    ("s_mov_b64 s[0:1], 0; 1: s_add_u32 s0, s0, s2; s_sub_u32 s2, s2, 1; s_cbranch_scc0 1b", 10, 0, false, 55, true),
];

/// A 32-bit result, which leaves s1 alone.
const fn low(value: u32) -> u64 {
    OLD >> 32 << 32 | value as u64
}

#[test]
fn results_and_scc() {
    for (&(code, a, b, scc, result, scc_after), machine) in CASES
        .iter()
        .zip(machine::machines(CASES.iter().map(|case| case.0)))
    {
        let s = std::array::from_fn(|n| ([OLD, a, b, 0][n / 2] >> (n % 2 * 32)) as u32);
        let after = machine
            .execute(
                Simd::best(),
                &Registers {
                    s,
                    scc,
                    ..Registers::default()
                },
            )
            .unwrap();
        let got = u64::from(after.s[0]) | u64::from(after.s[1]) << 32;
        assert_eq!(
            (got, after.scc),
            (result, scc_after),
            "{code}: got {got:#x}"
        );
    }
}

#[test]
fn saving_exec_reads_before_it_writes() {
    let before = Registers {
        s: [0b1100, 0, 0, 0, 0, 0, 0, 0],
        exec: 0b1010,
        ..Registers::default()
    };
    let after = execute("s_andn2_saveexec_b64 s[0:1], s[0:1]", &before);
    assert_eq!((after.s[0], after.exec, after.scc), (0b1010, 0b0100, true));
    let after = execute("s_andn1_wrexec_b64 s[2:3], s[0:1]", &before);
    assert_eq!((after.s[2], after.exec), (0b0010, 0b0010));
}

#[test]
fn an_interrupt_carries_m0() {
    let machine = Machine::new("s_mov_b32 m0, 42; s_sendmsg sendmsg(MSG_INTERRUPT); s_endpgm");
    machine.run().unwrap();
    assert_eq!(*machine.interrupts.lock().unwrap(), [42]);
}
