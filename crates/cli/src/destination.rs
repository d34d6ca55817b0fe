//! The file that gets a trace or a report. What was there stays until the new one is whole.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

pub enum Destination {
    /// A pipe, a device, or the file that stdout or stderr leads to. None can be replaced.
    Stream(File),
    File(PathBuf),
}

impl Destination {
    /// Fails now if writing would, so that the run is not in vain.
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = match File::options().write(true).open(path) {
            Ok(file) => {
                let status = file.metadata()?;
                if !status.is_file() {
                    return Ok(Self::Stream(file));
                }
                if let Some(stream) = standard_stream_to(&status) {
                    return Ok(Self::Stream(stream));
                }
                // A link stays a link.
                path.canonicalize()?
            }
            Err(error) if error.kind() == ErrorKind::NotFound && !names_folder(path) => {
                if let Ok(target) = path.read_link() {
                    return Self::open(&path.with_file_name("").join(target));
                }
                path::absolute(path)?
            }
            Err(error) => return Err(error),
        };
        new_file_beside(&path)?;
        Ok(Self::File(path))
    }

    pub fn write(
        self,
        content: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> io::Result<()> {
        // SAFETY: no handler is installed. Passing `ulimit -f` is then an error like a full disk.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        let fill = |file: &File| {
            let mut buffered = BufWriter::with_capacity(1 << 16, file);
            content(&mut buffered)?;
            buffered.flush()
        };
        match self {
            Self::Stream(stream) => fill(&stream),
            Self::File(path) => {
                let new = new_file_beside(&path)?;
                if let Ok(old) = fs::metadata(&path) {
                    new.as_file().set_permissions(old.permissions())?;
                }
                fill(new.as_file())?;
                // Some file systems tell of a full disk only now.
                new.as_file().sync_all()?;
                Ok(new.persist(path).map(drop)?)
            }
        }
    }
}

/// A copy of stdout or stderr, if that is open on this file. It writes behind what the program has.
fn standard_stream_to(file: &Metadata) -> Option<File> {
    let is_same = |other: Metadata| (other.dev(), other.ino()) == (file.dev(), file.ino());
    [io::stdout().as_fd(), io::stderr().as_fd()]
        .into_iter()
        .filter_map(|stream| stream.try_clone_to_owned().ok().map(File::from))
        .find(|stream| stream.metadata().is_ok_and(is_same))
}

fn names_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

fn new_file_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".rosehip-output-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))
}
