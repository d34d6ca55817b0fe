// Looking up the library's calls by name, and the two calls for profilers.
#include <dlfcn.h>

#include "gpu.h"

namespace entry_points {

CASE(profiler_calls_are_refused, abi) {
    for (const char* name : {"hipProfilerStart", "hipProfilerStop"}) {
        const auto call = reinterpret_cast<hipError_t (*)()>(dlsym(RTLD_DEFAULT, name));
        CHECK_CODE(call(), hipErrorNotSupported);
        CHECK_CODE(hipGetLastError(), hipErrorNotSupported);
    }
}

#if HIP_VERSION >= 60200000

void* exported(const char* name) {
    void* address = dlsym(RTLD_DEFAULT, name);
    REQUIRE(address);
    return address;
}

void* proc_address(const char* name, int version, uint64_t flags = 0) {
    void* address = nullptr;
    auto status = HIP_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    HIP(hipGetProcAddress(name, &address, version, flags, &status));
    CHECK_EQ(status, HIP_GET_PROC_ADDRESS_SUCCESS);
    return address;
}

CASE(by_name_and_version, sample, abi, since_6_2) {
    for (const char* name : {"hipMalloc", "hipMemcpy_spt", "__hipRegisterTexture", "hipGetDevicePropertiesR0000"}) {
        CHECK_EQ(proc_address(name, HIP_VERSION), exported(name));
    }
    for (const std::string name : {"hipGetDeviceProperties", "hipChooseDevice"}) {
        CHECK_EQ(proc_address(name.c_str(), 599), exported(name.c_str()));
        CHECK_EQ(proc_address(name.c_str(), 600), exported((name + "R0600").c_str()));
        CHECK_EQ(proc_address(name.c_str(), HIP_VERSION), exported((name + "R0600").c_str()));
    }
    int count = 0;
    HIP(reinterpret_cast<hipError_t (*)(int*)>(proc_address("hipGetDeviceCount", 600))(&count));
    CHECK(count > 0);
}

CASE(names_that_are_not_there, abi, since_6_2) {
    const char* of_the_other_abi = kAbi == 6 ? "hipGetDriverEntryPoint" : "hiprtcVersion";
    void* address = nullptr;
    for (const char* name : {"hipNothing", "hipmalloc", of_the_other_abi}) {
        auto status = HIP_GET_PROC_ADDRESS_SUCCESS;
        address = &address;
        CHECK_CODE(hipGetProcAddress(name, &address, 600, 0, &status), hipErrorInvalidValue);
        CHECK_EQ(status, HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
        CHECK(!address);
    }
    CHECK_CODE(hipGetProcAddress("", &address, 600, 0, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipGetProcAddress("hipMalloc", nullptr, 600, 0, nullptr), hipErrorInvalidValue);
}

CASE(only_hip_calls_and_per_thread_twins, abi, since_6_2) {
    CHECK_EQ(proc_address("hipMemcpy", 600, 2), exported("hipMemcpy_spt"));
    CHECK_EQ(proc_address("hipMalloc", 600, 2), exported("hipMalloc"));
    void* address = nullptr;
    CHECK_CODE(hipGetProcAddress("malloc", &address, 600, 0, nullptr), hipErrorInvalidValue);
    REQUIRE(!has_failed());
    CHECK_CODE(hipGetProcAddress(nullptr, &address, 600, 0, nullptr), hipErrorInvalidValue);
}

#endif
#if HIP_VERSION >= 70100000

CASE(driver_entry_points, abi, since_7_1) {
    for (const auto get : {hipGetDriverEntryPoint, hipGetDriverEntryPoint_spt}) {
        auto status = hipDriverEntryPointVersionNotSufficent;
        void* address = nullptr;
        const auto find = [&](const char* name, unsigned flags) {
            HIP(get(name, &address, flags, &status));
            CHECK_EQ(status, hipDriverEntryPointSuccess);
            return address;
        };
        const char* usual = get == hipGetDriverEntryPoint ? "hipMemcpy" : "hipMemcpy_spt";
        CHECK_EQ(find("hipMemcpy", hipEnableDefault), exported(usual));
        CHECK_EQ(find("hipMemcpy", hipEnableLegacyStream), exported("hipMemcpy"));
        CHECK_EQ(find("hipMemcpy", hipEnablePerThreadDefaultStream), exported("hipMemcpy_spt"));
        CHECK_EQ(find("hipMalloc", hipEnablePerThreadDefaultStream), exported("hipMalloc"));
        CHECK_CODE(get("hipMalloc", &address, 3, nullptr), hipErrorInvalidValue);
        CHECK_CODE(get("hipMalloc", nullptr, 0, nullptr), hipErrorInvalidValue);
        CHECK_CODE(get("hipNothing", &address, 0, &status), hipErrorInvalidValue);
        CHECK_EQ(status, hipDriverEntryPointSymbolNotFound);
    }
}

#endif

} // namespace entry_points
