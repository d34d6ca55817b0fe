// What the tests of loading code share.
#pragma once

#include <link.h>

#include "../runtime/common.h"

using Launcher = void (*)(unsigned*);

// One for each copy of fixtures/unit.hip. A launch stores how often that copy has run on its device.
inline std::vector<Launcher>& units() {
    static std::vector<Launcher> all;
    return all;
}

extern "C" [[gnu::used]] inline void add_unit(Launcher launch) { units().push_back(launch); }

// From the list that ROCr keeps for debuggers.
inline unsigned loaded_code_objects() {
    void* rocr = dlopen("libhsa-runtime64.so.1", RTLD_NOW | RTLD_NOLOAD);
    const auto* list = static_cast<r_debug*>(rocr ? dlsym(rocr, "_amdgpu_r_debug") : nullptr);
    REQUIRE(list);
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

inline void* open_library(const char* name) {
    void* library = dlopen(built_file(name).c_str(), RTLD_NOW);
    if (!library) {
        stop(__FILE__, __LINE__, dlerror());
    }
    return library;
}

// The outcome of a launch of the kernel in fixtures/plugin.hip.
inline hipError_t launch_plugin(void* plugin, unsigned* cell) {
    return reinterpret_cast<hipError_t (*)(unsigned*, unsigned)>(dlsym(plugin, "plugin_store"))(cell, 7);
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

// Runs `body` in a child with these settings, and gives what that wrote to stderr.
inline std::string errors_of(std::vector<std::string> settings, const std::function<void()>& body) {
    if (setting_or("TEST_IS_CHILD", 0)) {
        body();
        std::exit(has_failed());
    }
    settings.push_back("TEST_IS_CHILD=1");
    const Child child = run_child(current_case(), settings);
    CHECK_EXIT(child, 0);
    return child.errors;
}
