// Code is loaded when it is used, where it is used.
#include <malloc.h>

#include "census.h"
#include "code.h"

// The copies of fixtures/unit.hip in this program, and again in units.so.
constexpr unsigned kAllUnits = 1000;

CASE(one_kernel_loads_one_code_object_on_one_device, sample, abi) {
    const std::string log = errors_of({"ROSEHIP_GPU=gfx90a,gfx90a,gfx90a,gfx90a", "ROSEHIP_LOG=info"}, [] {
        CHECK_EQ(units().size(), kAllUnits);
        HIP(hipSetDevice(2));
        CHECK_EQ(architecture_name(2), "gfx90a");
        CHECK_EQ(loaded_code_objects(), 0);
        CHECK_EQ(run_unit(617), 1);
        CHECK_EQ(run_unit(617), 2);
        CHECK_EQ(loaded_code_objects(), 1);
    });
    CHECK_EQ(occurrences(log, "kernels on device"), 1);
    CHECK_CONTAINS(log, "kernels on device 2");
}

// Prints what the first kernel takes from the driver, besides what ROCr takes for itself.
CHILD(take_for_the_first_kernel) {
    void* rocr = dlopen(kRocr, RTLD_NOW);
    REQUIRE(rocr && symbol_in<int()>(rocr, "hsa_init")() == 0);
    const census::Counts before = census::of_process();
    CHECK_EQ(run_unit(0), 1);
    const census::Counts after = census::of_process();
    for (const char* kind : {"buffers", "queues", "descriptors"}) {
        std::printf("%s %lu\n", kind, after.at(kind) - before.at(kind));
    }
}

CASE(unused_gpus_take_nothing) {
    const auto taken_among = [](unsigned count) {
        std::string gpus = "ROSEHIP_GPU=gfx90a";
        while (--count > 0) {
            gpus += ",gfx90a";
        }
        const Child child = run_child("lazy.take_for_the_first_kernel", {gpus});
        CHECK_EXIT(child, 0);
        return child.output;
    };
    CHECK_EQ(taken_among(8), taken_among(1));
}

CASE(each_code_object_and_device_has_its_own_variables, sample) {
    on_two_gpus({}, [] {
        CHECK_EQ(run_unit(0), 1);
        CHECK_EQ(run_unit(kAllUnits - 1), 1);
        CHECK_EQ(run_unit(0), 2);
        HIP(hipSetDevice(1));
        CHECK_EQ(run_unit(0), 1);
    });
}

CASE(opening_a_library_loads_none_of_it) {
    CHECK_EQ(run_unit(0), 1);
    const unsigned before = loaded_code_objects();
    open_library("units.so");
    CHECK_EQ(units().size(), 2 * kAllUnits);
    CHECK_EQ(loaded_code_objects(), before);
    CHECK_EQ(run_unit(kAllUnits + 500), 1);
    CHECK_EQ(loaded_code_objects(), before + 1);
}

// Were a code object loaded twice on a device, some launches would count in the other copy.
CASE(threads_race_to_the_same_code) {
    on_two_gpus({}, [] {
        constexpr unsigned kThreads = 8, kUnits = 25;
        std::atomic<unsigned> arrived{0};
        on_threads(kThreads, [&](unsigned thread) {
            HIP(hipSetDevice(thread % 2));
            const Pinned<unsigned> cell;
            ++arrived;
            wait_until([&] { return arrived == kThreads; });
            for (unsigned unit = 0; unit < kUnits; ++unit) {
                units()[unit](cell);
            }
            HIP(hipDeviceSynchronize());
        });
        CHECK(on_stock() || loaded_code_objects() == 2 * kUnits);
        for (unsigned unit = 0; unit < 2 * kUnits; ++unit) {
            HIP(hipSetDevice(unit % 2));
            CHECK_EQ(run_unit(unit / 2), kThreads / 2 + 1);
        }
    });
}

CASE(deferred_loading_can_be_turned_off) {
    const std::string errors = errors_of({"ROSEHIP_GPU=gfx90a,gfx90a", "HIP_ENABLE_DEFERRED_LOADING=0"}, [] {
        HIP(hipInit(0));
        // The tests' own kernels are one more.
        constexpr unsigned kOfProgram = kAllUnits + 1;
        CHECK_EQ(loaded_code_objects(), 2 * kOfProgram);
        void* plugin = open_library("plugin-gfx90a.so");
        CHECK_EQ(loaded_code_objects(), 2 * (kOfProgram + 1));
        open_library("plugin-gfx1030.so");
        const Pinned<unsigned> cell;
        HIP(launch_plugin(plugin, cell));
        CHECK_EQ(cell.load(), 701);
        CHECK_EQ(run_unit(3), 1);
        CHECK_EQ(loaded_code_objects(), 2 * (kOfProgram + 1));
    });
    CHECK_EQ(occurrences(errors, "rosehip"), 0);
}

CASE(loading_the_library_starts_nothing) {
    const std::string maps = read_file("/proc/self/maps");
    CHECK_EQ(occurrences(maps, "LLVM") + occurrences(maps, "comgr"), 0);
    CHECK_CONTAINS(read_file("/proc/self/status"), "Threads:\t1\n");
    CHECK_EQ(run_unit(0), 1);
    CHECK_EQ(occurrences(read_file("/proc/self/maps"), "LLVM"), 0);
}

// Users have run out of modules after 65,536 loads, which TEST_MODULE_ROUNDS can exceed.
CASE(modules_come_and_go_for_good, software) {
    in_child_with({"ROSEHIP_GPU=gfx90a", "ROSEHIP_STRICT"}, [] {
        const auto cycle = [](int rounds) {
            for (hipModule_t module; rounds > 0; --rounds) {
                HIP(hipModuleLoad(&module, built_file("pair.bundle").c_str()));
                HIP(hipModuleUnload(module));
            }
            size_t free_bytes;
            HIP(hipMemGetInfo(&free_bytes, nullptr));
            return std::tuple(census::entries_of("/proc/self/fd"), loaded_code_objects(), free_bytes);
        };
        const auto before = cycle(100);
        const size_t heap = mallinfo2().uordblks;
        const int rounds = setting_or("TEST_MODULE_ROUNDS", 3000);
        CHECK(cycle(rounds) == before);
        // ROCr itself keeps a word for each executable that there has ever been.
        CHECK(mallinfo2().uordblks < heap + 64 * KiB + 16 * rounds);
        CHECK_EQ(run_from("pair.bundle"), 0x90a);
    });
}
