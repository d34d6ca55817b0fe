#!/usr/bin/env bash
# Both libraries give the same answers on the same device.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

# same_output COMMAND...: it prints the same on both libraries.
same_output() {
    on_stock "$@" >"$scratch/stock"
    [[ -s $scratch/stock ]] || fail "$* printed nothing"
    on_library "$ours" rosehip run -- "$@" >"$scratch/ours"
    diff "$scratch/stock" "$scratch/ours" || fail "rosehip (>) differs from AMD's library (<)"
}

case_attributes() { # abi
    same_output ./runtime listings.attributes
}

case_properties() { # abi
    same_output ./runtime listings.property_words
}

case_error_names() { # abi
    same_output ./runtime listings.error_names
}

case_allocation_flags() { # abi
    same_output ./allocation-flags
    HSA_USE_SVM=0 HSA_FORCE_FINE_GRAIN_PCIE=1 HIP_HOST_COHERENT=1 same_output ./allocation-flags
}

# It has a flag for uncached memory, and no pool. ROCr 5 does not know it.
case_allocation_flags_of_gfx12() { # abi software
    local gpu=gfx1201
    ((TEST_ABI > 5)) || gpu=gfx1030
    ROSEHIP_GPU=$gpu ROSEHIP_NO_EXEC=1 same_output ./allocation-flags
}

# On the test's GPU, on one of another family, and from ABI 6 on one with no image hardware.
case_image_calls() { # abi software
    local gpus=(gfx1030) gpu
    ((TEST_ABI == 5)) || gpus=(gfx1100 gfx942)
    same_output ./image-calls
    for gpu in "${gpus[@]}"; do
        ROSEHIP_GPU=$gpu ROSEHIP_NO_EXEC=1 same_output ./image-calls
    done
}

# On each GPU that tests.cmake has compiled the kernels for.
case_occupancy() { # abi software
    local file gpu
    # Where a kernel does not say whether it runs on pairs of compute units, HIP 5.7 reads a flag that
    # it never set. This fills new memory with ones, which gives the compiler's default.
    ((TEST_ABI > 5)) || export MALLOC_PERTURB_=254 GLIBC_TUNABLES=glibc.malloc.tcache_count=0
    for file in occupancy-*-default.co; do
        gpu=${file#occupancy-} gpu=${gpu%%-*}
        ROSEHIP_GPU=$gpu ROSEHIP_NO_EXEC=1 same_output ./occupancy occupancy-"$gpu"-*.co
    done
}

"case_$1"
