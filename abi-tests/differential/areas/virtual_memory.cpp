// Reserved addresses, physical memory, mappings and dma-bufs.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "memory.h"

namespace {

using Handle = hipMemGenericAllocationHandle_t;

constexpr size_t kGranule = 4096, kPiece = 2 * kGranule;

// HIP 5 has the calls but reserves and maps nothing, so there they get made-up addresses. 5.2 also gets
// made-up handles, and 5.7 ones that cannot be exported.
constexpr bool kCanMap = HIP_SINCE(6, 0), kCanCreate = HIP_SINCE(5, 3);

// There a call also ends the comparison of its episode, so it is drawn less often.
constexpr unsigned weight(unsigned usual) { return kCanMap ? usual : usual / (kCanCreate ? 3 : 10) + 2; }

hipMemAllocationProp properties_of(int device, hipMemAllocationHandleType shared_as) {
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, device};
    properties.requestedHandleType = shared_as;
    return properties;
}

hipMemAllocationProp some_properties(Episode& e) {
    hipMemAllocationProp properties = properties_of(0, e.one_of({hipMemHandleTypeNone, kDescriptor}));
    if (properties.requestedHandleType == kDescriptor) {
        e.tag("handle-type:descriptor");
    }
    properties.location = some_location(e);
    properties.type = e.or_bad(properties.type, "type:invalid", hipMemAllocationTypeInvalid);
    properties.requestedHandleType = e.or_bad(properties.requestedHandleType, "handle-type:windows", hipMemHandleTypeWin32);
#if HIP_SINCE(7, 1)
    if (properties.type == hipMemAllocationTypePinned && e.one_in(6)) {
        e.tag("type:uncached"), properties.type = hipMemAllocationTypeUncached;
    }
    if (properties.location.type == hipMemLocationTypeDevice && properties.location.id == 0 && e.one_in(6)) {
        e.tag("location:host"), properties.location.type = hipMemLocationTypeHost;
    }
#endif
    return properties;
}

Handle new_memory(Episode& e, hipMemAllocationHandleType shared_as) {
    const hipMemAllocationProp properties = properties_of(0, kCanMap ? shared_as : hipMemHandleTypeNone);
    Handle handle = reinterpret_cast<Handle>(kGranule);
    if (kCanCreate) {
        SETUP(hipMemCreate(&handle, kPiece, &properties, 0));
    }
    return handle;
}

hipError_t release(Handle handle) { return kCanCreate ? hipMemRelease(handle) : hipSuccess; }

// kPiece bytes of device 0, for export where there is any.
const Kind<Handle> kPhysical{"handle", [](Episode& e) { return new_memory(e, kDescriptor); }, release};

char* reserve(Episode& e, size_t size) {
    void* range = reinterpret_cast<void*>(size_t(1) << 40);
    if (kCanMap) {
        SETUP(hipMemAddressReserve(&range, size, 0, nullptr, 0));
    }
    return static_cast<char*>(range);
}

// Two pieces of addresses, of which the first is mapped. All is undone at the episode's end.
struct Mapping {
    char* start;
    Handle handle;
    bool is_mapped = kCanMap;
};

std::shared_ptr<Mapping> new_mapping(Episode& e, bool is_accessible) {
    const auto mapping = std::make_shared<Mapping>(Mapping{reserve(e, 2 * kPiece), new_memory(e, kDescriptor)});
    if (!kCanMap) {
        e.defer([mapping] { (void)release(mapping->handle); });
        return mapping;
    }
    SETUP(hipMemMap(mapping->start, kPiece, 0, mapping->handle, 0));
    e.defer([mapping] {
        if (mapping->is_mapped) {
            (void)hipMemUnmap(mapping->start, kPiece);
        }
        (void)hipMemRelease(mapping->handle);
        (void)hipMemAddressFree(mapping->start, 2 * kPiece);
    });
    if (is_accessible) {
        const hipMemAccessDesc grant{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
        SETUP(hipMemSetAccess(mapping->start, kPiece, &grant, 1));
    }
    return mapping;
}

// `good`, or an address that has nothing mapped.
char* or_not_mapped(Episode& e, const Mapping& mapping, char* good) {
    good = e.or_bad(good, "ptr:only-reserved", mapping.start + kPiece);
    return e.fault("ptr:allocated") ? e.buffer(kDevice).base : e.or_null(good, "ptr");
}

size_t some_granules(Episode& e) {
    size_t size = e.or_bad(kGranule * e.between(1, 600), "size:zero", 0);
    size = e.or_bad(size, "size:odd", kGranule + 1);
    size = e.or_bad(size, "size:half-granule", kGranule / 2);
    return e.or_bad(size, "size:huge", kHugeSize);
}

unsigned long long no_flags(Episode& e) { return e.choice<unsigned long long>("flags", {0}); }

ACTION(granularity, weight(10)) {
    const hipMemAllocationProp properties = some_properties(e);
    const auto option = e.choice("option", {hipMemAllocationGranularityMinimum, hipMemAllocationGranularityRecommended});
    size_t size = 0;
    CALL(hipMemGetAllocationGranularity, e.or_null(&size, "result"), e.or_null(&properties, "properties"), option)
        .out("size", size);
}

ACTION(reserve_addresses, weight(10)) {
    const size_t size = some_granules(e);
    const size_t alignment = e.or_bad(e.one_of<size_t>({0, 1, kGranule, 1 << 21}), "alignment:odd", 3 * kGranule);
    if (alignment > kGranule) {
        e.tag("alignment:large");
    }
    void* range = nullptr;
    if (CALL(hipMemAddressReserve, e.or_null(&range, "result"), size, alignment, nullptr, no_flags(e))
            .out("is-null", range == nullptr) && range) {
        kCanMap ? (void)CALL(hipMemAddressFree, range, size) : SETUP(hipMemAddressFree(range, size));
    }
}

ACTION(free_addresses, weight(10)) {
    char* const range = reserve(e, kPiece);
    char* start = e.or_bad(range, "ptr:interior", range + kGranule);
    start = e.fault("ptr:allocated") ? e.buffer(kDevice).base : e.or_null(start, "ptr");
    const size_t size = e.or_bad(e.or_bad(kPiece, "size:zero", 0), "size:partial", kGranule);
    if (!CALL(hipMemAddressFree, start, size) && kCanMap) {
        SETUP(hipMemAddressFree(range, kPiece));
    }
}

void compare_properties(Episode& e, Handle handle) {
    hipMemAllocationProp found;
    std::memset(&found, 0x55, sizeof found);
    CALL(hipMemGetAllocationPropertiesFromHandle, e.or_null(&found, "result"), handle)
        .out("type", found.type)
        .out("handle-type", found.requestedHandleType)
        .out("location-type", found.location.type)
        .out("location", found.location.id);
}

ACTION(create_physical_memory, weight(15)) {
    const hipMemAllocationProp properties = some_properties(e);
    Handle handle;
    if (CALL(hipMemCreate, e.or_null(&handle, "result"), some_granules(e), e.or_null(&properties, "properties"), no_flags(e))) {
        compare_properties(e, handle);
        CALL(hipMemRelease, handle);
    }
}

ACTION(properties_of_handle, weight(5)) { compare_properties(e, e.draw(kPhysical)); }

ACTION(release_physical_memory, weight(10)) {
    const Handle handle = e.draw(kPhysical);
    if (CALL(hipMemRelease, handle)) {
        e.remove(kPhysical, handle);
    }
}

ACTION(map, weight(15)) {
    const auto mapping = new_mapping(e, true);
    char* start = e.or_bad(mapping->start + kPiece, "ptr:mapped-already", mapping->start);
    start = e.or_bad(start, "ptr:misaligned", mapping->start + kPiece + 1);
    start = e.fault("ptr:allocated") ? e.buffer(kDevice).base : e.or_null(start, "ptr");
    const size_t size = e.or_bad(e.or_bad(kPiece, "size:zero", 0), "size:past-end", 2 * kPiece);
    const size_t offset = e.or_bad<size_t>(0, "offset:given", kGranule);
    if (CALL(hipMemMap, start, size, offset, e.draw(kPhysical), no_flags(e))) {
        CALL(hipMemUnmap, start, size);
    }
}

ACTION(unmap, weight(10)) {
    const auto mapping = new_mapping(e, e.one_in(2));
    char* start = or_not_mapped(e, *mapping, e.or_bad(mapping->start, "ptr:interior", mapping->start + kGranule));
    const size_t size = e.or_bad(e.or_bad(kPiece, "size:zero", 0), "size:partial", kGranule);
    mapping->is_mapped &= !CALL(hipMemUnmap, start, size);
}

// Its mapping goes on to serve the actions of all areas.
ACTION(use_mapping, weight(8)) {
    if (!kCanMap) {
        e.skip();
    }
    const auto mapping = new_mapping(e, true);
    e.adopt(mapping->start, kPiece, kOtherDevice, [] {});
    e.state<MappedBuffers>().bases.insert(mapping->start);
    CALL(hipMemset, mapping->start + e.below(100), int(e.below(256)), kGranule).wrote(mapping->start);
}

void compare_access(Episode& e, const Mapping& mapping) {
    const hipMemLocation location = some_location(e);
    char* const address = start_or_inside(e, {mapping.start, kPiece, kOtherDevice}, "ptr");
    unsigned long long found = 77;
    CALL(hipMemGetAccess, e.or_null(&found, "result"), e.or_null(&location, "location"), or_not_mapped(e, mapping, address))
        .out("access", found);
}

ACTION(set_and_get_access, weight(20)) {
    const auto mapping = new_mapping(e, e.one_in(2));
    const auto flags = e.choice("access", {hipMemAccessFlagsProtNone, hipMemAccessFlagsProtRead, hipMemAccessFlagsProtReadWrite});
    const hipMemAccessDesc grant{some_location(e), flags};
    const size_t size = e.or_bad(e.or_bad(kPiece, "size:zero", 0), "size:partial", kGranule);
    CALL(hipMemSetAccess, or_not_mapped(e, *mapping, mapping->start), size, e.or_null(&grant, "list"),
         e.or_bad<size_t>(1, "count:zero", 0));
    compare_access(e, *mapping);
}

ACTION(get_access, weight(5)) { compare_access(e, *new_mapping(e, e.one_in(2))); }

ACTION(retain_handle, weight(10)) {
    const auto mapping = new_mapping(e, true);
    char* const address = start_or_inside(e, {mapping->start, kPiece, kOtherDevice}, "ptr");
    // It is not released, since AMD's library counts no reference before HIP 7.
    Handle found = nullptr;
    CALL(hipMemRetainAllocationHandle, e.or_null(&found, "result"), or_not_mapped(e, *mapping, address))
        .out("is-the-mapped-one", found == mapping->handle);
}

ACTION(map_arrays, 5) {
    hipArrayMapInfo mapping{};
    CALL(hipMemMapArrayAsync, e.or_null(&mapping, "list"), e.or_bad(1u, "count:zero", 0), e.stream());
}

// A descriptor that is closed at the episode's end.
int closed_later(Episode& e, int descriptor) {
    e.defer([descriptor] { close(descriptor); });
    return descriptor;
}

// For HIP 5.7, which exports nothing itself.
hipError_t export_by_rocr(Episode& e, int* descriptor) {
    using Export = int(const void* address, size_t size, int* descriptor, uint64_t* offset);
    static void* const rocr = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const auto call = reinterpret_cast<Export*>(dlsym(rocr, "hsa_amd_portable_export_dmabuf"));
    // ROCr shares its buffers among smaller allocations.
    const size_t size = 2 << 20;
    void* memory;
    SETUP(hipMalloc(&memory, size));
    e.defer([memory] { (void)hipFree(memory); });
    uint64_t offset;
    return call && call(memory, size, descriptor, &offset) == 0 ? hipSuccess : hipErrorNotSupported;
}

// A dma-buf of kPiece bytes or more, or "descriptor:other-file".
int some_descriptor(Episode& e) {
    if (!kCanCreate || e.fault("descriptor:other-file")) {
        return closed_later(e, open("/dev/null", O_RDONLY));
    }
    int descriptor;
    SETUP(kCanMap ? hipMemExportToShareableHandle(&descriptor, e.pick(kPhysical), kDescriptor, 0)
                  : export_by_rocr(e, &descriptor));
    return closed_later(e, descriptor);
}

ACTION(export_physical_memory, weight(10)) {
    const bool is_private = e.fault("handle:not-for-export");
    const Handle handle = is_private ? new_memory(e, hipMemHandleTypeNone) : e.draw(kPhysical);
    int descriptor = -1;
    CALL(hipMemExportToShareableHandle, e.or_null(&descriptor, "result"), handle, descriptor_type(e), no_flags(e))
        .out("is-open", close(descriptor) == 0);
    if (is_private) {
        SETUP(release(handle));
    }
}

ACTION(import_physical_memory, weight(10)) {
    int descriptor = some_descriptor(e);
    void* const given = HIP_SINCE(7, 1) ? reinterpret_cast<void*>(intptr_t(descriptor)) : &descriptor;
    Handle handle;
    if (CALL(hipMemImportFromShareableHandle, e.or_null(&handle, "result"), e.or_null(given, "descriptor"), descriptor_type(e))) {
        compare_properties(e, handle);
        CALL(hipMemRelease, handle);
    }
}

#if HIP_SINCE(7, 0)
ACTION(export_range, 10) {
    const Buffer buffer = e.buffer(e.one_in(3) ? kAnyMemory : kDevice, "ptr");
    size_t size = e.or_bad(e.one_of({buffer.size, kGranule}), "size:zero", 0);
    size = e.or_bad(size, "size:past-end", buffer.size + (4 << 20));
    int descriptor = -1;
    CALL(hipMemGetHandleForAddressRange, e.or_null(&descriptor, "result"), or_bad_pointer(e, buffer.base, "ptr"), size,
         e.choice("type", {hipMemRangeHandleTypeDmaBufFd}), no_flags(e))
        .out("is-open", close(descriptor) == 0);
}
#endif

ACTION(external_memory, 20) {
    hipExternalMemoryHandleDesc description{};
    description.handle.fd = e.or_bad(some_descriptor(e), "descriptor:negative", -1);
    description.type = e.choice("type", {hipExternalMemoryHandleTypeOpaqueFd});
    description.type = e.or_bad(description.type, "type:windows", hipExternalMemoryHandleTypeOpaqueWin32);
    description.size = e.or_bad(kPiece, "size:zero", 0);
    description.flags = e.choice<unsigned>("flags", {0, 1});
    hipExternalMemory_t memory = nullptr;
    if (!CALL(hipImportExternalMemory, e.or_null(&memory, "result"), e.or_null(&description, "description"))) {
        memory = nullptr;
    }
    const auto handle = [&] {
        return memory ? e.or_null(memory, "memory") : (e.tag("memory:null"), nullptr);
    };

    hipExternalMemoryBufferDesc part{};
    part.offset = e.one_of<size_t>({0, 256, kGranule});
    part.size = e.or_bad<size_t>(256, "size:past-end", kHugeSize);
    part.flags = e.choice<unsigned>("flags", {0});
    void* buffer = nullptr;
    if (CALL(hipExternalMemoryGetMappedBuffer, e.or_null(&buffer, "result"), handle(), e.or_null(&part, "description"))) {
        char bytes[256];
        SETUP(hipMemset(buffer, int(e.below(256)), sizeof bytes));
        SETUP(hipMemcpy(bytes, buffer, sizeof bytes, hipMemcpyDeviceToHost));
        e.observe_bytes("bytes", bytes, sizeof bytes);
        CALL(hipFree, buffer);
    }
    if (!CALL(hipDestroyExternalMemory, handle()) && memory) {
        SETUP(hipDestroyExternalMemory(memory));
    }
}

} // namespace
