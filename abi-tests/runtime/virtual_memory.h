// Reserved addresses and physical memory, for the tests of virtual and external memory.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "common.h"

namespace vmm {

using Handle = hipMemGenericAllocationHandle_t;

constexpr size_t kPiece = 64 * KiB;

inline hipMemLocation on_device(int device) { return {hipMemLocationTypeDevice, device}; }

inline hipMemAllocationProp properties(int device = 0) {
    hipMemAllocationProp made = {};
    made.type = hipMemAllocationTypePinned;
    made.location = on_device(device);
    made.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
    return made;
}

// AMD's HIP 6 crashes at exit if memory is still mapped, which only one test is about.
inline void skip_teardown_on_stock_6() {
    if (on_stock() && kAbi == 6) {
        on_exit([](int status, void*) { std::fflush(nullptr), _exit(status); }, nullptr);
    }
}

inline char* reserve(size_t size) {
    void* address = nullptr;
    HIP(hipMemAddressReserve(&address, size, 0, nullptr, 0));
    skip_teardown_on_stock_6();
    return static_cast<char*>(address);
}

inline Handle create(size_t size, const hipMemAllocationProp& wanted = properties()) {
    Handle handle = nullptr;
    HIP(hipMemCreate(&handle, size, &wanted, 0));
    return handle;
}

inline hipError_t grant(void* address, size_t size, hipMemLocation location = on_device(0),
                        hipMemAccessFlags flags = hipMemAccessFlagsProtReadWrite) {
    const hipMemAccessDesc access = {location, flags};
    return hipMemSetAccess(address, size, &access, 1);
}

// Maps new memory of `device` for that device, and keeps no handle.
inline void back(char* address, size_t size, int device = 0) {
    const Handle handle = create(size, properties(device));
    HIP(hipMemMap(address, size, 0, handle, 0));
    HIP(hipMemRelease(handle));
    HIP(grant(address, size, on_device(device)));
}

inline int exported_descriptor(Handle handle) {
    int descriptor = -1;
    HIP(hipMemExportToShareableHandle(&descriptor, handle, hipMemHandleTypePosixFileDescriptor, 0));
    return descriptor;
}

inline std::vector<uint8_t> bytes_at(const void* address, size_t size) {
    std::vector<uint8_t> bytes(size);
    HIP(hipMemcpy(bytes.data(), address, size, hipMemcpyDeviceToHost));
    return bytes;
}

inline unsigned word_at(const void* address) {
    unsigned word = 0;
    HIP(hipMemcpy(&word, address, sizeof word, hipMemcpyDeviceToHost));
    return word;
}

// By a kernel on the current device.
inline void store(void* address, unsigned value) {
    store_value<<<1, 1>>>(static_cast<unsigned*>(address), value);
    HIP(hipDeviceSynchronize());
}

} // namespace vmm
