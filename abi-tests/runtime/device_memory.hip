// Pitched allocations, the kinds of device memory, and how much there is.
#include "memory_kinds.h"

namespace device_memory {
using namespace memory_kinds;

constexpr unsigned kUncached = 3, kContiguous = 4;

size_t size_of(void* block) {
    size_t size = 0;
    HIP(hipMemPtrGetInfo(block, &size));
    return size;
}

CASE(rows_are_aligned, sample) {
    const size_t alignment = device_attribute(hipDeviceAttributeTexturePitchAlignment);
    for (size_t width : {1, 255, 256, 257, 5000}) {
        const size_t expected = (width + alignment - 1) / alignment * alignment;
        void *plain = nullptr, *driver = nullptr;
        size_t pitch = 0, driver_pitch = 0;
        hipPitchedPtr volume = {};
        HIP(hipMallocPitch(&plain, &pitch, width, 7));
        HIP(hipMemAllocPitch(&driver, &driver_pitch, width, 7, 4));
        HIP(hipMalloc3D(&volume, {width, 7, 3}));
        CHECK_SAME((std::vector<size_t>{pitch, driver_pitch, volume.pitch, volume.xsize, volume.ysize}),
                   (std::vector<size_t>{expected, expected, expected, width, 7}));
        CHECK_SAME((std::vector<size_t>{size_of(plain), size_of(driver), size_of(volume.ptr)}),
                   (std::vector<size_t>{7 * expected, 7 * expected, 21 * expected}));
        for (void* block : {plain, driver, volume.ptr}) {
            CHECK_EQ(type_of(block), hipMemoryTypeDevice);
            HIP(hipFree(block));
        }
    }
}

CASE(empty_and_huge_shapes, abi) {
    void* block = &block;
    size_t pitch = 0;
    hipPitchedPtr volume = {&block, 1, 1, 1};
    HIP(hipMallocPitch(&block, &pitch, 5, 0));
    CHECK_EQ(block, nullptr);
    HIP(hipMalloc3D(&volume, {5, 6, 0}));
    CHECK_EQ(volume.ptr, nullptr);
    CHECK_EQ(volume.pitch, 0);
    CHECK_CODE(hipMallocPitch(nullptr, &pitch, 5, 5), hipErrorInvalidValue);
    CHECK_CODE(hipMalloc3D(nullptr, {5, 5, 5}), hipErrorInvalidValue);
    CHECK_CODE(hipMemAllocPitch(&block, &pitch, 0, 1, 4), after_hip_5_2(hipErrorInvalidValue));
    CHECK_CODE(hipMemAllocPitch(&block, &pitch, 1, 1, 3), after_hip_5_2(hipErrorInvalidValue));
    CHECK_CODE(hipMallocPitch(&block, &pitch, size_t(1) << 50, 4), hipErrorOutOfMemory);
    CHECK_CODE(hipMallocPitch(&block, &pitch, SIZE_MAX, 4), kHip52 ? hipErrorOutOfMemory : hipErrorInvalidValue);
}

CASE(shapes_that_overflow) {
    void* block = nullptr;
    size_t pitch = 3;
    hipPitchedPtr volume = {};
    CHECK_CODE(hipMallocPitch(&block, &pitch, 256, (size_t(1) << 56) + 1), hipErrorOutOfMemory);
    CHECK_CODE(hipMalloc3D(&volume, {256, 2, (size_t(1) << 55) + 1}), hipErrorOutOfMemory);
    CHECK_CODE(hipMallocPitch(&block, nullptr, 5, 5), hipErrorInvalidValue);
    CHECK(!block && !volume.ptr && pitch == 3);
}

CASE(kernels_use_every_kind, abi) {
    in_child_with({"HSA_FORCE_FINE_GRAIN_PCIE=1"}, [] {
        CHECK_EQ(device_attribute(hipDeviceAttributeFineGrainSupport), 1);
        for (unsigned flags : {unsigned(hipDeviceMallocDefault), unsigned(hipDeviceMallocFinegrained), kUncached, kContiguous}) {
            void* block = nullptr;
            if (kAbi == 5 && flags >= (kHip52 ? kUncached : kContiguous)) {
                CHECK_CODE(hipExtMallocWithFlags(&block, 64, flags), hipErrorInvalidValue);
                continue;
            }
            HIP(hipExtMallocWithFlags(&block, 64, flags));
            CHECK_EQ(type_of(block), hipMemoryTypeDevice);
            unsigned value = 0, mode = 9;
            HIP(hipMemRangeGetAttribute(&mode, sizeof mode, hipMemRangeAttributeCoherencyMode, block, 64));
            CHECK_EQ(mode, flags ? hipMemRangeCoherencyModeFineGrain : hipMemRangeCoherencyModeCoarseGrain);
            CHECK(kHip52 || attributes_of(block).allocationFlags == flags);
            store_value<<<1, 1>>>(static_cast<unsigned*>(block), 70 + flags);
            HIP(hipMemcpy(&value, block, sizeof value, hipMemcpyDeviceToHost));
            CHECK_EQ(value, 70 + flags);
            HIP(hipFree(block));
            CHECK_CODE(hipExtMallocWithFlags(&block, SIZE_MAX, flags), hipErrorOutOfMemory);
        }
    });
}

CASE(fine_grained_memory_where_there_is_none, abi) {
    void* block = nullptr;
    const bool is_refused = kAbi == 5 && !device_attribute(hipDeviceAttributeFineGrainSupport);
    CHECK_CODE(hipExtMallocWithFlags(&block, 64, hipDeviceMallocFinegrained), is_refused ? hipErrorOutOfMemory : hipSuccess);
}

// All queries agree on the total, free memory never exceeds it, and most of it can be had.
void check_that_memory_is_honest() {
    size_t available = 0, total = 0, of_device = 0;
    hipDeviceProp_t properties;
    HIP(hipMemGetInfo(&available, &total));
    HIP(hipDeviceTotalMem(&of_device, 0));
    HIP(hipGetDeviceProperties(&properties, 0));
    CHECK_EQ(of_device, total);
    CHECK_EQ(properties.totalGlobalMem, total);
    CHECK(kAbi == 5 || size_t(device_attribute(hipDeviceAttributeTotalGlobalMem)) == total);
    CHECK(available <= total);
    size_t got = 0;
    for (void* block = nullptr; hipMalloc(&block, 16 * MiB) == hipSuccess; got += 16 * MiB) {
        REQUIRE(got < 4 * total);
    }
    CHECK(got <= total && got + 64 * MiB >= available);
    CHECK(got + 128 * MiB >= total);
    HIP(hipMemGetInfo(&available, &total));
    CHECK(available <= 64 * MiB);
}

CASE(totals_are_honest) { on_software_gpus(1, {"ROSEHIP_VRAM=256M"}, check_that_memory_is_honest); }

// ROCr 5.2 can tell neither an APU nor what is available.
CASE(totals_of_an_apu_are_honest, since_6_4) {
    on_software_gpus(1, {"ROSEHIP_VRAM=512M", "ROSEHIP_APU=1"}, [] {
        CHECK_EQ(device_attribute(hipDeviceAttributeIntegrated), 1);
        check_that_memory_is_honest();
    });
}

}  // namespace device_memory
