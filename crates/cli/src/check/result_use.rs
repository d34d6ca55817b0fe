//! Whether a program looks at what a call returns, judged by its machine code.
//!
//! The result is in `eax`. It is used if any path from the call reads that register before writing
//! it. A function that returns with it untouched leaves the question to its caller. Whatever cannot
//! be followed counts as a use.

use std::collections::HashSet;

use iced_x86::{Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, OpAccess, Register};
use rosehip_check::finding::Frame;

use super::host_file::HostFiles;

const MOST_INSTRUCTIONS: usize = 2000;

/// What becomes of the result. That of several paths is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Dropped,
    Returned,
    Used,
}

/// For the call that the first frame of `stack` returns from.
pub fn is_result_used(files: &mut HostFiles, stack: &[Frame]) -> bool {
    let mut fates = stack.iter().map(|frame| match files.get(&frame.object) {
        Some(file) => fate_from(frame.offset, |address| file.code_at(address)),
        None => Fate::Used,
    });
    fates.find(|&fate| fate != Fate::Returned) != Some(Fate::Dropped)
}

fn fate_from<'a>(start: u64, code_at: impl Fn(u64) -> Option<&'a [u8]>) -> Fate {
    let (mut pending, mut seen, mut fate) = (vec![start], HashSet::new(), Fate::Dropped);
    let mut analyser = InstructionInfoFactory::new();
    while let Some(address) = pending.pop() {
        if !seen.insert(address) {
            continue;
        }
        let Some(code) = code_at(address).filter(|_| seen.len() <= MOST_INSTRUCTIONS) else {
            return Fate::Used;
        };
        let instruction = Decoder::with_ip(64, code, address, DecoderOptions::NONE).decode();
        let registers = analyser.info(&instruction).used_registers().iter();
        let accesses: Vec<OpAccess> = registers
            .filter(|used| used.register().full_register() == Register::RAX)
            .map(|used| used.access())
            .collect();
        let is_write = |access: &OpAccess| matches!(access, OpAccess::Write | OpAccess::CondWrite);
        if instruction.is_invalid() || !accesses.iter().all(is_write) {
            return Fate::Used;
        }
        if accesses.contains(&OpAccess::Write) {
            continue;
        }
        let (next, target) = (instruction.next_ip(), instruction.near_branch_target());
        match instruction.flow_control() {
            FlowControl::Next => pending.push(next),
            FlowControl::UnconditionalBranch => pending.push(target),
            FlowControl::ConditionalBranch => pending.extend([next, target]),
            FlowControl::Return => fate = Fate::Returned,
            FlowControl::Call | FlowControl::IndirectCall | FlowControl::Exception => {}
            // A call of another file's function, by a jump.
            FlowControl::IndirectBranch if instruction.is_ip_rel_memory_operand() => {}
            _ => return Fate::Used,
        }
    }
    fate
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_used_if_any_path_reads_it_first() {
        const CALL: &[u8] = &[0xe8, 0, 0, 0, 0];
        const TEST_EAX: &[u8] = &[0x85, 0xc0];
        const STORE_EAX: &[u8] = &[0x89, 0x45, 0xfc];
        const CLEAR_EAX: &[u8] = &[0x31, 0xc0];
        const SKIP_CALL_IF_ZERO: &[u8] = &[0x74, 5];
        const POP_RBX: &[u8] = &[0x5b];
        const RETURN: &[u8] = &[0xc3];
        const SPIN: &[u8] = &[0xeb, 0xfe];
        const JUMP_TO_RCX: &[u8] = &[0xff, 0xe1];
        let fate = |instructions: &[&[u8]]| {
            let code = instructions.concat();
            fate_from(0, |address| code.get(address as usize..))
        };
        assert_eq!(fate(&[POP_RBX, TEST_EAX]), Fate::Used);
        assert_eq!(fate(&[STORE_EAX, CALL]), Fate::Used);
        assert_eq!(fate(&[SKIP_CALL_IF_ZERO, CALL, TEST_EAX]), Fate::Used);
        assert_eq!(fate(&[JUMP_TO_RCX]), Fate::Used);
        assert_eq!(fate(&[POP_RBX]), Fate::Used);
        assert_eq!(fate(&[SKIP_CALL_IF_ZERO, CALL, RETURN]), Fate::Returned);
        assert_eq!(fate(&[CALL, TEST_EAX]), Fate::Dropped);
        assert_eq!(fate(&[CLEAR_EAX, RETURN]), Fate::Dropped);
        assert_eq!(fate(&[SPIN]), Fate::Dropped);
    }
}
