// When the host waits, and what waiting and idling cost. Costs are CPU time and context switches,
// which a busy machine does not inflate.
#include <sys/resource.h>

#include <deque>
#include <filesystem>

#include "common.h"

CASE(device_flags, abi) {
    unsigned flags = 9;
    HIP(hipGetDeviceFlags(&flags));
    CHECK_EQ(flags, hipDeviceScheduleSpin);
    for (unsigned schedule : {hipDeviceScheduleYield, hipDeviceScheduleBlockingSync, hipDeviceScheduleSpin, hipDeviceScheduleAuto}) {
        HIP(hipSetDeviceFlags(schedule | hipDeviceMapHost));
        HIP(hipGetDeviceFlags(&flags));
        CHECK_EQ(flags, schedule);
        check_that_kernels_run();
    }
    CHECK_CODE(hipGetDeviceFlags(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipSetDeviceFlags(0x100), hipErrorInvalidValue);
    CHECK_CODE(hipSetDeviceFlags(hipDeviceScheduleSpin | hipDeviceScheduleYield), after_hip_5_2(hipErrorInvalidValue));
}

struct WaitCost {
    double cpu_seconds;
    long sleeps;
};

constexpr std::chrono::milliseconds kLongPause(400);

// What it costs this thread to `wait` behind a kernel that runs for kLongPause.
template <class Wait> WaitCost cost_of_waiting(hipStream_t stream, Wait wait) {
    const auto so_far = [] {
        rusage usage;
        timespec time;
        REQUIRE(getrusage(RUSAGE_THREAD, &usage) == 0 && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0);
        return WaitCost{time.tv_sec + 1e-9 * time.tv_nsec, usage.ru_nvcsw};
    };
    do_nothing<<<1, 1, 0, stream>>>();
    wait();
    Gate gate(stream);
    gate.open_soon(kLongPause);
    const WaitCost before = so_far();
    wait();
    const WaitCost after = so_far();
    CHECK(gate.is_open());
    return {after.cpu_seconds - before.cpu_seconds, after.sleeps - before.sleeps};
}

template <class Wait> void check_wait_sleeps(const char* name, hipStream_t stream, Wait wait) {
    const double seconds = cost_of_waiting(stream, wait).cpu_seconds;
    if (seconds > 0.04) {
        fail(__FILE__, __LINE__, format("%s used %.3f s of CPU time", name, seconds));
    }
}

CASE(blocking_flag_sleeps, sample) {
    HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
    Stream stream;
    DeviceArray<unsigned> cell(1);
    check_wait_sleeps("a stream's wait", stream, [&] { HIP(hipStreamSynchronize(stream)); });
    check_wait_sleeps("the device's wait", stream, [&] { HIP(hipDeviceSynchronize()); });
    check_wait_sleeps("a copy", stream, [&] { cell.read(); });
}

CASE(blocking_event_sleeps) {
    HIP(hipSetDeviceFlags(hipDeviceScheduleSpin));
    Stream stream;
    Event event(hipEventBlockingSync);
    check_wait_sleeps("an event's wait", stream, [&] { HIP(hipEventRecord(event, stream)), HIP(hipEventSynchronize(event)); });
}

// The driver has 4096 events for a process, and a signal without one raises no interrupt.
CASE(more_blocking_events_than_interrupts) {
    const Stream stream;
    const Pinned<unsigned> cell;
    std::deque<Event> events;
    while (events.size() < 4200) {
        HIP(hipEventRecord(events.emplace_back(hipEventBlockingSync), stream));
    }
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 7);
    HIP(hipEventRecord(events.emplace_back(hipEventBlockingSync), stream));
    gate.open_soon();
    HIP(hipEventSynchronize(events.back()));
    CHECK_EQ(cell.load(), 7);
    const auto wait = [&] { HIP(hipEventRecord(events.back(), stream)), HIP(hipEventSynchronize(events.back())); };
    check_wait_sleeps("the last event's wait", stream, wait);
}

CASE(spin_flag_never_sleeps) {
    HIP(hipSetDeviceFlags(hipDeviceScheduleSpin));
    Stream stream;
    const auto sleeps = [&] { return cost_of_waiting(stream, [&] { HIP(hipStreamSynchronize(stream)); }).sleeps; };
    // A page fault or a contended lock may put the thread to sleep in one of the waits.
    CHECK_EQ(std::min({sleeps(), sleeps(), sleeps()}), 0);
}

// The CPU clock of each thread, apart from those of the software GPU.
static std::vector<clockid_t> thread_clocks() {
    std::vector<clockid_t> clocks;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        if (read_file(task.path() / "comm").rfind("softgpu", 0) != 0) {
            clocks.push_back(~unsigned(std::stoi(task.path().filename())) << 3 | 6); // as pthread_getcpuclockid
        }
    }
    return clocks;
}

CASE(idle_process_uses_no_cpu, sample) {
    Stream stream;
    do_nothing<<<1, 1, 0, stream>>>();
    enqueue_on_host(stream, [] {});
    check_that_kernels_run();
    HIP(hipDeviceSynchronize());
    pause_briefly();
    const std::vector<clockid_t> clocks = thread_clocks();
    const auto used = [&](clockid_t clock) {
        timespec time = {};
        return clock_gettime(clock, &time) == 0 ? time.tv_sec + 1e-9 * time.tv_nsec : 0;
    };
    const auto before = tabulate(clocks.size(), [&](unsigned i) { return used(clocks[i]); });
    REQUIRE(before[0] > 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(setting_or("TEST_IDLE_MS", 800)));
    for (size_t i = 0; i < clocks.size(); ++i) {
        CHECK(used(clocks[i]) - before[i] < 0.003);
    }
}

CASE(no_thread_per_stream) {
    in_child_with({"AMD_DIRECT_DISPATCH=0"}, [] {
        check_that_kernels_run();
        const size_t threads = thread_clocks().size();
        std::deque<Stream> streams(8);
        DeviceArray<unsigned> cells(8);
        for (unsigned i = 0; i < 8; ++i) {
            store_value<<<1, 1, 0, streams[i]>>>(cells + i, i);
        }
        CHECK_SAME(cells.read(), tabulate(8, [](unsigned i) { return i; }));
        CHECK_EQ(thread_clocks().size(), threads);
    });
}

// Launches a kernel that runs until another thread stops it after a pause, then `more` launches.
static void check_launches_wait(unsigned more) {
    Stream stream;
    Pinned<unsigned> flag;
    do_nothing<<<1, 1, 0, stream>>>();
    std::thread stopper([&] { pause_briefly(), __atomic_store_n(flag.get(), 1, __ATOMIC_RELEASE); });
    wait_until_set<<<1, 1, 0, stream>>>(flag);
    for (unsigned i = 0; i < more; ++i) {
        do_nothing<<<1, 1, 0, stream>>>();
    }
    CHECK_EQ(flag.load(), 1);
    stopper.join();
}

CASE(serialise_before_launches) { in_child_with({"AMD_SERIALIZE_KERNEL=1"}, [] { check_launches_wait(1); }); }
CASE(serialise_after_launches) { in_child_with({"AMD_SERIALIZE_KERNEL=2"}, [] { check_launches_wait(0); }); }
CASE(blocking_launches) { in_child_with({"HIP_LAUNCH_BLOCKING=1"}, [] { check_launches_wait(0); }); }
