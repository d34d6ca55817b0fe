#!/usr/bin/env bash
# A Python program opens the library, closes it, and starts other processes.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

run_python() { LD_PRELOAD=$softgpu python3 "$(dirname "$0")/processes.py" "$ours" "$1"; }

case_multiprocessing() { # sample
    run_python multiprocessing
}

case_closed_and_opened_again() { # sample
    run_python reopening
}

"case_$1"
