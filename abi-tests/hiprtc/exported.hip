// What rosehip's own hiprtc adds. On ABI 7, programs call AMD's.
#include <unistd.h>

#include "common.h"

#if HIP_VERSION_MAJOR < 7

CASE(no_compiler_until_a_compilation, abi, before_7_0) {
    HIP(hipFree(nullptr));
    Program program(scale_by("2"));
    RTC(hiprtcAddNameExpression(program, "scale"));
    CHECK(!is_mapped("comgr") && !is_mapped("LLVM") && !is_mapped("libhiprtc"));
    CHECK_RTC(program.try_compile({"--offload-arch=gfx1"}), COMPILATION);
    CHECK(is_mapped("comgr"));
    // AMD's libhiprtc is used wherever there is one.
    const bool is_forwarded = is_mapped("libhiprtc.so");
    CHECK_EQ(is_forwarded, dlopen(format("libhiprtc.so.%d", kAbi).c_str(), RTLD_LAZY) != nullptr);
}

CASE(stale_programs, abi, before_7_0) {
    hiprtcProgram stale = Program("int x;");
    for (hiprtcProgram program : {stale, hiprtcProgram(&stale)}) {
        size_t size = 0;
        CHECK_RTC(hiprtcCompileProgram(program, 0, nullptr), INVALID_PROGRAM);
        CHECK_RTC(hiprtcAddNameExpression(program, "x"), INVALID_PROGRAM);
        CHECK_RTC(hiprtcGetCodeSize(program, &size), INVALID_PROGRAM);
        CHECK_RTC(hiprtcDestroyProgram(&program), INVALID_PROGRAM);
    }
    CHECK_RTC(Program("int x;").try_compile({nullptr}), INVALID_INPUT);
    CHECK_RTC(hiprtcCreateProgram(&stale, nullptr, "a", 0, nullptr, nullptr), INVALID_INPUT);
}

CASE(text_stays_text, abi, before_7_0) {
    const TemporaryFolder folder;
    // From the compiler's folder of inputs to ours.
    const std::string escape = "../.." + folder.path().substr(folder.path().rfind('/'));
    const std::string name = escape + "/a \"b\"\\.cu";
    Program program(R"(
        #warning look here
        template <char C> __global__ void scale(int* x) { x[threadIdx.x] *= C; }
        __global__ void twin(int* x) { x[threadIdx.x] *= 2; }
        __global__ void twin(float*) {} // and a last line that goes on \)",
                    name.c_str());
    const char *quote = "scale<'\"'>", *cast = "static_cast<void (*)(int*)>(twin)";
    for (const char* expression : {quote, cast, quote}) {
        RTC(hiprtcAddNameExpression(program, expression));
    }
    const Module module(program.compile().code());
    module.check_multiplies(program.lowered(quote), '"');
    module.check_multiplies(program.lowered(cast), 2);
    CHECK_CONTAINS(program.log(), name + ":2:");
    CHECK(access((folder.path() + "/a \"b\"\\.cu").c_str(), F_OK) != 0);

    hiprtcProgram refused = nullptr;
    const std::string outside = escape + "/a.h";
    const char *text = "int x;", *header_name = outside.c_str();
    CHECK_RTC(hiprtcCreateProgram(&refused, text, "a", 1, &text, &header_name), INVALID_INPUT);
}

CASE(one_program_compiled_twice, abi, before_7_0) {
    Program program("template <int> __global__ void scale(int* x) { x[threadIdx.x] *= FACTOR; }");
    RTC(hiprtcAddNameExpression(program, "scale<0>"));
    const char* name = nullptr;
    RTC(hiprtcGetLoweredName(program.compile({"-DFACTOR=2"}), "scale<0>", &name));
    Module(program.code()).check_multiplies(name, 2);
    Module(program.compile({"-DFACTOR=3", "-O0", "-g"}).code()).check_multiplies(name, 3);
}

CASE(installed_headers, abi, before_7_0) {
    in_child_with({"ROSEHIP_HIPRTC_HEADERS=" HIP_INCLUDE}, [] {
        Program program("#include <hip/hip_runtime.h>\n" + scale_by("lroundf(sqrtf(__half(16.0f)))"));
        Module(program.compile().code()).check_multiplies("scale", 4);
        CHECK_EQ(program.log(), "");
        CHECK(!is_mapped("libhiprtc"));
    });
}

CASE(no_declarations, abi, before_7_0) {
    in_child_with({"ROSEHIP_HIPRTC_HEADERS=/dev/null"}, [] {
        Program program(scale_by("2"));
        CHECK_RTC(program.try_compile(), COMPILATION);
        CHECK_CONTAINS(program.log(), "Install libhiprtc-builtins");
    });
}

#endif
