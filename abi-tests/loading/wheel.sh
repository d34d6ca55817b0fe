#!/usr/bin/env bash
# A stand-in for PyTorch's wheel ends up with one HIP runtime and one ROCr. Like that wheel, it has
# copies of AMD's libraries under names without a number, which keep their sonames. Its own libraries
# need them by those names, and find them by DT_RPATH.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

sources=$(dirname "$0")/wheel
package=$(realpath "$scratch")/stand_in
its_hip=$package/lib/libamdhip64.so
its_rocr=$package/lib/libhsa-runtime64.so
rocr=$(rocr_file)
# The machine's own ROCm is within reach too, and has to lose.
export LD_LIBRARY_PATH=${TEST_STOCK%/*}:${rocr%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# unnumber NAME FILE...: takes the number off the library NAME.so, wherever the files name it.
unnumber() { LC_ALL=C sed -Ei "s/($1\.so)\.[0-9]\x00/\1\x00\x00\x00/g" "${@:2}"; }

# drop_runpath FILE: a DT_RUNPATH would turn off the wheel's DT_RPATH, so it becomes a DT_DEBUG.
drop_runpath() {
    local table index
    read -r table index < <(readelf --dynamic "$1" |
        awk '/^Dynamic section/ { table = $5 } /\(RUNPATH\)/ { print table, count } /^ 0x/ { count++ }') || return 0
    printf '\x15' | dd of="$1" bs=1 seek=$((table + 16 * index)) conv=notrunc status=none
}

# library FILE RPATH LINKER_ARGUMENT...
library() { "$TEST_CC" -shared -fPIC -o "$1" -Wl,--no-as-needed,--disable-new-dtags,-rpath,"$2" "${@:3}"; }

# shellcheck disable=SC2016 # expanded by the loader
make_wheel() {
    mkdir -p "$package/lib"
    cp "$TEST_STOCK" "$its_hip"
    drop_runpath "$its_hip"
    cp "$rocr" "$its_rocr"
    cp plugin.so "$package/lib/libkernels.so"
    library "$package/extension.so" '$ORIGIN/lib' -Wall -Wextra -Werror -I"$TEST_CHECKOUT/include" \
        "$sources/extension.c" -L"$package/lib" -lkernels "$its_hip"
    # As RCCL and ROCTracer do, this one needs ROCr itself.
    library "$package/lib/libcollectives.so" '$ORIGIN' "$its_hip" "$its_rocr"
    local users=("$package"/{extension.so,lib/libkernels.so,lib/libcollectives.so})
    unnumber libamdhip64 "${users[@]}"
    unnumber libhsa-runtime64 "${users[@]}" "$its_hip"
}

# only NAME FILE: the last program had one library with that name, which was FILE.
only() {
    local mapped
    mapped=$(grep -o "/.*/$1[^/]*$" "$scratch/maps" | sort -u) || true
    [[ $mapped == "$2" ]] || fail "expected only $2, but mapped:" "$mapped"
}

# gets FILE STEP...: Python takes the steps of wheel/user.py, with FILE for HIP and with the wheel's ROCr.
gets() {
    PYTHONPATH=$scratch rosehip run -- python3 "$sources/user.py" "${@:2}" >"$scratch/maps" || fail "failed: ${*:2}"
    only libamdhip64 "$1"
    only libhsa-runtime64 "$its_rocr"
}

case_has_its_own_runtime() { # abi
    make_wheel
    ROSEHIP_RUNTIME=stock ROSEHIP_STRICT=0 gets "$its_hip" import "allocate:$its_hip"
}

# Nothing but the displaced library leads to the wheel's ROCr here.
case_imported_and_opened_by_path() { # sample abi
    make_wheel
    gets "$ours" import "allocate:$its_hip"
    gets "$ours" "allocate:$its_hip" import
}

case_with_a_library_that_needs_rocr() { # abi
    make_wheel
    gets "$ours" "load:$package/lib/libcollectives.so" import "allocate:$its_hip"
    gets "$ours" import "allocate:$its_hip" "load:$package/lib/libcollectives.so"
}

# As an extension that the user compiles, or another package would.
case_joined_by_users_of_the_machines_rocm() { # abi
    make_wheel
    gets "$ours" import "allocate:$PWD/plugin.so" "allocate:$TEST_STOCK" "allocate:libamdhip64.so.$TEST_ABI" \
        allocate:libamdhip64.so load:libhsa-runtime64.so.1
}

# Without the variable, HIP would start on the machine's ROCr before the wheel is in sight.
case_after_a_user_of_the_machines_rocm() { # abi
    make_wheel
    ROSEHIP_ROCR_DIR=$package/lib gets "$ours" "allocate:$PWD/plugin.so" "load:$package/lib/libcollectives.so" import
}

"case_$1"
