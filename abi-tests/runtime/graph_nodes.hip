// Host, event and child graph nodes, and the calls that take a node of any type.
#include "graphs.h"

namespace graphs::other_nodes {

CASE(host_nodes_keep_their_place, sample) {
    Pinned<unsigned> number;
    const HostDigit one(number, 1), three(number, 3), four(number, 4);
    Graph graph;
    const Node first = graph.host(one);
    CHECK_EQ(type_of(first), hipGraphNodeTypeHost);
    graph.host(four, {graph.host(three, {graph.digit(number, 2, {first})})});
    const Stream stream;
    const Exec exec(graph);
    exec.launch(stream);
    exec.launch(stream);
    append_digit<<<1, 1, 0, stream>>>(number, 5);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 123412345);
}

CASE(host_node_is_read_and_changed) {
    unsigned number = 0;
    const HostDigit one(&number, 1), two(&number, 2), three(&number, 3);
    Graph graph;
    Node node = graph.host(one), added;
    const Exec exec(graph);
    HIP(hipGraphHostNodeSetParams(node, &two));
    CHECK_EQ(number_from(exec, &number), 1);
    HIP(hipGraphExecHostNodeSetParams(exec, node, &three));

    const hipHostNodeParams no_function = {};
    CHECK_INVALID(hipGraphAddHostNode(&added, graph, nullptr, 0, &no_function));
    CHECK_INVALID(hipGraphHostNodeSetParams(node, &no_function));
    CHECK_INVALID(hipGraphExecHostNodeSetParams(exec, node, &no_function));

    CHECK_EQ(number_from(exec, &number), 3);
    CHECK_EQ(number_from(graph, &number), 2);
    hipHostNodeParams read = {};
    HIP(hipGraphHostNodeGetParams(node, &read));
    CHECK(read.fn == two.fn && read.userData == two.userData);
}

CASE(changed_host_node_needs_data_in_hip_5_2, abi) {
    const hipHostNodeParams no_data = {[](void*) {}, nullptr};
    Graph graph;
    CHECK_CODE(hipGraphHostNodeSetParams(graph.host(no_data), &no_data), kHip52 ? hipErrorInvalidValue : hipSuccess);
}

// Checks that a launch records the event after a held kernel, and that other streams can wait for it.
static void check_records(const Exec& exec, Hold& hold, hipEvent_t event) {
    const Stream stream, other;
    Pinned<unsigned> number;
    exec.launch(stream);
    CHECK_CODE(hipEventQuery(event), hipErrorNotReady);
    HIP(hipStreamWaitEvent(other, event, 0));
    append_digit<<<1, 1, 0, other>>>(number, 1);
    pause_briefly();
    CHECK_EQ(number.load(), 0);
    hold.release();
    HIP(hipEventSynchronize(event));
    HIP(hipDeviceSynchronize());
    CHECK_EQ(number.load(), 1);
}

CASE(record_node_records_at_the_launch) {
    const Event first, second;
    Hold hold;
    Graph graph;
    const Node node = graph.record(first, {hold.add_to(graph)});
    CHECK_EQ(type_of(node), hipGraphNodeTypeEventRecord);
    HIP(hipGraphEventRecordNodeSetEvent(node, second));
    hipEvent_t read = nullptr;
    HIP(hipGraphEventRecordNodeGetEvent(node, &read));
    CHECK_EQ(read, second);
    check_records(Exec(graph), hold, second);
}

CASE(record_node_is_changed_in_the_executable) {
    const Event first, second;
    Hold hold;
    Graph graph;
    const Node node = graph.record(first, {hold.add_to(graph)});
    const Exec exec(graph);
    HIP(hipGraphExecEventRecordNodeSetEvent(exec, node, second));
    check_records(exec, hold, second);
}

CASE(record_nodes_time_each_launch) {
    const Event start, stop;
    Graph graph;
    graph.record(stop, {graph.host({[](void*) { pause_briefly(); }, nullptr}, {graph.record(start)})});
    const Exec exec(graph);
    for (unsigned launch = 0; launch < 2; ++launch) {
        exec.run();
        float elapsed = 0;
        HIP(hipEventElapsedTime(&elapsed, start, stop));
        CHECK(elapsed >= kPause.count() / 2);
    }
}

// Checks that a graph which appends 2 waits for the record that precedes its launch, and no later one.
static void check_waits(const Exec& exec, hipEvent_t event, Pinned<unsigned>& number) {
    const Stream stream, other;
    *number = 0;
    Gate gate(other);
    append_digit<<<1, 1, 0, other>>>(number, 1);
    HIP(hipEventRecord(event, other));
    exec.launch(stream);
    HIP(hipEventRecord(event, stream));
    gate.open_soon();
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 12);
}

CASE(wait_node_is_read_and_changed) {
    const Event first, second, third;
    Pinned<unsigned> number;
    Graph graph;
    const Node node = graph.wait(first);
    CHECK_EQ(type_of(node), hipGraphNodeTypeWaitEvent);
    graph.digit(number, 2, {node});
    const Exec exec(graph);
    CHECK_EQ(number_from(exec, number), 2);
    HIP(hipGraphEventWaitNodeSetEvent(node, second));
    check_waits(exec, first, number);
    HIP(hipGraphExecEventWaitNodeSetEvent(exec, node, third));
    check_waits(exec, third, number);
    check_waits(Exec(graph), second, number);
    hipEvent_t read = nullptr;
    HIP(hipGraphEventWaitNodeGetEvent(node, &read));
    CHECK_EQ(read, second);
}

CASE(child_is_a_copy) {
    Pinned<unsigned> number;
    Graph child = digit_chain(number, {2, 3}), graph;
    const Node node = graph.child(child, {graph.digit(number, 1)});
    CHECK_EQ(type_of(node), hipGraphNodeTypeGraph);
    graph.digit(number, 4, {node});
    HIP(hipGraphDestroyNode(nodes_of(child).at(0)));
    child.destroy();
    CHECK_EQ(number_from(graph, number), 1234);
    CHECK_EQ(number_from(graph.clone(), number), 1234);
}

static hipGraph_t graph_inside(Node node) {
    hipGraph_t inner = nullptr;
    HIP(hipGraphChildGraphNodeGetGraph(node, &inner));
    return inner;
}

CASE(child_is_changed_in_place) {
    Pinned<unsigned> number;
    const Graph child = digit_chain(number, {1});
    Graph graph;
    const hipGraph_t inner = graph_inside(graph.child(child));
    const Graph clone = graph.clone();
    Node first = nodes_of(inner).at(0), added;
    HIP(hipGraphKernelNodeSetParams(first, KernelCall(append_digit, number, 2)));
    HIP(hipGraphAddKernelNode(&added, inner, &first, 1, KernelCall(append_digit, number, 3)));
    CHECK_EQ(number_from(graph, number), 23);
    CHECK_EQ(number_from(clone, number), 1);
    CHECK_EQ(number_from(child, number), 1);
}

CASE(child_belongs_to_its_node) {
    Graph graph;
    const Node node = graph.child(Graph());
    const hipGraph_t inner = graph_inside(node);
    REQUIRE(hipGraphDestroy(inner) == hipErrorIllegalState);
    HIP(hipGraphDestroyNode(node));
    size_t count;
    CHECK_INVALID(hipGraphGetNodes(inner, nullptr, &count));
}

CASE(graph_as_its_own_child) {
    Pinned<unsigned> number;
    Graph graph;
    const Node first = graph.digit(number, 1);
    graph.child(graph, {first});
    CHECK_EQ(number_from(graph, number), 11);
}

CASE(child_is_changed_in_the_executable) {
    Pinned<unsigned> number;
    const Graph child = digit_chain(number, {1, 2}), same_shape = digit_chain(number, {3, 4});
    Graph graph;
    const Node node = graph.child(child);
    const Exec exec(graph);
    HIP(hipGraphExecChildGraphNodeSetParams(exec, node, same_shape));
    CHECK_CODE(hipGraphExecChildGraphNodeSetParams(exec, node, digit_chain(number, {5})), hipErrorUnknown);
    CHECK_EQ(number_from(exec, number), 34);
    CHECK_EQ(number_from(graph, number), 12);
}

#if SINCE_HIP(6, 4)
// Parameters of each type that leave `value` in `cell`; the event and empty nodes leave nothing.
struct AnyNode {
    AnyNode(unsigned* cell, unsigned value)
        : source(1, value), call(store_value, cell, value), digit(cell, value), child(digit_chain(cell, {value})), cell(cell),
          value(value) {}

    hipGraphNodeParams parameters(hipGraphNodeType type) const {
        hipGraphNodeParams all = {};
        all.type = type;
        switch (type) {
        case hipGraphNodeTypeKernel: all.kernel = call; break;
        case hipGraphNodeTypeMemcpy: all.memcpy.copyParams = row_copy(cell, source, 4, kToHost); break;
        case hipGraphNodeTypeMemset: all.memset = row_fill(cell, value); break;
        case hipGraphNodeTypeHost: all.host = digit; break;
        case hipGraphNodeTypeGraph: all.graph.graph = child; break;
        case hipGraphNodeTypeEventRecord: all.eventRecord.event = event; break;
        case hipGraphNodeTypeWaitEvent: all.eventWait.event = event; break;
        default: break;
        }
        return all;
    }

    DeviceArray<unsigned> source;
    KernelCall<unsigned*, unsigned> call;
    HostDigit digit;
    Graph child;
    Event event;
    unsigned *cell, value;
};

static void check_generic_calls(hipGraphNodeType type) {
    Pinned<unsigned> cell;
    const AnyNode one(cell, 1), two(cell, 2), three(cell, 3);
    hipGraphNodeParams first = one.parameters(type), second = two.parameters(type), third = three.parameters(type);
    Graph graph;
    const Node node = graph.add(hipGraphAddNode, {}, &first);
    CHECK_EQ(type_of(node), type);
    const Exec exec(graph);
    HIP(hipGraphNodeSetParams(node, &second));
    CHECK_EQ(number_from(exec, cell), 1);
    HIP(hipGraphExecNodeSetParams(exec, node, &third));
    CHECK_EQ(number_from(exec, cell), 3);
    CHECK_EQ(number_from(graph, cell), 2);
}

CASE(generic_calls, since_6_4) {
    for (hipGraphNodeType type : {hipGraphNodeTypeKernel, hipGraphNodeTypeMemcpy, hipGraphNodeTypeMemset, hipGraphNodeTypeHost}) {
        check_generic_calls(type);
    }
}

CASE(generic_calls_on_a_child, since_6_4) { check_generic_calls(hipGraphNodeTypeGraph); }

CASE(generic_calls_on_events, since_6_4) {
    Pinned<unsigned> cell;
    const AnyNode one(cell, 1), two(cell, 2);
    for (const auto& [type, get_event] : {std::pair(hipGraphNodeTypeEventRecord, &hipGraphEventRecordNodeGetEvent),
                                          std::pair(hipGraphNodeTypeWaitEvent, &hipGraphEventWaitNodeGetEvent)}) {
        hipGraphNodeParams first = one.parameters(type), second = two.parameters(type);
        Graph graph;
        const Node node = graph.add(hipGraphAddNode, {}, &first);
        HIP(hipGraphExecNodeSetParams(Exec(graph), node, &second));
        hipEvent_t event = nullptr;
        HIP(get_event(node, &event));
        CHECK_EQ(event, one.event);
        HIP(hipGraphNodeSetParams(node, &second));
        HIP(get_event(node, &event));
        CHECK_EQ(event, two.event);
    }
}

CASE(generic_calls_check_more_from_hip_7, since_6_4, abi) {
    Pinned<unsigned> cell;
    const AnyNode any(cell, 1);
    hipGraphNodeParams kernel = any.parameters(hipGraphNodeTypeKernel), copy = any.parameters(hipGraphNodeTypeMemcpy);
    Graph graph;
    Node node = graph.add(hipGraphAddNode, {}, &copy);
    copy.memcpy.copyParams.kind = hipMemcpyDefault;
    CHECK_CODE(hipGraphExecNodeSetParams(Exec(graph), node, &copy), kAbi == 7 ? hipErrorInvalidValue : hipSuccess);
    hipGraphNodeParams host = any.parameters(hipGraphNodeTypeHost);
    host.host.userData = nullptr;
    CHECK_CODE(hipGraphNodeSetParams(graph.host(any.digit), &host), kAbi == 7 ? hipErrorInvalidValue : hipSuccess);
    kernel.kernel.func = nullptr;
    CHECK_CODE(hipGraphAddNode(&node, graph, nullptr, 0, &kernel), kAbi == 7 ? hipErrorInvalidDeviceFunction : hipErrorInvalidValue);
}

CASE(generic_empty_node, since_6_4) {
    hipGraphNodeParams empty = {};
    empty.type = hipGraphNodeTypeEmpty;
    CHECK_EQ(type_of(Graph().add(hipGraphAddNode, {}, &empty)), hipGraphNodeTypeEmpty);
}

CASE(generic_calls_with_the_wrong_type, since_6_4) {
    Pinned<unsigned> cell;
    const AnyNode any(cell, 1);
    hipGraphNodeParams empty = any.parameters(hipGraphNodeTypeEmpty), host = any.parameters(hipGraphNodeTypeHost),
                       unknown = any.parameters(hipGraphNodeTypeCount);
    Graph graph;
    Node nothing = graph.empty(), kernel = graph.kernel(any.call), added;
    CHECK_INVALID(hipGraphAddNode(&added, graph, nullptr, 0, &unknown));
    CHECK_INVALID(hipGraphAddNode(&added, graph, nullptr, 0, nullptr));
    CHECK_INVALID(hipGraphNodeSetParams(nothing, &empty));
    CHECK_INVALID(hipGraphNodeSetParams(kernel, nullptr));
    CHECK_INVALID(hipGraphExecNodeSetParams(Exec(graph), kernel, &host));
    CHECK_INVALID(hipGraphNodeSetParams(kernel, &host));
}
#endif

#if SINCE_HIP(7, 0)
// No semaphore can be imported, so a valid node lists none.
template <class Parameters, class Add, class Set, class SetInExec>
void check_semaphore_node(hipGraphNodeType type, Add add, hipError_t (*get)(Node, Parameters*), Set set, SetInExec set_in_exec) {
    hipExternalSemaphore_t semaphore = nullptr;
    const Parameters none = {}, with_array = {&semaphore, nullptr, 0}, one = {&semaphore, nullptr, 1};
    Parameters read = {};
    Pinned<unsigned> number;
    Graph graph;
    Node first = graph.digit(number, 1), node = graph.add(add, {first}, &none), added;
    graph.digit(number, 2, {node});
    CHECK_EQ(type_of(node), type);
    const Exec exec(graph);
    HIP(set(node, &with_array));
    HIP(set_in_exec(exec, node, &with_array));
    HIP(get(node, &read));
    CHECK_EQ(read.extSemArray, &semaphore);
    for (const Parameters* bad : {&one, static_cast<const Parameters*>(nullptr)}) {
        CHECK_INVALID(add(&added, graph, nullptr, 0, bad));
        CHECK_INVALID(set(node, bad));
        CHECK_INVALID(set_in_exec(exec, node, bad));
    }
    CHECK_INVALID(get(first, &read));
    CHECK_INVALID(set(first, &none));
    CHECK_EQ(number_from(exec, number), 12);
}

CASE(semaphore_nodes, since_7_0, abi) {
    check_semaphore_node(hipGraphNodeTypeExtSemaphoreSignal, hipGraphAddExternalSemaphoresSignalNode,
                         hipGraphExternalSemaphoresSignalNodeGetParams, hipGraphExternalSemaphoresSignalNodeSetParams,
                         hipGraphExecExternalSemaphoresSignalNodeSetParams);
    check_semaphore_node(hipGraphNodeTypeExtSemaphoreWait, hipGraphAddExternalSemaphoresWaitNode,
                         hipGraphExternalSemaphoresWaitNodeGetParams, hipGraphExternalSemaphoresWaitNodeSetParams,
                         hipGraphExecExternalSemaphoresWaitNodeSetParams);
}
#endif

} // namespace graphs::other_nodes
