// How each kind of call is repeated and timed.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "internal.hpp"

namespace bench {
namespace {

// A burst fits any ring, and a pause lets the software GPU consume it. Together the bursts go
// more than once round the largest ring in use, which has 32768 packets.
constexpr int kBurstPackets = 1024;
constexpr int kBursts = 48;
constexpr int kWarmUpBursts = 16;
constexpr std::chrono::milliseconds kPause{2};
// A slow line stops after this much wall time for each burst that it was to have, in nanoseconds.
constexpr double kPatience = 5e6;

constexpr int kCallBatches = 40;
constexpr int kWaitBatches = 21, kWaitsInBatch = 50;
constexpr int kTrappedCalls = 256;

double time_of(clockid_t clock, const Loop& loop, int count) {
    const double before = nanoseconds(clock);
    loop(count);
    return nanoseconds(clock) - before;
}

struct Total {
    double nanoseconds = 0, calls = 0;
};

// The caller's CPU time for up to `bursts` bursts, with `after_burst` untimed.
Total run_bursts(const Loop& loop, int burst, int bursts, const Action& after_burst) {
    const double deadline = nanoseconds(CLOCK_MONOTONIC) + kPatience * bursts;
    Total total;
    do {
        total.nanoseconds += time_of(CLOCK_THREAD_CPUTIME_ID, loop, burst);
        total.calls += burst;
        after_burst();
    } while (--bursts > 0 && nanoseconds(CLOCK_MONOTONIC) < deadline);
    return total;
}

void pause() { std::this_thread::sleep_for(kPause); }

// Adds what other threads and the GPU have done since its construction to the caller's time.
class Meter {
public:
    void report_per_call(const std::string& name, const Total& caller) const {
        const double helpers = helpers_.nanoseconds();
        report(name, "all threads", (caller.nanoseconds + helpers) / caller.calls);
        report(name, "caller", caller.nanoseconds / caller.calls);
        counts_.report_per_call(name, caller.calls);
    }

private:
    GpuCounts counts_;
    HelperTime helpers_;
};

// Does a warmed-up line if this pass times nothing, and returns whether it did.
bool traced(const std::string& name, const Loop& loop, const Action& synchronise, int batch, int batches = 1) {
    if (pass() != Pass::kTrace && pass() != Pass::kProfile) {
        return false;
    }
    // Most calls follow another, not a synchronisation.
    loop(1);
    if (pass() == Pass::kProfile) {
        report_profile(name, loop);
    } else {
        report_instructions(name, loop);
        report_bus_accesses(name, loop, std::min(batch, kTrappedCalls), batches);
    }
    synchronise();
    return true;
}

}  // namespace

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

void enqueue_time(const std::string& name, const Loop& loop, const Action& synchronise,
                  int packets) {
    if (!is_selected(name)) {
        return;
    }
    const int burst = std::max(kBurstPackets / packets, 1);
    run_bursts(loop, burst, kWarmUpBursts, pause);
    synchronise();
    if (!traced(name, loop, synchronise, burst)) {
        const Meter meter;
        // Synchronising between bursts would let a runtime reclaim its rings for free.
        const Total total = run_bursts(loop, burst, kBursts, pause);
        synchronise();
        meter.report_per_call(name, total);
    }
}

void enqueue_time_in_parallel(const std::string& name, const Loop& first, const Loop& second,
                              const Action& synchronise) {
    if (!is_selected(name) || pass() != Pass::kTime) {
        return;
    }
    const auto run = [&](int bursts) {
        std::atomic<int> arrivals = 0;
        const auto take_part = [&](const Loop& loop, double& time) {
            for (int i = 1; i <= bursts; ++i) {
                for (++arrivals; arrivals < 2 * i;) {
                    // A burst is too short to overlap with the other's by chance.
                }
                time += time_of(CLOCK_THREAD_CPUTIME_ID, loop, kBurstPackets);
                pause();
            }
        };
        double here = 0, there = 0;
        std::thread other([&] { take_part(second, there); });
        take_part(first, here);
        other.join();
        synchronise();
        return Total{here + there, 2.0 * bursts * kBurstPackets};
    };
    run(kWarmUpBursts);
    const Meter meter;
    meter.report_per_call(name, run(kBursts));
}

void burst_time(const std::string& name, const Loop& loop, const Action& synchronise, int burst,
                int bursts) {
    if (!is_selected(name) || traced(name, loop, synchronise, 1, bursts)) {
        return;
    }
    std::vector<double> times(bursts);
    const GpuOnAnotherCore apart;
    synchronise();
    const Meter meter;
    for (double& time : times) {
        time = time_of(CLOCK_THREAD_CPUTIME_ID, loop, burst);
        synchronise();
    }
    meter.report_per_call(name, {median(times) * bursts, 1.0 * burst * bursts});
}

void call_time(const std::string& name, int count, const Loop& loop) {
    if (!is_selected(name)) {
        return;
    }
    const Action nothing = [] {};
    const int batch = std::max(count / kCallBatches, 1);
    run_bursts(loop, batch, kCallBatches / 10, nothing);
    if (!traced(name, loop, nothing, batch)) {
        const Meter meter;
        meter.report_per_call(name, run_bursts(loop, batch, kCallBatches, nothing));
    }
}

void wait_time(const std::string& name, const Loop& loop) {
    if (!is_selected(name)) {
        return;
    }
    const GpuOnAnotherCore apart;
    loop(2 * kWaitsInBatch);
    if (traced(name, loop, [] {}, 1, kWaitBatches)) {
        return;
    }
    // Medians, since a spinning caller is charged for every delay of the software GPU's thread.
    std::vector<double> wall(kWaitBatches), caller(kWaitBatches);
    const Meter meter;
    for (int i = 0; i < kWaitBatches; ++i) {
        const double started = nanoseconds(CLOCK_MONOTONIC);
        caller[i] = time_of(CLOCK_THREAD_CPUTIME_ID, loop, kWaitsInBatch);
        wall[i] = nanoseconds(CLOCK_MONOTONIC) - started;
    }
    meter.report_per_call(name, {median(caller) * kWaitBatches, kWaitBatches * kWaitsInBatch});
    report(name, "wall", median(wall) / kWaitsInBatch);
}

void core_share(const std::string& name, const Action& wait) {
    if (!is_selected(name)) {
        return;
    }
    const GpuCounts counts;
    const HelperTime helpers;
    const double started = nanoseconds(CLOCK_MONOTONIC);
    const double caller = time_of(CLOCK_THREAD_CPUTIME_ID, repeat(wait), 1);
    const double wall = nanoseconds(CLOCK_MONOTONIC) - started;
    report(name, "share of a core", (caller + helpers.nanoseconds()) / wall);
    counts.report_per_call(name, 1);
}

void memory_growth(const std::string& name, int count, const Loop& loop) {
    if (is_selected(name)) {
        loop(count / 10);
        const double before = status_bytes("VmRSS:");
        loop(count - count / 10);
        report(name, "RSS growth", status_bytes("VmRSS:") - before);
    }
}

}  // namespace bench
