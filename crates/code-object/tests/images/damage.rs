//! Truncated and corrupted images give an error or a result that can be trusted, never a panic.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select as one_of};
use proptest::test_runner::{Config, RngSeed};
use rosehip_code_object::{Error, image_at, select, targets};

use crate::build::{all_kinds, target};
use crate::{exercise, samples};

#[test]
fn every_truncation_is_reported_as_one() {
    for image in all_kinds() {
        for len in 0..image.len() {
            let cut = &image[..len];
            let errors = [
                image_at(|n| &cut[..n.min(len)]).err(),
                select(cut, &target("gfx90a")).err(),
                targets(cut).err(),
            ];
            for error in errors {
                let within_magic = len < 24 && error == Some(Error::UnknownFormat);
                assert!(
                    within_magic || matches!(error, Some(Error::Truncated(_))),
                    "{len} of {:?}: {error:?}",
                    &image[..8]
                );
            }
        }
    }
}

/// An image or a host file, with a few runs of bytes overwritten.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let files = [samples::images(), samples::host_files()].concat();
    let byte = prop_oneof![Just(0), Just(0xff), any::<u8>()];
    (one_of(files), vec((any::<Index>(), 1..=8usize, byte), 1..4)).prop_map(|(mut file, edits)| {
        for (index, len, byte) in edits {
            let start = index.index(file.len());
            file.iter_mut()
                .skip(start)
                .take(len)
                .for_each(|place| *place = byte);
        }
        file
    })
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_survives_corruption_is_consistent(file in damaged()) {
        exercise::image(&file);
        exercise::host_file(&file);
    }
}
