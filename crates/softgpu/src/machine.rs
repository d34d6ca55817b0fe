//! The GPUs of the process, and what they share.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use rosehip_isa::{Access, Arch, CodeCache, Fault};
use rosehip_softgpu_settings::{Failure, Settings};

use crate::events::{Events, Kind};
use crate::injection::Injector;
use crate::memory::{Memory, View};
use crate::model::{Model, gpu_id};
use crate::os::{self, Errno};
use crate::strict::Strict;

/// One GPU.
pub struct Gpu {
    pub index: usize,
    pub model: Model,
    pub is_apu: bool,
    /// Decoded machine code; `None` if kernels are not run.
    pub code: Option<CodeCache>,
    /// How far the timestamp counter is ahead of the system clock, in nanoseconds.
    clock_offset: u64,
    halted: AtomicBool,
}

impl Gpu {
    /// KFD's id for this GPU.
    pub fn id(&self) -> u32 {
        gpu_id(self.index)
    }

    /// The counter behind timestamps and `s_memrealtime`.
    pub fn timestamp(&self) -> u64 {
        self.timestamp_at(os::now())
    }

    /// That counter at `nanoseconds` on the system clock.
    pub fn timestamp_at(&self, nanoseconds: u64) -> u64 {
        self.model.ticks(nanoseconds + self.clock_offset)
    }

    /// Whether a fault has stopped all of this GPU's queues, which is for good.
    pub fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Relaxed)
    }

    /// Drops decoded code, as an invalidation of the instruction caches does.
    pub fn invalidate_code(&self) {
        if let Some(code) = &self.code {
            code.invalidate();
        }
    }
}

/// Everything below the queues.
pub struct Machine {
    pub gpus: Vec<Gpu>,
    pub memory: Memory,
    pub events: Events,
    pub injector: Injector,
    pub strict: Option<Strict>,
}

impl Machine {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let strict = settings.strict.then(|| Strict::new(settings));
        let gpus = settings
            .gpus
            .iter()
            .enumerate()
            .map(|(index, &architecture)| Gpu {
                index,
                model: Model::new(architecture),
                is_apu: settings.apu,
                code: Arch::from_name(architecture.name())
                    .filter(|_| !settings.no_exec)
                    .map(CodeCache::new),
                clock_offset: strict.as_ref().map_or(0, |_| Strict::clock_offset(index)),
                halted: AtomicBool::new(false),
            });
        Ok(Self {
            gpus: gpus.collect(),
            memory: Memory::new(settings)?,
            events: Events::default(),
            injector: Injector::new(settings.injection),
            strict,
        })
    }

    /// Notes that `size` bytes at `address` are about to be other memory than they were.
    pub fn repurpose(&self, address: u64, size: u64) {
        if let Some(strict) = &self.strict {
            strict
                .caches()
                .forget(&(address..address.saturating_add(size)));
        }
    }

    /// The GPU with KFD's `id`.
    pub fn gpu(&self, id: u32) -> Result<&Gpu, Errno> {
        self.gpus
            .iter()
            .find(|gpu| gpu.id() == id)
            .ok_or(Errno::INVALID)
    }

    /// Does what KFD does on a memory fault: stops the GPU's queues, and tells the runtime the
    /// page and the reason.
    pub fn fault(&self, gpu: &Gpu, view: &View<'_>, fault: Fault) {
        gpu.halted.store(true, Ordering::Relaxed);
        let present = view.allows(fault.address, Access::Read);
        let read_only = present && fault.access == Access::Write;
        let no_execute = present && fault.access == Access::Execute;
        // `struct kfd_hsa_memory_exception_data`, whose flags are 32 bits each.
        let record = [
            u64::from(!read_only && !no_execute) | u64::from(read_only) << 32,
            no_execute.into(),
            fault.address & !(os::PAGE - 1),
            gpu.id().into(),
        ];
        self.events.raise(Kind::MemoryFault, record);
    }

    /// Does what KFD does when an engine hangs: stops the GPU's queues and announces a reset.
    pub fn hang(&self, gpu: &Gpu) {
        gpu.halted.store(true, Ordering::Relaxed);
        // `struct kfd_hsa_hw_exception_data`: a whole-GPU reset for a hang. KFD always says that
        // memory was lost, and ROCr overlooks a record that does not.
        let record = [0, 1 | u64::from(gpu.id()) << 32, 0, 0];
        self.events.raise(Kind::HardwareException, record);
    }

    /// Has the injected failure, if that is due at the packet that `gpu` is about to run. Gives
    /// whether the GPU has stopped for it.
    #[inline]
    pub fn fails_at_packet(&self, gpu: &Gpu, view: &View<'_>) -> bool {
        let (address, access) = (0, Access::Read);
        match self.injector.strike_packet() {
            None => return false,
            Some(Failure::Fault) => self.fault(gpu, view, Fault { address, access }),
            Some(_) => self.hang(gpu),
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use rosehip_softgpu_settings::Architecture;

    use super::*;

    /// A GPU that the settings accept and the emulator lacks would skip its kernels without a word.
    #[test]
    fn the_settings_know_which_architectures_are_executed() {
        for architecture in Architecture::all() {
            let is_emulated = Arch::from_name(architecture.name()).is_some();
            assert_eq!(architecture.executes(), is_emulated, "{architecture}");
        }
    }
}
