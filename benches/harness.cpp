#include "harness.hpp"

#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <regex>
#include <thread>
#include <vector>

namespace bench {
namespace {

// A burst fits any ring, and a pause lets the software GPU consume it. Together the bursts go
// several times round the largest ring in use, which has 16384 packets.
constexpr int kBurstPackets = 1024;
constexpr int kBursts = 48;
constexpr int kWarmUpBursts = 16;
constexpr std::chrono::milliseconds kPause{2};

constexpr int kWaits = 1001;
constexpr int kStarts = 3;
constexpr const char* kChildFlag = "--first-kernel";

const char* selection = ".";

void report(const std::string& name, const char* unit, double value) {
    std::printf("%s\t%s\t%g\n", name.c_str(), unit, value);
}

double nanoseconds(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

double time_of(clockid_t clock, const Loop& loop, int count) {
    const double before = nanoseconds(clock);
    loop(count);
    return nanoseconds(clock) - before;
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

enum class Owner { kProgram, kSoftwareGpu };

std::vector<pid_t> threads_of(Owner owner) {
    std::vector<pid_t> threads;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::getline(std::ifstream(task.path() / "comm"), name);
        if ((name.rfind("softgpu", 0) == 0) == (owner == Owner::kSoftwareGpu)) {
            threads.push_back(std::stoi(task.path().filename()));
        }
    }
    return threads;
}

// CPU time of each thread but the caller and the software GPU's.
std::map<pid_t, double> helper_times() {
    std::map<pid_t, double> times;
    for (const pid_t thread : threads_of(Owner::kProgram)) {
        if (thread != gettid()) {
            // Linux's number for the CPU clock of a thread of this process.
            times[thread] = nanoseconds(~thread * 8 + 6);
        }
    }
    return times;
}

// A GPU does not share a core with its caller. The scheduler may well put the software GPU on the
// core where the caller spins, and a round trip then measures time slices.
void with_gpu_on_another_core(const Action& action) {
    cpu_set_t all, here, others;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    CPU_XOR(&others, &all, &here);

    const auto confine = [](const cpu_set_t& caller, const cpu_set_t& gpu) {
        sched_setaffinity(0, sizeof caller, &caller);
        for (const pid_t thread : threads_of(Owner::kSoftwareGpu)) {
            sched_setaffinity(thread, sizeof gpu, &gpu);  // Refused if there is only one core.
        }
    };
    confine(here, others);
    action();
    confine(all, all);
}

double peak_resident_mib() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
        if (double kib = 0; word == "VmHWM:" && status >> kib) {
            return kib / 1024;
        }
    }
    fail("/proc/self/status has no VmHWM");
}

// What a child tells its parent when its first kernel has finished.
struct Arrival {
    double nanoseconds;
    double resident_mib;
};

// Starts this program again, and returns its arrival, timed from just before that.
Arrival start_child(char* program) {
    int ends[2];
    if (pipe(ends) != 0) {
        fail("cannot make a pipe");
    }
    std::string flag = kChildFlag, descriptor = std::to_string(ends[1]);
    char* arguments[] = {program, flag.data(), descriptor.data(), nullptr};

    pid_t child = 0;
    const double started = nanoseconds(CLOCK_MONOTONIC);
    if (posix_spawn(&child, program, nullptr, nullptr, arguments, environ) != 0) {
        fail(std::string("cannot start ") + program);
    }
    close(ends[1]);

    Arrival arrival{};
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0 ||
        read(ends[0], &arrival, sizeof arrival) != sizeof arrival) {
        fail("the first kernel of a new process failed");
    }
    close(ends[0]);
    arrival.nanoseconds -= started;
    return arrival;
}

}  // namespace

void fail(const std::string& message) {
    std::fprintf(stderr, "error: %s\n", message.c_str());
    std::exit(EXIT_FAILURE);
}

bool is_selected(const std::string& name) {
    try {
        return std::regex_search(name, std::regex(selection, std::regex::extended));
    } catch (const std::regex_error&) {
        fail(std::string("not a regular expression: ") + selection);
    }
}

void start(int argc, char** argv, const Action& first_kernel) {
    if (argc == 3 && argv[1] == std::string(kChildFlag)) {
        first_kernel();
        const Arrival arrival{nanoseconds(CLOCK_MONOTONIC), peak_resident_mib()};
        const bool sent = write(std::stoi(argv[2]), &arrival, sizeof arrival) == sizeof arrival;
        std::exit(sent ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (argc > 1) {
        selection = argv[1];
    }

    const std::string time_name = "start to first kernel done: wall";
    const std::string memory_name = "start to first kernel done: peak RSS";
    if (is_selected(time_name) || is_selected(memory_name)) {
        start_child(argv[0]);  // Warms the page cache, and the disk cache of AMD's compiler.
        // The same program, with more code that it does not use.
        std::string crowded = std::string(argv[0]) + "-crowded";
        const bool has_crowded = access(crowded.c_str(), X_OK) == 0;
        std::vector<double> times, sizes, crowded_times;
        for (int i = 0; i < kStarts; ++i) {
            const Arrival arrival = start_child(argv[0]);
            times.push_back(arrival.nanoseconds);
            sizes.push_back(arrival.resident_mib);
            if (has_crowded) {
                crowded_times.push_back(start_child(crowded.data()).nanoseconds);
            }
        }
        report(time_name, "ms", median(times) / 1e6);
        report(memory_name, "MiB", median(sizes));
        if (has_crowded) {
            report("start to first kernel done, 1000 code objects: wall", "ms", median(crowded_times) / 1e6);
        }
    }
    first_kernel();
}

void enqueue_time(const std::string& name, const Loop& loop, const Action& synchronise,
                  int packets) {
    if (!is_selected(name)) {
        return;
    }
    const int burst = std::max(kBurstPackets / packets, 1);
    // Synchronising between bursts would let a runtime reclaim its rings for free.
    const auto run = [&](int bursts) {
        double total = 0;
        for (int i = 0; i < bursts; ++i) {
            total += time_of(CLOCK_THREAD_CPUTIME_ID, loop, burst);
            std::this_thread::sleep_for(kPause);
        }
        synchronise();
        return total;
    };

    run(kWarmUpBursts);
    auto before = helper_times();
    const double caller = run(kBursts);
    double helpers = 0;
    for (const auto& [thread, time] : helper_times()) {
        helpers += time - before[thread];
    }
    report(name + ": caller", "ns", caller / (kBursts * burst));
    report(name + ": all threads", "ns", (caller + helpers) / (kBursts * burst));
}

void burst_time(const std::string& name, const Loop& loop, const Action& synchronise, int burst,
                int bursts) {
    if (!is_selected(name)) {
        return;
    }
    std::vector<double> times(bursts);
    with_gpu_on_another_core([&] {
        for (double& time : times) {
            synchronise();
            time = time_of(CLOCK_THREAD_CPUTIME_ID, loop, burst) / burst;
        }
        synchronise();
    });
    report(name + ": caller", "ns", median(times));
}

int round() {
    const char* number = std::getenv("BENCH_ROUND");
    return number ? std::atoi(number) : 1;
}

void call_time(const std::string& name, int count, const Loop& loop) {
    if (is_selected(name)) {
        loop(count / 10);
        report(name + ": caller", "ns", time_of(CLOCK_THREAD_CPUTIME_ID, loop, count) / count);
    }
}

void wait_time(const std::string& name, const Loop& loop) {
    if (!is_selected(name)) {
        return;
    }
    std::vector<double> times(kWaits);
    loop(kWaits / 10);
    with_gpu_on_another_core([&] {
        for (double& time : times) {
            time = time_of(CLOCK_MONOTONIC, loop, 1);
        }
    });
    report(name + ": wall", "ns", median(times));
}

}  // namespace bench
