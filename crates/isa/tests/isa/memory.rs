//! Loads, stores, atomic operations and faults.

use rosehip_isa::{Access, Cause, Fault, Simd};

use crate::machine::{
    self, DATA, DATA_END, DATA_SEAM, KERNEL, Machine, Registers, SCRATCH, execute, framed, lanes,
};

fn byte_at(address: u64) -> u8 {
    (address % 251) as u8
}

fn word_at(address: u64) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|n| byte_at(address + n)))
}

fn fill(machine: &Machine) {
    machine.write(
        DATA,
        &(DATA..DATA_END).step_by(4).map(word_at).collect::<Vec<_>>(),
    );
}

/// Each lane's address in v[0:1], and four different words in v[4:7].
fn addressed(address: impl Fn(u64) -> u64) -> Registers {
    let mut registers = (4..8).fold(Registers::default(), |registers, row| {
        registers.with(row, |lane| 0x8182_8380 + (lane << 8) + row as u32)
    });
    (0..64).for_each(|lane| registers.set_double(0, lane, address(lane as u64)));
    registers
}

/// Contiguous, scattered, unaligned, and across both a mapping's end and a 4 GiB boundary.
#[test]
fn every_size_in_every_pattern() {
    let kinds = [
        ("ubyte", "byte", "", 1),
        ("ushort", "short", "", 2),
        ("dword", "dword", "", 4),
        ("dwordx2", "dwordx2", "+1", 8),
        ("dwordx3", "dwordx3", "+2", 12),
        ("dwordx4", "dwordx4", "+3", 16),
    ];
    for (load, store, more, size) in kinds {
        let machine = Machine::new(&framed(&format!(
            "global_load_{load} v[8:8{more}], v[0:1], off offset:-3; flat_store_{store} v[0:1], v[4:4{more}]"
        )));
        let patterns = [
            (DATA + 16, size),
            (DATA_SEAM - 35, size),
            (DATA + 0x800 - 35, size),
            (DATA + 5, 127),
            (DATA_END - size, size.wrapping_neg()),
        ];
        for (simd, exec) in Simd::available()
            .into_iter()
            .flat_map(|simd| [(simd, u64::MAX), (simd, 0xf0f0_ffff_0000_1234)])
        {
            for (first, step) in patterns {
                let address = |lane: u64| first.wrapping_add(lane.wrapping_mul(step));
                let before = Registers {
                    exec,
                    ..addressed(address)
                };
                fill(&machine);
                let after = machine.execute(simd, &before).unwrap();
                let mut memory: Vec<u8> = (DATA..DATA_END).map(byte_at).collect();
                for (lane, n) in (0..64).flat_map(|lane| (0..size).map(move |n| (lane, n))) {
                    let byte = |registers: &Registers, row: usize| {
                        registers.v[row + n as usize / 4][lane as usize].to_le_bytes()
                            [n as usize % 4]
                    };
                    let active = exec >> lane & 1 != 0;
                    assert_eq!(
                        byte(&after, 8),
                        if active {
                            byte_at(address(lane) - 3 + n)
                        } else {
                            0
                        },
                        "{load} at {first:#x}, lane {lane}"
                    );
                    if active {
                        memory[(address(lane) + n - DATA) as usize] = byte(&before, 4);
                    }
                }
                assert!(
                    (DATA..DATA_END)
                        .step_by(4)
                        .flat_map(|at| machine.word(at).to_le_bytes())
                        .eq(memory),
                    "{store} at {first:#x}"
                );
            }
        }
    }
}

#[test]
fn parts_of_registers() {
    let after = execute(
        "global_store_short_d16_hi v[0:1], v4, off; global_load_sbyte v5, v[0:1], off; global_load_sbyte_d16 v6, v[0:1], off
         global_load_short_d16_hi v7, v[0:1], off; ds_write_b8_d16_hi v2, v4; ds_read_i8_d16_hi v8, v2; ds_read_u16 v9, v2",
        &addressed(|lane| DATA + 2 * lane).with(2, |lane| 4 * lane),
    );
    assert_eq!(
        [5, 6, 7, 8, 9].map(|row| after.v[row][0]),
        [0xffff_ff82, 0xff82, 0x8182_0000, 0xff82_0000, 0x82]
    );
}

#[test]
fn faults_name_the_address_and_the_access() {
    let fault = |address, access| Cause::Fault(Fault { address, access });
    let cases = [
        (
            "global_load_dword v2, v[0:1], off",
            0x5000,
            fault(0x5000, Access::Read),
        ),
        (
            "global_store_dword v[0:1], v2, off",
            KERNEL,
            fault(KERNEL, Access::Write),
        ),
        (
            "global_atomic_add v[0:1], v2, off",
            KERNEL,
            fault(KERNEL, Access::Write),
        ),
        (
            "flat_load_dwordx2 v[2:3], v[0:1]",
            DATA_END - 5,
            fault(DATA_END, Access::Read),
        ),
        (
            "global_atomic_add_x2 v[0:1], v[2:3], off",
            DATA + 4,
            Cause::MisalignedAtomic { address: DATA + 4 },
        ),
        (
            "v_readlane_b32 s0, v0, 37; v_readlane_b32 s1, v1, 37; s_load_dwordx4 s[4:7], s[0:1], 0",
            DATA_END - 8,
            fault(DATA_END, Access::Read),
        ),
        (
            "v_readlane_b32 s0, v0, 37; v_readlane_b32 s1, v1, 37; s_setpc_b64 s[0:1]",
            DATA,
            fault(DATA, Access::Execute),
        ),
    ];
    for ((code, bad, cause), machine) in cases
        .iter()
        .zip(machine::machines(cases.iter().map(|case| case.0)))
    {
        let before = addressed(|lane| if lane == 37 { *bad } else { DATA });
        assert_eq!(
            machine.execute(Simd::best(), &before).unwrap_err().cause,
            *cause,
            "{code}"
        );
        if !code.contains("readlane") {
            machine
                .execute(
                    Simd::best(),
                    &Registers {
                        exec: !(1 << 37),
                        ..before
                    },
                )
                .expect("an inactive lane does not fault");
        }
    }
}

#[test]
fn scratch_is_swizzled_and_the_same_by_every_route() {
    let machine = Machine::new(&framed(
        "buffer_store_dwordx4 v[4:7], v2, s[80:83], 0 offen offset:4; flat_load_dwordx2 v[8:9], v[0:1] offset:8
         scratch_load_dword v10, v2, off offset:7; s_mov_b32 s0, 256; buffer_load_ubyte v11, v2, s[80:83], s0 offen",
    ));
    let before = addressed(|lane| (2 << 48) + lane % 3 * 4).with(2, |lane| lane % 3 * 4);
    let after = machine.execute(Simd::best(), &before).unwrap();
    assert_eq!(after.v[8..10], before.v[5..7]);
    assert_eq!(
        after.v[10],
        lanes(|lane| before.v[4][lane as usize] >> 24 | before.v[5][lane as usize] << 8)
    );
    assert_eq!(after.v[11], [0x84; 64]);
    // Slot 1, lane 5, third word of the store.
    assert_eq!(
        machine.word(SCRATCH + 0x1000 + (2 + 1 + 2) * 256 + 5 * 4),
        before.v[6][5]
    );
}

#[test]
fn one_flat_access_reaches_three_spaces() {
    let before =
        addressed(|lane| [DATA + 4 * lane, (1 << 48) + 4 * lane, 2 << 48][lane as usize % 3])
            .with(2, |lane| 4 * lane);
    let after = execute(
        "flat_store_dword v[0:1], v4; flat_load_dword v8, v[0:1]; ds_read_b32 v9, v2; scratch_load_dword v10, v3, off",
        &before,
    );
    let only = |space: u32| {
        lanes(|lane| {
            if lane % 3 == space {
                before.v[4][lane as usize]
            } else {
                0
            }
        })
    };
    assert_eq!(after.v[8..11], [before.v[4], only(1), only(2)]);
}

#[test]
fn buffers_are_checked_against_their_size() {
    let machine = Machine::new(&framed(
        "buffer_load_dwordx2 v[4:5], v2, s[0:3], 0 offen; buffer_load_dword v6, v3, s[4:7], 0 idxen offset:4
         s_buffer_load_dwordx2 s[4:5], s[0:3], 16; buffer_store_dword v7, v2, s[0:3], 0 offen",
    ));
    fill(&machine);
    let s = [
        DATA as u32,
        7,
        20,
        0x2_0000,
        DATA as u32,
        7 | 24 << 16,
        3,
        0x2_0000,
    ];
    let after = machine
        .execute(
            Simd::best(),
            &Registers {
                s,
                ..addressed(|_| 0)
                    .with(2, |lane| 8 * lane)
                    .with(3, |lane| lane)
            },
        )
        .unwrap();
    let below = |count: u32, step: u32, offset: u32| {
        lanes(|lane| {
            if lane < count {
                word_at(DATA + u64::from(lane * step + offset))
            } else {
                0
            }
        })
    };
    assert_eq!(
        after.v[4..7],
        [below(3, 8, 0), below(2, 8, 4), below(3, 24, 4)]
    );
    assert_eq!(after.s[4..6], [word_at(DATA + 16), 0]);
    assert_eq!(
        [16, 24].map(|offset| machine.word(DATA + offset)),
        [after.v[7][2], word_at(DATA + 24)]
    );
}

#[test]
fn lds_pairs_and_bounds() {
    let before = addressed(|_| 0)
        .with(0, |lane| 8 * lane)
        .with(2, |_| 4096)
        .with(12, |_| 1);
    let after = execute(
        "ds_write2st64_b64 v0, v[4:5], v[6:7] offset0:1 offset1:3; ds_read_b64 v[8:9], v0 offset:1536
         ds_write_b32 v2, v4; ds_read_b32 v12, v2; ds_read2_b32 v[0:1], v0 offset0:129 offset1:128",
        &before,
    );
    assert_eq!(after.v[8..10], before.v[6..8]);
    assert_eq!(
        [after.v[0], after.v[1], after.v[12]],
        [before.v[5], before.v[4], [0; 64]]
    );
}

#[test]
fn atomics_return_the_old_value() {
    let double = |value: f64| value.to_bits();
    // Code, memory before, v[4:5], v[6:7], memory after. One lane runs.
    let cases = [
        ("global_atomic_inc v8, v[0:1], v4, off glc", 5, 5, 0, 0),
        ("global_atomic_dec v8, v[0:1], v4, off glc", 0, 9, 0, 9),
        (
            "global_atomic_smin v8, v[0:1], v4, off glc",
            1,
            0xffff_ffff,
            0,
            0xffff_ffff,
        ),
        (
            "flat_atomic_umin_x2 v[8:9], v[0:1], v[4:5] glc",
            1 << 32,
            7,
            0,
            7,
        ),
        (
            "global_atomic_cmpswap v8, v[0:1], v[4:5], off glc",
            3,
            3 << 32 | 8,
            0,
            8,
        ),
        (
            "global_atomic_cmpswap_x2 v[8:9], v[0:1], v[4:7], off glc",
            3,
            8,
            3 | 1 << 32,
            3,
        ),
        (
            "global_atomic_add_f64 v[8:9], v[0:1], v[4:5], off glc",
            double(1.5),
            double(2.0),
            0,
            double(3.5),
        ),
        (
            "global_atomic_pk_add_f16 v8, v[0:1], v4, off glc",
            0x3c00_4000,
            0x4000_4000,
            0,
            0x4200_4400,
        ),
        (
            "ds_cmpst_rtn_b64 v[8:9], v2, v[4:5], v[6:7]",
            3,
            3,
            1 << 40,
            1 << 40,
        ),
        ("ds_rsub_rtn_u32 v8, v2, v4", 3, 10, 0, 7),
        ("ds_mskor_rtn_b32 v8, v2, v4, v6", 0xff, 0x0f, 0x100, 0x1f0),
        ("ds_max_rtn_i64 v[8:9], v2, v[4:5]", u64::MAX, 1, 0, 1),
        ("ds_wrxchg_rtn_b32 v8, v2, v4", 3, 10, 0, 10),
    ];
    let bodies = cases.map(|(code, ..)| match code.starts_with("ds") {
        true => format!("ds_write_b64 v2, v[10:11]; {code}; ds_read_b64 v[10:11], v2"),
        false => format!(
            "flat_store_dwordx2 v[0:1], v[10:11]; {code}; flat_load_dwordx2 v[10:11], v[0:1]"
        ),
    });
    for ((code, old, data, other, new), machine) in cases
        .into_iter()
        .zip(machine::machines(bodies.iter().map(String::as_str)))
    {
        let mut before = Registers {
            exec: 2,
            ..addressed(|_| DATA)
        };
        [(10, old), (4, data), (6, other)]
            .into_iter()
            .for_each(|(row, value)| before.set_double(row, 1, value));
        let after = machine.execute(Simd::best(), &before).unwrap();
        assert_eq!(
            (after.double(8, 1), after.double(10, 1)),
            (old, new),
            "{code}"
        );
    }
}
