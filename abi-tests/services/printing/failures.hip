// Asserts, output before a fault, and links without atomics. Each runs in a child process.
#include <cassert>
#include <csignal>

#include "output.h"

namespace failures {

__global__ void insist_on_even(unsigned number, unsigned* cell) {
    assert(number % 2 == 0);
    *cell = number;
}

__global__ void print_and_stray(unsigned* nowhere) {
    printf("last words\n");
    *nowhere = 1;
}

} // namespace failures

CHILD(fail_assert) {
    const DeviceArray<unsigned>& cell = *new DeviceArray<unsigned>(1);
    failures::insist_on_even<<<1, 1>>>(2, cell);
    CHECK_EQ(cell.read()[0], 2);
    failures::insist_on_even<<<1, 1>>>(3, cell);
    CHECK_CODE(hipDeviceSynchronize(), hipErrorLaunchFailure);
    CHECK_CODE(hipStreamSynchronize(nullptr), hipErrorLaunchFailure);
}

CASE(assert_ends_as_the_abi_says, sample, abi, faults) {
    const Child child = run_child("failures.fail_assert", {"ROSEHIP_ON_FAULT"});
    CHECK_EXIT(child, by_abi(-SIGABRT, -SIGABRT, 0));
    CHECK_MATCHES(child.errors, "*failures.hip:+([0-9]): *insist_on_even*: Device-side assertion `number % 2 == 0' failed.\n*");
}

CASE(assert_ends_on_request, faults) {
    for (const auto& [ending, status] : {std::pair("abort", -SIGABRT), std::pair("error", 0)}) {
        const Child child = run_child("failures.fail_assert", {format("ROSEHIP_ON_FAULT=%s", ending)});
        CHECK_EXIT(child, status);
        CHECK_MATCHES(child.errors, "*assertion*failed.\n*rosehip: GPU fault*kernel: failures::insist_on_even*");
    }
}

CHILD(print_and_fault) {
    print_number<<<1, 1>>>(1);
    failures::print_and_stray<<<1, 1>>>(reinterpret_cast<unsigned*>(0x1000));
    CHECK_CODE(hipDeviceSynchronize(), hipErrorIllegalAddress);
}

CASE(output_survives_a_fault, abi, faults) {
    for (const char* ending : {"ROSEHIP_ON_FAULT=abort", "ROSEHIP_ON_FAULT=error"}) {
        CHECK_MATCHES(run_child("failures.print_and_fault", {ending}).output, "1\nlast words\n?(*passed\n)");
    }
}

CASE(assert_that_holds_needs_no_atomics) {
    in_child_with({"ROSEHIP_NO_ATOMICS=1"}, [] {
        CHECK(kAbi == 5 || device_attribute(hipDeviceAttributeHostNativeAtomicSupported) == 0);
        const DeviceArray<unsigned> cell(1);
        failures::insist_on_even<<<1, 1>>>(4, cell);
        CHECK_EQ(cell.read()[0], 4);
    });
}

CHILD(print_once) {
    print_number<<<1, 1>>>(5);
    HIP(hipDeviceSynchronize());
}

CASE(printing_without_atomics, abi) {
    const Child child = run_child("failures.print_once", {"ROSEHIP_NO_ATOMICS=1"});
    if (kBuffered) {
        CHECK_EXIT(child, 0);
        CHECK_MATCHES(child.output, "5\n*passed\n");
    } else {
        CHECK(child.status != 0);
        CHECK_MATCHES(child.errors, "*PCIe atomics*-mprintf-kind=buffered*print_number*");
    }
}
