//! Records what strict mode is told of a kernel.

use std::ops::Range;
use std::sync::Mutex;

use rosehip_isa::{
    Access, CacheControl, Device, GpuMemory, Observer, Progress, Region, Touch, Workgroup,
};

use crate::llvm::{self, Target};
use crate::machine::{DATA, Machine};

#[derive(Default)]
pub struct Record {
    /// By their offsets from [`DATA`].
    pub touches: Vec<(Range<u64>, Touch)>,
    pub fences: Vec<CacheControl>,
}

pub fn observe(target: Target, program: String) -> Record {
    let machine = Machine::on(target, &llvm::assemble_for(target, [program])[0]);
    let (dispatch, mut workgroup) = (machine.dispatch(), Workgroup::default());
    let device = Observed(machine, Mutex::default());
    workgroup.start(&dispatch, 0, 1);
    assert_eq!(
        workgroup.run(&device, &device.0.code, 100),
        Ok(Progress::Done)
    );
    device.1.into_inner().unwrap()
}

struct Observed(Machine, Mutex<Record>);

impl GpuMemory for Observed {
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>> {
        self.0.region(address, access)
    }
}

impl Device for Observed {
    fn realtime(&self) -> u64 {
        0
    }

    fn interrupt(&self, _: u32) {}

    fn observer(&self) -> Option<&dyn Observer> {
        Some(self)
    }
}

impl Observer for Observed {
    fn wave_resumed(&self, _: Range<u64>) {}

    fn touched(&self, bytes: Range<u64>, touch: Touch) {
        let offsets = bytes.start - DATA..bytes.end - DATA;
        self.1.lock().unwrap().touches.push((offsets, touch));
    }

    fn fenced(&self, control: CacheControl) {
        self.1.lock().unwrap().fences.push(control);
    }
}
