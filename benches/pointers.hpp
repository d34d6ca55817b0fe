// The lines of hip.hip that concern allocations, and questions about pointers.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "../examples/support.hpp"
#include "harness.hpp"

namespace pointers {

constexpr size_t kBytes = 4 << 10;

inline bench::Loop allocate_and_free(size_t bytes) {
    return bench::repeat([bytes] {
        void* memory = nullptr;
        HIP_CHECK(hipMalloc(&memory, bytes));
        HIP_CHECK(hipFree(memory));
    });
}

inline std::vector<char*> allocate_shuffled(size_t count) {
    std::vector<char*> blocks(count);
    for (char*& block : blocks) {
        HIP_CHECK(hipMalloc(&block, kBytes));
    }
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
    return blocks;
}

inline void free_all(const std::vector<char*>& blocks) {
    for (char* block : blocks) {
        HIP_CHECK(hipFree(block));
    }
}

// Asks about a pointer into each of the first `count` blocks in turn, so that no cache of recent
// answers helps.
inline void time_attributes(const std::string& name, const std::vector<char*>& blocks, size_t count) {
    size_t turn = 0;
    bench::call_time(name, 200'000, bench::repeat([&] {
        char* inside = blocks[turn++ % count] + kBytes / 2;
        hipPointerAttribute_t attributes;
        HIP_CHECK(hipPointerGetAttributes(&attributes, inside));
        if (attributes.devicePointer != inside) {
            bench::fail("hipPointerGetAttributes gave another address");
        }
    }));
}

inline void measure() {
    for (const auto& [name, bytes, count] : bench::kAllocations) {
        bench::call_time(name, count, allocate_and_free(bytes));
    }
    constexpr const char* kName = "hipPointerGetAttributes, 10,000 allocations";
    if (bench::is_selected(kName)) {
        const std::vector<char*> blocks = allocate_shuffled(10'000);
        time_attributes(kName, blocks, blocks.size());
        free_all(blocks);
    }
}

}  // namespace pointers
