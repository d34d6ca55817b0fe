// When the library looks for rocprofiler-register, and what it offers.
#include "profiler.h"

// Runs `body` where the registrar is installed, and not in the process.
static void beside_registrar(const std::string& setting, const std::function<void()>& body) {
    in_child_with({registrar_on_path(), "ROCP_TOOL_LIBRARIES", setting}, [&] {
        is_registrar_loaded() ? skip("this ROCr brings rocprofiler-register with it") : body();
    });
}

CASE(registrar_is_not_loaded_without_a_profiler, abi) {
    beside_registrar("ROCP_TOOL_ATTACH", [] {
        dlerror();
        make_a_call();
        CHECK(!dlerror());
        CHECK(!is_registrar_loaded());
        CHECK_EQ(offers.size(), 0);
    });
}

CASE(registrar_is_loaded_for_a_profiler, abi, since_6_4) {
    beside_registrar("ROCP_TOOL_LIBRARIES=libtool.so", [] {
        make_a_call();
        if (!dlsym(loaded_library(kRegistrar), "test_is_mock_registrar")) {
            skip("the real rocprofiler-register is installed");
        }
        CHECK_EQ(offers["hip"].times, 1);
    });
}

CASE(missing_registrar_is_logged, abi, since_6_4) {
    const std::string log = errors_of({"ROCP_TOOL_LIBRARIES=libtool.so", "ROSEHIP_LOG=warn"}, [] {
        make_a_call();
        if (is_registrar_loaded()) {
            skip("rocprofiler-register is installed");
        }
    });
    CHECK_MATCHES(log, "*the profiler will see no HIP calls*librocprofiler-register*");
}

CASE(each_table_is_offered_once_at_its_first_call, abi, since_6_4) {
    with_registrar([] {
        CHECK_EQ(offers.size(), 0);
        make_a_call();
        make_a_call();
        CHECK_EQ(offers.count("hip_compiler"), 0);
        open_library("plugin.so");
        for (const char* name : {"hip", "hip_compiler"}) {
            CHECK_EQ(offers[name].times, 1);
            CHECK_EQ(offers[name].version / 10000, kAbi);
            CHECK_EQ(offers[name].version % 100, 0);
        }
    });
}

CASE(hip_5_has_no_tables, abi, before_6_0) {
    with_registrar([] {
        make_a_call();
        open_library("plugin.so");
        CHECK_EQ(offers.size(), 0);
    });
}
