// All steps that use only objects of their own.
#pragma once

#include "code_steps.h"
#include "memory_steps.h"
#include "stream_steps.h"

namespace steps {

inline const std::vector<Step> kPrivate = {
    STEP(launches, 40),
    STEP(verify, 10),
    STEP(wait_for_device, 1),
    STEP(null_stream, 4),
    STEP(stream_destroyed_at_work, 8),
    STEP(masked_stream, 1),
    STEP(short_thread, 2),
    STEP(timed_events, 4),
    STEP(interprocess_events, 1),
    STEP(callback, 8),
    STEP(wait_for_value, 2),
    STEP(other_device, 3),
    STEP(device_memory, 3),
    STEP(pinned_memory, 1),
    STEP(managed_memory, 1),
    STEP(registered_memory, 1),
    STEP(default_pool, 16),
    STEP(pool_destroyed_in_use, 2),
#if HIP_VERSION_MAJOR > 5
    STEP(virtual_memory, 1),
#endif
    STEP(round_trip<256>, 4),
    STEP(round_trip<600 * KiB>, 1),
    STEP(round_trip<1100 * KiB>, 1),
    STEP(array_with_texture, 1),
    STEP(kernel<mix_in_through_scratch>, 1),
    STEP(kernel<mix_in_after_printing>, 1),
    STEP(cooperative_launch, 2),
    STEP(module_unloaded_at_work, 1),
    STEP(graph_updated_at_work, 6),
    STEP(graph_that_allocates, 3),
};

// Takes each of them once, on a new lane of the first of two devices.
inline void take_each(const std::function<void()>& before_each = [] {}) {
    Lane lane(0, 1);
    for (const Step& step : kPrivate) {
        before_each();
        step.take(lane);
    }
}

} // namespace steps
