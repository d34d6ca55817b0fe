//! `rosehip info`, as far as it goes without a working ROCr.

use crate::world::{assert_fails, sh};

#[test]
fn it_lists_the_libraries_and_which_are_missing() {
    let outcome = sh(
        "cp -a ours partial; rm partial/lib/libamdhip64.so.6; ROSEHIP_ROCR_DIR=partial partial/bin/rosehip info",
    );
    let expected = format!(
        "rosehip {} in partial/lib
  libamdhip64.so.5       HIP 5
  libamdhip64.so.6       HIP 6 (missing)
  libamdhip64.so.7       HIP 7
  librosehip-softgpu.so  software GPU
  librosehip-loader.so   loader shim
",
        env!("CARGO_PKG_VERSION")
    );
    assert_eq!(outcome.stdout, expected);
}

#[test]
fn it_fails_with_the_cause_if_rocr_is_absent_or_unfit() {
    assert_fails(
        "ROSEHIP_ROCR_DIR=ours rosehip info",
        125,
        "has no libhsa-runtime64.so.1",
    );
    assert_fails(
        "ROCM_PATH=$PWD/amd rosehip info",
        125,
        "amd/lib/libhsa-runtime64.so.1 has no hsa_",
    );
}
