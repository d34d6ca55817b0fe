//! Checks that the GPU code in programs, libraries and code objects decodes as `llvm-objdump`
//! decodes it, and that the software GPU can execute it.
//!
//! Usage: `cargo run -p rosehip-isa --example census -- gfx90a|gfx942|gfx1100 FILE...`

#[allow(dead_code)]
#[path = "../tests/isa/llvm.rs"]
mod llvm;
#[path = "../tests/isa/notation.rs"]
mod notation;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use llvm::Target;
use object::{Object, ObjectSection};
use rosehip_code_object::{TargetId, host_images, select, targets};
use rosehip_isa::disassemble;
use rustc_hash::FxHashSet;

/// How many words go to LLVM at a time.
const BATCH: usize = 1 << 18;
/// What linkers put between functions.
const PADDING: [u32; 2] = [0, 0xbf9f_0000];

struct Census {
    target: Target,
    device: TargetId,
    code_objects: u64,
    instructions: u64,
    /// The encodings so far, by their length in words.
    seen: [FxHashSet<[u32; 3]>; 3],
    /// New encodings that LLVM has not seen yet.
    batch: Vec<u32>,
    /// For each kind of fault and mnemonic, the number of encodings and one of them.
    faults: BTreeMap<(&'static str, String), (u64, String)>,
}

impl Census {
    fn add_file(&mut self, path: &Path) -> Result<(), Box<dyn Error>> {
        let file = fs::read(path)?;
        let is_image = targets(&file).is_ok();
        for image in if is_image {
            vec![&file[..]]
        } else {
            host_images(&file)?
        } {
            if targets(image)?
                .iter()
                .any(|target| target.runs_on(&self.device))
            {
                let code = select(image, &self.device)?;
                if let Some(text) = object::File::parse(&*code)?.section_by_name(".text") {
                    self.add_code(text.data()?)?;
                }
            }
        }
        Ok(())
    }

    fn add_code(&mut self, mut code: &[u8]) -> Result<(), Box<dyn Error>> {
        self.code_objects += 1;
        while !code.is_empty() {
            let start = |len: usize| {
                let mut words = [0; 3];
                for (word, bytes) in words[..len].iter_mut().zip(code.as_chunks().0) {
                    *word = u32::from_le_bytes(*bytes);
                }
                words
            };
            let is_padding = PADDING.contains(&start(1)[0]);
            let mut len = 1;
            if !is_padding {
                self.instructions += 1;
                // No encoding is the start of another.
                len = match (1..=3).find(|&len| self.seen[len - 1].contains(&start(len))) {
                    Some(len) => len,
                    None => {
                        let decoded = disassemble(self.target.arch(), code);
                        let decoded = decoded.ok_or("the code ends within an instruction")?;
                        let len = decoded.len / 4;
                        if !decoded.executable {
                            self.note("not executable", &decoded.text, &decoded.text);
                        }
                        self.seen[len - 1].insert(start(len));
                        self.batch.extend(&start(len)[..len]);
                        len
                    }
                };
            }
            code = code.get(4 * len..).unwrap_or_default();
            if self.batch.len() >= BATCH {
                self.compare()?;
            }
        }
        Ok(())
    }

    fn compare(&mut self) -> Result<(), Box<dyn Error>> {
        let lines = llvm::disassemble(self.target, self.batch.drain(..));
        for line in lines.ok_or("llvm-objdump failed")? {
            if let Some(difference) = notation::difference(self.target, &line) {
                self.note("decoded differently", &line.text, &difference);
            }
        }
        Ok(())
    }

    fn note(&mut self, fault: &'static str, text: &str, example: &str) {
        let entry = self.faults.entry((fault, notation::parse(text).mnemonic));
        entry.or_insert_with(|| (0, example.to_owned())).0 += 1;
    }
}

/// Whether all is well.
fn run() -> Result<bool, Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1);
    let (target, device) = match arguments.next().as_ref().and_then(|name| name.to_str()) {
        Some("gfx90a") if arguments.len() > 0 => (Target::Gfx90a, "gfx90a:sramecc+:xnack-"),
        Some("gfx942") if arguments.len() > 0 => (Target::Gfx942, "gfx942:sramecc+:xnack-"),
        Some("gfx1100") if arguments.len() > 0 => (Target::Wave32, "gfx1100"),
        _ => return Err("usage: census gfx90a|gfx942|gfx1100 FILE...".into()),
    };
    let mut census = Census {
        target,
        device: device.parse()?,
        code_objects: 0,
        instructions: 0,
        seen: Default::default(),
        batch: Vec::new(),
        faults: BTreeMap::new(),
    };
    for path in arguments {
        let path = Path::new(&path);
        census
            .add_file(path)
            .map_err(|error| format!("{path:?}: {error}"))?;
    }
    if census.instructions == 0 {
        return Err(format!("there is no code for {device}").into());
    }
    census.compare()?;
    for ((fault, mnemonic), (count, example)) in &census.faults {
        println!("{fault}: {count} of {mnemonic}, such as {example}");
    }
    println!(
        "{} code objects, {} instructions, {} different ones, {} kinds of fault",
        census.code_objects,
        census.instructions,
        census.seen.iter().map(FxHashSet::len).sum::<usize>(),
        census.faults.len()
    );
    Ok(census.faults.is_empty())
}

fn main() -> ExitCode {
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("census: {error}");
            ExitCode::from(2)
        }
    }
}
