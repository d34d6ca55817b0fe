// The lines of hip.hip that concern streams and events.
#pragma once

#include "../examples/support.hpp"
#include "harness.hpp"

namespace streams {

// A stream, destroyed at the end of its scope.
class Owned {
public:
    Owned() { HIP_CHECK(hipStreamCreate(&stream_)); }
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() { HIP_CHECK(hipStreamDestroy(stream_)); }

    void renew() {
        HIP_CHECK(hipStreamDestroy(stream_));
        HIP_CHECK(hipStreamCreate(&stream_));
    }

    operator hipStream_t() const { return stream_; }

private:
    hipStream_t stream_ = nullptr;
};

// `launch` enqueues one kernel on the stream that it is given.
template <typename Launch>
void measure(hipStream_t stream, Launch launch, const bench::Action& synchronise) {
    using bench::repeat;
    hipEvent_t timed, untimed;
    HIP_CHECK(hipEventCreate(&timed));
    HIP_CHECK(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
    const auto record = [&] { HIP_CHECK(hipEventRecord(timed, stream)); };
    bench::enqueue_time(bench::kRecord, repeat(record), synchronise);

    const Owned other;
    const bench::Action synchronise_both = [&] {
        synchronise();
        HIP_CHECK(hipStreamSynchronize(other));
    };
    const auto record_and_wait = [&] {
        HIP_CHECK(hipEventRecord(untimed, stream));
        HIP_CHECK(hipStreamWaitEvent(other, untimed, 0));
    };
    bench::enqueue_time(bench::kRecordAndWait, repeat(record_and_wait), synchronise_both, 2);
    // A runtime may skip a wait for an idle stream, but not this one.
    const auto hand_over = [&] {
        launch(stream);
        record_and_wait();
        launch(other);
    };
    bench::enqueue_time(bench::kHandOver, repeat(hand_over), synchronise_both, 4);
    bench::enqueue_time_in_parallel("enqueue, 12 arguments, two threads", repeat([&] { launch(stream); }),
                                    repeat([&] { launch(other); }), synchronise_both);

    launch(stream);
    record();
    synchronise();
    bench::call_time("hipStreamQuery, idle", 400'000, repeat([&] { HIP_CHECK(hipStreamQuery(stream)); }));
    bench::call_time("hipEventQuery, done", 400'000, repeat([&] { HIP_CHECK(hipEventQuery(timed)); }));

    bench::call_time("hipStreamCreate + Destroy", 2'000, repeat([] { const Owned unused; }));
    // Shows what a runtime puts off until a stream's first use.
    bench::call_time("hipStreamCreate + launch + Destroy", 1'000, repeat([&] { launch(Owned()); }));
    HIP_CHECK(hipDeviceSynchronize());
    HIP_CHECK(hipEventDestroy(timed));
    HIP_CHECK(hipEventDestroy(untimed));
}

}  // namespace streams
