// Programs that are compiled at run time, and a launch that checks what they compute.
#pragma once

#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include "child.h"
#include "gpu.h"
#include "hiprtc-settings.h"

// Ends the test unless the call succeeds.
#define RTC(call) REQUIRE((call) == HIPRTC_SUCCESS)
#define CHECK_RTC(call, code) CHECK_EQ(int(call), int(HIPRTC_ERROR_##code))

#if HIP_VERSION < 50300000
// Later releases of HIP 5 have these, under the same soname.
#define LATER(name, ...) exported<hiprtcResult(__VA_ARGS__)>(#name)
using hiprtcLinkState = void*;
using hiprtcJIT_option = int;
using hiprtcJITInputType = int;
enum {
    HIPRTC_ERROR_LINKING = 100,
    HIPRTC_JIT_ERROR_LOG_BUFFER = 5,
    HIPRTC_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    HIPRTC_JIT_INPUT_PTX = 1,
    HIPRTC_JIT_INPUT_LLVM_BITCODE = 100,
    HIPRTC_JIT_INPUT_LLVM_BUNDLED_BITCODE,
    HIPRTC_JIT_INPUT_LLVM_ARCHIVES_OF_BUNDLED_BITCODE,
};
#define hiprtcGetBitcodeSize LATER(hiprtcGetBitcodeSize, hiprtcProgram, size_t*)
#define hiprtcGetBitcode LATER(hiprtcGetBitcode, hiprtcProgram, char*)
#define hiprtcLinkCreate LATER(hiprtcLinkCreate, unsigned, int*, void**, void**)
#define hiprtcLinkAddData LATER(hiprtcLinkAddData, void*, int, void*, size_t, const char*, unsigned, int*, void**)
#define hiprtcLinkAddFile LATER(hiprtcLinkAddFile, void*, int, const char*, unsigned, int*, void**)
#define hiprtcLinkComplete LATER(hiprtcLinkComplete, void*, void**, size_t*)
#define hiprtcLinkDestroy LATER(hiprtcLinkDestroy, void*)
#endif

using Texts = std::vector<const char*>;

class Program {
  public:
    explicit Program(const std::string& source, const char* name = "test.cu", Texts headers = {},
                     Texts header_names = {}) {
        RTC(hiprtcCreateProgram(&handle_, source.c_str(), name, headers.size(), headers.data(),
                                header_names.data()));
    }
    Program(const Program&) = delete;
    ~Program() { CHECK_EQ(hiprtcDestroyProgram(&handle_), HIPRTC_SUCCESS); }

    operator hiprtcProgram() const { return handle_; }

    hiprtcResult try_compile(Texts options = {}) {
        return hiprtcCompileProgram(handle_, options.size(), options.data());
    }
    Program& compile(const Texts& options = {}) {
        if (try_compile(options) != HIPRTC_SUCCESS) {
            stop(__FILE__, __LINE__, "the compilation failed:\n" + log());
        }
        return *this;
    }

    std::string log() const { return result(hiprtcGetProgramLogSize, hiprtcGetProgramLog).c_str(); }
    std::string code() const { return result(hiprtcGetCodeSize, hiprtcGetCode); }
    std::string bitcode() const { return result(hiprtcGetBitcodeSize, hiprtcGetBitcode); }

    std::string lowered(const char* expression) const {
        const char* name = nullptr;
        RTC(hiprtcGetLoweredName(handle_, expression, &name));
        return name;
    }

  private:
    template <class GetSize, class Get> std::string result(GetSize get_size, Get get) const {
        size_t size = 0;
        RTC(get_size(handle_, &size));
        std::string bytes(size + 1, '#');
        RTC(get(handle_, bytes.data()));
        CHECK_EQ(bytes.back(), '#');
        bytes.pop_back();
        return bytes;
    }

    hiprtcProgram handle_ = nullptr;
};

class Module {
  public:
    explicit Module(const std::string& code) { HIP(hipModuleLoadData(&handle_, code.data())); }
    Module(const Module&) = delete;
    ~Module() { CHECK_CODE(hipModuleUnload(handle_), hipSuccess); }

    operator hipModule_t() const { return handle_; }

    // Checks that each thread of `kernel(int*)` turns its index into that times `factor`.
    void check_multiplies(const std::string& kernel, int factor) const {
        constexpr int kThreads = 64;
        const DeviceArray<int> values(tabulate(kThreads, [](int i) { return i; }));
        int* address = values;
        void* arguments[] = {&address};
        hipFunction_t function;
        HIP(hipModuleGetFunction(&function, handle_, kernel.c_str()));
        HIP(hipModuleLaunchKernel(function, 1, 1, 1, kThreads, 1, 1, 0, nullptr, arguments, nullptr));
        CHECK_SAME(values.read(), tabulate(kThreads, [=](int i) { return i * factor; }));
    }

  private:
    hipModule_t handle_ = nullptr;
};

// The kernel `scale`, which multiplies by `factor`.
inline std::string scale_by(const std::string& factor) {
    return "extern \"C\" __global__ void scale(int* x) { x[threadIdx.x] *= " + factor + "; }\n";
}

inline bool is_mapped(const char* library) {
    return read_file("/proc/self/maps").find(library) != std::string::npos;
}
