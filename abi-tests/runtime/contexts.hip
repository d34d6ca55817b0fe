// Contexts and primary contexts.
#include "common.h"

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace contexts {

inline hipCtx_t primary(int device) {
    hipCtx_t context = nullptr;
    HIP(hipDevicePrimaryCtxRetain(&context, device));
    return context;
}

inline hipCtx_t current() {
    hipCtx_t context = nullptr;
    HIP(hipCtxGetCurrent(&context));
    return context;
}

inline bool is_active(int device) {
    unsigned flags = 1;
    int active = -1;
    HIP(hipDevicePrimaryCtxGetState(device, &flags, &active));
    CHECK_EQ(flags, 0);
    return active;
}

CASE(context_is_its_device, sample, abi) {
    on_two_gpus({}, [] {
        CHECK(primary(0) && primary(0) != primary(1));
        CHECK_EQ(current(), primary(0));
        HIP(hipCtxSetCurrent(primary(1)));
        hipDevice_t device = -1;
        HIP(hipCtxGetDevice(&device));
        CHECK_EQ(device, 1);
        CHECK_EQ(current_device(), 1);
        check_that_kernels_run();
        std::thread([] { CHECK_EQ(current(), primary(0)); }).join();
        HIP(hipSetDevice(0));
        CHECK_EQ(current(), primary(0));
        HIP(hipDevicePrimaryCtxRelease(1));
    });
}

CASE(stack, abi) {
    on_two_gpus({}, [] {
        hipCtx_t popped = nullptr;
        CHECK_CODE(hipCtxPopCurrent(&popped), hipErrorInvalidContext);
        HIP(hipCtxPushCurrent(primary(0)));
        HIP(hipCtxPushCurrent(primary(0)));
        HIP(hipCtxSetCurrent(primary(1)));
        for (const int device : {1, 0}) {
            HIP(hipCtxPopCurrent(&popped));
            CHECK_EQ(popped, primary(device));
        }
        CHECK_CODE(hipCtxPopCurrent(nullptr), hipErrorInvalidContext);
        HIP(hipCtxSetCurrent(nullptr));
    });
}

CASE(creating_makes_current_and_popping_undoes_it) {
    on_two_gpus({}, [] {
        hipCtx_t created;
        HIP(hipCtxCreate(&created, 0, 1));
        CHECK_EQ(current(), created);
        HIP(hipCtxPushCurrent(primary(0)));
        HIP(hipCtxPopCurrent(nullptr));
        CHECK_EQ(current_device(), 1);
        HIP(hipCtxDestroy(created));
        CHECK_EQ(current_device(), 0);
    });
}

CASE(bad_arguments, abi) {
    hipCtx_t context;
    CHECK_CODE(hipCtxCreate(&context, 0, 99), hipErrorInvalidValue);
    CHECK_CODE(hipCtxDestroy(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipCtxPushCurrent(nullptr), hipErrorInvalidContext);
    CHECK_CODE(hipCtxGetDevice(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipDevicePrimaryCtxRetain(&context, 99), hipErrorInvalidDevice);
    CHECK_CODE(hipDevicePrimaryCtxRetain(nullptr, 0), hipErrorInvalidValue);
    CHECK_CODE(hipDevicePrimaryCtxRelease(-1), hipErrorInvalidDevice);
    CHECK_CODE(hipDevicePrimaryCtxGetState(99, nullptr, nullptr), hipErrorInvalidDevice);
    CHECK_CODE(hipDevicePrimaryCtxSetFlags(99, 0), hipErrorInvalidDevice);
    CHECK_CODE(hipDevicePrimaryCtxSetFlags(0, 0), hipErrorContextAlreadyInUse);
}

CASE(creating_sets_the_flags_of_the_device, abi) {
    hipCtx_t context;
    unsigned flags = 0;
    HIP(hipSetDeviceFlags(hipDeviceScheduleSpin));
    HIP(hipCtxCreate(&context, hipDeviceScheduleYield, 0));
    HIP(hipGetDeviceFlags(&flags));
    CHECK_EQ(flags, kAbi == 5 ? hipDeviceScheduleSpin : hipDeviceScheduleYield);
}

CASE(made_up_context) {
    const auto made_up = reinterpret_cast<hipCtx_t>(0x1230);
    CHECK_CODE(hipCtxSetCurrent(made_up), hipErrorInvalidContext);
    CHECK_CODE(hipCtxPushCurrent(made_up), hipErrorInvalidContext);
    CHECK_CODE(hipCtxDestroy(made_up), hipErrorInvalidContext);
    CHECK_CODE(hipCtxEnablePeerAccess(made_up, 0), hipErrorInvalidContext);
    check_that_kernels_run();
}

// PyTorch asks this before it touches a device.
CASE(device_is_active_once_it_has_worked, abi) {
    on_two_gpus({}, [] {
        CHECK(!is_active(0) && !is_active(1));
        HIP(hipSetDevice(1));
        check_that_kernels_run();
        CHECK(!is_active(0) && is_active(1));
    });
}

CASE(calls_on_the_current_context) {
    const Pinned<unsigned> cell;
    const Stream stream(hipStreamNonBlocking);
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 5);
    gate.open_soon();
    CHECK_CODE(hipCtxSynchronize(), hipSuccess);
    CHECK_EQ(cell.load(), 5);

    hipCtx_t context;
    unsigned flags = 0;
    HIP(hipSetDeviceFlags(hipDeviceScheduleYield));
    HIP(hipCtxGetCurrent(&context));
    HIP(hipCtxGetFlags(&flags));
    CHECK_EQ(flags, hipDeviceScheduleYield);
    std::conditional_t<kAbi >= 7, unsigned, int> version = 0;
    HIP(hipCtxGetApiVersion(context, &version));
    CHECK_EQ(version / 10'000'000, kAbi);

    hipFuncCache_t cache = hipFuncCachePreferEqual;
    hipSharedMemConfig banks = hipSharedMemBankSizeDefault;
    HIP(hipCtxSetCacheConfig(hipFuncCachePreferNone));
    HIP(hipCtxGetCacheConfig(&cache));
    CHECK_EQ(cache, hipFuncCachePreferNone);
    HIP(hipCtxSetSharedMemConfig(hipSharedMemBankSizeFourByte));
    HIP(hipCtxGetSharedMemConfig(&banks));
    CHECK_EQ(banks, hipSharedMemBankSizeFourByte);
}

CASE(primary_reset_frees_that_device_alone) {
    on_two_gpus({}, [] {
        void *kept, *lost;
        HIP(hipSetDevice(1));
        HIP(hipMalloc(&lost, MiB));
        HIP(hipSetDevice(0));
        HIP(hipMalloc(&kept, MiB));
        HIP(hipDevicePrimaryCtxReset(1));
        CHECK_EQ(current_device(), 0);
        CHECK_CODE(hipFree(lost), hipErrorInvalidValue);
        HIP(hipFree(kept));
    });
}

CASE(peer_access_by_context) {
    on_two_gpus({}, [] {
        DeviceArray<unsigned> cell(1);
        HIP(hipSetDevice(1));
        HIP(hipCtxEnablePeerAccess(primary(0), 0));
        HIP(hipCtxEnablePeerAccess(primary(0), 0));
        CHECK_CODE(hipDeviceEnablePeerAccess(0, 0), hipErrorPeerAccessAlreadyEnabled);
        (void)hipGetLastError();
        store_value<<<1, 1>>>(cell, 9);
        HIP(hipCtxSynchronize());
        CHECK_EQ(cell.read()[0], 9);
        HIP(hipCtxDisablePeerAccess(primary(0)));
        CHECK_CODE(hipDeviceDisablePeerAccess(0), hipErrorPeerAccessNotEnabled);
    });
}

CASE(pointer_knows_its_context, abi, since_6_4) {
    const DeviceArray<char> memory(1);
    hipCtx_t context = nullptr;
    HIP(hipPointerGetAttribute(&context, HIP_POINTER_ATTRIBUTE_CONTEXT, memory.get()));
    CHECK_EQ(context, primary(0));
}

} // namespace contexts

#pragma clang diagnostic pop
