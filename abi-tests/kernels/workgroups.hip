// Shared memory, barriers and operations across lanes.
#include <numeric>

#include "gpu.h"
#include "waves.h"

constexpr unsigned kTile = 16;

__global__ void transpose(const float* input, float* output, unsigned rows, unsigned columns) {
    __shared__ float tile[kTile][kTile + 1];
    const unsigned left = blockIdx.x * kTile, top = blockIdx.y * kTile;
    if (top + threadIdx.y < rows && left + threadIdx.x < columns) {
        tile[threadIdx.y][threadIdx.x] = input[(top + threadIdx.y) * columns + left + threadIdx.x];
    }
    __syncthreads();
    if (left + threadIdx.y < columns && top + threadIdx.x < rows) {
        output[(left + threadIdx.y) * rows + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    }
}

CASE(static_shared_memory, sample) {
    constexpr unsigned kRows = 37, kColumns = 50;
    const auto input = random_below<float>(kRows * kColumns, 10000);
    DeviceArray<float> output(input.size());
    transpose<<<dim3(4, 3), dim3(kTile, kTile)>>>(DeviceArray<float>(input), output, kRows, kColumns);
    CHECK_SAME(output.read(), tabulate(input.size(), [&](unsigned i) { return input[i % kRows * kColumns + i / kRows]; }));
}

// The dynamic array must lie clear of the static one.
__global__ void reverse_in_dynamic_memory(uint32_t* values, unsigned count) {
    __shared__ uint8_t marks[100];
    extern __shared__ uint32_t staged[];
    marks[threadIdx.x] = threadIdx.x;
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        staged[i] = values[i];
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        values[i] = staged[count - 1 - i] + marks[99 - threadIdx.x];
    }
}

CASE(dynamic_shared_memory, sample) {
    for (unsigned count : {1, 333, 16000}) {
        const auto input = random_below<uint32_t>(count, 1 << 30);
        DeviceArray<uint32_t> values(input);
        reverse_in_dynamic_memory<<<1, 100, values.bytes()>>>(values, count);
        CHECK_SAME(values.read(), tabulate(count, [&](unsigned i) { return input[count - 1 - i] + 99 - i % 100; }));
    }
}

template <class T, unsigned kCount> struct alignas(sizeof(T) * (kCount & -kCount)) Group { T items[kCount]; };

template <class T, unsigned kCount> __global__ void rotate_groups(T* values) {
    __shared__ Group<T, kCount> staged[2][96];
    auto* groups = reinterpret_cast<Group<T, kCount>*>(values);
    staged[0][threadIdx.x] = groups[threadIdx.x];
    staged[1][threadIdx.x] = groups[95 - threadIdx.x];
    __syncthreads();
    const Group<T, kCount> next = staged[0][(threadIdx.x + 1) % 96], own = staged[1][95 - threadIdx.x];
    for (unsigned i = 0; i < kCount; ++i) {
        groups[threadIdx.x].items[i] = next.items[i] / 2 + own.items[i] / 4;
    }
}

template <class T, unsigned kCount> void check_rotation() {
    const auto input = random_below<T>(96 * kCount, 1ull << 40);
    DeviceArray<T> values(input);
    rotate_groups<T, kCount><<<1, 96>>>(values);
    CHECK_SAME(values.read(), tabulate(input.size(), [&](unsigned i) {
        return T(input[(i + kCount) % input.size()] / 2 + input[i] / 4);
    }));
}

CASE(shared_memory_widths) {
    check_rotation<int8_t, 1>();
    check_rotation<uint8_t, 3>();
    check_rotation<int16_t, 1>();
    check_rotation<uint16_t, 2>();
    check_rotation<int32_t, 2>();
    check_rotation<int32_t, 3>();
    check_rotation<uint32_t, 4>();
    check_rotation<uint64_t, 3>();
}

__global__ void reduce_largest_block(const uint64_t* input, uint64_t* sums) {
    __shared__ uint64_t partial[1024];
    partial[threadIdx.x] = input[global_index()];
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            partial[threadIdx.x] += partial[threadIdx.x + half];
        }
    }
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = partial[0];
    }
}

CASE(barriers_in_largest_block) {
    const auto input = random_below<uint64_t>(3 * 1024, 1ull << 50);
    DeviceArray<uint64_t> sums(3);
    reduce_largest_block<<<3, 1024>>>(DeviceArray<uint64_t>(input), sums);
    CHECK_SAME(sums.read(), tabulate(3, [&](unsigned block) {
        return std::accumulate(input.begin() + block * 1024, input.begin() + (block + 1) * 1024, uint64_t(0));
    }));
}

// A wavefront that has ended no longer counts at the barrier.
__global__ void barrier_after_exit(unsigned* output) {
    __shared__ unsigned staged[128];
    if (threadIdx.x >= 128) {
        return;
    }
    staged[threadIdx.x] = threadIdx.x * 3;
    __syncthreads();
    output[threadIdx.x] = staged[127 - threadIdx.x];
}

CASE(barrier_without_ended_wavefronts) {
    DeviceArray<unsigned> output(128);
    barrier_after_exit<<<1, 256>>>(output);
    CHECK_SAME(output.read(), tabulate(128, [](unsigned i) { return (127 - i) * 3; }));
}

__global__ void vote_in_block(int* output) {
    const bool vote = threadIdx.x % 3 < blockIdx.x;
#if (HIP_VERSION_MAJOR > 5 && !defined(__GFX11__)) || defined(__OPTIMIZE__)
    const int count = __syncthreads_count(vote), all = __syncthreads_and(vote), any = __syncthreads_or(vote);
#else // At -O0, HIP 5's compiler crashes on those functions, and the later ones refuse them for gfx11
    __shared__ int count;
    count = 0;
    __syncthreads();
    atomicAdd(&count, vote);
    __syncthreads();
    const int all = count == int(blockDim.x), any = count;
#endif
    output[global_index()] = count * 4 + (all != 0) * 2 + (any != 0);
}

CASE(barrier_votes) {
    DeviceArray<int> output(4 * 192);
    vote_in_block<<<4, 192>>>(output);
    CHECK_SAME(output.read(), tabulate(4 * 192, [](unsigned i) {
        const int block = i / 192;
        return block * 64 * 4 + (block == 3) * 2 + (block > 0);
    }));
}

constexpr unsigned kShuffles = 6;

template <class T> __global__ void shuffle_values(const T* input, T* output) {
    const T value = input[threadIdx.x];
    T* results = output + threadIdx.x * kShuffles;
    const int width = shuffle_width();
    results[0] = __shfl(value, 5, width);
    results[1] = __shfl(value, threadIdx.x * 7 % width, width);
    results[2] = __shfl_up(value, 3, width);
    results[3] = __shfl_down(value, 9, width);
    results[4] = __shfl_xor(value, 21, width);
    results[5] = __shfl_down(value, 2, 8);
}

template <class T> void check_shuffles() {
    const unsigned width = expected_shuffle_width();
    const auto input = random_below<T>(128, 1ull << 45);
    DeviceArray<T> output(128 * kShuffles);
    shuffle_values<T><<<1, 128>>>(DeviceArray<T>(input), output);
    CHECK_SAME(output.read(), tabulate(128 * kShuffles, [&](unsigned i) {
        const unsigned thread = i / kShuffles, lane = thread % width;
        const unsigned sources[] = {5, thread * 7 % width, lane < 3 ? lane : lane - 3,
                                    lane + 9 < width ? lane + 9 : lane, lane ^ 21,
                                    lane % 8 < 6 ? lane + 2 : lane};
        return input[thread - lane + sources[i % kShuffles]];
    }));
}

CASE(shuffles, sample) {
    check_shuffles<int>();
    check_shuffles<float>();
    check_shuffles<double>();
}

// Only lanes with a non-zero value take part.
__global__ void vote_in_wavefront(const unsigned* input, uint64_t* output) {
    const unsigned value = input[threadIdx.x];
    if (value != 0) {
        uint64_t* results = output + threadIdx.x * 4;
        results[0] = __ballot(value & 1);
        results[1] = 2 * __any(value == 7) + __all(value < 7);
        results[2] = __lane_id();
        results[3] = __builtin_amdgcn_readfirstlane(value);
    }
}

CASE(ballots) {
    constexpr unsigned kThreads = 200;
    const unsigned width = wave_size();
    Random random(3);
    const auto input = tabulate(kThreads, [&](unsigned i) { return unsigned(random.below(i < 64 ? 7 : 8)); });
    std::vector<uint64_t> expected(kThreads * 4);
    for (unsigned thread = 0; thread < kThreads; ++thread) {
        const unsigned base = thread / width * width;
        uint64_t odd = 0, sevens = 0, first = 0;
        for (unsigned other = base; other < base + width && other < kThreads; ++other) {
            odd |= uint64_t(input[other] & 1) << (other - base);
            sevens += input[other] == 7;
            first = first ? first : input[other];
        }
        if (input[thread] != 0) {
            const uint64_t results[] = {odd, sevens ? 2u : 1u, thread - base, first};
            std::copy(results, results + 4, &expected[thread * 4]);
        }
    }
    DeviceArray<uint64_t> output(expected.size());
    vote_in_wavefront<<<1, kThreads>>>(DeviceArray<unsigned>(input), output);
    CHECK_SAME(output.read(), expected);
}

// A prefix sum within each row of 16 lanes, and three fixed permutations.
__global__ void move_within_rows(const int* input, int* output) {
    const int value = input[threadIdx.x];
    int sum = value;
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 0xf, 0xf, false); // row_shr:1
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 0xf, 0xf, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x114, 0xf, 0xf, true);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x118, 0xf, 0xf, true);
    int* results = output + threadIdx.x * 4;
    results[0] = sum;
    results[1] = __builtin_amdgcn_update_dpp(0, value, 0x1b, 0xf, 0xf, false);   // quad_perm:[3,2,1,0]
    results[2] = __builtin_amdgcn_update_dpp(-1, value, 0x140, 0x5, 0xf, false); // row_mirror, even rows
    results[3] = __builtin_amdgcn_ds_swizzle(value, 0x181f);                     // lane ^ 6
}

CASE(data_parallel_primitives) {
    const auto input = random_below<int>(64, 100000);
    DeviceArray<int> output(64 * 4);
    move_within_rows<<<1, 64>>>(DeviceArray<int>(input), output);
    CHECK_SAME(output.read(), tabulate(64 * 4, [&](unsigned i) {
        const unsigned lane = i / 4;
        const int results[] = {std::accumulate(&input[lane & ~15], &input[lane] + 1, 0), input[lane ^ 3],
                               lane & 16 ? -1 : input[lane ^ 15], input[lane ^ 6]};
        return results[i % 4];
    }));
}
