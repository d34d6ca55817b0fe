//! Which file the loader gets for the name that it asks about.

use core::ffi::CStr;

use crate::file::{File, write_to_stderr};
use crate::names::{self, HipName};
use crate::path::{PathBuffer, split};
use crate::soname;

/// How far the loader's search has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The name or path that was asked for. A name in the answer is searched for; a path is opened.
    Request,
    /// A file on a run path, on `LD_LIBRARY_PATH` or in the cache. The answer is opened instead.
    Candidate,
    /// As `Candidate`, in the system's folders, which are tried last.
    LastResort,
}

enum Answer {
    Unchanged,
    /// Act as if the file did not exist.
    Absent,
    /// Search for this name instead.
    Search(&'static str),
    /// This file of rosehip's folder.
    Ours(&'static str),
}

pub(crate) struct Redirector {
    /// Rosehip's libraries are here. Empty until the environment is read.
    folder: PathBuffer,
    stock: bool,
    /// The soname that `ROSEHIP_ABI` chooses.
    chosen: Option<&'static str>,
    /// The soname that this process was given first.
    given: Option<&'static str>,
    /// The folder of the first HIP library that was displaced.
    displaced: PathBuffer,
    /// Holds paths that are being tried, and then the answer.
    scratch: PathBuffer,
}

impl Redirector {
    pub(crate) const fn new() -> Self {
        Self {
            folder: PathBuffer::EMPTY,
            stock: false,
            chosen: None,
            given: None,
            displaced: PathBuffer::EMPTY,
            scratch: PathBuffer::EMPTY,
        }
    }

    /// Takes note of one `NAME=VALUE` of the environment.
    pub(crate) fn read_variable(&mut self, variable: &[u8]) {
        let value_of = |name: &str| variable.strip_prefix(name.as_bytes())?.strip_prefix(b"=");
        if let Some(list) = value_of("LD_AUDIT") {
            let mut entries = list.split(|&byte| byte == b':').map(split);
            if let Some((folder, _)) = entries.find(|(_, name)| *name == names::SHIM.as_bytes()) {
                self.folder.set(&[folder]);
            }
        } else if let Some(runtime) = value_of(names::RUNTIME_VARIABLE) {
            self.stock = runtime == names::STOCK.as_bytes();
        } else if let Some(abi) = value_of(names::ABI_VARIABLE) {
            self.chosen = names::soname(abi);
        }
    }

    /// The name or path to use in place of `path`, or `None` to fail the request. `requester` is the
    /// path of the object that asks, or empty for the program.
    pub(crate) fn redirect<'a>(
        &'a mut self,
        path: &'a CStr,
        stage: Stage,
        requester: &[u8],
    ) -> Option<&'a CStr> {
        let (folder, name) = split(path.to_bytes());
        let displaced = self.displaced.bytes();
        if folder == names::DISPLACED_FOLDER.as_bytes() && !displaced.is_empty() {
            return Some(self.scratch.set(&[displaced, name]));
        }
        let is_search = stage == Stage::Request && folder.is_empty();
        let answer = match HipName::parse(name) {
            // `LD_PRELOAD` cannot hold a path with a space, so it may hold this name alone.
            None if is_search && name == names::SOFTGPU.as_bytes() => Answer::Ours(names::SOFTGPU),
            None => Answer::Unchanged,
            Some(hip) if is_search => self.answer_search(name, hip),
            Some(hip) => {
                let mut expanded = PathBuffer::EMPTY;
                let path = expanded.expand_origin(path, requester);
                if self.stock {
                    self.pass_over_ours(path, stage)
                } else {
                    self.displace(path, hip, stage)
                }
            }
        };
        match answer {
            Answer::Unchanged => Some(path),
            Answer::Absent if stage == Stage::Request => None,
            // A refusal would leave `errno` stale, and the loader might give up on the whole list of
            // folders. Opening the empty path gives `ENOENT`.
            Answer::Absent => Some(c""),
            Answer::Search(name) => Some(self.scratch.set(&[name.as_bytes()])),
            Answer::Ours(name) => Some(self.scratch.set(&[self.folder.bytes(), name.as_bytes()])),
        }
    }

    /// A request for a HIP library by name.
    ///
    /// Only a soname is answered at once. Any other name needs the search, to find the file that
    /// tells its ABI, and so that the loader knows our library by it when it checks symbol versions.
    fn answer_search(&mut self, name: &[u8], hip: HipName<'_>) -> Answer {
        match hip {
            HipName::Numbered(abi) if !self.stock => match names::soname(abi) {
                Some(soname) if soname.as_bytes() == name => self.give(soname),
                _ => Answer::Unchanged,
            },
            _ if self.stock && name == names::UNNUMBERED.as_bytes() => {
                self.chosen.map_or(Answer::Unchanged, Answer::Search)
            }
            _ => Answer::Unchanged,
        }
    }

    /// Answers with our library where the loader would open the HIP library at `path`.
    fn displace(&mut self, path: &CStr, hip: HipName<'_>, stage: Stage) -> Answer {
        let file = File::open(path);
        if file.is_none() && stage == Stage::Candidate {
            return Answer::Unchanged;
        }
        let soname = file.as_ref().and_then(soname::read);
        let ours = match soname
            .as_ref()
            .and_then(|soname| numbered(soname))
            .unwrap_or(hip)
        {
            HipName::Numbered(abi) => names::soname(abi),
            HipName::Unnumbered => self.chosen.or(self.given).or(Some(names::UNNUMBERED)),
        };
        let Some(ours) = ours else {
            if file.is_some() {
                let why = b" is not loaded: its HIP ABI is not one of rosehip's (5, 6 and 7)\n";
                let mut shown = PathBuffer::EMPTY;
                let path = shown.set_printable(path.to_bytes());
                write_to_stderr(self.scratch.set(&[b"rosehip: ", path, why]).to_bytes());
            }
            return Answer::Absent;
        };
        // Our libraries look for a link to themselves, which displaces nothing.
        let in_our_folder = path.to_bytes().strip_prefix(self.folder.bytes());
        let is_our_link = in_our_folder.is_some_and(|rest| rest.starts_with(b"rosehip-abi"));
        if file.is_some() && !is_our_link && self.displaced.bytes().is_empty() {
            self.displaced.set(&[split(path.to_bytes()).0]);
        }
        self.give(ours)
    }

    fn give(&mut self, name: &'static str) -> Answer {
        self.given.get_or_insert(name);
        Answer::Ours(name)
    }

    /// Keeps a program that was linked against rosehip from getting it in place of AMD's library.
    fn pass_over_ours(&mut self, path: &CStr, stage: Stage) -> Answer {
        let Some(file) = File::open(path).filter(|file| self.is_ours(file, path)) else {
            return Answer::Unchanged;
        };
        let soname = soname::read(&file);
        match soname.as_ref().and_then(|soname| numbered(soname)) {
            Some(HipName::Numbered(abi)) if stage == Stage::Request => {
                names::soname(abi).map_or(Answer::Absent, Answer::Search)
            }
            _ => Answer::Absent,
        }
    }

    /// Whether the file is in a rosehip installation, or is a link to one of this installation's.
    fn is_ours(&mut self, file: &File, path: &CStr) -> bool {
        let mut open =
            |folder: &[u8], name: &str| File::open(self.scratch.set(&[folder, name.as_bytes()]));
        open(split(path.to_bytes()).0, names::SHIM).is_some()
            || names::ABIS.iter().any(|(_, soname)| {
                open(self.folder.bytes(), soname)
                    .is_some_and(|ours| ours.identity() == file.identity())
            })
    }
}

/// Reads a soname as [`soname::read`] gives it, if it is a HIP library's and has an ABI number.
fn numbered(soname: &[u8]) -> Option<HipName<'_>> {
    HipName::parse(soname.split(|&byte| byte == 0).next()?)
        .filter(|name| *name != HipName::Unnumbered)
}
