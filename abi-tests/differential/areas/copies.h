// The two ends of a copy.
#pragma once

#include "memory.h"

// The most that one end spans, so that two fit into a buffer side by side.
constexpr size_t kEndSize = kBufferSize / 2;

inline bool is_on_device(const Buffer& buffer) { return buffer.kind & (kDevice | kOtherDevice); }

inline bool is_remote(const Buffer& buffer) { return buffer.size < kBufferSize; }

// Waits for the devices that may be at work, and compares `target`.
inline void compare_written(Episode& e, const Outcome& outcome, const Buffer& target, const Buffer& source) {
    if (outcome && (is_remote(target) || is_remote(source))) {
        e.settle();
        const OnDevice waited_for(e, 1);
    }
    outcome.wrote(target.base);
}

struct Ends {
    Buffer target, source;
    // Each has kEndSize bytes of its own.
    char *to, *from;

    explicit Ends(Episode& e, unsigned target_kinds = kAnyMemory, unsigned source_kinds = kAnyMemory)
        : target(any_buffer(e, "dst", target_kinds)),
          // Device 1 has no room for both.
          source(is_remote(target) ? local_buffer(e, "src", source_kinds) : any_buffer(e, "src", source_kinds)) {
        const bool target_is_first = e.one_in(2);
        to = target.base + (target_is_first ? 0 : target.size - kEndSize);
        from = source.base + (target_is_first ? source.size - kEndSize : 0);
    }

    // The true direction, the default one, another ("kind:wrong"), or "kind:unknown".
    hipMemcpyKind kind(Episode& e) const {
        if (e.fault("kind:unknown")) {
            return hipMemcpyKind(e.one_of({5, 1023, -1}));
        }
        const int direction = is_on_device(target) + 2 * is_on_device(source);
        if (e.fault("kind:wrong")) {
            const int wrong = (direction + e.between(1, 3)) % 4;
            tag_claims(e, hipMemcpyKind(wrong));
            return hipMemcpyKind(wrong);
        }
#if HIP_SINCE(6, 1)
        if (direction == hipMemcpyDeviceToDevice && e.one_in(4)) {
            e.tag("kind:no-compute-units");
            return hipMemcpyDeviceToDeviceNoCU;
        }
#endif
        if (e.one_in(3)) {
            e.tag("kind:default");
            return hipMemcpyDefault;
        }
        return hipMemcpyKind(direction);
    }

    // Notes a direction that calls pageable memory device memory.
    void tag_claims(Episode& e, hipMemcpyKind kind) const {
        if (((kind & 1) && target.kind == kPageable) || ((kind & 2) && source.kind == kPageable)) {
            e.tag("kind:calls-pageable-device");
        }
    }

    void compare(Episode& e, const Outcome& outcome) const { compare_written(e, outcome, target, source); }
};
