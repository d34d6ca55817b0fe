// malloc, free, new and delete in kernels.
#include "../../runtime/common.h"

namespace heap {

// Not inlined, since the compiler may remove an allocation that it can see through.
__device__ __attribute__((noinline)) unsigned* words(size_t count) {
    return static_cast<unsigned*>(malloc(count * sizeof(unsigned)));
}

__global__ void allocate(unsigned** blocks, size_t count, size_t step) {
    const unsigned i = global_index();
    count += i * step;
    if ((blocks[i] = words(count))) {
        blocks[i][0] = i;
        blocks[i][count - 1] = i;
    }
}

__global__ void check_and_free(unsigned** blocks, size_t count, size_t step, unsigned* good) {
    const unsigned i = global_index();
    atomicAdd(good, blocks[i] && blocks[i][0] == i && blocks[i][count + i * step - 1] == i);
    free(blocks[i]);
}

struct Counted {
    unsigned* count;
    __device__ ~Counted() { atomicAdd(count, 1); }
};

__global__ void construct(Counted** objects, unsigned* count) {
    objects[2 * threadIdx.x] = new Counted{count};
    objects[2 * threadIdx.x + 1] = new Counted[2]{{count}, {count}};
}

__global__ void destroy(Counted** objects) {
    delete objects[2 * threadIdx.x];
    delete[] objects[2 * threadIdx.x + 1];
}

// Thread i allocates count + i * step words in one kernel, and frees them in the next.
static void check_round(unsigned threads, size_t count, size_t step = 0) {
    const DeviceArray<unsigned*> blocks(threads);
    const DeviceArray<unsigned> good(1);
    allocate<<<(threads + 63) / 64, std::min(threads, 64u)>>>(blocks, count, step);
    std::vector<unsigned*> addresses = blocks.read();
    check_and_free<<<(threads + 63) / 64, std::min(threads, 64u)>>>(blocks, count, step, good);
    CHECK_EQ(good.read()[0], threads);
    std::sort(addresses.begin(), addresses.end());
    CHECK(std::adjacent_find(addresses.begin(), addresses.end()) == addresses.end());
}

} // namespace heap

CASE(small_blocks, sample, abi) { heap::check_round(256, 4); }

CASE(mixed_sizes) { heap::check_round(8, 3, 150); }

CASE(large_blocks_are_given_back) {
    heap::check_round(1, 4 * MiB);
    const size_t before = free_bytes();
    heap::check_round(4, 16 * MiB);
    CHECK(free_bytes() + 32 * MiB > before);
}

CASE(too_much_gives_null) {
    const DeviceArray<unsigned*> block(1, reinterpret_cast<unsigned*>(1));
    heap::allocate<<<1, 1>>>(block, size_t(1) << 44, 0);
    CHECK_EQ(block.read()[0], nullptr);
}

CASE(new_and_delete) {
    const DeviceArray<heap::Counted*> objects(2 * 16);
    const DeviceArray<unsigned> destroyed(1);
    heap::construct<<<1, 16>>>(objects, destroyed);
    heap::destroy<<<1, 16>>>(objects);
    CHECK_EQ(destroyed.read()[0], 3 * 16);
}

CASE(host_copies_a_block) {
    const DeviceArray<unsigned*> blocks(2);
    heap::allocate<<<1, 2>>>(blocks, MiB, 0);
    unsigned first = 0;
    HIP(hipMemcpy(&first, blocks.read()[1], sizeof first, hipMemcpyDeviceToHost));
    CHECK_EQ(first, 1);
}

CASE(first_use_in_a_graph, abi) {
    const DeviceArray<unsigned*> blocks(8);
    const DeviceArray<unsigned> good(1);
    const Stream stream;
    const hipGraphExec_t executable = graph_of(stream, [&] {
        heap::allocate<<<1, 8, 0, stream>>>(blocks, 4, 0);
        heap::check_and_free<<<1, 8, 0, stream>>>(blocks, 4, 0, good);
    });
    HIP(hipGraphLaunch(executable, stream));
    HIP(hipGraphLaunch(executable, stream));
    CHECK_EQ(good.read()[0], 16);
}

CASE(after_a_reset) {
    heap::check_round(4, 4);
    HIP(hipDeviceReset());
    heap::check_round(4, 4);
}

CASE(each_device) {
    on_two_gpus({}, [] {
        for (int device : {1, 0}) {
            HIP(hipSetDevice(device));
            heap::check_round(4, 4);
        }
    });
}
