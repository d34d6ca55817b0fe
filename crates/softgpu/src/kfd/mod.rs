//! The kernel driver's side of `/dev/kfd`.

mod args;
mod sharing;
#[cfg(test)]
mod tests;

use std::ffi::CStr;
use std::os::fd::IntoRawFd;
use std::time::Duration;
use std::{io, ptr, slice};

use rosehip_isa::Apertures;
use rosehip_softgpu_settings::{Failure, Settings};

use self::args::First;
use crate::machine::Machine;
use crate::memory::{ADDRESSES, Flags, Memory, Request};
use crate::os::{self, Errno};
use crate::queue::{self, Queues, Ring};
use crate::{counts, events};

const GET_VERSION: u8 = 0x01;
const CREATE_QUEUE: u8 = 0x02;
const DESTROY_QUEUE: u8 = 0x03;
const SET_MEMORY_POLICY: u8 = 0x04;
const GET_CLOCK_COUNTERS: u8 = 0x05;
const UPDATE_QUEUE: u8 = 0x07;
const CREATE_EVENT: u8 = 0x08;
const DESTROY_EVENT: u8 = 0x09;
const SET_EVENT: u8 = 0x0a;
const RESET_EVENT: u8 = 0x0b;
const WAIT_EVENTS: u8 = 0x0c;
const SET_SCRATCH_BACKING_VA: u8 = 0x11;
const GET_TILE_CONFIG: u8 = 0x12;
const SET_TRAP_HANDLER: u8 = 0x13;
const GET_PROCESS_APERTURES: u8 = 0x14;
const ACQUIRE_VM: u8 = 0x15;
const ALLOC_MEMORY: u8 = 0x16;
const FREE_MEMORY: u8 = 0x17;
const MAP_MEMORY: u8 = 0x18;
const UNMAP_MEMORY: u8 = 0x19;
const SET_CU_MASK: u8 = 0x1a;
const GET_DMABUF_INFO: u8 = 0x1c;
const IMPORT_DMABUF: u8 = 0x1d;
const ALLOC_QUEUE_GWS: u8 = 0x1e;
const SVM: u8 = 0x20;
const SET_XNACK_MODE: u8 = 0x21;
const AVAILABLE_MEMORY: u8 = 0x23;
const EXPORT_DMABUF: u8 = 0x24;
const RUNTIME_ENABLE: u8 = 0x25;
const DEBUG_TRAP: u8 = 0x26;
/// Only AMD's out-of-tree driver has these two.
const IPC_IMPORT_HANDLE: u8 = 0x80;
const IPC_EXPORT_HANDLE: u8 = 0x81;
/// The debugger's ioctl in AMD's out-of-tree driver, which ROCr 5 tries.
const OLD_DEBUG_TRAP: u8 = 0x82;

const QUEUE_SDMA: u32 = 1;
const QUEUE_AQL: u32 = 2;
const QUEUE_SDMA_XGMI: u32 = 3;
const QUEUE_SDMA_BY_ENGINE: u32 = 4;
const MOST_PERCENTAGE: u32 = 100;
const MOST_PRIORITY: u32 = 15;

const EVENT_SIGNAL: u32 = 0;
const EVENT_HARDWARE_EXCEPTION: u32 = 3;
const EVENT_DEBUG: u32 = 5;
const EVENT_MEMORY: u32 = 8;

const WAIT_COMPLETE: u32 = 0;
const WAIT_TIMEOUT: u32 = 1;
const WAIT_FAILED: u32 = 2;

const SVM_SET: u32 = 0;
const SVM_GET: u32 = 1;

/// Only AMD's out-of-tree driver says so.
const DRIVER_DUMPS_CORE: u32 = 1 << 31;

/// The failure that can be injected into the ioctl with this number.
fn failure_of(number: u8) -> Option<Failure> {
    match number {
        ALLOC_MEMORY => Some(Failure::Allocation),
        MAP_MEMORY | SVM => Some(Failure::Mapping),
        CREATE_QUEUE => Some(Failure::Queue),
        CREATE_EVENT => Some(Failure::Event),
        _ => None,
    }
}

fn require(is_valid: bool) -> Result<(), Errno> {
    is_valid.then_some(()).ok_or(Errno::INVALID)
}

/// Whether a queue with these settings runs. The percentage is the low byte of its word.
fn runs(percentage: u32, priority: u32) -> Result<bool, Errno> {
    let percentage = percentage & 0xff;
    require(percentage <= MOST_PERCENTAGE && priority <= MOST_PRIORITY)?;
    Ok(percentage != 0)
}

/// The caller's array of `count` elements at `address`.
///
/// # Safety
/// Unless it is null, it must be valid for `'a`, and nothing else may use it meanwhile.
unsafe fn array<'a, T>(address: u64, count: u32) -> Result<&'a mut [T], Errno> {
    let start = ptr::with_exposed_provenance_mut::<T>(address as usize);
    match count {
        0 => Ok(&mut []),
        _ if start.is_null() || !start.is_aligned() => Err(Errno::BAD_ADDRESS),
        // SAFETY: checked above, and the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts_mut(start, count as usize) }),
    }
}

/// The argument of an ioctl, with the size that its request declares.
struct Argument {
    address: u64,
    size: usize,
}

impl Argument {
    /// # Safety
    /// As for [`array`], and any bits must be a valid `T`.
    unsafe fn get<'a, T>(&self) -> Result<&'a mut T, Errno> {
        if self.size < size_of::<T>() {
            return Err(Errno::INVALID);
        }
        // SAFETY: the caller's promise.
        Ok(&mut unsafe { array(self.address, 1) }?[0])
    }

    /// # Safety
    /// As for [`Self::get`].
    unsafe fn first<T: Copy>(&self) -> Result<T, Errno> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.get::<First<T>>() }?.0)
    }
}

/// What KFD keeps for one process. Like that, it lasts until the process ends.
pub struct Driver {
    pub machine: &'static Machine,
    queues: Queues,
}

impl Driver {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let machine = Box::leak(Box::new(Machine::new(settings)?));
        Ok(Self {
            machine,
            queues: Queues::new(machine, settings.threads),
        })
    }

    /// Whether `request` has the form of one of KFD's.
    pub fn handles(request: u32) -> bool {
        (request >> 8) as u8 == b'K' && request >> 30 != 0
    }

    /// Does an ioctl. They are told apart by number alone, since sizes vary between versions.
    ///
    /// # Safety
    /// `address`, and the arrays that it leads to, must be as KFD requires for `request`.
    pub unsafe fn ioctl(&'static self, request: u32, address: u64) -> Result<(), Errno> {
        counts::IOCTLS.count();
        let argument = Argument {
            address,
            size: (request >> 16 & 0x3fff) as usize,
        };
        let Machine {
            memory,
            events,
            injector,
            ..
        } = self.machine;
        failure_of(request as u8).map_or(Ok(()), |failure| injector.admit(failure))?;
        // SAFETY: the caller's promise; every argument is made of plain integers.
        unsafe {
            match request as u8 {
                GET_VERSION => {
                    *argument.get()? = args::Version {
                        major: 1,
                        minor: 17,
                    }
                }
                GET_CLOCK_COUNTERS => self.clock_counters(argument.get()?),
                GET_PROCESS_APERTURES => {
                    let args: &mut args::GetApertures = argument.get()?;
                    args.count = self.apertures(array(args.apertures, args.count)?);
                }
                GET_TILE_CONFIG => {
                    let args: &mut args::TileConfig = argument.get()?;
                    self.machine.gpu(args.gpu_id)?;
                    (args.table_lengths, args.address_config) = Default::default();
                }
                SET_XNACK_MODE => match argument.get::<First<i32>>()? {
                    First(0..) if self.queues.count() != 0 => return Err(Errno::BUSY),
                    First(1..) => return Err(Errno(libc::EPERM)),
                    First(mode) => *mode = 0,
                },

                CREATE_QUEUE => self.create_queue(argument.get()?)?,
                DESTROY_QUEUE => self.queues.destroy(argument.first()?)?,
                UPDATE_QUEUE => {
                    let args: &args::UpdateQueue = argument.get()?;
                    let active = runs(args.percentage, args.priority)? && args.ring_base != 0;
                    self.queues.set_active(args.queue_id, active)?;
                }
                SET_CU_MASK => {
                    let args: &args::SetMask = argument.get()?;
                    require(args.bits != 0 && args.bits.is_multiple_of(32))?;
                    self.queues.check(args.queue_id)?;
                }
                ALLOC_QUEUE_GWS => {
                    let args: &mut args::AllocateGws = argument.get()?;
                    self.queues
                        .set_cooperative(args.queue_id, args.count != 0)?;
                    args.first = 0;
                }

                CREATE_EVENT => self.create_event(argument.get()?)?,
                DESTROY_EVENT => events.destroy(argument.first()?)?,
                SET_EVENT => events.set(argument.first()?)?,
                RESET_EVENT => events.reset(argument.first()?)?,
                WAIT_EVENTS => {
                    let args: &mut args::WaitEvents = argument.get()?;
                    self.wait_events(array(args.events, args.count)?, args)?;
                }

                ALLOC_MEMORY => self.allocate(argument.get()?)?,
                FREE_MEMORY => memory.free(argument.first()?)?,
                number @ (MAP_MEMORY | UNMAP_MEMORY) => {
                    let args: &mut args::Map = argument.get()?;
                    require(args.count != 0 && args.done <= args.count)?;
                    let change = if number == MAP_MEMORY {
                        Memory::map
                    } else {
                        Memory::unmap
                    };
                    for &mut id in array(args.gpu_ids, args.count)?
                        .iter_mut()
                        .skip(args.done as usize)
                    {
                        change(memory, args.handle, self.machine.gpu(id)?.index)?;
                        args.done += 1;
                    }
                }
                SVM => {
                    let args: &args::Svm = argument.get()?;
                    let attributes = array(address + size_of_val(args) as u64, args.count)?;
                    match args.operation {
                        SVM_SET => memory.set_shared(args.address, args.size, attributes)?,
                        SVM_GET => memory.get_shared(args.address, args.size, attributes)?,
                        _ => return Err(Errno::INVALID),
                    }
                }
                AVAILABLE_MEMORY => {
                    let args: &mut args::AvailableMemory = argument.get()?;
                    args.bytes = memory.available_vram(self.machine.gpu(args.gpu_id)?.index);
                }
                EXPORT_DMABUF => {
                    let args: &mut args::ExportDmabuf = argument.get()?;
                    args.descriptor = memory.export(args.handle)?.into_raw_fd();
                }
                GET_DMABUF_INFO => {
                    let args: &mut args::DmabufInfo = argument.get()?;
                    let room = if args.metadata == 0 {
                        0
                    } else {
                        args.metadata_size
                    };
                    self.dmabuf_info(array(args.metadata, room)?, args)?;
                }
                IMPORT_DMABUF => self.import_dmabuf(argument.get()?)?,
                IPC_EXPORT_HANDLE => {
                    let args: &mut args::IpcExport = argument.get()?;
                    args.shared = memory.export_ipc(args.handle, args.flags)?;
                }
                IPC_IMPORT_HANDLE => self.import_ipc(argument.get()?)?,

                // These set up caches, registers and trap code, which this device does without.
                SET_MEMORY_POLICY | SET_SCRATCH_BACKING_VA | SET_TRAP_HANDLER | ACQUIRE_VM => {}
                // Otherwise ROCr tries to dump the GPU's core through the debugger's ioctl.
                RUNTIME_ENABLE => {
                    argument.get::<args::RuntimeEnable>()?.capabilities = DRIVER_DUMPS_CORE
                }
                // There is no debugger support. The runtime asks, and copes with a refusal.
                DEBUG_TRAP | OLD_DEBUG_TRAP => return Err(Errno::INVALID),
                number => {
                    os::report(format_args!("KFD ioctl {number:#04x} is not supported"));
                    return Err(Errno::INVALID);
                }
            }
        }
        Ok(())
    }

    /// How much of each kind the process has from the driver, by the kind's name.
    pub fn holdings(&self) -> [(&'static CStr, usize); 3] {
        [
            (c"buffers", self.machine.memory.allocation_count()),
            (c"events", self.machine.events.count()),
            (c"queues", self.queues.count()),
        ]
    }

    fn clock_counters(&self, args: &mut args::ClockCounters) {
        let now = os::now();
        // The runtime asks the CPU's node for the system clock.
        args.gpu = self
            .machine
            .gpu(args.gpu_id)
            .map_or(0, |gpu| gpu.timestamp_at(now));
        (args.cpu, args.system, args.system_frequency) = (now, now, 1_000_000_000);
    }

    /// Returns how many entries were filled or, if there are none, how many GPUs there are.
    fn apertures(&self, entries: &mut [args::Apertures]) -> u32 {
        let Apertures {
            shared_base,
            private_base,
        } = Apertures::default();
        let window = |base| [base, base + u64::from(u32::MAX)];
        for (entry, gpu) in entries.iter_mut().zip(&self.machine.gpus) {
            *entry = args::Apertures {
                lds: window(shared_base),
                scratch: window(private_base),
                gpu_vm: [ADDRESSES.start, ADDRESSES.end - 1],
                gpu_id: gpu.id(),
            };
        }
        let room = if entries.is_empty() {
            usize::MAX
        } else {
            entries.len()
        };
        self.machine.gpus.len().min(room) as u32
    }

    fn create_queue(&'static self, args: &mut args::CreateQueue) -> Result<(), Errno> {
        let kind = match args.queue_type {
            QUEUE_AQL => queue::Kind::Aql,
            QUEUE_SDMA | QUEUE_SDMA_XGMI | QUEUE_SDMA_BY_ENGINE => queue::Kind::Sdma,
            other => {
                os::report(format_args!("queues of type {other} are not supported"));
                return Err(Errno::INVALID);
            }
        };
        let active = runs(args.percentage, args.priority)?;
        let ring = Ring {
            base: args.ring_base,
            bytes: args.ring_size.into(),
            read_pointer: args.read_pointer,
            write_pointer: args.write_pointer,
            save_area: args.save_area,
        };
        (args.queue_id, args.doorbell_offset) =
            self.queues
                .create(self.machine.gpu(args.gpu_id)?, kind, ring)?;
        self.queues.set_active(args.queue_id, active)
    }

    fn create_event(&self, args: &mut args::CreateEvent) -> Result<(), Errno> {
        let kind = match args.event_type {
            EVENT_SIGNAL | EVENT_DEBUG => events::Kind::Signal,
            EVENT_HARDWARE_EXCEPTION => events::Kind::HardwareException,
            EVENT_MEMORY => events::Kind::MemoryFault,
            _ => events::Kind::Other,
        };
        let id = self.machine.events.create(kind, args.auto_reset != 0)?;
        (args.event_id, args.trigger_data) = (id, id);
        // The runtime has its own page of mailboxes. Any offset but 0 says that the event has one.
        (args.page_offset, args.slot) = if kind == events::Kind::Signal {
            (1, id)
        } else {
            (0, 0)
        };
        Ok(())
    }

    fn wait_events(
        &self,
        awaited: &mut [events::Awaited],
        args: &mut args::WaitEvents,
    ) -> Result<(), Errno> {
        let timeout = match args.timeout_ms {
            u32::MAX => Duration::MAX,
            milliseconds => Duration::from_millis(milliseconds.into()),
        };
        let result = self
            .machine
            .events
            .wait(awaited, args.wait_for_all != 0, timeout);
        args.result = match result {
            Ok(true) => WAIT_COMPLETE,
            Ok(false) => WAIT_TIMEOUT,
            Err(_) => WAIT_FAILED,
        };
        result.map(drop)
    }

    fn allocate(&self, args: &mut args::Allocate) -> Result<(), Errno> {
        let (handle, offset) = self.machine.memory.allocate(&Request {
            gpu: self.machine.gpu(args.gpu_id)?.index,
            address: args.address,
            size: args.size,
            flags: Flags::from_bits_retain(args.flags),
            host_address: args.mmap_offset,
        })?;
        self.machine.repurpose(args.address, args.size);
        (args.handle, args.mmap_offset) = (handle, offset.unwrap_or(args.mmap_offset));
        Ok(())
    }
}
