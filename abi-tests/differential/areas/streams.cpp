// Streams, their attributes and their host functions.
#include <atomic>

#include "devices.h"

static unsigned draw_flags(Episode& e) { return e.choice<unsigned>("flags", {hipStreamDefault, hipStreamNonBlocking}); }

static void observe_stream(Episode& e, hipStream_t stream) {
    unsigned flags = 9;
    int priority = 9;
    SETUP(hipStreamGetFlags(stream, &flags));
    SETUP(hipStreamGetPriority(stream, &priority));
    e.observe("flags", flags);
    e.observe("priority", priority);
    e.observe("device", hipGetStreamDeviceId(stream));
}

ACTION(create_stream, 25) {
    const int device = e.one_in(6);
    const OnDevice on(e, device);
    hipStream_t stream = nullptr, *result = e.or_null(&stream, "result");
    const Outcome outcome = e.one_in(3)   ? CALL(hipStreamCreate, result)
                            : e.one_in(2) ? CALL(hipStreamCreateWithFlags, result, draw_flags(e))
                                          : CALL(hipStreamCreateWithPriority, result, draw_flags(e), int(e.below(7)) - 3);
    if (!outcome) return;
    observe_stream(e, stream);
    if (device == 0 && e.one_in(2)) {
        e.add(kStream, stream);
    } else {
        CALL(hipStreamDestroy, stream);
    }
}

// The episode's own streams stay, since AMD's events keep pointing to theirs.
ACTION(destroy_stream, 10) {
    if (e.fault("stream:default")) return void(CALL(hipStreamDestroy, hipStream_t(nullptr)));
    if (e.fault("stream:per-thread")) return void(CALL(hipStreamDestroy, hipStreamPerThread));
#if HIP_SINCE(6, 2)
    if (e.fault("stream:legacy")) return void(CALL(hipStreamDestroy, hipStreamLegacy));
#endif
    if (e.fault("stream:stale")) return void(CALL(hipStreamDestroy, e.stale(kStream)));
    const Buffer filled = e.buffer(kDevice);
    hipStream_t stream = kStream.make(e);
    SETUP(hipMemsetAsync(filled.base, e.below(256), 64, stream));
    CALL(hipStreamDestroy, stream).wrote(filled.base);
}

ACTION(priority_range, 10) {
    int least = 9, greatest = 9;
    CALL(hipDeviceGetStreamPriorityRange, e.or_null(&least, "least"), e.or_null(&greatest, "greatest"))
        .out("least", least)
        .out("greatest", greatest);
}

ACTION(stream_flags, 15) {
    unsigned flags = 9;
    CALL_OR_SPT(hipStreamGetFlags, e.stream(), e.or_null(&flags, "result")).out("flags", flags);
}

ACTION(stream_priority, 15) {
    int priority = 9;
    CALL_OR_SPT(hipStreamGetPriority, e.stream(), e.or_null(&priority, "result")).out("priority", priority);
}

ACTION(stream_device, 20) {
    hipStream_t stream = e.stream();
    const OnDevice on(e, e.one_in(4));
    hipDevice_t device = -1;
    if (e.one_in(2) || !HIP_SINCE(5, 6)) {
        CALL(hipGetStreamDeviceId, stream);
    } else {
        CALL_SYMBOL("hipStreamGetDevice", hipError_t(hipStream_t, int*), stream, e.or_null(&device, "result"))
            .out("device", device);
    }
}

ACTION(synchronize_stream, 30) { CALL_OR_SPT(hipStreamSynchronize, e.stream()); }

ACTION(query_stream, 30) {
    e.settle();
    CALL_OR_SPT(hipStreamQuery, e.stream());
}

ACTION(stream_with_mask, 4) {
    uint32_t mask[6];
    for (uint32_t& word : mask) word = e.one_in(3) ? 0 : e.below(1ull << 32);
    const uint32_t words = e.or_bad<uint32_t>(e.between(1, 6), "words:zero", 0);
    hipStream_t stream = nullptr;
    if (!CALL(hipExtStreamCreateWithCUMask, e.or_null(&stream, "result"), words, e.or_null(+mask, "mask"))) return;
    observe_stream(e, stream);
    uint32_t read[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    e.tag("stream:masked");
    if (CALL(hipExtStreamGetCUMask, stream, 8u, +read)) e.observe_bytes("mask", read, sizeof read);
    SETUP(hipStreamDestroy(stream));
}

ACTION(stream_mask, 10) {
    uint32_t mask[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    const uint32_t words = e.or_bad<uint32_t>(e.between(4, 8), "words:too-few", 0);
    if (CALL(hipExtStreamGetCUMask, e.stream(), words, e.or_null(+mask, "mask"))) {
        e.observe_bytes("mask", mask, sizeof mask);
    }
}

#if HIP_SINCE(7, 1)
ACTION(stream_id, 10) {
    unsigned long long id = 0, other = 0;
    SETUP(hipStreamGetId(nullptr, &other));
    CALL(hipStreamGetId, e.stream(), e.or_null(&id, "result")).out("is-default", id == other);
}

static hipStreamAttrID draw_attribute(Episode& e) {
    if (e.fault("attribute:of-launches")) return e.one_of({hipLaunchAttributeAccessPolicyWindow, hipLaunchAttributeCooperative});
    if (e.one_in(4)) return e.tag("attribute:priority"), hipLaunchAttributePriority;
    return e.choice("attribute", {hipLaunchAttributeSynchronizationPolicy});
}

// The default streams outlast the episode.
static void restore_policy(Episode& e, hipStream_t stream) {
    hipStreamAttrValue value = {};
    value.syncPolicy = hipSyncPolicyAuto;
    SETUP(hipStreamSetAttribute(stream, hipLaunchAttributeSynchronizationPolicy, &value));
}

static void observe_policy(Episode& e, hipStream_t stream) {
    hipStreamAttrValue value = {};
    SETUP(hipStreamGetAttribute(stream, hipLaunchAttributeSynchronizationPolicy, &value));
    e.observe("policy", value.syncPolicy);
    restore_policy(e, stream);
}

ACTION(get_stream_attribute, 10) {
    hipStreamAttrValue value = {};
    CALL(hipStreamGetAttribute, e.stream(), draw_attribute(e), e.or_null(&value, "value")).out("value", value.priority);
}

ACTION(set_stream_attribute, 10) {
    hipStreamAttrValue value = {};
    value.syncPolicy = e.choice("policy", {hipSyncPolicyAuto, hipSyncPolicySpin, hipSyncPolicyYield, hipSyncPolicyBlockingSync});
    hipStream_t stream = e.stream();
    if (CALL(hipStreamSetAttribute, stream, draw_attribute(e), e.or_null(&value, "value"))) observe_policy(e, stream);
}
#endif

#if HIP_SINCE(7, 2)
ACTION(copy_stream_attributes, 10) {
    hipStream_t changed = e.pick(kStream);
    hipStreamAttrValue value = {};
    value.syncPolicy = hipSyncPolicyYield;
    SETUP(hipStreamSetAttribute(changed, hipLaunchAttributeSynchronizationPolicy, &value));
    hipStream_t from = e.stream("source"), to = e.stream("target");
    if (CALL(hipStreamCopyAttributes, to, from)) observe_policy(e, to);
    restore_policy(e, changed);
}
#endif

namespace {

// What a host function saw. It is the episode's, since a captured one may run later.
struct Heard {
    std::atomic<int> times{0};
    std::atomic<hipStream_t> stream{nullptr};
    std::atomic<hipError_t> status{hipErrorUnknown};
};

void note_callback(hipStream_t stream, hipError_t status, void* data) {
    Heard& heard = *static_cast<Heard*>(data);
    heard.stream.store(stream), heard.status.store(status), ++heard.times;
}

} // namespace

ACTION(callback, 15) {
    Heard& heard = e.state<Heard>();
    heard.times = 0;
    hipStream_t stream = e.stream();
    const unsigned flags = e.or_bad(0u, "flags:unknown", 1);
    if (CALL_OR_SPT(hipStreamAddCallback, stream, e.or_null(note_callback, "function"), static_cast<void*>(&heard), flags)) {
        e.settle();
        e.observe("times", heard.times.load());
        e.observe("status", heard.status.load());
        e.observe("has-stream", heard.stream == stream);
    }
}

#if HIP_SINCE(5, 3)
static void note_function(void* data) { ++static_cast<Heard*>(data)->times; }

ACTION(host_function, 15) {
    Heard& heard = e.state<Heard>();
    heard.times = 0;
    if (CALL_OR_SPT(hipLaunchHostFunc, e.stream(), e.or_null(note_function, "function"), static_cast<void*>(&heard))) {
        e.settle();
        e.observe("times", heard.times.load());
    }
}
#endif
