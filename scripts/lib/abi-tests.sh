# shellcheck shell=bash disable=SC2154
# Builds and runs abi-tests/. Needs common.sh and rocm.sh.

# check_software_gpu GPU: it has to be one that runs code.
check_software_gpu() {
    case $1 in
        gfx90a) ;;
        gfx942 | gfx1100) (($(own_abi) > 5)) || die "the tests for $1 need HIP 6 or later; use ABI=6 or ABI=7" ;;
        *) die "the software GPU runs code for gfx90a, gfx942 and gfx1100, not for $1" ;;
    esac
}

# use_abi_tests GPU: sets abi, gpu and folder.
use_abi_tests() {
    cd "$checkout" || exit
    abi=$(own_abi) gpu=$1
    folder=build/abi-$(own_toolchain)/tests
    [[ $gpu == gfx90a ]] || folder+=-$gpu
}

configure_abi_tests() { quietly cmake -S abi-tests -B "$folder" -DHIPCC="$(command -v hipcc)" -DGPU_ARCH="$gpu"; }

# With ccache, a new clone compiles only the tests that differ from an earlier one's.
use_compiler_cache() {
    have ccache || return 0
    export CMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache
    export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$checkout CCACHE_MAXSIZE=500M
}

# build_abi_tests GPU [TARGET]: for a software GPU. Also sets abi, gpu and folder.
build_abi_tests() {
    check_software_gpu "$1"
    use_abi_tests "$1"
    heading "Building abi-tests for HIP $abi and $gpu"
    use_compiler_cache
    configure_abi_tests
    cmake --build "$folder" -j "$(nproc)" --target "${2:-all}"
}

# build_differential AREAS GPUS: both are CMake lists. Also sets folder.
build_differential() {
    cd "$checkout" || exit
    folder=build/abi-$(own_toolchain)/differential
    use_compiler_cache
    quietly cmake -S abi-tests/differential -B "$folder" -DHIPCC="$(command -v hipcc)" -DAREAS="$1" -DPROBE_GPUS="$2"
    quietly cmake --build "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# run_tests RUNTIME [CTEST_OPTION...]
run_tests() {
    local checks=()
    [[ $1 == stock ]] || checks=(--strict)
    show build/bin/rosehip run --gpu "$gpu" "${checks[@]}" --runtime "$1" -- \
        ctest --test-dir "$folder" -j2 --output-on-failure --no-tests=error --progress "${@:2}"
}
