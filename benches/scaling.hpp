// The lines of hip.hip that repeat a call among few objects and among many. Their names end in
// "with N objects", by which the table pairs them.
#pragma once

#include <string>
#include <vector>

#include "../examples/support.hpp"
#include "graphs.hpp"
#include "harness.hpp"
#include "pointers.hpp"
#include "streams.hpp"

namespace scaling {

using bench::repeat;

// Names the lines of one size, and tells whether it is worth making the objects.
class Lines {
public:
    Lines(int count, const char* objects) : suffix_(", with " + std::to_string(count) + " " + objects) {}

    void add(const std::string& call, std::function<void(const std::string&)> measure) {
        if (bench::is_selected(call + suffix_)) {
            selected_.push_back([name = call + suffix_, measure] { measure(name); });
        }
    }

    bool empty() const { return selected_.empty(); }

    void measure() const {
        for (const bench::Action& line : selected_) {
            line();
        }
    }

private:
    std::string suffix_;
    std::vector<bench::Action> selected_;
};

inline void synchronise() {
    HIP_CHECK(hipGetLastError());
    HIP_CHECK(hipDeviceSynchronize());
}

inline void time_allocation(const std::string& name) {
    bench::call_time(name, 10'000, pointers::allocate_and_free(pointers::kBytes));
}

inline void among_allocations(int count, hipStream_t stream) {
    constexpr size_t kInUse = 100;
    std::vector<char*> blocks;
    Lines lines(count, "allocations");
    lines.add("hipMalloc + hipFree", time_allocation);
    lines.add("hipPointerGetAttributes of 100", [&](auto& name) { pointers::time_attributes(name, blocks, kInUse); });
    lines.add("hipPointerGetAttributes of all", [&](auto& name) { pointers::time_attributes(name, blocks, count); });
    lines.add("hipMemcpyAsync between 100", [&](auto& name) {
        size_t turn = 0;
        const auto copy = [&] {
            char *to = blocks[turn++ % kInUse], *from = blocks[turn % kInUse];
            HIP_CHECK(hipMemcpyAsync(to, from, pointers::kBytes, hipMemcpyDefault, stream));
        };
        bench::enqueue_time(name, repeat(copy), synchronise);
    });
    if (!lines.empty()) {
        blocks = pointers::allocate_shuffled(count);
        lines.measure();
        pointers::free_all(blocks);
    }
}

template <typename Launch>
void among_streams(int count, Launch launch) {
    std::vector<streams::Owned> all;
    size_t turn = 0;
    Lines lines(count, "streams");
    const auto add_enqueue = [&](const char* call, auto operation) {
        lines.add(call, [operation](auto& name) { bench::enqueue_time(name, repeat(operation), synchronise); });
    };
    add_enqueue("launch on one", [&] { launch(all.back()); });
    add_enqueue("launch on each in turn", [&] { launch(all[turn++ % all.size()]); });
    add_enqueue("launch on the null stream", [&] { launch(nullptr); });
    lines.add("hipDeviceSynchronize, idle", [](auto& name) { bench::call_time(name, 10'000, repeat(synchronise)); });
    lines.add("hipMalloc + hipFree", time_allocation);
    lines.add("hipStreamCreate + Destroy",
              [](auto& name) { bench::call_time(name, 2'000, repeat([] { const streams::Owned unused; })); });
    lines.add("hipStreamDestroy + Create + launch, each in turn", [&](auto& name) {
        const auto renew = [&] {
            streams::Owned& oldest = all[turn++ % all.size()];
            oldest.renew();
            launch(oldest);
        };
        bench::enqueue_time(name, repeat(renew), synchronise);
    });
    if (!lines.empty()) {
        all = std::vector<streams::Owned>(count);
        // Once round the rings of all hardware queues, whose pages fault when they are first written.
        repeat([&] { launch(all[turn++ % all.size()]); })(4 * 32'768);
        synchronise();
        lines.measure();
    }
}

template <typename Launch>
void among_nodes(int count, hipStream_t stream, Launch launch) {
    const auto chain = [&] { repeat([&] { launch(stream); })(count); };
    Lines lines(count, "nodes");
    lines.add("graph capture + instantiate, per node", [&](auto& name) {
        bench::enqueue_time(name, repeat([&] { const graphs::Captured graph(stream, chain); }), synchronise, count);
    });
    lines.add("graph replay, per node", [&](auto& name) {
        const graphs::Captured graph(stream, chain);
        bench::enqueue_time(name, repeat([&] { graph.replay(stream); }), synchronise, count);
    });
    lines.add("graph update from another, per node", [&](auto& name) {
        const graphs::Captured both[] = {{stream, chain}, {stream, chain}};
        size_t turn = 0;
        bench::call_time(name, 1'000'000 / count, repeat([&] { both[0].update_from(both[++turn % 2]); }));
    });
    lines.add("graph update of one node", [&](auto& name) {
        const graphs::Captured graph(stream, chain);
        bench::call_time(name, 10'000, repeat(graph.updater()));
    });
    lines.measure();
}

// `launch` enqueues one kernel on the stream that it is given.
template <typename Launch>
void measure(hipStream_t stream, Launch launch) {
    // First, since memory that the other lines free could hide a leak.
    if (bench::round() == 1) {
        bench::memory_growth("ten million launches", 10'000'000, repeat([&] { launch(stream); }));
        synchronise();
    }
    for (const int count : {1, 1'000}) {
        among_streams(count, launch);
    }
    for (const int count : {100, 100'000}) {
        among_allocations(count, stream);
    }
    for (const int count : {100, 100'000}) {
        among_nodes(count, stream, launch);
    }
}

}  // namespace scaling
