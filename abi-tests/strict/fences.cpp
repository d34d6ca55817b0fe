// Missing fences. Each mistake gives the right result on the software GPU unless it is strict.
#include "bare.h"
#include "runs.h"

namespace {

const std::vector<std::string> kTwoGpus = {"ROSEHIP_GPU=gfx90a,gfx90a"};

hsa_fence_scope_t system_if(bool is_correct) { return is_correct ? kSystem : kAgent; }

void copy_and_wait(const Gpu& gpu, unsigned* to, const unsigned* from) {
    const hsa_signal_t done = new_signal();
    gpu.copy(to, from, done);
    wait_for(done);
}

// A kernel reads a word of `kind` of memory, `write` sets that to 41, and a kernel reads it again.
void read_around(Gpu& gpu, Memory kind, hsa_fence_scope_t acquire, const std::function<void(unsigned*)>& write) {
    unsigned *word = gpu.allocate(kind), *result = gpu.allocate(Memory::kCoherentHost);
    gpu.add_one(word, result);
    write(word);
    gpu.add_one(word, result, {acquire, kSystem});
    CHECK_EQ(*result, 42u);
}

unsigned* host_word(const Gpu& gpu, unsigned value) { return new (gpu.allocate(Memory::kCoherentHost)) unsigned(value); }

} // namespace

CASE(no_acquire_after_a_copy) {
    check_twins("stale-read", [](bool is_correct) {
        Gpu gpu;
        read_around(gpu, Memory::kDevice, system_if(is_correct),
                    [&](unsigned* word) { copy_and_wait(gpu, word, host_word(gpu, 41)); });
    });
}

CASE(no_acquire_after_a_peer) {
    const auto program = [](bool is_correct) {
        Gpu gpu, peer(1);
        read_around(gpu, Memory::kDevice, system_if(is_correct),
                    [&](unsigned* word) { peer.add_one(host_word(peer, 40), word); });
    };
    check_twins("stale-read", program, kTwoGpus);
}

CASE(no_acquire_after_the_host) {
    check_twins("stale-read", [](bool is_correct) {
        Gpu gpu;
        read_around(gpu, Memory::kCoarseHost, system_if(is_correct), [](unsigned* word) { *word = 41; });
    });
}

CASE(coherent_memory_needs_no_acquire) {
    check_twins("stale-read", [](bool is_correct) {
        Gpu gpu;
        read_around(gpu, is_correct ? Memory::kCoherentHost : Memory::kCoarseHost, kAgent,
                    [](unsigned* word) { *word = 41; });
    });
}

CASE(the_whole_line_is_cached) {
    check_twins("stale-read", [](bool is_correct) {
        Gpu gpu;
        unsigned *first = gpu.allocate(Memory::kDevice), *result = host_word(gpu, 0);
        unsigned* other = first + (is_correct ? 32 : 31);
        gpu.add_one(first, result);
        copy_and_wait(gpu, other, host_word(gpu, 41));
        gpu.add_one(other, result, {kAgent, kSystem});
        CHECK_EQ(*result, 42u);
    });
}

CASE(no_release_before_a_copy, sample) {
    check_twins("write-back", [](bool is_correct) {
        Gpu gpu;
        unsigned *word = gpu.allocate(Memory::kDevice), *result = host_word(gpu, 0);
        copy_and_wait(gpu, result, word); // ROCr sets the engine up at its first use.
        gpu.add_one(host_word(gpu, 41), word, {kSystem, system_if(is_correct)});
        copy_and_wait(gpu, result, word);
        CHECK_EQ(*result, 42u);
    });
}

CASE(no_release_before_a_peer) {
    const auto program = [](bool is_correct) {
        Gpu gpu, peer(1);
        unsigned *word = gpu.allocate(Memory::kDevice), *result = host_word(gpu, 0);
        gpu.add_one(host_word(gpu, 40), word, {kSystem, system_if(is_correct)});
        peer.add_one(word, result);
        CHECK_EQ(*result, 42u);
    };
    check_twins("write-back", program, kTwoGpus);
}

CASE(no_release_before_the_host_writes) {
    check_twins("write-back", [](bool is_correct) {
        Gpu gpu;
        unsigned *word = gpu.allocate(Memory::kCoarseHost), *result = host_word(gpu, 0);
        gpu.add_one(result, word, {kSystem, system_if(is_correct)});
        *word = 41;
        gpu.add_one(word, result);
        CHECK_EQ(*result, 42u);
    });
}

CASE(the_host_reads_wrong_bytes_until_a_release) {
    in_strict_child([] {
        Gpu gpu;
        unsigned* word = gpu.allocate(Memory::kCoarseHost);
        gpu.add_one(host_word(gpu, 40), word, {kSystem, kAgent});
        CHECK(*word != 41u);
        gpu.add_one(word, word, {kAgent, kAgent});
        gpu.barrier({}, {}, {kNone, kSystem});
        gpu.finish();
        CHECK_EQ(*word, 42u);
    });
}

CASE(dispatch_without_an_acquire) {
    check_twins("acquire-scope", [](bool is_correct) {
        Gpu gpu;
        unsigned* word = host_word(gpu, 41);
        gpu.add_one(word, word, {is_correct ? kAgent : kNone, kSystem});
        CHECK_EQ(*word, 42u);
    });
}
