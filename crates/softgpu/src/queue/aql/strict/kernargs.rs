//! Hardware may read a dispatch's arguments and its kernel at any time from when its header is valid
//! until a signal says that it has ended, so they must not change in between.

use std::ops::Range;

use rosehip_isa::Launch;

use crate::compute::{KernelDescriptor, kernel_name};
use crate::memory::View;
use crate::strict::{Rule, Verdict};

/// A larger size is no size: `amd_kernel_code_t` has its machine's version in that place.
const MOST_BYTES: u32 = 1 << 18;

type Descriptor = [u8; 64];

fn descriptor_at(view: &View<'_>, address: u64) -> Option<Descriptor> {
    let mut bytes = [0; _];
    view.read(address, &mut bytes).ok().map(|()| bytes)
}

/// The arguments of a dispatch, as they were first seen.
pub struct Kernargs {
    kernel: u64,
    /// It stands for the code, with which it is loaded and unloaded.
    descriptor: Descriptor,
    address: u64,
    bytes: Vec<u8>,
}

impl Kernargs {
    /// `None` if they cannot be read, which is for the kernel to find out.
    pub fn read(view: &View<'_>, launch: &Launch) -> Option<Self> {
        let size = KernelDescriptor(launch.kernel_object)
            .argument_bytes(view)
            .ok()?;
        let mut bytes = vec![0; (size <= MOST_BYTES).then_some(size)? as usize];
        view.read(launch.kernarg_address, &mut bytes).ok()?;
        Some(Self {
            kernel: launch.kernel_object,
            descriptor: descriptor_at(view, launch.kernel_object)?,
            address: launch.kernarg_address,
            bytes,
        })
    }

    /// The address of its kernel's descriptor.
    pub fn kernel(&self) -> u64 {
        self.kernel
    }

    /// Each aligned word of 64 bits, behind its offset.
    pub fn words(&self) -> impl Iterator<Item = (u32, u64)> {
        let words = self.bytes.as_chunks().0.iter();
        (0..)
            .step_by(8)
            .zip(words.map(|&word| u64::from_le_bytes(word)))
    }

    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    /// Checks that they are unchanged.
    pub fn check(&self, view: &View<'_>) -> Verdict {
        if descriptor_at(view, self.kernel) != Some(self.descriptor) {
            return Rule::CodeReuse.broken(format!(
                "the kernel at {:#x} was unloaded or changed after its packet was valid and before \
                 a signal said that it had ended",
                self.kernel
            ));
        }
        let mut now = vec![0; self.bytes.len()];
        let how = match view.read(self.address, &mut now) {
            Ok(()) if now == self.bytes => return Ok(()),
            Ok(()) => "changed",
            Err(_) => "were unmapped",
        };
        Rule::KernargReuse.broken(format!(
            "the arguments of kernel {} at {:#x} {how} after its packet was valid and before a \
             signal said that it had ended",
            kernel_name(view, self.kernel),
            self.address
        ))
    }
}
