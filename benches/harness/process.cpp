// The clocks, threads and memory of this process.
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "internal.hpp"

namespace bench {
namespace {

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

void confine(const cpu_set_t& caller, const cpu_set_t& gpu) {
    sched_setaffinity(0, sizeof caller, &caller);
    for (const pid_t thread : threads_of(Owner::kSoftwareGpu)) {
        sched_setaffinity(thread, sizeof gpu, &gpu);  // Refused if there is only one core.
    }
}

}  // namespace

double nanoseconds(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

double status_bytes(const std::string& field) {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
        if (double kib = 0; word == field && status >> kib) {
            return kib * 1024;
        }
    }
    fail("/proc/self/status has no " + field);
}

GpuOnAnotherCore::GpuOnAnotherCore() {
    cpu_set_t here, others;
    sched_getaffinity(0, sizeof all_, &all_);
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    CPU_XOR(&others, &all_, &here);
    confine(here, others);
}

GpuOnAnotherCore::~GpuOnAnotherCore() { confine(all_, all_); }

std::map<pid_t, double> HelperTime::read() {
    std::map<pid_t, double> times;
    for (const pid_t thread : threads_of(Owner::kProgram)) {
        if (thread != gettid()) {
            // Linux's number for the CPU clock of a thread of this process.
            times[thread] = bench::nanoseconds(~thread * 8 + 6);
        }
    }
    return times;
}

double HelperTime::nanoseconds() const {
    double total = 0;
    for (const auto& [thread, time] : read()) {
        const auto earlier = before_.find(thread);
        // The clock of a thread that has just ended reads 0.
        total += std::max(time - (earlier == before_.end() ? 0 : earlier->second), 0.0);
    }
    return total;
}

}  // namespace bench
