// Races between streams, with fills for work. None depends on the order in which the work runs.
#include <atomic>
#include <thread>

#include "common.h"

namespace streams {

CASE(event_recorded_too_early) {
    DeviceArray<int> values(kCount);
    NonBlockingStream one, other;
    hipEvent_t event;
    HIP(hipEventCreate(&event));
    HIP(hipEventRecord(event, one));
    HIP(hipMemsetAsync(values, 1, kBytes, one)); // stream-race in event_recorded_too_early
    if (fixed()) {
        HIP(hipEventRecord(event, one));
    }
    HIP(hipEventSynchronize(event));
    HIP(hipMemsetAsync(values, 2, kBytes, other)); // stream-race in event_recorded_too_early
}

CASE(columns_share_a_byte) {
    DeviceArray<char> table(16 * 4);
    NonBlockingStream one, other;
    HIP(hipMemset2DAsync(table, 16, 1, fixed() ? 8 : 9, 4, one)); // stream-race in columns_share_a_byte
    HIP(hipMemset2DAsync(table + 8, 16, 2, 8, 4, other));         // stream-race in columns_share_a_byte
}

constexpr int kWaysToLearn = 7;

// In each of its ways, the host learns that work in `stream` has ended.
void learn_of_end(int way, hipStream_t stream) {
    hipEvent_t event;
    HIP(hipEventCreate(&event));
    HIP(hipEventRecord(event, stream));
    std::atomic<bool> is_called{false};
    float milliseconds;
    switch (way) {
    case 0:
        return HIP(hipStreamSynchronize(stream));
    case 1:
        return HIP(hipDeviceSynchronize());
    case 2:
        while (hipStreamQuery(stream) != hipSuccess) {
        }
        return;
    case 3:
        while (hipEventQuery(event) != hipSuccess) {
        }
        return;
    case 4:
        while (hipEventElapsedTime(&milliseconds, event, event) != hipSuccess) {
        }
        return;
    case 5:
        return std::thread([=] { HIP(hipEventSynchronize(event)); }).join();
    default:
        const auto note = [](hipStream_t, hipError_t, void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
        HIP(hipStreamAddCallback(stream, note, &is_called, 0));
        while (!is_called) {
            std::this_thread::yield();
        }
    }
}

CASE(host_waits_for_the_wrong_stream) {
    DeviceArray<int> values(kCount);
    NonBlockingStream one, other, idle;
    for (int way = 0; way < kWaysToLearn; ++way) {
        HIP(hipMemsetAsync(values, 1, kBytes, one)); // stream-race in host_waits_for_the_wrong_stream
        learn_of_end(way, fixed() ? one : idle);
        HIP(hipMemsetAsync(values, 2, kBytes, other)); // stream-race in host_waits_for_the_wrong_stream
        HIP(hipDeviceSynchronize());
    }
}

CASE(no_wait_for_the_flag) {
    DeviceArray<int> values(kCount);
    DeviceArray<uint32_t> flag(1);
    NonBlockingStream one, other;
    if (fixed()) {
        HIP(hipStreamWaitValue32(other, flag, 1, hipStreamWaitValueEq));
    }
    HIP(hipMemsetAsync(values, 2, kBytes, other)); // stream-race in no_wait_for_the_flag
    HIP(hipMemsetAsync(values, 1, kBytes, one));   // stream-race in no_wait_for_the_flag
    HIP(hipStreamWriteValue32(one, flag, 1, 0));
}

CASE(freed_in_another_stream) {
    NonBlockingStream one, other;
    void* memory;
    HIP(hipMallocAsync(&memory, kBytes, one)); // use-after-free in freed_in_another_stream
    HIP(hipMemsetAsync(memory, 1, kBytes, one)); // use-after-free in freed_in_another_stream
    if (fixed()) {
        follow(other, one);
    }
    HIP(hipFreeAsync(memory, other)); // use-after-free in freed_in_another_stream
    HIP(hipDeviceSynchronize());
}

CASE(allocated_in_another_stream) {
    NonBlockingStream one, other;
    void* memory;
    HIP(hipMallocAsync(&memory, kBytes, one)); // use-before-allocation in allocated_in_another_stream
    if (fixed()) {
        follow(other, one);
    }
    HIP(hipMemsetAsync(memory, 1, kBytes, other)); // use-before-allocation in allocated_in_another_stream
    HIP(hipFreeAsync(memory, other));
    HIP(hipDeviceSynchronize());
}

CASE(graph_outlives_its_memory) {
    NonBlockingStream stream;
    void* memory;
    HIP(hipMalloc(&memory, kBytes)); // use-after-free in graph_outlives_its_memory
    const hipGraphExec_t executable = graph_of(stream, [&] { HIP(hipMemsetAsync(memory, 1, kBytes, stream)); });
    HIP(hipGraphLaunch(executable, stream));
    HIP(hipFree(memory)); // use-after-free in graph_outlives_its_memory
    if (!fixed()) {
        HIP(hipGraphLaunch(executable, stream)); // use-after-free in graph_outlives_its_memory
    }
    HIP(hipStreamSynchronize(stream));
}

} // namespace streams
