// The `_spt` entry points, which programs built with -fgpu-default-stream=per-thread call. In them
// stream 0 is the thread's own. A blocking stream is held back meanwhile: on the null stream, each
// of these calls would wait for it.
#include "common.h"

// The twin has the type of the plain function, less its C++ overloads.
#define SPT(name, ...) exported<hipError_t(__VA_ARGS__)>(#name "_spt")

__device__ unsigned per_thread_symbol;

static hipError_t append_through_twin(unsigned* number, unsigned digit) {
    void* arguments[] = {&number, &digit};
    return SPT(hipLaunchKernel, const void*, dim3, dim3, void**, size_t, hipStream_t)(
        reinterpret_cast<const void*>(append_digit), 1, 1, arguments, 0, nullptr);
}

CASE(launches_and_waits, sample) {
    Stream blocking;
    Event event;
    Pinned<unsigned> number;
    Gate other(blocking), own(hipStreamPerThread);
    HIP(append_through_twin(number, 1));
    append_digit<<<1, 1, 0, hipStreamPerThread>>>(number, 2);
    HIP(SPT(hipEventRecord, hipEvent_t, hipStream_t)(event, nullptr));
    HIP(SPT(hipStreamWaitEvent, hipStream_t, hipEvent_t, unsigned)(nullptr, event, 0));
    CHECK_CODE(SPT(hipStreamQuery, hipStream_t)(nullptr), hipErrorNotReady);
    CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
    own.open_soon();
    HIP(SPT(hipStreamSynchronize, hipStream_t)(nullptr));
    CHECK_EQ(number.load(), 12);
    CHECK_CODE(hipEventQuery(event), hipSuccess);
    CHECK_CODE(SPT(hipStreamQuery, hipStream_t)(nullptr), hipSuccess);

    unsigned flags = 9;
    int priority = 9;
    HIP(SPT(hipStreamGetFlags, hipStream_t, unsigned*)(nullptr, &flags));
    HIP(SPT(hipStreamGetPriority, hipStream_t, int*)(nullptr, &priority));
    CHECK(flags == hipStreamDefault && priority == 0);
    other.open();
}

CASE(copies_and_fills) {
    const auto copy = SPT(hipMemcpy, void*, const void*, size_t, hipMemcpyKind);
    const void* symbol = HIP_SYMBOL(&per_thread_symbol);
    Stream blocking;
    DeviceArray<unsigned> cell(1, ~0u);
    unsigned result = 0;
    HIP(hipMemcpyToSymbol(symbol, &result, 4));
    Gate other(blocking);
    HIP(SPT(hipMemset, void*, int, size_t)(cell, 0, 4));
    HIP(append_through_twin(cell, 4));
    HIP(SPT(hipMemcpyToSymbol, const void*, const void*, size_t, size_t, hipMemcpyKind)(symbol, cell, 4, 0, hipMemcpyDeviceToDevice));
    HIP(append_through_twin(cell, 2));
    HIP(copy(&result, cell, 4, hipMemcpyDeviceToHost));
    CHECK_EQ(result, 42);
    HIP(SPT(hipMemcpyFromSymbol, void*, const void*, size_t, size_t, hipMemcpyKind)(&result, symbol, 4, 0, hipMemcpyDeviceToHost));
    CHECK_EQ(result, 4);
}

CASE(asynchronous_twins) {
    Stream blocking;
    DeviceArray<unsigned> cell(1, ~0u);
    Pinned<unsigned> result;
    Gate other(blocking);
    HIP(SPT(hipMemsetAsync, void*, int, size_t, hipStream_t)(cell, 0, 4, nullptr));
    HIP(append_through_twin(cell, 4));
    HIP(SPT(hipMemcpyAsync, void*, const void*, size_t, hipMemcpyKind, hipStream_t)(result, cell, 4, hipMemcpyDefault, nullptr));
    HIP(SPT(hipLaunchHostFunc, hipStream_t, void (*)(void*), void*)(nullptr, [](void* n) { *static_cast<unsigned*>(n) *= 10; }, result));
    HIP(SPT(hipStreamAddCallback, hipStream_t, hipStreamCallback_t, void*, unsigned)(
        nullptr, [](hipStream_t, hipError_t, void* n) { *static_cast<unsigned*>(n) += 2; }, result, 0));
    HIP(hipStreamSynchronize(hipStreamPerThread));
    CHECK_EQ(result.load(), 42);
}

#undef SPT
