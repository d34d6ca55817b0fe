// Starting, versions, choosing a device and asking about it, its flags and its limits.
#include <cstring>

#include "devices.h"

#if HIP_SINCE(6, 0)
#include <hip/hip_deprecated.h>
#endif

ACTION(init, 10) { CALL(hipInit, e.or_bad(0u, "flags:unknown", 1)); }

ACTION(versions, 20) {
    int version = 0;
    // Debian's builds have patch numbers of their own.
    const Outcome outcome = e.one_in(2) ? CALL(hipRuntimeGetVersion, e.or_null(&version, "version"))
                                        : CALL(hipDriverGetVersion, e.or_null(&version, "version"));
    outcome.out("release", version / 100000);
}

ACTION(device_count, 10) {
    int count = 0;
    CALL(hipGetDeviceCount, e.or_null(&count, "count")).out("count", count);
}

ACTION(current_device, 10) {
    int device = -1;
    CALL(hipSetDevice, e.device());
    CALL(hipGetDevice, e.or_null(&device, "device")).out("device", device);
}

ACTION(synchronize_device, 10) {
    const OnDevice on(e, e.below(2));
    CALL(hipDeviceSynchronize);
}

ACTION(reset_device, 1) {
    e.end_process();
    hipStream_t stream = e.pick(kStream);
    unsigned flags = 0;
    SETUP(hipSetDeviceFlags(hipDeviceScheduleYield));
    CALL(hipDeviceReset);
    e.tag("device:reset");
    CALL(hipGetDeviceFlags, &flags).out("flags", flags);
    e.tag("stream:reset");
    CALL(hipStreamGetFlags, stream, &flags);
    CALL(hipStreamCreate, &stream);
}

ACTION(device_handle, 10) {
    hipDevice_t device = -1;
    CALL(hipDeviceGet, e.or_null(&device, "result"), e.device()).out("device", device);
}

// The length of a buffer for a text of about `needed` bytes.
static int room(Episode& e, int needed) {
    if (e.fault("length:zero")) return 0;
    if (e.fault("length:negative")) return -1;
    if (e.fault("length:short")) return e.between(1, needed - 1);
    return e.between(needed, needed + 20);
}

ACTION(device_name, 10) {
    char name[300] = {};
    SETUP(hipDeviceGetName(name, 256, 0));
    const int length = room(e, std::strlen(name) + 1);
    std::memset(name, '-', sizeof name - 1);
    CALL(hipDeviceGetName, e.or_null(+name, "name"), length, e.device()).text("name", name);
}

ACTION(pci_address, 10) {
    char address[64] = {};
    const int length = room(e, sizeof "0000:00:00.0");
    CALL(hipDeviceGetPCIBusId, e.or_null(+address, "address"), length, e.device()).text("address", address);
}

ACTION(device_by_pci_address, 10) {
    char own[64];
    SETUP(hipDeviceGetPCIBusId(own, sizeof own, e.below(2)));
    std::string address = own;
    if (e.fault("address:absent")) {
        address = "0001:fe:1f.0";
    } else if (e.fault("address:malformed")) {
        address = e.one_of({"", "0000", "device", "0000:"});
    } else if (e.fault("address:no-function")) {
        address.resize(address.find('.'));
    } else if (e.fault("address:other-function")) {
        address.back() = '5';
    } else if (e.fault("address:no-domain")) {
        address.erase(0, address.find(':') + 1);
    } else if (e.fault("address:trailing-text")) {
        address += " and more";
    } else if (e.one_in(4)) {
        e.tag("address:short-domain");
        address.erase(0, 3);
    }
    int device = -1;
    CALL(hipDeviceGetByPCIBusId, e.or_null(&device, "result"), e.or_null(address.c_str(), "address"))
        .out("device", device);
}

ACTION(device_uuid, 10) {
    hipUUID id = {};
    if (CALL(hipDeviceGetUuid, e.or_null(&id, "result"), e.device())) e.observe_bytes("id", &id, sizeof id);
}

ACTION(total_memory, 10) {
    size_t bytes = 0;
    CALL(hipDeviceTotalMem, e.or_null(&bytes, "result"), e.device()).out("bytes", bytes);
}

ACTION(compute_capability, 10) {
    int major = 0, minor = 0;
    CALL(hipDeviceComputeCapability, e.or_null(&major, "major"), e.or_null(&minor, "minor"), e.device())
        .out("major", major)
        .out("minor", minor);
}

ACTION(device_attribute, 30) {
    const int number = e.one_in(4) ? hipDeviceAttributeAmdSpecificBegin + e.below(24) : e.below(96);
    const auto attribute = hipDeviceAttribute_t(e.or_bad(number, "attribute:unknown", 0x7654));
    const bool is_address =
        attribute == hipDeviceAttributeHdpMemFlushCntl || attribute == hipDeviceAttributeHdpRegFlushCntl;
    if (attribute == hipDeviceAttributeMemoryPoolsSupported) e.tag("attribute:pools");
    if (attribute == hipDeviceAttributeSharedMemPerMultiprocessor) e.tag("attribute:shared-per-processor");
    int value[2] = {};
    CALL(hipDeviceGetAttribute, e.or_null(+value, "value"), attribute, e.device())
        .out("value", is_address ? (value[0] | value[1]) != 0 : value[0]);
}

// The two calls that take one layout of the properties. Listings compare every field of them.
template <class Properties> static void use_layout(Episode& e, const char* get, const char* choose) {
    const auto get_properties = reinterpret_cast<hipError_t (*)(Properties*, int)>(e.exported(get));
    const auto choose_device = reinterpret_cast<hipError_t (*)(int*, const Properties*)>(e.exported(choose));
    Properties all = {}, wanted = {};
    e.call(get, get_properties, e.or_null(&all, "properties"), e.device())
        .text("name", all.name)
        .text("architecture", all.gcnArchName)
        .out("bus", all.pciBusID)
        .out("memory", all.totalGlobalMem)
        .out("revision", all.asicRevision);
    const auto near = [&](auto value) { return e.one_in(2) ? 0 : value + e.one_in(4); };
    wanted.major = near(all.major);
    wanted.totalGlobalMem = near(all.totalGlobalMem);
    wanted.multiProcessorCount = near(all.multiProcessorCount);
    wanted.warpSize = near(all.warpSize);
    int device = -1;
    e.call(choose, choose_device, e.or_null(&device, "result"), e.or_null(&wanted, "properties")).out("device", device);
}

ACTION(properties, 30) {
#if HIP_SINCE(6, 0)
    switch (e.below(3)) {
    case 0: return use_layout<hipDeviceProp_tR0600>(e, "hipGetDevicePropertiesR0600", "hipChooseDeviceR0600");
    case 1: return use_layout<hipDeviceProp_tR0000>(e, "hipGetDevicePropertiesR0000", "hipChooseDeviceR0000");
    default: return use_layout<hipDeviceProp_tR0000>(e, "hipGetDeviceProperties", "hipChooseDevice");
    }
#else
    use_layout<hipDeviceProp_t>(e, "hipGetDeviceProperties", "hipChooseDevice");
#endif
}

#if HIP_SINCE(6, 2)
ACTION(valid_devices, 10) {
    on_new_thread([&] {
        if (e.one_in(3)) {
            SETUP(hipSetDevice(e.below(2)));
            e.tag("device:chosen");
        }
        int count = e.below(3), list[3] = {};
        list[e.below(2)] = 1;
        if (count > 0) list[count - 1] = e.device();
        if (e.fault("count:negative")) count = -1;
        if (e.fault("count:too-many")) count = 3;
        if (count == 0) e.tag("count:zero");
        int device = -1;
        const Outcome outcome = CALL(hipSetValidDevices, e.or_null(+list, "list"), count);
        SETUP(hipGetDevice(&device));
        outcome.out("device", device);
    });
}
#endif

ACTION(device_flags, 10) {
    const OnDevice on(e, e.below(2));
    SETUP(hipSetDeviceFlags(kRestingFlags));
    unsigned flags = draw_device_flags(e);
    CALL(hipSetDeviceFlags, flags);
    CALL(hipGetDeviceFlags, e.or_null(&flags, "flags")).out("flags", flags);
    SETUP(hipSetDeviceFlags(kRestingFlags));
}

ACTION(cache_preferences, 10) {
    hipFuncCache_t cache = draw_cache_preference(e);
    CALL(hipDeviceSetCacheConfig, cache);
    CALL(hipDeviceGetCacheConfig, e.or_null(&cache, "preference")).out("preference", cache);
}

ACTION(bank_sizes, 10) {
    hipSharedMemConfig banks = draw_bank_size(e);
    CALL(hipDeviceSetSharedMemConfig, banks);
    CALL(hipDeviceGetSharedMemConfig, e.or_null(&banks, "banks")).out("banks", banks);
}

// By number, since HIP 5.2 lacks most of the names.
static hipLimit_t draw_limit(Episode& e) {
    if (e.fault("limit:unknown")) return hipLimit_t(e.one_of({-1, 3, 4, 0xfff, 0x1003, 0x7654}));
    const auto [name, number] = e.one_of<std::pair<const char*, int>>(
        {{"stack", 0}, {"stack", 0}, {"printf", 1}, {"heap", 2}, {"heap", 2},
         {"scratch-min", 0x1000}, {"scratch-max", 0x1001}, {"scratch", 0x1002}});
    e.tag(std::string("limit:") + name);
    return hipLimit_t(number);
}

ACTION(get_limit, 10) {
    size_t value = 0;
    const hipLimit_t limit = draw_limit(e);
    CALL(hipDeviceGetLimit, e.or_null(&value, "value"), limit).out("value", value);
}

#if HIP_SINCE(5, 3)
ACTION(set_limit, 10) {
    const OnDevice on(e, e.below(2));
    const hipLimit_t limit = draw_limit(e);
    size_t before = 0, value = e.one_of<size_t>({0, 1, 1000, 4096, 100'000, 1 << 20, 9 << 20});
    (void)hipDeviceGetLimit(&before, limit);
    (void)hipGetLastError();
    if (const Outcome outcome = CALL(hipDeviceSetLimit, limit, e.or_bad(value, "value:huge", size_t(1) << 50))) {
        SETUP(hipDeviceGetLimit(&value, limit));
        outcome.out("value", value);
        // On HIP 5 the heap's first limit is one that cannot be set.
        kLateHip5 && limit == hipLimitMallocHeapSize ? e.end_process() : SETUP(hipDeviceSetLimit(limit, before));
    }
}
#endif
