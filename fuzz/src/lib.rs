//! What the fuzz targets share with the tests of `rosehip-code-object`.

#[path = "../../crates/code-object/tests/images/build.rs"]
pub mod build;
#[path = "../../crates/code-object/tests/images/exercise.rs"]
pub mod exercise;
#[path = "../../crates/code-object/tests/images/linked.rs"]
pub mod linked;
#[path = "../../crates/code-object/tests/images/samples.rs"]
pub mod samples;

use std::path::Path;
use std::{env, fs};

/// Puts `seeds` in the folder that `FUZZ_CORPUS` names, before the fuzzer reads it.
pub fn sow(seeds: Vec<Vec<u8>>) {
    let Some(corpus) = env::var_os("FUZZ_CORPUS") else {
        return;
    };
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{index}")), seed).unwrap();
    }
}
