// Launching registered kernels.
#include "common.h"

template <class Kernel> const void* address_of(Kernel kernel) { return reinterpret_cast<const void*>(kernel); }

CASE(every_spelling, sample) {
    DeviceArray<unsigned> number(1);
    append_digit<<<1, 1>>>(number, 1);
    hipLaunchKernelGGL(append_digit, dim3(1), dim3(1), 0, nullptr, number.get(), 2);
    unsigned *address = number, digit = 3;
    void* arguments[] = {&address, &digit};
    HIP(hipLaunchKernel(address_of(append_digit), 1, 1, arguments, 0, nullptr));
    HIP(hipLaunchKernel(address_of(do_nothing), 1, 1, nullptr, 0, nullptr));
    CHECK_EQ(number.read()[0], 123);
}

CASE(arguments_are_copied_at_the_call) {
    DeviceArray<unsigned> number(1);
    unsigned *address = number, digit = 0;
    void* arguments[] = {&address, &digit};
    Gate gate(nullptr);
    for (digit = 1; digit <= 4; ++digit) {
        HIP(hipLaunchKernel(address_of(append_digit), 1, 1, arguments, 0, nullptr));
    }
    address = nullptr;
    gate.open();
    CHECK_EQ(number.read()[0], 1234);
}

__global__ void count_threads(unsigned* count, unsigned weight) { atomicAdd(count, weight); }

// The outer configuration is pushed before its arguments are evaluated.
CASE(launch_within_an_argument) {
    DeviceArray<unsigned> count(1);
    const auto inner = [&] {
        count_threads<<<2, 3>>>(count, 1);
        return 100;
    };
    count_threads<<<5, 7>>>(count, inner());
    CHECK_EQ(count.read()[0], 3506);
}

static hipError_t launch_counting(unsigned* count, dim3 grid, dim3 block, size_t shared_bytes = 0) {
    unsigned weight = 1;
    void* arguments[] = {&count, &weight};
    return hipLaunchKernel(address_of(count_threads), grid, block, arguments, shared_bytes, nullptr);
}

CASE(bad_configurations, sample, abi) {
    const hipError_t empty = kAbi == 7 ? hipErrorInvalidConfiguration : hipErrorInvalidValue;
    const hipError_t large_block = kAbi < 7 && !kHip52 ? hipErrorInvalidValue : hipErrorInvalidConfiguration;
    DeviceArray<unsigned> count(1);
    CHECK_CODE(launch_counting(count, 0, 1), empty);
    CHECK_CODE(launch_counting(count, dim3(1, 1, 0), 1), empty);
    CHECK_CODE(launch_counting(count, 1, 0), empty);
    CHECK_CODE(launch_counting(count, 1, 1025), large_block);
    CHECK_CODE(launch_counting(count, 1, dim3(32, 32, 2)), large_block);
    CHECK_CODE(launch_counting(count, 1, 1, 64 * KiB + 1), kTooMuchSharedMemory);
    CHECK_CODE(launch_counting(count, 1 << 24, 256), hipErrorInvalidConfiguration);
    count_threads<<<1, 2000>>>(count, 1);
    CHECK_CODE(hipGetLastError(), large_block);
    CHECK_EQ(count.read()[0], 0);
    HIP(launch_counting(count, 2, 1024, 64 * KiB));
    CHECK_EQ(count.read()[0], 2048);
}

// Each of these is a small, valid number once it is cut to 16 or 32 bits.
CASE(sizes_are_not_truncated) {
    DeviceArray<unsigned> count(1);
    CHECK(launch_counting(count, (1 << 24) + 1, 256) != hipSuccess);
    CHECK(launch_counting(count, 1, 65537) != hipSuccess);
    CHECK(launch_counting(count, 1, 1, (size_t(1) << 32) + 16) != hipSuccess);
    (void)hipGetLastError();
    CHECK_EQ(count.read()[0], 0);
}

// Cut to 32 bits, the first of each pair has no thread, and the second has one block.
CASE(grid_of_2_to_the_32_threads_is_refused) {
    const DeviceArray<unsigned> count(1);
    unsigned *address = count, weight = 1;
    void* arguments[] = {&address, &weight};
    for (unsigned blocks : {1 << 24, (1 << 24) + 1}) {
        CHECK(launch_counting(count, blocks, 256) != hipSuccess);
        CHECK(launch_counting(count, dim3(1, blocks), dim3(1, 256)) != hipSuccess);
        hipKernelNodeParams call = {};
        call.func = const_cast<void*>(address_of(count_threads));
        call.gridDim = blocks, call.blockDim = 256, call.kernelParams = arguments;
        hipGraph_t graph;
        hipGraphNode_t node;
        HIP(hipGraphCreate(&graph, 0));
        CHECK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &call) != hipSuccess);
        HIP(hipGraphDestroy(graph));
    }
    (void)hipGetLastError();
    CHECK_EQ(count.read()[0], 0);
}

__global__ __launch_bounds__(128) void bounded_kernel(unsigned* output) {
    __shared__ unsigned staged[10 * KiB];
    staged[*output + threadIdx.x] = 1;
    __syncthreads();
    atomicAdd(output + 1, staged[threadIdx.x]);
}

CASE(launch_bounds_are_enforced, abi) {
    DeviceArray<unsigned> output(2);
    bounded_kernel<<<1, 129>>>(output);
    CHECK_CODE(hipGetLastError(), hipErrorLaunchFailure);
    bounded_kernel<<<1, 128>>>(output);
    CHECK_EQ(output.read()[1], 128);
}

CASE(static_and_dynamic_shared_memory_add_up, abi) {
    DeviceArray<unsigned> output(2);
    bounded_kernel<<<1, 1, 24 * KiB + 4>>>(output);
    const hipError_t code = hipGetLastError();
    // HIP 5.7 has one code for the dynamic part and another for the sum.
    CHECK(code == kTooMuchSharedMemory || (kAbi == 5 && code == hipErrorOutOfMemory));
    bounded_kernel<<<1, 1, 24 * KiB>>>(output);
    CHECK_EQ(output.read()[1], 1);
}

CASE(null_kernel) {
    CHECK_CODE(hipLaunchKernel(nullptr, 1, 1, nullptr, 0, nullptr), hipErrorInvalidDeviceFunction);
}

CASE(host_function_is_not_a_kernel) {
    CHECK_CODE(hipLaunchKernel(address_of(pause_briefly), 1, 1, nullptr, 0, nullptr), hipErrorInvalidDeviceFunction);
    check_that_kernels_run();
}

CASE(missing_arguments) {
    CHECK_CODE(hipLaunchKernel(address_of(store_value), 1, 1, nullptr, 0, nullptr), hipErrorInvalidValue);
    check_that_kernels_run();
}

CASE(missing_argument_of_a_kernel_that_has_just_run) {
    if (on_stock()) {
        skip("AMD's library reads through each pointer");
    }
    DeviceArray<unsigned> count(1);
    HIP(launch_counting(count, 1, 1));
    unsigned* address = count;
    void* arguments[] = {&address, nullptr};
    CHECK_CODE(hipLaunchKernel(address_of(count_threads), 1, 1, arguments, 0, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipLaunchKernel(address_of(count_threads), 1, 1, nullptr, 0, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipGetLastError(), hipErrorInvalidValue);
    CHECK_EQ(count.read()[0], 1);
}

// More than our 32768 packets, and twice AMD's. The device starts late, so the ring fills before it drains.
CASE(packet_ring_wraps, sample) {
    constexpr unsigned kLaunches = 40000;
    DeviceArray<unsigned> state(1);
    Gate gate(nullptr);
    gate.open_soon();
    for (unsigned i = 0; i < kLaunches; ++i) {
        mix_in<<<1, 1>>>(state, i);
    }
    CHECK_EQ(state.read()[0], mixed_sequence(kLaunches));
}

struct Payload { unsigned words[777]; };

__global__ void mix_in_payload(Payload payload, unsigned* state) {
    *state = mixed(*state, payload.words[0] + payload.words[776]);
}

// 12 MiB of arguments of two sizes; none may be overwritten while its launch still waits.
CASE(argument_ring_wraps) {
    constexpr unsigned kLaunches = 6000;
    DeviceArray<unsigned> state(1);
    Payload payload = {};
    Gate gate(nullptr);
    gate.open_soon();
    for (unsigned i = 0; i < kLaunches; ++i) {
        payload.words[0] = 3 * i;
        payload.words[776] = -2 * i;
        if (i % 3 == 0) {
            mix_in<<<1, 1>>>(state, i);
        } else {
            mix_in_payload<<<1, 1>>>(payload, state);
        }
    }
    CHECK_EQ(state.read()[0], mixed_sequence(kLaunches));
}
