// Streams, and their order against the null stream.
#include <deque>
#include <optional>

#include "graphs.h"

CASE(flags_and_priorities, abi) {
    for (unsigned flags : {hipStreamDefault, hipStreamNonBlocking}) {
        unsigned reported = ~0u;
        HIP(hipStreamGetFlags(Stream(flags), &reported));
        CHECK_EQ(reported, flags);
    }
    int least = 0, greatest = 0;
    HIP(hipDeviceGetStreamPriorityRange(&least, &greatest));
    CHECK(least == 1 && greatest == -1);
    for (int priority : {-50, -1, 0, 1, 50}) {
        hipStream_t stream;
        int reported = 99;
        HIP(hipStreamCreateWithPriority(&stream, hipStreamDefault, priority));
        HIP(hipStreamGetPriority(stream, &reported));
        CHECK_EQ(reported, std::clamp(priority, greatest, least));
        HIP(hipStreamDestroy(stream));
    }
}

CASE(bad_stream_arguments, abi) {
    hipStream_t stream;
    CHECK_CODE(hipStreamCreate(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipStreamCreateWithFlags(&stream, 0x40), hipErrorInvalidValue);
    CHECK_CODE(hipStreamCreateWithPriority(&stream, 0x40, 0), hipErrorInvalidValue);
    CHECK_CODE(hipStreamGetFlags(Stream(), nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipStreamGetPriority(Stream(), nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipStreamDestroy(nullptr), hipErrorInvalidHandle);
    CHECK_CODE(hipStreamDestroy(hipStreamPerThread), hipErrorInvalidHandle);
}

CASE(query_follows_the_work, sample) {
    Stream stream;
    Pinned<unsigned> cell;
    CHECK_CODE(hipStreamQuery(stream), hipSuccess);
    CHECK_CODE(hipStreamQuery(nullptr), hipSuccess);
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 1);
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    gate.open();
    // Polling alone has to bring the work to its end.
    hipError_t state;
    while ((state = hipStreamQuery(stream)) == hipErrorNotReady) {
        std::this_thread::yield();
    }
    CHECK_CODE(state, hipSuccess);
    CHECK_EQ(cell.load(), 1);
}

CASE(work_starts_without_a_further_call) {
    Pinned<unsigned> cell;
    Stream stream;
    store_value<<<1, 1, 0, stream>>>(cell, 1);
    wait_until([&] { return cell.load() != 0; });
}

// Work on `later` waits for earlier work on `earlier`.
static void check_ordered(hipStream_t earlier, hipStream_t later) {
    Pinned<unsigned> number;
    Gate gate(earlier);
    append_digit<<<1, 1, 0, earlier>>>(number, 1);
    append_digit<<<1, 1, 0, later>>>(number, 2);
    pause_briefly();
    CHECK_EQ(number.load(), 0);
    gate.open();
    HIP(hipStreamSynchronize(later));
    CHECK_EQ(number.load(), 12);
}

// Work on `running` ends while `held` is held back.
static void check_independent(hipStream_t held, hipStream_t running) {
    Pinned<unsigned> cell;
    Gate gate(held);
    store_value<<<1, 1, 0, running>>>(cell, 1);
    HIP(hipStreamSynchronize(running));
    CHECK_EQ(cell.load(), 1);
    CHECK_CODE(hipStreamQuery(held), hipErrorNotReady);
}

CASE(null_stream_waits_for_blocking, sample) { check_ordered(Stream(), nullptr); }
CASE(blocking_waits_for_null_stream, sample) { check_ordered(nullptr, Stream()); }
CASE(null_stream_ignores_non_blocking) { check_independent(Stream(hipStreamNonBlocking), nullptr); }
CASE(non_blocking_ignores_null_stream) { check_independent(nullptr, Stream(hipStreamNonBlocking)); }
CASE(blocking_streams_ignore_each_other) { check_independent(Stream(), Stream()); }
CASE(null_stream_waits_for_per_thread) { check_ordered(hipStreamPerThread, nullptr); }
CASE(per_thread_waits_for_null_stream) { check_ordered(nullptr, hipStreamPerThread); }

CASE(per_thread_streams_are_separate) {
    Pinned<unsigned> cell;
    Gate gate(hipStreamPerThread);
    on_threads(1, [&](unsigned) {
        store_value<<<1, 1, 0, hipStreamPerThread>>>(cell, 1);
        HIP(hipStreamSynchronize(hipStreamPerThread));
    });
    CHECK_EQ(cell.load(), 1);
    CHECK_CODE(hipStreamQuery(hipStreamPerThread), hipErrorNotReady);
}

CASE(work_outlives_its_thread) {
    DeviceArray<unsigned> cells(8);
    on_threads(8, [&](unsigned thread) { store_value<<<1, 1, 0, hipStreamPerThread>>>(cells + thread, thread); });
    HIP(hipDeviceSynchronize());
    CHECK_SAME(cells.read(), tabulate(8, [](unsigned i) { return i; }));
}

CASE(order_passes_through_the_null_stream) {
    Stream first, last;
    Pinned<unsigned> number;
    Gate gate(first);
    append_digit<<<1, 1, 0, first>>>(number, 1);
    append_digit<<<1, 1>>>(number, 2);
    append_digit<<<1, 1, 0, last>>>(number, 3);
    gate.open_soon();
    HIP(hipStreamSynchronize(last));
    CHECK_EQ(number.load(), 123);
}

CASE(null_stream_sync_covers_blocking_streams) {
    Stream stream;
    Gate gate(stream);
    CHECK_CODE(hipStreamQuery(nullptr), hipErrorNotReady);
    gate.open_soon();
    HIP(hipStreamSynchronize(nullptr));
    CHECK(gate.is_open());
}

CASE(device_sync_covers_every_stream) {
    Stream stream(hipStreamNonBlocking);
    Pinned<unsigned> cell;
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 1);
    gate.open_soon();
    HIP(hipDeviceSynchronize());
    CHECK_EQ(cell.load(), 1);
}

CASE(destroying_a_busy_stream_loses_nothing) {
    Pinned<unsigned> cell;
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 1);
    enqueue_on_host(stream, [&] { *cell += 10; });
    // HIP lets the call wait, and AMD's library does.
    if (on_stock()) {
        gate.open_soon();
    }
    HIP(hipStreamDestroy(stream));
    gate.open();
    HIP(hipDeviceSynchronize());
    CHECK_EQ(cell.load(), 11);
}

CASE(null_stream_still_waits_for_one_when_others_are_destroyed) {
    if (on_stock()) {
        skip("AMD's hipStreamDestroy waits for the stream");
    }
    constexpr unsigned kCount = 5;
    for (unsigned turn = 0; turn < 2 * kCount; ++turn) {
        std::optional<Stream> streams[kCount];
        const unsigned slow = turn % kCount;
        const auto run_on = [&](unsigned i) {
            do_nothing<<<1, 1, 0, *streams[i]>>>();
            HIP(hipStreamSynchronize(*streams[i]));
        };
        for (unsigned i = 0; i < kCount; ++i) {
            streams[i].emplace();
            run_on(i);
        }
        const Gate gate(*streams[slow]);
        if (turn >= kCount) {
            CHECK_CODE(hipStreamQuery(nullptr), hipErrorNotReady);
            run_on((slow + 1) % kCount);
        }
        for (unsigned step = 1; step < kCount; ++step) {
            streams[(slow + 2 * step) % kCount].reset();
        }
        CHECK_CODE(hipStreamQuery(nullptr), hipErrorNotReady);
        streams[slow].reset();
        CHECK_CODE(hipStreamQuery(nullptr), hipErrorNotReady);
        (void)hipGetLastError();
    }
}

// A barrier packet holds five dependencies, and there are four hardware queues.
CASE(more_streams_than_queues, sample) {
    constexpr unsigned kStreams = 24, kRounds = 10;
    std::deque<Stream> streams(kStreams);
    DeviceArray<unsigned> states(kStreams);
    Gate gate(streams.back());
    for (unsigned round = 0; round < kRounds; ++round) {
        for (unsigned i = 0; i < kStreams; ++i) {
            mix_in<<<1, 1, 0, streams[i]>>>(states + i, i + round);
        }
    }
    gate.open_soon();
    CHECK_SAME(states.read(), tabulate(kStreams, [](unsigned i) { return mixed_sequence(kRounds, i); }));
}

CASE(streams_come_and_go) {
    DeviceArray<unsigned> state(1);
    for (unsigned i = 0; i < 200; ++i) {
        Stream stream(i % 2 ? hipStreamNonBlocking : hipStreamDefault);
        mix_in<<<1, 1, 0, stream>>>(state, i);
        HIP(hipStreamSynchronize(stream));
    }
    CHECK_EQ(state.read()[0], mixed_sequence(200));
}

CASE(threads_with_their_own_streams, sample) {
    on_threads(6, [](unsigned thread) {
        Stream stream(thread % 2 ? hipStreamNonBlocking : hipStreamDefault);
        DeviceArray<unsigned> state(1);
        Pinned<unsigned> result;
        for (unsigned i = 0; i < 300; ++i) {
            mix_in<<<1, 1, 0, stream>>>(state, thread + i);
            if (i % 50 == 49) {
                HIP(hipMemcpyAsync(result, state, sizeof(unsigned), hipMemcpyDeviceToHost, stream));
                HIP(hipStreamSynchronize(stream));
                CHECK_EQ(result.load(), mixed_sequence(i + 1, thread));
            }
        }
    });
}

__global__ void mix_in_and_count(unsigned* state, unsigned value, unsigned* launches) {
    *state = mixed(*state, value);
    *launches += 1;
}

CASE(threads_share_one_stream) {
    const Stream created;
    for (hipStream_t stream : {hipStream_t(created), hipStream_t(nullptr)}) {
        DeviceArray<unsigned> states(4), launches(1);
        on_threads(4, [&](unsigned thread) {
            for (unsigned i = 0; i < 500; ++i) {
                mix_in_and_count<<<1, 1, 0, stream>>>(states + thread, thread + i, launches);
            }
            HIP(hipStreamSynchronize(stream));
        });
        CHECK_EQ(launches.read()[0], 4 * 500);
        CHECK_SAME(states.read(), tabulate(4, [](unsigned thread) { return mixed_sequence(500, thread); }));
    }
}

CASE(waiting_blocks_no_other_thread) {
    Stream held(hipStreamNonBlocking), running(hipStreamNonBlocking);
    Pinned<unsigned> flag;
    wait_until_set<<<1, 1, 0, held>>>(flag);
    on_threads(2, [&](unsigned thread) {
        if (thread == 0) {
            HIP(hipDeviceSynchronize());
            CHECK_EQ(flag.load(), 1);
        } else {
            pause_briefly();
            store_value<<<1, 1, 0, running>>>(flag, 1);
            HIP(hipStreamSynchronize(running));
        }
    });
}

#if HIP_VERSION >= 60400000
CASE(legacy_stream_is_the_null_stream, abi, since_6_4) {
    const Stream blocking, non_blocking(hipStreamNonBlocking);
    check_ordered(hipStreamLegacy, nullptr);
    check_ordered(blocking, hipStreamLegacy);
    check_ordered(hipStreamLegacy, blocking);
    check_independent(non_blocking, hipStreamLegacy);
    CHECK_CODE(hipStreamDestroy(hipStreamLegacy), hipErrorInvalidHandle);
}
#endif

CASE(blocking_stream_sync_covers_the_null_stream) {
    Stream stream;
    Gate gate(nullptr);
    gate.open_soon();
    HIP(hipStreamSynchronize(stream));
    CHECK(gate.is_open());
}

CASE(device_fill_returns_early_and_stays_ordered) {
    Stream stream;
    DeviceArray<unsigned> number(1, 9);
    Gate gate(nullptr);
    HIP(hipMemset(number, 0, sizeof(unsigned)));
    append_digit<<<1, 1, 0, stream>>>(number, 1);
    gate.open_soon();
    CHECK_EQ(number.read()[0], 1);
}

CASE(device_fill_holds_back_no_non_blocking_stream) {
    const Stream stream(hipStreamNonBlocking);
    const DeviceArray<unsigned> number(1, 9);
    const Pinned<unsigned> seen;
    Gate gate(nullptr);
    HIP(hipMemset(number, 0, sizeof(unsigned)));
    graphs::copy_word<<<1, 1, 0, stream>>>(seen, number);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(seen.load(), 9);
    gate.open();
    CHECK_EQ(number.read()[0], 0);
}

__global__ void meet(unsigned* own, unsigned* other) {
    __atomic_store_n(own, 1, __ATOMIC_RELEASE);
    while (__atomic_load_n(other, __ATOMIC_ACQUIRE) == 0) {
    }
}

// Two busy streams get different queues, however many idle ones were made between them.
CASE(kernels_that_need_each_other) {
    std::deque<Stream> streams(9);
    for (const Stream& stream : streams) {
        do_nothing<<<1, 1, 0, stream>>>();
    }
    for (size_t other = 1; other < streams.size(); ++other) {
        DeviceArray<unsigned> flags(2);
        meet<<<1, 1, 0, streams[0]>>>(flags, flags + 1);
        meet<<<1, 1, 0, streams[other]>>>(flags + 1, flags);
        CHECK_SAME(flags.read(), (std::vector<unsigned>{1, 1}));
    }
}

CASE(two_gpus_have_separate_null_streams) {
    on_two_gpus({}, [] {
        Pinned<unsigned> cell;
        const Stream first;
        Gate gate(nullptr);
        HIP(hipSetDevice(1));
        store_value<<<1, 1>>>(cell, 1);
        HIP(hipDeviceSynchronize());
        CHECK_EQ(cell.load(), 1);
        CHECK_EQ(hipGetStreamDeviceId(first), 0);
        CHECK_EQ(hipGetStreamDeviceId(Stream()), 1);
        CHECK_EQ(hipGetStreamDeviceId(nullptr), 1);
        HIP(hipSetDevice(0));
    });
}
