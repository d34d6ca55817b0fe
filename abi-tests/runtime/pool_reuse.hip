// When a pool gives freed memory to the next allocation: stream order, and the three policies.
#include <hip/hip_ext.h>

#include "pools.h"

namespace pools::reuse {

// A block that was freed on `freeing` behind a closed gate, where a kernel has yet to read it.
class PendingFree {
  public:
    explicit PendingFree(std::initializer_list<hipMemPoolAttr> policies, const hipMemPoolProps& wanted = properties())
        : pool(wanted) {
        pool.allow_only(policies);
        block_ = pool.allocate(kBig, freeing);
        stamps_.write(freeing, block_, kBig, 1);
        HIP(hipStreamSynchronize(freeing));
        gate = std::make_unique<Gate>(freeing);
        HIP(hipEventRecord(before, freeing));
        stamps_.expect(freeing, block_, kBig, 1);
        HIP(hipFreeAsync(block_, freeing));
        HIP(hipEventRecord(after, freeing));
    }

    // Allocates as much again and uses it. Then opens the gate, and checks that no data was harmed.
    bool is_reused_by(hipStream_t stream) {
        const uint64_t reserved = pool.reserved();
        unsigned* next = pool.allocate(kBig, stream);
        const bool is_reused = overlap(next, kBig, block_, kBig);
        CHECK_EQ(pool.reserved() == reserved, is_reused);
        stamps_.use(stream, next, kBig, 2);
        if (!gate->is_open()) {
            pause_briefly();
            gate->open();
        }
        HIP(hipFreeAsync(next, stream));
        stamps_.check(2);
        return is_reused;
    }

    const Stream freeing{hipStreamNonBlocking}, other{hipStreamNonBlocking};
    const Event before, after;
    const Pool pool;

  private:
    const Stamps stamps_;
    unsigned* block_;

  public:
    std::unique_ptr<Gate> gate;
};

CASE(same_stream_needs_no_policy, sample) {
    both_ways([] {
        PendingFree block({});
        CHECK(block.is_reused_by(block.freeing));
    });
}

CASE(unrelated_stream_gets_new_memory) {
    both_ways([] {
        PendingFree block({kFollowEvents, kOpportunistic, kInternal});
        CHECK(!block.is_reused_by(block.other));
    });
}

inline bool is_reused_after_an_event(std::initializer_list<hipMemPoolAttr> policies) {
    PendingFree block(policies);
    HIP(hipStreamWaitEvent(block.other, block.after, 0));
    return block.is_reused_by(block.other);
}

CASE(events_are_followed) {
    both_ways([] { CHECK(is_reused_after_an_event({kFollowEvents})); });
}

CASE(events_are_not_followed_without_the_policy) {
    both_ways([] { CHECK(!is_reused_after_an_event({kOpportunistic, kInternal})); });
}

CASE(events_are_followed_through_a_third_stream) {
    both_ways([] {
        const Stream middle(hipStreamNonBlocking);
        const Event relay;
        PendingFree block({kFollowEvents});
        HIP(hipStreamWaitEvent(middle, block.after, 0));
        order_streams(middle, block.other, relay);
        CHECK(block.is_reused_by(block.other));
    });
}

CASE(event_from_before_the_free_does_not_count) {
    both_ways([] {
        PendingFree block({kFollowEvents});
        HIP(hipStreamWaitEvent(block.other, block.before, 0));
        CHECK(!block.is_reused_by(block.other));
    });
}

CASE(recording_an_event_again_does_not_move_an_earlier_wait) {
    both_ways([] {
        PendingFree block({kFollowEvents});
        HIP(hipStreamWaitEvent(block.other, block.before, 0));
        HIP(hipEventRecord(block.before, block.freeing));
        CHECK(!block.is_reused_by(block.other));
    });
}

CASE(event_that_a_graph_records_again_forgets_the_free) {
    const Stream third(hipStreamNonBlocking);
    PendingFree block({kFollowEvents});
    graphs::Graph graph;
    graph.record(block.after);
    const graphs::Exec exec(graph);
    exec.launch(third);
    HIP(hipStreamWaitEvent(block.other, block.after, 0));
    CHECK(!block.is_reused_by(block.other));
}

CASE(event_that_a_launch_records_again_forgets_the_free) {
    const Stream third(hipStreamNonBlocking);
    const graphs::RampKernel ramp;
    const Pinned<unsigned> output;
    unsigned* address = output;
    char scale = 1;
    short offset = 0;
    void* arguments[] = {&scale, &address, &offset};
    PendingFree block({kFollowEvents});
    HIP(hipExtModuleLaunchKernel(ramp.function(), 1, 1, 1, 1, 1, 1, 4, third, arguments, nullptr, nullptr, block.after));
    HIP(hipStreamWaitEvent(block.other, block.after, 0));
    CHECK(!block.is_reused_by(block.other));
}

CASE(finished_free_is_an_opportunity) {
    both_ways([] {
        PendingFree block({kOpportunistic});
        block.gate->open();
        wait_until([&] { return hipStreamQuery(block.freeing) == hipSuccess; });
        CHECK(block.is_reused_by(block.other));
    });
}

// Nobody has asked the GPU about the free. A busy machine may answer late, so there are several tries.
CASE(old_free_is_an_opportunity_for_the_first_allocation) {
    const auto is_reused = [] {
        PendingFree block({kOpportunistic});
        unsigned* memory = block.pool.allocate(kBig, block.freeing);
        block.gate->open();
        store_value<<<1, 1, 0, block.freeing>>>(memory, 1);
        HIP(hipFreeAsync(memory, block.freeing));
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        return block.is_reused_by(block.other);
    };
    int tries = 0;
    while (!is_reused()) {
        REQUIRE(++tries < 20);
    }
}

// The program learns from memory that the work is over, so no call has told it so.
CASE(opportunities_are_not_taken_without_the_policy) {
    both_ways([] {
        const Pinned<unsigned> is_over;
        PendingFree block({kFollowEvents, kInternal});
        store_value<<<1, 1, 0, block.freeing>>>(is_over, 1);
        block.gate->open();
        wait_until([&] { return is_over.load(); });
        pause_briefly();
        CHECK(!block.is_reused_by(block.other));
    });
}

CASE(synchronised_free_needs_no_policy) {
    both_ways([] {
        PendingFree block({});
        block.gate->open();
        HIP(hipStreamSynchronize(block.freeing));
        CHECK(block.is_reused_by(block.other));
    });
}

#if SINCE_HIP(6, 4)
CASE(pool_at_its_greatest_size_adds_a_dependency, since_6_4) {
    both_ways([] {
        PendingFree block({kInternal}, at_most(kBig));
        CHECK(block.is_reused_by(block.other));
    });
}

CASE(threads_compete_for_a_pool_that_cannot_grow, since_6_4) {
    both_ways([] {
        const Stamps stamps;
        const Pool pool(at_most(8 * MiB));
        std::atomic<unsigned> served{0};
        on_threads(4, [&](unsigned thread) {
            const Stream stream(hipStreamNonBlocking);
            Random random(thread);
            for (unsigned round = 0; round < 100; ++round) {
                const size_t bytes = (1 + random.below(12)) * 256 * KiB;
                unsigned* memory;
                const hipError_t code = hipMallocFromPoolAsync(&memory, bytes, pool, stream);
                if (code != hipErrorOutOfMemory) {
                    HIP(code);
                    stamps.use(stream, memory, bytes, ++served);
                    HIP(hipFreeAsync(memory, stream));
                }
            }
        });
        stamps.check(served);
        CHECK(served > 0 && pool.reserved_high() <= 8 * MiB);
    });
}

CASE(no_dependency_is_added_without_the_policy, since_6_4) {
    both_ways([] {
        PendingFree block({kFollowEvents, kOpportunistic}, at_most(kBig));
        void* refused;
        CHECK_CODE(hipMallocFromPoolAsync(&refused, kBig, block.pool, block.other), hipErrorOutOfMemory);
        CHECK(block.is_reused_by(block.freeing));
    });
}
#endif

CASE(pool_on_a_full_device_adds_a_dependency) {
    both_ways({"ROSEHIP_VRAM=120M", "ROSEHIP_MEMORY_LIMIT=120M"}, [] {
        PendingFree block({kInternal});
        CHECK(block.is_reused_by(block.other));
    });
}

// A new stream may get the place of the old one, but not its right to the memory.
CASE(stream_is_destroyed_with_a_free_pending) {
    both_ways([] {
        const Stamps stamps;
        const Pool pool;
        auto doomed = std::make_unique<Stream>(hipStreamNonBlocking);
        unsigned* first = pool.allocate(kBig, *doomed);
        stamps.write(*doomed, first, kBig, 1);
        HIP(hipStreamSynchronize(*doomed));
        Gate gate(*doomed);
        stamps.expect(*doomed, first, kBig, 1);
        HIP(hipFreeAsync(first, *doomed));
        gate.open_soon(2 * kPause);
        doomed.reset();

        const Stream successor(hipStreamNonBlocking);
        unsigned* second = pool.allocate(kBig, successor);
        stamps.use(successor, second, kBig, 2);
        stamps.check(2);
        void* third = pool.allocate(kBig, successor);
        CHECK(pool.reserved_high() < 3 * kBig);
        HIP(hipFreeAsync(second, successor));
        HIP(hipFreeAsync(third, successor));
        HIP(hipStreamSynchronize(successor));
        HIP(hipMemPoolTrimTo(pool, 0));
        CHECK_EQ(pool.reserved(), 0);
    });
}

CASE(new_stream_does_not_inherit_the_waits_of_a_destroyed_one) {
    both_ways([] {
        PendingFree block({kFollowEvents});
        block.gate->open_soon(3 * kPause);
        HIP(hipStreamWaitEvent(Stream(hipStreamNonBlocking), block.after, 0));
        // Either answer may be right, since a destruction may wait. The data must be unharmed.
        block.is_reused_by(Stream(hipStreamNonBlocking));
    });
}

CASE(free_behind_a_callback_is_still_pending) {
    both_ways([] {
        const Stream held(hipStreamNonBlocking), other(hipStreamNonBlocking);
        const Pool pool;
        std::atomic<bool> may_return{false};
        void* first = pool.allocate(kBig, held);
        enqueue_on_host(held, [&] { wait_until([&] { return may_return.load(); }); });
        HIP(hipMemsetAsync(first, 1, KiB, held));
        HIP(hipFreeAsync(first, held));
        pause_briefly();
        void* second = pool.allocate(kBig, other);
        CHECK(!overlap(first, kBig, second, kBig));
        may_return = true;
        HIP(hipFreeAsync(second, other));
        HIP(hipDeviceSynchronize());
    });
}

} // namespace pools::reuse
