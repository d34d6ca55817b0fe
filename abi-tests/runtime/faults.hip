// Kernels that fault. Each runs in a child process, since the usual end is an abort.
#include <sys/mman.h>

#include <csignal>
#include <sstream>

#include "common.h"

namespace broken {

template <class T> __global__ void stray_write(T* address) { *address = 1; }

__global__ void unknown_instruction() { asm volatile(".long 0xbfff0abc"); }

__global__ void late_stray_write(unsigned* flag) {
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) {
        __builtin_amdgcn_s_sleep(8);
    }
    *reinterpret_cast<volatile unsigned*>(0x1000) = 1;
}

// The second of three kernels faults. Unless launches wait, the third is in flight by then.
static void fault_among_three(bool in_graph) {
    const Pinned<unsigned>& cells = *new Pinned<unsigned>(2);
    const hipStream_t stream = *new Stream;
    const auto launch = [&] {
        store_value<<<1, 1, 0, stream>>>(cells + 1, 1);
        late_stray_write<<<1, 1, 0, stream>>>(cells);
        do_nothing<<<1, 1, 0, stream>>>();
    };
    hipGraphExec_t executable = nullptr;
    if (in_graph) {
        hipGraph_t graph;
        HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
        launch();
        HIP(hipStreamEndCapture(stream, &graph));
        HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    }
    const auto release = [flag = cells.get()] { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); };
    if (setting_or("HIP_LAUNCH_BLOCKING", 0) || setting_or("AMD_SERIALIZE_KERNEL", 0)) {
        release();
    }
    in_graph ? (void)hipGraphLaunch(executable, stream) : launch();
    release();
    CHECK_CODE(hipStreamSynchronize(stream), hipErrorIllegalAddress);
}

} // namespace broken

// Prints the address that it will write to, then the base of the allocation nearest to it.
CHILD(write_to_unmapped_address) {
    constexpr size_t kSize = 4 * MiB;
    char *before, *after;
    HIP(hipMalloc(&before, kSize));
    char* hole = static_cast<char*>(mmap(nullptr, 64 * MiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(hole != MAP_FAILED);
    HIP(hipMalloc(&after, kSize));
    char* address = hole + 16 * MiB; // the driver reports the page, so this is a page's first byte
    const auto distance = [&](char* base) { return base > address ? base - address : address - (base + kSize); };
    std::printf("%p %p\n", address, distance(before) < distance(after) ? before : after);
    std::fflush(stdout);

    broken::stray_write<<<1, 1>>>(reinterpret_cast<short*>(address));
    CHECK_CODE(hipDeviceSynchronize(), hipErrorIllegalAddress);
    // The error stays, even once it has been read.
    CHECK_CODE(hipGetLastError(), hipErrorIllegalAddress);
    CHECK_CODE(hipStreamSynchronize(nullptr), hipErrorIllegalAddress);
    CHECK_CODE(hipMalloc(&before, 16), hipErrorIllegalAddress);
    do_nothing<<<1, 1>>>();
    CHECK_CODE(hipGetLastError(), hipErrorIllegalAddress);
}

static Child run_fault(const std::string& setting = "ROSEHIP_ON_FAULT") {
    return run_child("faults.write_to_unmapped_address", {setting, "ROSEHIP_LOG"});
}

static void check_report(const Child& child) {
    std::string address, nearest;
    REQUIRE(std::istringstream(child.output) >> address >> nearest);
    CHECK_CONTAINS(child.errors, "rosehip: GPU memory fault");
    CHECK_CONTAINS(child.errors, address);
    CHECK_CONTAINS(child.errors, "nearest allocation");
    CHECK_CONTAINS(child.errors, nearest);
    CHECK_CONTAINS(child.errors, "broken::stray_write<short>");
}

CASE(ending_follows_the_abi, sample, abi, faults) { CHECK_EXIT(run_fault(), by_abi(-SIGABRT, -SIGABRT, 0)); }

CASE(report_names_address_allocation_and_kernel, sample, faults) { check_report(run_fault()); }

CASE(abort_on_request, faults) {
    const Child child = run_fault("ROSEHIP_ON_FAULT=abort");
    CHECK_EXIT(child, -SIGABRT);
    check_report(child);
}

CASE(error_on_request, faults) {
    const Child child = run_fault("ROSEHIP_ON_FAULT=error");
    CHECK_EXIT(child, 0);
    check_report(child);
}

CHILD(fault_in_stream) { broken::fault_among_three(false); }

CHILD(fault_in_graph) { broken::fault_among_three(true); }

CASE(report_lists_kernels_in_flight, faults) {
    for (const char* name : {"faults.fault_in_stream", "faults.fault_in_graph"}) {
        const Child child = run_child(name, {"HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL"});
        CHECK_MATCHES(child.errors, "*kernels in flight: *late_stray_write*HIP_LAUNCH_BLOCKING=1*");
        CHECK_CONTAINS(child.errors, "do_nothing");
    }
}

CASE(serial_launches_name_the_very_kernel, faults) {
    for (const char* name : {"faults.fault_in_stream", "faults.fault_in_graph"}) {
        for (const char* setting : {"HIP_LAUNCH_BLOCKING=1", "AMD_SERIALIZE_KERNEL=1", "AMD_SERIALIZE_KERNEL=3"}) {
            CHECK_CONTAINS(run_child(name, {setting}).errors, "  kernel: broken::late_stray_write(unsigned int*)\n");
            REQUIRE(!has_failed());
        }
    }
}

CHILD(run_unknown_instruction) {
    broken::unknown_instruction<<<1, 1>>>();
    HIP(hipDeviceSynchronize());
}

// The software GPU prints the encoding; hardware only reports the exception.
CASE(unknown_instruction_names_itself, sample, faults) {
    const Child child = run_child("faults.run_unknown_instruction");
    CHECK(child.status != 0);
    if (on_software_gpu()) {
        CHECK_CONTAINS(child.errors, "bfff0abc");
    }
}
