//! Register set-up, barriers, forward progress, and the ways in which a kernel stops.

use rosehip_isa::{
    Access, Cause, Dispatch, DispatchError, Fault, Launch, Progress, Stop, Workgroup,
};

use crate::llvm;
use crate::machine::{DATA, ENTRY, KERNEL, Machine};

/// A program that finds the address of the data in s[20:21], and 0 and 1 in v10 and v11.
fn machine(program: &str, grid_size: [u32; 3], workgroup_size: [u16; 3]) -> Machine {
    let mut machine = Machine::new(&format!(
        "s_mov_b32 s20, {}; s_mov_b32 s21, {}; v_mov_b32 v10, 0; v_mov_b32 v11, 1; {program}; s_endpgm",
        DATA as u32,
        DATA >> 32
    ));
    machine.launch = Launch {
        grid_size,
        workgroup_size,
        ..machine.launch
    };
    machine
}

#[test]
fn each_work_item_of_a_ragged_grid_runs_once() {
    let program = "v_bfe_u32 v1, v0, 10, 10; v_bfe_u32 v2, v0, 20, 10; v_bfe_u32 v0, v0, 0, 10
        v_mad_u32_u24 v0, s8, 7, v0; v_mad_u32_u24 v1, s9, 5, v1; v_mad_u32_u24 v2, s10, 3, v2
        v_lshl_add_u32 v1, v2, 4, v1; v_lshl_add_u32 v0, v1, 4, v0; v_lshlrev_b32 v0, 2, v0; global_atomic_add v0, v11, s[20:21]";
    let machine = machine(program, [15, 9, 4], [7, 5, 3]);
    assert_eq!(
        (
            machine.dispatch().workgroup_count(),
            machine.dispatch().waves_per_workgroup()
        ),
        (12, 2)
    );
    machine.run().unwrap();
    for item in 0..2048 {
        assert_eq!(
            machine.word(DATA + 4 * item),
            u32::from(item % 16 < 15 && item / 16 % 16 < 9 && item / 256 < 4),
            "{item}"
        );
    }
}

#[test]
fn a_barrier_waits_for_every_wave_that_has_not_ended() {
    let program = "v_readfirstlane_b32 s0, v0; s_cmp_eq_u32 s0, 64; s_cbranch_scc1 2f; s_mul_i32 s0, s0, 9
        1: s_sub_u32 s0, s0, 1; s_cbranch_scc0 1b
        ds_add_u32 v10, v11; s_barrier; ds_read_b32 v1, v10; global_atomic_add v10, v1, s[20:21]; 2:";
    let machine = machine(program, [1024, 1, 1], [1024, 1, 1]);
    machine.run().unwrap();
    assert_eq!(machine.word(DATA), 960 * 960);
}

#[test]
fn a_spinning_wave_lets_a_sleeping_one_finish() {
    let program = "v_readfirstlane_b32 s0, v0; s_cmp_eq_u32 s0, 0; s_cbranch_scc1 1f
        s_sleep 1; s_sleep 1; ds_write_b32 v10, v11; s_endpgm
        1: ds_read_b32 v1, v10; v_cmp_eq_u32 vcc, 0, v1; s_cbranch_vccnz 1b; global_store_dword v10, v1, s[20:21]";
    let machine = machine(program, [128, 1, 1], [128, 1, 1]);
    machine.run().unwrap();
    assert_eq!(machine.word(DATA), 1);
}

#[test]
fn a_workgroup_that_waits_yields() {
    for (pause, waiting) in [
        ("s_nop 0", Progress::Preempted),
        ("s_sleep 1", Progress::Sleeping),
    ] {
        let program = format!(
            "1: {pause}; global_load_dword v1, v10, s[20:21] glc; v_cmp_eq_u32 vcc, 0, v1; s_cbranch_vccnz 1b"
        );
        let (machine, mut workgroup) = (
            machine(&program, [128, 1, 1], [128, 1, 1]),
            Workgroup::new(),
        );
        workgroup.start(&machine.dispatch(), 0, 0);
        for _ in 0..3 {
            assert_eq!(workgroup.run(&machine, &machine.code, 1000), Ok(waiting));
        }
        machine.write(DATA, &[1]);
        machine.finish(&mut workgroup).unwrap();
    }
}

#[test]
fn atomics_from_several_threads_add_up() {
    let program = "s_mov_b32 s0, 499; 1: global_atomic_add v10, v11, s[20:21]; s_sub_u32 s0, s0, 1; s_cbranch_scc0 1b";
    let machine = machine(program, [256, 1, 1], [256, 1, 1]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| machine.run().unwrap());
        }
    });
    assert_eq!(machine.word(DATA), 4 * 256 * 500);
}

#[test]
fn a_stop_names_the_instruction_and_the_place() {
    let unknown = |text: &str, bytes: &[u8]| Cause::Instruction {
        text: text.into(),
        bytes: bytes.into(),
    };
    for (code, cause) in [
        ("s_trap 2", Cause::Trap(2)),
        (".long 0xffffffff", unknown(".long 0xffffffff", &[0xff; 4])),
        (
            "s_rfe_b64 s[4:5]",
            unknown("s_rfe_b64 s[4:5]", &[0x04, 0x1f, 0x80, 0xbe]),
        ),
    ] {
        let mut machine = Machine::new(&format!(
            "s_cmp_eq_u32 s8, 1; s_cbranch_scc0 1f; {code}; 1: s_endpgm"
        ));
        machine.launch.grid_size[0] = 128;
        assert_eq!(
            machine.run(),
            Err(Stop {
                cause,
                pc: ENTRY + 8,
                workgroup: [1, 0, 0],
                wave: 0
            })
        );
    }
}

#[test]
fn code_is_decoded_again_only_after_an_invalidation() {
    let machine = Machine::new("s_trap 5");
    let trap = || machine.run().unwrap_err().cause;
    assert_eq!(trap(), Cause::Trap(5));
    machine.load(&llvm::assemble(["s_trap 6".to_owned()])[0]);
    assert_eq!(trap(), Cause::Trap(5));
    machine.code.invalidate();
    assert_eq!(trap(), Cause::Trap(6));
}

#[test]
fn running_off_the_end_of_the_code_is_a_fault() {
    let end = KERNEL + 0x1000;
    let machine = Machine::new(&format!(
        ".fill {}, 4, 0xbf800000; .long 0xbe8000ff",
        (end - ENTRY) / 4 - 1
    ));
    let stop = machine.run().unwrap_err();
    assert_eq!(
        (stop.cause, stop.pc),
        (
            Cause::Fault(Fault {
                address: end,
                access: Access::Execute
            }),
            end - 4
        )
    );
}

#[test]
fn bad_launches_are_refused() {
    let machine = Machine::with_code(&[]);
    let error = |launch| Dispatch::new(launch, &machine).unwrap_err();
    for workgroup_size in [[0, 1, 1], [1025, 1, 1], [u16::MAX; 3]] {
        assert_eq!(
            error(Launch {
                workgroup_size,
                ..machine.launch
            }),
            DispatchError::WorkgroupSize(workgroup_size)
        );
    }
    assert_eq!(
        error(Launch {
            group_segment_size: 65537,
            ..machine.launch
        }),
        DispatchError::GroupSegmentSize(65537)
    );
    assert_eq!(
        error(Launch {
            kernel_object: 0,
            ..machine.launch
        }),
        Fault {
            address: 0,
            access: Access::Read
        }
        .into()
    );
}
