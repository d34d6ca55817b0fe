//! `rosehip inspect`. `abi-tests/loading/inspect.sh` compares it with LLVM on a compiler's output.

use serde_json::{Value, json};

use crate::build::{Elf, ZSTD, bundle, compress};
use crate::linked::{library, loadable};
use crate::world::{Outcome, assert_fails, sh, unsupported};

fn inspect(flags: &str, contents: &[u8]) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    sh(&format!(
        "rosehip inspect {flags} '{}'",
        file.path().display()
    ))
}

fn report(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).expect(&outcome.stderr)
}

#[test]
fn a_library_gives_each_part_of_each_image() {
    let spirv = "hip-spirv64-amd-amdhsa--amdgcnspirv";
    let plain = bundle(&[
        (
            "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-".to_owned(),
            loadable(),
        ),
        (spirv.to_owned(), vec![3; 40]),
    ]);
    let outcome = inspect(
        "",
        &library([compress(&plain, 3, ZSTD), loadable()].concat()),
    );
    let code = format!(
        "code object version 5, {} bytes
  VGPRs  AGPRs  SGPRs    LDS  scratch  wave  kernel
      0      0      0      0        0     0  k",
        loadable().len()
    );
    let expected = format!(
        "  HIP ABI        6 (libamdhip64.so.6)
  architectures  gfx90a, gfx90a:xnack-, {spirv}
  unsupported    none

image 0, gfx90a:xnack-: {code}

image 0, {spirv}: not machine code, 40 bytes

image 1, gfx90a: {code}
"
    );
    assert_eq!(outcome.stdout.split_once('\n').unwrap().1, expected);
    assert_eq!(outcome.status, Some(0));
}

#[test]
fn imports_that_we_lack_are_named() {
    let imports = |file| report(&sh(&format!("rosehip inspect --json {file}")))["imports"].take();
    let (future, stub) = (imports("libfuture.so"), imports("libstub.so"));
    assert_eq!(
        future,
        json!({"unsupported": [], "absent": ["hipFromTheFuture"]})
    );
    assert_eq!(stub, json!({"unsupported": [unsupported()], "absent": []}));
}

#[test]
fn names_stay_text_and_damage_is_named() {
    let name = "a\x1b[2J\n\u{9b}\u{202e}b";
    let code = Elf::with_kernel(name).bytes();
    let (text, json) = (inspect("", &code), inspect("--json", &code));
    assert!(
        text.stdout.contains(r"a\u{1b}[2J\n\u{9b}\u{202e}b"),
        "{text:?}"
    );
    assert!(
        text.stdout
            .contains("cannot be loaded: corrupt code object")
    );
    assert_eq!(report(&json)["code_objects"][0]["kernels"][0]["name"], name);
    for outcome in [text, json] {
        assert!(!outcome.stdout.contains(['\x1b', '\u{9b}', '\u{202e}']));
        assert_eq!(outcome.status, Some(1));
    }
}

#[test]
fn what_cannot_be_read_is_an_error() {
    for (file, message) in [
        ("absent", "No such file"),
        ("/dev/zero", "not a regular file"),
        ("damaged.bundle", "cut short"),
        ("libdamaged.so", "cut short"),
        ("empty", "not an offload bundle"),
    ] {
        assert_fails(&format!("rosehip inspect {file}"), 125, message);
    }
}
