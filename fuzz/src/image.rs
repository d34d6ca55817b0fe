//! Bundles, compression, selection, code objects, their metadata and retargeting.

#![no_main]

use rosehip_fuzz::{exercise, samples, sow};

libfuzzer_sys::fuzz_target!(init: sow(samples::images()), |bytes: &[u8]| exercise::image(bytes));
