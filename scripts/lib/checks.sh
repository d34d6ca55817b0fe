# shellcheck shell=bash
# Assertions for the scripts that test installations. Needs common.sh.

# expect WHAT ACTUAL EXPECTED
expect() { [[ $2 == "$3" ]] || die "$1: expected '$3', but got '$2'"; }

# expect_output PATTERN COMMAND...: the command succeeds, and a line that it prints matches.
expect_output() {
    local output
    output=$("${@:2}" 2>&1) || die "${*:2} failed: $output"
    grep -qE -- "$1" <<<"$output" || die "${*:2} did not print '$1', but: $output"
}

# expect_refusal PATTERN COMMAND...: the command fails, and a line that it prints matches.
expect_refusal() {
    local output
    ! output=$("${@:2}" 2>&1) || die "${*:2} should have failed: $output"
    grep -qE -- "$1" <<<"$output" || die "${*:2} did not print '$1', but: $output"
}

# expect_library FOLDER COMMAND...: the command succeeds, and starts no HIP library but FOLDER's.
expect_library() {
    local trace loaded
    trace=$(mktemp -d)
    LD_DEBUG=files LD_DEBUG_OUTPUT=$trace/process "${@:2}" || die "${*:2} failed"
    loaded=$(sed -n 's|.*calling init: \(.*\)/libamdhip64[^/]*$|\1|p' "$trace"/* | xargs -rd '\n' realpath | sort -u)
    rm -r "$trace"
    expect "the folder of the HIP library" "$loaded" "$(realpath "$1")"
}
