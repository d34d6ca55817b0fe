// The few small allocations that hipFree keeps for hipMalloc.
#include "memory_kinds.h"
#include "packets.h"

namespace malloc_cache {
using namespace memory_kinds;

inline char* allocate(size_t bytes = 4 * KiB) {
    char* memory = nullptr;
    HIP(hipMalloc(&memory, bytes));
    return memory;
}

// How many allocations `action` gives back to ROCr.
template <class Action> size_t given_back_by(Action action) {
    return HsaRecords::during(action).of_kind(HsaRecord::kFree).size();
}

inline bool is_kept(void* memory) {
    return given_back_by([&] { HIP(hipFree(memory)); }) == 0;
}

inline void watched(const std::function<void()>& body) { in_child_with(with_tool("intercept"), body); }

CASE(freed_memory_serves_as_many_pages) {
    watched([] {
        char* first = allocate(5000);
        CHECK(is_kept(first));
        CHECK(allocate(4096) != first);
        CHECK(allocate(8193) != first);
        REQUIRE(allocate(4097) == first);
        size_t size = 0;
        HIP(hipMemPtrGetInfo(first, &size));
        CHECK_EQ(size, 4097);
        CHECK(allocate(5000) != first);
    });
}

CASE(it_is_small) {
    watched([] {
        CHECK(!is_kept(allocate(128 * KiB + 1)));
        std::vector<char*> all(20);
        std::generate(all.begin(), all.end(), [] { return allocate(128 * KiB); });
        CHECK_EQ(std::count_if(all.begin(), all.end(), is_kept), 8);
        CHECK_EQ(given_back_by(free_bytes), 8);
    });
}

CASE(setting_turns_it_off) {
    in_child_with(with_tool("intercept", {"ROSEHIP_MALLOC_CACHE=0"}), [] { CHECK(!is_kept(allocate())); });
}

CASE(rocrs_setting_turns_it_off) {
    in_child_with(with_tool("intercept", {"HSA_DISABLE_FRAGMENT_ALLOCATOR=1"}), [] { CHECK(!is_kept(allocate())); });
}

CASE(other_kinds_neither_give_nor_take) {
    in_child_with(with_tool("intercept", {"HSA_FORCE_FINE_GRAIN_PCIE=1"}), [] {
        void *plain = allocate(), *fine = nullptr;
        HIP(hipFree(plain));
        HIP(hipExtMallocWithFlags(&fine, 4 * KiB, hipDeviceMallocFinegrained));
        CHECK(fine != plain);
        CHECK(!is_kept(fine));
    });
}

CASE(kept_memory_counts_as_freed) {
    char* memory = allocate();
    const Pinned<char> pinned(64);
    char pageable[64] = {};
    HIP(hipMemcpyAsync(memory, pinned, 64, hipMemcpyHostToDevice, nullptr));
    HIP(hipFree(memory));
    CHECK(!is_known(memory));
    CHECK_CODE(hipFree(memory), hipErrorInvalidValue);
    CHECK_CODE(hipMemsetAsync(memory, 0, 64, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpyAsync(memory, pageable, 64, hipMemcpyHostToDevice, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpy(pageable, memory + 8, 8, hipMemcpyDeviceToHost), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpyAsync(memory, pinned, 64, hipMemcpyHostToDevice, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpy(pinned, memory + 8, 8, hipMemcpyDefault), hipErrorInvalidValue);
    const DeviceArray<char> larger(8 * KiB);
    CHECK_CODE(hipMemcpyAsync(memory, larger, 64, hipMemcpyDeviceToDevice, nullptr), hipErrorInvalidValue);
    CHECK(allocate() != allocate());
}

CASE(the_limit_has_room_for_what_is_kept) {
    in_child_with({"ROSEHIP_MEMORY_LIMIT=16M"}, [] {
        HIP(hipFree(allocate()));
        CHECK_EQ(free_bytes(), 16 * MiB);
        HIP(hipFree(allocate()));
        HIP(hipFree(allocate(16 * MiB)));
        HIP(hipFree(allocate()));
        void* pooled = nullptr;
        HIP(hipMallocAsync(&pooled, 16 * MiB, nullptr));
    });
}

// Each kept allocation is alone in one of ROCr's blocks.
CASE(a_full_device_gets_it_back) {
    on_software_gpus(1, {"ROSEHIP_VRAM=64M"}, [] {
        std::vector<void*> all;
        for (void* memory; hipMalloc(&memory, 128 * KiB) == hipSuccess;) {
            all.push_back(memory);
        }
        REQUIRE(all.size() >= 8 * 16);
        for (bool firsts : {false, true}) {
            for (size_t i = 0; i < all.size(); ++i) {
                if ((i % 16 == 0) == firsts) {
                    HIP(hipFree(all[i]));
                }
            }
        }
        allocate(all.size() * 128 * KiB - 4 * MiB);
    });
}

CASE(a_reset_gives_it_back) {
    watched([] {
        HIP(hipDeviceReset());
        REQUIRE(is_kept(allocate()));
        CHECK_EQ(given_back_by([] { HIP(hipDeviceReset()); }), 1);
    });
}

// The neighbours are in the block that ROCr has shared.
inline void check_that_nothing_is_kept_after(const std::function<void(void*)>& export_it) {
    watched([&] {
        char *exported = allocate(), *neighbour = allocate();
        REQUIRE(is_kept(allocate()));
        CHECK_EQ(given_back_by([&] { export_it(exported); }), 1);
        CHECK(!is_kept(exported));
        CHECK(!is_kept(neighbour));
    });
}

CASE(an_ipc_handle_ends_it) {
    check_that_nothing_is_kept_after([](void* memory) {
        hipIpcMemHandle_t handle;
        HIP(hipIpcGetMemHandle(&handle, memory));
    });
}

#if SINCE_HIP(7, 0)
CASE(a_dma_buf_ends_it, since_7_0) {
    check_that_nothing_is_kept_after([](void* memory) {
        int descriptor = -1;
        HIP(hipMemGetHandleForAddressRange(&descriptor, memory, 4 * KiB, hipMemRangeHandleTypeDmaBufFd, 0));
    });
}
#endif

CASE(peers_get_what_was_kept_and_it_is_then_given_back) {
    on_software_gpus(2, with_tool("intercept"), [] {
        char* first = allocate();
        REQUIRE(is_kept(first));
        HIP(hipSetDevice(1));
        CHECK(allocate() != first);
        HIP(hipDeviceEnablePeerAccess(0, 0));
        HIP(hipSetDevice(0));
        REQUIRE(allocate() == first);
        HIP(hipSetDevice(1));
        store_value<<<1, 1>>>(reinterpret_cast<unsigned*>(first), 7);
        unsigned value = 0;
        HIP(hipMemcpy(&value, first, sizeof value, hipMemcpyDeviceToHost));
        CHECK_EQ(value, 7);
        CHECK(!is_kept(first));
    });
}

}  // namespace malloc_cache
