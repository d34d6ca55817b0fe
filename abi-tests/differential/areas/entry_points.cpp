// Looking calls up by name, the exports for tracers, profilers and debuggers, and conversions.
#include <dlfcn.h>

#include <cmath>
#include <cstring>

#include "episode.h"

#if HIP_SINCE(6, 2)
namespace {

const char* draw_name(Episode& e) {
    if (e.fault("name:unknown")) return e.one_of({"hipNothing", "hipmalloc", "hipMalloc "});
    if (e.fault("name:empty")) return "";
    if (e.fault("name:of-other-library")) return "malloc";
    if (e.fault("name:null")) return nullptr;
    if (e.one_in(2)) return e.tag("name:has-twin"), e.one_of({"hipMemcpy", "hipStreamQuery", "hipLaunchKernel", "hipGraphLaunch"});
    return e.one_of({"hipMalloc", "hipMemcpy_spt", "hipGetDeviceProperties", "hipChooseDevice", "hipChooseDeviceR0000",
                     "hipGetDevicePropertiesR0600", "__hipPushCallConfiguration", "hipGetProcAddress", "hipGLGetDevices"});
}

// Which of the exports that `name` may stand for is at `address`.
void observe_function(Episode& e, const char* name, const void* address) {
    std::string found = address ? "other" : "null";
    for (const char* suffix : {"_spt", "R0600", ""}) {
        const std::string symbol = std::string(name ? name : "") + suffix;
        if (address && dlsym(RTLD_DEFAULT, symbol.c_str()) == address) found = symbol;
    }
    e.observe("function", found);
}

} // namespace

ACTION(proc_address, 30) {
    const char* name = draw_name(e);
    const int version = e.or_bad(e.one_of({500, 599, 600, 700, HIP_VERSION}), "version:negative", -1);
    const uint64_t flags = e.or_bad<uint64_t>(e.one_of({0, 0, 1, 2}), "flags:unknown", 4);
    if (flags == 2) e.tag("flags:per-thread");
    void* function = &function;
    auto status = hipDriverProcAddressQueryResult(3);
    CALL(hipGetProcAddress, name, e.or_null(&function, "result"), version, flags, e.one_in(4) ? nullptr : &status);
    observe_function(e, name, function);
    e.observe("status", status);
}
#endif

#if HIP_SINCE(7, 1)
ACTION(driver_entry_point, 30) {
    const char* name = draw_name(e);
    const auto flags = e.choice<unsigned long long>("flags", {hipEnableDefault, hipEnableLegacyStream, hipEnablePerThreadDefaultStream});
    void* function = &function;
    auto status = hipDriverEntryPointQueryResult(3);
    CALL_OR_SPT(hipGetDriverEntryPoint, name, e.or_null(&function, "result"), flags, e.one_in(4) ? nullptr : &status);
    observe_function(e, name, function);
    e.observe("status", status);
}
#endif

ACTION(profiler, 10) { e.one_in(2) ? CALL(hipProfilerStart) : CALL(hipProfilerStop); }

ACTION(api_name, 20) {
    constexpr uint32_t kLastOf5_2 = 333;
    const uint32_t id = e.or_bad<uint32_t>(e.below(460), "id:unknown", 0x7654);
    if (id > kLastOf5_2) e.tag("id:after-5.2");
    CALL(hipApiName, id);
}

ACTION(command_name, 10) {
    constexpr unsigned kFirstCommand = 0x11f0;
    CALL_SYMBOL("hipGetCmdName", const char*(unsigned), e.or_bad<unsigned>(kFirstCommand + e.below(32), "kind:unknown", 7));
}

ACTION(build_names, 6) {
    switch (e.below(3)) {
    case 0: CALL_SYMBOL("amd_dbgapi_get_build_name", const char*()); break;
    case 1: CALL_SYMBOL("amd_dbgapi_get_git_hash", const char*()); break;
    default: CALL_SYMBOL("amd_dbgapi_get_build_id", size_t());
    }
}

namespace {

// How often a tracer has been asked about HIP's calls. It declines each.
int asked;

int decline(int domain, uint32_t, void*) {
    constexpr int kHipApi = 3;
    asked += domain == kHipApi;
    return -1;
}

void observe_tracing(Episode& e) {
    int count;
    asked = 0;
    SETUP(hipGetDeviceCount(&count));
    e.observe("asked", asked);
}

} // namespace

ACTION(tracer, 10) {
    const auto set = reinterpret_cast<void (*)(decltype(&decline))>(e.exported("hipRegisterTracerCallback"));
    e.call("hipRegisterTracerCallback", set, e.or_null(decline, "tracer"));
    observe_tracing(e);
    set(nullptr);
}

#if !HIP_SINCE(6, 0)
static void hear_phase(uint32_t, uint32_t, const void*, void*) { ++asked; }

static uint32_t draw_call_id(Episode& e) {
    uint32_t id = 1;
    while (std::strcmp(hipApiName(id), "hipGetDeviceCount") != 0) ++id;
    return e.or_bad(id, "id:unknown", 0x7654);
}

ACTION(api_callback, 10) {
    using Register = hipError_t(uint32_t, decltype(&hear_phase), void*);
    const auto remove = reinterpret_cast<hipError_t (*)(uint32_t)>(e.exported("hipRemoveApiCallback"));
    const uint32_t id = draw_call_id(e);
    const bool is_set = bool(CALL_SYMBOL("hipRegisterApiCallback", Register, id, e.or_null(hear_phase, "function"), nullptr));
    observe_tracing(e);
    e.call("hipRemoveApiCallback", remove, draw_call_id(e));
    observe_tracing(e);
    if (is_set) SETUP(remove(id));
}

// No traced call is made while the function is set, so it is never run.
ACTION(activity_callback, 10) {
    const uint32_t id = draw_call_id(e);
    const auto remove = reinterpret_cast<hipError_t (*)(uint32_t)>(e.exported("hipRemoveActivityCallback"));
    const auto function = e.or_null(hear_phase, "function");
    const bool is_set = bool(CALL_SYMBOL("hipRegisterActivityCallback", hipError_t(uint32_t, decltype(function), void*), id, function, nullptr));
    if (is_set) SETUP(remove(id));
    e.call("hipRemoveActivityCallback", remove, draw_call_id(e));
}

ACTION(activity_records, 10) {
    void (*const ignore)() = [] {};
    const auto enable = reinterpret_cast<bool (*)(uint32_t, bool)>(e.exported("hipEnableActivityCallback"));
    CALL_SYMBOL("hipInitActivityCallback", void(void (*)(), void (*)(), void*), e.or_null(ignore, "on-id"), ignore, nullptr);
    const uint32_t operation = e.or_bad<uint32_t>(e.below(3), "operation:unknown", 0x7654);
    e.call("hipEnableActivityCallback", enable, operation, e.one_in(2));
    enable(operation, false);
}
#endif

ACTION(to_half, 15) {
    const float magnitude = e.fault("value:not-finite") ? e.one_of({INFINITY, NAN})
                                                        : std::ldexp(float(e.below(1 << 13)), int(e.below(48)) - 40);
    CALL_SYMBOL("__gnu_f2h_ieee", uint16_t(float), e.one_in(2) ? magnitude : -magnitude);
}

ACTION(from_half, 15) {
    const uint16_t magnitude = e.fault("value:not-finite") ? e.one_of({0x7c00, 0x7e00, 0x7fff}) : e.below(0x7c00);
    CALL_SYMBOL("__gnu_h2f_ieee", float(uint16_t), uint16_t(magnitude | e.below(2) << 15));
}
