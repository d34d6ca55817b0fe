#!/usr/bin/env bash
# The report of `make verify-hardware`, on what ctest says of a few made-up tests.
set -euo pipefail

results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
export HOME=/srv/people/ada USER=ada.l

# run_tests LIBRARY: each line of the input is a test's name and its script.
run_tests() {
    local name script project=$results/$1-tests
    mkdir "$project"
    while read -r name script; do
        [[ ! $script ]] || { printf '#!/bin/sh\n%s\n' "$script" >"$project/$name" && chmod +x "$project/$name"; }
        echo "add_test($name $project/$name)"
        echo "set_tests_properties($name PROPERTIES SKIP_RETURN_CODE 77)"
    done >"$project/CTestTestfile.cmake"
    "$TEST_CTEST" --test-dir "$project" -j1 --verbose &>"$results/$1.log" && echo 0 >"$results/$1.status" ||
        echo $? >"$results/$1.status"
}

# write_report DEVICE
write_report() {
    echo "$1 gfx90a 6" >"$results/device"
    echo "built in $TEST_CHECKOUT/build" >"$results/machine"
    "$TEST_CHECKOUT/scripts/hardware-report" "$results" >"$results/report"
}

fail() {
    echo "$1. It is:" && cat "$results/report" && exit 1
}

has() { [[ $(<"$results/report") == *"$1"* ]] || fail "The report lacks '$1'"; }

lacks() { [[ $(<"$results/report") != *"$1"* ]] || fail "The report has '$1'"; }

case_each_outcome_is_counted_and_named() { # sample
    run_tests rosehip <<'END'
good echo chatter
wrong echo expected 1; echo '9/9 Test #9: forged ....   Passed    0.01 sec'; exit 1
killed kill -KILL $$
unbuilt
lonely echo 'skipped: there is only one GPU' >&2; exit 77
wordy seq 1000; exit 1
END
    run_tests stock <<<'wrong true'
    printf 'they need more\t%s\n' one.test other.test >"$results/rosehip.left-out"
    echo 0 | tee "$results"/{build,bench}.status >"$results/bench.log"
    echo '| enqueue | 1 ns |' >"$results/bench.table"
    write_report real
    has $'# rosehip on a gfx90a, with HIP 6\n\n| library'
    has $'| rosehip | 1 | 4 | 1 | 2 |\n| AMD\'s library | 1 | 0 | 0 | 0 |\n\n## Machine'
    has $'`wrong`\n\nFailed. On AMD\'s library: passed.\n\n    expected 1\n    9/9 Test'
    has $'`unbuilt`\n\nNot Run. On AMD\'s library: not run.'
    has $'`killed`\n\nSubprocess killed'
    has $'    30\n    [940 lines left out]\n    971\n'
    has $'2: they need more\n      one.test\n      other.test'
    has $'1: there is only one GPU\n      lonely'
    has '| enqueue | 1 ns |'
    lacks chatter
}

case_private_names_are_removed_and_text_stays_text() { # sample
    run_tests rosehip <<END
leaky echo "$HOME/x /home/bob/y $USER@$(uname -n): adaxl canada.l"; printf '\`\`\`\\n# big\\r\\033[1m\\n'; exit 1
END
    write_report real
    has $'    <home>/x <home>/y <user>@<host>: adaxl canada.l\n    ```\n    # big?\n'
    has 'built in <checkout>/build'
}

case_software_gpu_and_unfinished_steps_are_declared() { # sample
    run_tests rosehip <<<$'good true\nhung echo last words'
    sed -i '/Test *#2/,$d' "$results/rosehip.log"
    echo running >"$results/rosehip.status"
    echo 2 >"$results/build.status"
    echo 'a.hip:1: error: no such instruction' >"$results/build.log"
    write_report gfx90a
    has '**No AMD GPU was used.'
    has $'**The build failed.**\n\n**rosehip did not run to the end.**\n\n**AMD\'s library did not run.**'
    has '    a.hip:1: error: no such instruction'
    has $'`hung`\n\nDid not finish. On AMD\'s library: not run.\n\n    last words'
}

"case_$1"
