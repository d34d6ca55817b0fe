//! Tests that the generated files in the repository are current. `make header` rewrites them.

use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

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
    for (title, list) in [("Implemented", present), ("Not implemented", missing)] {
        let names: Vec<String> = list.iter().map(|entry| format!("`{}`", entry[0])).collect();
        page += &format!("\n## {title}\n\n{}\n", names.join(",\n"));
    }
    assert_current("docs/coverage.md", &page);
}
