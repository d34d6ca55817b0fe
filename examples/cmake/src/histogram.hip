#include "histogram.hpp"

#include <hip/hip_runtime.h>

#include <memory>
#include <stdexcept>

constexpr unsigned kBins = std::tuple_size<Histogram>::value;
constexpr unsigned kBlocks = 4;

// Each block has a thread for each bin. It counts in shared memory, then adds to the totals.
__global__ void count(const unsigned char* bytes, std::size_t size, unsigned* totals) {
    __shared__ unsigned counts[kBins];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (std::size_t i = blockIdx.x * kBins + threadIdx.x; i < size; i += kBlocks * kBins) {
        atomicAdd(&counts[bytes[i]], 1);
    }
    __syncthreads();
    atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
}

static void check(hipError_t error) {
    if (error != hipSuccess) throw std::runtime_error(hipGetErrorName(error));
}

template <typename T>
static std::unique_ptr<T, decltype(&hipFree)> allocate(std::size_t count) {
    T* pointer = nullptr;
    check(hipMalloc(&pointer, count * sizeof(T)));
    return {pointer, hipFree};
}

Histogram histogram(const unsigned char* bytes, std::size_t size) {
    Histogram result;
    const auto input = allocate<unsigned char>(size);
    const auto totals = allocate<unsigned>(kBins);
    check(hipMemcpy(input.get(), bytes, size, hipMemcpyHostToDevice));
    check(hipMemset(totals.get(), 0, sizeof result));
    count<<<kBlocks, kBins>>>(input.get(), size, totals.get());
    check(hipGetLastError());
    check(hipMemcpy(result.data(), totals.get(), sizeof result, hipMemcpyDeviceToHost));
    return result;
}
