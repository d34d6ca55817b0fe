// Races between kernels, of which only the software GPU knows what they touch.
#include <thread>

#include "common.h"

namespace kernel_races {

__global__ void consume(const int* values, int* doubled) { doubled[threadIdx.x] = 2 * values[threadIdx.x]; }

CASE(two_kernels) {
    DeviceArray<int> values(kCount), doubled(kCount);
    NonBlockingStream one, other;
    produce<<<1, kCount, 0, one>>>(values); // stream-race in two_kernels
    if (fixed()) {
        follow(other, one);
    }
    consume<<<1, kCount, 0, other>>>(values, doubled); // stream-race in two_kernels
}

CASE(copy_and_kernel) {
    DeviceArray<int> values(kCount);
    std::vector<int> results(kCount);
    Stream stream(fixed() ? hipStreamDefault : hipStreamNonBlocking);
    produce<<<1, kCount, 0, stream>>>(values);                             // stream-race in copy_and_kernel
    HIP(hipMemcpy(results.data(), values, kBytes, hipMemcpyDeviceToHost)); // stream-race in copy_and_kernel
}

__global__ void count(int* total, bool atomically) {
    if (atomically) {
        atomicAdd(total, 1);
    } else {
        *total += 1; // stream-race in sum_without_atomics
    }
}

CASE(sum_without_atomics) {
    DeviceArray<int> total(1);
    NonBlockingStream one, other;
    count<<<1, 1, 0, one>>>(total, true);      // stream-race in sum_without_atomics
    count<<<1, 1, 0, other>>>(total, fixed()); // stream-race in sum_without_atomics
}

__global__ void send(int* message, int* flag) {
    *message = 42;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

__global__ void receive(const int* message, int* flag, int* copy, bool looks_at_flag) {
    if (!looks_at_flag || __atomic_load_n(flag, __ATOMIC_ACQUIRE)) {
        *copy = *message; // stream-race in message_without_a_flag
    }
}

// The second message has most likely arrived when its receiver starts.
CASE(message_without_a_flag) {
    for (int pause : {0, 20}) {
        DeviceArray<int> message(1), flag(1), copy(1);
        NonBlockingStream one, other;
        send<<<1, 1, 0, one>>>(message, flag); // stream-race in message_without_a_flag
        std::this_thread::sleep_for(std::chrono::milliseconds(pause));
        receive<<<1, 1, 0, other>>>(message, flag, copy, fixed()); // stream-race in message_without_a_flag
    }
}

__global__ void wait_for_flag(int* flag) {
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {
        __builtin_amdgcn_s_sleep(8);
    }
}

void wait_on_host(hipStream_t, hipError_t, void* flag) {
    while (!__atomic_load_n(static_cast<int*>(flag), __ATOMIC_ACQUIRE)) {
        std::this_thread::yield();
    }
}

// A flag in host memory holds one stream back, and the host sets it with or without waiting for the other.
void open_gate(bool is_kernel) {
    DeviceArray<int> values(kCount);
    NonBlockingStream held, other;
    int* flag;
    HIP(hipHostMalloc(&flag, sizeof(int), hipHostMallocCoherent));
    *flag = 0;
    if (is_kernel) {
        wait_for_flag<<<1, 1, 0, held>>>(flag);
    } else {
        HIP(hipStreamAddCallback(held, wait_on_host, flag, 0));
    }
    produce<<<1, kCount, 0, held>>>(values);  // stream-race in kernel_gate_opens, stream-race in host_gate_opens
    produce<<<1, kCount, 0, other>>>(values); // stream-race in kernel_gate_opens, stream-race in host_gate_opens
    if (fixed()) {
        HIP(hipStreamSynchronize(other));
    }
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    HIP(hipHostFree(flag));
}

CASE(kernel_gate_opens) { open_gate(true); }

CASE(host_gate_opens) { open_gate(false); }

__device__ int global_total;

__global__ void count_globally() { global_total += 1; }

CASE(global_variable) {
    NonBlockingStream one, other;
    count_globally<<<1, 1, 0, one>>>();                   // stream-race in global_variable
    count_globally<<<1, 1, 0, fixed() ? one : other>>>(); // stream-race in global_variable
    HIP(hipDeviceSynchronize());
}

CASE(graph_without_an_edge) {
    DeviceArray<int> values(kCount), doubled(kCount);
    NonBlockingStream one, other;
    const hipGraphExec_t executable = graph_of(one, [&] {
        follow(other, one);
        produce<<<1, kCount, 0, one>>>(values);
        if (fixed()) {
            follow(other, one);
        }
        consume<<<1, kCount, 0, other>>>(values, doubled);
        follow(one, other);
    });
    HIP(hipGraphLaunch(executable, one)); // stream-race in graph_without_an_edge
    HIP(hipGraphLaunch(executable, other));
}

CASE(graph_frees_in_another_branch) {
    NonBlockingStream one, other;
    int* memory;
    const hipGraphExec_t executable = graph_of(one, [&] {
        HIP(hipMallocAsync(reinterpret_cast<void**>(&memory), kBytes, one));
        follow(other, one);
        produce<<<1, kCount, 0, other>>>(memory);
        if (fixed()) {
            follow(one, other);
        }
        HIP(hipFreeAsync(memory, one));
        follow(one, other);
    });
    for (int launch = 0; launch < 3; ++launch) {
        HIP(hipGraphLaunch(executable, one)); // use-after-free in graph_frees_in_another_branch
    }
    HIP(hipStreamSynchronize(one));
}

// The memory has to outlast the case, and so is a variable.
CASE(exit_without_a_wait) {
    hipStream_t one, other;
    HIP(hipStreamCreate(&one));
    HIP(hipStreamCreate(&other));
    count_globally<<<1, 1, 0, one>>>();                   // stream-race in exit_without_a_wait
    count_globally<<<1, 1, 0, fixed() ? one : other>>>(); // stream-race in exit_without_a_wait
}

} // namespace kernel_races
