// Random programs of streams, events, copies, kernels and host functions against a sequential model.
// A program waits only where two steps would otherwise race, so any order that the runtime loses shows.
#include <array>

#include "graphs.h"

namespace graphs::model {

constexpr unsigned kStreams = 6, kEvents = 4, kSteps = 80;
// The first streams are blocking ones, and the first buffers are pinned; the rest are on the device.
constexpr unsigned kBlockingStreams = 3, kPinnedBuffers = 4, kBuffers = 10, kWords = 16;

struct Step {
    enum Kind { kKernel, kHost, kCopy, kFill, kRecord, kWait, kSynchronizeStream, kSynchronizeEvent } kind;
    unsigned stream;
    unsigned event = 0, to = 0, from = 0, words = 0, value = 0;
};
using Program = std::vector<Step>;

enum Style {
    kAnyWaits,       // any stream may wait for any other
    kWaitsViaOrigin, // a stream waits only for stream 0, or stream 0 for it
    kDirectOnly,     // as kAnyWaits, but the host also waits, and stream 0 is the null stream
};

// What kernels and host functions compute. It depends on the order of any two that share a buffer.
__host__ __device__ inline void combine(unsigned* to, const unsigned* from, unsigned value) {
    for (unsigned i = 0; i < kWords; ++i) {
        to[i] = mixed(to[i], from[(i + 1) % kWords] + value);
    }
}

// Some steps are slow, so that what should wait for them has the time not to.
__host__ __device__ inline bool is_slow(unsigned value) { return value % 4 == 0; }

__global__ void combine_on_device(unsigned* to, const unsigned* from, unsigned value) {
    for (unsigned i = 0; is_slow(value) && i < 20; ++i) {
        __builtin_amdgcn_s_sleep(64);
    }
    combine(to, from, value);
}

// Generates a program. Vector clocks tell which earlier steps each stream is known to follow.
class Generator {
  public:
    Generator(uint64_t seed, Style style) : random_(seed), style_(style) {}

    Program generate() {
        while (program_.size() < kSteps) {
            const unsigned stream = below(kStreams), choice = below(style_ == kDirectOnly ? 21 : 20);
            if (choice < 17) {
                add_work(choice < 8 ? Step::kKernel : choice < 10 ? Step::kHost : choice < 15 ? Step::kCopy : Step::kFill, stream);
            } else if (choice < 19) {
                add_record(stream, below(kEvents));
            } else if (choice < 20) {
                add_wait(stream, below(kEvents));
            } else {
                add_synchronize(stream, below(kEvents));
            }
        }
        return program_;
    }

  private:
    using Clock = std::array<unsigned, kStreams>;

    unsigned below(unsigned limit) { return random_.below(limit); }

    static void merge(Clock& into, const Clock& other) {
        for (unsigned i = 0; i < kStreams; ++i) {
            into[i] = std::max(into[i], other[i]);
        }
    }

    // Applies the order between the null stream and blocking streams to a step that begins.
    void follow_null_stream(unsigned stream) {
        for (unsigned other = 0; style_ == kDirectOnly && stream < kBlockingStreams && other < kBlockingStreams; ++other) {
            if (stream == 0 || other == 0) {
                merge(streams_[stream], worked_[other]);
            }
        }
    }

    void add_record(unsigned stream, unsigned event) {
        events_[event] = streams_[stream];
        recorded_on_[event] = stream;
        program_.push_back({Step::kRecord, stream, event});
    }

    void add_wait(unsigned stream, unsigned event) {
        if (style_ == kWaitsViaOrigin && stream != 0 && recorded_on_[event] != 0) {
            add_wait(0, event);
            add_record(0, event);
        }
        merge(streams_[stream], events_[event]);
        program_.push_back({Step::kWait, stream, event});
    }

    void add_synchronize(unsigned stream, unsigned event) {
        const bool on_event = below(2);
        const Clock done = on_event ? events_[event] : streams_[stream];
        for (Clock& clock : streams_) {
            merge(clock, done);
        }
        program_.push_back({on_event ? Step::kSynchronizeEvent : Step::kSynchronizeStream, stream, event});
    }

    // Makes the stream follow the steps of `needed`, by an event that is recorded already if there is one.
    void order_after(unsigned stream, const Clock& needed) {
        for (unsigned other = 0; other < kStreams; ++other) {
            if (streams_[stream][other] >= needed[other]) {
                continue;
            }
            const auto covers = [&](const Clock& clock) { return clock[other] >= needed[other]; };
            unsigned event = std::find_if(events_, events_ + kEvents, covers) - events_;
            if (event == kEvents) {
                add_record(other, event = below(kEvents));
            }
            add_wait(stream, event);
        }
    }

    void add_work(Step::Kind kind, unsigned stream) {
        const unsigned buffers = kind == Step::kHost ? kPinnedBuffers : kBuffers;
        const unsigned to = below(buffers), from = (to + 1 + below(buffers - 1)) % buffers;
        follow_null_stream(stream);
        order_after(stream, used_[to]);
        if (kind != Step::kFill) {
            order_after(stream, written_[from]);
        }
        const unsigned time = ++streams_[stream][stream];
        worked_[stream] = streams_[stream];
        written_[to][stream] = used_[to][stream] = time;
        if (kind != Step::kFill) {
            used_[from][stream] = time;
        }
        program_.push_back({kind, stream, 0, to, from, 1 + below(kWords / 2), unsigned(random_.next())});
    }

    Random random_;
    Style style_;
    Program program_;
    unsigned recorded_on_[kEvents] = {};
    Clock streams_[kStreams] = {}, worked_[kStreams] = {}, events_[kEvents] = {};
    Clock written_[kBuffers] = {}, used_[kBuffers] = {};
};

// The real buffers, streams and events of a program, and the model of its buffers.
class Machine {
  public:
    Machine(uint64_t seed, Style style) : seed_(seed), style_(style), program_(Generator(seed, style).generate()) {
        std::copy_n(model_.begin(), kPinnedWords, pinned_.get());
    }

    hipStream_t stream(unsigned index) const { return style_ == kDirectOnly && index == 0 ? nullptr : hipStream_t(streams_[index]); }

    // Makes the program's calls. The salt changes every constant, and nothing else.
    void enqueue(unsigned salt) {
        for (const Step& step : program_) {
            enqueue(step, step.value + salt);
        }
    }

    Graph capture_program(unsigned salt) {
        const Event link;
        return capture(stream(0), [&] {
            for (unsigned i = 1; i < kStreams; ++i) {
                order_streams(stream(0), stream(i), link);
            }
            for (const Event& event : events_) {
                HIP(hipEventRecord(event, stream(0)));
            }
            enqueue(salt);
            for (unsigned i = 1; i < kStreams; ++i) {
                order_streams(stream(i), stream(0), link);
            }
        });
    }

    void run_model(unsigned salt) {
        for (const Step& step : program_) {
            unsigned *to = &model_[step.to * kWords], *from = &model_[step.from * kWords];
            if (step.kind == Step::kCopy) {
                std::copy_n(from, step.words, to + kWords / 2);
            } else if (step.kind == Step::kFill) {
                std::fill_n(to, step.words, step.value + salt);
            } else if (step.kind == Step::kKernel || step.kind == Step::kHost) {
                combine(to, from, step.value + salt);
            }
        }
    }

    // Ends the test if any buffer differs from its model.
    void verify(const char* stage) const {
        std::vector<unsigned> actual = device_.read();
        std::copy_n(pinned_.get(), kPinnedWords, actual.begin());
        const size_t at = std::mismatch(actual.begin(), actual.end(), model_.begin()).first - actual.begin();
        if (at != actual.size()) {
            stop(__FILE__, __LINE__,
                 format("seed %llu, %s: buffer %zu differs from the model of:\n", (unsigned long long)seed_, stage, at / kWords) +
                     listing());
        }
    }

  private:
    static constexpr unsigned kPinnedWords = kPinnedBuffers * kWords;

    struct HostStep {
        static void run(void* data) {
            const auto& step = *static_cast<HostStep*>(data);
            if (is_slow(step.value)) {
                std::this_thread::sleep_for(std::chrono::microseconds(500));
            }
            combine(step.to, step.from, step.value);
        }

        unsigned *to, *from, value;
        hipHostNodeParams call = {run, this};
    };

    unsigned* buffer(unsigned index) const { return (index < kPinnedBuffers ? pinned_.get() : device_.get()) + index * kWords; }

    void enqueue(const Step& step, unsigned value) {
        const hipStream_t on = stream(step.stream);
        unsigned *to = buffer(step.to), *from = buffer(step.from);
        switch (step.kind) {
        case Step::kKernel: return combine_on_device<<<1, 1, 0, on>>>(to, from, value);
        case Step::kHost:
            host_steps_.emplace_back(new HostStep{to, from, value});
            return HIP(launch_host_function(on, host_steps_.back()->call));
        case Step::kCopy: return HIP(hipMemcpyAsync(to + kWords / 2, from, step.words * 4, hipMemcpyDefault, on));
        case Step::kFill: return HIP(hipMemsetD32Async(to, value, step.words, on));
        case Step::kRecord: return HIP(hipEventRecord(events_[step.event], on));
        case Step::kWait: return HIP(hipStreamWaitEvent(on, events_[step.event], 0));
        case Step::kSynchronizeStream: return HIP(hipStreamSynchronize(on));
        case Step::kSynchronizeEvent: return HIP(hipEventSynchronize(events_[step.event]));
        }
    }

    std::string listing() const {
        const char* const names[] = {"kernel", "host function", "copy", "fill", "record", "wait", "synchronize", "await event"};
        std::string text;
        for (const Step& step : program_) {
            text += format("  stream %u: %s ", step.stream, names[step.kind]) +
                    (step.kind < Step::kRecord ? format("%u <- %u\n", step.to, step.from) : format("%u\n", step.event));
        }
        return text;
    }

    uint64_t seed_;
    Style style_;
    Program program_;
    std::vector<unsigned> model_ = random_below<unsigned>(kBuffers * kWords, UINT32_MAX, seed_);
    Pinned<unsigned> pinned_{kPinnedWords};
    DeviceArray<unsigned> device_{model_};
    Stream streams_[kStreams] = {Stream(), Stream(), Stream(), Stream(hipStreamNonBlocking), Stream(hipStreamNonBlocking),
                                 Stream(hipStreamNonBlocking)};
    Event events_[kEvents] = {Event(), Event(), Event(hipEventDisableTiming), Event(hipEventDisableTiming)};
    std::vector<std::unique_ptr<HostStep>> host_steps_;
};

constexpr uint64_t kSeeds = 15;

CASE(run_directly, sample) {
    for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
        for (Style style : {kAnyWaits, kDirectOnly}) {
            Machine machine(seed, style);
            machine.enqueue(0);
            machine.run_model(0);
            HIP(hipDeviceSynchronize());
            machine.verify(style == kDirectOnly ? "with the null stream" : "run directly");
        }
    }
}

// Launches twice in a row, and waits for the launching stream alone.
static void replay(Machine& machine, const Exec& exec, unsigned salt, const char* stage) {
    const hipStream_t stream = machine.stream(kStreams - 1);
    for (unsigned launch = 0; launch < 2; ++launch) {
        exec.launch(stream);
        machine.run_model(salt);
    }
    HIP(hipStreamSynchronize(stream));
    machine.verify(stage);
}

static void capture_and_replay(Style style) {
    for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
        Machine machine(seed, style);
        const Graph graph = machine.capture_program(0);
        HIP(hipDeviceSynchronize());
        machine.verify("captured");
        replay(machine, Exec(graph), 0, "replayed");
    }
}

CASE(captured_and_replayed, sample) { capture_and_replay(kAnyWaits); }
CASE(captured_with_waits_via_the_origin) { capture_and_replay(kWaitsViaOrigin); }

CASE(captured_again_and_updated) {
    for (uint64_t seed = 101; seed <= 100 + kSeeds; ++seed) {
        Machine machine(seed, kWaitsViaOrigin);
        const Graph graph = machine.capture_program(0);
        const Exec exec(graph);
        replay(machine, exec, 0, "replayed");
        exec.update(machine.capture_program(1));
        replay(machine, exec, 1, "updated");
    }
}

CASE(captured_into_child_graphs) {
    for (uint64_t seed = 201; seed <= 200 + kSeeds; ++seed) {
        Machine machine(seed, kWaitsViaOrigin);
        const Graph first = machine.capture_program(1), second = machine.capture_program(2);
        Graph parent;
        parent.child(second, {parent.child(first)});
        Exec(parent.clone()).run();
        machine.run_model(1);
        machine.run_model(2);
        machine.verify("as child graphs");
    }
}

CASE(on_one_small_ring) {
    for (const char* name : {"graph_model.run_directly", "graph_model.captured_and_replayed"}) {
        CHECK_EXIT(run_child(name, {"ROC_AQL_QUEUE_SIZE=64", "GPU_MAX_HW_QUEUES=1"}), 0);
    }
}

} // namespace graphs::model
