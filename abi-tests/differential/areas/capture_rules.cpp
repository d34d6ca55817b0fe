// What other calls do during a capture, and what becomes of the capture.
#include <thread>

#include "capture.h"

using namespace graphs;

namespace {

// What the calls work on. `other` never captures.
struct Scene {
    Bench& b;
    Episode& e = b.e;
    bool blocks = e.one_in(2);
    hipStream_t capturing = new_stream(b, blocks ? hipStreamDefault : hipStreamNonBlocking);
    hipStream_t other = new_stream(b, hipStreamNonBlocking);
    char *device = b.operands.target(e, kOnDevice), *host = b.operands.target(e, kInPinned);

    // One of the three, or two, streams that a call may name.
    hipStream_t stream(bool or_capturing = true) {
        uint64_t drawn = e.below(or_capturing ? 3 : 2);
        tag = drawn == 0 ? "stream:default" : drawn == 1 ? "stream:other" : "stream:capturing";
        return drawn == 0 ? nullptr : drawn == 1 ? other : capturing;
    }
    // An event that was never recorded, or before the capture, or in it.
    hipEvent_t event() {
        hipEvent_t made = b.new_event();
        uint64_t drawn = e.below(5);
        const char* tags[] = {"event:fresh", "event:of-default", "event:of-other", "event:before-capture", "event:captured"};
        hipStream_t streams[] = {nullptr, nullptr, other, capturing, capturing};
        if (drawn == 4) {
            captured = made;
        } else if (drawn) {
            SETUP(hipEventRecord(made, streams[drawn]));
        }
        event_tag = tags[drawn];
        return made;
    }
    // Memory that lasts until `free` takes it, or else to the action's end.
    std::shared_ptr<void*> holder(hipError_t (*free)(void*)) {
        auto held = std::make_shared<void*>();
        b.defer([=] { *held ? (void)free(*held) : (void)0; });
        return held;
    }

    std::string tag = "", event_tag = "";
    hipEvent_t captured = nullptr;
};

// Prepares before the capture, and gives the call to make during it.
using Call = std::function<void()>;

Call allocating(Scene& s) {
    Episode& e = s.e;
    uint64_t drawn = e.below(8);
    bool is_host = drawn == 1 || drawn == 6;
    auto held = s.holder(drawn == 7 ? hipHostUnregister : is_host ? hipHostFree : hipFree);
    alignas(4096) static char page[4096];
    if (drawn == 5 || drawn == 6) {
        SETUP(is_host ? hipHostMalloc(held.get(), 64, 0) : hipMalloc(held.get(), 64));
    }
    return [=, &e] {
        void** out = held.get();
        size_t size = 64, pitch;
        switch (drawn) {
        case 0:
            return (void)CALL(hipMalloc, out, size);
        case 1:
            return (void)CALL(hipHostMalloc, out, size, 0u);
        case 2:
            return (void)CALL(hipMallocManaged, out, size, unsigned(hipMemAttachGlobal));
        case 3:
            return (void)CALL(hipMallocPitch, out, &pitch, size, size);
        case 4:
            return (void)CALL(hipExtMallocWithFlags, out, size, 0u);
        case 7:
            *out = CALL(hipHostRegister, (void*)page, sizeof page, 0u) ? page : nullptr;
            return;
        default:
            *out = (is_host ? CALL(hipHostFree, *out) : CALL(hipFree, *out)) ? nullptr : *out;
        }
    };
}

Call synchronous_copy(Scene& s) {
    Episode& e = s.e;
    uint64_t drawn = e.below(9);
    hipStream_t stream = drawn >= 7 ? s.stream() : nullptr;
    return [=, &e, &s] {
        size_t size = 16;
        switch (drawn) {
        case 0:
            return (void)CALL(hipMemcpy, s.host, s.device, size, hipMemcpyDeviceToHost);
        case 1:
            return (void)CALL(hipMemcpyHtoD, s.device, s.host, size);
        case 2:
            return (void)CALL(hipMemset, s.device, 1, size);
        case 3:
            return (void)CALL(hipMemcpyFromSymbol, (void*)s.host, kVariable, size, size, hipMemcpyDeviceToHost);
        case 4:
            return (void)CALL(hipMemcpy2D, s.host, size, s.device, size, size, size_t(2), hipMemcpyDeviceToHost);
        case 5:
            return (void)CALL(hipMemset2D, s.device, size, 1, size, size_t(2));
        case 6:
            return (void)CALL(hipMemcpyPeer, s.b.operands.target(e, kOnPeer), 1, s.device, 0, size);
        default:
            return (void)CALL(hipMemcpyWithStream, s.host, s.device, size, hipMemcpyDeviceToHost, stream);
        }
    };
}

Call stream_wait(Scene& s) {
    Episode& e = s.e;
    uint64_t drawn = e.below(5);
    hipStream_t stream = drawn < 4 ? s.stream() : nullptr;
    return [=, &e] {
        drawn < 2 ? CALL(hipStreamSynchronize, stream) : drawn < 4 ? CALL(hipStreamQuery, stream) : CALL(hipDeviceSynchronize);
    };
}

Call event_wait(Scene& s) {
    Episode& e = s.e;
    hipEvent_t event = s.event();
    uint64_t drawn = e.below(3);
    hipStream_t stream = drawn == 2 ? s.stream() : nullptr;
    return [=, &e] {
        drawn == 0 ? CALL(hipEventSynchronize, event) : drawn == 1 ? CALL(hipEventQuery, event) : CALL(hipStreamWaitEvent, stream, event, 0u);
    };
}

Call stream_work(Scene& s) {
    Episode& e = s.e;
    uint64_t drawn = e.below(7);
    hipStream_t stream = s.stream(drawn >= 4);
    hipEvent_t event = s.b.new_event();
    if (drawn == 4) {
        add(s.b, kFill);
        s.b.instantiate();
    }
    return [=, &e, &s] {
        switch (drawn) {
        case 0:
            return (void)CALL(hipLaunchKernel, kEmptyKernel, dim3(), dim3(), (void**)nullptr, size_t(0), stream);
        case 1:
            return (void)CALL(hipMemcpyAsync, s.host, s.device, size_t(16), hipMemcpyDeviceToHost, stream);
        case 2:
            return (void)CALL(hipMemsetAsync, s.device, 3, size_t(16), stream);
        case 3:
            return (void)CALL(hipEventRecord, event, stream);
        case 4:
            return (void)CALL(hipGraphLaunch, s.b.executable, stream);
        case 5:
            return (void)CALL(hipStreamAddCallback, stream, +[](hipStream_t, hipError_t, void*) {}, nullptr, 0u);
        default:
            s.b.note(stream == s.capturing ? "capture:value" : "other:value");
            return (void)CALL(hipStreamWriteValue32, stream, s.device, 7u, 0u);
        }
    };
}

Call other_call(Scene& s) {
    Episode& e = s.e;
    uint64_t drawn = e.below(HIP_SINCE(6, 4) ? 7 : 5);
    hipModule_t module = nullptr;
    auto loaded = s.holder([](void* module) { return hipModuleUnload((hipModule_t)module); });
    auto pooled = s.holder(hipFree);
    if (drawn == 0) {
        SETUP(hipModuleLoad(&module, kModuleFile));
    }
    *loaded = module;
    hipStream_t stream = drawn == 5 ? s.stream(false) : nullptr;
    return [=, &e, &s] {
        size_t free, total;
        unsigned flags;
        hipEvent_t event;
        hipMemPool_t pool;
        switch (drawn) {
        case 0:
            *loaded = CALL(hipModuleUnload, module) ? nullptr : module;
            return;
        case 1:
            return (void)CALL(hipMemGetInfo, &free, &total);
        case 2:
            return (void)CALL(hipStreamGetFlags, s.capturing, &flags).out("flags", flags);
        case 3:
            return CALL(hipEventCreate, &event) ? (void)CALL(hipEventDestroy, event) : (void)0;
        case 4:
            return (void)CALL(hipModuleLoad, (hipModule_t*)loaded.get(), kModuleFile);
        case 5:
            return (void)CALL(hipMallocAsync, pooled.get(), size_t(64), stream);
        default:
            SETUP(hipDeviceGetDefaultMemPool(&pool, 0));
            return (void)CALL(hipMemPoolTrimTo, pool, size_t(0));
        }
    };
}

// Makes one call during a capture. Its tags say whether the capture modes forbid the thread unsafe calls.
void intrude(Episode& e, Call (*prepare)(Scene&)) {
    Bench b(e, false);
    Scene s{b};
    Call call = prepare(s);
    e.settle();
    hipStreamCaptureMode mode = draw_mode(e), thread_mode = e.one_in(2) ? hipStreamCaptureModeGlobal : draw_mode(e);
    bool is_other_thread = e.one_in(3);
    bool forbids = mode != hipStreamCaptureModeRelaxed && thread_mode != hipStreamCaptureModeRelaxed &&
                   (!is_other_thread || (mode == hipStreamCaptureModeGlobal && thread_mode == mode));
    const char* names[] = {"global", "local", "relaxed"};
    std::vector<std::string> tags = {"during:capture",
                                     forbids ? "modes:forbid" : "modes:allow",
                                     s.blocks ? "capturing:blocking" : "capturing:non-blocking",
                                     std::string("capture:") + names[mode],
                                     std::string(is_other_thread ? "other" : "own") + "-thread:" + names[thread_mode],
                                     s.tag,
                                     s.event_tag};
    tags.erase(std::remove(tags.begin(), tags.end(), ""), tags.end());

    SETUP(hipStreamBeginCapture(s.capturing, mode));
    OpenCapture capture(b, s.capturing);
    SETUP(hipMemsetAsync(b.operands.target(e, kOnDevice), 5, 64, s.capturing));
    if (s.captured) {
        SETUP(hipEventRecord(s.captured, s.capturing));
    }
    std::exception_ptr left;
    auto in_mode = [&] {
        (void)hipThreadExchangeStreamCaptureMode(&thread_mode);
        std::for_each(tags.begin(), tags.end(), [&](auto& tag) { e.tag(tag); });
        try {
            call();
        } catch (...) {
            left = std::current_exception();
        }
        (void)hipThreadExchangeStreamCaptureMode(&thread_mode);
    };
    is_other_thread ? std::thread(in_mode).join() : in_mode();
    if (left) {
        std::rethrow_exception(left);
    }
    observe_status(e, "status", s.capturing);
    if (s.blocks && s.tag == "stream:default") {
        e.tag("after:null-stream");
    }
    CALL(hipMemsetAsync, b.operands.target(e, kOnDevice), 6, size_t(16), s.capturing);
    if (capture.end()) {
        size_t count;
        SETUP(hipGraphGetNodes(b.graph, nullptr, &count));
        e.observe("nodes", count);
    }
}

} // namespace

ACTION(allocating, 12) { intrude(e, allocating); }
ACTION(synchronous_copy, 12) { intrude(e, synchronous_copy); }
ACTION(stream_wait, 12) { intrude(e, stream_wait); }
ACTION(event_wait, 16) { intrude(e, event_wait); }
ACTION(stream_work, 12) { intrude(e, stream_work); }
ACTION(other_call, 5) { intrude(e, other_call); }
