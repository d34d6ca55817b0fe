// Kernels that leave their memory: allocations, variables, LDS and scratch.
#include "common.h"

namespace bounds {

// One more than `last`, unless the case is fixed.
int beyond(int last) { return fixed() ? last : last + 1; }

__global__ void set_byte(char* bytes, long at) {
    if (blockIdx.x == 1 && threadIdx.x == 70) {
        bytes[at] = 1; // out-of-bounds in byte_behind_end, out-of-bounds in byte_before_start
    }
}

CASE(byte_behind_end) {
    DeviceArray<char> bytes(13);
    set_byte<<<2, 128>>>(bytes, beyond(12));
    HIP(hipDeviceSynchronize());
}

CASE(byte_before_start) {
    DeviceArray<char> bytes(13);
    set_byte<<<2, 128>>>(bytes, -beyond(0));
    HIP(hipDeviceSynchronize());
}

CASE(second_node_overruns) {
    DeviceArray<char> bytes(13);
    NonBlockingStream stream;
    const hipGraphExec_t executable = graph_of(stream, [&] {
        set_byte<<<2, 128, 0, stream>>>(bytes, 0);
        set_byte<<<2, 128, 0, stream>>>(bytes, beyond(12));
    });
    HIP(hipGraphLaunch(executable, stream)); // out-of-bounds in second_node_overruns
    HIP(hipStreamSynchronize(stream));
}

__global__ void shift(const int* from, int* to, int by) {
    const int value = from[threadIdx.x + by]; // out-of-bounds in pool_overrun, out-of-bounds in pinned_overrun
    to[threadIdx.x] = value;
}

CASE(pool_overrun) {
    NonBlockingStream stream;
    int *first, *second;
    HIP(hipMallocAsync(reinterpret_cast<void**>(&first), kBytes, stream));
    HIP(hipMallocAsync(reinterpret_cast<void**>(&second), kBytes, stream));
    produce<<<1, kCount, 0, stream>>>(first);
    shift<<<1, kCount, 0, stream>>>(first, second, beyond(0));
    HIP(hipFreeAsync(first, stream));
    HIP(hipFreeAsync(second, stream));
    HIP(hipStreamSynchronize(stream));
}

CASE(pinned_overrun) {
    DeviceArray<int> values(kCount);
    int* pinned;
    HIP(hipHostMalloc(&pinned, kBytes));
    shift<<<1, kCount>>>(pinned, values, beyond(0));
    HIP(hipDeviceSynchronize());
    HIP(hipHostFree(pinned));
}

// All threads read the same address, so this is a scalar load, which takes a whole word.
__global__ void read_word(const int* __restrict__ word, int* out, bool takes_both) {
    const int both = *word; // out-of-bounds in word_over_the_end
    *out = takes_both ? both : both & 0xffff;
}

CASE(word_over_the_end) {
    DeviceArray<short> one(1);
    DeviceArray<int> out(1);
    read_word<<<1, 1>>>(reinterpret_cast<int*>(one.get()), out, !fixed());
    HIP(hipDeviceSynchronize());
}

__global__ void count(int* bins, int first) {
    atomicAdd(&bins[first + threadIdx.x], 1); // out-of-bounds in atomic_overrun, out-of-bounds in null_pointer
}

CASE(atomic_overrun) {
    DeviceArray<int> bins(kCount);
    count<<<1, kCount>>>(bins, beyond(0));
    HIP(hipDeviceSynchronize());
}

// The access is dropped, and the device goes on.
CASE(null_pointer) {
    DeviceArray<int> bins(kCount);
    count<<<1, kCount>>>(fixed() ? bins.get() : nullptr, 0);
    HIP(hipDeviceSynchronize());
}

__device__ char letters[5];

__global__ void set_letter(int at) {
    letters[at] = 'a'; // out-of-bounds in variable_overrun
}

CASE(variable_overrun) {
    set_letter<<<1, 1>>>(beyond(4));
    HIP(hipDeviceSynchronize());
}

__global__ void clear(int* values) {
    values[threadIdx.x] = 0; // use-after-free in freed, use-after-free in freed_in_stream
}

CASE(freed) {
    int* values;
    HIP(hipMalloc(&values, kBytes)); // use-after-free in freed
    clear<<<1, kCount>>>(values);
    HIP(hipFree(values)); // use-after-free in freed
    if (!fixed()) {
        clear<<<1, kCount>>>(values);
    }
    HIP(hipDeviceSynchronize());
}

CASE(freed_in_stream) {
    NonBlockingStream stream;
    int* values;
    HIP(hipMallocAsync(reinterpret_cast<void**>(&values), kBytes, stream));
    clear<<<1, kCount, 0, stream>>>(values);
    HIP(hipFreeAsync(values, stream)); // use-after-free in freed_in_stream
    if (!fixed()) {
        clear<<<1, kCount, 0, stream>>>(values);
    }
    HIP(hipStreamSynchronize(stream));
}

__global__ void stage(int* out) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = threadIdx.x; // lds-out-of-bounds in too_little_lds
    __syncthreads();
    *out = staged[0];
}

CASE(too_little_lds) {
    DeviceArray<int> out(1);
    stage<<<1, kCount, fixed() ? kBytes : kBytes - 1>>>(out);
    HIP(hipDeviceSynchronize());
}

__global__ void use_own_array(int* out, int at) {
    volatile int own[40];
    own[at] = 1; // scratch-out-of-bounds in local_array_overrun
    *out = own[39];
}

// The compiler may keep a few more words in scratch, and the bound is that of all.
CASE(local_array_overrun) {
    DeviceArray<int> out(1);
    use_own_array<<<1, 1>>>(out, fixed() ? 39 : 48);
    HIP(hipDeviceSynchronize());
}

} // namespace bounds
