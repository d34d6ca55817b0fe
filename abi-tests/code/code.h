// What the tests of loading code share.
#pragma once

#include <link.h>

#include "../runtime/common.h"
#include "rocr.h"

using Launcher = void (*)(unsigned*);

// One for each copy of fixtures/unit.hip. A launch stores how often that copy has run on its device.
inline std::vector<Launcher>& units() {
    static std::vector<Launcher> all;
    return all;
}

extern "C" [[gnu::used]] inline void add_unit(Launcher launch) { units().push_back(launch); }

// From the list that ROCr keeps for debuggers.
inline unsigned loaded_code_objects() {
    const auto* list = symbol_in<r_debug>(loaded_library(kRocr), "_amdgpu_r_debug");
    unsigned count = 0;
    for (const link_map* entry = list->r_map; entry; entry = entry->l_next) {
        ++count;
    }
    return count;
}

// Needs no kernel of the runtime's own.
inline unsigned run_unit(size_t index) {
    const Pinned<unsigned> cell;
    units().at(index)(cell);
    HIP(hipGetLastError());
    HIP(hipDeviceSynchronize());
    return cell.load();
}

// The outcome of a launch of the kernel in fixtures/plugin.hip.
inline hipError_t launch_plugin(void* plugin, unsigned* cell) {
    return symbol_in<hipError_t(unsigned*, unsigned)>(plugin, "plugin_store")(cell, 7);
}

inline unsigned run_function(hipFunction_t function, unsigned first = 0) {
    const Pinned<unsigned> cell;
    unsigned* address = cell;
    void* arguments[] = {&address};
    *address = first;
    HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    HIP(hipDeviceSynchronize());
    return cell.load();
}

// Loads a module, runs a kernel of it, and unloads it.
inline unsigned run_from(const char* file, const char* kernel = "architecture") {
    hipModule_t module;
    hipFunction_t function;
    HIP(hipModuleLoad(&module, built_file(file).c_str()));
    HIP(hipModuleGetFunction(&function, module, kernel));
    const unsigned result = run_function(function);
    HIP(hipModuleUnload(module));
    return result;
}

inline hipError_t try_to_load(const char* file) {
    hipModule_t module;
    return hipModuleLoad(&module, built_file(file).c_str());
}

inline std::string architecture_name(int device = 0) {
    hipDeviceProp_t properties;
    HIP(hipGetDeviceProperties(&properties, device));
    return std::string(properties.gcnArchName).substr(0, std::strcspn(properties.gcnArchName, ":"));
}
