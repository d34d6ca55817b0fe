// Links of bitcode by hiprtc, and the HIP library's own calls for SPIR-V.
#include "common.h"

namespace links {

const char* const kCaller = R"(
    __device__ int transform(int);
    template <int N> __global__ void scale(int* x) { x[threadIdx.x] = transform(x[threadIdx.x]) * lroundf(N); })";
const char* const kKernel = "_Z5scaleILi1EEvPi";

std::string caller() {
    Program program(kCaller);
    RTC(hiprtcAddNameExpression(program, "scale<1>"));
    CHECK_EQ(program.compile({"-fgpu-rdc"}).lowered("scale<1>"), kKernel);
    return program.bitcode();
}

struct Link {
    explicit Link(std::vector<hiprtcJIT_option> options = {}, std::vector<void*> values = {}) {
        RTC(hiprtcLinkCreate(options.size(), options.data(), values.data(), &state));
    }
    ~Link() { CHECK_EQ(hiprtcLinkDestroy(state), HIPRTC_SUCCESS); }

    void add(std::string bitcode, const char* name) {
        RTC(hiprtcLinkAddData(state, HIPRTC_JIT_INPUT_LLVM_BITCODE, bitcode.data(), bitcode.size(), name, 0,
                              nullptr, nullptr));
    }
    hiprtcResult complete() { return hiprtcLinkComplete(state, &code, &size); }
    void check_multiplies(int factor) {
        RTC(complete());
        Module(std::string(static_cast<char*>(code), size)).check_multiplies(kKernel, factor);
    }

    hiprtcLinkState state = nullptr;
    void* code = nullptr;
    size_t size = 0;
};

void check_file(hiprtcJITInputType type, const char* name) {
    Link link;
    link.add(caller(), "caller.bc");
    RTC(hiprtcLinkAddFile(link.state, type, built_file(name).c_str(), 0, nullptr, nullptr));
    link.check_multiplies(3);
}

CASE(two_programs, abi) {
    Link link;
    link.add(caller(), "caller.bc");
    link.add(Program("__device__ int transform(int x) { return 5 * x; }").compile({"-fgpu-rdc"}).bitcode(), "callee.bc");
    link.check_multiplies(5);
}

CASE(bundle_from_hipcc, abi) { check_file(HIPRTC_JIT_INPUT_LLVM_BUNDLED_BITCODE, "triple.bundle"); }

CASE(archive_of_bundles, abi) { check_file(HIPRTC_JIT_INPUT_LLVM_ARCHIVES_OF_BUNDLED_BITCODE, "triple.a"); }

CASE(failure_is_in_the_error_log, abi) {
    char log[1000] = "";
    Link link({HIPRTC_JIT_ERROR_LOG_BUFFER, HIPRTC_JIT_ERROR_LOG_BUFFER_SIZE_BYTES}, {log, (void*)sizeof log});
    const std::string bitcode = caller();
    link.add(bitcode, "caller.bc");
    CHECK_RTC(link.complete(), LINKING);
    CHECK(kAbi == 7 || std::string(log).find("transform") != std::string::npos);

    Link truncated;
    truncated.add(bitcode.substr(0, bitcode.size() / 8 * 4), "half.bc");
    CHECK_RTC(truncated.complete(), LINKING);
}

CASE(bad_inputs, abi) {
    char text[] = "no bitcode";
    size_t size = 0;
    CHECK_RTC(hiprtcGetBitcodeSize(Program(text), &size), INVALID_PROGRAM);
    CHECK_RTC(hiprtcLinkCreate(0, nullptr, nullptr, nullptr), INVALID_INPUT);
    const hiprtcLinkState stale = Link().state;
    CHECK_RTC(hiprtcLinkDestroy(stale), INVALID_INPUT);

    Link link;
    const auto add = [&](hiprtcJITInputType type, size_t size) {
        return hiprtcLinkAddData(link.state, type, text, size, "a", 0, nullptr, nullptr);
    };
    CHECK_RTC(add(HIPRTC_JIT_INPUT_PTX, sizeof text), INVALID_INPUT);
    CHECK_RTC(add(HIPRTC_JIT_INPUT_LLVM_BITCODE, 0), INVALID_INPUT);
    CHECK_RTC(hiprtcLinkAddFile(link.state, HIPRTC_JIT_INPUT_LLVM_BITCODE, "/dev/null/a", 0, nullptr, nullptr),
              PROGRAM_CREATION_FAILURE);
    RTC(add(HIPRTC_JIT_INPUT_LLVM_BITCODE, sizeof text));
    CHECK_RTC(hiprtcLinkComplete(link.state, nullptr, &size), INVALID_INPUT);
    CHECK_RTC(link.complete(), LINKING);
}

#if HIP_VERSION >= 60400000

CASE(hip_takes_only_spirv, abi, since_6_4) {
    hipLinkState_t state = nullptr;
    HIP(hipLinkCreate(0, nullptr, nullptr, &state));
    char text[] = "no SPIR-V";
    const auto add = [&](hipJitInputType type, size_t size) {
        return hipLinkAddData(state, type, text, size, "a", 0, nullptr, nullptr);
    };
    const auto add_file = [&](hipJitInputType type) {
        return hipLinkAddFile(state, type, "/dev/null/a", 0, nullptr, nullptr);
    };
    for (const auto type : {hipJitInputPtx, hipJitInputLLVMBitcode, hipJitInputLLVMBundledBitcode}) {
        CHECK_CODE(add(type, sizeof text), hipErrorInvalidValue);
        CHECK_CODE(add_file(type), hipErrorInvalidValue);
    }
    CHECK_CODE(add(hipJitInputType(104), sizeof text), hipErrorInvalidConfiguration);
    CHECK_CODE(add(hipJitInputSpirv, 0), hipErrorInvalidImage);
    CHECK_CODE(add_file(hipJitInputSpirv), hipErrorInvalidConfiguration);
    HIP(add(hipJitInputSpirv, sizeof text));
    void* code = nullptr;
    size_t size = 0;
    CHECK_CODE(hipLinkComplete(state, &code, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipLinkComplete(state, &code, &size), hipErrorInvalidConfiguration);

    HIP(hipLinkDestroy(state));
    CHECK_CODE(add(hipJitInputSpirv, sizeof text), hipErrorInvalidHandle);
    CHECK_CODE(add_file(hipJitInputSpirv), hipErrorInvalidValue);
    CHECK_CODE(hipLinkComplete(state, &code, &size), hipErrorInvalidValue);
    CHECK_CODE(hipLinkDestroy(state), hipErrorInvalidValue);
    state = nullptr;
    CHECK_CODE(add_file(hipJitInputSpirv), hipErrorInvalidHandle);
}

CASE(hip_options, abi, since_6_4) {
    hipLinkState_t state = nullptr;
    hipJitOption options[] = {hipJitOptionIRtoISAOptExt, hipJitOptionIRtoISAOptCountExt, hipJitOptionOptimizationLevel};
    const char* flag = "-O1";
    void* values[] = {nullptr, (void*)1, (void*)2};
    CHECK_CODE(hipLinkCreate(0, nullptr, nullptr, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipLinkCreate(2, options, nullptr, &state), hipErrorInvalidValue);
    CHECK_CODE(hipLinkCreate(2, options, values, &state), hipErrorInvalidConfiguration);
    values[0] = &flag;
    CHECK_CODE(hipLinkCreate(3, options, values, &state), kAbi == 6 ? hipSuccess : hipErrorInvalidValue);

    // A link of nothing gives a code object for the device.
    HIP(hipLinkCreate(2, options, values, &state));
    void* code = nullptr;
    size_t size = 0;
    HIP(hipLinkComplete(state, &code, &size));
    CHECK_CONTAINS(std::string(static_cast<char*>(code), size), "amdhsa--" GPU_ARCH);
    HIP(hipLinkDestroy(state));
}

#endif

} // namespace links
