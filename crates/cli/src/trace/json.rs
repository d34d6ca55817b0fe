//! The timeline in the Trace Event Format, which Perfetto opens. Each event is one line.

use std::io::{self, Write};

use serde::Serialize;

use super::timeline::{Arrow, Call, Timeline, Work};

/// The format knows only threads, so streams get ids above any that Linux gives.
const FIRST_STREAM_ID: u32 = 5_000_000;

#[derive(Clone, Copy, Default, Serialize)]
struct Track {
    pid: u32,
    tid: u32,
}

#[derive(Default, Serialize)]
struct Event<'a> {
    ph: char,
    name: &'a str,
    #[serde(flatten)]
    track: Track,
    #[serde(skip_serializing_if = "Option::is_none")]
    cat: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ts: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(flatten)]
    arrow: Option<ArrowEnd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Argument<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ArrowEnd {
    From { bind_id: Arrow, flow_out: bool },
    To { bind_id: Arrow, flow_in: bool },
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Argument<'a> {
    Name(&'a str),
    Bytes(u64),
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

impl<'a> Event<'a> {
    fn naming(what: &'a str, track: Track, name: &'a str) -> Self {
        Self {
            ph: 'M',
            name: what,
            track,
            args: Some(Argument::Name(name)),
            ..Self::default()
        }
    }

    fn of_call(call: &Call, name: &'a str, track: Track) -> Self {
        Self {
            ph: if call.end.is_some() { 'X' } else { 'B' },
            name,
            track,
            cat: Some("call"),
            ts: Some(microseconds(call.begin)),
            dur: call
                .end
                .map(|end| microseconds(end.saturating_sub(call.begin))),
            arrow: call.arrow.map(|bind_id| ArrowEnd::From {
                bind_id,
                flow_out: true,
            }),
            args: None,
        }
    }

    fn of_work(work: &Work, name: &'a str, track: Track) -> Self {
        Self {
            ph: 'X',
            name,
            track,
            cat: Some(work.bytes.map_or("kernel", |_| "memory")),
            ts: Some(microseconds(work.begin)),
            dur: Some(microseconds(work.end - work.begin)),
            arrow: work.arrow.map(|bind_id| ArrowEnd::To {
                bind_id,
                flow_in: true,
            }),
            args: work.bytes.map(Argument::Bytes),
        }
    }
}

pub fn write(timeline: &Timeline, file: &mut impl Write) -> io::Result<()> {
    file.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let mut separator = "\n";
    each_event(timeline, |event| {
        file.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut *file, &event)?)
    })?;
    file.write_all(b"\n]}\n")
}

fn each_event(
    timeline: &Timeline,
    mut emit: impl FnMut(Event<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let (names, mut stream_ids) = (&timeline.names, FIRST_STREAM_ID..);
    for (&(_, pid), process) in &timeline.processes {
        emit(Event::naming(
            "process_name",
            Track { pid, tid: pid },
            &process.name,
        ))?;
        for (&tid, thread) in &process.threads {
            let track = Track { pid, tid };
            emit(Event::naming("thread_name", track, &thread.name))?;
            for call in &thread.calls {
                emit(Event::of_call(call, &names[call.name], track))?;
            }
        }
        for ((&(device, number), stream), tid) in process.streams.iter().zip(&mut stream_ids) {
            let track = Track { pid, tid };
            let name = match number {
                0 => format!("GPU {device}, null stream"),
                _ => format!("GPU {device}, stream {number}"),
            };
            emit(Event::naming("thread_name", track, &name))?;
            for work in stream {
                emit(Event::of_work(work, &names[work.name], track))?;
            }
        }
    }
    Ok(())
}
