// The memory that the nodes of an action work on. No other area touches it, and each action begins
// with the same contents, so a difference in one replay does not spread to the next.
#pragma once

#include <atomic>
#include <cstring>

#include "episode.h"
#include "kernels.h"

namespace graphs {

enum Side { kOnDevice, kInPinned, kInPageable, kOnPeer, kSides };

// What one node may read or write.
constexpr size_t kSlot = 256;

class Operands {
  public:
    // In a chain, nodes share a few slots. Else nothing that is written is used twice.
    void reset(Episode& e, bool chained) {
        if (!buffers_[kOnDevice]) {
            allocate(e);
        }
        chained_ = chained, written_ = 0;
        for (size_t i = 0; i < sizeof host_; ++i) {
            host_[i] = char(i * 7 + i / kSlot);
        }
        for (char* buffer : buffers_) {
            SETUP(hipMemcpy(buffer, host_, kSize, hipMemcpyDefault));
            host_[0] += 1;
        }
        SETUP(hipMemcpyToSymbol(kVariable, host_, kVariableSize, 0, hipMemcpyHostToDevice));
        SETUP(hipMemcpyToSymbol(kConstant, host_ + 3, kVariableSize, 0, hipMemcpyHostToDevice));
        e.settle();
        for (auto& count : calls_) {
            count = 0;
        }
    }

    char* source(Episode& e, Side side) {
        return buffers_[side] + kSlot * (chained_ ? (written_ + 1) % kShared : e.below(kShared));
    }
    // Call it before `source`.
    char* target(Episode& e, Side side) {
        size_t slot = chained_ ? written_ = e.below(kShared) : kShared + written_++;
        if (slot >= kSize / kSlot) {
            e.skip();
        }
        return buffers_[side] + kSlot * slot;
    }
    // A word of the variable that no other node writes, unless they are chained.
    size_t variable_offset() const { return written_ * 4; }
    // The last byte of a buffer.
    char* end(Side side) const { return buffers_[side] + kSize - 1; }

    static void count_call(void* count) { ++*static_cast<std::atomic<unsigned>*>(count); }
    void* counter(Episode& e) { return &calls_[e.below(std::size(calls_))]; }

    // Waits for the device, and compares everything.
    void observe(Episode& e) {
        e.settle();
        for (int side = 0; side < kSides; ++side) {
            SETUP(hipMemcpy(host_, buffers_[side], kSize, hipMemcpyDefault));
            e.observe_bytes(kNames[side], host_, kSize);
        }
        SETUP(hipMemcpyFromSymbol(host_, kVariable, kVariableSize, 0, hipMemcpyDeviceToHost));
        e.observe_bytes("variable", host_, kVariableSize);
        e.observe("host-calls", std::to_string(calls_[0]) + '/' + std::to_string(calls_[1]));
    }

    static constexpr const char* kNames[kSides] = {"device", "pinned", "pageable", "peer"};

  private:
    static constexpr size_t kSize = 8192, kShared = 3;

    void allocate(Episode& e) {
        // Other areas expect the variables to be seeded once, and not again behind a node.
        prepare_variables(e);
        void *device, *pinned, *peer;
        // AMD's library changes a fill of rows only in pitched memory.
        size_t pitch;
        SETUP(hipMallocPitch(&device, &pitch, kSlot, kSize / kSlot));
        SETUP(hipHostMalloc(&pinned, kSize, 0));
        SETUP(hipSetDevice(1));
        SETUP(hipMalloc(&peer, kSize));
        SETUP(hipSetDevice(0));
        e.defer([=] { (void)hipFree(device), (void)hipHostFree(pinned), (void)hipFree(peer); });
        void* all[kSides] = {device, pinned, pageable_, peer};
        for (int side = 0; side < kSides; ++side) {
            e.name((std::string("graph-") + kNames[side]).c_str(), buffers_[side] = (char*)all[side], kSize);
        }
        e.name("counters", calls_, sizeof calls_);
        e.name("host-function", (void*)count_call);
        e.name("add", kAddKernel), e.name("shape", kShapeKernel), e.name("nothing", kEmptyKernel);
    }

    char* buffers_[kSides] = {};
    alignas(kSlot) char pageable_[kSize];
    char host_[kSize];
    // A callback that comes late must find its counter.
    static inline std::atomic<unsigned> calls_[2];
    size_t written_ = 0;
    bool chained_ = false;
};

} // namespace graphs
