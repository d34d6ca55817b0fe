// What the harness's files offer each other.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <map>
#include <vector>

#include "../harness.hpp"

namespace bench {

// command.cpp
void read_command_line(int argc, char** argv);
void report(const std::string& name, const std::string& figure, double value);

// process.cpp
double nanoseconds(clockid_t clock);
// A field of /proc/self/status, such as "VmRSS:".
double status_bytes(const std::string& field);
// A GPU does not share a core with its caller. The scheduler may well put the software GPU on the
// core where the caller spins, and a round trip then measures time slices.
class GpuOnAnotherCore {
public:
    GpuOnAnotherCore();
    GpuOnAnotherCore(const GpuOnAnotherCore&) = delete;
    GpuOnAnotherCore& operator=(const GpuOnAnotherCore&) = delete;
    ~GpuOnAnotherCore();

private:
    cpu_set_t all_;
};

// The CPU time, since construction, of the threads that are neither the caller nor the software GPU's.
class HelperTime {
public:
    HelperTime() : before_(read()) {}
    double nanoseconds() const;

private:
    static std::map<pid_t, double> read();
    std::map<pid_t, double> before_;
};

// counts.cpp: what the software GPU counts after construction. A real GPU counts nothing.
class GpuCounts {
public:
    GpuCounts();
    void report_per_call(const std::string& name, double calls) const;

private:
    std::map<std::string, uint64_t> before_;
};

// instructions.cpp
void report_instructions(const std::string& name, const Loop& loop);
void report_profile(const std::string& name, const Loop& loop);

// bus.cpp: the median of `batches` means of `batch` calls.
void report_bus_accesses(const std::string& name, const Loop& loop, int batch, int batches);

double median(std::vector<double> values);

}  // namespace bench
