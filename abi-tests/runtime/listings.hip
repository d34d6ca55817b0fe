// Listings that loading/oracle.sh compares between the two libraries. They leave out addresses and
// answers that AMD's library gets wrong. A capability whose calls rosehip lacks has to read as 0.
#include <array>
#include <set>

#include "common.h"

static bool is_lacking(hipDeviceAttribute_t attribute) {
    static const std::set<int> lacking = {
        hipDeviceAttributeCooperativeLaunch,
        hipDeviceAttributeCooperativeMultiDeviceLaunch,
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc,
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedGridDim,
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedBlockDim,
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedSharedMem,
    };
    return lacking.count(attribute);
}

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
            if (attribute == hipDeviceAttributeHdpMemFlushCntl || attribute == hipDeviceAttributeHdpRegFlushCntl ||
                (on_stock() && is_lacking(attribute))) {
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

// Zeroes the fields from `first` to `last` in AMD's answer.
template <class First, class Last> void rosehip_lacks(First& first, Last& last) {
    if (on_stock()) {
        std::fill(reinterpret_cast<char*>(&first), reinterpret_cast<char*>(&last + 1), 0);
    }
}

template <class Field> void rosehip_lacks(Field& field) { rosehip_lacks(field, field); }

// Word by word, so that no field and no padding escapes.
CHILD(property_words) {
    hipDeviceProp_t p = {};
    HIP(hipGetDeviceProperties(&p, 0));
    p.hdpMemFlushCntl = p.hdpRegFlushCntl = nullptr;
    rosehip_lacks(p.cooperativeLaunch, p.cooperativeMultiDeviceLaunch);
    rosehip_lacks(p.cooperativeMultiDeviceUnmatchedFunc, p.cooperativeMultiDeviceUnmatchedSharedMem);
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
