//! What a log holds, and its form in 64-bit words. Only one build ever sees a log, so the form is
//! free to change.

use zerocopy::IntoBytes;

use crate::Clock;

/// Whose a log is. A process id alone would not tell a program from the next that it becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origin {
    pub process: u32,
    /// When the process began to record, in nanoseconds.
    pub started: u64,
    /// Tells the process's logs apart.
    pub serial: u32,
    pub clock: Clock,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkKind {
    Kernel,
    CopyHostToDevice,
    CopyDeviceToHost,
    CopyDeviceToDevice,
    CopyHostToHost,
    Fill,
}

impl WorkKind {
    const ALL: [Self; 6] = [
        Self::Kernel,
        Self::CopyHostToDevice,
        Self::CopyDeviceToHost,
        Self::CopyDeviceToDevice,
        Self::CopyHostToHost,
        Self::Fill,
    ];
}

/// Something that a device has done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Work {
    pub kind: WorkKind,
    pub device: u16,
    /// 0 for the null stream.
    pub stream: u32,
    /// The [`correlation`] of the call that asked for it, or 0.
    pub correlation: u64,
    /// Its begin and end on [`Clock::System`].
    pub nanoseconds: [u64; 2],
    /// The key of a kernel's name, or else a count of bytes.
    pub detail: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Record<'a> {
    /// The first record, with the program's name.
    Origin(Origin, &'a [u8]),
    /// Who makes the calls from here on. A thread that has ended leaves its log to another.
    Thread {
        id: u32,
        name: &'a [u8],
    },
    /// Comes before the first use of `key` in this log.
    Name {
        key: u64,
        name: &'a [u8],
    },
    /// `call` is the key of a name.
    Enter {
        call: u32,
        ticks: u64,
    },
    /// Only the low bits of `ticks` are kept; see [`call_end`].
    Exit {
        ticks: u64,
    },
    Work(Work),
}

const ORIGIN: u8 = 1;
const THREAD: u8 = 2;
const NAME: u8 = 3;
const ENTER: u8 = 4;
const EXIT: u8 = 5;
const WORK: u8 = 6;

/// Names a call within its process, by its log and by how many calls that had before. It is never 0.
pub fn correlation(serial: u32, earlier_calls: u64) -> u64 {
    (u64::from(serial) << 40) + earlier_calls + 1
}

/// The whole ticks of an exit, given those of its entry.
pub fn call_end(enter: u64, exit: u64) -> u64 {
    let length = (exit.wrapping_sub(enter) << 8).cast_signed() >> 8;
    enter.saturating_add_signed(length.max(0))
}

/// A record's first word.
#[inline(always)]
fn head(tag: u8, byte: u8, short: u16, long: u32) -> u64 {
    u64::from(tag) | u64::from(byte) << 8 | u64::from(short) << 16 | u64::from(long) << 32
}

impl Record<'_> {
    #[inline(always)]
    pub(crate) fn encode<E>(&self, mut push: impl FnMut(&[u64]) -> Result<(), E>) -> Result<(), E> {
        match *self {
            Self::Origin(origin, program) => {
                let head = head(ORIGIN, origin.clock as u8, 0, origin.process);
                let fields = [head, origin.started, origin.serial.into()];
                push(&with_text(&fields, program))
            }
            Self::Thread { id, name } => push(&with_text(&[head(THREAD, 0, 0, id)], name)),
            Self::Name { key, name } => push(&with_text(&[NAME.into(), key], name)),
            Self::Enter { call, ticks } => push(&[head(ENTER, 0, 0, call), ticks]),
            Self::Exit { ticks } => push(&[u64::from(EXIT) | ticks << 8]),
            Self::Work(work) => {
                let head = head(WORK, work.kind as u8, work.device, work.stream);
                let [begin, end] = work.nanoseconds;
                push(&[head, work.correlation, begin, end, work.detail])
            }
        }
    }
}

fn with_text(fields: &[u64], text: &[u8]) -> Vec<u64> {
    let mut padded = vec![0; text.len().div_ceil(8)];
    padded.as_mut_bytes()[..text.len()].copy_from_slice(text);
    [fields, &[text.len() as u64], &padded].concat()
}

/// The records in `words`, up to one that is cut short or makes no sense.
pub fn records(words: &[u64]) -> impl Iterator<Item = Record<'_>> {
    let mut rest = Words(words);
    std::iter::from_fn(move || rest.record()).fuse()
}

struct Words<'a>(&'a [u64]);

impl<'a> Words<'a> {
    fn word(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let len = self.word()? as usize;
        Some(&self.0.split_off(..len.div_ceil(8))?.as_bytes()[..len])
    }

    fn record(&mut self) -> Option<Record<'a>> {
        let head = self.word()?;
        let (byte, short, long) = ((head >> 8) as u8, (head >> 16) as u16, (head >> 32) as u32);
        Some(match head as u8 {
            ORIGIN => {
                let origin = Origin {
                    process: long,
                    started: self.word()?,
                    serial: self.word()? as u32,
                    clock: *[Clock::System, Clock::Counter].get(usize::from(byte))?,
                };
                Record::Origin(origin, self.text()?)
            }
            THREAD => Record::Thread {
                id: long,
                name: self.text()?,
            },
            NAME => Record::Name {
                key: self.word()?,
                name: self.text()?,
            },
            ENTER => Record::Enter {
                call: long,
                ticks: self.word()?,
            },
            EXIT => Record::Exit { ticks: head >> 8 },
            WORK => Record::Work(Work {
                kind: *WorkKind::ALL.get(usize::from(byte))?,
                device: short,
                stream: long,
                correlation: self.word()?,
                nanoseconds: [self.word()?, self.word()?],
                detail: self.word()?,
            }),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    fn samples() -> Vec<Record<'static>> {
        let origin = |clock| Origin {
            process: u32::MAX,
            started: 2,
            serial: 3,
            clock,
        };
        let work = |kind| {
            Record::Work(Work {
                kind,
                device: u16::MAX,
                stream: u32::MAX,
                correlation: 4,
                nanoseconds: [5, 6],
                detail: 7,
            })
        };
        let others = [
            Record::Origin(origin(Clock::System), b"eight by"),
            Record::Origin(origin(Clock::Counter), b"nine byte"),
            Record::Thread { id: 8, name: b"" },
            Record::Name { key: 9, name: b"k" },
            Record::Enter { call: 1, ticks: 10 },
            Record::Exit { ticks: 11 },
        ];
        others.into_iter().chain(WorkKind::ALL.map(work)).collect()
    }

    #[test]
    fn a_log_that_is_cut_anywhere_gives_its_whole_records() {
        let (mut words, mut ends) = (Vec::new(), Vec::new());
        for record in samples() {
            let Ok(()) = record.encode::<Infallible>(|more| {
                words.extend(more);
                Ok(())
            });
            ends.push(words.len());
        }
        for cut in 0..=words.len() {
            let whole = ends.partition_point(|&end| end <= cut);
            let found: Vec<_> = records(&words[..cut]).collect();
            assert_eq!(found, samples()[..whole]);
        }
    }

    #[test]
    fn an_exit_gets_its_high_bits_from_its_entry_and_never_precedes_it() {
        assert_eq!(call_end((3 << 56) - 2, 5), (3 << 56) + 5);
        assert_eq!(call_end((3 << 56) + 9, 5), (3 << 56) + 9);
    }
}
