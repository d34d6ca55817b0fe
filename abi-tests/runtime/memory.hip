// Allocating and freeing device and pinned memory.
#include "common.h"

__global__ void mark_ends(uint8_t* block, size_t size, uint8_t mark) { block[0] = block[size - 1] = mark; }

CASE(blocks_are_aligned_and_separate, sample) {
    const size_t sizes[] = {1, 3, 255, 256, 257, 4 * KiB, 4 * KiB + 1, 70000, 2 * MiB - 1, 2 * MiB + 1, 40 * MiB, 7};
    std::vector<uint8_t*> blocks;
    for (size_t size : sizes) {
        HIP(hipMalloc(&blocks.emplace_back(), size));
        CHECK_EQ(uintptr_t(blocks.back()) % 256, 0);
        mark_ends<<<1, 1>>>(blocks.back(), size, blocks.size());
    }
    for (size_t i = 0; i < blocks.size(); ++i) {
        for (size_t j = 0; j < i; ++j) {
            CHECK(blocks[i] + sizes[i] <= blocks[j] || blocks[j] + sizes[j] <= blocks[i]);
        }
        for (size_t offset : {size_t(0), sizes[i] - 1}) {
            uint8_t mark = 0;
            HIP(hipMemcpy(&mark, blocks[i] + offset, 1, hipMemcpyDeviceToHost));
            CHECK_EQ(mark, i + 1);
        }
    }
    for (uint8_t* block : blocks) {
        HIP(hipFree(block));
    }
}

CASE(empty_and_null, abi) {
    void* block = &block;
    CHECK_CODE(hipMalloc(&block, 0), hipSuccess);
    CHECK_EQ(block, nullptr);
    block = &block;
    CHECK_CODE(hipHostMalloc(&block, 0), hipSuccess);
    CHECK_EQ(block, nullptr);
    CHECK_CODE(hipFree(nullptr), hipSuccess);
    CHECK_CODE(hipHostFree(nullptr), hipSuccess);
    CHECK_CODE(hipMalloc(nullptr, 16), hipErrorInvalidValue);
    CHECK_CODE(hipHostMalloc(static_cast<void**>(nullptr), 16), hipErrorInvalidValue);
}

CASE(out_of_memory, abi) {
    size_t available = 0, total = 0;
    HIP(hipMemGetInfo(&available, &total));
    for (size_t size : {total + 1024 * MiB, size_t(1) << 60, SIZE_MAX}) {
        void* block = nullptr;
        CHECK_CODE(hipMalloc(&block, size), hipErrorOutOfMemory);
        CHECK_EQ(block, nullptr);
    }
    void* block = nullptr;
    CHECK_CODE(hipHostMalloc(&block, size_t(1) << 60), hipErrorOutOfMemory);
    CHECK_CODE(hipHostMalloc(&block, SIZE_MAX), hipErrorOutOfMemory);
    check_that_kernels_run();
}

CASE(free_memory_is_accounted) {
    size_t before = 0, during = 0, after = 0, total = 0;
    HIP(hipMemGetInfo(&before, &total));
    CHECK(before <= total);
    void* block = nullptr;
    HIP(hipMalloc(&block, 128 * MiB));
    HIP(hipMemGetInfo(&during, &total));
    HIP(hipFree(block));
    HIP(hipMemGetInfo(&after, &total));
    CHECK(during + 128 * MiB <= before);
    CHECK(after >= during + 128 * MiB);
}

CASE(freed_memory_is_reused) {
    size_t available = 0, total = 0;
    HIP(hipMemGetInfo(&available, &total));
    for (int round = 0; round < 24; ++round) {
        void* block = nullptr;
        HIP(hipMalloc(&block, available / 8));
        HIP(hipFree(block));
    }
}

CASE(bad_frees, abi) {
    unsigned on_stack = 0, *device = nullptr, *pinned = nullptr;
    HIP(hipMalloc(&device, 4 * KiB));
    HIP(hipHostMalloc(&pinned, 4 * KiB));
    CHECK_CODE(hipFree(&on_stack), hipErrorInvalidValue);
    CHECK_CODE(hipHostFree(&on_stack), hipErrorInvalidValue);
    CHECK_CODE(hipFree(reinterpret_cast<void*>(0x1230)), hipErrorInvalidValue);
    CHECK_CODE(hipFree(device), hipSuccess);
    CHECK_CODE(hipFree(device), hipErrorInvalidValue);
    CHECK_CODE(hipHostFree(pinned), hipSuccess);
    CHECK_CODE(hipHostFree(pinned), hipErrorInvalidValue);
    check_that_kernels_run();
}

CASE(either_call_frees_either_kind) {
    void *device = nullptr, *pinned = nullptr;
    HIP(hipMalloc(&device, 64));
    HIP(hipHostMalloc(&pinned, 64));
    CHECK_CODE(hipHostFree(device), hipSuccess);
    CHECK_CODE(hipFree(pinned), hipSuccess);
    CHECK_CODE(hipFree(device), hipErrorInvalidValue);
}

CASE(interior_pointer_is_not_freed) {
    DeviceArray<unsigned> values(1024, 5);
    CHECK_CODE(hipFree(values + 64), hipErrorInvalidValue);
    (void)hipGetLastError();
    CHECK_EQ(values.read()[64], 5);
}

CASE(free_waits_for_the_device) {
    Stream stream(hipStreamNonBlocking);
    unsigned* cell = nullptr;
    HIP(hipMalloc(&cell, sizeof *cell));
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 1);
    gate.open_soon();
    HIP(hipFree(cell));
    CHECK(gate.is_open());
}

constexpr unsigned kPinnedFlags[] = {hipHostMallocDefault, hipHostMallocPortable, hipHostMallocMapped,
                                     hipHostMallocWriteCombined, hipHostMallocCoherent, hipHostMallocNonCoherent};

CASE(pinned_flags_are_reported) {
    for (unsigned flags : kPinnedFlags) {
        unsigned *host = nullptr, reported = ~0u;
        HIP(hipHostMalloc(&host, 64, flags));
        HIP(hipHostGetFlags(&reported, host));
        CHECK_EQ(reported, flags);
        HIP(hipHostFree(host));
    }
}

CASE(kernels_use_pinned_memory, sample) {
    for (unsigned flags : kPinnedFlags) {
        unsigned *host = nullptr, *device = nullptr;
        HIP(hipHostMalloc(&host, 5000, flags));
        HIP(hipHostGetDevicePointer(reinterpret_cast<void**>(&device), host + 100, 0));
        CHECK_EQ(device, host + 100);
        host[100] = 4;
        append_digit<<<1, 1>>>(device, 2);
        HIP(hipDeviceSynchronize());
        CHECK_EQ(host[100], 42);
        HIP(hipHostFree(host));
    }
}

CASE(contradictory_pinned_flags) {
    void* block = nullptr;
    CHECK_CODE(hipHostMalloc(&block, 64, hipHostMallocCoherent | hipHostMallocNonCoherent), hipErrorInvalidValue);
}

CASE(threads_allocate_at_once) {
    on_threads(4, [](unsigned thread) {
        Random random(thread);
        for (unsigned round = 0; round < 40; ++round) {
            const auto values = random_below<uint8_t>(1 + random.below(20000), 256, random.next());
            CHECK_SAME(DeviceArray<uint8_t>(values).read(), values);
        }
    });
}
