# shellcheck shell=bash disable=SC2034
# Shared by the loading tests. CMake runs each `case_NAME` function as `SCRIPT NAME`, in the build
# folder, with the TEST_* variables set.
set -euo pipefail

# These tests decide for themselves how a library is loaded, so they leave any outer `rosehip run`.
unset LD_AUDIT LD_PRELOAD ROSEHIP_RUNTIME ROSEHIP_ABI ROSEHIP_LOG AMD_LOG_LEVEL

lib=$(realpath "$TEST_ROSEHIP/lib")
ours=$lib/libamdhip64.so.$TEST_ABI
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Stay on the outer run's GPU; without one, on a real GPU if there is any.
if [[ ! ${ROSEHIP_GPU:-} ]]; then
    [[ -e /dev/kfd ]] && ROSEHIP_GPU=real || ROSEHIP_GPU=$TEST_GPU_ARCH
fi
export ROSEHIP_GPU
# For LD_PRELOAD. It does nothing when ROSEHIP_GPU is `real`.
softgpu=$lib/librosehip-softgpu.so

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

rosehip() { "$TEST_ROSEHIP/bin/rosehip" "$@"; }

# The file of the ROCr that rosehip uses.
rocr_file() { rosehip info | sed -n 's/^ROCr //p'; }

# link_program NAME OBJECT ARGUMENT...: makes the program $scratch/NAME.
link_program() { "$TEST_CXX" -o "$scratch/$1" "${@:2}" -pthread; }

# Runs a command that has to succeed, and lists in $scratch/loaded what its processes loaded.
traced() {
    rm -f "$scratch"/trace.*
    LD_DEBUG=files LD_DEBUG_OUTPUT=$scratch/trace "$@" 2>"$scratch/errors" ||
        fail "failed with status $?: $*" "$(<"$scratch/errors")"
    sed -n 's/.*calling init: //p' "$scratch"/trace.* | xargs -d '\n' realpath -q | sort -u >"$scratch/loaded" || true
}

# on_library FILE COMMAND...: the command succeeds, and FILE is the only HIP library that it loads.
on_library() {
    local expected loaded
    expected=$(realpath "$1")
    traced "${@:2}"
    loaded=$(grep libamdhip64 "$scratch/loaded" || true)
    [[ $loaded == "$expected" ]] || fail "expected only $expected, but loaded:" "$loaded"
}

# The command succeeds on FILE, one of our libraries, without comgr and without a word on stderr.
quietly_on() {
    on_library "$@"
    ! grep comgr "$scratch/loaded" || fail "comgr was loaded"
    [[ ! -s $scratch/errors ]] || fail "unexpected output on stderr:" "$(<"$scratch/errors")"
}

# The program succeeds on AMD's library, whose shortcuts strict mode would report.
on_stock() { ROSEHIP_STRICT=0 on_library "$TEST_STOCK" rosehip run --runtime stock -- "$@"; }

first_example() { echo "./${TEST_EXAMPLES%% *}"; }

# each_example COMMAND...: runs the command once for each example, with its program added.
each_example() {
    local example
    for example in ${TEST_EXAMPLES:?}; do
        "$@" "./$example"
    done
}
