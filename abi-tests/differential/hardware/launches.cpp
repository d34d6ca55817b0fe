// Every form of launch, with the packet and the arguments that reach the GPU.
#include <cstddef>

#include "launch.h"

namespace {

using ExtModuleLaunch = hipError_t(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t,
                                   hipStream_t, void**, void**, hipEvent_t, hipEvent_t, uint32_t);
using HccModuleLaunch = hipError_t(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t,
                                   hipStream_t, void**, void**, hipEvent_t, hipEvent_t);

// New ones, so that no other action finds them recorded.
hipEvent_t draw_event(Episode& e, const std::string& name) {
    if (e.one_in(2)) {
        return nullptr;
    }
    hipEvent_t event = kEvent.make(e);
    e.defer([event] { (void)hipEventDestroy(event); });
    e.tag(name + ":event");
    return event;
}

unsigned draw_order(Episode& e) {
    if (!e.one_in(4)) {
        return 0;
    }
    e.tag("flags:any-order");
    return hipExtAnyOrderLaunch;
}

// The grid in work-items, which may end in a partial block.
dim3 draw_items(Episode& e, const Launch& launch) {
    auto along = [](uint64_t blocks, uint64_t threads) { return std::max(blocks * threads, blocks ? 1ul : 0) % UINT32_MAX; };
    dim3 items(along(launch.grid.x, launch.block.x), along(launch.grid.y, launch.block.y),
               along(launch.grid.z, launch.block.z));
    if (launch.block.x > 1 && launch.grid.x && e.fault(launch.grid.x > 1 ? "grid:partial-block" : "grid:under-a-block")) {
        items.x -= 1;
    }
    return items;
}

} // namespace

ACTION(launch, 50, kCapturable) {
    Launch l(e, Launch::kPlain);
    l.finish(CALL_OR_SPT(hipLaunchKernel, l.stub, l.grid, l.block, l.pointers, l.shared, e.stream()));
}

ACTION(launch_with_chevrons, 15) {
    Launch l(e, Launch::kValid);
    dim3 grid, block;
    size_t shared = 1;
    hipStream_t stream = nullptr;
    if (!e.fault("configuration:missing")) {
        CALL(__hipPushCallConfiguration, e.or_bad(l.grid, "grid:empty", dim3(0)), l.block, l.shared, e.pick(kStream));
    }
    if (CALL(__hipPopCallConfiguration, &grid, &block, &shared, &stream)
            .out("grid", grid)
            .out("block", block)
            .out("shared", shared)
            .out("stream", stream)) {
        tag_gpu(e);
        l.finish(CALL(hipLaunchKernel, l.stub, grid, block, l.pointers, shared, stream));
    }
}

ACTION(launch_by_pointer, 20) {
    Launch l(e, Launch::kValid);
    dim3 block = e.or_bad(l.block, "block:empty", dim3(0));
    CALL(hipConfigureCall, l.grid, block, l.shared, e.pick(kStream));
    const size_t sizes[] = {8, 1, 8, 6, 4};
    for (int i = 0; l.has_arguments && i < 5; ++i) {
        size_t offset = static_cast<char*>(l.pointers[i]) - reinterpret_cast<char*>(&l.values);
        if (e.one_in(4) && e.fault("value:null")) {
            CALL(hipSetupArgument, nullptr, sizes[i], offset);
        }
        CALL(hipSetupArgument, l.pointers[i], sizes[i], offset);
    }
    tag_gpu(e);
    if (block.x == 0) {
        e.tag("block:empty");
    }
    l.finish(CALL(hipLaunchByPtr, block.x ? e.or_null(l.stub, "function") : l.stub));
}

ACTION(launch_between_events, 20) {
    hipEvent_t start = draw_event(e, "start"), stop = draw_event(e, "stop");
    Launch l(e, Launch::kPlain);
    stop = e.fault("stop:stale") ? e.stale(kEvent) : stop;
    l.finish(CALL(hipExtLaunchKernel, l.stub, l.grid, l.block, l.pointers, l.shared, e.stream(), start, stop,
                  draw_order(e)));
}

ACTION(launch_cooperative, 30) {
    Launch l(e, Launch::kCooperative);
    l.finish(CALL_OR_SPT(hipLaunchCooperativeKernel, l.stub, l.grid, l.block, l.pointers, l.shared, e.stream()));
}

ACTION(launch_function, 30, kCapturable) {
    Launch l(e, Launch::kOfModule | Launch::kByBuffer);
    l.finish(CALL(hipModuleLaunchKernel, l.function, l.grid.x, l.grid.y, l.grid.z, l.block.x, l.block.y, l.block.z,
                  l.shared, e.stream(), l.pointers, l.extra));
}

ACTION(launch_function_in_items, 40) {
    hipEvent_t start = draw_event(e, "start"), stop = draw_event(e, "stop");
    Launch l(e, Launch::kOfModule | Launch::kByBuffer);
    if (uint64_t(l.grid.x) * l.block.x >> 32 || uint64_t(l.grid.y) * l.block.y >> 32 || uint64_t(l.grid.z) * l.block.z >> 32) {
        e.skip();
    }
    dim3 items = draw_items(e, l);
    bool is_mangled = !HIP_SINCE(6, 0) || e.one_in(2);
    if (e.one_in(2)) {
        const char* name = is_mangled ? "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j"
                                      : "hipExtModuleLaunchKernel";
        l.finish(CALL_SYMBOL(name, ExtModuleLaunch, l.function, items.x, items.y, items.z, l.block.x, l.block.y,
                             l.block.z, l.shared, e.stream(), l.pointers, l.extra, start, stop, draw_order(e)));
    } else {
        const char* name = is_mangled ? "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"
                                      : "hipHccModuleLaunchKernel";
        l.finish(CALL_SYMBOL(name, HccModuleLaunch, l.function, items.x, items.y, items.z, l.block.x, l.block.y,
                             l.block.z, l.shared, e.stream(), l.pointers, l.extra, start, stop));
    }
}

#if !HIP_SINCE(6, 0)
ACTION(launch_as_old_headers_do, 10) {
    using Signature = void(const void*, const dim3*, const dim3*, uint32_t, hipStream_t, void**);
    Launch l(e, Launch::kValid);
    size_t size = sizeof l.values;
    void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &l.values, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    l.grid = e.or_bad(l.grid, "grid:empty", dim3(0));
    Outcome outcome = CALL_SYMBOL("_ZN8hip_impl22hipLaunchKernelGGLImplEmRK4dim3S2_jP12ihipStream_tPPv", Signature,
                                  l.stub, &l.grid, &l.block, l.shared, e.pick(kStream), extra);
    // It returns nothing, so a refusal shows only in the last error.
    if (l.grid.x) {
        l.finish(outcome);
    }
}
#endif

#if HIP_SINCE(5, 5)
ACTION(launch_function_cooperative, 15) {
    Launch l(e, Launch::kOfModule | Launch::kCooperative);
    l.finish(CALL(hipModuleLaunchCooperativeKernel, l.function, l.grid.x, l.grid.y, l.grid.z, l.block.x, l.block.y,
                  l.block.z, l.shared, e.stream(), l.pointers));
}
#endif

#if HIP_SINCE(7, 0)
ACTION(launch_with_attributes, 40) {
    hipLaunchAttribute attribute{};
    std::string kind = e.one_of({"none", "none", "cooperative", "cooperative", "not-cooperative", "priority"});
    e.tag("attribute:" + kind);
    attribute.id = kind == "priority" ? hipLaunchAttributePriority : hipLaunchAttributeCooperative;
    attribute.val.cooperative = kind == "cooperative";
    unsigned count = kind != "none", form = kind == "cooperative" ? Launch::kCooperative : Launch::kPlain;
    // AMD's library refuses the last two, which would hide what it makes of another fault.
    if (kind == "not-cooperative" || kind == "priority") {
        form |= Launch::kValid;
    } else if (count && e.fault("attribute:unknown")) {
        attribute.id = hipLaunchAttributeID(77);
    }
    hipStream_t stream = form & Launch::kValid ? e.pick(kStream) : e.stream();
    if (e.one_in(2)) {
        Launch l(e, form);
        hipLaunchConfig_t config{l.grid, l.block, l.shared, stream, &attribute, count};
        l.finish(CALL(hipLaunchKernelExC, e.or_null(&config, "config"), l.stub, l.pointers));
    } else {
        Launch l(e, form | Launch::kOfModule | (form & Launch::kCooperative ? 0 : Launch::kByBuffer));
        HIP_LAUNCH_CONFIG config{l.grid.x,  l.grid.y, l.grid.z, l.block.x,  l.block.y,
                                 l.block.z, l.shared, stream,   &attribute, count};
        l.finish(CALL(hipDrvLaunchKernelEx, e.or_null(&config, "config"), l.function, l.pointers, l.extra));
    }
}
#endif

ACTION(launch_on_devices, 40) {
    enum { kPlain, kCooperative, kOfModule };
    int form = e.below(HIP_SINCE(5, 5) ? 3 : 2);
    hipStream_t streams[2];
    for (int device : {1, 0}) {
        SETUP(hipSetDevice(device));
        streams[device] = kStream.make(e);
        e.defer([stream = streams[device]] { (void)hipStreamDestroy(stream); });
    }
    Probe probe = draw_probe(e);
    // Another device reaches host memory only.
    Launch second(e, Launch::kValid | Launch::kCooperative, probe_on(e, 1, probe), kPinned);
    Launch first(e, Launch::kValid | Launch::kCooperative, probe, kDevice | kPinned);
    second.shared = first.shared;
    second.grid = first.grid, second.block = first.block = dim3(e.between(1, 16), e.between(1, 4));
    std::string fault = e.one_fault({"list:null", "count:zero", "count:too-many", "flags:unknown", "stream:default",
                                     "stream:twice", "function:null", "grid:empty", "block:empty", "grid:unequal",
                                     "function:unequal"});
    if (fault == "function:null") {
        first.stub = first.function = nullptr;
    } else if (fault == "function:unequal") {
        Probe other = draw_probe(e);
        first.stub = other.stub, first.function = other.function;
    } else if (fault == "grid:empty" || fault == "block:empty") {
        dim3 Launch::*size = fault == "grid:empty" ? &Launch::grid : &Launch::block;
        first.*size = second.*size = dim3(0);
    }
    second.grid.x += fault == "grid:unequal";
    hipStream_t first_stream = fault == "stream:default" ? nullptr : fault == "stream:twice" ? streams[1] : streams[0];
    int count = fault == "count:zero" ? 0 : fault == "count:too-many" ? 3 : !fault.empty() ? 2 : e.between(1, 2);
    unsigned flags = fault == "flags:unknown" ? 0x7654 : e.below(4);
    e.tag("count:" + std::to_string(count));
    if (flags & hipCooperativeLaunchMultiDeviceNoPreSync) {
        e.tag("flags:no-wait-before");
    }
    if (fault == "stream:twice") {
        first.function = second.function, first.values.data = second.values.data;
    }
    // Both could write to one place.
    first.values.data = static_cast<char*>(first.values.data) + 4096;

    auto call = [&] {
#if HIP_SINCE(5, 5)
        if (form == kOfModule) {
            auto of = [](Launch& l, hipStream_t stream) {
                return hipFunctionLaunchParams{l.function, l.grid.x,  l.grid.y, l.grid.z, l.block.x,
                                               l.block.y,  l.block.z, l.shared, stream,   l.pointers};
            };
            hipFunctionLaunchParams list[3] = {of(first, first_stream), of(second, streams[1]), of(second, streams[1])};
            return CALL(hipModuleLaunchCooperativeKernelMultiDevice, fault == "list:null" ? nullptr : list, count, flags);
        }
#endif
        auto of = [](Launch& l, hipStream_t stream) {
            return hipLaunchParams{const_cast<void*>(l.stub), l.grid, l.block, l.pointers, l.shared, stream};
        };
        hipLaunchParams all[3] = {of(first, first_stream), of(second, streams[1]), of(second, streams[1])};
        hipLaunchParams* list = fault == "list:null" ? nullptr : all;
        return form == kPlain ? CALL(hipExtLaunchMultiKernelMultiDevice, list, count, flags)
                              : CALL(hipLaunchCooperativeKernelMultiDevice, list, count, flags);
    };
    Outcome outcome = call();
    SETUP(hipStreamSynchronize(streams[1]));
    if (count) {
        first.finish(outcome.wrote(second.values.data));
    }
}

ACTION(replay, 40) {
    Launch first(e, Launch::kValid), second(e, Launch::kValid | Launch::kOfModule);
    hipStream_t stream = e.pick(kStream);
    hipGraph_t graph;
    hipGraphNode_t node = nullptr;
    auto parameters = [](Launch& l) {
        return hipKernelNodeParams{l.block, nullptr, const_cast<void*>(l.stub), l.grid, l.pointers, l.shared};
    };
    if (e.one_in(2)) {
        SETUP(hipGraphCreate(&graph, 0));
        hipKernelNodeParams added = parameters(first);
        SETUP(hipGraphAddKernelNode(&node, graph, nullptr, 0, &added));
    } else {
        Launch& l = second;
        SETUP(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
        SETUP(hipLaunchKernel(first.stub, first.grid, first.block, first.pointers, first.shared, stream));
        SETUP(hipLaunchKernel(l.stub, l.grid, l.block, l.pointers, l.shared, stream));
        SETUP(hipStreamEndCapture(stream, &graph));
    }
    hipGraphExec_t executable;
    SETUP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    e.defer([=] { (void)hipGraphExecDestroy(executable), (void)hipGraphDestroy(graph); });
    first.finish(CALL(hipGraphLaunch, executable, stream).wrote(second.values.data));
    if (node) {
        second.stub = first.stub, second.block = first.block;
        hipKernelNodeParams changed = parameters(second);
        SETUP(hipGraphExecKernelNodeSetParams(executable, node, &changed));
    }
    tag_gpu(e);
    second.finish(CALL(hipGraphLaunch, executable, e.pick(kStream)));
}
