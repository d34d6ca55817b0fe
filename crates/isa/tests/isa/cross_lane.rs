//! Lanes that read one another, in the patterns that the manual gives.

use rosehip_isa::Simd;

use crate::machine::{self, Registers, execute, lanes};

const OLD: u32 = 999;

/// Each lane of v1 holds 100 plus its number, and v0 holds `OLD`.
fn numbered(exec: u64) -> Registers {
    Registers {
        exec,
        ..Registers::default()
    }
    .with(0, |_| OLD)
    .with(1, |lane| 100 + lane)
}

#[test]
fn fixed_patterns() {
    // What lanes 0, 5, 15, 16, 33 and 63 get.
    let cases = [
        (
            "v_mov_b32 v0, v1 quad_perm:[3,2,1,1]",
            [103, 106, 113, 119, 134, 161],
        ),
        ("v_mov_b32 v0, v1 row_shl:1", [101, 106, OLD, 117, 134, OLD]),
        (
            "v_mov_b32 v0, v1 row_shr:2 bound_ctrl:1",
            [0, 103, 113, 0, 0, 161],
        ),
        ("v_mov_b32 v0, v1 row_ror:1", [115, 104, 114, 131, 132, 162]),
        (
            "v_mov_b32 v0, v1 wave_shl:1",
            [101, 106, 116, 117, 134, OLD],
        ),
        (
            "v_mov_b32 v0, v1 wave_shr:1",
            [OLD, 104, 114, 115, 132, 162],
        ),
        (
            "v_mov_b32 v0, v1 wave_rol:1",
            [101, 106, 116, 117, 134, 100],
        ),
        (
            "v_mov_b32 v0, v1 wave_ror:1",
            [163, 104, 114, 115, 132, 162],
        ),
        (
            "v_mov_b32 v0, v1 row_mirror",
            [115, 110, 100, 131, 146, 148],
        ),
        (
            "v_mov_b32 v0, v1 row_half_mirror bank_mask:0x3",
            [107, 102, OLD, 123, 138, OLD],
        ),
        (
            "v_mov_b32 v0, v1 row_bcast:15 row_mask:0xa",
            [OLD, OLD, OLD, 115, OLD, 147],
        ),
        (
            "v_add_u32 v0, v1, v1 row_bcast:31 row_mask:0xc",
            [OLD, OLD, OLD, OLD, 264, 294],
        ),
        (
            "v_mov_b32 v0, v1 row_newbcast:3",
            [103, 103, 103, 119, 135, 151],
        ),
        (
            "ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,3,2,1,1)",
            [103, 106, 113, 119, 134, 161],
        ),
        (
            "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)",
            [116, 121, 131, 100, 149, 147],
        ),
        (
            "ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,2)",
            [102, 102, 110, 118, 134, 158],
        ),
        (
            "v_mbcnt_lo_u32_b32 v0, -2, 0; v_mbcnt_hi_u32_b32 v0, 1, v0",
            [0, 4, 14, 15, 32, 32],
        ),
    ];
    for ((code, expected), machine) in cases
        .iter()
        .zip(machine::machines(cases.map(|case| case.0)))
    {
        let after = machine.execute(Simd::best(), &numbered(u64::MAX)).unwrap();
        assert_eq!(
            [0, 5, 15, 16, 33, 63].map(|lane| after.v[0][lane]),
            *expected,
            "{code}"
        );
    }
}

#[test]
fn an_inactive_lane_is_no_source() {
    let before = numbered(0b1101)
        .with(2, |_| OLD)
        .with(3, |lane| 4 * lane)
        .with(4, |_| OLD);
    let after = execute(
        "v_mov_b32 v0, v1 row_shr:1; v_mov_b32 v2, v1 row_shr:1 bound_ctrl:1; ds_bpermute_b32 v4, v3, v1 offset:4",
        &before,
    );
    assert_eq!(
        [0, 2, 4].map(|row| &after.v[row][..4]),
        [[OLD, OLD, OLD, 102], [0, OLD, 0, 102], [0, OLD, 103, 0]]
    );
}

#[test]
fn permutes_pull_and_push() {
    let before = numbered(u64::MAX)
        .with(2, |lane| 4 * (lane + 3))
        .with(3, |lane| 4 * (lane & !1));
    let after = execute(
        "ds_bpermute_b32 v4, v2, v1; ds_permute_b32 v5, v2, v1; ds_permute_b32 v6, v3, v1",
        &before,
    );
    assert_eq!(after.v[4], lanes(|lane| 100 + (lane + 3) % 64));
    assert_eq!(after.v[5], lanes(|lane| 100 + (lane + 61) % 64));
    assert_eq!(
        after.v[6],
        lanes(|lane| if lane % 2 == 0 { 101 + lane } else { 0 })
    );
}

#[test]
fn single_lanes_ignore_exec() {
    let after = execute(
        "v_readfirstlane_b32 s0, v1; s_mov_b32 s3, 69; v_readlane_b32 s1, v1, s3; s_mov_b64 exec, 0; v_readfirstlane_b32 s2, v1; v_writelane_b32 v0, s0, 7",
        &numbered(1 << 40),
    );
    assert_eq!(after.s[..3], [140, 105, 100]);
    assert_eq!(after.v[0], lanes(|lane| if lane == 7 { 140 } else { OLD }));
}
