// Streams and events that are destroyed with their scope, and captures.
#pragma once

#include <functional>

#include "gpu.h"

class Stream {
  public:
    explicit Stream(unsigned flags = hipStreamDefault) { HIP(hipStreamCreateWithFlags(&stream_, flags)); }
    Stream(const Stream&) = delete;
    ~Stream() { CHECK_CODE(hipStreamDestroy(stream_), hipSuccess); }
    operator hipStream_t() const { return stream_; }

  private:
    hipStream_t stream_ = nullptr;
};

class Event {
  public:
    explicit Event(unsigned flags = hipEventDefault) { HIP(hipEventCreateWithFlags(&event_, flags)); }
    Event(const Event&) = delete;
    ~Event() { CHECK_CODE(hipEventDestroy(event_), hipSuccess); }
    operator hipEvent_t() const { return event_; }

  private:
    hipEvent_t event_ = nullptr;
};

// The graph of what `launch` puts in `stream`.
inline hipGraphExec_t graph_of(hipStream_t stream, const std::function<void()>& launch) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    launch();
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}
