//! A source with its headers and name expressions, and what its last compilation gave.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;

use indexmap::IndexMap;

use super::forward::Libhiprtc;
use super::options::Options;
use super::{Compiled, Job, current_target, names, steps};
use crate::abi::hipError_t;
use crate::lock::{Mutex, MutexGuard, rank};
use crate::runtime::handle::{Kind, Table};
use crate::runtime::{Object, Result, bail, error};

pub struct Header {
    pub(super) name: CString,
    pub(super) text: Vec<u8>,
}

impl Header {
    pub fn new(name: &CStr, text: &CStr) -> Result<Self> {
        if name.is_empty() || text.is_empty() {
            bail!(hipErrorInvalidValue, "a header or its name is empty");
        }
        // comgr writes each header to a file, in a folder one below its own temporary one.
        let mut depth = 1;
        for part in name.to_bytes().split(|&byte| byte == b'/') {
            depth += match part {
                b"" | b"." => 0,
                b".." => -1,
                _ => 1,
            };
            if depth < 0 {
                bail!(
                    hipErrorInvalidValue,
                    "the header name {name:?} leads out of the compiler's temporary folder"
                );
            }
        }
        Ok(Self {
            name: name.into(),
            text: text.to_bytes().into(),
        })
    }
}

pub struct Program {
    source: Vec<u8>,
    headers: Vec<Header>,
    state: Mutex<State, rank::Compilation>,
}

#[derive(Default)]
pub struct State {
    /// Each expression, and its symbol once it has been compiled.
    expressions: IndexMap<Vec<u8>, Option<Arc<CStr>>>,
    /// The symbols that callers may hold, which last as long as the program.
    lent: BTreeSet<Arc<CStr>>,
    /// Empty, or text and a zero.
    pub log: Vec<u8>,
    pub code: Vec<u8>,
    bitcode: Vec<u8>,
}

impl State {
    pub fn bitcode(&self) -> Result<&[u8]> {
        if self.bitcode.is_empty() {
            bail!(
                hipErrorInvalidHandle,
                "the program was not compiled with -fgpu-rdc"
            );
        }
        Ok(&self.bitcode)
    }
}

impl Object for Program {
    const KIND: Kind = Kind::Program;
    const NAME: &str = "program";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Program> = Table::new();
        &TABLE
    }
}

/// `source` under `name`, as diagnostics and `__FILE__` give it, and ready to have lines added.
fn named(source: &[u8], name: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).into(),
    };
    let name: String = name.iter().map(escape).collect();
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    [format!("#line 1 \"{name}\"\n").as_bytes(), source, b"\n\n"].concat()
}

impl Program {
    pub fn create(source: &CStr, name: Option<&CStr>, headers: Vec<Header>) -> Result<u64> {
        if source.is_empty() {
            bail!(hipErrorInvalidValue, "the source is empty");
        }
        let name = name.filter(|name| !name.is_empty());
        Self::table().insert(Arc::new(Self {
            source: named(
                source.to_bytes(),
                name.unwrap_or(c"CompileSource").to_bytes(),
            ),
            headers,
            state: Mutex::default(),
        }))
    }

    /// Waits for a compilation of this program that is under way.
    pub fn state(&self) -> MutexGuard<'_, State, rank::Compilation> {
        self.state.lock()
    }

    pub fn add_expression(&self, expression: &CStr) -> Result<()> {
        let expression = names::normalised(expression.to_bytes());
        if expression.is_empty() {
            bail!(hipErrorInvalidValue, "the name expression is empty");
        }
        self.state()
            .expressions
            .entry(expression.into())
            .or_default();
        Ok(())
    }

    /// The symbol of an expression. It is valid until the program is destroyed.
    pub fn symbol(&self, expression: &CStr) -> Result<*const c_char> {
        let state = &mut *self.state();
        let symbol = state
            .expressions
            .get(names::normalised(expression.to_bytes()));
        let Some(Some(symbol)) = symbol else {
            bail!(
                hipErrorNotFound,
                "{expression:?} was not a name expression of a compilation that succeeded"
            );
        };
        state.lent.insert(symbol.clone());
        Ok(state.lent.get(symbol).unwrap_or(symbol).as_ptr())
    }

    /// Replaces the results of any earlier compilation.
    pub fn compile(&self, options: &[&CStr]) -> Result<()> {
        let options = Options::parse(options);
        let state = &mut *self.state();
        let expressions: Vec<Vec<u8>> = state.expressions.keys().cloned().collect();
        (state.log, state.code, state.bitcode) = Default::default();
        state.expressions.values_mut().for_each(|it| *it = None);

        let outcome = self.run_compiler(&options, &expressions, &mut state.log);
        if let Some(cause) = outcome.as_ref().err().and_then(|error| error.cause()) {
            state.log.extend(format!("rosehip: {cause}\n").bytes());
        }
        if !state.log.is_empty() {
            state.log.push(0);
        }
        let compiled = outcome.map_err(|it| it.with_code(hipError_t::hipErrorInvalidSource))?;
        for (slot, symbol) in state.expressions.values_mut().zip(compiled.symbols) {
            *slot = Some(symbol.into());
        }
        if options.relocatable {
            state.bitcode = compiled.image;
        } else {
            state.code = compiled.image;
        }
        Ok(())
    }

    fn run_compiler(
        &self,
        options: &Options,
        expressions: &[Vec<u8>],
        log: &mut Vec<u8>,
    ) -> Result<Compiled> {
        crate::log::init();
        let appended = Options::from_environment();
        let architecture = match options
            .architecture
            .as_ref()
            .or(appended.architecture.as_ref())
        {
            Some(name) => name.clone(),
            None => current_target().map(ToString::to_string).map_err(|why| {
                let why = why.cause().unwrap_or_default();
                error!(
                    hipErrorNoDevice,
                    "no --offload-arch is given, and there is no device to take it from: {why}"
                )
            })?,
        };
        let job = Job {
            source: &self.source,
            headers: &self.headers,
            expressions,
            options,
            architecture: &architecture,
        };
        match Libhiprtc::get() {
            Some(library) => library.compile(&job, log),
            None => steps::compile(&job, &appended, log),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_end_its_string() {
        let text = named(b"x", b"a\"\n#error\\");
        assert_eq!(text, b"#line 1 \"a\\042\\012#error\\134\"\nx\n\n");
    }

    #[test]
    fn headers_stay_in_the_temporary_folder() {
        for name in [c"a.h", c"a/b.h", c"../a.h", c"/a.h", c"a/../../b.h"] {
            assert!(Header::new(name, c" ").is_ok(), "{name:?}");
        }
        for name in [c"../../a.h", c"/../../a.h", c"a/.././../../b/c.h", c""] {
            assert!(Header::new(name, c" ").is_err(), "{name:?}");
        }
    }
}
