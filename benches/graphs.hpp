// The lines of hip.hip that concern graphs.
#pragma once

#include <array>
#include <vector>

#include "../examples/support.hpp"
#include "harness.hpp"

namespace graphs {

// The work that `enqueue` puts in `stream`, captured and instantiated.
class Captured {
public:
    template <typename Enqueue>
    Captured(hipStream_t stream, Enqueue enqueue) {
        HIP_CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
        enqueue();
        HIP_CHECK(hipStreamEndCapture(stream, &graph_));
        HIP_CHECK(hipGraphInstantiate(&executable_, graph_, nullptr, nullptr, 0));
    }

    Captured(const Captured&) = delete;
    Captured& operator=(const Captured&) = delete;

    ~Captured() {
        HIP_CHECK(hipGraphExecDestroy(executable_));
        HIP_CHECK(hipGraphDestroy(graph_));
    }

    // An empty graph would replay very fast.
    void expect_nodes(size_t expected) const {
        if (const size_t count = nodes().size(); count != expected) {
            bench::fail(std::to_string(expected) + " kernels were captured as " +
                        std::to_string(count) + " nodes");
        }
    }

    void replay(hipStream_t stream) const { HIP_CHECK(hipGraphLaunch(executable_, stream)); }

    // Takes all parameters from the graph of `source`, which may be this.
    void update_from(const Captured& source) const {
        hipGraphNode_t culprit;
        hipGraphExecUpdateResult result;
        HIP_CHECK(hipGraphExecUpdate(executable_, source.graph_, &culprit, &result));
    }

    // An operation that gives a kernel in the middle another first argument each time.
    auto updater() const {
        const std::vector<hipGraphNode_t> all = nodes();
        const hipGraphNode_t node = all[all.size() / 2];
        hipKernelNodeParams parameters{};
        HIP_CHECK(hipGraphKernelNodeGetParams(node, &parameters));
        // Wide enough for each parameter of twelve_arguments.
        static uint64_t changing = 0, constant = 0;
        static std::array<void*, 12> arguments;
        arguments.fill(&constant);
        arguments[0] = &changing;
        parameters.kernelParams = arguments.data();
        parameters.extra = nullptr;
        return [this, node, parameters] {
            changing += sizeof(float);
            HIP_CHECK(hipGraphExecKernelNodeSetParams(executable_, node, &parameters));
        };
    }

private:
    std::vector<hipGraphNode_t> nodes() const {
        size_t count = 0;
        HIP_CHECK(hipGraphGetNodes(graph_, nullptr, &count));
        std::vector<hipGraphNode_t> all(count);
        HIP_CHECK(hipGraphGetNodes(graph_, all.data(), &count));
        return all;
    }

    hipGraph_t graph_ = nullptr;
    hipGraphExec_t executable_ = nullptr;
};

// One kernel, then parallel branches on streams of their own, then one more kernel.
class ForkAndJoin {
    static constexpr int kBranches = 4, kBranchLength = 2;
    static_assert(1 + kBranches * kBranchLength + 1 == bench::kForkAndJoinKernels);

public:
    ForkAndJoin() {
        HIP_CHECK(hipEventCreateWithFlags(&fork_, hipEventDisableTiming));
        for (Branch& branch : branches_) {
            HIP_CHECK(hipStreamCreateWithFlags(&branch.stream, hipStreamNonBlocking));
            HIP_CHECK(hipEventCreateWithFlags(&branch.done, hipEventDisableTiming));
        }
    }

    template <typename Launch>
    void enqueue(hipStream_t trunk, Launch launch) const {
        launch(trunk);
        HIP_CHECK(hipEventRecord(fork_, trunk));
        for (const Branch& branch : branches_) {
            HIP_CHECK(hipStreamWaitEvent(branch.stream, fork_, 0));
            for (int i = 0; i < kBranchLength; ++i) {
                launch(branch.stream);
            }
            HIP_CHECK(hipEventRecord(branch.done, branch.stream));
            HIP_CHECK(hipStreamWaitEvent(trunk, branch.done, 0));
        }
        launch(trunk);
    }

private:
    struct Branch {
        hipStream_t stream;
        hipEvent_t done;
    };
    hipEvent_t fork_ = nullptr;
    std::array<Branch, kBranches> branches_{};
};

// `launch` enqueues one kernel on the stream that it is given.
template <typename Launch>
void measure(hipStream_t stream, Launch launch, const bench::Action& synchronise) {
    const auto chain = [&](int kernels) {
        return [&, kernels] {
            for (int i = 0; i < kernels; ++i) {
                launch(stream);
            }
        };
    };
    const auto time = [&](const std::string& name, int kernels, auto operation) {
        bench::enqueue_time(name, bench::repeat(operation), synchronise, kernels + bench::kExtraPackets);
    };
    const auto replay_time = [&](const std::string& shape, int kernels, auto enqueue) {
        const std::string name = bench::replay_line(shape, kernels);
        if (bench::is_selected(name)) {
            const Captured graph(stream, enqueue);
            graph.expect_nodes(kernels);
            time(name, kernels, [&] { graph.replay(stream); });
        }
    };

    time("no graph, 10 launches", 10, chain(10));
    for (const int kernels : bench::kChains) {
        replay_time("chain", kernels, chain(kernels));
    }
    const ForkAndJoin fork_and_join;
    replay_time("fork and join", bench::kForkAndJoinKernels,
                [&] { fork_and_join.enqueue(stream, launch); });
    for (const int kernels : {10, 1000}) {
        time("graph capture + instantiate, chain of " + std::to_string(kernels), kernels,
             [&] { const Captured graph(stream, chain(kernels)); });
    }

    const Captured graph(stream, chain(100));
    const auto update = graph.updater();
    bench::call_time("graph update, one node of 100", 200'000, bench::repeat(update));
    // Shows what a runtime puts off until the replay, and what it costs to update a graph in flight.
    time("graph update + replay, chain of 100", 100, [&] {
        update();
        graph.replay(stream);
    });
}

}  // namespace graphs
