// What a capture of one stream records.
#include <hip/hip_ext.h>

#include "graphs.h"

namespace graphs::capturing {

__device__ unsigned captured_symbol[2];

static void check_work_runs_only_when_replayed() {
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

CASE(work_runs_only_when_replayed, sample) { check_work_runs_only_when_replayed(); }

CASE(with_serialized_launches) {
    in_child_with({"HIP_LAUNCH_BLOCKING=1", "AMD_SERIALIZE_KERNEL=3"}, check_work_runs_only_when_replayed);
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
    // The kernel's store is no release, so seeing it orders nothing.
    HIP(hipStreamSynchronize(stream));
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

CASE(direction_of_a_copy_counts_from_hip_7, abi) {
    const Stream stream;
    Pinned<unsigned> host;
    unsigned pageable = 0;
    const Graph graph = capture(stream, [&] {
        CHECK_CODE(hipMemcpyToSymbolAsync(HIP_SYMBOL(captured_symbol), host, 4, 0, kToHost, stream),
                   kAbi == 7 ? hipErrorInvalidMemcpyDirection : hipSuccess);
        CHECK_CODE(hipMemcpyAsync(&pageable, host, 4, kToDevice, stream), kAbi == 7 ? hipErrorInvalidValue : hipSuccess);
    });
    CHECK_EQ(nodes_of(graph).size(), kAbi < 7 ? 2 : 0);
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

CASE(wait_for_a_value) {
    const Stream stream;
    Pinned<unsigned> flag, number;
    const Exec exec(capture(stream, [&] {
        HIP(hipStreamWaitValue32(stream, flag, 1, hipStreamWaitValueEq, ~0u));
        REQUIRE(CaptureInfo(stream).tail.size() == 1);
        capture_digit(stream, number, 1);
    }));
    HIP(hipStreamSynchronize(stream));
    exec.launch(stream);
    pause_briefly();
    CHECK_EQ(number.load(), 0);
    __atomic_store_n(flag.get(), 1, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 1);
}

CASE(module_launch_with_events) {
    const Stream stream;
    const Event start, stop;
    const RampKernel ramp;
    Pinned<unsigned> output;
    unsigned* address = output;
    char scale = 1;
    short offset = 24;
    void* arguments[] = {&scale, &address, &offset};
    const Graph graph = capture(stream, [&] {
        HIP(hipExtModuleLaunchKernel(ramp.function(), 1, 1, 1, 1, 1, 1, 4, stream, arguments, nullptr, start, stop));
    });
    HIP(hipDeviceSynchronize());
    CHECK_EQ(output.load(), 0);
    CHECK_EQ(number_from(graph, output), 1024);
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
#if SINCE_HIP(5, 7)
        CHECK_INVALID(hipLaunchHostFunc(stream, nullptr, nullptr));
#endif
        capture_digit(stream, number, 1);
    });
    CHECK_EQ(nodes_of(graph).size(), 1);
    CHECK_EQ(number_from(graph, number), 1);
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
CASE(batch_of_values, since_6_4) {
    const Stream stream;
    Pinned<unsigned> number;
    hipStreamBatchMemOpParams write = write_of(number, 6);
    const Graph graph = capture(stream, [&] { HIP(hipStreamBatchMemOp(stream, 1, &write, 0)); });
    write = write_of(number, 7);
    HIP(hipDeviceSynchronize());
    CHECK_EQ(number.load(), 0);
    CHECK_EQ(number_from(graph, number), 6);
}
#endif

} // namespace graphs::capturing
