// The test program is its own profiler: the registrar hands it HIP's tables.
#pragma once

#include <dlfcn.h>

#include <map>

#include "child.h"
#include "gpu.h"

struct Offer {
    void* table;
    uint64_t version;
    int times;
};

inline std::map<std::string, Offer> offers;
// Runs while a table is being offered.
inline std::function<void(const std::string& name, void* table)> on_offer;

extern "C" [[gnu::used]] inline int rocprofiler_set_api_table(const char* name, uint64_t version, uint64_t, void** tables,
                                                              uint64_t) {
    if (std::string(name) != "hsa") {
        offers[name] = {tables[0], version, offers[name].times + 1};
        if (on_offer) {
            on_offer(name, tables[0]);
        }
    }
    return 0;
}

constexpr const char* kRegistrar = "librocprofiler-register.so.0";

// A setting that puts `entry` first in one of the loader's lists.
inline std::string with_first(const char* variable, const std::string& entry) {
    const char* rest = std::getenv(variable);
    return format("%s=%s%s%s", variable, entry.c_str(), rest ? ":" : "", rest ? rest : "");
}

// The setting that installs the registrar: registrar.c, or the one in the folder TEST_REGISTRAR.
inline std::string registrar_on_path() {
    const char* folder = std::getenv("TEST_REGISTRAR");
    return with_first("LD_LIBRARY_PATH", folder ? folder : built_file("registrar"));
}

// Runs `body` with the registrar in the process, as where ROCr brings it.
inline void with_registrar(const std::function<void()>& body) {
    in_child_with({registrar_on_path(), with_first("LD_PRELOAD", kRegistrar)}, body);
}

inline bool is_registrar_loaded() { return dlopen(kRegistrar, RTLD_NOW | RTLD_NOLOAD); }
