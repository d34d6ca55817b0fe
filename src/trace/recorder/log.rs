//! One thread's log of calls and of the records that it has delivered.

use std::ffi::CStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU32, Ordering};

use rosehip_trace_log::{Origin, Record, Work, WorkKind, Writer, correlation};

use super::Recorder;
use super::keys::Keys;
use crate::abi::calls;
use crate::trace::{self, Direction, activity};

pub struct Log {
    writer: Writer,
    origin: Origin,
    calls: u64,
    /// The keys whose names it has: ids of calls, and addresses of kernels' lasting names.
    named: Keys,
}

impl Log {
    /// For a process that began to record at `started`.
    pub(super) fn create(recorder: &Recorder, started: u64) -> io::Result<Self> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let origin = Origin {
            process: std::process::id(),
            started,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            clock: recorder.clock,
        };
        let mut writer = Writer::create(recorder.folder.log_of(&origin))?;
        let program = std::env::current_exe().unwrap_or_default();
        let program = program.file_name().unwrap_or_default();
        writer.write(Record::Origin(origin, program.as_bytes()))?;
        Ok(Self {
            writer,
            origin,
            calls: 0,
            named: Keys::new(),
        })
    }

    /// Says that the calls from here on are this thread's.
    pub fn adopt(&mut self) -> io::Result<()> {
        let mut name = [0; 16];
        // SAFETY: a thread's name has at most 16 bytes, and `gettid` has no preconditions.
        let id = unsafe {
            libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
            libc::syscall(libc::SYS_gettid) as u32
        };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let name = name.to_bytes();
        self.writer.write(Record::Thread { id, name })
    }

    /// Gives the call's correlation id.
    #[inline(always)]
    pub fn enter(&mut self, call: u32) -> io::Result<u64> {
        if self.named.insert(call.into()) {
            let name = calls::numbered(call).map(|call| call.name.as_c_str());
            self.name(call.into(), name.unwrap_or_default())?;
        }
        let ticks = self.origin.clock.ticks();
        self.writer.write(Record::Enter { call, ticks })?;
        self.calls += 1;
        Ok(correlation(self.origin.serial, self.calls - 1))
    }

    #[inline(always)]
    pub fn exit(&mut self) -> io::Result<()> {
        let ticks = self.origin.clock.ticks();
        self.writer.write(Record::Exit { ticks })
    }

    #[inline(always)]
    pub fn work(&mut self, record: &activity::Record) -> io::Result<()> {
        let activity = record.activity;
        let (kind, detail) = match activity.work {
            trace::Work::Kernel(name) => {
                let key = name.as_ptr().addr() as u64;
                if self.named.insert(key) {
                    self.name(key, name)?;
                }
                (WorkKind::Kernel, key)
            }
            trace::Work::Copy { direction, bytes } => (copy_kind(direction), bytes as u64),
            trace::Work::Fill { bytes } => (WorkKind::Fill, bytes as u64),
            trace::Work::Marker => return Ok(()),
        };
        self.writer.write(Record::Work(Work {
            kind,
            device: activity.device as u16,
            stream: activity.queue as u32,
            correlation: activity.correlation.id(),
            nanoseconds: [activity.begin_ns, activity.end_ns],
            detail,
        }))
    }

    #[cold]
    fn name(&mut self, key: u64, name: &CStr) -> io::Result<()> {
        let name = name.to_bytes();
        self.writer.write(Record::Name { key, name })
    }
}

fn copy_kind(direction: Direction) -> WorkKind {
    match direction {
        Direction::HostToHost => WorkKind::CopyHostToHost,
        Direction::HostToDevice => WorkKind::CopyHostToDevice,
        Direction::DeviceToHost => WorkKind::CopyDeviceToHost,
        Direction::DeviceToDevice => WorkKind::CopyDeviceToDevice,
    }
}
