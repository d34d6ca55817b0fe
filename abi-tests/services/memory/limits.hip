// The limits of a device, and kernels that need them.
#include "../../runtime/common.h"

namespace limits {

// HIP 5.2's headers name only the heap's.
constexpr int kStack = 0, kPrintf = 1, kHeap = 2, kScratchMin = 0x1000, kScratchMax = 0x1001, kScratch = 0x1002;

static hipError_t get(int limit, size_t* value) { return exported<hipError_t(size_t*, int)>("hipDeviceGetLimit")(value, limit); }

static size_t value_of(int limit) {
    size_t value = 0;
    HIP(get(limit, &value));
    return value;
}

#if HIP_VERSION_MAJOR > 5
static hipError_t set(int limit, size_t value) { return exported<hipError_t(int, size_t)>("hipDeviceSetLimit")(limit, value); }

__device__ __attribute__((noinline)) unsigned descend(unsigned depth) {
    volatile unsigned own[8];
    own[depth % 8] = depth;
    return depth ? descend(depth - 1) + own[depth % 8] : threadIdx.x;
}

__global__ void recurse(unsigned* sums, unsigned depth) { sums[threadIdx.x] = descend(depth); }
#endif

__global__ void reverse_through_shared(unsigned* ends, unsigned count) {
    __shared__ unsigned fixed[256];
    extern __shared__ unsigned dynamic[];
    fixed[threadIdx.x] = threadIdx.x;
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        dynamic[i] = i;
    }
    __syncthreads();
    ends[threadIdx.x] = dynamic[count - 1 - threadIdx.x] + fixed[255 - threadIdx.x];
}

static size_t total_bytes() {
    size_t free, total;
    HIP(hipMemGetInfo(&free, &total));
    return total;
}

} // namespace limits

CASE(first_values, abi) {
    using namespace limits;
    size_t value = 7;
    CHECK_EQ(value_of(kHeap), kAbi == 5 ? total_bytes() : 8 * MiB);
    CHECK_CODE(get(kHeap, nullptr), hipErrorInvalidValue);
    CHECK_CODE(get(kPrintf, &value), hipErrorUnsupportedLimit);
    CHECK_CODE(get(3, &value), kHip52 || kAbi == 7 ? hipErrorUnsupportedLimit : hipErrorInvalidValue);
    CHECK_CODE(get(0x1003, &value), kHip52 ? hipErrorUnsupportedLimit : hipErrorInvalidValue);
    CHECK_EQ(value, 7);
    CHECK(kHip52 || value_of(kStack) == KiB);
    if (kAbi >= 7) {
        CHECK_EQ(value_of(kScratchMin), 0);
        CHECK(value_of(kScratchMax) > 0 && value_of(kScratch) <= value_of(kScratchMax));
    }
}

CASE(all_of_the_shared_memory) {
    const unsigned count = device_attribute(hipDeviceAttributeMaxSharedMemoryPerBlock) / 4 - 256;
    const DeviceArray<unsigned> ends(256);
    limits::reverse_through_shared<<<1, 256, count * 4>>>(ends, count);
    CHECK_SAME(ends.read(), tabulate(256, [&](unsigned i) { return count - 1 - i + 255 - i; }));
}

#if HIP_VERSION_MAJOR > 5
CASE(setting, abi, since_6_0) {
    using namespace limits;
    HIP(set(kHeap, 1001));
    CHECK_CODE(set(kHeap, total_bytes()), hipErrorInvalidValue);
    CHECK_EQ(value_of(kHeap), 1001);
    HIP(set(kStack, 1001));
    CHECK_CODE(set(kStack, MiB), hipErrorInvalidValue);
    CHECK_EQ(value_of(kStack), 1008);
    CHECK_CODE(set(kPrintf, MiB), hipErrorUnsupportedLimit);
    CHECK_CODE(set(kScratchMax, MiB), kAbi >= 7 ? hipErrorUnsupportedLimit : hipErrorInvalidValue);
    CHECK_CODE(set(kScratch, SIZE_MAX / 2), hipErrorInvalidValue);
}

// About 5 KiB deep, where the first limit is 1 KiB.
CASE(recursion_with_a_raised_limit, abi, since_6_0) {
    const auto expected = tabulate(64, [](unsigned i) { return 5050 + i; });
    const DeviceArray<unsigned> sums(64);
    HIP(limits::set(limits::kStack, 12 * KiB));
    limits::recurse<<<1, 64>>>(sums, 100);
    CHECK_SAME(sums.read(), expected);
}
#endif
