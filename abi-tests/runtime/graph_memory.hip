// Allocation nodes and free nodes of graphs.
#include "pools.h"

namespace pools::in_graphs {

using namespace graphs;

// A graph that allocates and marks memory, and leaves it for somebody else to free.
inline Graph producer(hipStream_t stream, const Stamps& stamps, unsigned*& memory, unsigned stamp = 1) {
    return capture(stream, [&] {
        memory = allocate(MiB, stream);
        stamps.write(stream, memory, MiB, stamp);
    });
}

inline void allocate_use_and_free(hipStream_t stream, const Stamps& stamps, size_t bytes, unsigned stamp) {
    unsigned* memory = allocate(bytes, stream);
    stamps.use(stream, memory, bytes, stamp);
    HIP(hipFreeAsync(memory, stream));
}

// Kernels hold the address that the capture returned, so each launch must bring that one back.
CASE(captured_allocation_is_replayed, sample) {
    both_ways([] {
        const Stream stream;
        const Stamps stamps;
        Graph graph = capture(stream, [&] { allocate_use_and_free(stream, stamps, MiB, 1); });
        CHECK_EQ(nodes_of(graph).size(), 4);
        CHECK_EQ(default_pool().used_high(), 0);
        const Exec exec(graph);
        graph.destroy();
        for (unsigned round = 0; round < 5; ++round) {
            exec.launch(stream);
            allocate_use_and_free(stream, stamps, MiB, 2);
        }
        stamps.check(10);
    });
}

CASE(captured_allocation_from_a_pool) {
    const Stream stream;
    const Stamps stamps;
    Pool pool;
    const Exec exec(capture(stream, [&] {
        unsigned* memory = pool.allocate(MiB, stream);
        stamps.use(stream, memory, MiB, 1);
        HIP(hipFreeAsync(memory, stream));
    }));
    CHECK_EQ(pool.used_high(), 0);
    pool.destroy();
    exec.run();
    stamps.check(1);
}

inline void check_that_it_outlives_the_launch(const std::function<void(void*, hipStream_t)>& free) {
    both_ways([&] {
        const Stream stream;
        const Stamps stamps;
        unsigned* memory;
        const Exec exec(producer(stream, stamps, memory));
        for (unsigned round = 0; round < 3; ++round) {
            exec.launch(stream);
            stamps.expect(stream, memory, MiB, 1);
            unsigned word = 0;
            HIP(hipMemcpyAsync(&word, memory, 4, kToHost, stream));
            HIP(hipStreamSynchronize(stream));
            CHECK_EQ(word, 1);
            stamps.write(stream, memory, MiB, 2);
            free(memory, stream);
        }
        stamps.check(3);
    });
}

CASE(allocation_is_freed_in_a_stream) {
    check_that_it_outlives_the_launch([](void* memory, hipStream_t stream) { HIP(hipFreeAsync(memory, stream)); });
}

CASE(allocation_is_freed_by_the_host) {
    check_that_it_outlives_the_launch([](void* memory, hipStream_t stream) {
        HIP(hipStreamSynchronize(stream));
        HIP(hipFree(memory));
    });
}

CASE(allocation_is_freed_by_another_graph) {
    both_ways([] {
        const Stream stream;
        const Stamps stamps;
        unsigned* memory;
        const Exec first(producer(stream, stamps, memory));
        const Exec second(capture(stream, [&] {
            stamps.expect(stream, memory, MiB, 1);
            stamps.write(stream, memory, MiB, 2);
            HIP(hipFreeAsync(memory, stream));
        }));
        for (unsigned round = 0; round < 3; ++round) {
            first.launch(stream);
            second.launch(stream);
        }
        stamps.check(3);
        CHECK_INVALID(hipFreeAsync(memory, stream));
    });
}

CASE(allocation_outlives_its_graph) {
    both_ways([] {
        const Stream stream;
        const Stamps stamps;
        unsigned* memory;
        Exec(producer(stream, stamps, memory)).run();
        Exec(capture(stream, [&] { allocate_use_and_free(stream, stamps, MiB, 2); })).run();
        stamps.expect(stream, memory, MiB, 1);
        HIP(hipFreeAsync(memory, stream));
        stamps.check(2);
    });
}

CASE(second_launch_needs_a_free) {
    const Stream stream;
    const Stamps stamps;
    unsigned* memory;
    const Exec exec(producer(stream, stamps, memory));
    exec.launch(stream);
    stamps.write(stream, memory, MiB, 2);
    CHECK_INVALID(hipGraphLaunch(exec, stream));
    stamps.expect(stream, memory, MiB, 2);
    HIP(hipFreeAsync(memory, stream));
    stamps.check(1);
}

CASE(launch_can_free_what_the_last_one_left) {
    both_ways([] {
        const Stream stream;
        const Stamps stamps;
        unsigned* memory;
        hipGraphExec_t handle;
        HIP(hipGraphInstantiateWithFlags(&handle, producer(stream, stamps, memory), hipGraphInstantiateFlagAutoFreeOnLaunch));
        const Exec exec(handle);
        for (unsigned round = 0; round < 3; ++round) {
            exec.launch(stream);
            stamps.expect(stream, memory, MiB, 1);
            stamps.write(stream, memory, MiB, 2);
        }
        HIP(hipFreeAsync(memory, stream));
        stamps.check(3);
    });
}

CASE(only_a_live_allocation_is_freed) {
    const Stream stream;
    const Stamps stamps;
    unsigned* memory;
    const Exec first(producer(stream, stamps, memory));
    const Exec second(capture(stream, [&] { HIP(hipFreeAsync(memory, stream)); }));
    CHECK_INVALID(hipFree(memory));
    CHECK_INVALID(hipGraphLaunch(second, stream));
    first.run();
    second.run();
    CHECK_INVALID(hipGraphLaunch(second, stream));
}

CASE(captured_free_of_pool_memory_happens_at_the_launch) {
    const Stream stream;
    const Stamps stamps;
    unsigned* pooled = allocate(MiB, stream);
    const Exec exec(capture(stream, [&] {
        stamps.use(stream, pooled, MiB, 1);
        HIP(hipFreeAsync(pooled, stream));
    }));
    CHECK_EQ(default_pool().used(), MiB);
    exec.launch(stream);
    stamps.check(1);
    CHECK_EQ(default_pool().used(), 0);
}

CASE(other_streams_allocate_during_a_capture) {
    const Stream capturing(hipStreamNonBlocking), other(hipStreamNonBlocking);
    const Stamps stamps;
    const Graph graph = capture(capturing, [&] { allocate_use_and_free(other, stamps, MiB, 1); });
    CHECK(nodes_of(graph).empty());
    stamps.check(1);
}

CASE(blocking_capture_keeps_other_streams_from_pools, since_6_4) {
    const Stream capturing, other(hipStreamNonBlocking);
    void* memory;
    const Graph graph = capture(capturing, [&] { CHECK_CODE(hipMallocAsync(&memory, 4, other), hipErrorStreamCaptureUnsupported); });
    CHECK(nodes_of(graph).empty());
}

CASE(free_node_has_one_executable) {
    const Stream stream;
    const Stamps stamps;
    unsigned* memory;
    const Graph first = producer(stream, stamps, memory), second = capture(stream, [&] { HIP(hipFreeAsync(memory, stream)); });
    const Exec exec(second);
    hipGraphExec_t another;
    CHECK_CODE(hipGraphInstantiate(&another, second, nullptr, nullptr, 0), hipErrorNotSupported);
}

CASE(chain_needs_the_memory_of_one_link) {
    both_ways([] {
        constexpr size_t kLink = 16 * MiB;
        const Stream stream;
        const Stamps stamps;
        check_that_kernels_run();
        const size_t before = free_bytes();
        std::set<void*> addresses;
        const Exec exec(capture(stream, [&] {
            for (unsigned link = 0; link < 100; ++link) {
                unsigned* memory = allocate(kLink - link % 3 * MiB, stream);
                addresses.insert(memory);
                stamps.use(stream, memory, kLink - link % 3 * MiB, link);
                HIP(hipFreeAsync(memory, stream));
            }
        }));
        exec.run();
        stamps.check(100);
        CHECK(addresses.size() <= 3);
        CHECK(free_bytes() + 3 * kLink >= before);
    });
}

CASE(parallel_branches_do_not_share_memory) {
    both_ways([] {
        const Stream trunk, branch;
        const Event fork, join;
        const Stamps stamps;
        const Exec exec(capture(trunk, [&] {
            order_streams(trunk, branch, fork);
            unsigned* first = allocate(MiB, trunk);
            stamps.use(trunk, first, MiB, 1);
            HIP(hipFreeAsync(first, trunk));
            unsigned* second = allocate(MiB, branch);
            CHECK(!overlap(first, MiB, second, MiB));
            stamps.use(branch, second, MiB, 2);
            order_streams(branch, trunk, join);
            HIP(hipFreeAsync(second, trunk));
        }));
        exec.run();
        stamps.check(2);
    });
}

CASE(graphs_that_run_at_once_do_not_share_memory) {
    both_ways([] {
        const Stream held(hipStreamNonBlocking), other(hipStreamNonBlocking);
        const Stamps stamps;
        const Pinned<unsigned> has_written, may_go_on;
        const Exec slow(capture(held, [&] {
            unsigned* memory = allocate(MiB, held);
            stamps.write(held, memory, MiB, 1);
            store_value<<<1, 1, 0, held>>>(has_written, 1);
            wait_until_set<<<1, 1, 0, held>>>(may_go_on);
            stamps.expect(held, memory, MiB, 1);
            HIP(hipFreeAsync(memory, held));
        }));
        const Exec quick(capture(other, [&] {
            wait_until_set<<<1, 1, 0, other>>>(has_written);
            allocate_use_and_free(other, stamps, MiB, 2);
            store_value<<<1, 1, 0, other>>>(may_go_on, 1);
        }));
        on_threads(2, [&](unsigned thread) { thread ? quick.launch(other) : slow.launch(held); });
        stamps.check(2);
    });
}

// The cells count the kernels that have started, let them go on, and count those whose mark lasted.
__global__ void hold_memory(unsigned* memory, unsigned* cells) {
    const unsigned mark = __atomic_add_fetch(&cells[0], 1, __ATOMIC_ACQ_REL);
    __atomic_store_n(memory, mark, __ATOMIC_RELEASE);
    while (__atomic_load_n(&cells[1], __ATOMIC_ACQUIRE) == 0) {
        __builtin_amdgcn_s_sleep(8);
    }
    __atomic_add_fetch(&cells[2], __atomic_load_n(memory, __ATOMIC_ACQUIRE) == mark, __ATOMIC_ACQ_REL);
}

// Two launches, of which the first is still running when the second is made.
class Turns {
  public:
    Graph graph(hipStream_t stream) const {
        return capture(stream, [&] {
            unsigned* memory = allocate(MiB, stream);
            hold_memory<<<1, 1, 0, stream>>>(memory, cells_);
            HIP(hipFreeAsync(memory, stream));
        });
    }

    void wait_for_the_first() const {
        wait_until([&] { return cells_.load() > 0; });
    }

    void check_that_both_kept_their_marks() {
        releaser_.join();
        HIP(hipDeviceSynchronize());
        const unsigned marks_that_lasted = cells_[2];
        CHECK_EQ(marks_that_lasted, 2);
    }

  private:
    const Pinned<unsigned> cells_{3};
    // On a thread of its own, since a launch may wait for its graph.
    std::thread releaser_{[this] {
        wait_for_the_first();
        std::this_thread::sleep_for(2 * kPause);
        __atomic_store_n(&cells_[1], 1, __ATOMIC_RELEASE);
    }};
};

CASE(launches_of_one_graph_take_turns_with_its_memory) {
    const Stream first(hipStreamNonBlocking), second(hipStreamNonBlocking);
    Turns turns;
    const Exec exec(turns.graph(first));
    exec.launch(first);
    turns.wait_for_the_first();
    exec.launch(second);
    turns.check_that_both_kept_their_marks();
}

CASE(new_executable_waits_for_the_memory_of_a_destroyed_one) {
    const Stream first(hipStreamNonBlocking), second(hipStreamNonBlocking);
    Turns turns;
    const Graph graph = turns.graph(first);
    Exec exec(graph);
    exec.launch(first);
    turns.wait_for_the_first();
    exec.destroy();
    Exec(graph).launch(second);
    turns.check_that_both_kept_their_marks();
}

CASE(memory_of_a_destroyed_graph_stays_with_its_launch) {
    const Stream first(hipStreamNonBlocking), second(hipStreamNonBlocking);
    Turns turns;
    Exec exec(turns.graph(first));
    exec.launch(first);
    turns.wait_for_the_first();
    exec.destroy();
    Exec(turns.graph(second)).launch(second);
    turns.check_that_both_kept_their_marks();
}

CASE(launch_waits_for_a_free_on_another_stream) {
    const Stream launching(hipStreamNonBlocking), freeing(hipStreamNonBlocking);
    const Stamps stamps;
    unsigned* memory;
    const Exec exec(producer(launching, stamps, memory));
    exec.run();
    stamps.write(freeing, memory, MiB, 2);
    HIP(hipStreamSynchronize(freeing));
    Gate gate(freeing);
    stamps.expect(freeing, memory, MiB, 2);
    gate.open_soon();
    HIP(hipFreeAsync(memory, freeing));
    exec.launch(launching);
    stamps.check(1);
}

CASE(update_brings_the_memory_of_the_new_graph) {
    const Stream stream;
    const Stamps stamps;
    const auto with = [&](size_t bytes) { return capture(stream, [&] { allocate_use_and_free(stream, stamps, bytes, 1); }); };
    const Exec exec(with(MiB));
    for (size_t bytes : {MiB, 8 * MiB, 2 * MiB}) {
        exec.launch(stream);
        exec.update(with(bytes));
    }
    exec.launch(stream);
    stamps.check(4);
}

CASE(destroyed_graphs_do_not_pile_up_memory) {
    both_ways({"ROSEHIP_VRAM=128M"}, [] {
        const Stream stream;
        const Stamps stamps;
        for (unsigned round = 0; round < 8; ++round) {
            Exec(capture(stream, [&] { allocate_use_and_free(stream, stamps, (32 + round) * MiB, round); })).launch(stream);
        }
        stamps.check(8);
    });
}

CASE(graph_with_memory_is_not_copied) {
    const Stream stream;
    const Stamps stamps;
    const Graph graph = capture(stream, [&] { allocate_use_and_free(stream, stamps, MiB, 1); });
    hipGraph_t clone;
    hipGraphExec_t second;
    CHECK_CODE(hipGraphClone(&clone, graph), hipErrorNotSupported);
    const Exec first(graph);
    CHECK_CODE(hipGraphInstantiate(&second, graph, nullptr, nullptr, 0), hipErrorNotSupported);
    first.run();
    stamps.check(1);
}

CASE(graph_with_memory_can_be_a_child) {
    const Stream stream;
    const Stamps stamps;
    const Graph child = capture(stream, [&] { allocate_use_and_free(stream, stamps, MiB, 1); });
    Graph parent;
    parent.child(child);
    const Exec exec(parent);
    exec.run();
    exec.run();
    stamps.check(2);
}

CASE(memory_nodes_are_not_destroyed) {
    const Stream stream;
    const Graph graph = capture(stream, [&] { HIP(hipFreeAsync(allocate(MiB, stream), stream)); });
    for (Node node : nodes_of(graph)) {
        CHECK_CODE(hipGraphDestroyNode(node), hipErrorNotSupported);
    }
    CHECK_EQ(nodes_of(graph).size(), 2);
}

// The two allocations have one address, and only the edges keep them apart.
CASE(order_that_reuse_relies_on_is_not_removed) {
    const Stream stream;
    const Pinned<unsigned> number;
    Node between;
    const Graph graph = capture(stream, [&] {
        HIP(hipFreeAsync(allocate(MiB, stream), stream));
        between = capture_digit(stream, number, 1);
        HIP(hipFreeAsync(allocate(MiB, stream), stream));
    });
    const Node next = list_of(hipGraphNodeGetDependentNodes, between).at(0);
    CHECK_CODE(hipGraphRemoveDependencies(graph, &between, &next, 1), hipErrorNotSupported);
    CHECK_CODE(hipGraphDestroyNode(between), hipErrorNotSupported);
    CHECK_EQ(number_from(graph, number), 1);
}

CASE(graph_is_instantiated_again_after_its_executable_is_gone) {
    const Stream stream;
    const Stamps stamps;
    const Graph graph = capture(stream, [&] { allocate_use_and_free(stream, stamps, MiB, 1); });
    Exec(graph).run();
    Exec(graph).run();
    stamps.check(2);
}

#if SINCE_HIP(5, 7)
inline hipMemAllocNodeParams request(size_t bytes, int device = 0) {
    hipMemAllocNodeParams wanted = {};
    wanted.poolProps = properties(device);
    wanted.bytesize = bytes;
    return wanted;
}

inline hipError_t try_to_add(hipMemAllocNodeParams wanted) {
    Node node;
    return hipGraphAddMemAllocNode(&node, Graph(), nullptr, 0, &wanted);
}

// Adds nodes that fill new memory with 7, copy a word of it to `result`, and free it.
inline void use_and_free(Graph& graph, Node allocation, void* memory, unsigned* result) {
    unsigned* word = static_cast<unsigned*>(memory) + 100;
    const Node fill = graph.fill(row_fill(memory, 7, 256), {allocation});
    const Node read = graph.kernel(KernelCall(copy_word, result, word), {fill});
    const Node free = graph.add(hipGraphAddMemFreeNode, {read}, memory);
    void* freed = nullptr;
    CHECK_EQ(type_of(free), hipGraphNodeTypeMemFree);
    HIP(hipGraphMemFreeNodeGetParams(free, &freed));
    CHECK_EQ(freed, memory);
}

CASE(explicit_nodes, since_5_7) {
    both_ways([] {
        const Pinned<unsigned> result;
        Graph graph;
        hipMemAllocNodeParams wanted = request(3000), read = {};
        const Node allocation = graph.add(hipGraphAddMemAllocNode, {}, &wanted);
        CHECK_EQ(type_of(allocation), hipGraphNodeTypeMemAlloc);
        HIP(hipGraphMemAllocNodeGetParams(allocation, &read));
        CHECK_EQ(read.dptr, wanted.dptr);
        CHECK_EQ(read.bytesize, 3000);
        CHECK_EQ(read.poolProps.allocType, hipMemAllocationTypePinned);
        use_and_free(graph, allocation, wanted.dptr, result);
        const Exec exec(graph);
        CHECK_EQ(number_from(exec, result), 7);
        CHECK_EQ(number_from(exec, result), 7);
    });
}

CASE(node_gives_another_gpu_access, since_5_7) {
    both_ways_on_two_gpus([] {
        const Stamps stamps;
        const hipMemAccessDesc access = {gpu(0), hipMemAccessFlagsProtReadWrite};
        hipMemAllocNodeParams wanted = request(MiB, 1), read = {};
        wanted.accessDescs = &access;
        wanted.accessDescCount = 1;
        Graph graph;
        HIP(hipGraphMemAllocNodeGetParams(graph.add(hipGraphAddMemAllocNode, {}, &wanted), &read));
        REQUIRE(read.accessDescCount == 1);
        CHECK_EQ(read.accessDescs, &access);
        const Exec exec(graph);
        exec.run();
        hipPointerAttribute_t attributes;
        HIP(hipPointerGetAttributes(&attributes, wanted.dptr));
        CHECK_EQ(attributes.device, 1);
        stamps.use(nullptr, static_cast<unsigned*>(wanted.dptr), MiB, 1);
        stamps.check(1);
        HIP(hipFree(wanted.dptr));
    });
}

CASE(bad_allocation_nodes, since_5_7) {
    const Graph graph;
    Node node;
    hipMemAllocNodeParams wanted = request(MiB);
    CHECK_INVALID(hipGraphAddMemAllocNode(nullptr, graph, nullptr, 0, &wanted));
    CHECK_INVALID(hipGraphAddMemAllocNode(&node, nullptr, nullptr, 0, &wanted));
    CHECK_INVALID(hipGraphAddMemAllocNode(&node, graph, nullptr, 1, &wanted));
    CHECK_INVALID(hipGraphAddMemAllocNode(&node, graph, nullptr, 0, nullptr));
    CHECK(nodes_of(graph).empty());
    CHECK_INVALID(try_to_add(request(0)));
    CHECK_INVALID(try_to_add(request(MiB, 99)));
    wanted.poolProps.allocType = hipMemAllocationTypeInvalid;
    CHECK_INVALID(try_to_add(wanted));
    wanted = request(MiB);
    wanted.poolProps.location.type = hipMemLocationTypeInvalid;
    CHECK_INVALID(try_to_add(wanted));
}

CASE(bad_access_in_a_node, since_5_7) {
    const hipMemAccessDesc missing = {gpu(99), hipMemAccessFlagsProtReadWrite};
    hipMemAllocNodeParams wanted = request(MiB);
    wanted.accessDescCount = 1;
    CHECK(try_to_add(wanted) != hipSuccess);
    wanted.accessDescs = &missing;
    CHECK(try_to_add(wanted) != hipSuccess);
}

// Any of the three steps may be the one that finds out.
CASE(allocation_larger_than_the_device, since_5_7) {
    both_ways({"ROSEHIP_VRAM=128M", "ROSEHIP_MEMORY_LIMIT=128M"}, [] {
        for (size_t bytes : {256 * MiB, SIZE_MAX}) {
            const Graph graph;
            hipMemAllocNodeParams wanted = request(bytes);
            Node node;
            hipGraphExec_t exec;
            hipError_t code = hipGraphAddMemAllocNode(&node, graph, nullptr, 0, &wanted);
            code = code ? code : hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0);
            code = code ? code : hipGraphLaunch(Exec(exec), nullptr);
            CHECK_CODE(code, hipErrorOutOfMemory);
        }
        check_that_kernels_run();
    });
}

CASE(bad_free_nodes, since_5_7) {
    const DeviceArray<unsigned> ordinary(1);
    Graph graph, other;
    hipMemAllocNodeParams wanted = request(MiB), read;
    const Node allocation = graph.add(hipGraphAddMemAllocNode, {}, &wanted);
    void *pooled = allocate(MiB, nullptr), *interior = static_cast<char*>(wanted.dptr) + 256;
    Node node;
    for (void* pointer : std::initializer_list<void*>{nullptr, ordinary.get(), pooled, interior}) {
        CHECK_INVALID(hipGraphAddMemFreeNode(&node, graph, &allocation, 1, pointer));
    }
    CHECK_INVALID(hipGraphAddMemFreeNode(&node, graph, &allocation, 0, wanted.dptr));
    const Node free = graph.add(hipGraphAddMemFreeNode, {allocation}, wanted.dptr);
    CHECK_INVALID(hipGraphAddMemFreeNode(&node, graph, &free, 1, wanted.dptr));
    CHECK_INVALID(hipGraphAddMemFreeNode(&node, other, nullptr, 0, wanted.dptr));
    CHECK_EQ(nodes_of(graph).size(), 2);

    CHECK_INVALID(hipGraphMemAllocNodeGetParams(nullptr, &read));
    CHECK_INVALID(hipGraphMemAllocNodeGetParams(allocation, nullptr));
    CHECK_INVALID(hipGraphMemAllocNodeGetParams(free, &read));
    CHECK_INVALID(hipGraphMemFreeNodeGetParams(nullptr, &interior));
    CHECK_INVALID(hipGraphMemFreeNodeGetParams(free, nullptr));
    CHECK_INVALID(hipGraphMemFreeNodeGetParams(allocation, &interior));
    HIP(hipFreeAsync(pooled, nullptr));
}

constexpr hipGraphMemAttributeType kUsed = hipGraphMemAttrUsedMemCurrent, kUsedHigh = hipGraphMemAttrUsedMemHigh,
                                   kReserved = hipGraphMemAttrReservedMemCurrent,
                                   kReservedHigh = hipGraphMemAttrReservedMemHigh;

inline uint64_t graph_memory(hipGraphMemAttributeType attribute) {
    uint64_t value = UINT64_MAX;
    HIP(hipDeviceGetGraphMemAttribute(0, attribute, &value));
    return value;
}

inline hipError_t set_graph_memory(hipGraphMemAttributeType attribute, uint64_t value, int device = 0) {
    return hipDeviceSetGraphMemAttribute(device, attribute, &value);
}

CASE(accounts_and_trimming, since_5_7) {
    both_ways([] {
        const Stream stream;
        const Stamps stamps;
        CHECK_EQ(graph_memory(kUsedHigh) + graph_memory(kReservedHigh), 0);
        unsigned* memory;
        Exec exec(capture(stream, [&] { stamps.write(stream, memory = allocate(kBig, stream), kBig, 1); }));
        exec.run();
        HIP(hipDeviceGraphMemTrim(0));
        CHECK_EQ(graph_memory(kUsed), kBig);
        CHECK(graph_memory(kReserved) >= kBig);
        CHECK_EQ(default_pool().reserved(), 0);
        stamps.expect(stream, memory, kBig, 1);
        HIP(hipFreeAsync(memory, stream));
        stamps.check(1);

        exec.destroy();
        HIP(hipDeviceGraphMemTrim(0));
        CHECK_EQ(graph_memory(kUsed) + graph_memory(kReserved), 0);
        CHECK_EQ(graph_memory(kUsedHigh), kBig);
        CHECK(graph_memory(kReservedHigh) >= kBig);
        HIP(set_graph_memory(kUsedHigh, 0));
        HIP(set_graph_memory(kReservedHigh, 0));
        CHECK_EQ(graph_memory(kUsedHigh) + graph_memory(kReservedHigh), 0);
    });
}

CASE(trimming_harms_no_launch, since_5_7) {
    both_ways([] {
        const Stream stream(hipStreamNonBlocking);
        const Stamps stamps;
        const Exec exec(capture(stream, [&] { allocate_use_and_free(stream, stamps, 4 * MiB, 1); }));
        exec.run();
        HIP(hipDeviceGraphMemTrim(0));
        Gate gate(stream);
        gate.open_soon();
        exec.launch(stream);
        HIP(hipDeviceGraphMemTrim(0));
        stamps.check(2);
    });
}

CASE(bad_attributes_of_graph_memory, since_5_7) {
    uint64_t value;
    for (int device : {-1, 99}) {
        CHECK_CODE(hipDeviceGetGraphMemAttribute(device, kUsed, &value), hipErrorInvalidDevice);
        CHECK_CODE(set_graph_memory(kUsedHigh, 0, device), hipErrorInvalidDevice);
        CHECK_CODE(hipDeviceGraphMemTrim(device), hipErrorInvalidDevice);
    }
    CHECK_INVALID(hipDeviceGetGraphMemAttribute(0, kUsed, nullptr));
    CHECK_INVALID(hipDeviceSetGraphMemAttribute(0, kUsedHigh, nullptr));
    CHECK_INVALID(set_graph_memory(kUsed, 0));
    CHECK_INVALID(set_graph_memory(kReserved, 0));
    CHECK_INVALID(set_graph_memory(kUsedHigh, 1));
    CHECK_INVALID(set_graph_memory(kReservedHigh, 1));
}
#endif

#if SINCE_HIP(6, 4)
CASE(generic_nodes, since_6_4) {
    const Pinned<unsigned> result;
    Graph graph;
    hipGraphNodeParams allocation = {}, free = {};
    allocation.type = hipGraphNodeTypeMemAlloc;
    allocation.alloc = request(KiB);
    const Node first = graph.add(hipGraphAddNode, {}, &allocation);
    unsigned* memory = static_cast<unsigned*>(allocation.alloc.dptr);
    const Node store = graph.kernel(KernelCall(store_value, memory, 7), {first});
    const Node read = graph.kernel(KernelCall(copy_word, result, memory), {store});
    free.type = hipGraphNodeTypeMemFree;
    free.free.dptr = memory;
    const Node last = graph.add(hipGraphAddNode, {read}, &free);
    CHECK_CODE(hipGraphNodeSetParams(first, &allocation), hipErrorNotSupported);
    CHECK_CODE(hipGraphNodeSetParams(last, &free), hipErrorNotSupported);
    CHECK_EQ(number_from(graph, result), 7);
}

CASE(driver_style_free_node, since_6_4) {
    Graph graph;
    hipMemAllocNodeParams wanted = request(KiB);
    const Node allocation = graph.add(hipGraphAddMemAllocNode, {}, &wanted);
    CHECK_EQ(type_of(graph.add(hipDrvGraphAddMemFreeNode, {allocation}, wanted.dptr)), hipGraphNodeTypeMemFree);
    const Exec exec(graph);
    exec.run();
    exec.run();
}
#endif

} // namespace pools::in_graphs
