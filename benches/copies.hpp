// What a copy costs its caller, for each kind of memory and from 4 B to 1 GiB.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "../examples/support.hpp"
#include "harness.hpp"

namespace copies {

struct Size {
    const char* name;
    size_t bytes;
    // The copies between two synchronisations, and how often those are repeated.
    int burst, bursts;
};

// One for each route: with the arguments, staged, the largest staged, and pinned in one piece or many.
constexpr Size kSizes[] = {
    {"4 B", 4, 16, 15},         {"64 KiB", 64 << 10, 8, 15}, {"1 MiB", 1 << 20, 8, 15},
    {"16 MiB", 16 << 20, 2, 15}, {"1 GiB", 1 << 30, 4, 3},
};

// The software GPU's engines move every byte, which takes seconds at this size.
constexpr size_t kSlowBytes = 1 << 30;
constexpr int kSlowRounds = 3;

inline void measure(hipStream_t stream, const bench::Action& synchronise, const Size& size) {
    if (size.bytes >= kSlowBytes && bench::round() > kSlowRounds) {
        return;
    }
    // A trap for each byte that the CPU moves would take too long.
    if (bench::pass() == bench::Pass::kTrace && size.bytes > kSizes[0].bytes) {
        return;
    }
    void *device = nullptr, *other = nullptr, *pinned = nullptr, *pageable = nullptr;
    const auto way = [&](const char* route, void*& to, void*& from, hipMemcpyKind kind) {
        const std::string name = std::string("copy, ") + size.name + " " + route;
        if (!bench::is_selected(name)) {
            return;
        }
        if (!device) {
            HIP_CHECK(hipMalloc(&device, size.bytes));
            HIP_CHECK(hipMalloc(&other, size.bytes));
            HIP_CHECK(hipHostMalloc(&pinned, size.bytes));
            if (!(pageable = std::malloc(size.bytes))) {
                bench::fail("out of host memory");
            }
            // Pages that were never written are all one page, which is always in the cache.
            std::memset(pageable, 1, size.bytes);
        }
        const auto copies_of = [&](size_t bytes) {
            return bench::repeat([&, bytes] { HIP_CHECK(hipMemcpyAsync(to, from, bytes, kind, stream)); });
        };
        // The first copy of a route opens an engine's queue, or makes buffers.
        copies_of(std::min<size_t>(size.bytes, 2 << 20))(size.burst);
        bench::burst_time(name, copies_of(size.bytes), synchronise, size.burst, size.bursts);
    };
    way("pinned to device", device, pinned, hipMemcpyHostToDevice);
    way("device to pinned", pinned, device, hipMemcpyDeviceToHost);
    way("pageable to device", device, pageable, hipMemcpyHostToDevice);
    way("device to pageable", pageable, device, hipMemcpyDeviceToHost);
    way("on device", other, device, hipMemcpyDeviceToDevice);
    if (device) {
        HIP_CHECK(hipFree(device));
        HIP_CHECK(hipFree(other));
        HIP_CHECK(hipHostFree(pinned));
        std::free(pageable);
    }
}

inline void measure(hipStream_t stream, const bench::Action& synchronise) {
    // AMD's library would spin through a long copy and keep its core warm, at a cost that no line
    // counts, while rosehip would sleep. So both wait in the same way.
    const bench::Action nap_until_idle = [&] {
        while (hipStreamQuery(stream) == hipErrorNotReady) {
            std::this_thread::sleep_for(std::chrono::microseconds(200));
        }
        synchronise();
    };
    for (const Size& size : kSizes) {
        measure(stream, nap_until_idle, size);
    }
}

}  // namespace copies
