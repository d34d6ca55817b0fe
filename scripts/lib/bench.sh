# shellcheck shell=bash
# Compiles and runs the programs of benches/. For use after common.sh and rocm.sh, in the checkout.

bench_folder() { echo "build/abi-$(own_toolchain)/benches"; }

# compile_benches GPU: does nothing while the programs are up to date.
compile_benches() {
    local rocm folder architecture source harness=()
    rocm=$(own_rocm)
    folder=$(bench_folder)
    architecture=$(gpu_architectures "$1" | sed -n 1p)
    local flags=(-std=c++17 -O3 -Wall -Wextra -Werror) gpu=--offload-arch=$architecture
    local stamp=$folder/built-for-$architecture
    if [[ -f $stamp && -z $(find benches/*.{hip,?pp} benches/harness examples/support.hpp "${BASH_SOURCE[0]}" \
        -newer "$stamp") ]]; then
        return
    fi
    mkdir -p "$folder"
    rm -f "$folder"/built-for-*
    for source in benches/harness/*.cpp; do
        harness+=("$folder/${source##*/}.o")
        [[ ${harness[-1]} -nt $source && -z $(find benches/harness{,/*}.hpp -newer "${harness[-1]}") ]] ||
            g++ "${flags[@]}" -O1 -c "$source" -o "${harness[-1]}"
    done
    hipcc "${flags[@]}" "$gpu" -c benches/hip.hip -o "$folder/hip.o"
    hipcc "$gpu" "$folder/hip.o" "${harness[@]}" -ldl -pthread -o "$folder/hip"
    hipcc "${flags[@]}" "$gpu" -c benches/unused.hip -o "$folder/unused.o"
    scripts/multiply-object "$folder/unused.o" 999 "$folder/crowd.o"
    hipcc "$gpu" "$folder"/{hip,crowd}.o "${harness[@]}" -ldl -pthread -o "$folder/hip-crowded"
    hipcc "${flags[@]}" "$gpu" --cuda-device-only --no-gpu-bundle-output -c benches/kernels.hip \
        -o "$folder/kernels.hsaco"
    g++ "${flags[@]}" -DCODE_OBJECT="\"$folder/kernels.hsaco\"" -I"$rocm/include" benches/floor.cpp \
        "${harness[@]}" -L"$rocm/lib" -Wl,-rpath,"$rocm/lib" -lhsa-runtime64 -ldl -pthread -o "$folder/floor"
    touch "$stamp"
}

# run_bench GPU rosehip|stock|floor PASS ONLY ROUND: prints rows of round, contender, line, figure
# and value.
run_bench() {
    local options=(--gpu "$1") runtime=$2 program=hip
    [[ $1 == real || $3 == execute ]] || options+=(--no-exec)
    [[ $2 != floor ]] || runtime=stock program=floor
    local traced='enqueue, 12 arguments, traced'
    # Debian's ROCr ends each process with a warning about signals that it need not free.
    {
        BENCH_ROUND=$5 timeout --foreground 5m build/bin/rosehip run "${options[@]}" --runtime "$runtime" -- \
            "$(bench_folder)/$program" "$3" "$4" 2> >(grep -v 'Signals leaked' >&2) || exit
        [[ $2 == rosehip && $3 =~ ^(time|trace|profile)$ && $traced =~ $4 ]] || exit 0
        # The summary's lines start with a space, or are empty.
        timeout --foreground 5m build/bin/rosehip trace -o /dev/null "${options[@]}" -- \
            "$(bench_folder)/$program" "$3" "$traced" 2> >(grep -Ev 'Signals leaked|^( |$)|the trace is in' >&2)
    } | sed "s/^/$5\t$2\t/"
}
