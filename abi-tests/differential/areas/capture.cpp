// Captures: their beginning and end, the work in them, and the streams that join them.
#include <thread>

#include "capture.h"

using namespace graphs;

namespace {

// One piece of work, with the faults of the node that it becomes.
void add_work(Bench& b, hipStream_t stream) {
    Episode& e = b.e;
    auto done = [&](const char* what, const Outcome& outcome) { b.went(outcome) ? b.note(what) : (void)0; };
    auto route = [&](Form form) { return draw_route(b, kAdd, {form}); };
    e.tag("stream:capturing");
    switch (e.below(9)) {
    case 0:
    case 1: {
        Launch launch(b, Launch::draw_function(e));
        auto& all = launch.all;
        return done("graph:kernel", CALL_OR_SPT(hipLaunchKernel, (const void*)all.func, all.gridDim, all.blockDim,
                                                all.kernelParams, size_t(all.sharedMemBytes), stream));
    }
    case 2: {
        PlainCopy copy(b, route(kPlainCopy));
        return done("graph:plain-copy", CALL_OR_SPT(hipMemcpyAsync, copy.to, copy.from, copy.size, copy.kind, stream));
    }
    case 3: {
        Route ends = route(kShapedCopy);
        hipMemcpy3DParms all = draw_box(b, ends);
        all.kind = draw_direction(b, ends);
        void* first_row = all.dstPos.z ? b.operands.end(ends.to) : all.dstPtr.ptr;
        return done("graph:shaped-copy",
                    e.one_in(2) ? CALL_OR_SPT(hipMemcpy3DAsync, &all, stream)
                                : CALL_OR_SPT(hipMemcpy2DAsync, first_row, all.dstPtr.pitch, all.srcPtr.ptr,
                                              all.srcPtr.pitch, all.extent.width, all.extent.height, all.kind, stream));
    }
    case 4: {
        bool to_symbol = e.one_in(2);
        SymbolCopy copy(b, route(to_symbol ? kToSymbol : kFromSymbol), to_symbol);
        return done("graph:symbol-copy",
                    to_symbol ? CALL_OR_SPT(hipMemcpyToSymbolAsync, copy.symbol, copy.other, copy.size, copy.offset, copy.kind, stream)
                              : CALL_OR_SPT(hipMemcpyFromSymbolAsync, copy.other, copy.symbol, copy.size, copy.offset, copy.kind, stream));
    }
    case 5: {
        char* to = b.or_bad(b.or_null(b.operands.target(e, kOnDevice), "dst"), "dst:past-end", b.operands.end(kOnDevice) - 3);
        size_t count = b.or_bad(e.between(1, 4) * 8, "size:zero", 0);
        int value = e.below(256);
        return done("graph:fill", e.one_in(2)   ? CALL_OR_SPT(hipMemsetAsync, to, value, count, stream)
                                  : e.one_in(3) ? CALL(hipMemsetD8Async, to, value, count, stream)
                                  : e.one_in(2) ? CALL(hipMemsetD16Async, to, value, count, stream)
                                                : CALL(hipMemsetD32Async, to, value, count, stream));
    }
    case 6: {
        if (spares_hip_5_2(e)) {
            return done("graph:fill", CALL(hipMemsetD8Async, b.operands.target(e, kOnDevice), 7, size_t(8), stream));
        }
        hipPitchedPtr to{b.or_null(b.operands.target(e, kOnDevice), "dst"), 32, 32, 4};
        hipExtent extent{b.or_bad(e.between(1, 32), "width:zero", 0), e.between(1, 4), e.between(1, 2)};
        int value = e.below(256);
        bool is_plane = e.one_in(2);
        if (!is_plane && extent.width == to.pitch && extent.height < to.ysize && extent.depth > 1) {
            b.note("fill:gaps-between-slices-only");
        }
        return done(is_plane ? "graph:fill-of-rows" : "graph:fill-of-slices",
                    is_plane ? CALL_OR_SPT(hipMemset2DAsync, to.ptr, to.pitch, value, extent.width, extent.height, stream)
                             : CALL_OR_SPT(hipMemset3DAsync, to, value, extent, stream));
    }
#if HIP_SINCE(5, 7)
    case 7: {
        hipHostFn_t function = b.or_null(&Operands::count_call, "function");
        return done("graph:host-call", CALL_OR_SPT(hipLaunchHostFunc, stream, function, b.operands.counter(e)));
    }
#endif
    default:
#if HIP_SINCE(6, 4)
        void* address = nullptr;
        bool allocated = bool(CALL(hipMallocAsync, &address, kSlot, stream));
        if (allocated) {
            e.tag("stream:capturing");
            done("graph:memory", CALL(hipFreeAsync, address, stream));
        }
#else
        done("graph:fill", CALL(hipMemsetAsync, b.operands.target(e, kInPinned), 9, size_t(64), stream));
#endif
    }
}

// Each form of the question, about `stream` or a special one.
void ask(Bench& b, hipStream_t stream) {
    Episode& e = b.e;
    b.tag_history();
    b.has_few_faults = true;
    if (e.one_in(5)) {
        e.tag("stream:default"), stream = nullptr;
    } else if (b.fault("stream:stale")) {
        stream = e.stale(kStream);
    }
    auto status = hipStreamCaptureStatus(3), *result = b.or_null(&status, "status");
    b.has_few_faults = false;
    unsigned long long id = ~0ull;
    hipGraph_t graph = nullptr;
    const hipGraphNode_t* nodes = nullptr;
    size_t count = 99;
    auto maybe = [&](auto* output) { return e.one_in(5) ? nullptr : output; };
    Outcome outcome = e.one_in(3)   ? CALL_OR_SPT(hipStreamIsCapturing, stream, result)
                      : e.one_in(2) ? CALL_OR_SPT(hipStreamGetCaptureInfo, stream, result, maybe(&id))
                                    : CALL_OR_SPT(hipStreamGetCaptureInfo_v2, stream, result, maybe(&id), maybe(&graph),
                                                  maybe(&nodes), maybe(&count));
    b.went(outcome.out("status", status).out("has-id", id != ~0ull).out("has-graph", graph != nullptr).out("count", count));
}

// What the stream's next node depends on.
std::vector<hipGraphNode_t> frontier(Episode& e, hipStream_t stream, hipGraph_t* graph = nullptr) {
    hipStreamCaptureStatus status;
    const hipGraphNode_t* nodes = nullptr;
    size_t count = 0;
    SETUP(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, graph, &nodes, &count));
    return {nodes, nodes + count};
}

// Adds a node by hand behind the stream's last, and has the stream go on behind it.
void splice(Bench& b, hipStream_t stream) {
    Episode& e = b.e;
    hipGraph_t graph;
    std::vector<hipGraphNode_t> last = frontier(e, stream, &graph);
    hipGraphNode_t node;
    SETUP(hipGraphAddEmptyNode(&node, graph, last.data(), last.size()));
    b.note("capture:spliced");
    auto update = [&] {
        hipGraphNode_t drawn = b.fault("dependency:foreign") ? b.foreign_node() : b.or_null(node, "dependency");
        hipGraphNode_t* list = b.or_null(&drawn, "dependencies");
        unsigned flags = b.or_bad<unsigned>(e.below(2), "flags:unknown", 2);
        hipStream_t target = b.fault("stream:idle") ? new_stream(b, hipStreamNonBlocking) : stream;
        return b.went(CALL(hipStreamUpdateCaptureDependencies, target, list, size_t(1), flags));
    };
    if (!update()) {
        b.quietly(update);
    }
    e.observe("frontier", frontier(e, stream).size());
}

void run(Bench& b, OpenCapture& capture) {
    if (capture.end()) {
        observe_graph(b, b.graph, true);
        b.instantiate();
        b.quietly([&] { b.launch(); });
    }
}

hipStream_t draw_origin(Bench& b) {
    bool blocks = b.e.one_in(2);
    b.note(blocks ? "capturing:blocking" : "capturing:non-blocking");
    return new_stream(b, blocks ? hipStreamDefault : hipStreamNonBlocking);
}

} // namespace

ACTION(chain, 30) {
    Bench b(e, true);
    hipStream_t stream = draw_origin(b);
    if (e.one_in(6)) {
        ask(b, stream);
    }
    SETUP(hipStreamBeginCapture(stream, draw_mode(e)));
    OpenCapture capture(b, stream);
    for (size_t left = e.between(1, 7); left--;) {
        e.one_of({add_work, add_work, add_work, ask, ask, splice})(b, stream);
    }
    run(b, capture);
}

ACTION(begin_and_end, 10) {
    Bench b(e, true);
    hipStream_t stream = e.one_in(4) ? hipStreamPerThread : draw_origin(b);
    e.tag(stream == hipStreamPerThread ? "stream:per-thread" : "stream:created");
    hipStream_t given = b.fault("stream:stale") ? e.stale(kStream) : stream;
    auto mode = b.or_bad(draw_mode(e), "mode:unknown", hipStreamCaptureMode(3));
    if (!b.went(b.fault("stream:default") ? CALL(hipStreamBeginCapture, hipStream_t(), mode)
                                          : CALL_OR_SPT(hipStreamBeginCapture, given, mode))) {
        return;
    }
    OpenCapture capture(b, stream);
    b.quietly([&] { add_work(b, stream); });
    hipGraph_t graph;
    if (e.fault("stream:capturing")) {
        CALL_OR_SPT(hipStreamBeginCapture, stream, mode);
    } else if (e.fault("stream:idle")) {
        CALL_OR_SPT(hipStreamEndCapture, new_stream(b, hipStreamNonBlocking), &graph);
    } else if (stream != hipStreamPerThread && e.fault("stream:default")) {
        CALL_OR_SPT(hipStreamEndCapture, hipStream_t(), &graph);
    } else if (e.fault("stream:stale")) {
        CALL_OR_SPT(hipStreamEndCapture, e.stale(kStream), &graph);
    } else if (e.fault("graph:null")) {
        CALL_OR_SPT(hipStreamEndCapture, stream, (hipGraph_t*)nullptr);
        observe_status(e, "status", stream);
        return;
    } else if (mode != hipStreamCaptureModeRelaxed && stream != hipStreamPerThread && e.fault("thread:other")) {
        std::thread([&] { CALL_OR_SPT(hipStreamEndCapture, stream, &graph); }).join();
    }
    run(b, capture);
}

ACTION(exchange_mode, 4) {
    auto mode = e.or_bad(draw_mode(e), "mode:unknown", hipStreamCaptureMode(3)), first = hipStreamCaptureModeGlobal;
    CALL(hipThreadExchangeStreamCaptureMode, e.or_null(&mode, "mode")).out("mode", mode);
    SETUP(hipThreadExchangeStreamCaptureMode(&first));
    e.observe("mode", first);
}

// Streams fork from the origin, work, and join it again, or fail to.
ACTION(fork_and_join, 15) {
    Bench b(e, false);
    hipStream_t origin = draw_origin(b);
    std::vector<hipStream_t> forks(e.between(1, 2));
    std::vector<hipEvent_t> events(2 * forks.size());
    std::generate(forks.begin(), forks.end(), [&] { return new_stream(b, hipStreamNonBlocking); });
    std::generate(events.begin(), events.end(), [&] { return b.new_event(); });
    auto work = [&](hipStream_t stream) {
        if (stream == origin && b.has_noted("fork:idle")) {
            e.tag("after:idle-fork");
        }
        CALL(hipMemsetAsync, b.operands.target(e, kOnDevice), int(e.below(256)), size_t(64), stream);
    };
    auto follow = [&](hipStream_t later, hipStream_t earlier) {
        e.tag("stream:capturing");
        CALL(hipEventRecord, events.back(), earlier);
        e.tag("event:captured");
        CALL(hipStreamWaitEvent, later, events.back(), 0u);
        events.pop_back();
    };
    SETUP(hipStreamBeginCapture(origin, draw_mode(e)));
    OpenCapture capture(b, origin);
    e.one_in(4) ? b.note("origin:empty-at-fork") : work(origin);
    for (hipStream_t fork : forks) {
        follow(fork, origin);
        b.note("capture:forked");
        e.one_in(3) ? ask(b, fork) : (void)0;
        e.one_in(6) ? b.note("fork:idle") : work(fork);
    }
    e.one_in(2) ? b.note("origin:idle") : work(origin);
    hipGraph_t graph;
    if (e.fault("stream:fork")) {
        CALL_OR_SPT(hipStreamEndCapture, forks[0], &graph);
    }
    for (hipStream_t fork : forks) {
        e.one_in(12) ? b.note("fork:unjoined") : follow(origin, fork);
    }
    e.one_in(2) && !spares_hip_5_2(e) ? b.note("origin:ends-at-join") : work(origin);
    run(b, capture);
}

#if HIP_SINCE(6, 4)
ACTION(into_graph, 8) {
    Bench b(e, true);
    populate(b, 0, 2);
    hipStream_t stream = draw_origin(b);
    size_t count = !b.nodes.empty();
    hipGraphNode_t last = count ? b.nodes.back().handle : nullptr, *list = count ? &last : nullptr;
    hipGraphEdgeData edge{};
    if (count && b.fault("dependency:foreign")) {
        last = b.foreign_node();
    }
    list = b.or_bad(list, count ? "dependencies:null" : "dependencies:empty-array", count ? nullptr : &last);
    auto mode = b.or_bad(draw_mode(e), "mode:unknown", hipStreamCaptureMode(3));
    hipGraphEdgeData* edges = b.or_bad<hipGraphEdgeData*>(nullptr, "edges:given", &edge);
    Outcome begun = CALL(hipStreamBeginCaptureToGraph, b.or_null(stream, "stream"), b.draw(b.graph), list, edges, count, mode);
    OpenCapture capture(b, stream);
    observe_status(e, "status", stream);
    if (b.went(begun)) {
        add_work(b, stream);
        run(b, capture);
    }
}
#endif

// The actions of other areas, whose memory is compared at their next calls.
ACTION(other_areas, 10) {
    Bench b(e, true);
    hipStream_t stream = new_stream(b, hipStreamNonBlocking);
    e.prepare_capture();
    SETUP(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    OpenCapture capture(b, stream);
    e.captured(stream);
    b.note("capture:other-areas");
    capture.end();
}
