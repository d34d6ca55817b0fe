// Steps with modules, graphs, and kernels that need more than a queue.
#pragma once

#include "lane.h"

namespace steps {

__global__ void mix_in_word(unsigned* state, const unsigned* value) { *state = mixed(*state, *value); }

__global__ void mix_in_through_scratch(unsigned* state, unsigned value) {
    volatile unsigned words[64];
    words[value % 64] = value;
    *state = mixed(*state, words[value % 64]);
}

// The format prints nothing, but the host has to answer.
__global__ void mix_in_after_printing(unsigned* state, unsigned value) {
    printf("%.0d", 0);
    *state = mixed(*state, value);
}

template <void (*Kernel)(unsigned*, unsigned)> void kernel(Lane& lane) {
    const unsigned value = lane.link();
    CALL(launch(lane.stream, Kernel, lane.cell, value));
}

inline void cooperative_launch(Lane& lane) {
    unsigned value = lane.link();
    void* arguments[] = {&lane.cell, &value};
    CALL(hipLaunchCooperativeKernel(reinterpret_cast<const void*>(mix_in), 1, 1, arguments, 0, lane.stream));
}

inline hipModule_t new_module() {
    static const std::string image = read_file(built_file("module.elf"));
    hipModule_t module;
    CALL(hipModuleLoadData(&module, image.data()));
    return module;
}

// Launches the module's `ramp`, and adds a link with its result if that works.
inline hipError_t mix_in_ramp(Lane& lane, hipFunction_t ramp) {
    constexpr unsigned kBias = 1000;
    char scale = 0;
    short offset = lane.random.below(1000);
    void* arguments[] = {&scale, &lane.spare, &offset};
    const hipError_t code = hipModuleLaunchKernel(ramp, 1, 1, 1, 1, 1, 1, sizeof(unsigned), lane.stream, arguments, nullptr);
    if (code == hipSuccess) {
        lane.link(kBias + offset);
        CALL(launch(lane.stream, mix_in_word, lane.cell, lane.spare));
    }
    return code;
}

inline void module_unloaded_at_work(Lane& lane) {
    const hipModule_t module = new_module();
    hipFunction_t ramp;
    CALL(hipModuleGetFunction(&ramp, module, "ramp"));
    CALL(mix_in_ramp(lane, ramp));
    CALL(hipModuleUnload(module));
}

// Gives the graph of what `enqueue` does to a stream.
inline hipGraph_t capture(const std::function<void(hipStream_t)>& enqueue) {
    const std::shared_lock open(capturing);
    const hipStream_t stream = new_stream();
    hipGraph_t graph;
    CALL(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    enqueue(stream);
    CALL(hipStreamEndCapture(stream, &graph));
    CALL(hipStreamDestroy(stream));
    return graph;
}

inline hipGraphExec_t instantiate(hipGraph_t graph) {
    hipGraphExec_t executable;
    CALL(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}

inline void graph_updated_at_work(Lane& lane) {
    const auto next_links = [&] {
        return capture([&](hipStream_t stream) {
            const hipStream_t branch = new_stream();
            lane.mix(stream, lane.cell);
            order(stream, branch);
            lane.mix(branch, lane.cell);
            order(branch, stream);
            CALL(hipStreamDestroy(branch));
        });
    };
    const hipGraph_t first = next_links(), second = next_links();
    const hipGraphExec_t executable = instantiate(first);
    hipGraphNode_t culprit;
    hipGraphExecUpdateResult result;
    CALL(hipGraphLaunch(executable, lane.stream));
    CALL(hipGraphExecUpdate(executable, second, &culprit, &result));
    CALL(hipGraphLaunch(executable, lane.stream));
    CALL(hipGraphExecDestroy(executable));
    CALL(hipGraphDestroy(first));
    CALL(hipGraphDestroy(second));
}

inline void graph_that_allocates(Lane& lane) {
    const hipGraph_t graph = capture([&](hipStream_t stream) {
        unsigned* state;
        CALL(hipMallocAsync(reinterpret_cast<void**>(&state), sizeof *state, stream));
        copy_word(state, lane.cell, stream);
        lane.mix(stream, state);
        copy_word(lane.cell, state, stream);
        CALL(hipFreeAsync(state, stream));
    });
    const hipGraphExec_t executable = instantiate(graph);
    CALL(hipGraphDestroy(graph));
    CALL(hipGraphLaunch(executable, lane.stream));
    CALL(hipGraphExecDestroy(executable));
}

} // namespace steps
