// The lines of hip.hip that concern graphs.
#pragma once

#include <array>

#include "../examples/support.hpp"
#include "harness.hpp"

namespace graphs {

// A replay may write a few packets besides its kernels.
constexpr int kExtraPackets = 3;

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
        size_t count = 0;
        HIP_CHECK(hipGraphGetNodes(graph_, nullptr, &count));
        if (count != expected) {
            bench::fail(std::to_string(expected) + " kernels were captured as " +
                        std::to_string(count) + " nodes");
        }
    }

    void replay(hipStream_t stream) const { HIP_CHECK(hipGraphLaunch(executable_, stream)); }

private:
    hipGraph_t graph_ = nullptr;
    hipGraphExec_t executable_ = nullptr;
};

// One kernel, then parallel branches on streams of their own, then one more kernel.
class ForkAndJoin {
    static constexpr int kBranches = 4, kBranchLength = 2;

public:
    static constexpr int kKernels = 1 + kBranches * kBranchLength + 1;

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
        bench::enqueue_time(name, bench::repeat(operation), synchronise, kernels + kExtraPackets);
    };
    const auto replay_time = [&](const std::string& shape, int kernels, auto enqueue) {
        const std::string name = "graph replay, " + shape + " of " + std::to_string(kernels);
        if (bench::is_selected(name)) {
            const Captured graph(stream, enqueue);
            graph.expect_nodes(kernels);
            time(name, kernels, [&] { graph.replay(stream); });
        }
    };

    time("no graph, 10 launches", 10, chain(10));
    for (const int kernels : {1, 10, 100, 1000}) {
        replay_time("chain", kernels, chain(kernels));
    }
    const ForkAndJoin fork_and_join;
    replay_time("fork and join", ForkAndJoin::kKernels,
                [&] { fork_and_join.enqueue(stream, launch); });
    time("graph capture + instantiate, chain of 1000", 1000,
         [&] { const Captured graph(stream, chain(1000)); });
}

}  // namespace graphs
