//! The libraries that the command carries after `cargo install`, and their copy in the cache.

use std::env;
use std::ffi::CString;
use std::fs::{DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};

const CACHE_VARIABLE: &str = "ROSEHIP_CACHE";

/// See `build.rs`.
pub static LIBRARIES: Carried = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

pub struct Carried {
    /// Of all the entries, so that two builds of one version do not share a folder.
    hash: u64,
    entries: &'static [(&'static str, Content)],
}

#[allow(dead_code, reason = "most builds carry nothing")]
enum Content {
    File(&'static [u8]),
    Link(&'static str),
}

impl Carried {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Their folder in the user's cache, where whatever is missing is written first.
    pub fn unpack(&self) -> Result<PathBuf> {
        let cache = cache().with_context(|| format!("set HOME or {CACHE_VARIABLE} to a folder"))?;
        let version = env!("CARGO_PKG_VERSION");
        let folder = path::absolute(cache)?.join(format!("libraries-{version}-{:016x}", self.hash));
        self.unpack_into(&folder).with_context(|| {
            format!("cannot unpack rosehip's libraries into {folder:?} ({CACHE_VARIABLE} chooses the place)")
        })?;
        Ok(folder)
    }

    /// Each entry appears whole, by a rename, so any number of processes may do this at once.
    fn unpack_into(&self, folder: &Path) -> Result<()> {
        create_private(folder)?;
        // SAFETY: `geteuid` has no preconditions.
        let user = unsafe { libc::geteuid() };
        ensure!(folder.metadata()?.uid() == user, "it is another user's");
        for (name, content) in self.entries {
            let path = folder.join(name);
            if !content.is_at(&path) {
                content.write(&path)?;
            }
            // The loader would go on without our libraries, and the program would get AMD's.
            ensure!(
                matches!(content, Content::Link(_)) || is_executable(&path),
                "its file system does not run programs"
            );
        }
        Ok(())
    }
}

impl Content {
    fn is_at(&self, path: &Path) -> bool {
        match self {
            Self::File(bytes) => path.symlink_metadata().is_ok_and(|file| {
                file.is_file() && file.len() == bytes.len() as u64 && file.mode() & 0o100 != 0
            }),
            Self::Link(target) => path.read_link().is_ok_and(|to| to == Path::new(target)),
        }
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        create_private(folder)?;
        let builder = tempfile::Builder::new();
        let new = match self {
            Self::File(bytes) => {
                let mut new = builder.tempfile_in(folder)?;
                new.write_all(bytes)?;
                new.as_file()
                    .set_permissions(Permissions::from_mode(0o700))?;
                // After a crash, a file of the right size is taken to be whole.
                new.as_file().sync_all()?;
                new.into_temp_path()
            }
            Self::Link(target) => builder
                .make_in(folder, |new| symlink(target, new))?
                .into_temp_path(),
        };
        Ok(new.persist(path)?)
    }
}

/// The folder that the Makefile's downloads go to, too.
fn cache() -> Option<PathBuf> {
    let set = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    set(CACHE_VARIABLE).or_else(|| {
        let chosen = set("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
        let caches = chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?;
        Some(caches.join("rosehip"))
    })
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Unlike the file's mode, this tells of a `noexec` mount.
fn is_executable(path: &Path) -> bool {
    CString::new(path.as_os_str().as_bytes())
        // SAFETY: `path` is a C string.
        .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::X_OK) } == 0)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::{fs, thread};

    use super::*;

    static LIBRARY: [u8; 1 << 16] = [7; 1 << 16];
    static SAMPLE: Carried = Carried {
        hash: 1,
        entries: &[
            ("alias/lib.so", Content::Link("../lib.so.1")),
            ("lib.so.1", Content::File(&LIBRARY)),
        ],
    };

    fn unpack_and_check(folder: &Path) {
        SAMPLE.unpack_into(folder).unwrap();
        assert!(fs::read(folder.join("alias/lib.so")).unwrap() == LIBRARY);
    }

    #[test]
    fn first_runs_at_once_each_see_whole_files_and_leave_no_others() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join("not/yet/there");
        let start = Barrier::new(8);
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    unpack_and_check(&folder);
                });
            }
        });
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
        assert_eq!(folder.metadata().unwrap().mode() & 0o077, 0);
    }

    #[test]
    fn only_what_is_missing_or_cut_short_is_written_again() {
        let cache = tempfile::tempdir().unwrap();
        let (folder, library) = (cache.path(), cache.path().join("lib.so.1"));
        unpack_and_check(folder);
        let inode = library.metadata().unwrap().ino();

        fs::remove_dir_all(folder.join("alias")).unwrap();
        unpack_and_check(folder);
        assert_eq!(library.metadata().unwrap().ino(), inode);

        fs::write(&library, "short").unwrap();
        unpack_and_check(folder);
    }
}
