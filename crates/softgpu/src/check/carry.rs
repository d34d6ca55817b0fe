//! What a copy or a fill that is no kernel does to the record of written bytes.

use rosehip_check::{Check, Checker, append_range};

use super::escapes::{Escapes, Source};
use super::stretch::{LATEST, Stretch};
use crate::memory::View;

/// For the transfers that make up one copy.
#[derive(Default)]
pub struct Carry {
    escapes: Option<Box<Escapes>>,
}

fn checker() -> Option<&'static Checker> {
    Checker::get().filter(|it| it.checks.has(Check::Uninitialized))
}

impl Carry {
    /// `length` bytes are filled, or copied `from` somewhere.
    pub fn transfer(&mut self, view: &View<'_>, to: u64, from: Option<u64>, length: u64) {
        let Some(checker) = checker() else { return };
        let stretch = |address| Stretch::at(checker, view, address, LATEST, None);
        let mut done = 0;
        while done < length {
            // The transfer itself finds a fault.
            let Some(target) = stretch(to + done) else {
                return;
            };
            let source = from.and_then(|from| Some((from + done, stretch(from + done)?)));
            let (start, mut count) = (
                to + done,
                (length - done).min(target.range.end - (to + done)),
            );
            let mut gaps = Vec::new();
            if let Some((from, source)) = &source {
                count = count.min(source.range.end - from);
                for gap in source
                    .partly_written()
                    .iter()
                    .flat_map(|it| it.gaps(*from..from + count))
                {
                    append_range(&mut gaps, gap.start - from + start..gap.end - from + start);
                }
            }
            if let Some(written) = &target.written {
                written.insert(start..start + count);
                gaps.into_iter().for_each(|gap| written.remove(gap));
            } else if let Some((from, stretch)) = source.filter(|_| target.is_on_host) {
                let escapes = self.escapes.get_or_insert_default();
                escapes.stored += count;
                for gap in gaps {
                    let address = gap.start - start + from;
                    escapes.add(gap, || {
                        Some(Source {
                            address,
                            stretch: stretch.clone(),
                            actions: Vec::new(),
                        })
                    });
                }
            }
            done += count;
        }
    }

    /// The copy has ended, and the next transfer is another's.
    pub fn finish(&mut self) {
        if let Some(finding) = self.escapes.take().and_then(|it| it.into_finding())
            && let Some(checker) = checker()
        {
            checker.report(finding, 1);
        }
    }
}
