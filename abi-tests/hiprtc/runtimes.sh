#!/usr/bin/env bash
# A program that compiles for the current device has one HIP runtime: ours.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/../loading/common.sh"

readonly program=(./hiprtc programs.compiles_before_any_other_call)

case_one_when_preloaded() { # abi
    on_library "$ours" env LD_PRELOAD="$softgpu $ours" "${program[@]}"
}

case_one_under_rosehip_run() { # abi
    on_library "$ours" rosehip run -- "${program[@]}"
}

"case_$1"
