//! A small GPU, and a way to run a few instructions on registers that a test chooses.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rosehip_isa::{
    Access, CodeCache, Device, Dispatch, GpuMemory, Launch, Progress, Region, Scratch, Simd, Stop,
    Workgroup,
};

use crate::llvm::{self, Target};

/// Read-only and executable: a descriptor, then the code.
pub const KERNEL: u64 = 0x1_0000;
pub const ENTRY: u64 = KERNEL + 256;
/// Two neighbouring mappings, with the 4 GiB boundary inside the first.
pub const DATA: u64 = 0x7_ffff_f800;
pub const DATA_SEAM: u64 = DATA + 0x1000;
pub const DATA_END: u64 = DATA + 0x2000;
const ARGUMENTS: u64 = 0x10_0000;
pub const SCRATCH: u64 = 0x20_0000;
/// No flushing of denormals, clamping of NaN to 0, and IEEE mode.
const COMPUTE_MODE: u32 = 0xf0 << 12 | 1 << 21 | 1 << 23;

pub struct Machine {
    mappings: Vec<(Range<u64>, Vec<AtomicU64>)>,
    pub code: CodeCache,
    pub launch: Launch,
    pub interrupts: Mutex<Vec<u32>>,
}

impl GpuMemory for Machine {
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>> {
        let (range, words) = self
            .mappings
            .iter()
            .find(|(range, _)| range.contains(&address))?;
        let forbidden = if range.start == KERNEL {
            Access::Write
        } else {
            Access::Execute
        };
        (access != forbidden).then(|| Region::from_atomics(range.start, words))
    }
}

impl Device for Machine {
    fn realtime(&self) -> u64 {
        0x1234_5678_9abc
    }

    fn interrupt(&self, payload: u32) {
        self.interrupts.lock().unwrap().push(payload);
    }
}

impl Machine {
    pub fn with_code(code: &[u8]) -> Self {
        Self::on(Target::Gfx90a, code)
    }

    /// One wave. It starts with the scratch descriptor in s[0:3], the arguments in s[4:5], flat
    /// scratch in s[6:7], the workgroup's id in s[8:10] and on gfx90a the wave's scratch
    /// offset in s11.
    pub fn on(target: Target, code: &[u8]) -> Self {
        let ranges = [
            KERNEL..KERNEL + 0x1000,
            ARGUMENTS..ARGUMENTS + 0x4000,
            DATA..DATA_SEAM,
            DATA_SEAM..DATA_END,
            SCRATCH..SCRATCH + 0x4000,
        ];
        let machine = Self {
            mappings: ranges
                .map(|range| {
                    (
                        range.clone(),
                        range.step_by(8).map(|_| AtomicU64::new(0)).collect(),
                    )
                })
                .into(),
            code: CodeCache::new(target.arch()),
            launch: Launch {
                kernel_object: KERNEL,
                kernarg_address: ARGUMENTS,
                grid_size: [target.lanes() as u32, 1, 1],
                workgroup_size: [target.lanes() as u16, 1, 1],
                group_segment_size: 4096,
                scratch: Scratch {
                    descriptor: [SCRATCH as u32, 1 << 31, 0x4000, 0x00ea_4fac],
                    bytes_per_wave: 0x1000,
                },
                ..Launch::default()
            },
            interrupts: Mutex::default(),
        };
        machine.write(KERNEL + 16, &[(ENTRY - KERNEL) as u32]);
        machine.write(
            KERNEL + 48,
            &[
                COMPUTE_MODE,
                1 | 8 << 1 | 7 << 7 | 2 << 11,
                0b10_1001 | u32::from(target == Target::Wave32) << 10,
            ],
        );
        machine.load(code);
        machine
    }

    pub fn new(program: &str) -> Self {
        Self::with_code(&llvm::assemble([program.to_owned()])[0])
    }

    pub fn load(&self, code: &[u8]) {
        self.write(
            ENTRY,
            &code
                .as_chunks()
                .0
                .iter()
                .map(|word| u32::from_le_bytes(*word))
                .collect::<Vec<_>>(),
        );
    }

    fn cell(&self, address: u64) -> &AtomicU64 {
        let (range, words) = self
            .mappings
            .iter()
            .find(|(range, _)| range.contains(&address))
            .unwrap();
        &words[(address - range.start) as usize / 8]
    }

    pub fn write(&self, address: u64, words: &[u32]) {
        for (address, &word) in (address..).step_by(4).zip(words) {
            let (cell, shift) = (self.cell(address), address % 8 * 8);
            cell.store(
                cell.load(Relaxed) & !(0xffff_ffff << shift) | u64::from(word) << shift,
                Relaxed,
            );
        }
    }

    pub fn word(&self, address: u64) -> u32 {
        (self.cell(address).load(Relaxed) >> (address % 8 * 8)) as u32
    }

    pub fn dispatch(&self) -> Dispatch {
        Dispatch::for_arch(self.code.arch(), self.launch, self).unwrap()
    }

    /// Runs the workgroups one after another.
    pub fn run_on(&self, simd: Simd) -> Result<(), Stop> {
        let (dispatch, mut workgroup) = (self.dispatch(), Workgroup::with_simd(simd));
        (0..dispatch.workgroup_count()).try_for_each(|index| {
            workgroup.start(&dispatch, index, 1);
            self.finish(&mut workgroup)
        })
    }

    pub fn run(&self) -> Result<(), Stop> {
        self.run_on(Simd::best())
    }

    pub fn finish(&self, workgroup: &mut Workgroup) -> Result<(), Stop> {
        for _ in 0..200 {
            if workgroup.run(self, &self.code, 5000)? == Progress::Done {
                return Ok(());
            }
        }
        panic!("the workgroup does not end");
    }

    /// Runs a program that [`framed`] made, and gives the registers after its body.
    pub fn execute(&self, simd: Simd, before: &Registers) -> Result<Registers, Stop> {
        let split = |value: u64| [value as u32, (value >> 32) as u32];
        self.write(
            ARGUMENTS,
            &[
                &before.s[..],
                &split(before.vcc),
                &split(before.exec),
                &[before.scc.into()],
            ]
            .concat(),
        );
        self.write(ARGUMENTS + 256, before.v.as_flattened());
        self.run_on(simd)?;
        let word = |index: usize| self.word(ARGUMENTS + 4 * index as u64);
        let double = |index: usize| u64::from(word(index)) | u64::from(word(index + 1)) << 32;
        let v = std::array::from_fn(|row| std::array::from_fn(|lane| word(64 * (row + 1) + lane)));
        Ok(Registers {
            v,
            s: std::array::from_fn(word),
            vcc: double(8),
            exec: double(10),
            scc: word(12) != 0,
        })
    }
}

const ROWS: usize = 40;

/// v0 to v39, s0 to s7 and the flags.
#[derive(Clone, Debug, PartialEq)]
pub struct Registers {
    pub v: [[u32; 64]; ROWS],
    pub s: [u32; 8],
    pub vcc: u64,
    pub exec: u64,
    pub scc: bool,
}

impl Default for Registers {
    fn default() -> Self {
        Self {
            v: [[0; 64]; ROWS],
            s: [0; 8],
            vcc: 0,
            exec: u64::MAX,
            scc: false,
        }
    }
}

impl Registers {
    /// Sets each lane of one register.
    pub fn with(mut self, row: usize, value: impl Fn(u32) -> u32) -> Self {
        self.v[row] = lanes(value);
        self
    }

    pub fn set_double(&mut self, row: usize, lane: usize, value: u64) {
        (self.v[row][lane], self.v[row + 1][lane]) = (value as u32, (value >> 32) as u32);
    }

    pub fn double(&self, row: usize, lane: usize) -> u64 {
        u64::from(self.v[row][lane]) | u64::from(self.v[row + 1][lane]) << 32
    }
}

pub fn lanes(value: impl Fn(u32) -> u32) -> [u32; 64] {
    std::array::from_fn(|lane| value(lane as u32))
}

/// Puts `body` between code that loads and stores [`Registers`]. The body also finds scratch set
/// up, with its descriptor in s[80:83].
pub fn framed(body: &str) -> String {
    framed_for(Target::Gfx90a, body)
}

pub fn framed_for(target: Target, body: &str) -> String {
    let (add, set_scratch) = match target {
        Target::Gfx90a => (
            "v_add_u32",
            "s_add_u32 flat_scratch_lo, s6, s11; s_addc_u32 flat_scratch_hi, s7, 0",
        ),
        Target::Gfx942 => ("v_add_u32", ""),
        Target::Wave32 | Target::Wave64 => ("v_add_nc_u32", ""),
    };
    let rows = |access: fn(usize) -> String| {
        (0..ROWS)
            .map(|row| format!("{add} v100, 256, v100; {};", access(row)))
            .collect::<String>()
    };
    let load = rows(|row| format!("global_load_dword v{row}, v100, s[84:85]"));
    let store = rows(|row| format!("global_store_dword v100, v{row}, s[84:85]"));
    let scalars = (0..8)
        .chain(88..93)
        .zip(0..)
        .map(|(register, lane)| format!("v_writelane_b32 v102, s{register}, {lane};"));
    format!(
        "s_add_u32 s80, s0, s11; s_addc_u32 s81, s1, 0; s_mov_b64 s[82:83], s[2:3]; s_mov_b64 s[84:85], s[4:5]
         {set_scratch}
         v_lshlrev_b32 v101, 2, v0; v_mov_b32 v100, v101; {load}
         s_load_dwordx8 s[0:7], s[84:85], 0; s_load_dwordx8 s[88:95], s[84:85], 32
         s_mov_b64 vcc, s[88:89]; s_mov_b64 exec, s[90:91]; s_cmp_lg_u32 s92, 0
         {body}
         s_mov_b64 s[88:89], vcc; s_mov_b64 s[90:91], exec; s_cselect_b32 s92, 1, 0; s_mov_b64 exec, -1
         {} global_store_dword v101, v102, s[84:85]; v_mov_b32 v100, v101; {store} s_endpgm",
        scalars.collect::<String>()
    )
}

/// A machine for each body.
pub fn machines<'a>(bodies: impl IntoIterator<Item = &'a str>) -> Vec<Machine> {
    machines_for(Target::Gfx90a, bodies)
}

pub fn machines_for<'a>(target: Target, bodies: impl IntoIterator<Item = &'a str>) -> Vec<Machine> {
    llvm::assemble_for(
        target,
        bodies.into_iter().map(|body| framed_for(target, body)),
    )
    .iter()
    .map(|code| Machine::on(target, code))
    .collect()
}

/// Runs `body` with each SIMD level, which must agree, and gives the registers after it.
pub fn execute(body: &str, before: &Registers) -> Registers {
    execute_on(Target::Gfx90a, body, before)
}

pub fn execute_on(target: Target, body: &str, before: &Registers) -> Registers {
    let code = &llvm::assemble_for(target, [framed_for(target, body)])[0];
    let mut results = Simd::available()
        .into_iter()
        .map(|simd| Machine::on(target, code).execute(simd, before).unwrap());
    let portable = results.next().unwrap();
    assert!(
        results.all(|result| result == portable),
        "SIMD levels disagree on `{body}`"
    );
    portable
}
