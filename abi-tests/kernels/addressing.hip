// Loads and stores, address spaces, arguments, grids and variables.
#include "elementwise.h"

__global__ void scale_and_add(float factor, const float* x, float* y, unsigned count) {
    for (unsigned i = global_index(); i < count; i += gridDim.x * blockDim.x) {
        y[i] += factor * x[i];
    }
}

CASE(grid_stride_loop, sample) {
    const auto x = random_below<float>(5003, 1000), y = random_below<float>(5003, 1000, 2);
    DeviceArray<float> result(y);
    scale_and_add<<<5, 192>>>(0.3f, DeviceArray<float>(x), result, x.size());
    CHECK_SAME(result.read(), tabulate(x.size(), [&](unsigned i) { return y[i] + 0.3f * x[i]; }));
}

template <unsigned kBytes> struct __attribute__((packed)) Chunk { uint8_t bytes[kBytes]; };

// Moves pieces of every size between odd addresses, and extends narrow values.
SHARED_CODE void move_pieces(const uint8_t* from, uint8_t* to) {
    *(Chunk<1>*)(to + 0) = *(const Chunk<1>*)(from + 60);
    *(Chunk<2>*)(to + 1) = *(const Chunk<2>*)(from + 57);
    *(Chunk<4>*)(to + 3) = *(const Chunk<4>*)(from + 50);
    *(Chunk<8>*)(to + 7) = *(const Chunk<8>*)(from + 41);
    *(Chunk<12>*)(to + 15) = *(const Chunk<12>*)(from + 22);
    *(Chunk<16>*)(to + 27) = *(const Chunk<16>*)(from + 3);
    const int32_t extended[] = {int8_t(from[5]), from[6], from_bits<int16_t>(from[8] | from[9] << 8)};
    __builtin_memcpy(to + 45, extended, sizeof extended);
}

constexpr unsigned kPieceStride = 61;

__global__ void move_all_pieces(const uint8_t* from, uint8_t* to) {
    move_pieces(from + global_index() * kPieceStride, to + global_index() * kPieceStride);
}

CASE(unaligned_accesses) {
    const auto from = random_below<uint8_t>(140 * kPieceStride, 256);
    std::vector<uint8_t> expected(from.size(), 0xee);
    DeviceArray<uint8_t> to(expected);
    move_all_pieces<<<2, 70>>>(DeviceArray<uint8_t>(from), to);
    for (size_t at = 0; at < from.size(); at += kPieceStride) {
        move_pieces(&from[at], &expected[at]);
    }
    CHECK_SAME(to.read(), expected);
}

struct Link {
    const Link* next;
    int16_t value;
};

SHARED_CODE int64_t sum_of_chain(const Link* link) {
    int64_t sum = 0;
    for (; link; link = link->next) {
        sum = sum * 2 + link->value;
    }
    return sum;
}

__global__ void chase_pointers(const Link* links, int64_t* sums) {
    sums[global_index()] = sum_of_chain(&links[global_index()]);
}

CASE(pointer_chasing) {
    constexpr unsigned kLinks = 256;
    const auto forest_at = [](const Link* base, unsigned i) {
        return Link{i < 3 ? nullptr : base + i * 2 / 3, int16_t(i * 7919)};
    };
    std::vector<Link> host(kLinks);
    DeviceArray<Link> device(kLinks);
    const auto image = tabulate(kLinks, [&](unsigned i) {
        host[i] = forest_at(host.data(), i);
        return forest_at(device, i);
    });
    HIP(hipMemcpy(device, image.data(), device.bytes(), hipMemcpyHostToDevice));
    DeviceArray<int64_t> sums(kLinks);
    chase_pointers<<<2, kLinks / 2>>>(device, sums);
    CHECK_SAME(sums.read(), tabulate(kLinks, [&](unsigned i) { return sum_of_chain(&host[i]); }));
}

// One access reaches global, shared or private memory, depending on the lane.
template <class T> SHARED_CODE T through_any_space(unsigned lane, T* global, T* shared) {
    T own[2] = {T(lane), T(lane * 3)};
    *shared = T(lane + 100);
    T* volatile pointer = lane % 3 == 0 ? global : lane % 3 == 1 ? shared : &own[lane & 1];
    *pointer = *pointer * 5 + 1;
    return *global + 2 * *shared + 3 * own[0] + 4 * own[1];
}

template <class T> __global__ void flat_accesses(T* values) {
    __shared__ T shared[100];
    values[threadIdx.x] = through_any_space(threadIdx.x, &values[threadIdx.x], &shared[threadIdx.x]);
}

template <class T> void check_flat_accesses() {
    const auto initial = random_below<T>(100, 200);
    DeviceArray<T> values(initial);
    flat_accesses<T><<<1, 100>>>(values);
    CHECK_SAME(values.read(), tabulate(100, [&](unsigned lane) {
        T global = initial[lane], shared;
        return through_any_space(lane, &global, &shared);
    }));
}

CASE(flat_pointers, sample) {
    check_flat_accesses<uint8_t>();
    check_flat_accesses<int16_t>();
    check_flat_accesses<uint32_t>();
    check_flat_accesses<double>();
}

struct Mixed {
    char tag;
    double weight;
    int16_t steps[3];
};

struct alignas(32) Aligned { float value; };

SHARED_CODE double weigh(unsigned lane, int8_t a, Chunk<3> b, int16_t c, Mixed d, bool e, Aligned f,
                         Chunk<7> g, uint64_t h, uint8_t i) {
    return a + 3.0 * b.bytes[lane % 3] + 5.0 * c + d.tag * d.weight + 7.0 * d.steps[lane % 3] +
           11.0 * e + f.value + 13.0 * g.bytes[lane % 7] + double(h >> lane) + 17.0 * i;
}

template <class... Arguments> __global__ void weigh_arguments(double* sums, Arguments... arguments) {
    sums[threadIdx.x] = weigh(threadIdx.x, arguments...);
}

CASE(odd_arguments, sample) {
    const auto check = [](auto... arguments) {
        DeviceArray<double> sums(40);
        weigh_arguments<<<1, 40>>>(sums.get(), arguments...);
        CHECK_SAME(sums.read(), tabulate(40, [&](unsigned lane) { return weigh(lane, arguments...); }));
    };
    check(int8_t(-5), Chunk<3>{{1, 200, 3}}, int16_t(-3000), Mixed{'x', 0.125, {-1, 20, 300}}, true,
          Aligned{2.5f}, Chunk<7>{{9, 8, 7, 6, 5, 4, 255}}, uint64_t(0x123456789ab), uint8_t(250));
}

struct Table { uint32_t entries[900]; };

__global__ void look_up_argument(Table table, uint32_t* results) {
    results[global_index()] = table.entries[global_index() * 7 % 900] + table.entries[899 - blockIdx.x];
}

CASE(large_argument) {
    const auto entries = random_below<uint32_t>(900, 1 << 30);
    Table table;
    std::copy(entries.begin(), entries.end(), table.entries);
    DeviceArray<uint32_t> results(128);
    look_up_argument<<<2, 64>>>(table, results);
    CHECK_SAME(results.read(), tabulate(128, [&](unsigned i) { return entries[i * 7 % 900] + entries[899 - i / 64]; }));
}

SHARED_CODE uint64_t pack(uint64_t before, unsigned x, unsigned y, unsigned z) {
    return before << 15 | x << 10 | y << 5 | z;
}

__global__ void report_position(uint64_t* positions) {
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const uint64_t shape = pack(pack(0, gridDim.x, gridDim.y, gridDim.z), blockDim.x, blockDim.y, blockDim.z);
    positions[block * blockDim.x * blockDim.y * blockDim.z + thread] +=
        pack(pack(shape, blockIdx.x, blockIdx.y, blockIdx.z), threadIdx.x, threadIdx.y, threadIdx.z);
}

CASE(three_dimensional_grids, sample) {
    const dim3 shapes[][2] = {{{3, 2, 4}, {5, 3, 7}}, {{1, 1, 5}, {1, 1, 1}}, {{2, 1, 1}, {16, 8, 8}}, {{1, 7, 1}, {1, 31, 3}}};
    for (const auto& shape : shapes) {
        const dim3 grid = shape[0], block = shape[1];
        const auto unflatten = [](uint64_t before, unsigned i, dim3 size) {
            return pack(before, i % size.x, i / size.x % size.y, i / size.x / size.y);
        };
        const unsigned threads = block.x * block.y * block.z, total = threads * grid.x * grid.y * grid.z;
        const uint64_t sizes = pack(pack(0, grid.x, grid.y, grid.z), block.x, block.y, block.z);
        DeviceArray<uint64_t> positions(total);
        report_position<<<grid, block>>>(positions);
        CHECK_SAME(positions.read(), tabulate(total, [&](unsigned i) {
            return unflatten(unflatten(sizes, i / threads, grid), i % threads, block);
        }));
    }
}

__constant__ int filter_taps[5] = {1, -4, 6, -4, 1};

SHARED_CODE int filter_at(const int* signal, const int* taps, unsigned i) {
    int sum = taps[i % 5];
    for (unsigned tap = 0; tap < 5; ++tap) {
        sum += taps[tap] * signal[i + tap];
    }
    return sum;
}

__global__ void apply_filter(const int* signal, int* output) {
    output[threadIdx.x] = filter_at(signal, filter_taps, threadIdx.x);
}

CASE(constant_variables) {
    const auto signal = random_below<int>(104, 1000);
    const auto check = [&](const std::vector<int>& taps) {
        DeviceArray<int> output(100);
        apply_filter<<<1, 100>>>(DeviceArray<int>(signal), output);
        CHECK_SAME(output.read(), tabulate(100, [&](unsigned i) { return filter_at(signal.data(), taps.data(), i); }));
    };
    check({1, -4, 6, -4, 1});
    const std::vector<int> taps = {9, 0, -2, 7, 3};
    HIP(hipMemcpyToSymbol(HIP_SYMBOL(filter_taps), taps.data(), sizeof filter_taps));
    check(taps);
}

__device__ uint32_t running_totals[64];
__device__ uint32_t increments[4] = {2, 3, 5, 7};
__device__ uint32_t* chosen_increments = &increments[1]; // the loader relocates this

__global__ void add_to_totals(uint32_t* output) {
    output[threadIdx.x] = running_totals[threadIdx.x] += chosen_increments[threadIdx.x % 3];
}

CASE(device_variables) {
    DeviceArray<uint32_t> output(64);
    for (int launch = 0; launch < 3; ++launch) {
        add_to_totals<<<1, 64>>>(output);
    }
    CHECK_SAME(output.read(), tabulate(64, [](unsigned i) { return 3 * (3 + i % 3 * 2); }));
}
