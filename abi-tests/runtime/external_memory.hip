// Memory as dma-bufs. Those that are imported here are the runtime's own exports.
#include "virtual_memory.h"

namespace vmm::external_memory {

static hipExternalMemoryHandleDesc described(int descriptor, size_t size) {
    hipExternalMemoryHandleDesc description = {};
    description.type = hipExternalMemoryHandleTypeOpaqueFd;
    description.handle.fd = descriptor;
    description.size = size;
    return description;
}

static hipExternalMemory_t import(int descriptor, size_t size = kPiece) {
    const hipExternalMemoryHandleDesc description = described(descriptor, size);
    hipExternalMemory_t memory = nullptr;
    HIP(hipImportExternalMemory(&memory, &description));
    return memory;
}

static hipError_t get_buffer(char** address, hipExternalMemory_t memory, size_t offset, size_t size, unsigned flags = 0) {
    hipExternalMemoryBufferDesc part = {};
    part.offset = offset;
    part.size = size;
    part.flags = flags;
    return hipExternalMemoryGetMappedBuffer(reinterpret_cast<void**>(address), memory, &part);
}

static char* buffer(hipExternalMemory_t memory, size_t offset, size_t size) {
    char* address = nullptr;
    HIP(get_buffer(&address, memory, offset, size));
    return address;
}

CASE(buffers_show_the_exported_memory, since_6_0, sample) {
    char* original = reserve(kPiece);
    const Handle handle = create(kPiece);
    HIP(hipMemMap(original, kPiece, 0, handle, 0));
    HIP(grant(original, kPiece));
    const std::vector<uint8_t> bytes = random_below<uint8_t>(kPiece, 256);
    HIP(hipMemcpy(original, bytes.data(), kPiece, hipMemcpyHostToDevice));
    const hipExternalMemory_t memory = import(exported_descriptor(handle));
    char *whole = buffer(memory, 0, kPiece), *part = buffer(memory, 4096, 64);
    CHECK_SAME(bytes_at(whole, kPiece), bytes);
    store(part, 33);
    CHECK_EQ(word_at(original + 4096), 33);
    HIP(hipDestroyExternalMemory(memory));
}

CASE(memory_lasts_until_the_last_buffer_is_freed, since_6_0) {
    const size_t size = 256 * MiB, slack = 32 * MiB;
    check_that_kernels_run();
    const size_t before = free_bytes();
    const Handle handle = create(size);
    const int descriptor = exported_descriptor(handle);
    const hipExternalMemory_t memory = import(descriptor, size);
    CHECK_EQ(close(descriptor), 0);
    HIP(hipMemRelease(handle));
    char *first = buffer(memory, 0, 512), *second = buffer(memory, 256, 256);
    store(first + 256, 6);
    HIP(hipDestroyExternalMemory(memory));
    HIP(hipFree(first));
    CHECK_CODE(hipFree(first), hipErrorInvalidValue);
    CHECK_EQ(word_at(second), 6);
    HIP(hipFree(second));
    CHECK_CODE(hipMemset(second, 0, 4), hipErrorInvalidValue);
    CHECK(free_bytes() > before - slack);
}

CASE(memory_of_no_size, abi) {
    hipExternalMemory_t memory = nullptr;
    const hipExternalMemoryHandleDesc description = described(open("/dev/null", O_RDONLY), 0);
    CHECK_CODE(hipImportExternalMemory(&memory, &description), kHip52 ? hipErrorOutOfMemory : hipErrorInvalidValue);
}

CASE(not_gpu_memory, abi) {
    hipExternalMemory_t memory = nullptr;
    const hipExternalMemoryHandleDesc description = described(open("/dev/null", O_RDONLY), kPiece);
    CHECK_CODE(hipImportExternalMemory(&memory, &description), hipErrorOutOfMemory);
    CHECK_CODE(hipDestroyExternalMemory(nullptr), hipErrorInvalidValue);
}

CASE(bad_arguments, since_6_0) {
    const hipExternalMemoryHandleDesc good = described(exported_descriptor(create(kPiece)), kPiece);
    hipExternalMemoryHandleDesc empty = good, flagged = good, untyped = good;
    empty.size = 0;
    flagged.flags = 2;
    untyped.type = hipExternalMemoryHandleType(0);
    hipExternalMemory_t memory = nullptr;
    for (const hipExternalMemoryHandleDesc& bad : {empty, flagged, untyped}) {
        CHECK_CODE(hipImportExternalMemory(&memory, &bad), hipErrorInvalidValue);
    }
    CHECK_CODE(hipImportExternalMemory(nullptr, &good), hipErrorInvalidValue);
    CHECK_CODE(hipImportExternalMemory(&memory, nullptr), hipErrorInvalidValue);
    HIP(hipImportExternalMemory(&memory, &good));
    char* address = nullptr;
    CHECK_CODE(get_buffer(nullptr, memory, 0, kPiece), hipErrorInvalidValue);
    CHECK_CODE(get_buffer(&address, nullptr, 0, kPiece), hipErrorInvalidValue);
    CHECK_CODE(get_buffer(&address, memory, 0, kPiece, 1), hipErrorInvalidValue);
    CHECK_CODE(get_buffer(&address, memory, 1, kPiece), hipErrorInvalidValue);
}

CASE(misuse, since_6_0) {
    const hipExternalMemoryHandleDesc too_large = described(exported_descriptor(create(kPiece)), 2 * kPiece);
    hipExternalMemory_t memory = nullptr;
    CHECK_CODE(hipImportExternalMemory(&memory, &too_large), hipErrorInvalidValue);
    memory = import(too_large.handle.fd);
    char* address = nullptr;
    CHECK_CODE(get_buffer(&address, memory, 8, SIZE_MAX), hipErrorInvalidValue);
    HIP(hipDestroyExternalMemory(memory));
    CHECK_CODE(get_buffer(&address, memory, 0, 8), hipErrorInvalidValue);
    CHECK_CODE(hipDestroyExternalMemory(memory), hipErrorInvalidValue);
}

#if HIP_VERSION_MAJOR >= 7
static hipError_t export_range(int* descriptor, void* address, size_t size, unsigned long long flags = 0) {
    return hipMemGetHandleForAddressRange(descriptor, address, size, hipMemRangeHandleTypeDmaBufFd, flags);
}

CASE(ranges_are_exported, since_7_0) {
    const size_t size = 4 * MiB;
    const DeviceArray<char> ordinary(size);
    char* mapped = reserve(size);
    back(mapped, size);
    unsigned value = 0;
    for (char* address : {ordinary.get(), mapped}) {
        int descriptor = -1;
        HIP(export_range(&descriptor, address, size));
        store(address + size - 4, ++value);
        CHECK_EQ(word_at(buffer(import(descriptor, size), 0, size) + size - 4), value);
    }
}

// ROCr keeps its record of an import, and finds that first for an address behind the import's start.
CASE(memory_where_an_import_was, since_7_0) {
    const size_t size = 16 * MiB;
    const DeviceArray<char> original(size);
    int descriptor = -1;
    HIP(export_range(&descriptor, original, size));
    for (bool is_pooled : {false, true}) {
        std::vector<hipExternalMemory_t> imports(4);
        std::vector<char*> starts;
        for (hipExternalMemory_t& memory : imports) {
            memory = import(descriptor, size);
            starts.push_back(buffer(memory, 0, size));
            HIP(hipFree(starts.back()));
        }
        for (hipExternalMemory_t memory : imports) {
            HIP(hipDestroyExternalMemory(memory));
        }
        char* later = nullptr;
        HIP(is_pooled ? hipMallocAsync(&later, 2 * size, nullptr) : hipMalloc(&later, 2 * size));
        if (std::none_of(starts.begin(), starts.end(), [&](char* start) { return later < start && start < later + 2 * size; })) {
            skip("the allocation went elsewhere");
        }
        for (size_t offset = 0; offset < 2 * size; offset += 2 * MiB) {
            int part = -1, coherence = -1;
            HIP(export_range(&part, later + offset, kPiece));
            CHECK_EQ(close(part), 0);
            HIP(hipMemRangeGetAttribute(&coherence, sizeof coherence, hipMemRangeAttributeCoherencyMode, later + offset, kPiece));
            CHECK_EQ(coherence, hipMemRangeCoherencyModeCoarseGrain);
        }
    }
}

CASE(bad_ranges, since_7_0) {
    const DeviceArray<char> ordinary(4 * MiB);
    const Pinned<char> pinned(kPiece);
    char* range = reserve(2 * kPiece);
    back(range, kPiece);
    int descriptor = -1;
    CHECK_CODE(export_range(&descriptor, ordinary, 0), hipErrorInvalidValue);
    CHECK_CODE(export_range(&descriptor, ordinary, 8 * MiB), hipErrorInvalidValue);
    CHECK_CODE(export_range(&descriptor, ordinary, kPiece, 1), hipErrorInvalidValue);
    CHECK_CODE(hipMemGetHandleForAddressRange(&descriptor, ordinary, kPiece, hipMemRangeHandleTypeMax, 0), hipErrorInvalidValue);
    for (char* address : {pinned.get(), range + 4096, range + kPiece}) {
        CHECK_CODE(export_range(&descriptor, address, 4096), hipErrorInvalidValue);
    }
    CHECK_EQ(descriptor, -1);
}

CASE(export_of_two_mappings_or_to_null, since_7_0) {
    char* range = reserve(2 * kPiece);
    back(range, kPiece);
    back(range + kPiece, kPiece);
    int descriptor = -1;
    CHECK_CODE(export_range(&descriptor, range, 2 * kPiece), hipErrorInvalidValue);
    CHECK_CODE(export_range(nullptr, range, kPiece), hipErrorInvalidValue);
}
#endif

} // namespace vmm::external_memory
