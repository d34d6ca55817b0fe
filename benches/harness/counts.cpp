// The software GPU's counters.
#include <dlfcn.h>

#include "internal.hpp"

namespace bench {
namespace {

using Counts = std::map<std::string, uint64_t>;

Counts read_counts() {
    using Visit = void(void* counts, const char* name, uint64_t count);
    static const auto list =
        reinterpret_cast<void (*)(Visit*, void*)>(dlsym(RTLD_DEFAULT, "rosehip_softgpu_list_counts"));
    Counts counts;
    if (list) {
        list([](void* to, const char* name, uint64_t count) { (*static_cast<Counts*>(to))[name] = count; },
             &counts);
    }
    return counts;
}

}  // namespace

GpuCounts::GpuCounts() : before_(read_counts()) {}

void GpuCounts::report_per_call(const std::string& name, double calls) const {
    for (const auto& [figure, count] : read_counts()) {
        report(name, figure, (count - before_.at(figure)) / calls);
    }
}

}  // namespace bench
