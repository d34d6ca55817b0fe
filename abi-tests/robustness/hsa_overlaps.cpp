// A library for HSA_TOOLS_LIB that slows down the calls in which ROCr creates a queue, and aborts if two overlap.
#define AMD_INTERNAL_BUILD // selects the header's include paths for an installed ROCr
#include <hsa/hsa_api_trace.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace {

CoreApiTable core;
std::atomic<bool> is_creating, has_own_queue;

template <class Call> hsa_status_t alone(Call call) {
    if (is_creating.exchange(true)) {
        std::abort();
    }
    usleep(20000);
    const hsa_status_t status = call();
    has_own_queue = true;
    is_creating = false;
    return status;
}

} // namespace

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
    core = *table->core_;
    table->core_->hsa_queue_create_fn = [](auto... arguments) {
        return alone([&] { return core.hsa_queue_create_fn(arguments...); });
    };
    table->core_->hsa_executable_freeze_fn = [](auto... arguments) {
        const auto freeze = [&] { return core.hsa_executable_freeze_fn(arguments...); };
        return has_own_queue ? freeze() : alone(freeze);
    };
    return true;
}
