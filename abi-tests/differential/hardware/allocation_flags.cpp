// What the driver is asked for with each kind of memory.
#include <sys/mman.h>

#include "ioctls.h"
#include "probes.h"

namespace {

// ROCr carves small allocations out of larger blocks, and has large ones made afresh.
constexpr size_t kLarge = 6 << 20;

size_t draw_size(Episode& e) {
    forget_shared_attributes();
    bool is_large = e.one_in(2);
    e.tag(is_large ? "size:large" : "size:small");
    return is_large ? kLarge : 4096;
}

unsigned tagged(Episode& e, unsigned flags) {
    char tag[24];
    snprintf(tag, sizeof tag, "flags:%#x", flags);
    e.tag(tag);
    return flags;
}

bool observe(const Outcome& outcome, const void* address, size_t size) {
    outcome.out("driver-flags", driver_flags_at(address));
    if (size == kLarge) {
        outcome.out("driver-attributes", shared_attributes_at(address));
    }
    // With execution, the other areas run too, and what they do with peers outlasts them.
    if (size == kLarge && !kernels_run()) {
        outcome.out("driver-mappings", driver_mappings_at(address));
    }
    return bool(outcome);
}

} // namespace

ACTION(device_memory, 10) {
    void* block = nullptr;
    size_t size = draw_size(e), pitch;
    int form = e.below(4);
    bool has_peer = !kernels_run() && e.one_in(3);
    if (has_peer) {
        e.tag("peer:enabled");
        SETUP(hipSetDevice(1));
        SETUP(hipDeviceEnablePeerAccess(0, 0));
        SETUP(hipSetDevice(0));
    }
    tag_gpu(e);
    Outcome outcome = form == 0   ? CALL(hipMalloc, &block, size)
                      : form == 1 ? CALL(hipMallocPitch, &block, &pitch, size / 4, 4)
                                  : CALL(hipExtMallocWithFlags, &block, size, tagged(e, e.one_of({0, 1, 3, 4})));
    if (observe(outcome, block, size)) {
        SETUP(hipFree(block));
    }
    if (has_peer) {
        SETUP(hipSetDevice(1));
        SETUP(hipDeviceDisablePeerAccess(0));
        SETUP(hipSetDevice(0));
    }
}

ACTION(pinned_memory, 10) {
    void* block = nullptr;
    size_t size = draw_size(e);
    unsigned flags = e.below(16) << 28 | e.one_of({0, 1, 2, 4});
    Outcome outcome = CALL(hipHostMalloc, &block, size, tagged(e, e.one_in(2) ? flags : flags & 0xf));
    if (observe(outcome, block, size)) {
        SETUP(hipHostFree(block));
    }
}

ACTION(registered_memory, 5) {
    size_t size = draw_size(e);
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (observe(CALL(hipHostRegister, pages, size, tagged(e, e.one_of({0u, 1u, 2u, 8u, 0x80000000u}))), pages, size)) {
        SETUP(hipHostUnregister(pages));
    }
    munmap(pages, size);
}

ACTION(managed_memory, 5) {
    void* block = nullptr;
    forget_shared_attributes();
    Outcome outcome = CALL(hipMallocManaged, &block, kLarge, tagged(e, e.between(1, 2)));
    if (observe(outcome, block, kLarge)) {
        forget_shared_attributes();
        auto advice = hipMemoryAdvise(tagged(e, e.one_of({1, 2, 3, 4, 5, 6, 100, 101})));
        observe(CALL(hipMemAdvise, block, kLarge, advice, int(e.below(2))), block, kLarge);
        SETUP(hipFree(block));
    }
}

#if HIP_SINCE(6, 0)
ACTION(physical_memory, 5) {
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypePinned;
#if HIP_SINCE(7, 1)
    if (e.one_in(2)) {
        e.tag("type:uncached");
        properties.type = hipMemAllocationTypeUncached;
    }
#endif
    properties.location = {hipMemLocationTypeDevice, int(e.below(2))};
    hipMemGenericAllocationHandle_t handle;
    if (CALL(hipMemCreate, &handle, kLarge, &properties, 0).out("driver-flags", driver_flags_of_size(kLarge))) {
        SETUP(hipMemRelease(handle));
    }
}

ACTION(pool_memory, 5) {
    void* block = nullptr;
    hipStream_t stream = e.pick(kStream);
    Outcome outcome = CALL(hipMallocAsync, &block, 4096, stream);
    if (observe(outcome, block, 4096)) {
        SETUP(hipFreeAsync(block, stream));
        e.settle();
    }
}
#endif
