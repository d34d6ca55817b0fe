// The packets and queues behind streams, events and callbacks. HsaRecords::text() explains the patterns.
#include <deque>
#include <set>

#include "packets.h"

#define CHECK_PACKETS(action, pattern) \
    check_matches(HsaRecords::during([&] { action; }).text(), pattern, "what " #action " sent", __FILE__, __LINE__)

constexpr const char* kSystemRelease = "*[BD]?s*";
constexpr const char* kNoSystemRelease = "!(*[BD]?s*)";

// A stream whose last packet is a launch that nothing has released yet.
struct UnreleasedWork {
    DeviceArray<unsigned> data{MiB};
    Pinned<unsigned> host{MiB};
    Stream stream{hipStreamNonBlocking};

    UnreleasedWork() {
        launch();
        HIP(hipStreamSynchronize(stream));
        launch();
        launch();
    }
    void launch() { append_digit<<<1, 1, 0, stream>>>(data, 1); }
};

CASE(hooks_see_every_doorbell, sample) {
    in_child_with(with_tool("hooks"), [] {
        UnreleasedWork work;
        CHECK_EQ(HsaRecords::during([&] { work.launch(); }).of_kind(HsaRecord::kDoorbell).size(), 1);
        HIP(hipStreamSynchronize(work.stream));
        CHECK_EQ(work.data.read()[0], 1111);
    });
}

CASE(a_ring_is_never_full) {
    in_child_with(with_tool("hooks", {"ROC_AQL_QUEUE_SIZE=64"}), [] {
        constexpr unsigned kSlots = 64, kLaunches = 3 * kSlots;
        const Pinned<unsigned> state;
        const Stream stream;
        Gate gate(stream);
        std::thread launcher([&] {
            for (unsigned value = 0; value < kLaunches; ++value) {
                mix_in<<<1, 1, 0, stream>>>(state, value);
            }
        });
        uint32_t most = 0;
        const auto look = [&] {
            for (const HsaRecord& doorbell : HsaRecords::take().of_kind(HsaRecord::kDoorbell)) {
                most = std::max(most, doorbell.value);
            }
            return most;
        };
        wait_until([&] { return look() >= kSlots / 4; });
        pause_briefly();
        gate.open();
        launcher.join();
        HIP(hipStreamSynchronize(stream));
        CHECK(look() < kSlots);
        CHECK_EQ(state.load(), mixed_sequence(kLaunches));
    });
}

CASE(a_launch_is_one_packet, sample) {
    in_child_with(with_tool("intercept"), [] {
        UnreleasedWork work;
        const HsaRecords records = HsaRecords::during([&] { work.launch(); });
        CHECK_MATCHES(records.text(), "Daa");
        CHECK(!records.empty() && records[0].barrier_bit);
    });
}

CASE(launches_that_are_awaited_one_by_one_need_no_barrier) {
    in_child_with(with_tool("intercept"), [] {
        UnreleasedWork work;
        const auto poll = [&] {
            while (hipStreamQuery(work.stream) == hipErrorNotReady) {
            }
        };
        for (int turn = 0; turn < 3; ++turn) {
            work.launch(), poll();
        }
        CHECK_PACKETS(work.launch(); poll(), "Dss+");
        CHECK_PACKETS(work.launch(); work.launch(); poll(), "Dss+ D?a B?s+");
        CHECK_PACKETS(work.launch(); poll(), "Dsa B?s+");
    });
}

CASE(polling_sends_one_release) {
    in_child_with(with_tool("intercept"), [] {
        UnreleasedWork work;
        Gate gate(work.stream);
        CHECK_PACKETS(for (int i = 0; i < 50; ++i) CHECK_CODE(hipStreamQuery(work.stream), hipErrorNotReady), "B?s+");
        gate.open();
        HIP(hipStreamSynchronize(work.stream));
        CHECK_PACKETS(HIP(hipStreamSynchronize(work.stream)); HIP(hipStreamQuery(work.stream)), "");
    });
}

static void check_record_releases(unsigned flags, const char* pattern) {
    UnreleasedWork work;
    Event event(flags);
    CHECK_PACKETS(HIP(hipEventRecord(event, work.stream)), pattern);
    // A wait that goes to sleep may ask for an interrupt, but adds no fence.
    CHECK_PACKETS(HIP(hipEventSynchronize(event)), "?(Bnn+)");
}

CASE(records_release_to_the_system, sample) {
    in_child_with(with_tool("intercept"), [] {
        for (unsigned flags : {0u, unsigned(hipEventDisableTiming), unsigned(hipEventReleaseToSystem)}) {
            check_record_releases(flags, "B?s+");
        }
    });
}

constexpr unsigned kDisableSystemFence = 0x20000000;
// HIP 5.2 has only the second.
constexpr unsigned kWeakFlag = kHip52 ? hipEventReleaseToDevice : kDisableSystemFence;

CASE(release_to_device_is_weak) {
    in_child_with(with_tool("intercept"), [] { check_record_releases(hipEventReleaseToDevice, "B[na]a+"); });
}

CASE(disabled_system_fence_is_weak, abi) {
    in_child_with(with_tool("intercept"), [] {
        hipEvent_t event;
        CHECK_CODE(hipEventCreateWithFlags(&event, kDisableSystemFence), kHip52 ? hipErrorInvalidValue : hipSuccess);
        if (!kHip52) {
            check_record_releases(kDisableSystemFence, kNoSystemRelease);
        }
    });
}

CASE(no_flush_setting_weakens_plain_records) {
    in_child_with(with_tool("intercept", {"ROC_EVENT_NO_FLUSH=1"}), [] {
        check_record_releases(hipEventDefault, "B[na]a+");
        check_record_releases(hipEventReleaseToSystem, "B?s+");
    });
}

// After a weak record that has completed, `action` has to send the release that is still owed.
template <class Action> void check_release_is_owed(const char* pattern, Action action) {
    UnreleasedWork work;
    Event event(kWeakFlag);
    HsaRecords::take();
    HIP(hipEventRecord(event, work.stream));
    HIP(hipEventSynchronize(event));
    action(work, event);
    CHECK_MATCHES(HsaRecords::take().text(), pattern);
}

CASE(weak_record_then_synchronise) {
    in_child_with(with_tool("intercept"), [] {
        check_release_is_owed(kSystemRelease, [](auto& work, auto&) { HIP(hipStreamSynchronize(work.stream)); });
        check_release_is_owed(kSystemRelease, [](auto&, auto&) { HIP(hipDeviceSynchronize()); });
        check_release_is_owed(kSystemRelease, [](auto& work, auto&) {
            while (hipStreamQuery(work.stream) == hipErrorNotReady) {
            }
        });
        check_release_is_owed(kSystemRelease, [](auto& work, auto&) { HIP(hipEventRecord(Event(), work.stream)); });
    });
}

static void download(UnreleasedWork& work, hipStream_t stream) {
    HIP(hipMemcpyAsync(work.host, work.data, work.data.bytes(), hipMemcpyDeviceToHost, stream));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(work.host.load(), 111);
}

CASE(weak_record_then_engine_copy) {
    in_child_with(with_tool("intercept"), [] {
        constexpr const char* kReleaseFirst = "*([!C])[BD]?s* C*";
        check_release_is_owed(kReleaseFirst, [](auto& work, auto&) { download(work, work.stream); });
        check_release_is_owed(kReleaseFirst, [](auto& work, auto& event) {
            Stream other(hipStreamNonBlocking);
            HIP(hipStreamWaitEvent(other, event, 0));
            download(work, other);
        });
    });
}

CASE(weak_record_then_callback) {
    in_child_with(with_tool("intercept"), [] {
        UnreleasedWork work;
        Event event(kWeakFlag);
        std::string before_callback;
        HsaRecords::take();
        HIP(hipEventRecord(event, work.stream));
        enqueue_on_host(work.stream, [&] { before_callback = HsaRecords::take().text(); });
        HIP(hipStreamSynchronize(work.stream));
        CHECK_MATCHES(before_callback, kSystemRelease);
    });
}

CASE(weak_record_then_another_gpu) {
    on_two_gpus(with_tool("intercept"), [] {
        UnreleasedWork work;
        Event event(kWeakFlag);
        const uint64_t producer = HsaRecords::take().of_kind(HsaRecord::kDispatch).back().queue;
        HIP(hipEventRecord(event, work.stream));
        HIP(hipSetDevice(1));
        Stream consumer;
        HIP(hipStreamWaitEvent(consumer, event, 0));
        do_nothing<<<1, 1, 0, consumer>>>();
        HIP(hipStreamSynchronize(consumer));
        HsaRecords produced, consumed;
        for (const HsaRecord& record : HsaRecords::take()) {
            (record.queue == producer ? produced : consumed).push_back(record);
        }
        CHECK_MATCHES(produced.text(), kSystemRelease);
        CHECK_MATCHES(consumed.text(), "@(*Bs* D*|*Ds*)");
    });
}

CASE(a_callback_is_one_barrier, sample) {
    in_child_with(with_tool("intercept"), [] {
        UnreleasedWork work;
        const auto callback_then_launch = [&] {
            enqueue_on_host(work.stream, pause_briefly);
            append_digit<<<1, 1, 0, work.stream>>>(work.host, 1);
            wait_until([&] { return __atomic_exchange_n(work.host.get(), 0, __ATOMIC_ACQ_REL) != 0; });
        };
        CHECK_PACKETS(callback_then_launch(), "B?s+ Dsa");
        HIP(hipStreamSynchronize(work.stream));
        CHECK_PACKETS(callback_then_launch(), "Dsa");
    });
}

CASE(idle_streams_add_no_packets) {
    in_child_with(with_tool("intercept"), [] {
        std::deque<Stream> streams(300);
        for (const Stream& stream : streams) {
            do_nothing<<<1, 1, 0, stream>>>();
        }
        do_nothing<<<1, 1>>>();
        HIP(hipDeviceSynchronize());
        Event event;
        CHECK_PACKETS((do_nothing<<<1, 1>>>()), "D[as][as]?(+)");
        HIP(hipDeviceSynchronize());
        CHECK_PACKETS(HIP(hipEventRecord(event, streams[7])), "B??+");
    });
}

static size_t queues_opened() { return HsaRecords::take().of_kind(HsaRecord::kNewQueue).size(); }

CASE(queues_open_on_need) {
    in_child_with(with_tool("intercept"), [] {
        std::deque<Stream> streams(20);
        CHECK_EQ(queues_opened(), 0);
        do_nothing<<<1, 1, 0, streams[9]>>>();
        HIP(hipDeviceSynchronize());
        CHECK_EQ(queues_opened(), 1);
    });
}

static void check_busy_streams_use(size_t queues) {
    std::deque<Stream> streams(20);
    Pinned<unsigned> flag;
    for (const Stream& stream : streams) {
        wait_until_set<<<1, 1, 0, stream>>>(flag);
    }
    CHECK_EQ(queues_opened(), queues);
    __atomic_store_n(flag.get(), 1, __ATOMIC_RELEASE);
    HIP(hipDeviceSynchronize());
}

CASE(four_queues_by_default) {
    in_child_with(with_tool("intercept", {"GPU_MAX_HW_QUEUES"}), [] { check_busy_streams_use(4); });
}

CASE(queue_limit_setting) {
    in_child_with(with_tool("intercept", {"GPU_MAX_HW_QUEUES=2"}), [] { check_busy_streams_use(2); });
}

CASE(priorities_and_masks_reach_their_own_queues) {
    in_child_with(with_tool("intercept", {"GPU_MAX_HW_QUEUES=1"}), [] {
        constexpr uint32_t kMask = 0x0ff0, kHsaLow = 0, kHsaHigh = 2;
        hipStream_t streams[4];
        HIP(hipStreamCreateWithPriority(&streams[0], hipStreamDefault, 1));
        HIP(hipStreamCreateWithPriority(&streams[1], hipStreamDefault, -1));
        HIP(hipExtStreamCreateWithCUMask(&streams[2], 1, &kMask));
        HIP(hipStreamCreate(&streams[3]));
        for (hipStream_t stream : streams) {
            do_nothing<<<1, 1, 0, stream>>>();
        }
        HIP(hipDeviceSynchronize());
        const HsaRecords records = HsaRecords::take(), launches = records.of_kind(HsaRecord::kDispatch);
        REQUIRE(launches.size() == 4);
        const auto was_set = [&](unsigned launch, HsaRecord::Kind kind, uint32_t value) {
            return std::any_of(records.begin(), records.end(), [&](const HsaRecord& r) {
                return r.kind == kind && r.queue == launches[launch].queue && r.value == value;
            });
        };
        CHECK(was_set(0, HsaRecord::kPriority, kHsaLow));
        CHECK(was_set(1, HsaRecord::kPriority, kHsaHigh));
        CHECK(was_set(2, HsaRecord::kUnitMask, kMask));
        CHECK_EQ((std::set{launches[0].queue, launches[1].queue, launches[2].queue, launches[3].queue}).size(), 4);
    });
}
