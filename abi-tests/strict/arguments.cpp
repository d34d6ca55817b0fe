// Memory for kernel arguments, or for code, that is used again too soon.
#include <cstring>

#include "bare.h"
#include "runs.h"

namespace {

// Has the same block of arguments serve two launches, with `between` them.
void launch_twice(Gpu& gpu, Header second, const std::function<void()>& between) {
    unsigned* words = gpu.allocate(Memory::kCoherentHost);
    Arguments* arguments = gpu.arguments(words, words + 1);
    gpu.dispatch("add_one", arguments);
    between();
    *arguments = {words + 1, words + 2};
    gpu.dispatch("add_one", arguments, second);
    gpu.finish();
    CHECK_EQ(words[2], 2u);
}

} // namespace

CASE(reused_while_the_launch_waits, sample) {
    check_twins("kernarg-reuse", [](bool is_correct) {
        Gpu gpu;
        unsigned* words = gpu.allocate(Memory::kCoherentHost);
        Arguments* first = gpu.arguments(words, words + 1);
        Arguments* second = is_correct ? gpu.arguments(nullptr, nullptr) : first;
        const hsa_signal_t gate = gpu.hold([&] { gpu.dispatch("add_one", first); });
        *second = {words + 1, words + 2};
        gpu.dispatch("add_one", second);
        hsa_signal_store_screlease(gate, 0);
        gpu.finish();
        CHECK_EQ(words[2], 2u);
    });
}

CASE(reused_once_the_read_index_has_passed) {
    check_twins("kernarg-reuse", [](bool is_correct) {
        Gpu gpu;
        launch_twice(gpu, {}, [&] {
            gpu.outrun();
            if (is_correct) {
                gpu.finish();
            }
        });
    });
}

CASE(reused_without_an_acquire) {
    check_twins("stale-kernargs", [](bool is_correct) {
        Gpu gpu;
        launch_twice(gpu, {is_correct ? kSystem : kAgent, kSystem}, [&] { gpu.finish(); });
    });
}

CASE(next_block_in_a_line_that_is_cached) {
    check_twins("stale-kernargs", [](bool is_correct) {
        Gpu gpu;
        unsigned* words = gpu.allocate(Memory::kCoherentHost);
        Arguments* first = gpu.arguments(words, words + 1);
        gpu.dispatch("add_one", first);
        gpu.finish();
        Arguments* second = first + (is_correct ? 512 : 64) / sizeof *first;
        *second = {words + 1, words + 2};
        gpu.dispatch("add_one", second, {kAgent, kSystem});
        gpu.finish();
        CHECK_EQ(words[2], 2u);
    });
}

CASE(code_unloaded_once_the_read_index_has_passed) {
    const auto program = [](bool is_correct) {
        Gpu gpu;
        unsigned* words = gpu.allocate(Memory::kCoherentHost);
        gpu.dispatch("add_one", gpu.arguments(words, words + 1));
        is_correct ? gpu.finish() : gpu.outrun();
        gpu.unload_kernels();
        gpu.finish();
    };
    check_twins("code-reuse", program, {"HSA_DISABLE_FRAGMENT_ALLOCATOR=1"});
}

// The other queue's address is harmless in any other argument.
CASE(made_for_another_queue) {
    check_twins("hidden-queue", [](bool is_correct) {
        constexpr size_t kHiddenQueue = 200;
        Gpu gpu, other;
        other.finish();
        unsigned* word = gpu.allocate(Memory::kCoherentHost);
        Arguments* arguments = gpu.arguments(reinterpret_cast<unsigned*>(other.queue), word);
        const hsa_queue_t* named = is_correct ? gpu.queue : other.queue;
        std::memcpy(reinterpret_cast<char*>(arguments + 1) + kHiddenQueue, &named, sizeof named);
        gpu.dispatch("name_queue", arguments);
        gpu.finish();
        CHECK_EQ(*word, unsigned(reinterpret_cast<uintptr_t>(gpu.queue)));
    });
}
