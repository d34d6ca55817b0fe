#!/usr/bin/env bash
# include/rosehip.h says what AMD's headers say, and check.py would notice if it did not.
set -euo pipefail
check=$(dirname "$0")/check.py

case_matches_amds() { # sample abi
    "$check" "$TEST_HEADER"
}

case_each_kind_of_mistake_is_found() { # abi
    local finding report
    broken=$(mktemp)
    trap 'rm -f "$broken"' EXIT
    sed -e 's/^#define hipStreamNonBlocking 1$/#define hipStreamNonBlocking 2/' \
        -e 's/hipErrorNotReady = 600/hipErrorNotReady = 601/' \
        -e 's/^  size_t xsize;/  size_t ysize;/;t' -e 's/^  size_t ysize;/  size_t xsize;/' \
        -e 's/^} hipHostNodeParams;/  int more;\n&/' \
        -e 's/^typedef int hipDevice_t;/typedef long hipDevice_t;/' \
        -e '/ hipMalloc(/s/size_t/unsigned/' \
        -e '/ hipFree(/s/)/, int more)/' \
        -e '/ hipEventCreate(/s/hipEvent_t/hipStream_t/' \
        -e '/ hipGetStreamDeviceId(/s/^int/float/' \
        -e '/ hipDeviceReset(/d' "$TEST_HEADER" >"$broken"
    report=$("$check" "$broken") && return 1
    while read -r finding; do
        grep -xF "$finding" <<<"$report" || { printf 'not found: %s\n%s\n' "$finding" "$report" >&2 && return 1; }
    done <<'END'
hipStreamNonBlocking: 2, AMD's 1
hipErrorNotReady: 601, AMD's 600
hipPitchedPtr.xsize: uint64 at 24, AMD's uint64 at 16
hipHostNodeParams: 24 bytes, AMD's 16
hipDevice_t: int64, AMD's int32
hipMalloc, parameter 2: uint32, AMD's uint64
hipFree: 2 parameters, AMD's 1
hipEventCreate, parameter 1: ihipStream_t**, AMD's ihipEvent_t**
hipGetStreamDeviceId: returns float32, AMD's int32
hipDeviceReset: not in ours
END
}

"case_$1"
