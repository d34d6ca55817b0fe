//! Refuses a process in which code that was built for another ABI calls this library.
//!
//! The ABIs share their symbol versions, so the loader binds an import to whichever comes first.
//! An object may rightly use another library beside this one, so what it was linked against is no
//! proof: its imports must lead here.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rosehip_loader::names::{self, HipName};

use super::Result;
use crate::linkage::{self, Object};
use crate::queue::health::{self, Failure, FailureKind};
use crate::{abi, environment, log};

/// What was seen while this library was being loaded, and is reported at its first use.
static FORESEEN: OnceLock<Mismatch> = OnceLock::new();

/// [`linkage::loads`] when no object that was built for another ABI was in the process.
static CLEAN_AT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone)]
enum Mismatch {
    /// The object at `path` was built for the ABI `needed`.
    Client { path: String, needed: String },
    /// This library was opened by a name with another number.
    Renamed { needed: String },
}

/// Runs in this library's constructor. If the loader then finds a HIP call here, this library came
/// with the program and is the first in the search order: lazy imports will lead here too.
pub fn foresee() {
    let Some(mismatch) = linkage::find_map(built_for_another) else {
        return;
    };
    let program = hsa_rs::Library::already_loaded("".as_ref());
    let first = program.and_then(|program| program.function("hipGetErrorName\0").ok());
    if first.is_some_and(|function| ourselves().0.contains(&function.addr())) {
        let _ = FORESEEN.set(mismatch);
    }
}

/// Looks at the objects that have come since the last time. After a mismatch, all calls fail.
pub fn check() -> Result<()> {
    // The child of a fork must not take the loader's lock.
    health::check()?;
    let loads = linkage::loads();
    if CLEAN_AT.load(Ordering::Relaxed) != loads {
        look(loads);
    }
    Ok(health::check()?)
}

#[cold]
fn look(loads: u64) {
    static REFUSES: OnceLock<bool> = OnceLock::new();
    let (span, path) = ourselves();
    let mut has_others = false;
    let bound = linkage::find_map(|object| {
        let mismatch = built_for_another(object)?;
        has_others = true;
        object.is_bound_to(&span).then_some(mismatch)
    });
    let renamed = || another_abi(path.as_bytes()).map(|needed| Mismatch::Renamed { needed });
    match bound.or_else(|| FORESEEN.get().cloned()).or_else(renamed) {
        Some(mismatch) if *REFUSES.get_or_init(|| report(&mismatch, &path)) => {}
        // Their lazy imports may yet be bound to this library.
        None if has_others => {}
        _ => CLEAN_AT.store(loads, Ordering::Relaxed),
    }
}

/// Says what is wrong and what to do, and gives whether calls fail from now on.
fn report(mismatch: &Mismatch, path: &str) -> bool {
    let refuses = environment::read("ROSEHIP_ON_WRONG_ABI", "error or warn", |text| match text {
        "error" => Some(true),
        "warn" => Some(false),
        _ => None,
    });
    let refuses = refuses.unwrap_or(true);
    let message = format!(
        "{mismatch}, but got rosehip's {}.{} ({path}), whose structures and constants differ",
        names::UNNUMBERED,
        abi::number()
    );
    let (Mismatch::Client { needed, .. } | Mismatch::Renamed { needed }) = mismatch;
    let advice = match names::soname(needed.as_bytes()) {
        Some(soname) => format!(
            "preload or link {soname} instead, under its own name, or start the program with \
             `rosehip run`. If its parts were built for different HIP versions, rebuild them for one"
        ),
        None => format!("rosehip has no ABI {needed}: use AMD's library, or rebuild"),
    };
    log::write_line(format_args!("{message}"));
    log::write_line(format_args!("  {advice}"));
    if refuses {
        log::write_line(format_args!(
            "  HIP calls fail with hipErrorInsufficientDriver; ROSEHIP_ON_WRONG_ABI=warn lets them run"
        ));
        let kind = FailureKind::WrongAbi;
        health::fail(Failure { kind, message });
    }
    refuses
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let library = names::UNNUMBERED;
        match self {
            Self::Client { path, needed } => write!(out, "{path} needs {library}.{needed}"),
            Self::Renamed { needed } => write!(out, "the program asked for {library}.{needed}"),
        }
    }
}

fn built_for_another(object: &Object<'_>) -> Option<Mismatch> {
    let needed = object.imports_from().find_map(another_abi)?;
    let path = match object.path() {
        [] => "the program".into(),
        path => String::from_utf8_lossy(path).into(),
    };
    Some(Mismatch::Client { path, needed })
}

/// The number in the name of the HIP library at `path`, unless it has none or this library's.
fn another_abi(path: &[u8]) -> Option<String> {
    let HipName::Numbered(digits) = HipName::parse(path.rsplit(|&byte| byte == b'/').next()?)?
    else {
        return None;
    };
    let number = str::from_utf8(digits).ok()?;
    (number.parse() != Ok(abi::number())).then(|| number.into())
}

/// This library's addresses, and the path by which it was loaded.
fn ourselves() -> (Range<usize>, String) {
    let found = linkage::find_map(|object| {
        let describe = || (object.span(), String::from_utf8_lossy(object.path()).into());
        object.is_this_library().then(describe)
    });
    found.unwrap_or_default()
}
