// What a tracer hears of calls.
#include "client.h"

static std::string bracket(const std::string& name) { return "+" + name + " -" + name; }

CASE(entry_and_exit_bracket_the_call, sample, abi) {
    std::vector<void*> results;
    Tracer::Options options;
    options.calls = {HIP_API_ID_hipMalloc};
    options.on_call = [&](const Call& call) { results.push_back(*call.data->args.hipMalloc.ptr); };
    Tracer tracer(options);
    void* memory = nullptr;
    HIP(hipMalloc(&memory, 1234));

    CHECK_SAME(results, (std::vector<void*>{nullptr, memory}));
    const std::vector<Call> calls = tracer.take_calls();
    REQUIRE(calls.size() == 2);
    for (const Phase phase : {kEnter, kExit}) {
        const Call& call = calls[phase];
        CHECK_EQ(call.id, HIP_API_ID_hipMalloc);
        CHECK_EQ(call.data->phase, phase);
        CHECK_EQ(call.data->correlation_id, calls[0].data->correlation_id);
        CHECK_EQ(call.data->args.hipMalloc.ptr, &memory);
        CHECK_EQ(call.data->args.hipMalloc.size, 1234);
        CHECK(call.thread == std::this_thread::get_id());
    }
    HIP(hipFree(memory));
}

CASE(arguments_of_every_size, abi) {
    Stream stream;
    DeviceArray<unsigned> cells(64);
    unsigned values[8] = {};
    Tracer tracer;

    HIP(hipMemcpyAsync(cells, values, sizeof values, hipMemcpyHostToDevice, stream));
    const auto copy = tracer.last(HIP_API_ID_hipMemcpyAsync)->args.hipMemcpyAsync;
    CHECK_EQ(copy.dst, cells.get());
    CHECK_EQ(copy.src, values);
    CHECK_EQ(copy.sizeBytes, sizeof values);
    CHECK_EQ(copy.kind, hipMemcpyHostToDevice);
    CHECK_EQ(copy.stream, stream);

    HIP(hipMemsetD8(cells, 0xa5, 16));
    const auto bytes = tracer.last(HIP_API_ID_hipMemsetD8)->args.hipMemsetD8;
    CHECK_EQ(bytes.value, 0xa5);
    CHECK_EQ(bytes.count, 16);

    HIP(hipMemsetD16(cells, 0xbeef, 24));
    const auto halves = tracer.last(HIP_API_ID_hipMemsetD16)->args.hipMemsetD16;
    CHECK_EQ(halves.value, 0xbeef);
    CHECK_EQ(halves.count, 24);

    // The second argument lies past room for the whole of the first's value.
    hipDeviceProp_t properties;
    CHECK_CODE(hipGetDeviceProperties(&properties, 77), hipErrorInvalidDevice);
    const auto query = tracer.last(HIP_API_ID_hipGetDeviceProperties)->args.hipGetDeviceProperties;
    const auto& [result, room, device] = query;
    CHECK_EQ(result, &properties);
    CHECK_EQ(device, 77);
}

CASE(launch, abi) {
    Stream stream;
    Tracer tracer;
    do_nothing<<<dim3(2, 3, 4), dim3(5, 6, 7), 256, stream>>>();

    const auto launch = tracer.last(HIP_API_ID_hipLaunchKernel)->args.hipLaunchKernel;
    const auto sides = [](dim3 box) { return format("%u %u %u", box.x, box.y, box.z); };
    CHECK_EQ(sides(launch.numBlocks), "2 3 4");
    CHECK_EQ(sides(launch.dimBlocks), "5 6 7");
    CHECK_EQ(launch.sharedMemBytes, 256);
    CHECK_EQ(launch.stream, stream);
    CHECK_EQ(tracer.take_sequence(), bracket("__hipPushCallConfiguration") + " " +
                                         bracket("__hipPopCallConfiguration") + " " + bracket("hipLaunchKernel"));
    CHECK_EQ(std::string(hipKernelNameRefByPtr(launch.function_address, launch.stream)), "_Z10do_nothingv");
}

CASE(module_launch) {
    hipModule_t module;
    hipFunction_t function;
    DeviceArray<unsigned> output(6);
    Tracer tracer;
    HIP(hipModuleLoad(&module, built_file("module.elf").c_str()));
    HIP(hipModuleGetFunction(&function, module, "ramp"));
    CHECK_EQ(std::string(tracer.last(HIP_API_ID_hipModuleGetFunction)->args.hipModuleGetFunction.kname), "ramp");

    char scale = 1;
    unsigned* address = output;
    short offset = 0;
    void* arguments[] = {&scale, &address, &offset};
    HIP(hipModuleLaunchKernel(function, 2, 1, 1, 3, 1, 1, 64, nullptr, arguments, nullptr));
    const auto launch = tracer.last(HIP_API_ID_hipModuleLaunchKernel)->args.hipModuleLaunchKernel;
    CHECK_EQ(std::string(hipKernelNameRef(launch.f)), "ramp");
    CHECK_EQ(launch.gridDimX, 2);
    CHECK_EQ(launch.blockDimX, 3);
    CHECK_EQ(launch.sharedMemBytes, 64);
    CHECK_EQ(launch.kernelParams, arguments);
    CHECK_EQ(launch.extra, nullptr);
    CHECK_EQ(output.read()[5], 1005);
    HIP(hipModuleUnload(module));
}

CASE(failed_calls_exit_and_keep_their_error) {
    Tracer tracer;
    CHECK_CODE(hipSetDevice(77), hipErrorInvalidDevice);
    CHECK_CODE(hipGetLastError(), hipErrorInvalidDevice);
    CHECK_EQ(tracer.take_sequence(), bracket("hipSetDevice") + " " + bracket("hipGetLastError"));

    // Whether or not the call is implemented.
    const hipChannelFormatDesc texel = hipCreateChannelDesc<float>();
    CHECK(hipMallocMipmappedArray(nullptr, &texel, {}, 0, 0) != hipSuccess);
    CHECK_EQ(tracer.take_sequence(), bracket("hipMallocMipmappedArray"));
}

CASE(synonyms_are_reported_once_under_their_own_name) {
    Tracer tracer;
    void* memory;
    for (const char* name : {"hipMallocHost", "hipMemAllocHost", "hipHostAlloc"}) {
        HIP(exported<hipError_t(void**, size_t, unsigned)>(name)(&memory, 64, 0));
        CHECK_EQ(tracer.take_sequence(), bracket(name));
        HIP(exported<hipError_t(void*)>("hipFreeHost")(memory));
        CHECK_EQ(tracer.take_sequence(), bracket("hipFreeHost"));
    }
}

CASE(per_thread_twins_are_reported_as_the_plain_call) {
    DeviceArray<unsigned> cell(1);
    unsigned value;
    Tracer tracer;
    HIP(exported<hipError_t(hipStream_t)>("hipStreamSynchronize_spt")(nullptr));
    CHECK_EQ(tracer.last(HIP_API_ID_hipStreamSynchronize)->args.hipStreamSynchronize.stream, nullptr);
    CHECK_EQ(tracer.take_sequence(), bracket("hipStreamSynchronize"));
    HIP(exported<hipError_t(void*, const void*, size_t, hipMemcpyKind)>("hipMemcpy_spt")(
        &value, cell, sizeof value, hipMemcpyDeviceToHost));
    CHECK_EQ(tracer.take_sequence(), bracket("hipMemcpy"));
}

CASE(declined_calls_are_silent) {
    Tracer::Options options;
    options.calls = {HIP_API_ID_hipHostMalloc, HIP_API_ID_hipHostFree};
    Tracer tracer(options);
    void* memory;
    HIP(exported<hipError_t(void**, size_t)>("hipMallocHost")(&memory, 64));
    HIP(hipDeviceSynchronize());
    HIP(hipHostFree(memory));
    CHECK_EQ(tracer.take_sequence(), bracket("hipHostFree"));
}

CASE(unregistering, abi) {
    Tracer tracer;
    tracer.listen(false);
    check_that_kernels_run();
    CHECK_EQ(tracer.take_sequence(), "");
    tracer.take_records(0);
    tracer.listen(true);
    HIP(hipSetDevice(0));
    CHECK_EQ(tracer.take_sequence(), bracket("hipSetDevice"));
}

CASE(unregistering_inside_a_call_keeps_its_exit) {
    Tracer* self;
    Tracer::Options options;
    options.on_call = [&](const Call&) { self->listen(false); };
    Tracer tracer(options);
    self = &tracer;
    HIP(hipSetDevice(0));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(tracer.take_sequence(), bracket("hipSetDevice"));
}

CASE(callbacks_may_call_hip) {
    Stream stream;
    std::vector<int> devices;
    Tracer::Options options;
    options.calls = {HIP_API_ID_hipStreamSynchronize};
    options.on_call = [&](const Call& call) {
        devices.push_back(hipGetStreamDeviceId(call.data->args.hipStreamSynchronize.stream));
        check_that_kernels_run();
    };
    options.operations = {};
    Tracer tracer(options);
    HIP(hipStreamSynchronize(stream));
    CHECK_SAME(devices, (std::vector<int>{0, 0}));
    CHECK_EQ(tracer.take_sequence(), bracket("hipStreamSynchronize"));
}

CASE(calls_of_callbacks_are_not_reported) {
    Tracer::Options options;
    options.on_call = [](const Call& call) {
        int device;
        if (call.id == HIP_API_ID_hipSetDevice) {
            HIP(hipGetDevice(&device));
        }
    };
    Tracer tracer(options);
    HIP(hipSetDevice(0));
    CHECK_EQ(tracer.take_sequence(), bracket("hipSetDevice"));
}

CASE(threads_keep_their_calls_apart) {
    constexpr unsigned kThreads = 4, kCalls = 500;
    Tracer tracer;
    on_threads(kThreads, [](unsigned) {
        for (unsigned i = 0; i < kCalls; ++i) {
            CHECK_CODE(hipSetDevice(100 + i), hipErrorInvalidDevice);
        }
    });
    std::map<std::thread::id, std::vector<Call>> by_thread;
    for (const Call& call : tracer.take_calls()) {
        by_thread[call.thread].push_back(call);
    }
    CHECK_EQ(by_thread.size(), kThreads);
    for (const auto& [thread, calls] : by_thread) {
        CHECK_EQ(calls.size(), 2 * kCalls);
        for (unsigned i = 0; i < calls.size(); ++i) {
            CHECK_EQ(calls[i].data->phase, i % 2);
            CHECK_EQ(calls[i].data->args.hipSetDevice.deviceId, 100 + i / 2);
            CHECK_EQ(calls[i].data->correlation_id, calls[i & ~1].data->correlation_id);
        }
    }
}

CASE(names_of_ids, abi) {
    for (uint32_t id = 0; id <= HIP_API_ID_LAST; ++id) {
        CHECK_EQ(std::string(hipApiName(id)), hip_api_name(id));
    }
    CHECK_EQ(std::string(hipApiName(~0u)), "unknown");
}
