// Device memory that another process opens by an IPC handle.
#include "common.h"
#include "partner.h"

namespace ipc_memory {

constexpr hipError_t kHasNoHandle = kHip52 ? hipErrorInvalidDevicePointer : hipErrorInvalidValue;
constexpr hipError_t kNotOpen = kHip52 ? hipErrorInvalidHandle : hipErrorInvalidValue;

using Bytes = std::vector<unsigned char>;

struct Offer {
    hipIpcMemHandle_t handle;
    size_t size;
};

Bytes pattern(size_t size, unsigned added = 0) {
    return tabulate(size, [&](unsigned i) { return (unsigned char)(i % 251 + size + added); });
}

__global__ void increment(unsigned char* bytes, size_t size) {
    for (size_t i = global_index(); i < size; i += gridDim.x * blockDim.x) {
        bytes[i] += 1;
    }
}

Offer offer(void* memory, size_t size) {
    Offer result{{}, size};
    HIP(hipIpcGetMemHandle(&result.handle, memory));
    return result;
}

hipError_t try_open(const hipIpcMemHandle_t& handle, unsigned flags = hipIpcMemLazyEnablePeerAccess) {
    void* memory = nullptr;
    return hipIpcOpenMemHandle(&memory, handle, flags);
}

unsigned char* open(const Offer& offer) {
    void* memory = nullptr;
    HIP(hipIpcOpenMemHandle(&memory, offer.handle, hipIpcMemLazyEnablePeerAccess));
    return static_cast<unsigned char*>(memory);
}

Bytes read(const void* memory, size_t size) {
    Bytes bytes(size);
    HIP(hipMemcpy(bytes.data(), memory, size, hipMemcpyDeviceToHost));
    return bytes;
}

// Exports the pattern in each size that it is sent, from `interior` bytes in, until it is sent 0.
// By then the test must have incremented every byte as often as it says.
CHILD(exporter) {
    const Channel test = Channel::to_test();
    const size_t interior = setting_or("TEST_INTERIOR", 0);
    std::vector<std::pair<unsigned char*, size_t>> arrays;
    while (const size_t size = test.receive<size_t>()) {
        unsigned char* memory = nullptr;
        HIP(hipExtMallocWithFlags(reinterpret_cast<void**>(&memory), size, setting_or("TEST_MALLOC_FLAGS", 0)));
        HIP(hipMemcpy(memory, pattern(size).data(), size, hipMemcpyHostToDevice));
        arrays.emplace_back(memory, size);
        test.send(offer(memory + interior, size));
    }
    const unsigned added = test.receive<unsigned>();
    for (const auto& [memory, size] : arrays) {
        CHECK_SAME(read(memory, size), pattern(size, added));
        HIP(hipFree(memory));
    }
}

struct Exporter : Partner {
    explicit Exporter(const std::vector<std::string>& settings = {}) : Partner("ipc_memory.exporter", settings) {}

    Offer ask(size_t size) {
        send(size);
        return receive<Offer>();
    }
    void expect_increments(unsigned count) {
        send(size_t(0));
        send(count);
        finish();
    }
};

// Small allocations share one of ROCr's blocks, and large ones have their own.
void share_each_size(const std::vector<std::string>& exporter_settings = {}) {
    Exporter exporter(exporter_settings);
    for (const size_t size : {size_t(100), 8 * KiB, 2 * MiB + 4 * KiB + 5}) {
        unsigned char* memory = open(exporter.ask(size));
        Bytes bytes = read(memory, size);
        CHECK_SAME(bytes, pattern(size));
        const size_t by_kernel = std::min(size, 8 * KiB);
        bytes = pattern(size, 1);
        increment<<<4, 64>>>(memory, by_kernel);
        if (size > by_kernel) {
            HIP(hipMemcpy(memory + by_kernel, &bytes[by_kernel], size - by_kernel, hipMemcpyHostToDevice));
        }
        HIP(hipDeviceSynchronize());
        HIP(hipIpcCloseMemHandle(memory));
    }
    exporter.expect_increments(1);
}

CASE(both_processes_see_the_same_bytes, sample) { share_each_size(); }

CASE(through_the_drivers_ioctls, since_6_4) {
    in_child_with({"HSA_ENABLE_IPC_MODE_LEGACY=1"}, [] { share_each_size(); });
}

CASE(through_dma_bufs, since_6_4, abi) {
    in_child_with({"HSA_ENABLE_IPC_MODE_LEGACY=0"}, [] { share_each_size(); });
}

CASE(fine_grained_memory) { share_each_size({"TEST_MALLOC_FLAGS=1", "HSA_FORCE_FINE_GRAIN_PCIE=1"}); }

CASE(uncached_memory, since_6_0) { share_each_size({"TEST_MALLOC_FLAGS=3"}); }

CASE(without_rocrs_blocks) { share_each_size({"HSA_DISABLE_FRAGMENT_ALLOCATOR=1"}); }

CASE(with_a_small_bar) {
    in_child_with({"ROSEHIP_SMALL_BAR=1"}, [] { share_each_size(); });
}

CASE(from_another_gpu) {
    on_two_gpus({}, [] { share_each_size({"HIP_VISIBLE_DEVICES=1"}); });
}

CASE(a_peer_of_the_importer_uses_the_memory) {
    on_two_gpus({}, [] {
        Exporter exporter;
        unsigned char* memory = open(exporter.ask(KiB));
        HIP(hipSetDevice(1));
        HIP(hipDeviceEnablePeerAccess(0, 0));
        increment<<<4, 64>>>(memory, KiB);
        HIP(hipDeviceSynchronize());
        exporter.expect_increments(1);
    });
}

CASE(a_gpu_that_cannot_reach_the_memory_is_refused) {
    on_two_gpus({"ROSEHIP_SMALL_BAR=1"}, [] {
        int reaches = 0, current = -1;
        HIP(hipDeviceCanAccessPeer(&reaches, 1, 0));
        Exporter exporter;
        const Offer offer = exporter.ask(KiB);
        HIP(hipSetDevice(1));
        CHECK_CODE(try_open(offer.handle), reaches ? hipSuccess : hipErrorPeerAccessUnsupported);
        HIP(hipGetDevice(&current));
        CHECK_EQ(current, 1);
        exporter.expect_increments(0);
    });
}

CASE(a_handle_stands_for_the_whole_allocation, abi) {
    Exporter exporter({"TEST_INTERIOR=5000"});
    const size_t size = 12 * KiB;
    unsigned char* memory = open(exporter.ask(size));
    CHECK_SAME(read(memory, size), pattern(size));
    exporter.expect_increments(0);
}

CASE(an_import_is_device_memory_with_bounds) {
    Exporter exporter;
    const size_t size = 12 * KiB;
    unsigned char* memory = open(exporter.ask(size));
    hipDeviceptr_t base = nullptr;
    size_t found = 0;
    HIP(hipMemGetAddressRange(&base, &found, memory + 5000));
    CHECK_EQ(base, memory);
    CHECK_EQ(found, size);
    hipPointerAttribute_t attributes;
    HIP(hipPointerGetAttributes(&attributes, memory + 7));
    CHECK_EQ(attributes.devicePointer, memory + 7);
    CHECK_EQ(attributes.device, 0);
    CHECK_CODE(hipMemset(memory, 0, size + 1), hipErrorInvalidValue);
    HIP(hipIpcCloseMemHandle(memory));
    exporter.expect_increments(0);
}

CASE(closing_one_leaves_its_neighbour) {
    Exporter exporter;
    unsigned char *first = open(exporter.ask(KiB)), *second = open(exporter.ask(2 * KiB));
    HIP(hipIpcCloseMemHandle(first));
    CHECK_SAME(read(second, 2 * KiB), pattern(2 * KiB));
    HIP(hipIpcCloseMemHandle(second));
    exporter.expect_increments(0);
}

CASE(each_open_needs_a_close) {
    Exporter exporter;
    const Offer offer = exporter.ask(KiB);
    unsigned char *first = open(offer), *second = open(offer);
    HIP(hipIpcCloseMemHandle(first));
    CHECK_SAME(read(second, KiB), pattern(KiB));
    HIP(hipIpcCloseMemHandle(second));
    CHECK_CODE(hipIpcCloseMemHandle(second), kNotOpen);
    CHECK_SAME(read(open(offer), KiB), pattern(KiB));
    exporter.expect_increments(0);
}

CASE(a_reset_closes_imports) {
    Exporter exporter;
    const Offer offer = exporter.ask(KiB);
    unsigned char* memory = open(offer);
    HIP(hipDeviceReset());
    CHECK_CODE(hipIpcCloseMemHandle(memory), kNotOpen);
    CHECK_SAME(read(open(offer), KiB), pattern(KiB));
    exporter.expect_increments(0);
}

CASE(closing_waits_for_kernels) {
    Exporter exporter;
    unsigned char* memory = open(exporter.ask(KiB));
    const Stream stream(hipStreamNonBlocking);
    Gate gate(stream);
    increment<<<4, 64, 0, stream>>>(memory, KiB);
    gate.open_soon();
    HIP(hipIpcCloseMemHandle(memory));
    CHECK(gate.is_open());
    exporter.expect_increments(1);
}

CASE(memory_outlives_its_exporter, sample) {
    Exporter exporter;
    unsigned char *small = open(exporter.ask(KiB)), *large = open(exporter.ask(3 * MiB));
    exporter.expect_increments(0);
    increment<<<4, 64>>>(small, KiB);
    CHECK_SAME(read(small, KiB), pattern(KiB, 1));
    CHECK_SAME(read(large, 3 * MiB), pattern(3 * MiB));
    HIP(hipIpcCloseMemHandle(small));
    HIP(hipIpcCloseMemHandle(large));
}

// With dma-bufs, ROCr tries for ten seconds to reach the exporter.
CASE(a_handle_does_not_outlive_its_exporter, abi) {
    in_child_with({"HSA_ENABLE_IPC_MODE_LEGACY=1"}, [] {
        Exporter exporter;
        const Offer offer = exporter.ask(KiB);
        exporter.expect_increments(0);
        CHECK_CODE(try_open(offer.handle), hipErrorInvalidDevicePointer);
        check_that_kernels_run();
    });
}

CASE(a_later_allocation_has_another_handle) {
    const DeviceArray<unsigned char> neighbour(KiB);
    const auto of_new_memory = [] { return offer(DeviceArray<unsigned char>(KiB), KiB).handle; };
    const hipIpcMemHandle_t first = of_new_memory(), second = of_new_memory();
    CHECK(std::memcmp(&first, &second, sizeof first) != 0);
}

CASE(bad_arguments, abi) {
    const DeviceArray<unsigned char> own(KiB);
    hipIpcMemHandle_t handle{};
    CHECK_CODE(hipIpcGetMemHandle(nullptr, own), hipErrorInvalidValue);
    CHECK_CODE(hipIpcGetMemHandle(&handle, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipIpcGetMemHandle(&handle, &handle), kHasNoHandle);
    CHECK_CODE(try_open(hipIpcMemHandle_t{}), hipErrorInvalidValue);
    CHECK_CODE(hipIpcCloseMemHandle(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipIpcCloseMemHandle(&handle), kNotOpen);

    Exporter exporter;
    handle = exporter.ask(KiB).handle;
    CHECK_CODE(hipIpcOpenMemHandle(nullptr, handle, hipIpcMemLazyEnablePeerAccess), hipErrorInvalidValue);
    CHECK_CODE(try_open(handle, !hipIpcMemLazyEnablePeerAccess), hipErrorInvalidValue);
    CHECK_CODE(try_open(handle, 2), hipErrorInvalidValue);
    exporter.expect_increments(0);
}

CASE(closing_an_allocation_changes_nothing) {
    const DeviceArray<unsigned char> own(pattern(KiB));
    CHECK_CODE(hipIpcCloseMemHandle(own), kNotOpen);
    CHECK_SAME(read(own, KiB), pattern(KiB));
}

CASE(a_process_opens_its_own_handle_only_in_hip_5_2, abi) {
    const DeviceArray<unsigned char> own(KiB);
    CHECK_CODE(try_open(offer(own, KiB).handle), after_hip_5_2(hipErrorInvalidContext));
}

CASE(host_memory_has_no_handle) {
    hipIpcMemHandle_t handle;
    CHECK_CODE(hipIpcGetMemHandle(&handle, Pinned<char>(KiB)), kHasNoHandle);
}

CASE(pool_memory_has_no_handle) {
    const Stream stream;
    void* memory = nullptr;
    hipIpcMemHandle_t handle;
    HIP(hipMallocAsync(&memory, 2 * MiB, stream));
    CHECK_CODE(hipIpcGetMemHandle(&handle, memory), kHasNoHandle);
    HIP(hipFreeAsync(memory, stream));
}

CASE(an_import_is_neither_freed_nor_exported) {
    Exporter exporter;
    unsigned char* memory = open(exporter.ask(KiB));
    hipIpcMemHandle_t handle;
    CHECK_CODE(hipIpcGetMemHandle(&handle, memory), kHasNoHandle);
    CHECK_CODE(hipFree(memory), hipErrorInvalidValue);
    CHECK_SAME(read(memory, KiB), pattern(KiB));
    exporter.expect_increments(0);
}

CASE(damaged_handles_are_refused) {
    // AMD's library would hand the damaged bytes to ROCr, which takes some as a process to contact.
    if (on_stock()) {
        skip("AMD's handles have no checksum");
    }
    Exporter exporter;
    const Offer offer = exporter.ask(KiB);
    for (unsigned bit = 0; bit < 8 * sizeof offer.handle; ++bit) {
        hipIpcMemHandle_t damaged = offer.handle;
        damaged.reserved[bit / 8] ^= 1 << bit % 8;
        CHECK_CODE(try_open(damaged), hipErrorInvalidValue);
    }
    hipEvent_t event;
    hipIpcEventHandle_t as_event;
    std::memcpy(&as_event, &offer.handle, sizeof as_event);
    CHECK_CODE(hipIpcOpenEventHandle(&event, as_event), hipErrorInvalidValue);
    CHECK_SAME(read(open(offer), KiB), pattern(KiB));
    exporter.expect_increments(0);
}

} // namespace ipc_memory
