// Managed memory: allocations, variables, advice and prefetches.
#include "../runtime/memory_kinds.h"

// Names with a namespace would be mangled in the code object.
__managed__ unsigned managed_digits[2] = {4, 7};

__global__ void append_to_managed_digits() { managed_digits[0] = managed_digits[0] * 10 + managed_digits[1]; }

namespace managed {
using namespace memory_kinds;

constexpr size_t kPage = 4 * KiB, kSize = 4 * kPage;

__global__ void double_all(unsigned* values) { values[global_index()] *= 2; }

int range_attribute(hipMemRangeAttribute name, const void* start, size_t size = kSize) {
    int value = 99;
    HIP(hipMemRangeGetAttribute(&value, sizeof value, name, start, size));
    return value;
}

void check_host_and_kernels_share(size_t count) {
    Managed<unsigned> values(count);
    unsigned* tail = values + count - 128;
    for (unsigned round = 1; round <= 3; ++round) {
        std::fill_n(tail, 128, round);
        double_all<<<2, 64>>>(tail);
        HIP(hipDeviceSynchronize());
        CHECK_SAME(std::vector<unsigned>(tail, tail + 128), std::vector<unsigned>(128, 2 * round));
    }
}

CASE(host_and_kernels_share_it, sample) {
    CHECK_EQ(device_attribute(hipDeviceAttributeManagedMemory), 1);
    CHECK_EQ(device_attribute(hipDeviceAttributeConcurrentManagedAccess), 1);
    check_host_and_kernels_share(128);
    check_host_and_kernels_share(MiB + 1);
}

CASE(copies_and_fills_reach_it) {
    for (size_t size : {100, 300000}) {
        auto values = random_below<char>(size, 100);
        DeviceArray<char> device(values);
        Managed<char> managed(size);
        HIP(hipMemcpy(managed, device, size, hipMemcpyDefault));
        CHECK_SAME(std::vector<char>(managed + 0, managed + size), values);
        HIP(hipMemset(managed, 7, 50));
        CHECK_EQ(managed[49], 7);
        managed[50] = 8;
        HIP(hipMemcpy(device, managed, size, hipMemcpyDeviceToDevice));
        std::fill_n(values.begin(), 50, 7);
        values[50] = 8;
        CHECK_SAME(device.read(), values);
    }
}

CASE(bad_allocations_and_frees) {
    void* block = nullptr;
    CHECK_CODE(hipMallocManaged(nullptr, 8), hipErrorInvalidValue);
    CHECK_CODE(hipMallocManaged(&block, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMallocManaged(&block, 8, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMallocManaged(&block, 8, hipMemAttachSingle), hipErrorInvalidValue);
    CHECK_CODE(hipMallocManaged(&block, size_t(1) << 60), hipErrorOutOfMemory);
    CHECK_CODE(hipMallocManaged(&block, SIZE_MAX), hipErrorOutOfMemory);
    HIP(hipMallocManaged(&block, 8, hipMemAttachHost));
    HIP(hipFree(block));
    CHECK_CODE(hipFree(block), hipErrorInvalidValue);
}

CASE(every_gpu_uses_it) {
    on_two_gpus({}, [] {
        Managed<unsigned> number;
        *number = 1;
        for (int device : {0, 1, 0}) {
            HIP(hipSetDevice(device));
            HIP(hipMemPrefetchAsync(number, sizeof(unsigned), device));
            append_digit<<<1, 1>>>(number, 2 + device);
            append_to_managed_digits<<<1, 1>>>();
            HIP(hipDeviceSynchronize());
        }
        CHECK_EQ(*number, 1232);
        CHECK_EQ(managed_digits[0], 4777);
    });
}

CASE(without_the_drivers_help, since_6_0) {
    in_child_with({kNoSharedMemory}, [] {
        CHECK_EQ(device_attribute(hipDeviceAttributeManagedMemory), 0);
        check_host_and_kernels_share(128);
        Managed<char> managed(kSize);
        int value = 0;
        CHECK_EQ(attributes_of(managed).isManaged, 1);
        HIP(hipMemAdvise(managed, kSize, hipMemAdviseSetReadMostly, 0));
        HIP(hipMemPrefetchAsync(managed, kSize, 0));
        HIP(hipDeviceSynchronize());
        CHECK_EQ(range_attribute(hipMemRangeAttributeCoherencyMode, managed), hipMemRangeCoherencyModeCoarseGrain);
        if (!(kAbi == 7 && on_stock())) {
            CHECK_CODE(hipMemRangeGetAttribute(&value, 4, hipMemRangeAttributeReadMostly, managed, kSize), hipErrorInvalidValue);
        }
    });
}

CASE(variables_without_the_drivers_help, since_6_0) {
    in_child_with({kNoSharedMemory}, [] {
        append_to_managed_digits<<<1, 1>>>();
        HIP(hipDeviceSynchronize());
        CHECK_EQ(managed_digits[0], 47);
    });
}

CASE(variables_have_one_address, sample) {
    CHECK_EQ(managed_digits[1], 7);
    managed_digits[1] = 2;
    append_to_managed_digits<<<1, 1>>>();
    append_digit<<<1, 1>>>(&managed_digits[0], 9);
    HIP(hipDeviceSynchronize());
    CHECK_EQ(managed_digits[0], 429);
    HIP(hipMemAdvise(managed_digits, sizeof managed_digits, hipMemAdviseSetReadMostly, 0));
    CHECK_EQ(range_attribute(hipMemRangeAttributeReadMostly, managed_digits, 8), 1);
}

CASE(variables_are_managed_memory) {
    CHECK_EQ(attributes_of(&managed_digits[1]).isManaged, 1);
    CHECK_CODE(hipFree(managed_digits), hipErrorInvalidValue);
    CHECK_EQ(managed_digits[0], 4);
}

CASE(program_with_a_variable_starts_without_a_gpu, abi) {
    in_child_with({"ROSEHIP_GPU=real", "ROCR_VISIBLE_DEVICES=-1"}, [] {
        CHECK_EQ(++managed_digits[1], 8);
        CHECK_CODE(hipInit(0), hipErrorNoDevice);
        CHECK_EQ(managed_digits[1], 8);
    });
}

CASE(each_module_has_its_own_variables) {
    hipModule_t modules[2];
    unsigned *totals[2], *launches = nullptr;
    size_t size = 0;
    for (int i : {0, 1}) {
        HIP(hipModuleLoad(&modules[i], built_file("managed-module.bundle").c_str()));
        HIP(hipModuleGetGlobal(reinterpret_cast<void**>(&totals[i]), &size, modules[i], "totals"));
        CHECK_EQ(size, 3 * sizeof(unsigned));
        CHECK_EQ(attributes_of(totals[i]).isManaged, 1);
    }
    HIP(hipModuleGetGlobal(reinterpret_cast<void**>(&launches), &size, modules[0], "launches"));
    totals[0][0] += 1;
    hipFunction_t add = nullptr;
    HIP(hipModuleGetFunction(&add, modules[0], "add_to_totals"));
    HIP(hipModuleLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    HIP(hipDeviceSynchronize());
    CHECK_SAME(std::vector<unsigned>(totals[0], totals[0] + 3), (std::vector<unsigned>{11, 20, 41}));
    CHECK_SAME(std::vector<unsigned>(totals[1], totals[1] + 3), (std::vector<unsigned>{10, 20, 30}));
    CHECK_EQ(*launches, 1);
    HIP(hipModuleUnload(modules[0]));
    CHECK(!is_known(totals[0]));
    CHECK(is_known(totals[1]));
}

CASE(advice_is_kept_by_page) {
    Managed<char> managed(kSize);
    const struct {
        hipMemoryAdvise set, unset;
        int device;
        hipMemRangeAttribute name;
        int without, with, mixed;
    } rows[] = {
        {hipMemAdviseSetReadMostly, hipMemAdviseUnsetReadMostly, 0, hipMemRangeAttributeReadMostly, 0, 1, 0},
        {hipMemAdviseSetPreferredLocation, hipMemAdviseUnsetPreferredLocation, 0, hipMemRangeAttributePreferredLocation, -2, 0, -2},
        {hipMemAdviseSetPreferredLocation, hipMemAdviseUnsetPreferredLocation, -1, hipMemRangeAttributePreferredLocation, -2, -1, -2},
        {hipMemAdviseSetAccessedBy, hipMemAdviseUnsetAccessedBy, 0, hipMemRangeAttributeAccessedBy, -2, 0, -2},
        {hipMemAdviseSetCoarseGrain, hipMemAdviseUnsetCoarseGrain, 0, hipMemRangeAttributeCoherencyMode, 0, 1, 2},
    };
    for (const auto& row : rows) {
        CHECK_EQ(range_attribute(row.name, managed), row.without);
        HIP(hipMemAdvise(managed + kPage + 1, 10, row.set, row.device));
        CHECK_EQ(range_attribute(row.name, managed + kPage, kPage), row.with);
        CHECK_EQ(range_attribute(row.name, managed, kPage), row.without);
        CHECK_EQ(range_attribute(row.name, managed), row.mixed);
        HIP(hipMemAdvise(managed, kSize, row.unset, row.device));
        CHECK_EQ(range_attribute(row.name, managed + kPage, kPage), row.without);
    }
}

CASE(several_range_attributes_at_once, abi) {
    on_two_gpus({}, [] {
        Managed<char> managed(kSize);
        HIP(hipMemAdvise(managed, kSize, hipMemAdviseSetAccessedBy, 1));
        HIP(hipMemAdvise(managed, kSize, hipMemAdviseSetAccessedBy, 0));
        HIP(hipMemAdvise(managed, kSize, hipMemAdviseSetPreferredLocation, 1));
        std::vector<int> accessed_by(4, 9);
        int preferred = 9;
        void* results[] = {accessed_by.data(), &preferred, &preferred, &preferred, &preferred, &preferred,
                           &preferred, &preferred, &preferred, &preferred, &preferred, &preferred};  // AMD's reads sizes[0] of them
        size_t sizes[] = {3 * sizeof(int), sizeof(int)};
        hipMemRangeAttribute names[] = {hipMemRangeAttributeAccessedBy, hipMemRangeAttributePreferredLocation};
        HIP(hipMemRangeGetAttributes(results, sizes, names, 2, managed, kSize));
        CHECK_SAME(accessed_by, (std::vector<int>{0, 1, hipInvalidDeviceId, 9}));
        CHECK_EQ(preferred, 1);
        CHECK_CODE(hipMemRangeGetAttributes(results, sizes, names, 0, managed, kSize), hipErrorInvalidValue);
        CHECK_CODE(hipMemRangeGetAttributes(nullptr, sizes, names, 2, managed, kSize), hipErrorInvalidValue);
        constexpr hipError_t of_pageable = after_hip_5_2(hipErrorInvalidValue);
        CHECK_CODE(hipMemRangeGetAttributes(results, sizes, names, 2, &preferred, 4), of_pageable);
        CHECK_CODE(hipMemRangeGetAttributes(results, sizes, names, 2, DeviceArray<char>(4), 4), hipErrorInvalidValue);
    });
}

CASE(device_memory_takes_no_advice) {
    DeviceArray<char> block(kSize);
    int value;
    CHECK_CODE(hipMemAdvise(block, kSize, hipMemAdviseSetReadMostly, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemRangeGetAttribute(&value, 4, hipMemRangeAttributeReadMostly, block, kSize), hipErrorInvalidValue);
}

CASE(bad_advice_and_questions, abi) {
    Managed<char> managed(kSize);
    int values[2];
    CHECK_CODE(hipMemAdvise(nullptr, kSize, hipMemAdviseSetReadMostly, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemAdvise(managed, 0, hipMemAdviseSetReadMostly, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemAdvise(managed, kSize, hipMemoryAdvise(7), 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemAdvise(managed, kSize, hipMemAdviseSetAccessedBy, 99), kHip52 ? hipErrorInvalidValue : hipErrorInvalidDevice);
    CHECK_CODE(hipMemAdvise(managed, kSize, hipMemAdviseSetReadMostly, 99), kHip52 ? hipErrorInvalidValue : hipSuccess);
    CHECK_CODE(hipMemRangeGetAttribute(nullptr, 4, hipMemRangeAttributeReadMostly, managed, kSize), hipErrorInvalidValue);
    CHECK_CODE(hipMemRangeGetAttribute(values, 8, hipMemRangeAttributeReadMostly, managed, kSize), hipErrorInvalidValue);
    CHECK_CODE(hipMemRangeGetAttribute(values, 6, hipMemRangeAttributeAccessedBy, managed, kSize), hipErrorInvalidValue);
    CHECK_CODE(hipMemRangeGetAttribute(values, 4, hipMemRangeAttribute(7), managed, kSize), hipErrorInvalidValue);
    CHECK_CODE(hipMemRangeGetAttribute(values, 4, hipMemRangeAttributeReadMostly, managed, 0), hipErrorInvalidValue);
}

CASE(advice_past_the_end_changes_nothing) {
    Managed<char> managed(kSize);
    for (size_t size : {kSize + 1, SIZE_MAX}) {
        CHECK_CODE(hipMemAdvise(managed, size, hipMemAdviseSetReadMostly, 0), hipErrorInvalidValue);
    }
    CHECK_EQ(range_attribute(hipMemRangeAttributeReadMostly, managed), 0);
}

CASE(questions_that_the_driver_would_refuse) {
    Managed<char> managed(kSize);
    DeviceArray<char> device(kSize);
    int value = 99;
    for (auto name : {hipMemRangeAttributeLastPrefetchLocation, hipMemRangeAttributeReadMostly}) {
        CHECK_CODE(hipMemRangeGetAttribute(&value, sizeof value, name, managed, kSize + 1), hipErrorInvalidValue);
        CHECK_CODE(hipMemRangeGetAttribute(&value, sizeof value, name, device, kSize), hipErrorInvalidValue);
    }
    CHECK_EQ(value, 99);
}

CASE(advice_ends_with_the_allocation) {
    for (int round = 0; round < 4; ++round) {
        Managed<char> managed(kSize);
        CHECK_EQ(range_attribute(hipMemRangeAttributeReadMostly, managed), 0);
        HIP(hipMemAdvise(managed, kSize, hipMemAdviseSetReadMostly, 0));
    }
}

CASE(prefetches_are_recorded, sample) {
    Stream stream;
    Managed<char> managed(kSize);
    CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, managed), hipInvalidDeviceId);
    HIP(hipMemPrefetchAsync(managed, kSize, 0, stream));
    HIP(hipMemPrefetchAsync(managed + kPage, 1, hipCpuDeviceId, stream));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, managed, kPage), 0);
    CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, managed + kPage, kPage), hipCpuDeviceId);
    CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, managed), hipInvalidDeviceId);
}

CASE(prefetch_takes_its_turn) {
    Stream held(hipStreamNonBlocking), other(hipStreamNonBlocking);
    Managed<char> managed(kSize);
    const auto location = [&] { return range_attribute(hipMemRangeAttributeLastPrefetchLocation, managed); };
    Gate gate(held);
    HIP(hipMemPrefetchAsync(managed, kSize / 2, 0, held));
    CHECK_EQ(location(), hipInvalidDeviceId);
    HIP(hipMemPrefetchAsync(managed + kSize / 2, kSize / 2, 0, held));
    CHECK_EQ(location(), 0);
    HIP(hipMemPrefetchAsync(managed, kSize, hipCpuDeviceId, other));
    HIP(hipStreamSynchronize(other));
    CHECK_CODE(hipStreamQuery(held), hipErrorNotReady);
    gate.open();
    HIP(hipStreamSynchronize(held));
    // The earlier requests came to their turn later, and do not undo the last one.
    CHECK_EQ(location(), hipCpuDeviceId);
}

// The driver refuses such pages, and ROCr asserts that it does not.
CASE(prefetch_of_a_buffer_of_rocrs, since_6_0) {
    char* buffer = allocate_from_rocr(HSA_DEVICE_TYPE_CPU, kSize);
    const auto open = [](hsa_agent_t agent, void* buffer) { return ROCR(hsa_amd_agents_allow_access)(1, &agent, nullptr, buffer); };
    HSA(ROCR(hsa_iterate_agents)(open, buffer));
    buffer[0] = 5;
    HIP(hipMemPrefetchAsync(buffer, kSize, hipCpuDeviceId));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(buffer[0], 5);
}

CASE(bad_prefetches, abi) {
    Managed<char> managed(kSize);
    Pages ordinary(kSize);
    CHECK_CODE(hipMemPrefetchAsync(nullptr, kSize, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemPrefetchAsync(managed, 0, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemPrefetchAsync(managed, kSize + 1, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemPrefetchAsync(managed, kSize, 99), hipErrorInvalidDevice);
    CHECK_CODE(hipMemPrefetchAsync(managed, kSize, hipInvalidDeviceId), hipErrorInvalidDevice);
    if (!device_attribute(hipDeviceAttributePageableMemoryAccess)) {
        CHECK_CODE(hipMemPrefetchAsync(ordinary, kSize, 0), kAbi == 5 ? hipErrorInvalidValue : hipErrorNotSupported);
        CHECK_CODE(hipMemPrefetchAsync(ordinary, kSize, 99), kAbi == 5 ? hipErrorInvalidValue : hipErrorInvalidDevice);
        CHECK_CODE(hipMemPrefetchAsync(ordinary, kSize, hipCpuDeviceId), kAbi == 5 ? hipErrorInvalidValue : hipSuccess);
    }
    HIP(hipDeviceSynchronize());
    CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, managed), hipInvalidDeviceId);
}

CASE(calls_during_a_capture, abi) {
    Managed<char> managed(kSize);
    void* block = nullptr;
    const std::function<hipError_t(hipStream_t)> calls[] = {
        [&](hipStream_t) { return hipMallocManaged(&block, 8); },
        [&](hipStream_t) { return hipMemAdvise(managed, kSize, hipMemAdviseSetReadMostly, 0); },
        [&](hipStream_t stream) { return hipMemPrefetchAsync(managed, kSize, 0, stream); },
    };
    for (const auto& call : calls) {
        Stream stream;
        hipGraph_t graph = nullptr;
        size_t nodes = 0;
        HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
        CHECK_CODE(call(stream), kAbi == 7 ? hipErrorStreamCaptureUnsupported : hipSuccess);
        CHECK_CODE(hipStreamEndCapture(stream, &graph), kAbi == 7 ? hipErrorStreamCaptureInvalidated : hipSuccess);
        if (kAbi < 7) {
            HIP(hipGraphGetNodes(graph, nullptr, &nodes));
            CHECK_EQ(nodes, 0);
        }
    }
}

CASE(attaching_checks_its_arguments) {
    // HIP 5.2 declares the pointer with another type.
    const auto attach = exported<hipError_t(hipStream_t, void*, size_t, unsigned)>("hipStreamAttachMemAsync");
    Stream stream;
    Managed<char> managed(kSize);
    CHECK_CODE(attach(stream, managed, 0, hipMemAttachSingle), hipSuccess);
    CHECK_CODE(attach(stream, managed, kSize, hipMemAttachHost), hipSuccess);
    CHECK_CODE(attach(nullptr, managed, 0, hipMemAttachGlobal), hipSuccess);
    CHECK_CODE(attach(nullptr, managed, 0, hipMemAttachSingle), hipErrorInvalidValue);
    CHECK_CODE(attach(stream, managed, 64, hipMemAttachGlobal), hipErrorInvalidValue);
    CHECK_CODE(attach(stream, managed, 0, 3), hipErrorInvalidValue);
    CHECK_CODE(attach(stream, nullptr, 0, hipMemAttachGlobal), hipErrorInvalidValue);
    CHECK_CODE(attach(stream, Pages(kSize), 0, hipMemAttachGlobal), hipErrorInvalidValue);
}

#if HIP_VERSION >= 70100000
CASE(locations_name_devices_and_nodes, since_7_1) {
    Managed<char> managed(kSize);
    for (auto type : {hipMemLocationTypeHost, hipMemLocationTypeDevice, hipMemLocationTypeHostNuma,
                      hipMemLocationTypeDevice, hipMemLocationTypeHostNumaCurrent}) {
        const int expected = type == hipMemLocationTypeDevice ? 0 : hipCpuDeviceId;
        HIP(hipMemAdvise_v2(managed, kSize, hipMemAdviseSetPreferredLocation, {type, 0}));
        HIP(hipMemPrefetchAsync_v2(managed, kSize, {type, 0}, 0));
        HIP(hipDeviceSynchronize());
        CHECK_EQ(range_attribute(hipMemRangeAttributePreferredLocation, managed), expected);
        CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, managed), expected);
    }
    const hipMemLocation nowhere = {hipMemLocationTypeInvalid, 0}, absent = {hipMemLocationTypeDevice, 99};
    CHECK_CODE(hipMemAdvise_v2(managed, kSize, hipMemAdviseSetReadMostly, nowhere), hipErrorInvalidValue);
    CHECK_CODE(hipMemAdvise_v2(managed, kSize, hipMemAdviseSetReadMostly, absent), hipSuccess);
    CHECK_CODE(hipMemAdvise_v2(managed, kSize, hipMemAdviseSetAccessedBy, absent), hipErrorInvalidDevice);
    CHECK_CODE(hipMemPrefetchAsync_v2(managed, kSize, absent, 0), hipErrorInvalidDevice);
    CHECK_CODE(hipMemPrefetchAsync_v2(managed, kSize, {hipMemLocationTypeDevice, 0}, 1), hipErrorInvalidValue);
}
#endif

}  // namespace managed
