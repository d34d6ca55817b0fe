// Random graphs whose nodes are added in no particular order. Each node checks that all of its
// ancestors have run.
#include <numeric>

#include "graphs.h"

namespace graphs::random_edges {

constexpr unsigned kNodes = 40, kLaunches = 2;

struct Visit {
    unsigned* runs; // of each node
    unsigned index;
    uint64_t ancestors; // those that count their runs

    // A node that is early adds too much.
    __host__ __device__ void operator()() const {
        unsigned step = 1;
        for (unsigned other = 0; other < kNodes; ++other) {
            step += (ancestors >> other & 1) && runs[other] != runs[index] + 1 ? 100 : 0;
        }
        runs[index] += step;
    }
};

__global__ void visit_on_device(Visit visit) { visit(); }

enum Kind { kEmpty, kHost, kChild, kDisabled, kKernel };

static Node add_node(Graph& graph, Kind kind, Visit& visit) {
    switch (kind) {
    case kEmpty: return graph.empty();
    case kHost: return graph.host({[](void* visit) { (*static_cast<Visit*>(visit))(); }, &visit});
    case kChild: {
        Graph child;
        child.empty();
        child.kernel(KernelCall(visit_on_device, visit), {child.kernel(KernelCall(do_nothing))});
        return graph.child(child);
    }
    default: return graph.kernel(KernelCall(visit_on_device, visit));
    }
}

static void check_random_graph(uint64_t seed, const std::vector<Kind>& palette) {
    Random random(seed);
    Pinned<unsigned> runs(kNodes);
    const auto kinds = tabulate(kNodes, [&](unsigned) { return palette[random.below(palette.size())]; });
    const auto counts = [&](unsigned i) { return kinds[i] != kEmpty && kinds[i] != kDisabled; };
    std::vector<Visit> visits = tabulate(kNodes, [&](unsigned i) { return Visit{runs, i, 0}; });
    std::vector<std::pair<unsigned, unsigned>> edges;
    for (unsigned to = 0; to < kNodes; ++to) {
        for (unsigned from = 0; from < to; ++from) {
            if (random.below(4 + seed % 16) == 0) {
                edges.emplace_back(from, to);
                visits[to].ancestors |= visits[from].ancestors | uint64_t(counts(from)) << from;
            }
        }
    }

    std::vector<unsigned> order(kNodes);
    std::iota(order.begin(), order.end(), 0);
    Graph graph;
    Nodes nodes(kNodes);
    for (unsigned i = 0; i < kNodes; ++i) {
        std::swap(order[i], order[i + random.below(kNodes - i)]);
        nodes[order[i]] = add_node(graph, kinds[order[i]], visits[order[i]]);
    }
    for (const auto& [from, to] : edges) {
        HIP(hipGraphAddDependencies(graph, &nodes[from], &nodes[to], 1));
    }

    const Stream stream;
    const Exec exec(graph);
#if SINCE_HIP(5, 7)
    for (unsigned i = 0; i < kNodes; ++i) {
        if (kinds[i] == kDisabled) {
            HIP(hipGraphNodeSetEnabled(exec, nodes[i], 0));
        }
    }
#endif
    for (unsigned launch = 0; launch < kLaunches; ++launch) {
        exec.launch(stream);
    }
    HIP(hipStreamSynchronize(stream));
    for (unsigned i = 0; i < kNodes; ++i) {
        if (runs[i] != kLaunches * counts(i)) {
            stop(__FILE__, __LINE__, format("seed %llu: node %u counted %u", (unsigned long long)seed, i, runs[i]));
        }
    }
}

static void check_random_graphs(const std::vector<Kind>& palette) {
    for (uint64_t seed = 1; seed <= 20; ++seed) {
        check_random_graph(seed, palette);
    }
}

CASE(kernels) { check_random_graphs({kKernel}); }
CASE(mixed_nodes) { check_random_graphs({kKernel, kKernel, kKernel, kEmpty, kHost, kChild}); }

#if SINCE_HIP(5, 7)
CASE(disabled_nodes, since_5_7) { check_random_graphs({kKernel, kKernel, kDisabled}); }
#endif

} // namespace graphs::random_edges
