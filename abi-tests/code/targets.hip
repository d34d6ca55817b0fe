// Which code a GPU gets.
#include "code.h"

// These modules have code for gfx90a alone, whichever GPU the other tests have.
static void check_runs_on_gfx90a(const std::vector<const char*>& files) {
    in_child_with({"ROSEHIP_GPU=gfx90a"}, [&] {
        for (const char* file : files) {
            CHECK_EQ(run_from(file), 0x90a);
        }
    });
}

CASE(version_4, abi, software) { check_runs_on_gfx90a({"pair-v4.bundle"}); }

CASE(versions_5_and_6, abi, since_6_4, software) { check_runs_on_gfx90a({"pair-v5.bundle", "pair-v6.bundle"}); }

// ROCr refuses the code with the other setting.
CASE(features_choose_among_code_for_one_processor, software) { check_runs_on_gfx90a({"pair-xnack.bundle"}); }

CASE(code_with_other_features_is_refused, software) {
    const std::string log = errors_of({"ROSEHIP_GPU=gfx90a", "ROSEHIP_LOG=warn"}, [] {
        CHECK_CODE(try_to_load("pair-wrong-features.bundle"), hipErrorNoBinaryForGpu);
    });
    CHECK_CONTAINS(log, "no code for gfx90a:sramecc+:xnack-");
    CHECK_CONTAINS(log, "gfx90a:sramecc+:xnack+");
}

CASE(generic_code, abi, since_6_4) {
    in_child_with({"ROSEHIP_GPU=gfx1100"}, [] { CHECK_EQ(run_from("pair-generic.bundle"), 1); });
}

CASE(variables_are_constructed_on_the_device, abi) { CHECK_EQ(run_from("constructed.bundle", "read_doubled"), 42); }

CASE(relocatable_device_code, abi) {
    const auto run = symbol_in<hipError_t(unsigned*, unsigned*)>(open_library("relocatable.so"), "run_across");
    const Pinned<unsigned> cell;
    unsigned total = 0;
    HIP(run(cell, &total));
    CHECK_EQ(cell.load(), 1105);
    CHECK_EQ(total, 105);
}

CASE(each_kind_of_gpu_gets_its_own_code, sample, abi, since_6_4) {
    in_child_with({"ROSEHIP_GPU=gfx90a,gfx1100"}, [] {
        for (const int device : {1, 0, 1}) {
            HIP(hipSetDevice(device));
            CHECK_EQ(architecture_name(device), device ? "gfx1100" : "gfx90a");
            CHECK_EQ(run_from("pair.bundle"), device ? 0x1100 : 0x90a);
            check_that_kernels_run();
        }
    });
}

// An integrated GPU that nobody built for is the usual case, and may well come first.
static void launch_beside(const char* other) {
    const std::string errors = errors_of({format("ROSEHIP_GPU=%s,gfx90a", other), kAbi == 5 ? "ROSEHIP_NO_EXEC=1" : "ROSEHIP_NO_EXEC"}, [&] {
        void* plugin = open_library("plugin-gfx90a.so");
        const auto launch = symbol_in<hipError_t(unsigned*)>(plugin, "plugin_launch");
        const Pinned<unsigned> cell;
        int count = 0;
        HIP(hipGetDeviceCount(&count));
        CHECK_EQ(count, 2);
        CHECK_EQ(architecture_name(0), other);
        for (unsigned round = 1; round <= 2; ++round) {
            HIP(hipSetDevice(0));
            CHECK_CODE(launch(cell), hipErrorNoBinaryForGpu);
            HIP(hipSetDevice(1));
            HIP(launch(cell));
            HIP(hipDeviceSynchronize());
            CHECK_EQ(cell.load(), kAbi == 5 ? 0 : round);
        }
    });
    CHECK_EQ(occurrences(errors, "rosehip"), 1);
    CHECK_CONTAINS(errors, format("device 0: no code for %s: the image carries gfx90a; rebuild with --offload-arch=%s", other, other));
}

CASE(missing_code_fails_only_the_launch_on_that_gpu, sample, abi) { launch_beside(kAbi == 5 ? "gfx1030" : "gfx1100"); }

CASE(code_of_a_twin_is_used, sample, abi) {
    const std::string log = errors_of({"ROSEHIP_GPU=gfx1031,gfx1030,gfx1032", "ROSEHIP_NO_EXEC=1", "ROSEHIP_LOG=warn"}, [] {
        CHECK_EQ(architecture_name(0), "gfx1031");
        void* plugin = open_library("plugin-gfx1030.so");
        const Pinned<unsigned> cell;
        for (const int device : {0, 1, 2}) {
            HIP(hipSetDevice(device));
            CHECK_EQ(architecture_name(device), "gfx1030");
            HIP(launch_plugin(plugin, cell));
            HIP(try_to_load("pair-gfx1030.bundle"));
        }
        CHECK_EQ(loaded_code_objects(), 6);
        CHECK_EQ(dlclose(plugin), 0);
        CHECK_EQ(architecture_name(0), "gfx1031");
    });
    CHECK_EQ(occurrences(log, "using that for gfx1030"), 2);
    CHECK_CONTAINS(log, "device 2 (gfx1032)");
}

static void check_no_substitute(const char* gpu, const char* setting) {
    in_child_with({format("ROSEHIP_GPU=%s", gpu), "ROSEHIP_NO_EXEC=1", setting}, [&] {
        open_library("plugin-gfx1030.so");
        CHECK_EQ(architecture_name(), gpu);
        CHECK_CODE(try_to_load("pair-gfx1030.bundle"), hipErrorNoBinaryForGpu);
    });
}

CASE(substitution_can_be_turned_off) { check_no_substitute("gfx1031", "ROSEHIP_SUBSTITUTE_CODE=0"); }

CASE(code_of_a_mere_relative_is_not_used) { check_no_substitute("gfx1012", "ROSEHIP_SUBSTITUTE_CODE"); }
