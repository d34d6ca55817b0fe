#!/usr/bin/env bash
# The causes that `rosehip doctor` learns by starting the runtime and ROCr, here on software GPUs.
# Those that it reads from files are tested in crates/cli.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

unset {HIP,CUDA,ROCR}_VISIBLE_DEVICES GPU_DEVICE_ORDINAL HSA_OVERRIDE_GFX_VERSION
export ROSEHIP_GPU=$TEST_GPU_ARCH
example=$(first_example)

# finds "LEVEL:CAUSE..." ARGUMENT...: those are the findings that are not "ok", and the status fits.
# What ROCr prints differs between its versions, and is left out.
finds() {
    local status=0 expected=0 found
    rosehip doctor --json "${@:2}" >"$scratch/report" || status=$?
    found=$(awk -F '"' '$2 == "level" { level = $4 } $2 == "cause" && level != "ok" { print level ":" $4 }' \
        "$scratch/report" | sed /runtime-message/d | xargs)
    [[ $1 != *fault:* ]] || expected=1
    [[ $found == "$1" && $status == "$expected" ]] ||
        fail "expected '$1', but the status is $status and the report:" "$(<"$scratch/report")"
}

says() { grep -qF -- "$1" "$scratch/report" || fail "expected '$1' in:" "$(<"$scratch/report")"; }

# carrying NAME ARCHITECTURE [LINKER_ARGUMENT...]: a library with the runtime's own kernels for that.
carrying() {
    printf '.section .hip_fatbin,"a"\n.incbin "%s"\n' "$TEST_CHECKOUT/src/kernels/built/$2.hsaco" |
        "$TEST_CC" -shared -o "$scratch/$1" -Wa,--noexecstack -x assembler - -x none \
            -Wl,--no-as-needed,-rpath,"$scratch" -L"$scratch" "$ours" "${@:3}"
}

case_a_sound_machine_and_program() { # sample abi software
    finds "" "$example"
    says "device 0 works: $TEST_GPU_ARCH"
    says "it needs HIP $TEST_ABI"
    says "has code for $TEST_GPU_ARCH"
}

case_lists_that_hide_every_device() { # abi software
    HIP_VISIBLE_DEVICES=-1 finds fault:hidden-by-variable
    says 'unset HIP_VISIBLE_DEVICES'
    CUDA_VISIBLE_DEVICES='' finds fault:hidden-by-variable
    says 'unset CUDA_VISIBLE_DEVICES'
    ROCR_VISIBLE_DEVICES=7 HIP_VISIBLE_DEVICES=0 finds fault:hidden-by-variable
    says 'unset ROCR_VISIBLE_DEVICES'
}

case_lists_that_stack() { # software
    ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=1 finds fault:hidden-by-variable --gpu gfx90a,gfx90a
    says 'unset HIP_VISIBLE_DEVICES, or list GPUs by their numbers from 0 among those that ROCR_VISIBLE'
    HIP_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES='' finds "" --no-exec --gpu gfx90a,gfx906
    says "device 0 works: gfx906"
    GPU_DEVICE_ORDINAL=7 finds warning:ignored-variable
}

case_a_bad_override() { # abi software
    HSA_OVERRIDE_GFX_VERSION=10.3.0 finds fault:bad-override --no-exec --gpu gfx90a
    HSA_OVERRIDE_GFX_VERSION=9.9.9 finds fault:bad-override --no-exec --gpu gfx90a
    HSA_OVERRIDE_GFX_VERSION=banana finds warning:bad-override
    HSA_OVERRIDE_GFX_VERSION=10.3.0 finds "" --no-exec --gpu gfx1031
    says "device 0 works: gfx1030"
}

case_an_unsupported_architecture() { # abi software
    # Either ROCr does not know it, or rosehip has no kernels for it.
    finds fault:unsupported-architecture --no-exec --gpu gfx940
    says gfx940
    finds warning:unsupported-architecture --no-exec --gpu gfx90a,gfx940
}

# Uses a ROCr in which this function goes wrong.
break_rocr() {
    local rocr
    rocr=$(rocr_file)
    "$TEST_CC" -shared -fPIC -DFUNCTION="$1" -o "$scratch/libhsa-runtime64.so" \
        "$TEST_CHECKOUT/abi-tests/fixtures/faulty_rocr.c" -Wl,--no-as-needed,-rpath,"${rocr%/*}" "$rocr"
    export ROSEHIP_ROCR_DIR=$scratch
}

case_rocr_does_not_start() { # software
    break_rocr hsa_init
    ulimit -c 0
    TEST_ROCR_FAULT=0x1008 finds fault:rocr-out-of-resources
    TEST_ROCR_FAULT=0x1008 HIP_VISIBLE_DEVICES=0 finds fault:rocr-out-of-resources
    TEST_ROCR_FAULT=0x1000 finds fault:start-fails
    says "hsa_init failed with HSA_STATUS_ERROR"
    TEST_ROCR_FAULT=crash finds fault:start-crashes
    says SIGABRT
    TEST_ROCR_FAULT=hang finds fault:start-hangs --timeout 1
}

case_a_device_that_fails() { # software
    break_rocr hsa_queue_create
    TEST_ROCR_FAULT=0x1008 finds fault:device-fails
    says hsa_queue_create
}

case_code_against_the_devices() { # abi software
    export ROSEHIP_NO_EXEC=1
    carrying libvega.so gfx906
    carrying libboth.so gfx90a -lvega
    finds "" --gpu gfx906 "$scratch/libvega.so"
    finds fault:no-code --gpu gfx90a "$scratch/libboth.so"
    says "libvega.so has no code for gfx90a"
    says "rebuild it with --offload-arch=gfx90a"
    finds warning:no-code --gpu gfx90a,gfx906 "$scratch/libvega.so"
}

case_code_for_a_twin() { # abi software
    export ROSEHIP_NO_EXEC=1
    carrying libnavi.so gfx1030
    finds "" --gpu gfx1031 "$scratch/libnavi.so"
    says "has code for gfx1030, which rosehip runs on gfx1031"
    ROSEHIP_SUBSTITUTE_CODE=0 finds fault:no-code --gpu gfx1031 "$scratch/libnavi.so"
    says "unset ROSEHIP_SUBSTITUTE_CODE"
}

"case_$1"
