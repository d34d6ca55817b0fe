//! Hostcalls: a wavefront puts a request in host memory, rings a doorbell, and spins until a thread
//! of ours has answered. The layouts are those that AMD's device library expects.
//!
//! Packets move between two lock-free stacks, of free ones and of ready ones. All of a device's
//! queues share them, which the device library allows since it uses system-scope atomics throughout.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use hsa_rs::{Allocation, Signal};

use super::heap;
use super::message::Messages;
use crate::runtime::{Device, Result, Thread, fault, workers};

const CALL_FUNCTION: u32 = 1;
const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

/// One work-item's request, and then its answer in the first two words.
pub type Slot = [u64; 8];
type Payload = [Slot; 64];

/// What kernels get the address of. A link to a packet is its index, with a count in the bits above
/// `index_mask`; 0 is none.
#[repr(C, align(64))]
struct Root {
    headers: usize,
    payloads: usize,
    doorbell: u64,
    free: AtomicU64,
    ready: AtomicU64,
    index_mask: u64,
}

#[derive(Default)]
#[repr(C)]
struct Header {
    next: AtomicU64,
    /// A bit for each slot in use.
    lanes: AtomicU64,
    service: AtomicU32,
    /// 1 until it is answered.
    is_waiting: AtomicU32,
}

/// The root, then the headers, then the payloads.
struct Buffer {
    memory: Allocation,
    doorbell: Signal,
    packets: usize,
}

/// Makes `device`'s buffer, starts the thread that serves it, and gives its address.
pub fn listen(device: &'static Device) -> Result<usize> {
    let buffer = Buffer::new(device)?;
    let address = buffer.memory.address();
    tracing::info!("serving hostcalls of device {}", device.index());
    workers::spawn(move || serve(device, &buffer))?;
    Ok(address)
}

impl Buffer {
    fn new(device: &Device) -> Result<Self> {
        // A wavefront holds one packet at most, and must always find one. There are enough for a
        // full GPU, and for another that a more urgent queue has set aside.
        let properties = &device.properties;
        let waves = properties.physical_processors * properties.waves_per_processor;
        let packets = 2 * waves.max(1) as usize;
        let payloads = Self::payloads_offset(packets);
        let len = payloads + packets * size_of::<Payload>();
        let memory = device.pools.host_coherent.allocate(len)?;
        memory.allow_access(&[device.gpu.agent()])?;
        let doorbell = Signal::with_interrupt(0)?;

        let (start, index_mask) = (memory.address(), packets.next_power_of_two() as u64 - 1);
        let link = |index: usize| (index_mask + 1) | index as u64;
        let root = Root {
            headers: start + size_of::<Root>(),
            payloads: start + payloads,
            doorbell: doorbell.handle().raw(),
            free: link(packets - 1).into(),
            ready: 0.into(),
            index_mask,
        };
        for index in 0..packets {
            let header = Header {
                next: index.checked_sub(1).map_or(0, link).into(),
                ..Header::default()
            };
            // SAFETY: the allocation has room for the headers, and nothing else knows it yet.
            unsafe { (root.headers as *mut Header).add(index).write(header) };
        }
        // SAFETY: as above; it starts on a page.
        unsafe { (start as *mut Root).write(root) };
        device.gpu.note_outside_write();
        Ok(Self {
            memory,
            doorbell,
            packets,
        })
    }

    fn payloads_offset(packets: usize) -> usize {
        (size_of::<Root>() + packets * size_of::<Header>()).next_multiple_of(size_of::<Payload>())
    }

    /// Has `answer` deal with each slot of each ready packet. A stray kernel may have written
    /// anything here, so no address in the buffer is used, and a loop of links ends.
    fn answer_ready(&self, mut answer: impl FnMut(u32, &mut Slot)) {
        let start = self.memory.address();
        // SAFETY: `new` put both there, and all that changes in them is atomic.
        let (root, headers) = unsafe {
            let headers = (start + size_of::<Root>()) as *const Header;
            (
                &*(start as *const Root),
                std::slice::from_raw_parts(headers, self.packets),
            )
        };
        let payloads = (start + Self::payloads_offset(self.packets)) as *mut Payload;
        let mut link = root.ready.swap(0, Ordering::Acquire);
        for _ in 0..self.packets {
            let index = link as usize & (self.packets.next_power_of_two() - 1);
            let Some(header) = headers.get(index).filter(|_| link != 0) else {
                return;
            };
            link = header.next.load(Ordering::Relaxed);
            let service = header.service.load(Ordering::Relaxed);
            let lanes = header.lanes.load(Ordering::Relaxed);
            for lane in (0..64).filter(|lane| lanes >> lane & 1 != 0) {
                // SAFETY: the packet exists, and its wavefront leaves it alone until the store below.
                answer(service, unsafe { &mut (*payloads.add(index))[lane] });
            }
            header.is_waiting.store(0, Ordering::Release);
        }
    }
}

/// Kernels wait for this thread, so it must never wait for one.
fn serve(device: &'static Device, buffer: &Buffer) -> ! {
    Thread::with(|thread| thread.set_device(device));
    let (mut messages, mut rings) = (Messages::default(), 0);
    loop {
        rings = buffer.doorbell.sleep_while(rings);
        buffer.answer_ready(|service, slot| match service {
            CALL_FUNCTION if slot[0] != 0 => call_function(slot),
            PRINTF => messages.receive(slot),
            DEVICE_MEMORY => {
                slot[0] = heap::answer(device, slot[0] as usize, slot[1] as usize) as u64
            }
            CALL_FUNCTION => fault::on_bad_request(device, "a call of a null host function"),
            _ => fault::on_bad_request(device, &format!("the unknown host service {service}")),
        });
    }
}

/// The slot has the function's address and its seven arguments.
fn call_function(slot: &mut Slot) {
    type Function = unsafe extern "C" fn(*mut u64, *const u64);
    let mut results = [0; 2];
    // SAFETY: the program vouches for the function that it gave to its kernel, as for a callback.
    unsafe {
        let function = std::mem::transmute::<usize, Function>(slot[0] as usize);
        function(results.as_mut_ptr(), slot[1..].as_ptr());
    }
    slot[..2].copy_from_slice(&results);
}
