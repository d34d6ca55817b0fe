// Kernels that fault. Each runs in a child process, since the usual end is an abort.
#include <sys/mman.h>

#include <csignal>
#include <sstream>

#include "common.h"

namespace broken {

template <class T> __global__ void stray_write(T* address) { *address = 1; }

__global__ void unknown_instruction() { asm volatile(".long 0xbfff0abc"); }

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

CASE(ending_follows_the_abi, sample, abi) { CHECK_EXIT(run_fault(), by_abi(-SIGABRT, -SIGABRT, 0)); }

CASE(report_names_address_allocation_and_kernel, sample) { check_report(run_fault()); }

CASE(abort_on_request) {
    const Child child = run_fault("ROSEHIP_ON_FAULT=abort");
    CHECK_EXIT(child, -SIGABRT);
    check_report(child);
}

CASE(error_on_request) {
    const Child child = run_fault("ROSEHIP_ON_FAULT=error");
    CHECK_EXIT(child, 0);
    check_report(child);
}

CHILD(run_unknown_instruction) {
    broken::unknown_instruction<<<1, 1>>>();
    HIP(hipDeviceSynchronize());
}

// The software GPU prints the encoding; hardware only reports the exception.
CASE(unknown_instruction_names_itself, sample) {
    const Child child = run_child("faults.run_unknown_instruction");
    CHECK(child.status != 0);
    const char* gpu = std::getenv("ROSEHIP_GPU");
    if (gpu && std::strcmp(gpu, "real") != 0) {
        CHECK_CONTAINS(child.errors, "bfff0abc");
    }
}
