// Host functions in streams.
#include <deque>

#include "common.h"

static void append_on_host(hipStream_t stream, unsigned* number, unsigned digit) {
    enqueue_on_host(stream, [=] { *number = *number * 10 + digit; });
}

CASE(run_in_stream_order, sample) {
    const Stream blocking, non_blocking(hipStreamNonBlocking);
    for (hipStream_t stream : {hipStream_t(nullptr), hipStream_t(blocking), hipStream_t(non_blocking), hipStreamPerThread}) {
        Pinned<unsigned> number;
        Gate gate(stream);
        append_digit<<<1, 1, 0, stream>>>(number, 1);
        append_on_host(stream, number, 2);
        append_on_host(stream, number, 3);
        append_digit<<<1, 1, 0, stream>>>(number, 4);
        append_on_host(stream, number, 5);
        gate.open_soon();
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(number.load(), 12345);
    }
}

CASE(get_their_stream_status_and_data) {
    const Stream created;
    for (hipStream_t stream : {hipStream_t(nullptr), hipStream_t(created)}) {
        struct Seen {
            hipStream_t stream = hipStreamPerThread;
            hipError_t status = hipErrorUnknown;
        } seen;
        const auto note = [](hipStream_t stream, hipError_t status, void* seen) { *static_cast<Seen*>(seen) = {stream, status}; };
        HIP(hipStreamAddCallback(stream, note, &seen, 0));
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(seen.stream, stream);
        CHECK_CODE(seen.status, hipSuccess);
    }
}

CASE(bad_callback_arguments) {
    CHECK_CODE(hipStreamAddCallback(nullptr, nullptr, nullptr, 0), hipErrorInvalidValue);
    CHECK_CODE(hipStreamAddCallback(nullptr, [](hipStream_t, hipError_t, void*) {}, nullptr, 1), hipErrorInvalidValue);
}

CASE(host_functions, abi) {
    const auto launch = exported<hipError_t(hipStream_t, void (*)(void*), void*)>("hipLaunchHostFunc");
    Pinned<unsigned> number;
    append_digit<<<1, 1>>>(number, 1);
    HIP(launch(nullptr, [](void* number) { *static_cast<unsigned*>(number) += 4; }, number));
    append_digit<<<1, 1>>>(number, 2);
    HIP(hipStreamSynchronize(nullptr));
    CHECK_EQ(number.load(), 52);
    CHECK_CODE(launch(nullptr, nullptr, number), hipErrorInvalidValue);
}

CASE(start_without_a_further_call) {
    std::atomic<bool> has_run{false};
    Stream stream;
    do_nothing<<<1, 1, 0, stream>>>();
    enqueue_on_host(stream, [&] { has_run = true; });
    wait_until([&] { return has_run.load(); });
    HIP(hipStreamSynchronize(stream));
}

CASE(every_wait_covers_them) {
    Stream stream;
    Event event;
    DeviceArray<unsigned> cell(1);
    const std::function<void()> waits[] = {
        [&] { HIP(hipStreamSynchronize(stream)); },
        [&] { HIP(hipStreamSynchronize(nullptr)); },
        [&] { HIP(hipDeviceSynchronize()); },
        [&] { HIP(hipEventRecord(event, stream)), HIP(hipEventSynchronize(event)); },
        [&] { wait_until([&] { return hipStreamQuery(stream) == hipSuccess; }); },
        [&] { cell.read(); },
    };
    for (size_t i = 0; i < std::size(waits); ++i) {
        std::atomic<size_t> ended{99};
        enqueue_on_host(stream, [&] { pause_briefly(), ended = i; });
        waits[i]();
        CHECK_EQ(ended.load(), i);
        HIP(hipDeviceSynchronize());
    }
}

CASE(hold_back_every_kind_of_work, sample) {
    Stream stream;
    Event start, end;
    for (size_t count : {size_t(4), MiB}) {
        Pinned<unsigned> source(count), result(count);
        DeviceArray<unsigned> device(count, 9);
        HIP(hipEventRecord(start, stream));
        HostGate gate(stream);
        HIP(hipMemcpyAsync(device, source, device.bytes(), hipMemcpyHostToDevice, stream));
        HIP(hipMemsetAsync(device + 1, 1, 1, stream));
        for (unsigned digit = 2; digit <= 3; ++digit) {
            append_digit<<<1, 1, 0, stream>>>(device, digit);
        }
        HIP(hipMemcpyAsync(result, device, device.bytes(), hipMemcpyDeviceToHost, stream));
        HIP(hipEventRecord(end, stream));
        pause_briefly();
        CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
        CHECK_CODE(hipEventQuery(end), hipErrorNotReady);
        source[0] = 1;
        gate.open();
        HIP(hipEventSynchronize(end));
        CHECK_SAME(std::vector<unsigned>(result.get(), result + 3), (std::vector<unsigned>{123, 1, 0}));
        float elapsed = 0;
        HIP(hipEventElapsedTime(&elapsed, start, end));
        CHECK(elapsed > 0);
    }
}

CASE(pageable_copies_wait_for_them) {
    Stream stream;
    DeviceArray<unsigned> cell(1);
    unsigned value = 4, result = 0;
    enqueue_on_host(stream, pause_briefly);
    store_value<<<1, 1, 0, stream>>>(cell, 9);
    HIP(hipMemcpyAsync(cell, &value, sizeof value, hipMemcpyHostToDevice, stream));
    value = 0;
    enqueue_on_host(stream, pause_briefly);
    append_digit<<<1, 1, 0, stream>>>(cell, 2);
    HIP(hipMemcpyAsync(&result, cell, sizeof result, hipMemcpyDeviceToHost, stream));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(result, 42);
}

CASE(holding_back_spreads_through_events) {
    Stream first(hipStreamNonBlocking), second(hipStreamNonBlocking), third(hipStreamNonBlocking);
    Event event;
    Pinned<unsigned> number;
    HostGate gate(first);
    append_digit<<<1, 1, 0, first>>>(number, 1);
    HIP(hipEventRecord(event, first));
    HIP(hipStreamWaitEvent(second, event, 0));
    append_digit<<<1, 1, 0, second>>>(number, 2);
    HIP(hipEventRecord(event, second));
    HIP(hipStreamWaitEvent(third, event, 0));
    append_on_host(third, number, 3);
    pause_briefly();
    CHECK_EQ(number.load(), 0);
    gate.open();
    HIP(hipStreamSynchronize(third));
    CHECK_EQ(number.load(), 123);
}

CASE(holding_back_spreads_through_the_null_stream) {
    Stream first, last, free_to_run(hipStreamNonBlocking);
    Pinned<unsigned> number;
    HostGate gate(first);
    append_digit<<<1, 1>>>(number, 2);
    append_digit<<<1, 1, 0, last>>>(number, 3);
    pause_briefly();
    append_digit<<<1, 1, 0, free_to_run>>>(number, 1);
    HIP(hipStreamSynchronize(free_to_run));
    gate.open();
    HIP(hipStreamSynchronize(last));
    CHECK_EQ(number.load(), 123);
}

// Copy engines serve all streams in order, so a copy that is held back must not be in their rings.
CASE(held_copies_block_no_other_copy) {
    Stream held(hipStreamNonBlocking), running(hipStreamNonBlocking);
    Pinned<unsigned> source(MiB);
    DeviceArray<unsigned> first(MiB), second(MiB);
    HostGate gate(held);
    HIP(hipMemcpyAsync(first, source, first.bytes(), hipMemcpyHostToDevice, held));
    HIP(hipMemcpyAsync(second, source, second.bytes(), hipMemcpyHostToDevice, running));
    HIP(hipStreamSynchronize(running));
    CHECK_CODE(hipStreamQuery(held), hipErrorNotReady);
}

CASE(wait_for_kernels_on_any_of_64_streams, sample) {
    constexpr unsigned kStreams = 64;
    std::deque<Stream> streams(kStreams);
    Pinned<unsigned> rounds(kStreams);
    for (unsigned waiter = 0; waiter < kStreams; ++waiter) {
        enqueue_on_host(streams[waiter], [&] {
            for (unsigned other = 0; other < kStreams; ++other) {
                wait_until([&] { return other == waiter || __atomic_load_n(rounds + other, __ATOMIC_ACQUIRE) > waiter; });
            }
            CHECK_EQ(rounds[waiter], waiter);
        });
        for (unsigned i = 0; i < kStreams; ++i) {
            const unsigned stream = (waiter + i) % kStreams;
            store_value<<<1, 1, 0, streams[stream]>>>(rounds + stream, waiter + 1);
        }
        HIP(hipDeviceSynchronize());
    }
}

CASE(different_streams_run_at_once) {
    constexpr unsigned kStreams = 16;
    std::deque<Stream> streams(kStreams);
    std::atomic<unsigned> arrived{0};
    for (const Stream& stream : streams) {
        enqueue_on_host(stream, [&] {
            ++arrived;
            wait_until([&] { return arrived == kStreams; });
        });
    }
    HIP(hipDeviceSynchronize());
    CHECK_EQ(arrived.load(), kStreams);
}

__global__ void store_through_scratch(unsigned* cell) {
    volatile unsigned table[200];
    for (unsigned i = 0; i < 200; ++i) {
        table[i] = i + 1;
    }
    *cell = table[*cell + 6];
}

// ROCr grows a queue's scratch memory on the thread that also runs its signal handlers.
CASE(wait_for_a_kernel_that_needs_scratch) {
    Stream waiting(hipStreamNonBlocking), working(hipStreamNonBlocking);
    Pinned<unsigned> cell;
    std::atomic<bool> has_started{false};
    do_nothing<<<1, 1, 0, waiting>>>();
    enqueue_on_host(waiting, [&] {
        has_started = true;
        wait_until([&] { return cell.load() != 0; });
    });
    wait_until([&] { return has_started.load(); });
    store_through_scratch<<<1, 1, 0, working>>>(cell);
    HIP(hipStreamSynchronize(waiting));
    CHECK_EQ(cell.load(), 7);
}

CASE(may_use_another_stream) {
    Stream outer(hipStreamNonBlocking), inner(hipStreamNonBlocking);
    Pinned<unsigned> number;
    enqueue_on_host(outer, [&] {
        append_digit<<<1, 1, 0, inner>>>(number, 1);
        HIP(hipStreamSynchronize(inner));
    });
    append_digit<<<1, 1, 0, outer>>>(number, 2);
    HIP(hipStreamSynchronize(outer));
    CHECK_EQ(number.load(), 12);
}

CASE(survive_their_stream) {
    Pinned<unsigned> number;
    {
        Stream stream;
        enqueue_on_host(stream, pause_briefly);
        append_digit<<<1, 1, 0, stream>>>(number, 1);
        append_on_host(stream, number, 2);
    }
    HIP(hipDeviceSynchronize());
    CHECK_EQ(number.load(), 12);
}

CASE(more_held_launches_than_a_ring_holds) {
    constexpr unsigned kLaunches = 20000;
    Stream stream;
    DeviceArray<unsigned> state(1);
    HostGate gate(stream);
    for (unsigned i = 0; i < kLaunches; ++i) {
        mix_in<<<1, 1, 0, stream>>>(state, i);
    }
    gate.open();
    CHECK_EQ(state.read()[0], mixed_sequence(kLaunches));
}

CASE(threads_mix_callbacks_and_kernels) {
    on_threads(4, [](unsigned thread) {
        Stream stream(thread % 2 ? hipStreamNonBlocking : hipStreamDefault);
        Pinned<unsigned> state;
        Random random(thread);
        for (unsigned i = 0; i < 300; ++i) {
            if (random.below(3) == 0) {
                enqueue_on_host(stream, [&state, i] { *state = mixed(*state, i); });
            } else {
                mix_in<<<1, 1, 0, stream>>>(state, i);
            }
        }
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(state.load(), mixed_sequence(300));
    });
}
