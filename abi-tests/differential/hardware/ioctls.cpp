// Stands between ROCr and the software GPU's ioctl.
#include "ioctls.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <set>
#include <vector>

namespace {

// From kfd_ioctl.h.
constexpr unsigned kAllocate = 'K' << 8 | 0x16, kFree = 'K' << 8 | 0x17, kMap = 'K' << 8 | 0x18;
constexpr unsigned kUnmap = 'K' << 8 | 0x19, kShare = 'K' << 8 | 0x20;
constexpr uint32_t kUserMemory = 1 << 2;

struct Allocate {
    uint64_t address, size, handle, host_address;
    uint32_t gpu, flags;
};

struct Map {
    uint64_t handle;
    const uint32_t* gpus;
    uint32_t count;
};

struct Share {
    uint64_t address, size;
    uint32_t is_query, count;
};

struct Attribute {
    uint32_t type, value;
};

struct Allocation : Allocate {
    std::set<uint32_t> mapped;

    bool has(const void* at) const {
        return uint64_t(at) - address < size || (flags & kUserMemory && uint64_t(at) - host_address < size);
    }
};

struct Records {
    std::mutex lock;
    std::vector<Allocation> allocations;
    std::vector<std::pair<Share, Attribute>> attributes;

    // The newest of which `suits` holds, or null.
    template <class Suits> Allocation* find(Suits suits) {
        auto found = std::find_if(allocations.rbegin(), allocations.rend(), suits);
        return found == allocations.rend() ? nullptr : &*found;
    }
};

Records& records() {
    static Records& all = *new Records;
    return all;
}

std::string hexadecimal(uint32_t value) {
    char text[16];
    snprintf(text, sizeof text, "%#x", value);
    return text;
}

void record(unsigned request, const void* argument, uint64_t host_address) {
    Records& all = records();
    std::lock_guard guard(all.lock);
    auto has_handle = [&](const Allocation& one) { return one.handle == *static_cast<const uint64_t*>(argument); };
    if (request == kAllocate) {
        all.allocations.push_back({*static_cast<const Allocate*>(argument), {}});
        all.allocations.back().host_address = host_address;
    } else if (request == kShare) {
        const Share* share = static_cast<const Share*>(argument);
        for (uint32_t i = 0; !share->is_query && i < share->count; ++i) {
            all.attributes.push_back({*share, reinterpret_cast<const Attribute*>(share + 1)[i]});
        }
    } else if (Allocation* allocation = all.find(has_handle); allocation && request == kFree) {
        all.allocations.erase(all.allocations.begin() + (allocation - all.allocations.data()));
    } else if (allocation) {
        const Map* map = static_cast<const Map*>(argument);
        for (uint32_t i = 0; i < map->count; ++i) {
            request == kMap ? (void)allocation->mapped.insert(map->gpus[i]) : (void)allocation->mapped.erase(map->gpus[i]);
        }
    }
}

template <class Suits> std::string flags_where(Suits suits) {
    std::lock_guard guard(records().lock);
    const Allocation* allocation = records().find(suits);
    return allocation ? hexadecimal(allocation->flags) : "none";
}

} // namespace

extern "C" int ioctl(int file, unsigned long full_request, void* argument) {
    static const auto next = reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"));
    unsigned request = uint16_t(full_request);
    // The driver overwrites it.
    uint64_t host_address = request == kAllocate ? static_cast<Allocate*>(argument)->host_address : 0;
    int result = next(file, full_request, argument);
    if (result == 0 && ((request >= kAllocate && request <= kUnmap) || request == kShare)) {
        record(request, argument, host_address);
    }
    return result;
}

std::string driver_flags_at(const void* address) {
    return flags_where([&](const Allocation& one) { return one.has(address); });
}

std::string driver_flags_of_size(size_t size) {
    return flags_where([&](const Allocation& one) { return one.size == size; });
}

std::string driver_mappings_at(const void* address) {
    std::lock_guard guard(records().lock);
    std::string gpus;
    if (const Allocation* allocation = records().find([&](const Allocation& one) { return one.has(address); })) {
        for (uint32_t gpu : allocation->mapped) {
            gpus += (gpus.empty() ? "" : "/") + hexadecimal(gpu);
        }
    }
    return gpus.empty() ? "none" : gpus;
}

std::string shared_attributes_at(const void* address) {
    std::lock_guard guard(records().lock);
    std::set<std::string> found;
    for (const auto& [share, attribute] : records().attributes) {
        if (uint64_t(address) - share.address < share.size) {
            found.insert(std::to_string(attribute.type) + ':' + hexadecimal(attribute.value));
        }
    }
    std::string text;
    for (const std::string& attribute : found) {
        text += (text.empty() ? "" : "/") + attribute;
    }
    return text.empty() ? "none" : text;
}

void forget_shared_attributes() {
    std::lock_guard guard(records().lock);
    records().attributes.clear();
}
