// Events that one process records and another waits for.
#include <array>
#include <deque>
#include <filesystem>

#include "packets.h"
#include "partner.h"

namespace ipc_events {

constexpr unsigned kFlags = hipEventInterprocess | hipEventDisableTiming;

// AMD's library leaves files behind for most events, under the name that is in the handle.
hipIpcEventHandle_t tidied_at_exit(const hipIpcEventHandle_t& handle) {
    static struct Names : std::vector<std::string> {
        ~Names() {
            for (const std::string& name : *this) {
                unlink(("/dev/shm/hip_" + name).c_str());
                unlink(("/tmp/" + name).c_str());
            }
        }
    } names;
    if (on_stock() && !std::getenv("TEST_PARTNER_SOCKET") && std::strncmp(handle.reserved, "/hip_", 5) == 0) {
        names.push_back(handle.reserved + 5);
    }
    return handle;
}

hipIpcEventHandle_t handle_of(hipEvent_t event) {
    hipIpcEventHandle_t handle;
    HIP(hipIpcGetEventHandle(&handle, event));
    return tidied_at_exit(handle);
}

hipEvent_t open(const hipIpcEventHandle_t& handle) {
    hipEvent_t event = nullptr;
    HIP(hipIpcOpenEventHandle(&event, handle));
    return event;
}

// The one file of /dev/shm that this process has mapped.
std::array<char, 256> shared_file() {
    const std::string maps = read_file("/proc/self/maps");
    const size_t start = maps.find("/dev/shm/");
    REQUIRE(start != std::string::npos);
    std::array<char, 256> path{};
    maps.copy(path.data(), std::min(maps.find('\n', start) - start, path.size() - 1), start);
    return path;
}

bool exists(const std::array<char, 256>& path) { return std::filesystem::exists(path.data()); }

__global__ void wait_until_at_least(unsigned* counter, unsigned value) {
    while (__atomic_load_n(counter, __ATOMIC_ACQUIRE) < value) {
        __builtin_amdgcn_s_sleep(8);
    }
}

enum Order : char {
    kCreate,
    kOpen,
    kExportCell,
    // Each record comes behind a kernel that waits to be let go, and one that counts in the cell.
    kRecord,
    kRecordOnSecondStream,
    kRecordByGraph,
    kLetOneGo,
    kLetSecondStreamGo,
    kSynchronize,
    kQuery,
    kDestroy,
    kNameFile,
    kLeave,
};

// Does what it is told with one event, and leaves without destroying it.
CHILD(servant) {
    const Channel test = Channel::to_test();
    const Pinned<unsigned> allowed(2);
    const DeviceArray<unsigned> cell(1);
    const Stream first(hipStreamNonBlocking), second(hipStreamNonBlocking);
    hipEvent_t event = nullptr;
    unsigned records = 0;
    const auto hold_and_count = [&] {
        wait_until_at_least<<<1, 1, 0, first>>>(allowed, ++records);
        store_value<<<1, 1, 0, first>>>(cell, records);
    };
    for (Order order; (order = test.receive<Order>()) != kLeave; test.tell()) {
        if (order == kCreate) {
            HIP(hipEventCreateWithFlags(&event, kFlags));
            test.send(handle_of(event));
        } else if (order == kOpen) {
            event = open(test.receive<hipIpcEventHandle_t>());
        } else if (order == kExportCell) {
            hipIpcMemHandle_t handle;
            HIP(hipIpcGetMemHandle(&handle, cell));
            test.send(handle);
        } else if (order == kRecord) {
            hold_and_count();
            HIP(hipEventRecord(event, first));
        } else if (order == kRecordOnSecondStream) {
            wait_until_at_least<<<1, 1, 0, second>>>(allowed + 1, 1);
            HIP(hipEventRecord(event, second));
        } else if (order == kRecordByGraph) {
            hipGraph_t graph;
            hipGraphNode_t node;
            hipGraphExec_t executable;
            HIP(hipGraphCreate(&graph, 0));
            HIP(hipGraphAddEventRecordNode(&node, graph, nullptr, 0, event));
            HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
            hold_and_count();
            HIP(hipGraphLaunch(executable, first));
        } else if (order == kLetOneGo || order == kLetSecondStreamGo) {
            __atomic_fetch_add(allowed + (order == kLetSecondStreamGo), 1, __ATOMIC_RELEASE);
        } else if (order == kSynchronize) {
            HIP(hipStreamSynchronize(first));
        } else if (order == kQuery) {
            test.send(hipEventQuery(event));
            (void)hipGetLastError();
        } else if (order == kDestroy) {
            HIP(hipEventDestroy(event));
        } else if (order == kNameFile) {
            test.send(shared_file());
        }
    }
    std::fill_n(allowed.get(), 2, ~0u);
}

struct Servant : Partner {
    explicit Servant(const std::vector<std::string>& prefix = {}) : Partner("ipc_events.servant", prefix) {}
    ~Servant() { leave(); }

    void does(Order order) {
        send(order);
        await();
    }
    template <class T> T answers(Order order) {
        send(order);
        const T answer = receive<T>();
        await();
        return answer;
    }
    hipIpcEventHandle_t creates() { return tidied_at_exit(answers<hipIpcEventHandle_t>(kCreate)); }
    void opens(const hipIpcEventHandle_t& handle) {
        send(kOpen);
        send(handle);
        await();
    }
    unsigned* shares_cell() {
        void* cell = nullptr;
        HIP(hipIpcOpenMemHandle(&cell, answers<hipIpcMemHandle_t>(kExportCell), hipIpcMemLazyEnablePeerAccess));
        return static_cast<unsigned*>(cell);
    }
    void leave() {
        if (is_running()) {
            send(kLeave);
            finish();
        }
    }
};

__global__ void copy_cell(unsigned* to, const unsigned* from) { *to = *from; }

CASE(the_host_waits_for_another_process, sample) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    CHECK_CODE(hipEventQuery(event), hipSuccess);
    HIP(hipEventSynchronize(event));
    servant.does(kRecord);
    CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
    std::atomic<bool> let_go{false};
    std::thread later([&] {
        pause_briefly();
        let_go = true;
        servant.does(kLetOneGo);
    });
    HIP(hipEventSynchronize(event));
    CHECK(let_go);
    later.join();
    CHECK_CODE(hipEventQuery(event), hipSuccess);
    HIP(hipEventDestroy(event));
}

// More streams than there are hardware queues, so that some share one with the waiting stream.
CASE(a_wait_holds_back_its_stream_and_no_other) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    const unsigned* cell = servant.shares_cell();
    const Pinned<unsigned> seen;
    const Stream stream(hipStreamNonBlocking);
    servant.does(kRecord);
    HIP(hipStreamWaitEvent(stream, event, 0));
    copy_cell<<<1, 1, 0, stream>>>(seen, cell);
    const std::deque<Stream> others(9);
    for (const Stream& other : others) {
        do_nothing<<<1, 1, 0, other>>>();
    }
    for (const Stream& other : others) {
        HIP(hipStreamSynchronize(other));
    }
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    servant.does(kLetOneGo);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(seen.load(), 1);
}

CASE(each_of_a_hundred_records_is_waited_for, sample) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    const unsigned* cell = servant.shares_cell();
    const Pinned<unsigned> seen;
    const Stream stream;
    for (unsigned record = 1; record <= 100; ++record) {
        servant.does(kRecord);
        REQUIRE(hipEventQuery(event) == hipErrorNotReady);
        servant.send(kLetOneGo);
        HIP(hipStreamWaitEvent(stream, event, 0));
        copy_cell<<<1, 1, 0, stream>>>(seen, cell);
        HIP(hipDeviceSynchronize());
        REQUIRE(seen.load() == record);
        servant.await();
    }
}

CASE(a_wait_is_for_the_record_of_its_time) {
    constexpr unsigned kRecords = 40;
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    const unsigned* cell = servant.shares_cell();
    const Pinned<unsigned> seen(kRecords);
    const Stream stream(hipStreamNonBlocking);
    for (unsigned i = 0; i < kRecords; ++i) {
        servant.does(kRecord);
        HIP(hipStreamWaitEvent(stream, event, 0));
        copy_cell<<<1, 1, 0, stream>>>(seen + i, cell);
    }
    for (unsigned i = 0; i < kRecords; ++i) {
        CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
        servant.does(kLetOneGo);
        wait_until([&] { return __atomic_load_n(seen + i, __ATOMIC_ACQUIRE) != 0; });
        CHECK_EQ(seen[i], i + 1);
    }
}

CASE(records_of_two_streams_finish_in_either_order) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    const Stream stream(hipStreamNonBlocking);
    servant.does(kRecord);
    HIP(hipStreamWaitEvent(stream, event, 0));
    servant.does(kRecordOnSecondStream);
    servant.does(kLetSecondStreamGo);
    HIP(hipEventSynchronize(event));
    pause_briefly();
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    servant.does(kLetOneGo);
    HIP(hipStreamSynchronize(stream));
    CHECK_CODE(hipEventQuery(event), hipSuccess);
}

CASE(either_process_may_record) {
    const Event event(kFlags);
    Servant servant;
    servant.opens(handle_of(event));
    for (int round = 0; round < 2; ++round) {
        {
            const Gate gate(nullptr);
            HIP(hipEventRecord(event));
            CHECK_CODE(servant.answers<hipError_t>(kQuery), hipErrorNotReady);
        }
        CHECK_CODE(servant.answers<hipError_t>(kQuery), hipSuccess);
        servant.does(kRecord);
        CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
        servant.does(kLetOneGo);
        servant.does(kSynchronize);
        CHECK_CODE(hipEventQuery(event), hipSuccess);
    }
}

CASE(a_graph_records_too) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    servant.does(kRecordByGraph);
    CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
    servant.does(kLetOneGo);
    HIP(hipEventSynchronize(event));
}

CASE(a_record_releases_to_system_scope_first) {
    in_child_with(with_tool("intercept"), [] {
        const Event event(kFlags | hipEventReleaseToDevice);
        const Stream stream(hipStreamNonBlocking);
        handle_of(event);
        HIP(hipEventRecord(event, stream));
        HIP(hipStreamSynchronize(stream));
        do_nothing<<<1, 1, 0, stream>>>();
        CHECK_MATCHES(HsaRecords::during([&] { HIP(hipEventRecord(event, stream)); }).text(), "*B?s* D*");
    });
}

CASE(a_record_outlives_its_event) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    servant.does(kRecord);
    servant.does(kDestroy);
    CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
    servant.does(kLetOneGo);
    HIP(hipEventSynchronize(event));
}

CASE(one_importer_leaving_does_not_break_the_next) {
    const Event event(kFlags);
    const hipIpcEventHandle_t handle = handle_of(event);
    Servant first, second;
    first.opens(handle);
    first.does(kDestroy);
    first.leave();
    second.opens(handle);
    const Gate gate(nullptr);
    HIP(hipEventRecord(event));
    CHECK_CODE(second.answers<hipError_t>(kQuery), hipErrorNotReady);
}

CASE(processes_with_equal_ids) {
    const std::string unshare = geteuid() == 0 ? "unshare" : "unshare --map-root-user";
    if (std::system((unshare + " --pid --fork true").c_str()) != 0) {
        skip("processes cannot have ids of their own here");
    }
    const std::vector<std::string> as_process_1{"sh", "-c", "exec " + unshare + " --pid --kill-child \"$@\"", "sh"};
    Servant first(as_process_1), second(as_process_1);
    const hipIpcEventHandle_t handle = first.creates();
    const hipEvent_t other = open(second.creates());
    second.opens(handle);
    first.does(kRecord);
    CHECK_CODE(second.answers<hipError_t>(kQuery), hipErrorNotReady);
    CHECK_CODE(hipEventQuery(other), hipSuccess);
    first.does(kLetOneGo);
    first.does(kSynchronize);
    CHECK_CODE(second.answers<hipError_t>(kQuery), hipSuccess);
}

CASE(the_last_to_leave_removes_the_file) {
    Servant creator, importer;
    const hipIpcEventHandle_t handle = creator.creates();
    importer.opens(handle);
    const auto file = creator.answers<std::array<char, 256>>(kNameFile);
    creator.leave();
    CHECK(exists(file));
    importer.leave();
    CHECK(!exists(file));
    std::filesystem::remove(file.data());
    hipEvent_t event;
    CHECK_CODE(hipIpcOpenEventHandle(&event, handle), hipErrorInvalidValue);
}

CASE(the_next_process_removes_the_file_of_a_killed_one) {
    Servant servant;
    servant.creates();
    const auto file = servant.answers<std::array<char, 256>>(kNameFile);
    servant.kill();
    const Event event(kFlags);
    CHECK(!exists(file));
    std::filesystem::remove(file.data());
}

CASE(a_finished_record_outlives_its_process) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    for (const Order order : {kRecord, kLetOneGo, kSynchronize}) {
        servant.does(order);
    }
    servant.kill();
    CHECK_CODE(hipEventSynchronize(event), hipSuccess);
    HIP(hipEventDestroy(event));
}

CASE(the_recorders_death_ends_a_wait_of_the_host) {
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    const auto file = shared_file();
    servant.does(kRecord);
    std::thread killer([&] {
        pause_briefly();
        servant.kill();
    });
    CHECK_CODE(hipEventSynchronize(event), hipErrorContextIsDestroyed);
    killer.join();
    CHECK_CODE(hipEventQuery(event), hipErrorContextIsDestroyed);
    CHECK_CODE(hipStreamWaitEvent(nullptr, event, 0), hipErrorContextIsDestroyed);
    check_that_kernels_run();
    HIP(hipEventDestroy(event));
    CHECK(!exists(file));
}

// What follows the wait must not run on data that never came.
CASE(the_recorders_death_fails_a_waiting_stream) {
    static unsigned ran = 0;
    Servant servant;
    const hipEvent_t event = open(servant.creates());
    servant.does(kRecord);
    HIP(hipStreamWaitEvent(nullptr, event, 0));
    HIP(hipStreamAddCallback(nullptr, [](hipStream_t, hipError_t status, void*) { ran += status == hipSuccess; }, nullptr, 0));
    servant.kill();
    CHECK_CODE(hipStreamSynchronize(nullptr), hipErrorLaunchFailure);
    CHECK_EQ(ran, 0);
}

CASE(events_hold_no_descriptors) {
    const auto descriptors = [] {
        using Listing = std::filesystem::directory_iterator;
        return std::distance(Listing("/proc/self/fd"), Listing());
    };
    std::deque<Event> events;
    const auto add = [&] {
        handle_of(events.emplace_back(kFlags));
        HIP(hipEventRecord(events.back()));
    };
    add();
    const auto before = descriptors();
    while (events.size() < 50) {
        add();
    }
    HIP(hipDeviceSynchronize());
    CHECK_EQ(descriptors(), before);
}

CASE(bad_arguments, abi) {
    const Event shared(kFlags), plain(hipEventDisableTiming);
    hipIpcEventHandle_t handle = handle_of(shared), other;
    hipEvent_t event;
    CHECK_CODE(hipIpcGetEventHandle(nullptr, shared), hipErrorInvalidValue);
    CHECK_CODE(hipIpcGetEventHandle(&other, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipIpcGetEventHandle(&other, plain), hipErrorInvalidConfiguration);
    CHECK_CODE(hipIpcOpenEventHandle(nullptr, handle), hipErrorInvalidValue);
    CHECK_CODE(hipIpcOpenEventHandle(&event, hipIpcEventHandle_t{}), hipErrorInvalidValue);
    CHECK_CODE(hipIpcOpenEventHandle(&event, handle), hipErrorInvalidContext);
}

CASE(damaged_handles_are_refused) {
    if (on_stock()) {
        skip("AMD's library makes a file of whatever name it finds in the handle");
    }
    Servant servant;
    const hipIpcEventHandle_t handle = servant.creates();
    for (unsigned bit = 0; bit < 8 * sizeof handle; ++bit) {
        hipIpcEventHandle_t damaged = handle;
        damaged.reserved[bit / 8] ^= 1 << bit % 8;
        hipEvent_t event;
        CHECK_CODE(hipIpcOpenEventHandle(&event, damaged), hipErrorInvalidValue);
    }
    HIP(hipEventDestroy(open(handle)));
}

} // namespace ipc_events
