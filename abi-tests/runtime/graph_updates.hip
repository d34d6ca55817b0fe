// Updates of an executable graph, and nodes that are switched off in it.
#include <unistd.h>

#include <fstream>

#include "graphs.h"

namespace graphs::updates {

CASE(whole_graph, sample) {
    Pinned<unsigned> number;
    const Exec exec(digit_chain(number, {1, 2, 3}));
    CHECK_EQ(number_from(exec, number), 123);
    exec.update(digit_chain(number, {4, 5, 6}));
    CHECK_EQ(number_from(exec, number), 456);
}

// A fill, a copy, a host function and a kernel, which each contribute the digit.
struct MixedGraph {
    MixedGraph(unsigned* number, unsigned digit) : host_digit(number, digit) {
        const Node copy = graph.copy(number, cell, 4, kToHost, {graph.fill(row_fill(cell, digit))});
        graph.digit(number, digit, {graph.host(host_digit, {copy})});
    }

    DeviceArray<unsigned> cell{1};
    HostDigit host_digit;
    Graph graph;
};

CASE(nodes_of_every_kind) {
    Pinned<unsigned> number;
    const MixedGraph ones(number, 1), twos(number, 2);
    const Exec exec(ones.graph);
    exec.update(twos.graph);
    CHECK_EQ(number_from(exec, number), 222);
    CHECK_EQ(ones.cell.read()[0], 0);
}

CASE(nodes_in_a_child) {
    Pinned<unsigned> number;
    const Graph first_child = digit_chain(number, {1, 2}), second_child = digit_chain(number, {3, 4});
    Graph first, second;
    first.child(first_child);
    second.child(second_child);
    const Exec exec(first);
    exec.update(second);
    CHECK_EQ(number_from(exec, number), 34);
}

template <size_t kCount> struct Words {
    unsigned all[kCount];
};

template <size_t kCount> __global__ void store_last(unsigned* number, Words<kCount> words) {
    *number = words.all[kCount - 1];
}

template <size_t kCount> static void check_last_word_changes() {
    Pinned<unsigned> number;
    KernelCall call(store_last<kCount>, number, {});
    unsigned& last = std::get<1>(call.arguments).all[kCount - 1];
    Graph graph, other;
    const Node node = graph.kernel(call);
    const Exec exec(graph);
    for (last = 1; last <= 3; ++last) {
        HIP(hipGraphExecKernelNodeSetParams(exec, node, call));
        CHECK_EQ(number_from(exec, number), last);
    }
    other.kernel(call);
    exec.update(other);
    CHECK_EQ(number_from(exec, number), 4);
}

// A node has up to 96 bytes of arguments in itself, and longer ones elsewhere.
CASE(last_word_of_short_and_long_arguments) {
    check_last_word_changes<22>();
    check_last_word_changes<23>();
}

CASE(another_function) {
    Pinned<unsigned> number;
    Graph other;
    other.kernel(KernelCall(store_value, number, 77), {other.kernel(KernelCall(do_nothing))});
    const Exec exec(digit_chain(number, {1, 2}));
    exec.update(other);
    CHECK_EQ(number_from(exec, number), 77);
}

CASE(nodes_of_the_first_graph_stay_valid) {
    Pinned<unsigned> number;
    Graph graph;
    const Node last = graph.digit(number, 2, {graph.digit(number, 1)});
    const Exec exec(graph);
    exec.update(digit_chain(number, {3, 4}));
    HIP(hipGraphExecKernelNodeSetParams(exec, last, KernelCall(append_digit, number, 5)));
    CHECK_EQ(number_from(exec, number), 35);
    CHECK_INVALID(hipGraphExecKernelNodeSetParams(exec, graph.digit(number, 6), KernelCall(append_digit, number, 6)));
}

CASE(nodes_added_in_another_order, since_5_7) {
    Pinned<unsigned> number;
    Graph graph, reversed;
    const Node last = graph.digit(number, 2, {graph.fill(row_fill(number, 1))});
    const Node digit = reversed.digit(number, 4), fill = reversed.fill(row_fill(number, 3));
    HIP(hipGraphAddDependencies(reversed, &fill, &digit, 1));
    const Exec exec(graph);
    exec.update(reversed);
    CHECK_EQ(number_from(exec, number), 34);
    HIP(hipGraphExecKernelNodeSetParams(exec, last, KernelCall(append_digit, number, 5)));
    CHECK_EQ(number_from(exec, number), 35);
}

CASE(edges_added_in_another_order) {
    Pinned<unsigned> numbers(2);
    const auto fork = [&](unsigned digit, bool is_swapped) {
        Graph graph;
        const Node root = graph.empty(), from[] = {root, root};
        Node to[] = {graph.digit(numbers, digit), graph.fill(row_fill(numbers + 1, digit))};
        std::swap(to[0], to[is_swapped]);
        HIP(hipGraphAddDependencies(graph, from, to, 2));
        return graph;
    };
    const Exec exec(fork(1, false));
    exec.update(fork(2, true));
    CHECK(number_from(exec, numbers) == 2 && numbers[1] == 2);
}

// Returns the node that is blamed.
static Node check_update_fails(const Exec& exec, hipGraph_t graph, hipGraphExecUpdateResult expected) {
    Node culprit = nullptr;
    hipGraphExecUpdateResult result = hipGraphExecUpdateSuccess;
    CHECK_CODE(hipGraphExecUpdate(exec, graph, &culprit, &result), hipErrorGraphExecUpdateFailure);
    CHECK_EQ(result, expected);
    return culprit;
}

CASE(failure_says_why) {
    Pinned<unsigned> number;
    const Exec exec(digit_chain(number, {1, 2}));
    CHECK_EQ(check_update_fails(exec, digit_chain(number, {3}), hipGraphExecUpdateErrorTopologyChanged), nullptr);
    CHECK_EQ(check_update_fails(exec, digit_chain(number, {3, 4, 5}), hipGraphExecUpdateErrorTopologyChanged), nullptr);

    Graph unconnected, other_type;
    unconnected.digit(number, 3);
    unconnected.digit(number, 4);
    CHECK(check_update_fails(exec, unconnected, hipGraphExecUpdateErrorTopologyChanged));
    const Node fill = other_type.fill(row_fill(number, 4), {other_type.digit(number, 3)});
    CHECK_EQ(check_update_fails(exec, other_type, hipGraphExecUpdateErrorNodeTypeChanged), fill);

    Node culprit;
    hipGraphExecUpdateResult result;
    CHECK_INVALID(hipGraphExecUpdate(exec, unconnected, nullptr, &result));
    CHECK_INVALID(hipGraphExecUpdate(exec, unconnected, &culprit, nullptr));
}

CASE(failure_changes_nothing) {
    Pinned<unsigned> number;
    const Exec exec(digit_chain(number, {1, 2}));
    Graph other;
    other.fill(row_fill(number, 4), {other.digit(number, 3)});
    check_update_fails(exec, other, hipGraphExecUpdateErrorNodeTypeChanged);
    CHECK_EQ(number_from(exec, number), 12);
}

CASE(moved_edge_is_a_new_topology) {
    Pinned<unsigned> number;
    const Exec exec(digit_chain(number, {1, 2, 3}));
    Graph fork;
    const Node root = fork.digit(number, 1);
    fork.digit(number, 2, {root});
    fork.digit(number, 3, {root});
    check_update_fails(exec, fork, hipGraphExecUpdateErrorTopologyChanged);
}

CASE(queued_launches_keep_their_arguments) {
    const Stream stream;
    Pinned<unsigned> number;
    Graph graph;
    const Node last = graph.digit(number, 2, {graph.digit(number, 1)});
    const Exec exec(graph);
    Gate gate(stream);
    exec.launch(stream);
    HIP(hipGraphExecKernelNodeSetParams(exec, last, KernelCall(append_digit, number, 3)));
    exec.launch(stream);
    exec.update(digit_chain(number, {4, 5}));
    exec.launch(stream);
    exec.update(digit_chain(number, {6, 7}));
    exec.launch(stream);
    exec.update(digit_chain(number, {8, 9}));
    gate.open();
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 12134567);
}

// A callback keeps the launches on the host, where they have not been copied to a queue yet.
CASE(held_launches_keep_their_arguments) {
    const Stream stream;
    Pinned<unsigned> number, flag;
    Graph graph;
    const Node last = graph.digit(number, 2, {graph.digit(number, 1)});
    const Exec exec(graph);
    const auto wait = [](void* word) {
        comes_true([&] { return __atomic_load_n(static_cast<unsigned*>(word), __ATOMIC_ACQUIRE); });
    };
    const hipHostNodeParams hold = {wait, flag.get()};
    HIP(launch_host_function(stream, hold));
    exec.launch(stream);
    HIP(hipGraphExecKernelNodeSetParams(exec, last, KernelCall(append_digit, number, 3)));
    exec.launch(stream);
    exec.update(digit_chain(number, {4, 3}));
    exec.launch(stream);
    exec.update(digit_chain(number, {5, 6}));
    __atomic_store_n(flag.get(), 1, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 121343);
}

// Enough to have the graph's argument memory replaced several times.
CASE(many_updates_behind_a_running_kernel) {
    constexpr unsigned kLaunches = 500;
    const Stream stream;
    Pinned<unsigned> state;
    Graph graph;
    const Node node = graph.kernel(KernelCall(mix_in, state, 0));
    const Exec exec(graph);
    Gate gate(stream);
    for (unsigned i = 0; i < kLaunches; ++i) {
        HIP(hipGraphExecKernelNodeSetParams(exec, node, KernelCall(mix_in, state, 7 + i)));
        exec.launch(stream);
    }
    gate.open();
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(state.load(), mixed_sequence(kLaunches, 7));
}

// Each kind of node is changed once, and has to outlast the memory that it was written to then.
CASE(early_updates_outlast_many_later_ones) {
    Pinned<unsigned> number;
    DeviceArray<unsigned> cell(1);
    const HostDigit three(number, 3);
    Graph graph;
    const Node fill = graph.fill(row_fill(cell, 9));
    const Node child = graph.child(digit_chain(number, {9}), {graph.kernel(KernelCall(copy_word, number, cell), {fill})});
    const Node early = graph.digit(number, 9, {graph.host(three, {child})});
    const Node last = graph.digit(number, 9, {graph.host(three, {early})});
    const Exec exec(graph);
    const auto change_last = [&] {
        for (unsigned i = 0; i <= 1005; ++i) {
            HIP(hipGraphExecKernelNodeSetParams(exec, last, KernelCall(append_digit, number, i % 10)));
        }
    };
    change_last();
    const hipMemsetParams one = row_fill(cell, 1);
    HIP(hipGraphExecMemsetNodeSetParams(exec, fill, &one));
    HIP(hipGraphExecChildGraphNodeSetParams(exec, child, digit_chain(number, {2})));
    HIP(hipGraphExecKernelNodeSetParams(exec, early, KernelCall(append_digit, number, 4)));
    change_last();
    CHECK_EQ(number_from(exec, number), 123435);
}

// A long graph and its copies share what they have in common.
CASE(change_of_one_copy_leaves_the_others) {
    constexpr unsigned kNodes = 100;
    Pinned<unsigned> sum;
    Graph graph;
    Nodes nodes;
    for (unsigned i = 0; i < kNodes; ++i) {
        nodes.push_back(graph.kernel(KernelCall(add_to, sum, 1), i ? Nodes{nodes.back()} : Nodes{}));
    }
    const Exec first(graph), second(graph), third(graph);
    const Graph clone = graph.clone();
    HIP(hipGraphExecKernelNodeSetParams(first, nodes[3], KernelCall(add_to, sum, 1001)));
    HIP(hipGraphKernelNodeSetParams(nodes[4], KernelCall(add_to, sum, 2001)));
    second.update(graph);
    HIP(hipGraphExecKernelNodeSetParams(second, nodes[5], KernelCall(add_to, sum, 4001)));
    HIP(hipGraphDestroyNode(nodes[6]));
    HIP(hipGraphExecKernelNodeSetParams(third, nodes[7], KernelCall(add_to, sum, 8001)));
    CHECK_INVALID(hipGraphExecKernelNodeSetParams(third, nodes[6], KernelCall(add_to, sum, 0)));
    CHECK_EQ(number_from(first, sum), kNodes + 1000);
    CHECK_EQ(number_from(second, sum), kNodes + 6000);
    CHECK_EQ(number_from(third, sum), kNodes + 8000);
    CHECK_EQ(number_from(graph, sum), kNodes - 1 + 2000);
    CHECK_EQ(number_from(clone, sum), kNodes);
    first.update(clone);
    CHECK_EQ(number_from(first, sum), kNodes);
}

// The host nodes split the launches into runs, and the last node is added first.
CASE(each_node_is_changed_where_it_runs) {
    Pinned<unsigned> number;
    const HostDigit two(number, 2), five(number, 5), nine(number, 9);
    Graph graph;
    const Node last = graph.digit(number, 7), first = graph.digit(number, 1), host = graph.host(two, {first});
    const Node child = graph.child(digit_chain(number, {3, 4}), {host});
    const Node sixth = graph.digit(number, 6, {graph.host(five, {child})});
    HIP(hipGraphAddDependencies(graph, &sixth, &last, 1));
    const Exec exec(graph);
    CHECK_EQ(number_from(exec, number), 1234567);
    HIP(hipGraphExecKernelNodeSetParams(exec, last, KernelCall(append_digit, number, 8)));
    HIP(hipGraphExecKernelNodeSetParams(exec, first, KernelCall(store_value, number, 42)));
    HIP(hipGraphExecHostNodeSetParams(exec, host, &nine));
    HIP(hipGraphExecChildGraphNodeSetParams(exec, child, digit_chain(number, {3, 0})));
    CHECK_EQ(number_from(exec, number), 42930568);
    exec.update(graph);
    CHECK_EQ(number_from(exec, number), 1234567);
}

struct Block {
    unsigned words[256];
};

__global__ void mix_in_block(unsigned* state, Block block) { *state = mixed(*state, block.words[255]); }

// Bytes in use on the device and in the process.
static long long memory_in_use() {
    size_t free, total, pages, resident;
    HIP(hipMemGetInfo(&free, &total));
    std::ifstream("/proc/self/statm") >> pages >> resident;
    return total - free + resident * getpagesize();
}

// 2,000 updates pass 64 MiB of arguments.
template <class Update> void check_memory_stays_level(Update update) {
    constexpr unsigned kNodes = 32, kUpdates = 2000, kWarmUp = 100;
    const Stream stream;
    Pinned<unsigned> state;
    KernelCall call(mix_in_block, state, {});
    Graph graph;
    Nodes nodes;
    for (unsigned i = 0; i < kNodes; ++i) {
        nodes.push_back(graph.kernel(call, i ? Nodes{nodes.back()} : Nodes{}));
    }
    const Exec exec(graph);
    long long before = 0;
    for (unsigned round = 1; round <= kWarmUp + kUpdates; ++round) {
        for (unsigned i = 0; i < kNodes; ++i) {
            std::get<Block>(call.arguments).words[255] = round + i;
            update(exec, graph, nodes[i], call, i == kNodes - 1);
        }
        if (round % 10 == 0) {
            *state = 0;
            exec.launch(stream);
            HIP(hipStreamSynchronize(stream));
            REQUIRE(state.load() == mixed_sequence(kNodes, round));
        }
        if (round == kWarmUp) {
            before = memory_in_use();
        }
    }
    const long long growth = memory_in_use() - before;
    CHECK_EQ(std::max<long long>(growth, 8 * MiB), 8 * MiB);
}

CASE(graph_updates_cost_no_memory) {
    check_memory_stays_level([](const Exec& exec, hipGraph_t graph, Node node, const hipKernelNodeParams& call, bool last) {
        HIP(hipGraphKernelNodeSetParams(node, &call));
        if (last) {
            exec.update(graph);
        }
    });
}

CASE(node_updates_cost_no_memory) {
    check_memory_stays_level([](const Exec& exec, hipGraph_t, Node node, const hipKernelNodeParams& call, bool) {
        HIP(hipGraphExecKernelNodeSetParams(exec, node, &call));
    });
}

#if SINCE_HIP(5, 7)
static unsigned is_enabled(const Exec& exec, Node node) {
    unsigned enabled = 2;
    HIP(hipGraphNodeGetEnabled(exec, node, &enabled));
    return enabled;
}

CASE(disabled_kernel_keeps_its_edges, since_5_7) {
    Pinned<unsigned> number;
    Graph graph;
    const Node middle = graph.digit(number, 2, {graph.digit(number, 1)});
    graph.digit(number, 3, {middle});
    const Exec exec(graph), other(graph);
    CHECK(is_enabled(exec, middle));
    HIP(hipGraphNodeSetEnabled(exec, middle, 0));
    CHECK(!is_enabled(exec, middle) && is_enabled(other, middle));
    CHECK_EQ(number_from(exec, number), 13);
    CHECK_EQ(number_from(other, number), 123);
    HIP(hipGraphNodeSetEnabled(exec, middle, 5));
    CHECK_EQ(is_enabled(exec, middle), 5);
    CHECK_EQ(number_from(exec, number), 123);
}

CASE(disabled_copy_and_fill, since_5_7) {
    Pinned<unsigned> number;
    DeviceArray<unsigned> cell(1, 1);
    Graph graph;
    const Node fill = graph.fill(row_fill(cell, 2)), copy = graph.copy(number, cell, 4, kToHost, {fill});
    const Exec exec(graph);
    HIP(hipGraphNodeSetEnabled(exec, fill, 0));
    CHECK_EQ(number_from(exec, number), 1);
    HIP(hipGraphNodeSetEnabled(exec, copy, 0));
    CHECK_EQ(number_from(exec, number), 0);
    HIP(hipGraphNodeSetEnabled(exec, fill, 1));
    HIP(hipGraphNodeSetEnabled(exec, copy, 1));
    CHECK_EQ(number_from(exec, number), 2);
}

CASE(disabled_node_takes_updates, since_5_7) {
    Pinned<unsigned> number;
    Graph graph;
    const Node last = graph.digit(number, 2, {graph.digit(number, 1)});
    const Exec exec(graph);
    HIP(hipGraphNodeSetEnabled(exec, last, 0));
    exec.update(digit_chain(number, {3, 4}));
    CHECK_EQ(number_from(exec, number), 3);
    HIP(hipGraphExecKernelNodeSetParams(exec, last, KernelCall(append_digit, number, 5)));
    CHECK_EQ(number_from(exec, number), 3);
    HIP(hipGraphNodeSetEnabled(exec, last, 1));
    CHECK_EQ(number_from(exec, number), 35);
}

CASE(other_nodes_cannot_be_disabled, since_5_7) {
    const Event event;
    const HostDigit digit(nullptr, 1);
    const Graph child;
    Graph graph;
    const Nodes nodes = {graph.empty(), graph.host(digit), graph.child(child), graph.record(event), graph.wait(event)};
    const Node kernel = graph.kernel(KernelCall(do_nothing));
    const Exec exec(graph);
    for (Node node : nodes) {
        unsigned enabled;
        CHECK_INVALID(hipGraphNodeSetEnabled(exec, node, 0));
        CHECK_INVALID(hipGraphNodeGetEnabled(exec, node, &enabled));
    }
    CHECK_INVALID(hipGraphNodeGetEnabled(exec, kernel, nullptr));
}
#endif

} // namespace graphs::updates
