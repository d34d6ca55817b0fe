// The kernels of probes.hip, in each version of code object, for the GPU of this run.
#pragma once

#include "episode.h"

struct Probe {
    // For the calls that take a host stub, and for those that take a module's function.
    const void* stub;
    hipFunction_t function;
    bool is_bounded, has_arguments;
};

// The arguments of a probe, at their offsets. It writes kProbeBytes at `data`.
struct ProbeArguments {
    void* data;
    char small;
    double real;
    short odd[3];
    unsigned value;
};

constexpr size_t kProbeBytes = 20;

// A kernel on device 0, with the tags "kernel:NAME" and "code:vN". In a capture it may skip the action.
Probe draw_probe(Episode& e);

// The same kernel on another device.
Probe probe_on(Episode& e, int device, Probe probe);

// An argument in a kernel's metadata.
struct KernelArgument {
    size_t offset, size;
    std::string kind;
};

// Those of the probe with that symbol, or null if it is no probe.
const std::vector<KernelArgument>* arguments_of(const std::string& kernel);

// Tags the next call "gpu:NAME", and "gpu:apu" if it is one.
void tag_gpu(Episode& e);

// Whether the software GPU executes code in this run.
bool kernels_run();
