// Device memory that nothing has written, and what may depend on it.
#include <atomic>
#include <thread>

#include "common.h"

namespace unwritten {

// Device memory as it is allocated.
template <class T> class Blank {
  public:
    explicit Blank(size_t size) { HIP(hipMalloc(&data_, size * sizeof(T))); }
    Blank(const Blank&) = delete;
    ~Blank() { HIP(hipFree(data_)); }
    operator T*() const { return data_; }

  private:
    T* data_;
};

// Its last element is never written, unless the case is fixed.
struct Values : Blank<int> {
    Values() : Blank(kCount) { HIP(hipMemset(*this, 0, fixed() ? kBytes : kBytes - sizeof(int))); }
};

__global__ void sum(const int* values, int* total) {
    __shared__ int staged[kCount];
    const int value = values[threadIdx.x]; // uninitialized in summed, uninitialized in summed_after_copies
    staged[threadIdx.x] = 3 * value;
    __syncthreads();
    if (threadIdx.x == 0) {
        int own = 0;
        for (int each : staged) {
            own += each;
        }
        *total = own; // uninitialized in summed
    }
}

CASE(summed) {
    Values values;
    Blank<int> total(1);
    sum<<<1, kCount>>>(values, total);
}

CASE(summed_after_copies) {
    Values values;
    Blank<char> shifted(kBytes + 1);
    Blank<int> copy(kCount), total(1);
    HIP(hipMemcpy(shifted + 1, values, kBytes, hipMemcpyDeviceToDevice));
    HIP(hipMemcpy(copy, shifted + 1, kBytes, hipMemcpyDeviceToDevice));
    sum<<<1, kCount>>>(copy, total);
}

__global__ void find(const int* values, int* found) {
    const int value = values[threadIdx.x]; // uninitialized in decides_a_branch
    if (value == 42) {                     // uninitialized in decides_a_branch
        *found = threadIdx.x;
    }
}

CASE(decides_a_branch) {
    Values values;
    Blank<int> found(1);
    find<<<1, kCount>>>(values, found);
}

__global__ void mark(const int* places, int* marks) {
    const int place = places[threadIdx.x]; // uninitialized in decides_an_address
    marks[place % 4u] = 1;                 // uninitialized in decides_an_address
}

CASE(decides_an_address) {
    Values places;
    Blank<int> marks(4);
    mark<<<1, kCount>>>(places, marks);
}

__global__ void count(int* bins) {
    atomicAdd(&bins[threadIdx.x], 1); // uninitialized in counter_never_cleared, uninitialized in graph_memory
}

CASE(counter_never_cleared) {
    Values bins;
    count<<<1, kCount>>>(bins);
}

// Every thread reads its element, but only the first `count` use it.
__global__ void double_some(const volatile int* values, int* out, unsigned count) {
    const int value = values[threadIdx.x];
    out[threadIdx.x] = threadIdx.x < count ? 2 * value : 0; // uninitialized in tail_not_masked
}

CASE(tail_not_masked) {
    Blank<int> values(kCount), out(kCount);
    produce<<<1, kCount - 1>>>(values);
    double_some<<<1, kCount>>>(values, out, fixed() ? kCount - 1 : kCount);
}

// Both launches of the graph are sent before either runs, and their memory has the same address.
CASE(graph_memory) {
    NonBlockingStream stream;
    Blank<int> copy(kCount);
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    int* own;
    HIP(hipMallocAsync(reinterpret_cast<void**>(&own), kBytes, stream));
    produce<<<1, kCount, 0, stream>>>(own);
    HIP(hipMemcpyAsync(copy, own, fixed() ? kBytes : kBytes - sizeof(int), hipMemcpyDeviceToDevice, stream));
    HIP(hipFreeAsync(own, stream));
    count<<<1, kCount, 0, stream>>>(copy);
    hipGraph_t graph;
    hipGraphExec_t executable;
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));

    static std::atomic<bool> are_sent;
    const auto hold = [](hipStream_t, hipError_t, void*) {
        while (!are_sent) {
            std::this_thread::yield();
        }
    };
    HIP(hipStreamAddCallback(stream, hold, nullptr, 0));
    HIP(hipGraphLaunch(executable, stream));
    HIP(hipGraphLaunch(executable, stream));
    are_sent = true;
    HIP(hipStreamSynchronize(stream));
    HIP(hipGraphExecDestroy(executable));
    HIP(hipGraphDestroy(graph));
}

struct alignas(16) Padded {
    char tag;
    double value;
};

__global__ void set_members(Padded* all) {
    all[threadIdx.x].tag = 1;
    all[threadIdx.x].value = 2;
}

__global__ void copy_whole(const Padded* from, Padded* to) {
    to[threadIdx.x] = from[threadIdx.x]; // uninitialized-copy in element_reaches_the_host
}

// Padding may reach the host, by a kernel and by a copy.
CASE(element_reaches_the_host) {
    Blank<Padded> first(kCount), second(kCount);
    set_members<<<1, fixed() ? kCount : kCount - 1>>>(first);
    copy_whole<<<1, kCount>>>(first, second);
    Padded out[kCount];
    HIP(hipMemcpy(out, second, sizeof out, hipMemcpyDeviceToHost)); // uninitialized-copy in element_reaches_the_host
}

// It is so large that a copy engine takes it. A copy of nothing but unwritten bytes is no result.
CASE(long_copy_reaches_the_host) {
    constexpr size_t kLong = 8 << 20;
    Blank<char> bytes(kLong);
    std::vector<char> host(kLong);
    HIP(hipMemcpy(host.data(), bytes, kLong, hipMemcpyDeviceToHost));
    HIP(hipMemcpy(bytes, host.data(), fixed() ? kLong : kLong - 1, hipMemcpyHostToDevice));
    HIP(hipMemcpy(host.data(), bytes, kLong, hipMemcpyDeviceToHost)); // uninitialized-copy in long_copy_reaches_the_host
}

} // namespace unwritten
