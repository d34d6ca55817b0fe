#!/usr/bin/env bash
# Our library refuses code that was built for another ABI, and nothing else.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

readonly refused=35 # hipErrorInsufficientDriver
hip=$lib/libamdhip64.so

# client NAME ABI [OBJECT]: makes the library $scratch/NAME, built for that ABI.
client() { "$TEST_CC" -shared -o "$scratch/$1" "${3:-abi-client.o}" "$hip.$2" -Wl,-z,lazy,--enable-new-dtags,-rpath,"$lib"; }

# program ABI [LINKER_ARGUMENT...]: makes $scratch/program, which is itself a client of that ABI.
program() {
    "$TEST_CC" -rdynamic -o "$scratch/program" abi-host.o abi-client.o "$hip.$1" -ldl \
        -Wl,--no-as-needed,--enable-new-dtags,-rpath,"$lib" "${@:2}"
}

# each_pair FUNCTION: calls it with `needed` and `given` set to each two different ABIs.
each_pair() {
    for needed in 5 6 7; do
        for given in 5 6 7; do
            ((needed == given)) || "$1"
        done
    done
}

# prints EXPECTED COMMAND...: the command runs with the software GPU, and $preload.
prints() {
    local printed
    printed=$(LD_PRELOAD="$softgpu ${preload:-}" "${@:2}" 2>"$scratch/errors") ||
        fail "failed with status $?: ${*:2}" "$(<"$scratch/errors")"
    [[ $printed == "$1 " ]] || fail "${*:2} printed '$printed', not '$1'" "$(<"$scratch/errors")"
}

quietly_prints() {
    prints "$@"
    [[ ! -s $scratch/errors ]] || fail "unexpected output of ${*:2}:" "$(<"$scratch/errors")"
}

# blames TEXT: the last command was told once that TEXT the library $needed, and what to do.
blames() {
    [[ $(grep -cF "rosehip: $1 libamdhip64.so.$needed, but got rosehip's libamdhip64.so.$given " "$scratch/errors") == 1 &&
        $(grep -cF "preload or link libamdhip64.so.$needed instead" "$scratch/errors") == 1 ]] ||
        fail "expected one report on $1 ABI $needed, given $given:" "$(<"$scratch/errors")"
}

case_example_with_another_preloaded() { # sample abi
    local status
    needed=$TEST_ABI
    for given in 5 6 7; do
        ((given != needed)) || continue
        status=0
        LD_PRELOAD="$softgpu $hip.$given" "$(first_example)" 2>"$scratch/errors" || status=$?
        ((status == 1)) || fail "the example ended with $status on ABI $given:" "$(<"$scratch/errors")"
        blames "the program needs"
    done
}

preloaded() {
    local binding
    for binding in lazy now; do
        program "$needed" -Wl,-z,$binding
        preload=$hip.$given prints "$refused $refused $refused" "$scratch/program" synchronize count_devices synchronize
        blames "the program needs"
    done
}

case_preloaded() {
    each_pair preloaded
}

renamed() {
    mkdir -p "$scratch/renamed-$given"
    local file=$scratch/renamed-$given/libamdhip64.so.$needed
    ln -s "$hip.$given" "$file"
    program "$needed"
    client plugin.so "$needed"
    LD_LIBRARY_PATH=${file%/*} prints $refused "$scratch/program" synchronize
    blames "the program needs"
    LD_LIBRARY_PATH=${file%/*} prints $refused ./abi-host "lazy:$scratch/plugin.so" synchronize
    blames "$scratch/plugin.so needs"
    prints $refused ./abi-host "now:$file" hipDeviceSynchronize
    blames "the program asked for"
    rm "$file"
}

case_renamed() {
    each_pair renamed
}

# The library has made no call yet, so none of its imports is bound.
linked_together() {
    client library.so "$needed"
    program "$given" "$scratch/library.so"
    prints $refused "$scratch/program" synchronize
    blames "$scratch/library.so needs"
}

case_linked_with_a_library_for_another() {
    each_pair linked_together
}

opened_later() {
    program "$given"
    client kernels.so "$needed" abi-client-registers.o
    client plain.so "$needed"
    prints "0 $refused" "$scratch/program" synchronize "lazy:$scratch/kernels.so" synchronize
    blames "$scratch/kernels.so needs"
    prints "0 $refused $refused" "$scratch/program" synchronize "lazy:$scratch/plain.so" count_devices synchronize
    blames "$scratch/plain.so needs"
}

case_opened_after_the_first_call() {
    each_pair opened_later
}

case_warning_only() {
    needed=6 given=7
    program $needed
    ROSEHIP_ON_WRONG_ABI=warn preload=$hip.$given prints "0 0 7" "$scratch/program" synchronize count_devices major_version
    blames "the program needs"
}

case_no_alarm_without_a_call() {
    program 5
    preload=$hip.6 quietly_prints 0 "$scratch/program" now:libc.so.6 sched_yield
}

case_no_alarm_by_the_unnumbered_name() {
    local abi
    for abi in 5 6 7; do
        quietly_prints 0 ./abi-host "now:$lib/rosehip-abi$abi/libamdhip64.so" hipDeviceSynchronize
        preload=$hip.$abi quietly_prints 0 ./abi-host now:libamdhip64.so hipDeviceSynchronize
    done
}

# As in Python, each module is opened with a scope of its own.
side_by_side() {
    local mode
    client first.so "$given" abi-client-registers.o
    client second.so "$needed"
    for mode in now lazy; do
        quietly_prints "0 $needed 0 $given" ./abi-host "$mode:$scratch/second.so" "$mode:$scratch/first.so" count_devices \
            "$mode:$scratch/second.so" major_version count_devices "$mode:$scratch/first.so" major_version
    done
    # One that is bound already keeps its library when another enters the global scope.
    quietly_prints "0 $needed" ./abi-host "now:$scratch/second.so" "global:$scratch/first.so" count_devices \
        "now:$scratch/second.so" major_version
    preload=$hip.$given quietly_prints "0 $needed" ./abi-host "deep:$scratch/second.so" "now:$scratch/first.so" \
        count_devices "deep:$scratch/second.so" major_version
}

case_no_alarm_where_each_has_its_own() {
    each_pair side_by_side
}

"case_$1"
