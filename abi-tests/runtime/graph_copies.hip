// Nodes that copy, fill, write and wait for memory.
#include "graphs.h"

namespace graphs::memory_nodes {

using Words = std::vector<unsigned>;

__device__ unsigned table[4], other_table[4];

// HIP 5.2 has node types of its own for copies of a row and of a symbol.
static bool is_copy(Node node) {
    return type_of(node) == hipGraphNodeTypeMemcpy || (kHip52 && type_of(node) > hipGraphNodeTypeEventRecord);
}

// A node that moves one of four words, 1 to 4, to `target`.
struct WordCopy {
    // Checks a node which copies word 0, and which `set` and `set_in_exec` point at words 1 and 2.
    template <class Set, class SetInExec> void check(Node node, Set set, SetInExec set_in_exec) {
        CHECK(is_copy(node));
        const Exec exec(graph);
        HIP(set(node));
        CHECK_EQ(number_from(exec, target), 1);
        HIP(set_in_exec(exec, node));
        CHECK_EQ(number_from(exec, target), 3);
        CHECK_EQ(number_from(graph, target), 2);
    }

    DeviceArray<unsigned> source{Words{1, 2, 3, 4}};
    Pinned<unsigned> target;
    Graph graph;
};

CASE(copies_between_every_kind_of_memory, sample) {
    for (size_t size : {size_t(1), size_t(4099), 2 * MiB + 3}) {
        std::vector<uint8_t> input(size), between(size), output(size + 1);
        Pinned<uint8_t> pinned(size), second_pinned(size);
        DeviceArray<uint8_t> device(size + 1), second_device(size);
        Graph graph;
        Node last = graph.copy(device + 1, input.data(), size, kToDevice);
        last = graph.copy(second_device, device + 1, size, kOnDevice, {last});
        last = graph.copy(pinned, second_device, size, kToHost, {last});
        last = graph.copy(second_pinned, pinned, size, hipMemcpyHostToHost, {last});
        last = graph.copy(between.data(), second_pinned, size, hipMemcpyDefault, {last});
        last = graph.copy(device, between.data(), size, hipMemcpyDefault, {last});
        graph.copy(output.data(), device, size, kToHost, {last});
        const Exec exec(graph);
        for (uint64_t seed : {1, 2}) {
            std::vector<uint8_t> expected = random_below<uint8_t>(size, 256, seed);
            std::copy(expected.begin(), expected.end(), input.begin());
            expected.push_back(0);
            exec.run();
            CHECK_SAME(output, expected);
        }
    }
}

CASE(plain_copy_is_changed) {
    WordCopy w;
    w.check(
        w.graph.copy(w.target, w.source, 4, kToHost),
        [&](Node node) { return hipGraphMemcpyNodeSetParams1D(node, w.target, w.source + 1, 4, kToHost); },
        [&](hipGraphExec_t exec, Node node) {
            return hipGraphExecMemcpyNodeSetParams1D(exec, node, w.target, w.source + 2, 4, kToHost);
        });
}

CASE(plain_copy_is_read_as_a_row) {
    WordCopy w;
    hipMemcpy3DParms read = {};
    HIP(hipGraphMemcpyNodeGetParams(w.graph.copy(w.target, w.source, 4, kToHost), &read));
    CHECK(read.dstPtr.ptr == w.target && read.srcPtr.ptr == w.source && read.kind == kToHost);
    CHECK(read.extent.width == 4 && read.extent.height == 1 && read.extent.depth == 1);
}

CASE(row_copy_is_read_and_changed) {
    WordCopy w;
    hipMemcpy3DParms copy = row_copy(w.target, w.source, 4, kToHost), read = {};
    copy.srcPtr = {w.source, 16, 16, 1};
    w.check(
        w.graph.add(hipGraphAddMemcpyNode, {}, &copy),
        [&](Node node) { return copy.srcPos.x = 4, hipGraphMemcpyNodeSetParams(node, &copy); },
        [&](hipGraphExec_t exec, Node node) { return copy.srcPos.x = 8, hipGraphExecMemcpyNodeSetParams(exec, node, &copy); });
    HIP(hipGraphMemcpyNodeGetParams(nodes_of(w.graph).at(0), &read));
    CHECK(read.srcPtr.ptr == w.source && read.srcPtr.pitch == 16 && read.srcPos.x == 4 && read.extent.width == 4);
}

CASE(copy_from_a_symbol_is_changed) {
    WordCopy w;
    const void* symbol = &table;
    HIP(hipMemcpyToSymbol(symbol, w.source, 16, 0, kOnDevice));
    HIP(hipDeviceSynchronize());
    w.check(
        w.graph.add(hipGraphAddMemcpyNodeFromSymbol, {}, w.target.get(), symbol, 4, 0, kToHost),
        [&](Node node) { return hipGraphMemcpyNodeSetParamsFromSymbol(node, w.target, symbol, 4, 4, kToHost); },
        [&](hipGraphExec_t exec, Node node) {
            return hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, node, w.target, symbol, 4, 8, kToHost);
        });
}

__global__ void take_from_tables(unsigned* sum) {
    *sum = table[1] + other_table[2];
    table[1] = other_table[2] = 0;
}

CASE(copy_to_a_symbol_is_changed) {
    WordCopy w;
    const void *symbol = &table, *other_symbol = &other_table;
    HIP(hipMemcpyToSymbol(symbol, Words(4).data(), 16));
    const Node copy = w.graph.add(hipGraphAddMemcpyNodeToSymbol, {}, symbol, w.source.get(), 4, 4, kOnDevice);
    w.graph.kernel(KernelCall(take_from_tables, w.target), {copy});
    w.check(
        copy, [&](Node node) { return hipGraphMemcpyNodeSetParamsToSymbol(node, other_symbol, w.source + 1, 4, 8, kOnDevice); },
        [&](hipGraphExec_t exec, Node node) {
            return hipGraphExecMemcpyNodeSetParamsToSymbol(exec, node, symbol, w.source + 2, 4, 4, kOnDevice);
        });
}

CASE(bad_plain_copies, abi) {
    WordCopy w;
    Node node = w.graph.copy(w.target, w.source, 4, kToHost), added;
    const Exec exec(w.graph);
    const auto check = [&](void* to, const void* from, size_t size, hipMemcpyKind kind, hipError_t code) {
        CHECK_CODE(hipGraphAddMemcpyNode1D(&added, w.graph, nullptr, 0, to, from, size, kind), code);
        CHECK_CODE(hipGraphMemcpyNodeSetParams1D(node, to, from, size, kind), code);
        CHECK(hipGraphExecMemcpyNodeSetParams1D(exec, node, to, from, size, kind) != hipSuccess);
    };
    check(nullptr, w.source, 4, kToHost, hipErrorInvalidValue);
    check(w.target, nullptr, 4, kToHost, hipErrorInvalidValue);
    check(w.target, w.source + 3, 5, kToHost, hipErrorInvalidValue);
    CHECK_INVALID(hipGraphMemcpyNodeSetParams1D(node, w.target, w.source, 0, kToHost));
    CHECK_INVALID(hipGraphMemcpyNodeSetParams1D(node, w.source, w.source, 4, kOnDevice));
    unsigned pageable;
    CHECK_INVALID(hipGraphMemcpyNodeSetParams1D(node, &pageable, w.source, 4, kToDevice));
    if (!kHip52) {
        check(w.target, w.source, 0, kToHost, hipErrorInvalidValue);
        check(&pageable, w.source, 4, kToDevice, hipErrorInvalidValue);
        check(&pageable, w.source, 4, hipMemcpyHostToHost, hipErrorInvalidValue);
    }
    if (kAbi >= 6) {
        check(w.target, w.source + 1, 4, hipMemcpyKind(7), hipErrorInvalidMemcpyDirection);
    }
    CHECK_EQ(number_from(exec, w.target), 1);
    CHECK_EQ(number_from(w.graph, w.target), 1);
}

CASE(bad_row_copies) {
    DeviceArray<unsigned> to(4), from(4);
    Graph graph;
    const auto add_changed = [&](auto change) {
        hipMemcpy3DParms copy = row_copy(to, from, 16, kOnDevice);
        change(copy);
        Node node;
        return hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy);
    };
    CHECK_INVALID(add_changed([](auto& copy) { copy.srcPtr.ptr = nullptr; }));
    CHECK_INVALID(add_changed([](auto& copy) { copy.dstPtr.ptr = nullptr; }));
    CHECK_INVALID(add_changed([](auto& copy) { copy.extent.width = 17; }));
    CHECK_INVALID(add_changed([](auto& copy) { copy.dstPos.x = 1; }));
    CHECK_INVALID(add_changed([](auto& copy) { copy.dstPtr.pitch = size_t(1) << 31; }));
    CHECK_CODE(add_changed([](auto& copy) { copy.srcPtr.pitch = 0; }), hipErrorInvalidPitchValue);
    CHECK_EQ(nodes_of(graph).size(), 0);
    CHECK_CODE(add_changed([](auto& copy) { copy.kind = hipMemcpyKind(7); }), after_hip_5_2(hipErrorInvalidMemcpyDirection));
}

CASE(position_stays_in_its_allocation) {
    const Pinned<unsigned> to;
    const DeviceArray<unsigned> from(1);
    hipMemcpy3DParms copy = row_copy(to, from, 4, kToHost);
    Graph graph;
    Node node;
    for (copy.dstPos.z = 1024; copy.dstPos.z < 64 * MiB; copy.dstPos.z *= 2) {
        CHECK_INVALID(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
    }
}

CASE(empty_row_copy_is_added_but_not_always_set, abi) {
    WordCopy w;
    hipMemcpy3DParms copy = row_copy(w.target, w.source, 4, kToHost);
    copy.extent.width = 0;
    const Node node = w.graph.add(hipGraphAddMemcpyNode, {}, &copy);
    CHECK_CODE(hipGraphMemcpyNodeSetParams(node, &copy), kAbi == 7 ? hipErrorInvalidValue : hipSuccess);
}

CASE(bad_symbol_copies) {
    Pinned<unsigned> host(8);
    Graph graph;
    const auto check = [&](const void* symbol, unsigned* memory, size_t size, size_t offset, hipError_t code) {
        Node node;
        CHECK_CODE(hipGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, 0, symbol, memory, size, offset, kToDevice), code);
        CHECK_CODE(hipGraphAddMemcpyNodeFromSymbol(&node, graph, nullptr, 0, memory, symbol, size, offset, kToHost), code);
    };
    check(nullptr, host, 4, 0, hipErrorInvalidSymbol);
    check(host, host, 4, 0, hipErrorInvalidSymbol);
    check(&table, nullptr, 4, 0, hipErrorInvalidValue);
    check(&table, host, 20, 0, hipErrorInvalidValue);
    check(&table, host, 4, 13, hipErrorInvalidValue);
    CHECK_EQ(nodes_of(graph).size(), 0);
    check(&table, host, 0, 0, after_hip_5_2(hipErrorInvalidValue));
}

CASE(changed_symbol_copy_needs_a_direction_that_fits) {
    unsigned pageable = 0;
    Graph graph;
    const Node first = graph.empty();
    const Node to = graph.add(hipGraphAddMemcpyNodeToSymbol, {first}, &table, &pageable, 4, 0, kToDevice),
               from = graph.add(hipGraphAddMemcpyNodeFromSymbol, {first}, &pageable, &table, 4, 0, kToHost);
    CHECK_INVALID(hipGraphMemcpyNodeSetParamsToSymbol(to, &table, &pageable, 4, 0, kOnDevice));
    CHECK_INVALID(hipGraphMemcpyNodeSetParamsToSymbol(to, &table, &other_table, 4, 0, kToDevice));
    CHECK_CODE(hipGraphMemcpyNodeSetParamsFromSymbol(from, &pageable, &table, 4, 0, kOnDevice), hipErrorInvalidMemcpyDirection);
}

CASE(types_of_copies, abi) {
    const Stream stream;
    WordCopy w;
    const auto type = [](int in_hip_5_2) { return kHip52 ? in_hip_5_2 : int(hipGraphNodeTypeMemcpy); };
    const Node linear = w.graph.copy(w.target, w.source, 4, kToHost);
    CHECK_EQ(int(type_of(linear)), type(9));
    CHECK_EQ(int(type_of(w.graph.add(hipGraphAddMemcpyNodeFromSymbol, {linear}, w.target.get(), &table, 4, 0, kToHost))), type(10));
    CHECK_EQ(int(type_of(w.graph.add(hipGraphAddMemcpyNodeToSymbol, {}, &table, w.target.get(), 4, 0, kToDevice))), type(11));
    const Graph captured = capture(stream, [&] { HIP(hipMemcpyAsync(w.target, w.source, 4, kToHost, stream)); });
    CHECK_EQ(int(type_of(nodes_of(captured).at(0))), type(9));
}

CASE(copy_onto_itself_keeps_its_place) {
    WordCopy w;
    const Node node = w.graph.copy(w.source, w.source, 4, kOnDevice, {w.graph.digit(w.target, 1)});
    CHECK(is_copy(node));
    w.graph.digit(w.target, 2, {node});
    CHECK_EQ(number_from(w.graph, w.target), 12);
}

CASE(empty_copies_and_fills_do_nothing, before_5_7) {
    WordCopy w;
    const Node fill = w.graph.fill(row_fill(w.target, 5, 0), {w.graph.copy(w.target, w.source, 0, kToHost)});
    CHECK_EQ(type_of(fill), hipGraphNodeTypeMemset);
    w.graph.digit(w.target, 7, {fill});
    CHECK_EQ(number_from(w.graph, w.target), 7);
}

#if HIP_VERSION >= 60200000
CASE(generic_update_keeps_its_direction_for_the_next, abi, since_6_2) {
    WordCopy w;
    hipGraphNodeParams any{};
    any.type = hipGraphNodeTypeMemcpy;
    hipMemcpy3DParms& copy = any.memcpy.copyParams;
    copy.srcPtr = make_hipPitchedPtr(w.source, 4, 4, 1), copy.dstPtr = make_hipPitchedPtr(w.target, 4, 4, 1);
    copy.extent = {4, 1, 1}, copy.kind = hipMemcpyDefault;
    const Node node = w.graph.add(hipGraphAddMemcpyNode, {}, &copy);
    const Exec exec(w.graph);
    HIP(hipGraphExecNodeSetParams(exec, node, &any));
    copy.kind = kToHost;
    CHECK_INVALID(hipGraphExecMemcpyNodeSetParams(exec, node, &copy));
}
#endif

// As after hipMemcpyAsync, programs read pageable memory without waiting.
CASE(pageable_memory_is_written_when_the_launch_returns) {
    const Stream stream;
    WordCopy w;
    unsigned pageable = 0;
    w.graph.copy(&pageable, w.source + 2, 4, kToHost);
    const Exec exec(w.graph);
    Gate gate(stream);
    gate.open_soon();
    exec.launch(stream);
    CHECK_EQ(pageable, 3);
}

CASE(update_copies_nothing) {
    WordCopy w;
    const Node node = w.graph.copy(w.target, w.source, 4, kToHost);
    const Exec exec(w.graph);
    HIP(hipGraphExecMemcpyNodeSetParams1D(exec, node, w.target, w.source + 1, 4, kToHost));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(w.target.load(), 0);
}

CASE(update_keeps_the_direction_from_hip_6, abi) {
    WordCopy w;
    const Node node = w.graph.copy(w.target, w.source, 4, kToHost);
    const Exec exec(w.graph);
    CHECK_CODE(hipGraphExecMemcpyNodeSetParams1D(exec, node, w.source, w.source + 1, 4, kOnDevice),
               kAbi >= 6 ? hipErrorInvalidValue : hipSuccess);
    CHECK_EQ(number_from(exec, w.target), kAbi >= 6);
    CHECK_EQ(contents(w.source)[0], kAbi >= 6 ? 1 : 2);
}

CASE(updated_fill_keeps_its_rows, since_6_4) {
    void* plane;
    size_t pitch;
    HIP(hipMallocPitch(&plane, &pitch, 16, 4));
    hipMemsetParams fill = {plane, 1, 2, pitch, 7, 16};
    Graph graph;
    const Node node = graph.fill(fill);
    const Exec exec(graph);
    HIP(hipGraphExecMemsetNodeSetParams(exec, node, &fill));
    fill.height = 3;
    CHECK_INVALID(hipGraphExecMemsetNodeSetParams(exec, node, &fill));
}

CASE(updated_fill_stays_on_its_device, since_5_7) {
    on_two_gpus({}, [] {
        const DeviceArray<unsigned> here(1);
        void* there;
        HIP(hipSetDevice(1));
        HIP(hipMalloc(&there, 4));
        HIP(hipSetDevice(0));
        Graph graph;
        const Node node = graph.fill(row_fill(here, 1));
        const hipMemsetParams moved = row_fill(there, 1);
        CHECK_INVALID(hipGraphExecMemsetNodeSetParams(Exec(graph), node, &moved));
    });
}

CASE(fills_of_every_width) {
    DeviceArray<unsigned> words(8);
    Graph graph;
    CHECK_EQ(type_of(graph.fill(row_fill(words, 0x1ab, 3, 1))), hipGraphNodeTypeMemset);
    graph.fill(row_fill(words + 2, 0xcdef, 3, 2));
    graph.fill(row_fill(words + 5, 0x12345678, 2, 4));
    Exec(graph).run();
    CHECK_SAME(words.read(), Words({0xababab, 0, 0xcdefcdef, 0xcdef, 0, 0x12345678, 0x12345678, 0}));
}

CASE(fill_is_read_and_changed) {
    DeviceArray<unsigned> words(6);
    Graph graph;
    const Node node = graph.fill(row_fill(words, 1));
    const Exec exec(graph);
    const hipMemsetParams in_graph = row_fill(words + 1, 2, 2), in_exec = row_fill(words + 3, 3, 2);
    HIP(hipGraphMemsetNodeSetParams(node, &in_graph));
    exec.run();
    HIP(hipGraphExecMemsetNodeSetParams(exec, node, &in_exec));
    exec.run();
    Exec(graph).run();
    CHECK_SAME(words.read(), Words({1, 2, 2, 3, 3, 0}));
    hipMemsetParams read = {};
    HIP(hipGraphMemsetNodeGetParams(node, &read));
    CHECK(read.dst == words + 1 && read.value == 2 && read.width == 2 && read.height == 1 && read.elementSize == 4);
}

CASE(bad_fills) {
    DeviceArray<unsigned> words(4);
    unsigned pageable = 0;
    Graph graph;
    Node node = graph.fill(row_fill(words, 1)), added;
    const Exec exec(graph);
    hipMemsetParams no_rows = row_fill(words, 2);
    no_rows.height = 0;
    for (const hipMemsetParams& fill : {row_fill(nullptr, 2), row_fill(&pageable, 2), row_fill(words, 2, 1, 3),
                                        row_fill(words, 2, 1, 8), row_fill(words, 2, kHip52 ? 6 : 0), row_fill(words, 2, 5), no_rows}) {
        CHECK_INVALID(hipGraphAddMemsetNode(&added, graph, nullptr, 0, &fill));
        CHECK_INVALID(hipGraphMemsetNodeSetParams(node, &fill));
        CHECK_INVALID(hipGraphExecMemsetNodeSetParams(exec, node, &fill));
    }
    REQUIRE(!has_failed());
    exec.run();
    CHECK_SAME(contents(words), Words({1, 0, 0, 0}));
}

CASE(sizes_that_overflow) {
    DeviceArray<unsigned> words(4);
    Graph graph;
    Node node;
    const hipMemsetParams fill = row_fill(words, 2, (size_t(1) << 62) + 1);
    hipMemcpy3DParms copy = row_copy(words, words + 2, 8, kOnDevice);
    copy.srcPos.x = -4;
    CHECK_INVALID(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    CHECK_INVALID(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
    CHECK_INVALID(hipGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, 0, &table, words, 8, -4, kOnDevice));
}

#if SINCE_HIP(6, 4)
// AMD's library wants a context in the driver's calls. One that has no contexts has to take null.
static hipCtx_t current_context() {
    hipCtx_t context = nullptr;
    HIP(hipSetDevice(0));
    (void)exported<hipError_t(hipCtx_t*)>("hipCtxGetCurrent")(&context);
    (void)hipGetLastError();
    return context;
}

CASE(driver_copy_is_read_and_changed, since_6_4) {
    WordCopy w;
    HIP_MEMCPY3D copy = {}, read = {};
    copy.srcMemoryType = hipMemoryTypeDevice;
    copy.srcDevice = w.source;
    copy.srcPitch = 16;
    copy.dstMemoryType = hipMemoryTypeHost;
    copy.dstHost = w.target;
    copy.dstPitch = copy.WidthInBytes = 4;
    copy.srcHeight = copy.dstHeight = copy.Height = copy.Depth = 1;
    w.check(
        w.graph.add(hipDrvGraphAddMemcpyNode, {}, &copy, current_context()),
        [&](Node node) { return copy.srcXInBytes = 4, hipDrvGraphMemcpyNodeSetParams(node, &copy); },
        [&](hipGraphExec_t exec, Node node) {
            return copy.srcXInBytes = 8, hipDrvGraphExecMemcpyNodeSetParams(exec, node, &copy, current_context());
        });
    Node node = nodes_of(w.graph).at(0);
    HIP(hipDrvGraphMemcpyNodeGetParams(node, &read));
    CHECK(read.srcDevice == w.source && read.srcXInBytes == 4 && read.WidthInBytes == 4 && read.Height == 1);
    CHECK_INVALID(hipDrvGraphMemcpyNodeGetParams(node, nullptr));
    CHECK_INVALID(hipDrvGraphMemcpyNodeSetParams(node, nullptr));
    CHECK_INVALID(hipDrvGraphAddMemcpyNode(&node, w.graph, nullptr, 0, nullptr, current_context()));
    CHECK_INVALID(hipDrvGraphAddMemcpyNode(&node, w.graph, nullptr, 0, &copy, nullptr));
}

CASE(driver_fill_is_changed, since_6_4, abi) {
#if SINCE_HIP(7, 0)
    hipMemsetParams fill = {};
#else
    HIP_MEMSET_NODE_PARAMS fill = {};
#endif
    DeviceArray<unsigned> words(4);
    fill.dst = words;
    fill.elementSize = 2;
    fill.value = 0x1234;
    fill.width = 3;
    fill.height = 1;
    Graph graph;
    Node node = graph.add(hipDrvGraphAddMemsetNode, {}, &fill, current_context());
    const Exec exec(graph);
    exec.run();
    fill.dst = words + 2;
    fill.value = 0x5678;
    HIP(hipDrvGraphExecMemsetNodeSetParams(exec, node, &fill, current_context()));
    exec.run();
    CHECK_SAME(words.read(), Words({0x12341234, 0x1234, 0x56785678, 0x5678}));
    CHECK_INVALID(hipDrvGraphAddMemsetNode(&node, graph, nullptr, 0, nullptr, current_context()));
}

CASE(batch_waits_and_writes, since_6_4) {
    const Stream stream;
    Pinned<unsigned> flag, number;
    hipStreamBatchMemOpParams wait = {};
    wait.waitValue.operation = hipStreamMemOpWaitValue32;
    wait.waitValue.address = flag;
    wait.waitValue.value = 5;
    wait.waitValue.flags = hipStreamWaitValueEq;
    hipStreamBatchMemOpParams operations[] = {wait, write_of(number, 1)};
    const hipBatchMemOpNodeParams batch = {current_context(), 2, operations, 0};
    Graph graph;
    const Node node = graph.add(hipGraphAddBatchMemOpNode, {}, &batch);
    CHECK_EQ(type_of(node), hipGraphNodeTypeBatchMemOp);
    graph.digit(number, 2, {node});
    const Exec exec(graph);
    exec.launch(stream);
    pause_briefly();
    CHECK_EQ(number.load(), 0);
    __atomic_store_n(flag.get(), 5, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 12);
}

CASE(batch_is_copied_read_and_changed, since_6_4) {
    Pinned<unsigned> number;
    hipStreamBatchMemOpParams operation = write_of(number, 1);
    hipBatchMemOpNodeParams batch = {current_context(), 1, &operation, 0}, read = {};
    Graph graph;
    const Node node = graph.add(hipGraphAddBatchMemOpNode, {}, &batch);
    const Exec exec(graph);
    operation = write_of(number, 2);
    HIP(hipGraphBatchMemOpNodeSetParams(node, &batch));
    CHECK_EQ(number_from(exec, number), 1);
    operation = write_of(number, 3);
    HIP(hipGraphExecBatchMemOpNodeSetParams(exec, node, &batch));
    operation = write_of(number, 4);
    CHECK_EQ(number_from(exec, number), 3);
    CHECK_EQ(number_from(graph, number), 2);
    HIP(hipGraphBatchMemOpNodeGetParams(node, &read));
    CHECK(read.count == 1 && read.paramArray[0].writeValue.value == 2);
}

CASE(bad_batches, since_6_4, abi) {
    Pinned<unsigned> number;
    std::vector<hipStreamBatchMemOpParams> operations(257, write_of(number, 1));
    const hipCtx_t context = current_context();
    const hipBatchMemOpNodeParams batches[] = {{context, 0, operations.data(), 0},
                                               {context, 257, operations.data(), 0},
                                               {context, 1, operations.data(), 1},
                                               {nullptr, 1, operations.data(), 0}},
                                  no_array = {context, 1, nullptr, 0};
    Graph graph;
    Node node;
    for (const hipBatchMemOpNodeParams& batch : batches) {
        CHECK_CODE(hipGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &batch), kAbi == 7 ? hipErrorInvalidValue : hipSuccess);
    }
    CHECK_INVALID(hipGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &no_array));
    CHECK_INVALID(hipGraphAddBatchMemOpNode(&node, graph, nullptr, 0, nullptr));
}
#endif

} // namespace graphs::memory_nodes
