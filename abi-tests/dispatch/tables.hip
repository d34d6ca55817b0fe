// What a profiler that rewrites the tables sees. The layout and the types are those of AMD's header.
#include "profiler.h"

#if HIP_VERSION >= 60400000

#include <hip/hip_deprecated.h>
#include <hip/hip_gl_interop.h>

#include <atomic>
#include <cstring>
#include <hip/amd_detail/hip_api_trace.hpp>
#include <thread>

using Runtime = HipDispatchTable;
using Compiler = HipCompilerDispatchTable;

template <class Table> static Table& offered() {
    void* table = offers[std::is_same_v<Table, Runtime> ? "hip" : "hip_compiler"].table;
    REQUIRE(table);
    return *static_cast<Table*>(table);
}

static void have_both_offered() {
    make_a_call();
    dim3 grid, block;
    size_t shared;
    hipStream_t stream;
    HIP(__hipPushCallConfiguration(grid, block, 0, nullptr));
    HIP(__hipPopCallConfiguration(&grid, &block, &shared, &stream));
}

static void register_tracer(int (*hook)(uint32_t, uint32_t, void*)) {
    exported<void(decltype(hook))>("hipRegisterTracerCallback")(hook);
}

// Every entry in turn

static std::string spied;

template <class T> static std::string bytes_of(const T& value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

// A value whose bytes differ from those of the call's other arguments.
template <class T> static T pattern(size_t index) {
    T value;
    for (size_t byte = 0; byte < sizeof value; ++byte) {
        reinterpret_cast<char*>(&value)[byte] = std::is_same_v<T, bool> ? 1 : 1 + 16 * index + byte;
    }
    return value;
}

template <class Result> static Result answer() {
    if constexpr (std::is_same_v<Result, hipError_t>) {
        return hipErrorNotReady;
    } else if constexpr (!std::is_void_v<Result>) {
        return pattern<Result>(3);
    }
}

template <class Result, class... Arguments> static Result spy(Arguments... arguments) {
    ((spied += bytes_of(arguments)), ..., (spied += "end"));
    return answer<Result>();
}

static void wrong_entry() { stop(__FILE__, __LINE__, "a call went through another's entry"); }

static void report(const char* name, const char* what) { fail(__FILE__, __LINE__, format("%s: %s", name, what)); }

template <class Result, class... Arguments, size_t... Index>
static void check_call(Result (*function)(Arguments...), const char* name, std::index_sequence<Index...>) {
    spied.clear();
    (void)spy<Result>(pattern<Arguments>(Index)...);
    const std::string expected = std::exchange(spied, "");
    if constexpr (std::is_void_v<Result>) {
        function(pattern<Arguments>(Index)...);
    } else if (bytes_of(function(pattern<Arguments>(Index)...)) != bytes_of(answer<Result>())) {
        report(name, "the result is not the profiler's");
    }
    if (spied != expected) {
        report(name, "the profiler did not get the arguments, once");
    }
}

// Says whether the library exports the call.
template <class Result, class... Arguments> static bool check_entry(Result (*&entry)(Arguments...), const char* name) {
    void* function = dlsym(RTLD_DEFAULT, std::strcmp(name, "hipChooseDevice") ? name : "hipChooseDeviceR0600");
    if (function) {
        const auto before = std::exchange(entry, spy<Result, Arguments...>);
        check_call(reinterpret_cast<Result (*)(Arguments...)>(function), name, std::index_sequence_for<Arguments...>());
        entry = before;
    }
    return function;
}

template <class Table> static void rewrite_all(void (*function)()) {
    auto* entries = reinterpret_cast<void (**)()>(&offered<Table>());
    std::fill(entries + 1, entries + offered<Table>().size / sizeof function, function);
}

static void check_every_entry() {
    const Runtime runtime = offered<Runtime>();
    const Compiler compiler = offered<Compiler>();
    rewrite_all<Runtime>(wrong_entry);
    rewrite_all<Compiler>(wrong_entry);
    int checked = 0;
#define ENTRY(Table, name)                                                                                             \
    checked += offsetof(Table, name##_fn) < offered<Table>().size && check_entry(offered<Table>().name##_fn, #name);
#include "dispatch-entries.h"
    std::memcpy(&offered<Runtime>(), &runtime, std::min(runtime.size, sizeof runtime));
    offered<Compiler>() = compiler;
    // An entry with no export is passed over, and nearly all have one.
    CHECK(checked >= 470);
}

CASE(sizes_are_those_of_the_header, abi, since_6_4) {
    with_registrar([] {
        have_both_offered();
        CHECK_EQ(offered<Compiler>().size, sizeof(Compiler));
        if (offers["hip"].version != HIP_VERSION_MAJOR * 10000 + HIP_VERSION_MINOR * 100) {
            skip("the header is of another release");
        }
        CHECK_EQ(offered<Runtime>().size, sizeof(Runtime));
    });
}

CASE(every_call_goes_through_its_entry, abi, since_6_4) {
    with_registrar([] {
        have_both_offered();
        check_every_entry();
    });
}

CASE(every_call_goes_through_its_entry_beside_a_tracer, abi, since_6_4) {
    with_registrar([] {
        have_both_offered();
        register_tracer([](uint32_t, uint32_t, void*) { return -1; });
        check_every_entry();
    });
}

// Entries that call on

static std::atomic<int> calls;
static thread_local std::string heard;

template <auto kMember, class Table, class Result, class... Arguments>
static void wrap(Result (*Table::*)(Arguments...), const char* entry_name) {
    static const char* const name = entry_name;
    static const auto next = offered<Table>().*kMember;
    offered<Table>().*kMember = [](Arguments... arguments) {
        ++calls;
        heard += std::string(name) + " ";
        return next(arguments...);
    };
}

#define WRAP(Table, name) wrap<&Table::name##_fn>(&Table::name##_fn, #name)

CASE(program_works_behind_a_profiler, abi, since_6_4) {
    with_registrar([] {
        on_offer = [](const std::string& name, void*) {
            if (name == "hip") {
                WRAP(Runtime, hipMalloc), WRAP(Runtime, hipFree), WRAP(Runtime, hipLaunchKernel);
                WRAP(Runtime, hipMemcpy), WRAP(Runtime, hipMemcpy_spt);
            } else if (name == "hip_compiler") {
                WRAP(Compiler, __hipRegisterFatBinary), WRAP(Compiler, __hipRegisterFunction);
                WRAP(Compiler, __hipPushCallConfiguration), WRAP(Compiler, __hipPopCallConfiguration);
            }
        };
        unsigned *cell, value = 0;
        HIP(hipMalloc(&cell, sizeof value));
        HIP(symbol_in<hipError_t(unsigned*, unsigned)>(open_library("plugin.so"), "plugin_store")(cell, 7));
        HIP(hipDeviceSynchronize());
        HIP(hipMemcpy_spt(&value, cell, sizeof value, hipMemcpyDeviceToHost));
        HIP(hipFree(cell));
        CHECK_EQ(value, 701);
        CHECK_EQ(heard, "hipMalloc __hipRegisterFatBinary __hipRegisterFunction __hipPushCallConfiguration "
                        "__hipPopCallConfiguration hipLaunchKernel hipMemcpy_spt hipFree ");
    });
}

CASE(entries_of_both_property_layouts_call_on, abi, since_6_4) {
    with_registrar([] {
        make_a_call();
        hipDeviceProp_tR0000 before{};
        hipDeviceProp_tR0600 after{};
        HIP(offered<Runtime>().hipGetDevicePropertiesR0000_fn(&before, 0));
        HIP(offered<Runtime>().hipGetDevicePropertiesR0600_fn(&after, 0));
        CHECK_MATCHES(after.gcnArchName, "gfx*");
        CHECK_EQ(std::string(before.gcnArchName), after.gcnArchName);
    });
}

CASE(profiler_and_tracer_each_hear_a_call_once, abi, since_6_4) {
    with_registrar([] {
        on_offer = [](const std::string& name, void*) { name == "hip" ? WRAP(Runtime, hipRuntimeGetVersion) : void(); };
        static int traced;
        register_tracer([](uint32_t, uint32_t, void*) { return ++traced, -1; });
        make_a_call();
        CHECK_EQ(calls.load(), 1);
        CHECK_EQ(traced, 1);
    });
}

CASE(threads_wait_while_the_profiler_starts, abi, since_6_4) {
    with_registrar([] {
        static std::vector<std::thread> threads;
        on_offer = [](const std::string& name, void*) {
            if (name == "hip") {
                threads.emplace_back(make_a_call);
                threads.emplace_back(make_a_call);
                std::this_thread::sleep_for(std::chrono::milliseconds(30));
                WRAP(Runtime, hipRuntimeGetVersion);
            }
        };
        make_a_call();
        for (std::thread& thread : threads) {
            thread.join();
        }
        CHECK_EQ(calls.load(), 3);
    });
}

CASE(profiler_may_call_hip_while_it_starts, abi, since_6_4) {
    with_registrar([] {
        on_offer = [](const std::string&, void*) { make_a_call(); };
        have_both_offered();
        CHECK_EQ(offers["hip"].times, 1);
        CHECK_EQ(offers["hip_compiler"].times, 1);
    });
}

#endif
