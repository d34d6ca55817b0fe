//! Lists the libraries that the command carries in its own file.
//!
//! `cargo install` installs only that file, so a release build with the default features has the
//! Makefile build the libraries. Any other build carries none, and compiles nothing here.

use std::error::Error;
use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CHECKOUT: &str = "../..";
const SOURCES: [&str; 8] = [
    "Cargo.lock",
    "Cargo.toml",
    "Makefile",
    "build.rs",
    "crates",
    "exports.txt",
    "scripts",
    "src",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let (mut entries, mut hasher) = (String::new(), DefaultHasher::new());
    if cfg!(feature = "carry-libraries") && env::var("PROFILE")? == "release" {
        let folder = build_libraries(&out)?;
        list(&folder, Path::new(""), &mut entries, &mut hasher)?;
    }
    let hash = hasher.finish();
    let source = format!("Carried {{ hash: {hash:#x}, entries: &[\n{entries}] }}\n");
    Ok(fs::write(out.join("carried.rs"), source)?)
}

/// Returns their folder.
fn build_libraries(out: &Path) -> Result<PathBuf> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={CHECKOUT}/{source}");
    }
    // Make cannot quote a file name. The checkout's own path need not be part of this one.
    let checkout = Path::new(CHECKOUT).canonicalize()?;
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@".contains(c);
    let folder = out.strip_prefix(&checkout).unwrap_or(out).to_str();
    let folder = folder
        .filter(|folder| folder.chars().all(is_plain))
        .ok_or_else(|| format!("make cannot build in {out:?}; give a plainer --target-dir"))?;

    let status = Command::new("make")
        .current_dir(&checkout)
        .arg("libraries")
        .arg(format!("OUT={folder}"))
        .arg(format!("CARGO_TARGET_DIR={folder}/target"))
        .env("CARGO_PROFILE_RELEASE_DEBUG", "false")
        .env("LDFLAGS", "-Wl,--strip-debug")
        // A folder shared with the outer Cargo would be locked.
        .env("CARGO_BUILD_BUILD_DIR", out.join("target"))
        .env_remove("CARGO_BUILD_TARGET")
        .stdout(io::stderr())
        .status()
        .map_err(|error| format!("rosehip's libraries are built with GNU make: {error}"))?;
    if !status.success() {
        return Err(format!("rosehip's libraries did not build: make ended with {status}").into());
    }
    Ok(out.join("lib"))
}

/// Adds an entry for each file and link in the folder `below` of `root`.
fn list(root: &Path, below: &Path, entries: &mut String, hasher: &mut impl Hasher) -> Result<()> {
    let names = fs::read_dir(root.join(below))?.map(|entry| Ok(below.join(entry?.file_name())));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    for name in names {
        let path = root.join(&name);
        name.hash(hasher);
        if let Ok(target) = path.read_link() {
            target.hash(hasher);
            writeln!(entries, "({name:?}, Content::Link({target:?})),")?;
        } else if path.is_dir() {
            list(root, &name, entries, hasher)?;
        } else {
            fs::read(&path)?.hash(hasher);
            writeln!(
                entries,
                "({name:?}, Content::File(include_bytes!({path:?}))),"
            )?;
        }
    }
    Ok(())
}
