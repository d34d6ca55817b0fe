//! The folder that holds the logs of one run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Origin;

/// Names the folder. A process that finds it set records its calls there.
pub const FOLDER_VARIABLE: &str = "ROSEHIP_TRACE_FOLDER";

const LOG_EXTENSION: &str = "log";
/// Says why records are missing. Its room is taken beforehand, since the disk may be full by then.
const LOSS_FILE: &str = "loss";
const LOSS_BYTES: usize = 256;

pub struct Folder(PathBuf);

impl Folder {
    /// Readies an empty folder for a run.
    pub fn prepare(path: &Path) -> io::Result<Self> {
        fs::write(path.join(LOSS_FILE), [0; LOSS_BYTES])?;
        Ok(Self(path.to_owned()))
    }

    /// One that has been prepared.
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn log_of(&self, origin: &Origin) -> PathBuf {
        let Origin {
            process,
            started,
            serial,
            ..
        } = origin;
        self.0
            .join(format!("{process}-{started}-{serial}.{LOG_EXTENSION}"))
    }

    pub fn logs(&self) -> io::Result<Vec<PathBuf>> {
        let entries = fs::read_dir(&self.0)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|it| it == LOG_EXTENSION));
        paths.sort();
        Ok(paths)
    }

    /// Tells the command that records are missing, and why.
    pub fn note_loss(&self, reason: &str) -> io::Result<()> {
        let mut bytes = reason.as_bytes().to_vec();
        bytes.resize(LOSS_BYTES, 0);
        let mut file = File::options().write(true).open(self.0.join(LOSS_FILE))?;
        file.write_all(&bytes)
    }

    /// The last reason that was noted.
    pub fn loss(&self) -> io::Result<Option<String>> {
        let bytes = fs::read(self.0.join(LOSS_FILE))?;
        let reason = String::from_utf8_lossy(&bytes);
        let reason = reason.trim_end_matches('\0');
        Ok((!reason.is_empty()).then(|| reason.to_owned()))
    }
}
