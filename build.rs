//! Generates the functions that `exports.txt` marks as unsupported, the table of all its names, and
//! the list of our kernels.

use std::fmt::Write as _;
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(
        Path::new(&out).join("unsupported.rs"),
        unsupported_functions()?,
    )?;
    fs::write(Path::new(&out).join("exports.rs"), export_table()?)?;
    for (list, folder) in [
        ("kernel_images.rs", "built"),
        ("gws_images.rs", "built-gws"),
    ] {
        fs::write(Path::new(&out).join(list), kernel_images(folder)?)?;
    }
    // What cargo links by itself behaves as the newest ABI. scripts/link-runtime makes the three
    // libraries, with their symbol versions.
    println!("cargo::rustc-link-arg=-Wl,--defsym=rosehip_abi=rosehip_abi_7");
    Ok(())
}

fn unsupported_functions() -> io::Result<String> {
    println!("cargo::rerun-if-changed=exports.txt");
    let table = fs::read_to_string("exports.txt")?;
    let lines = table
        .lines()
        .filter(|line| !line.starts_with('#') && line.ends_with("= unsupported"));
    let mut source = String::new();
    for name in lines.filter_map(|line| line.split(' ').next()) {
        let _ = writeln!(source, "unsupported!({name});");
    }
    Ok(source)
}

fn export_table() -> io::Result<String> {
    let table = fs::read_to_string("exports.txt")?;
    let lines = table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut entries: Vec<Vec<&str>> = lines.map(|line| line.split(' ').collect()).collect();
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
    Ok(source + "]\n")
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
