// Reserving addresses, mapping physical memory there, access to it, and sharing it.
#include <sys/resource.h>

#include <array>

#include "virtual_memory.h"

namespace vmm::virtual_memory {

__global__ void copy_word(unsigned* to, const unsigned* from) { *to = *from; }

static unsigned read_by_kernel(const void* address) {
    Pinned<unsigned> seen;
    copy_word<<<1, 1>>>(seen, static_cast<const unsigned*>(address));
    HIP(hipDeviceSynchronize());
    return seen.load();
}

static unsigned long long access_of(void* address, hipMemLocation location = on_device(0)) {
    unsigned long long flags = ~0ull;
    HIP(hipMemGetAccess(&flags, &location, address));
    return flags;
}

static bool are_peers() {
    int can = 0;
    HIP(hipDeviceCanAccessPeer(&can, 1, 0));
    return can;
}

static void on_two_peers(const std::function<void()>& body) {
    on_two_gpus({"ROSEHIP_SMALL_BAR=0"}, [&] { are_peers() ? body() : skip("the GPUs cannot reach each other"); });
}

// HIP 5.2 has no such attribute. That of 5.7 is 0 even where rosehip's calls work.
CASE(works_if_the_attribute_says_so, abi, sample) {
    int supported = 0;
    (void)hipDeviceGetAttribute(&supported, hipDeviceAttribute_t(89), 0);
    CHECK(supported || kAbi == 5);
    const hipMemAllocationProp wanted = properties();
    Handle handle = nullptr;
    const hipError_t code = hipMemCreate(&handle, kPiece, &wanted, 0);
    const bool works = supported || (kHip57 && code == hipSuccess);
    CHECK_CODE(code, works ? hipSuccess : hipErrorNotSupported);
    CHECK_EQ(handle != nullptr, works);
}

CASE(sparse_arrays_are_not_supported) {
    hipArrayMapInfo mapping = {};
    CHECK_CODE(hipMemMapArrayAsync(nullptr, 1, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemMapArrayAsync(&mapping, 0, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemMapArrayAsync(&mapping, 1, nullptr), hipErrorNotSupported);
}

CASE(life_of_one_granule, since_6_0, sample) {
    const hipMemAllocationProp wanted = properties();
    size_t granule = 0, recommended = 0;
    HIP(hipMemGetAllocationGranularity(&granule, &wanted, hipMemAllocationGranularityMinimum));
    HIP(hipMemGetAllocationGranularity(&recommended, &wanted, hipMemAllocationGranularityRecommended));
    REQUIRE(granule > 0 && recommended % granule == 0 && kPiece % granule == 0);
    char* range = reserve(granule);
    const Handle handle = create(granule);
    HIP(hipMemMap(range, granule, 0, handle, 0));
    CHECK_EQ(access_of(range), hipMemAccessFlagsProtNone);
    HIP(grant(range, granule));
    CHECK_EQ(access_of(range + granule - 1), hipMemAccessFlagsProtReadWrite);
    store(range + granule - 4, 41);
    CHECK_EQ(word_at(range + granule - 4), 41);
    HIP(hipMemUnmap(range, granule));
    HIP(hipMemRelease(handle));
    HIP(hipMemAddressFree(range, granule));
}

// As llama.cpp's pool does: each piece is used at once, and all go in one call.
static void grow_and_drop(int device) {
    HIP(hipSetDevice(device));
    const size_t reserved = 1024 * MiB;
    char* range = reserve(reserved);
    size_t used = 0;
    std::vector<size_t> ends;
    for (size_t size : {2 * kPiece, kPiece, 2 * MiB, 5 * kPiece, kPiece}) {
        back(range + used, size, device);
        used += size;
        ends.push_back(used - 4);
        store_value<<<1, 1>>>(reinterpret_cast<unsigned*>(range + ends.back()), used + device);
    }
    for (size_t end : ends) {
        CHECK_EQ(word_at(range + end), end + 4 + device);
    }
    HIP(hipMemUnmap(range, used));
    HIP(hipMemAddressFree(range, reserved));
}

CASE(range_grows_piece_by_piece, since_6_0) { grow_and_drop(0); }

CASE(ranges_grow_on_two_gpus_at_once, since_6_0) {
    on_two_gpus({}, [] { on_threads(4, [](unsigned thread) { grow_and_drop(thread % 2); }); });
}

CASE(copies_and_fills_cross_mappings, since_6_0, sample) {
    const size_t size = 4 * kPiece;
    char* range = reserve(size);
    for (size_t offset = 0; offset < size; offset += kPiece) {
        back(range + offset, kPiece);
    }
    std::vector<uint8_t> model = random_below<uint8_t>(size, 256);
    HIP(hipMemcpy(range, model.data(), size, hipMemcpyHostToDevice));
    HIP(hipMemset(range + kPiece - 3, 7, 100));
    std::fill_n(&model[kPiece - 3], 100, 7);
    HIP(hipMemcpy(range + 3 * kPiece - 9, range + kPiece - 50, 999, hipMemcpyDeviceToDevice));
    std::copy_n(&model[kPiece - 50], 999, &model[3 * kPiece - 9]);
    CHECK_SAME(bytes_at(range, size), model);
    const Pinned<uint8_t> pinned(size);
    HIP(hipMemcpy(pinned, range + 1, size - 1, hipMemcpyDeviceToHost));
    CHECK(std::equal(model.begin() + 1, model.end(), pinned.get()));
}

CASE(copies_stop_at_gaps_and_closed_mappings, since_6_0) {
    char* range = reserve(4 * kPiece);
    back(range, kPiece);
    back(range + 2 * kPiece, kPiece);
    HIP(hipMemset(range, 1, kPiece));
    std::vector<uint8_t> bytes(3 * kPiece);
    const auto check_refused = [&] {
        CHECK_CODE(hipMemset(range, 2, 3 * kPiece), hipErrorInvalidValue);
        CHECK_CODE(hipMemcpy(range, bytes.data(), kPiece + 1, hipMemcpyHostToDevice), hipErrorInvalidValue);
        CHECK_CODE(hipMemcpy(bytes.data(), range + kPiece, 4, hipMemcpyDeviceToHost), hipErrorInvalidValue);
    };
    check_refused();
    HIP(hipMemMap(range + kPiece, kPiece, 0, create(kPiece), 0));
    check_refused();
    HIP(grant(range + kPiece, kPiece));
    HIP(grant(range + kPiece, kPiece, on_device(0), hipMemAccessFlagsProtNone));
    check_refused();
    CHECK_SAME(bytes_at(range, kPiece), std::vector<uint8_t>(kPiece, 1));
}

CASE(read_only_memory_is_read, since_6_0) {
    char* range = reserve(kPiece);
    back(range, kPiece);
    store(range, 5);
    HIP(grant(range, kPiece, on_device(0), hipMemAccessFlagsProtRead));
    CHECK_EQ(access_of(range), hipMemAccessFlagsProtRead);
    CHECK_EQ(read_by_kernel(range), 5);
    CHECK_EQ(word_at(range), 5);
    HIP(grant(range, kPiece));
    store(range, 6);
    CHECK_EQ(word_at(range), 6);
}

CASE(read_only_memory_is_not_copied_to, since_6_0) {
    char* range = reserve(2 * kPiece);
    back(range, kPiece);
    back(range + kPiece, kPiece);
    HIP(hipMemset(range, 1, 2 * kPiece));
    HIP(grant(range + kPiece, kPiece, on_device(0), hipMemAccessFlagsProtRead));
    const uint64_t word = 0;
    CHECK_CODE(hipMemcpy(range + kPiece - 4, &word, 8, hipMemcpyHostToDevice), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpy(range + kPiece, range, 8, hipMemcpyDeviceToDevice), hipErrorInvalidValue);
    CHECK_CODE(hipMemset(range + kPiece, 0, 8), hipErrorInvalidValue);
    CHECK_SAME(bytes_at(range, 2 * kPiece), std::vector<uint8_t>(2 * kPiece, 1));
}

CASE(data_follows_the_handle, since_6_0) {
    char* range = reserve(3 * kPiece);
    const Handle handle = create(kPiece);
    for (char* address : {range, range + kPiece}) {
        HIP(hipMemMap(address, kPiece, 0, handle, 0));
    }
    HIP(grant(range, 2 * kPiece));
    store(range + 8, 9);
    CHECK_EQ(word_at(range + kPiece + 8), 9);
    HIP(hipMemUnmap(range, kPiece));
    HIP(hipMemUnmap(range + kPiece, kPiece));
    HIP(hipMemMap(range + 2 * kPiece, kPiece, 0, handle, 0));
    HIP(grant(range + 2 * kPiece, kPiece));
    CHECK_EQ(read_by_kernel(range + 2 * kPiece + 8), 9);
}

CASE(pointers_are_device_memory_of_one_mapping, since_6_0) {
    char* range = reserve(2 * kPiece);
    back(range, kPiece);
    back(range + kPiece, kPiece);
    hipPointerAttribute_t attributes = {};
    HIP(hipPointerGetAttributes(&attributes, range + kPiece + 5));
    CHECK(attributes.devicePointer == range + kPiece + 5 && attributes.device == 0);
    hipDeviceptr_t base = nullptr;
    size_t size = 0;
    HIP(hipMemGetAddressRange(&base, &size, range + kPiece + 5));
    CHECK(base == range + kPiece && size == kPiece);
}

// As RCCL frees memory whose handle it did not keep.
CASE(mapping_gives_its_handle_back, since_6_0) {
    char* range = reserve(kPiece);
    const Handle handle = create(kPiece);
    HIP(hipMemMap(range, kPiece, 0, handle, 0));
    HIP(hipMemRelease(handle));
    Handle again = nullptr;
    HIP(hipMemRetainAllocationHandle(&again, range + 100));
    CHECK_EQ(again, handle);
    HIP(grant(range, kPiece));
    store(range, 3);
    HIP(hipMemUnmap(range, kPiece));
    hipMemAllocationProp found = {};
    HIP(hipMemGetAllocationPropertiesFromHandle(&found, again));
    CHECK(found.type == hipMemAllocationTypePinned && found.location.type == hipMemLocationTypeDevice);
    CHECK_EQ(found.requestedHandleType, hipMemHandleTypePosixFileDescriptor);
    HIP(hipMemMap(range, kPiece, 0, again, 0));
    HIP(grant(range, kPiece));
    CHECK_EQ(word_at(range), 3);
}

// As vLLM's sleep mode, which keeps the addresses.
CASE(unmap_and_release_return_the_memory, since_6_0) {
    const size_t size = 256 * MiB, slack = 32 * MiB;
    char* range = reserve(size);
    check_that_kernels_run();
    for (bool release_first : {false, true}) {
        const size_t before = free_bytes();
        const Handle handle = create(size);
        HIP(hipMemMap(range, size, 0, handle, 0));
        HIP(grant(range, size));
        store(range, 1);
        HIP(release_first ? hipMemRelease(handle) : hipMemUnmap(range, size));
        CHECK(free_bytes() < before - size + slack);
        HIP(release_first ? hipMemUnmap(range, size) : hipMemRelease(handle));
        CHECK(free_bytes() > before - slack);
    }
}

CASE(handles_hold_no_descriptors, since_6_0) {
    const size_t count = 300;
    char* range = reserve(count * kPiece);
    check_that_kernels_run();
    const rlimit few = {100, 100};
    REQUIRE(setrlimit(RLIMIT_NOFILE, &few) == 0);
    for (size_t i = 0; i < count; ++i) {
        HIP(hipMemMap(range + i * kPiece, kPiece, 0, create(kPiece), 0));
        HIP(grant(range + i * kPiece, kPiece));
    }
    store(range + (count - 1) * kPiece, 8);
    CHECK_EQ(word_at(range + (count - 1) * kPiece), 8);
}

CASE(memory_limit_counts_physical_memory, since_6_0) {
    in_child_with({"ROSEHIP_MEMORY_LIMIT=64M"}, [] {
        const size_t size = 40 * MiB;
        const hipMemAllocationProp wanted = properties();
        char* range = reserve(4 * size);
        back(range, size);
        Handle handle = nullptr;
        CHECK_CODE(hipMemCreate(&handle, size, &wanted, 0), hipErrorOutOfMemory);
        HIP(hipMemUnmap(range, size));
        CHECK_CODE(hipMemCreate(&handle, size, &wanted, 0), hipSuccess);
    });
}

// Runs `change` while a kernel of `device` is waiting to use the memory.
template <class Change> void check_waits_for_user(char* address, int device, Change change) {
    Pinned<unsigned> seen;
    store(address, 12);
    HIP(hipSetDevice(device));
    const Stream stream(hipStreamNonBlocking);
    Gate gate(stream);
    copy_word<<<1, 1, 0, stream>>>(seen, reinterpret_cast<unsigned*>(address));
    HIP(hipSetDevice(0));
    gate.open_soon();
    HIP(change());
    REQUIRE(gate.is_open());
    CHECK_EQ(seen.load(), 12);
}

CASE(unmap_waits_for_every_user, since_6_0) {
    on_two_peers([] {
        char* range = reserve(kPiece);
        for (int device : {0, 1}) {
            back(range, kPiece);
            HIP(grant(range, kPiece, on_device(device)));
            check_waits_for_user(range, device, [&] { return hipMemUnmap(range, kPiece); });
        }
    });
}

CASE(changing_access_waits_for_its_user, since_6_0) {
    on_two_peers([] {
        char* range = reserve(kPiece);
        back(range, kPiece);
        HIP(grant(range, kPiece, on_device(1)));
        check_waits_for_user(range, 1, [&] { return grant(range, kPiece, on_device(1), hipMemAccessFlagsProtRead); });
    });
}

// As PyTorch grows a segment.
CASE(growing_waits_for_nothing, since_6_0) {
    char* range = reserve(2 * kPiece);
    back(range, kPiece);
    const Stream stream(hipStreamNonBlocking);
    const Gate gate(stream);
    back(range + kPiece, kPiece);
    HIP(grant(range, 2 * kPiece));
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
}

// A segment grows during the capture, and its memory is replaced between two launches.
CASE(graph_outlives_the_memory_at_its_addresses, since_6_0) {
    char* range = reserve(kPiece);
    const Pinned<unsigned> seen;
    const Stream stream(hipStreamNonBlocking);
    hipGraph_t graph = nullptr;
    hipGraphExec_t executable = nullptr;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    back(range, kPiece);
    append_digit<<<1, 1, 0, stream>>>(reinterpret_cast<unsigned*>(range), 7);
    HIP(hipMemcpyAsync(seen, range, sizeof(unsigned), hipMemcpyDeviceToHost, stream));
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    for (unsigned value : {1, 2}) {
        store(range, value);
        HIP(hipGraphLaunch(executable, stream));
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(seen.load(), value * 10 + 7);
        HIP(hipMemUnmap(range, kPiece));
        back(range, kPiece);
    }
}

// No release of AMD's pairs HIP 5.2 with a ROCr that can do this, but rosehip's library may.
CASE(hip_5_2_layout_on_a_later_rocr, since_6_0, abi) {
    REQUIRE(!on_stock());
    in_child_with({"ROSEHIP_HIP_VERSION=5.2"}, [] {
        using Words = std::array<uint32_t, 8>;
        const Words wanted = {0, hipMemLocationTypeDevice, 0, hipMemHandleTypeNone, hipMemAllocationTypePinned, 9};
        void* library = dlopen("libamdhip64.so.5", RTLD_NOW);
        REQUIRE(library);
        const auto make = reinterpret_cast<hipError_t (*)(Handle*, size_t, const Words*, uint64_t)>(dlsym(library, "hipMemCreate"));
        const auto describe = reinterpret_cast<hipError_t (*)(Words*, Handle)>(dlsym(library, "hipMemGetAllocationPropertiesFromHandle"));
        Handle handle = nullptr;
        Words found = {};
        HIP(make(&handle, kPiece, &wanted, 0));
        HIP(describe(&found, handle));
        CHECK(uint16_t(found[5]) == 9 && std::equal(&wanted[1], &wanted[5], &found[1]));
    });
}

CASE(access_is_for_each_device, since_6_0) {
    on_two_peers([] {
        char* range = reserve(kPiece);
        HIP(hipMemMap(range, kPiece, 0, create(kPiece), 0));
        HIP(grant(range, kPiece, on_device(1)));
        CHECK_EQ(access_of(range, on_device(0)), hipMemAccessFlagsProtNone);
        HIP(hipSetDevice(1));
        store(range, 21);
        CHECK_EQ(word_at(range), 21);
        HIP(grant(range, kPiece, on_device(0), hipMemAccessFlagsProtRead));
        CHECK_EQ(access_of(range, on_device(1)), hipMemAccessFlagsProtReadWrite);
        int current = -1;
        HIP(hipGetDevice(&current));
        CHECK_EQ(current, 1);
        HIP(hipSetDevice(0));
        CHECK_EQ(read_by_kernel(range), 21);
    });
}

// Before 6.4, ROCr takes the memory from every agent that such a change does not name.
CASE(changing_a_peers_access_leaves_the_owners, since_5_7, abi) {
    on_two_peers([] {
        const hipMemAllocationProp wanted = properties();
        Handle handle = nullptr;
        if (hipMemCreate(&handle, kPiece, &wanted, 0) == hipErrorNotSupported || (on_stock() && kHip57)) {
            skip("there is no virtual memory");
        }
        char* range = reserve(kPiece);
        HIP(hipMemMap(range, kPiece, 0, handle, 0));
        HIP(grant(range, kPiece, on_device(0)));
        HIP(grant(range, kPiece, on_device(1)));
        HIP(grant(range, kPiece, on_device(1), hipMemAccessFlagsProtRead));
        store(range, 22);
        HIP(hipSetDevice(1));
        CHECK_EQ(read_by_kernel(range), 22);
    });
}

CASE(copies_cross_the_memory_of_two_gpus, since_6_0) {
    on_two_peers([] {
        char* range = reserve(2 * kPiece);
        back(range, kPiece, 1);
        back(range + kPiece, kPiece, 0);
        for (int device : {0, 1}) {
            HIP(hipSetDevice(device));
            std::vector<uint8_t> model = random_below<uint8_t>(2 * kPiece, 256, device + 1);
            HIP(hipMemcpy(range, model.data(), model.size(), hipMemcpyHostToDevice));
            CHECK_SAME(bytes_at(range, model.size()), model);
        }
    });
}

CASE(gpus_that_cannot_be_peers, since_6_0) {
    on_two_gpus({"ROSEHIP_SMALL_BAR=1"}, [] {
        if (are_peers()) {
            skip("the GPUs reach each other");
        }
        char* range = reserve(2 * kPiece);
        back(range, kPiece, 0);
        back(range + kPiece, kPiece, 1);
        store(range, 19);
        HIP(hipMemcpy(range + kPiece, range, kPiece, hipMemcpyDeviceToDevice));
        CHECK_EQ(word_at(range + kPiece), 19);
        CHECK_CODE(grant(range, kPiece, on_device(1)), hipErrorInvalidValue);
        CHECK_CODE(hipMemset(range, 0, 2 * kPiece), hipErrorInvalidValue);
    });
}

CASE(reservations_are_aligned_and_placed, since_6_0) {
    const size_t alignment = 1024 * MiB;
    void *first = nullptr, *second = nullptr;
    HIP(hipMemAddressReserve(&first, kPiece, alignment, nullptr, 0));
    CHECK_EQ(reinterpret_cast<size_t>(first) % alignment, 0);
    HIP(hipMemAddressReserve(&second, kPiece, 0, first, 0));
    CHECK(second != first);
    HIP(hipMemAddressFree(first, kPiece));
    HIP(hipMemAddressReserve(&second, kPiece, 0, first, 0));
    CHECK_EQ(second, first);
}

CASE(bad_arguments, since_6_0, abi) {
    const hipError_t invalid = hipErrorInvalidValue, bad_size = kAbi < 7 ? hipErrorOutOfMemory : invalid;
    void* address = nullptr;
    CHECK_CODE(hipMemAddressReserve(nullptr, kPiece, 0, nullptr, 0), invalid);
    CHECK_CODE(hipMemAddressReserve(&address, kPiece, 0, nullptr, 1), invalid);
    CHECK_CODE(hipMemAddressReserve(&address, 0, 0, nullptr, 0), bad_size);
    CHECK_CODE(hipMemAddressReserve(&address, kPiece + 1, 0, nullptr, 0), bad_size);
    CHECK_CODE(hipMemAddressReserve(&address, kPiece, 3, nullptr, 0), bad_size);
    CHECK_CODE(hipMemAddressReserve(&address, size_t(1) << 62, 0, nullptr, 0), hipErrorOutOfMemory);

    Handle handle = nullptr;
    size_t granule = 0;
    const hipMemAllocationProp good = properties(), elsewhere = properties(99);
    hipMemAllocationProp untyped = good, nowhere = good, for_windows = good;
    untyped.type = hipMemAllocationTypeInvalid;
    nowhere.location.type = hipMemLocationTypeInvalid;
    for_windows.requestedHandleType = hipMemHandleTypeWin32;
    CHECK_CODE(hipMemCreate(nullptr, kPiece, &good, 0), invalid);
    CHECK_CODE(hipMemCreate(&handle, 0, &good, 0), invalid);
    CHECK_CODE(hipMemCreate(&handle, 256, &good, 0), invalid);
    CHECK_CODE(hipMemCreate(&handle, kPiece, &good, 1), invalid);
    CHECK_CODE(hipMemCreate(&handle, size_t(1) << 50, &good, 0), hipErrorOutOfMemory);
    CHECK_CODE(hipMemCreate(&handle, kPiece, &for_windows, 0), hipErrorNotSupported);
    for (const hipMemAllocationProp* bad : std::vector<const hipMemAllocationProp*>{nullptr, &untyped, &nowhere, &elsewhere}) {
        CHECK_CODE(hipMemCreate(&handle, kPiece, bad, 0), bad == &elsewhere && kAbi >= 7 ? hipErrorInvalidDevice : invalid);
        CHECK_CODE(hipMemGetAllocationGranularity(&granule, bad, hipMemAllocationGranularityMinimum), invalid);
    }

    char* range = reserve(2 * kPiece);
    handle = create(kPiece);
    unsigned long long flags = 0;
    CHECK_CODE(hipMemMap(nullptr, kPiece, 0, handle, 0), invalid);
    CHECK_CODE(hipMemMap(range, 0, 0, handle, 0), invalid);
    CHECK_CODE(hipMemMap(range, kPiece / 2, kPiece / 2, handle, 0), invalid);
    CHECK_CODE(hipMemMap(range, kPiece, 0, nullptr, 0), invalid);
    CHECK_CODE(hipMemMap(range, kPiece, 0, handle, 1), invalid);
    CHECK_CODE(grant(range, kPiece), invalid);
    CHECK_CODE(hipMemGetAccess(&flags, &good.location, range), invalid);
    HIP(hipMemMap(range, kPiece, 0, handle, 0));
    CHECK_CODE(hipMemSetAccess(range, kPiece, nullptr, 1), invalid);
    CHECK_CODE(grant(range, 0), invalid);
    CHECK_CODE(grant(range, 2 * kPiece), invalid);
    CHECK_CODE(grant(range, kPiece, elsewhere.location), invalid);
    CHECK_CODE(hipMemGetAccess(&flags, &elsewhere.location, range), invalid);
    CHECK_EQ(access_of(range), hipMemAccessFlagsProtNone);
    CHECK_CODE(grant(range, kPiece / 2), kAbi < 7 ? hipSuccess : invalid);
    CHECK_CODE(hipMemUnmap(range, 0), invalid);
    CHECK_CODE(hipMemAddressFree(range, 0), invalid);
    CHECK_CODE(hipMemRelease(nullptr), invalid);
}

CASE(misuse_changes_nothing, since_6_0) {
    const hipError_t invalid = hipErrorInvalidValue;
    const size_t huge = -kPiece;
    char* range = reserve(4 * kPiece);
    back(range + kPiece, kPiece);
    char* mapped = range + kPiece;
    store(mapped, 17);
    const Handle two = create(2 * kPiece);
    const DeviceArray<char> ordinary(kPiece);
    void* address = nullptr;
    Handle handle = nullptr;
    CHECK_CODE(hipMemMap(range, 2 * kPiece, 0, two, 0), invalid);
    CHECK_CODE(hipMemMap(range + 3 * kPiece, 2 * kPiece, 0, two, 0), invalid);
    CHECK_CODE(hipMemMap(range + 2 * kPiece, 2 * kPiece, 0, create(kPiece), 0), invalid);
    CHECK_CODE(hipMemMap(range + 2 * kPiece + 1, kPiece, 0, two, 0), invalid);
    CHECK_CODE(hipMemMap(range + 2 * kPiece, huge, 0, two, 0), invalid);
    CHECK_CODE(hipMemMap(ordinary, kPiece, 0, two, 0), invalid);
    for (size_t size : {kPiece / 2, 2 * kPiece, huge}) {
        CHECK_CODE(hipMemUnmap(mapped, size), invalid);
    }
    CHECK_CODE(hipMemUnmap(mapped + kPiece / 2, kPiece / 2), invalid);
    CHECK_CODE(hipMemUnmap(ordinary, kPiece), invalid);
    CHECK_CODE(hipMemRetainAllocationHandle(&handle, ordinary), invalid);
    const hipMemAccessDesc half_bad[] = {{on_device(0), hipMemAccessFlagsProtNone}, {on_device(0), hipMemAccessFlags(2)}};
    CHECK_CODE(hipMemSetAccess(mapped, kPiece, half_bad, 2), invalid);
    CHECK_CODE(hipMemAddressFree(range, 4 * kPiece), hipErrorUnknown);
    CHECK_CODE(hipMemAddressFree(mapped, kPiece), invalid);
    CHECK_CODE(hipMemAddressReserve(&address, huge, 0, nullptr, 0), hipErrorOutOfMemory);
    CHECK_CODE(hipFree(mapped), invalid);
    CHECK_EQ(word_at(mapped), 17);
    HIP(hipMemUnmap(mapped, kPiece));
    CHECK_CODE(hipMemUnmap(mapped, kPiece), invalid);
    CHECK_CODE(hipMemAddressFree(range, kPiece), invalid);
    HIP(hipMemAddressFree(range, 4 * kPiece));
    CHECK_CODE(hipMemAddressFree(range, 4 * kPiece), invalid);
}

CASE(stale_handles, since_6_0) {
    char* range = reserve(kPiece);
    const Handle stale = create(kPiece);
    HIP(hipMemMap(range, kPiece, 0, stale, 0));
    HIP(hipMemRelease(stale));
    CHECK_CODE(hipMemRelease(stale), hipErrorInvalidValue);
    HIP(hipMemUnmap(range, kPiece));
    const Handle live = create(kPiece);
    for (Handle handle : {stale, reinterpret_cast<Handle>(0x1230)}) {
        hipMemAllocationProp found = {};
        int descriptor = -1;
        CHECK_CODE(hipMemMap(range, kPiece, 0, handle, 0), hipErrorInvalidValue);
        CHECK_CODE(hipMemGetAllocationPropertiesFromHandle(&found, handle), hipErrorInvalidValue);
        CHECK_CODE(hipMemExportToShareableHandle(&descriptor, handle, hipMemHandleTypePosixFileDescriptor, 0), hipErrorInvalidValue);
        CHECK_CODE(hipMemRelease(handle), hipErrorInvalidValue);
    }
    HIP(hipMemRelease(live));
}

CHILD(leave_memory_mapped) {
    void* range = nullptr;
    HIP(hipMemAddressReserve(&range, kPiece, 0, nullptr, 0));
    back(static_cast<char*>(range), kPiece);
    store(range, 1);
}

CASE(exit_with_memory_mapped, since_6_0) { CHECK_EXIT(run_child("virtual_memory.leave_memory_mapped"), 0); }

CASE(mapped_memory_has_no_ipc_handle, since_6_0) {
    char* range = reserve(kPiece);
    back(range, kPiece);
    hipIpcMemHandle_t handle;
    CHECK_CODE(hipIpcGetMemHandle(&handle, range), hipErrorInvalidValue);
}

// In the way that this release's own library takes it.
static hipError_t import(Handle* handle, int descriptor, bool by_value = HIP_VERSION >= 70100000) {
    void* shared = by_value ? reinterpret_cast<void*>(intptr_t(descriptor)) : &descriptor;
    return hipMemImportFromShareableHandle(handle, shared, hipMemHandleTypePosixFileDescriptor);
}

static char* map_import(int descriptor, bool by_value = HIP_VERSION >= 70100000) {
    Handle handle = nullptr;
    HIP(import(&handle, descriptor, by_value));
    char* range = reserve(kPiece);
    HIP(hipMemMap(range, kPiece, 0, handle, 0));
    HIP(hipMemRelease(handle));
    HIP(grant(range, kPiece));
    return range;
}

CHILD(add_one_to_import) {
    const int descriptor = setting_or("TEST_DESCRIPTOR", -1);
    char* range = map_import(descriptor);
    REQUIRE(close(descriptor) == 0);
    store(range + kPiece - 4, word_at(range) + 1);
    HIP(hipMemUnmap(range, kPiece));
}

CASE(another_process_imports, since_6_0, abi) {
    char* range = reserve(kPiece);
    const Handle handle = create(kPiece);
    HIP(hipMemMap(range, kPiece, 0, handle, 0));
    HIP(grant(range, kPiece));
    const int inherited = dup(exported_descriptor(handle));
    for (unsigned value : {30, 50}) {
        store(range, value);
        CHECK_EXIT(run_child("virtual_memory.add_one_to_import", {format("TEST_DESCRIPTOR=%d", inherited)}), 0);
        CHECK_EQ(word_at(range + kPiece - 4), value + 1);
    }
}

CASE(descriptor_keeps_the_memory_and_is_taken_both_ways, since_6_0) {
    const Handle handle = create(kPiece);
    const int descriptor = exported_descriptor(handle);
    HIP(hipMemRelease(handle));
    char *first = map_import(descriptor, true), *second = map_import(descriptor, false);
    store(first, 4);
    HIP(hipMemUnmap(first, kPiece));
    CHECK_EQ(word_at(second), 4);
}

CASE(import_belongs_to_the_exporting_gpu, since_6_0) {
    on_two_gpus({}, [] {
        Handle handle = nullptr;
        HIP(import(&handle, exported_descriptor(create(kPiece, properties(1)))));
        hipMemAllocationProp found = {};
        HIP(hipMemGetAllocationPropertiesFromHandle(&found, handle));
        CHECK_EQ(found.location.id, 1);
    });
}

CASE(bad_exports_and_imports, since_6_0) {
    const auto kind = hipMemHandleTypePosixFileDescriptor;
    hipMemAllocationProp unshared = properties();
    unshared.requestedHandleType = hipMemHandleTypeNone;
    Handle handle = create(kPiece);
    int descriptor = -1;
    CHECK_CODE(hipMemExportToShareableHandle(&descriptor, create(kPiece, unshared), kind, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemExportToShareableHandle(&descriptor, handle, hipMemHandleTypeWin32, 0), hipErrorInvalidValue);
    CHECK_CODE(hipMemExportToShareableHandle(&descriptor, handle, kind, 1), hipErrorInvalidValue);
    CHECK_CODE(import(nullptr, exported_descriptor(handle)), hipErrorInvalidValue);
}

CASE(misused_exports_and_imports, since_6_0) {
    Handle handle = create(kPiece);
    CHECK_CODE(hipMemExportToShareableHandle(nullptr, handle, hipMemHandleTypePosixFileDescriptor, 0), hipErrorInvalidValue);
    HIP(import(&handle, exported_descriptor(handle)));
    CHECK_CODE(hipMemMap(reserve(2 * kPiece), 2 * kPiece, 0, handle, 0), hipErrorInvalidValue);
    for (int bad : {-1, 999, open("/dev/null", O_RDONLY)}) {
        CHECK_CODE(import(&handle, bad), hipErrorInvalidValue);
    }
}

#if HIP_VERSION >= 70200000
CASE(host_memory, since_7_2, abi) {
    const hipMemLocation host = {hipMemLocationTypeHost, 0};
    hipMemAllocationProp wanted = properties();
    wanted.location = host;
    char* range = reserve(kPiece);
    if (Handle handle; hipMemCreate(&handle, kPiece, &wanted, 0) == hipErrorNotSupported) {
        skip("this ROCr maps no host memory, and the BAR is small");
    }
    for (unsigned value : {1, 2}) {
        const Handle handle = create(kPiece, wanted);
        HIP(hipMemMap(range, kPiece, 0, handle, 0));
        HIP(grant(range, kPiece, host));
        HIP(grant(range, kPiece));
        auto* words = reinterpret_cast<volatile unsigned*>(range);
        words[0] = value;
        store(range + 4, read_by_kernel(range) + 10);
        CHECK(words[1] == value + 10);
        HIP(hipMemUnmap(range, kPiece));
        HIP(hipMemRelease(handle));
    }
}

CASE(host_access_to_device_memory, since_7_2, abi) {
    char* range = reserve(kPiece);
    back(range, kPiece);
    const bool is_reachable = device_attribute(hipDeviceAttributeIsLargeBar);
    REQUIRE(grant(range, kPiece, {hipMemLocationTypeHost, 0}) == (is_reachable ? hipSuccess : hipErrorInvalidValue));
    if (is_reachable) {
        store(range, 15);
        CHECK(*reinterpret_cast<volatile unsigned*>(range) == 15);
    }
}

CASE(uncached_memory, since_7_2, abi) {
    hipMemAllocationProp wanted = properties(), found = {};
    wanted.type = hipMemAllocationTypeUncached;
    const Handle handle = create(kPiece, wanted);
    HIP(hipMemGetAllocationPropertiesFromHandle(&found, handle));
    CHECK_EQ(found.type, hipMemAllocationTypeUncached);
    char* range = reserve(kPiece);
    HIP(hipMemMap(range, kPiece, 0, handle, 0));
    HIP(grant(range, kPiece));
    store(range, 14);
    CHECK_EQ(word_at(range), 14);
}
#endif

} // namespace vmm::virtual_memory
