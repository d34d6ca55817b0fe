// The time from the start of a process to its first finished kernel.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "internal.hpp"

namespace bench {
namespace {

constexpr int kStarts = 3;
constexpr const char* kChildFlag = "--first-kernel";

// What a child tells its parent when its first kernel has finished.
struct Arrival {
    double nanoseconds;
    double resident_bytes;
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

void report_starts(const std::string& name, std::string program) {
    if (!is_selected(name) || access(program.c_str(), X_OK) != 0) {
        return;
    }
    if (round() == 1) {
        start_child(program.data());  // Warms the page cache, and the disk cache of AMD's compiler.
    }
    std::vector<double> times, sizes;
    for (int i = 0; i < kStarts; ++i) {
        const Arrival arrival = start_child(program.data());
        times.push_back(arrival.nanoseconds);
        sizes.push_back(arrival.resident_bytes);
    }
    report(name, "wall", median(times));
    report(name, "peak RSS", median(sizes));
}

}  // namespace

void start(int argc, char** argv, const Action& first_kernel) {
    if (argc == 3 && argv[1] == std::string(kChildFlag)) {
        first_kernel();
        const Arrival arrival{nanoseconds(CLOCK_MONOTONIC), status_bytes("VmHWM:")};
        const bool sent = write(std::stoi(argv[2]), &arrival, sizeof arrival) == sizeof arrival;
        std::exit(sent ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    read_command_line(argc, argv);
    if (pass() == Pass::kTime) {
        report_starts("start to first kernel done", argv[0]);
        // The same program, with more code that it does not use.
        report_starts("start to first kernel done, 1000 code objects", std::string(argv[0]) + "-crowded");
    }
    first_kernel();
}

}  // namespace bench
