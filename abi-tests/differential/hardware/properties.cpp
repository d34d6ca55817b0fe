// Every attribute of a device, and every word of its properties.
#include <cstddef>
#include <cstring>
#include <utility>

#include "probes.h"

#if HIP_SINCE(6, 0)
#include <hip/hip_deprecated.h>
#endif

namespace {

// Word by word, so that no field and no padding escapes.
template <class Properties> void observe_properties(Episode& e, const char* symbol) {
    Properties all{};
    tag_gpu(e);
    if (!CALL_SYMBOL(symbol, hipError_t(Properties*, int), &all, e.below(2))) {
        return;
    }
    e.observe("memory-flush", all.hdpMemFlushCntl);
    e.observe("register-flush", all.hdpRegFlushCntl);
    all.hdpMemFlushCntl = all.hdpRegFlushCntl = nullptr;
    uint32_t words[sizeof all / 4];
    memcpy(words, &all, sizeof all);
    for (size_t i = 0; i < std::size(words); ++i) {
        e.observe(("byte-" + std::to_string(4 * i)).c_str(), words[i]);
    }
}

struct Asked {
    bool already = false;
};

} // namespace

ACTION(all_properties, 4) {
    if (std::exchange(e.state<Asked>().already, true)) {
        e.skip();
    }
#if HIP_SINCE(6, 0)
    observe_properties<hipDeviceProp_tR0600>(e, "hipGetDevicePropertiesR0600");
    observe_properties<hipDeviceProp_tR0000>(e, "hipGetDevicePropertiesR0000");
#else
    observe_properties<hipDeviceProp_t>(e, "hipGetDeviceProperties");
#endif
    size_t total = 0;
    tag_gpu(e);
    CALL(hipDeviceTotalMem, &total, 0).out("bytes", total);
    // These are outputs of that call, so that they do not swell the count of calls.
    for (int first : {0, int(hipDeviceAttributeAmdSpecificBegin)}) {
        for (int number = first; number < first + 100; ++number) {
            auto attribute = hipDeviceAttribute_t(number);
            bool is_address =
                attribute == hipDeviceAttributeHdpMemFlushCntl || attribute == hipDeviceAttributeHdpRegFlushCntl;
            int value[2] = {};
            hipError_t code = hipDeviceGetAttribute(value, attribute, 0);
            e.observe(("attribute-" + std::to_string(number)).c_str(),
                      code ? Value(std::string(hipGetErrorName(code))) : is_address ? (value[0] | value[1]) != 0 : value[0]);
        }
    }
}
