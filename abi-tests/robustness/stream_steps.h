// Steps with streams, events and callbacks of the lane's own.
#pragma once

#include "lane.h"

namespace steps {

inline void launches(Lane& lane) {
    for (int count = 1 + lane.random.below(8); count > 0; --count) {
        lane.mix(lane.stream, lane.cell);
    }
    CALL(ready_or_not(hipStreamQuery(lane.stream)));
}

inline void verify(Lane& lane) { lane.verify(); }

inline void wait_for_device(Lane& lane) {
    copy_word(lane.pinned, lane.cell, lane.stream);
    synchronize_device();
    CHECK_EQ(*lane.pinned, lane.expected);
}

inline void null_stream(Lane& lane) { lane.mix_on_stream(nullptr); }

inline void stream_destroyed_at_work(Lane& lane) {
    hipStream_t stream;
    const unsigned flags = lane.random.below(2) ? hipStreamDefault : hipStreamNonBlocking;
    const int priority = int(lane.random.below(3)) - 1;
    CALL(hipStreamCreateWithPriority(&stream, flags, priority));
    lane.mix_on_stream(stream);
    CALL(hipStreamDestroy(stream));
}

inline void masked_stream(Lane& lane) {
    hipStream_t stream;
    const uint32_t mask = 0xff;
    CALL(hipExtStreamCreateWithCUMask(&stream, 1, &mask));
    lane.mix_on_stream(stream);
    CALL(hipStreamDestroy(stream));
}

inline void short_thread(Lane& lane) {
    std::thread([&] {
        CALL(hipSetDevice(lane.device));
        lane.mix_on_stream(hipStreamPerThread);
    }).join();
}

inline void timed_events(Lane& lane) {
    const hipEvent_t start = new_event(hipEventDefault), stop = new_event(hipEventBlockingSync);
    CALL(hipEventRecord(start, lane.stream));
    lane.mix(lane.stream, lane.cell);
    CALL(hipEventRecord(stop, lane.stream));
    CALL(hipEventSynchronize(stop));
    CALL(hipEventSynchronize(start));
    float milliseconds = -1;
    CALL(hipEventElapsedTime(&milliseconds, start, stop));
    CHECK(milliseconds >= 0);
    CALL(hipEventDestroy(start));
    CALL(hipEventDestroy(stop));
}

inline void interprocess_events(Lane& lane) {
    const hipStream_t stream = new_stream();
    lane.mix_on_stream(stream, hipEventInterprocess | hipEventDisableTiming);
    CALL(hipStreamDestroy(stream));
}

inline void callback(Lane& lane) {
    struct Link {
        unsigned* state;
        unsigned value;
    };
    const auto mix = [](hipStream_t, hipError_t, void* data) {
        const std::unique_ptr<Link> link(static_cast<Link*>(data));
        *link->state = mixed(*link->state, link->value);
    };
    Link* link = new Link{lane.pinned, lane.link()};
    copy_word(lane.pinned, lane.cell, lane.stream);
    CALL(hipStreamAddCallback(lane.stream, mix, link, 0));
    copy_word(lane.cell, lane.pinned, lane.stream);
}

inline void wait_for_value(Lane& lane) {
    lane.verify();
    const unsigned awaited = ~*lane.pinned;
    CALL(hipStreamWaitValue32(lane.stream, lane.pinned, awaited, hipStreamWaitValueEq));
    lane.mix(lane.stream, lane.cell);
    __atomic_store_n(lane.pinned, awaited, __ATOMIC_RELEASE);
}

// Needs two devices.
inline void other_device(Lane& lane) {
    const int other = 1 - lane.device;
    unsigned* there;
    CALL(hipSetDevice(other));
    const hipStream_t stream = new_stream();
    CALL(hipMalloc(&there, sizeof *there));
    CALL(hipSetDevice(lane.device));
    CALL(hipMemcpyPeerAsync(there, other, lane.cell, lane.device, sizeof *there, lane.stream));
    order(lane.stream, stream);

    CALL(hipSetDevice(other));
    lane.mix(stream, there);
    CALL(hipMemcpyPeerAsync(lane.cell, lane.device, there, other, sizeof *there, stream));
    order(stream, lane.stream);
    CALL(hipStreamDestroy(stream));
    CALL(hipFree(there));
    CALL(hipSetDevice(lane.device));
}

} // namespace steps
