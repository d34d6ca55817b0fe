// What programs ask and set about a kernel. loading/oracle.sh compares occupancy on many GPUs.
#include "common.h"

namespace functions {

__global__ void with_4_kib(unsigned* cell) {
    __shared__ volatile unsigned staged[KiB];
    staged[*cell] = 3;
    *cell = staged[0];
}

const void* const kKernel = reinterpret_cast<const void*>(with_4_kib);

// HIP 5 does not look at what is set.
constexpr hipError_t from_6(hipError_t code) { return kAbi == 5 ? hipSuccess : code; }

int dynamic_limit() {
    hipFuncAttributes attributes;
    HIP(hipFuncGetAttributes(&attributes, kKernel));
    return attributes.maxDynamicSharedSizeBytes;
}

CASE(stated_shared_memory_is_reported_but_not_enforced, abi) {
    const auto set = [](int bytes) { return hipFuncSetAttribute(kKernel, hipFuncAttributeMaxDynamicSharedMemorySize, bytes); };
    CHECK_EQ(dynamic_limit(), 60 * KiB);
    HIP(set(100));
    CHECK_CODE(set(-1), from_6(hipErrorInvalidValue));
    CHECK_CODE(set(60 * KiB + 1), from_6(hipErrorInvalidValue));
    CHECK_EQ(dynamic_limit(), kAbi == 5 ? 60 * KiB : 100);
    DeviceArray<unsigned> cell(1);
    (void)hipGetLastError();
    with_4_kib<<<1, 1, 200>>>(cell);
    CHECK_EQ(cell.read()[0], 3);
}

CASE(other_settings_are_checked, abi) {
    const hipError_t invalid = from_6(hipErrorInvalidValue), no_kernel = from_6(hipErrorInvalidDeviceFunction);
    for (int percent : {-2, -1, 100, 101}) {
        CHECK_CODE(hipFuncSetAttribute(kKernel, hipFuncAttributePreferredSharedMemoryCarveout, percent),
                   percent == -1 || percent == 100 ? hipSuccess : invalid);
    }
    CHECK_CODE(hipFuncSetAttribute(kKernel, hipFuncAttribute(11), 1), invalid);
    CHECK_CODE(hipFuncSetAttribute(nullptr, hipFuncAttributeMaxDynamicSharedMemorySize, 1), no_kernel);
    HIP(hipFuncSetCacheConfig(kKernel, hipFuncCachePreferL1));
    CHECK_CODE(hipFuncSetCacheConfig(nullptr, hipFuncCachePreferL1), no_kernel);
    HIP(hipFuncSetSharedMemConfig(kKernel, hipSharedMemBankSizeEightByte));
    CHECK_CODE(hipFuncSetSharedMemConfig(kKernel, hipSharedMemConfig(3)), invalid);
    CHECK_CODE(hipFuncSetSharedMemConfig(nullptr, hipSharedMemBankSizeDefault), no_kernel);
    CHECK_CODE(hipDeviceSetSharedMemConfig(hipSharedMemConfig(3)), after_hip_5_2(hipErrorInvalidValue));
    CHECK_CODE(exported<hipError_t(int)>("hipDeviceSetCacheConfig")(4), invalid);
}

CASE(the_device_has_one_configuration) {
    hipFuncCache_t cache;
    hipSharedMemConfig banks;
    HIP(hipDeviceSetCacheConfig(hipFuncCachePreferL1));
    HIP(hipDeviceSetSharedMemConfig(hipSharedMemBankSizeEightByte));
    HIP(hipDeviceGetCacheConfig(&cache));
    HIP(hipDeviceGetSharedMemConfig(&banks));
    CHECK_EQ(cache, hipFuncCachePreferNone);
    CHECK_EQ(banks, hipSharedMemBankSizeFourByte);
    CHECK_CODE(hipDeviceGetCacheConfig(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipDeviceGetSharedMemConfig(nullptr), hipErrorInvalidValue);
}

CASE(bad_questions, abi) {
    const hipError_t no_kernel = kHip52 ? hipErrorInvalidValue : hipErrorInvalidDeviceFunction;
    const void* null = nullptr;
    hipFuncAttributes attributes;
    int number = 0;
    CHECK_CODE(hipFuncGetAttributes(&attributes, null), no_kernel);
    CHECK_CODE(hipFuncGetAttributes(&attributes, &number), hipErrorInvalidSymbol);
    CHECK_CODE(hipOccupancyMaxActiveBlocksPerMultiprocessor(&number, static_cast<const void*>(&number), 64, 0), no_kernel);
    CHECK_CODE(hipFuncGetAttribute(&number, HIP_FUNC_ATTRIBUTE_NUM_REGS, nullptr),
               kHip52 ? hipErrorInvalidValue : hipErrorInvalidHandle);
    CHECK_CODE(hipOccupancyMaxActiveBlocksPerMultiprocessor(&number, null, 64, 0), no_kernel);
    CHECK_CODE(hipOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, kKernel, 64, 0), hipErrorInvalidValue);
    CHECK_CODE(hipOccupancyMaxActiveBlocksPerMultiprocessor(&number, kKernel, -1, 0), hipErrorInvalidValue);
    CHECK_CODE(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, kKernel, 64, 0, 2),
               after_hip_5_2(hipErrorInvalidValue));
    HIP(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, kKernel, 64, 0, 1));
    CHECK_EQ(number, 16);
}

#if HIP_VERSION >= 60200000
CASE(a_stub_has_one_handle, abi, since_6_2) {
    hipFunction_t first, second;
    HIP(hipGetFuncBySymbol(&first, kKernel));
    HIP(hipGetFuncBySymbol(&second, kKernel));
    CHECK_EQ(first, second);
    int number = 0, block = 0;
    HIP(hipFuncGetAttribute(&number, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, first));
    CHECK_EQ(number, 4 * KiB);
    HIP(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, first, 64, 4 * KiB, 0));
    CHECK_EQ(number, 8);
    HIP(hipModuleOccupancyMaxPotentialBlockSizeWithFlags(&number, &block, first, 0, 250, 0));
    CHECK_EQ(block, 256);
    CHECK_CODE(hipGetFuncBySymbol(&second, nullptr), hipErrorInvalidDeviceFunction);
    CHECK_CODE(hipGetFuncBySymbol(&second, &number), hipErrorInvalidDeviceFunction);
}
#endif

} // namespace functions
