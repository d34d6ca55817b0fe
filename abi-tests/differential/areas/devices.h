// What actions on devices, contexts and streams share.
#pragma once

#include <future>

#include "on_device.h"

// For what a thread keeps and cannot undo, such as its stack of contexts.
template <class Body> void on_new_thread(Body body) { std::async(std::launch::async, body).get(); }

// What actions leave behind. AMD's 6 may hang in a wait that does not spin.
constexpr unsigned kRestingFlags = hipDeviceScheduleYield;

inline unsigned draw_device_flags(Episode& e) {
    const unsigned others = e.one_of<unsigned>({0, 0, hipDeviceMapHost, hipDeviceLmemResizeToMax});
    if (e.fault("flags:unknown")) return 0x100;
    if (e.fault("flags:two-ways")) return others | e.one_of({3, 5, 6, 7});
    return others | e.one_of<unsigned>({hipDeviceScheduleAuto, hipDeviceScheduleSpin, hipDeviceScheduleYield,
                                        hipDeviceScheduleBlockingSync});
}

inline hipFuncCache_t draw_cache_preference(Episode& e) {
    return e.choice("preference",
                    {hipFuncCachePreferNone, hipFuncCachePreferShared, hipFuncCachePreferL1, hipFuncCachePreferEqual});
}

inline hipSharedMemConfig draw_bank_size(Episode& e) {
    return e.choice("banks", {hipSharedMemBankSizeDefault, hipSharedMemBankSizeFourByte, hipSharedMemBankSizeEightByte});
}
