// Small versions of what GPUs are used for.
#include <algorithm>
#include <numeric>

#include "elementwise.h"
#include "waves.h"

constexpr unsigned kSortSize = 256;

__global__ void bitonic_sort(int* values) {
    __shared__ int keys[kSortSize];
    const unsigned self = threadIdx.x;
    keys[self] = values[self];
    for (unsigned run = 2; run <= kSortSize; run *= 2) {
        for (unsigned gap = run / 2; gap > 0; gap /= 2) {
            __syncthreads();
            const int own = keys[self], other = keys[self ^ gap];
            __syncthreads();
            keys[self] = !(self & run) == !(self & gap) ? min(own, other) : max(own, other);
        }
    }
    values[self] = keys[self];
}

CASE(sort, sample) {
    auto expected = random_below<int>(kSortSize, 1ull << 32);
    DeviceArray<int> values(expected);
    bitonic_sort<<<1, kSortSize>>>(values);
    std::sort(expected.begin(), expected.end());
    CHECK_SAME(values.read(), expected);
}

// A prefix sum in one pass: each block takes the next tile and looks back for the total so far.
__global__ void chained_scan(unsigned* values, unsigned* next_tile, uint64_t* totals) {
    __shared__ unsigned sums[128], tile, carried;
    if (threadIdx.x == 0) {
        tile = atomicAdd(next_tile, 1);
    }
    __syncthreads();
    sums[threadIdx.x] = values[tile * 128 + threadIdx.x];
    for (unsigned gap = 1; gap < 128; gap *= 2) {
        __syncthreads();
        const unsigned earlier = threadIdx.x >= gap ? sums[threadIdx.x - gap] : 0;
        __syncthreads();
        sums[threadIdx.x] += earlier;
    }
    if (threadIdx.x == 127) {
        constexpr uint64_t kReady = 1ull << 32;
        uint64_t before = kReady;
        while (tile > 0 && (before = __atomic_load_n(&totals[tile - 1], __ATOMIC_ACQUIRE)) == 0) {
        }
        __atomic_store_n(&totals[tile], before + sums[127], __ATOMIC_RELEASE);
        carried = unsigned(before);
    }
    __syncthreads();
    values[tile * 128 + threadIdx.x] = sums[threadIdx.x] + carried;
}

CASE(scan) {
    constexpr unsigned kTiles = 20;
    auto expected = random_below<unsigned>(kTiles * 128, 1000);
    DeviceArray<unsigned> values(expected), next_tile(1);
    DeviceArray<uint64_t> totals(kTiles);
    chained_scan<<<kTiles, 128>>>(values, next_tile, totals);
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
    CHECK_SAME(values.read(), expected);
}

__global__ void count_bytes(const uint8_t* bytes, unsigned count, unsigned* bins) {
    __shared__ unsigned local[256];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = global_index(); i < count; i += gridDim.x * blockDim.x) {
        atomicAdd(&local[bytes[i]], 1);
    }
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

CASE(histogram) {
    const auto bytes = random_below<uint8_t>(9001, 300);
    DeviceArray<unsigned> bins(256);
    count_bytes<<<4, 256>>>(DeviceArray<uint8_t>(bytes), bytes.size(), bins);
    CHECK_SAME(bins.read(), tabulate(256, [&](unsigned bin) { return unsigned(std::count(bytes.begin(), bytes.end(), bin)); }));
}

// Each wavefront reserves room for all of its survivors with one atomic.
__global__ void keep_multiples(const unsigned* input, unsigned* output, unsigned* kept) {
    const unsigned value = input[global_index()], lane = __lane_id();
    const uint64_t survivors = __ballot(value % 3 == 0);
    const int reserved = lane == 0 ? atomicAdd(kept, __popcll(survivors)) : 0;
    const unsigned start = shuffle_width() == warpSize ? __shfl(reserved, 0) : __builtin_amdgcn_readfirstlane(reserved);
    if (value % 3 == 0) {
        output[start + __popcll(survivors & ((1ull << lane) - 1))] = value;
    }
}

CASE(compaction) {
    auto input = random_below<unsigned>(5 * 128, 100000);
    DeviceArray<unsigned> output(input.size()), kept(1);
    keep_multiples<<<5, 128>>>(DeviceArray<unsigned>(input), output, kept);
    auto survivors = output.read();
    survivors.resize(std::min<size_t>(kept.read()[0], input.size()));
    input.erase(std::remove_if(input.begin(), input.end(), [](unsigned value) { return value % 3; }), input.end());
    std::sort(input.begin(), input.end());
    std::sort(survivors.begin(), survivors.end());
    CHECK_SAME(survivors, input);
}

constexpr int kPlate = 30;

SHARED_CODE double diffuse_at(const double* heat, int x, int y) {
    const double* cell = &heat[y * kPlate + x];
    const bool edge = x == 0 || y == 0 || x == kPlate - 1 || y == kPlate - 1;
    return edge ? *cell : *cell + 0.2 * (cell[-1] + cell[1] + cell[-kPlate] + cell[kPlate] - 4 * *cell);
}

__global__ void diffuse(const double* heat, double* next) {
    const int x = global_index(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < kPlate && y < kPlate) {
        next[y * kPlate + x] = diffuse_at(heat, x, y);
    }
}

CASE(stencil) {
    auto expected = random_below<double>(kPlate * kPlate, 500);
    DeviceArray<double> even(expected), odd(expected.size());
    for (int step = 0; step < 6; ++step) {
        diffuse<<<dim3(2, 4), dim3(16, 8)>>>(step % 2 ? odd : even, step % 2 ? even : odd);
        expected = tabulate(expected.size(), [&](unsigned i) { return diffuse_at(expected.data(), i % kPlate, i / kPlate); });
    }
    CHECK_SAME(even.read(), expected);
}

constexpr unsigned kSide = 32;

// Half-precision operands, single-precision sums.
__global__ void multiply_matrices(const _Float16* a, const _Float16* b, float* product) {
    __shared__ _Float16 left[8][8], right[8][8];
    const unsigned row = blockIdx.y * 8 + threadIdx.y, column = global_index();
    float sum = 0;
    for (unsigned start = 0; start < kSide; start += 8) {
        left[threadIdx.y][threadIdx.x] = a[row * kSide + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * kSide + column];
        __syncthreads();
        for (unsigned k = 0; k < 8; ++k) {
            sum = fmaf(left[threadIdx.y][k], right[k][threadIdx.x], sum);
        }
        __syncthreads();
    }
    product[row * kSide + column] = sum;
}

CASE(matrix_product) {
    Random random(4);
    const auto draw = [&](unsigned) { return _Float16(float(random.between(-2, 2))); };
    const auto a = tabulate(kSide * kSide, draw), b = tabulate(kSide * kSide, draw);
    DeviceArray<float> product(kSide * kSide);
    multiply_matrices<<<dim3(kSide / 8, kSide / 8), dim3(8, 8)>>>(DeviceArray<_Float16>(a), DeviceArray<_Float16>(b), product);
    CHECK_SAME(product.read(), tabulate(kSide * kSide, [&](unsigned i) {
        float sum = 0;
        for (unsigned k = 0; k < kSide; ++k) {
            sum = fmaf(a[i / kSide * kSide + k], b[k * kSide + i % kSide], sum);
        }
        return sum;
    }));
}

SHARED_CODE float sparse_row(const unsigned* starts, const uint16_t* columns, const float* x, unsigned row) {
    float sum = 0;
    for (unsigned entry = starts[row]; entry < starts[row + 1]; ++entry) {
        sum += x[columns[entry]] / (entry + 1);
    }
    return sum;
}

__global__ void multiply_sparse(const unsigned* starts, const uint16_t* columns, const float* x, float* y) {
    y[global_index()] = sparse_row(starts, columns, x, global_index());
}

CASE(sparse_product) {
    constexpr unsigned kRows = 3 * 70;
    auto starts = random_below<unsigned>(kRows + 1, 12);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const auto columns = random_below<uint16_t>(starts.back(), kRows);
    const auto x = random_below<float>(kRows, 1000);
    DeviceArray<float> y(kRows);
    multiply_sparse<<<3, 70>>>(DeviceArray<unsigned>(starts), DeviceArray<uint16_t>(columns), DeviceArray<float>(x), y);
    CHECK_SAME(y.read(), tabulate(kRows, [&](unsigned row) { return sparse_row(starts.data(), columns.data(), x.data(), row); }));
}

// The edit distance of two strings made of the operands' hexadecimal digits.
BODY(EditDistance) {
    const unsigned length = c % 16 + 1;
    uint8_t row[17];
    for (unsigned j = 0; j <= 16; ++j) {
        row[j] = j;
    }
    for (unsigned i = 0; i < length; ++i) {
        uint8_t diagonal = row[0]++;
        for (unsigned j = 0; j < 16; ++j) {
            const uint8_t replaced = diagonal + ((a >> 4 * i & 15) != (b >> 4 * j & 15));
            diagonal = row[j + 1];
            const uint8_t inserted = (row[j] < diagonal ? row[j] : diagonal) + 1;
            row[j + 1] = replaced < inserted ? replaced : inserted;
        }
    }
    EXACT(row[16]);
}

CASE(edit_distance) { check_lanes<EditDistance>(edge_operands<uint64_t>()); }
