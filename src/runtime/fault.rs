//! What happens when a GPU faults: a report that a person can act on, then an abort or a lasting
//! error.

use hsa_rs::{Agent, MemoryFault, Status, SystemEvent};

use super::memory::{self, Block};
use super::{Device, Result, Runtime, activity, code, services};
use crate::log;
use crate::queue::health::{self, Failure, FailureKind};

/// Keeps the children that are forked from now on out of the runtime.
pub(super) fn watch_forks() {
    extern "C" fn in_forked_child() {
        let message = "this process was forked after HIP was first used, and has no GPU of its \
                       own; fork before the first call, or start the child with exec";
        health::fail(Failure {
            kind: FailureKind::Forked,
            message: message.into(),
        });
    }
    // SAFETY: the handler is a function of this library, which is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
}

pub(super) fn install_handlers(hsa: &hsa_rs::Runtime) -> Result<()> {
    Ok(hsa.on_system_event(on_system_event)?)
}

fn on_system_event(event: SystemEvent) {
    match event {
        SystemEvent::MemoryFault(fault) => {
            report(
                FailureKind::BadAddress,
                device_of(fault.agent),
                None,
                |device| describe_memory_fault(&fault, device),
            );
        }
        SystemEvent::HardwareFailure(agent) => {
            report(FailureKind::Stopped, device_of(agent), None, |device| {
                vec![format!(
                    "GPU failure on {device}: it hung, was reset or had a memory error"
                )]
            });
        }
    }
}

pub(super) fn on_queue_error(queue: usize, status: Status) {
    let (kind, what) = match status {
        Status::MEMORY_APERTURE_VIOLATION | Status::MEMORY_FAULT => (
            FailureKind::BadAddress,
            "memory fault: a kernel used an address that no memory can have",
        ),
        Status::ILLEGAL_INSTRUCTION => (FailureKind::Stopped, "fault: an illegal instruction"),
        Status::EXCEPTION => (
            FailureKind::Stopped,
            "fault: a kernel failed an assert, aborted or trapped",
        ),
        Status::OUT_OF_RESOURCES | Status::OUT_OF_REGISTERS => (
            FailureKind::OutOfResources,
            "fault: there is not enough scratch memory or are not enough registers for a kernel",
        ),
        _ => (FailureKind::Stopped, "fault: a queue stopped"),
    };
    let device = devices().iter().find(|device| device.gpu.has_queue(queue));
    report(kind, device, Some(queue), |device| {
        vec![format!("GPU {what}, on {device} ({status})")]
    });
}

/// A kernel has asked the host for `what`, which cannot be done.
pub(super) fn on_bad_request(device: &Device, what: &str) {
    if health::check().is_ok() {
        report(FailureKind::Stopped, Some(device), None, |device| {
            vec![format!("GPU fault: a kernel asked for {what}, on {device}")]
        });
    }
}

fn devices() -> &'static [Device] {
    Runtime::if_started().map_or(&[], Runtime::devices)
}

fn device_of(agent: Agent) -> Option<&'static Device> {
    devices().iter().find(|device| device.gpu.agent() == agent)
}

/// `describe` gets the device's name and gives the first lines.
fn report(
    kind: FailureKind,
    device: Option<&Device>,
    queue: Option<usize>,
    describe: impl FnOnce(&str) -> Vec<String>,
) {
    let name = device.map_or("a GPU that HIP does not use".into(), |device| {
        format!(
            "device {} ({})",
            device.index(),
            device.properties.target.processor()
        )
    });
    let mut lines = describe(&name);
    lines.extend(
        device
            .into_iter()
            .flat_map(|device| describe_kernels(device, queue)),
    );
    services::save_output(devices());
    for (number, line) in lines.iter().enumerate() {
        log::write_line(format_args!(
            "{}{line}",
            if number == 0 { "" } else { "  " }
        ));
    }
    activity::deliver_before_failure();
    if Runtime::if_started().is_none_or(|runtime| runtime.settings.abort_on_fault) {
        std::process::abort();
    }
    health::fail(Failure {
        kind,
        message: lines.join("; "),
    });
}

fn describe_memory_fault(fault: &MemoryFault, device: &str) -> Vec<String> {
    let (address, reason) = (fault.address as usize, fault.reason());
    super::pool::try_to_complete_map();
    let context = match (
        services::explain_fault(address),
        memory::map::nearest(address),
    ) {
        (Some(cause), _) => cause.into(),
        (None, Some(block)) => describe_block(&block, address),
        (None, None) => "nearest allocation: none".into(),
    };
    vec![
        format!("GPU memory fault on {device} at address {address:#x}: {reason}"),
        context,
    ]
}

fn describe_block(block: &Block, address: usize) -> String {
    let Block {
        base, len, origin, ..
    } = *block;
    let place = match address.checked_sub(base) {
        None => format!("{} bytes before its start", base - address),
        Some(offset) if offset < len => format!("{offset} bytes into it"),
        Some(offset) => format!("{} bytes past its end", offset - len),
    };
    format!("nearest allocation: {len} bytes at {base:#x} ({origin}); the address is {place}")
}

/// The driver never says which kernel faulted, and launches carry no signal, so this lists every
/// kernel launched since the last one that is known to have finished. Serialised launches each
/// have a marker, which leaves one kernel for each queue.
fn describe_kernels(device: &Device, queue: Option<usize>) -> Vec<String> {
    const MOST_FOR_EACH_QUEUE: usize = 8;
    let is_serial = device.serializes.kernels.any();
    let (mut names, mut more) = (Vec::new(), 0);
    for mut descriptors in device.gpu.kernels_in_flight(queue, is_serial) {
        let mut seen = std::collections::HashSet::new();
        descriptors.retain(|&descriptor| seen.insert(descriptor));
        more += descriptors.len().saturating_sub(MOST_FOR_EACH_QUEUE);
        for name in descriptors
            .into_iter()
            .take(MOST_FOR_EACH_QUEUE)
            .filter_map(code::kernel_name)
        {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    if more > 0 {
        names.push(format!("{more} more"));
    }
    match names.as_slice() {
        [] => vec!["kernels in flight: none".into()],
        [name] => vec![format!("kernel: {name}")],
        _ => {
            let hint = "to learn which it was, run with HIP_LAUNCH_BLOCKING=1";
            let list = format!("kernels in flight: {}", names.join("; "));
            [list]
                .into_iter()
                .chain((!is_serial).then(|| hint.into()))
                .collect()
        }
    }
}
