// Questions about pointers.
#include <set>

#include "memory_kinds.h"

namespace pointers {
using namespace memory_kinds;

constexpr size_t kSize = 5000, kOffset = 123 * sizeof(float);
constexpr hipError_t kNoRange = kHip52 ? hipErrorInvalidDevicePointer : hipErrorNotFound;
// HIP 5.2 has no such type.
constexpr unsigned kManagedType = kHip57 ? 4 : 3;

__device__ char table[kSize];

// Also checks that the call stores no more than a T.
template <class T> T attribute(hipPointer_attribute name, const void* pointer, hipError_t code = hipSuccess) {
    struct {
        T value;
        uint8_t guard;
    } result;
    std::memset(&result, 0xaa, sizeof result);
    CHECK_CODE(hipPointerGetAttribute(&result.value, name, const_cast<void*>(pointer)), code);
    CHECK_EQ(result.guard, 0xaa);
    return result.value;
}

enum class Kind { Device, Host, Managed };

void check_pointer(char* base, size_t offset, Kind kind, int device = 0) {
    char *inside = base + offset, *on_host = kind == Kind::Device ? nullptr : inside;
    char* on_device = kind == Kind::Device ? inside : device_pointer(base) + offset;
    const hipMemoryType side = kind == Kind::Device ? hipMemoryTypeDevice : hipMemoryTypeHost;
    const hipPointerAttribute_t all = attributes_of(inside);
    if (kind == Kind::Host) {
        CHECK_EQ(device_pointer(inside), on_device);
    }
    CHECK_EQ(type_of(inside), kind == Kind::Managed && !kHip52 ? hipMemoryType(kManagedType) : side);
    CHECK_EQ(all.device, device);
    CHECK_EQ(all.devicePointer, on_device);
    CHECK_EQ(all.hostPointer, on_host);
    CHECK_EQ(all.isManaged, kind == Kind::Managed);

    CHECK_EQ(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, inside), side);
    CHECK_EQ(attribute<void*>(HIP_POINTER_ATTRIBUTE_DEVICE_POINTER, inside), on_device);
    CHECK_EQ(attribute<void*>(HIP_POINTER_ATTRIBUTE_HOST_POINTER, inside, on_host ? hipSuccess : hipErrorInvalidValue), on_host);
    CHECK_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_IS_MANAGED, inside), kind == Kind::Managed);
    CHECK_EQ(attribute<int>(HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, inside), device);
    CHECK_EQ(attribute<void*>(HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, inside), base);
    CHECK_EQ(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_RANGE_SIZE, inside), kSize);
    CHECK_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_MAPPED, inside), true);
    size_t size = 0;
    HIP(hipMemPtrGetInfo(inside, &size));
    CHECK_EQ(size, kSize);
}

void check_allocation(char* base, Kind kind, int device = 0) {
    for (size_t offset : {size_t(0), kOffset, kSize - 1}) {
        check_pointer(base, offset, kind, device);
    }
}

void check_range(void* inside, void* base, size_t size) {
    void* found = nullptr;
    size_t found_size = 0;
    HIP(hipMemGetAddressRange(&found, &found_size, inside));
    CHECK_EQ(found, base);
    CHECK_EQ(found_size, size);
}

CASE(interior_pointers_keep_their_offset, sample, abi) {
    DeviceArray<char> device(kSize);
    Pinned<char> pinned(kSize);
    Managed<char> managed(kSize);
    Pages registered(2 * kSize);
    char* variable = nullptr;
    HIP(hipHostRegister(registered + 24, kSize, 0));
    HIP(hipGetSymbolAddress(reinterpret_cast<void**>(&variable), HIP_SYMBOL(table)));
    check_allocation(device, Kind::Device);
    check_allocation(variable, Kind::Device);
    check_allocation(pinned, Kind::Host);
    check_allocation(registered + 24, Kind::Host);
    check_allocation(managed, Kind::Managed);
    for (char* base : std::initializer_list<char*>{device, pinned, managed}) {
        check_range(base + kOffset, base, kSize);
    }
    HIP(hipHostUnregister(registered + 24));
}

CASE(registered_memory_has_a_range) {
    Pages registered(kSize);
    HIP(hipHostRegister(registered, kSize, 0));
    check_range(registered + kOffset, registered, kSize);
    HIP(hipHostUnregister(registered));
}

CASE(allocations_name_their_device) {
    on_two_gpus({}, [] {
        HIP(hipSetDevice(1));
        DeviceArray<char> device(kSize);
        Pinned<char> pinned(kSize);
        check_allocation(device, Kind::Device, 1);
        check_allocation(pinned, Kind::Host, 1);
        HIP(hipSetDevice(0));
        CHECK_EQ(attributes_of(device + kOffset).device, 1);
        CHECK_EQ(attributes_of(pinned + kOffset).device, 1);
    });
}

void check_unregistered(void* pointer) {
    hipPointerAttribute_t all;
    std::memset(&all, 0xaa, sizeof all);
    CHECK_CODE(hipPointerGetAttributes(&all, pointer), kAbi == 5 ? hipErrorInvalidValue : hipSuccess);
    CHECK_EQ(all.device, kAbi == 5 ? 0 : hipInvalidDeviceId);
    CHECK_EQ(all.devicePointer, nullptr);
    CHECK_EQ(all.hostPointer, nullptr);
    CHECK_EQ(all.isManaged, 0);
#if HIP_VERSION_MAJOR >= 6
    CHECK_EQ(all.type, hipMemoryTypeUnregistered);
#endif
    if (!(kAbi == 5 && on_stock())) {  // it would read the address as a hipArray
        CHECK_EQ(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer, hipErrorInvalidValue), 0);
    }
    CHECK_EQ(attribute<void*>(HIP_POINTER_ATTRIBUTE_DEVICE_POINTER, pointer, hipErrorInvalidValue), nullptr);
    CHECK_EQ(attribute<int>(HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer, hipErrorInvalidValue), hipInvalidDeviceId);
    CHECK_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_MAPPED, pointer, hipErrorInvalidValue), false);
    CHECK_EQ(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS, pointer), 0);
    void* base = nullptr;
    size_t size = 0;
    unsigned flags = 0;
    CHECK_CODE(hipMemGetAddressRange(&base, &size, pointer), kNoRange);
    CHECK_CODE(hipMemPtrGetInfo(pointer, &size), hipErrorInvalidValue);
    CHECK_CODE(hipHostGetDevicePointer(&base, pointer, 0), hipErrorInvalidValue);
    CHECK_CODE(hipHostGetFlags(&flags, pointer), hipErrorInvalidValue);
}

CASE(plain_host_memory_is_unregistered, sample, abi) {
    static int in_program;
    int on_stack = 0;
    std::vector<char> on_heap(kSize);
    for (void* pointer : std::initializer_list<void*>{&in_program, &on_stack, &on_heap[kOffset], reinterpret_cast<void*>(0x1230)}) {
        check_unregistered(pointer);
    }
}

CASE(freed_memory_is_unregistered, abi) {
    void *device = nullptr, *pinned = nullptr, *managed = nullptr;
    HIP(hipMalloc(&device, kSize));
    DeviceArray<char> neighbour(kSize);
    HIP(hipHostMalloc(&pinned, kSize));
    HIP(hipMallocManaged(&managed, kSize));
    for (void* pointer : {device, pinned, managed}) {
        HIP(hipFree(pointer));
        check_unregistered(pointer);
    }
}

CASE(byte_past_the_end_is_unregistered) {
    DeviceArray<char> device(kSize);
    check_unregistered(device + kSize);
}

CASE(null_pointers_and_results, abi) {
    constexpr hipError_t of_null = kAbi == 7 ? hipSuccess : hipErrorInvalidValue;
    DeviceArray<char> device(kSize);
    hipPointerAttribute_t all;
    void* base = nullptr;
    size_t size = 1;
    CHECK_CODE(hipPointerGetAttributes(&all, nullptr), of_null);
    CHECK_CODE(hipMemPtrGetInfo(nullptr, &size), of_null);
    CHECK_EQ(size, kAbi == 7 ? 0 : 1);
    CHECK_CODE(hipMemGetAddressRange(&base, &size, nullptr), kNoRange);
    CHECK_CODE(hipPointerGetAttribute(&size, HIP_POINTER_ATTRIBUTE_MAPPED, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipPointerGetAttributes(nullptr, device), hipErrorInvalidValue);
    CHECK_CODE(hipPointerGetAttribute(nullptr, HIP_POINTER_ATTRIBUTE_MAPPED, device), hipErrorInvalidValue);
}

CASE(null_results_do_not_crash) {
    DeviceArray<char> device(kSize);
    hipPointer_attribute name = HIP_POINTER_ATTRIBUTE_MAPPED;
    void* no_result = nullptr;
    CHECK_CODE(hipMemPtrGetInfo(device, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemGetAddressRange(nullptr, nullptr, device), hipSuccess);
    CHECK_CODE(hipDrvPointerGetAttributes(1, &name, &no_result, device), hipErrorInvalidValue);
}

CASE(attributes_that_are_lacking, abi) {
    DeviceArray<char> device(kSize);
    Pinned<char> pinned;
    for (auto name : {HIP_POINTER_ATTRIBUTE_P2P_TOKENS, HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES,
                      HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE}) {
        attribute<uint64_t>(name, device, hipErrorNotSupported);
    }
    attribute<uint64_t>(hipPointer_attribute(0), device, hipErrorInvalidValue);
    attribute<uint64_t>(hipPointer_attribute(18), device, hipErrorInvalidValue);
    if (kAbi == 7) {
        CHECK_EQ(attribute<int>(HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE, device), 1);
        CHECK_EQ(attribute<int>(HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE, pinned), 0);
    } else {
        attribute<int>(HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE, device, hipErrorNotSupported);
    }
}

CASE(buffer_ids_are_never_reused) {
    std::set<unsigned> ids;
    for (size_t round = 1; round <= 20; ++round) {
        DeviceArray<char> device(kSize);
        ids.insert(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_BUFFER_ID, device));
        ids.insert(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_BUFFER_ID, device + kOffset));
        CHECK_EQ(ids.size(), round);
    }
}

CASE(sizes_over_32_bits) {
    constexpr size_t size = 4100 * MiB;
    char* device = nullptr;
    HIP(hipMalloc(&device, size));
    check_range(device + size - 1, device, size);
    CHECK_EQ(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_RANGE_SIZE, device), UINT32_MAX);
    HIP(hipFree(device));
}

CASE(several_attributes_at_once) {
    DeviceArray<char> device(kSize);
    hipPointer_attribute names[] = {HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, HIP_POINTER_ATTRIBUTE_P2P_TOKENS,
                                    HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR};
    int ordinal = 9, tokens = 9;
    void* start = &start;
    void* results[] = {&ordinal, &tokens, &start};
    HIP(hipDrvPointerGetAttributes(3, names, results, device + kOffset));
    CHECK_EQ(ordinal, 0);
    CHECK_EQ(tokens, 9);
    CHECK_EQ(start, device.get());
    HIP(hipDrvPointerGetAttributes(3, names, results, &tokens));
    CHECK_EQ(ordinal, hipInvalidDeviceId);
    CHECK_EQ(start, nullptr);
    CHECK_CODE(hipDrvPointerGetAttributes(0, names, results, device), hipErrorInvalidValue);
    CHECK_CODE(hipDrvPointerGetAttributes(3, nullptr, results, device), hipErrorInvalidValue);
    CHECK_CODE(hipDrvPointerGetAttributes(3, names, nullptr, device), hipErrorInvalidValue);
    CHECK_CODE(hipDrvPointerGetAttributes(3, names, results, nullptr), hipErrorInvalidValue);
}

CASE(device_memory_from_rocr, since_6_0) {
    char* memory = allocate_from_rocr(HSA_DEVICE_TYPE_GPU, 64 * KiB);
    CHECK_EQ(type_of(memory + kOffset), hipMemoryTypeDevice);
    CHECK_EQ(attributes_of(memory + kOffset).devicePointer, memory + kOffset);
}

CASE(copies_use_device_memory_from_rocr, since_6_0) {
    in_child_with({"ROSEHIP_SMALL_BAR=1"}, [] {
        char* memory = allocate_from_rocr(HSA_DEVICE_TYPE_GPU, 64 * KiB);
        auto values = random_below<char>(64 * KiB, 100);
        std::vector<char> back(values.size());
        HIP(hipMemcpy(memory, values.data(), values.size(), hipMemcpyDefault));
        HIP(hipMemset(memory + 8, 7, 8));
        HIP(hipMemcpy(back.data(), memory, back.size(), hipMemcpyDefault));
        std::fill_n(&values[8], 8, 7);
        CHECK_SAME(back, values);
    });
}

CASE(memory_from_rocr_has_its_own_side_and_range, since_6_0) {
    char *device = allocate_from_rocr(HSA_DEVICE_TYPE_GPU, 8 * KiB), *host = allocate_from_rocr(HSA_DEVICE_TYPE_CPU, 8 * KiB);
    check_range(device + kOffset, device, 8 * KiB);
    check_range(host + kOffset, host, 8 * KiB);
    CHECK_EQ(type_of(host + kOffset), hipMemoryTypeHost);
    for (char* memory : {device, host}) {
        CHECK_CODE(hipFree(memory), hipErrorInvalidValue);
        CHECK_EQ(ROCR(hsa_amd_memory_pool_free)(memory), HSA_STATUS_SUCCESS);
        check_unregistered(memory);
    }
}

CASE(queries_race_with_allocations) {
    DeviceArray<char> steady(kSize);
    on_threads(4, [&](unsigned thread) {
        Random random(thread);
        for (int round = 0; round < 200; ++round) {
            const size_t size = 1 + random.below(round % 20 ? 20000 : 5 * MiB);
            char* own = nullptr;
            HIP(hipMalloc(&own, size));
            check_range(own + random.below(size), own, size);
            check_range(steady + random.below(kSize), steady, kSize);
            HIP(hipFree(own));
        }
    });
}

#if HIP_VERSION_MAJOR >= 6
hipError_t set_synchronous(void* pointer, unsigned value = 1) {
    return hipPointerSetAttribute(&value, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, pointer);
}

// Whether `call` returns only when earlier work on the null stream is done.
template <class Call> bool waits(Call call) {
    Gate gate(nullptr);
    gate.open_soon();
    HIP(call());
    return gate.is_open();
}

CASE(sync_memops_is_kept, since_6_0) {
    DeviceArray<char> device(kSize);
    unsigned one = 1;
    CHECK_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), false);
    HIP(set_synchronous(device + kOffset));
    CHECK_CODE(set_synchronous(device, 2), hipErrorInvalidValue);
    CHECK_CODE(set_synchronous(nullptr), hipErrorInvalidValue);
    CHECK_CODE(set_synchronous(&one), hipErrorInvalidDevicePointer);
    CHECK_CODE(hipPointerSetAttribute(nullptr, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), hipErrorInvalidValue);
    CHECK_CODE(hipPointerSetAttribute(&one, HIP_POINTER_ATTRIBUTE_MAPPED, device), hipErrorInvalidValue);
    CHECK_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), true);
    HIP(set_synchronous(device, 0));
    CHECK_EQ(attribute<bool>(HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), false);
}

CASE(sync_memops_makes_copies_and_fills_wait, since_6_0) {
    DeviceArray<char> flagged(kSize), plain(kSize);
    HIP(set_synchronous(flagged));
    CHECK(waits([&] { return hipMemcpy(flagged, plain, kSize, hipMemcpyDeviceToDevice); }));
    CHECK(waits([&] { return hipMemcpy(plain, flagged, kSize, hipMemcpyDeviceToDevice); }));
    CHECK(waits([&] { return hipMemset(flagged, 1, kSize); }));
    Gate gate(nullptr);
    HIP(hipMemcpyAsync(flagged, plain, kSize, hipMemcpyDeviceToDevice, nullptr));
    HIP(hipMemsetAsync(flagged, 1, kSize, nullptr));
    HIP(set_synchronous(flagged, 0));
    HIP(hipMemcpy(flagged, plain, kSize, hipMemcpyDeviceToDevice));
}

CASE(pools_and_mappings_are_device_memory, since_6_0) {
    hipMemPool_t pool = nullptr;
    char *kept = nullptr, *pooled = nullptr, *mapped = nullptr;
    HIP(hipMallocAsync(&pooled, kSize, nullptr));
    HIP(hipMallocAsync(&kept, kSize, nullptr));
    check_allocation(pooled, Kind::Device);
    check_range(kept + kOffset, kept, kSize);
    CHECK_CODE(hipPointerGetAttribute(&pool, HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, pooled), hipErrorNotSupported);
    HIP(hipFreeAsync(pooled, nullptr));
    HIP(hipDeviceSynchronize());
    check_unregistered(pooled + kOffset);

    hipMemAllocationProp properties = {};
    properties.type = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, 0};
    hipMemGenericAllocationHandle_t physical;
    HIP(hipMemCreate(&physical, 2 * MiB, &properties, 0));
    HIP(hipMemAddressReserve(reinterpret_cast<void**>(&mapped), 4 * MiB, 0, nullptr, 0));
    HIP(hipMemMap(mapped, 2 * MiB, 0, physical, 0));
    CHECK_EQ(type_of(mapped + kOffset), hipMemoryTypeDevice);
    CHECK_EQ(attributes_of(mapped + kOffset).devicePointer, mapped + kOffset);
    check_range(mapped + kOffset, mapped, 2 * MiB);
    check_unregistered(mapped + 3 * MiB);
}
#endif

}  // namespace pointers
