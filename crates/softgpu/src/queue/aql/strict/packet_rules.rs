//! The rules that a packet can break by itself.

use crate::compute::{KernelDescriptor, kernel_name};
use crate::memory::View;
use crate::queue::Context;
use crate::queue::packet::{Barrier, Command, Packet, Scope};
use crate::strict::{Rule, Verdict};

fn descriptor_of(packet: &Packet) -> KernelDescriptor {
    KernelDescriptor(packet.launch().kernel_object)
}

/// Whether a dispatch needs its slot for as long as it runs.
pub fn reads_its_packet(view: &View<'_>, packet: &Packet) -> bool {
    descriptor_of(packet).wants_packet(view).unwrap_or(false)
}

/// A dispatch, as a finding names it.
pub fn describe(context: &Context, view: &View<'_>, packet: &Packet) -> String {
    let name = kernel_name(view, packet.launch().kernel_object);
    format!("kernel {name} on GPU {}", context.gpu.index)
}

pub fn check_packet(context: &Context, view: &View<'_>, packet: &Packet) -> Verdict {
    let architecture = context.gpu.model.architecture;
    match (packet.command(), architecture.version()) {
        (Command::Barrier(Barrier::Value { .. }), (9, 0, 10) | (9, 4 | 5, _)) => Ok(()),
        (Command::Barrier(Barrier::Value { .. }), _) => {
            Rule::PacketType.broken(format!("{architecture} takes no barrier-value packet"))
        }
        (Command::Dispatch, _) => check_dispatch(context, view, packet),
        _ => Ok(()),
    }
}

fn check_dispatch(context: &Context, view: &View<'_>, packet: &Packet) -> Verdict {
    let architecture = context.gpu.model.architecture;
    let (least, scope) = match architecture.version() {
        (..12, ..) => (Scope::Agent, "agent"),
        _ => (Scope::System, "system"),
    };
    if packet.acquire() < least {
        return Rule::AcquireScope.broken(format!(
            "{} acquires at less than {scope} scope, which every dispatch on {architecture} needs",
            describe(context, view, packet)
        ));
    }
    let kernargs = packet.launch().kernarg_address;
    let preloaded = descriptor_of(packet).preloaded_words(view).unwrap_or(0);
    if preloaded > 0 && view.is_plain_vram(kernargs) {
        return Rule::KernargPreload.broken(format!(
            "{} has its arguments preloaded from {kernargs:#x}, in device memory that is not \
             executable",
            describe(context, view, packet)
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use rosehip_softgpu_settings::Settings;

    use super::*;
    use crate::memory::Flags;
    use crate::testing::{Bench, READ_WRITE, settings, words};

    /// The rule that a dispatch breaks, whose arguments are in memory with `flags`.
    fn broken_rule(gpu: &str, acquire: u64, preloaded: u32, flags: Flags) -> Option<Rule> {
        let bench = Bench::new(&Settings {
            gpus: vec![gpu.parse().unwrap()],
            no_exec: true,
            ..settings(1)
        });
        let mut descriptor = [0; 16];
        descriptor[14] = preloaded << 16;
        let (kernel, kernargs) = (bench.buffer_of(&descriptor), bench.reserve(64));
        bench.allocate_at(kernargs, 64, flags, 0);
        let slot = words(&[2 | acquire << 9, 0, 0, 0, kernel, kernargs, 0, 0]);
        let packet = Packet::read(&std::array::from_fn(|word| AtomicU32::new(slot[word]))).unwrap();
        let context = Context {
            machine: bench.machine,
            gpu: &bench.machine.gpus[0],
        };
        let verdict = bench.with_view(0, |view| check_packet(&context, view, &packet));
        verdict.err().map(|finding| finding.rule)
    }

    #[test]
    fn rdna_4_needs_a_system_acquire() {
        assert_eq!(broken_rule("gfx1100", 1, 0, READ_WRITE), None);
        assert_eq!(
            broken_rule("gfx1201", 1, 0, READ_WRITE),
            Some(Rule::AcquireScope)
        );
        assert_eq!(broken_rule("gfx1201", 2, 0, READ_WRITE), None);
    }

    #[test]
    fn preloaded_arguments_in_device_memory_must_be_executable() {
        assert_eq!(
            broken_rule("gfx942", 1, 4, READ_WRITE),
            Some(Rule::KernargPreload)
        );
        assert_eq!(
            broken_rule("gfx942", 1, 4, READ_WRITE | Flags::EXECUTABLE),
            None
        );
        assert_eq!(broken_rule("gfx942", 1, 4, Flags::GTT), None);
    }
}
