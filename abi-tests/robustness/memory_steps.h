// Steps with each kind of memory, and each route of a copy.
#pragma once

#include <sys/mman.h>

#include "lane.h"

namespace steps {

inline size_t some_size(Lane& lane) { return sizeof(unsigned) << lane.random.below(21); }

inline void device_memory(Lane& lane) {
    void* memory;
    const size_t size = some_size(lane);
    CALL(hipMalloc(&memory, size));
    lane.mix_in_memory(memory);
    CALL(hipFree(memory));
}

inline void pinned_memory(Lane& lane) {
    void* memory;
    const size_t size = some_size(lane);
    CALL(hipHostMalloc(&memory, size));
    lane.mix_in_memory(memory);
    CALL(hipHostFree(memory));
}

inline void managed_memory(Lane& lane) {
    void* memory;
    CALL(hipMallocManaged(&memory, 8 * KiB));
    CALL(hipMemPrefetchAsync(memory, 8 * KiB, lane.device, lane.stream));
    lane.mix_in_memory(memory);
    CALL(hipFree(memory));
}

inline void registered_memory(Lane& lane) {
    void *memory = mmap(nullptr, 8 * KiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *on_device;
    CALL(hipHostRegister(memory, 8 * KiB, hipHostRegisterMapped));
    CALL(hipHostGetDevicePointer(&on_device, memory, 0));
    lane.mix_in_memory(on_device);
    CALL(hipHostUnregister(memory));
    munmap(memory, 8 * KiB);
}

inline void default_pool(Lane& lane) {
    void* memory;
    const size_t size = some_size(lane);
    CALL(hipMallocAsync(&memory, size, lane.stream));
    lane.mix_in_memory(memory);
    CALL(hipFreeAsync(memory, lane.stream));
}

inline hipMemPool_t new_pool(int device) {
    hipMemPoolProps properties = {};
    properties.allocType = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, device};
    hipMemPool_t pool;
    CALL(hipMemPoolCreate(&pool, &properties));
    return pool;
}

inline void pool_destroyed_in_use(Lane& lane) {
    const hipMemPool_t pool = new_pool(lane.device);
    void* memory;
    CALL(hipMallocFromPoolAsync(&memory, KiB, pool, lane.stream));
    CALL(hipMemPoolDestroy(pool));
    lane.mix_in_memory(memory);
    CALL(hipFreeAsync(memory, lane.stream));
}

#if HIP_VERSION_MAJOR > 5
inline void virtual_memory(Lane& lane) {
    constexpr size_t kSize = 2 * MiB;
    hipMemAllocationProp properties = {};
    properties.type = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, lane.device};
    const hipMemAccessDesc access = {properties.location, hipMemAccessFlagsProtReadWrite};
    hipMemGenericAllocationHandle_t physical;
    void* memory;
    CALL(hipMemCreate(&physical, kSize, &properties, 0));
    CALL(hipMemAddressReserve(&memory, kSize, 0, nullptr, 0));
    CALL(hipMemMap(memory, kSize, 0, physical, 0));
    CALL(hipMemSetAccess(memory, kSize, &access, 1));
    lane.mix_in_memory(memory);
    CALL(hipStreamSynchronize(lane.stream));
    CALL(hipMemUnmap(memory, kSize));
    CALL(hipMemRelease(physical));
    CALL(hipMemAddressFree(memory, kSize));
}
#endif

inline std::vector<unsigned> random_words(Lane& lane, size_t bytes) {
    const unsigned first = lane.random.next();
    return tabulate(bytes / sizeof first, [=](unsigned index) { return first + index; });
}

// From pageable memory and back, with a fill between. The size decides the route.
template <size_t Bytes> void round_trip(Lane& lane) {
    std::vector<unsigned> sent = random_words(lane, Bytes), received(sent.size());
    unsigned* memory;
    CALL(hipMallocAsync(reinterpret_cast<void**>(&memory), Bytes, lane.stream));
    CALL(hipMemcpyAsync(memory, sent.data(), Bytes, hipMemcpyHostToDevice, lane.stream));
    CALL(hipMemsetD32Async(memory, 7, 4, lane.stream));
    CALL(hipMemcpyWithStream(received.data(), memory, Bytes, hipMemcpyDeviceToHost, lane.stream));
    CALL(hipFreeAsync(memory, lane.stream));
    std::fill_n(sent.begin(), 4, 7);
    CHECK(received == sent);
}

inline void array_with_texture(Lane& lane) {
    constexpr size_t kWidth = 16, kRows = 4, kPitch = kWidth * sizeof(unsigned);
    std::vector<unsigned> sent = random_words(lane, kPitch * kRows), received(sent.size());
    const hipChannelFormatDesc format = hipCreateChannelDesc<unsigned>();
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeArray;
    hipArray_t& array = resource.res.array.array;
    const hipTextureDesc sampling = {};
    hipTextureObject_t texture;
    CALL(hipMallocArray(&array, &format, kWidth, kRows, hipArrayDefault));
    CALL(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
    CALL(hipMemcpy2DToArray(array, 0, 0, sent.data(), kPitch, kPitch, kRows, hipMemcpyHostToDevice));
    CALL(hipMemcpy2DFromArray(received.data(), kPitch, array, 0, 0, kPitch, kRows, hipMemcpyDeviceToHost));
    CALL(hipDestroyTextureObject(texture));
    CALL(hipFreeArray(array));
    CHECK(received == sent);
}

} // namespace steps
