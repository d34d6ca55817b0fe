// A bench whose graph comes from a capture.
#pragma once

#include "graph_forms.h"

namespace graphs {

// A failed capture leaves AMD's streams unfit for more, so each action has its own.
inline hipStream_t new_stream(Bench& b, unsigned flags) {
    Episode& e = b.e;
    hipStream_t stream;
    SETUP(hipStreamCreateWithFlags(&stream, flags));
    e.name("stream", stream);
    b.defer([stream] { (void)hipStreamDestroy(stream); });
    return stream;
}

inline hipStreamCaptureMode draw_mode(Episode& e) {
    return e.one_of({hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed});
}

inline void observe_status(Episode& e, const char* name, hipStream_t stream) {
    hipStreamCaptureStatus status;
    SETUP(hipStreamIsCapturing(stream, &status));
    e.observe(name, status);
}

// Ends the capture if the action leaves it open.
class OpenCapture {
  public:
    OpenCapture(Bench& b, hipStream_t stream) : b_(b), stream_(stream) {}
    OpenCapture(const OpenCapture&) = delete;
    ~OpenCapture() {
        hipGraph_t graph = nullptr;
        if (stream_ && hipStreamEndCapture(stream_, &graph) == hipSuccess && graph != b_.graph) {
            (void)hipGraphDestroy(graph);
        }
    }

    // Gives whether the bench now has the captured graph.
    bool end() {
        Episode& e = b_.e;
        hipGraph_t graph = nullptr;
        b_.tag_history();
        bool ended = bool(CALL_OR_SPT(hipStreamEndCapture, std::exchange(stream_, nullptr), &graph));
        if (ended && graph != b_.graph) {
            b_.graph = b_.own(graph);
        }
        return ended;
    }

  private:
    Bench& b_;
    hipStream_t stream_;
};

} // namespace graphs
