// Launches whose blocks wait for each other, on one GPU and on two.
#include "graphs.h"

#include <hip/hip_cooperative_groups.h>
#include <unistd.h>

namespace cooperative {

using namespace graphs;
namespace groups = cooperative_groups;

// In each round, every block takes its neighbour's value. Unless all blocks run at once this never
// ends, and if one passes a barrier early the values are wrong.
template <class Group> __device__ void pass_around(Group group, unsigned* ring, unsigned block, unsigned blocks, unsigned rounds) {
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned value = ring[(block + 1) % blocks];
        group.sync();
        if (threadIdx.x == blockDim.x - 1) {
            ring[block] = mixed(value, block);
        }
        group.sync();
    }
}

__global__ void in_one_grid(unsigned* ring, unsigned rounds) {
    pass_around(groups::this_grid(), ring, blockIdx.x + gridDim.x * blockIdx.y, gridDim.x * gridDim.y, rounds);
}

__global__ void in_all_grids(unsigned* ring, unsigned rounds) {
    groups::multi_grid_group all = groups::this_multi_grid();
    pass_around(all, ring, all.thread_rank() / blockDim.x, all.size() / blockDim.x, rounds);
}

__global__ void describe_grids(unsigned* facts) {
    groups::multi_grid_group all = groups::this_multi_grid();
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        facts[0] = all.num_grids(), facts[1] = all.grid_rank(), facts[2] = all.size(), facts[3] = all.thread_rank();
    }
}

__global__ void ask_validity(unsigned* answer) {
    *answer = groups::this_grid().is_valid() + 2 * groups::this_multi_grid().is_valid();
}

const void* const kInOneGrid = reinterpret_cast<const void*>(in_one_grid);

// The values on the GPU, and what they should be.
struct Ring {
    explicit Ring(unsigned size) : values(size), expected(size) {}

    // Gives the arguments for a launch of this many blocks, which is then expected.
    void** expect(unsigned blocks) {
        for (unsigned round = 0; round < rounds; ++round) {
            const std::vector<unsigned> before = expected;
            for (unsigned block = 0; block < blocks; ++block) {
                expected[block] = mixed(before[(block + 1) % blocks], block);
            }
        }
        return arguments;
    }

    void launch(dim3 grid, unsigned threads, hipStream_t stream, unsigned shared_bytes = 0) {
        HIP(hipLaunchCooperativeKernel(kInOneGrid, grid, threads, expect(grid.x * grid.y), shared_bytes, stream));
    }

    void check() const { CHECK(std::equal(expected.begin(), expected.end(), values.get())); }

    void check_after(hipStream_t stream) const {
        HIP(hipStreamSynchronize(stream));
        check();
    }

    Pinned<unsigned> values;
    std::vector<unsigned> expected;
    unsigned *address = values, rounds = 2;
    void* arguments[2] = {&address, &rounds};
};

unsigned most_blocks(unsigned threads, unsigned shared_bytes) {
    int blocks = 0;
    HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kInOneGrid, threads, shared_bytes));
    return blocks * device_attribute(hipDeviceAttributeMultiprocessorCount);
}

// Each launch has another number of blocks, so each needs its own set-up.
CASE(grids_synchronise, sample, abi) {
    CHECK_EQ(device_attribute(hipDeviceAttributeCooperativeLaunch), 1);
    Ring ring(24);
    ring.launch(24, 130, nullptr);
    ring.launch(1, 1, nullptr);
    ring.launch(dim3(3, 5), 64, nullptr);
    ring.launch(2, 1024, nullptr);
    ring.check_after(nullptr);
}

CASE(only_such_a_grid_is_valid) {
    Pinned<unsigned> answers(2);
    unsigned* second = answers + 1;
    void* arguments[] = {&second};
    answers[0] = 9;
    ask_validity<<<1, 1>>>(answers);
    HIP(hipLaunchCooperativeKernel(reinterpret_cast<const void*>(ask_validity), 1, 1, arguments, 0, nullptr));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(answers[0], 0);
    // Later device libraries take any cooperative grid for a valid multi-grid.
    CHECK_EQ(kHip52 ? answers[1] : answers[1] & 1, 1);
}

CASE(occupancy_bounds_the_grid, abi) {
    const unsigned shared_bytes = 20 * KiB, most = most_blocks(64, shared_bytes);
    Ring ring(most);
    CHECK_CODE(hipLaunchCooperativeKernel(kInOneGrid, most + 1, 64, ring.arguments, shared_bytes, nullptr),
               hipErrorCooperativeLaunchTooLarge);
    CHECK_CODE(hipLaunchCooperativeKernel(kInOneGrid, most_blocks(65, 0) + 1, 65, ring.arguments, 0, nullptr),
               hipErrorCooperativeLaunchTooLarge);
    ring.launch(most, 64, nullptr, shared_bytes);
    ring.check_after(nullptr);
}

CASE(every_wave_slot_is_filled) {
    const unsigned most = most_blocks(1024, 0);
    Ring ring(most);
    ring.rounds = 1;
    ring.launch(most, 1024, nullptr);
    ring.check_after(nullptr);
}

CASE(every_cooperative_spelling, abi) {
    Ring ring(5);
    const auto per_thread = exported<hipError_t(const void*, dim3, dim3, void**, unsigned, hipStream_t)>(
        "hipLaunchCooperativeKernel_spt");
    HIP(per_thread(kInOneGrid, 5, 64, ring.expect(5), 0, nullptr));
    ring.check_after(hipStreamPerThread);
#if HIP_VERSION >= 60200000
    hipFunction_t function;
    HIP(hipGetFuncBySymbol(&function, kInOneGrid));
    HIP(hipModuleLaunchCooperativeKernel(function, 2, 2, 1, 64, 1, 1, 0, nullptr, ring.expect(4)));
#endif
#if HIP_VERSION_MAJOR >= 7
    hipLaunchAttribute attribute = {};
    attribute.id = hipLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
    const hipLaunchConfig_t configuration = {3, 64, 0, nullptr, &attribute, 1};
    HIP(hipLaunchKernelExC(&configuration, kInOneGrid, ring.expect(3)));
    const HIP_LAUNCH_CONFIG driver_configuration = {5, 1, 1, 64, 1, 1, 0, nullptr, &attribute, 1};
    HIP(hipDrvLaunchKernelEx(&driver_configuration, function, ring.expect(5), nullptr));
#endif
    ring.check_after(nullptr);
}

// The work around the launch is on other queues and on a copy engine.
CASE(keeps_its_place_in_the_stream, sample) {
    constexpr size_t kWords = MiB / 4;
    const Stream stream(hipStreamNonBlocking);
    Ring ring(kWords);
    DeviceArray<unsigned> on_device(kWords);
    ring.address = on_device;
    HIP(hipDeviceSynchronize());
    Gate gate(stream);
    for (unsigned i = 1; i <= 3; ++i) {
        HIP(hipMemcpyAsync(on_device, ring.values, MiB, hipMemcpyDefault, stream));
        ring.launch(4, 64, stream);
        mix_in<<<1, 1, 0, stream>>>(on_device, i);
        ring.expected[0] = mixed(ring.expected[0], i);
        ring.launch(3, 64, stream);
        HIP(hipMemcpyAsync(ring.values, on_device, MiB, hipMemcpyDefault, stream));
    }
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    gate.open();
    ring.check_after(stream);
}

CASE(waits_behind_a_callback) {
    const Stream stream;
    Ring ring(4);
    enqueue_on_host(stream, [&] {
        pause_briefly();
        ring.values[1] = 5;
    });
    ring.expected[1] = 5;
    ring.launch(4, 64, stream);
    HIP(hipDeviceSynchronize());
    ring.check();
}

// More packets than the cooperative queue has slots.
CASE(threads_share_the_queue) {
    on_threads(3, [](unsigned thread) {
        const Stream stream(hipStreamNonBlocking);
        Ring ring(4);
        ring.rounds = 1;
        for (unsigned i = 0; i < 60; ++i) {
            ring.launch(2 + thread, 1, stream);
        }
        ring.check_after(stream);
    });
}

CASE(bad_cooperative_launches, abi) {
    Ring ring(1);
    const auto launch = [&](dim3 grid, dim3 block, unsigned shared_bytes = 0, const void* kernel = kInOneGrid) {
        return hipLaunchCooperativeKernel(kernel, grid, block, ring.arguments, shared_bytes, nullptr);
    };
    const hipError_t empty = kAbi == 7 ? hipErrorInvalidConfiguration : hipErrorInvalidValue;
    CHECK_CODE(launch(0, 1), empty);
    CHECK_CODE(launch(1, 0), empty);
    CHECK_CODE(launch(1, 1025), hipErrorInvalidConfiguration);
    CHECK_CODE(launch(1 << 24, 256), hipErrorInvalidConfiguration);
    CHECK_CODE(launch(1, 1, 64 * KiB + 1), kHip57 ? hipErrorInvalidValue : hipErrorCooperativeLaunchTooLarge);
    CHECK_CODE(launch(1, 1, 0, nullptr), kAbi == 5 ? hipErrorInvalidSymbol : hipErrorInvalidDeviceFunction);
    CHECK_CODE(launch(1, 1, 0, &ring), hipErrorInvalidSymbol);
    ring.check_after(nullptr);
    check_that_kernels_run();
}

CASE(is_captured, abi) {
    const Stream stream;
    Ring ring(6);
    const Graph graph = capture(stream, [&] {
        HIP(hipLaunchCooperativeKernel(kInOneGrid, 6, 64, ring.arguments, 0, stream));
        mix_in<<<1, 1, 0, stream>>>(ring.values, 7);
    });
    REQUIRE(nodes_of(graph).size() == 2);
    const Exec executable(graph);
    for (int replay = 0; replay < 2; ++replay) {
        executable.launch(stream);
        ring.expect(6);
        ring.expected[0] = mixed(ring.expected[0], 7);
    }
    ring.check_after(stream);
}

#if SINCE_HIP(5, 7)
CASE(node_stays_cooperative, abi, since_5_7) {
    Ring ring(6);
    KernelCall call(in_one_grid, ring.address, ring.rounds);
    call.gridDim = 1 << 20;
    const Graph graph;
    Node node;
    HIP(hipGraphAddKernelNode(&node, graph, nullptr, 0, call));
    hipKernelNodeAttrValue value = {};
    value.cooperative = 1;
    HIP(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeCooperative, &value));
    hipGraphExec_t refused;
    REQUIRE(hipGraphInstantiate(&refused, graph, nullptr, nullptr, 0) == hipErrorCooperativeLaunchTooLarge);

    call.gridDim = 6;
    HIP(hipGraphKernelNodeSetParams(node, call));
    const Exec executable(graph);
    executable.launch(nullptr);
    ring.expect(6);
    call.gridDim = 3;
    HIP(hipGraphExecKernelNodeSetParams(executable, node, call));
    call.gridDim = 1 << 20;
    CHECK_INVALID(hipGraphExecKernelNodeSetParams(executable, node, call));
    executable.launch(nullptr);
    ring.expect(3);
    ring.check_after(nullptr);
}
#endif

// A launch for each of two devices.
struct Pair {
    Pair(const void* kernel, void** arguments) {
        for (int i : {0, 1}) {
            HIP(hipSetDevice(i));
            launches[i] = {const_cast<void*>(kernel), 3, 64, arguments, 0, nullptr};
            HIP(hipStreamCreate(&launches[i].stream));
        }
    }

    hipLaunchParams launches[2];
};

const void* const kInAllGrids = reinterpret_cast<const void*>(in_all_grids);
constexpr unsigned kNoWaits = hipCooperativeLaunchMultiDeviceNoPreSync | hipCooperativeLaunchMultiDeviceNoPostSync;

CASE(grids_of_two_gpus_synchronise, sample, abi) {
    on_two_gpus({}, [] {
        Ring ring(6);
        Pair pair(kInAllGrids, ring.expect(6));
        HIP(hipLaunchCooperativeKernelMultiDevice(pair.launches, 2, 0));
        ring.check();
#if HIP_VERSION >= 60200000
        hipFunctionLaunchParams launches[2];
        for (int i : {0, 1}) {
            launches[i] = {nullptr, 2, 1, 1, 64, 1, 1, 0, pair.launches[i].stream, ring.arguments};
            HIP(hipSetDevice(i));
            HIP(hipGetFuncBySymbol(&launches[i].function, kInAllGrids));
        }
        HIP(hipModuleLaunchCooperativeKernelMultiDevice(launches, 2, 0));
        ring.expect(4);
        ring.check();
#endif
    });
}

CASE(grids_know_their_places) {
    on_two_gpus({}, [] {
        Pinned<unsigned> facts(8);
        unsigned* addresses[] = {facts, facts + 4};
        void* arguments[] = {&addresses[0], &addresses[1]};
        Pair pair(reinterpret_cast<const void*>(describe_grids), arguments);
        pair.launches[1].args = arguments + 1;
        HIP(hipLaunchCooperativeKernelMultiDevice(pair.launches, 2, 0));
        const unsigned expected[] = {2, 0, 384, 0, 2, 1, 384, 192};
        CHECK(std::equal(expected, expected + 8, facts.get()));
    });
}

CASE(unmatched_grids_without_waits, abi) {
    on_two_gpus({}, [] {
        Ring ring(8);
        Pair pair(kInAllGrids, ring.arguments);
        std::swap(pair.launches[0], pair.launches[1]);
        Gate gate(pair.launches[0].stream);
        for (unsigned blocks : {5, 1, 2}) {
            pair.launches[0].gridDim = kAbi < 7 ? 3 : std::min(blocks, 4u);
            pair.launches[1].gridDim = kAbi < 7 ? blocks : std::min(blocks, 4u);
            HIP(hipLaunchCooperativeKernelMultiDevice(pair.launches, 2, kNoWaits));
            ring.expect(pair.launches[0].gridDim.x + pair.launches[1].gridDim.x);
        }
        CHECK_CODE(hipStreamQuery(pair.launches[1].stream), hipErrorNotReady);
        gate.open();
        HIP(hipStreamSynchronize(pair.launches[0].stream));
        ring.check_after(pair.launches[1].stream);
    });
}

CASE(launches_have_to_match_from_hip_7, abi) {
    on_two_gpus({}, [] {
        const auto with = [](auto change) {
            Pinned<unsigned> cell;
            unsigned *address = cell, value = 8;
            void* arguments[] = {&address, &value};
            Pair pair(reinterpret_cast<const void*>(do_nothing), arguments);
            change(pair.launches[1]);
            return hipExtLaunchMultiKernelMultiDevice(pair.launches, 2, 0);
        };
        const hipError_t expected = kAbi < 7 ? hipSuccess : hipErrorInvalidValue;
        CHECK_CODE(with([](auto& it) { it.gridDim = 2; }), expected);
        CHECK_CODE(with([](auto& it) { it.blockDim = 32; }), expected);
        CHECK_CODE(with([](auto& it) { it.sharedMem = 4; }), expected);
        CHECK_CODE(with([](auto& it) { it.func = reinterpret_cast<void*>(store_value); }), expected);
    });
}

CASE(serialised_grids_do_not_wait_for_each_other) {
    on_two_gpus({"AMD_SERIALIZE_KERNEL=3"}, [] {
        Ring ring(6);
        Pair pair(kInAllGrids, ring.expect(6));
        alarm(on_stock() ? 2 : 0); // AMD's library waits for the first grid before it launches the second
        HIP(hipLaunchCooperativeKernelMultiDevice(pair.launches, 2, kNoWaits));
        ring.check();
    });
}

CASE(plain_launches_on_two_gpus, abi) {
    on_two_gpus({}, [] {
        Pinned<unsigned> cells(2);
        unsigned *addresses[] = {cells, cells + 1}, value = 8;
        void* arguments[2][2] = {{&addresses[0], &value}, {&addresses[1], &value}};
        Pair pair(reinterpret_cast<const void*>(store_value), arguments[0]);
        pair.launches[1].args = arguments[1];
        HIP(hipExtLaunchMultiKernelMultiDevice(pair.launches, 2, 0));
        CHECK_EQ(cells[0] + cells[1], 16);
    });
}

CASE(bad_lists_of_launches, abi) {
    on_two_gpus({}, [] {
        Pair pair(reinterpret_cast<const void*>(do_nothing), nullptr);
        for (const char* name : {"hipLaunchCooperativeKernelMultiDevice", "hipExtLaunchMultiKernelMultiDevice"}) {
            const auto launch = exported<hipError_t(hipLaunchParams*, int, unsigned)>(name);
            const auto with = [&](auto change) {
                hipLaunchParams one = pair.launches[0];
                change(one);
                return launch(&one, 1, 0);
            };
            hipLaunchParams twice[] = {pair.launches[0], pair.launches[0], pair.launches[1]};
            CHECK_CODE(launch(nullptr, 1, 0), hipErrorInvalidValue);
            CHECK_CODE(launch(twice, 0, 0), after_hip_5_2(hipErrorInvalidValue));
            CHECK_CODE(launch(twice, 1, 4), after_hip_5_2(hipErrorInvalidValue));
            CHECK_CODE(launch(twice, 2, 0), hipErrorInvalidDevice);
            CHECK_CODE(launch(twice, 3, 0), kAbi == 7 ? hipErrorInvalidDevice : hipErrorInvalidValue);
            CHECK_CODE(with([](auto& it) { it.stream = nullptr; }), hipErrorInvalidHandle);
            CHECK_CODE(with([](auto& it) { it.func = nullptr; }), hipErrorInvalidSymbol);
            CHECK_CODE(with([](auto& it) { it.blockDim = 0; }), hipErrorInvalidConfiguration);
            CHECK_CODE(with([](auto& it) { it.gridDim = 0; }), kAbi == 7 ? hipErrorInvalidConfiguration : hipErrorInvalidValue);
        }
    });
}

CASE(one_bad_launch_stops_all) {
    on_two_gpus({}, [] {
        Pinned<unsigned> cell;
        unsigned *address = cell, value = 8;
        void* arguments[] = {&address, &value};
        Pair pair(reinterpret_cast<const void*>(store_value), arguments);
        pair.launches[1].gridDim = 1 << 20;
        CHECK(hipLaunchCooperativeKernelMultiDevice(pair.launches, 2, 0) != hipSuccess);
        HIP(hipStreamSynchronize(pair.launches[0].stream));
        CHECK_EQ(cell.load(), 0);
    });
}

} // namespace cooperative
