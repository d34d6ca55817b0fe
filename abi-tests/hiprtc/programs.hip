// hiprtc's programs: what they compile to, their names and logs, and their errors.
#include <thread>

#include "common.h"

CASE(compiles_before_any_other_call) {
    const Module module(Program(scale_by("2"), nullptr).compile().code());
    module.check_multiplies("scale", 2);
}

CASE(headers_and_options, sample, abi) {
    const char* source = R"(
        #include "factor.h"
        static_assert(sizeof(TEXT) == sizeof("a b"), "an option was split");
        extern "C" __global__ void __launch_bounds__(64) scale(int* x) {
            __shared__ float squares[64];
            squares[threadIdx.x] = powf(x[threadIdx.x], 2);
            __syncthreads();
            x[threadIdx.x] = lroundf(sqrtf(squares[threadIdx.x])) * kFactor;
        })";
    Program program(source, "scale.cu",
                    {"#include <deep/one.h>\nconstexpr int kFactor = kOne + SIX;", "inline constexpr int kOne = 1;"},
                    {"factor.h", "deep/one.h"});
    program.compile({"--gpu-architecture=" GPU_ARCH, "-DSIX=6", "-DTEXT=\"a b\"", "-std=c++17", "-O2"});
    CHECK_EQ(program.log(), "");
    Module(program.code()).check_multiplies("scale", 7);
}

CASE(same_expressions_twice, abi) {
    const char* source = R"(
        namespace n { template <class T, int N> __global__ void scale(T* x) { x[threadIdx.x] *= N; } }
        __device__ int counter = 41;)";
    for (int round = 0; round < 2; ++round) {
        Program program(source);
        for (const char* expression : {"n::scale<int, 3>", "&n::scale<int, 5>", "&counter"}) {
            RTC(hiprtcAddNameExpression(program, expression));
        }
        const char* name = nullptr;
        CHECK_RTC(hiprtcGetLoweredName(program, "&counter", &name), NAME_EXPRESSION_NOT_VALID);
        const Module module(program.compile().code());
        CHECK_EQ(program.lowered("n::scale<int, 3>"), "_ZN1n5scaleIiLi3EEEvPT_");
        CHECK_EQ(program.lowered("&counter"), "counter");
        CHECK_RTC(hiprtcGetLoweredName(program, "n::scale<int, 4>", &name), NAME_EXPRESSION_NOT_VALID);
        module.check_multiplies(program.lowered("n::scale<int, 3>"), 3);
        module.check_multiplies(program.lowered("&n::scale<int, 5>"), 5);
    }
}

CASE(log_of_an_error, abi) {
    Program program("\n\n" + scale_by("missing"), "broken.cu");
    CHECK_EQ(program.log(), "");
    CHECK_RTC(program.try_compile(), COMPILATION);
    CHECK_CONTAINS(program.log(), ":3:");
    CHECK_CONTAINS(program.log(), "undeclared identifier 'missing'");
    CHECK_EQ(program.code(), "");
}

CASE(device_libraries_know_the_wave_size) {
    const std::string source = scale_by("2 + (__ockl_activelane_u32() != threadIdx.x % warpSize)");
    Module(Program(source).compile().code()).check_multiplies("scale", 2);
}

CASE(unknown_architecture, abi) {
    CHECK_RTC(Program(scale_by("2")).try_compile({"--offload-arch=gfx1"}), COMPILATION);
}

CASE(threads_compile_at_once) {
    std::vector<std::thread> threads;
    std::string codes[2];
    for (int i = 0; i < 2; ++i) {
        threads.emplace_back([&, i] { codes[i] = Program(scale_by(std::to_string(i + 2))).compile().code(); });
    }
    for (int i = 0; i < 2; ++i) {
        threads[i].join();
        Module(codes[i]).check_multiplies("scale", i + 2);
    }
}

CASE(needs_a_gpu_only_for_the_architecture, abi) {
    in_child_with({"HIP_VISIBLE_DEVICES=-1"}, [] {
        CHECK_RTC(Program(scale_by("2")).try_compile(), COMPILATION);
        const std::string code = Program(scale_by("2")).compile({"--offload-arch=gfx906"}).code();
        CHECK_CONTAINS(code, "amdhsa--gfx906");
    });
}

CASE(bad_arguments, abi) {
    hiprtcProgram none = nullptr;
    const char *text = "int x;", *empty = "";
    CHECK_RTC(hiprtcCreateProgram(nullptr, text, "a", 0, nullptr, nullptr), INVALID_PROGRAM);
    CHECK_RTC(hiprtcCreateProgram(&none, empty, "a", 0, nullptr, nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcCreateProgram(&none, text, "a", -1, nullptr, nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcCreateProgram(&none, text, "a", 1, &text, nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcCreateProgram(&none, text, "a", 1, &text, &empty), INVALID_INPUT);
    CHECK(!none);
    CHECK_EQ(hiprtcDestroyProgram(&none), HIPRTC_SUCCESS);
    CHECK_RTC(hiprtcDestroyProgram(nullptr), INVALID_INPUT);

    const Program program(text);
    CHECK_RTC(hiprtcAddNameExpression(program, nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcAddNameExpression(program, empty), INVALID_INPUT);
    CHECK_RTC(hiprtcGetLoweredName(program, "x", nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcGetCodeSize(program, nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcGetCode(program, nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcGetProgramLogSize(program, nullptr), INVALID_INPUT);
    CHECK_RTC(hiprtcGetProgramLog(program, nullptr), INVALID_INPUT);
    CHECK_CODE(hipGetLastError(), hipSuccess);
}

CASE(version_and_error_names, abi) {
    int major = -1, minor = -1;
    RTC(hiprtcVersion(&major, &minor));
    CHECK(major == 9 && minor == 0);
    CHECK_RTC(hiprtcVersion(&major, nullptr), INVALID_INPUT);
    CHECK_EQ(std::string(hiprtcGetErrorString(HIPRTC_ERROR_COMPILATION)), "HIPRTC_ERROR_COMPILATION");
}

CASE(precompiled_header, abi) {
    const auto get = exported<void(const char**, unsigned*)>("__hipGetPCH");
    const char* header = nullptr;
    unsigned size = 0;
    get(&header, &size);
    REQUIRE(header && size > 4);
    CHECK_EQ(std::string(header, 4), "CPCH");
    // HIP 7's comgr preprocesses on its own first, and so can use no such header. The hiprtc of
    // HIP 5.2 cannot leave out its built-in one.
    if (kAbi == 7 || (kAbi == 5 && on_stock())) {
        return;
    }
    const TemporaryFolder folder;
    const std::string path = folder.write("hip.pch", std::string(header, size));
    Program program(scale_by("max(2, 3)"));
    program.compile({"--hiprtc-no-builtin-header", "-nogpuinc", "-std=c++17", "-Xclang", "-include-pch", "-Xclang",
                     path.c_str(), "-Xclang", "-fno-validate-pch"});
    Module(program.code()).check_multiplies("scale", 3);
}
