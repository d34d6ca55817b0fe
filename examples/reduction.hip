// Sums an array with shuffles, shared memory and an atomic, and checks the total on the CPU.
#include <numeric>
#include <random>

#include "support.hpp"

using Total = unsigned long long;

constexpr unsigned kBlockSize = 256;
constexpr unsigned kBlocks = 64;
constexpr unsigned kNarrowestWave = 32;

// The sum over the calling wavefront, valid in its first lane.
__device__ Total wave_sum(Total value) {
    for (unsigned distance = warpSize / 2; distance > 0; distance /= 2) {
        value += __shfl_down(value, distance);
    }
    return value;
}

// Adds the values to *total.
__global__ void sum(const unsigned* values, unsigned count, Total* total) {
    __shared__ Total wave_sums[kBlockSize / kNarrowestWave];
    const unsigned thread = threadIdx.x;
    const unsigned lane = thread % warpSize, wave = thread / warpSize;

    // Each thread sums its share, each wavefront its threads, and the first wavefront the rest.
    Total partial = 0;
    for (unsigned i = blockIdx.x * blockDim.x + thread; i < count; i += gridDim.x * blockDim.x) {
        partial += values[i];
    }

    partial = wave_sum(partial);
    if (lane == 0) {
        wave_sums[wave] = partial;
    }
    __syncthreads();

    if (wave == 0) {
        partial = wave_sum(lane < blockDim.x / warpSize ? wave_sums[lane] : 0);
        if (lane == 0) {
            atomicAdd(total, partial);
        }
    }
}

int main() {
    constexpr unsigned count = 4'000'000;
    std::mt19937 generator(1);
    std::vector<unsigned> values(count);
    for (unsigned& value : values) {
        value = generator();
    }

    const DeviceArray<unsigned> device_values(values);
    const DeviceArray<Total> device_total(1);
    HIP_CHECK(hipMemset(device_total.data(), 0, device_total.bytes()));
    const float milliseconds = milliseconds_on_device([&] {
        sum<<<kBlocks, kBlockSize>>>(device_values.data(), count, device_total.data());
        HIP_CHECK(hipGetLastError());
    });

    const Total actual = device_total.to_host().front();
    const Total expected = std::accumulate(values.begin(), values.end(), Total{0});
    if (actual != expected) {
        std::fprintf(stderr, "reduction: the total is %llu, but the CPU gets %llu\n", actual,
                     expected);
        return EXIT_FAILURE;
    }

    std::printf("reduction: %u integers on %s in %.1f ms; the total, %llu, matches the CPU\n",
                count, current_device().gcnArchName, milliseconds, actual);
}
