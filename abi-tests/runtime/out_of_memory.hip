// A full device, and ROSEHIP_MEMORY_LIMIT.
#include "pools.h"

namespace pools::out_of_memory {

// The limit makes a real GPU as small as the software one.
inline void on_a_small_device(const std::function<void()>& body) {
    both_ways({on_software_gpu() ? "ROSEHIP_VRAM=192M" : "ROSEHIP_MEMORY_LIMIT=192M"}, body);
}

inline size_t share_of_free(size_t numerator, size_t denominator) {
    return free_bytes() / denominator * numerator / (2 * MiB) * (2 * MiB);
}

inline size_t total_memory() {
    size_t available = 0, total = 0;
    HIP(hipMemGetInfo(&available, &total));
    CHECK(available <= total);
    return total;
}

inline bool can_allocate(size_t bytes) {
    void* memory = &memory;
    const hipError_t code = hipMalloc(&memory, bytes);
    if (code == hipSuccess) {
        HIP(hipFree(memory));
    } else {
        CHECK_CODE(code, hipErrorOutOfMemory);
        CHECK_EQ(memory, nullptr);
    }
    return code == hipSuccess;
}

// Takes ever smaller pieces, until `allocate` has not even `least` bytes to give.
template <class Allocate> std::vector<void*> fill_device(size_t least, Allocate allocate) {
    std::vector<void*> all;
    for (size_t bytes = kBig; bytes >= least;) {
        void* memory;
        const hipError_t code = allocate(&memory, bytes);
        if (code == hipSuccess) {
            all.push_back(memory);
        } else {
            CHECK_CODE(code, hipErrorOutOfMemory);
            bytes /= 2;
        }
    }
    CHECK_CODE(hipGetLastError(), hipErrorOutOfMemory);
    REQUIRE(!all.empty());
    return all;
}

inline std::vector<void*> fill_device() {
    return fill_device(4 * KiB, [](void** memory, size_t bytes) { return hipMalloc(memory, bytes); });
}

CASE(program_goes_on, sample) {
    on_a_small_device([] {
        require_pools();
        check_that_kernels_run();
        const Stream stream;
        const std::vector<void*> all = fill_device();
        void* refused;
        CHECK_CODE(hipMallocAsync(&refused, MiB, stream), hipErrorOutOfMemory);
        for (void* memory : all) {
            HIP(hipFree(memory));
        }
        check_that_kernels_run();
        check_that_it_serves(default_pool());
    });
}

CASE(free_works_before_any_queue_exists) {
    on_a_small_device([] {
        for (void* memory : fill_device()) {
            HIP(hipFree(memory));
        }
        CHECK(can_allocate(2 * kBig));
        check_that_kernels_run();
    });
}

CASE(failed_allocation_leaves_nothing_behind) {
    on_a_small_device([] {
        const Stream stream;
        void *filler, *refused;
        HIP(hipMalloc(&filler, share_of_free(2, 3)));
        const size_t before = free_bytes();
        for (int round = 0; round < 3; ++round) {
            CHECK_CODE(hipMallocAsync(&refused, before + 8 * MiB, stream), hipErrorOutOfMemory);
            CHECK_EQ(free_bytes(), before);
            CHECK_EQ(default_pool().reserved() + default_pool().used(), 0);
        }
        HIP(hipFree(filler));
    });
}

// A pool must not insist on a larger block than it needs.
CASE(pool_serves_whatever_plain_allocation_can) {
    on_a_small_device([] {
        const Stream stream;
        do_nothing<<<1, 1, 0, stream>>>();
        HIP(hipStreamSynchronize(stream));
        void* room;
        HIP(hipMalloc(&room, 8 * MiB));
        const std::vector<void*> filler = fill_device();
        HIP(hipFree(room));
        for (size_t bytes : {KiB, 3 * MiB, 6 * MiB}) {
            REQUIRE(can_allocate(bytes));
            HIP(hipFreeAsync(allocate(bytes, stream), stream));
            HIP(hipStreamSynchronize(stream));
        }
        for (void* memory : filler) {
            HIP(hipFree(memory));
        }
    });
}

// Leaves two thirds of the device idle in a pool, and passes that size on.
inline void with_idle_memory(const std::function<void(PoolView, size_t)>& body) {
    on_a_small_device([&] {
        check_that_kernels_run();
        const Stream stream;
        const Pool pool;
        const size_t bytes = share_of_free(2, 3);
        HIP(hipFreeAsync(pool.allocate(bytes, stream), stream));
        HIP(hipStreamSynchronize(stream));
        REQUIRE(pool.reserved() >= bytes);
        body(pool, bytes);
    });
}

CASE(idle_memory_goes_to_a_plain_allocation) {
    with_idle_memory([](PoolView, size_t bytes) { CHECK(can_allocate(bytes)); });
}

CASE(idle_memory_goes_to_another_pool) {
    with_idle_memory([](PoolView, size_t bytes) { check_that_it_serves(default_pool(), bytes); });
}

CASE(idle_memory_goes_to_a_larger_allocation_of_its_pool) {
    with_idle_memory([](PoolView pool, size_t bytes) { check_that_it_serves(pool, bytes + 16 * MiB); });
}

CASE(small_allocation_does_not_pin_a_large_idle_block) {
    with_idle_memory([](PoolView pool, size_t bytes) {
        void* small = pool.allocate(KiB, nullptr);
        CHECK(can_allocate(bytes));
        HIP(hipFreeAsync(small, nullptr));
    });
}

CASE(idle_memory_goes_to_a_graph_and_back) {
    with_idle_memory([](PoolView pool, size_t bytes) {
        const Stream stream;
        const Stamps stamps;
        const auto use = [&] {
            unsigned* memory = allocate(bytes, stream);
            stamps.use(stream, memory, bytes, 1);
            HIP(hipFreeAsync(memory, stream));
        };
        graphs::Exec(graphs::capture(stream, use)).run();
        stamps.check(1);
        check_that_it_serves(pool, bytes);
    });
}

CASE(idle_memory_goes_to_a_new_queue) {
    on_a_small_device([] {
        require_pools();
        const Pool pool;
        const auto from_the_pool = [&](void** memory, size_t bytes) {
            return hipMallocFromPoolAsync(memory, bytes, pool, nullptr);
        };
        const std::vector<void*> pooled = fill_device(MiB, from_the_pool);
        for (void* rest; free_bytes() > 0 && free_bytes() < 2 * MiB && hipMalloc(&rest, 4 * KiB) == hipSuccess;) {
        }
        for (void* memory : pooled) {
            HIP(hipFreeAsync(memory, nullptr));
        }
        const Pinned<unsigned> cell;
        (void)hipGetLastError();
        store_value<<<1, 1>>>(cell, 7);
        HIP(hipGetLastError());
        HIP(hipDeviceSynchronize());
        CHECK_EQ(cell.load(), 7);
    });
}

CASE(plain_allocation_waits_for_a_pending_free) {
    on_a_small_device([] {
        const Stream stream(hipStreamNonBlocking);
        const Stamps stamps;
        const Pool pool;
        const size_t bytes = share_of_free(2, 3);
        unsigned* memory = pool.allocate(bytes, stream);
        Gate gate(stream);
        stamps.use(stream, memory, bytes, 1);
        HIP(hipFreeAsync(memory, stream));
        gate.open_soon();
        CHECK(can_allocate(bytes));
        stamps.check(1);
    });
}

__global__ void sum_through_scratch(unsigned* cell) {
    volatile unsigned table[64];
    for (unsigned i = 0; i < 64; ++i) {
        table[i] = i + 1;
    }
    *cell = table[*cell + 6];
}

// The frees are just ahead of the launch, in its stream.
inline void check_room_for_scratch(bool in_a_graph) {
    on_a_small_device([&] {
        require_pools();
        const Stream stream;
        const Pinned<unsigned> cell;
        const Pool pool;
        const auto launch = [&] { sum_through_scratch<<<1, 1, 0, stream>>>(cell); };
        const graphs::Exec exec(graphs::capture(stream, launch));
        do_nothing<<<1, 1, 0, stream>>>();
        const auto from_the_pool = [&](void** memory, size_t bytes) {
            return hipMallocFromPoolAsync(memory, bytes, pool, stream);
        };
        for (void* memory : fill_device(MiB, from_the_pool)) {
            do_nothing<<<1, 1, 0, stream>>>();
            HIP(hipFreeAsync(memory, stream));
        }
        const uint64_t idle = pool.reserved();
        in_a_graph ? exec.launch(stream) : launch();
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(cell.load(), 7);
        CHECK(pool.reserved() < idle);
    });
}

CASE(idle_memory_goes_to_scratch) { check_room_for_scratch(false); }

CASE(idle_memory_goes_to_the_scratch_of_a_graph) { check_room_for_scratch(true); }

CHILD(print_total) { std::printf("%zu\n", total_memory()); }

inline Child with_limit(const std::string& limit) {
    const Child child = run_child("out_of_memory.print_total", {"ROSEHIP_MEMORY_LIMIT=" + limit});
    CHECK_EXIT(child, 0);
    return child;
}

inline size_t total_of(const Child& child) { return std::stoull(child.output); }

CASE(limit_is_a_size) {
    CHECK_EQ(total_of(with_limit("512M")), 512 * MiB);
    CHECK_EQ(total_of(with_limit("1G")), 1024 * MiB);
    CHECK_EQ(total_of(with_limit("104857600")), 100 * MiB);
    CHECK_EQ(total_of(with_limit("8000G")), total_memory());
}

CASE(limit_that_makes_no_sense_is_reported) {
    for (const char* limit : {"plenty", "-1G", "99999999999999G"}) {
        const Child child = with_limit(limit);
        CHECK_EQ(total_of(child), total_memory());
        CHECK_CONTAINS(child.errors, "ROSEHIP_MEMORY_LIMIT");
    }
}

constexpr size_t kLimit = 128 * MiB;
const Settings kLimited = {"ROSEHIP_MEMORY_LIMIT=128M"};

CASE(limit_is_the_total_in_every_query, sample) {
    in_child_with(kLimited, [] {
        hipDeviceProp_t device;
        size_t total = 0;
        HIP(hipGetDeviceProperties(&device, 0));
        HIP(hipDeviceTotalMem(&total, 0));
        CHECK_EQ(device.totalGlobalMem, kLimit);
        CHECK_EQ(total, kLimit);
        CHECK_EQ(total_memory(), kLimit);
        CHECK_EQ(free_bytes(), kLimit);
        CHECK(can_allocate(kLimit));
        CHECK(!can_allocate(kLimit + 1));
        const Pinned<char> host_memory_does_not_count(MiB);
        CHECK_EQ(free_bytes(), kLimit);
    });
}

CASE(limit_counts_plain_pool_and_graph_memory) {
    both_ways(kLimited, [] {
        constexpr size_t kPart = 40 * MiB;
        const Stream stream;
        void *plain, *in_graph, *refused;
        HIP(hipMalloc(&plain, kPart));
        CHECK_EQ(free_bytes(), kLimit - kPart);
        void* pooled = allocate(kPart, stream);
        CHECK_EQ(free_bytes(), kLimit - kPart - default_pool().reserved());
        const graphs::Exec exec(graphs::capture(stream, [&] { in_graph = allocate(kPart, stream); }));
        exec.run();
        CHECK(free_bytes() <= kLimit - 3 * kPart);
        CHECK(!can_allocate(kPart));
        CHECK_CODE(hipMallocAsync(&refused, kPart, stream), hipErrorOutOfMemory);
        for (void* memory : {plain, pooled, in_graph}) {
            HIP(hipFree(memory));
        }
        CHECK(can_allocate(2 * kPart));
    });
}

CASE(limit_is_for_each_device) {
    on_two_gpus(kLimited, [] {
        void* memory[2];
        for (int device : {0, 1}) {
            HIP(hipSetDevice(device));
            CHECK_EQ(free_bytes(), kLimit);
            HIP(hipMalloc(&memory[device], 100 * MiB));
            CHECK(!can_allocate(100 * MiB));
        }
        HIP(hipFree(memory[0]));
        CHECK_EQ(free_bytes(), kLimit - 100 * MiB);
        HIP(hipFree(memory[1]));
    });
}

CASE(limit_holds_among_threads) {
    in_child_with(kLimited, [] {
        std::atomic<size_t> taken{0};
        on_threads(4, [&](unsigned) {
            void* memory;
            while (taken <= kLimit && hipMalloc(&memory, MiB) == hipSuccess) {
                taken += MiB;
            }
        });
        CHECK_EQ(taken.load(), kLimit);
        HIP(hipDeviceReset());
        CHECK_EQ(free_bytes(), kLimit);
    });
}

} // namespace pools::out_of_memory
