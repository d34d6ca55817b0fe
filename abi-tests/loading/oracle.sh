#!/usr/bin/env bash
# Both libraries give the same answers on the same device.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

# same_output CASE: that case of the runtime's tests prints the same on both libraries.
same_output() {
    on_stock ./runtime "$1" >"$scratch/stock"
    on_library "$ours" rosehip run -- ./runtime "$1" >"$scratch/ours"
    diff "$scratch/stock" "$scratch/ours" || fail "rosehip (>) differs from AMD's library (<)"
}

case_attributes() { # abi
    same_output listings.attributes
}

case_properties() { # abi
    same_output listings.property_words
}

case_error_names() { # abi
    same_output listings.error_names
}

"case_$1"
