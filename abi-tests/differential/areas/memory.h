// What the actions on memory share.
#pragma once

#include <set>

#include "on_device.h"

// More than any machine has, and far from overflowing.
constexpr size_t kHugeSize = size_t(1) << 50;

// Stands in a result that a call may leave alone.
constexpr unsigned kUntouched = 0x55555555;

// A size that is as often small as it is near `most`, and never 0.
inline size_t some_size(Episode& e, size_t most) {
    return e.between(1, e.one_in(2) && most > 64 ? 64 : most);
}

// The size of an allocation, which one time in three is large enough to serve other actions.
inline size_t allocation_size(Episode& e) {
    if (e.fault("size:zero")) {
        return 0;
    }
    if (e.fault("size:huge")) {
        return kHugeSize;
    }
    if (e.fault("size:largest")) {
        return SIZE_MAX;
    }
    return e.one_in(3) ? kBufferSize * e.between(1, 3) : some_size(e, kBufferSize - 1);
}

// Device memory that has just been freed. Allocate nothing between this and the call.
inline char* freed_memory(Episode& e) {
    void* memory;
    SETUP(hipMalloc(&memory, kBufferSize));
    SETUP(hipFree(memory));
    return static_cast<char*>(memory);
}

// `good`, or "NAME:null" or "NAME:stale".
inline char* or_bad_pointer(Episode& e, char* good, const std::string& name) {
    return e.fault(name + ":stale") ? freed_memory(e) : e.or_null(good, name);
}

// The episode's 4 KiB on device 1. They are too few for `Episode::buffer` to hand out.
inline Buffer remote_buffer(Episode& e, const std::string& name) {
    struct Remote {
        Buffer buffer{nullptr, 4096, kOtherDevice};
    };
    Buffer& buffer = e.state<Remote>().buffer;
    if (!buffer.base) {
        const OnDevice other(e, 1);
        void* memory;
        SETUP(hipMalloc(&memory, buffer.size));
        e.adopt(memory, buffer.size, buffer.kind, [memory] { (void)hipFree(memory); });
        buffer.base = static_cast<char*>(memory);
    }
    e.tag(name + ":remote");
    return buffer;
}

// The episode's buffers that hipMemMap made.
struct MappedBuffers {
    std::set<const char*> bases;
};

// As `Episode::buffer`, and tags "NAME:mapped" too.
inline Buffer local_buffer(Episode& e, const std::string& name, unsigned kinds) {
    const Buffer buffer = e.buffer(kinds, name);
    if (e.state<MappedBuffers>().bases.count(buffer.base)) {
        e.tag(name + ":mapped");
    }
    return buffer;
}

// A buffer of one of `kinds`, or now and then that of device 1.
inline Buffer any_buffer(Episode& e, const std::string& name, unsigned kinds = kAnyMemory) {
    if ((kinds & kDevice) && !e.capturing() && e.one_in(8)) {
        return remote_buffer(e, name);
    }
    return local_buffer(e, name, kinds);
}

// The start of such a buffer, or "NAME:interior".
inline char* start_or_inside(Episode& e, const Buffer& buffer, const std::string& name) {
    if (e.one_in(2)) {
        return buffer.base;
    }
    e.tag(name + ":interior");
    return buffer.base + (e.one_in(4) ? buffer.size - 1 : e.between(1, buffer.size - 1));
}

// A device as a location, or "NAME:negative", "NAME:absent", "NAME:of-no-type" or "NAME:of-unknown-type".
inline hipMemLocation some_location(Episode& e, const std::string& name = "location") {
    hipMemLocation location{hipMemLocationTypeDevice, e.device(name)};
    location.type = e.or_bad(location.type, name + ":of-no-type", hipMemLocationTypeInvalid);
    location.type = e.or_bad(location.type, name + ":of-unknown-type", hipMemLocationType(77));
    return location;
}

constexpr auto kDescriptor = hipMemHandleTypePosixFileDescriptor;

// That type of handle, or "handle-type:none" or "handle-type:windows".
inline hipMemAllocationHandleType descriptor_type(Episode& e) {
    const auto type = e.or_bad(kDescriptor, "handle-type:none", hipMemHandleTypeNone);
    return e.or_bad(type, "handle-type:windows", hipMemHandleTypeWin32);
}
