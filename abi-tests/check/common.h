// What the cases of `rosehip check` share. expect.py says how they mark their bugs.
#pragma once

#include "streams.h"

// Whether the case is to leave out its bug.
inline bool fixed() { return setting_or("TEST_FIXED", 0) != 0; }

constexpr unsigned kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);

// A stream that does not take turns with the null stream.
struct NonBlockingStream : Stream {
    NonBlockingStream() : Stream(hipStreamNonBlocking) {}
};

// Puts the later work of one stream behind the work so far of another.
inline void follow(hipStream_t later, hipStream_t earlier) {
    hipEvent_t event;
    HIP(hipEventCreate(&event));
    HIP(hipEventRecord(event, earlier));
    HIP(hipStreamWaitEvent(later, event, 0));
    HIP(hipEventDestroy(event));
}

static __global__ void produce(int* values) { values[threadIdx.x] = threadIdx.x; }
