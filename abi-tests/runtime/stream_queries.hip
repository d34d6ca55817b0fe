// What a stream says of itself: compute-unit masks, devices, ids and attributes.
#include <set>

#include "common.h"

constexpr uint32_t kUntouched = 0x11111111;

static std::vector<uint32_t> unit_mask_of(hipStream_t stream) {
    std::vector<uint32_t> mask(32, kUntouched);
    HIP(hipExtStreamGetCUMask(stream, mask.size(), mask.data()));
    return mask;
}

CASE(compute_unit_masks) {
    const unsigned units = device_attribute(hipDeviceAttributeMultiprocessorCount);
    const auto all = tabulate(32, [&](unsigned word) {
        return word * 32 >= units ? kUntouched : ~0u >> (32 - std::min(32u, units - word * 32));
    });
    CHECK_SAME(unit_mask_of(nullptr), all);
    CHECK_SAME(unit_mask_of(Stream()), all);

    std::vector<uint32_t> some(32, kUntouched);
    some[0] = 0xf0;
    const std::vector<uint32_t> too_many(32, ~0u), none = {0}, one_word = {0xf0};
    for (const auto& [given, reported] : {std::pair(too_many, all), std::pair(none, all), std::pair(one_word, some)}) {
        hipStream_t stream;
        HIP(hipExtStreamCreateWithCUMask(&stream, given.size(), given.data()));
        CHECK_SAME(unit_mask_of(stream), reported);
        DeviceArray<unsigned> cell(1);
        store_value<<<1, 1, 0, stream>>>(cell, 5);
        CHECK_EQ(cell.read()[0], 5);
        HIP(hipStreamDestroy(stream));
    }
}

CASE(bad_mask_arguments) {
    hipStream_t stream;
    uint32_t mask[32] = {1};
    CHECK_CODE(hipExtStreamCreateWithCUMask(nullptr, 1, mask), hipErrorInvalidHandle);
    CHECK_CODE(hipExtStreamCreateWithCUMask(&stream, 0, mask), hipErrorInvalidValue);
    CHECK_CODE(hipExtStreamCreateWithCUMask(&stream, 1, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipExtStreamGetCUMask(nullptr, 0, mask), hipErrorInvalidValue);
    CHECK_CODE(hipExtStreamGetCUMask(nullptr, 32, nullptr), hipErrorInvalidValue);
}

#if HIP_VERSION >= 50700000
static int device_of(hipStream_t stream) {
    hipDevice_t device = -1;
    HIP(hipStreamGetDevice(stream, &device));
    return device;
}

CASE(stream_device, since_5_7) {
    on_two_gpus({}, [] {
        const Stream first;
        HIP(hipSetDevice(1));
        CHECK_EQ(device_of(first), 0);
        CHECK_EQ(device_of(Stream()), 1);
        CHECK_EQ(device_of(nullptr), 1);
        CHECK_EQ(device_of(hipStreamPerThread), 1);
        CHECK_CODE(hipStreamGetDevice(first, nullptr), hipErrorInvalidValue);
    });
}
#endif

#if HIP_VERSION >= 60400000
CASE(legacy_stream_answers_queries, since_6_4) {
    unsigned flags = 9;
    int priority = 9;
    CHECK_EQ(device_of(hipStreamLegacy), 0);
    HIP(hipStreamGetFlags(hipStreamLegacy, &flags));
    HIP(hipStreamGetPriority(hipStreamLegacy, &priority));
    CHECK(flags == hipStreamDefault && priority == 0);
}
#endif

#if HIP_VERSION >= 70200000
static unsigned long long id_of(hipStream_t stream) {
    unsigned long long id = 0;
    HIP(hipStreamGetId(stream, &id));
    return id;
}

CASE(ids_are_never_reused, abi, since_7_2) {
    const Stream kept;
    std::set<unsigned long long> ids = {id_of(kept), id_of(nullptr), id_of(hipStreamPerThread)};
    on_threads(1, [&](unsigned) { ids.insert(id_of(hipStreamPerThread)); });
    for (int i = 0; i < 10; ++i) {
        ids.insert(id_of(Stream()));
    }
    ids.insert({id_of(kept), id_of(hipStreamLegacy), id_of(hipStreamPerThread)});
    CHECK_EQ(ids.size(), 14);
    CHECK_CODE(hipStreamGetId(kept, nullptr), hipErrorInvalidValue);
}

CASE(a_destroyed_stream_has_no_id_or_attributes, abi, since_7_2) {
    const hipStream_t gone = Stream();
    unsigned long long id = 0;
    hipStreamAttrValue value = {};
    value.syncPolicy = hipSyncPolicyYield;
    CHECK_CODE(hipStreamGetId(gone, &id), hipErrorInvalidHandle);
    CHECK_CODE(hipStreamGetAttribute(gone, hipStreamAttributeSynchronizationPolicy, &value), hipErrorInvalidHandle);
    CHECK_CODE(hipStreamSetAttribute(gone, hipStreamAttributeSynchronizationPolicy, &value), hipErrorInvalidHandle);
    CHECK_CODE(hipStreamCopyAttributes(nullptr, gone), hipErrorInvalidHandle);
}

CASE(stream_attributes, abi, since_7_2) {
    constexpr auto kPolicy = hipStreamAttributeSynchronizationPolicy;
    const auto policy_of = [](hipStream_t stream) {
        hipStreamAttrValue value = {};
        HIP(hipStreamGetAttribute(stream, kPolicy, &value));
        return value.syncPolicy;
    };
    const Stream changed, copy;
    hipStreamAttrValue value = {};
    CHECK_CODE(hipStreamSetAttribute(changed, kPolicy, &value), hipErrorInvalidValue);
    value.syncPolicy = hipSyncPolicyYield;
    HIP(hipStreamSetAttribute(changed, kPolicy, &value));
    CHECK_EQ(policy_of(changed), hipSyncPolicyYield);
    CHECK_EQ(policy_of(copy), hipSyncPolicyAuto);
    CHECK_EQ(policy_of(nullptr), hipSyncPolicyAuto);
    HIP(hipStreamCopyAttributes(copy, changed));
    CHECK_EQ(policy_of(copy), hipSyncPolicyYield);

    hipStream_t urgent;
    HIP(hipStreamCreateWithPriority(&urgent, hipStreamDefault, -1));
    HIP(hipStreamGetAttribute(urgent, hipStreamAttributePriority, &value));
    CHECK_EQ(value.priority, -1);
    CHECK_CODE(hipStreamSetAttribute(urgent, hipStreamAttributePriority, &value), hipErrorInvalidValue);
    CHECK_CODE(hipStreamGetAttribute(urgent, hipStreamAttributeAccessPolicyWindow, &value), hipErrorInvalidValue);
    CHECK_CODE(hipStreamGetAttribute(urgent, kPolicy, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipStreamSetAttribute(urgent, kPolicy, nullptr), hipErrorInvalidValue);
}
#endif
