// Events in a capture: forks, joins, and what may not cross the capture's border.
#include "graphs.h"

namespace graphs::forks {

// A capture on `origin` of one kernel, which appends 1. `side` has joined it.
struct Fork {
    explicit Fork(hipStreamCaptureMode mode = kGlobal) {
        HIP(hipStreamBeginCapture(origin, mode));
        first = capture_digit(origin, number, 1);
        order_streams(origin, side, event);
    }

    Pinned<unsigned> number;
    Stream origin, side;
    Event event;
    Node first;
};

// Makes a stream that the test destroys itself join the capture of `from`.
static hipStream_t fork_new_stream(hipStream_t from, hipEvent_t event) {
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    order_streams(from, stream, event);
    return stream;
}

CASE(fork_and_join_make_a_diamond, sample) {
    Pinned<unsigned> branch;
    Fork fork;
    CHECK_STATUS(fork.side, Active);
    const Node left = capture_digit(fork.origin, fork.number, 2), right = capture_digit(fork.side, branch, 5);
    order_streams(fork.side, fork.origin, fork.event);
    const Node last = capture_digit(fork.origin, fork.number, 3);
    const Graph graph = end_capture(fork.origin);
    CHECK(has_edges(graph, {{fork.first, left}, {fork.first, right}, {left, last}, {right, last}}));
    CHECK_EQ(number_from(graph, fork.number), 123);
    CHECK_EQ(branch.load(), 5);
}

CASE(joined_stream_shares_the_capture) {
    Fork fork;
    const CaptureInfo origin(fork.origin), side(fork.side);
    CHECK(side.id == origin.id && side.graph == origin.graph);
    CHECK(same_nodes(side.tail, {fork.first}));
    CHECK_CODE(hipStreamBeginCapture(fork.side, kGlobal), hipErrorIllegalState);
    hipGraph_t graph;
    CHECK_CODE(hipStreamEndCapture(fork.side, &graph), hipErrorStreamCaptureUnmatched);
    end_capture(fork.origin);
}

CASE(idle_fork_needs_no_join) {
    Fork fork;
    CHECK_EQ(number_from(end_capture(fork.origin), fork.number), 1);
    check_stream_is_free(fork.side);
}

CASE(repeated_waits_add_one_edge) {
    Fork fork;
    HIP(hipStreamWaitEvent(fork.side, fork.event, 0));
    HIP(hipStreamWaitEvent(fork.origin, fork.event, 0));
    const Node second = capture_digit(fork.side, fork.number, 2);
    order_streams(fork.side, fork.origin, fork.event);
    CHECK(has_edges(end_capture(fork.origin), {{fork.first, second}}));
}

CASE(unjoined_fork_ends_cleanly) {
    Fork fork;
    capture_digit(fork.side, fork.number, 2);
    check_capture_fails(fork.origin, hipErrorStreamCaptureUnjoined);
    CHECK_STATUS(fork.side, None);
    hipGraph_t graph;
    CHECK_CODE(hipStreamEndCapture(fork.origin, &graph), kEndOfIdleStream);
    check_stream_is_free(fork.origin);
    check_stream_is_free(fork.side);
}

CASE(work_after_the_join_is_unjoined) {
    Fork fork;
    order_streams(fork.side, fork.origin, fork.event);
    capture_digit(fork.side, fork.number, 2);
    hipGraph_t graph;
    CHECK_CODE(hipStreamEndCapture(fork.origin, &graph), hipErrorStreamCaptureUnjoined);
}

CASE(invalidation_reaches_every_stream) {
    Fork fork;
    invalidate(fork.side);
    CHECK_STATUS(fork.origin, Invalidated);
    CHECK_STATUS(fork.side, Invalidated);
    check_capture_fails(fork.origin, hipErrorStreamCaptureInvalidated);
    check_stream_is_free(fork.origin);
    check_stream_is_free(fork.side);
}

CASE(two_captures_never_merge) {
    const Stream one, other;
    const Event event;
    HIP(hipStreamBeginCapture(one, kGlobal));
    HIP(hipStreamBeginCapture(other, kGlobal));
    do_nothing<<<1, 1, 0, one>>>();
    HIP(hipEventRecord(event, one));
    REQUIRE(hipStreamWaitEvent(other, event, 0) == hipErrorStreamCaptureMerge);
    check_capture_fails(one, hipErrorStreamCaptureInvalidated);
    check_capture_fails(other, hipErrorStreamCaptureInvalidated);
    check_stream_is_free(one);
    check_stream_is_free(other);
}

CASE(side_streams_wait_for_each_other_in_turn) {
    const Stream third;
    Fork fork;
    hipStream_t current = fork.side, next = third;
    for (unsigned digit = 2; digit <= 6; ++digit) {
        capture_digit(current, fork.number, digit);
        order_streams(current, next, fork.event);
        std::swap(current, next);
    }
    order_streams(current, fork.origin, fork.event);
    CHECK_EQ(number_from(end_capture(fork.origin), fork.number), 123456);
    check_stream_is_free(fork.side);
    check_stream_is_free(third);
}

CASE(joined_stream_is_destroyed) {
    Fork fork;
    const hipStream_t passing = fork_new_stream(fork.origin, fork.event);
    capture_digit(passing, fork.number, 2);
    order_streams(passing, fork.origin, fork.event);
    HIP(hipStreamDestroy(passing));
    capture_digit(fork.origin, fork.number, 3);
    CHECK_EQ(number_from(end_capture(fork.origin), fork.number), 123);
}

CASE(middle_stream_is_destroyed) {
    const Stream leaf;
    Fork fork;
    const hipStream_t middle = fork_new_stream(fork.origin, fork.event);
    capture_digit(middle, fork.number, 2);
    order_streams(middle, leaf, fork.event);
    HIP(hipStreamDestroy(middle));
    capture_digit(leaf, fork.number, 3);
    order_streams(leaf, fork.origin, fork.event);
    CHECK_EQ(number_from(end_capture(fork.origin), fork.number), 123);
    check_stream_is_free(leaf);
}

CASE(unjoined_stream_is_destroyed) {
    Fork fork;
    const hipStream_t lost = fork_new_stream(fork.origin, fork.event);
    capture_digit(lost, fork.number, 2);
    HIP(hipStreamDestroy(lost));
    check_capture_fails(fork.origin, hipErrorStreamCaptureUnjoined);
    check_stream_is_free(fork.origin);
}

CASE(destroying_the_origin_ends_the_capture) {
    const Stream side;
    const Event event;
    {
        const Stream origin;
        HIP(hipStreamBeginCapture(origin, kGlobal));
        do_nothing<<<1, 1, 0, origin>>>();
        order_streams(origin, side, event);
    }
    check_stream_is_free(side);
    check_that_kernels_run();
}

CASE(event_is_destroyed) {
    Fork fork;
    capture_digit(fork.side, fork.number, 2);
    order_streams(fork.side, fork.origin, Event());
    capture_digit(fork.origin, fork.number, 3);
    CHECK_EQ(number_from(end_capture(fork.origin), fork.number), 123);
}

// CUDA refuses this wait. AMD's library takes it, and leaves it out of the graph.
CASE(wait_for_outside_work_adds_no_node) {
    const Stream stream, outside;
    const Event event;
    do_nothing<<<1, 1, 0, outside>>>();
    HIP(hipEventRecord(event, outside));
    CHECK_EQ(nodes_of(capture(stream, [&] { HIP(hipStreamWaitEvent(stream, event, 0)); })).size(), 0);
}

CASE(wait_for_work_before_the_capture_is_refused, abi) {
    const Stream stream;
    const Event event;
    HIP(hipEventRecord(event, stream));
    HIP(hipStreamBeginCapture(stream, kGlobal));
    CHECK_CODE(hipStreamWaitEvent(stream, event, 0), after_hip_5_2(hipErrorStreamCaptureIsolation));
    CHECK_EQ(nodes_of(end_capture(stream)).size(), 0);
}

CASE(wait_for_an_unrecorded_event_does_nothing) {
    const Stream stream;
    const Event event;
    CHECK_EQ(nodes_of(capture(stream, [&] { HIP(hipStreamWaitEvent(stream, event, 0)); })).size(), 0);
}

CASE(null_stream_cannot_join, abi) {
    const Stream stream(hipStreamNonBlocking);
    const Event event;
    HIP(hipStreamBeginCapture(stream, kGlobal));
    HIP(hipEventRecord(event, stream));
    const hipError_t refusal = kHip52 ? hipErrorInvalidValue : kAbi < 7 ? hipErrorInvalidHandle : hipErrorStreamCaptureImplicit;
    REQUIRE(hipStreamWaitEvent(nullptr, event, 0) == refusal);
    CHECK_EQ(nodes_of(end_capture(stream)).size(), 0);
    check_that_kernels_run();
}

CASE(captured_event_cannot_be_awaited, abi) {
    for (const auto await : {hipEventQuery, hipEventSynchronize}) {
        const Stream stream;
        const Event event;
        HIP(hipStreamBeginCapture(stream, kRelaxed));
        HIP(hipEventRecord(event, stream));
        const bool is_guarded = await == hipEventQuery ? kAbi >= 6 : !kHip52;
        const hipError_t refusal = kHip57 ? hipErrorStreamCaptureUnsupported : hipErrorCapturedEvent;
        CHECK_CODE(await(event), is_guarded ? refusal : hipSuccess);
        kRefusalInvalidates ? check_capture_fails(stream, hipErrorStreamCaptureInvalidated) : (void)end_capture(stream);
    }
}

CASE(plain_record_is_only_a_dependency) {
    const Stream stream, other;
    const Event start, stop;
    const Graph graph = capture(stream, [&] {
        HIP(hipEventRecord(start, stream));
        do_nothing<<<1, 1, 0, stream>>>();
        HIP(hipEventRecord(stop, stream));
    });
    CHECK_EQ(nodes_of(graph).size(), 1);
    Exec(graph).run();
    float elapsed;
    CHECK_CODE(hipEventElapsedTime(&elapsed, start, stop), hipErrorInvalidHandle);
    CHECK_CODE(hipEventQuery(stop), hipSuccess);
    CHECK_CODE(hipStreamWaitEvent(other, stop, 0), hipSuccess);
    CHECK_STATUS(other, None);

    HIP(hipEventRecord(start, stream));
    HIP(hipEventRecord(stop, stream));
    HIP(hipEventSynchronize(stop));
    CHECK_CODE(hipEventElapsedTime(&elapsed, start, stop), hipSuccess);
}

CASE(record_outside_takes_the_event_back) {
    const Stream outside, waiting;
    Fork fork(kRelaxed);
    HIP(hipEventRecord(fork.event, outside));
    CHECK_CODE(hipEventSynchronize(fork.event), hipSuccess);
    HIP(hipStreamWaitEvent(waiting, fork.event, 0));
    CHECK_STATUS(waiting, None);
    CHECK_EQ(number_from(end_capture(fork.origin), fork.number), 1);
}

// The event still names nodes of the first graph, which the second must not depend on.
CASE(event_of_an_earlier_capture) {
    Fork fork;
    end_capture(fork.origin);
    const Graph graph = capture(fork.origin, [&] {
        HIP(hipStreamWaitEvent(fork.origin, fork.event, 0));
        capture_digit(fork.origin, fork.number, 2);
    });
    CHECK(has_edges(graph, {}));
    CHECK_EQ(number_from(graph, fork.number), 2);
}

#if SINCE_HIP(6, 4)
CASE(external_records_time_a_kernel, since_6_4) {
    const Stream stream;
    const Event start, stop;
    Pinned<unsigned> flag;
    const Graph graph = capture(stream, [&] {
        CHECK_INVALID(hipEventRecordWithFlags(start, stream, 2));
        HIP(hipEventRecordWithFlags(start, stream, hipEventRecordExternal));
        wait_until_set<<<1, 1, 0, stream>>>(flag);
        HIP(hipEventRecordWithFlags(stop, stream, hipEventRecordExternal));
    });
    CHECK_EQ(type_of(list_of(hipGraphGetRootNodes, graph).at(0)), hipGraphNodeTypeEventRecord);
    const Exec exec(graph);
    exec.launch(stream);
    HIP(hipEventSynchronize(start));
    pause_briefly();
    __atomic_store_n(flag.get(), 1, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(stream));
    float elapsed = 0;
    HIP(hipEventElapsedTime(&elapsed, start, stop));
    CHECK(elapsed >= kPause.count() / 2);
}

CASE(external_wait_follows_the_latest_record, since_6_4) {
    const Stream stream, outside;
    const Event event;
    Pinned<unsigned> number;
    HIP(hipEventRecord(event, outside));
    const Graph graph = capture(stream, [&] {
        HIP(hipStreamWaitEvent(stream, event, hipEventWaitExternal));
        append_digit<<<1, 1, 0, stream>>>(number, 2);
    });
    CHECK_EQ(type_of(list_of(hipGraphGetRootNodes, graph).at(0)), hipGraphNodeTypeWaitEvent);
    const Exec exec(graph);
    Gate gate(outside);
    append_digit<<<1, 1, 0, outside>>>(number, 1);
    HIP(hipEventRecord(event, outside));
    exec.launch(stream);
    gate.open_soon();
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 12);
}
#endif

} // namespace graphs::forks
