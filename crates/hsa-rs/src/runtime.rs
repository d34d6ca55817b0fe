//! Starting ROCr, and what it knows about the whole system.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::sync::Once;

use crate::sys::{self, RawEvent, call};
use crate::{Agent, Result, Status, locate};

/// A started ROCr.
#[derive(Debug)]
pub struct Runtime {
    path: PathBuf,
}

/// Something that happened to a GPU outside any one queue.
#[derive(Debug, Clone, Copy)]
pub enum SystemEvent {
    /// A GPU used an address that it may not use.
    MemoryFault(MemoryFault),
    /// A GPU hung, was reset or had a memory error.
    HardwareFailure(Agent),
}

/// All that the driver tells of a memory fault.
#[derive(Debug, Clone, Copy)]
pub struct MemoryFault {
    /// The GPU.
    pub agent: Agent,
    /// The address, which hardware rounds down to its page.
    pub address: u64,
    reasons: u32,
}

impl MemoryFault {
    /// Why the access failed.
    pub fn reason(&self) -> &'static str {
        const REASONS: [(u32, &str); 6] = [
            (1 << 0, "the page is not mapped"),
            (1 << 1, "write to a read-only page"),
            (1 << 2, "the page is not executable"),
            (1 << 3, "the page is for the host only"),
            (1 << 4 | 1 << 6, "uncorrectable memory error"),
            (1 << 31, "the GPU was reset after a hang"),
        ];
        let known = REASONS.iter().find(|(mask, _)| self.reasons & mask != 0);
        known.map_or("the driver gave no reason", |(_, text)| text)
    }
}

impl Runtime {
    /// Finds and loads ROCr without starting it, and gives its file.
    pub fn load() -> Result<PathBuf> {
        let library = locate::open_rocr()?;
        sys::bind(&library)?;
        let path = library.path();
        Ok(path.canonicalize().unwrap_or(path))
    }

    /// Makes one attempt in the process to [load](Self::load) ROCr. Static objects are destroyed in
    /// the reverse of the order in which they were made, so ROCr's must come before the program's,
    /// whose destructors may use it. A failure is left for [`start`](Self::start) to report.
    pub fn load_early() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| drop(Self::load()));
    }

    /// Loads and starts ROCr. With no GPU this fails, with `OUT_OF_RESOURCES`.
    pub fn start() -> Result<Self> {
        let path = Self::load()?;
        // SAFETY: no arguments.
        unsafe { call!(hsa_init()) }?;
        Ok(Self { path })
    }

    /// The library's file, with links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The major and minor version that ROCr reports, such as (1, 15).
    pub fn version(&self) -> Result<(u16, u16)> {
        // SAFETY: both attributes are 16 bits.
        unsafe { Ok((system_info(0)?, system_info(1)?)) }
    }

    /// The version of AMD's extensions, which ROCr reports from ROCm 5.6 on.
    pub fn extension_version(&self) -> Option<(u16, u16)> {
        // SAFETY: both attributes are 16 bits.
        unsafe { Some((system_info(0x207).ok()?, system_info(0x208).ok()?)) }
    }

    /// Ticks per second of timestamps and timeouts.
    pub fn timestamp_frequency(&self) -> Result<u64> {
        // SAFETY: the attribute is 64 bits.
        unsafe { system_info(3) }
    }

    /// Whether the driver can share the program's own pages with GPUs, and move them.
    pub fn has_shared_virtual_memory(&self) -> bool {
        // SAFETY: the attribute is one byte.
        unsafe { system_info::<u8>(0x201) }.is_ok_and(|flag| flag != 0)
    }

    /// Whether GPUs can reach all host memory without its being registered.
    pub fn pageable_memory_accessible(&self) -> bool {
        // SAFETY: the attribute is one byte.
        unsafe { system_info::<u8>(0x202) }.is_ok_and(|flag| flag != 0)
    }

    /// All CPUs and GPUs.
    pub fn agents(&self) -> Result<Vec<Agent>> {
        // SAFETY: `collect` gives a visitor and the data that it expects.
        let handles = sys::collect(|visit, data| unsafe { call!(hsa_iterate_agents(visit, data)) });
        Ok(handles?.into_iter().map(Agent).collect())
    }

    /// Has ROCr call `handler`, on a thread of its own, instead of aborting the process.
    pub fn on_system_event(&self, handler: fn(SystemEvent)) -> Result<()> {
        unsafe extern "C" fn deliver(event: *const RawEvent, handler: *mut c_void) -> Status {
            // SAFETY: ROCr passes a valid event, and the data that was registered below.
            let (event, handler) = unsafe {
                (
                    &*event,
                    std::mem::transmute::<*mut c_void, fn(SystemEvent)>(handler),
                )
            };
            let (agent, address, reasons) = (Agent(event.agent), event.address, event.reasons);
            let event = match event.kind {
                0 => SystemEvent::MemoryFault(MemoryFault {
                    agent,
                    address,
                    reasons,
                }),
                1 => SystemEvent::HardwareFailure(agent),
                // Not ours to handle: ROCr does what it would have done.
                _ => return Status::INVALID_ARGUMENT,
            };
            std::panic::catch_unwind(|| handler(event)).map_or(Status::FATAL, |()| Status::SUCCESS)
        }
        // SAFETY: `deliver` and `handler` are functions, which live for good.
        unsafe {
            call!(hsa_amd_register_system_event_handler(
                deliver,
                handler as *mut c_void
            ))
        }
    }
}

/// # Safety
/// `T` must be the attribute's type.
pub(crate) unsafe fn system_info<T>(attribute: u32) -> Result<T> {
    // SAFETY: the caller's promise.
    unsafe { sys::query(|value| call!(hsa_system_get_info(attribute, value))) }
}
