//! The defects that an inspector is told of, in instructions that no compiler can be made to emit.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use rosehip_isa::{
    Access, Accessed, Checks, Defect, Device, Effect, GpuMemory, Inspector, LaneAccess, Progress,
    Region, Site, Space, Touch, Workgroup,
};

use crate::llvm;
use crate::machine::{DATA, DATA_SEAM, Machine};

/// Of the allocation at [`DATA`], which is written. The one at [`DATA_SEAM`] is not.
const SIZE: u64 = 1030;

struct Inspected {
    machine: Machine,
    unwritten: RefCell<BTreeSet<u64>>,
    defects: RefCell<Vec<Defect>>,
}

impl GpuMemory for Inspected {
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>> {
        let region = self.machine.region(address, access)?;
        match address {
            DATA..DATA_SEAM => (address < DATA + SIZE).then(|| region.within(0..DATA + SIZE)),
            _ => Some(region),
        }
    }
}

impl Device for Inspected {
    fn realtime(&self) -> u64 {
        0
    }

    fn interrupt(&self, _: u32) {}

    fn inspector(&self) -> Option<&dyn Inspector> {
        Some(self)
    }
}

impl Inspector for Inspected {
    fn checks(&self) -> Checks {
        Checks {
            bounds: true,
            lds_races: true,
        }
    }

    fn touched(&self, bytes: Accessed, touch: Touch, _: &Site) -> bool {
        if touch == Touch::Store {
            bytes.runs().for_each(|run| self.set_written(run.bytes));
        }
        (bytes.runs()).any(|run| self.unwritten.borrow().range(run.bytes).next().is_some())
    }

    fn unwritten(&self, bytes: Range<u64>) -> u16 {
        let unwritten = self.unwritten.borrow();
        (unwritten
            .range(bytes.clone())
            .map(|byte| 1 << (byte - bytes.start)))
        .sum()
    }

    fn is_all_unwritten(&self, bytes: Accessed) -> bool {
        let unwritten = self.unwritten.borrow();
        (bytes.runs().flat_map(|run| run.bytes)).all(|byte| unwritten.contains(&byte))
    }

    fn set_written(&self, bytes: Range<u64>) {
        self.unwritten
            .borrow_mut()
            .retain(|byte| !bytes.contains(byte));
    }

    fn copied_unwritten(&self, bytes: Range<u64>, _: &Site, _: &LaneAccess) {
        self.unwritten.borrow_mut().extend(bytes);
    }

    fn found(&self, defect: Defect) {
        self.defects.borrow_mut().push(defect);
    }
}

/// Runs each body in `waves` waves. It finds the written memory at s[20:21], the unwritten at
/// s[22:23], four times the work-item's number in v1, and 0 in v9.
fn inspect<const N: usize>(waves: u16, bodies: [&str; N]) -> [Inspected; N] {
    let pair = |first: u8, value: u64| {
        format!(
            "s_mov_b32 s{first}, {}; s_mov_b32 s{}, {}",
            value as u32,
            first + 1,
            value >> 32
        )
    };
    let (written, unwritten) = (pair(20, DATA), pair(22, DATA_SEAM));
    let mut programs = llvm::assemble(bodies.map(|body| {
        format!(
            "{written}; {unwritten}; s_add_u32 s0, s0, s11; v_lshlrev_b32 v1, 2, v0; v_mov_b32 v9, 0
             {body}; s_endpgm"
        )
    }))
    .into_iter();
    bodies.map(|_| {
        let mut machine = Machine::with_code(&programs.next().unwrap());
        let launch = &mut machine.launch;
        (launch.grid_size[0], launch.workgroup_size[0]) = (64 * u32::from(waves), 64 * waves);
        (launch.private_segment_size, launch.group_segment_size) = (8, 1004);
        let mut workgroup = Workgroup::default();
        workgroup.start(&machine.dispatch(), 0, 1);
        let device = Inspected {
            machine,
            unwritten: RefCell::new((DATA_SEAM..DATA_SEAM + 256).collect()),
            defects: RefCell::default(),
        };
        assert_eq!(
            workgroup.run(&device, &device.machine.code, 1000),
            Ok(Progress::Done)
        );
        device
    })
}

#[derive(Debug, PartialEq)]
enum Found {
    Nothing,
    Outside(Space, u64),
    Race(u32),
    Unwritten(Effect),
}

fn expect<const N: usize>(waves: u16, cases: [(&str, Found); N]) {
    let devices = inspect(waves, cases.each_ref().map(|(body, _)| *body));
    for ((body, expected), device) in cases.into_iter().zip(devices) {
        let found = match device.defects.borrow().first() {
            None => Found::Nothing,
            Some(Defect::Outside(access)) => Found::Outside(access.space, access.address),
            Some(&Defect::LdsRace { offset, .. }) => Found::Race(offset),
            Some(&Defect::Unwritten { effect, .. }) => Found::Unwritten(effect),
        };
        assert_eq!(found, expected, "{body}");
    }
}

#[test]
fn a_load_that_may_have_been_widened_is_reported_once_its_excess_is_used() {
    let outside = |offset| Found::Outside(Space::Global, DATA + offset);
    let vector = "global_load_dwordx4 v[4:7], v9, s[20:21] offset:1024";
    let scalar = "s_load_dwordx4 s[24:27], s[20:21], 1024";
    let lds = "ds_read_b128 v[4:7], v9 offset:992";
    let store = |part: &str, row: u8| format!("global_store_{part} v9, v{row}, s[20:21]");
    expect(
        1,
        [
            (
                &format!("{vector}; {}; {}", store("dword", 4), store("short", 5)),
                Found::Nothing,
            ),
            (
                &format!("{vector}; {}", store("byte_d16_hi", 5)),
                outside(1024),
            ),
            (
                &format!(
                    "{scalar}; s_and_b32 s25, s25, 0xffff; v_mov_b32 v4, s25; {}",
                    store("dword", 4)
                ),
                Found::Nothing,
            ),
            (
                &format!("{scalar}; v_mov_b32 v4, s27; {}", store("dword", 4)),
                outside(1036),
            ),
            (&format!("{lds}; {}", store("dword", 6)), Found::Nothing),
            (
                &format!("{lds}; {}", store("dword", 7)),
                Found::Outside(Space::Lds(1004), 992),
            ),
            (
                "global_load_dwordx4 v[4:7], v9, s[20:21] offset:1020",
                outside(1020),
            ),
            ("s_load_dword s24, s[20:21], 1032", outside(1032)),
        ],
    );
}

#[test]
fn every_kind_of_access_is_held_to_its_bounds() {
    let outside = |offset| Found::Outside(Space::Global, DATA + offset);
    let buffer = "s_mov_b32 s22, 4096; s_mov_b32 s23, 0x20000";
    expect(
        1,
        [
            (
                "global_store_short v9, v0, s[20:21] offset:1028",
                Found::Nothing,
            ),
            (
                "global_store_short v9, v0, s[20:21] offset:1029",
                outside(1029),
            ),
            (
                "global_atomic_add v9, v0, s[20:21] offset:1028",
                outside(1028),
            ),
            ("s_atomic_add s24, s[20:21], 1032", outside(1032)),
            (
                &format!("{buffer}; buffer_load_ubyte v4, off, s[20:23], 0 offset:1030"),
                outside(1030),
            ),
            (
                "v_mov_b32 v8, 8; flat_store_dword v[8:9], v0",
                Found::Outside(Space::Global, 8),
            ),
            (
                "buffer_store_dword v0, off, s[0:3], 0 offset:4",
                Found::Nothing,
            ),
            (
                "buffer_store_dword v0, off, s[0:3], 0 offset:8",
                Found::Outside(Space::Scratch(8), 8),
            ),
            ("ds_write_b8 v9, v0 offset:1003", Found::Nothing),
            (
                "ds_write2_b32 v9, v0, v0 offset1:251",
                Found::Outside(Space::Lds(1004), 1004),
            ),
        ],
    );
}

#[test]
fn unwritten_bytes_are_followed_until_they_have_an_effect() {
    let (load, store) = (
        "global_load_dword v4, v1, s[22:23]",
        "global_store_dword v1, v4, s[20:21]",
    );
    let computed = format!("{load}; v_add_u32 v4, 1, v4");
    let scalar = "s_load_dword s24, s[22:23], 0";
    let result = || Found::Unwritten(Effect::Result);
    expect(
        1,
        [
            (&format!("{computed}; {store}"), result()),
            (
                &format!("{computed}; v_mul_f32 v4, 0, v4; {store}"),
                Found::Nothing,
            ),
            (
                &format!("{computed}; s_mov_b64 vcc, -1; v_cndmask_b32 v4, v4, v0, vcc; {store}"),
                Found::Nothing,
            ),
            (
                &format!(
                    "{computed}; ds_write_b32 v1, v4; v_mov_b32 v4, 0; ds_read_b32 v4, v1; {store}"
                ),
                result(),
            ),
            (
                &format!(
                    "{computed}; ds_write_b32 v1, v4; ds_write_b32 v1, v0; ds_read_b32 v4, v1; {store}"
                ),
                Found::Nothing,
            ),
            (
                &format!(
                    "{computed}; buffer_store_dword v4, off, s[0:3], 0; v_mov_b32 v4, 0
                   buffer_load_dword v4, off, s[0:3], 0; {store}"
                ),
                result(),
            ),
            (
                &format!("{load}; ds_read_b32 v4, v4"),
                Found::Unwritten(Effect::Address),
            ),
            (
                &format!(
                    "{load}; v_cmp_eq_u32 vcc, 42, v4; s_and_saveexec_b64 s[24:25], vcc; {store}"
                ),
                Found::Unwritten(Effect::Branch),
            ),
            (
                &format!(
                    "{load}; v_cmp_eq_u32 vcc, 42, v4; s_and_b64 vcc, vcc, 0; s_cbranch_vccz 1; s_nop 0"
                ),
                Found::Nothing,
            ),
            (
                &format!("{scalar}; s_cmp_eq_u32 s24, 42; s_cbranch_scc1 1; s_nop 0"),
                Found::Unwritten(Effect::Branch),
            ),
            (
                &format!(
                    "global_store_byte v9, v9, s[22:23]; {scalar}; s_bitcmp1_b32 s24, 0; s_cbranch_scc1 1; s_nop 0"
                ),
                Found::Nothing,
            ),
            ("global_atomic_add v9, v0, s[22:23]", result()),
            (
                "global_atomic_swap v9, v0, s[22:23]; global_atomic_add v9, v0, s[22:23]",
                Found::Nothing,
            ),
        ],
    );
}

#[test]
fn a_branch_that_only_computes_counts_by_what_becomes_of_its_result() {
    let store = "global_store_dword v1, v5, s[20:21]";
    let branch = |comparison: &str, inside: &str, after: &str| {
        format!(
            "global_load_dword v4, v1, s[22:23]; v_mov_b32 v5, 0; v_mov_b32 v6, 0
             v_cmp_{comparison}_u32 vcc, 0, v4; s_and_saveexec_b64 s[24:25], vcc; s_cbranch_execz 1f
             {inside}; 1: s_or_b64 exec, exec, s[24:25]; {after}"
        )
    };
    let endless = "2: s_cbranch_execnz 2b";
    // The wave takes the branch round it, and then the twin does.
    for test in ["ne", "eq"] {
        expect(
            1,
            [
                (&branch(test, "v_mov_b32 v6, 1", store), Found::Nothing),
                (
                    &branch(test, "v_mov_b32 v5, 1", store),
                    Found::Unwritten(Effect::Result),
                ),
                (&branch(test, store, ""), Found::Unwritten(Effect::Branch)),
            ],
        );
    }
    expect(
        1,
        [(&branch("ne", endless, ""), Found::Unwritten(Effect::Branch))],
    );
}

#[test]
fn a_copy_keeps_exactly_its_unwritten_bytes() {
    let [device] = inspect(
        1,
        ["global_store_short v9, v9, s[22:23] offset:1
        global_load_dwordx2 v[4:5], v9, s[22:23]; v_alignbyte_b32 v4, v5, v4, 1
        global_store_dword v9, v4, s[20:21] offset:8"],
    );
    assert_eq!(*device.defects.borrow(), []);
    assert!(
        device
            .unwritten
            .borrow()
            .range(..DATA_SEAM)
            .eq(&[DATA + 10, DATA + 11])
    );
}

#[test]
fn waves_race_on_a_byte_of_lds_unless_a_barrier_parts_them() {
    let (write, across) = (
        "ds_write_b32 v1, v0",
        "v_xor_b32 v2, 256, v1; ds_read_b32 v4, v2",
    );
    expect(
        2,
        [
            (&format!("{write}; {across}"), Found::Race(256)),
            (&format!("{write}; s_barrier; {across}"), Found::Nothing),
            (
                &format!("{write}; s_barrier; {across}; {write}"),
                Found::Race(0),
            ),
            (
                "v_lshlrev_b32 v2, 1, v0; v_lshrrev_b32 v3, 6, v0; v_and_or_b32 v2, v2, 62, v3; ds_write_b8 v2, v0",
                Found::Nothing,
            ),
            ("ds_write_b32 v9, v0", Found::Race(0)),
            ("ds_write_b32 v9, v9; ds_read_b32 v4, v9", Found::Nothing),
            ("ds_add_u32 v9, v0", Found::Nothing),
            (
                "ds_wrxchg_rtn_b32 v4, v9, v0; ds_read_b32 v4, v9",
                Found::Nothing,
            ),
            ("s_mov_b32 m0, 0; ds_append v4", Found::Nothing),
            ("ds_add_u32 v9, v0; ds_read_b32 v4, v9", Found::Race(0)),
            (
                "ds_read_b32 v4, v9; ds_cmpst_b32 v9, v4, v0",
                Found::Nothing,
            ),
        ],
    );
}

#[test]
fn a_race_names_both_work_items() {
    let [device] = inspect(
        2,
        ["ds_write_b32 v1, v0; v_mov_b32 v2, 280; ds_read_b32 v4, v2"],
    );
    let Defect::LdsRace { earlier, later, .. } = device.defects.borrow()[0] else {
        panic!("it is another defect");
    };
    let party = |(site, touch): (Site, Touch)| (site.work_item(), touch);
    assert_eq!(
        [earlier, later].map(party),
        [([70, 0, 0], Touch::Store), ([0; 3], Touch::Load)]
    );
}
