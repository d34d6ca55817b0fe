// What graphs own: the memory of allocation nodes, and user objects.
#include "graph_forms.h"

#if HIP_SINCE(5, 7)
using namespace graphs;

namespace {

// Gives the address, or null.
void* add_allocation(Bench& b) {
    Episode& e = b.e;
    Node node{kMemoryNode};
    hipMemAllocNodeParams all{};
    all.poolProps.allocType = b.or_bad(hipMemAllocationTypePinned, "type:invalid", hipMemAllocationTypeInvalid);
    all.poolProps.location.type = b.or_bad(hipMemLocationTypeDevice, "location:invalid", hipMemLocationTypeInvalid);
    all.poolProps.location.id = b.or_bad(b.or_bad(0, "device:absent", 2), "device:negative", -1);
    all.bytesize = b.or_bad(e.one_of<size_t>({kSlot, 5000, 1 << 20}), "size:zero", 0);
    bool added;
#if HIP_SINCE(6, 4)
    if (e.one_in(10)) {
        hipGraphNodeParams any{};
        any.type = hipGraphNodeTypeMemAlloc, any.alloc = all;
        b.tag("type:MemAlloc");
        Site at = b.site(kAdd, node);
        added = b.finish(kAdd, node, CALL(hipGraphAddNode, at.out, at.graph, at.dependencies, at.count, &any));
        all = any.alloc;
    } else
#endif
    {
        hipMemAllocNodeParams* given = b.or_null(&all, "parameters");
        Site at = b.site(kAdd, node);
        added = b.finish(kAdd, node, CALL(hipGraphAddMemAllocNode, at.out, at.graph, at.dependencies, at.count, given));
    }
    if (!added) {
        return nullptr;
    }
    e.name("allocation", all.dptr);
    hipMemAllocNodeParams read{}, *result = b.or_null(&read, "result");
    b.went(CALL(hipGraphMemAllocNodeGetParams, b.draw(b.nodes.back()), result)
               .out("address", read.dptr)
               .out("size", read.bytesize)
               .out("device", read.poolProps.location.id));
    return all.dptr;
}

bool add_free(Bench& b, void* address) {
    Episode& e = b.e;
    Node node{kMemoryNode};
    void* given = b.or_bad(b.or_null(address, "address"), "address:no-node", b.operands.source(e, kOnDevice));
    given = b.or_bad(given, "address:pageable", &node);
    Site at = b.site(kAdd, node);
    auto call = [&] {
#if HIP_SINCE(6, 4)
        hipGraphNodeParams any{};
        any.type = hipGraphNodeTypeMemFree, any.free.dptr = given;
        if (e.one_in(3)) {
            return CALL(hipDrvGraphAddMemFreeNode, at.out, at.graph, at.dependencies, at.count, given);
        } else if (e.one_in(4)) {
            e.tag("type:MemFree");
            return CALL(hipGraphAddNode, at.out, at.graph, at.dependencies, at.count, &any);
        }
#endif
        b.tag_history();
        return CALL(hipGraphAddMemFreeNode, at.out, at.graph, at.dependencies, at.count, given);
    };
    if (!b.finish(kAdd, node, call())) {
        return false;
    }
    void *read = nullptr, **result = b.or_null(&read, "result");
    hipGraphNode_t drawn = b.fault("node:other-type") ? b.nodes[0].handle : b.draw(node.handle);
    b.went(CALL(hipGraphMemFreeNodeGetParams, drawn, result).out("address", read));
    return true;
}

// Copies into an allocation and out of it again.
void pass_through(Bench& b, void* address) {
    Episode& e = b.e;
    char *to = b.operands.target(e, kOnDevice), *from = b.operands.source(e, kOnDevice);
    for (auto [target, source] : {std::pair<void*, void*>{address, from}, {to, address}}) {
        Node node{kPlainCopy};
        b.quietly([&, target = target, source = source] {
            Site at = b.site(kAdd, node);
            if (!b.finish(kAdd, node,
                          CALL(hipGraphAddMemcpyNode1D, at.out, at.graph, at.dependencies, at.count, target, source, kSlot,
                               hipMemcpyDeviceToDevice))) {
                e.skip();
            }
        });
    }
}

} // namespace

ACTION(allocation_nodes, 20) {
    Bench b(e, true);
    populate(b, 0, 1);
    void* address = add_allocation(b);
    if (!address) {
        return;
    }
    hipGraphNode_t allocation = b.nodes.back().handle;
    pass_through(b, address);
    bool is_freed = !e.one_in(3) && add_free(b, address);
    b.note(is_freed ? "graph:frees" : "graph:keeps");
    hipGraph_t copy;
    if (e.one_in(8) && (e.tag("graph:allocates"), CALL(hipGraphClone, &copy, b.graph))) {
        b.own(copy);
    }
    if (e.one_in(8) && (e.tag("node:allocation"), CALL(hipGraphDestroyNode, allocation))) {
        return;
    }
    unsigned long long flags = e.one_in(3) ? hipGraphInstantiateFlagAutoFreeOnLaunch : 0;
    if (!CALL(hipGraphInstantiateWithFlags, &b.executable, b.graph, flags)) {
        return;
    }
    b.own(b.executable);
    b.note(flags ? "executable:auto-free" : "executable:plain");
    hipGraphExec_t second;
    if (e.one_in(8) && CALL(hipGraphInstantiateWithFlags, &second, b.graph, flags)) {
        b.own(second);
    }
    b.quietly([&] {
        b.launch();
        b.note("launch:second");
        b.launch();
    });
    if (!is_freed) {
        e.tag("address:of-node");
        CALL(hipFree, address);
    }
}

// The figures themselves depend on what earlier episodes of the process have left.
ACTION(memory_attributes, 12) {
    auto attribute = e.choice<hipGraphMemAttributeType>(
        "attribute", {hipGraphMemAttrUsedMemCurrent, hipGraphMemAttrUsedMemHigh, hipGraphMemAttrReservedMemCurrent,
                      hipGraphMemAttrReservedMemHigh});
    uint64_t value = e.one_of({0, 0, 1});
    e.tag("attribute:" + std::to_string(attribute)), e.tag("value:" + std::to_string(value));
    int device = e.device();
    uint64_t* given = e.or_null(&value, "value");
    e.one_in(2) ? CALL(hipDeviceGetGraphMemAttribute, device, attribute, given)
                : CALL(hipDeviceSetGraphMemAttribute, device, attribute, given);
    CALL(hipDeviceGraphMemTrim, e.device());
}

ACTION(user_objects, 20) {
    Bench b(e, true);
    add(b, kKernel);
    static std::atomic<unsigned> counts[64];
    static size_t made = 0;
    std::atomic<unsigned>& destructions = counts[made++ % std::size(counts)];
    destructions = 0;
    auto draw_count = [&](unsigned good) { return b.or_bad(b.or_bad(good, "count:zero", 0), "count:huge", 1u << 31); };

    hipUserObject_t object, *result = b.or_null(&object, "result");
    unsigned own = e.between(1, 3), in_graph = 0;
    hipHostFn_t destructor = b.or_null(&Operands::count_call, "destructor");
    unsigned flags = b.or_bad<unsigned>(hipUserObjectNoDestructorSync, "flags:unknown", e.one_of({0, 2}));
    if (!b.went(CALL(hipUserObjectCreate, result, &destructions, destructor, draw_count(own), flags))) {
        return;
    }
    e.name("object", object);
    auto done = [&](const Outcome& outcome) {
        e.observe("destructions", destructions.load());
        return b.went(outcome);
    };
    auto draw_object = [&] {
        hipUserObject_t drawn = object;
        if (b.fault("object:stale")) {
            SETUP(hipUserObjectCreate(&drawn, &destructions, [](void*) {}, 1, hipUserObjectNoDestructorSync));
            SETUP(hipUserObjectRelease(drawn, 1));
        }
        return b.or_null(drawn, "object");
    };
    for (int left = 8; left-- && own + in_graph;) {
        unsigned count = e.between(1, 2);
        hipUserObject_t drawn = draw_object();
        uint64_t step = e.below(4);
        if (b.has_noted("object:moved")) {
            e.tag("object:moved");
        }
        if (step == 0) {
            own += done(CALL(hipUserObjectRetain, drawn, draw_count(count))) ? count : 0;
        } else if (step == 1 && own) {
            count = b.or_bad(draw_count(std::min(count, own)), "count:surplus", 50);
            own -= done(CALL(hipUserObjectRelease, drawn, count)) ? count : 0;
        } else if (step == 3 && (in_graph || own)) {
            count = b.or_bad(draw_count(in_graph ? std::min(count, in_graph) : 1), "count:surplus", 50);
            // AMD's library remembers a graph that has given all its references up.
            e.tag(in_graph ? "graph:holds" : b.has_noted("graph:held") ? "graph:held" : "graph:never-held");
            in_graph -= done(CALL(hipGraphReleaseUserObject, b.draw(b.graph), drawn, count)) && in_graph ? count : 0;
            if (destructions && own) {
                return;
            }
        } else {
            bool moves = own >= count && e.one_in(2);
            count = draw_count(count);
            flags = b.or_bad<unsigned>(moves ? hipGraphUserObjectMove : 0, "flags:unknown", 2);
            if (done(CALL(hipGraphRetainUserObject, b.draw(b.graph), drawn, count, flags))) {
                in_graph += count, own -= moves ? count : 0;
                b.note("graph:held");
                moves ? b.note("object:moved") : (void)0;
                in_graph > 1 ? b.note("graph:several-references") : (void)0;
            }
        }
    }
    hipGraph_t copy = nullptr;
    if (in_graph && e.one_in(2) && CALL(hipGraphClone, &copy, b.graph)) {
        b.own(copy);
    }
    if (in_graph && e.one_in(2)) {
        b.instantiate();
    }
    if (copy || b.executable) {
        b.note("graph:shared");
    }
    if (own) {
        b.tag_history();
        done(CALL(hipUserObjectRelease, object, own));
    }
    for (hipGraph_t graph : {b.graph, copy}) {
        if (graph && (b.tag_history(), done(CALL(hipGraphDestroy, graph)))) {
            b.disown(graph);
        }
    }
    b.tag_history();
    if (b.executable && done(CALL(hipGraphExecDestroy, b.executable))) {
        b.disown(b.executable);
    }
}
#endif
