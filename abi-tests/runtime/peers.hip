// Access from one GPU to the memory of another, and which device is current.
#include "memory_kinds.h"

namespace peers {
using namespace memory_kinds;

constexpr uint32_t kPcie = 2;

__global__ void add_from(unsigned* sum, const unsigned* value) { *sum += *value; }

bool are_peers(int device, int owner) {
    int can = 9;
    HIP(hipDeviceCanAccessPeer(&can, device, owner));
    return can;
}

int link_attribute(hipDeviceP2PAttr name) {
    int value = 99;
    HIP(hipDeviceGetP2PAttribute(&value, name, 0, 1));
    return value;
}

void on_two_peers(const std::function<void()>& body) {
    on_two_gpus({}, [&] { are_peers(0, 1) ? body() : skip("the GPUs cannot be peers"); });
}

CASE(kernels_use_earlier_and_later_allocations, sample) {
    on_two_peers([] {
        HIP(hipSetDevice(1));
        DeviceArray<unsigned> small(1, 1), large(MiB, 20);
        HIP(hipSetDevice(0));
        HIP(hipDeviceEnablePeerAccess(1, 0));
        HIP(hipSetDevice(1));
        DeviceArray<unsigned> later(MiB, 300);
        HIP(hipDeviceSynchronize());
        HIP(hipSetDevice(0));
        DeviceArray<unsigned> sum(1);
        for (unsigned* value : {small + 0, large + MiB - 1, later + MiB - 1}) {
            add_from<<<1, 1>>>(sum, value);
        }
        add_from<<<1, 1>>>(later, sum);
        CHECK_EQ(sum.read()[0], 321);
        HIP(hipSetDevice(1));
        CHECK_EQ(later.read()[0], 621);
    });
}

CASE(events_order_work_on_peer_memory) {
    on_two_peers([] {
        HIP(hipDeviceEnablePeerAccess(1, 0));
        Stream first;
        Event first_done;
        HIP(hipSetDevice(1));
        Stream second;
        Event second_done;
        DeviceArray<unsigned> state(1);
        HIP(hipDeviceSynchronize());
        for (unsigned step = 0; step < 20; step += 2) {
            HIP(hipSetDevice(0));
            mix_in<<<1, 1, 0, first>>>(state, step);
            HIP(hipEventRecord(first_done, first));
            HIP(hipSetDevice(1));
            HIP(hipStreamWaitEvent(second, first_done, 0));
            mix_in<<<1, 1, 0, second>>>(state, step + 1);
            HIP(hipEventRecord(second_done, second));
            HIP(hipStreamWaitEvent(first, second_done, 0));
        }
        CHECK_EQ(state.read()[0], mixed_sequence(20));
    });
}

CASE(eight_gpus_read_one_another) {
    constexpr int kCount = 8;
    on_software_gpus(kCount, {}, [] {
        unsigned* cells[kCount];  // each device's bit, then its sum
        for (int device = 0; device < kCount; ++device) {
            const unsigned initial[] = {1u << device, 0};
            HIP(hipSetDevice(device));
            HIP(hipMalloc(&cells[device], sizeof initial));
            HIP(hipMemcpy(cells[device], initial, sizeof initial, hipMemcpyHostToDevice));
            for (int owner = 0; owner < kCount; ++owner) {
                CHECK_CODE(hipDeviceEnablePeerAccess(owner, 0), owner == device ? hipErrorInvalidDevice : hipSuccess);
            }
        }
        for (int device = 0; device < kCount; ++device) {
            unsigned sum = 0;
            HIP(hipSetDevice(device));
            for (unsigned* cell : cells) {
                add_from<<<1, 1>>>(cells[device] + 1, cell);
            }
            HIP(hipMemcpy(&sum, cells[device] + 1, sizeof sum, hipMemcpyDeviceToHost));
            CHECK_EQ(sum, 255);
        }
    });
}

// Device 0 reads what device 1 allocates after `prepare`.
void read_from_the_other_gpu(void (*prepare)()) {
    prepare();
    HIP(hipSetDevice(1));
    unsigned* value = nullptr;
    HIP(hipMalloc(&value, 4 * MiB));
    HIP(hipSetDevice(0));
    add_from<<<1, 1>>>(value, value);
    HIP(hipDeviceSynchronize());
}

CHILD(read_after_disabling) {
    read_from_the_other_gpu([] {
        HIP(hipDeviceEnablePeerAccess(1, 0));
        HIP(hipDeviceDisablePeerAccess(1));
    });
}

CHILD(read_against_the_direction) {
    read_from_the_other_gpu([] {
        HIP(hipSetDevice(1));
        HIP(hipDeviceEnablePeerAccess(0, 0));
    });
}

CASE(memory_is_closed_unless_enabled, faults) {
    on_software_gpus(2, {}, [] {
        for (const char* name : {"peers.read_after_disabling", "peers.read_against_the_direction"}) {
            const Child child = run_child(name);
            CHECK(child.status != 0);
            CHECK_MATCHES(child.errors, "*@(fault|hipErrorIllegalAddress)*");
        }
    });
}

CASE(free_waits_for_a_peer) {
    on_two_peers([] {
        HIP(hipDeviceEnablePeerAccess(1, 0));
        HIP(hipSetDevice(1));
        unsigned* cell = nullptr;
        HIP(hipMalloc(&cell, 4 * MiB));
        HIP(hipSetDevice(0));
        Stream stream(hipStreamNonBlocking);
        Gate gate(stream);
        store_value<<<1, 1, 0, stream>>>(cell, 1);
        gate.open_soon();
        HIP(hipFree(cell));
        CHECK(gate.is_open());
    });
}

CASE(enabling_and_disabling, abi) {
    on_two_peers([] {
        int can = 0;
        CHECK(!are_peers(0, 0));
        CHECK_CODE(hipDeviceCanAccessPeer(nullptr, 0, 1), hipErrorInvalidValue);
        CHECK_CODE(hipDeviceCanAccessPeer(&can, 0, 99), hipErrorInvalidDevice);
        CHECK_CODE(hipDeviceCanAccessPeer(&can, -1, 0), hipErrorInvalidDevice);
        CHECK_CODE(hipDeviceEnablePeerAccess(1, 1), hipErrorInvalidValue);
        for (int owner : {0, -1, 99}) {
            CHECK_CODE(hipDeviceEnablePeerAccess(owner, 0), hipErrorInvalidDevice);
            CHECK_CODE(hipDeviceDisablePeerAccess(owner), hipErrorInvalidDevice);
        }
        for (int round = 0; round < 2; ++round) {
            CHECK_CODE(hipDeviceDisablePeerAccess(1), hipErrorPeerAccessNotEnabled);
            CHECK_CODE(hipDeviceEnablePeerAccess(1, 0), hipSuccess);
            CHECK_CODE(hipDeviceEnablePeerAccess(1, 0), hipErrorPeerAccessAlreadyEnabled);
            CHECK_CODE(hipDeviceDisablePeerAccess(1), hipSuccess);
        }
    });
}

CASE(reset_undoes_access_both_ways) {
    on_two_peers([] {
        for (int round = 0; round < 2; ++round) {
            for (int device : {1, 0}) {
                HIP(hipSetDevice(device));
                CHECK_CODE(hipDeviceEnablePeerAccess(1 - device, 0), hipSuccess);
            }
            HIP(hipDeviceReset());
        }
    });
}

CASE(links_are_described, abi) {
    on_software_gpus(2, {}, [] {
        uint32_t type = 0, hops = 0;
        int value = 0;
        HIP(hipExtGetLinkTypeAndHopCount(0, 1, &type, &hops));
        CHECK_EQ(type, kPcie);
        CHECK_EQ(hops, 2);
        CHECK_EQ(link_attribute(hipDevP2PAttrPerformanceRank), kPcie);
        CHECK_EQ(link_attribute(hipDevP2PAttrAccessSupported), 1);
        CHECK_EQ(link_attribute(hipDevP2PAttrHipArrayAccessSupported), 1);
        CHECK(link_attribute(hipDevP2PAttrNativeAtomicSupported));
        CHECK_CODE(hipExtGetLinkTypeAndHopCount(0, 0, &type, &hops), hipErrorInvalidValue);
        CHECK_CODE(hipExtGetLinkTypeAndHopCount(-1, 0, &type, &hops), hipErrorInvalidValue);
        CHECK_CODE(hipExtGetLinkTypeAndHopCount(0, 1, nullptr, &hops), hipErrorInvalidValue);
        CHECK_CODE(hipExtGetLinkTypeAndHopCount(0, 2, &type, &hops), hipErrorInvalidDevice);
        CHECK_CODE(hipDeviceGetP2PAttribute(nullptr, hipDevP2PAttrAccessSupported, 0, 1), hipErrorInvalidValue);
        CHECK_CODE(hipDeviceGetP2PAttribute(&value, hipDeviceP2PAttr(4), 0, 1), hipErrorInvalidValue);
        CHECK_CODE(hipDeviceGetP2PAttribute(&value, hipDevP2PAttrAccessSupported, 1, 1), hipErrorInvalidDevice);
        CHECK_CODE(hipDeviceGetP2PAttribute(&value, hipDevP2PAttrAccessSupported, 0, 2), hipErrorInvalidDevice);
    });
}

CASE(small_bars_cannot_be_peers) {
    on_software_gpus(2, {"ROSEHIP_SMALL_BAR=1"}, [] {
        CHECK(!are_peers(0, 1) && !are_peers(1, 0));
        CHECK_EQ(link_attribute(hipDevP2PAttrAccessSupported), 0);
        CHECK_CODE(hipDeviceEnablePeerAccess(1, 0), hipErrorInvalidDevice);
        CHECK_CODE(hipDeviceDisablePeerAccess(1), hipErrorInvalidDevice);
        check_that_kernels_run();
    });
}

// Device 1 makes the objects, then device 0 is current while calls use and destroy them.
CASE(no_call_changes_the_current_device) {
    on_two_peers([] {
        void *device, *other, *pinned, *managed, *scratch;
        hipStream_t stream, extra;
        hipEvent_t start, end;
        Pages pages(4 * KiB);
        HIP(hipSetDevice(1));
        HIP(hipMalloc(&device, 64 * KiB));
        HIP(hipHostMalloc(&pinned, 64 * KiB));
        HIP(hipMallocManaged(&managed, 64 * KiB));
        HIP(hipHostRegister(pages, 4 * KiB, 0));
        HIP(hipStreamCreate(&stream));
        HIP(hipEventCreate(&start));
        HIP(hipEventCreate(&end));
        HIP(hipSetDevice(0));
        hipPointerAttribute_t attributes;
        size_t size, total;
        unsigned flags;
        uint32_t type, hops;
        int number;
        float time;
#define STAYS(...)                                 \
    do {                                           \
        int current = -1;                          \
        HIP(__VA_ARGS__);                          \
        HIP(hipGetDevice(&current));               \
        CHECK_EQ(current, 0);                      \
    } while (false)
        STAYS(hipMalloc(&other, 64 * KiB));
        STAYS(hipMallocPitch(&scratch, &size, 10, 10));
        STAYS(hipMemGetInfo(&size, &total));
        STAYS(hipDeviceTotalMem(&size, 1));
        STAYS(hipPointerGetAttributes(&attributes, device));
        STAYS(hipPointerGetAttribute(&number, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device));
        STAYS(hipMemGetAddressRange(&scratch, &size, device));
        STAYS(hipMemPtrGetInfo(device, &size));
        STAYS(hipHostGetDevicePointer(&scratch, pages, 0));
        STAYS(hipHostGetFlags(&flags, pinned));
        STAYS(hipDeviceCanAccessPeer(&number, 1, 0));
        STAYS(hipDeviceGetP2PAttribute(&number, hipDevP2PAttrAccessSupported, 1, 0));
        STAYS(hipExtGetLinkTypeAndHopCount(1, 0, &type, &hops));
        STAYS(hipDeviceEnablePeerAccess(1, 0));
        STAYS(hipMemAdvise(managed, 64, hipMemAdviseSetPreferredLocation, 1));
        STAYS(hipMemPrefetchAsync(managed, 64, 1, nullptr));
        STAYS(hipMemPrefetchAsync(managed, 64, 1, stream));
        STAYS(hipMemRangeGetAttribute(&number, 4, hipMemRangeAttributeReadMostly, managed, 64));
        STAYS(hipEventRecord(start, stream));
        STAYS(hipMemsetAsync(device, 1, 64 * KiB, stream));
        STAYS(hipMemcpyAsync(pinned, device, 64 * KiB, hipMemcpyDefault, stream));
        STAYS(hipMemcpyAsync(other, device, 64 * KiB, hipMemcpyDefault, stream));
        STAYS(hipStreamAddCallback(stream, [](hipStream_t, hipError_t, void*) { (void)hipSetDevice(1); }, nullptr, 0));
        STAYS(hipEventRecord(end, stream));
        STAYS(hipStreamCreate(&extra));
        STAYS(hipStreamWaitEvent(extra, end, 0));
        STAYS(hipEventSynchronize(end));
        STAYS(hipEventQuery(end));
        STAYS(hipEventElapsedTime(&time, start, end));
        STAYS(hipStreamSynchronize(stream));
        STAYS(hipStreamQuery(stream));
        STAYS(hipStreamGetFlags(stream, &flags));
        STAYS(hipStreamGetPriority(stream, &number));
        STAYS(hipMemset(device, 2, 64));
        STAYS(hipMemcpy(device, other, 64 * KiB, hipMemcpyDefault));
        STAYS(hipMemcpy(&number, device, 4, hipMemcpyDefault));
        STAYS(hipMemcpy(device, &number, 4, hipMemcpyDefault));
        STAYS(hipDeviceSynchronize());
        STAYS(hipDeviceDisablePeerAccess(1));
        STAYS(hipEventDestroy(end));
        STAYS(hipStreamDestroy(stream));
        STAYS(hipHostUnregister(pages));
        STAYS(hipHostFree(pinned));
        STAYS(hipFree(managed));
        STAYS(hipFree(device));
#undef STAYS
    });
}

}  // namespace peers
