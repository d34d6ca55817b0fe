#!/usr/bin/env bash
# `rosehip run` gives each process the right library, however it asks for one.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

example=$(first_example)

case_examples_on_rosehip() { # sample abi
    each_example quietly_on "$ours" rosehip run --
}

case_examples_on_stock() { # sample abi
    each_example on_stock
}

case_through_a_script() {
    # shellcheck disable=SC2016 # expanded by the script
    printf '#!/bin/sh\ncd / && LD_LIBRARY_PATH=$1 sh -c \047"$0" && true\047 "$2"\n' >"$scratch/script"
    chmod +x "$scratch/script"
    quietly_on "$ours" rosehip run -- "$scratch/script" "${TEST_STOCK%/*}" "$PWD/$example"
}

case_past_a_run_path() { # abi
    local kind
    for kind in --disable-new-dtags --enable-new-dtags; do
        link_program pinned "$example.o" "$TEST_STOCK" -Wl,"$kind",-rpath,"${TEST_STOCK%/*}"
        quietly_on "$ours" rosehip run -- "$scratch/pinned"
    done
}

case_stock_past_our_run_path() {
    link_program pinned "$example.o" "$ours" -Wl,--disable-new-dtags,-rpath,"$lib"
    on_stock "$scratch/pinned"
}

# opens NAME ABI: dlopen of NAME gives our library of that ABI.
opens() {
    quietly_on "$lib/libamdhip64.so.$2" rosehip run -- ./open-library "$1" >"$scratch/version"
    [[ $(<"$scratch/version") == "$2" ]] || fail "$1 reports HIP $(<"$scratch/version"), not $2"
}

case_dlopen_of_each_soname() { # sample abi
    local abi
    for abi in 5 6 7; do
        opens "libamdhip64.so.$abi" "$abi"
    done
}

case_dlopen_by_path() { # abi
    opens "$TEST_STOCK" "$TEST_ABI"
    opens "$(realpath "$TEST_STOCK")" "$TEST_ABI"
}

case_exit_status() {
    local status=0
    rosehip run -- sh -c "$example && exit 37" || status=$?
    ((status == 37)) || fail "the status is $status, not 37"
}

case_rocminfo_lists_the_software_gpu() { # sample abi software
    rosehip run --gpu gfx90a -- rocminfo >"$scratch/report"
    grep -E '^ *Device Type: +GPU' "$scratch/report" || fail "no GPU:" "$(<"$scratch/report")"
    grep -E '^ *Name: +amdgcn-amd-amdhsa--gfx90a' "$scratch/report" || fail "no gfx90a:" "$(<"$scratch/report")"
}

"case_$1"
