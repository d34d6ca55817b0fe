// Stream-ordered pools, for the tests of pools, of graph memory and of a full device.
#pragma once

#include "graphs.h"

namespace pools {

using graphs::order_streams;
using Settings = std::vector<std::string>;

// Larger than any block that a pool takes to serve something smaller.
constexpr size_t kBig = 64 * MiB;
constexpr uint64_t kKeepAll = UINT64_MAX;

constexpr hipMemPoolAttr kFollowEvents = hipMemPoolReuseFollowEventDependencies,
                         kOpportunistic = hipMemPoolReuseAllowOpportunistic,
                         kInternal = hipMemPoolReuseAllowInternalDependencies;
constexpr hipMemPoolAttr kPolicies[] = {kFollowEvents, kOpportunistic, kInternal};

inline hipMemLocation gpu(int device) { return {hipMemLocationTypeDevice, device}; }

inline hipMemPoolProps properties(int device = 0, hipMemAllocationHandleType handles = hipMemHandleTypeNone) {
    hipMemPoolProps properties = {};
    properties.allocType = hipMemAllocationTypePinned;
    properties.handleTypes = handles;
    properties.location = gpu(device);
    return properties;
}

#if SINCE_HIP(6, 4)
inline hipMemPoolProps at_most(size_t bytes) {
    hipMemPoolProps limited = properties();
    limited.maxSize = bytes;
    return limited;
}
#endif

// AMD's HIP 5 says that it has no pools. It takes the calls all the same, and then mostly hangs.
inline void require_pools() {
    static const bool has_pools = device_attribute(hipDeviceAttributeMemoryPoolsSupported);
    REQUIRE(has_pools);
}

// A pool that somebody else owns.
class PoolView {
  public:
    explicit PoolView(hipMemPool_t pool = nullptr) : pool_(pool) {}
    operator hipMemPool_t() const { return pool_; }

    uint64_t get(hipMemPoolAttr attribute) const {
        uint64_t value = 0;
        HIP(hipMemPoolGetAttribute(pool_, attribute, &value));
        return value;
    }
    hipError_t try_set(hipMemPoolAttr attribute, uint64_t value) const {
        return hipMemPoolSetAttribute(pool_, attribute, &value);
    }
    void set(hipMemPoolAttr attribute, uint64_t value) const { HIP(try_set(attribute, value)); }
    void keep(uint64_t bytes) const { set(hipMemPoolAttrReleaseThreshold, bytes); }

    void allow_only(std::initializer_list<hipMemPoolAttr> allowed) const {
        for (hipMemPoolAttr policy : kPolicies) {
            set(policy, std::count(allowed.begin(), allowed.end(), policy));
        }
    }

    uint64_t used() const { return get(hipMemPoolAttrUsedMemCurrent); }
    uint64_t used_high() const { return get(hipMemPoolAttrUsedMemHigh); }
    uint64_t reserved() const { return get(hipMemPoolAttrReservedMemCurrent); }
    uint64_t reserved_high() const { return get(hipMemPoolAttrReservedMemHigh); }

    unsigned* allocate(size_t bytes, hipStream_t stream) const {
        require_pools();
        void* memory = nullptr;
        HIP(hipMallocFromPoolAsync(&memory, bytes, pool_, stream));
        REQUIRE(memory);
        return static_cast<unsigned*>(memory);
    }

  protected:
    hipMemPool_t pool_;
};

// A new pool, which keeps its idle memory unless it is told otherwise.
class Pool : public PoolView {
  public:
    explicit Pool(const hipMemPoolProps& wanted = properties()) {
        HIP(hipMemPoolCreate(&pool_, &wanted));
        keep(kKeepAll);
    }
    Pool(const Pool&) = delete;
    ~Pool() { destroy(); }

    void destroy() {
        if (pool_) {
            CHECK_CODE(hipMemPoolDestroy(std::exchange(pool_, nullptr)), hipSuccess);
        }
    }
};

inline PoolView default_pool(int device = 0) {
    hipMemPool_t pool = nullptr;
    HIP(hipDeviceGetDefaultMemPool(&pool, device));
    return PoolView(pool);
}

inline hipMemPool_t current_pool(int device = 0) {
    hipMemPool_t pool = nullptr;
    HIP(hipDeviceGetMemPool(&pool, device));
    return pool;
}

inline unsigned* allocate(size_t bytes, hipStream_t stream) {
    require_pools();
    void* memory = nullptr;
    HIP(hipMallocAsync(&memory, bytes, stream));
    REQUIRE(memory);
    return static_cast<unsigned*>(memory);
}

inline bool overlap(const void* one, size_t one_bytes, const void* other, size_t other_bytes) {
    const uintptr_t a = reinterpret_cast<uintptr_t>(one), b = reinterpret_cast<uintptr_t>(other);
    return a < b + other_bytes && b < a + one_bytes;
}

// Stamps are a word every `step` bytes, and the last word.
template <class Visit> __device__ void for_each_stamp(unsigned* memory, size_t bytes, size_t step, Visit visit) {
    for (size_t offset = threadIdx.x * step; offset < bytes; offset += blockDim.x * step) {
        visit(memory[offset / 4]);
    }
    if (threadIdx.x == 0) {
        visit(memory[bytes / 4 - 1]);
    }
}

__global__ void write_stamps(unsigned* memory, size_t bytes, size_t step, unsigned stamp) {
    for_each_stamp(memory, bytes, step, [&](unsigned& word) { word = stamp; });
}

__global__ void read_stamps(unsigned* memory, size_t bytes, size_t step, unsigned stamp, unsigned* counts) {
    for_each_stamp(memory, bytes, step, [&](unsigned& word) {
        if (word != stamp) {
            atomicAdd_system(&counts[1], 1);
        }
    });
    if (threadIdx.x == 0) {
        atomicAdd_system(&counts[0], 1);
    }
}

// Marks memory from end to end, and finds out later, in stream order, whether the marks are still there.
class Stamps {
  public:
    // By default only a few words of each megabyte are touched, which keeps large blocks cheap.
    explicit Stamps(size_t step = 256 * KiB) : step_(step) {}

    void write(hipStream_t stream, unsigned* memory, size_t bytes, unsigned stamp) const {
        write_stamps<<<1, 64, 0, stream>>>(memory, bytes, step_, stamp);
    }
    void expect(hipStream_t stream, unsigned* memory, size_t bytes, unsigned stamp) const {
        read_stamps<<<1, 64, 0, stream>>>(memory, bytes, step_, stamp, counts_);
    }
    void use(hipStream_t stream, unsigned* memory, size_t bytes, unsigned stamp) const {
        write(stream, memory, bytes, stamp);
        expect(stream, memory, bytes, stamp);
    }

    // Waits for the device. So many calls of expect() must have run, and found every mark.
    void check(unsigned expectations) const {
        HIP(hipDeviceSynchronize());
        const unsigned finished = counts_[0], lost_stamps = counts_[1];
        CHECK_EQ(finished, expectations);
        CHECK_EQ(lost_stamps, 0);
    }

  private:
    size_t step_;
    Pinned<unsigned> counts_{2};
};

// Checks that new memory from the pool can be used.
inline void check_that_it_serves(PoolView pool, size_t bytes = MiB) {
    const Stream stream;
    const Stamps stamps;
    unsigned* memory = pool.allocate(bytes, stream);
    stamps.use(stream, memory, bytes, 5);
    HIP(hipFreeAsync(memory, stream));
    stamps.check(1);
}

// Runs `body` in a new process for each kind of memory that pools can be made of. HIP 5's ROCr has
// no virtual memory, and AMD's library does not know the setting.
inline void both_ways(Settings settings, const std::function<void()>& body, bool two_gpus = false) {
    const auto run = [&](const char* kind) {
        settings.push_back(format("ROSEHIP_POOL_MEMORY=%s", kind));
        two_gpus ? on_two_gpus(settings, body) : in_child_with(settings, body);
        settings.pop_back();
    };
    run("blocks");
    if (kAbi > 5 && !on_stock() && !is_child()) {
        run("virtual");
    }
}

inline void both_ways(const std::function<void()>& body) { both_ways({}, body); }

inline void both_ways_on_two_gpus(const std::function<void()>& body) { both_ways({}, body, true); }

} // namespace pools
