// Events: completion, timing and waits between streams.
#include <deque>

#include "common.h"

static float elapsed_ms(hipEvent_t start, hipEvent_t end) {
    float elapsed = NAN;
    HIP(hipEventElapsedTime(&elapsed, start, end));
    return elapsed;
}

CASE(complete_with_earlier_work, sample) {
    for (unsigned flags : {hipEventDefault, hipEventBlockingSync, hipEventDisableTiming}) {
        Stream stream;
        Event event(flags);
        Pinned<unsigned> cell;
        Gate gate(stream);
        store_value<<<1, 1, 0, stream>>>(cell, 1);
        HIP(hipEventRecord(event, stream));
        CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
        gate.open_soon();
        HIP(hipEventSynchronize(event));
        CHECK_EQ(cell.load(), 1);
        CHECK_CODE(hipEventQuery(event), hipSuccess);
    }
}

CASE(ignore_later_work) {
    Stream stream;
    Event event;
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipEventRecord(event, stream));
    Gate gate(stream);
    HIP(hipEventSynchronize(event));
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
}

CASE(never_recorded, abi) {
    Event event, recorded;
    float elapsed;
    HIP(hipEventRecord(recorded, nullptr));
    HIP(hipEventSynchronize(recorded));
    CHECK_CODE(hipEventQuery(event), hipSuccess);
    CHECK_CODE(hipEventSynchronize(event), hipSuccess);
    CHECK_CODE(hipStreamWaitEvent(nullptr, event, 0), hipSuccess);
    CHECK_CODE(hipEventElapsedTime(&elapsed, event, recorded), hipErrorInvalidHandle);
    CHECK_CODE(hipEventElapsedTime(&elapsed, recorded, event), hipErrorInvalidHandle);
}

CASE(bad_event_arguments, abi) {
    hipEvent_t created;
    Event timed, untimed(hipEventDisableTiming);
    float elapsed;
    HIP(hipEventRecord(timed, nullptr));
    HIP(hipEventRecord(untimed, nullptr));
    HIP(hipDeviceSynchronize());
    CHECK_CODE(hipEventCreate(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipEventCreateWithFlags(&created, 0x100), hipErrorInvalidValue);
    CHECK_CODE(hipEventCreateWithFlags(&created, hipEventInterprocess), after_hip_5_2(hipErrorInvalidValue));
    CHECK_CODE(hipEventElapsedTime(nullptr, timed, timed), hipErrorInvalidValue);
    CHECK_CODE(hipEventElapsedTime(&elapsed, timed, untimed), hipErrorInvalidHandle);
    CHECK_CODE(hipStreamWaitEvent(nullptr, timed, 0x40), hipErrorInvalidValue);
}

// The bounds come from the host's clock in the same run, so load cannot break them.
CASE(elapsed_time_covers_the_kernel, sample) {
    using Clock = std::chrono::steady_clock;
    using Milliseconds = std::chrono::duration<float, std::milli>;
    Stream stream;
    Event start, end;
    const auto before = Clock::now();
    HIP(hipEventRecord(start, stream));
    HIP(hipEventSynchronize(start));
    Gate gate(stream);
    HIP(hipEventRecord(end, stream));
    float early;
    CHECK_CODE(hipEventElapsedTime(&early, start, end), hipErrorNotReady);
    gate.open_soon();
    HIP(hipEventSynchronize(end));
    const float longest = Milliseconds(Clock::now() - before).count();
    pause_briefly();
    const float elapsed = elapsed_ms(start, end);
    if (!(elapsed >= 0.95f * kPause.count() && elapsed <= 1.05f * longest)) {
        fail(__FILE__, __LINE__, format("%g ms is not between %d and %g", elapsed, int(kPause.count()), longest));
    }
    CHECK_EQ(elapsed_ms(end, start), -elapsed);
    CHECK_EQ(elapsed_ms(end, end), 0.0f);
}

CASE(elapsed_time_is_never_negative) {
    Stream stream;
    Event start, end;
    DeviceArray<uint8_t> device(256 * KiB);
    Pinned<uint8_t> host(256 * KiB);
    for (unsigned round = 0; round < 90; ++round) {
        HIP(hipEventRecord(start, stream));
        if (round % 3 == 1) {
            do_nothing<<<1, 1, 0, stream>>>();
        } else if (round % 3 == 2) {
            HIP(hipMemcpyAsync(device, host, device.bytes(), hipMemcpyHostToDevice, stream));
        }
        HIP(hipEventRecord(end, stream));
        HIP(hipEventSynchronize(end));
        CHECK(round % 3 ? elapsed_ms(start, end) > 0 : elapsed_ms(start, end) >= 0);
    }
}

// Runs `between` after the wait is queued, while the work that it waits for is still held back.
template <class Between> void check_wait_across_streams(Between between) {
    Stream producer(hipStreamNonBlocking), consumer(hipStreamNonBlocking);
    Pinned<unsigned> number;
    hipEvent_t event;
    HIP(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    Gate gate(producer);
    append_digit<<<1, 1, 0, producer>>>(number, 1);
    HIP(hipEventRecord(event, producer));
    HIP(hipStreamWaitEvent(consumer, event, 0));
    between(event);
    append_digit<<<1, 1, 0, consumer>>>(number, 2);
    pause_briefly();
    CHECK_EQ(number.load(), 0);
    gate.open();
    HIP(hipStreamSynchronize(consumer));
    CHECK_EQ(number.load(), 12);
}

CASE(stream_waits_for_event, sample) {
    check_wait_across_streams([](hipEvent_t event) { CHECK_CODE(hipEventQuery(event), hipErrorNotReady); });
}

CASE(hip_5_has_no_external_wait, abi, before_6_0) {
    const Event event;
    CHECK_CODE(hipStreamWaitEvent(Stream(), event, 1), hipErrorInvalidValue);
}

CASE(wait_survives_a_new_record) {
    check_wait_across_streams([](hipEvent_t event) { HIP(hipEventRecord(event, nullptr)); });
}

CASE(wait_survives_destruction) {
    check_wait_across_streams([](hipEvent_t event) { HIP(hipEventDestroy(event)); });
}

CASE(wait_alone_keeps_a_stream_busy) {
    Stream producer(hipStreamNonBlocking), consumer(hipStreamNonBlocking);
    Event event;
    Gate gate(producer);
    HIP(hipEventRecord(event, producer));
    HIP(hipStreamWaitEvent(consumer, event, 0));
    CHECK_CODE(hipStreamQuery(consumer), hipErrorNotReady);
    gate.open_soon();
    HIP(hipStreamSynchronize(consumer));
    CHECK(gate.is_open());
}

CASE(null_stream_record_covers_blocking_streams) {
    Stream stream;
    Event event;
    Gate gate(stream);
    HIP(hipEventRecord(event, nullptr));
    gate.open_soon();
    HIP(hipEventSynchronize(event));
    CHECK(gate.is_open());
}

CASE(event_outlives_its_stream) {
    Event event;
    Pinned<unsigned> cell;
    {
        Stream stream;
        store_value<<<1, 1, 0, stream>>>(cell, 1);
        HIP(hipEventRecord(event, stream));
    }
    HIP(hipEventSynchronize(event));
    CHECK_EQ(cell.load(), 1);
}

// A new stream may lie where the old one did, and its capture has nothing to do with the event.
CASE(event_outlives_its_stream_beside_a_capture) {
    const Event event;
    const Pinned<unsigned> cell;
    for (unsigned round = 1; round <= 20; ++round) {
        {
            const Stream stream;
            store_value<<<1, 1, 0, stream>>>(cell, round);
            HIP(hipEventRecord(event, stream));
        }
        const Stream successor;
        hipGraph_t graph;
        HIP(hipStreamBeginCapture(successor, hipStreamCaptureModeRelaxed));
        HIP(hipEventSynchronize(event));
        HIP(hipEventQuery(event));
        CHECK_EQ(cell.load(), round);
        HIP(hipStreamEndCapture(successor, &graph));
        HIP(hipGraphDestroy(graph));
    }
}

// One event hands a value from stream to stream at random, through kernels and large copies.
CASE(relay_between_streams) {
    constexpr unsigned kSteps = 400, kCount = 32 * KiB;
    std::deque<Stream> streams;
    for (unsigned i = 0; i < 9; ++i) {
        streams.emplace_back(i % 3 ? hipStreamNonBlocking : hipStreamDefault);
    }
    Event baton(hipEventDisableTiming);
    DeviceArray<unsigned> state(kCount);
    Pinned<unsigned> parked(kCount);
    Random random(1);
    for (unsigned step = 0; step < kSteps; ++step) {
        const hipStream_t stream = random.below(10) ? hipStream_t(streams[random.below(9)]) : nullptr;
        HIP(hipStreamWaitEvent(stream, baton, 0));
        if (step % 8 == 4) {
            HIP(hipMemcpyAsync(state, parked, state.bytes(), hipMemcpyHostToDevice, stream));
        }
        mix_in<<<1, 1, 0, stream>>>(state + kCount - 1, step);
        if (step % 8 == 3) {
            HIP(hipMemcpyAsync(parked, state, state.bytes(), hipMemcpyDeviceToHost, stream));
        }
        HIP(hipEventRecord(baton, stream));
    }
    HIP(hipEventSynchronize(baton));
    CHECK_EQ(state.read().back(), mixed_sequence(kSteps));
}

// The driver has 4096 slots for signals that can wake a thread.
CASE(thousands_of_events) {
    Stream stream;
    std::deque<Event> events(5000);
    for (const Event& event : events) {
        HIP(hipEventRecord(event, stream));
    }
    HIP(hipEventSynchronize(events.back()));
    for (size_t i = 1; i < events.size(); ++i) {
        CHECK(elapsed_ms(events[i - 1], events[i]) >= 0);
    }
}

CASE(one_release_flag_at_most) {
    hipEvent_t event;
    CHECK_CODE(hipEventCreateWithFlags(&event, hipEventReleaseToDevice | hipEventReleaseToSystem), hipErrorInvalidValue);
    CHECK_CODE(hipEventCreateWithFlags(&event, hipEventReleaseToDevice | 0x20000000), hipErrorInvalidValue);
}

// Device memory that a weak record covered is still right for the next stream and for the host.
CASE(weak_records_lose_no_data) {
    Stream producer(hipStreamNonBlocking), consumer(hipStreamNonBlocking);
    Event start(hipEventReleaseToDevice), event(hipEventReleaseToDevice);
    DeviceArray<unsigned> device(MiB);
    Pinned<unsigned> host(MiB);
    for (unsigned round = 0; round < 8; ++round) {
        HIP(hipEventRecord(start, producer));
        mix_in<<<1, 1, 0, producer>>>(device, round);
        HIP(hipEventRecord(event, producer));
        HIP(hipStreamWaitEvent(consumer, event, 0));
        HIP(hipMemcpyAsync(host, device, round % 2 ? device.bytes() : 4, hipMemcpyDeviceToHost, consumer));
        HIP(hipStreamSynchronize(consumer));
        CHECK_EQ(host.load(), mixed_sequence(round + 1));
        HIP(hipEventSynchronize(event));
        CHECK(elapsed_ms(start, event) > 0);
    }
}

CASE(wait_across_gpus) {
    on_two_gpus({}, [] {
        Pinned<unsigned> number;
        const Stream producer;
        const Event event;
        Gate gate(producer);
        append_digit<<<1, 1, 0, producer>>>(number, 1);
        HIP(hipEventRecord(event, producer));
        HIP(hipSetDevice(1));
        const Stream consumer;
        HIP(hipStreamWaitEvent(consumer, event, 0));
        append_digit<<<1, 1, 0, consumer>>>(number, 2);
        gate.open_soon();
        HIP(hipStreamSynchronize(consumer));
        CHECK_EQ(number.load(), 12);
    });
}

#if HIP_VERSION >= 60400000
CASE(record_with_flags, abi, since_6_4) {
    Stream stream;
    Event event;
    CHECK_CODE(hipEventRecordWithFlags(event, stream, 2), hipErrorInvalidValue);
    (void)hipGetLastError();
    for (unsigned flags : {hipEventRecordDefault, hipEventRecordExternal}) {
        Gate gate(stream);
        HIP(hipEventRecordWithFlags(event, stream, flags));
        CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
    }
}
#endif

// A query remembers that it has succeeded.
CASE(new_work_ends_what_queries_have_found, sample) {
    Stream stream;
    Event event;
    HIP(hipEventRecord(event, stream));
    for (int round = 0; round < 2; ++round) {
        HIP(hipDeviceSynchronize());
        for (int again = 0; again < 3; ++again) {
            HIP(hipStreamQuery(stream));
            HIP(hipStreamQuery(nullptr));
            HIP(hipEventQuery(event));
        }
        Gate gate(stream);
        HIP(hipEventRecord(event, stream));
        CHECK_CODE(hipStreamQuery(nullptr), hipErrorNotReady);
        CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
        CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
    }
}
