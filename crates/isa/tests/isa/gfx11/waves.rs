//! Lane masks in both sizes of wave, scalar instructions, and what a wave starts with.

use rosehip_isa::Cause;

use crate::llvm::{self, Target};
use crate::machine::{DATA, Machine, Registers, execute_on, machines_for};

const KEPT: u32 = 0x1234_5678;

fn numbered() -> Registers {
    Registers {
        s: [KEPT; 8],
        vcc: u64::from(KEPT) << 32,
        ..Registers::default()
    }
    .with(1, |lane| lane)
}

#[test]
fn a_mask_of_wave32_is_one_register() {
    let after = execute_on(
        Target::Wave32,
        "v_cmp_gt_u32 s1, 3, v1; v_add_co_u32 v0, s3, -2, v1; v_add_co_ci_u32 v2, null, 0, 0, s1
         v_cmp_lt_u32 vcc_lo, 40, v1; s_mov_b32 s5, 0; s_cbranch_vccz 1; s_mov_b32 s5, 1",
        &numbered(),
    );
    assert_eq!(after.s[..6], [KEPT, 0b111, KEPT, !0b11, KEPT, 0]);
    assert_eq!(after.vcc, u64::from(KEPT) << 32);
    assert_eq!(after.v[2][..4], [1, 1, 1, 0]);
}

#[test]
fn the_top_half_of_exec_means_nothing_in_wave32() {
    let after = execute_on(
        Target::Wave32,
        "v_readlane_b32 s0, v1, 37; s_and_saveexec_b32 s1, 0; s_mov_b32 s3, 0; s_cbranch_execz 1; s_mov_b32 s3, 1",
        &numbered(),
    );
    assert_eq!((&after.s[..4], after.scc), (&[5, !0, KEPT, 0][..], false));
}

#[test]
fn cmpx_writes_only_exec() {
    let code = "v_cmpx_gt_u32 40, v1; v_cmpx_lt_u32_e64 v1, 0x1000; v_cmpx_ne_u32 1, v1";
    let (before, after) = (numbered(), execute_on(Target::Wave64, code, &numbered()));
    assert_eq!(
        (after.exec, after.vcc, after.s),
        (0xff_ffff_fffd, before.vcc, before.s)
    );
}

#[test]
fn scalar_registers_and_operations() {
    let after = execute_on(
        Target::Wave32,
        "s_mov_b64 s[102:103], 7; s_mov_b32 s105, 8; s_mov_b32 m0, 9; s_mov_b64 null, -1
         s_add_u32 s0, s102, s105; s_add_u32 s1, m0, null; s_pack_hl_b32_b16 s2, s7, 1
         s_and_not1_b32 s3, 7, 2; s_sendmsg_rtn_b64 s[4:5], sendmsg(MSG_RTN_GET_REALTIME)
         s_getreg_b32 s6, hwreg(HW_REG_SHADER_CYCLES); s_lshr_b32 s6, s6, 20
         s_mov_b32 exec_lo, 6; s_or_not0_saveexec_b32 s7, -2",
        &numbered(),
    );
    assert_eq!(after.s[..6], [15, 9, 0x1_1234, 5, 0x5678_9abc, 0x1234]);
    assert_eq!((after.s[6], after.s[7], after.exec as u32), (0, 6, 7));
}

#[test]
fn work_items_are_dealt_out_by_the_size_of_the_wave() {
    for (target, waves) in [(Target::Wave32, [0, 1, 2]), (Target::Wave64, [0, 0, 1])] {
        // Each work-item stores its id, and the y of its wave's first lane.
        let program = format!(
            "s_mov_b32 s0, {}; s_mov_b32 s1, {}; v_and_b32 v1, 0x3ff, v0; v_bfe_u32 v2, v0, 10, 10
             v_mad_u32_u24 v1, v2, 8, v1; v_lshlrev_b32 v1, 3, v1; v_readfirstlane_b32 s2, v2; v_mov_b32 v3, s2
             v_mov_b32 v2, v0; global_store_b64 v1, v[2:3], s[0:1]; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS); s_endpgm",
            DATA as u32,
            DATA >> 32
        );
        let mut machine = Machine::on(target, &llvm::assemble_for(target, [program])[0]);
        (machine.launch.grid_size, machine.launch.workgroup_size) = ([8, 9, 1], [8, 9, 1]);
        machine.run().unwrap();
        let stored = |item: u64| [0, 4].map(|at| machine.word(DATA + 8 * item + at));
        let first_y = waves.map(|wave| wave * target.lanes() as u32 / 8);
        assert_eq!(
            [31, 32, 71, 72].map(stored),
            [
                [3 << 10 | 7, first_y[0]],
                [4 << 10, first_y[1]],
                [8 << 10 | 7, first_y[2]],
                [0, 0]
            ]
        );
    }
}

#[test]
fn an_instruction_that_is_not_executed_names_itself() {
    let machine = &machines_for(Target::Wave32, ["v_sad_u32 v0, v1, v2, 0x12345 clamp"])[0];
    let Cause::Instruction { text, bytes } = machine.run().unwrap_err().cause else {
        panic!("another cause");
    };
    assert_eq!((&*text, bytes.len()), ("v_sad_u32", 12));
}
