// The order of a graph's nodes, and of its launches among other work.
#include "graphs.h"

namespace graphs::launches {

constexpr unsigned kMoreThanTheQueues = 12;

// Launches a graph in which everything that adds to `count` depends on `hold`.
static void check_all_are_held(const Graph& graph, Hold& hold, const Pinned<unsigned>& count, unsigned total) {
    const Stream stream;
    const Exec exec(graph);
    exec.launch(stream);
    pause_briefly();
    CHECK_EQ(count.load(), 0);
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    hold.release();
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(count.load(), total);
}

static Nodes add_counters(Graph& graph, unsigned* count, const Nodes& after = {}) {
    return tabulate(kMoreThanTheQueues, [&](unsigned) { return graph.kernel(KernelCall(add_to, count, 1), after); });
}

CASE(every_successor_waits, sample) {
    Pinned<unsigned> count;
    Hold hold;
    Graph graph;
    add_counters(graph, count, {hold.add_to(graph)});
    check_all_are_held(graph, hold, count, kMoreThanTheQueues);
}

CASE(every_predecessor_is_awaited) {
    for (unsigned slow : {0u, 5u, kMoreThanTheQueues - 1}) {
        Pinned<unsigned> count;
        Hold hold;
        Graph graph;
        const auto root = [&](unsigned i) { return i == slow ? hold.add_to(graph) : graph.kernel(KernelCall(do_nothing)); };
        graph.kernel(KernelCall(add_to, count, 1), tabulate(kMoreThanTheQueues, root));
        check_all_are_held(graph, hold, count, 1);
    }
}

CASE(edges_pass_through_empty_nodes_and_graphs) {
    Pinned<unsigned> count;
    Hold hold;
    const Graph nothing;
    Graph graph;
    add_counters(graph, count, {graph.child(nothing, {graph.empty({hold.add_to(graph)})})});
    check_all_are_held(graph, hold, count, kMoreThanTheQueues);
}

CASE(every_root_of_a_child_waits) {
    Pinned<unsigned> count;
    Hold hold;
    Graph inner, outer, graph;
    add_counters(inner, count);
    add_counters(outer, count);
    outer.child(inner);
    graph.child(outer, {hold.add_to(graph)});
    check_all_are_held(graph, hold, count, 2 * kMoreThanTheQueues);
}

CASE(every_leaf_of_a_child_is_awaited) {
    Pinned<unsigned> count, ignored;
    Hold hold;
    Graph inner, outer, graph;
    add_counters(inner, ignored);
    hold.add_to(inner);
    add_counters(inner, ignored);
    outer.child(inner);
    add_counters(outer, ignored);
    add_counters(graph, count, {graph.child(outer)});
    check_all_are_held(graph, hold, count, kMoreThanTheQueues);
}

CASE(every_root_waits_for_the_stream) {
    const Stream stream;
    Pinned<unsigned> count, copied(2);
    DeviceArray<unsigned> source(1, 1);
    Graph graph;
    add_counters(graph, count);
    graph.copy(copied, source, 4, kToHost);
    graph.fill(row_fill(copied + 1, 1));
    const Exec exec(graph);
    Gate gate(stream);
    std::thread watcher([&] {
        pause_briefly();
        CHECK_EQ(count.load() + copied[0] + copied[1], 0);
        gate.open();
    });
    exec.launch(stream);
    HIP(hipStreamSynchronize(stream));
    watcher.join();
    CHECK_EQ(count.load() + copied[0] + copied[1], kMoreThanTheQueues + 2);
}

CASE(stream_waits_for_every_leaf) {
    const Stream stream;
    Pinned<unsigned> count, seen;
    Hold hold;
    Graph graph;
    add_counters(graph, count);
    graph.kernel(KernelCall(add_to, count, 100), {hold.add_to(graph)});
    add_counters(graph, count);
    const Exec exec(graph);
    exec.launch(stream);
    copy_word<<<1, 1, 0, stream>>>(seen, count);
    pause_briefly();
    hold.release();
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(seen.load(), 100 + 2 * kMoreThanTheQueues);
}

CASE(null_stream_is_ordered_with_launches) {
    const Stream blocking;
    Pinned<unsigned> number;
    const Exec two(digit_chain(number, {2})), three(digit_chain(number, {3}));
    Gate gate(blocking);
    append_digit<<<1, 1, 0, blocking>>>(number, 1);
    two.launch(nullptr);
    three.launch(blocking);
    append_digit<<<1, 1>>>(number, 4);
    gate.open_soon();
    HIP(hipStreamSynchronize(nullptr));
    CHECK_EQ(number.load(), 1234);
}

CASE(replay_sees_the_copy_before_it) {
    constexpr unsigned kReaders = 200, kRounds = 20;
    const Stream stream;
    DeviceArray<unsigned> input(1), outputs(kReaders);
    Pinned<unsigned> values(kRounds), seen(kRounds * kReaders);
    const Exec exec(capture(stream, [&] {
        for (unsigned i = 0; i < kReaders; ++i) {
            copy_word<<<1, 1, 0, stream>>>(outputs + i, input);
        }
    }));
    for (unsigned round = 0; round < kRounds; ++round) {
        const unsigned pageable = values[round] = round + 1;
        HIP(hipMemcpyAsync(input, round % 2 ? &pageable : values + round, 4, kToDevice, stream));
        exec.launch(stream);
        HIP(hipMemcpyAsync(seen + round * kReaders, outputs, outputs.bytes(), kToHost, stream));
    }
    HIP(hipStreamSynchronize(stream));
    CHECK_SAME(std::vector<unsigned>(seen.get(), seen + kRounds * kReaders),
               tabulate(kRounds * kReaders, [](unsigned i) { return i / kReaders + 1; }));
}

// CUDA orders each launch of an executable graph after the one before.
CASE(launches_on_two_streams_do_not_overlap) {
    const Stream first(hipStreamNonBlocking), second(hipStreamNonBlocking);
    Pinned<unsigned> number;
    const Exec exec(digit_chain(number, {2, 3}));
    Gate gate(first);
    append_digit<<<1, 1, 0, first>>>(number, 1);
    exec.launch(first);
    exec.launch(second);
    gate.open_soon();
    HIP(hipStreamSynchronize(second));
    CHECK_EQ(number.load(), 12323);
}

CASE(executables_of_one_graph_are_independent) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = digit_chain(number, {1});
    const Exec held(graph), free(graph);
    const Stream other;
    Gate gate(stream);
    held.launch(stream);
    free.launch(other);
    HIP(hipStreamSynchronize(other));
    CHECK_EQ(number.load(), 1);
}

CASE(threads_launch_one_graph) {
    constexpr unsigned kThreads = 4, kLaunches = 25;
    Pinned<unsigned> count;
    Graph graph;
    add_counters(graph, count, {graph.kernel(KernelCall(add_to, count, 1))});
    const Exec exec(graph);
    on_threads(kThreads, [&](unsigned) {
        const Stream stream;
        for (unsigned i = 0; i < kLaunches; ++i) {
            exec.launch(stream);
        }
        HIP(hipStreamSynchronize(stream));
    });
    CHECK_EQ(count.load(), kThreads * kLaunches * (kMoreThanTheQueues + 1));
}

CASE(destroyed_while_launches_wait) {
    const Stream stream;
    Pinned<unsigned> number, other_number;
    const HostDigit three(number, 3);
    Graph graph;
    graph.digit(number, 4, {graph.host(three, {graph.child(digit_chain(number, {1, 2}))})});
    Exec exec(graph);
    Gate gate(stream);
    exec.launch(stream);
    exec.launch(stream);
    gate.open_soon();
    exec.destroy();
    graph.destroy();
    // This one would take over the memory of the first, if that were free.
    const Exec successor(digit_chain(other_number, {5, 6, 7, 8}));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 12341234);
    CHECK_EQ(number_from(successor, other_number), 5678);
}

CASE(outlives_the_stream_of_its_last_launch) {
    Pinned<unsigned> number;
    const Exec exec(digit_chain(number, {1, 2}));
    exec.launch(Stream());
    HIP(hipDeviceSynchronize());
    exec.run();
    CHECK_EQ(number.load(), 1212);
}

CASE(host_node_holds_back_no_other_stream) {
    const Stream stream, other;
    Pinned<unsigned> number;
    const auto wait_for_the_other = [](void* number) {
        CHECK(comes_true([&] { return static_cast<Pinned<unsigned>*>(number)->load() == 1; }));
    };
    Graph graph;
    graph.digit(number, 2, {graph.host({wait_for_the_other, &number})});
    const Exec exec(graph), one(digit_chain(number, {1}));
    exec.launch(stream);
    one.launch(other);
    HIP(hipDeviceSynchronize());
    CHECK_EQ(number.load(), 12);
}

CASE(deeply_nested_children) {
    constexpr unsigned kDepth = 40;
    Pinned<unsigned> state;
    std::vector<Graph> levels(kDepth);
    for (unsigned depth = kDepth; depth-- > 0;) {
        const Node kernel = levels[depth].kernel(KernelCall(mix_in, state, depth));
        if (depth + 1 < kDepth) {
            levels[depth].child(levels[depth + 1], {kernel});
        }
    }
    CHECK_EQ(number_from(levels[0], state), mixed_sequence(kDepth));
}

CASE(exit_with_launches_in_flight) {
    constexpr int kStatus = 9;
    const auto leave = [] {
        const Stream stream;
        Pinned<unsigned> count;
        Graph graph;
        graph.host({[](void*) {}, nullptr}, add_counters(graph, count));
        const Exec exec(graph);
        for (unsigned i = 0; i < 100; ++i) {
            exec.launch(stream);
        }
        std::exit(kStatus);
    };
    in_child_with({}, leave, kStatus);
}

// Such a launch may be refused or may run, but the device has to work afterwards.
CASE(launch_after_a_reset) {
    Graph graph;
    graph.kernel(KernelCall(do_nothing), {graph.kernel(KernelCall(do_nothing))});
    const Exec exec(graph);
    exec.run();
    HIP(hipDeviceReset());
    (void)hipGraphLaunch(exec, nullptr);
    HIP(hipDeviceSynchronize());
    check_that_kernels_run();
}

// Three chains of kernels, with a copy or a host node now and then, each far longer than the ring.
static void run_long_branches() {
    constexpr unsigned kChains = 3, kLength = 300, kLaunches = 3;
    const Stream stream;
    DeviceArray<unsigned> states(kChains);
    Pinned<unsigned> snapshots(kChains);
    std::atomic<unsigned> host_calls{0};
    Graph graph;
    for (unsigned chain = 0; chain < kChains; ++chain) {
        Node last = graph.empty();
        for (unsigned i = 0; i < kLength; ++i) {
            last = graph.kernel(KernelCall(mix_in, states + chain, i + chain), {last});
            if (i % 100 == 99) {
                last = graph.copy(snapshots + chain, states + chain, 4, kToHost, {last});
                last = graph.host({[](void* calls) { ++*static_cast<std::atomic<unsigned>*>(calls); }, &host_calls}, {last});
            }
        }
    }
    const Exec exec(graph);
    Gate gate(stream);
    gate.open_soon();
    for (unsigned launch = 0; launch < kLaunches; ++launch) {
        exec.launch(stream);
    }
    HIP(hipStreamSynchronize(stream));
    for (unsigned chain = 0; chain < kChains; ++chain) {
        unsigned expected = 0;
        for (unsigned i = 0; i < kLaunches * kLength; ++i) {
            expected = mixed(expected, i % kLength + chain);
        }
        CHECK_EQ(snapshots[chain], expected);
    }
    CHECK_EQ(host_calls.load(), kLaunches * kChains * kLength / 100);
}

static void run_long_chain() {
    const Stream stream;
    Pinned<unsigned> state;
    const Exec exec(capture(stream, [&] {
        for (unsigned i = 0; i < 1000; ++i) {
            mix_in<<<1, 1, 0, stream>>>(state, i);
        }
    }));
    CHECK_EQ(number_from(exec, state), mixed_sequence(1000));
    CHECK_EQ(number_from(exec, state), mixed_sequence(1000));
}

CASE(chain_larger_than_the_ring) { in_child_with({"ROC_AQL_QUEUE_SIZE=64"}, run_long_chain); }
CASE(branches_larger_than_the_ring) { in_child_with({"ROC_AQL_QUEUE_SIZE=64"}, run_long_branches); }
CASE(branches_on_one_small_ring) { in_child_with({"ROC_AQL_QUEUE_SIZE=64", "GPU_MAX_HW_QUEUES=1"}, run_long_branches); }

static void capture_across_devices() {
    Pinned<unsigned> number;
    const Stream first;
    const Event there;
    HIP(hipSetDevice(1));
    const Stream second;
    const Event back;
    HIP(hipSetDevice(0));
    const Graph graph = capture(first, [&] {
        capture_digit(first, number, 1);
        order_streams(first, second, there);
        HIP(hipSetDevice(1));
        capture_digit(second, number, 2);
        order_streams(second, first, back);
        HIP(hipSetDevice(0));
        capture_digit(first, number, 3);
    });
    CHECK_EQ(number_from(graph, number), 123);
}

CASE(graph_on_two_devices) { on_two_gpus({}, capture_across_devices); }

CASE(launch_on_a_stream_of_another_device) {
    on_two_gpus({}, [] {
        Pinned<unsigned> number;
        const Exec exec(digit_chain(number, {2, 3}));
        HIP(hipSetDevice(1));
        const Stream stream;
        append_digit<<<1, 1, 0, stream>>>(number, 1);
        exec.launch(stream);
        append_digit<<<1, 1, 0, stream>>>(number, 4);
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(number.load(), 1234);
    });
}

#if SINCE_HIP(5, 7)
CASE(upload_runs_nothing, since_5_7) {
    const Stream stream;
    Pinned<unsigned> number;
    const Exec exec(digit_chain(number, {1, 2}));
    HIP(hipGraphUpload(exec, stream));
    HIP(hipGraphUpload(exec, nullptr));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(number.load(), 0);
    CHECK_EQ(number_from(exec, number), 12);
}
#endif

} // namespace graphs::launches
