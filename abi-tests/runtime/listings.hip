// Listings that loading/oracle.sh compares between the two libraries. They leave out addresses and
// answers that AMD's library gets wrong.
#include <array>

#include "common.h"

// Before ABI 7, AMD's library gives the sum over all multiprocessors.
static size_t per_multiprocessor(size_t shared_bytes) {
    return on_stock() && kAbi < 7 ? shared_bytes / device_attribute(hipDeviceAttributeMultiprocessorCount) : shared_bytes;
}

CHILD(attributes) {
    for (int first : {0, int(hipDeviceAttributeAmdSpecificBegin)}) {
        for (int number = first; number < first + 100; ++number) {
            const auto attribute = hipDeviceAttribute_t(number);
            int value[2] = {}; // two of the attributes are addresses
            const hipError_t code = hipDeviceGetAttribute(value, attribute, 0);
            if (attribute == hipDeviceAttributeHdpMemFlushCntl || attribute == hipDeviceAttributeHdpRegFlushCntl) {
                value[0] = 0;
            } else if (kAbi == 5 && attribute == hipDeviceAttributeMemoryPoolsSupported) {
                value[0] = 0; // here it is AMD's library that lacks them
            } else if (attribute == hipDeviceAttributeSharedMemPerMultiprocessor) {
                value[0] = per_multiprocessor(value[0]);
            }
            std::printf("attribute %d: %s %d\n", number, hipGetErrorName(code), value[0]);
        }
    }
}

// Word by word, so that no field and no padding escapes.
CHILD(property_words) {
    hipDeviceProp_t p = {};
    HIP(hipGetDeviceProperties(&p, 0));
    p.hdpMemFlushCntl = p.hdpRegFlushCntl = nullptr;
#if HIP_VERSION_MAJOR > 5
    p.sharedMemPerMultiprocessor = per_multiprocessor(p.sharedMemPerMultiprocessor);
#endif
    std::array<uint32_t, sizeof p / 4> words;
    std::memcpy(words.data(), &p, sizeof p);
    for (size_t i = 0; i < words.size(); ++i) {
        std::printf("offset %zu: %#x\n", 4 * i, words[i]);
    }
}

CHILD(error_names) {
    for (int number = 0; number < 1100; ++number) {
        const auto code = hipError_t(number);
        std::printf("error %d: %s, %s\n", number, hipGetErrorName(code), hipGetErrorString(code));
    }
}
