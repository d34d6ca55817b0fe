// Mistakes of the host alone: buffers that go too early, errors that nobody reads, and leaks.
#include <sys/mman.h>
#include <sys/resource.h>

#include "common.h"

namespace host {

void wait_if_fixed(hipStream_t stream) {
    if (fixed()) {
        HIP(hipStreamSynchronize(stream));
    }
}

CASE(pinned_buffer_freed) {
    DeviceArray<int> values(kCount);
    NonBlockingStream stream;
    void* buffer;
    HIP(hipHostMalloc(&buffer, kBytes));                                        // host-buffer-in-use in pinned_buffer_freed
    HIP(hipMemcpyAsync(buffer, values, kBytes, hipMemcpyDeviceToHost, stream)); // host-buffer-in-use in pinned_buffer_freed
    wait_if_fixed(stream);
    HIP(hipHostFree(buffer)); // host-buffer-in-use in pinned_buffer_freed
}

CASE(buffer_unregistered) {
    DeviceArray<int> values(kCount);
    NonBlockingStream stream;
    std::vector<int> buffer(kCount);
    HIP(hipHostRegister(buffer.data(), kBytes, hipHostRegisterDefault));
    HIP(hipMemcpyAsync(values, buffer.data(), kBytes, hipMemcpyHostToDevice, stream)); // host-buffer-in-use in buffer_unregistered
    wait_if_fixed(stream);
    HIP(hipHostUnregister(buffer.data())); // host-buffer-in-use in buffer_unregistered
}

CASE(registered_buffer_deleted) {
    DeviceArray<int> values(kCount);
    NonBlockingStream stream;
    int* buffer = new int[2 * kCount]();
    int* second_half = buffer + kCount;
    HIP(hipHostRegister(second_half, kBytes, hipHostRegisterDefault));
    HIP(hipMemcpyAsync(values, second_half, kBytes, hipMemcpyHostToDevice, stream)); // host-buffer-in-use in registered_buffer_deleted
    wait_if_fixed(stream);
    delete[] buffer; // host-buffer-in-use in registered_buffer_deleted
    HIP(hipHostUnregister(second_half));
}

CASE(source_of_a_graph_unmapped) {
    DeviceArray<int> values(kCount);
    NonBlockingStream stream;
    void* buffer = mmap(nullptr, kBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    hipGraph_t graph;
    hipGraphNode_t node;
    hipGraphExec_t executable;
    HIP(hipGraphCreate(&graph, 0));
    HIP(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, values, buffer, kBytes, hipMemcpyHostToDevice));
    HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    HIP(hipGraphLaunch(executable, stream)); // host-buffer-in-use in source_of_a_graph_unmapped
    wait_if_fixed(stream);
    REQUIRE(munmap(buffer, kBytes) == 0); // host-buffer-in-use in source_of_a_graph_unmapped
}

// A copy has finished with pageable memory when its call returns. The leak is the bug that expect.py asks for.
CASE(pageable_buffer_is_no_bug) {
    DeviceArray<int> values(kCount);
    NonBlockingStream stream;
    std::vector<int> registered(kCount);
    HIP(hipHostRegister(registered.data(), kBytes, hipHostRegisterDefault)); // leak in pageable_buffer_is_no_bug
    HIP(hipMemcpyAsync(values, registered.data(), kBytes, hipMemcpyHostToDevice, stream));
    HIP(hipMemcpyAsync(values, std::vector<int>(kCount).data(), kBytes, hipMemcpyHostToDevice, stream));
    HIP(hipStreamSynchronize(stream));
    if (fixed()) {
        HIP(hipHostUnregister(registered.data()));
    }
}

CASE(refused_launch) {
    DeviceArray<int> values(kCount);
    produce<<<1, 2000>>>(values); // unread-error in refused_launch
    if (fixed()) {
        CHECK(hipGetLastError() != hipSuccess);
    }
    HIP(hipDeviceSynchronize());
}

CASE(result_dropped) {
    int* memory;
    if (fixed()) {
        CHECK(hipHostMalloc(&memory, size_t(1) << 50) == hipErrorOutOfMemory);
    } else {
        (void)hipMalloc(&memory, size_t(1) << 50); // unread-error in result_dropped
    }
    HIP(hipDeviceSynchronize());
}

CASE(copy_from_freed_memory) {
    int *memory, value;
    HIP(hipMalloc(&memory, sizeof value));
    HIP(hipFree(memory));
    if (!fixed()) {
        (void)hipMemcpy(&value, memory, sizeof value, hipMemcpyDeviceToHost); // unread-error in copy_from_freed_memory
    }
    HIP(hipDeviceSynchronize());
}

struct FreedAtExit {
    void* memory = nullptr;
    ~FreedAtExit() { CHECK(!memory || hipFree(memory) == hipSuccess); }
} freed_at_exit;

CASE(leaks) {
    void *device, *pinned, *managed, *pooled;
    HIP(hipMalloc(&freed_at_exit.memory, 1));
    HIP(hipMalloc(&device, 10));                // leak in leaks
    HIP(hipHostMalloc(&pinned, 20));            // leak in leaks
    HIP(hipMallocManaged(&managed, 30));        // leak in leaks
    HIP(hipMallocAsync(&pooled, 40, nullptr));  // leak in leaks
    if (fixed()) {
        HIP(hipFree(device));
        HIP(hipHostFree(pinned));
        HIP(hipFree(managed));
        HIP(hipFreeAsync(pooled, nullptr));
    }
}

// For command.py.
CHILD(drops_three_errors_and_aborts) {
#pragma nounroll // so that all three come from one place
    for (int i = 0; i < 3; ++i) {
        (void)hipSetDevice(1000);
    }
    std::abort();
}

CHILD(fails_with_no_descriptor_left) {
    HIP(hipSetDevice(0));
    const rlimit none = {};
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
    (void)hipSetDevice(1000);
    std::_Exit(0);
}

} // namespace host
