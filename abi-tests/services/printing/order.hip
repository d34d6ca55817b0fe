// When device printf's output appears, and what the service costs.
#include <dirent.h>
#include <sys/wait.h>

#include <sstream>

#include "heap_counter.h"
#include "output.h"

typedef unsigned long TwoResults __attribute__((ext_vector_type(2)));
extern "C" __device__ TwoResults __ockl_call_host_function(
    unsigned long, unsigned long, unsigned long, unsigned long, unsigned long, unsigned long, unsigned long, unsigned long);

namespace order {

__global__ void count_from(unsigned first) {
    const unsigned number = first + global_index();
    printf("line %u of a text that takes more than one packet to reach the host: %u\n", number, number);
}

__global__ void print_if_odd(unsigned number) {
    if (number % 2) {
        printf("%u is odd\n", number);
    }
}

__global__ void print_and_set(unsigned* flag) {
    printf("first\n");
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

__global__ void wait_and_print(unsigned* flag) {
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) {
        __builtin_amdgcn_s_sleep(8);
    }
    printf("second\n");
}

__global__ void print_for_ever(unsigned* flag) {
    while (true) {
        printf(".");
        __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    }
}

__global__ void call_host(unsigned long function, unsigned long* results) {
    const auto result = __ockl_call_host_function(function, threadIdx.x, 2, 3, 4, 5, 6, 7);
    results[threadIdx.x] = result.x * 1000 + result.y;
}

// Checks that `output` is the whole lines of count_from() for 0 to count - 1, in any order.
static void check_lines(const std::string& output, unsigned count) {
    std::vector<std::string> lines, expected = tabulate(count, [](unsigned i) {
        return format("line %u of a text that takes more than one packet to reach the host: %u", i, i);
    });
    std::istringstream stream(output);
    for (std::string line; std::getline(stream, line);) {
        lines.push_back(line);
    }
    std::sort(lines.begin(), lines.end());
    std::sort(expected.begin(), expected.end());
    CHECK_SAME(lines, expected);
}

// The folder in /proc of each thread that rosehip has started.
static std::vector<std::string> helper_threads() {
    std::vector<std::string> threads;
    DIR* tasks = opendir("/proc/self/task");
    while (const dirent* task = readdir(tasks)) {
        const std::string folder = format("/proc/self/task/%s/", task->d_name);
        if (task->d_name[0] != '.' && read_file(folder + "comm") == "rosehip-host\n") {
            threads.push_back(folder);
        }
    }
    closedir(tasks);
    return threads;
}

// For where AMD's library may hang.
static void give_up_soon(bool may_hang) { alarm(on_stock() && may_hang ? 2 : 0); }

CHILD(print_and_return) {
    alarm(20);
    const Pinned<unsigned>& flag = *new Pinned<unsigned>;
    std::thread([&flag] {
        pause_briefly();
        __atomic_store_n(flag.get(), 1, __ATOMIC_RELEASE);
    }).detach();
    wait_and_print<<<1, 1>>>(flag);
}

CASE(output_appears_without_a_synchronise, abi) {
    const Child child = run_child("order.print_and_return");
    CHECK_EXIT(child, 0);
    CHECK_CONTAINS(child.output, "second\n");
}

} // namespace order

CASE(between_the_hosts_own_output, sample) {
    const Stream stream;
    const Event event;
    const std::string output = written_to(stdout, [&] {
        std::printf("a");
        print_number<<<1, 1, 0, stream>>>(1);
        HIP(hipStreamSynchronize(stream));
        std::printf("b");
        print_number<<<1, 1, 0, stream>>>(2);
        HIP(hipEventRecord(event, stream));
        HIP(hipEventSynchronize(event));
        std::printf("c");
        print_number<<<1, 1, 0, stream>>>(3);
        enqueue_on_host(stream, [] { std::printf("d"); });
        print_number<<<1, 1>>>(4);
        HIP(hipDeviceSynchronize());
        std::printf("e");
    });
    CHECK_EQ(output, "a1\nb2\nc3\nd4\ne");
}

CASE(many_waves_and_streams, abi) {
    const Stream streams[6];
    order::give_up_soon(kHip52);
    const auto launch = [&] {
        for (unsigned i = 0; i < 6; ++i) {
            order::count_from<<<4, 100, 0, streams[i]>>>(400 * i);
        }
    };
    order::check_lines(printed_by(launch), 2400);
}

CASE(kernels_that_need_each_other) {
    const Pinned<unsigned> flag;
    const Stream streams[2];
    order::give_up_soon(kHip52);
    const std::string output = printed_by([&] {
        on_threads(2, [&](unsigned i) {
            i == 0 ? order::wait_and_print<<<1, 1, 0, streams[0]>>>(flag)
                   : (pause_briefly(), order::print_and_set<<<1, 1, 0, streams[1]>>>(flag));
        });
    });
    CHECK(output == "first\nsecond\n" || (kBuffered && output == "second\nfirst\n"));
}

CASE(graph_on_any_stream, abi) {
    const Stream streams[2];
    order::give_up_soon(kHip52);
    const hipGraphExec_t graph = graph_of(streams[0], [&] {
        print_number<<<1, 1, 0, streams[0]>>>(1);
        print_number<<<1, 1, 0, streams[0]>>>(2);
    });
    for (unsigned i = 0; i < 3; ++i) {
        CHECK_EQ(printed_by([&] { HIP(hipGraphLaunch(graph, streams[i % 2])); }), "1\n2\n");
    }
}

CASE(each_device) {
    on_two_gpus({}, [] {
        for (unsigned device : {1, 0}) {
            HIP(hipSetDevice(device));
            CHECK_EQ(printed_by([&] { print_number<<<1, 1>>>(device); }), format("%u\n", device));
        }
    });
}

CASE(after_a_reset) {
    CHECK_EQ(printed_by([] { print_number<<<1, 1>>>(1); }), "1\n");
    HIP(hipDeviceReset());
    CHECK_EQ(printed_by([] { print_number<<<1, 1>>>(2); }), "2\n");
}

CASE(host_function) {
    const auto function = +[](uint64_t* results, const uint64_t* arguments) {
        results[0] = arguments[0];
        results[1] = arguments[1] + arguments[6];
    };
    const DeviceArray<unsigned long> results(70);
    order::call_host<<<1, 70>>>(reinterpret_cast<unsigned long>(function), results);
    CHECK_SAME(results.read(), tabulate(70, [](unsigned i) { return i * 1000ul + 9; }));
}

CHILD(exit_while_printing) {
    unsigned* flag;
    HIP(hipHostMalloc(&flag, sizeof *flag, hipHostMallocCoherent));
    *flag = 0;
    order::give_up_soon(kAbi > 5);
    order::print_for_ever<<<1, 1>>>(flag);
    wait_until([&] { return __atomic_load_n(flag, __ATOMIC_ACQUIRE); });
    std::exit(3);
}

CASE(exit_does_not_wait_for_good, faults) { CHECK_EXIT(run_child("order.exit_while_printing"), 3); }

CASE(fork_does_not_wait) {
    CHECK_EQ(printed_by([] { print_number<<<1, 1>>>(1); }), "1\n");
    const pid_t child = fork();
    if (child == 0) {
        _exit(std::fflush(nullptr));
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_EQ(printed_by([] { print_number<<<1, 1>>>(2); }), "2\n");
}

CASE(listener_starts_on_need_and_sleeps) {
    if (on_stock()) {
        skip("the threads are rosehip's");
    }
    const DeviceArray<unsigned long> cell(1);
    CHECK_EQ(order::helper_threads().size(), 0);
    const auto function = +[](uint64_t* results, const uint64_t*) { results[0] = results[1] = 0; };
    order::call_host<<<1, 1>>>(reinterpret_cast<unsigned long>(function), cell);
    HIP(hipDeviceSynchronize());
    const auto threads = order::helper_threads();
    REQUIRE(!threads.empty());
    // The file counts the thread's turns on a processor.
    wait_until([&] {
        const std::string before = read_file(threads[0] + "status");
        std::this_thread::sleep_for(5 * kPause);
        const std::string after = read_file(threads[0] + "status");
        const auto switches = [](const std::string& status) { return status.substr(status.find("voluntary_ctxt")); };
        return switches(before) == switches(after) && after.find("(sleeping)") != std::string::npos;
    });
}

// Buffered, each launch has its buffer read.
CASE(silent_kernels_cost_no_allocation) {
    const Stream stream;
    const auto launch = [&] { order::print_if_odd<<<1, 1, 0, stream>>>(2); };
    const hipGraphExec_t graph = graph_of(stream, launch);
    const auto allocations = [&] {
        const size_t before = heap_allocations_of_this_thread();
        for (unsigned i = 0; i < 10; ++i) {
            launch();
            HIP(hipGraphLaunch(graph, stream));
        }
        const size_t count = heap_allocations_of_this_thread() - before;
        HIP(hipStreamSynchronize(stream));
        return count;
    };
    size_t count = 0;
    CHECK_EQ(printed_by([&] { allocations(), count = allocations(); }), "");
    CHECK(kBuffered || count == 0);
}
