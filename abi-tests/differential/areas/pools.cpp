// Pools, and allocation in the order of a stream.
#include "pools.h"

namespace {

hipMemPool_t default_pool(Episode& e, int device) {
    hipMemPool_t pool;
    SETUP(hipDeviceGetDefaultMemPool(&pool, device));
    return pool;
}

ACTION(create_pool, 10) {
    hipMemPoolProps properties = pool_properties(e.one_of({hipMemHandleTypeNone, hipMemHandleTypePosixFileDescriptor}));
    properties.location = some_location(e);
    properties.allocType = e.or_bad(properties.allocType, "type:invalid", hipMemAllocationTypeInvalid);
    properties.handleTypes = e.or_bad(properties.handleTypes, "handle-type:windows", hipMemHandleTypeWin32);
    hipMemPool_t pool;
    if (!CALL(hipMemPoolCreate, e.or_null(&pool, "result"), e.or_null(&properties, "properties"))) {
        return;
    }
    if (properties.location.id == 0 && properties.handleTypes == hipMemHandleTypeNone) {
        e.add(kPool, pool);
    } else {
        CALL(hipMemPoolDestroy, pool);
    }
}

ACTION(destroy_pool, 10) {
    const hipMemPool_t pool = e.fault("pool:default") ? default_pool(e, 0) : e.draw(kPool);
    if (CALL(hipMemPoolDestroy, pool)) {
        e.remove(kPool, pool);
    }
}

ACTION(pools_of_device, 20) {
    const hipMemPool_t defaults[] = {default_pool(e, 0), default_pool(e, 1)};
    hipMemPool_t pool = nullptr;
    hipMemPool_t* result = e.or_null(&pool, "result");
    (e.one_in(2) ? CALL(hipDeviceGetDefaultMemPool, result, e.device()) : CALL(hipDeviceGetMemPool, result, e.device()))
        .out("is-null", pool == nullptr)
        .out("default-of", pool == defaults[0] ? 0 : pool == defaults[1] ? 1 : -1);
}

ACTION(choose_pool, 10) {
    const hipMemPool_t first = default_pool(e, 0), pool = e.draw(kPool);
    int device = e.or_bad(0, "device:other", 1);
    device = e.or_bad(e.or_bad(device, "device:absent", 99), "device:negative", -1);
    if (CALL(hipDeviceSetMemPool, device, pool)) {
        hipMemPool_t current = nullptr;
        CALL(hipDeviceGetMemPool, &current, device).out("pool", current);
        // HIP 5.2 has no default pool to go back to, but returns to it when this one is destroyed.
        if (first) {
            SETUP(hipDeviceSetMemPool(device, first));
        } else {
            SETUP(hipMemPoolDestroy(pool));
            e.remove(kPool, pool);
        }
    }
}

hipMemPoolAttr some_attribute(Episode& e) {
    static const char* const names[] = {"follow-events", "opportunistic", "add-dependencies", "threshold",
                                        "reserved",      "most-reserved", "used",             "most-used"};
    if (e.fault("attribute:unknown")) {
        return hipMemPoolAttr(e.one_of({0, 9, 1000}));
    }
    const size_t index = e.below(std::size(names));
    e.tag(std::string("attribute:") + names[index]);
    return hipMemPoolAttr(index + 1);
}

ACTION(pool_attribute, 25) {
    const hipMemPool_t pool = e.draw(kPool);
    uint64_t value = 0x5555555555555555;
    CALL(hipMemPoolGetAttribute, pool, some_attribute(e), e.or_null(&value, "result")).out("value", value);
}

ACTION(set_pool_attribute, 20) {
    const hipMemPool_t pool = e.draw(kPool);
    const hipMemPoolAttr attribute = some_attribute(e);
    uint64_t value = e.one_of<uint64_t>({0, 0, 1, 5, 1 << 20, UINT64_MAX});
    e.tag(value == 0 ? "value:zero" : value == 1 ? "value:one" : "value:large");
    if (CALL(hipMemPoolSetAttribute, pool, attribute, e.or_null(&value, "value"))) {
        value = 0;
        e.tag("attribute:just-set");
        CALL(hipMemPoolGetAttribute, pool, attribute, &value).out("value", value);
    }
}

ACTION(trim_pool, 10) { CALL(hipMemPoolTrimTo, e.draw(kPool), e.one_of<size_t>({0, 4096, SIZE_MAX})); }

ACTION(set_pool_access, 15) {
    const hipMemPool_t pool = e.draw(kPool);
    hipMemAccessDesc grants[3];
    size_t count = e.between(1, 2);
    for (hipMemAccessDesc& grant : grants) {
        grant = {{hipMemLocationTypeDevice, int(e.below(2))}, hipMemAccessFlagsProtReadWrite};
    }
    grants[0].location = some_location(e);
    grants[0].flags = e.choice("access", {hipMemAccessFlagsProtRead, hipMemAccessFlagsProtReadWrite});
    grants[0].flags = e.or_bad(grants[0].flags, "access:none", hipMemAccessFlagsProtNone);
    count = e.or_bad(e.or_bad(count, "count:zero", 0), "count:more-than-devices", 3);
    CALL(hipMemPoolSetAccess, pool, e.or_null(grants, "list"), count);
}

ACTION(pool_access, 15) {
    const hipMemPool_t pool = e.draw(kPool);
    hipMemLocation location = some_location(e);
    auto flags = hipMemAccessFlags(77);
    CALL(hipMemPoolGetAccess, e.or_null(&flags, "result"), pool, e.or_null(&location, "location")).out("flags", flags);
}

void free_in_stream(Episode& e, void* own) {
    const hipStream_t stream = e.stream();
    char* memory = e.or_bad(static_cast<char*>(own), "ptr:interior", static_cast<char*>(own) + 1);
    memory = e.fault("ptr:pageable") ? e.buffer(kPageable).base : or_bad_pointer(e, memory, "ptr");
    if (!CALL(hipFreeAsync, memory, stream) || memory != own) {
        SETUP(hipFree(own));
    }
    e.settle();
}

ACTION(allocate_in_stream, 25) {
    const bool from_pool = e.one_in(2);
    const hipStream_t stream = e.stream();
    const hipMemPool_t pool = from_pool ? e.draw(kPool) : nullptr;
    const size_t size = allocation_size(e);
    void* memory = &memory;
    void** result = e.or_null(&memory, "result");
    using FromPool = hipError_t(void**, size_t, hipMemPool_t, hipStream_t);
    using Plain = hipError_t(void**, size_t, hipStream_t);
    const Outcome outcome = from_pool ? CALL_SYMBOL("hipMallocFromPoolAsync", FromPool, result, size, pool, stream)
                                      : CALL_SYMBOL("hipMallocAsync", Plain, result, size, stream);
    if (!outcome.out("is-null", memory == nullptr) || !memory) {
        return;
    }
    e.settle();
    if (size > 1 && e.one_in(2)) {
        e.tag("ptr:pooled");
        free_in_stream(e, memory);
    } else {
        e.adopt(memory, size, kOtherDevice, [memory] { (void)hipFree(memory); });
    }
}

ACTION(free_other_memory_in_stream, 5) {
    void* memory;
    const bool is_pinned = e.one_in(2);
    SETUP(is_pinned ? hipHostMalloc(&memory, 256, 0) : hipMalloc(&memory, 256));
    e.tag(is_pinned ? "ptr:pinned" : "ptr:device");
    free_in_stream(e, memory);
}

} // namespace
