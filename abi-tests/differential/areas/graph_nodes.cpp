// Each form of node: added, read back, changed in its graph and in an executable one, and run.
#include "graph_forms.h"

using namespace graphs;

namespace {

// Reads a node into `value`, and compares what `fields` passes to the outcome.
#define READ(Function, Type, ...)                                                                                     \
    {                                                                                                                 \
        Type value{};                                                                                                 \
        Type* result = b.or_null(&value, "result");                                                                   \
        hipGraphNode_t drawn = b.draw(node);                                                                          \
        b.went(CALL(Function, drawn, result) __VA_ARGS__);                                                            \
        return;                                                                                                       \
    }
#define FIELD(name) .out(#name, value.name)

void read_kernel(Bench& b, const Node& node) {
    Episode& e = b.e;
    hipKernelNodeParams value{};
    hipKernelNodeParams* result = b.or_null(&value, "result");
    hipGraphNode_t drawn = b.draw(node);
    b.tag_history();
    Outcome outcome = CALL(hipGraphKernelNodeGetParams, drawn, result);
    outcome FIELD(func) FIELD(gridDim) FIELD(blockDim) FIELD(sharedMemBytes);
    if (b.went(outcome) && value.func == kAddKernel) {
        e.observe("listed", value.kernelParams != nullptr), e.observe("packed", value.extra != nullptr);
        auto* data = static_cast<void**>(value.extra ? value.extra[1] : value.kernelParams[0]);
        e.observe("data", *data);
        e.observe("count", *(unsigned*)(value.extra ? data + 1 : value.kernelParams[1]));
    }
}

void read(Bench& b, const Node& node) {
    Episode& e = b.e;
    switch (node.form) {
    case kKernel:
        return read_kernel(b, node);
    case kPlainCopy:
    case kFromSymbol:
    case kToSymbol:
        e.tag(node.form == kPlainCopy ? "node:plain-copy" : "node:symbol-copy");
        b.tag_history();
        [[fallthrough]];
    case kShapedCopy:
        READ(hipGraphMemcpyNodeGetParams, hipMemcpy3DParms,
             FIELD(dstPtr.ptr) FIELD(dstPtr.pitch) FIELD(dstPtr.ysize) FIELD(dstPos.x) FIELD(srcPtr.ptr)
                 FIELD(srcPtr.xsize) FIELD(srcPos.y) FIELD(extent.width) FIELD(extent.height) FIELD(extent.depth)
                     FIELD(kind))
    case kFill:
        READ(hipGraphMemsetNodeGetParams, hipMemsetParams,
             FIELD(dst) FIELD(elementSize) FIELD(width) FIELD(height) FIELD(pitch) FIELD(value))
    case kHostCall:
        READ(hipGraphHostNodeGetParams, hipHostNodeParams, FIELD(fn) FIELD(userData))
    case kRecord:
        READ(hipGraphEventRecordNodeGetEvent, hipEvent_t, .out("event", value))
    case kWait:
        READ(hipGraphEventWaitNodeGetEvent, hipEvent_t, .out("event", value))
    case kChild: {
        hipGraph_t child = nullptr, *result = b.or_null(&child, "result");
        hipGraphNode_t drawn = b.draw(node);
        if (b.went(CALL(hipGraphChildGraphNodeGetGraph, drawn, result))) {
            observe_graph(b, child, true);
        }
        return;
    }
#if HIP_SINCE(6, 4)
    case kDriverCopy:
        e.tag(node.traits.route.to == kInPinned || node.traits.route.from == kInPinned ? "node:pinned" : "node:unpinned");
        READ(hipDrvGraphMemcpyNodeGetParams, HIP_MEMCPY3D,
             FIELD(srcMemoryType) FIELD(srcHost) FIELD(srcDevice) FIELD(srcXInBytes) FIELD(srcY) FIELD(srcPitch)
                 FIELD(dstMemoryType) FIELD(dstHost) FIELD(dstDevice) FIELD(dstXInBytes) FIELD(dstHeight)
                     FIELD(WidthInBytes) FIELD(Height) FIELD(Depth))
    case kBatch:
        READ(hipGraphBatchMemOpNodeGetParams, hipBatchMemOpNodeParams,
             FIELD(ctx) FIELD(count) FIELD(flags).out("first", value.count ? value.paramArray->writeValue.address : nullptr))
#endif
#if HIP_SINCE(7, 0)
    case kSignalSemaphores:
        READ(hipGraphExternalSemaphoresSignalNodeGetParams, hipExternalSemaphoreSignalNodeParams,
             FIELD(extSemArray) FIELD(paramsArray) FIELD(numExtSems))
    case kWaitSemaphores:
        READ(hipGraphExternalSemaphoresWaitNodeGetParams, hipExternalSemaphoreWaitNodeParams,
             FIELD(extSemArray) FIELD(paramsArray) FIELD(numExtSems))
#endif
    default:
        return;
    }
}

void read_type(Bench& b, const Node& node) {
    Episode& e = b.e;
    hipGraphNodeType type{}, *result = b.or_null(&type, "result");
    hipGraphNode_t drawn = b.draw(node.handle);
    b.went(CALL(hipGraphNodeGetType, drawn, result).out("type", type));
}

void switch_node([[maybe_unused]] Bench& b, [[maybe_unused]] const Node& node) {
#if HIP_SINCE(5, 7)
    Episode& e = b.e;
    unsigned enabled = e.one_of({0, 0, 1, 5});
    Node same = node;
    Site at = b.site(kSetInExecutable, same);
    if (b.went(CALL(hipGraphNodeSetEnabled, at.executable, at.node, enabled))) {
        if (!enabled) {
            b.note("executable:node-disabled");
        } else if (b.has_noted("executable:disabled-node-updated")) {
            b.note("executable:updated-node-enabled");
        }
    }
    unsigned* result = b.or_null(&enabled, "result");
    at = b.site(kSetInExecutable, same);
    b.went(CALL(hipGraphNodeGetEnabled, at.executable, at.node, result).out("enabled", enabled));
#endif
}

void read_and_set(Bench& b, size_t index) {
    for (size_t left = b.e.between(1, 4); left--;) {
        if (b.e.one_in(3)) {
            read(b, b.nodes[index]);
        } else if (apply(b, kSet, b.nodes[index])) {
            b.note("graph:node-changed");
        }
    }
    read(b, b.nodes[index]);
}

void exercise(Episode& e, Form form) {
    Bench b(e, e.one_in(2));
    b.has_few_faults = form >= kHostCall;
    populate(b, 0, 2);
    for (int tries = 0; !apply(b, kAdd, {form}); ++tries) {
        if (tries == 3) {
            return;
        }
    }
    size_t index = b.nodes.size() - 1;
    populate(b, 0, 1);
    read_type(b, b.nodes[index]);
    // HIP 5.2 parts from rosehip as these are read or set, and would seldom get to the executable graph.
    bool is_fragile = !HIP_SINCE(5, 7) && (form == kPlainCopy || form == kToSymbol || form == kFromSymbol);
    // It refuses every valid call of this one, so a drawn fault would seldom be the first.
    if (is_fragile && form == kToSymbol) {
        e.tag("symbol:null");
        CALL(hipGraphMemcpyNodeSetParamsToSymbol, b.nodes[index].handle, nullptr, &b, 1, 0, hipMemcpyHostToDevice);
    }
    if (!is_fragile || e.one_in(3)) {
        read_and_set(b, index);
    }
    b.instantiate();
    Node node = b.nodes[index];
    for (size_t left = e.between(1, 4); left--;) {
        if (e.one_in(5)) {
            b.launch();
        } else if (e.one_in(5)) {
            switch_node(b, node);
        } else if (apply(b, kSetInExecutable, node)) {
            b.note(b.has_noted("executable:node-disabled") ? "executable:disabled-node-updated" : "executable:node-updated");
            // Only the traits that the node began with are known, so no later update may rely on them.
            if (b.has_noted("direction:changed") || b.has_noted("ends:moved") || form == kFill || form == kChild ||
                b.has_noted("function:changed")) {
                break;
            }
        }
    }
    b.quietly([&] { b.launch(); });
}

} // namespace

ACTION(kernel, 10) { exercise(e, kKernel); }
ACTION(plain_copy, 8) { exercise(e, kPlainCopy); }
ACTION(shaped_copy, 8) { exercise(e, kShapedCopy); }
ACTION(symbol_copy, 12) { exercise(e, e.one_of({kFromSymbol, kToSymbol})); }
ACTION(fill, 12) { exercise(e, kFill); }
ACTION(host_call, 5) { exercise(e, kHostCall); }
ACTION(child, 6) { exercise(e, kChild); }
ACTION(empty, 2) { exercise(e, kEmpty); }
ACTION(event, 10) { exercise(e, e.one_of({kRecord, kWait})); }

#if HIP_SINCE(6, 4)
ACTION(driver_copy, 8) { exercise(e, kDriverCopy); }
ACTION(batch, 5) { exercise(e, kBatch); }

ACTION(generic_types, 1) {
    Bench b(e, false);
    hipGraphNodeParams any{};
    any.type = e.one_of({hipGraphNodeTypeEmpty, hipGraphNodeTypeExtSemaphoreSignal, hipGraphNodeTypeExtSemaphoreWait,
                         hipGraphNodeTypeMemcpyFromSymbol, hipGraphNodeTypeBatchMemOp});
    e.tag("type:" + std::to_string(any.type));
    b.quietly([&] { apply_generic(b, kAdd, {kEmpty}, any); });
}
#endif

#if HIP_SINCE(7, 0)
ACTION(semaphores, 1) { exercise(e, e.one_of({kSignalSemaphores, kWaitSemaphores})); }

// AMD's library dies of adding such a node, so these have no other input.
ACTION(semaphores_of_no_node, 8) {
    Bench b(e, false);
    add(b, kEmpty);
    b.instantiate();
    Node node{e.one_of({kSignalSemaphores, kWaitSemaphores})};
    b.quietly([&] {
        for (Use use : {kSet, kSetInExecutable}) {
            e.fault("semaphore-node:null") ? (void)apply(b, use, node) : (void)0;
        }
        e.fault("semaphore-node:null") ? read(b, node) : (void)0;
    });
}
#endif

#if HIP_SINCE(5, 7)
ACTION(kernel_attributes, 6) {
    Bench b(e, false);
    add(b, kKernel), add(b, kKernel), add(b, kEmpty);
    int in_use[2] = {};
    // AMD's library keeps one attribute for each node.
    auto draw_attribute = [&](size_t index) {
        auto attribute = e.one_of({hipKernelNodeAttributeAccessPolicyWindow, hipKernelNodeAttributeCooperative});
#if HIP_SINCE(6, 4)
        attribute = e.one_in(12) ? hipLaunchAttributePriority : attribute;
#endif
        e.tag("attribute:" + std::to_string(attribute));
        if (in_use[index] && in_use[index] != attribute) {
            e.tag("attribute:second");
        }
        return b.or_bad(attribute, "attribute:unknown", decltype(attribute)(0));
    };
    for (int left = 6; left--;) {
        size_t index = e.below(2);
        hipKernelNodeAttrValue value{};
        if (e.one_in(5)) {
            if (in_use[1 - index] && in_use[1 - index] != in_use[index]) {
                e.tag("attribute:second");
            }
            hipGraphNode_t from = b.draw(b.nodes[index]), to = b.or_null(b.nodes[1 - index].handle, "target");
            if (b.went(CALL(hipGraphKernelNodeCopyAttributes, from, to))) {
                in_use[1 - index] = in_use[index];
            }
            continue;
        }
        auto attribute = draw_attribute(index);
        auto& window = value.accessPolicyWindow;
        bool is_window = attribute == hipKernelNodeAttributeAccessPolicyWindow;
        hipKernelNodeAttrValue* given = b.or_null(&value, "value");
        if (e.one_in(2)) {
            hipGraphNode_t node = b.draw(b.nodes[index]);
            Outcome outcome = CALL(hipGraphKernelNodeGetAttribute, node, attribute, given);
            b.went(is_window ? outcome.out("base", window.base_ptr).out("ratio", window.hitRatio).out("hit", window.hitProp)
                             : outcome.out("value", value.cooperative));
            continue;
        }
        if (is_window) {
            window.base_ptr = b.operands.source(e, kOnDevice), window.hitProp = hipAccessProperty(e.below(3));
            window.hitRatio = b.or_bad(e.below(3) / 2.f, "ratio:huge", 2), window.num_bytes = b.or_bad(0, "window:huge", 64);
            window.missProp = b.or_bad(hipAccessPropertyStreaming, "miss:persisting", hipAccessPropertyPersisting);
        } else {
            value.cooperative = b.or_bad(e.below(2), "value:huge", 9);
        }
        hipGraphNode_t node = b.draw(b.nodes[index]);
        if (b.went(CALL(hipGraphKernelNodeSetAttribute, node, attribute, given))) {
            in_use[index] = attribute;
        }
    }
}
#endif
