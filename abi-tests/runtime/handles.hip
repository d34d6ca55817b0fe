// Null, stale and made-up handles give errors. The cases are small because AMD's library
// crashes on some of them.
#include "common.h"

// Handles that were never issued: an unmapped address, and one that can be read.
template <class Handle> std::vector<Handle> made_up() {
    alignas(64) static char readable[4096];
    return {reinterpret_cast<Handle>(0x1230), reinterpret_cast<Handle>(readable),
            reinterpret_cast<Handle>(~uintptr_t(15))};
}

static hipStream_t destroyed_stream() { return Stream(); }
static hipEvent_t destroyed_event() { return Event(); }

constexpr hipError_t kBadStream = hipErrorContextIsDestroyed;

static void check_stream_calls_refuse(hipStream_t stream, hipEvent_t event) {
    unsigned flags;
    int priority;
    CHECK_CODE(hipStreamSynchronize(stream), kBadStream);
    CHECK_CODE(hipStreamQuery(stream), kBadStream);
    CHECK_CODE(hipStreamGetFlags(stream, &flags), kBadStream);
    CHECK_CODE(hipStreamGetPriority(stream, &priority), kBadStream);
    CHECK_CODE(hipStreamWaitEvent(stream, event, 0), kAbi < 7 && !kHip52 ? hipErrorInvalidHandle : kBadStream);
    CHECK_CODE(hipStreamDestroy(stream), kBadStream);
}

static void check_stream_is_refused(hipStream_t stream) {
    unsigned host = 0;
    Event event;
    DeviceArray<unsigned> cell(1, 3);
    check_stream_calls_refuse(stream, event);
    CHECK_CODE(hipEventRecord(event, stream), kBadStream);
    CHECK_CODE(hipMemcpyAsync(cell, &host, 4, hipMemcpyHostToDevice, stream), kBadStream);
    CHECK_CODE(hipMemsetAsync(cell, 0, 4, stream), kBadStream);
    store_value<<<1, 1, 0, stream>>>(cell, 1);
    CHECK_CODE(hipGetLastError(), hipErrorInvalidValue);
    CHECK_EQ(cell.read()[0], 3);
}

CASE(stale_stream, sample, abi) {
    const Event event;
    check_stream_calls_refuse(destroyed_stream(), event);
}

CASE(work_on_a_stale_stream) {
    check_that_kernels_run();
    check_stream_is_refused(destroyed_stream());
}

CASE(made_up_streams, abi) {
    for (hipStream_t stream : made_up<hipStream_t>()) {
        check_stream_is_refused(stream);
    }
}

static void check_event_is_refused(hipEvent_t event) {
    float elapsed;
    CHECK_CODE(hipEventRecord(event, nullptr), hipErrorInvalidHandle);
    CHECK_CODE(hipEventQuery(event), hipErrorInvalidHandle);
    CHECK_CODE(hipEventSynchronize(event), hipErrorInvalidHandle);
    CHECK_CODE(hipEventElapsedTime(&elapsed, event, event), hipErrorInvalidHandle);
    CHECK_CODE(hipStreamWaitEvent(nullptr, event, 0), hipErrorInvalidHandle);
    CHECK_CODE(hipEventDestroy(event), event ? hipErrorContextIsDestroyed : hipErrorInvalidHandle);
    check_that_kernels_run();
}

CASE(null_event, abi) { check_event_is_refused(nullptr); }
CASE(stale_event, sample) { check_event_is_refused(destroyed_event()); }

CASE(made_up_events) {
    for (hipEvent_t event : made_up<hipEvent_t>()) {
        check_event_is_refused(event);
    }
}

CASE(stale_after_reuse) {
    const hipStream_t old_stream = destroyed_stream();
    const Stream stream;
    const hipEvent_t old_event = destroyed_event();
    const Event event;
    CHECK(hipStreamQuery(old_stream) != hipSuccess);
    CHECK(hipEventQuery(old_event) != hipSuccess);
    CHECK_CODE(hipStreamQuery(stream), hipSuccess);
    CHECK_CODE(hipEventQuery(event), hipSuccess);
}

CASE(handle_of_another_kind) {
    const Stream stream;
    const Event event;
    check_event_is_refused(reinterpret_cast<hipEvent_t>(hipStream_t(stream)));
    check_stream_is_refused(reinterpret_cast<hipStream_t>(hipEvent_t(event)));
}

static void check_module_is_refused(hipModule_t module, hipFunction_t function) {
    hipFunction_t found;
    hipDeviceptr_t address;
    size_t size;
    uint64_t zero = 0;
    void* params[] = {&zero, &zero, &zero};
    const hipError_t refusal = module || kHip52 ? hipErrorNotFound : hipErrorInvalidHandle;
    CHECK_CODE(hipModuleGetFunction(&found, module, "ramp"), refusal);
    CHECK_CODE(hipModuleGetGlobal(&address, &size, module, "bias"), refusal);
    CHECK_CODE(hipModuleUnload(module), refusal);
    CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 4, nullptr, params, nullptr) != hipSuccess);
    check_that_kernels_run();
}

CASE(null_module) { check_module_is_refused(nullptr, nullptr); }

CASE(stale_module) {
    hipModule_t module;
    hipFunction_t function;
    HIP(hipModuleLoad(&module, built_file("module.elf").c_str()));
    HIP(hipModuleGetFunction(&function, module, "ramp"));
    HIP(hipModuleUnload(module));
    check_module_is_refused(module, function);
}

CASE(made_up_modules) {
    for (hipModule_t module : made_up<hipModule_t>()) {
        check_module_is_refused(module, reinterpret_cast<hipFunction_t>(module));
    }
}
