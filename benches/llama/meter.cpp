// Preloaded into llama-bench, which calls llama_synchronize once for each token that it generates.
// Times one stretch of tokens undisturbed, and samples the stack during the next to learn how much of
// that time is the runtime's. BENCH_LINE names the line.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "../harness/internal.hpp"

namespace {

// A stretch is a multiple of the length of llama-bench's answers, in scripts/bench-llama.
constexpr int kWarmUpTokens = 128, kStretch = 512;
constexpr long kSampleNanoseconds = 97'000;

struct Code {
    uintptr_t start, end;
};
std::vector<Code> runtime_code;

// The caller's CPU time, by where the samples found it.
struct {
    double all, in_runtime, waiting;
} sampled;
double last_sample_ended;
std::atomic<bool> is_waiting;

double caller_time() { return bench::nanoseconds(CLOCK_THREAD_CPUTIME_ID); }

int note_runtime(dl_phdr_info* object, size_t, void*) {
    const bool is_hip = std::strstr(object->dlpi_name, "libamdhip64.so");
    if (is_hip) {
        std::printf("run\tlibrary\t%s\n", object->dlpi_name);
    }
    if (is_hip || std::strstr(object->dlpi_name, "libhsa-runtime64.so")) {
        std::for_each_n(object->dlpi_phdr, object->dlpi_phnum, [&](const ElfW(Phdr) & segment) {
            const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
            runtime_code.push_back({start, start + segment.p_memsz});
        });
    }
    return 0;
}

// The unwinder allocates when it first searches an object that has registered its frames, as clang's
// libraries do. In a sample that has interrupted malloc, it would wait for good.
int index_frames(dl_phdr_info* object, size_t, void*) {
    std::for_each_n(object->dlpi_phdr, object->dlpi_phnum, [&](const ElfW(Phdr) & segment) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X)) {
            const uintptr_t middle = object->dlpi_addr + segment.p_vaddr + segment.p_memsz / 2;
            _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(middle));
        }
    });
    return 0;
}

bool is_in_runtime(void* frame) {
    const auto address = reinterpret_cast<uintptr_t>(frame);
    return std::any_of(runtime_code.begin(), runtime_code.end(),
                       [&](const Code& code) { return code.start <= address && address < code.end; });
}

// Callers are searched too, since the runtime uses the C library.
void take_sample(int) {
    const double weight = caller_time() - last_sample_ended;
    void* frames[32];
    const bool in_runtime = std::any_of(frames, frames + backtrace(frames, std::size(frames)), is_in_runtime);
    sampled.all += weight;
    sampled.in_runtime += in_runtime ? weight : 0;
    sampled.waiting += in_runtime && is_waiting ? weight : 0;
    last_sample_ended = caller_time();
}

timer_t start_sampling() {
    dl_iterate_phdr(note_runtime, nullptr);
    dl_iterate_phdr(index_frames, nullptr);
    void* frame = nullptr;
    backtrace(&frame, 1);  // The first call loads the unwinder, which a signal handler must not.
    signal(SIGPROF, take_sample);
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGPROF;
    event._sigev_un._tid = gettid();
    // Timers of CPU time fire only at the scheduler's ticks, which are longer than many tokens.
    const itimerspec period{{0, kSampleNanoseconds}, {0, kSampleNanoseconds}};
    timer_t timer;
    last_sample_ended = caller_time();
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &period, nullptr) != 0) {
        bench::fail("cannot start a timer");
    }
    return timer;
}

void after_token() {
    static const char* const line = std::getenv("BENCH_LINE");
    static int tokens = 0;
    static std::optional<bench::GpuOnAnotherCore> apart;
    static std::optional<bench::GpuCounts> counts;
    static std::optional<bench::HelperTime> helper_time;
    static double caller, helpers;
    static timer_t timer;

    switch (++tokens) {
    case kWarmUpTokens:
        apart.emplace();
        counts.emplace();
        helper_time.emplace();
        caller = caller_time();
        break;
    case kWarmUpTokens + kStretch:
        caller = (caller_time() - caller) / kStretch;
        helpers = helper_time->nanoseconds() / kStretch;
        counts->report_per_call(line, kStretch);
        timer = start_sampling();
        break;
    case kWarmUpTokens + 2 * kStretch:
        timer_delete(timer);
        apart.reset();
        bench::report(line, "all threads", caller + helpers);
        // llama.cpp is given one thread, so the others that work are the runtime's.
        bench::report(line, "in the runtime", caller * sampled.in_runtime / sampled.all + helpers);
        bench::report(line, "waiting", caller * sampled.waiting / sampled.all);
        break;
    }
}

}  // namespace

extern "C" void llama_synchronize(void* context) {
    static const auto next = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_NEXT, "llama_synchronize"));
    next(context);
    after_token();
}

extern "C" int hipStreamSynchronize(void* stream) {
    // ggml loads its HIP back end privately, where RTLD_NEXT does not look.
    static const auto next = reinterpret_cast<int (*)(void*)>(
        dlsym(dlopen("libamdhip64.so.6", RTLD_LAZY | RTLD_NOLOAD), "hipStreamSynchronize"));
    is_waiting = true;
    const int result = next(stream);
    is_waiting = false;
    return result;
}
