//! Scopes, scratch, packed atomic operations and preloaded arguments.

use half::{bf16, f16};
use rosehip_isa::{CacheControl, Simd, Touch};

use crate::llvm::Target::Gfx942;
use crate::llvm::assemble_for;
use crate::machine::{DATA, KERNEL, Machine, Registers, SCRATCH, machines_for};
use crate::observed::observe;

/// Puts a buffer at [`DATA`] in s[0:3].
fn buffer() -> String {
    format!(
        "s_mov_b32 s0, {}; s_mov_b32 s1, {}; s_mov_b32 s2, 256; s_mov_b32 s3, 0x20000",
        DATA as u32,
        DATA >> 32
    )
}

#[test]
fn loads_are_coherent_from_the_scope_of_the_device_on() {
    let scopes = ["", "sc0 nt", "sc1", "sc0 sc1"];
    let loads = [
        "global_load_dword v1, v0, s[0:1]",
        "buffer_load_dword v1, off, s[0:3], 0",
        "tbuffer_load_format_x v1, off, s[0:3], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_UINT]",
    ];
    for load in loads {
        let body = scopes.map(|scope| format!("{load} {scope};")).concat();
        let record = observe(
            Gfx942,
            format!("{}; s_mov_b64 exec, 1; {body} s_endpgm", buffer()),
        );
        let expected = [
            Touch::Load,
            Touch::Load,
            Touch::CoherentLoad,
            Touch::CoherentLoad,
        ];
        assert_eq!(
            record.touches,
            expected.map(|touch| (0..4, touch)),
            "{load}"
        );
    }
}

#[test]
fn only_a_fence_for_the_system_reaches_l2() {
    use CacheControl::{InvalidateL2, Local, WriteBackL2};
    let program = "buffer_inv sc0; buffer_wbl2 sc1; buffer_inv sc1; buffer_wbl2 sc0 sc1; buffer_inv sc0 sc1; s_endpgm";
    assert_eq!(
        observe(Gfx942, program.into()).fences,
        [Local, Local, WriteBackL2, InvalidateL2]
    );
}

#[test]
fn atomic_operations_return_with_sc0_and_add_pairs() {
    let halves = |low, high| {
        u32::from(f16::from_f32(low).to_bits()) | u32::from(f16::from_f32(high).to_bits()) << 16
    };
    let brains = |low, high| {
        u32::from(bf16::from_f32(low).to_bits()) | u32::from(bf16::from_f32(high).to_bits()) << 16
    };
    let body = format!(
        "{}; v_mov_b64 v[10:11], s[0:1]
         buffer_atomic_add v1, off, s[0:3], 0 sc1; global_atomic_add v4, v0, v1, s[0:1] sc0
         flat_atomic_pk_add_f16 v[10:11], v2 offset:4; global_atomic_pk_add_bf16 v5, v0, v3, s[0:1] offset:8 sc0
         ds_write_b64 v0, v[2:3]; ds_pk_add_f16 v0, v2; ds_pk_add_rtn_bf16 v6, v0, v3 offset:4; ds_read_b64 v[8:9], v0",
        buffer()
    );
    let machine = machines_for(Gfx942, [&*body]).remove(0);
    machine.write(DATA, &[100, halves(1.0, 8.0), brains(256.0, 258.0)]);
    let before = Registers {
        exec: 1,
        ..Registers::default()
    }
    .with(1, |_| 7)
    .with(2, |_| halves(0.5, -3.0))
    .with(3, |_| brains(1.0, 1.0));
    let after = machine.execute(Simd::best(), &before).unwrap();
    // Both sums of bfloat16 are ties.
    assert_eq!(
        [0, 4, 8].map(|at| machine.word(DATA + at)),
        [114, halves(1.5, 5.0), brains(256.0, 260.0)]
    );
    assert_eq!(
        [1, 4, 5, 6, 8, 9].map(|row| after.v[row][0]),
        [
            7,
            107,
            brains(256.0, 258.0),
            brains(1.0, 1.0),
            halves(1.0, -6.0),
            brains(2.0, 2.0)
        ]
    );
}

#[test]
fn scratch_is_ready_and_takes_any_of_its_offsets() {
    let body = "s_mov_b32 s0, 8; scratch_store_dword v2, v1, s0 offset:-4
        scratch_load_dword v3, off, off offset:8; scratch_load_dword v4, off, s0; scratch_load_dword v5, v2, off offset:4";
    let machine = machines_for(Gfx942, [body]).remove(0);
    let before = Registers::default()
        .with(0, |_| 64)
        .with(1, |lane| 100 + lane)
        .with(2, |_| 4);
    let after = machine.execute(Simd::best(), &before).unwrap();
    assert_eq!([3, 4, 5].map(|row| after.v[row][63]), [163; 3]);
    // The wave has the second slot.
    assert_eq!(machine.word(SCRATCH + 0x1000 + 8 * 64 + 4 * 5), 105);
}

#[test]
fn arguments_are_preloaded_and_their_prologue_is_skipped() {
    let program = "s_trap 2; .fill 63, 4, 0
        v_mov_b64 v[2:3], s[2:3]; v_mov_b32 v4, s4; v_mov_b32 v5, s5; v_mov_b32 v0, 0
        global_store_dwordx4 v0, v[2:5], s[0:1] offset:32; s_endpgm";
    let mut machine = Machine::on(Gfx942, &assemble_for(Gfx942, [program.into()])[0]);
    // Five user registers and the workgroup's x. The arguments' address, then three words from the second on.
    machine.write(KERNEL + 52, &[5 << 1 | 1 << 7, 1 << 3 | 3 << 16 | 1 << 23]);
    machine.write(DATA, &[10, 11, 12, 13, 14]);
    (machine.launch.kernarg_address, machine.launch.grid_size[0]) = (DATA, 3 * 64);
    machine.run().unwrap();
    assert_eq!(
        [32, 36, 40, 44].map(|at| machine.word(DATA + at)),
        [11, 12, 13, 2]
    );
}
