//! What the logs of a run say, by process, thread and stream.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::RangeFrom;

use rosehip_code_object::demangled;
use rosehip_trace_log::{self as log, Clock, Folder, Origin, Record, WorkKind};

use super::clocks::Clocks;

/// An index into [`Timeline::names`].
pub type NameId = usize;

/// Ties a call to its work. No other call of the run has the same.
pub type Arrow = u64;

#[derive(Default)]
pub struct Timeline {
    /// Of calls, kernels, and kinds of copy.
    pub names: Vec<String>,
    /// By the time of their start and their id.
    pub processes: BTreeMap<(u64, u32), Process>,
}

#[derive(Default)]
pub struct Process {
    pub name: String,
    /// By their id.
    pub threads: BTreeMap<u32, Thread>,
    /// By their device and number. The work of each is in order, and does not overlap.
    pub streams: BTreeMap<(u16, u32), Vec<Work>>,
}

#[derive(Default)]
pub struct Thread {
    pub name: String,
    pub calls: Vec<Call>,
}

pub struct Call {
    pub name: NameId,
    correlation: u64,
    pub begin: u64,
    /// `None` if the process ended inside it.
    pub end: Option<u64>,
    /// `Some` if it has asked for work.
    pub arrow: Option<Arrow>,
}

pub struct Work {
    pub name: NameId,
    /// `None` for a kernel.
    pub bytes: Option<u64>,
    correlation: u64,
    /// That of the call that asked for it.
    pub arrow: Option<Arrow>,
    pub begin: u64,
    pub end: u64,
}

impl Timeline {
    pub fn read(folder: &Folder, clocks: &Clocks) -> io::Result<Self> {
        let (mut timeline, mut names) = (Self::default(), Names::default());
        for path in folder.logs()? {
            let words = log::read(&path)?;
            let mut records = log::records(&words);
            if let Some(Record::Origin(origin, program)) = records.next() {
                let key = (origin.started, origin.process);
                let process = timeline.processes.entry(key).or_default();
                process.name = String::from_utf8_lossy(program).into_owned();
                process.add_log(origin, records, &mut names, clocks);
            }
        }
        let mut arrows = 1..;
        for process in timeline.processes.values_mut() {
            process.settle(&mut arrows);
        }
        timeline.names = names.shown;
        Ok(timeline)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let threads = self.processes.values().flat_map(|it| it.threads.values());
        threads.flat_map(|thread| &thread.calls)
    }

    pub fn work(&self) -> impl Iterator<Item = &Work> {
        let streams = self.processes.values().flat_map(|it| it.streams.values());
        streams.flatten()
    }
}

#[derive(Default)]
struct Names {
    shown: Vec<String>,
    ids: HashMap<Vec<u8>, NameId>,
}

impl Names {
    fn id(&mut self, name: &[u8]) -> NameId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let text = String::from_utf8_lossy(name);
        self.shown.push(demangled(&text));
        self.ids.insert(name.to_vec(), self.shown.len() - 1);
        self.shown.len() - 1
    }
}

/// `None` for a kernel, which has a name of its own.
fn name_of(kind: WorkKind) -> Option<&'static str> {
    Some(match kind {
        WorkKind::Kernel => return None,
        WorkKind::CopyHostToDevice => "copy, host to device",
        WorkKind::CopyDeviceToHost => "copy, device to host",
        WorkKind::CopyDeviceToDevice => "copy, device to device",
        WorkKind::CopyHostToHost => "copy, host to host",
        WorkKind::Fill => "fill",
    })
}

impl Process {
    fn add_log<'a>(
        &mut self,
        origin: Origin,
        records: impl Iterator<Item = Record<'a>>,
        names: &mut Names,
        clocks: &Clocks,
    ) {
        let (mut keys, unknown) = (HashMap::new(), names.id(b"unknown"));
        let (mut thread, mut count, mut entered) = (0, 0, None);
        for record in records {
            let named = |key: u64| keys.get(&key).copied().unwrap_or(unknown);
            match record {
                Record::Origin(..) => {}
                Record::Thread { id, name } => {
                    (thread, entered) = (id, None);
                    self.threads.entry(id).or_default().name = String::from_utf8_lossy(name).into();
                }
                Record::Name { key, name } => _ = keys.insert(key, names.id(name)),
                Record::Enter { call, ticks } => {
                    self.threads.entry(thread).or_default().calls.push(Call {
                        name: named(call.into()),
                        correlation: log::correlation(origin.serial, count),
                        begin: clocks.place(origin.clock, ticks),
                        end: None,
                        arrow: None,
                    });
                    (count, entered) = (count + 1, Some(ticks));
                }
                Record::Exit { ticks } => {
                    let call = self
                        .threads
                        .get_mut(&thread)
                        .and_then(|it| it.calls.last_mut());
                    if let (Some(call), Some(entered)) = (call, entered.take()) {
                        call.end = Some(clocks.place(origin.clock, log::call_end(entered, ticks)));
                    }
                }
                Record::Work(work) => {
                    let transfer = name_of(work.kind).map(|name| names.id(name.as_bytes()));
                    let [begin, end] = work.nanoseconds.map(|it| clocks.place(Clock::System, it));
                    let stream = self.streams.entry((work.device, work.stream)).or_default();
                    stream.push(Work {
                        name: transfer.unwrap_or_else(|| named(work.detail)),
                        bytes: transfer.map(|_| work.detail),
                        correlation: work.correlation,
                        arrow: None,
                        begin,
                        end,
                    });
                }
            }
        }
    }

    /// Ties work to its calls. A device's times are converted by an estimate, which must not put
    /// work before its cause or into the work before it: Perfetto would drop the arrow or the slice.
    fn settle(&mut self, arrows: &mut RangeFrom<Arrow>) {
        self.threads.retain(|_, thread| !thread.calls.is_empty());
        let calls = self.threads.values_mut().flat_map(|it| &mut it.calls);
        let mut calls: Vec<&mut Call> = calls.collect();
        calls.sort_by_key(|call| call.correlation);
        for stream in self.streams.values_mut() {
            stream.sort_by_key(|work| work.begin);
            let mut earliest = 0;
            for work in stream {
                if let Ok(index) =
                    calls.binary_search_by_key(&work.correlation, |it| it.correlation)
                {
                    let cause = &mut *calls[index];
                    cause.arrow = cause.arrow.or_else(|| arrows.next());
                    work.arrow = cause.arrow;
                    earliest = earliest.max(cause.begin + 1);
                }
                work.begin = work.begin.max(earliest);
                work.end = work.end.max(work.begin + 1);
                earliest = work.end;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_follows_its_call_and_the_work_before_it() {
        let call = |correlation, begin| Call {
            name: 0,
            correlation,
            begin,
            end: None,
            arrow: None,
        };
        let work = |(correlation, begin, end)| Work {
            name: 0,
            bytes: None,
            correlation,
            arrow: None,
            begin,
            end,
        };
        let mut process = Process::default();
        process.threads.entry(1).or_default().calls = vec![call(1, 100), call(2, 110)];
        let stream = [(7, 300, 400), (1, 180, 250), (1, 90, 200)].map(work);
        process.streams.insert((0, 0), stream.into());
        process.settle(&mut (5..));

        let work = process.streams[&(0, 0)].iter();
        let work: Vec<_> = work.map(|it| (it.arrow, it.begin, it.end)).collect();
        assert_eq!(
            work,
            [(Some(5), 101, 200), (Some(5), 200, 250), (None, 300, 400)]
        );
        let calls = &process.threads[&1].calls;
        assert_eq!((calls[0].arrow, calls[1].arrow), (Some(5), None));
    }
}
