// Modules of the code in kernels.hip.
#pragma once

#include "episode.h"
#include "kernels.h"

inline const Kind<hipModule_t> kModule{"module",
                                       [](Episode& e) {
                                           hipModule_t module;
                                           SETUP(hipModuleLoad(&module, kModuleFile));
                                           return module;
                                       },
                                       hipModuleUnload};

inline const char* draw_kernel_name(Episode& e) { return e.one_of({"add", "shape", "bounded", "nothing"}); }

// A host stub, or "function:null" or "function:unknown".
inline const void* draw_stub(Episode& e) {
    static const char not_a_kernel[256] = {};
    const void* stub = e.or_null(e.one_of({kAddKernel, kShapeKernel, kBoundedKernel, kEmptyKernel}), "function");
    return e.or_bad(stub, "function:unknown", not_a_kernel);
}

// A module's function, or "function:null" or "function:stale".
inline hipFunction_t draw_function(Episode& e) {
    hipFunction_t function;
    SETUP(hipModuleGetFunction(&function, e.pick(kModule), draw_kernel_name(e)));
    if (e.fault("function:stale")) {
        hipModule_t module = kModule.make(e);
        SETUP(hipModuleGetFunction(&function, module, "add"));
        SETUP(hipModuleUnload(module));
    }
    return e.or_null(function, "function");
}
