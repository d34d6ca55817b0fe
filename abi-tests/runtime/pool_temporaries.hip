// Buffers that are allocated and freed again and again, of which a runtime may keep no full record.
#include "pools.h"

namespace pools::temporaries {

// A buffer of the default pool that has been allocated and freed a few times, and is now allocated.
struct Temporary {
    Temporary() {
        pool.keep(kKeepAll);
        for (int turn = 0; turn < 3; ++turn) {
            HIP(hipFreeAsync(allocate(kBytes, stream), stream));
        }
        memory = allocate(kBytes, stream);
    }

    static constexpr size_t kBytes = 5000;
    const PoolView pool = default_pool();
    const Stream stream{hipStreamNonBlocking};
    unsigned* memory;
};

CASE(are_known_while_they_live) {
    Temporary t;
    void* base = nullptr;
    size_t bytes = 0;
    HIP(hipMemGetAddressRange(&base, &bytes, t.memory + 9));
    CHECK_EQ(base, static_cast<void*>(t.memory));
    CHECK_EQ(bytes, t.kBytes);
    HIP(hipFreeAsync(t.memory, t.stream));
    CHECK_EQ(t.pool.used(), 0);
}

CASE(are_unknown_once_freed) {
    Temporary t;
    HIP(hipFreeAsync(t.memory, t.stream));
    CHECK_CODE(hipFreeAsync(t.memory, t.stream), hipErrorInvalidValue);
    CHECK_CODE(hipMemsetAsync(t.memory, 0, 4, t.stream), hipErrorInvalidValue);
    CHECK_EQ(t.pool.used(), 0);
}

CASE(go_to_another_stream_only_behind_their_work) {
    Temporary t;
    const Stream other(hipStreamNonBlocking);
    const Stamps stamps(4);
    t.pool.allow_only({kFollowEvents, kOpportunistic});
    stamps.write(t.stream, t.memory, t.kBytes, 1);
    Gate gate(t.stream);
    stamps.expect(t.stream, t.memory, t.kBytes, 1);
    HIP(hipFreeAsync(t.memory, t.stream));
    unsigned* early = allocate(t.kBytes, other);
    CHECK(!overlap(early, t.kBytes, t.memory, t.kBytes));

    const Event freed;
    HIP(hipEventRecord(freed, t.stream));
    HIP(hipStreamWaitEvent(other, freed, 0));
    unsigned* late = allocate(t.kBytes, other);
    CHECK_EQ(late, t.memory);
    stamps.use(other, late, t.kBytes, 2);
    gate.open();
    stamps.check(2);
}

CASE(many_at_once_stay_apart_and_are_counted) {
    Temporary t;
    const Stamps stamps(4);
    constexpr unsigned kMost = 12;
    for (unsigned count = 1; count <= kMost; ++count) {
        std::vector<unsigned*> all;
        while (all.size() < count) {
            all.push_back(allocate(t.kBytes, t.stream));
            stamps.write(t.stream, all.back(), t.kBytes, all.size());
        }
        for (; !all.empty(); all.pop_back()) {
            stamps.expect(t.stream, all.back(), t.kBytes, all.size());
            HIP(hipFreeAsync(all.back(), t.stream));
        }
    }
    stamps.check(kMost * (kMost + 1) / 2);
    CHECK_EQ(t.pool.used(), t.kBytes);
    CHECK_EQ(t.pool.used_high(), (kMost + 1) * t.kBytes);
}

CASE(follow_the_choice_of_a_pool) {
    Temporary t;
    HIP(hipFreeAsync(t.memory, t.stream));
    const Pool chosen;
    HIP(hipDeviceSetMemPool(0, chosen));
    unsigned* memory = allocate(t.kBytes, t.stream);
    CHECK_EQ(chosen.used(), t.kBytes);
    CHECK_EQ(t.pool.used(), 0);
    HIP(hipFreeAsync(memory, t.stream));
}

} // namespace pools::temporaries
