#!/usr/bin/env bash
# `rosehip inspect` says what llvm-readelf says, about what the compiler wrote.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

# Each turns its tool's report into a sorted line for each kernel, with these fields of the metadata.
fields='name vgpr_count agpr_count sgpr_count group_segment_fixed_size private_segment_fixed_size
    wavefront_size kernarg_segment_size max_flat_workgroup_size'
keys='name vgprs agprs sgprs lds_bytes scratch_bytes wavefront_size kernarg_bytes max_workgroup_size'
# shellcheck disable=SC2016 # awk's
print_row='function row(  i, n, name, line) {
    if (!("name" in value)) return
    n = split(names, name)
    for (i = 1; i <= n; i++) line = line " " (name[i] in value ? value[name[i]] : 0)
    print line
    split("", value)
}'

by_llvm() {
    local tool
    # The newest on the path, or else that of the LLVM which make has found, or the one beside the compiler.
    tool=$(compgen -c llvm-readelf | sort -V | tail -n 1) ||
        tool=${ROSEHIP_LLVM_BIN:-$(hipconfig --hipclangpath)}/llvm-readelf
    "$tool" --notes "$@" | awk -v names="${fields//$'\n'/}" "$print_row"'
        /^  - \./ || /^amdhsa\./ { row() }
        /^  [- ] \./ { sub(/^[- ]*\./, ""); sub(/:/, ""); value[$1] = $2 }' | sort
}

by_rosehip() {
    rosehip inspect --json "$1" | awk -v names="$keys" -v target="\"$TEST_GPU_ARCH\"," "$print_row"'
        $1 == "\"target\":" { wanted = $2 == target }
        /^          "/ && wanted { gsub(/[":,]/, ""); value[$1] = $2 }
        /^        }/ { row() }' | sort
}

# agrees FILE CODE_OBJECT...
agrees() {
    by_llvm "${@:2}" >"$scratch/llvm"
    [[ -s $scratch/llvm ]] || fail "llvm-readelf finds no kernel in ${*:2}"
    by_rosehip "$1" | diff "$scratch/llvm" - || fail "the reports on $1 differ"
}

case_code_objects_and_bundles_agree_with_llvm() { # sample abi
    agrees pointer-module.elf pointer-module.elf
    grep -Eq '^ ramp [1-9][0-9]* [0-9]+ [1-9][0-9]* 384 [1-9][0-9]{2} ' "$scratch/llvm" ||
        fail "the kernel should have LDS and scratch:" "$(<"$scratch/llvm")"
    agrees module.bundle module.elf
    rosehip inspect module.bundle | grep -Ex "  architectures  .*gfx90[68].*" | grep "$TEST_GPU_ARCH"
}

case_a_program_agrees_with_llvm() { # abi
    local example offset
    example=$(first_example)
    # Its bundle is not compressed, so the code object is the first ELF file inside the program.
    offset=$(LC_ALL=C grep -obUaP '\x7fELF\x02\x01\x01\x40' "$example" | cut -d : -f 1)
    tail -c "+$((offset + 1))" "$example" >"$scratch/code"
    agrees "$example" "$scratch/code"
    rosehip inspect "$example" >"$scratch/report"
    grep -x "  HIP ABI        $TEST_ABI (libamdhip64.so.$TEST_ABI)" "$scratch/report"
    grep -x "  architectures  $TEST_GPU_ARCH" "$scratch/report"
    grep -x "  unsupported    none" "$scratch/report"
}

case_the_runtimes_own_kernels_are_sound() {
    local image
    for image in "$TEST_CHECKOUT"/src/kernels/built/*; do
        rosehip inspect "$image" >"$scratch/report" || fail "$image:" "$(<"$scratch/report")"
        grep -q rosehip_fill "$scratch/report" || fail "$image:" "$(<"$scratch/report")"
    done
}

"case_$1"
