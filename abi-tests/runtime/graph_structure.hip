// Nodes, edges and clones of a graph, and its instantiation.
#include "graphs.h"

namespace graphs::structure {

struct Diamond {
    bool is_intact() const { return has_edges(graph, {{top, left}, {top, right}, {left, bottom}, {right, bottom}}); }

    Graph graph;
    Node top = graph.empty(), left = graph.empty({top}), right = graph.empty({top}), bottom = graph.empty({left, right});
};

CASE(nodes_and_edges_are_listed, sample) {
    Diamond d;
    const Node alone = d.graph.empty();
    CHECK(d.is_intact());
    CHECK(same_nodes(nodes_of(d.graph), {d.top, d.left, d.right, d.bottom, alone}));
    CHECK(same_nodes(list_of(hipGraphGetRootNodes, d.graph), {d.top, alone}));
    CHECK(same_nodes(list_of(hipGraphNodeGetDependencies, d.bottom), {d.left, d.right}));
    CHECK(same_nodes(list_of(hipGraphNodeGetDependentNodes, d.top), {d.left, d.right}));
    CHECK(list_of(hipGraphNodeGetDependencies, alone).empty());
    CHECK(list_of(hipGraphNodeGetDependentNodes, alone).empty());
}

// A short array is filled. The rest of a long one becomes null, and the count tells what is not.
template <class List> void check_list_lengths(size_t length, List list) {
    const Node untouched = reinterpret_cast<Node>(16);
    for (size_t room : {length - 1, length + 2}) {
        Nodes nodes(room + 1, untouched);
        size_t count = room;
        HIP(list(nodes.data(), &count));
        CHECK_EQ(count, std::min(room, length));
        for (size_t i = 0; i < room; ++i) {
            CHECK(i < count ? nodes[i] && nodes[i] != untouched : !nodes[i]);
        }
        CHECK_EQ(nodes[room], untouched);
        CHECK_INVALID(list(nodes.data(), nullptr));
    }
}

CASE(lists_of_any_length) {
    Diamond d;
    Node other_ends[8];
    d.graph.empty();
    check_list_lengths(5, [&](Node* nodes, size_t* count) { return hipGraphGetNodes(d.graph, nodes, count); });
    check_list_lengths(2, [&](Node* nodes, size_t* count) { return hipGraphGetRootNodes(d.graph, nodes, count); });
    check_list_lengths(2, [&](Node* nodes, size_t* count) { return hipGraphNodeGetDependencies(d.bottom, nodes, count); });
    check_list_lengths(2, [&](Node* nodes, size_t* count) { return hipGraphNodeGetDependentNodes(d.top, nodes, count); });
    check_list_lengths(4, [&](Node* nodes, size_t* count) { return hipGraphGetEdges(d.graph, nodes, other_ends, count); });
    check_list_lengths(4, [&](Node* nodes, size_t* count) { return hipGraphGetEdges(d.graph, other_ends, nodes, count); });
    size_t count = 4;
    CHECK_INVALID(hipGraphGetEdges(d.graph, other_ends, nullptr, &count));
    CHECK_INVALID(hipGraphGetEdges(d.graph, nullptr, other_ends, &count));
}

CASE(edges_decide_the_order) {
    Pinned<unsigned> number;
    Graph graph;
    const Node nodes[] = {graph.digit(number, 1), graph.digit(number, 2), graph.digit(number, 3)};
    HIP(hipGraphAddDependencies(graph, nodes, nodes + 1, 2));
    CHECK_EQ(number_from(graph, number), 123);
    HIP(hipGraphRemoveDependencies(graph, nodes, nodes + 1, 2));
    CHECK(has_edges(graph, {}));
    HIP(hipGraphAddDependencies(graph, nodes + 1, nodes, 2));
    CHECK_EQ(number_from(graph, number), 321);
}

CASE(nodes_are_listed_behind_their_dependencies, abi) {
    Graph graph;
    const Node first = graph.empty(), second = graph.empty(), third = graph.empty();
    HIP(hipGraphAddDependencies(graph, &second, &first, 1));
    CHECK(nodes_of(graph) == (kHip52 ? Nodes{first, second, third} : Nodes{second, third, first}));
}

CASE(bad_edges) {
    Diamond d, other;
    CHECK_INVALID(hipGraphAddDependencies(d.graph, &d.top, &d.left, 1));
    CHECK_INVALID(hipGraphAddDependencies(d.graph, &d.top, &d.top, 1));
    CHECK_INVALID(hipGraphAddDependencies(d.graph, &d.top, &other.left, 1));
    CHECK_INVALID(hipGraphAddDependencies(d.graph, &other.left, &other.right, 1));
    CHECK_INVALID(hipGraphAddDependencies(d.graph, nullptr, &d.top, 1));
    CHECK_INVALID(hipGraphAddDependencies(d.graph, &d.top, nullptr, 1));
    CHECK_CODE(hipGraphAddDependencies(d.graph, nullptr, nullptr, 0), hipSuccess);
    CHECK_INVALID(hipGraphRemoveDependencies(d.graph, &d.top, &d.bottom, 1));
    CHECK_INVALID(hipGraphRemoveDependencies(d.graph, &d.left, &d.top, 1));
    CHECK_INVALID(hipGraphRemoveDependencies(d.graph, &other.top, &other.left, 1));
    CHECK_INVALID(hipGraphRemoveDependencies(d.graph, nullptr, nullptr, 1));
    CHECK_CODE(hipGraphRemoveDependencies(d.graph, nullptr, nullptr, 0), kHip52 ? hipErrorInvalidValue : hipSuccess);
    CHECK(d.is_intact() && other.is_intact());
}

CASE(refused_change_leaves_nothing_behind) {
    Diamond d, other;
    const Node twice[] = {d.top, d.top}, foreign[] = {d.top, other.top}, to[] = {d.bottom, d.left, d.bottom};
    Node node;
    CHECK_INVALID(hipGraphAddEmptyNode(&node, d.graph, twice, 2));
    CHECK_INVALID(hipGraphAddEmptyNode(&node, d.graph, foreign, 2));
    CHECK_EQ(nodes_of(d.graph).size(), 4);
    CHECK_INVALID(hipGraphAddDependencies(d.graph, twice, to, 2));
    CHECK(d.is_intact());
    CHECK_INVALID(hipGraphRemoveDependencies(d.graph, twice, to + 1, 2));
    CHECK(d.is_intact());
}

CASE(bad_arguments) {
    Diamond d;
    hipGraph_t graph;
    Node node;
    CHECK_INVALID(hipGraphCreate(nullptr, 0));
    CHECK_INVALID(hipGraphCreate(&graph, 1));
    CHECK_INVALID(hipGraphAddEmptyNode(nullptr, d.graph, nullptr, 0));
    CHECK_INVALID(hipGraphAddEmptyNode(&node, d.graph, nullptr, 1));
    CHECK_INVALID(hipGraphNodeGetType(d.top, nullptr));
    CHECK_INVALID(hipGraphClone(nullptr, d.graph));
    CHECK_INVALID(hipGraphInstantiate(nullptr, d.graph, nullptr, nullptr, 0));
    CHECK_INVALID(hipGraphInstantiateWithFlags(nullptr, d.graph, 0));
}

CASE(destroyed_node_takes_its_edges) {
    Diamond d;
    HIP(hipGraphDestroyNode(d.left));
    CHECK(has_edges(d.graph, {{d.top, d.right}, {d.right, d.bottom}}));
    HIP(hipGraphDestroyNode(d.right));
    CHECK(same_nodes(list_of(hipGraphGetRootNodes, d.graph), {d.top, d.bottom}));
    CHECK(list_of(hipGraphNodeGetDependentNodes, d.top).empty());
    Exec(d.graph).run();
}

CASE(cycle_is_not_instantiated) {
    Pinned<unsigned> number;
    Graph graph;
    const Node first = graph.digit(number, 1), second = graph.digit(number, 2, {first}),
               third = graph.digit(number, 3, {second});
    HIP(hipGraphAddDependencies(graph, &third, &second, 1));
    hipGraphExec_t exec;
    CHECK_INVALID(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    HIP(hipGraphRemoveDependencies(graph, &third, &second, 1));
    CHECK_EQ(number_from(graph, number), 123);
}

static Node twin_of(Node node, hipGraph_t clone) {
    Node twin = nullptr;
    HIP(hipGraphNodeFindInClone(&twin, node, clone));
    return twin;
}

CASE(clone_has_the_same_shape) {
    Diamond d, other;
    const Graph clone = d.graph.clone();
    const Node top = twin_of(d.top, clone), left = twin_of(d.left, clone), right = twin_of(d.right, clone),
               bottom = twin_of(d.bottom, clone);
    CHECK(top != d.top);
    CHECK(has_edges(clone, {{top, left}, {top, right}, {left, bottom}, {right, bottom}}));

    Node node;
    CHECK_INVALID(hipGraphNodeFindInClone(nullptr, d.top, clone));
    CHECK_INVALID(hipGraphNodeFindInClone(&node, d.top, d.graph));
    CHECK_INVALID(hipGraphNodeFindInClone(&node, other.top, clone));
    CHECK_INVALID(hipGraphNodeFindInClone(&node, d.graph.empty(), clone));
}

CASE(clone_is_independent) {
    Pinned<unsigned> number;
    Graph graph;
    const Node first = graph.digit(number, 1);
    Graph clone = graph.clone();
    const Node twin = twin_of(first, clone);
    HIP(hipGraphKernelNodeSetParams(twin, KernelCall(append_digit, number, 2)));
    clone.digit(number, 3, {twin});
    CHECK_EQ(number_from(graph, number), 1);
    graph.destroy();
    CHECK_EQ(number_from(clone, number), 23);
}

CASE(executable_is_a_snapshot) {
    Pinned<unsigned> number;
    Graph graph;
    const Node first = graph.digit(number, 1);
    const Exec exec(graph);
    HIP(hipGraphKernelNodeSetParams(first, KernelCall(append_digit, number, 2)));
    graph.digit(number, 3, {first});
    CHECK_EQ(number_from(exec, number), 1);
    CHECK_EQ(number_from(graph, number), 23);
    graph.destroy();
    CHECK_EQ(number_from(exec, number), 1);
}

// The numbers are those of hipGraphInstantiateFlags, which HIP 5.2 declares only in part.
CASE(instantiation_flags, abi) {
    Pinned<unsigned> number;
    const Graph graph = digit_chain(number, {1, 2});
    hipGraphExec_t exec;
    for (unsigned flags : {0, 1, 2, 4, 8, 9, 16}) {
        const bool is_taken = flags <= 1 || (flags == 8 && kAbi >= 6);
        REQUIRE(hipGraphInstantiateWithFlags(&exec, graph, flags) == (is_taken ? hipSuccess : hipErrorInvalidValue));
        if (is_taken) {
            CHECK_EQ(number_from(Exec(exec), number), 12);
        }
    }
}

#if SINCE_HIP(6, 4)
CASE(instantiation_with_parameters, since_6_4) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = digit_chain(number, {1, 2});
    hipGraphExec_t made;
    for (unsigned long long flags : {0, 1, 2, 8}) {
        hipGraphInstantiateParams parameters = {nullptr, flags, hipGraphInstantiateError, stream};
        HIP(hipGraphInstantiateWithParams(&made, graph, &parameters));
        const Exec exec(made);
        CHECK_EQ(parameters.result_out, hipGraphInstantiateSuccess);
        unsigned long long reported = 99;
        HIP(hipGraphExecGetFlags(exec, &reported));
        CHECK_EQ(reported, flags);
        CHECK_INVALID(hipGraphExecGetFlags(exec, nullptr));
        CHECK_EQ(number_from(exec, number), 12);
    }
    hipGraphInstantiateParams unknown = {nullptr, 16, hipGraphInstantiateSuccess, nullptr};
    CHECK_INVALID(hipGraphInstantiateWithParams(&made, graph, &unknown));
    CHECK_EQ(unknown.result_out, hipGraphInstantiateError);
    CHECK_INVALID(hipGraphInstantiateWithParams(&made, graph, nullptr));
}
#endif

// No walk over a graph may recurse once for each node.
CASE(very_long_chain) {
    Pinned<unsigned> number;
    Graph graph;
    Node last = graph.digit(number, 1);
    for (unsigned i = 0; i < 50000; ++i) {
        last = graph.empty({last});
    }
    graph.digit(number, 2, {last});
    CHECK_EQ(number_from(graph.clone(), number), 12);
}

} // namespace graphs::structure
