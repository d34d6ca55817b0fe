// The line of hip.hip that concerns questions about pointers.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "../examples/support.hpp"
#include "harness.hpp"

namespace pointers {

// Asks about interior pointers, in an order that no cache of recent answers helps with.
inline void measure() {
    constexpr const char* kName = "hipPointerGetAttributes, 10,000 allocations";
    constexpr size_t kCount = 10'000, kBytes = 4 << 10;
    if (!bench::is_selected(kName)) {
        return;
    }
    std::vector<char*> blocks(kCount);
    for (char*& block : blocks) {
        HIP_CHECK(hipMalloc(&block, kBytes));
    }
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
    size_t turn = 0;
    bench::call_time(kName, 200'000, bench::repeat([&] {
        char* inside = blocks[turn++ % kCount] + kBytes / 2;
        hipPointerAttribute_t attributes;
        HIP_CHECK(hipPointerGetAttributes(&attributes, inside));
        if (attributes.devicePointer != inside) {
            bench::fail("hipPointerGetAttributes gave another address");
        }
    }));
    for (char* block : blocks) {
        HIP_CHECK(hipFree(block));
    }
}

}  // namespace pointers
