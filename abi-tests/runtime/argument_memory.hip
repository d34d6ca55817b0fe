// Whether a kernel's arguments are in host memory or in device memory.
#include "graphs.h"
#include "memory_kinds.h"
#include "stepping.h"

namespace argument_memory {
using namespace memory_kinds;

__global__ void report_arguments(uintptr_t* report, uintptr_t value) {
#ifdef __HIP_DEVICE_COMPILE__
    report[0] = reinterpret_cast<uintptr_t>(__builtin_amdgcn_kernarg_segment_ptr());
#endif
    report[1] += value;
}

inline bool is_in_device_memory(uintptr_t address) {
    hsa_amd_pointer_info_t info{};
    info.size = sizeof info;
    REQUIRE(ROCR(hsa_amd_pointer_info)(reinterpret_cast<void*>(address), &info, nullptr, nullptr, nullptr) ==
            HSA_STATUS_SUCCESS);
    hsa_device_type_t owner;
    REQUIRE(ROCR(hsa_agent_get_info)(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner) == HSA_STATUS_SUCCESS);
    return owner == HSA_DEVICE_TYPE_GPU;
}

// Launches enough to go round the arguments' memory, and tells where that is.
inline bool launches_use_device_memory() {
    constexpr uintptr_t launches = 10'000;
    Pinned<uintptr_t> report(2);
    report[1] = 0;
    for (uintptr_t value = 1; value <= launches; ++value) {
        report_arguments<<<1, 1>>>(report, value);
    }
    HIP(hipDeviceSynchronize());
    CHECK_EQ(report[1], launches * (launches + 1) / 2);
    return is_in_device_memory(report[0]);
}

// The same for a graph, which is updated enough to have its arguments move.
inline bool graphs_use_device_memory() {
    constexpr uintptr_t launches = 500;
    Pinned<uintptr_t> report(2);
    graphs::Graph graph;
    const graphs::Node node = graph.kernel(graphs::KernelCall(report_arguments, report, 0));
    const graphs::Exec exec(graph);
    for (uintptr_t value = 1; value <= launches; ++value) {
        HIP(hipGraphExecKernelNodeSetParams(exec, node, graphs::KernelCall(report_arguments, report, value)));
        exec.launch(nullptr);
    }
    HIP(hipDeviceSynchronize());
    CHECK_EQ(report[1], launches * (launches + 1) / 2);
    return is_in_device_memory(report[0]);
}

inline bool runs_on(const char* architecture) { return std::strstr(std::getenv("ROSEHIP_GPU"), architecture); }

CASE(only_mi300_has_them_in_device_memory_by_default, software) {
    on_software_gpus(1, {}, [] { CHECK_EQ(launches_use_device_memory(), runs_on("gfx942")); });
}

CASE(the_user_can_choose, software) {
    on_software_gpus(1, {"HIP_FORCE_DEV_KERNARG=1"}, [] { CHECK_EQ(launches_use_device_memory(), runs_on("gfx9")); });
}

CASE(graphs_have_them_where_launches_do, software) {
    on_software_gpus(1, {"HIP_FORCE_DEV_KERNARG=1"}, [] { CHECK_EQ(graphs_use_device_memory(), runs_on("gfx9")); });
}

CASE(graphs_have_them_in_host_memory_if_launches_do, software) {
    on_software_gpus(1, {"HIP_FORCE_DEV_KERNARG=0"}, [] { CHECK(!graphs_use_device_memory()); });
}

// Over PCIe, only a load shows that earlier stores have arrived. More loads would be slow.
CASE(one_load_follows_the_stores_to_device_memory, software) {
    on_software_gpus(1, {"HIP_FORCE_DEV_KERNARG=1", "HSA_TOOLS_LIB"}, [] {
        if (on_stock() || !runs_on("gfx9")) {
            skip("the arguments are not flushed in this way");
        }
        Pinned<uintptr_t> report(2);
        const auto check_second_use = [&](const std::function<void()>& use) {
            use();
            HIP(hipDeviceSynchronize());
            const stepping::Steps steps = stepping::step_through(use, {stepping::arguments_at(report[0])});
            CHECK_MATCHES(steps.trace, (stepping::kFlushedArguments + "*(S)").c_str());
            HIP(hipDeviceSynchronize());
        };
        check_second_use([&] { report_arguments<<<1, 1>>>(report, 1); });
        graphs::Graph graph;
        const graphs::Node node = graph.kernel(graphs::KernelCall(report_arguments, report, 0));
        const graphs::Exec exec(graph);
        uintptr_t value = 0;
        check_second_use([&] {
            HIP(hipGraphExecKernelNodeSetParams(exec, node, graphs::KernelCall(report_arguments, report, value += 10)));
            exec.launch(nullptr);
        });
        CHECK_EQ(report[1], 32);
    });
}

CASE(the_user_can_refuse, software) {
    on_software_gpus(1, {"HIP_FORCE_DEV_KERNARG=0"}, [] { CHECK(!launches_use_device_memory()); });
}

CASE(a_small_bar_keeps_them_in_host_memory, software) {
    on_software_gpus(1, {"HIP_FORCE_DEV_KERNARG=1", "ROSEHIP_SMALL_BAR=1"}, [] { CHECK(!launches_use_device_memory()); });
}

CASE(a_full_device_keeps_them_in_host_memory, software) {
    // ROCr fills the device in blocks of 2 MiB. What those leave of this size is too small for the arguments.
    on_software_gpus(1, {"HIP_FORCE_DEV_KERNARG=1", "ROSEHIP_VRAM=66048K"}, [] {
        hipFuncAttributes loaded;
        HIP(hipFuncGetAttributes(&loaded, reinterpret_cast<const void*>(report_arguments)));
        for (void* memory; hipMalloc(&memory, 512 * KiB) == hipSuccess;) {
        }
        (void)hipGetLastError();
        CHECK(!launches_use_device_memory());
    });
}

}  // namespace argument_memory
