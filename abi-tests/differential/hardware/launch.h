// A drawn launch of a probe, valid or not.
#pragma once

#include "dispatches.h"
#include "probes.h"

struct Launch {
    enum Form { kPlain = 0, kOfModule = 1, kCooperative = 2, kByBuffer = 4, kValid = 8 };

    // `form` is a set of those, which decides the faults that it may have.
    Launch(Episode& e, unsigned form) : Launch(e, form, draw_probe(e), kDevice | kPinned) {}
    // The probe writes to one of these kinds of memory.
    Launch(Episode& e, unsigned form, const Probe& probe, unsigned memory);
    Launch(const Launch&) = delete;

    // Compares what the launch did, if the call succeeded.
    void finish(const Outcome& outcome);

    Episode& e;
    const void* stub;
    hipFunction_t function;
    dim3 grid, block;
    unsigned shared = 0;
    // For a call that has both, one of the two is null.
    void **pointers = nullptr, **extra = nullptr;
    ProbeArguments values{};
    bool has_arguments;

  private:
    void draw_size(unsigned form, bool is_bounded);
    void spoil(const std::string& fault);

    size_t size_ = sizeof values;
    void* pointers_[5] = {&values.data, &values.small, &values.real, &values.odd, &values.value};
    void* extra_[5] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &values, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size_,
                       HIP_LAUNCH_PARAM_END};
};
