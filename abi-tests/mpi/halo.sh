#!/usr/bin/env bash
# The halo exchange verifies itself. These tests also see which way its halos went.
set -euo pipefail

# exchange RANKS BY_IPC [OPTION]: on this machine alone, with a software GPU for each rank.
exchange() {
    local ranks=$1 by_ipc=$2 gpus=() output status=0
    if [[ ${ROSEHIP_GPU:-real} == real ]]; then
        by_ipc='[0-9]+'
    else
        while ((${#gpus[@]} < ranks)); do gpus+=("${ROSEHIP_GPU%%,*}"); done
        ROSEHIP_GPU=$(IFS=, && echo "${gpus[*]}")
    fi
    output=$(UCX_TLS=self,sysv,posix "$TEST_MPI_LAUNCHER" -launcher fork -hosts 127.0.0.1 \
        -localhost 127.0.0.1 -n "$ranks" ./halo "${@:3}" </dev/null) || status=$?
    printf '%s\n' "$output"
    local expected="halo: $ranks ranks, [0-9]+ steps, $by_ipc halos by IPC .*: matches the CPU"
    ((status == 0)) && [[ $output =~ $expected ]]
}

case_two_ranks() {
    exchange 2 4
}

case_four_ranks() {
    exchange 4 8
}

case_two_ranks_by_message() {
    exchange 2 0 --messages
}

case_four_ranks_by_message() {
    exchange 4 0 --messages
}

# MPICH then takes ranks 0 and 1 for one node, and 2 and 3 for another.
case_two_nodes_of_two_ranks() {
    MPIR_CVAR_NUM_CLIQUES=2 MPIR_CVAR_CLIQUES_BY_BLOCK=1 exchange 4 4
}

case_gpus_that_cannot_reach_each_other() { # software
    ROSEHIP_SMALL_BAR=1 exchange 2 0
}

"case_$1"
