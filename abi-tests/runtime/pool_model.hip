// Seeded programs against pools: is their memory ever handed out too early, and how much do they reserve?
#include <array>
#include <cmath>
#include <cstdio>
#include <map>

#include "pools.h"

namespace pools::model {

inline size_t log_uniform(Random& random, size_t least, size_t most) {
    return size_t(std::exp(random.between(std::log(least), std::log(most)))) / 4 * 4;
}

__global__ void dawdle(unsigned rounds) {
    for (unsigned i = 0; i < rounds; ++i) {
        __builtin_amdgcn_s_sleep(8);
    }
}

__global__ void report_progress(unsigned* progress, unsigned tick) {
    __atomic_store_n(progress, tick, __ATOMIC_RELEASE);
}

constexpr unsigned kStreams = 4, kEvents = 3;

// For each stream, how many of its uses of memory come before some point.
struct Clock : std::array<unsigned, kStreams> {
    void include(const Clock& other) {
        std::transform(begin(), end(), other.begin(), begin(), [](unsigned a, unsigned b) { return std::max(a, b); });
    }
};

// Allocates, uses and frees on several streams, as a correct program may. Kernels notice a block
// that changes under them, and vector clocks notice an address that comes back too early.
class Program {
  public:
    // A pool that cannot grow adds waits of its own, which the clocks do not see.
    Program(uint64_t seed, const hipMemPoolProps& wanted, bool can_grow)
        : random_(seed), pool_(wanted), can_grow_(can_grow) {}

    void run(unsigned steps) {
        for (unsigned i = 0; i < steps && !has_failed(); ++i) {
            step();
        }
        while (!live_.empty()) {
            free(any_stream());
        }
        stamps_.check(expectations_);
        CHECK_EQ(pool_.used(), 0);
        HIP(hipMemPoolTrimTo(pool_, 0));
        CHECK_EQ(pool_.reserved(), 0);
        // A pool that never reuses anything would be safe too.
        CHECK(has_failed() || reuses_ > steps / 20);
    }

  private:
    struct Block {
        unsigned* memory;
        size_t bytes;
        unsigned stamp;
        unsigned stream; // of the last use, which comes after all the others
        Clock uses;
    };

    unsigned any_stream() { return random_.below(kStreams); }

    void step() {
        const unsigned stream = any_stream(), event = random_.below(kEvents), choice = random_.below(100);
        if (choice < 62) {
            random_.below(kMostLive) >= live_.size() ? allocate(stream) : free(stream);
        } else if (choice < 72 && !live_.empty()) {
            verify(live_[random_.below(live_.size())], stream);
        } else if (choice < 82) {
            HIP(hipEventRecord(events_[event], streams_[stream]));
            recorded_[event] = clocks_[stream];
        } else if (choice < 92) {
            HIP(hipStreamWaitEvent(streams_[stream], events_[event], 0));
            clocks_[stream].include(recorded_[event]);
        } else {
            disturb(stream, event);
        }
    }

    void disturb(unsigned stream, unsigned event) {
        switch (random_.below(8)) {
        case 0: return HIP(hipStreamSynchronize(streams_[stream]));
        case 1: return HIP(hipEventSynchronize(events_[event]));
        case 2: return HIP(hipMemPoolTrimTo(pool_, random_.below(8 * MiB)));
        case 3: return pool_.keep(random_.below(2) ? kKeepAll : 0);
        case 4: return pool_.set(kFollowEvents, random_.below(4) > 0);
        case 5: return pool_.set(kOpportunistic, random_.below(4) > 0);
        default: (void)hipStreamQuery(streams_[stream]);
        }
    }

    void allocate(unsigned stream) {
        const size_t bytes = random_.below(4) ? log_uniform(random_, 16, MiB) : log_uniform(random_, MiB, 5 * MiB);
        void* memory = nullptr;
        const hipError_t code = hipMallocFromPoolAsync(&memory, bytes, pool_, streams_[stream]);
        if (code == hipErrorOutOfMemory && !can_grow_) {
            return;
        }
        HIP(code);
        Block block = {static_cast<unsigned*>(memory), bytes, ++last_stamp_, stream, {}};
        check_address(block);
        stamps_.write(streams_[stream], block.memory, bytes, block.stamp);
        note_use(block);
        live_.push_back(block);
    }

    void check_address(const Block& block) {
        const auto overlaps = [&](const Block& other) {
            return overlap(block.memory, block.bytes, other.memory, other.bytes);
        };
        CHECK(std::none_of(live_.begin(), live_.end(), overlaps));
        reuses_ += std::any_of(freed_.begin(), freed_.end(), overlaps);
        Clock over = clocks_[block.stream], finished = {};
        for (unsigned stream = 0; stream < kStreams; ++stream) {
            finished[stream] = __atomic_load_n(&progress_[stream], __ATOMIC_ACQUIRE);
        }
        over.include(finished);
        for (const Block& old : freed_) {
            if (can_grow_ && overlaps(old) && !std::equal(old.uses.begin(), old.uses.end(), over.begin(), std::less_equal())) {
                fail(__FILE__, __LINE__,
                     format("block %u on stream %u overlaps block %u, which stream %u may still use", block.stamp,
                            block.stream, old.stamp, old.stream));
            }
        }
    }

    void note_use(Block& block) {
        const unsigned stream = block.stream;
        block.uses[stream] = ++clocks_[stream][stream];
        report_progress<<<1, 1, 0, streams_[stream]>>>(&progress_[stream], block.uses[stream]);
    }

    void verify(Block& block, unsigned stream) {
        if (block.stream != stream) {
            order_streams(streams_[block.stream], streams_[stream], handover_);
            clocks_[stream].include(clocks_[block.stream]);
            block.stream = stream;
        }
        dawdle<<<1, 1, 0, streams_[stream]>>>(random_.below(4) ? 1 : 200);
        stamps_.expect(streams_[stream], block.memory, block.bytes, block.stamp);
        ++expectations_;
        note_use(block);
    }

    void free(unsigned other_stream) {
        std::swap(live_[random_.below(live_.size())], live_.back());
        Block& block = live_.back();
        verify(block, random_.below(4) ? block.stream : other_stream);
        HIP(hipFreeAsync(block.memory, streams_[block.stream]));
        freed_.push_back(block);
        live_.pop_back();
    }

    static constexpr size_t kMostLive = 24;

    Random random_;
    const Pool pool_;
    const bool can_grow_;
    const Stamps stamps_{2 * KiB};
    const Pinned<unsigned> progress_{kStreams};
    const Stream streams_[kStreams] = {Stream(hipStreamNonBlocking), Stream(hipStreamNonBlocking), Stream(), Stream()};
    const Event events_[kEvents] = {Event(), Event(hipEventDisableTiming), Event()};
    const Event handover_{hipEventDisableTiming};
    Clock clocks_[kStreams] = {}, recorded_[kEvents] = {};
    std::vector<Block> live_, freed_;
    unsigned last_stamp_ = 0, expectations_ = 0, reuses_ = 0;
};

inline void run_programs(const hipMemPoolProps& wanted, bool can_grow) {
    const int first = setting_or("TEST_SEED", 1);
    for (int seed = first; seed < first + setting_or("TEST_SEEDS", 2) && !has_failed(); ++seed) {
        std::printf("seed %d\n", seed);
        Program(seed, wanted, can_grow).run(500);
    }
}

CASE(memory_in_use_is_never_handed_out) {
    both_ways([] { run_programs(properties(), true); });
}

#if SINCE_HIP(6, 4)
CASE(nor_by_a_pool_that_cannot_grow, since_6_4) {
    both_ways([] { run_programs(at_most(20 * MiB), false); });
}
#endif

// The allocations of a framework that trains a network, whose batches differ in length. A step is
// one allocation or one free.
class Training {
  public:
    explicit Training(uint64_t seed) : random_(seed) {
        for (Layer& layer : layers_) {
            for (size_t* bytes : {&layer.weights, &layer.output, &layer.saved[0], &layer.saved[1], &layer.workspace}) {
                *bytes = log_uniform(random_, kLeast, kMost);
            }
            allocate(layer.weights);
        }
    }

    // Returns the most that was reserved, as a multiple of the most that was in use.
    double run(unsigned steps) {
        for (bool is_first = true; steps_ < steps; is_first = false) {
            length_ = random_.between(0.25, 1);
            forward();
            backward();
            optimise(is_first);
            HIP(hipStreamSynchronize(stream_));
        }
        CHECK(pool_.used_high() >= peak_ && pool_.used_high() <= peak_ * 1.01);
        std::printf("%u steps: %zu MiB in use, %zu MiB reserved\n", steps_, peak_ / MiB, size_t(pool_.reserved_high() / MiB));
        while (!sizes_.empty()) {
            free(sizes_.begin()->first);
        }
        HIP(hipStreamSynchronize(stream_));
        return double(pool_.reserved_high()) / peak_;
    }

  private:
    static constexpr size_t kLeast = 512, kMost = 256 * MiB;

    struct Layer {
        size_t weights, output, saved[2], workspace; // all but the weights at the greatest length
        std::vector<void*> activations;
        void* gradient;
    };

    size_t at_this_length(size_t bytes) const { return std::max(size_t(bytes * length_) / kLeast * kLeast, kLeast); }

    void forward() {
        for (Layer& layer : layers_) {
            void* workspace = allocate(at_this_length(layer.workspace));
            for (size_t bytes : {layer.saved[0], layer.saved[1], layer.output}) {
                layer.activations.push_back(allocate(at_this_length(bytes)));
            }
            free(workspace);
        }
    }

    void backward() {
        void* incoming = allocate(kLeast);
        for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
            void* outgoing = allocate(at_this_length(layer->output));
            void* temporary = allocate(log_uniform(random_, kLeast, kMost));
            layer->gradient = allocate(layer->weights);
            free(temporary);
            free(std::exchange(incoming, outgoing));
            for (; !layer->activations.empty(); layer->activations.pop_back()) {
                free(layer->activations.back());
            }
        }
        free(incoming);
    }

    // The optimiser's state appears in the first iteration, among the gradients, and stays.
    void optimise(bool is_first) {
        for (Layer& layer : layers_) {
            if (is_first) {
                allocate(layer.weights);
            }
            free(allocate(layer.weights));
        }
        for (Layer& layer : layers_) {
            free(layer.gradient);
        }
    }

    void* allocate(size_t bytes) {
        void* memory = pool_.allocate(bytes, stream_);
        sizes_[memory] = bytes;
        peak_ = std::max(peak_, in_use_ += bytes);
        ++steps_;
        return memory;
    }

    void free(void* memory) {
        HIP(hipFreeAsync(memory, stream_));
        in_use_ -= sizes_.extract(memory).mapped();
        ++steps_;
    }

    Random random_;
    const Pool pool_;
    const Stream stream_;
    std::vector<Layer> layers_{32};
    std::map<void*, size_t> sizes_;
    double length_ = 1;
    size_t in_use_ = 0, peak_ = 0;
    unsigned steps_ = 0;
};

// Strict mode would fill all these gigabytes, which nothing here touches.
inline void check_training(const char* memory, double most) {
    if (!is_child()) {
        const Child child = run_afresh({"ROSEHIP_STRICT", "ROSEHIP_VRAM=64G", format("ROSEHIP_POOL_MEMORY=%s", memory)});
        std::fputs(child.output.c_str(), stdout);
        return CHECK_EXIT((Child{child.status, "", child.errors}), 0);
    }
    const int first = setting_or("TEST_SEED", 1);
    for (int seed = first; seed < first + setting_or("TEST_SEEDS", 3) && !has_failed(); ++seed) {
        const double ratio = Training(seed).run(10'000);
        std::printf("seed %d, %s: reserved / in use = %.3f\n", seed, memory, ratio);
        CHECK(ratio >= 1 && ratio <= most);
    }
}

CASE(training_reserves_little_more_than_it_uses) { check_training("blocks", 1.3); }

CASE(training_in_virtual_memory_reserves_less, since_6_4) { check_training("virtual", 1.1); }

} // namespace pools::model
