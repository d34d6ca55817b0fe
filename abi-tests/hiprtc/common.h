// Programs that are compiled at run time, and a launch that checks what they compute.
#pragma once

#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include "child.h"
#include "gpu.h"
#include "hiprtc-settings.h"
#include "later_calls.h"

// Ends the test unless the call succeeds.
#define RTC(call) REQUIRE((call) == HIPRTC_SUCCESS)
#define CHECK_RTC(call, code) CHECK_EQ(int(call), int(HIPRTC_ERROR_##code))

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
