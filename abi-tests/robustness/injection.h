// Starts and ends the failure that ROSEHIP_INJECT has planned.
#pragma once

#include "runtime/common.h"

namespace injection {

// A number that no program reaches, for a failure that begin() starts.
constexpr const char* kLater = "1000000000";

inline void call(const char* name) {
    void* function = dlsym(RTLD_DEFAULT, name);
    REQUIRE(function);
    reinterpret_cast<void (*)()>(function)();
}

inline void begin() { call("rosehip_softgpu_inject_now"); }

inline void end() { call("rosehip_softgpu_stop_injecting"); }

} // namespace injection
