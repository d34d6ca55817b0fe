// hipDeviceReset.
#include "common.h"

__device__ unsigned reset_symbol;

static void check_that_the_device_works() {
    check_that_kernels_run();
    Pinned<unsigned> number;
    Event event;
    const Stream created;
    for (hipStream_t stream : {hipStream_t(created), hipStream_t(nullptr), hipStreamPerThread}) {
        append_digit<<<1, 1, 0, stream>>>(number, 1);
        enqueue_on_host(stream, [&] { *number += 1; });
        HIP(hipEventRecord(event, stream));
        HIP(hipEventSynchronize(event));
    }
    CHECK_EQ(number.load(), 222);
    const auto large = random_below<unsigned>(MiB / 4, 1000);
    CHECK_SAME(DeviceArray<unsigned>(large).read(), large);
    unsigned result = 0;
    HIP(hipMemcpyToSymbol(HIP_SYMBOL(reset_symbol), &large[0], sizeof result));
    HIP(hipMemcpyFromSymbol(&result, HIP_SYMBOL(reset_symbol), sizeof result));
    CHECK_EQ(result, large[0]);
}

CASE(device_works_again, sample) {
    for (int round = 0; round < 3; ++round) {
        HIP(hipDeviceReset());
        check_that_the_device_works();
    }
}

CASE(memory_is_purged) {
    void *device, *pinned;
    HIP(hipMalloc(&device, 64));
    HIP(hipHostMalloc(&pinned, 64));
    HIP(hipDeviceReset());
    CHECK_CODE(hipMemset(device, 0, 64), hipErrorInvalidValue);
    CHECK_CODE(hipFree(device), hipErrorInvalidValue);
    CHECK_CODE(hipHostFree(pinned), hipErrorInvalidValue);
}

CASE(memory_is_given_back) {
    size_t available = 0, total = 0;
    HIP(hipMemGetInfo(&available, &total));
    for (int round = 0; round < 4; ++round) {
        void* leaked;
        HIP(hipMalloc(&leaked, available / 2));
        HIP(hipDeviceReset());
    }
}

CASE(streams_are_destroyed) {
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    do_nothing<<<1, 1, 0, stream>>>();
    HIP(hipDeviceReset());
    CHECK_CODE(hipStreamQuery(stream), hipErrorContextIsDestroyed);
    CHECK_CODE(hipStreamDestroy(stream), hipErrorContextIsDestroyed);
}

// Programs destroy their events after a reset, and AMD's library lets them.
CASE(events_survive) {
    Event event;
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    HIP(hipEventRecord(event, stream));
    HIP(hipDeviceReset());
    CHECK_CODE(hipEventQuery(event), hipSuccess);
    HIP(hipEventRecord(event, nullptr));
    HIP(hipEventSynchronize(event));
}

CASE(flags_return_to_their_default) {
    unsigned flags = 9;
    HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
    HIP(hipDeviceReset());
    HIP(hipGetDeviceFlags(&flags));
    CHECK_EQ(flags, hipDeviceScheduleSpin);
}

// Freeing the memory under the queued work would be a GPU fault.
CASE(reset_with_work_in_flight) {
    hipStream_t stream;
    unsigned* cell;
    std::atomic<bool> has_ended{false};
    HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    HIP(hipMalloc(&cell, 8 * MiB));
    enqueue_on_host(stream, pause_briefly);
    for (unsigned i = 0; i < 500; ++i) {
        mix_in<<<1, 1, 0, stream>>>(cell, i);
    }
    enqueue_on_host(stream, [&] { has_ended = true; });
    HIP(hipDeviceReset());
    CHECK(has_ended);
    check_that_the_device_works();
}

CASE(other_threads_get_new_default_streams) {
    std::atomic<int> step{0};
    on_threads(2, [&](unsigned thread) {
        if (thread == 0) {
            wait_until([&] { return step == 1; });
            HIP(hipDeviceReset());
            step = 2;
        } else {
            check_that_the_device_works();
            step = 1;
            wait_until([&] { return step == 2; });
            check_that_the_device_works();
        }
    });
}

CASE(other_devices_are_left_alone) {
    on_two_gpus({}, [] {
        Stream stream;
        DeviceArray<unsigned> number(1, 4);
        HIP(hipSetDevice(1));
        check_that_the_device_works();
        HIP(hipDeviceReset());
        int current = -1;
        HIP(hipGetDevice(&current));
        CHECK_EQ(current, 1);
        HIP(hipSetDevice(0));
        append_digit<<<1, 1, 0, stream>>>(number, 2);
        CHECK_EQ(number.read()[0], 42);
    });
}
