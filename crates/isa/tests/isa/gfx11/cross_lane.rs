//! Lanes that read one another.

use rosehip_isa::Simd;

use crate::llvm::Target;
use crate::machine::{Registers, execute_on, machines_for};

const OLD: u32 = 999;

/// Each lane of v1 holds 100 plus its number, v2 the address of the third lane on, and v0 `OLD`.
fn numbered(exec: u64) -> Registers {
    // These selectors reverse a row.
    let s = [0x89ab_cdef, 0x0123_4567, 0, 0, 0, 0, 0, 0];
    Registers {
        exec,
        s,
        ..Registers::default()
    }
    .with(0, |_| OLD)
    .with(1, |lane| 100 + lane)
    .with(2, |lane| 4 * (lane + 3))
}

/// Checks what lanes 0, 5, 16, 31, 33 and 63 get.
fn check(exec: u64, cases: &[(&str, [u32; 6])]) {
    let machines = machines_for(Target::Wave64, cases.iter().map(|case| case.0));
    for ((code, expected), machine) in cases.iter().zip(machines) {
        let after = machine.execute(Simd::best(), &numbered(exec)).unwrap();
        assert_eq!(
            [0, 5, 16, 31, 33, 63].map(|lane| after.v[0][lane]),
            *expected,
            "{code}"
        );
    }
}

#[test]
#[rustfmt::skip]
fn patterns() {
    check(u64::MAX, &[
        ("v_mov_b32 v0, v1 row_share:3", [103, 103, 119, 119, 135, 151]),
        ("v_mov_b32 v0, v1 row_xmask:6", [106, 103, 122, 125, 139, 157]),
        ("v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,1]", [107, 102, 123, 125, 138, 157]),
        ("v_add3_u32_e64_dpp v0, v1, v1, v0 row_shr:1", [OLD, 1208, OLD, 1260, 1264, 1324]),
        ("v_permlane16_b32 v0, v1, s0, s1", [115, 110, 131, 116, 146, 148]),
        ("v_permlanex16_b32 v0, v1, s0, s1", [131, 126, 115, 100, 162, 132]),
        ("v_permlane64_b32 v0, v1", [132, 137, 148, 163, 101, 131]),
        // These stay within each half of the wave.
        ("ds_bpermute_b32 v0, v2, v1", [103, 108, 119, 102, 136, 134]),
        ("ds_permute_b32 v0, v2, v1", [129, 102, 113, 128, 162, 160]),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_inactive_lane_is_a_source_only_on_request() {
    check(1, &[
        ("v_mov_b32 v0, v1 row_shl:1", [OLD; 6]),
        ("v_mov_b32 v0, v1 row_shl:1 fi:1", [101, OLD, OLD, OLD, OLD, OLD]),
        ("v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0]", [0, OLD, OLD, OLD, OLD, OLD]),
        ("v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0] fi:1", [107, OLD, OLD, OLD, OLD, OLD]),
        ("v_permlane16_b32 v0, v1, s0, s1", [OLD; 6]),
        ("v_permlane16_b32 v0, v1, s0, s1 op_sel:[0,1]", [0, OLD, OLD, OLD, OLD, OLD]),
        ("v_permlane16_b32 v0, v1, s0, s1 op_sel:[1,0]", [115, OLD, OLD, OLD, OLD, OLD]),
    ]);
}

#[test]
fn wave32_has_no_other_half() {
    let after = execute_on(
        Target::Wave32,
        "v_permlane64_b32 v0, v1",
        &numbered(u64::MAX),
    );
    assert_eq!(after.v[0], [OLD; 64]);
}
