// What the cases of `rosehip check` share. expect.py says how they mark their bugs.
#pragma once

#include "gpu.h"

// Whether the case is to leave out its bug.
inline bool fixed() { return setting_or("TEST_FIXED", 0) != 0; }

constexpr unsigned kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);

// A stream that does not take turns with the null stream, unless the flags say so.
class Stream {
  public:
    explicit Stream(unsigned flags = hipStreamNonBlocking) { HIP(hipStreamCreateWithFlags(&stream_, flags)); }
    Stream(const Stream&) = delete;
    ~Stream() { HIP(hipStreamDestroy(stream_)); }
    operator hipStream_t() const { return stream_; }

  private:
    hipStream_t stream_;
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
