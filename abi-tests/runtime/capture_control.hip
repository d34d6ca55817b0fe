// The calls that begin, inspect, steer and end a capture, and other ways in which one ends.
#include "graphs.h"

namespace graphs::control {

CASE(bad_beginnings_and_ends, abi) {
    const Stream stream;
    hipGraph_t graph;
    CHECK_CODE(hipStreamBeginCapture(nullptr, kGlobal), hipErrorStreamCaptureUnsupported);
    CHECK_INVALID(hipStreamBeginCapture(stream, hipStreamCaptureMode(3)));
    CHECK_CODE(hipStreamEndCapture(stream, &graph), kEndOfIdleStream);
    CHECK_CODE(hipStreamEndCapture(nullptr, &graph), kHip52 ? hipErrorInvalidValue : hipErrorIllegalState);
    capture(stream, [&] { CHECK_CODE(hipStreamBeginCapture(stream, kGlobal), hipErrorIllegalState); });
    CHECK_CODE(hipStreamEndCapture(stream, &graph), kEndOfIdleStream);
    check_stream_is_free(stream);
}

CASE(ending_without_taking_the_graph, abi) {
    const Stream stream;
    HIP(hipStreamBeginCapture(stream, kGlobal));
    do_nothing<<<1, 1, 0, stream>>>();
    CHECK_CODE(hipStreamEndCapture(stream, nullptr), kAbi == 7 ? hipSuccess : hipErrorInvalidValue);
    if (kAbi < 7) {
        CHECK_EQ(nodes_of(end_capture(stream)).size(), 1);
    }
    check_stream_is_free(stream);
}

CASE(only_a_relaxed_capture_ends_on_another_thread) {
    const Stream stream;
    for (hipStreamCaptureMode mode : {kGlobal, kThreadLocal}) {
        const auto end_elsewhere = [&](unsigned) {
            hipGraph_t graph;
            CHECK_CODE(hipStreamEndCapture(stream, &graph), hipErrorStreamCaptureWrongThread);
        };
        capture(stream, [&] { on_threads(1, end_elsewhere); }, mode);
    }
    HIP(hipStreamBeginCapture(stream, kRelaxed));
    on_threads(1, [&](unsigned) { end_capture(stream); });
    check_stream_is_free(stream);
}

CASE(thread_ends_while_its_stream_captures) {
    on_threads(1, [](unsigned) {
        HIP(hipStreamBeginCapture(hipStreamPerThread, kGlobal));
        do_nothing<<<1, 1, 0, hipStreamPerThread>>>();
    });
    check_that_kernels_run();
    on_threads(1, [](unsigned) { check_stream_is_free(hipStreamPerThread); });
}

CASE(reset_ends_a_capture) {
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    HIP(hipStreamBeginCapture(stream, kRelaxed));
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipDeviceReset());
    check_that_kernels_run();
    check_stream_is_free(Stream());
}

CASE(exit_during_a_capture) {
    constexpr int kStatus = 9;
    const auto leave = [] {
        const Stream stream, side;
        const Event event;
        HIP(hipStreamBeginCapture(stream, kGlobal));
        order_streams(stream, side, event);
        do_nothing<<<1, 1, 0, side>>>();
        std::exit(kStatus);
    };
    in_child_with({}, leave, kStatus);
}

CASE(information) {
    const Stream stream, other;
    hipStreamCaptureStatus status;
    unsigned long long id = 0;
    HIP(hipStreamGetCaptureInfo(stream, &status, &id));
    CHECK_EQ(status, hipStreamCaptureStatusNone);

    HIP(hipStreamBeginCapture(stream, kGlobal));
    const CaptureInfo info(stream);
    CHECK(info.status == hipStreamCaptureStatusActive && info.tail.empty());
    HIP(hipStreamGetCaptureInfo(stream, &status, &id));
    CHECK(status == hipStreamCaptureStatusActive && id == info.id);
    HIP(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, nullptr, nullptr, nullptr));
    capture(other, [&] { CHECK(CaptureInfo(other).id != id); });
    CHECK_EQ(hipGraph_t(end_capture(stream)), info.graph);
    capture(stream, [&] { CHECK(CaptureInfo(stream).id != id); });

    CHECK_INVALID(hipStreamIsCapturing(stream, nullptr));
    CHECK_INVALID(hipStreamGetCaptureInfo(stream, nullptr, &id));
    CHECK_INVALID(hipStreamGetCaptureInfo_v2(stream, nullptr, &id, nullptr, nullptr, nullptr));
}

CASE(dependencies_are_set_and_added) {
    const Stream stream;
    Pinned<unsigned> number;
    HIP(hipStreamBeginCapture(stream, kGlobal));
    Node left = capture_digit(stream, number, 1);
    HIP(hipStreamUpdateCaptureDependencies(stream, nullptr, 0, hipStreamSetCaptureDependencies));
    CHECK(CaptureInfo(stream).tail.empty());
    const Node right = capture_digit(stream, number, 2);
    HIP(hipStreamUpdateCaptureDependencies(stream, &left, 1, hipStreamAddCaptureDependencies));
    CHECK(same_nodes(CaptureInfo(stream).tail, {left, right}));
    const Node last = capture_digit(stream, number, 3);
    CHECK(has_edges(end_capture(stream), {{left, last}, {right, last}}));
}

CASE(node_added_by_hand) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = capture(stream, [&] {
        Node first = capture_digit(stream, number, 1), added;
        HIP(hipGraphAddKernelNode(&added, CaptureInfo(stream).graph, &first, 1, KernelCall(append_digit, number, 2)));
        HIP(hipStreamUpdateCaptureDependencies(stream, &added, 1, hipStreamSetCaptureDependencies));
        capture_digit(stream, number, 3);
    });
    CHECK_EQ(number_from(graph, number), 123);
}

CASE(bad_dependencies) {
    const Stream stream;
    Pinned<unsigned> number;
    Graph other;
    Node foreign = other.empty();
    CHECK_CODE(hipStreamUpdateCaptureDependencies(stream, nullptr, 0, 0), hipErrorIllegalState);
    capture(stream, [&] {
        Node own = capture_digit(stream, number, 1);
        CHECK_INVALID(hipStreamUpdateCaptureDependencies(stream, nullptr, 1, 0));
        CHECK_CODE(hipStreamUpdateCaptureDependencies(stream, &own, 1, 2), after_hip_5_2(hipErrorInvalidValue));
        CHECK_INVALID(hipStreamUpdateCaptureDependencies(stream, &foreign, 1, hipStreamSetCaptureDependencies));
        REQUIRE(same_nodes(CaptureInfo(stream).tail, {own}));
    });
}

CASE(graph_of_an_open_capture_is_not_destroyed) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = capture(stream, [&] {
        REQUIRE(hipGraphDestroy(CaptureInfo(stream).graph) == hipErrorIllegalState);
        capture_digit(stream, number, 1);
    });
    CHECK_EQ(number_from(graph, number), 1);
}

#if SINCE_HIP(6, 4)
CASE(legacy_stream_cannot_capture, since_6_4) {
    CHECK_CODE(hipStreamBeginCapture(hipStreamLegacy, kGlobal), hipErrorStreamCaptureUnsupported);
}

CASE(into_a_graph, since_6_4) {
    const Stream stream;
    Pinned<unsigned> number;
    Graph graph;
    Node last = graph.digit(number, 1);
    for (unsigned digit : {2, 3}) {
        hipGraph_t ended = nullptr;
        HIP(hipStreamBeginCaptureToGraph(stream, graph, &last, nullptr, 1, kGlobal));
        CHECK(same_nodes(CaptureInfo(stream).tail, {last}));
        last = capture_digit(stream, number, digit);
        HIP(hipStreamEndCapture(stream, &ended));
        CHECK_EQ(ended, graph);
    }
    CHECK_EQ(number_from(graph, number), 123);
}

CASE(into_a_graph_with_bad_arguments, since_6_4) {
    const Stream stream;
    Graph graph, other;
    const Node own = graph.empty(), foreign = other.empty();
    const hipGraphEdgeData edge = {};
    CHECK_INVALID(hipStreamBeginCaptureToGraph(stream, nullptr, nullptr, nullptr, 0, kGlobal));
    CHECK_INVALID(hipStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 1, kGlobal));
    CHECK_INVALID(hipStreamBeginCaptureToGraph(stream, graph, &own, nullptr, 0, kGlobal));
    CHECK_INVALID(hipStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, hipStreamCaptureMode(3)));
    CHECK_CODE(hipStreamBeginCaptureToGraph(nullptr, graph, &own, nullptr, 1, kGlobal), hipErrorStreamCaptureUnsupported);
    CHECK_CODE(hipStreamBeginCaptureToGraph(stream, graph, &own, &edge, 1, kGlobal), hipErrorNotSupported);
    CHECK_INVALID(hipStreamBeginCaptureToGraph(stream, graph, &foreign, nullptr, 1, kGlobal));
    check_stream_is_free(stream);
}

CASE(failure_leaves_the_callers_graph, since_6_4) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = digit_chain(number, {1, 2});
    HIP(hipStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, kGlobal));
    CHECK_CODE(hipStreamSynchronize(stream), hipErrorStreamCaptureUnsupported);
    check_capture_fails(stream, hipErrorStreamCaptureInvalidated);
    CHECK_EQ(number_from(graph, number), 12);
}
#endif

} // namespace graphs::control
