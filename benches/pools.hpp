// The lines of hip.hip that concern stream-ordered pools.
#pragma once

#include <cstdint>

#include "../examples/support.hpp"
#include "harness.hpp"

namespace pools {

// `launch` enqueues one kernel on the stream that it is given.
template <typename Launch>
void measure(hipStream_t stream, Launch launch, const bench::Action& synchronise) {
    const auto time = [&](const std::string& name, size_t bytes, auto use) {
        if (!bench::is_selected(name)) {
            return;
        }
        // As frameworks do. The pool's first block is taken while the harness warms up.
        hipMemPool_t pool;
        uint64_t keep_all = UINT64_MAX;
        HIP_CHECK(hipDeviceGetDefaultMemPool(&pool, 0));
        HIP_CHECK(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &keep_all));
        const auto operation = [&] {
            void* memory = nullptr;
            HIP_CHECK(hipMallocAsync(&memory, bytes, stream));
            use();
            HIP_CHECK(hipFreeAsync(memory, stream));
        };
        bench::enqueue_time(name, bench::repeat(operation), synchronise);
    };
    time("hipMallocAsync + hipFreeAsync, 4 KiB", 4 << 10, [] {});
    time("hipMallocAsync + hipFreeAsync, 64 MiB", 64 << 20, [] {});
    time("hipMallocAsync + launch + hipFreeAsync", 4 << 10, [&] { launch(stream); });
}

}  // namespace pools
