// The measuring methods that hip.hip and floor.cpp share. docs/performance.md explains them.
//
// Each figure is printed as a row of name, unit and value, separated by tabs. Figures of the same
// name from the two programs end up on the same line of the table.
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

struct Allocation {
    const char* name;
    size_t bytes;
    int count;
};
constexpr Allocation kAllocations[] = {
    {"hipMalloc + hipFree, 4 KiB", 4 << 10, 50'000},
    {"hipMalloc + hipFree, 64 MiB", 64 << 20, 1'000},
};

// Reads the command line, and reports the time from the start of a new process to the end of
// `first_kernel`, and the memory in use by then. Call it before anything touches the GPU.
void start(int argc, char** argv, const Action& first_kernel);

// Whether the command line asks for this line. The methods below do nothing if it does not.
bool is_selected(const std::string& name);

// For calls that leave work to the GPU: CPU time of the caller, and of all threads. `packets` is
// about how many one call writes, and sets the length of a burst.
void enqueue_time(const std::string& name, const Loop& loop, const Action& synchronise,
                  int packets = 1);

// For calls that may wait, or leave much work: CPU time of the caller, as the median of `bursts`
// bursts of `burst` calls, each on an idle GPU.
void burst_time(const std::string& name, const Loop& loop, const Action& synchronise, int burst,
                int bursts);

// From 1. A line that takes too long for every round may be measured in the first few alone.
int round();

// For calls that do not involve the GPU: CPU time of the caller, over `count` of them.
void call_time(const std::string& name, int count, const Loop& loop);

// For calls that wait for the GPU: the median wall time.
void wait_time(const std::string& name, const Loop& loop);

[[noreturn]] void fail(const std::string& message);

}  // namespace bench
