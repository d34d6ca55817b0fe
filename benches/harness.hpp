// The measuring methods that hip.hip and floor.cpp share. docs/performance.md explains them.
//
// Both programs take a pass and a regular expression, and print rows of line, figure and value,
// separated by tabs. Lines of the same name from the two end up side by side in the table.
#pragma once

#include <functional>
#include <string>

namespace bench {

using Action = std::function<void()>;
// Does an operation the given number of times.
using Loop = std::function<void(int)>;

// Keeps the harness's own indirect call out of the figure.
template <typename Operation>
Loop repeat(Operation operation) {
    return [operation](int count) {
        for (int i = 0; i < count; ++i) {
            operation();
        }
    };
}

// The lines that have a floor.
constexpr const char* kEnqueueEmpty = "enqueue, 0 arguments";
constexpr const char* kEnqueueTwelve = "enqueue, 12 arguments";
constexpr const char* kRoundTrip = "launch + synchronise";
constexpr const char* kRecord = "hipEventRecord";
constexpr const char* kRecordAndWait = "record + hipStreamWaitEvent";
constexpr const char* kHandOver = "launch, record, wait, launch";
constexpr const char* kCopyPinned = "hipMemcpyAsync, 4 KiB pinned";
constexpr const char* kCopyOnDevice = "hipMemcpyAsync, 4 KiB on device";
constexpr const char* kFill = "hipMemsetAsync, 4 KiB";

constexpr int kChains[] = {1, 10, 100, 1000};
constexpr int kForkAndJoinKernels = 10;
// A replay may write a few packets besides its kernels.
constexpr int kExtraPackets = 3;

inline std::string replay_line(const std::string& shape, int kernels) {
    return "graph replay, " + shape + " of " + std::to_string(kernels);
}

struct Allocation {
    const char* name;
    size_t bytes;
    int count;
};
constexpr Allocation kAllocations[] = {
    {"hipMalloc + hipFree, 4 KiB", 4 << 10, 50'000},
    {"hipMalloc + hipFree, 64 MiB", 64 << 20, 1'000},
};

enum class Pass {
    // Times, and what the software GPU counts meanwhile.
    kTime,
    // What is counted by trapping: instructions, doorbells and read-backs.
    kTrace,
    // Where the instructions of one call are.
    kProfile,
    // Times among many objects.
    kScale,
    // The lines whose kernels must run.
    kExecute,
};
Pass pass();

// From 1. A line that takes too long for every round may be measured in the first few alone.
int round();

// Reads the command line, and reports the time from the start of a new process to the end of
// `first_kernel`, and the memory in use by then. Call it before anything touches the GPU.
void start(int argc, char** argv, const Action& first_kernel);

// Whether the command line asks for this line. The methods below do nothing if it does not.
bool is_selected(const std::string& name);

// For calls that leave work to the GPU. `packets` is about how many one call writes, and sets the
// length of a burst.
void enqueue_time(const std::string& name, const Loop& loop, const Action& synchronise,
                  int packets = 1);

// The same, for two threads that run their bursts at the same time.
void enqueue_time_in_parallel(const std::string& name, const Loop& first, const Loop& second,
                              const Action& synchronise);

// For calls that may wait, or leave much work: the median of `bursts` bursts of `burst` calls, each
// on an idle GPU.
void burst_time(const std::string& name, const Loop& loop, const Action& synchronise, int burst,
                int bursts);

// For calls that do not involve the GPU: the mean of up to `count` of them.
void call_time(const std::string& name, int count, const Loop& loop);

// For calls that wait for the GPU: wall time as well.
void wait_time(const std::string& name, const Loop& loop);

// For one long wait: the share of a core that all threads use during it.
void core_share(const std::string& name, const Action& wait);

// How much resident memory grows between the first tenth of `count` calls and the last call.
void memory_growth(const std::string& name, int count, const Loop& loop);

[[noreturn]] void fail(const std::string& message);

}  // namespace bench
