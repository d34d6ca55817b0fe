#!/usr/bin/env bash
# The names and symbol versions of our libraries.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"
export LC_ALL=C

# The sorted NAME@@NODE of all that a library defines, apart from the version nodes themselves.
exports_of() {
    readelf --dyn-syms --wide "$1" | awk '$1 ~ /^[0-9]+:$/ && $5 != "LOCAL" && $7 != "UND" && $7 != "ABS" { print $8 }' | sort
}

# The sorted version nodes that a library defines, with or without symbols.
versions_of() { readelf --version-info --wide "$1" | awk '$2 == "Rev:" { print $NF }' | sort; }

case_sonames() { # sample
    local abi
    for abi in 5 6 7; do
        readelf --dynamic "$lib/libamdhip64.so.$abi" >"$scratch/dynamic"
        grep -E "SONAME.*\[libamdhip64\.so\.$abi\]" "$scratch/dynamic" || fail "ABI $abi has the wrong soname"
        ! grep -E 'NEEDED.*(hsa-runtime|comgr|LLVM)' "$scratch/dynamic" || fail "ABI $abi cannot load without ROCm"
    done
    [[ $(realpath "$lib/libamdhip64.so") == "$lib"/libamdhip64.so.[567] ]] || fail "libamdhip64.so links to none of them"
}

case_exactly_the_table() { # sample
    local abi
    for abi in 5 6 7; do
        awk -v abi="$abi" '$1 !~ /^#/ && index($3, abi) { print $1 "@@" $2 }' "$TEST_CHECKOUT/exports.txt" | sort >"$scratch/table"
        [[ -s $scratch/table ]] || fail "exports.txt has no names for ABI $abi"
        exports_of "$lib/libamdhip64.so.$abi" | diff "$scratch/table" - || fail "ABI $abi (>) differs from exports.txt (<)"
    done
}

case_helpers_export_only_their_hooks() { # sample
    local name libc
    [[ $(exports_of "$lib/librosehip-loader.so" | xargs) == 'la_objsearch la_version' ]] ||
        fail "the loader hook exports:" "$(exports_of "$lib/librosehip-loader.so")"
    # The software GPU stands in for libdrm and for some of the C library, and has a few calls of its own.
    libc=$(ldd "$softgpu" | awk '$1 == "libc.so.6" { print $3 }')
    exports_of "$libc" | sed 's/@.*//' >"$scratch/libc"
    exports_of "$softgpu" | grep -x ioctl || fail "the software GPU does not export ioctl"
    for name in $(exports_of "$softgpu" | grep -vE '^(amdgpu_|drm[A-Z]|rosehip_(softgpu|check)_)'); do
        grep -qxF "$name" "$scratch/libc" || fail "the software GPU exports $name"
    done
}

case_all_of_stock() { # sample abi
    exports_of "$TEST_STOCK" >"$scratch/stock"
    grep -q '^hipMalloc@@' "$scratch/stock" || fail "$TEST_STOCK does not export hipMalloc"
    versions_of "$TEST_STOCK" | grep -x hip_4.2 || fail "$TEST_STOCK does not define hip_4.2"
    exports_of "$ours" | comm -23 "$scratch/stock" - >"$scratch/missing"
    comm -23 <(versions_of "$TEST_STOCK") <(versions_of "$ours") >>"$scratch/missing"
    [[ ! -s $scratch/missing ]] || fail "$ours lacks:" "$(<"$scratch/missing")"
}

"case_$1"
