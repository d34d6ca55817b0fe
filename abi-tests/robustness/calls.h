// How the steps make HIP calls: where a watchdog can see them, and again after an injected failure.
#pragma once

#include "runtime/common.h"

// Makes a call that has to succeed, if need be at a later attempt.
#define CALL(...)                                                                                  \
    do {                                                                                           \
        calls::announce(#__VA_ARGS__);                                                             \
    } while (calls::must_repeat(__VA_ARGS__, __FILE__, __LINE__))

namespace calls {

[[gnu::constructor]] static void skip_on_stock() {
    if (on_stock()) {
        skip("AMD's library leaves most of this undefined");
    }
}

// The text of this thread's latest call.
inline thread_local std::atomic<const char*> current = "none";

// Is told of each call before it is made.
inline void (*before_call)();

inline void announce(const char* text) {
    current = text;
    if (before_call) {
        before_call();
    }
}

// Is told of a failure, and says whether to make the call again. Without it, a failure ends the test.
inline bool (*recover)(hipError_t);

inline bool must_repeat(hipError_t code, const char* file, int line) {
    if (code != hipSuccess && !(recover && recover(code))) {
        require_success(code, current, file, line);
    }
    return code != hipSuccess;
}

// Runs a kernel as one work-item.
template <class... Arguments>
hipError_t launch(hipStream_t stream, void (*kernel)(Arguments...), typename Same<Arguments>::Type... arguments) {
    void* addresses[] = {&arguments...};
    return hipLaunchKernel(reinterpret_cast<const void*>(kernel), 1, 1, addresses, 0, stream);
}

// For the answer to a query, which is no failure either way.
inline hipError_t ready_or_not(hipError_t code) { return code == hipErrorNotReady ? hipSuccess : code; }

} // namespace calls

using calls::launch;
using calls::ready_or_not;
