//! What is decided once for a block of code, or for a gang of waves, changes no result.

use fastrand::Rng;
use rosehip_isa::{Cause, Launch, Simd};

use crate::machine::{DATA, Machine, Registers, execute, machines};

/// An instruction on few registers, so that each depends on those before it.
fn instruction(rng: &mut Rng) -> String {
    let [d, a, b] = [(); 3].map(|()| rng.u8(..6));
    let (s, pair) = (rng.u8(..8), 2 * rng.u8(..4));
    let [to, from] = [d, a].map(|row| format!("v[{}:{}]", row & !1, row | 1));
    let literal = rng.u32(1000..1012);
    match rng.u8(..14) {
        0 => format!("s_add_u32 s{s}, s{a}, {literal}"),
        1 => format!("v_readfirstlane_b32 s{s}, v{a}"),
        2 => format!("v_cmp_lt_u32 s[{pair}:{pair}+1], s{s}, v{a}"),
        3 => format!("v_add_co_u32 v{d}, s[{pair}:{pair}+1], s{s}, v{a}"),
        4 => format!("s_load_dword s{s}, s[84:85], {}", 256 + 4 * u32::from(a)),
        5 => format!("v_xor_b32 v{d}, {literal}, v{a}"),
        6 => format!("v_add3_u32 v{d}, s{s}, v{b}, {}", rng.u8(..64)),
        7 => format!("v_add_u32 v{d}, src_scc, v{a}"),
        8 => format!("v_lshlrev_b64 {to}, v{b}, s[{pair}:{pair}+1]"),
        9 => format!("v_pk_mov_b32 {to}, {from}, s[{pair}:{pair}+1] op_sel:[1,0]"),
        10 => format!("v_pk_add_u16 v{d}, v{a}, s{s} op_sel:[1,0] op_sel_hi:[0,1]"),
        11 => format!("s_xor_b32 exec_lo, exec_lo, s{s}"),
        _ => format!("v_sub_u32 v{d}, s{s}, v{a}"),
    }
}

#[test]
fn a_block_does_what_its_instructions_do_alone() {
    let mut rng = Rng::with_seed(6);
    let programs: Vec<_> = (0..40)
        .map(|_| [(); 60].map(|()| instruction(&mut rng)))
        .flat_map(|program| [program.join("; "), program.join("; s_branch 0; ")])
        .collect();
    let machines = machines(programs.iter().map(String::as_str));
    for (pair, program) in machines.chunks(2).zip(programs.iter().step_by(2)) {
        let mut before = Registers {
            s: [(); 8].map(|()| rng.u32(..)),
            ..Registers::default()
        };
        before.v[..6].as_flattened_mut().fill_with(|| rng.u32(..));
        let [joined, apart] = [0, 1].map(|n| pair[n].execute(Simd::best(), &before).unwrap());
        assert!(joined == apart, "{program}");
    }
}

#[test]
fn code_that_is_reached_again_follows_the_new_mode() {
    let after = execute(
        "s_mov_b32 s0, 2
         1: v_mov_b32 v2, v1; v_add_f32 v1, v0, v0
         s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0; s_sub_u32 s0, s0, 1; s_cmp_eq_u32 s0, 0; s_cbranch_scc0 1b",
        &Registers::default().with(0, |_| 3),
    );
    assert_eq!([after.v[2][0], after.v[1][0]], [6, 0]);
}

/// 16 waves, each with its number in s0, the data's address in s[20:21] and its lanes' offsets in v1.
fn sixteen_waves(program: &str) -> Machine {
    let mut machine = Machine::new(&format!(
        "s_mov_b32 s20, {}; s_mov_b32 s21, {}; v_readfirstlane_b32 s0, v0; s_lshr_b32 s0, s0, 6
         v_lshlrev_b32 v1, 2, v0; {program}; s_endpgm",
        DATA as u32,
        DATA >> 32
    ));
    machine.launch = Launch {
        grid_size: [1024, 1, 1],
        workgroup_size: [1024, 1, 1],
        ..machine.launch
    };
    machine
}

#[test]
fn waves_keep_their_own_mode_lanes_and_path() {
    // Every third pair flushes denormals, wave n has n + 1 lanes off, and it doubles a value n + 1 times.
    let machine = sixteen_waves(
        "s_lshr_b32 s1, 0x3cf3cf3c, s0; s_bfe_u32 s1, s1, 0x10000; s_mul_i32 s1, s1, 3
         s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s1
         v_mov_b32 v2, 1; s_lshl_b64 exec, -2, s0
         1: v_add_f32 v2, v2, v2; s_sub_u32 s0, s0, 1; s_cbranch_scc0 1b
         s_mov_b64 exec, -1; s_barrier; global_store_dword v1, v2, s[20:21]",
    );
    machine.run().unwrap();
    for (wave, lane) in (0..1024).map(|item| (item / 64, item % 64)) {
        let expected = match (lane > wave, wave / 2 % 3) {
            (false, _) => 1,
            (true, 0) => 0,
            (true, _) => 2 << wave,
        };
        assert_eq!(
            machine.word(DATA + 256 * wave + 4 * lane),
            expected,
            "wave {wave}, lane {lane}"
        );
    }
}

#[test]
fn a_fault_names_its_own_wave() {
    let stop = sixteen_waves(
        "s_cmp_eq_u32 s0, 11; s_cselect_b32 s21, 99, s21; global_load_dword v2, v1, s[20:21]",
    )
    .run()
    .unwrap_err();
    assert!(
        matches!(stop.cause, Cause::Fault(fault) if fault.address >> 32 == 100),
        "{stop}"
    );
    assert_eq!(stop.wave, 11);
}
