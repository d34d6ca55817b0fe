// Devices, their properties and attributes, and versions.
#include <array>

#include "common.h"

#define QUOTED(text) #text
#define VALUE_AS_TEXT(macro) QUOTED(macro)

static int device_count() {
    int count = 0;
    HIP(hipGetDeviceCount(&count));
    return count;
}

static hipDeviceProp_t first_device_properties() {
    hipDeviceProp_t properties;
    HIP(hipGetDeviceProperties(&properties, 0));
    return properties;
}

CASE(selection, sample) {
    HIP(hipInit(0));
    CHECK(device_count() >= 1);
    int current = -1;
    HIP(hipGetDevice(&current));
    CHECK_EQ(current, 0);
    HIP(hipSetDevice(device_count() - 1));
    CHECK_CODE(hipSetDevice(device_count()), hipErrorInvalidDevice);
    CHECK_CODE(hipSetDevice(-1), hipErrorInvalidDevice);
    HIP(hipGetDevice(&current));
    CHECK_EQ(current, device_count() - 1);
    on_threads(1, [&](unsigned) { HIP(hipGetDevice(&current)); });
    CHECK_EQ(current, 0);
}

CASE(bad_queries, abi) {
    int value;
    hipDeviceProp_t properties;
    hipDevice_t device;
    char name[8];
    CHECK_CODE(hipGetDeviceCount(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipGetDevice(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipGetDeviceProperties(nullptr, 0), hipErrorInvalidValue);
    CHECK_CODE(hipGetDeviceProperties(&properties, -1), hipErrorInvalidDevice);
    CHECK_CODE(hipGetDeviceProperties(&properties, device_count()), hipErrorInvalidDevice);
    CHECK_CODE(hipDeviceGetAttribute(nullptr, hipDeviceAttributeWarpSize, 0), hipErrorInvalidValue);
    CHECK_CODE(hipDeviceGetAttribute(&value, hipDeviceAttributeWarpSize, 99), hipErrorInvalidDevice);
    CHECK_CODE(hipDeviceGetAttribute(&value, hipDeviceAttribute_t(7777), 0), hipErrorInvalidValue);
    CHECK_CODE(hipDeviceGet(nullptr, 0), kHip52 ? hipErrorInvalidDevice : hipErrorInvalidValue);
    CHECK_CODE(hipDeviceGet(&device, 99), hipErrorInvalidDevice);
    CHECK_CODE(hipDeviceGetName(nullptr, 8, 0), hipErrorInvalidValue);
    CHECK_CODE(hipDeviceGetName(name, 0, 0), hipErrorInvalidValue);
    CHECK_CODE(hipDeviceGetName(name, 8, 99), hipErrorInvalidDevice);
    CHECK_CODE(hipDeviceTotalMem(nullptr, 0), hipErrorInvalidValue);
    CHECK_CODE(hipRuntimeGetVersion(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipDriverGetVersion(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipInit(1), after_hip_5_2(hipErrorInvalidValue));
}

CASE(versions, abi) {
    int runtime = 0, driver = 0;
    HIP(hipRuntimeGetVersion(&runtime));
    HIP(hipDriverGetVersion(&driver));
    CHECK_EQ(runtime / 10000000, kAbi);
    CHECK_EQ(driver, runtime);
}

__global__ void report_warp_size(int* size) { *size = warpSize; }

CASE(properties, sample, abi) {
    // The structure's size differs by ABI, and nothing beyond it may be written.
    struct {
        hipDeviceProp_t properties;
        std::array<uint8_t, 1024> guard;
    } guarded;
    std::memset(&guarded, 0xa5, sizeof guarded);
    HIP(hipGetDeviceProperties(&guarded.properties, 0));
    CHECK_EQ(std::count(guarded.guard.begin(), guarded.guard.end(), 0xa5), 1024);

    const hipDeviceProp_t& p = guarded.properties;
    const std::string architecture = VALUE_AS_TEXT(GPU_ARCH);
    CHECK_EQ(std::string(p.gcnArchName, strcspn(p.gcnArchName, ":")), architecture);
    CHECK(strnlen(p.name, sizeof p.name) < sizeof p.name);
    CHECK_EQ(format("gfx%d%d", p.major, p.minor), architecture.substr(0, architecture.size() - 1));
    CHECK_EQ(p.maxThreadsPerBlock, 1024);
    CHECK_EQ(p.sharedMemPerBlock, 64 * KiB);
    CHECK_EQ(p.maxSharedMemoryPerMultiProcessor, 64 * KiB);
    CHECK_EQ(p.maxThreadsPerMultiProcessor, 2048);
    CHECK_EQ(p.regsPerBlock, by_abi(65536, 65536, architecture == "gfx1100" ? 196608 : 131072));
    CHECK_EQ(p.canMapHostMemory, 1);
    CHECK_EQ(p.concurrentKernels, 1);
    CHECK_EQ(p.computeMode, hipComputeModeDefault);
    CHECK_EQ(p.integrated, 0);
    CHECK(p.arch.hasDoubles && p.arch.hasGlobalInt64Atomics && p.arch.hasWarpShuffle && p.arch.has3dGrid);
    CHECK(p.multiProcessorCount > 0 && p.clockRate > 0 && p.totalGlobalMem >= 256 * MiB);
    for (int axis = 0; axis < 3; ++axis) {
        CHECK_EQ(p.maxThreadsDim[axis], 1024);
        CHECK_EQ(p.maxGridSize[axis], axis == 0 || kHip52 ? INT32_MAX : 65536);
    }
    DeviceArray<int> size(1);
    report_warp_size<<<1, 1>>>(size);
    CHECK_EQ(p.warpSize, size.read()[0]);
}

CASE(attributes_match_properties, abi) {
    const hipDeviceProp_t p = first_device_properties();
#define CHECK_ATTRIBUTE(name, field) CHECK_EQ(device_attribute(hipDeviceAttribute##name), int(p.field))
    CHECK_ATTRIBUTE(MaxThreadsPerBlock, maxThreadsPerBlock);
    CHECK_ATTRIBUTE(MaxBlockDimX, maxThreadsDim[0]);
    CHECK_ATTRIBUTE(MaxBlockDimY, maxThreadsDim[1]);
    CHECK_ATTRIBUTE(MaxBlockDimZ, maxThreadsDim[2]);
    CHECK_ATTRIBUTE(MaxGridDimX, maxGridSize[0]);
    CHECK_ATTRIBUTE(MaxGridDimY, maxGridSize[1]);
    CHECK_ATTRIBUTE(MaxGridDimZ, maxGridSize[2]);
    CHECK_ATTRIBUTE(MaxSharedMemoryPerBlock, sharedMemPerBlock);
    CHECK_ATTRIBUTE(MaxSharedMemoryPerMultiprocessor, maxSharedMemoryPerMultiProcessor);
    CHECK_ATTRIBUTE(TotalConstantMemory, totalConstMem);
    CHECK_ATTRIBUTE(WarpSize, warpSize);
    CHECK_ATTRIBUTE(MaxRegistersPerBlock, regsPerBlock);
    CHECK_ATTRIBUTE(ClockRate, clockRate);
    CHECK_ATTRIBUTE(MemoryClockRate, memoryClockRate);
    CHECK_ATTRIBUTE(MemoryBusWidth, memoryBusWidth);
    CHECK_ATTRIBUTE(MultiprocessorCount, multiProcessorCount);
    CHECK_ATTRIBUTE(ComputeMode, computeMode);
    CHECK_ATTRIBUTE(L2CacheSize, l2CacheSize);
    CHECK_ATTRIBUTE(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor);
    CHECK_ATTRIBUTE(ComputeCapabilityMajor, major);
    CHECK_ATTRIBUTE(ComputeCapabilityMinor, minor);
    CHECK_ATTRIBUTE(ConcurrentKernels, concurrentKernels);
    CHECK_ATTRIBUTE(PciBusId, pciBusID);
    CHECK_ATTRIBUTE(PciDeviceId, pciDeviceID);
    CHECK_ATTRIBUTE(Integrated, integrated);
    CHECK_ATTRIBUTE(IsMultiGpuBoard, isMultiGpuBoard);
    CHECK_ATTRIBUTE(CanMapHostMemory, canMapHostMemory);
    CHECK_ATTRIBUTE(EccEnabled, ECCEnabled);
    CHECK_ATTRIBUTE(CooperativeLaunch, cooperativeLaunch);
    CHECK_ATTRIBUTE(ManagedMemory, managedMemory);
    CHECK_ATTRIBUTE(TextureAlignment, textureAlignment);
    CHECK_ATTRIBUTE(KernelExecTimeout, kernelExecTimeoutEnabled);
    CHECK_ATTRIBUTE(AsicRevision, asicRevision);
#undef CHECK_ATTRIBUTE
}

CASE(driver_queries_match_properties) {
    const hipDeviceProp_t p = first_device_properties();
    hipDevice_t device = -1;
    HIP(hipDeviceGet(&device, 0));
    char text[256];
    HIP(hipDeviceGetName(text, sizeof text, device));
    CHECK_EQ(std::string(text), p.name);
    size_t total = 0;
    HIP(hipDeviceTotalMem(&total, device));
    CHECK_EQ(total, p.totalGlobalMem);
    int major = 0, minor = -1, found = -1;
    HIP(hipDeviceComputeCapability(&major, &minor, device));
    CHECK(major == p.major && minor == p.minor);
    HIP(hipDeviceGetPCIBusId(text, sizeof text, 0));
    CHECK_EQ(std::string(text), format("%04x:%02x:%02x.0", p.pciDomainID, p.pciBusID, p.pciDeviceID));
    HIP(hipDeviceGetByPCIBusId(&found, text));
    CHECK_EQ(found, 0);
}

CASE(name_in_a_short_buffer, abi) {
    char name[] = "########";
    CHECK_CODE(hipDeviceGetName(name, 4, 0), kHip52 ? hipErrorInvalidValue : hipSuccess);
    CHECK(kHip52 || name == std::string(first_device_properties().name).substr(0, 3));
    CHECK_EQ(std::string(name + 4), "####");
}

CASE(pci_address_in_a_short_buffer, abi) {
    char address[] = "########";
    CHECK_CODE(hipDeviceGetPCIBusId(address, 6, 0), after_hip_5_2(hipErrorInvalidValue));
    CHECK_EQ(std::string(address), format("%04x:", first_device_properties().pciDomainID));
    CHECK_EQ(std::string(address + 6), "##");
}

CASE(first_calls_race) {
    on_threads(6, [](unsigned) { check_that_kernels_run(); });
}
