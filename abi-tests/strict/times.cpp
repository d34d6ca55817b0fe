// Timestamps, which need profiling from the start and a conversion by their own GPU.
#include "bare.h"
#include "runs.h"

namespace {

uint64_t now() {
    uint64_t ticks;
    HSA(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks));
    return ticks;
}

// Whether `converter` gives a packet of `gpu` a time of its own run, give or take a little.
bool is_timed(Gpu& gpu, const Gpu& converter) {
    uint64_t ticks_per_second;
    HSA(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &ticks_per_second));
    const uint64_t slack = 60 * ticks_per_second, before = now();
    const hsa_signal_t done = new_signal();
    gpu.barrier({}, done);
    wait_for(done);
    const uint64_t end = converter.end_time(done);
    return end + slack - before <= now() - before + 2 * slack;
}

} // namespace

CASE(profiling_is_latched_at_the_first_packet) {
    in_strict_child([] {
        Gpu early, late;
        late.finish();
        HSA(hsa_amd_profiling_set_profiler_enabled(early.queue, 1));
        HSA(hsa_amd_profiling_set_profiler_enabled(late.queue, 1));
        CHECK(is_timed(early, early));
        CHECK(!is_timed(late, late));
    });
}

CASE(each_gpu_has_its_own_clock) {
    const auto program = [] {
        Gpu first, second(1);
        HSA(hsa_amd_profiling_set_profiler_enabled(first.queue, 1));
        HSA(hsa_amd_profiling_set_profiler_enabled(second.queue, 1));
        CHECK(is_timed(first, first));
        CHECK(is_timed(second, second));
        CHECK(!is_timed(first, second));
    };
    in_strict_child(program, {"ROSEHIP_GPU=gfx90a,gfx90a"});
}
