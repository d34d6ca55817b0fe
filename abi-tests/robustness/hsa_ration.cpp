// A library for HSA_TOOLS_LIB that lets a program say how many more signals ROCr creates for it.
#define AMD_INTERNAL_BUILD // selects the header's include paths for an installed ROCr
#include <hsa/hsa_api_trace.h>

#include <atomic>
#include <climits>

namespace {

AmdExtTable extension;
std::atomic<int> signals_left = INT_MAX;

} // namespace

extern "C" void ration_signals(int count) { signals_left = count; }

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
    extension.hsa_amd_signal_create_fn = table->amd_ext_->hsa_amd_signal_create_fn;
    table->amd_ext_->hsa_amd_signal_create_fn = [](auto... arguments) {
        return signals_left-- > 0 ? extension.hsa_amd_signal_create_fn(arguments...) : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    };
    return true;
}
