// Allocating, pinning and freeing.
#include <sys/mman.h>

#include "memory.h"

namespace {

void* const kUnset = reinterpret_cast<void*>(uintptr_t(kUntouched));

// Compares what a call stored and what the memory says of itself, and takes it over.
void receive(Episode& e, const Outcome& outcome, void* const& memory, size_t size, Memory kind,
             size_t alignment = 256) {
    if (!outcome) {
        return;
    }
    outcome.out("is-null", memory == nullptr).out("misalignment", reinterpret_cast<uintptr_t>(memory) % alignment);
    if (memory && size <= 64 * kBufferSize) {
        e.adopt(memory, size, kind, [memory = memory] { (void)hipFree(memory); });
    }
}

ACTION(allocate, 10) {
    void* memory = kUnset;
    const size_t size = allocation_size(e);
    receive(e, CALL(hipMalloc, e.or_null(&memory, "result"), size), memory, size, kDevice);
}

ACTION(allocate_with_flags, 10) {
    static const char* const names[] = {"default", "fine-grained", "signal", "uncached", "contiguous"};
    unsigned flags = e.below(std::size(names));
    if (e.fault("flags:unknown")) {
        flags = e.one_of({5u, 8u, ~0u});
    } else {
        e.tag(std::string("flags:") + names[flags]);
    }
    const bool is_signal = flags == hipMallocSignalMemory;
    const size_t size = is_signal && !e.one_in(3) ? 8 : allocation_size(e);
    void* memory = kUnset;
    const Outcome outcome = CALL(hipExtMallocWithFlags, e.or_null(&memory, "result"), size, flags);
    if (outcome && is_signal) {
        outcome.out("first-value", *static_cast<uint64_t*>(memory));
    }
    receive(e, outcome, memory, size, is_signal ? kPinned : kDevice, is_signal ? 8 : 256);
}

hipExtent some_shape(Episode& e, bool has_depth) {
    hipExtent shape{some_size(e, 700), e.between(1, 12), has_depth ? e.between(1, 4) : 1};
    shape.width = e.or_bad(shape.width, "width:zero", 0);
    shape.height = e.or_bad(shape.height, "height:zero", 0);
    shape.depth = has_depth ? e.or_bad(shape.depth, "depth:zero", 0) : 1;
    shape.width = e.or_bad(shape.width, "width:largest", SIZE_MAX);
    shape.height = e.or_bad(shape.height, "height:huge", size_t(1) << 40);
    shape.height = e.or_bad(shape.height, "height:overflowing", (size_t(1) << 56) + 1);
    return shape;
}

ACTION(allocate_rows, 20) {
    const hipExtent shape = some_shape(e, false);
    void* memory = kUnset;
    size_t pitch = kUntouched;
    void** result = e.or_null(&memory, "result");
    size_t* pitch_result = e.or_null(&pitch, "pitch");
    const Outcome outcome = e.one_in(2) ? CALL(hipMallocPitch, result, pitch_result, shape.width, shape.height)
                                        : CALL(hipMemAllocPitch, result, pitch_result, shape.width, shape.height,
                                               e.choice<unsigned>("element", {4, 8, 16}));
    receive(e, outcome.out("pitch", pitch), memory, pitch * shape.height, kDevice);
}

ACTION(allocate_slices, 10) {
    const hipExtent shape = some_shape(e, true);
    hipPitchedPtr memory{kUnset, kUntouched, kUntouched, kUntouched};
    const Outcome outcome = CALL(hipMalloc3D, e.or_null(&memory, "result"), shape);
    outcome.out("pitch", memory.pitch).out("xsize", memory.xsize).out("ysize", memory.ysize);
    receive(e, outcome, memory.ptr, memory.pitch * shape.height * shape.depth, kDevice);
}

unsigned host_flags(Episode& e) {
    if (e.fault("flags:unknown")) {
        return e.one_of({0x8u, 0x100u, 0x1000000u});
    }
    if (e.fault("flags:contradictory")) {
        return hipHostMallocCoherent | hipHostMallocNonCoherent;
    }
    if (e.one_in(4)) {
        e.tag("flags:default");
        return hipHostMallocDefault;
    }
    const unsigned uncached = 0x10000000;
    const unsigned upper =
        e.one_of<unsigned>({0, 0, 0, hipHostMallocCoherent, hipHostMallocNonCoherent, hipHostMallocNumaUser, uncached});
    e.tag(upper ? "flags:upper" : "flags:lower");
    return upper | e.below(8);
}

ACTION(allocate_pinned, 40) {
    const size_t size = allocation_size(e);
    void* memory = kUnset;
    void** result = e.or_null(&memory, "result");
    using Plain = hipError_t(void**, size_t);
    using WithFlags = hipError_t(void**, size_t, unsigned);
    const Outcome outcome = [&] {
        switch (e.below(4)) {
        case 0: return CALL_SYMBOL("hipHostMalloc", WithFlags, result, size, host_flags(e));
        case 1: return CALL_SYMBOL("hipHostAlloc", WithFlags, result, size, host_flags(e));
        case 2: return CALL_SYMBOL("hipMallocHost", Plain, result, size);
        default: return CALL_SYMBOL("hipMemAllocHost", Plain, result, size);
        }
    }();
    if (outcome && memory) {
        hipPointerAttribute_t attributes{};
        SETUP(hipPointerGetAttributes(&attributes, memory));
        outcome.out("on-host", attributes.hostPointer != nullptr).out("flags", attributes.allocationFlags);
        // One that HIP 5 has put on the device, or whose flags it has lost, would mislead later calls.
        if (!HIP_SINCE(6, 0)) {
            SETUP(hipFree(memory));
            return;
        }
    }
    receive(e, outcome, memory, size, kPinned);
}

ACTION(allocate_managed, 10) {
    const size_t size = allocation_size(e);
    unsigned flags = e.choice<unsigned>("flags", {hipMemAttachGlobal, hipMemAttachHost});
    flags = e.or_bad(flags, "flags:single", hipMemAttachSingle);
    flags = e.or_bad(flags, "flags:none", 0);
    void* memory = kUnset;
    receive(e, CALL(hipMallocManaged, e.or_null(&memory, "result"), size, flags), memory, size, kManaged);
}

// Frees memory of the action's own, since graphs and textures may hold on to the episode's.
ACTION(free, 30) {
    void* own;
    const size_t size = e.between(2, kBufferSize);
    switch (e.below(4)) {
    case 0: e.tag("ptr:pinned"), SETUP(hipHostMalloc(&own, size, 0)); break;
    case 1: e.tag("ptr:managed"), SETUP(hipMallocManaged(&own, size, hipMemAttachGlobal)); break;
    default: {
        const OnDevice owner(e, e.below(2));
        e.tag("ptr:device"), SETUP(hipMalloc(&own, size));
    }
    }
    char* memory = static_cast<char*>(own);
    if (e.fault("ptr:interior")) {
        memory += e.between(1, size - 1);
    } else if (e.fault("ptr:not-allocated")) {
        memory = e.buffer(kPageable | kRegistered, "other").base;
    } else {
        memory = or_bad_pointer(e, memory, "ptr");
    }
    const char* name = e.one_of({"hipFree", "hipHostFree", "hipFreeHost"});
    if (!CALL_SYMBOL(name, hipError_t(void*), memory) || memory != own) {
        SETUP(hipFree(own));
    }
    size_t found;
    e.tag("ptr:freed");
    CALL(hipMemPtrGetInfo, own, &found);
}

char* new_pages(Episode& e, size_t size) {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    e.defer([=] { munmap(pages, size); });
    e.name("pages", pages, size);
    return static_cast<char*>(pages);
}

ACTION(register_and_unregister, 20) {
    char* const pages = new_pages(e, 2 * kBufferSize);
    char* start = pages + (e.one_in(2) ? 0 : e.below(kBufferSize));
    size_t size = e.between(2, kBufferSize);
    unsigned flags = e.below(16);
    if (e.fault("ptr:overlaps-registered")) {
        start = e.buffer(kRegistered).base + 1;
    } else if (e.fault("ptr:allocated")) {
        start = e.buffer(kDevice | kPinned, "other").base;
    }
    size = e.or_bad(size, "size:zero", 0);
    flags = e.or_bad(flags, "flags:unknown", 0x100);
    flags = e.or_bad(flags, "flags:uncached", 0x80000000);
    if (!CALL(hipHostRegister, e.or_null(start, "ptr"), size, flags)) {
        return;
    }
    hipPointerAttribute_t attributes{};
    CALL(hipPointerGetAttributes, &attributes, start + size - 1)
        .out("host", attributes.hostPointer)
        .out("flags", attributes.allocationFlags);

    char* other = e.or_bad(start, "ptr:interior", start + 1);
    if (e.fault("ptr:not-registered")) {
        other = e.buffer(kDevice | kPinned | kManaged | kPageable, "other").base;
    }
    other = or_bad_pointer(e, other, "ptr");
    if (!CALL(hipHostUnregister, other) || other != start) {
        SETUP(hipHostUnregister(start));
    }
}

ACTION(register_again, 2) {
    const Buffer buffer = e.buffer(kRegistered, "ptr");
    CALL(hipHostRegister, buffer.base, e.one_of({buffer.size, size_t(1)}), 0u);
}

ACTION(memory_info, 10) {
    const OnDevice device(e, e.below(2));
    size_t free = 0, total = 0;
    CALL(hipMemGetInfo, e.or_null(&free, "free"), e.or_null(&total, "total"))
        .out("total", total)
        .out("is-mostly-free", free > total / 2);
}

} // namespace
