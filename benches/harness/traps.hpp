// x86's trap flag, which raises SIGTRAP after each instruction of a thread.
#pragma once

#include <signal.h>
#include <ucontext.h>

namespace bench {

inline greg_t* registers_of(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext.gregs; }

// Takes effect when the signal handler that was given `context` returns.
inline void set_trap_flag(void* context, bool on) {
    constexpr greg_t kTrapFlag = 1 << 8;
    greg_t& flags = registers_of(context)[REG_EFL];
    flags = on ? flags | kTrapFlag : flags & ~kTrapFlag;
}

inline void handle_signal(int number, void (*handler)(int, siginfo_t*, void*)) {
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(number, &action, nullptr);
}

}  // namespace bench
