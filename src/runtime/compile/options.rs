//! The options of a compilation: ours are taken out, and the rest go to clang one by one.

use std::ffi::{CStr, CString};

use super::c_text;
use crate::environment;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub architecture: Option<String>,
    /// Whether the result is bitcode, for a later link.
    pub relocatable: bool,
    pub without_declarations: bool,
    pub for_clang: Vec<CString>,
}

impl Options {
    pub fn parse(given: &[&CStr]) -> Self {
        let mut options = Self::default();
        for &option in given {
            let text = option.to_string_lossy();
            let architecture = ["--offload-arch=", "--gpu-architecture="]
                .iter()
                .find_map(|prefix| text.strip_prefix(prefix));
            match (architecture, &*text) {
                (Some(name), _) => _ = options.architecture.get_or_insert_with(|| name.into()),
                (_, "" | "-hip-pch") => {}
                (_, "--hiprtc-no-builtin-header") => options.without_declarations = true,
                _ => {
                    options.relocatable |= text == "-fgpu-rdc";
                    options.for_clang.push(option.into());
                }
            }
        }
        options
    }

    /// Those that the environment adds to every compilation. AMD's libhiprtc reads them itself.
    pub fn from_environment() -> Self {
        let split = |text: &str| Some(text.split_whitespace().map(c_text).collect::<Vec<_>>());
        let words = environment::read("HIPRTC_COMPILE_OPTIONS_APPEND", "options", split);
        let words: Vec<&CStr> = words.iter().flatten().map(CString::as_c_str).collect();
        Self::parse(&words)
    }
}

/// Those of clang's `options` that still matter once the source is bitcode.
pub fn for_code_generation(options: &[CString]) -> Vec<CString> {
    const PREFIXES: [&str; 8] = [
        "-O",
        "-Rpass",
        "-mllvm=",
        "-mcode-object-version=",
        "-mcumode",
        "-mno-cumode",
        "-mwavefrontsize64",
        "-mno-wavefrontsize64",
    ];
    let mut kept = Vec::new();
    let mut options = options.iter();
    while let Some(option) = options.next() {
        let text = option.to_bytes();
        if text == b"-mllvm" {
            kept.extend([option].into_iter().chain(options.next()).cloned());
        } else if text == b"-Xclang" {
            options.next();
        } else if PREFIXES
            .iter()
            .any(|start| text.starts_with(start.as_bytes()))
        {
            kept.push(option.clone());
        }
    }
    kept
}

/// The variants of the device libraries that clang would take with `options`, by comgr's names.
pub fn library_variants(architecture: &str, options: &[CString]) -> Vec<CString> {
    let has = |wanted: &CStr| options.iter().any(|option| option == wanted);
    // Before gfx10, whose names are longer, all waves have 64 lanes.
    let is_before_10 = architecture.split(':').next().unwrap_or_default().len() == "gfx900".len();
    let fast = has(c"-ffast-math");
    let variants = [
        (
            c"wavefrontsize64",
            is_before_10 || has(c"-mwavefrontsize64"),
        ),
        (c"daz_opt", has(c"-fgpu-flush-denormals-to-zero")),
        (c"finite_only", fast || has(c"-ffinite-math-only")),
        (c"unsafe_math", fast || has(c"-funsafe-math-optimizations")),
        (
            c"correctly_rounded_sqrt",
            !has(c"-fno-hip-fp32-correctly-rounded-divide-sqrt"),
        ),
    ];
    let wanted = variants.into_iter().filter(|(_, wanted)| *wanted);
    wanted.map(|(name, _)| name.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ours_are_taken_out_and_the_rest_stay_whole() {
        let options = Options::parse(&[
            c"--gpu-architecture=gfx908",
            c"-DX=a b",
            c"-hip-pch",
            c"--offload-arch=gfx90a",
            c"-DY=--offload-arch=gfx906",
            c"-fgpu-rdc",
        ]);
        assert_eq!(options.architecture.as_deref(), Some("gfx908"));
        assert!(options.relocatable && !options.without_declarations);
        let rest = [c"-DX=a b", c"-DY=--offload-arch=gfx906", c"-fgpu-rdc"];
        assert_eq!(options.for_clang, rest.map(CString::from));
    }

    #[test]
    fn code_generation_gets_only_its_own() {
        let all = ["-O1", "-DX", "-mllvm", "-a", "-Xclang", "-O2", "-mcumode"].map(c_text);
        let kept = ["-O1", "-mllvm", "-a", "-mcumode"].map(c_text);
        assert_eq!(for_code_generation(&all), kept);
    }
}
