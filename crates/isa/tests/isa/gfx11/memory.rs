//! Scratch, halves of registers, atomic operations and buffers.

use rosehip_isa::Simd;

use crate::llvm::Target;
use crate::machine::{DATA, Machine, Registers, SCRATCH, execute_on, machines_for};

/// Runs `body` with the words 100, 101, … at [`DATA`], whose address starts `descriptor` in s[0:3].
fn run(body: &str, descriptor: [u32; 3], before: Registers) -> (Machine, Registers) {
    let machine = machines_for(Target::Wave32, [body]).remove(0);
    machine.write(DATA, &(100..200).collect::<Vec<_>>());
    let [stride, records, flags] = descriptor;
    let s = [
        DATA as u32,
        (DATA >> 32) as u32 | stride << 16,
        records,
        flags,
        0,
        0,
        0,
        0,
    ];
    let after = machine
        .execute(Simd::best(), &Registers { s, ..before })
        .unwrap();
    (machine, after)
}

#[test]
fn scratch_is_ready_and_interleaves_the_lanes_of_the_wave() {
    for target in [Target::Wave32, Target::Wave64] {
        let body = "s_mov_b32 s0, 8; scratch_store_b32 v2, v1, s0 offset:-4
            scratch_load_b32 v3, off, off offset:8; scratch_load_b32 v4, off, s0; scratch_load_b32 v5, v2, off offset:4
            s_mov_b64 s[0:1], src_private_base; v_mov_b32 v6, 8; v_mov_b32 v7, s1; flat_load_b32 v6, v[6:7]";
        let machine = machines_for(target, [body]).remove(0);
        let before = Registers::default()
            .with(1, |lane| 100 + lane)
            .with(2, |_| 4);
        let after = machine.execute(Simd::best(), &before).unwrap();
        assert_eq!([3, 4, 5, 6].map(|row| after.v[row][31]), [131; 4]);
        // The wave has the second slot.
        assert_eq!(
            machine.word(SCRATCH + 0x1000 + 8 * target.lanes() as u64 + 4 * 5),
            105
        );
    }
}

#[test]
fn a_load_of_half_a_register_keeps_the_other() {
    let mut before = Registers::default();
    before.v[1..5].fill([0xaaaa_5555; 64]);
    let body = "global_load_d16_b16 v1, v0, s[0:1]; global_load_d16_hi_u8 v2, v0, s[0:1] offset:4
        ds_store_b8_d16_hi v0, v3; ds_load_i8_d16 v3, v0; global_load_u16 v4, v0, s[0:1]";
    let (_, after) = run(body, [0; 3], before);
    assert_eq!(
        [1, 2, 3, 4].map(|row| after.v[row][0]),
        [0xaaaa_0064, 0x0065_5555, 0xaaaa_ffaa, 100]
    );
}

#[test]
fn a_compare_and_store_in_lds_takes_the_new_value_first() {
    let before = Registers {
        exec: 1,
        ..Registers::default()
    }
    .with(1, |_| 5)
    .with(2, |_| 9);
    let body = "ds_store_b32 v0, v1; ds_cmpstore_rtn_b32 v3, v0, v2, v1; ds_load_b32 v4, v0";
    let after = execute_on(Target::Wave32, body, &before);
    assert_eq!([after.v[3][0], after.v[4][0]], [5, 9]);
}

#[test]
fn atomic_operations() {
    let before = Registers {
        exec: 0b11,
        ..Registers::default()
    }
    .with(1, |_| 60)
    .with(2, |_| !0);
    // Small integers are denormal, and add up as such.
    let body = "global_atomic_csub_u32 v3, v0, v1, s[0:1] glc; global_atomic_min_i32 v0, v2, s[0:1] offset:4
        global_atomic_min_u32 v0, v2, s[0:1] offset:8; global_atomic_add_f32 v0, v1, s[0:1] offset:12";
    let (machine, after) = run(body, [0; 3], before);
    assert_eq!(
        [0, 4, 8, 12].map(|at| machine.word(DATA + at)),
        [0, !0, 102, 223]
    );
    assert_eq!(after.v[3][..2], [100, 40]);
}

#[test]
fn a_buffer_chooses_its_bounds() {
    // Lane n reads the word at offset 4n of record n. Records have 8 bytes.
    let before = Registers::default()
        .with(0, |lane| lane)
        .with(1, |lane| 4 * lane);
    for (select, records, expected) in [
        (0, 3, [100, 103, 0, 0]),
        (1, 3, [100, 103, 106, 0]),
        (2, 1, [100, 103, 106, 109]),
        (2, 0, [0; 4]),
        (3, 4, [100, 0, 0, 0]),
    ] {
        let body = "buffer_load_b32 v2, v[0:1], s[0:3], 0 idxen offen";
        let (_, after) = run(body, [8, records, select << 28 | 0x4000], before.clone());
        assert_eq!(after.v[2][..4], expected, "bounds {select}");
    }
}
