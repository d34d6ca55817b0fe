// Steps with the objects that the lanes of a device share.
#pragma once

#include <optional>

#include "shared.h"
#include "steps.h"

namespace steps {

struct SharedStream : Mortal {
    const hipStream_t handle;
    explicit SharedStream(int device) : handle(new_stream(device ? hipStreamDefault : hipStreamNonBlocking)) {}
    hipError_t destroy() { return hipStreamDestroy(handle); }
};

struct SharedEvent : Mortal {
    const hipEvent_t handle = new_event(hipEventDefault);
    explicit SharedEvent(int) {}
    hipError_t destroy() { return hipEventDestroy(handle); }
};

struct SharedPool : Mortal {
    const hipMemPool_t handle;
    explicit SharedPool(int device) : handle(new_pool(device)) {}
    hipError_t destroy() { return hipMemPoolDestroy(handle); }
};

struct SharedModule : Mortal {
    const hipModule_t handle = new_module();
    explicit SharedModule(int) {}
    hipError_t destroy() { return hipModuleUnload(handle); }
};

struct SharedGraph : Mortal {
    hipGraph_t handle;
    explicit SharedGraph(int) { CALL(hipGraphCreate(&handle, 0)); }
    hipError_t destroy() { return hipGraphDestroy(handle); }
};

// Its launches have to take turns, whatever their streams, or links of its chain get lost.
struct SharedExecutable : Mortal {
    unsigned* state;
    hipGraph_t graph;
    hipGraphExec_t handle;
    std::atomic<unsigned> launches = 0;

    explicit SharedExecutable(int) {
        CALL(hipHostMalloc(&state, sizeof *state, hipHostMallocCoherent));
        *state = 0;
        graph = capture([&](hipStream_t stream) {
            CALL(launch(stream, mix_in, state, 1));
            CALL(launch(stream, mix_in, state, 2));
        });
        handle = instantiate(graph);
    }

    ~SharedExecutable() {
        unsigned expected = 0;
        for (unsigned count = launches; count > 0; --count) {
            expected = mixed(mixed(expected, 1), 2);
        }
        synchronize_device();
        CHECK_EQ(*state, expected);
        CALL(hipGraphDestroy(graph));
        CALL(hipHostFree(state));
    }

    hipError_t destroy() { return hipGraphExecDestroy(handle); }
};

// Memory that one thread fills, and another checks and frees.
struct Parcel {
    unsigned *memory, value;

    Parcel(Lane& lane) : value(lane.random.next()) {
        CALL(hipMalloc(&memory, some_size(lane)));
        CALL(launch(lane.stream, store_value, memory, value));
        CALL(hipStreamSynchronize(lane.stream));
    }

    ~Parcel() {
        unsigned found = 0;
        CALL(hipMemcpy(&found, memory, sizeof found, hipMemcpyDeviceToHost));
        CHECK_EQ(found, value);
        CALL(hipFree(memory));
    }
};

struct Commons {
    const int device;
    Slot<SharedStream> stream{device};
    Slot<SharedEvent> event{device};
    Slot<SharedPool> pool{device};
    Slot<SharedModule> module{device};
    Slot<SharedGraph> graph{device};
    Slot<SharedExecutable> executable{device};
    std::shared_ptr<Parcel> parcel;
    std::atomic<void*> last_parcel = nullptr;

    explicit Commons(int device) : device(device) {}
};

// By device.
inline std::optional<Commons> commons[2];

template <auto Member> void replace(Lane& lane) { (*commons[lane.device].*Member).replace(); }

inline void shared_stream(Lane& lane) {
    const auto stream = commons[lane.device]->stream.get();
    const hipEvent_t event = new_event();
    const unsigned value = lane.random.next();
    CALL(hipEventRecord(event, lane.stream));
    if (ATTEMPT(stream, hipStreamWaitEvent(stream->handle, event, 0)) &&
        ATTEMPT(stream, launch(stream->handle, mix_in, lane.cell, value))) {
        lane.link(value);
        std::this_thread::yield();
        if (ATTEMPT(stream, hipEventRecord(event, stream->handle))) {
            CALL(hipStreamWaitEvent(lane.stream, event, 0));
        } else {
            synchronize_device();
        }
    }
    CALL(hipEventDestroy(event));
}

inline void wait_for_shared_stream(Lane& lane) {
    const auto stream = commons[lane.random.below(2)]->stream.get();
    ATTEMPT(stream, ready_or_not(hipStreamQuery(stream->handle)));
    ATTEMPT(stream, hipStreamSynchronize(stream->handle));
}

inline void record_shared_event(Lane& lane) {
    const auto event = commons[lane.device]->event.get();
    ATTEMPT(event, hipEventRecord(event->handle, lane.stream));
}

inline void wait_for_shared_event(Lane& lane) {
    const auto event = commons[lane.random.below(2)]->event.get();
    ATTEMPT(event, hipStreamWaitEvent(lane.stream, event->handle, 0));
    ATTEMPT(event, lane.random.below(4) ? ready_or_not(hipEventQuery(event->handle)) : hipEventSynchronize(event->handle));
}

inline void shared_pool(Lane& lane) {
    const auto pool = commons[lane.device]->pool.get();
    void* memory;
    if (ATTEMPT(pool, hipMallocFromPoolAsync(&memory, some_size(lane), pool->handle, lane.stream))) {
        lane.mix_in_memory(memory);
        CALL(hipFreeAsync(memory, lane.stream));
    }
    if (lane.random.below(4) == 0) {
        ATTEMPT(pool, hipMemPoolTrimTo(pool->handle, 0));
    }
}

inline void shared_module(Lane& lane) {
    const auto module = commons[lane.device]->module.get();
    hipFunction_t ramp;
    if (ATTEMPT(module, hipModuleGetFunction(&ramp, module->handle, "ramp"))) {
        std::this_thread::yield();
        ATTEMPT(module, mix_in_ramp(lane, ramp));
    }
}

inline void shared_graph(Lane& lane) {
    const auto graph = commons[lane.device]->graph.get();
    hipGraphNode_t first, second;
    hipGraph_t clone;
    if (ATTEMPT(graph, hipGraphAddEmptyNode(&first, graph->handle, nullptr, 0)) &&
        ATTEMPT(graph, hipGraphAddEmptyNode(&second, graph->handle, &first, 1)) &&
        ATTEMPT(graph, hipGraphClone(&clone, graph->handle))) {
        hipGraphNode_t copy;
        ATTEMPT(graph, hipGraphNodeFindInClone(&copy, second, clone));
        CALL(hipGraphDestroy(clone));
        ATTEMPT(graph, hipGraphDestroyNode(first));
    }
}

inline void shared_executable(Lane& lane) {
    const auto executable = commons[lane.device]->executable.get();
    executable->launches += ATTEMPT(executable, hipGraphLaunch(executable->handle, lane.stream));
    if (lane.random.below(4) == 0) {
        hipGraphNode_t culprit;
        hipGraphExecUpdateResult result;
        ATTEMPT(executable, hipGraphExecUpdate(executable->handle, executable->graph, &culprit, &result));
    }
}

inline void swap_parcels(Lane& lane) {
    Commons& place = *commons[lane.random.below(2)];
    const auto parcel = std::make_shared<Parcel>(lane);
    place.last_parcel = parcel->memory;
    std::atomic_exchange(&place.parcel, parcel);
}

// The address may have been freed, or be in another allocation by now.
inline void look_up_parcel(Lane& lane) {
    char* address = static_cast<char*>(commons[lane.random.below(2)]->last_parcel.load());
    void* base;
    size_t size;
    std::this_thread::yield();
    if (address && hipMemGetAddressRange(&base, &size, address) == hipSuccess) {
        CHECK(size_t(address - static_cast<char*>(base)) < size);
    }
}

inline const std::vector<Step> kShared = {
    STEP(shared_stream, 16),
    STEP(wait_for_shared_stream, 3),
    STEP(replace<&Commons::stream>, 6),
    STEP(record_shared_event, 12),
    STEP(wait_for_shared_event, 12),
    STEP(replace<&Commons::event>, 6),
    STEP(shared_pool, 12),
    STEP(replace<&Commons::pool>, 3),
    STEP(shared_module, 8),
    STEP(replace<&Commons::module>, 1),
    STEP(shared_graph, 8),
    STEP(replace<&Commons::graph>, 4),
    STEP(shared_executable, 16),
    STEP(replace<&Commons::executable>, 1),
    STEP(swap_parcels, 2),
    STEP(look_up_parcel, 4),
};

} // namespace steps
