//! What the assembly kernels of AMD's BLAS libraries rely on: bounds, loads to LDS, scalar stores.

use rosehip_isa::Simd;

use crate::llvm::Target;
use crate::machine::{DATA, Machine, Registers, machines_for};

/// Runs `body` with a raw buffer of `bytes` in s[0:3], over the words 0x8080, 0x8081, …
fn run(target: Target, body: &str, bytes: u32, exec: u64) -> (Machine, Registers) {
    let machine = machines_for(target, [body]).remove(0);
    machine.write(DATA, &(0x8080..0x8100).collect::<Vec<_>>());
    let raw = if target.is_gfx9() {
        0x2_0000
    } else {
        0x3100_4000
    };
    let s = [DATA as u32, (DATA >> 32) as u32, bytes, raw, 0, 0, 0, 0];
    let before = Registers {
        s,
        exec,
        ..Registers::default()
    }
    .with(0, |lane| 4 * lane);
    let after = machine.execute(Simd::best(), &before).unwrap();
    (machine, after)
}

#[test]
fn the_scalar_offset_counts_against_the_size() {
    let body =
        "buffer_load_dword v1, v0, s[0:3], 8 offen; buffer_load_dwordx2 v[2:3], v0, s[0:3], 8 offen
        buffer_load_dword v4, v0, s[0:3], 20 offen; buffer_store_dword v0, v0, s[0:3], 8 offen";
    for target in [Target::Gfx90a, Target::Wave32] {
        let (machine, after) = run(target, body, 16, 7);
        let loaded = [1, 2, 3, 4].map(|row| &after.v[row][..3]);
        assert_eq!(
            loaded,
            [
                [0x8082, 0x8083, 0],
                [0x8082, 0x8083, 0],
                [0x8083, 0, 0],
                [0; 3]
            ]
        );
        assert_eq!(
            [8, 12, 16].map(|at| machine.word(DATA + at)),
            [0, 4, 0x8084]
        );
    }
}

#[test]
fn a_load_to_lds_gives_each_active_lane_a_word() {
    for (target, load, expected) in [
        (
            Target::Gfx90a,
            "buffer_load_dword v0, s[0:3], 0 offen offset:8 lds",
            [0x8082, 9, 0x8084, 0],
        ),
        (
            Target::Gfx90a,
            "global_load_ubyte v0, s[0:1] offset:8 lds",
            [0x82, 9, 0x84, 0x85],
        ),
        (
            Target::Gfx942,
            "global_load_lds_sshort v0, s[0:1] offset:8",
            [!0x7f7d, 9, !0x7f7b, !0x7f7a],
        ),
    ] {
        let body = format!(
            "v_mov_b32 v1, 9; s_mov_b32 m0, 64; ds_write_addtid_b32 v1 offset:8; s_mov_b64 exec, 0b1101; {load}
             s_mov_b64 exec, 15; ds_read_b32 v2, v0 offset:72; ds_read_addtid_b32 v3 offset:8"
        );
        let (_, after) = run(target, &body, 20, 15);
        assert_eq!(
            [&after.v[2][..4], &after.v[3][..4]],
            [expected; 2],
            "{load}"
        );
        assert_eq!(after.v[0][..4], [0, 4, 8, 12]);
    }
}

#[test]
fn scalar_stores_and_atomic_operations_happen_once_whatever_exec_is() {
    let body = "s_mov_b32 s4, 7; s_mov_b32 s5, 0x8083; s_store_dwordx2 s[4:5], s[0:1], 0
        s_atomic_add s4, s[0:1], 8; s_atomic_cmpswap s[4:5], s[0:1], 12 glc
        s_mov_b32 s6, -1; s_buffer_atomic_dec s6, s[0:3], 16 glc; s_mov_b32 s7, 1; s_buffer_atomic_add s7, s[0:3], 20 glc";
    for exec in [0, u64::MAX] {
        let (machine, after) = run(Target::Gfx90a, body, 20, exec);
        let words = [0, 4, 8, 12, 16, 20].map(|at| machine.word(DATA + at));
        assert_eq!(words, [7, 0x8083, 0x8089, 7, 0x8083, 0x8085]);
        assert_eq!(after.s[4..], [0x8083, 0x8083, 0x8084, 0]);
    }
}

#[test]
fn a_scalar_compare_and_swap_of_two_words() {
    let body = "s_mov_b64 s[4:5], -2; s_mov_b32 s6, 0x8082; s_mov_b32 s7, 0x8083; s_atomic_cmpswap_x2 s[4:7], s[0:1], 8 glc";
    let (machine, after) = run(Target::Gfx90a, body, 0, 1);
    assert_eq!([8, 12].map(|at| machine.word(DATA + at)), [!1, !0]);
    assert_eq!(after.s[4..6], [0x8082, 0x8083]);
}
