//! Programs and libraries, with the images in them.

#![no_main]

use rosehip_fuzz::{exercise, samples, sow};

libfuzzer_sys::fuzz_target!(init: sow(samples::host_files()), |bytes: &[u8]| exercise::host_file(bytes));
