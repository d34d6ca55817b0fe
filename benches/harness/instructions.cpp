// Counts the caller's instructions by single-stepping it. That is exact, needs no hardware counters
// and leaves other threads at full speed, but a step takes microseconds.
#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdio>

#include "internal.hpp"
#include "traps.hpp"

namespace bench {
namespace {

// One call is given up at the limit.
constexpr size_t kStepLimit = 60'000, kProfileLimit = 4'000'000;

// Whether the median of `calls` calls will do, which took `steps` steps together.
bool is_enough(size_t calls, size_t steps) {
    return calls % 2 == 1 && (calls >= 9 || steps >= (calls == 1 ? 25'000 : 3'000));
}

std::vector<greg_t> addresses;
std::atomic<size_t> steps, length;
std::atomic<bool> is_stepping;

// A trap ends the process while SIGTRAP is blocked, as it is in pthread_create.
bool changes_signal_mask(const greg_t* registers) {
    const auto* code = reinterpret_cast<const unsigned char*>(registers[REG_RIP]);
    return registers[REG_RAX] == SYS_rt_sigprocmask && code[0] == 0x0f && code[1] == 0x05;
}

void on_step(int, siginfo_t*, void* context) {
    const greg_t* registers = registers_of(context);
    if (steps++ == addresses.size() || changes_signal_mask(registers)) {
        is_stepping = false;
    }
    // A string instruction traps after each repetition, and is still one instruction.
    if (is_stepping && (length == 0 || addresses[length - 1] != registers[REG_RIP])) {
        addresses[length++] = registers[REG_RIP];
    }
    set_trap_flag(context, is_stepping);
}

// Leaves the instructions of `calls` calls in `addresses`, and returns whether those are all.
[[gnu::noinline]] bool step_through(const Loop& loop, int calls) {
    steps = length = 0;
    is_stepping = true;
    asm volatile("int3" ::: "memory");
    loop(calls);
    return is_stepping.exchange(false);
}

// Returns the number of instructions that are the harness's own.
size_t prepare(const Loop& loop, size_t limit) {
    addresses.resize(limit);
    handle_signal(SIGTRAP, on_step);
    step_through(loop, 0);
    return length;
}

}  // namespace

void report_instructions(const std::string& name, const Loop& loop) {
    const size_t overhead = prepare(loop, kStepLimit);
    std::vector<double> counts;
    for (size_t spent = 0; !is_enough(counts.size(), spent); spent += steps) {
        if (!step_through(loop, 1)) {
            return report(name, "instructions at least", length - overhead);
        }
        counts.push_back(length - overhead);
    }
    report(name, "instructions", median(counts));
}

void report_profile(const std::string& name, const Loop& loop) {
    const size_t overhead = prepare(loop, kProfileLimit);
    const bool is_whole = step_through(loop, 1);
    report(name, is_whole ? "instructions" : "instructions at least", length - overhead);
    std::map<greg_t, size_t> visits;
    for (size_t i = 0; i < length; ++i) {
        ++visits[addresses[i]];
    }
    for (const auto& [address, count] : visits) {
        Dl_info symbol{};
        link_map* object = nullptr;
        if (dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP)) {
            report(name, "at " + std::to_string(address - object->l_addr) + " " + symbol.dli_fname, count);
        }
    }
}

}  // namespace bench
