// Every call that takes a graph, a node or an executable graph refuses a bad one.
#include "graphs.h"

namespace graphs::handles {

__device__ unsigned some_symbol;

// One valid value of everything that the calls take, and a graph with a node of each type.
struct Valid {
    Stream stream;
    Event event;
    DeviceArray<unsigned> cells{3};
    KernelCall<> call{do_nothing};
    hipMemcpy3DParms copy = row_copy(cells, cells + 1, 4, kOnDevice);
    hipMemsetParams fill = row_fill(cells + 2, 1);
    hipHostNodeParams host = {[](void*) {}, this};
    Graph child, graph;
    Node kernel_node = graph.kernel(call), copy_node = graph.add(hipGraphAddMemcpyNode, {}, &copy),
         fill_node = graph.fill(fill), host_node = graph.host(host), child_node = graph.child(child),
         record_node = graph.record(event), wait_node = graph.wait(event), empty_node = graph.empty();
    Exec exec{graph};
};

static void check_graph_is_refused(Valid& v, hipGraph_t bad) {
    Node node;
    size_t count;
    hipGraph_t clone;
    hipGraphExec_t exec;
    hipGraphExecUpdateResult result;
    CHECK_INVALID(hipGraphAddEmptyNode(&node, bad, nullptr, 0));
    CHECK_INVALID(hipGraphAddKernelNode(&node, bad, nullptr, 0, v.call));
    CHECK_INVALID(hipGraphAddMemcpyNode(&node, bad, nullptr, 0, &v.copy));
    CHECK_INVALID(hipGraphAddMemcpyNode1D(&node, bad, nullptr, 0, v.cells, v.cells + 1, 4, kOnDevice));
    CHECK_INVALID(hipGraphAddMemcpyNodeToSymbol(&node, bad, nullptr, 0, &some_symbol, v.cells, 4, 0, kOnDevice));
    CHECK_INVALID(hipGraphAddMemcpyNodeFromSymbol(&node, bad, nullptr, 0, v.cells, &some_symbol, 4, 0, kOnDevice));
    CHECK_INVALID(hipGraphAddMemsetNode(&node, bad, nullptr, 0, &v.fill));
    CHECK_INVALID(hipGraphAddHostNode(&node, bad, nullptr, 0, &v.host));
    CHECK_INVALID(hipGraphAddEventRecordNode(&node, bad, nullptr, 0, v.event));
    CHECK_INVALID(hipGraphAddEventWaitNode(&node, bad, nullptr, 0, v.event));
    CHECK_INVALID(hipGraphAddChildGraphNode(&node, bad, nullptr, 0, v.child));
    CHECK_INVALID(hipGraphAddChildGraphNode(&node, v.graph, nullptr, 0, bad));
    CHECK_INVALID(hipGraphAddDependencies(bad, &v.fill_node, &v.host_node, 1));
    CHECK_INVALID(hipGraphRemoveDependencies(bad, &v.fill_node, &v.host_node, 1));
    CHECK_INVALID(hipGraphGetNodes(bad, nullptr, &count));
    CHECK_INVALID(hipGraphGetRootNodes(bad, nullptr, &count));
    CHECK_INVALID(hipGraphGetEdges(bad, nullptr, nullptr, &count));
    CHECK_INVALID(hipGraphClone(&clone, bad));
    CHECK_INVALID(hipGraphNodeFindInClone(&node, v.fill_node, bad));
    CHECK_INVALID(hipGraphInstantiate(&exec, bad, nullptr, nullptr, 0));
    CHECK_INVALID(hipGraphInstantiateWithFlags(&exec, bad, 0));
    CHECK_INVALID(hipGraphExecUpdate(v.exec, bad, &node, &result));
    CHECK_INVALID(hipGraphExecChildGraphNodeSetParams(v.exec, v.child_node, bad));
    CHECK_CODE(hipGraphDestroy(bad), bad ? hipErrorIllegalState : hipErrorInvalidValue);
#if SINCE_HIP(5, 7)
    CHECK_INVALID(hipGraphDebugDotPrint(bad, (TemporaryFolder().path() + "/graph.dot").c_str(), 0));
#endif
}

// The calls for one type of node, none of which takes an empty node.
static void check_typed_calls_refuse(Valid& v, Node bad) {
    hipKernelNodeParams call;
    hipMemcpy3DParms copy;
    hipMemsetParams fill;
    hipHostNodeParams host;
    hipGraph_t graph;
    hipEvent_t event;
    CHECK_INVALID(hipGraphKernelNodeGetParams(bad, &call));
    CHECK_INVALID(hipGraphMemcpyNodeGetParams(bad, &copy));
    CHECK_INVALID(hipGraphMemsetNodeGetParams(bad, &fill));
    CHECK_INVALID(hipGraphHostNodeGetParams(bad, &host));
    CHECK_INVALID(hipGraphChildGraphNodeGetGraph(bad, &graph));
    CHECK_INVALID(hipGraphEventRecordNodeGetEvent(bad, &event));
    CHECK_INVALID(hipGraphEventWaitNodeGetEvent(bad, &event));
    CHECK_INVALID(hipGraphKernelNodeSetParams(bad, v.call));
    CHECK_INVALID(hipGraphMemcpyNodeSetParams(bad, &v.copy));
    CHECK_INVALID(hipGraphMemcpyNodeSetParams1D(bad, v.cells, v.cells + 1, 4, kOnDevice));
    CHECK_INVALID(hipGraphMemcpyNodeSetParamsToSymbol(bad, &some_symbol, v.cells, 4, 0, kOnDevice));
    CHECK_INVALID(hipGraphMemcpyNodeSetParamsFromSymbol(bad, v.cells, &some_symbol, 4, 0, kOnDevice));
    CHECK_INVALID(hipGraphMemsetNodeSetParams(bad, &v.fill));
    CHECK_INVALID(hipGraphHostNodeSetParams(bad, &v.host));
    CHECK_INVALID(hipGraphEventRecordNodeSetEvent(bad, v.event));
    CHECK_INVALID(hipGraphEventWaitNodeSetEvent(bad, v.event));
#if SINCE_HIP(5, 7)
    hipKernelNodeAttrValue value = {};
    CHECK_INVALID(hipGraphKernelNodeGetAttribute(bad, hipKernelNodeAttributeCooperative, &value));
    CHECK_INVALID(hipGraphKernelNodeSetAttribute(bad, hipKernelNodeAttributeCooperative, &value));
    CHECK_INVALID(hipGraphKernelNodeCopyAttributes(bad, v.kernel_node));
    CHECK_INVALID(hipGraphKernelNodeCopyAttributes(v.kernel_node, bad));
#endif
#if SINCE_HIP(6, 4)
    HIP_MEMCPY3D driver_copy;
    hipBatchMemOpNodeParams batch;
    CHECK_INVALID(hipDrvGraphMemcpyNodeGetParams(bad, &driver_copy));
    CHECK_INVALID(hipGraphBatchMemOpNodeGetParams(bad, &batch));
#endif
}

// `pick` turns the node that a call should get into the one that it does get.
template <class Pick> void check_node_updates_refuse(Valid& v, hipGraphExec_t exec, Pick pick) {
    const Node copy = pick(v.copy_node);
    CHECK_INVALID(hipGraphExecKernelNodeSetParams(exec, pick(v.kernel_node), v.call));
    CHECK_INVALID(hipGraphExecMemcpyNodeSetParams(exec, copy, &v.copy));
    CHECK_INVALID(hipGraphExecMemcpyNodeSetParams1D(exec, copy, v.cells, v.cells + 1, 4, kOnDevice));
    CHECK_INVALID(hipGraphExecMemcpyNodeSetParamsToSymbol(exec, copy, &some_symbol, v.cells, 4, 0, kOnDevice));
    CHECK_INVALID(hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, copy, v.cells, &some_symbol, 4, 0, kOnDevice));
    CHECK_INVALID(hipGraphExecMemsetNodeSetParams(exec, pick(v.fill_node), &v.fill));
    CHECK_INVALID(hipGraphExecHostNodeSetParams(exec, pick(v.host_node), &v.host));
    CHECK_INVALID(hipGraphExecChildGraphNodeSetParams(exec, pick(v.child_node), v.child));
    CHECK_INVALID(hipGraphExecEventRecordNodeSetEvent(exec, pick(v.record_node), v.event));
    CHECK_INVALID(hipGraphExecEventWaitNodeSetEvent(exec, pick(v.wait_node), v.event));
#if SINCE_HIP(5, 7)
    unsigned enabled;
    CHECK_INVALID(hipGraphNodeSetEnabled(exec, pick(v.kernel_node), 0));
    CHECK_INVALID(hipGraphNodeGetEnabled(exec, pick(v.kernel_node), &enabled));
#endif
}

static void check_node_is_refused(Valid& v, Node bad) {
    hipGraphNodeType type;
    size_t count;
    Node node;
    CHECK_INVALID(hipGraphNodeGetType(bad, &type));
    CHECK_INVALID(hipGraphNodeGetDependencies(bad, nullptr, &count));
    CHECK_INVALID(hipGraphNodeGetDependentNodes(bad, nullptr, &count));
    CHECK_INVALID(hipGraphAddEmptyNode(&node, v.graph, &bad, 1));
    CHECK_INVALID(hipGraphAddDependencies(v.graph, &bad, &v.fill_node, 1));
    CHECK_INVALID(hipGraphRemoveDependencies(v.graph, &v.fill_node, &bad, 1));
    CHECK_INVALID(hipGraphDestroyNode(bad));
    check_typed_calls_refuse(v, bad);
    check_node_updates_refuse(v, v.exec, [&](Node) { return bad; });
}

static void check_exec_is_refused(Valid& v, hipGraphExec_t bad) {
    Node node;
    hipGraphExecUpdateResult result;
    CHECK_INVALID(hipGraphLaunch(bad, v.stream));
    CHECK_INVALID(hipGraphExecUpdate(bad, v.graph, &node, &result));
    check_node_updates_refuse(v, bad, [](Node right) { return right; });
#if SINCE_HIP(5, 7)
    CHECK_INVALID(hipGraphUpload(bad, v.stream));
#endif
#if SINCE_HIP(6, 4)
    unsigned long long flags;
    CHECK_INVALID(hipGraphExecGetFlags(bad, &flags));
#endif
    CHECK_INVALID(hipGraphExecDestroy(bad));
}

static void check_all_are_refused(Valid& v, void* bad) {
    check_graph_is_refused(v, static_cast<hipGraph_t>(bad));
    check_node_is_refused(v, static_cast<Node>(bad));
    check_exec_is_refused(v, static_cast<hipGraphExec_t>(bad));
    v.exec.run();
}

CASE(null_handles, sample) {
    Valid v;
    check_all_are_refused(v, nullptr);
}

CASE(made_up_handles) {
    alignas(64) static char readable[4096];
    Valid v;
    check_all_are_refused(v, readable);
    check_all_are_refused(v, reinterpret_cast<void*>(0x1230));
}

CASE(handles_of_another_kind) {
    Valid v;
    check_all_are_refused(v, hipStream_t(v.stream));
    check_graph_is_refused(v, reinterpret_cast<hipGraph_t>(hipGraphExec_t(v.exec)));
    check_node_is_refused(v, reinterpret_cast<Node>(hipGraph_t(v.graph)));
    check_exec_is_refused(v, reinterpret_cast<hipGraphExec_t>(hipGraph_t(v.graph)));
}

CASE(stale_graph) {
    Valid v;
    const hipGraph_t stale = Graph();
    const Graph successor;
    check_graph_is_refused(v, stale);
}

CASE(stale_nodes) {
    Valid v;
    const Node orphan = Graph().kernel(v.call);
    check_node_is_refused(v, orphan);
    const Node destroyed = v.graph.kernel(v.call);
    HIP(hipGraphDestroyNode(destroyed));
    v.graph.kernel(v.call);
    check_node_is_refused(v, destroyed);
}

CASE(stale_executable) {
    Valid v;
    const hipGraphExec_t stale = Exec(v.graph);
    const Exec successor(v.graph);
    check_exec_is_refused(v, stale);
}

CASE(node_of_the_wrong_type) {
    Valid v;
    check_typed_calls_refuse(v, v.empty_node);
    check_node_updates_refuse(v, v.exec, [&](Node) { return v.empty_node; });
    CHECK_INVALID(hipGraphEventRecordNodeSetEvent(v.wait_node, v.event));
    CHECK_INVALID(hipGraphExecEventWaitNodeSetEvent(v.exec, v.record_node, v.event));
}

CASE(node_of_another_graph) {
    Valid v, other;
    check_node_updates_refuse(v, other.exec, [](Node right) { return right; });
}

CASE(null_parameters) {
    Valid v;
    Node node;
    CHECK_INVALID(hipGraphAddKernelNode(&node, v.graph, nullptr, 0, nullptr));
    CHECK_INVALID(hipGraphAddMemcpyNode(&node, v.graph, nullptr, 0, nullptr));
    CHECK_INVALID(hipGraphAddMemsetNode(&node, v.graph, nullptr, 0, nullptr));
    CHECK_INVALID(hipGraphAddHostNode(&node, v.graph, nullptr, 0, nullptr));
    CHECK_INVALID(hipGraphKernelNodeGetParams(v.kernel_node, nullptr));
    CHECK_INVALID(hipGraphKernelNodeSetParams(v.kernel_node, nullptr));
    CHECK_INVALID(hipGraphExecKernelNodeSetParams(v.exec, v.kernel_node, nullptr));
    CHECK_INVALID(hipGraphMemcpyNodeGetParams(v.copy_node, nullptr));
    CHECK_INVALID(hipGraphMemcpyNodeSetParams(v.copy_node, nullptr));
    CHECK_INVALID(hipGraphExecMemcpyNodeSetParams(v.exec, v.copy_node, nullptr));
    CHECK_INVALID(hipGraphMemsetNodeGetParams(v.fill_node, nullptr));
    CHECK_INVALID(hipGraphMemsetNodeSetParams(v.fill_node, nullptr));
    CHECK_INVALID(hipGraphExecMemsetNodeSetParams(v.exec, v.fill_node, nullptr));
    CHECK_INVALID(hipGraphHostNodeGetParams(v.host_node, nullptr));
    CHECK_INVALID(hipGraphHostNodeSetParams(v.host_node, nullptr));
    CHECK_INVALID(hipGraphExecHostNodeSetParams(v.exec, v.host_node, nullptr));
    CHECK_INVALID(hipGraphChildGraphNodeGetGraph(v.child_node, nullptr));
    CHECK_INVALID(hipGraphEventRecordNodeGetEvent(v.record_node, nullptr));
    CHECK_INVALID(hipGraphEventWaitNodeGetEvent(v.wait_node, nullptr));
}

static void check_event_is_refused(Valid& v, hipEvent_t bad) {
    Node node;
    CHECK_INVALID(hipGraphAddEventRecordNode(&node, v.graph, nullptr, 0, bad));
    CHECK_INVALID(hipGraphAddEventWaitNode(&node, v.graph, nullptr, 0, bad));
    CHECK_INVALID(hipGraphEventRecordNodeSetEvent(v.record_node, bad));
    CHECK_INVALID(hipGraphEventWaitNodeSetEvent(v.wait_node, bad));
    CHECK_INVALID(hipGraphExecEventRecordNodeSetEvent(v.exec, v.record_node, bad));
    CHECK_INVALID(hipGraphExecEventWaitNodeSetEvent(v.exec, v.wait_node, bad));
}

CASE(null_event) {
    Valid v;
    check_event_is_refused(v, nullptr);
}

CASE(stale_event) {
    Valid v;
    const hipEvent_t stale = Event();
    check_event_is_refused(v, stale);
}

CASE(stale_stream) {
    Valid v;
    const hipStream_t stale = Stream();
    hipStreamCaptureStatus status;
    hipGraph_t graph;
    const hipError_t refusal = kHip52 ? hipErrorInvalidValue : hipErrorContextIsDestroyed;
    CHECK_CODE(hipGraphLaunch(v.exec, stale), refusal);
    CHECK_CODE(hipStreamBeginCapture(stale, kGlobal), refusal);
    CHECK_CODE(hipStreamIsCapturing(stale, &status), refusal);
    CHECK_CODE(hipStreamGetCaptureInfo(stale, &status, nullptr), refusal);
    CHECK_CODE(hipStreamEndCapture(stale, &graph), refusal);
}

// Such a launch may be refused or may run, but must not touch what is gone.
CASE(event_and_module_destroyed_before_the_launch) {
    const Stream stream;
    Pinned<unsigned> output;
    Graph with_event;
    with_event.record(Event());
    with_event.wait(Event());
    hipGraphExec_t exec;
    {
        const RampKernel ramp;
        HIP(hipGraphInstantiate(&exec, capture(stream, [&] { ramp.launch(stream, output, 1); }), nullptr, nullptr, 0));
    }
    const hipError_t launched = hipGraphLaunch(Exec(exec), stream);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(output.load(), launched == hipSuccess ? 1001 : 0);
    if (hipGraphInstantiate(&exec, with_event, nullptr, nullptr, 0) == hipSuccess) {
        (void)hipGraphLaunch(Exec(exec), stream);
    }
    HIP(hipStreamSynchronize(stream));
    check_that_kernels_run();
}

} // namespace graphs::handles
