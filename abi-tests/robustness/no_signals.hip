// A launch on two GPUs that runs out of signals halfway gives a lasting error, though one grid spins for good.
#include "calls.h"

#include <hip/hip_cooperative_groups.h>

#include <climits>

namespace no_signals {

constexpr unsigned kNoWaits = hipCooperativeLaunchMultiDeviceNoPreSync | hipCooperativeLaunchMultiDeviceNoPostSync;

__global__ void meet() { cooperative_groups::this_multi_grid().sync(); }

void launch_until_refused(void (*ration_signals)(int), int ration) {
    void* no_arguments[1] = {};
    hipLaunchParams grids[2];
    for (int device : {0, 1}) {
        HIP(hipSetDevice(device));
        grids[device] = {reinterpret_cast<void*>(meet), 1, 1, no_arguments, 0, nullptr};
        HIP(hipStreamCreateWithFlags(&grids[device].stream, hipStreamNonBlocking));
        // This opens the queues, which need signals of their own.
        HIP(hipLaunchCooperativeKernelMultiDevice(&grids[device], 1, 0));
    }
    // The gate keeps the launches from ending, and so from giving their signals back.
    Gate gate(grids[1].stream);
    ration_signals(ration);
    hipError_t code = hipSuccess;
    for (int launches = 0; launches < 100 && code == hipSuccess; ++launches) {
        code = hipLaunchCooperativeKernelMultiDevice(grids, 2, kNoWaits);
    }
    ration_signals(INT_MAX);
    CHECK_CODE(code, hipErrorLaunchOutOfResources);
    for (const hipLaunchParams& grid : grids) {
        CHECK_CODE(hipStreamSynchronize(grid.stream), code);
    }
    std::exit(has_failed()); // the gate would expect a working GPU
}

// The rations make the shortage strike each of the grids.
CASE(no_wait_for_a_grid_whose_partner_failed, software) {
    const std::string tool = built_file("libhsa-ration.so");
    for (int ration : {0, 1}) {
        const std::vector<std::string> settings = {"HSA_TOOLS_LIB=" + show(tool), "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1",
                                                   "ROSEHIP_ON_FAULT=error", format("TEST_RATION=%d", ration)};
        on_two_gpus(settings, [&] {
            void* function = dlsym(dlopen(tool.c_str(), RTLD_NOW | RTLD_NOLOAD), "ration_signals");
            REQUIRE(function);
            launch_until_refused(reinterpret_cast<void (*)(int)>(function), setting_or("TEST_RATION", 0));
        });
    }
}

} // namespace no_signals
