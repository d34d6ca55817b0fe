//! From source to code object, through comgr.

use std::collections::BTreeMap;
use std::ffi::CString;

use super::comgr::{Action, Comgr, Input, Kind};
use super::options::{self, Options};
use super::{Compiled, Job, SOURCE_FILE, c_text, current_target, declarations, names};
use crate::abi;
use crate::lock::{Mutex, rank};
use crate::runtime::Result;

/// The steps for one architecture, and what they have said.
pub struct Steps<'a> {
    comgr: &'static Comgr,
    architecture: &'a str,
    log: &'a mut Vec<u8>,
}

impl<'a> Steps<'a> {
    pub fn new(architecture: &'a str, log: &'a mut Vec<u8>) -> Result<Self> {
        Ok(Self {
            comgr: Comgr::get()?,
            architecture,
            log,
        })
    }

    /// Runs an action on inputs whose names do not matter.
    pub fn run(
        &mut self,
        action: Action,
        options: &[CString],
        inputs: &[impl AsRef<[u8]>],
    ) -> Result<Vec<u8>> {
        let (kind, extension) = match action {
            Action::TranslateSpirv => (Kind::Spirv, "spv"),
            Action::LinkObjects => (Kind::Relocatable, "o"),
            _ => (Kind::Bitcode, "bc"),
        };
        let names = (1..=inputs.len()).map(|number| c_text(format!("input-{number}.{extension}")));
        let names: Vec<CString> = names.collect();
        let inputs = names.iter().zip(inputs).map(|(name, bytes)| Input {
            kind,
            name,
            bytes: bytes.as_ref(),
        });
        let inputs: Vec<_> = inputs.collect();
        self.comgr
            .run(action, self.architecture, options, &inputs, self.log)
    }

    /// Bitcode to a relocatable object, with `for_clang` as that step's options. `all` are the
    /// options that the bitcode was compiled with, as far as they are known.
    pub fn generate(
        &mut self,
        bitcode: &[u8],
        with_libraries: bool,
        all: &[CString],
        mut for_clang: Vec<CString>,
    ) -> Result<Vec<u8>> {
        let generate = Action::Generate { with_libraries };
        if !self.comgr.is_early {
            return self.run(generate, &for_clang, &[bitcode]);
        }
        let variants = options::library_variants(self.architecture, all);
        let whole = self.run(Action::LinkLibraries, &variants, &[bitcode])?;
        // Only the optimiser drops the unused library functions, some of which are for other GPUs.
        for option in for_clang.iter_mut().filter(|option| *option == c"-O0") {
            *option = c"-O1".into();
        }
        self.run(generate, &for_clang, &[whole])
    }

    fn read_source(
        &mut self,
        action: Action,
        job: &Job<'_>,
        options: &[CString],
    ) -> Result<Vec<u8>> {
        let source = [job.source, &names::table(job.expressions)].concat();
        let input = |kind, name, bytes| Input { kind, name, bytes };
        let mut inputs = vec![input(Kind::Source, SOURCE_FILE, &source)];
        let headers = job.headers.iter();
        inputs.extend(headers.map(|header| input(Kind::Include, &header.name, &header.text)));

        let mut all = vec![abi::default_dialect().into()];
        if !job.options.without_declarations {
            let found = declarations::find()?;
            inputs.push(input(Kind::Include, declarations::FILE, found.text));
            let quiet = [c"-Wno-gnu-line-marker", c"-Wno-missing-prototypes"];
            let including = [c"-D__HIPCC_RTC__", c"-include", declarations::FILE];
            all.extend(quiet.into_iter().chain(including).map(CString::from));
            all.extend(found.options);
        }
        all.push(c"-nogpuinc".into());
        all.extend_from_slice(options);
        self.comgr
            .run(action, self.architecture, &all, &inputs, self.log)
    }
}

pub fn compile(job: &Job<'_>, appended: &Options, log: &mut Vec<u8>) -> Result<Compiled> {
    let mut steps = Steps::new(job.architecture, log)?;
    let options = [
        &[c"-O3".into()],
        &job.options.for_clang[..],
        &appended.for_clang,
    ]
    .concat();
    let bitcode = steps.read_source(Action::Compile, job, &options)?;
    if job.options.relocatable && job.expressions.is_empty() {
        return Ok(Compiled {
            image: bitcode,
            symbols: Vec::new(),
        });
    }
    let for_clang = options::for_code_generation(&options);
    let object = steps.generate(&bitcode, false, &options, for_clang)?;
    let symbols = names::symbols(&object, job.expressions)?;
    let image = if job.options.relocatable {
        bitcode
    } else {
        steps.run(Action::LinkObjects, &[], &[object])?
    };
    Ok(Compiled { image, symbols })
}

/// HIP's device declarations as a precompiled header, for the current device and comgr's clang.
pub fn precompiled_header() -> Result<&'static [u8]> {
    static MADE: Mutex<BTreeMap<String, &[u8]>, rank::Headers> = Mutex::new(BTreeMap::new());
    let architecture = current_target()?.to_string();
    let mut made = MADE.lock();
    if let Some(header) = made.get(&architecture) {
        return Ok(header);
    }
    let job = Job {
        source: b"\n",
        headers: &[],
        expressions: &[],
        options: &Options::default(),
        architecture: &architecture,
    };
    // The header has to hold its files, since comgr removes them.
    let options = "-O3 -std=c++17 -nogpulib -Xclang -emit-pch -Xclang -fmodules-embed-all-files";
    let options: Vec<CString> = options.split(' ').map(c_text).collect();
    let make =
        |action| Steps::new(&architecture, &mut Vec::new())?.read_source(action, &job, &options);
    // Debian 13's comgr cannot preprocess for a GPU: it gives clang 17 a host target with `-mcpu`.
    let header = make(Action::Preprocess).or_else(|_| make(Action::Compile))?;
    Ok(made.entry(architecture).or_insert(header.leak()))
}
