//! Tests that the generated files in the repository are current. `make header` rewrites them.

use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Why a name is not implemented, by a part of it.
const EXCEPTIONS: [(&[&str], &str); 2] = [
    (
        &["hipGL", "hipGraphics"],
        "They share the objects of an OpenGL context, which needs OpenGL's driver.",
    ),
    (
        &["ExternalSemaphore"],
        "The semaphore comes from Vulkan's driver. ROCr cannot import one, so neither can AMD's \
         library on Linux.",
    ),
];

/// The calls that check their arguments, and then have nothing to do on any GPU.
const REFUSALS: [(&[&str], &str); 5] = [
    (
        &[
            "hipBindTextureToMipmappedArray",
            "hipFreeMipmappedArray",
            "hipGetMipmappedArrayLevel",
            "hipMallocMipmappedArray",
            "hipMipmappedArrayCreate",
            "hipMipmappedArrayDestroy",
            "hipMipmappedArrayGetLevel",
            "hipTexRefGetMipMappedArray",
            "hipTexRefSetMipmappedArray",
        ],
        "ROCr's images have one level. Only HIP 5.2 makes [such an array](textures.md#arrays).",
    ),
    (
        &[
            "hipDestroyExternalSemaphore",
            "hipSignalExternalSemaphoresAsync",
            "hipWaitExternalSemaphoresAsync",
        ],
        "No semaphore can be imported, so only an empty list is taken.",
    ),
    (&["hipMemMapArrayAsync"], "HIP has no sparse arrays."),
    (
        &["hipProfilerStart", "hipProfilerStop"],
        "HIP does not control profilers. A [tracer](tracing.md) sees the call.",
    ),
    (
        &["hipDevicePrimaryCtxSetFlags"],
        "A device's context is always in use; `hipSetDeviceFlags` sets its flags.",
    ),
];

fn assert_current(file: &str, expected: &str) {
    let path = Path::new(ROOT).join(file);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let is_current = fs::read_to_string(&path).is_ok_and(|text| text == expected);
    assert!(is_current, "{file} is stale; run `make header`");
}

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(Path::new(ROOT).join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let bindings = builder
        .with_src(Path::new(ROOT).join("src/lib.rs"))
        .generate()
        .unwrap();
    let mut header = Vec::new();
    bindings.write(&mut header);
    assert_current("include/rosehip.h", &String::from_utf8(header).unwrap());
}

#[test]
fn the_coverage_page_is_current() {
    let table = include_str!("../exports.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let entries: Vec<Vec<&str>> = table.map(|line| line.split(' ').collect()).collect();
    // A name may stand for one that is itself unsupported.
    let is_marked = |entry: &[&str]| entry.get(4) == Some(&"unsupported");
    let is_missing = |entry: &&Vec<&str>| {
        let target = entries.iter().find(|other| entry.get(4) == Some(&other[0]));
        is_marked(target.unwrap_or(entry))
    };
    let (missing, present): (Vec<_>, Vec<_>) = entries.iter().partition(is_missing);

    let mut page = String::from(
        "# Coverage\n\n<!-- Generated from exports.txt by `make header`. -->\n\n\
         Every name that AMD's library exports exists, under the same symbol version. One that is \
         not implemented\nsays so on stderr the first time, and returns `hipErrorNotSupported`.\n\n\
         | ABI | implemented | not implemented |\n|---|---|---|\n",
    );
    for abi in ["5", "6", "7"] {
        let count =
            |list: &[&Vec<&str>]| list.iter().filter(|entry| entry[2].contains(abi)).count();
        page += &format!("| {abi} | {} | {} |\n", count(&present), count(&missing));
    }
    let mut missing: Vec<&str> = missing.iter().map(|entry| entry[0]).collect();
    let present: Vec<&str> = present.iter().map(|entry| entry[0]).collect();

    page += "\n## Not implemented\n\n| calls | why |\n|---|---|\n";
    for (parts, reason) in EXCEPTIONS {
        let is_meant = |name: &mut &str| parts.iter().any(|part| name.contains(part));
        let names: Vec<&str> = missing.extract_if(.., is_meant).collect();
        page += &format!("| {} | {reason} |\n", quoted(&names, ", "));
    }
    assert!(missing.is_empty(), "{missing:?} need a reason");

    page += "\n## Refused, as by AMD's library\n\n\
             These count as implemented: they check their arguments, and give the code that AMD's \
             library gives\non every GPU under Linux.\n\n| calls | why |\n|---|---|\n";
    for (names, reason) in REFUSALS {
        assert!(names.iter().all(|name| present.contains(name)), "{names:?}");
        page += &format!("| {} | {reason} |\n", quoted(names, ", "));
    }

    page += &format!("\n## Implemented\n\n{}\n", quoted(&present, ",\n"));
    assert_current("docs/coverage.md", &page);
}

fn quoted(names: &[&str], separator: &str) -> String {
    let names: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
    names.join(separator)
}
