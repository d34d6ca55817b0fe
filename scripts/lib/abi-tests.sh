# shellcheck shell=bash disable=SC2154
# Builds and runs abi-tests/. Needs common.sh and rocm.sh.

# build_abi_tests GPU [TARGET]: also sets abi, gpu and folder.
build_abi_tests() {
    cd "$checkout" || exit
    abi=$(own_abi) gpu=$1
    folder=build/abi-$(own_toolchain)/tests
    case $gpu in
        gfx90a) ;;
        gfx1100)
            ((abi > 5)) || die "the tests for $gpu need HIP 6 or later; use ABI=6 or ABI=7"
            folder+=-$gpu
            ;;
        *) die "the software GPU runs code for gfx90a and gfx1100, not for $gpu" ;;
    esac
    heading "Building abi-tests for HIP $abi and $gpu"
    quietly cmake -S abi-tests -B "$folder" -DHIPCC="$(command -v hipcc)" -DGPU_ARCH="$gpu"
    cmake --build "$folder" -j "$(nproc)" --target "${2:-all}"
}

# run_tests RUNTIME [CTEST_OPTION...]
run_tests() {
    local checks=()
    [[ $1 == stock ]] || checks=(--strict)
    show build/bin/rosehip run --gpu "$gpu" "${checks[@]}" --runtime "$1" -- \
        ctest --test-dir "$folder" -j2 --output-on-failure --no-tests=error --progress "${@:2}"
}
