// What a capture of one stream records, and the calls that begin, inspect and end it.
#include "graphs.h"

namespace graphs::capturing {

__device__ unsigned captured_symbol[2];

CASE(work_runs_only_when_replayed, sample) {
    for (hipStreamCaptureMode mode : kModes) {
        const Stream stream;
        Pinned<unsigned> number;
        CHECK_STATUS(stream, None);
        HIP(hipStreamBeginCapture(stream, mode));
        CHECK_STATUS(stream, Active);
        const Node first = capture_digit(stream, number, 1), second = capture_digit(stream, number, 2);
        const Graph graph = end_capture(stream);
        CHECK_STATUS(stream, None);
        HIP(hipDeviceSynchronize());
        CHECK_EQ(number.load(), 0);
        CHECK(has_edges(graph, {{first, second}}));

        const Exec exec(graph);
        exec.launch(stream);
        exec.launch(stream);
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(number.load(), 1212);
    }
}

CASE(nothing_gives_an_empty_graph) {
    const Stream stream;
    const Graph graph = capture(stream, [] {});
    CHECK_EQ(nodes_of(graph).size(), 0);
    Exec(graph).run();
}

CASE(earlier_work_goes_on) {
    const Stream stream;
    Pinned<unsigned> number;
    Gate gate(stream);
    append_digit<<<1, 1, 0, stream>>>(number, 1);
    const Graph graph = capture(stream, [&] {
        capture_digit(stream, number, 2);
        gate.open();
        CHECK(comes_true([&] { return number.load() == 1; }));
    });
    CHECK_EQ(number_from(graph, number), 2);
}

CASE(copies_read_their_source_at_each_replay) {
    const Stream stream;
    DeviceArray<unsigned> cells(2);
    Pinned<unsigned> pinned(2);
    unsigned pageable[2] = {};
    for (unsigned* host : {pinned.get(), pageable}) {
        const Exec exec(capture(stream, [&] {
            HIP(hipMemcpyAsync(cells, host, 4, kToDevice, stream));
            capture_digit(stream, cells, 7);
            HIP(hipMemcpyAsync(cells + 1, cells, 4, hipMemcpyDefault, stream));
            HIP(hipMemcpyAsync(host + 1, cells + 1, 4, kToHost, stream));
        }));
        for (unsigned value : {3, 4}) {
            host[0] = value;
            exec.run();
            CHECK_EQ(host[1], value * 10 + 7);
        }
    }
}

CASE(driver_and_symbol_copies) {
    const Stream stream;
    DeviceArray<unsigned> cells(2);
    Pinned<unsigned> host(3);
    const Graph graph = capture(stream, [&] {
        HIP(hipMemcpyHtoDAsync(cells.get(), host, 4, stream));
        HIP(hipMemcpyDtoDAsync(cells + 1, cells.get(), 4, stream));
        HIP(hipMemcpyDtoHAsync(host + 1, cells + 1, 4, stream));
        HIP(hipMemcpyToSymbolAsync(HIP_SYMBOL(captured_symbol), host + 1, 4, 4, kToDevice, stream));
        HIP(hipMemcpyFromSymbolAsync(host + 2, HIP_SYMBOL(captured_symbol), 4, 4, kToHost, stream));
    });
    CHECK_EQ(nodes_of(graph).size(), 5);
    host[0] = 31;
    Exec(graph).run();
    CHECK_EQ(host[2], 31);
}

CASE(fills_of_every_width) {
    const Stream stream;
    DeviceArray<unsigned> words(5);
    const Graph graph = capture(stream, [&] {
        HIP(hipMemsetAsync(words, 0x11, 3, stream));
        HIP(hipMemsetD8Async(words + 1, 0x22, 2, stream));
        HIP(hipMemsetD16Async(words + 2, 0x3344, 1, stream));
        HIP(hipMemsetD32Async(words + 3, 0x55667788, 1, stream));
    });
    CHECK_SAME(words.read(), std::vector<unsigned>(5));
    Exec(graph).run();
    CHECK_SAME(words.read(), std::vector<unsigned>({0x111111, 0x2222, 0x3344, 0x55667788, 0}));
}

CASE(copy_or_fill_of_nothing) {
    const Stream stream;
    DeviceArray<unsigned> cells(2);
    const Graph graph = capture(stream, [&] {
        CHECK_CODE(hipMemcpyAsync(cells, cells + 1, 0, kOnDevice, stream), hipSuccess);
        CHECK_CODE(hipMemsetAsync(cells, 1, 0, stream), hipSuccess);
    });
    CHECK_EQ(nodes_of(graph).size(), 0);
}

CASE(host_function) {
    const Stream stream;
    Pinned<unsigned> number;
    const HostDigit two(number, 2);
    const Graph graph = capture(stream, [&] {
        capture_digit(stream, number, 1);
        HIP(launch_host_function(stream, two));
        CHECK_EQ(type_of(CaptureInfo(stream).tail.at(0)), hipGraphNodeTypeHost);
        capture_digit(stream, number, 3);
    });
    CHECK_EQ(number.load(), 0);
    CHECK_EQ(number_from(graph, number), 123);
}

CASE(module_launch) {
    const Stream stream;
    const RampKernel ramp;
    Pinned<unsigned> output;
    const Graph graph = capture(stream, [&] { ramp.launch(stream, output, 23); });
    HIP(hipDeviceSynchronize());
    CHECK_EQ(output.load(), 0);
    CHECK_EQ(number_from(graph, output), 1023);
}

CASE(written_values) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = capture(stream, [&] {
        HIP(hipStreamWriteValue32(stream, number, 6, 0));
        capture_digit(stream, number, 1);
    });
    HIP(hipDeviceSynchronize());
    CHECK_EQ(number.load(), 0);
    CHECK_EQ(number_from(graph, number), 61);
}

CASE(each_graph_keeps_its_arguments) {
    const Stream stream;
    Pinned<unsigned> number;
    unsigned *address = number, digit = 1;
    void* arguments[] = {&address, &digit};
    const auto launch = [&] { HIP(hipLaunchKernel(reinterpret_cast<void*>(append_digit), 1, 1, arguments, 0, stream)); };
    const Graph first = capture(stream, launch);
    digit = 2;
    const Graph second = capture(stream, launch);
    digit = 3;
    address = nullptr;
    CHECK_EQ(number_from(first, number), 1);
    CHECK_EQ(number_from(second, number), 2);
}

CASE(bad_work_is_refused_and_the_capture_goes_on) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = capture(stream, [&] {
        CHECK(hipLaunchKernel(reinterpret_cast<void*>(do_nothing), 0, 1, nullptr, 0, stream) != hipSuccess);
        CHECK_INVALID(hipMemcpyAsync(nullptr, number, 4, kToDevice, stream));
        CHECK_INVALID(hipMemsetAsync(nullptr, 0, 4, stream));
        capture_digit(stream, number, 1);
    });
    CHECK_EQ(nodes_of(graph).size(), 1);
    CHECK_EQ(number_from(graph, number), 1);
}

CASE(bad_beginnings_and_ends) {
    const Stream stream;
    hipGraph_t graph;
    CHECK_CODE(hipStreamBeginCapture(nullptr, kGlobal), hipErrorStreamCaptureUnsupported);
    CHECK_INVALID(hipStreamBeginCapture(stream, hipStreamCaptureMode(3)));
    CHECK_CODE(hipStreamEndCapture(stream, &graph), hipErrorIllegalState);
    CHECK_CODE(hipStreamEndCapture(nullptr, &graph), hipErrorIllegalState);
    capture(stream, [&] { CHECK_CODE(hipStreamBeginCapture(stream, kGlobal), hipErrorIllegalState); });
    CHECK_CODE(hipStreamEndCapture(stream, &graph), hipErrorIllegalState);
    check_stream_is_free(stream);
}

CASE(ending_without_taking_the_graph) {
    const Stream stream;
    HIP(hipStreamBeginCapture(stream, kGlobal));
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipStreamEndCapture(stream, nullptr));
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

CASE(threads_capture_at_once) {
    on_threads(4, [](unsigned thread) {
        const Stream stream(hipStreamNonBlocking);
        Pinned<unsigned> state;
        for (unsigned round = 0; round < 10; ++round) {
            const auto launch = [&] {
                for (unsigned i = 0; i < 20; ++i) {
                    mix_in<<<1, 1, 0, stream>>>(state, thread + round + i);
                }
            };
            CHECK_EQ(number_from(capture(stream, launch, kThreadLocal), state), mixed_sequence(20, thread + round));
        }
    });
}

CASE(per_thread_stream) {
    Pinned<unsigned> number;
    const Graph graph = capture(hipStreamPerThread, [&] {
        on_threads(1, [](unsigned) { CHECK_STATUS(hipStreamPerThread, None); });
        CHECK_STATUS(hipStreamPerThread, Active);
        append_digit<<<1, 1, 0, hipStreamPerThread>>>(number, 8);
    });
    CHECK_EQ(number.load(), 0);
    CHECK_EQ(number_from(graph, number), 8);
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
        CHECK_INVALID(hipStreamUpdateCaptureDependencies(stream, &own, 1, 2));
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

#if SINCE_HIP(5, 7)
CASE(per_thread_entry_points, since_5_7) {
    Pinned<unsigned> number;
    hipStreamCaptureStatus status;
    unsigned long long id = 0;
    hipGraph_t during = nullptr, captured = nullptr;
    HIP(hipStreamBeginCapture_spt(nullptr, kGlobal));
    capture_digit(hipStreamPerThread, number, 9);
    HIP(hipStreamIsCapturing_spt(nullptr, &status));
    CHECK_EQ(status, hipStreamCaptureStatusActive);
    HIP(hipStreamGetCaptureInfo_spt(nullptr, &status, &id));
    CHECK_EQ(id, CaptureInfo(hipStreamPerThread).id);
    HIP(hipStreamGetCaptureInfo_v2_spt(nullptr, &status, &id, &during, nullptr, nullptr));
    HIP(hipStreamEndCapture_spt(nullptr, &captured));
    CHECK_EQ(during, captured);

    const Exec exec{Graph(captured)};
    Gate gate(hipStreamPerThread);
    HIP(hipGraphLaunch_spt(exec, nullptr));
    gate.open_soon();
    HIP(hipStreamSynchronize(hipStreamPerThread));
    CHECK_EQ(number.load(), 9);
}
#endif

#if SINCE_HIP(6, 4)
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

} // namespace graphs::capturing
