// Races in LDS between the wavefronts of a block.
#include "common.h"

namespace lds {

// Two wavefronts at least, of any size.
constexpr unsigned kThreads = 128;

void run(void (*kernel)(int*, bool)) {
    DeviceArray<int> out(2 * kThreads);
    hipLaunchKernelGGL(kernel, 2, kThreads, 0, 0, out.get(), fixed());
    HIP(hipDeviceSynchronize());
}

__device__ void barrier_if(bool is_fixed) {
    if (is_fixed) {
        __syncthreads();
    }
    // Keeps the compiler from moving or merging accesses where the barrier is left out.
    asm volatile("" ::: "memory");
}

__global__ void reverse(int* out, bool is_fixed) {
    __shared__ int staged[kThreads];
    staged[threadIdx.x] = threadIdx.x; // lds-race in read_too_early
    barrier_if(is_fixed);
    out[threadIdx.x] = staged[kThreads - 1 - threadIdx.x]; // lds-race in read_too_early
}

CASE(read_too_early) { run(reverse); }

__global__ void reuse_tile(int* out, bool is_fixed) {
    __shared__ int tile[kThreads];
    int total = 0;
    for (int round = 0; round < 2; round++) {
        tile[threadIdx.x] = round + threadIdx.x; // lds-race in overwritten_too_early
        __syncthreads();
        total += tile[threadIdx.x ^ 64]; // lds-race in overwritten_too_early
        barrier_if(is_fixed);
    }
    out[threadIdx.x] = total;
}

CASE(overwritten_too_early) { run(reuse_tile); }

// Stores of one value do not race.
__global__ void elect(int* out, bool is_fixed) {
    __shared__ int winner;
    winner = is_fixed ? blockIdx.x : threadIdx.x; // lds-race in stores_differ
    __syncthreads();
    out[threadIdx.x] = winner;
}

CASE(stores_differ) { run(elect); }

// Atomic operations do not race with each other.
__global__ void count_threads(int* out, bool is_fixed) {
    __shared__ int counts[2];
    if (threadIdx.x < 2) {
        counts[threadIdx.x] = 0; // lds-race in counted_before_cleared
    }
    barrier_if(is_fixed);
    atomicAdd(&counts[threadIdx.x % 2], 1); // lds-race in counted_before_cleared
    __syncthreads();
    out[threadIdx.x] = counts[0];
}

CASE(counted_before_cleared) { run(count_threads); }

// The last thread has a message for the first, which either waits for the flag or just looks.
template <bool kSleeps> __global__ void hand_over(int* out, bool is_fixed) {
    __shared__ int message, flag;
    message = flag = 0;
    __syncthreads();
    if (threadIdx.x == kThreads - 1) {
        message = 42; // lds-race in flag_is_not_awaited
        if (is_fixed) {
            __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
        }
    }
    if (threadIdx.x == 0) {
        while (is_fixed && !__atomic_load_n(&flag, __ATOMIC_ACQUIRE)) {
            if (kSleeps) {
                __builtin_amdgcn_s_sleep(1);
            }
        }
        out[blockIdx.x] = message; // lds-race in flag_is_not_awaited
    }
}

CASE(flag_is_not_awaited) {
    run(hand_over<false>);
    run(hand_over<true>);
}

} // namespace lds
