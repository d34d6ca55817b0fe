#!/usr/bin/env bash
# Programs get our library from the dynamic loader alone.
# shellcheck source=abi-tests/loading/common.sh
source "$(dirname "$0")/common.sh"

case_preload() { # sample abi
    each_example quietly_on "$ours" env LD_PRELOAD="$softgpu $ours"
}

case_library_path() { # abi
    each_example quietly_on "$ours" env LD_PRELOAD="$softgpu" LD_LIBRARY_PATH="$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

link_and_run() {
    link_program linked "$1.o" "$ours" -Wl,--disable-new-dtags,-rpath,"$lib"
    quietly_on "$ours" env LD_PRELOAD="$softgpu" "$scratch/linked"
}

case_linked() { # abi
    each_example link_and_run
}

# Libraries such as rocBLAS bind every import when they are loaded.
case_bound_at_load() { # abi
    quietly_on "$ours" env LD_BIND_NOW=1 LD_PRELOAD="$softgpu $ours" ./kernels-O3 algorithms.sort
}

# The loader starts such a library after ours, and we must not start it sooner: it calls us at once.
case_kernels_in_a_needed_library() { # sample abi
    "$TEST_CC" -std=c99 -Wall -Wextra -Werror -I"$TEST_CHECKOUT/include" "$(dirname "$0")/plugin-user.c" \
        "$PWD/plugin.so" "$ours" -Wl,--disable-new-dtags,-rpath,"$lib" -o "$scratch/user"
    quietly_on "$ours" env LD_PRELOAD="$softgpu" "$scratch/user"
    quietly_on "$ours" rosehip run -- "$scratch/user"
}

case_plain_c() { # sample abi
    "$TEST_CC" -std=c99 -pedantic -Wall -Wextra -Werror -I"$TEST_CHECKOUT/include" -MD -MF "$scratch/headers" \
        "$(dirname "$0")/plain.c" "$ours" -Wl,--disable-new-dtags,-rpath,"$lib" -o "$scratch/plain"
    ! grep /hip/ "$scratch/headers" || fail "AMD's headers were included"
    quietly_on "$ours" env LD_PRELOAD="$softgpu" "$scratch/plain" module.elf
}

"case_$1"
