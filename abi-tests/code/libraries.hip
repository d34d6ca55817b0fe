// hipLibrary* and the other calls for modules that came with HIP 7.
#include <unistd.h>

#include "code.h"

#if HIP_VERSION_MAJOR >= 7

constexpr hipJitOption* kNoOptions = nullptr;

static hipError_t load_library(hipLibrary_t* library, const void* image, unsigned compiler_options = 0) {
    return hipLibraryLoadData(library, image, kNoOptions, nullptr, compiler_options, nullptr, nullptr, 0);
}

static hipError_t load_library_file(hipLibrary_t* library, const std::string& path) {
    return hipLibraryLoadFromFile(library, path.c_str(), kNoOptions, nullptr, 0, nullptr, nullptr, 0);
}

static hipLibrary_t pair_library() {
    hipLibrary_t library;
    HIP(load_library_file(&library, built_file("pair.bundle")));
    return library;
}

static hipFunction_t kernel_in(hipLibrary_t library, const char* name) {
    hipKernel_t kernel;
    HIP(hipLibraryGetKernel(&kernel, library, name));
    return reinterpret_cast<hipFunction_t>(kernel);
}

CASE(kernels_are_listed_and_named, abi, since_7_2) {
    const std::string image = read_file(built_file("pair.bundle"));
    hipLibrary_t library, owner;
    HIP(load_library(&library, image.data()));
    unsigned count = 0;
    HIP(hipLibraryGetKernelCount(&count, library));
    CHECK_EQ(count, 2);
    hipKernel_t kernels[3] = {};
    HIP(hipLibraryEnumerateKernels(kernels, 1, library));
    CHECK(kernels[0] && !kernels[1]);
    HIP(hipLibraryEnumerateKernels(kernels, 3, library));
    CHECK(kernels[1] && kernels[0] != kernels[1] && !kernels[2]);
    for (const hipKernel_t kernel : {kernels[0], kernels[1]}) {
        const char* name;
        HIP(hipKernelGetName(&name, kernel));
        CHECK(kernel_in(library, name) == reinterpret_cast<hipFunction_t>(kernel));
        HIP(hipKernelGetLibrary(&owner, kernel));
        CHECK_EQ(owner, library);
    }
    CHECK_EQ(run_function(kernel_in(library, "triple"), 14), 42);
    HIP(hipLibraryUnload(library));
}

CASE(library_is_loaded_on_each_device_that_asks, abi, since_7_2) {
    in_child_with({"ROSEHIP_GPU=gfx90a,gfx1100,gfx90a"}, [] {
        hipLibrary_t library;
        HIP(load_library(&library, read_file(built_file("pair.bundle")).data()));
        CHECK_EQ(loaded_code_objects(), 0);
        for (const int device : {1, 0}) {
            HIP(hipSetDevice(device));
            CHECK_EQ(run_function(kernel_in(library, "architecture")), device ? 0x1100 : 0x90a);
        }
        CHECK_EQ(loaded_code_objects(), 2);
        HIP(hipLibraryUnload(library));
        CHECK_EQ(loaded_code_objects(), 0);
    });
}

CASE(bad_library_calls, abi, since_7_2) {
    hipLibrary_t library = pair_library(), other;
    hipKernel_t kernel;
    unsigned count;
    const char* name;
    CHECK_CODE(load_library(nullptr, "image"), hipErrorInvalidValue);
    CHECK_CODE(load_library(&other, nullptr), hipErrorInvalidValue);
    CHECK_CODE(load_library(&other, "image", 1), hipErrorInvalidValue);
    CHECK_CODE(load_library_file(&other, built_file("missing")), hipErrorInvalidValue);
    CHECK_CODE(hipLibraryGetKernel(&kernel, library, "missing"), hipErrorNotFound);
    CHECK_CODE(hipLibraryGetKernel(&kernel, library, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipLibraryGetKernel(&kernel, nullptr, "triple"), hipErrorInvalidValue);
    CHECK_CODE(hipLibraryGetKernelCount(nullptr, library), hipErrorInvalidValue);
    CHECK_CODE(hipLibraryGetKernelCount(&count, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipLibraryEnumerateKernels(nullptr, 1, library), hipErrorInvalidValue);
    CHECK_CODE(hipKernelGetName(&name, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipKernelGetLibrary(&other, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipLibraryUnload(nullptr), hipErrorInvalidHandle);
    HIP(hipLibraryUnload(library));
}

CASE(unloaded_library_is_stale, abi, since_7_2) {
    alarm(on_stock() ? 3 : 0); // AMD's library hangs
    hipLibrary_t library = pair_library(), owner;
    hipKernel_t kernel;
    const char* name;
    HIP(hipLibraryGetKernel(&kernel, library, "triple"));
    HIP(hipLibraryUnload(library));
    CHECK_CODE(hipKernelGetName(&name, kernel), hipErrorInvalidHandle);
    CHECK_CODE(hipKernelGetLibrary(&owner, kernel), hipErrorInvalidHandle);
    CHECK_CODE(hipLibraryGetKernel(&kernel, library, "triple"), hipErrorInvalidHandle);
    CHECK_CODE(hipLibraryUnload(library), hipErrorInvalidHandle);
}

CASE(module_from_a_fat_binary, abi, since_7_2) {
    const std::string image = read_file(built_file("pair.bundle"));
    hipModule_t module;
    unsigned count = 0;
    CHECK_CODE(hipModuleLoadFatBinary(&module, nullptr), hipErrorInvalidValue);
    HIP(hipModuleLoadFatBinary(&module, image.data()));
    HIP(hipModuleGetFunctionCount(&count, module));
    CHECK_EQ(count, 2);
    CHECK_CODE(hipModuleGetFunctionCount(&count, nullptr), hipErrorInvalidHandle);
    HIP(hipModuleUnload(module));
}

#endif
