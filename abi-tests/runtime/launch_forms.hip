// The less usual calls that launch a registered kernel.
#include "graphs.h"

namespace launch_forms {

using namespace graphs;

const void* const kAppend = reinterpret_cast<const void*>(append_digit);

struct Digits {
    void** with(unsigned next) { return digit = next, arguments; }

    Pinned<unsigned> number;
    unsigned *address = number, digit = 0;
    void* arguments[2] = {&address, &digit};
};

CASE(between_two_events, sample) {
    const Stream stream;
    const Event start, stop;
    Pinned<unsigned> flag;
    unsigned* address = flag;
    void* arguments[] = {&address};
    HIP(hipExtLaunchKernel(reinterpret_cast<const void*>(wait_until_set), 1, 1, arguments, 0, stream, start, stop, 0));
    pause_briefly();
    CHECK_CODE(hipEventQuery(stop), hipErrorNotReady);
    __atomic_store_n(address, 1, __ATOMIC_RELEASE);
    HIP(hipEventSynchronize(stop));
    float milliseconds = 0;
    HIP(hipEventElapsedTime(&milliseconds, start, stop));
    CHECK(milliseconds > 0);
}

#if HIP_VERSION >= 60200000
CASE(surplus_buffer_is_refused_from_hip_7, abi, since_6_2) {
    size_t size = 8;
    void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &size, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    hipFunction_t function;
    HIP(hipGetFuncBySymbol(&function, reinterpret_cast<const void*>(do_nothing)));
    CHECK_CODE(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra),
               kAbi == 7 ? hipErrorLaunchOutOfResources : hipSuccess);
    size = 0;
    HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
}
#endif

CASE(either_event_may_be_null) {
    const Event event;
    Digits digits;
    HIP(hipExtLaunchKernel(kAppend, 1, 1, digits.with(1), 0, nullptr, nullptr, nullptr, 0));
    HIP(hipExtLaunchKernel(kAppend, 1, 1, digits.with(2), 0, nullptr, event, nullptr, 0));
    HIP(hipExtLaunchKernel(kAppend, 1, 1, digits.with(3), 0, nullptr, nullptr, event, 0));
    HIP(hipEventSynchronize(event));
    CHECK_EQ(digits.number.load(), 123);
}

CASE(captured_events_time_the_replay, abi) {
    const Stream stream;
    const Event start, stop;
    Digits digits;
    const Exec executable(capture(stream, [&] {
        HIP(hipExtLaunchKernel(kAppend, 1, 1, digits.with(4), 0, stream, start, stop, 0));
    }));
    executable.launch(stream);
    executable.launch(stream);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(digits.number.load(), 44);
    float milliseconds = 0;
    HIP(hipEventElapsedTime(&milliseconds, start, stop));
    CHECK(milliseconds > 0);
}

CASE(configured_launches_nest, sample) {
    Digits digits;
    const unsigned outer = 2, inner = 1;
    HIP(hipConfigureCall(1, 1, 0, nullptr));
    HIP(hipSetupArgument(&outer, sizeof outer, 8));
    HIP(hipConfigureCall(1, 1, 0, nullptr));
    HIP(hipSetupArgument(&digits.address, 8, 0));
    HIP(hipSetupArgument(&inner, sizeof inner, 8));
    HIP(hipLaunchByPtr(kAppend));
    HIP(hipSetupArgument(&digits.address, 8, 0));
    HIP(hipLaunchByPtr(kAppend));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(digits.number.load(), 12);
}

CASE(bad_configured_launches, abi) {
    const auto launch = [](dim3 grid, dim3 block, const void* kernel = reinterpret_cast<const void*>(do_nothing)) {
        HIP(hipConfigureCall(grid, block, 0, nullptr));
        return hipLaunchByPtr(kernel);
    };
    CHECK_CODE(launch(0, 1), hipErrorInvalidValue);
    CHECK_CODE(launch(1, 1025), kHip52 ? hipErrorInvalidConfiguration : hipErrorInvalidValue);
    CHECK_CODE(launch(1 << 24, 256), kAbi == 7 ? hipErrorInvalidValue : hipErrorInvalidConfiguration);
    CHECK_CODE(launch(1, 1, nullptr), hipErrorInvalidDeviceFunction);
}

CASE(arguments_need_a_configuration_and_a_place) {
    const int value = 0;
    CHECK_CODE(hipSetupArgument(&value, 4, 0), hipErrorMissingConfiguration);
    CHECK_CODE(hipLaunchByPtr(kAppend), hipErrorMissingConfiguration);
    HIP(hipConfigureCall(1, 1, 0, nullptr));
    CHECK_CODE(hipSetupArgument(nullptr, 4, 0), hipErrorInvalidValue);
    CHECK_CODE(hipSetupArgument(&value, 4, SIZE_MAX - 1), hipErrorInvalidValue);
    CHECK_CODE(hipLaunchByPtr(kAppend), hipErrorInvalidValue);
    check_that_kernels_run();
}

#if HIP_VERSION_MAJOR >= 7
CASE(with_a_configuration, abi, since_7_0) {
    Digits digits;
    hipFunction_t function;
    HIP(hipGetFuncBySymbol(&function, kAppend));
    hipLaunchAttribute attribute = {};
    hipLaunchConfig_t configuration = {1, 1, 0, nullptr, &attribute, 0};
    HIP_LAUNCH_CONFIG driver = {1, 1, 1, 1, 1, 1, 0, nullptr, &attribute, 0};
    HIP(hipLaunchKernelExC(&configuration, kAppend, digits.with(1)));
    HIP(hipDrvLaunchKernelEx(&driver, function, digits.with(2), nullptr));
    CHECK_CODE(hipLaunchKernelExC(nullptr, kAppend, digits.arguments), hipErrorInvalidConfiguration);
    CHECK_CODE(hipDrvLaunchKernelEx(nullptr, function, digits.arguments, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipLaunchKernelExC(&configuration, nullptr, digits.arguments), hipErrorInvalidDeviceFunction);
    CHECK_CODE(hipDrvLaunchKernelEx(&driver, nullptr, digits.arguments, nullptr), hipErrorInvalidHandle);
    configuration.numAttrs = driver.numAttrs = 1;
    CHECK_CODE(hipLaunchKernelExC(&configuration, kAppend, digits.arguments), hipErrorInvalidConfiguration);
    CHECK_CODE(hipDrvLaunchKernelEx(&driver, function, digits.arguments, nullptr), hipErrorInvalidConfiguration);
    HIP(hipDeviceSynchronize());
    CHECK_EQ(digits.number.load(), 12);
}

CASE(hints_are_accepted, abi, since_7_0) {
    Digits digits;
    hipLaunchAttribute attributes[3] = {};
    attributes[0].id = hipLaunchAttributePriority;
    attributes[1].id = hipLaunchAttributeCooperative;
    attributes[2].id = hipLaunchAttributeAccessPolicyWindow;
    const hipLaunchConfig_t configuration = {1, 1, 0, nullptr, attributes, 3};
    HIP(hipLaunchKernelExC(&configuration, kAppend, digits.with(5)));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(digits.number.load(), 5);
}
#endif

} // namespace launch_forms
