// ABI 5 has both protocols, though each of AMD's releases has only one.
#include "../client.h"

static Tracer::Options speaking(Protocol protocol) {
    Tracer::Options options;
    options.protocol = protocol;
    return options;
}

static void check_a_launch(Tracer& tracer, const std::string& name) {
    do_nothing<<<7, 1>>>();
    const CallData launch = tracer.last(HIP_API_ID_hipLaunchKernel);
    CHECK_EQ(launch->args.hipLaunchKernel.numBlocks.x, 7);
    const Record record = tracer.take_records(1)[0];
    CHECK_EQ(record.correlation_id, launch->correlation_id);
    CHECK_EQ(record.kernel, name);
}

CASE(hook, abi) {
    Tracer tracer(speaking(Protocol::hook));
    check_a_launch(tracer, "_Z10do_nothingv");
}

CASE(older_calls, abi) {
    Tracer tracer(speaking(Protocol::older));
    check_a_launch(tracer, "");
}

CASE(removing_older_callbacks_leaves_the_hook) {
    Tracer tracer(speaking(Protocol::hook));
    HIP(exported<hipError_t(uint32_t)>("hipRemoveApiCallback")(HIP_API_ID_hipLaunchKernel));
    check_a_launch(tracer, "_Z10do_nothingv");
}

CASE(removing_one_call_leaves_the_others) {
    Tracer tracer(speaking(Protocol::older));
    HIP(exported<hipError_t(uint32_t)>("hipRemoveApiCallback")(HIP_API_ID_hipSetDevice));
    HIP(hipSetDevice(0));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(tracer.take_sequence(), "+hipDeviceSynchronize -hipDeviceSynchronize");
}

CASE(api_callback_alone) {
    using Callback = void(uint32_t, uint32_t, const hip_api_data_t*, void*);
    Callback* const callback = [](uint32_t, uint32_t, const hip_api_data_t* data, void* heard) {
        *static_cast<std::string*>(heard) += format("%u:%d ", data->phase, data->args.hipSetDevice.deviceId);
    };
    std::string heard;
    HIP(exported<hipError_t(uint32_t, Callback*, void*)>("hipRegisterApiCallback")(HIP_API_ID_hipSetDevice,
                                                                                   callback, &heard));
    CHECK_CODE(hipSetDevice(77), hipErrorInvalidDevice);
    CHECK_EQ(heard, "0:77 1:77 ");
}

CASE(unknown_ids_are_refused) {
    for (const uint32_t id : {0u, Tracer::kLastOlderCall + 1, ~0u}) {
        for (const char* name : {"hipRegisterApiCallback", "hipRegisterActivityCallback"}) {
            CHECK_CODE(exported<hipError_t(uint32_t, void (*)(), void*)>(name)(id, [] {}, nullptr),
                       hipErrorInvalidValue);
        }
        for (const char* name : {"hipRemoveApiCallback", "hipRemoveActivityCallback"}) {
            CHECK_CODE(exported<hipError_t(uint32_t)>(name)(id), hipErrorInvalidValue);
        }
    }
    CHECK(!exported<bool(uint32_t, bool)>("hipEnableActivityCallback")(kBarrier + 1, true));
    CHECK_CODE(hipGetLastError(), hipSuccess);
}
