//! Errors that calls have returned.
//!
//! Each is a finding at once, in case the program crashes, and is taken back when its thread asks
//! for the last error. The command drops those whose callers look at the result.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::finding::Action;
use crate::journal::{Journal, Number};
use crate::{Finding, Kind};

thread_local! {
    /// How often each finding has happened since the thread last read its code.
    static UNREAD: RefCell<BTreeMap<(u32, Number), i64>> = const { RefCell::new(BTreeMap::new()) };
}

pub fn note_failure(journal: &Journal, code: u32, description: String) {
    let mut finding = Finding::new(Kind::UnreadError, description);
    finding.actions.push(Action::of_host("returned"));
    let number = journal.add(finding, 1);
    let _ = UNREAD.try_with(|unread| *unread.borrow_mut().entry((code, number)).or_default() += 1);
}

pub fn note_read(journal: &Journal, code: u32) {
    let _ = UNREAD.try_with(|unread| {
        let mut unread = unread.borrow_mut();
        for ((_, number), times) in unread.extract_if(.., |&(it, _), _| it == code) {
            journal.count(number, -times);
        }
    });
}
