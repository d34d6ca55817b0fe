// One thread's chain of work. Each link mixes a random number into a cell on the GPU, and the host
// does the same, so work that is lost, repeated or out of order leaves another value there.
#pragma once

#include <mutex>
#include <shared_mutex>

#include "calls.h"

// Held shared by each capture, since HIP forbids waiting for a whole device during one.
inline std::shared_mutex capturing;

inline void synchronize_device() {
    const std::lock_guard no_capture(capturing);
    CALL(hipDeviceSynchronize());
}

inline hipStream_t new_stream(unsigned flags = hipStreamNonBlocking) {
    hipStream_t stream;
    CALL(hipStreamCreateWithFlags(&stream, flags));
    return stream;
}

inline hipEvent_t new_event(unsigned flags = hipEventDisableTiming) {
    hipEvent_t event;
    CALL(hipEventCreateWithFlags(&event, flags));
    return event;
}

// Has `later` wait for the work so far of `earlier`, which is a stream of the current device.
inline void order(hipStream_t earlier, hipStream_t later, unsigned flags = hipEventDisableTiming) {
    const hipEvent_t event = new_event(flags);
    CALL(hipEventRecord(event, earlier));
    CALL(hipStreamWaitEvent(later, event, 0));
    CALL(hipEventDestroy(event));
}

inline void copy_word(unsigned* to, const unsigned* from, hipStream_t stream) {
    CALL(hipMemcpyAsync(to, from, sizeof *to, hipMemcpyDefault, stream));
}

struct Lane {
    const int device;
    Random random;
    hipStream_t stream;
    // In device memory: the state of the chain, and a word that any step may use.
    unsigned *cell, *spare;
    // In coherent host memory, for any step to use.
    unsigned* pinned;
    // What the cell holds once the stream is idle.
    unsigned expected = 0;

    Lane(int device, uint64_t seed) : device(device), random(seed) {
        CALL(hipSetDevice(device));
        stream = new_stream(random.below(2) ? hipStreamDefault : hipStreamNonBlocking);
        CALL(hipMalloc(&cell, sizeof *cell));
        CALL(hipMalloc(&spare, sizeof *spare));
        CALL(hipHostMalloc(&pinned, sizeof *pinned, hipHostMallocCoherent));
        CALL(hipMemsetAsync(cell, 0, sizeof *cell, stream));
    }
    Lane(const Lane&) = delete;

    ~Lane() {
        verify();
        CALL(hipHostFree(pinned));
        CALL(hipFree(spare));
        CALL(hipFree(cell));
        CALL(hipStreamDestroy(stream));
    }

    // Adds a link on the host's side, and gives the number that the GPU has to mix in.
    unsigned link(unsigned value) { return expected = mixed(expected, value), value; }
    unsigned link() { return link(random.next()); }

    void mix(hipStream_t on, unsigned* state) {
        const unsigned value = link();
        CALL(launch(on, mix_in, state, value));
    }

    // Adds a link while the state is in `memory`.
    void mix_in_memory(void* memory) {
        unsigned* state = static_cast<unsigned*>(memory);
        copy_word(state, cell, stream);
        mix(stream, state);
        copy_word(cell, state, stream);
    }

    // Adds a link on another stream of the device.
    void mix_on_stream(hipStream_t other, unsigned event_flags = hipEventDisableTiming) {
        order(stream, other, event_flags);
        mix(other, cell);
        order(other, stream, event_flags);
    }

    void verify() {
        copy_word(pinned, cell, stream);
        CALL(hipStreamSynchronize(stream));
        CALL(hipStreamQuery(stream));
        CHECK_EQ(*pinned, expected);
        REQUIRE(!has_failed());
    }
};

// Something that a lane can do next, and how often it does beside the others.
struct Step {
    const char* name;
    void (*take)(Lane&);
    unsigned weight;
};

#define STEP(function, weight) Step{#function, function, weight}
