//! Generates the functions that `exports.txt` marks as unsupported, the table of all its names, the
//! dispatch tables, and the list of our kernels.

use std::fmt::Write as _;
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let exports = read("exports.txt")?;
    fs::write(
        Path::new(&out).join("unsupported.rs"),
        unsupported_functions(&rows(&exports)),
    )?;
    fs::write(
        Path::new(&out).join("exports.rs"),
        export_table(rows(&exports)),
    )?;
    let (layout, slots) = dispatch_tables(&rows(&read("src/abi/dispatch_tables.txt")?));
    fs::write(Path::new(&out).join("dispatch_layout.rs"), layout)?;
    fs::write(Path::new(&out).join("dispatch_slots.rs"), slots)?;
    for (list, folder) in [
        ("kernel_images.rs", "built"),
        ("gws_images.rs", "built-gws"),
    ] {
        fs::write(Path::new(&out).join(list), kernel_images(folder)?)?;
    }
    // What cargo links by itself behaves as the newest ABI. scripts/link-runtime makes the three
    // libraries, with their symbol versions.
    println!("cargo::rustc-link-arg=-Wl,--defsym=rosehip_abi=rosehip_abi_7");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__cxa_thread_atexit_impl");
    Ok(())
}

fn read(path: &str) -> io::Result<String> {
    println!("cargo::rerun-if-changed={path}");
    fs::read_to_string(path)
}

/// The words of each line that is neither empty nor a comment.
fn rows(table: &str) -> Vec<Vec<&str>> {
    let lines = table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split(' ').collect()).collect()
}

fn unsupported_functions(entries: &[Vec<&str>]) -> String {
    let missing = entries
        .iter()
        .filter(|entry| entry.get(4) == Some(&"unsupported"));
    missing
        .map(|entry| format!("unsupported!({});\n", entry[0]))
        .collect()
}

fn export_table(mut entries: Vec<Vec<&str>>) -> String {
    entries.sort();
    let mut source = String::from("&[\n");
    for entry in entries {
        let name = entry[0];
        let symbol = entry
            .get(4)
            .filter(|&&other| other != "unsupported")
            .unwrap_or(&name);
        let abis = entry[2].split(',').map(|abi| format!("1 << {abi}"));
        let abis = abis.collect::<Vec<_>>().join(" | ");
        let function = format!("unsafe extern \"C\" {{ fn {symbol}(); }} {symbol}");
        let fields = format!("name: {name:?}, abis: {abis}, function: {{ {function} }}");
        let _ = writeln!(source, "Export {{ {fields} }},");
    }
    source + "]\n"
}

/// The source of the tables' layout, and that of their contents.
fn dispatch_tables(rows: &[Vec<&str>]) -> (String, String) {
    let (mut tables, mut entries, mut slots) = (Vec::new(), String::new(), Vec::new());
    for rows in rows.chunk_by(|row, next| row[0] == next[0]) {
        let (name, table, first_slot) = (rows[0][0], tables.len(), slots.len());
        let length = |abi| rows.iter().take_while(|row| row[2].contains(abi)).count();
        let lengths = ['5', '6', '7'].map(length);
        tables.push(format!(
            "Table {{ name: c{name:?}, first_slot: {first_slot}, lengths: {lengths:?} }}"
        ));
        slots.push("AtomicPtr::new(ptr::null_mut())".to_owned());
        for row in rows {
            let function = row.get(4).unwrap_or(&row[1]);
            let entry = format!("Entry {{ table: {table}, slot: {} }}", slots.len());
            let _ = writeln!(entries, "pub const {function}: Entry = {entry};");
            let body = format!("rosehip_body_{function}");
            let body = format!("unsafe extern \"C\" {{ fn {body}(); }} {body} as *mut c_void");
            slots.push(format!("AtomicPtr::new({{ {body} }})"));
        }
    }
    let array = |name, item, items: &[String]| {
        format!(
            "{name}: [{item}; {}] = [{}];\n",
            items.len(),
            items.join(",\n")
        )
    };
    let entries = format!(
        "pub const SLOT_COUNT: usize = {};\npub mod entries {{ use super::Entry;\n{entries}}}\n",
        slots.len()
    );
    (
        array("pub const TABLES", "Table", &tables) + &entries,
        array("pub static SLOTS", "AtomicPtr<c_void>", &slots),
    )
}

fn kernel_images(folder: &str) -> io::Result<String> {
    println!("cargo::rerun-if-changed=src/kernels/{folder}");
    let entries = fs::read_dir(format!("src/kernels/{folder}"))?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let mut source = String::from("&[\n");
    for path in paths {
        let target = path.file_stem().unwrap_or_default();
        let file = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})"#);
        let _ = writeln!(source, "({target:?}, include_bytes!({file})),");
    }
    Ok(source + "]\n")
}
