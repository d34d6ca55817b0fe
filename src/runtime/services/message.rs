//! `printf` by hostcall, whose message comes in pieces of up to seven words.
//!
//! A piece starts with a descriptor. The answer to the first tells the work-item the id to use for
//! the others, and the answer to the last is what `printf` returns.

use std::ffi::c_int;

use rustc_hash::FxHashMap;
use zerocopy::IntoBytes;

use super::format::{Arguments, MOST_BYTES};
use super::hostcall::Slot;
use super::output::Destination;

const IS_FIRST: u64 = 1;
const IS_LAST: u64 = 2;
/// Three bits: how many words follow.
const LEN_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

/// Those that have begun and not ended. One that is too long is left out, and fails at its end.
#[derive(Default)]
pub struct Messages {
    open: FxHashMap<u64, Vec<u8>>,
    last_id: u64,
}

impl Messages {
    /// Takes the piece in `slot`, and leaves the answer there.
    pub fn receive(&mut self, slot: &mut Slot) {
        let [descriptor, words @ ..] = slot;
        if *descriptor & IS_FIRST != 0 {
            self.last_id += 1;
            self.open.insert(self.last_id, Vec::new());
            *descriptor = (*descriptor & 0xff & !IS_FIRST) | self.last_id << ID_SHIFT;
        }
        let (id, len) = (*descriptor >> ID_SHIFT, *descriptor >> LEN_SHIFT & 7);
        match self.open.get_mut(&id) {
            Some(message) if message.len() < MOST_BYTES => {
                message.extend_from_slice(words[..len as usize].as_bytes());
            }
            _ => drop(self.open.remove(&id)),
        }
        if *descriptor & IS_LAST != 0 {
            let result = self.open.remove(&id).and_then(|message| print(&message));
            *descriptor = i64::from(result.unwrap_or(-1)) as u64;
        }
    }
}

/// A message is a control word, the format and its arguments.
fn print(message: &[u8]) -> Option<c_int> {
    let mut arguments = Arguments(message);
    let control = arguments.word().filter(|&control| control <= 1)?;
    Some(Destination::of(control).print(arguments.string()?, arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_messages_fail() {
        let whole = |len: u64| IS_FIRST | IS_LAST | len << LEN_SHIFT;
        for [descriptor, control] in [
            [IS_LAST | 9 << ID_SHIFT, 0],
            [whole(0), 0],
            [whole(1), 0],
            [whole(2), 2],
        ] {
            let mut slot = [descriptor, control, 0, 0, 0, 0, 0, 0];
            Messages::default().receive(&mut slot);
            assert_eq!(slot[0] as i64, -1);
        }
    }
}
