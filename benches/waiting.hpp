// The line of hip.hip that needs a kernel to run.
#pragma once

#include <chrono>
#include <thread>

#include "../examples/support.hpp"
#include "harness.hpp"

namespace waiting {

enum Stage { kHeld, kReleased, kSeen };

__global__ void run_until_released(volatile int* stage) {
    while (*stage == kHeld) {
        __builtin_amdgcn_s_sleep(127);
    }
    *stage = kSeen;
}

inline void measure(hipStream_t stream) {
    int* memory = nullptr;
    HIP_CHECK(hipHostMalloc(&memory, sizeof *memory, hipHostMallocCoherent));
    volatile int* stage = memory;
    const auto run_for = [&](std::chrono::milliseconds length) {
        *stage = kHeld;
        std::thread timer([&] {
            std::this_thread::sleep_for(length);
            *stage = kReleased;
        });
        run_until_released<<<1, 1, 0, stream>>>(stage);
        HIP_CHECK(hipStreamSynchronize(stream));
        timer.join();
        if (*stage != kSeen) {
            bench::fail("the kernel to wait for did not run");
        }
    };
    run_for(std::chrono::milliseconds(10));
    bench::core_share("waiting one second for a kernel", [&] { run_for(std::chrono::seconds(1)); });
    HIP_CHECK(hipHostFree(memory));
}

}  // namespace waiting
