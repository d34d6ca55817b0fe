#include "launch.h"

Launch::Launch(Episode& e, unsigned form, const Probe& probe, unsigned memory) : e(e) {
    stub = probe.stub, function = probe.function, has_arguments = probe.has_arguments;
    Buffer buffer = e.buffer(memory);
    values.data = buffer.base + 4 * e.below(1000);
    values.small = e.below(100), values.real = e.below(1000) / 8.0, values.value = e.below(UINT32_MAX);
    for (short& part : values.odd) {
        part = e.below(30000);
    }
    if (form & kByBuffer && e.one_in(2)) {
        e.tag("arguments:buffer");
        extra = extra_;
        size_ = has_arguments || e.fault("buffer:too-long") ? size_ : 0;
    } else {
        pointers = pointers_;
    }
    draw_size(form, probe.is_bounded);
    watch_dispatches();
    if (form & kValid) {
        return;
    }
    if (e.one_in(2)) {
        spoil(e.one_fault({"function:null", "grid:empty", "grid:too-large", "block:empty", "block:too-large",
                           "shared:too-large"}));
    } else if (!kernels_run() && !(form & kCooperative) && e.one_in(4)) {
        spoil(e.one_fault({"grid:many-rows"}));
    } else if (probe.is_bounded && e.one_in(2)) {
        spoil(e.one_fault({"block:over-bounds", "shared:over-the-rest"}));
    } else if (form & kCooperative && e.one_in(2)) {
        spoil(e.one_fault({"grid:not-resident"}));
    } else if (extra && has_arguments) {
        spoil(e.one_fault({"arguments:both", "extra:malformed"}));
    } else if (has_arguments) {
        spoil(form & kOfModule ? e.one_fault({"arguments:null", "argument:null"})
                               : e.one_fault({"arguments:null", "argument:null", "function:unknown"}));
    }
}

void Launch::draw_size(unsigned form, bool is_bounded) {
    bool is_small = kernels_run() || form & kCooperative;
    unsigned threads = is_bounded ? 64 : is_small && !e.one_in(20) ? 128 : 1024;
    for (uint32_t* side : {&block.x, &block.y, &block.z}) {
        *side = e.one_in(3) ? 1 : e.one_in(2) ? 1 << e.below(32 - __builtin_clz(threads)) : e.between(1, threads);
        threads /= *side;
    }
    for (uint32_t* side : {&grid.x, &grid.y, &grid.z}) {
        *side = e.one_in(2) ? 1 : e.between(1, is_small ? 2 : side == &grid.x ? 1 << e.below(22) : 65535);
    }
    shared = e.one_in(2) ? 0 : e.below(e.one_in(4) ? 63 * 1024 : 500);
}

void Launch::spoil(const std::string& fault) {
    static const char not_a_kernel[256] = {};
    uint32_t dim3::*side = e.one_of({&dim3::x, &dim3::y, &dim3::z});
    if (fault == "function:null") {
        stub = function = nullptr;
    } else if (fault == "function:unknown") {
        stub = not_a_kernel;
    } else if (fault == "grid:empty") {
        grid.*side = 0;
    } else if (fault == "grid:too-large") {
        grid = block = dim3(1), grid.*side = 1 << 30, block.*side = 8;
    } else if (fault == "grid:many-rows") {
        grid = e.one_of({dim3(1, 65537), dim3(1, 1, 65537)});
    } else if (fault == "grid:not-resident") {
        grid = dim3(100000);
    } else if (fault == "block:empty") {
        block.*side = 0;
    } else if (fault == "block:too-large") {
        block = e.one_of({dim3(1025), dim3(32, 32, 2), dim3(1, 1, 1025)});
    } else if (fault == "block:over-bounds") {
        block = dim3(65);
    } else if (fault == "shared:too-large") {
        shared = 1 << 20;
    } else if (fault == "shared:over-the-rest") {
        int most = 0;
        SETUP(hipDeviceGetAttribute(&most, hipDeviceAttributeMaxSharedMemoryPerBlock, 0));
        shared = most;
    } else if (fault == "arguments:null") {
        pointers = nullptr;
    } else if (fault == "argument:null") {
        pointers_[e.below(5)] = nullptr;
    } else if (fault == "arguments:both") {
        pointers = pointers_;
    } else if (fault == "extra:malformed") {
        extra_[2 * e.below(2)] = (void*)9;
    }
}

void Launch::finish(const Outcome& outcome) {
    if (outcome.wrote(values.data) && !e.capturing()) {
        observe_dispatches(e);
    }
}
