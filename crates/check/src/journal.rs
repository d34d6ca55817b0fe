//! The file to which one process appends its findings, a line of JSON each, so that no crash loses any.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::finding::Identity;
use crate::{Finding, unpoisoned};

/// An empty file beside the journals, which a process removes if it loses findings. That takes neither
/// room nor a descriptor.
const SEAL: &str = "complete";
/// The status of a process that cannot even do that, which is the command's for its own failures.
const FAILED: i32 = 125;

/// Of a finding in its journal, from 0.
pub(crate) type Number = usize;

#[derive(Serialize, Deserialize)]
enum Entry {
    Found(Finding, i64),
    /// It has happened so many more times, or fewer.
    Count(Number, i64),
}

pub(crate) struct Journal {
    path: PathBuf,
    numbers: Mutex<HashMap<Identity, Number>>,
    /// Nothing is written after a failure, so that a torn line stays the last.
    has_failed: AtomicBool,
}

impl Journal {
    /// Makes its file, which tells the command that a process was checked. The names of the files
    /// sort by age.
    pub fn create(folder: &Path) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let journal = Self {
            path: folder.join(format!("{:020}-{}", now.as_nanos(), process::id())),
            numbers: Mutex::default(),
            has_failed: AtomicBool::new(false),
        };
        journal.append(b"");
        journal
    }

    pub fn add(&self, finding: Finding, times: i64) -> Number {
        let mut numbers = unpoisoned(self.numbers.lock());
        let next = numbers.len();
        let number = *numbers.entry(finding.identity()).or_insert(next);
        match number == next {
            true => self.write(&Entry::Found(finding, times)),
            false => self.count(number, times),
        }
        number
    }

    pub fn count(&self, number: Number, more: i64) {
        self.write(&Entry::Count(number, more));
    }

    fn write(&self, entry: &Entry) {
        let line = serde_json::to_string(entry).expect("an entry has no map") + "\n";
        self.append(line.as_bytes());
    }

    /// The file is opened each time, since programs close descriptors that they do not know.
    fn append(&self, bytes: &[u8]) {
        if self.has_failed.load(Ordering::Relaxed) {
            return;
        }
        let file = File::options().create(true).append(true).open(&self.path);
        if let Err(error) = file.and_then(|mut file| file.write_all(bytes)) {
            let path = &self.path;
            let _ = writeln!(
                io::stderr(),
                "rosehip: findings are lost: {path:?}: {error}"
            );
            self.has_failed.store(true, Ordering::Relaxed);
            let removal = fs::remove_file(path.with_file_name(SEAL));
            if removal.is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
                // SAFETY: it runs no handler, so the locks that are held do not matter.
                unsafe { libc::_exit(FAILED) };
            }
        }
    }
}

/// Readies an empty folder for journals.
pub fn prepare(folder: &Path) -> io::Result<()> {
    File::create(folder.join(SEAL)).map(drop)
}

/// Whether no process has lost a finding.
pub fn are_complete(folder: &Path) -> bool {
    folder.join(SEAL).exists()
}

/// The journals in `folder`, oldest first.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !path.ends_with(SEAL));
    paths.sort();
    Ok(paths)
}

/// The findings in a journal, each with how often it happened. A process may have been killed in the
/// middle of its last line.
pub fn read(path: &Path) -> io::Result<Vec<(Finding, u64)>> {
    let mut findings = Vec::new();
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        match serde_json::from_slice(&line?) {
            Ok(Entry::Found(finding, times)) => findings.push((finding, times)),
            Ok(Entry::Count(number, more)) => {
                let unknown = || io::Error::other("a count is of no finding");
                findings.get_mut(number).ok_or_else(unknown)?.1 += more;
            }
            Err(error) if error.is_eof() => {}
            Err(error) => return Err(error.into()),
        }
    }
    let standing = findings.into_iter().filter(|&(_, times)| times > 0);
    Ok(standing.map(|(it, times)| (it, times as u64)).collect())
}
