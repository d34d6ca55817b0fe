// hiprtc, which the HIP library exports before ABI 7, and the library's own links. Compiling takes
// seconds, so it is rare, and many questions follow it.
#include <hip/hiprtc.h>

#include <cstring>
#include <fstream>

#include "episode.h"

#if HIP_SINCE(5, 3)
namespace {

// The options of a link, by number, since their names differ between hiprtc and HIP.
template <class Option> struct LinkOptions {
    explicit LinkOptions(Episode& e) {
        static const char* flags[] = {"-O1"};
        static char log[100];
        if (e.one_in(2)) add(10000, flags), add(10001, reinterpret_cast<void*>(1));
        if (e.one_in(3)) e.tag("options:level"), add(7, reinterpret_cast<void*>(2));
        if (e.one_in(3)) e.tag("options:log"), add(5, log), add(6, reinterpret_cast<void*>(sizeof log));
        if (e.fault("options:null-log")) add(3, nullptr);
        if (e.fault("options:zero-level")) add(7, nullptr);
        if (e.fault("options:unknown")) add(0x7654, log);
    }
    void add(int option, void* value) { options.push_back(Option(option)), values.push_back(value); }

    std::vector<Option> options;
    std::vector<void*> values;
};

constexpr int kBitcode = 100, kSpirv = 103;

int draw_input_type(Episode& e, int usual) {
    if (e.fault("type:of-cuda")) return e.below(6);
    if (e.fault("type:of-other-linker")) return usual == kSpirv ? kBitcode + e.below(3) : kSpirv;
    return e.or_bad(usual, "type:unknown", 0x7654);
}

// One family of link calls, which take the same arguments.
template <class Result, class State, class Option, class Type> struct Linker {
    std::string prefix;
    int input_type;

    template <class... A> Outcome call(Episode& e, const char* name, A... arguments) const {
        const std::string symbol = prefix + name;
        return CALL_SYMBOL(symbol.c_str(), Result(A...), arguments...);
    }

    template <class... A> void quietly(Episode& e, const char* name, A... arguments) const {
        (void)reinterpret_cast<Result (*)(A...)>(e.exported((prefix + name).c_str()))(arguments...);
    }

    State draw(Episode& e, State live) const {
        if (!e.fault("link:stale")) return e.or_null(live, "link");
        State stale = nullptr;
        quietly(e, "Create", 0u, nullptr, nullptr, &stale);
        quietly(e, "Destroy", stale);
        return stale;
    }

    // `input` is good if it is not empty; else the link gets bytes that are no code.
    void run(Episode& e, std::string input, bool completes) const {
        LinkOptions<Option> all(e);
        State state = nullptr;
        const unsigned count = all.options.size();
        if (!call(e, "Create", count, e.or_null(all.options.data(), "options"), e.or_null(all.values.data(), "values"),
                  e.or_null(&state, "result"))) {
            return;
        }
        const bool is_good = !input.empty(), adds = is_good || !completes || e.one_in(2);
        if (!is_good) input = "no code";
        const bool has_input = adds && add(e, state, input);
        void* code = nullptr;
        size_t size = 0;
        void** const code_result = e.or_null(&code, "code");
        size_t* const size_result = e.or_null(&size, "size");
        const State drawn = draw(e, state);
        if (completes || !code_result || !size_result || drawn != state) {
            if (!has_input || !is_good) e.tag(has_input ? "input:no-code" : "input:none");
            if (call(e, "Complete", drawn, code_result, size_result)) e.observe_bytes("magic", code, 4);
        }
        if (!call(e, "Destroy", draw(e, state))) quietly(e, "Destroy", state);
    }

    bool add(Episode& e, State state, std::string& input) const {
        const Type type = Type(draw_input_type(e, input_type));
        if (e.one_in(2)) {
            const size_t size = e.or_bad(input.size(), "size:zero", 0);
            return bool(call(e, "AddData", draw(e, state), type, e.or_null(input.data(), "data"), size, "input", 0u, nullptr, nullptr));
        }
        const std::string path = "/proc/self/fd/" + std::to_string(fileno(file(input)));
        const char* given = e.or_bad(path.c_str(), "path:absent", "/dev/null/input");
        return bool(call(e, "AddFile", draw(e, state), type, e.or_null(given, "path"), 0u, nullptr, nullptr));
    }

    static FILE* file(const std::string& bytes) {
        static FILE* const kept = std::tmpfile();
        std::ofstream("/proc/self/fd/" + std::to_string(fileno(kept)), std::ios::binary) << bytes;
        return kept;
    }
};

#if !HIP_SINCE(7, 0)
const Linker<hiprtcResult, hiprtcLinkState, hiprtcJIT_option, hiprtcJITInputType> kHiprtcLinker{"hiprtcLink", kBitcode};
#endif

} // namespace
#endif

#if HIP_SINCE(6, 4)
ACTION(link, 15) {
    Linker<hipError_t, hipLinkState_t, hipJitOption, hipJitInputType>{"hipLink", kSpirv}.run(e, "", e.one_in(4));
}
#endif

ACTION(precompiled_header, 1) {
    if (!e.one_in(2)) e.skip();
    const char* header = nullptr;
    unsigned size = 0;
    CALL_SYMBOL("__hipGetPCH", void(const char**, unsigned*), &header, &size)
        .out("magic", std::string(header ? header : "", size < 4 ? 0 : 4));
}

#if !HIP_SINCE(7, 0)
namespace {

const char* const kSource = "template <int N> __global__ void scale(int* x) { *x *= N; }\n";

hiprtcProgram make_program(const char* source) {
    hiprtcProgram program = nullptr;
    hiprtcCreateProgram(&program, source, "program.hip", 0, nullptr, nullptr);
    return program;
}

hipError_t destroy_program(hiprtcProgram program) { return hipError_t(hiprtcDestroyProgram(&program)); }

const Kind<hiprtcProgram> kProgram{"program", [](Episode&) { return make_program(kSource); }, destroy_program};

const char* draw_expression(Episode& e) {
    if (e.fault("expression:empty")) return "";
    return e.or_null(e.one_of({"scale<1>", "scale<2>", "&scale<3>"}), "expression");
}

// Asks for the size of a result and then for its bytes, of which the first `compared` are the same for all.
template <class Size, class Bytes>
std::string read_result(Episode& e, hiprtcProgram program, const std::string& name, Size get_size, Bytes get, size_t compared) {
    size_t size = 0;
    if (!e.call((name + "Size").c_str(), get_size, e.or_null(program, "program"), e.or_null(&size, "result")).out("empty", size == 0)) {
        get_size(program, &size);
    }
    std::string bytes(size + 8, '-');
    if (e.call(name.c_str(), get, e.or_null(program, "program"), e.or_null(bytes.data(), "buffer"))) {
        e.observe_bytes("start", bytes.data(), compared);
        return bytes.substr(0, size);
    }
    return "";
}

// Gives the bitcode, if there is any.
std::string ask_about(Episode& e, hiprtcProgram program) {
    const char* name = nullptr;
    CALL(hiprtcGetLoweredName, e.or_null(program, "program"), draw_expression(e), e.or_null(&name, "result")).text("name", name);
    read_result(e, program, "hiprtcGetProgramLog", hiprtcGetProgramLogSize, hiprtcGetProgramLog, 0);
    read_result(e, program, "hiprtcGetCode", hiprtcGetCodeSize, hiprtcGetCode, 4);
#if HIP_SINCE(5, 3)
    return read_result(e, program, "hiprtcGetBitcode", hiprtcGetBitcodeSize, hiprtcGetBitcode, 4);
#else
    return "";
#endif
}

} // namespace

ACTION(hiprtc_version, 10) {
    int major = 0, minor = 0;
    CALL(hiprtcVersion, e.or_null(&major, "major"), e.or_null(&minor, "minor")).out("major", major).out("minor", minor);
}

ACTION(hiprtc_error_text, 10) {
    CALL(hiprtcGetErrorString, hiprtcResult(e.or_bad<int>(e.one_in(12) ? 100 : e.below(12), "code:unknown", 0x7654)));
}

ACTION(create_program, 15) {
    const char *headers[] = {"#define A 1", "#define B 2"}, *names[] = {"a.h", "b.h"};
    const int count = e.or_bad<int>(e.below(3), "count:negative", -1);
    if (count > 0) {
        headers[0] = e.or_null(e.or_bad(headers[0], "header:empty", ""), "header");
        names[0] = e.or_null(e.or_bad(names[0], "header-name:empty", ""), "header-name");
    }
    const char* source = e.or_null(e.or_bad(kSource, "source:empty", ""), "source");
    hiprtcProgram program = nullptr;
    if (CALL(hiprtcCreateProgram, e.or_null(&program, "result"), source, e.one_of<const char*>({"program.hip", "", nullptr}), count,
             e.or_null(+headers, "headers"), e.or_null(+names, "header-names"))) {
        e.add(kProgram, program);
    }
}

ACTION(destroy_program, 10) {
    const hiprtcProgram program = e.draw(kProgram);
    hiprtcProgram given = program;
    if (CALL(hiprtcDestroyProgram, e.or_null(&given, "pointer")).out("changed", given != program) && program) {
        e.remove(kProgram, program);
    }
}

ACTION(add_expression, 10) { CALL(hiprtcAddNameExpression, e.draw(kProgram), draw_expression(e)); }

ACTION(ask_before_compiling, 5) { ask_about(e, e.pick(kProgram)); }

ACTION(refused_compilation, 6) {
    const char* options[] = {nullptr};
    if (e.fault("program:null")) CALL(hiprtcCompileProgram, hiprtcProgram(nullptr), 0, +options);
    if (e.fault("option:null")) CALL(hiprtcCompileProgram, e.pick(kProgram), 1, +options);
    if (e.fault("count:negative")) CALL(hiprtcCompileProgram, e.pick(kProgram), -1, +options);
}

ACTION(compile, 1) {
    const hiprtcProgram program = make_program(e.or_bad(kSource, "source:wrong", "#error wrong\n"));
    e.defer([program] { (void)destroy_program(program); });
    hiprtcAddNameExpression(program, "scale<1>");
    hiprtcAddNameExpression(program, "&scale<3>");
    const bool for_link = HIP_SINCE(5, 3) && e.one_in(2);
    const char* options[] = {e.or_bad("-O1", "option:unknown", "--no-such-option"), "-fgpu-rdc"};
    CALL(hiprtcCompileProgram, program, 1 + for_link, +options);
    std::string bitcode;
    for (int times = 0; times < 4; ++times) bitcode = std::max(bitcode, ask_about(e, program));
#if HIP_SINCE(5, 3)
    if (!bitcode.empty()) kHiprtcLinker.run(e, bitcode, true);
#endif
}

#if HIP_SINCE(5, 3)
ACTION(hiprtc_link, 15) { kHiprtcLinker.run(e, "", e.one_in(20)); }
#endif
#endif
