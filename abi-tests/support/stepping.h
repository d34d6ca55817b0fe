// Watches this thread instruction by instruction, which shows what neither ROCr nor a GPU can see.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <vector>

#include "../../benches/harness/traps.hpp"
#include "harness.h"

namespace stepping {

// Pages that no other thread uses at these addresses, and the letters for their accesses.
struct Window {
    uintptr_t start, end;
    char load, store;
    // For a store to the first word of a slot of 64 bytes.
    char first_store = store;
};

constexpr uintptr_t kPage = 4096;

inline Window arguments_at(uintptr_t address) { return {address / kPage * kPage, (address / kPage + 1) * kPage, 'r', 'a'}; }
inline Window ring_at(uintptr_t start, size_t bytes) { return {start, start + bytes, 'l', 'b', 'h'}; }
inline Window doorbells_at(uintptr_t start, size_t bytes) { return {start, start + bytes, 'l', 'd'}; }

// The traces that are right for device memory across PCIe, as shell patterns. S is sfence, of which ROCr
// adds its own, and M is mfence.
inline const std::string kFlushedArguments = "+(a)SaMr", kFencedPackets = "*(S)+(b)+(S)+(h)+(S)d";

struct Steps {
    size_t instructions = 0;
    // A letter for each fence and each access to a window, in order.
    std::string trace;
};

namespace detail {

inline struct {
    const std::vector<Window>* windows;
    std::atomic<bool> is_on;
    size_t instructions, length, open_count;
    uintptr_t open_pages[4];
    char trace[1 << 14];
} state;

inline void protect(uintptr_t start, size_t bytes, bool is_open) {
    mprotect(reinterpret_cast<void*>(start), bytes, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

inline void note(char letter) {
    if (state.length == sizeof state.trace) {
        std::abort();
    }
    state.trace[state.length++] = letter;
}

// Lets the one instruction through.
inline void on_fault(int, siginfo_t* fault, void* context) {
    constexpr greg_t kWrite = 2;
    const auto address = reinterpret_cast<uintptr_t>(fault->si_addr);
    for (const Window& window : *state.windows) {
        if (window.start <= address && address < window.end) {
            const char store = address % 64 < 4 ? window.first_store : window.store;
            note(bench::registers_of(context)[REG_ERR] & kWrite ? store : window.load);
            return protect(state.open_pages[state.open_count++] = address / kPage * kPage, kPage, true);
        }
    }
    signal(SIGSEGV, SIG_DFL);
}

inline void on_step(int, siginfo_t*, void* context) {
    while (state.open_count > 0) {
        protect(state.open_pages[--state.open_count], kPage, false);
    }
    const auto* next = reinterpret_cast<const unsigned char*>(bench::registers_of(context)[REG_RIP]);
    if (next[0] == 0x0f && next[1] == 0xae && (next[2] == 0xf8 || next[2] == 0xf0)) {
        note(next[2] == 0xf8 ? 'S' : 'M');
    }
    ++state.instructions;
    bench::set_trap_flag(context, state.is_on);
}

} // namespace detail

// `action` must start no thread, which blocks the signal of a step.
[[gnu::noinline]] inline Steps step_through(const std::function<void()>& action, const std::vector<Window>& windows = {}) {
    using namespace detail;
    const auto open_all = [&](bool is_open) {
        for (const Window& window : windows) {
            protect(window.start, window.end - window.start, is_open);
        }
    };
    state.windows = &windows, state.instructions = state.length = 0, state.is_on = true;
    bench::handle_signal(SIGSEGV, on_fault);
    bench::handle_signal(SIGTRAP, on_step);
    open_all(false);
#ifndef __HIP_DEVICE_COMPILE__
    asm volatile("int3" ::: "memory");
#endif
    action();
    state.is_on = false;
    open_all(true);
    signal(SIGSEGV, SIG_DFL);
    return {state.instructions, {state.trace, state.length}};
}

// The fewest instructions of some runs of `action`, each after `prepare`. That leaves out first uses.
inline size_t instructions_of(const std::function<void()>& action, const std::function<void()>& prepare) {
    size_t fewest = SIZE_MAX;
    prepare(), action();
    for (int run = 0; run < 2; ++run) {
        prepare();
        fewest = std::min(fewest, step_through(action).instructions);
    }
    return fewest;
}

} // namespace stepping
