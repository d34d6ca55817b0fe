// Stream-ordered pools: their calls, their accounts, and what they give back.
#include "pools.h"

namespace pools::calls {

CASE(allocate_use_and_free, sample) {
    both_ways([] {
        const Stream created;
        const Stamps stamps;
        unsigned count = 0;
        for (hipStream_t stream : {hipStream_t(created), hipStream_t(nullptr), hipStreamPerThread}) {
            for (size_t bytes : {size_t(4), size_t(1000), MiB, 5 * MiB + 4}) {
                unsigned* memory = allocate(bytes, stream);
                CHECK_EQ(reinterpret_cast<uintptr_t>(memory) % 256, 0);
                stamps.use(stream, memory, bytes, ++count);
                HIP(hipFreeAsync(memory, stream));
            }
        }
        stamps.check(count);
        CHECK_EQ(default_pool().used(), 0);
    });
}

CASE(are_on_by_default, abi) { CHECK_EQ(device_attribute(hipDeviceAttributeMemoryPoolsSupported), 1); }

// Programs that ask then take another path. Those that do not ask go on working.
CASE(can_be_turned_off) {
    in_child_with({"HIP_MEM_POOL_SUPPORT=0"}, [] {
        CHECK_EQ(device_attribute(hipDeviceAttributeMemoryPoolsSupported), 0);
#if SINCE_HIP(6, 0)
        hipDeviceProp_t device;
        HIP(hipGetDeviceProperties(&device, 0));
        CHECK_EQ(device.memoryPoolsSupported, 0);
        CHECK_EQ(device.memoryPoolSupportedHandleTypes, 0);
#endif
        const Stream stream;
        const Stamps stamps;
        const Pool pool;
        unsigned* memory;
        HIP(hipMallocFromPoolAsync(&memory, MiB, pool, stream));
        stamps.use(stream, memory, MiB, 1);
        HIP(hipFreeAsync(memory, stream));
        stamps.check(1);
    });
}

CASE(defaults) {
    const PoolView pool = default_pool();
    CHECK_EQ(current_pool(), pool);
    for (hipMemPoolAttr policy : kPolicies) {
        int value[2] = {-1, -1};
        HIP(hipMemPoolGetAttribute(pool, policy, value));
        CHECK_EQ(value[0], 1);
        CHECK_EQ(value[1], -1);
        pool.set(policy, 0);
        CHECK_EQ(pool.get(policy), 0);
        pool.set(policy, 7);
        CHECK_EQ(pool.get(policy), 1);
    }
    CHECK_EQ(pool.get(hipMemPoolAttrReleaseThreshold), 0);
    CHECK_EQ(pool.used() + pool.used_high() + pool.reserved() + pool.reserved_high(), 0);
    pool.keep(kKeepAll);
    CHECK_EQ(pool.get(hipMemPoolAttrReleaseThreshold), kKeepAll);
}

CASE(current_pool_serves_until_it_is_destroyed) {
    const Stream stream;
    Pool pool;
    HIP(hipDeviceSetMemPool(0, pool));
    CHECK_EQ(current_pool(), pool);
    void* memory = allocate(MiB, stream);
    CHECK_EQ(pool.used(), MiB);
    CHECK_EQ(default_pool().used(), 0);
    HIP(hipFreeAsync(memory, stream));
    HIP(hipStreamSynchronize(stream));
    pool.destroy();
    CHECK_EQ(current_pool(), default_pool());
    memory = allocate(MiB, stream);
    CHECK_EQ(default_pool().used(), MiB);
    HIP(hipFreeAsync(memory, stream));
}

CASE(accounts_follow_the_program) {
    both_ways([] {
        const Stream stream;
        const Pool pool;
        void *small = pool.allocate(MiB, stream), *big = pool.allocate(kBig, stream);
        const uint64_t reserved = pool.reserved();
        CHECK(reserved >= kBig + MiB);
        CHECK_EQ(pool.used(), kBig + MiB);
        HIP(hipFreeAsync(big, stream));
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(pool.used(), MiB);
        CHECK_EQ(pool.reserved(), reserved);
        HIP(hipFreeAsync(small, stream));
        HIP(hipStreamSynchronize(stream));
        HIP(hipMemPoolTrimTo(pool, 0));
        CHECK_EQ(pool.used() + pool.reserved(), 0);
        CHECK_EQ(pool.used_high(), kBig + MiB);
        CHECK_EQ(pool.reserved_high(), reserved);
    });
}

CASE(high_marks_are_reset) {
    const Stream stream;
    const Pool pool;
    HIP(hipFreeAsync(pool.allocate(kBig, stream), stream));
    HIP(hipStreamSynchronize(stream));
    HIP(hipMemPoolTrimTo(pool, 0));
    pool.set(hipMemPoolAttrUsedMemHigh, 0);
    pool.set(hipMemPoolAttrReservedMemHigh, 0);
    CHECK_EQ(pool.used_high() + pool.reserved_high(), 0);
    void* memory = pool.allocate(MiB, stream);
    CHECK_EQ(pool.used_high(), MiB);
    CHECK_EQ(pool.reserved_high(), pool.reserved());
    HIP(hipFreeAsync(memory, stream));
}

CASE(small_allocations_share_a_block) {
    both_ways([] {
        const Stream stream;
        const Pool pool;
        const size_t before = free_bytes();
        std::vector<unsigned*> all = tabulate(2000, [&](unsigned) { return pool.allocate(512, stream); });
        CHECK(before - free_bytes() <= pool.reserved() + 2 * MiB);
        std::sort(all.begin(), all.end());
        unsigned neighbours = 0;
        for (size_t i = 1; i < all.size(); ++i) {
            CHECK(!overlap(all[i - 1], 512, all[i], 512));
            neighbours += overlap(all[i - 1], 513, all[i], 512);
        }
        CHECK(neighbours > 1900);
        for (unsigned* memory : all) {
            HIP(hipFreeAsync(memory, stream));
        }
    });
}

CASE(a_block_is_split_and_joined_again) {
    both_ways([] {
        const Stream stream;
        const Stamps stamps;
        const Pool pool;
        HIP(hipFreeAsync(pool.allocate(kBig, stream), stream));
        const uint64_t reserved = pool.reserved();
        const auto parts = tabulate(8, [&](unsigned) { return pool.allocate(kBig / 8, stream); });
        for (unsigned i : {1, 5, 3, 0, 7, 2, 6, 4}) {
            stamps.use(stream, parts[i], kBig / 8, i);
            HIP(hipFreeAsync(parts[i], stream));
        }
        unsigned* whole = pool.allocate(kBig, stream);
        stamps.use(stream, whole, kBig, 9);
        HIP(hipFreeAsync(whole, stream));
        stamps.check(9);
        CHECK_EQ(pool.reserved_high(), reserved);
    });
}

// Every other part is freed, so no hole can hold what is asked for next.
CASE(virtual_memory_joins_scattered_holes, since_6_4) {
    in_child_with({"ROSEHIP_POOL_MEMORY=virtual"}, [] {
        constexpr size_t kPart = 32 * MiB;
        const Stream stream;
        const Stamps stamps;
        const Pool pool;
        const auto parts = tabulate(6, [&](unsigned) { return pool.allocate(kPart, stream); });
        for (unsigned i = 0; i < 6; ++i) {
            stamps.write(stream, parts[i], kPart, i);
        }
        const uint64_t reserved = pool.reserved();
        for (unsigned i : {0, 2, 4}) {
            HIP(hipFreeAsync(parts[i], stream));
        }
        HIP(hipStreamSynchronize(stream));
        unsigned* joined = pool.allocate(3 * kPart, stream);
        CHECK_EQ(pool.reserved_high(), reserved);
        stamps.use(stream, joined, 3 * kPart, 9);
        for (unsigned i : {1, 3, 5}) {
            stamps.expect(stream, parts[i], kPart, i);
            HIP(hipFreeAsync(parts[i], stream));
        }
        HIP(hipFreeAsync(joined, stream));
        stamps.check(4);
    });
}

CASE(nothing_is_taken_from_under_work_in_flight) {
    both_ways([] {
        const Stream held(hipStreamNonBlocking), other(hipStreamNonBlocking);
        const Stamps stamps;
        const Pool pool;
        pool.keep(0);
        unsigned *first = pool.allocate(kBig, held), *second = pool.allocate(MiB, held);
        stamps.write(held, first, kBig, 1);
        Gate gate(held);
        stamps.expect(held, first, kBig, 1);
        HIP(hipFreeAsync(first, held));
        gate.open_soon(3 * kPause);
        HIP(hipMemPoolTrimTo(pool, 0));
        HIP(hipStreamSynchronize(other));
        for (hipStream_t stream : {hipStream_t(other), hipStream_t(held)}) {
            unsigned* larger = pool.allocate(kBig + 8 * MiB, stream);
            stamps.use(stream, larger, kBig + 8 * MiB, 2);
            HIP(hipFreeAsync(larger, stream));
        }
        HIP(hipFreeAsync(second, held));
        stamps.check(3);
    });
}

// Leaves the pool with three idle blocks.
inline void take_and_free_three(PoolView pool, hipStream_t stream) {
    for (unsigned* memory : tabulate(3, [&](unsigned) { return pool.allocate(kBig, stream); })) {
        HIP(hipFreeAsync(memory, stream));
    }
}

CASE(trimming) {
    both_ways([] {
        const Stream stream;
        const Stamps stamps;
        const Pool pool;
        unsigned* kept = pool.allocate(kBig, stream);
        stamps.write(stream, kept, kBig, 3);
        take_and_free_three(pool, stream);
        HIP(hipStreamSynchronize(stream));
        const size_t before = free_bytes(), reserved = pool.reserved();
        HIP(hipMemPoolTrimTo(pool, SIZE_MAX));
        CHECK_EQ(pool.reserved(), reserved);
        HIP(hipMemPoolTrimTo(pool, 3 * kBig));
        CHECK(pool.reserved() >= 3 * kBig && pool.reserved() < 4 * kBig);
        HIP(hipMemPoolTrimTo(pool, 0));
        CHECK(pool.reserved() >= kBig && pool.reserved() < 2 * kBig);
        CHECK(free_bytes() > before + 2 * kBig);
        stamps.expect(stream, kept, kBig, 3);
        HIP(hipFreeAsync(kept, stream));
        stamps.check(1);
    });
}

inline void check_release_at(const std::function<void(hipStream_t)>& synchronise) {
    both_ways([&] {
        const Stream stream(hipStreamNonBlocking);
        const Pool pool;
        const auto reserved_with = [&](uint64_t threshold) {
            pool.keep(threshold);
            take_and_free_three(pool, stream);
            do_nothing<<<1, 1, 0, stream>>>();
            synchronise(stream);
            return pool.reserved();
        };
        CHECK(reserved_with(kKeepAll) >= 3 * kBig);
        const uint64_t some = reserved_with(2 * kBig);
        CHECK(some >= kBig && some <= 2 * kBig);
        CHECK_EQ(reserved_with(0), 0);
    });
}

CASE(threshold_applies_when_a_stream_is_synchronised) {
    check_release_at([](hipStream_t stream) { HIP(hipStreamSynchronize(stream)); });
}

CASE(threshold_applies_when_an_event_is_synchronised) {
    check_release_at([](hipStream_t stream) {
        const Event event;
        HIP(hipEventRecord(event, stream));
        HIP(hipEventSynchronize(event));
    });
}

CASE(threshold_applies_when_the_device_is_synchronised) {
    check_release_at([](hipStream_t) { HIP(hipDeviceSynchronize()); });
}

// The free is on another stream than the copies, and ordered after them.
CASE(memory_keeps_its_data) {
    both_ways([] {
        constexpr size_t kWords = 16 * KiB;
        const Stream copying(hipStreamNonBlocking), freeing(hipStreamNonBlocking);
        const Event copied;
        const Pinned<unsigned> in(kWords), out(kWords);
        for (int round = 1; round <= setting_or("TEST_POOL_ROUNDS", 100); ++round) {
            const size_t words = kWords >> round % 4;
            std::fill_n(in.get(), words, round);
            void* memory = allocate(4 * words, copying);
            HIP(hipMemcpyAsync(memory, in, 4 * words, hipMemcpyHostToDevice, copying));
            HIP(hipMemcpyAsync(out, memory, 4 * words, hipMemcpyDeviceToHost, copying));
            order_streams(copying, freeing, copied);
            HIP(hipFreeAsync(memory, freeing));
            HIP(hipStreamSynchronize(round % 3 ? copying : freeing));
            REQUIRE(std::equal(in.get(), in.get() + words, out.get()));
        }
    });
}

CASE(pointer_queries_see_the_allocation_and_not_the_block) {
    both_ways([] {
        const Stream stream;
        unsigned *first = allocate(1024, stream), *second = allocate(1024, stream);
        void* base = nullptr;
        size_t bytes = 0;
        HIP(hipMemGetAddressRange(&base, &bytes, second + 100));
        CHECK_EQ(base, second);
        CHECK_EQ(bytes, 1024);
        hipPointerAttribute_t attributes;
        HIP(hipPointerGetAttributes(&attributes, first));
        CHECK_EQ(attributes.devicePointer, first);
        CHECK_EQ(attributes.device, 0);
        CHECK_INVALID(hipMemsetAsync(first, 0, 1025, stream));
        HIP(hipFreeAsync(first, stream));
        HIP(hipFreeAsync(second, stream));
    });
}

CASE(plain_free_of_pool_memory_waits_before_hip_7, abi) {
    const Stream stream(hipStreamNonBlocking);
    const Pool pool;
    void* memory = pool.allocate(MiB, stream);
    Gate gate(stream);
    if (kAbi < 7) {
        gate.open_soon();
    }
    HIP(hipFree(memory));
    CHECK_EQ(gate.is_open(), kAbi < 7);
    CHECK_EQ(pool.used(), 0);
}

// Whether or not it waits, the memory must not go to somebody else while the kernel needs it.
CASE(plain_free_does_not_pull_memory_from_a_kernel) {
    const Stream held(hipStreamNonBlocking), other(hipStreamNonBlocking);
    const Stamps stamps;
    const Pool pool;
    unsigned* first = pool.allocate(MiB, held);
    stamps.write(held, first, MiB, 1);
    HIP(hipStreamSynchronize(held));
    Gate gate(held);
    stamps.expect(held, first, MiB, 1);
    gate.open_soon();
    HIP(hipFree(first));
    unsigned* second = pool.allocate(MiB, other);
    stamps.use(other, second, MiB, 2);
    HIP(hipFreeAsync(second, other));
    stamps.check(2);
}

CASE(ordinary_memory_is_freed_in_stream_order) {
    const Stream stream(hipStreamNonBlocking);
    const Stamps stamps;
    unsigned* memory = nullptr;
    HIP(hipMalloc(&memory, kBig));
    Gate gate(stream);
    stamps.use(stream, memory, kBig, 1);
    const size_t before = free_bytes();
    gate.open_soon();
    HIP(hipFreeAsync(memory, stream));
    stamps.check(1);
    CHECK(free_bytes() > before + kBig / 2);
    CHECK_INVALID(hipFree(memory));
}

CASE(destroyed_pool_lasts_until_its_memory_is_freed) {
    both_ways([] {
        const Stream stream(hipStreamNonBlocking);
        const Stamps stamps;
        Pool pool;
        unsigned *pending = pool.allocate(kBig, stream), *live = pool.allocate(kBig, stream);
        Gate gate(stream);
        const size_t before = free_bytes();
        stamps.use(stream, pending, kBig, 1);
        HIP(hipFreeAsync(pending, stream));
        gate.open_soon();
        pool.destroy();
        stamps.use(stream, live, kBig, 2);
        HIP(hipFreeAsync(live, stream));
        stamps.check(2);
        CHECK(free_bytes() > before + kBig * 3 / 2);
    });
}

CASE(threads_create_use_and_destroy_pools) {
    both_ways([] {
        const Stamps stamps;
        const Pool shared;
        on_threads(4, [&](unsigned thread) {
            for (unsigned round = 0; round < 10; ++round) {
                const Stream stream(hipStreamNonBlocking);
                const Pool own;
                own.keep(round % 2 ? 0 : kKeepAll);
                for (PoolView pool : {PoolView(own), PoolView(shared), default_pool()}) {
                    const size_t bytes = (1 + round) * 20 * KiB;
                    unsigned* memory = pool.allocate(bytes, stream);
                    stamps.use(stream, memory, bytes, thread * 100 + round);
                    HIP(hipFreeAsync(memory, stream));
                }
                HIP(thread == 0 ? hipDeviceSynchronize() : thread == 1 ? hipMemPoolTrimTo(shared, 0) : hipStreamSynchronize(stream));
            }
        });
        stamps.check(4 * 10 * 3);
        CHECK_EQ(shared.used() + default_pool().used(), 0);
    });
}

CASE(reset_gives_everything_back) {
    both_ways([] {
        check_that_kernels_run();
        const size_t before = free_bytes();
        const hipMemPoolProps wanted = properties();
        hipMemPool_t created;
        hipStream_t stream;
        HIP(hipStreamCreate(&stream));
        HIP(hipMemPoolCreate(&created, &wanted));
        HIP(hipDeviceSetMemPool(0, created));
        for (PoolView pool : {default_pool(), PoolView(created)}) {
            pool.keep(kKeepAll);
            pool.allocate(kBig, stream);
            HIP(hipFreeAsync(pool.allocate(kBig, stream), stream));
        }
        HIP(hipDeviceReset());
        CHECK(free_bytes() + kBig / 2 > before);
        CHECK_EQ(current_pool(), default_pool());
        CHECK_EQ(default_pool().get(hipMemPoolAttrReleaseThreshold), 0);
        CHECK_EQ(default_pool().used() + default_pool().reserved(), 0);
        check_that_it_serves(default_pool());
    });
}

CASE(nothing_to_allocate_or_free, abi) {
    const Stream stream;
    void *first = &first, *second = &second;
    constexpr hipError_t kCode = kHip52 ? hipErrorInvalidValue : hipSuccess;
    CHECK_CODE(hipMallocAsync(&first, 0, stream), kCode);
    CHECK_CODE(hipMallocFromPoolAsync(&second, 0, default_pool(), stream), kCode);
    CHECK(kHip52 || (!first && !second));
    CHECK_CODE(hipFreeAsync(nullptr, stream), by_abi(hipErrorInvalidValue, hipErrorInvalidValue, hipSuccess));
}

CASE(bad_allocations) {
    both_ways([] {
        require_pools();
        const Stream stream;
        const Pool pool;
        void* memory;
        CHECK_INVALID(hipMallocAsync(nullptr, 8, stream));
        CHECK_INVALID(hipMallocFromPoolAsync(nullptr, 8, pool, stream));
        CHECK_INVALID(hipMallocFromPoolAsync(&memory, 8, nullptr, stream));
        for (size_t bytes : {size_t(1) << 50, SIZE_MAX / 2 + 1, SIZE_MAX - 2 * MiB, SIZE_MAX}) {
            memory = &memory;
            CHECK_CODE(hipMallocFromPoolAsync(&memory, bytes, pool, stream), hipErrorOutOfMemory);
            CHECK_EQ(memory, nullptr);
        }
        CHECK_EQ(pool.used_high() + pool.reserved(), 0);
        check_that_it_serves(pool);
    });
}

CASE(bad_frees_change_nothing) {
    const Stream stream;
    const Pool pool;
    unsigned *kept = pool.allocate(KiB, stream), *freed = pool.allocate(KiB, stream), foreign = 0;
    HIP(hipFreeAsync(freed, stream));
    for (unsigned* pointer : {freed, kept + 64, &foreign}) {
        CHECK_INVALID(hipFreeAsync(pointer, stream));
        CHECK_INVALID(hipFree(pointer));
    }
    CHECK_EQ(pool.used(), KiB);
    HIP(hipFree(kept));
    CHECK_INVALID(hipFree(kept));
}

CASE(stale_stream) {
    const Stream stream;
    void *kept = allocate(KiB, stream), *memory;
    const hipStream_t stale = Stream();
    CHECK(hipMallocAsync(&memory, 8, stale) != hipSuccess);
    CHECK(hipFreeAsync(kept, stale) != hipSuccess);
    CHECK_EQ(default_pool().used(), KiB);
    HIP(hipFreeAsync(kept, stream));
}

CASE(stale_pool) {
    const Stream stream;
    const hipMemPool_t stale = Pool();
    const Pool successor;
    void* memory;
    uint64_t value;
    CHECK_INVALID(hipMallocFromPoolAsync(&memory, 8, stale, stream));
    CHECK_INVALID(hipMemPoolGetAttribute(stale, hipMemPoolAttrUsedMemCurrent, &value));
    CHECK_INVALID(hipMemPoolTrimTo(stale, 0));
    CHECK_INVALID(hipDeviceSetMemPool(0, stale));
    CHECK_INVALID(hipMemPoolDestroy(stale));
    check_that_it_serves(successor);
}

CASE(bad_pools) {
    const auto create = [](auto change) {
        hipMemPoolProps wanted = properties();
        change(wanted);
        hipMemPool_t pool;
        return hipMemPoolCreate(&pool, &wanted);
    };
    const hipMemPoolProps good = properties();
    hipMemPool_t pool;
    CHECK_INVALID(hipMemPoolCreate(nullptr, &good));
    CHECK_INVALID(hipMemPoolCreate(&pool, nullptr));
    CHECK_CODE(create([](auto& wanted) { wanted.allocType = hipMemAllocationTypeInvalid; }),
               kHip52 ? hipSuccess : hipErrorInvalidValue);
    CHECK_INVALID(create([](auto& wanted) { wanted.location.type = hipMemLocationTypeInvalid; }));
    CHECK_INVALID(create([](auto& wanted) { wanted.location.id = -1; }));
    CHECK_INVALID(create([](auto& wanted) { wanted.location.id = 99; }));
    CHECK_INVALID(hipMemPoolDestroy(nullptr));
    CHECK_INVALID(hipMemPoolDestroy(default_pool()));
    CHECK_INVALID(hipMemPoolTrimTo(nullptr, 0));
    check_that_it_serves(default_pool());
}

CASE(bad_devices, abi) {
    hipMemPool_t pool;
    CHECK_INVALID(hipDeviceGetDefaultMemPool(nullptr, 0));
    CHECK_INVALID(hipDeviceGetMemPool(nullptr, 0));
    CHECK_INVALID(hipDeviceSetMemPool(0, nullptr));
    for (int device : {-1, 99}) {
        CHECK_CODE(hipDeviceGetDefaultMemPool(&pool, device), kHip52 ? hipErrorInvalidValue : hipErrorInvalidDevice);
        CHECK_INVALID(hipDeviceGetMemPool(&pool, device));
        CHECK_INVALID(hipDeviceSetMemPool(device, default_pool()));
    }
}

CASE(bad_attributes) {
    const Pool pool;
    uint64_t value = 0;
    for (const auto call : {hipMemPoolGetAttribute, hipMemPoolSetAttribute}) {
        CHECK_INVALID(call(nullptr, kOpportunistic, &value));
        CHECK_INVALID(call(pool, kOpportunistic, nullptr));
        CHECK_INVALID(call(pool, hipMemPoolAttr(0), &value));
        CHECK_INVALID(call(pool, hipMemPoolAttr(9), &value));
    }
    CHECK_INVALID(pool.try_set(hipMemPoolAttrUsedMemCurrent, 0));
    CHECK_INVALID(pool.try_set(hipMemPoolAttrReservedMemCurrent, 0));
    CHECK_INVALID(pool.try_set(hipMemPoolAttrUsedMemHigh, 1));
    CHECK_INVALID(pool.try_set(hipMemPoolAttrReservedMemHigh, 1));
}

#if SINCE_HIP(6, 4)
CASE(greatest_size, since_6_4) {
    both_ways([] {
        const Stream stream;
        const Pool pool(at_most(kBig));
        void* refused;
        CHECK_CODE(hipMallocFromPoolAsync(&refused, kBig + 1, pool, stream), hipErrorOutOfMemory);
        void* first = pool.allocate(40 * MiB, stream);
        CHECK_CODE(hipMallocFromPoolAsync(&refused, 40 * MiB, pool, stream), hipErrorOutOfMemory);
        HIP(hipFreeAsync(first, stream));
        HIP(hipStreamSynchronize(stream));
        check_that_it_serves(pool, kBig);
        CHECK_EQ(pool.reserved_high(), kBig);
    });
}
#endif

} // namespace pools::calls
