//! The file that gets a trace or a report. What was there stays until the new one is whole.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, ErrorKind, Seek, SeekFrom, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

pub enum Destination {
    /// A pipe or a device, which cannot be replaced.
    Stream(File),
    /// A file that the command was handed open for writing, as by `3>>log`. It is added to.
    Log(File),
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
                if let Some(log) = inherited_writer_to(&status) {
                    return Ok(Self::Log(log));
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
            Self::Log(mut log) => {
                log.seek(SeekFrom::End(0))?;
                fill(&log)
            }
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

/// A copy of an inherited descriptor that writes to this file. It shares the position, so that
/// whoever writes next does so behind us.
fn inherited_writer_to(file: &Metadata) -> Option<File> {
    let is_same = |other: Metadata| (other.dev(), other.ino()) == (file.dev(), file.ino());
    let entries = fs::read_dir("/proc/self/fd").ok()?;
    entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter_map(copy_if_inherited_writer)
        .find(|copy| copy.metadata().is_ok_and(is_same))
}

fn copy_if_inherited_writer(descriptor: RawFd) -> Option<File> {
    // SAFETY: these requests touch no memory, and fail on a descriptor that is not open.
    let ask = |request| unsafe { libc::fcntl(descriptor, request, 0) };
    // All that the command opens itself is closed on exec.
    let is_inherited = ask(libc::F_GETFD) & libc::FD_CLOEXEC == 0;
    if !is_inherited || ask(libc::F_GETFL) & libc::O_ACCMODE == libc::O_RDONLY {
        return None;
    }
    let copy = ask(libc::F_DUPFD_CLOEXEC);
    // SAFETY: the copy is new, so nothing else owns it.
    (copy >= 0).then(|| unsafe { File::from_raw_fd(copy) })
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
