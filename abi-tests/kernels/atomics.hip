// Atomic operations, and workgroups that wait for one another.
#include <algorithm>
#include <numeric>

#include "gpu.h"
#include "waves.h"

using Wide = unsigned long long;

constexpr unsigned kAtomicKinds = 8;

// Each cell gets one kind of operation, whose result does not depend on the order.
template <class T> __device__ void apply_atomics(T* cells, T value) {
    constexpr int kScope = __HIP_MEMORY_SCOPE_AGENT;
    atomicAdd(&cells[0], value);
    __atomic_fetch_sub(&cells[1], value, __ATOMIC_RELAXED);
    __hip_atomic_fetch_min(&cells[2], value, __ATOMIC_RELAXED, kScope);
    __hip_atomic_fetch_max(&cells[3], value, __ATOMIC_RELAXED, kScope);
    atomicAnd(&cells[4], ~(T(1) << (value & 15)));
    atomicOr(&cells[5], T(1) << (value & 23));
    atomicXor(&cells[6], value);
    for (T seen = 0, before; before = seen, (seen = atomicCAS(&cells[7], before, before ^ value)) != before;) {
    }
}

template <class T> std::vector<T> after_atomics(std::vector<T> cells, const std::vector<T>& values) {
    for (T value : values) {
        cells = {T(Wide(cells[0]) + value), T(Wide(cells[1]) - value), std::min(cells[2], value),
                 std::max(cells[3], value), T(cells[4] & ~(T(1) << (value & 15))),
                 T(cells[5] | T(1) << (value & 23)), T(cells[6] ^ value), T(cells[7] ^ value)};
    }
    return cells;
}

template <class T> __global__ void global_atomics(T* cells, const T* values) {
    apply_atomics(cells, values[global_index()]);
}

// With kFlat, the compiler cannot tell that the cells are in shared memory.
template <class T, bool kFlat> __global__ void shared_atomics(T* cells, const T* values) {
    __shared__ T staged[kAtomicKinds];
    T* volatile hidden = staged;
    if (threadIdx.x < kAtomicKinds) {
        staged[threadIdx.x] = cells[threadIdx.x];
    }
    __syncthreads();
    apply_atomics(kFlat ? hidden : staged, values[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x < kAtomicKinds) {
        cells[threadIdx.x] = staged[threadIdx.x];
    }
}

template <class T> void check_atomics(void (*kernel)(T*, const T*), unsigned blocks) {
    const auto values = random_below<T>(blocks * 150, ~0ull);
    const auto initial = random_below<T>(kAtomicKinds, ~0ull, 2);
    DeviceArray<T> cells(initial);
    kernel<<<blocks, 150>>>(cells, DeviceArray<T>(values));
    CHECK_SAME(cells.read(), after_atomics(initial, values));
}

CASE(global_integers, sample) {
    check_atomics(global_atomics<int>, 5);
    check_atomics(global_atomics<unsigned>, 5);
    check_atomics(global_atomics<Wide>, 5);
}

CASE(shared_integers) {
    check_atomics(shared_atomics<int, false>, 1);
    check_atomics(shared_atomics<unsigned, false>, 1);
    check_atomics(shared_atomics<Wide, false>, 1);
}

CASE(through_flat_pointers) {
    check_atomics(shared_atomics<int, true>, 1);
    check_atomics(shared_atomics<Wide, true>, 1);
}

// Small whole numbers, so that every order of addition gives the same sum.
template <class T> __global__ void add_floats(T* sums, const T* values) {
    __shared__ T block_sum;
    if (threadIdx.x == 0) {
        block_sum = 0;
    }
    __syncthreads();
    atomicAdd(&block_sum, values[global_index()]);
    atomicAdd(&sums[0], values[global_index()]);
    __syncthreads();
    if (threadIdx.x == 0) {
        unsafeAtomicAdd(&sums[1], block_sum); // the hardware's instruction, not a loop
    }
}

template <class T> void check_float_sums() {
    const auto values = random_below<T>(4 * 100, 1000);
    DeviceArray<T> sums(2);
    add_floats<T><<<4, 100>>>(sums, DeviceArray<T>(values));
    CHECK_SAME(sums.read(), std::vector<T>(2, std::accumulate(values.begin(), values.end(), T(0))));
}

CASE(floats) {
    check_float_sums<float>();
    check_float_sums<double>();
}

__global__ void draw_tickets(unsigned* counters, unsigned* added, unsigned* exchanged) {
    added[global_index()] = atomicAdd(&counters[0], 1);
    exchanged[global_index()] = atomicExch(&counters[1], global_index() + 1);
    atomicInc(&counters[2], 16);
    atomicDec(&counters[3], 16);
}

CASE(returned_values) {
    constexpr unsigned kThreads = 6 * 90;
    DeviceArray<unsigned> counters(4), added(kThreads), exchanged(kThreads);
    draw_tickets<<<6, 90>>>(counters, added, exchanged);
    const auto totals = counters.read();
    CHECK_EQ(totals[2], kThreads % 17);
    CHECK_EQ(totals[3], 17 - kThreads % 17);
    const auto check_each_once = [](std::vector<unsigned> tickets, unsigned last) {
        tickets.push_back(last);
        std::sort(tickets.begin(), tickets.end());
        CHECK_SAME(tickets, tabulate(kThreads + 1, [](unsigned i) { return i; }));
    };
    check_each_once(added.read(), totals[0]);
    check_each_once(exchanged.read(), totals[1]);
}

__device__ unsigned load_acquire(unsigned* address) { return __atomic_load_n(address, __ATOMIC_ACQUIRE); }

__global__ void add_under_lock(unsigned* lock, volatile unsigned* total) {
    if (threadIdx.x % warpSize == 0) {
        while (atomicCAS(lock, 0u, 1u) != 0) {
        }
        __threadfence();
        *total = *total + global_index();
        __threadfence();
        atomicExch(lock, 0u);
    }
}

CASE(spin_lock) {
    const unsigned width = wave_size(), waves = 10 * 256 / width;
    DeviceArray<unsigned> lock(1), total(1);
    add_under_lock<<<10, 256>>>(lock, total);
    CHECK_EQ(total.read()[0], width * waves * (waves - 1) / 2);
}

// Each block waits for the one after it, so the first to start is the last to end.
__global__ void wait_for_next_block(unsigned* chain) {
    if (threadIdx.x == 0) {
        unsigned next;
        while ((next = load_acquire(&chain[blockIdx.x + 1])) == 0) {
            __builtin_amdgcn_s_sleep(1);
        }
        __atomic_store_n(&chain[blockIdx.x], next + 2, __ATOMIC_RELEASE);
    }
}

CASE(blocks_wait_for_later_blocks, sample) {
    constexpr unsigned kBlocks = 12;
    DeviceArray<unsigned> chain(tabulate(kBlocks + 1, [](unsigned i) { return unsigned(i == kBlocks); }));
    wait_for_next_block<<<kBlocks, 64>>>(chain);
    CHECK_SAME(chain.read(), tabulate(kBlocks + 1, [](unsigned i) { return 1 + 2 * (kBlocks - i); }));
}

// Each block counts itself. Now and then one waits for the block before it, as in a scan.
__global__ void count_after_earlier_block(unsigned* runs) {
    if (blockIdx.x % 37 == 1) {
        do {
            __builtin_amdgcn_s_sleep(1);
        } while (load_acquire(&runs[blockIdx.x - 1]) == 0);
    }
    atomicAdd(&runs[blockIdx.x], 1);
}

CASE(each_of_many_short_blocks_runs_once) {
    constexpr unsigned kBlocks = 20'000;
    DeviceArray<unsigned> runs(kBlocks);
    count_after_earlier_block<<<kBlocks, 1>>>(runs);
    CHECK_SAME(runs.read(), tabulate(kBlocks, [](unsigned) { return 1u; }));
}

__device__ void grid_barrier(unsigned* arrivals, unsigned round) {
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(arrivals, 1);
        while (load_acquire(arrivals) < round * gridDim.x) {
        }
    }
    __syncthreads();
    __threadfence();
}

constexpr unsigned kRing = 8 * 128, kRounds = 4;

__global__ void mix_across_grid(unsigned* values, unsigned* arrivals) {
    for (unsigned round = 0; round < kRounds; ++round) {
        const unsigned far = values[(global_index() + 300) % kRing];
        grid_barrier(arrivals, 2 * round + 1);
        values[global_index()] += 3 * far;
        grid_barrier(arrivals, 2 * round + 2);
    }
}

CASE(barrier_across_grid) {
    auto expected = random_below<unsigned>(kRing, 1000);
    DeviceArray<unsigned> values(expected), arrivals(1);
    mix_across_grid<<<kRing / 128, 128>>>(values, arrivals);
    for (unsigned round = 0; round < kRounds; ++round) {
        expected = tabulate(kRing, [&](unsigned i) { return expected[i] + 3 * expected[(i + 300) % kRing]; });
    }
    CHECK_SAME(values.read(), expected);
}

// One wavefront polls shared memory for what another of its block writes, with no barrier between.
__global__ void hand_over_in_block(unsigned* output) {
    __shared__ unsigned message;
    message = 0;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) {
        atomicExch(&message, 40 + blockIdx.x);
    } else if (threadIdx.x == 0) {
        while ((output[blockIdx.x] = load_acquire(&message)) == 0) {
        }
    }
}

CASE(wavefronts_wait_for_later_wavefronts) {
    DeviceArray<unsigned> output(3);
    hand_over_in_block<<<3, 192>>>(output);
    CHECK_SAME(output.read(), (std::vector<unsigned>{40, 41, 42}));
}
