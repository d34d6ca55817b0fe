// The records that a tracer gets of the device's work.
#include <hsa/hsa.h>
#include <unistd.h>

#include "client.h"
#include "rocr.h"

// The clock on which tracers time the calls.
static uint64_t now_ns() {
    uint64_t ticks, frequency;
    HSA(ROCR(hsa_system_get_info)(HSA_SYSTEM_INFO_TIMESTAMP, &ticks));
    HSA(ROCR(hsa_system_get_info)(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency));
    return __uint128_t(ticks) * 1'000'000'000 / frequency;
}

// The device's clock is converted by a ratio that ROCr estimates.
constexpr uint64_t kSlack = 2'000'000;

// How records name device 0: by its node in the driver, or in the older protocol by its index.
static int first_device() {
    int node = 0;
    const auto find = [](hsa_agent_t agent, void* result) {
        hsa_device_type_t type;
        ROCR(hsa_agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type);
        ROCR(hsa_agent_get_info)(agent, HSA_AGENT_INFO_NODE, result);
        return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
    };
    REQUIRE(ROCR(hsa_iterate_agents)(find, &node) == HSA_STATUS_INFO_BREAK);
    return kUsualProtocol == Protocol::hook ? node : 0;
}

// The older protocol has no names: its tracers take them from the launch.
static void check_kernel(const Record& record, const std::string& name) {
    CHECK_EQ(record.operation, kDispatch);
    CHECK_EQ(record.kernel, kUsualProtocol == Protocol::hook ? name : "");
}

static void check_transfer(const Record& record, const std::string& kind, size_t bytes, const CallData& call) {
    CHECK_EQ(record.operation, kCopy);
    CHECK_EQ(kind_of(record), kind);
    // AMD's HIP 5.2 leaves the size out.
    CHECK_EQ(record.bytes, kHip52 && on_stock() ? 0 : bytes);
    CHECK_EQ(record.correlation_id, call->correlation_id);
}

CASE(kernels, sample, abi) {
    Stream stream;
    DeviceArray<unsigned> cell(1);
    Tracer tracer;
    store_value<<<1, 1, 0, stream>>>(cell, 4);
    const uint64_t first = tracer.last(HIP_API_ID_hipLaunchKernel)->correlation_id;
    append_digit<<<1, 1, 0, stream>>>(cell, 2);
    const uint64_t second = tracer.last(HIP_API_ID_hipLaunchKernel)->correlation_id;

    const std::vector<Record> records = tracer.take_records(2);
    check_kernel(records[0], "_Z11store_valuePjj");
    check_kernel(records[1], "_Z12append_digitPjj");
    CHECK_EQ(records[0].correlation_id, first);
    CHECK_EQ(records[1].correlation_id, second);
    for (const Record& record : records) {
        CHECK_EQ(kind_of(record), "KernelExecution");
        CHECK_EQ(record.device, first_device());
    }
    tracer.listen(false);
    CHECK_EQ(cell.read()[0], 42);
}

CASE(times_are_the_devices_on_the_tracers_clock) {
    Stream stream;
    Tracer tracer;
    const uint64_t before = now_ns();
    Gate gate(stream);
    do_nothing<<<1, 1, 0, stream>>>();
    pause_briefly();
    const uint64_t opened = now_ns();
    gate.open();
    HIP(hipStreamSynchronize(stream));
    const uint64_t after = now_ns();

    const std::vector<Record> records = tracer.take_records(2);
    CHECK(before <= records[0].begin_ns + kSlack);
    CHECK(records[0].begin_ns < records[0].end_ns);
    CHECK(opened <= records[0].end_ns + kSlack);
    CHECK(opened <= records[1].begin_ns + kSlack);
    CHECK(records[1].begin_ns <= records[1].end_ns);
    CHECK(records[1].end_ns <= after + kSlack);
}

CASE(copies_and_fills, abi) {
    constexpr size_t kLargest = 3 * MiB;
    Stream stream;
    DeviceArray<char> source(kLargest), target(kLargest);
    std::vector<char> pageable(kLargest);
    Tracer tracer;
    for (const size_t bytes : {size_t(256), kLargest}) {
        // Pageable memory may be copied in pieces, and still has one record.
        const auto check = [&](void* to, const void* from, hipMemcpyKind direction, const char* kind) {
            const uint64_t before = now_ns();
            HIP(hipMemcpyAsync(to, from, bytes, direction, stream));
            const Record record = tracer.take_records(1)[0];
            check_transfer(record, kind, bytes, tracer.last(HIP_API_ID_hipMemcpyAsync));
            CHECK(before <= record.begin_ns + kSlack);
            CHECK(record.begin_ns <= record.end_ns && record.end_ns <= now_ns() + kSlack);
        };
        check(source, pageable.data(), hipMemcpyHostToDevice, "CopyHostToDevice");
        check(target, source, hipMemcpyDeviceToDevice, "CopyDeviceToDevice");
        check(pageable.data(), target, hipMemcpyDeviceToHost, "CopyDeviceToHost");

        HIP(hipMemsetAsync(target, 7, bytes, stream));
        check_transfer(tracer.take_records(1)[0], "FillBuffer", bytes, tracer.last(HIP_API_ID_hipMemsetAsync));
    }
}

CASE(pinned_copies_have_their_direction) {
    constexpr size_t kBytes = 1 * MiB;
    DeviceArray<char> device(kBytes);
    Pinned<char> host(kBytes);
    Tracer tracer;
    HIP(hipMemcpy(device, host, kBytes, hipMemcpyDefault));
    check_transfer(tracer.take_records(1)[0], "CopyHostToDevice", kBytes, tracer.last(HIP_API_ID_hipMemcpy));
    HIP(hipMemcpy(host, device, kBytes, hipMemcpyDefault));
    check_transfer(tracer.take_records(1)[0], "CopyDeviceToHost", kBytes, tracer.last(HIP_API_ID_hipMemcpy));
}

CASE(event_records_are_barriers) {
    Stream stream;
    Event event;
    Tracer::Options options;
    options.operations = {kBarrier};
    Tracer tracer(options);
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipEventRecord(event, stream));
    HIP(hipDeviceSynchronize());
    pause_briefly();

    // Other calls may have barriers too.
    const uint64_t call = tracer.last(HIP_API_ID_hipEventRecord)->correlation_id;
    unsigned count = 0;
    for (const Record& record : tracer.records_so_far()) {
        CHECK_EQ(kind_of(record), "Marker");
        count += record.correlation_id == call;
    }
    CHECK_EQ(count, 1);
}

static std::string only_record_of(Operation operation) {
    DeviceArray<unsigned> cells(64);
    Tracer::Options options;
    options.operations = {operation};
    Tracer tracer(options);
    HIP(hipMemsetAsync(cells, 0, cells.bytes(), nullptr));
    do_nothing<<<1, 1>>>();
    return kind_of(tracer.take_records(1)[0]);
}

CASE(only_dispatches) { CHECK_EQ(only_record_of(kDispatch), "KernelExecution"); }

CASE(only_copies) { CHECK_EQ(only_record_of(kCopy), "FillBuffer"); }

CASE(work_of_a_declined_call_has_no_correlation) {
    Tracer::Options options;
    options.calls = {HIP_API_ID_hipSetDevice};
    Tracer tracer(options);
    HIP(hipSetDevice(0));
    do_nothing<<<1, 1>>>();
    CHECK_EQ(tracer.take_records(1)[0].correlation_id, 0);
}

CASE(correlation_outlasts_the_calls_of_a_callback) {
    Tracer::Options options;
    options.on_call = [](const Call& call) {
        int device;
        if (call.id == HIP_API_ID_hipLaunchKernel) {
            HIP(hipGetDevice(&device));
        }
    };
    Tracer tracer(options);
    do_nothing<<<1, 1>>>();
    CHECK_EQ(tracer.take_records(1)[0].correlation_id, tracer.last(HIP_API_ID_hipLaunchKernel)->correlation_id);
}

CASE(record_callbacks_may_call_hip) {
    Stream stream, idle;
    std::atomic<int> count{0};
    Tracer::Options options;
    options.on_record = [&](const Record&) {
        int devices = 0;
        HIP(hipGetDeviceCount(&devices));
        HIP(hipStreamSynchronize(idle));
        count += devices > 0;
    };
    Tracer tracer(options);
    do_nothing<<<1, 1, 0, stream>>>();
    tracer.take_records(1);
    CHECK_EQ(count.load(), 1);
}

CASE(arrive_before_a_synchronise_returns) {
    Stream stream;
    Tracer::Options options;
    options.on_record = [](const Record&) { pause_briefly(); };
    Tracer tracer(options);
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(tracer.records_so_far().size(), 1);
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipDeviceSynchronize());
    CHECK_EQ(tracer.records_so_far().size(), 2);
}

CASE(one_for_each_launch_of_each_thread) {
    constexpr unsigned kThreads = 3, kLaunches = 1500;
    Stream streams[kThreads];
    Tracer::Options options;
    options.calls = {HIP_API_ID_hipLaunchKernel};
    Tracer tracer(options);
    on_threads(kThreads, [&](unsigned thread) {
        for (unsigned i = 0; i < kLaunches; ++i) {
            do_nothing<<<1, 1, 0, streams[thread]>>>();
        }
    });
    std::map<uint64_t, hipStream_t> stream_of_call;
    for (const Call& call : tracer.take_calls()) {
        stream_of_call[call.data->correlation_id] = call.data->args.hipLaunchKernel.stream;
    }
    std::set<std::pair<hipStream_t, uint64_t>> pairs;
    std::set<uint64_t> queues;
    for (const Record& record : tracer.take_records(kThreads * kLaunches)) {
        const auto call = stream_of_call.extract(record.correlation_id);
        REQUIRE(call);
        pairs.emplace(call.mapped(), record.queue);
        queues.insert(record.queue);
    }
    CHECK_EQ(pairs.size(), kThreads);
    CHECK_EQ(queues.size(), kThreads);
}

// Launches twice a graph of what `enqueue` does, and has `check` look at each launch's records.
template <class Enqueue, class Check> static void trace_graph(size_t count, Enqueue enqueue, Check check) {
    Stream stream;
    hipGraph_t graph;
    hipGraphExec_t executable;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    enqueue(stream);
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    {
        // The graph was compiled before there was a tracer.
        Tracer tracer;
        for (int round = 0; round < 2; ++round) {
            HIP(hipGraphLaunch(executable, stream));
            const CallData launch = tracer.last(HIP_API_ID_hipGraphLaunch);
            CHECK_EQ(launch->args.hipGraphLaunch.graphExec, executable);
            check(tracer.take_records(count), launch);
        }
    }
    HIP(hipGraphExecDestroy(executable));
    HIP(hipGraphDestroy(graph));
}

CASE(kernels_of_a_graph, abi) {
    DeviceArray<unsigned> cell(1);
    const auto enqueue = [&](hipStream_t stream) {
        store_value<<<1, 1, 0, stream>>>(cell, 4);
        append_digit<<<1, 1, 0, stream>>>(cell, 2);
    };
    trace_graph(2, enqueue, [](const std::vector<Record>& records, const CallData& launch) {
        check_kernel(records[0], "_Z11store_valuePjj");
        check_kernel(records[1], "_Z12append_digitPjj");
        CHECK_EQ(records[0].correlation_id, launch->correlation_id);
        CHECK_EQ(records[1].correlation_id, launch->correlation_id);
    });
    CHECK_EQ(cell.read()[0], 42);
}

CASE(copies_and_fills_of_a_graph) {
    DeviceArray<char> source(256), target(256);
    const auto enqueue = [&](hipStream_t stream) {
        HIP(hipMemsetAsync(source, 7, 256, stream));
        HIP(hipMemcpyAsync(target, source, 128, hipMemcpyDeviceToDevice, stream));
    };
    trace_graph(2, enqueue, [](const std::vector<Record>& records, const CallData& launch) {
        check_transfer(records[0], "FillBuffer", 256, launch);
        check_transfer(records[1], "CopyDeviceToDevice", 128, launch);
    });
    CHECK_EQ(target.read()[127], 7);
}

CASE(pageable_copies_of_a_graph) {
    DeviceArray<char> device(256);
    std::vector<char> source(256, 7), target(256);
    const auto enqueue = [&](hipStream_t stream) {
        HIP(hipMemcpyAsync(device, source.data(), 256, hipMemcpyHostToDevice, stream));
        HIP(hipMemcpyAsync(target.data(), device, 128, hipMemcpyDeviceToHost, stream));
    };
    trace_graph(2, enqueue, [](const std::vector<Record>& records, const CallData& launch) {
        check_transfer(records[0], "CopyHostToDevice", 256, launch);
        check_transfer(records[1], "CopyDeviceToHost", 128, launch);
    });
    CHECK_EQ(target[127], 7);
}

CASE(work_behind_a_callback_keeps_its_correlation) {
    Stream stream;
    Tracer tracer;
    enqueue_on_host(stream, pause_briefly);
    do_nothing<<<1, 1, 0, stream>>>();
    CHECK_EQ(tracer.take_records(1)[0].correlation_id, tracer.last(HIP_API_ID_hipLaunchKernel)->correlation_id);
}

CASE(captured_work_has_none) {
    Stream stream;
    hipGraph_t graph;
    Tracer tracer;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipStreamEndCapture(stream, &graph));
    CHECK_EQ(tracer.last(HIP_API_ID_hipLaunchKernel)->args.hipLaunchKernel.stream, stream);
    tracer.take_records(0);
    HIP(hipGraphDestroy(graph));
}

// The first kernel ends just before the fault, so its record is most likely delivered with the report.
CASE(tracer_that_waits_for_a_failed_gpu, faults) {
    in_child_with({"ROSEHIP_ON_FAULT=error"}, [] {
        alarm(30);
        static std::atomic<hipError_t> heard{hipSuccess};
        Tracer::Options options;
        options.on_record = [](const Record&) { heard.store(hipStreamSynchronize(nullptr)); };
        // Nothing can be released after the fault.
        new Tracer(options);
        Gate& gate = *new Gate(nullptr);
        store_value<<<1, 1>>>(reinterpret_cast<unsigned*>(0x1000), 1);
        gate.open();
        CHECK_CODE(hipStreamSynchronize(nullptr), hipErrorIllegalAddress);
        wait_until([] { return heard != hipSuccess; });
        CHECK_CODE(heard, hipErrorIllegalAddress);
    });
}
