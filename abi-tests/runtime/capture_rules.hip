// The calls that a capture forbids, by its mode, the calling thread and the device.
#include <optional>

#include "graphs.h"

namespace graphs::rules {

__device__ unsigned guarded_symbol;

// What the calls below work on. `other` never captures, and `event` was recorded on it beforehand.
struct Scene {
    explicit Scene(unsigned flags) : capturing(flags) {
        HIP(hipMalloc(&spare, 4));
        HIP(hipHostMalloc(&spare_pinned, 4));
    }

    Stream capturing, other{hipStreamNonBlocking};
    Event event;
    DeviceArray<unsigned> cell{1};
    Pinned<unsigned> number;
    HostDigit digit{number, 1};
    Exec exec{digit_chain(number, {1})};
    void *spare, *spare_pinned, *allocated;
    unsigned pageable = 0;
};

struct Call {
    const char* text;
    hipError_t (*make)(Scene&);
    // Whether this release of HIP ever refuses it.
    bool is_guarded;
};
using Calls = std::vector<Call>;

#define CALL_IF(is_guarded, ...) Call{#__VA_ARGS__, []([[maybe_unused]] Scene& s) { return __VA_ARGS__; }, is_guarded}
#define CALL(...) CALL_IF(true, __VA_ARGS__)

static hipError_t launch_on(hipStream_t stream) {
    const KernelCall call(do_nothing);
    return hipLaunchKernel(call.func, 1, 1, call.kernelParams, 0, stream);
}

static void ignore_callback(hipStream_t, hipError_t, void*) {}

// Calls that the capture's mode and the thread's decide on.
static Calls unsafe_calls() {
    return {CALL(hipMalloc(&s.allocated, 4)),
            CALL(hipHostMalloc(&s.allocated, 4)),
            CALL(hipFree(s.spare)),
            CALL(hipHostFree(s.spare_pinned)),
            CALL(hipHostRegister(aligned_alloc(4096, 4096), 4096, 0)),
            CALL_IF(false, hipExtMallocWithFlags(&s.allocated, 4, 0)),
            CALL_IF(kAbi == 7, hipEventQuery(s.event)),
            CALL_IF(!kHip52, hipEventSynchronize(s.event)),
            CALL_IF(!kHip52, hipStreamQuery(s.other)),
            CALL_IF(!kHip52, hipStreamSynchronize(s.other)),
            CALL_IF(kAbi == 7, hipMemcpyWithStream(&s.pageable, s.cell, 4, kToHost, s.other))};
}

// Calls that would have to wait for captured work.
static Calls waits_for_the_capture() {
    return {CALL_IF(!kHip52, hipStreamSynchronize(s.capturing)), CALL_IF(!kHip52, hipStreamQuery(s.capturing)),
            CALL_IF(kAbi >= 6, hipDeviceSynchronize())};
}

static Calls synchronous_copies() {
    return {CALL(hipMemcpy(&s.pageable, s.cell, 4, kToHost)),
            CALL(hipMemcpyHtoD(s.cell.get(), &s.pageable, 4)),
            CALL(hipMemset(s.cell, 1, 4)),
            CALL(hipMemcpyToSymbol(HIP_SYMBOL(guarded_symbol), &s.pageable, 4)),
            CALL(hipMemcpyFromSymbol(&s.pageable, HIP_SYMBOL(guarded_symbol), 4))};
}

static Calls null_stream_work() {
    return {CALL(launch_on(nullptr)),
            CALL(hipMemcpyAsync(s.cell, s.number, 4, kToDevice, nullptr)),
            CALL(hipMemsetAsync(s.cell, 1, 4, nullptr)),
            CALL(hipEventRecord(s.event, nullptr)),
            CALL(hipStreamWaitEvent(nullptr, s.event, 0)),
            CALL(launch_host_function(nullptr, s.digit)),
            CALL(hipStreamAddCallback(nullptr, ignore_callback, nullptr, 0)),
            CALL(hipGraphLaunch(s.exec, nullptr))};
}

static Calls null_stream_waits() {
    return {CALL_IF(!kHip52, hipStreamSynchronize(nullptr)), CALL_IF(!kHip52, hipStreamQuery(nullptr))};
}

enum Caller { kSameThread, kOtherThread };

struct Situation {
    hipStreamCaptureMode capture_mode;
    Caller caller = kSameThread;
    hipStreamCaptureMode thread_mode = kGlobal;
    unsigned stream_flags = hipStreamDefault;
    bool streams_are_stuck = false;
};

static hipError_t call_in(const Situation& situation, const Call& call, Scene& scene) {
    hipError_t code;
    const auto make = [&](unsigned) {
        hipStreamCaptureMode mode = situation.thread_mode;
        HIP(hipThreadExchangeStreamCaptureMode(&mode));
        code = call.make(scene);
        HIP(hipThreadExchangeStreamCaptureMode(&mode));
    };
    situation.caller == kOtherThread ? on_threads(1, make) : make(0);
    return code;
}

// Makes each call during a capture of its own, which only a refusal may invalidate.
static void check_calls(const Calls& calls, hipError_t if_guarded, const Situation& situation) {
    for (const Call& call : calls) {
        const hipError_t expected = call.is_guarded ? if_guarded : hipSuccess;
        if (situation.streams_are_stuck && !expected) {
            continue;
        }
        (void)hipGetLastError();
        Scene scene(situation.stream_flags);
        std::optional<Gate> gates[2];
        if (situation.streams_are_stuck) {
            gates[0].emplace(scene.capturing);
            gates[1].emplace(scene.other);
        }
        HIP(hipEventRecord(scene.event, scene.other));
        if (!situation.streams_are_stuck) {
            HIP(hipDeviceSynchronize());
            // A query is refused even if its answer is known.
            HIP(hipEventQuery(scene.event));
            for (const hipStream_t stream : std::initializer_list<hipStream_t>{scene.capturing, scene.other, nullptr}) {
                HIP(hipStreamQuery(stream));
            }
        }
        HIP(hipStreamBeginCapture(scene.capturing, situation.capture_mode));
        const std::string text = format("%s (capture mode %d, thread mode %d, %s thread)", call.text, situation.capture_mode,
                                        situation.thread_mode, situation.caller == kSameThread ? "same" : "other");
        check_code(call_in(situation, call, scene), expected, text.c_str(), __FILE__, __LINE__);
        hipGraph_t graph = nullptr;
        check_code(hipStreamEndCapture(scene.capturing, &graph),
                   expected && kRefusalInvalidates ? hipErrorStreamCaptureInvalidated : hipSuccess,
                   ("ending after " + text).c_str(), __FILE__, __LINE__);
        if (graph) {
            CHECK_EQ(nodes_of(Graph(graph)).size(), 0);
        }
        if (situation.streams_are_stuck) {
            gates[0]->open();
        } else {
            HIP(hipDeviceSynchronize());
        }
    }
}

static void check_calls_in_every_mode(const Calls& calls, hipError_t expected, unsigned flags = hipStreamDefault) {
    check_calls(calls, expected, {kGlobal, kSameThread, kGlobal, flags});
    check_calls(calls, expected, {kThreadLocal, kOtherThread, kGlobal, flags});
    check_calls(calls, expected, {kRelaxed, kSameThread, kRelaxed, flags});
}

constexpr hipError_t kForbidden = hipErrorStreamCaptureUnsupported, kImplicit = hipErrorStreamCaptureImplicit;

static void check_end_after_refusal(hipStream_t stream) {
    kRefusalInvalidates ? check_capture_fails(stream, hipErrorStreamCaptureInvalidated) : (void)end_capture(stream);
}

CASE(global_mode_binds_every_thread, sample) {
    check_calls(unsafe_calls(), kForbidden, {kGlobal});
    check_calls(unsafe_calls(), kForbidden, {kGlobal, kOtherThread});
}

CASE(thread_local_mode_binds_its_thread) {
    check_calls(unsafe_calls(), kForbidden, {kThreadLocal});
    check_calls(unsafe_calls(), hipSuccess, {kThreadLocal, kOtherThread});
}

CASE(relaxed_mode_binds_no_thread) {
    check_calls(unsafe_calls(), hipSuccess, {kRelaxed});
    check_calls(unsafe_calls(), hipSuccess, {kRelaxed, kOtherThread});
}

CASE(relaxed_thread_is_exempt) {
    check_calls(unsafe_calls(), hipSuccess, {kGlobal, kSameThread, kRelaxed});
    check_calls(unsafe_calls(), hipSuccess, {kGlobal, kOtherThread, kRelaxed});
}

CASE(thread_local_thread_heeds_only_its_own_captures) {
    check_calls(unsafe_calls(), hipSuccess, {kGlobal, kOtherThread, kThreadLocal});
    check_calls(unsafe_calls(), kForbidden, {kGlobal, kSameThread, kThreadLocal});
}

CASE(mode_is_exchanged_per_thread) {
    const auto exchange = [](hipStreamCaptureMode mode) {
        HIP(hipThreadExchangeStreamCaptureMode(&mode));
        return mode;
    };
    hipStreamCaptureMode unknown = hipStreamCaptureMode(3);
    CHECK_EQ(exchange(kRelaxed), kGlobal);
    on_threads(1, [&](unsigned) { CHECK_EQ(exchange(kThreadLocal), kGlobal); });
    CHECK_INVALID(hipThreadExchangeStreamCaptureMode(&unknown));
    CHECK_INVALID(hipThreadExchangeStreamCaptureMode(nullptr));
    CHECK_EQ(exchange(kGlobal), kRelaxed);
}

CASE(other_streams_take_work) {
    check_calls({CALL(launch_on(s.other)), CALL(hipMemsetAsync(s.cell, 0, 4, s.other)),
                 CALL(hipMemcpyAsync(s.number, s.cell, 4, kToHost, s.other)), CALL(hipEventRecord(s.event, s.other)),
                 CALL(hipGraphLaunch(s.exec, s.other))},
                hipSuccess, {kGlobal});
}

CASE(other_objects_come_and_go) {
    check_calls({CALL(Stream(), hipPeekAtLastError()), CALL(Event(), hipPeekAtLastError()),
                 CALL(Exec(digit_chain(s.number, {1})), hipPeekAtLastError()),
                 CALL(s.exec.update(digit_chain(s.number, {2})), hipPeekAtLastError())},
                hipSuccess, {kGlobal});
}

CASE(no_mode_allows_a_wait_for_captured_work, abi) { check_calls_in_every_mode(waits_for_the_capture(), kForbidden); }

CASE(copy_with_a_stream_is_a_node_before_hip_7, abi) {
    Scene scene(hipStreamDefault);
    *scene.number = 4;
    HIP(hipStreamBeginCapture(scene.capturing, kGlobal));
    CHECK_CODE(hipMemcpyWithStream(scene.cell, scene.number, 4, kToDevice, scene.capturing), kAbi < 7 ? hipSuccess : kForbidden);
    kAbi < 7 ? Exec(end_capture(scene.capturing)).run() : check_capture_fails(scene.capturing, hipErrorStreamCaptureInvalidated);
    CHECK_EQ(contents(scene.cell)[0], kAbi < 7 ? 4 : 0);
}

CASE(modes_guard_unloading_from_hip_7, abi) {
    const Stream stream;
    hipModule_t module;
    hipGraph_t graph;
    HIP(hipModuleLoad(&module, built_file("module.elf").c_str()));
    HIP(hipStreamBeginCapture(stream, kGlobal));
    CHECK_CODE(hipModuleUnload(module), kAbi == 7 ? kForbidden : hipSuccess);
    CHECK_CODE(hipStreamEndCapture(stream, &graph), kAbi == 7 ? hipErrorStreamCaptureInvalidated : hipSuccess);
}

CASE(callback_is_not_captured) {
    check_calls_in_every_mode({CALL(hipStreamAddCallback(s.capturing, ignore_callback, nullptr, 0))}, kForbidden);
}

CASE(graph_launch_is_not_captured) { check_calls({CALL(hipGraphLaunch(s.exec, s.capturing))}, kForbidden, {kGlobal}); }

CASE(blocking_capture_refuses_synchronous_copies) { check_calls_in_every_mode(synchronous_copies(), kImplicit); }
CASE(blocking_capture_refuses_null_stream_work) { check_calls_in_every_mode(null_stream_work(), kImplicit); }
CASE(blocking_capture_refuses_null_stream_waits) { check_calls_in_every_mode(null_stream_waits(), kImplicit); }

CASE(non_blocking_capture_allows_null_stream_work) {
    check_calls_in_every_mode(null_stream_work(), hipSuccess, hipStreamNonBlocking);
    check_calls_in_every_mode(null_stream_waits(), hipSuccess, hipStreamNonBlocking);
}

CASE(non_blocking_capture_allows_synchronous_copies) {
    check_calls(synchronous_copies(), hipSuccess, {kRelaxed, kSameThread, kGlobal, hipStreamNonBlocking});
    check_calls(synchronous_copies(), hipSuccess, {kThreadLocal, kOtherThread, kGlobal, hipStreamNonBlocking});
}

CASE(modes_guard_synchronous_copies, abi) {
    check_calls(synchronous_copies(), kImplicit, {kGlobal, kSameThread, kGlobal, hipStreamNonBlocking});
    check_calls(synchronous_copies(), kAbi >= 6 ? kImplicit : hipSuccess, {kThreadLocal, kSameThread, kGlobal, hipStreamNonBlocking});
}

CASE(modes_guard_a_peer_copy_in_some_releases, abi) {
    check_calls({CALL_IF(kHip52 || kAbi == 7, hipMemcpyPeer(s.spare, 0, s.cell, 0, 4))}, kImplicit,
                {kGlobal, kSameThread, kGlobal, hipStreamNonBlocking});
}

CASE(joined_blocking_stream_guards_the_null_stream) {
    const Stream origin(hipStreamNonBlocking), side;
    const Event event;
    HIP(hipStreamBeginCapture(origin, kRelaxed));
    order_streams(origin, side, event);
    CHECK_CODE(launch_on(nullptr), kImplicit);
    check_end_after_refusal(origin);
}

CASE(asking_about_the_null_stream_invalidates_nothing) {
    const Stream blocking, non_blocking(hipStreamNonBlocking);
    capture(non_blocking, [] { CHECK_STATUS(nullptr, None); });
    capture(blocking, [] {
        hipStreamCaptureStatus status;
        unsigned long long id;
        CHECK_CODE(hipStreamIsCapturing(nullptr, &status), after_hip_5_2(kImplicit));
        CHECK_CODE(hipStreamGetCaptureInfo(nullptr, &status, &id), after_hip_5_2(kImplicit));
    });
}

// A call that waited first would never return.
CASE(refusal_comes_before_any_wait) {
    const Situation stuck = {kGlobal, kSameThread, kGlobal, hipStreamDefault, true};
    check_calls(unsafe_calls(), kForbidden, stuck);
    check_calls(waits_for_the_capture(), kForbidden, stuck);
    check_calls(synchronous_copies(), kImplicit, stuck);
}

CASE(refused_calls_do_nothing) {
    Scene scene(hipStreamDefault);
    scene.pageable = 5;
    HIP(hipStreamBeginCapture(scene.capturing, kGlobal));
    for (const Calls& calls : {null_stream_work(), synchronous_copies(), Calls{CALL(hipFree(s.spare))}}) {
        for (const Call& call : calls) {
            CHECK(call.make(scene) != hipSuccess);
        }
    }
    check_end_after_refusal(scene.capturing);
    HIP(hipDeviceSynchronize());
    CHECK(scene.pageable == 5 && scene.number.load() == 0 && contents(scene.cell)[0] == 0);
    CHECK_CODE(hipFree(scene.spare), hipSuccess);
}

static void begin_and_invalidate(hipStream_t stream) {
    HIP(hipStreamBeginCapture(stream, kGlobal));
    HIP(launch_on(stream));
    invalidate(stream);
    CHECK_STATUS(stream, Invalidated);
}

CASE(invalidated_capture_takes_no_work) {
    Scene scene(hipStreamDefault);
    begin_and_invalidate(scene.capturing);
    CHECK_CODE(launch_on(scene.capturing), hipErrorStreamCaptureInvalidated);
    CHECK_CODE(hipMemsetAsync(scene.cell, 1, 4, scene.capturing), hipErrorStreamCaptureInvalidated);
    CHECK_CODE(hipMemcpyAsync(scene.cell, scene.number, 4, kToDevice, scene.capturing), hipErrorStreamCaptureInvalidated);
    check_capture_fails(scene.capturing, hipErrorStreamCaptureInvalidated);
    CHECK_EQ(contents(scene.cell)[0], 0);
}

CASE(failed_capture_ends_cleanly, sample) {
    const Stream stream;
    begin_and_invalidate(stream);
    REQUIRE(hipStreamBeginCapture(stream, kGlobal) == hipErrorIllegalState);
    check_capture_fails(stream, hipErrorStreamCaptureInvalidated);
    check_stream_is_free(stream);
    check_that_kernels_run();
}

CASE(watchdog_polls_during_a_capture) {
    for (hipStreamCaptureMode mode : {kThreadLocal, kRelaxed}) {
        const Stream stream;
        const Event before;
        Pinned<unsigned> number;
        Gate gate(stream);
        HIP(hipEventRecord(before, stream));
        const auto poll = [&](unsigned) {
            HIP(hipThreadExchangeStreamCaptureMode(&mode));
            CHECK_CODE(hipEventQuery(before), hipErrorNotReady);
            gate.open();
            CHECK(comes_true([&] { return hipEventQuery(before) == hipSuccess; }));
        };
        const Graph graph = capture(stream, [&] {
            capture_digit(stream, number, 1);
            on_threads(1, poll);
            capture_digit(stream, number, 2);
        });
        CHECK_EQ(number_from(graph, number), 12);
    }
}

static void synchronize_each_device() {
    for (hipStreamCaptureMode mode : kModes) {
        const Stream stream;
        const auto synchronize = [](int device, hipError_t expected) {
            on_threads(1, [&](unsigned) {
                HIP(hipSetDevice(device));
                CHECK_CODE(hipDeviceSynchronize(), expected);
            });
        };
        HIP(hipStreamBeginCapture(stream, mode));
        synchronize(1, hipSuccess);
        on_threads(1, [](unsigned) {
            HIP(hipSetDevice(1));
            CHECK_CODE(launch_on(nullptr), hipSuccess);
        });
        CHECK_STATUS(stream, Active);
        synchronize(0, kAbi >= 6 ? kForbidden : hipSuccess);
        check_end_after_refusal(stream);
    }
}

CASE(invalidation_stops_at_the_device, abi) { on_two_gpus({}, synchronize_each_device); }

#undef CALL
#undef CALL_IF

} // namespace graphs::rules
