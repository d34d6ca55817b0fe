// Has a process that crashes or hangs say in whose code it did.
#pragma once

#include <execinfo.h>
#include <unistd.h>

#include <csignal>

#include "calls.h"

namespace last_words {

// The file of the innermost caller that is not the C or C++ library, nor the driver.
inline const char* culprit(void* const* frames, int count) {
    const auto is_passed_over = [](const char* file) {
        const auto bystanders = {"libc.", "libstdc++", "libgcc", "linux-vdso", "librosehip-softgpu"};
        return std::any_of(bystanders.begin(), bystanders.end(), [=](const char* name) { return std::strstr(file, name); });
    };
    // The first frame is the signal's handler.
    for (int i = 1; i < count; ++i) {
        if (Dl_info place; dladdr(frames[i], &place) && !is_passed_over(place.dli_fname)) {
            return place.dli_fname;
        }
    }
    return "an unknown file";
}

inline void speak(int signal) {
    void* frames[32];
    const int count = backtrace(frames, std::size(frames));
    const char* what = signal == SIGALRM ? "hang" : signal == SIGABRT ? "abort" : "crash";
    const char* file = culprit(frames, count);
    dprintf(STDOUT_FILENO, "%s in %s\n", what, std::strstr(file, "libhsa") ? "ROCr" : file);
    dprintf(STDERR_FILENO, "%s during %s\n", strsignal(signal), calls::current.load());
    backtrace_symbols_fd(frames, count, STDERR_FILENO);
    _exit(0);
}

// SIGALRM stands for a hang. It goes to the main thread.
inline void prepare() {
    void* frame;
    backtrace(&frame, 1); // loads the unwinder now
    for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM}) {
        std::signal(signal, speak);
    }
}

} // namespace last_words
