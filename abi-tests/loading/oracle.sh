#!/usr/bin/env bash
# Both libraries give the same answers on the same device.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

# same_output COMMAND...: it prints the same on both libraries.
same_output() {
    on_stock "$@" >"$scratch/stock"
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

"case_$1"
