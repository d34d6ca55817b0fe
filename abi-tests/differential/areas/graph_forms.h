// For each form of node: draws its parameters, and adds or changes one with them.
#pragma once

#include "graph_bench.h"

// Makes the call for `use`, with the arguments behind its handles.
#define APPLY(Add, Set, SetInExecutable, ...)                                                                         \
    [&] {                                                                                                             \
        Site at = b.site(use, node);                                                                                  \
        return b.finish(use, node,                                                                                    \
                        use == kAdd   ? CALL(Add, at.out, at.graph, at.dependencies, at.count, __VA_ARGS__)           \
                        : use == kSet ? CALL(Set, at.node, __VA_ARGS__)                                               \
                                      : CALL(SetInExecutable, at.executable, at.node, __VA_ARGS__));                  \
    }()

// Now and then returns from its function through the calls that take any type of node.
#if HIP_SINCE(6, 4)
#define OR_GENERIC(Type, member, value)                                                                               \
    if (e.one_in(5)) {                                                                                                \
        hipGraphNodeParams any{};                                                                                     \
        any.type = hipGraphNodeType##Type, any.member = value;                                                        \
        e.tag("type:" #Type);                                                                                         \
        return apply_generic(b, use, node, any);                                                                      \
    }
#else
#define OR_GENERIC(...)
#endif

namespace graphs {

#if HIP_SINCE(6, 4)
inline bool apply_generic(Bench& b, Use use, Node node, hipGraphNodeParams any) {
    Episode& e = b.e;
    any.type = b.or_bad(any.type, "type:unknown", hipGraphNodeType(hipGraphNodeTypeCount + 0));
    hipGraphNodeParams* given = b.or_null(&any, "parameters");
    if (use == kSetInExecutable) {
        b.note("executable:generic-update");
    }
    return APPLY(hipGraphAddNode, hipGraphNodeSetParams, hipGraphExecNodeSetParams, given);
}

inline hipCtx_t context(Bench& b) {
    Episode& e = b.e;
    hipCtx_t primary;
    SETUP(hipDevicePrimaryCtxRetain(&primary, 0));
    b.defer([] { (void)hipDevicePrimaryCtxRelease(0); });
    e.name("context", primary);
    return primary;
}
#endif

// The arguments of the kernels in kernels.h, both ways.
struct Launch {
    struct {
        void* data;
        unsigned count, value;
    } packed;
    size_t size = sizeof packed;
    void* list[3] = {&packed.data, &packed.count, &packed.value};
    void* extra[5] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                      HIP_LAUNCH_PARAM_END};
    hipKernelNodeParams all{};

    static const void* draw_function(Episode& e) { return e.one_of({kAddKernel, kAddKernel, kShapeKernel, kEmptyKernel}); }

    Launch(Bench& b, const void* function) {
        Episode& e = b.e;
        packed = {b.operands.target(e, e.one_in(4) ? kInPinned : kOnDevice), unsigned(e.below(kSlot / 4)),
                  unsigned(e.below(1000))};
        all.func = const_cast<void*>(function);
        all.gridDim = {unsigned(e.between(1, 2)), unsigned(e.between(1, 2)), 1};
        all.blockDim = {unsigned(e.between(1, 32)), 1, unsigned(e.between(1, 2))};
        all.sharedMemBytes = e.one_of({0, 0, 64});
        all.kernelParams = list;
        all.func = b.or_null(all.func, "function");
        all.gridDim.y = b.or_bad(all.gridDim.y, "grid:zero", 0);
        all.blockDim.x = b.or_bad(all.blockDim.x, "block:zero", 0);
        all.blockDim.x = b.or_bad(all.blockDim.x, "block:huge", 2048);
        all.sharedMemBytes = b.or_bad(all.sharedMemBytes, "shared:huge", 1 << 20);
        if (b.fault("grid:huge")) {
            all.gridDim.x = (1u << 31) + 1, all.blockDim.x = 4;
        } else if (b.fault("block:over-bounds")) {
            all.func = const_cast<void*>(kBoundedKernel), all.blockDim.x = 128;
        } else if (b.fault("arguments:null")) {
            all.func = const_cast<void*>(kAddKernel), all.kernelParams = nullptr;
        }
    }
    Launch(const Launch&) = delete;
};

inline bool apply_kernel(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    const void* old = b.like ? b.like->function : node.traits.function;
    node.traits.function = old && (e.one_in(2) || spares_hip_5_2(e)) ? old : Launch::draw_function(e);
    if (old && old != node.traits.function) {
        b.tag("function:changed");
    }
    Launch launch(b, node.traits.function);
    hipKernelNodeParams& all = launch.all;
    if (all.kernelParams && all.func == kAddKernel && e.one_in(6) && !spares_hip_5_2(e)) {
        b.tag("arguments:packed");
        all.extra = launch.extra, all.kernelParams = b.or_bad<void**>(nullptr, "arguments:both", launch.list);
    } else if (all.func == kEmptyKernel && !b.in_child && (use == kAdd ? e.one_in(2) && !b.like && !spares_hip_5_2(e) : seldom(e))) {
        b.tag("arguments:none");
        all.kernelParams = nullptr;
    }
    OR_GENERIC(Kernel, kernel, all)
    hipKernelNodeParams* given = b.or_null(&all, "parameters");
    return APPLY(hipGraphAddKernelNode, hipGraphKernelNodeSetParams, hipGraphExecKernelNodeSetParams, given);
}

inline bool is_on_host(Side side) { return side == kInPinned || side == kInPageable; }

inline bool has_symbol_and_pageable(Form form, const Route& route) {
    return (form == kToSymbol && route.from == kInPageable) || (form == kFromSymbol && route.to == kInPageable);
}

// A change mostly keeps the route. One end may have to be on the device.
inline Route draw_route(Bench& b, Use use, const Node& node) {
    Episode& e = b.e;
    Route route = node.traits.route;
    if (b.like) {
        route = b.like->route;
    } else if (use == kAdd || e.one_in(5)) {
        auto side = [&] { return e.one_of({kOnDevice, kOnDevice, kOnDevice, kInPinned, kInPageable}); };
        route.to = node.form == kToSymbol ? kOnDevice : side();
        route.from = node.form == kFromSymbol ? kOnDevice : side();
        if (node.form == kPlainCopy && seldom(e)) {
            route.to = kOnPeer;
        } else if (is_on_host(route.to) && is_on_host(route.from) && !seldom(e)) {
            bool stays = node.form == kPlainCopy && (route.to == kInPinned || HIP_SINCE(5, 7));
            route.from = stays ? route.to : kOnDevice;
        }
        route.kind = hipMemcpyKind(!is_on_host(route.to) + 2 * !is_on_host(route.from));
        route.kind = (has_symbol_and_pageable(node.form, route) ? seldom(e) : e.one_in(5)) ? hipMemcpyDefault : route.kind;
    }
    const Route& old = node.traits.route;
    if (use == kSetInExecutable && route.kind != old.kind && node.form != kDriverCopy) {
        b.tag("direction:changed");
    } else if (use == kSetInExecutable && (route.to != old.to || route.from != old.from)) {
        b.tag("ends:moved");
    }
    e.tag(std::string("dst:") + Operands::kNames[route.to]), e.tag(std::string("src:") + Operands::kNames[route.from]);
    if (route.kind == hipMemcpyDefault) {
        e.tag("direction:default");
    }
    if (node.form == kShapedCopy && route.kind == hipMemcpyDefault && (route.to == kInPinned || route.from == kInPinned)) {
        b.note("graph:shaped-pinned-by-default");
    }
    if (route.to == kOnPeer) {
        b.note("graph:copy-to-peer");
    } else if (has_symbol_and_pageable(node.form, route) && route.kind == hipMemcpyDefault) {
        b.note("graph:pageable-and-symbol-by-default");
    }
    if (use == kSetInExecutable && (is_on_host(route.to) || is_on_host(route.from))) {
        b.note("executable:host-copy-updated");
    }
    if (route.to == kInPageable && route.from == kInPageable) {
        b.note("graph:pageable-to-pageable");
    } else if (route.to == kInPageable || route.from == kInPageable) {
        route.kind == hipMemcpyDefault ? b.note("graph:pageable-by-default") : (void)0;
        is_on_host(route.to) && is_on_host(route.from) ? b.note("graph:pinned-and-pageable") : (void)0;
    }
    if (is_on_host(route.to) && is_on_host(route.from)) {
        b.note(node.form == kPlainCopy ? "graph:host-to-host" : "graph:shaped-host-to-host");
    }
    return route;
}

inline hipMemcpyKind draw_direction(Bench& b, const Route& route) {
    if (is_on_host(route.to) != is_on_host(route.from) && b.fault("direction:reversed")) {
        return is_on_host(route.to) ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost;
    }
    return b.or_bad(route.kind, "direction:unknown", hipMemcpyKind(7));
}

// A new direction may be a fault itself, and with two faults either one's code is right.
inline bool can_take_fault_with_own_code(const Bench& b) { return !b.has_noted("direction:changed"); }

struct PlainCopy {
    char *to, *from;
    size_t size;
    hipMemcpyKind kind;

    PlainCopy(Bench& b, const Route& route)
        : to(b.operands.target(b.e, route.to) + b.e.below(16)), from(b.operands.source(b.e, route.from)),
          size(b.e.between(2, kSlot - 16)), kind(draw_direction(b, route)) {
        to = b.or_null(to, "dst"), from = b.or_null(from, "src");
        size = b.or_bad(size, "size:zero", 0);
        if (route.to != kInPageable) {
            to = b.or_bad(to, "dst:past-end", b.operands.end(route.to));
        }
        if (route.from != kInPageable) {
            from = b.or_bad(from, "src:past-end", b.operands.end(route.from));
        }
        if (route.to == route.from) {
            from = b.or_bad(from, "src:is-dst", to);
        }
    }
};

inline bool apply_plain_copy(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    PlainCopy copy(b, node.traits.route = draw_route(b, use, node));
    return APPLY(hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D, hipGraphExecMemcpyNodeSetParams1D, copy.to,
                 copy.from, copy.size, copy.kind);
}

struct SymbolCopy {
    char* other;
    const void* symbol;
    size_t size, offset;
    hipMemcpyKind kind;

    SymbolCopy(Bench& b, const Route& route, bool to_symbol) {
        Episode& e = b.e;
        other = b.operands.target(e, route.to);
        if (to_symbol) {
            other = b.operands.source(e, route.from);
        }
        symbol = to_symbol || b.chained ? kVariable : kConstant;
        size = e.between(1, to_symbol && !b.chained ? 4 : 64), offset = b.operands.variable_offset();
        kind = b.or_bad(draw_direction(b, route), "direction:host-to-host", hipMemcpyHostToHost);
        other = b.or_null(other, "other");
        if (can_take_fault_with_own_code(b)) {
            symbol = b.or_bad(b.or_null(symbol, "symbol"), "symbol:unknown", &b);
        }
        size = b.or_bad(size, "size:zero", 0), offset = b.or_bad(offset, "offset:past-end", kVariableSize);
    }
};

inline bool apply_symbol_copy(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    SymbolCopy copy(b, node.traits.route = draw_route(b, use, node), node.form == kToSymbol);
    if (node.form == kToSymbol) {
        b.note("graph:to-symbol");
        return APPLY(hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol,
                     hipGraphExecMemcpyNodeSetParamsToSymbol, copy.symbol, copy.other, copy.size, copy.offset,
                     copy.kind);
    }
    b.note("graph:from-symbol");
    return APPLY(hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol,
                 hipGraphExecMemcpyNodeSetParamsFromSymbol, copy.other, copy.symbol, copy.size, copy.offset, copy.kind);
}

// A box within a slot, which has two slices of four rows.
inline hipMemcpy3DParms draw_box(Bench& b, const Route& route) {
    Episode& e = b.e;
    hipMemcpy3DParms all{};
    all.dstPtr = {b.operands.target(e, route.to), 32, 32, 4};
    all.srcPtr = {b.operands.source(e, route.from), 32, 24, 4};
    all.dstPos = {e.below(8), e.below(2), 0}, all.srcPos = {e.below(8), e.below(2), 0};
    all.extent = {e.between(2, 16), e.between(1, 3), e.between(1, 2)};
    all.kind = route.kind;
    // HIP 5 refuses a position that is as many bytes in as the box spans, which the area shaped_copies shows.
    for (hipPos* position : {&all.dstPos, &all.srcPos}) {
        size_t span = all.extent.width + 32 * (all.extent.height - 1) + 128 * (all.extent.depth - 1);
        position->x += !HIP_SINCE(6, 0) && position->x + 32 * position->y == span;
    }
    all.dstPtr.ptr = b.or_null(all.dstPtr.ptr, "dst"), all.srcPtr.ptr = b.or_null(all.srcPtr.ptr, "src");
    all.extent.width = b.or_bad(all.extent.width, "width:zero", 0);
    all.extent.depth = b.or_bad(all.extent.depth, "depth:zero", 0);
    all.extent.width = b.or_bad(all.extent.width, "width:over-pitch", 40);
    if (route.to != kInPageable) {
        all.dstPos.z = b.or_bad<size_t>(0, "dst:past-end", 64);
    }
    return all;
}

inline bool apply_shaped_copy(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    const Route& route = node.traits.route = draw_route(b, use, node);
    hipMemcpy3DParms all = draw_box(b, route);
    all.kind = draw_direction(b, route);
    if (can_take_fault_with_own_code(b)) {
        all.srcPtr.xsize = b.or_bad(all.srcPtr.xsize, "xsize:over-pitch", 48);
        all.dstPtr.pitch = b.or_bad(all.dstPtr.pitch, "pitch:huge", size_t(1) << 31);
    }
    b.note("graph:shaped-copy");
    OR_GENERIC(Memcpy, memcpy.copyParams, all)
    hipMemcpy3DParms* given = b.or_null(&all, "parameters");
    return APPLY(hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams, hipGraphExecMemcpyNodeSetParams, given);
}

inline hipMemsetParams draw_fill(Bench& b, Use use, Traits& traits) {
    Episode& e = b.e;
    Traits old = traits;
    if (b.like) {
        traits = *b.like;
    } else if (use == kAdd || e.one_in(3)) {
        traits.element = e.one_of({1, 2, 4}), traits.width = e.between(1, 12), traits.height = e.one_of({1, 1, 2, 4});
        traits.height = spares_hip_5_2(e) ? 1 : traits.height;
        traits.element = traits.height > 1 && !e.one_in(4) ? 1 : traits.element;
    }
    hipMemsetParams all{};
    bool is_pinned = !b.in_child && (traits.height > 1 ? seldom(e) : e.one_in(10));
    all.dst = b.operands.target(e, is_pinned ? kInPinned : kOnDevice);
    all.elementSize = traits.element, all.width = traits.width, all.height = traits.height;
    all.pitch = traits.height > 1 ? 64 : e.one_of({0, 64});
    all.value = e.below(256) * 0x01020305;
    if (is_pinned) {
        b.note("fill:pinned");
    }
    if (traits.height > 1) {
        b.tag("fill:rows");
        traits.element > 1 ? b.tag("fill:wide-rows") : (void)0;
        is_pinned ? b.tag("fill:unpitched-rows") : (void)0;
        if (use == kSetInExecutable &&
            (old.height != traits.height || old.width * old.element != traits.width * traits.element)) {
            b.tag("shape:changed");
        }
        all.pitch = b.or_bad(all.pitch, "pitch:under-width", traits.width * traits.element - 1);
    }
    all.dst = b.or_bad(b.or_null(all.dst, "dst"), "dst:pageable", b.operands.source(e, kInPageable));
    all.elementSize = b.or_bad(all.elementSize, "element:unknown", 3);
    all.width = b.or_bad(all.width, "width:zero", 0), all.height = b.or_bad(all.height, "height:zero", 0);
    if (b.fault("dst:past-end")) {
        all.dst = b.operands.end(kOnDevice) - 3, all.width = 8;
    }
    return all;
}

inline bool apply_fill(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    hipMemsetParams all = draw_fill(b, use, node.traits);
#if HIP_SINCE(6, 4)
    if (use != kSet && e.one_in(3)) {
#if HIP_SINCE(7, 0)
        hipMemsetParams driver = all;
#else
        HIP_MEMSET_NODE_PARAMS driver{all.dst, all.pitch, all.value, all.elementSize, all.width, all.height};
#endif
        auto* given = b.or_null(&driver, "parameters");
        hipCtx_t owner = b.or_null(context(b), "context");
        Site at = b.site(use, node);
        return b.finish(use, node,
                        use == kAdd
                            ? CALL(hipDrvGraphAddMemsetNode, at.out, at.graph, at.dependencies, at.count, given, owner)
                            : CALL(hipDrvGraphExecMemsetNodeSetParams, at.executable, at.node, given, owner));
    }
#endif
    OR_GENERIC(Memset, memset, all)
    hipMemsetParams* given = b.or_null(&all, "parameters");
    return APPLY(hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams, given);
}

inline bool apply_host_call(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    hipHostNodeParams all{b.or_null(&Operands::count_call, "function"), b.operands.counter(e)};
    all.userData = b.or_null(all.userData, "data");
    b.note("graph:host-call");
    OR_GENERIC(Host, host, all)
    hipHostNodeParams* given = b.or_null(&all, "parameters");
    return APPLY(hipGraphAddHostNode, hipGraphHostNodeSetParams, hipGraphExecHostNodeSetParams, given);
}

inline bool apply_event(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    hipEvent_t event = b.draw(b.new_event());
    if (node.form == kRecord) {
        b.note("graph:record");
        OR_GENERIC(EventRecord, eventRecord.event, event)
        return APPLY(hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent, hipGraphExecEventRecordNodeSetEvent,
                     event);
    }
    b.note("graph:wait");
    OR_GENERIC(WaitEvent, eventWait.event, event)
    return APPLY(hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent, hipGraphExecEventWaitNodeSetEvent, event);
}

inline bool add_empty(Bench& b, Node node) {
    Episode& e = b.e;
    Site at = b.site(kAdd, node);
    return b.finish(kAdd, node, CALL(hipGraphAddEmptyNode, at.out, at.graph, at.dependencies, at.count));
}

// A chain of one or two nodes: the bits of `shape` say which are kernels and which are fills.
inline hipGraph_t new_child(Bench& b, unsigned shape) {
    hipGraph_t parent = std::exchange(b.graph, b.new_graph());
    std::vector<Node> siblings = std::exchange(b.nodes, {});
    std::vector<hipGraphNode_t> last;
    auto* behind = std::exchange(b.behind, &last);
    auto* like = std::exchange(b.like, nullptr);
    b.in_child = true;
    b.quietly([&] {
        for (; shape > 1; shape /= 2) {
            if (!(shape % 2 ? apply_kernel(b, kAdd, {kKernel}) : apply_fill(b, kAdd, {kFill}))) {
                b.e.skip();
            }
            last = {b.nodes.back().handle};
        }
    });
    b.nodes = siblings, b.behind = behind, b.like = like, b.in_child = false;
    return std::exchange(b.graph, parent);
}

inline bool apply_child(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    unsigned shape = node.traits.shape;
    if (b.like) {
        node.traits = *b.like;
    } else if (use == kAdd || (use == kSetInExecutable && e.one_in(4))) {
        node.traits.shape = e.between(2, 7);
    }
    hipGraph_t child = new_child(b, node.traits.shape);
    b.note("graph:child");
    if (use != kAdd) {
        b.tag(shape == node.traits.shape ? "child:replaced" : "child:reshaped");
    }
    child = b.draw(child, "child");
#if HIP_SINCE(6, 4)
    if (use == kSet || e.one_in(5)) {
        hipGraphNodeParams any{};
        any.type = hipGraphNodeTypeGraph, any.graph.graph = child;
        e.tag("type:Graph");
        return apply_generic(b, use, node, any);
    }
#endif
    Site at = b.site(use, node);
    return b.finish(use, node,
                    use == kAdd ? CALL(hipGraphAddChildGraphNode, at.out, at.graph, at.dependencies, at.count, child)
                                : CALL(hipGraphExecChildGraphNodeSetParams, at.executable, at.node, child));
}

#if HIP_SINCE(6, 4)
inline bool apply_driver_copy(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    const Route& route = node.traits.route = draw_route(b, use, node);
    hipMemcpy3DParms box = draw_box(b, route);
    HIP_MEMCPY3D all{};
    auto type = [](Side side) { return is_on_host(side) ? hipMemoryTypeHost : hipMemoryTypeDevice; };
    all.srcMemoryType = type(route.from), all.dstMemoryType = type(route.to);
    is_on_host(route.from) ? (void)(all.srcHost = box.srcPtr.ptr) : (void)(all.srcDevice = box.srcPtr.ptr);
    (is_on_host(route.to) ? all.dstHost : all.dstDevice) = box.dstPtr.ptr;
    all.srcXInBytes = box.srcPos.x, all.srcY = box.srcPos.y;
    all.dstXInBytes = box.dstPos.x, all.dstY = box.dstPos.y, all.dstZ = box.dstPos.z;
    all.srcPitch = box.srcPtr.pitch, all.srcHeight = box.srcPtr.ysize;
    all.dstPitch = box.dstPtr.pitch, all.dstHeight = box.dstPtr.ysize;
    all.WidthInBytes = box.extent.width, all.Height = box.extent.height, all.Depth = box.extent.depth;
    HIP_MEMCPY3D* given = b.or_null(&all, "parameters");
    hipCtx_t owner = use == kSet ? nullptr : b.or_null(context(b), "context");
    b.note(use == kSetInExecutable ? "executable:driver-copy-updated" : "graph:driver-copy");
    Site at = b.site(use, node);
    return b.finish(use, node,
                    use == kAdd   ? CALL(hipDrvGraphAddMemcpyNode, at.out, at.graph, at.dependencies, at.count, given, owner)
                    : use == kSet ? CALL(hipDrvGraphMemcpyNodeSetParams, at.node, given)
                                  : CALL(hipDrvGraphExecMemcpyNodeSetParams, at.executable, at.node, given, owner));
}

// An array that outlives the action's graphs, since AMD's library keeps the caller's.
template <class T> T* lasting_array(Bench& b, size_t count) {
    auto& arrays = b.e.state<std::vector<std::unique_ptr<T[]>>>();
    return arrays.emplace_back(new T[count]()).get();
}

// Writes of words that are apart, as AMD's library does not keep a batch's order.
inline bool apply_batch(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    hipBatchMemOpNodeParams all{};
    all.ctx = b.or_null(context(b), "context"), all.count = e.between(1, 3);
    all.paramArray = lasting_array<hipStreamBatchMemOpParams>(b, 300);
    char* words = b.operands.target(e, kOnDevice);
    for (unsigned i = 0; i < 300; ++i) {
        auto& write = all.paramArray[i].writeValue;
        write.operation = hipStreamMemOpWriteValue32, write.address = words + i % 3 * 8, write.value = e.below(1000);
    }
    all.count = b.or_bad(b.or_bad(all.count, "count:zero", 0), "count:huge", 300);
    all.paramArray = b.or_null(all.paramArray, "array"), all.flags = b.or_bad(0, "flags:unknown", 1);
    hipBatchMemOpNodeParams* given = b.or_null(&all, "parameters");
    b.note("graph:batch");
    return APPLY(hipGraphAddBatchMemOpNode, hipGraphBatchMemOpNodeSetParams, hipGraphExecBatchMemOpNodeSetParams, given);
}
#endif

#if HIP_SINCE(7, 0)
// A semaphore comes only from another API's driver, so a valid node has none.
template <class Parameters> Parameters draw_semaphores(Bench& b) {
    Parameters all{};
    if (b.e.one_in(2)) {
        all.extSemArray = lasting_array<hipExternalSemaphore_t>(b, 1);
        all.paramsArray = lasting_array<std::remove_const_t<std::remove_pointer_t<decltype(all.paramsArray)>>>(b, 1);
        b.e.name("semaphores", all.extSemArray), b.e.name("values", all.paramsArray);
        all.numExtSems = b.or_bad(0, "semaphore:null", 1);
    }
    b.note("graph:semaphores");
    return all;
}

inline bool apply_semaphores(Bench& b, Use use, Node node) {
    Episode& e = b.e;
    if (node.form == kSignalSemaphores) {
        auto all = draw_semaphores<hipExternalSemaphoreSignalNodeParams>(b);
        OR_GENERIC(ExtSemaphoreSignal, extSemSignal, all)
        auto* given = b.or_null(&all, "parameters");
        return APPLY(hipGraphAddExternalSemaphoresSignalNode, hipGraphExternalSemaphoresSignalNodeSetParams,
                     hipGraphExecExternalSemaphoresSignalNodeSetParams, given);
    }
    auto all = draw_semaphores<hipExternalSemaphoreWaitNodeParams>(b);
    OR_GENERIC(ExtSemaphoreWait, extSemWait, all)
    auto* given = b.or_null(&all, "parameters");
    return APPLY(hipGraphAddExternalSemaphoresWaitNode, hipGraphExternalSemaphoresWaitNodeSetParams,
                 hipGraphExecExternalSemaphoresWaitNodeSetParams, given);
}
#endif

// Adds a node of the form of `node`, or changes `node`. Gives whether that succeeded.
inline bool apply(Bench& b, Use use, const Node& node) {
    switch (node.form) {
    case kKernel:
        return apply_kernel(b, use, node);
    case kPlainCopy:
        return apply_plain_copy(b, use, node);
    case kShapedCopy:
        return apply_shaped_copy(b, use, node);
    case kFromSymbol:
    case kToSymbol:
        return apply_symbol_copy(b, use, node);
    case kFill:
        return apply_fill(b, use, node);
    case kHostCall:
        return apply_host_call(b, use, node);
    case kChild:
        return (use != kSet || HIP_SINCE(6, 4)) && apply_child(b, use, node);
    case kEmpty:
        return use == kAdd && add_empty(b, node);
    case kRecord:
    case kWait:
        return apply_event(b, use, node);
#if HIP_SINCE(6, 4)
    case kDriverCopy:
        return apply_driver_copy(b, use, node);
    case kBatch:
        return apply_batch(b, use, node);
#endif
#if HIP_SINCE(7, 0)
    case kSignalSemaphores:
    case kWaitSemaphores:
        return apply_semaphores(b, use, node);
#endif
    default:
        return false;
    }
}

// Adds a valid node.
inline void add(Bench& b, Form form) {
    b.quietly([&] {
        if (!apply(b, kAdd, {form})) {
            b.e.skip();
        }
    });
}

// Adds up to `most` valid nodes of the common forms.
inline void populate(Bench& b, size_t least, size_t most) {
    for (size_t left = b.e.between(least, most); left--;) {
        add(b, b.e.one_of({kKernel, kKernel, kPlainCopy, kShapedCopy, kFill, kHostCall, kEmpty}));
    }
}

// Compares a graph's nodes, their types and its edges. Nodes that have no name yet get one.
inline void observe_graph(Bench& b, hipGraph_t graph, bool name_nodes) {
    Episode& e = b.e;
    hipGraphNode_t nodes[64], from[256], to[256];
    size_t count = std::size(nodes);
    b.tag_history();
    if (!CALL(hipGraphGetNodes, graph, nodes, &count).out("count", count)) {
        e.skip();
    }
    for (size_t i = 0; i < count; ++i) {
        hipGraphNodeType type;
        SETUP(hipGraphNodeGetType(nodes[i], &type));
        name_nodes ? e.name("node", nodes[i]) : e.observe("node", nodes[i]);
        e.observe("type", type);
    }
    count = std::size(from);
    b.tag_history();
    Outcome edges = CALL(hipGraphGetEdges, graph, from, to, &count).out("count", count);
    for (size_t i = 0; edges && i < count; ++i) {
        edges.out("from", from[i]).out("to", to[i]);
    }
}

} // namespace graphs
