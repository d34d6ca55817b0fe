// Sixteen threads take random steps on two GPUs. docs/robustness.md describes the run.
#include <pthread.h>

#include "census.h"
#include "shared_steps.h"
#include "watchdog.h"

namespace stress {

constexpr unsigned kThreads = 16, kStepsInRound = 100;

// The threads last as long as this, and work in rounds. Between two rounds no object is left.
class Crew {
  public:
    explicit Crew(uint64_t seed) {
        for (const auto* table : {&steps::kPrivate, &steps::kShared}) {
            for (const Step& step : *table) {
                lots_.insert(lots_.end(), step.weight, &step);
            }
        }
        pthread_barrier_init(&barrier_, nullptr, kThreads + 1);
        for (unsigned number = 0; number < kThreads; ++number) {
            threads_.emplace_back([=] { work(number % 2, Random(seed * kThreads + number)); });
        }
    }

    ~Crew() {
        is_over_ = true;
        meet();
        std::for_each(threads_.begin(), threads_.end(), std::mem_fn(&std::thread::join));
    }

    void do_round() {
        on_each_device("making the shared objects", [](int device) { steps::commons[device].emplace(device); });
        meet();
        meet();
        on_each_device("destroying the shared objects", [](int device) { steps::commons[device].reset(); });
        REQUIRE(!has_failed());
        steps_taken += kThreads * kStepsInRound;
    }

    uint64_t steps_taken = 0;

  private:
    void meet() { pthread_barrier_wait(&barrier_); }

    void on_each_device(const char* name, void (*body)(int)) {
        for (int device : {0, 1}) {
            HIP(hipSetDevice(device));
            watchdog_.guard(name, [&] { body(device); });
        }
    }

    void work(int device, Random seeds) {
        for (meet(); !is_over_; meet()) {
            std::optional<Lane> lane;
            watchdog_.guard("making a lane", [&] { lane.emplace(device, seeds.next()); });
            for (unsigned count = 0; count < kStepsInRound; ++count) {
                const Step& step = *lots_[seeds.below(lots_.size())];
                watchdog_.guard(step.name, [&] { step.take(*lane); });
            }
            watchdog_.guard("destroying a lane", [&] { lane.reset(); });
            meet();
        }
    }

    // Each step as often as its weight says.
    std::vector<const Step*> lots_;
    Watchdog watchdog_{std::chrono::seconds(setting_or("TEST_PATIENCE", 50))};
    pthread_barrier_t barrier_;
    std::atomic<bool> is_over_ = false;
    std::vector<std::thread> threads_;
};

struct Ballast {
    char bytes[4000];
};

__global__ void take_ballast(Ballast) {}

// Opens all queues that a device can come to have, and has each use its scratch and all its memory for
// arguments. By chance alone, the last of them would do so only after hours.
void warm_up_queues(int device) {
    HIP(hipSetDevice(device));
    const DeviceArray<unsigned> cell(1);
    const size_t shared = 3 * setting_or("GPU_MAX_HW_QUEUES", 4), masked = kThreads / 2 + 4;
    std::vector<hipStream_t> streams(shared + masked);
    const uint32_t mask = 1;
    Ballast ballast = {};
    void* arguments[] = {&ballast};
    // Nothing asks whether a stream has finished, so each takes another queue.
    for (size_t i = 0; i < streams.size(); ++i) {
        HIP(i < shared ? hipStreamCreateWithPriority(&streams[i], hipStreamNonBlocking, int(i % 3) - 1)
                       : hipExtStreamCreateWithCUMask(&streams[i], 1, &mask));
        HIP(launch(streams[i], steps::mix_in_through_scratch, cell, 0));
        for (size_t sent = 0; sent < MiB; sent += sizeof ballast) {
            HIP(launch(streams[i], take_ballast, ballast));
        }
    }
    for (size_t sent = 0; sent < MiB; sent += sizeof ballast) {
        HIP(hipLaunchCooperativeKernel(reinterpret_cast<const void*>(take_ballast), 1, 1, arguments, 0, streams[0]));
    }
    for (hipStream_t stream : streams) {
        HIP(hipStreamDestroy(stream));
    }
}

// Has the current device fill as many staging buffers as it keeps.
void warm_up_staging() {
    const std::vector<char> pageable(MiB);
    const DeviceArray<char> memory(MiB);
    const Stream stream;
    Gate gate(stream);
    gate.open_soon(std::chrono::milliseconds(500));
    for (int upload = 0; upload < 8; ++upload) {
        HIP(hipMemcpyAsync(memory, pageable.data(), MiB, hipMemcpyHostToDevice, stream));
    }
}

census::Counts count_at_rest() {
    census::empty_caches();
    // The runtime's idle threads end after two seconds.
    std::this_thread::sleep_for(std::chrono::seconds(3));
    malloc_trim(0);
    return census::of_process();
}

// Caches grow with the most that was ever in use at once, which a long run keeps raising a little.
// What is not listed may not grow at all.
const census::Counts kLeeway = {{"heap KiB", 3 * KiB}, {"resident KiB", 8 * KiB}, {"mappings", 16}, {"buffers", 8}, {"events", 24}};

void check_flat(const census::Counts& warm, const census::Counts& last) {
    for (const auto& [name, before] : warm) {
        if (last.at(name) > before + (kLeeway.count(name) ? kLeeway.at(name) : 0)) {
            fail(__FILE__, __LINE__, format("%s grew from %lu to %lu after the warm-up", name.c_str(), before, last.at(name)));
        }
    }
}

} // namespace stress

CASE(two_rounds, sample) {
    on_two_gpus({}, [] {
        stress::Crew crew(setting_or("TEST_SEED", 1));
        crew.do_round();
        crew.do_round();
    });
}

// For `make stress`, which gives it two GPUs. The first of its parts is the warm-up.
CHILD(at_length) {
    constexpr int kParts = 5;
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };
    const double seconds = setting_or("TEST_DURATION", 60);
    // Else each of the C library's arenas keeps megabytes of freed memory at its end, which malloc_trim() leaves.
    mallopt(M_TRIM_THRESHOLD, 128 * KiB);
    for (int device : {0, 1}) {
        stress::warm_up_queues(device);
        stress::warm_up_staging();
    }
    stress::Crew crew(setting_or("TEST_SEED", 1));
    std::vector<census::Counts> counts;
    for (int part = 1; part <= kParts; ++part) {
        do {
            crew.do_round();
        } while (elapsed() < seconds * part / kParts);
        counts.push_back(stress::count_at_rest());
        std::printf("%s, %.0f s, %lu steps, %lu calls on destroyed objects:\n  %s\n", part == 1 ? "Warm" : "Later", elapsed(),
                    crew.steps_taken, Mortal::stale_calls.load(), census::show(counts.back()).c_str());
        std::fflush(stdout);
    }
    stress::check_flat(counts.front(), counts.back());
}
