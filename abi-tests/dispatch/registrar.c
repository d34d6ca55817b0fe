// Stands for rocprofiler-register: it passes HIP's tables on to the profiler in the process.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

enum { SUCCESS, NO_TOOLS, BAD_TABLE_COUNT = 3, BAD_ADDRESS = 5 };

const int test_is_mock_registrar = 1;

int rocprofiler_register_library_api_table(const char* name, uint32_t (*version_function)(void), uint32_t version,
                                           void** tables, uint64_t count, uint64_t* id) {
    int (*profiler)(const char*, uint64_t, uint64_t, void**, uint64_t) = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
    Dl_info home;
    if (!profiler || strncmp(name, "hip", 3) != 0) {
        return NO_TOOLS;
    }
    if (count != 1) {
        return BAD_TABLE_COUNT;
    }
    if (!dladdr(version_function, &home) || !strstr(home.dli_fname, "libamdhip64") || version_function() != version) {
        return BAD_ADDRESS;
    }
    *id = 0;
    return profiler(name, version, 0, tables, count);
}

// AMD's builds of ROCr import this.
const char* rocprofiler_register_error_string(int status) { return status == SUCCESS ? "success" : "failure"; }
