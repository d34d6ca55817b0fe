//! LLVM's tools, as the assembler and as the reference disassembler.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use object::{Object, ObjectSection};
use rosehip_isa::Arch;

const TRIPLE: &str = "-triple=amdgcn-amd-amdhsa";

/// What code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Gfx90a,
    Gfx942,
    /// gfx1100, in waves of either size.
    Wave32,
    Wave64,
}

impl Target {
    pub fn arch(self) -> Arch {
        match self {
            Self::Gfx90a => Arch::Gfx90a,
            Self::Gfx942 => Arch::Gfx942,
            Self::Wave32 | Self::Wave64 => Arch::Gfx1100,
        }
    }

    pub fn is_gfx9(self) -> bool {
        matches!(self, Self::Gfx90a | Self::Gfx942)
    }

    pub fn lanes(self) -> usize {
        if self == Self::Wave32 { 32 } else { 64 }
    }

    fn cpu(self) -> &'static str {
        match self.arch() {
            Arch::Gfx90a => "--mcpu=gfx90a",
            Arch::Gfx942 if knows_gfx942() => "--mcpu=gfx942",
            Arch::Gfx942 => "--mcpu=gfx940",
            Arch::Gfx1100 => "--mcpu=gfx1100",
        }
    }

    /// The options of `llvm-mc`.
    fn options(self) -> [&'static str; 3] {
        let size = match self {
            Self::Wave32 => "-mattr=+wavefrontsize32,-wavefrontsize64",
            _ => "-mattr=-wavefrontsize32,+wavefrontsize64",
        };
        [TRIPLE, self.cpu(), size]
    }
}

/// Before release 17 there is only gfx940, which has the same encodings.
pub fn knows_gfx942() -> bool {
    static KNOWS: LazyLock<bool> = LazyLock::new(|| {
        let help = run(
            "llvm-mc",
            &[TRIPLE, "-mcpu=help", "/dev/null"],
            Path::new("."),
        );
        String::from_utf8_lossy(&help.stderr).contains("gfx942")
    });
    *KNOWS
}

/// Finds a tool in `ROSEHIP_LLVM_BIN`, or else on the path, where the newest version wins.
fn tool(name: &str) -> PathBuf {
    let search = env::var_os("ROSEHIP_LLVM_BIN")
        .filter(|folder| !folder.is_empty())
        .or_else(|| env::var_os("PATH"))
        .unwrap_or_default();
    let names = (15..40)
        .rev()
        .map(|version| format!("{name}-{version}"))
        .chain([name.to_owned()]);
    let mut candidates =
        names.flat_map(|name| env::split_paths(&search).map(move |folder| folder.join(&name)));
    candidates.find(|path| path.is_file()).unwrap_or_else(|| {
        panic!(
            "{name} is not in {}: install LLVM and clang 15 or later, or set ROSEHIP_LLVM_BIN",
            search.display()
        )
    })
}

fn run(name: &str, arguments: &[&str], folder: &Path) -> Output {
    let mut command = Command::new(tool(name));
    command
        .args(arguments)
        .current_dir(folder)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1");
    command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {name}: {error}"))
}

/// Has a tool turn `source` into `output.o`, in a new folder.
fn translate(name: &str, arguments: &[&str], source: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input"), source).unwrap();
    let output = run(
        name,
        &[arguments, &["input", "-o", "output.o"]].concat(),
        folder.path(),
    );
    assert!(
        output.status.success(),
        "{name} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    folder
}

fn assembler(target: Target, source: &str) -> tempfile::TempDir {
    translate(
        "llvm-mc",
        &[&target.options()[..], &["-filetype=obj"]].concat(),
        source,
    )
}

fn text_section(folder: &Path) -> Vec<u8> {
    let file = fs::read(folder.join("output.o")).unwrap();
    object::File::parse(&*file)
        .unwrap()
        .section_by_name(".text")
        .unwrap()
        .data()
        .unwrap()
        .to_vec()
}

/// [`assemble_for`] gfx90a.
pub fn assemble(programs: impl IntoIterator<Item = String>) -> Vec<Vec<u8>> {
    assemble_for(Target::Gfx90a, programs)
}

/// Assembles each program, all in one run. A semicolon separates instructions.
pub fn assemble_for(target: Target, programs: impl IntoIterator<Item = String>) -> Vec<Vec<u8>> {
    let sized = |program: String| {
        format!(
            ".long 901f - 900f\n900:\n{}\n901:\n",
            program.replace(';', "\n")
        )
    };
    let text = text_section(
        assembler(target, &programs.into_iter().map(sized).collect::<String>()).path(),
    );
    let mut rest = &text[..];
    std::iter::from_fn(|| {
        let (size, after) = rest.split_first_chunk()?;
        let code;
        (code, rest) = after.split_at(u32::from_le_bytes(*size) as usize);
        Some(code.to_vec())
    })
    .collect()
}

/// Which of `lines` the assembler accepts, and turns back into the same bytes.
pub fn reassembled(target: Target, mut lines: Vec<Line>) -> Vec<Line> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("input"),
        lines
            .iter()
            .flat_map(|line| [&line.text, "\n"])
            .collect::<String>(),
    )
    .unwrap();
    let output = run(
        "llvm-mc",
        &[&target.options()[..], &["-show-encoding", "input"]].concat(),
        folder.path(),
    );
    assert!(output.status.code().is_some(), "llvm-mc crashed");
    let encodings = String::from_utf8_lossy(&output.stdout);
    let encodings: HashSet<_> = encodings
        .lines()
        .filter_map(|line| Some(line.split_once("encoding: ")?.1))
        .collect();
    lines.retain(|line| {
        encodings.contains(&*format!(
            "[{}]",
            line.bytes
                .iter()
                .map(|byte| format!("{byte:#04x}"))
                .collect::<Vec<_>>()
                .join(",")
        ))
    });
    lines
}

/// One instruction, as `llvm-objdump` prints it.
pub struct Line {
    pub address: usize,
    pub text: String,
    pub bytes: Vec<u8>,
}

/// Gives `None` if the disassembler crashes, as it does on some invalid fields.
fn disassembler(target: Target, folder: &Path) -> Option<Vec<Line>> {
    let output = run("llvm-objdump", &["-dz", target.cpu(), "output.o"], folder);
    let line = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        let (address, rest) = comment.split_once(':')?;
        let words = rest
            .split_whitespace()
            .map_while(|word| u32::from_str_radix(word, 16).ok());
        Some(Line {
            address: usize::from_str_radix(address, 16).ok()?,
            text: text.trim().to_owned(),
            bytes: words.flat_map(u32::to_le_bytes).collect(),
        })
    };
    output.status.success().then(|| {
        String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter_map(line)
            .collect()
    })
}

pub fn disassemble(target: Target, words: impl Iterator<Item = u32>) -> Option<Vec<Line>> {
    disassembler(
        target,
        assembler(
            target,
            &words
                .map(|word| format!(".long {word}\n"))
                .collect::<String>(),
        )
        .path(),
    )
}

/// Compiles OpenCL C and disassembles the result.
pub fn compile(target: Target, source: &str, optimisation: &str) -> Vec<Line> {
    let arguments = [
        "-x",
        "cl",
        "-cl-std=CL2.0",
        "--target=amdgcn-amd-amdhsa",
        "-nogpulib",
        "-c",
        optimisation,
        &target.cpu()[1..],
    ];
    disassembler(target, translate("clang", &arguments, source).path())
        .expect("llvm-objdump failed on compiled code")
}
