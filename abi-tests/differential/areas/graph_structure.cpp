// Graphs as wholes: their edges and clones, and executable graphs with their updates.
#include "graph_forms.h"

using namespace graphs;

namespace {

// A call that lists nodes, with no array, a short one or a long one.
template <class F> void list(Bench& b, F call) {
    Episode& e = b.e;
    hipGraphNode_t nodes[8], unused = (hipGraphNode_t)1;
    std::fill_n(nodes, 8, unused);
    size_t count = e.below(9);
    hipGraphNode_t* array = e.one_in(4) ? nullptr : nodes;
    b.tag_history();
    Outcome outcome = call(array, b.or_null(&count, "count"));
    outcome.out("count", count);
    for (hipGraphNode_t node : nodes) {
        outcome.out("node", node);
    }
    b.went(outcome);
}

void query(Bench& b) {
    Episode& e = b.e;
    hipGraphNode_t node = b.nodes[e.below(b.nodes.size())].handle, to[8] = {};
    list(b, [&](hipGraphNode_t* nodes, size_t* count) {
        switch (e.below(5)) {
        case 0:
            return CALL(hipGraphGetNodes, b.draw(b.graph), nodes, count);
        case 1:
            return CALL(hipGraphGetRootNodes, b.draw(b.graph), nodes, count);
        case 2:
            return CALL(hipGraphNodeGetDependencies, b.draw(node), nodes, count);
        case 3:
            return CALL(hipGraphNodeGetDependentNodes, b.draw(node), nodes, count);
        default:
            hipGraphNode_t* targets = b.or_bad(nodes ? to : nullptr, "arrays:one", nodes ? nullptr : to);
            return CALL(hipGraphGetEdges, b.draw(b.graph), nodes, targets, count).out("to", to[0]).out("to", to[1]);
        }
    });
}

bool has_edge(Bench& b, hipGraphNode_t from, hipGraphNode_t to) {
    Episode& e = b.e;
    hipGraphNode_t before[16];
    size_t count = std::size(before);
    SETUP(hipGraphNodeGetDependencies(to, before, &count));
    return std::count(before, before + count, from);
}

void change_edges(Bench& b) {
    Episode& e = b.e;
    bool adds = e.one_in(2) && !(b.has_noted("graph:clone") && spares_hip_5_2(e));
    b.tag_history();
    // Edges lead to later nodes, so there is no cycle.
    std::vector<hipGraphNode_t> from, to, wrong;
    for (size_t i = 0; i < b.nodes.size(); ++i) {
        for (size_t j = i + 1; j < b.nodes.size(); ++j) {
            hipGraphNode_t first = b.nodes[i].handle, second = b.nodes[j].handle;
            if (has_edge(b, first, second) == adds) {
                wrong = {first, second};
            } else if (from.size() < 2 && e.one_in(3)) {
                from.push_back(first), to.push_back(second);
            }
        }
    }
    e.tag("edges:" + std::to_string(from.size()));
    hipGraphNode_t any = b.nodes[0].handle;
    if (!wrong.empty() && b.fault(adds ? "dependency:present" : "dependency:absent")) {
        from.push_back(wrong[0]), to.push_back(wrong[1]);
    } else if (b.fault("dependency:loop")) {
        from.push_back(any), to.push_back(any);
    } else if (b.fault("dependency:foreign")) {
        from.push_back(b.foreign_node()), to.push_back(any);
    } else if (hipGraphNode_t bad = b.draw(any, "dependency"); bad != any) {
        from.push_back(bad), to.push_back(any);
    }
    size_t count = from.size();
    from.reserve(1), to.reserve(1);
    hipGraphNode_t *sources = b.or_null(from.data(), "from"), *targets = b.or_null(to.data(), "to");
    hipGraph_t graph = count && b.fault("graph:other") ? b.new_graph() : b.draw(b.graph);
    bool changed = b.went(adds ? CALL(hipGraphAddDependencies, graph, sources, targets, count)
                               : CALL(hipGraphRemoveDependencies, graph, sources, targets, count));
    if (changed && count && !adds) {
        b.note("graph:edge-removed");
    }
}

void destroy_node(Bench& b) {
    Episode& e = b.e;
    auto node = b.nodes.begin() + e.below(b.nodes.size());
    size_t before, behind;
    SETUP(hipGraphNodeGetDependencies(node->handle, nullptr, &before));
    SETUP(hipGraphNodeGetDependentNodes(node->handle, nullptr, &behind));
    if (b.nodes.size() == 1 || ((before || behind || b.has_noted("graph:clone")) && spares_hip_5_2(e))) {
        return;
    }
    b.tag_history();
    e.tag(before || behind ? "node:has-edges" : "node:alone");
    if (behind > 1) {
        e.tag("node:several-dependents");
    }
    if (b.went(CALL(hipGraphDestroyNode, b.draw(node->handle)))) {
        b.nodes.erase(node);
        b.note("graph:node-destroyed");
    }
}

// The bench goes on with the clone.
void clone(Bench& b) {
    Episode& e = b.e;
    hipGraph_t copy, *result = b.or_null(&copy, "result");
    if (!b.went(CALL(hipGraphClone, result, b.draw(b.graph)))) {
        return;
    }
    b.own(copy);
    for (Node& node : b.nodes) {
        hipGraphNode_t found;
        auto find = [&] {
            hipGraphNode_t* result = b.or_null(&found, "result");
            hipGraphNode_t original = b.fault("node:foreign") ? b.foreign_node() : b.draw(node.handle);
            hipGraph_t graph = b.fault("graph:no-clone") ? b.graph : b.draw(copy);
            return b.went(CALL(hipGraphNodeFindInClone, result, original, graph));
        };
        if (!find()) {
            b.quietly([&] { find() ? (void)0 : e.skip(); });
        }
        e.name("node", node.handle = found);
    }
    b.graph = copy;
    b.note("graph:clone");
}

// Builds a graph from a description, in the order of its nodes or in reverse.
struct Outline {
    std::vector<Node> nodes;
    std::vector<std::vector<size_t>> dependencies;

    void build(Bench& b, bool reversed) const {
        Episode& e = b.e;
        b.graph = b.new_graph(), b.nodes.clear();
        const std::vector<hipGraphNode_t> none;
        b.behind = &none;
        size_t count = nodes.size();
        for (size_t i = 0; i < count; ++i) {
            const Node& like = nodes[reversed ? count - 1 - i : i];
            b.like = &like.traits;
            add(b, like.form);
        }
        b.behind = nullptr, b.like = nullptr;
        if (reversed) {
            std::reverse(b.nodes.begin(), b.nodes.end());
        }
        for (size_t to = 0; to < count; ++to) {
            for (size_t from : dependencies[to]) {
                SETUP(hipGraphAddDependencies(b.graph, &b.nodes[from].handle, &b.nodes[to].handle, 1));
            }
        }
    }
};

} // namespace

ACTION(create_and_destroy, 10) {
    Bench b(e, false);
    b.has_few_faults = true;
    hipGraph_t graph, *result = b.or_null(&graph, "result");
    if (b.went(CALL(hipGraphCreate, result, b.or_bad(0u, "flags:unknown", 1)))) {
        b.own(graph);
    }
    populate(b, 0, 2);
    b.note(b.nodes.empty() ? "graph:empty" : "graph:filled");
    b.instantiate();
    if (b.went(CALL(hipGraphDestroy, b.draw(b.graph)))) {
        b.disown(b.graph);
    }
    b.launch();
    if (b.went(CALL(hipGraphExecDestroy, b.draw(b.executable)))) {
        b.disown(b.executable);
    }
}

ACTION(edit, 25) {
    Bench b(e, false);
    populate(b, 2, 5);
    for (int left = 10; left--;) {
        e.one_of({query, query, query, query, query, query, change_edges, change_edges, change_edges, destroy_node, clone})(b);
    }
    observe_graph(b, b.graph, false);
    b.instantiate();
    b.launch();
}

ACTION(cycle, 1) {
    Bench b(e, true);
    populate(b, 2, 3);
    b.tag("graph:cycle");
    CALL(hipGraphAddDependencies, b.graph, &b.nodes.back().handle, &b.nodes[0].handle, size_t(1));
    query(b);
    b.instantiate();
}

ACTION(instantiate, 10) {
    Bench b(e, true);
    populate(b, 0, 3);
    unsigned long long flags = e.one_of({0, 0, 1, 2, 4, 8, 9});
    std::string flags_tag = "flags:" + std::to_string(flags);
    flags = b.or_bad(flags, "flags:unknown", 1 << 20);
    hipGraphExec_t* result = b.or_null(&b.executable, "result");
    hipGraph_t graph = b.draw(b.graph);
    bool made = false;
    switch (e.below(HIP_SINCE(6, 4) ? 3 : 2)) {
    case 0: {
        hipGraphNode_t failed = nullptr;
        char log[64] = "";
        made = b.went(CALL(hipGraphInstantiate, result, graph, &failed, log, sizeof log).out("node", failed).text("log", log));
        break;
    }
    case 1:
        e.tag(flags_tag);
        made = b.went(CALL(hipGraphInstantiateWithFlags, result, graph, flags));
        break;
    default:
#if HIP_SINCE(6, 4)
        hipGraphInstantiateParams all{(hipGraphNode_t)1, flags, hipGraphInstantiateNodeOperationNotSupported, nullptr};
        e.tag(flags_tag);
        Outcome outcome = CALL(hipGraphInstantiateWithParams, result, graph, b.or_null(&all, "parameters"));
        e.observe("result", all.result_out), e.observe("node", all.errNode_out);
        made = b.went(outcome);
#endif
        break;
    }
    if (!made) {
        return;
    }
    b.own(b.executable);
#if HIP_SINCE(6, 4)
    unsigned long long* read = b.or_null(&flags, "result");
    b.went(CALL(hipGraphExecGetFlags, b.draw(b.executable), read).out("flags", flags));
#endif
#if HIP_SINCE(5, 7)
    hipStream_t stream = e.stream();
    b.went(CALL(hipGraphUpload, b.draw(b.executable), stream));
#endif
    b.note(b.nodes.empty() ? "graph:empty" : "graph:chain");
    b.launch();
    b.launch();
}

ACTION(update, 20) {
    Bench b(e, false);
    Outline outline;
    for (size_t count = e.between(1, 4); outline.nodes.size() < count;) {
        auto& before = outline.dependencies.emplace_back();
        for (size_t from = 0; from < outline.nodes.size(); ++from) {
            e.one_in(2) ? before.push_back(from) : (void)0;
        }
        add(b, e.one_of({kKernel, kKernel, kKernel, kPlainCopy, kShapedCopy, kFromSymbol, seldom(e) ? kToSymbol : kFill, kFill, kHostCall,
                         kChild, kEmpty, kRecord, kWait}));
        outline.nodes.push_back(b.nodes.back());
    }
    outline.build(b, false);
    b.instantiate();
    if (e.one_in(2)) {
        b.quietly([&] { b.launch(); });
    }

    size_t last = outline.nodes.size() - 1;
    Node& node = outline.nodes[last];
    auto& before = outline.dependencies[last];
    bool is_chain = true;
    for (size_t i = 1; i <= last; ++i) {
        is_chain &= std::count(outline.dependencies[i].begin(), outline.dependencies[i].end(), i - 1);
    }
    const char* change = "none";
    uint64_t drawn = e.below(12);
    if (drawn == 0) {
        change = "node-added", outline.nodes.push_back({kEmpty}), outline.dependencies.emplace_back();
    } else if (drawn == 1) {
        change = "type", node.form = node.form == kHostCall ? kEmpty : kHostCall;
    } else if (drawn == 2 && !before.empty()) {
        change = "edge-removed", before.pop_back();
    } else if (drawn == 3 && last == 2 && before.size() == 1) {
        change = "edge-moved", before[0] = 1 - before[0];
    } else if (drawn == 4 && (node.form == kPlainCopy || node.form == kShapedCopy)) {
        Route& route = node.traits.route;
        change = "direction";
        route = route.kind == hipMemcpyDeviceToDevice ? Route{kOnDevice, kInPinned, hipMemcpyHostToDevice}
                                                      : Route{kOnDevice, kOnDevice, hipMemcpyDeviceToDevice};
    } else if (drawn == 5 && node.form == kFill) {
        change = "fill-shape", node.traits.width = node.traits.width % 12 + 1;
    } else if (drawn <= 7 && is_chain && last) {
        change = "order";
    }
    outline.build(b, change == std::string("order"));
    b.note(std::string("change:") + change);
    b.tag_history();
    hipGraphNode_t failed = (hipGraphNode_t)1, *failed_out = b.or_null(&failed, "node");
    auto result = hipGraphExecUpdateErrorFunctionChanged, *result_out = b.or_null(&result, "result");
    hipGraphExec_t executable = b.draw(b.executable);
    Outcome outcome = CALL(hipGraphExecUpdate, executable, b.draw(b.graph), failed_out, result_out);
    e.observe("result", result), e.observe("node", failed);
    b.note(b.went(outcome) ? "executable:updated" : "executable:update-refused");
    b.quietly([&] { b.launch(); });
}

#if HIP_SINCE(5, 7)
ACTION(dot, 4) {
    Bench b(e, false);
    b.has_few_faults = true;
    populate(b, 0, 3);
    const char* path = b.or_null(b.or_bad<const char*>("/dev/null", "path:absent", "/dev/null/graph.dot"), "path");
    unsigned flags = e.one_of({0u, 1u, 4u, ~0u});
    b.went(CALL(hipGraphDebugDotPrint, b.draw(b.graph), path, flags));
}
#endif
