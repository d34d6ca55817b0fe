# shellcheck shell=bash
# What the benchmarks of benches/softgpu share.

# Takes [ONLY [ROUNDS [GPU]]], sets variables of those names, and builds "$folder/main".
start_softgpu_bench() {
    only=${1:-.} rounds=${2:-3} gpu=${3:-gfx90a}
    check_pattern ONLY "$only"
    check_positive ROUNDS "$rounds"

    cd "$checkout" || exit
    folder=build/abi-$(own_toolchain)/benches/softgpu-$gpu
    flags=(-std=c++17 -Wall -Wextra -Werror)
    mkdir -p "$folder"
    g++ "${flags[@]}" -O2 -c benches/softgpu/loops.cpp -o "$folder/loops.o"
    hipcc "${flags[@]}" -O3 "--offload-arch=$gpu" -c benches/softgpu/main.hip -o "$folder/main.o"
    hipcc "--offload-arch=$gpu" "$folder"/{main,loops}.o -o "$folder/main"
}

describe_softgpu_bench() {
    printf '\n%s; rounds: %s; %s; load %s\n\n' "$gpu" "$rounds" "$(describe_processor)" "$(cut -d ' ' -f 1 /proc/loadavg)"
}
