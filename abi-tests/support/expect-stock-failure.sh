#!/bin/sh
# Usage: expect-stock-failure.sh fails|undefined REASON COMMAND...
# Runs a test that stock-failures.txt lists. On rosehip it has to pass like any other.
outcome=$1 reason=$2
shift 2
[ "${ROSEHIP_RUNTIME:-}" = stock ] || exec "$@"

# A hang is one of the ways to fail, so this limit has to come before ctest's.
timeout --signal=KILL 10 "$@"
status=$?
if [ "$status" -eq 77 ]; then
    exit 77 # skipped
elif [ "$status" -ge 125 ] && [ "$status" -le 127 ]; then
    echo "The test did not start" >&2
    exit 1
elif [ "$status" -ne 0 ]; then
    echo "AMD's library failed, as expected: $reason"
elif [ "$outcome" = undefined ]; then
    echo "AMD's library passed this time: $reason"
else
    echo "AMD's library passed, but stock-failures.txt says: $reason" >&2
    exit 1
fi
