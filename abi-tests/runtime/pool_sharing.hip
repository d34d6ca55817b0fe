// Pools that other GPUs and other processes use.
#include <fcntl.h>
#include <unistd.h>

#include "pools.h"

namespace pools::sharing {

constexpr hipMemAccessFlags kNone = hipMemAccessFlagsProtNone, kReadWrite = hipMemAccessFlagsProtReadWrite;

inline hipMemAccessFlags access_of(hipMemPool_t pool, int device) {
    hipMemAccessFlags flags = hipMemAccessFlagsProtRead;
    hipMemLocation location = gpu(device);
    HIP(hipMemPoolGetAccess(&flags, pool, &location));
    return flags;
}

inline hipError_t set_access(hipMemPool_t pool, int device, hipMemAccessFlags flags) {
    const hipMemAccessDesc access = {gpu(device), flags};
    return hipMemPoolSetAccess(pool, &access, 1);
}

CASE(access_covers_old_and_new_memory) {
    both_ways_on_two_gpus([] {
        const Stream own;
        const Stamps stamps;
        const Pool pool;
        CHECK_EQ(access_of(pool, 0), kReadWrite);
        CHECK_EQ(access_of(pool, 1), kNone);
        unsigned* earlier = pool.allocate(MiB, own);
        HIP(set_access(pool, 1, kReadWrite));
        CHECK_EQ(access_of(pool, 1), kReadWrite);
        CHECK_EQ(current_device(), 0);
        unsigned* later = pool.allocate(kBig, own);
        stamps.write(own, earlier, MiB, 1);
        HIP(hipStreamSynchronize(own));

        HIP(hipSetDevice(1));
        const Stream peer;
        stamps.expect(peer, earlier, MiB, 1);
        stamps.write(peer, later, kBig, 2);
        HIP(hipFreeAsync(earlier, peer));
        HIP(hipStreamSynchronize(peer));

        HIP(hipSetDevice(0));
        stamps.expect(own, later, kBig, 2);
        HIP(hipFreeAsync(later, own));
        stamps.check(2);
        CHECK_EQ(pool.used(), 0);
    });
}

CASE(access_cannot_be_withdrawn) {
    both_ways_on_two_gpus([] {
        const Pool pool;
        HIP(set_access(pool, 1, kReadWrite));
        CHECK_CODE(set_access(pool, 1, kNone), hipErrorInvalidDevice);
        CHECK_EQ(access_of(pool, 1), kReadWrite);
        check_that_it_serves(pool);
    });
}

CASE(bad_access) {
    const Pool pool;
    hipMemAccessFlags flags;
    hipMemAccessDesc nowhere = {{hipMemLocationTypeInvalid, 0}, kReadWrite};
    hipMemLocation own = gpu(0), missing = gpu(99);
    CHECK_INVALID(hipMemPoolGetAccess(nullptr, pool, &own));
    CHECK_INVALID(hipMemPoolGetAccess(&flags, nullptr, &own));
    CHECK_INVALID(hipMemPoolGetAccess(&flags, pool, nullptr));
    CHECK_INVALID(hipMemPoolGetAccess(&flags, pool, &missing));
    CHECK_INVALID(hipMemPoolGetAccess(&flags, pool, &nowhere.location));
    CHECK_INVALID(set_access(nullptr, 0, kReadWrite));
    CHECK_INVALID(hipMemPoolSetAccess(pool, nullptr, 1));
    CHECK_INVALID(hipMemPoolSetAccess(pool, &nowhere, 1));
    CHECK_CODE(set_access(pool, 99, kReadWrite), kHip57 ? hipErrorInvalidValue : hipErrorInvalidDevice);
    CHECK_CODE(set_access(pool, 0, kNone), hipErrorInvalidDevice);
    CHECK_EQ(access_of(pool, 0), kReadWrite);
}

CASE(stream_chooses_the_device) {
    both_ways_on_two_gpus([] {
        const Stream on_first;
        HIP(hipSetDevice(1));
        void *here = allocate(2 * MiB, nullptr), *there = allocate(MiB, on_first);
        CHECK_EQ(default_pool(0).used(), MiB);
        CHECK_EQ(default_pool(1).used(), 2 * MiB);
        hipPointerAttribute_t attributes;
        HIP(hipPointerGetAttributes(&attributes, there));
        CHECK_EQ(attributes.device, 0);
        HIP(hipFreeAsync(there, on_first));
        HIP(hipFreeAsync(here, nullptr));
        HIP(hipStreamSynchronize(on_first));
        CHECK_CODE(hipDeviceSetMemPool(1, default_pool(0)), hipErrorInvalidDevice);
        CHECK_EQ(current_device(), 1);
    });
}

CASE(free_on_another_gpu_is_pending_too) {
    both_ways_on_two_gpus([] {
        const Stream own(hipStreamNonBlocking);
        const Pool pool;
        void* first = pool.allocate(kBig, own);
        HIP(hipStreamSynchronize(own));
        HIP(hipSetDevice(1));
        const Stream peer(hipStreamNonBlocking);
        Gate gate(peer);
        HIP(hipFreeAsync(first, peer));
        HIP(hipStreamSynchronize(own));
        void* second = pool.allocate(kBig, own);
        CHECK(!overlap(first, kBig, second, kBig));
        gate.open();
        HIP(hipFreeAsync(second, own));
    });
}

constexpr hipMemAllocationHandleType kDescriptor = hipMemHandleTypePosixFileDescriptor;

inline int export_pool(hipMemPool_t pool) {
    int descriptor[2] = {-1, -1};
    HIP(hipMemPoolExportToShareableHandle(descriptor, pool, kDescriptor, 0));
    CHECK_EQ(descriptor[1], -1);
    return descriptor[0];
}

inline hipError_t import_pool(hipMemPool_t* pool, intptr_t descriptor, unsigned flags = 0) {
    return hipMemPoolImportFromShareableHandle(pool, reinterpret_cast<void*>(descriptor), kDescriptor, flags);
}

// Two share a block, so one is not at its start. The last is taken after the pool was exported.
constexpr size_t kShared[] = {4 * KiB, 12 * KiB, 40 * MiB};

CHILD(import_and_answer) {
    const Stream stream;
    const Stamps stamps;
    const std::string exports = read_file(std::getenv("TEST_EXPORTS"));
    hipMemPool_t pool;
    HIP(import_pool(&pool, setting_or("TEST_POOL", -1)));
    for (unsigned i = 0; i < std::size(kShared); ++i) {
        hipMemPoolPtrExportData data;
        exports.copy(reinterpret_cast<char*>(&data), sizeof data, i * sizeof data);
        unsigned* memory = nullptr;
        HIP(hipMemPoolImportPointer(reinterpret_cast<void**>(&memory), pool, &data));
        stamps.expect(stream, memory, kShared[i], 10 + i);
        stamps.write(stream, memory, kShared[i], 20 + i);
        HIP(i % 2 ? hipFreeAsync(memory, stream) : (HIP(hipStreamSynchronize(stream)), hipFree(memory)));
    }
    stamps.check(std::size(kShared));
    HIP(hipMemPoolDestroy(pool));
}

CASE(another_process_reads_and_writes, since_6_4, sample) {
    const Stream stream;
    const Stamps stamps;
    const Pool pool(properties(0, kDescriptor));
    std::vector<unsigned*> shared = {pool.allocate(kShared[0], stream), pool.allocate(kShared[1], stream)};
    const int descriptor = export_pool(pool);
    shared.push_back(pool.allocate(kShared[2], stream));
    std::string exports;
    for (unsigned i = 0; i < shared.size(); ++i) {
        stamps.write(stream, shared[i], kShared[i], 10 + i);
        hipMemPoolPtrExportData data;
        HIP(hipMemPoolExportPointer(&data, shared[i]));
        exports.append(reinterpret_cast<char*>(&data), sizeof data);
    }
    HIP(hipStreamSynchronize(stream));

    // The child inherits a copy. The descriptor itself is the program's to close.
    const int inherited = dup(descriptor);
    CHECK_EQ(close(descriptor), 0);
    const TemporaryFolder folder;
    CHECK_EXIT(run_child("pool_sharing.import_and_answer",
                         {format("TEST_POOL=%d", inherited), "TEST_EXPORTS=" + folder.write("exports", exports)}),
               0);
    for (unsigned i = 0; i < shared.size(); ++i) {
        stamps.expect(stream, shared[i], kShared[i], 20 + i);
        HIP(hipFreeAsync(shared[i], stream));
    }
    stamps.check(shared.size());
}

CASE(imported_pool_does_not_allocate, since_6_4) {
    const Pool pool(properties(0, kDescriptor));
    hipMemPool_t imported;
    void* memory;
    HIP(import_pool(&imported, export_pool(pool)));
    CHECK_INVALID(hipMallocFromPoolAsync(&memory, MiB, imported, nullptr));
    HIP(hipMemPoolDestroy(imported));
    check_that_it_serves(pool);
}

CASE(freed_allocation_is_not_imported, since_6_4) {
    const Stream stream;
    const Pool pool(properties(0, kDescriptor));
    hipMemPool_t imported;
    hipMemPoolPtrExportData data;
    HIP(import_pool(&imported, export_pool(pool)));
    void* memory = pool.allocate(MiB, stream);
    HIP(hipMemPoolExportPointer(&data, memory));
    HIP(hipFreeAsync(memory, stream));
    void* successor = pool.allocate(MiB, stream);
    CHECK(hipMemPoolImportPointer(&memory, imported, &data) != hipSuccess);
    HIP(hipFreeAsync(successor, stream));
    HIP(hipMemPoolDestroy(imported));
}

CASE(bad_exports, since_6_4) {
    const Pool plain, exportable(properties(0, kDescriptor));
    int descriptor;
    CHECK_INVALID(hipMemPoolExportToShareableHandle(&descriptor, plain, kDescriptor, 0));
    CHECK_INVALID(hipMemPoolExportToShareableHandle(nullptr, exportable, kDescriptor, 0));
    CHECK_INVALID(hipMemPoolExportToShareableHandle(&descriptor, nullptr, kDescriptor, 0));
    CHECK_INVALID(hipMemPoolExportToShareableHandle(&descriptor, exportable, kDescriptor, 1));
    CHECK_INVALID(hipMemPoolExportToShareableHandle(&descriptor, exportable, hipMemHandleTypeNone, 0));
    hipMemPoolPtrExportData data = {};
    hipMemPool_t pool;
    void* memory;
    CHECK_INVALID(hipMemPoolExportPointer(nullptr, &data));
    CHECK_INVALID(hipMemPoolExportPointer(&data, nullptr));
    descriptor = export_pool(exportable);
    CHECK_INVALID(import_pool(nullptr, descriptor));
    CHECK_INVALID(import_pool(&pool, descriptor, 1));
    CHECK_INVALID(hipMemPoolImportPointer(nullptr, exportable, &data));
    CHECK_INVALID(hipMemPoolImportPointer(&memory, nullptr, &data));
    CHECK_INVALID(hipMemPoolImportPointer(&memory, exportable, nullptr));
}

CASE(only_memory_of_an_exportable_pool_is_exported, since_6_4) {
    const DeviceArray<unsigned> ordinary(1);
    const Stream stream;
    void* pooled = allocate(MiB, stream);
    hipMemPoolPtrExportData data;
    CHECK_INVALID(hipMemPoolExportPointer(&data, ordinary));
    CHECK_INVALID(hipMemPoolExportPointer(&data, pooled));
    HIP(hipFreeAsync(pooled, stream));
}

CASE(imports_of_something_else, since_6_4) {
    const TemporaryFolder folder;
    const int file = open(folder.write("file", std::string(4096, 'x')).c_str(), O_RDWR);
    hipMemPool_t imported;
    CHECK(import_pool(&imported, file) != hipSuccess);
    CHECK_EQ(close(file), 0);
    CHECK(import_pool(&imported, 999) != hipSuccess);

    const Pool pool(properties(0, kDescriptor));
    HIP(import_pool(&imported, export_pool(pool)));
    for (int byte : {0, 0xff}) {
        hipMemPoolPtrExportData data;
        std::memset(&data, byte, sizeof data);
        void* memory;
        CHECK(hipMemPoolImportPointer(&memory, imported, &data) != hipSuccess);
    }
    HIP(hipMemPoolDestroy(imported));
}

CASE(no_handle_of_windows_is_exported, since_6_4) {
    const Pool pool(properties(0, hipMemHandleTypeWin32));
    void* handle;
    CHECK(hipMemPoolExportToShareableHandle(&handle, pool, hipMemHandleTypeWin32, 0) != hipSuccess);
    check_that_it_serves(pool);
}

} // namespace pools::sharing
