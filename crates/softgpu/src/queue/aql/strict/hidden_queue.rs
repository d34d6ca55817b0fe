//! From code object version 5 on, a hidden argument can name the queue that runs a kernel. Arguments
//! that were made for one queue are then wrong on another.

use rosehip_code_object::{Metadata, ValueKind};

use super::kernargs::Kernargs;
use crate::compute::kernel_name;
use crate::memory::View;
use crate::strict::{Rule, Strict, Verdict};

const PT_NOTE: u32 = 4;
const PROGRAM_HEADER_BYTES: usize = 56;

/// Checks the arguments of a dispatch on the queue whose `amd_queue_t` is at `own`. What a profiler's
/// queue stands for is unknown here, so only the address of another real queue is a finding.
pub fn check(strict: &Strict, view: &View<'_>, kernargs: &Kernargs, own: u64) -> Verdict {
    let queues = strict.queues();
    let others = kernargs.words();
    // The metadata is slow to read, so it is only asked about a word that looks wrong.
    for (offset, other) in others.filter(|(_, word)| *word != own && queues.contains(word)) {
        if offset_of_queue(view, kernargs.kernel()) == Some(offset) {
            return Rule::HiddenQueue.broken(format!(
                "kernel {} runs on the queue at {own:#x}, but its hidden argument names the one at \
                 {other:#x}",
                kernel_name(view, kernargs.kernel())
            ));
        }
    }
    Ok(())
}

fn offset_of_queue(view: &View<'_>, descriptor: u64) -> Option<u32> {
    let metadata = Metadata::parse(&notes_of(view, descriptor)?).ok()?;
    let mut args = metadata.kernel(&kernel_name(view, descriptor))?.args.iter();
    Some(args.find(|it| it.kind == ValueKind::HiddenQueuePtr)?.offset)
}

/// An ELF file with only the notes of the loaded code object round `address`. They are in its first
/// segment, where addresses are offsets.
fn notes_of(view: &View<'_>, address: u64) -> Option<Vec<u8>> {
    let base = view.image_base(address)?;
    let word = |offset: usize| view.load32(base + offset as u64).ok();
    let (table, count) = (word(32)? as usize, (word(56)? & 0xffff) as usize);
    let (notes, others): (Vec<_>, Vec<_>) = (0..count)
        .map(|index| table + index * PROGRAM_HEADER_BYTES)
        .partition(|&header| word(header) == Some(PT_NOTE));
    let end_of = |header: usize| word(header + 8)?.checked_add(word(header + 32)?);
    let end = notes.into_iter().filter_map(end_of).max()?;
    let mut file = vec![0; (u64::from(end) <= address - base).then_some(end)? as usize];
    view.read(base, &mut file).ok()?;
    for header in others {
        file.get_mut(header..header + PROGRAM_HEADER_BYTES)?.fill(0);
    }
    // The number of sections.
    file.get_mut(60..62)?.fill(0);
    Some(file)
}
