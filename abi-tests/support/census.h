// What a process holds, to tell a leak from a cache that has filled.
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "child.h"
#include "gpu.h"

namespace census {

// Amounts by their names.
using Counts = std::map<std::string, uint64_t>;

inline size_t entries_of(const char* folder) {
    const std::filesystem::directory_iterator entries(folder);
    return std::distance(begin(entries), end(entries));
}

// What the function `name` of `library` lists, if there is such a function.
inline Counts listed_by(void* library, const char* name) {
    using Visit = void(void*, const char*, uint64_t);
    Counts counts;
    if (auto* list = reinterpret_cast<void (*)(Visit*, void*)>(dlsym(library, name))) {
        list([](void* counts, const char* name, uint64_t count) { (*static_cast<Counts*>(counts))[name] = count; }, &counts);
    }
    return counts;
}

// The buffers, queues and events that ROCr has from the software GPU's driver.
inline Counts of_driver() { return listed_by(RTLD_DEFAULT, "rosehip_softgpu_list_holdings"); }

inline Counts of_process() {
    const struct mallinfo2 heap = mallinfo2();
    size_t pages, resident;
    REQUIRE(std::istringstream(read_file("/proc/self/statm")) >> pages >> resident);
    Counts counts = of_driver();
    counts["heap KiB"] = (heap.uordblks + heap.hblkhd) / 1024;
    counts["resident KiB"] = resident * getpagesize() / 1024;
    const std::string maps = read_file("/proc/self/maps");
    counts["mappings"] = std::count(maps.begin(), maps.end(), '\n');
    counts["descriptors"] = entries_of("/proc/self/fd");
    counts["threads"] = entries_of("/proc/self/task");
    return counts;
}

inline std::string show(const Counts& counts) {
    std::string text;
    for (const auto& [name, count] : counts) {
        text += format("%s%s %lu", text.empty() ? "" : ", ", name.c_str(), count);
    }
    return text;
}

// Has the idle devices give back what their pools and caches keep.
inline void empty_caches() {
    int devices = 0;
    HIP(hipGetDeviceCount(&devices));
    for (int device = 0; device < devices; ++device) {
        size_t free, total;
        HIP(hipSetDevice(device));
        HIP(hipDeviceSynchronize());
#if HIP_VERSION >= 50300000
        HIP(hipDeviceGraphMemTrim(device));
#endif
        HIP(hipMemGetInfo(&free, &total));
    }
}

} // namespace census
