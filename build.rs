//! Generates the functions that `exports.txt` marks as unsupported, and the list of our kernels.

use std::fmt::Write as _;
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(
        Path::new(&out).join("unsupported.rs"),
        unsupported_functions()?,
    )?;
    fs::write(Path::new(&out).join("kernel_images.rs"), kernel_images()?)?;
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
        let result = match name {
            // It has results to clear, so it is written by hand.
            "__hipGetPCH" => continue,
            _ if name.starts_with("hiprtc") => "u32, hiprtc_result",
            _ => "hipError_t, hip_result",
        };
        let _ = writeln!(source, "unsupported!({name}, {result});");
    }
    Ok(source)
}

fn kernel_images() -> io::Result<String> {
    println!("cargo::rerun-if-changed=src/kernels/built");
    let entries = fs::read_dir("src/kernels/built")?.map(|entry| Ok(entry?.path()));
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
