//! The files that the dynamic loader would map for a program, found without running any of them.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rosehip_code_object::{HostFile, TargetId, targets};

use crate::imports::{Gaps, abi_in, is_hip_library};
use crate::{environment, program};

/// Where the loader looks last.
const SYSTEM_FOLDERS: [&str; 6] = [
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
];

#[derive(Default)]
pub struct Process {
    /// The program, then its libraries but for HIP's.
    pub files: Vec<File>,
    pub hip: Vec<HipNeed>,
    /// Each library that was not found, and the file that needs it.
    pub missing: Vec<(String, PathBuf)>,
}

pub struct File {
    pub path: PathBuf,
    /// The targets of its GPU code, if it has any; or why that cannot be read.
    pub targets: rosehip_code_object::Result<Option<BTreeSet<TargetId>>>,
    pub gaps: Gaps,
}

/// One request for the HIP library.
pub struct HipNeed {
    /// The file, or the variable, that asks.
    pub by: String,
    pub name: String,
    pub abi: Option<String>,
    /// The file that it would get without `rosehip run`.
    pub found: Option<PathBuf>,
    /// Whether a run path leads to that file, as in a program that brings its own ROCm.
    is_pinned: bool,
}

/// The folders in which one file's libraries are looked for.
#[derive(Clone, Default)]
struct Folders {
    /// `DT_RPATH` of the file and of those that led to it, which its `DT_RUNPATH` overrules.
    rpath: Vec<PathBuf>,
    runpath: Option<Vec<PathBuf>>,
}

impl Process {
    /// Follows `program`'s needs breadth first, as the loader does.
    pub fn of(program: &Path) -> Result<Self> {
        let mut walk = Walk {
            cache: loader_cache(),
            ..Walk::default()
        };
        // Only for the program does `$ORIGIN` see through links.
        walk.read(&program.canonicalize()?, Vec::new())?;
        while let Some((path, rpath)) = walk.queue.pop_front() {
            walk.read(&path, rpath)
                .with_context(|| format!("its library {path:?}"))?;
        }
        Ok(walk.process)
    }

    /// The folder of the ROCr that lies beside the program's own HIP library, if there is one.
    pub fn own_rocr(&self) -> Option<&Path> {
        let pinned = self.hip.iter().filter(|need| need.is_pinned);
        let mut folders = pinned.filter_map(|need| need.found.as_ref()?.parent());
        folders.find(|folder| hsa_rs::rocr_in(folder).is_some())
    }
}

#[derive(Default)]
struct Walk {
    process: Process,
    /// The names that have been looked for, and the sonames and real paths of what was found.
    seen: HashSet<PathBuf>,
    queue: VecDeque<(PathBuf, Vec<PathBuf>)>,
    cache: Vec<PathBuf>,
}

impl Walk {
    fn read(&mut self, path: &Path, inherited: Vec<PathBuf>) -> Result<()> {
        let bytes = program::map(path)?;
        ensure!(
            HostFile::is_one(&bytes),
            "it is not an ELF program or library; of a script, check what it runs"
        );
        let file = HostFile::parse(&bytes)?;
        let linkage = file.linkage()?;
        self.seen.extend(linkage.soname.map(path_of));
        let own = linkage.rpath.filter(|_| linkage.runpath.is_none());
        let own = own.map(|list| expand(list, path)).unwrap_or_default();
        let folders = Folders {
            rpath: [own, inherited].concat(),
            runpath: linkage.runpath.map(|list| expand(list, path)),
        };
        if self.process.files.is_empty() {
            for name in environment::preloaded() {
                self.need(Path::new(&name), Path::new("LD_PRELOAD"), &folders);
            }
        }
        let earlier_needs = self.process.hip.len();
        for name in linkage.needed {
            for name in expand(name, path) {
                self.need(&name, path, &folders);
            }
        }
        let own_need = self.process.hip.get(earlier_needs);
        let abi = own_need.and_then(|need| need.abi.as_deref());
        self.process.files.push(File {
            path: path.to_owned(),
            targets: carried(&file),
            gaps: Gaps::among(&file.imports()?, abi),
        });
        Ok(())
    }

    fn need(&mut self, name: &Path, by: &Path, folders: &Folders) {
        let text = name.display().to_string();
        if is_hip_library(&text) {
            let found = self.find(name, folders);
            let run_paths = folders.runpath.as_ref().unwrap_or(&folders.rpath);
            let is_pinned = |path: &PathBuf| run_paths.iter().any(|run| path.starts_with(run));
            self.process.hip.push(HipNeed {
                by: by.display().to_string(),
                abi: abi_in(&text).or_else(|| abi_of_file(found.as_ref()?)),
                name: text,
                is_pinned: found.as_ref().is_some_and(is_pinned),
                found,
            });
        } else if self.seen.insert(name.to_owned()) {
            let Some(path) = self.find(name, folders) else {
                return self.process.missing.push((text, by.to_owned()));
            };
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            if real == name || self.seen.insert(real) {
                self.queue.push_back((path, folders.rpath.clone()));
            }
        }
    }

    fn find(&self, name: &Path, folders: &Folders) -> Option<PathBuf> {
        // The loader passes over a file for another kind of machine.
        let is_library =
            |path: &PathBuf| program::map(path).is_ok_and(|bytes| HostFile::parse(&bytes).is_ok());
        if name.as_os_str().as_bytes().contains(&b'/') {
            return Some(name.to_owned()).filter(is_library);
        }
        let rpath = folders.rpath.iter().filter(|_| folders.runpath.is_none());
        let cached = self.cache.iter().filter(|path| path.ends_with(name));
        rpath
            .cloned()
            .chain(environment::library_path().into_iter().map(PathBuf::from))
            .chain(folders.runpath.iter().flatten().cloned())
            .map(|folder| folder.join(name))
            .chain(cached.cloned())
            .chain(SYSTEM_FOLDERS.map(|folder| Path::new(folder).join(name)))
            .find(is_library)
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The entries of a list of paths in `file`, with `$ORIGIN` filled in.
fn expand(list: &[u8], file: &Path) -> Vec<PathBuf> {
    let origin = file.parent().unwrap_or(file).as_os_str().as_bytes();
    let entries = list.split(|&byte| byte == b':').map(|entry| {
        let rest = entry.strip_prefix(b"$ORIGIN");
        match rest.or(entry.strip_prefix(b"${ORIGIN}")) {
            Some(rest) => path_of(&[origin, rest].concat()),
            None => path_of(entry),
        }
    });
    entries.collect()
}

/// The libraries in `/etc/ld.so.cache`.
fn loader_cache() -> Vec<PathBuf> {
    let listing = Command::new("/sbin/ldconfig").arg("-p").output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(|line| Some(line.split_once(" => ")?.1.into()))
        .collect()
}

fn abi_of_file(path: &Path) -> Option<String> {
    let bytes = program::map(path).ok()?;
    let linkage = HostFile::parse(&bytes).ok()?.linkage().ok()?;
    abi_in(str::from_utf8(linkage.soname?).ok()?)
}

fn carried(file: &HostFile<'_>) -> rosehip_code_object::Result<Option<BTreeSet<TargetId>>> {
    let mut carried = None;
    for image in file.images()? {
        carried
            .get_or_insert_with(BTreeSet::new)
            .extend(targets(image)?);
    }
    Ok(carried)
}
