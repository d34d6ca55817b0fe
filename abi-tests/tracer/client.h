// A tracer that speaks to HIP as roctracer does, and keeps what it hears.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "../runtime/common.h"
// After HIP's own headers, which it needs.
#include <hip/amd_detail/hip_prof_str.h>

enum Domain : uint32_t { kWorkDomain = 2, kCallDomain = 3 };
enum Phase : uint32_t { kEnter, kExit };
enum Operation : uint32_t { kDispatch, kCopy, kBarrier };

// hipRegisterTracerCallback, or the calls that HIP 5.2 has instead.
enum class Protocol { hook, older };
constexpr Protocol kUsualProtocol = kHip52 ? Protocol::older : Protocol::hook;

// hip_api_data_t has no default constructor.
struct CallData {
    alignas(hip_api_data_t) char bytes[sizeof(hip_api_data_t)] = {};
    hip_api_data_t* operator->() { return reinterpret_cast<hip_api_data_t*>(bytes); }
    const hip_api_data_t* operator->() const { return reinterpret_cast<const hip_api_data_t*>(bytes); }
};

// An entry or an exit.
struct Call {
    uint32_t id;
    std::thread::id thread;
    CallData data;
};

// activity_record_t, from a header that HIP does not install.
struct RawRecord {
    uint32_t domain, kind, operation;
    uint64_t correlation_id, begin_ns, end_ns;
    int device;
    uint64_t queue;
    union {
        size_t bytes;
        const char* kernel_name;
    };
};

struct Record : RawRecord {
    std::string kernel;
};

inline std::string kind_of(const Record& record) {
    return exported<const char*(uint32_t)>("hipGetCmdName")(record.kind);
}

// Listens from its construction to its end. Only one may exist at a time.
class Tracer {
  public:
    struct Options {
        Protocol protocol = kUsualProtocol;
        // Empty for all of them.
        std::set<uint32_t> calls;
        std::set<uint32_t> operations = {kDispatch, kCopy};
        std::function<void(const Call&)> on_call;
        std::function<void(const Record&)> on_record;
    };

    Tracer() : Tracer(Options()) {}
    explicit Tracer(Options options) : options_(std::move(options)) {
        // AMD's library reports calls of its own while it starts and loads code.
        check_that_kernels_run();
        self_ = this;
        listen(true);
    }
    Tracer(const Tracer&) = delete;
    ~Tracer() {
        listen(false);
        // Records may still be on their way.
        CHECK_CODE(hipDeviceSynchronize(), hipSuccess);
        pause_briefly();
    }

    void listen(bool on) const {
        if (options_.protocol == Protocol::hook) {
            return exported<void(decltype(&hook))>("hipRegisterTracerCallback")(on ? hook : nullptr);
        }
        const auto add_phase = exported<hipError_t(uint32_t, decltype(&older_phase), void*)>("hipRegisterApiCallback");
        const auto add_data = exported<hipError_t(uint32_t, decltype(&older_data), void*)>("hipRegisterActivityCallback");
        const auto remove_phase = exported<hipError_t(uint32_t)>("hipRemoveApiCallback");
        const auto remove_data = exported<hipError_t(uint32_t)>("hipRemoveActivityCallback");
        for (uint32_t id = HIP_API_ID_FIRST; id <= kLastOlderCall; ++id) {
            if (wants_call(id)) {
                HIP(on ? add_phase(id, older_phase, self_) : remove_phase(id));
                HIP(on ? add_data(id, older_data, self_) : remove_data(id));
            }
        }
        exported<void(decltype(&older_id), decltype(&older_record), void*)>("hipInitActivityCallback")(
            older_id, older_record, self_);
        for (uint32_t operation : options_.operations) {
            CHECK(exported<bool(uint32_t, bool)>("hipEnableActivityCallback")(operation, on));
        }
    }

    // What has been heard since the last time.
    std::vector<Call> take_calls() {
        const std::lock_guard<std::mutex> lock(mutex_);
        return std::exchange(calls_, {});
    }

    // The same as text, such as "+hipFree -hipFree".
    std::string take_sequence() {
        std::string text;
        for (const Call& call : take_calls()) {
            text += format("%s%c%s", text.empty() ? "" : " ", call.data->phase == kEnter ? '+' : '-',
                           hip_api_name(call.id));
        }
        return text;
    }

    // The last entry into the call `id`.
    CallData last(uint32_t id) {
        const std::lock_guard<std::mutex> lock(mutex_);
        const auto found = std::find_if(calls_.rbegin(), calls_.rend(), [&](const Call& call) {
            return call.id == id && call.data->phase == kEnter;
        });
        REQUIRE(found != calls_.rend());
        return found->data;
    }

    std::vector<Record> records_so_far() {
        const std::lock_guard<std::mutex> lock(mutex_);
        return records_;
    }

    // Waits for `count` records, and for any that should not come. Gives them in the order of their start.
    std::vector<Record> take_records(size_t count) {
        HIP(hipDeviceSynchronize());
        for (int tries = 0; tries < 100 && records_so_far().size() < count; ++tries) {
            pause_briefly();
        }
        pause_briefly();
        const std::lock_guard<std::mutex> lock(mutex_);
        CHECK_EQ(records_.size(), count);
        REQUIRE(records_.size() >= count);
        std::stable_sort(records_.begin(), records_.end(),
                         [](const Record& a, const Record& b) { return a.begin_ns < b.begin_ns; });
        return std::exchange(records_, {});
    }

    static constexpr uint32_t kLastOlderCall = 333;

  private:
    // What the hook gets for a call.
    struct Frame {
        CallData data;
#if HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR < 4
        uint64_t* phase_data; // ends hip_api_data_t in the releases that have the hook
#endif
        uint64_t enter_timestamp, state;
        void (*enter)(uint32_t, Frame*);
        void (*exit)(uint32_t, Frame*);
    };

    bool wants_call(uint32_t id) const { return options_.calls.empty() || options_.calls.count(id); }

    void keep(uint32_t id, const CallData& data) {
        const Call call{id, std::this_thread::get_id(), data};
        {
            const std::lock_guard<std::mutex> lock(mutex_);
            calls_.push_back(call);
        }
        if (options_.on_call) {
            options_.on_call(call);
        }
    }

    void keep(uint32_t operation, const Record& record) {
        CHECK_EQ(record.domain, kWorkDomain);
        CHECK_EQ(record.operation, operation);
        if (options_.on_record) {
            options_.on_record(record);
        }
        const std::lock_guard<std::mutex> lock(mutex_);
        records_.push_back(record);
    }

    template <Phase phase> static void hook_phase(uint32_t id, Frame* frame) {
        CHECK_EQ(frame->state, ~frame->data->correlation_id);
        frame->data->phase = phase;
        self_->keep(id, frame->data);
    }

    static int hook(uint32_t domain, uint32_t operation, void* data) {
        if (domain == kCallDomain) {
            if (!self_->wants_call(operation)) {
                return -1;
            }
            Frame& frame = *static_cast<Frame*>(data);
            frame.data->correlation_id = next_correlation_++;
            frame.state = ~frame.data->correlation_id;
            frame.enter = hook_phase<kEnter>;
            frame.exit = hook_phase<kExit>;
            return 0;
        }
        CHECK_EQ(domain, kWorkDomain);
        if (!self_->options_.operations.count(operation)) {
            return -1;
        }
        // Null is a question. AMD's HIP 7.2 also passes 1, to say that a record will come.
        if (reinterpret_cast<uintptr_t>(data) > 1) {
            const auto* raw = static_cast<RawRecord*>(data);
            self_->keep(operation, {*raw, operation == kDispatch ? raw->kernel_name : ""});
        }
        return 0;
    }

    // Lends data when it gets no argument, and takes it back when it gets one.
    static CallData* older_data(uint32_t, RawRecord* record, const void* data, void* argument) {
        CHECK(!record && !data);
        if (argument) {
            CHECK(argument == self_);
            REQUIRE(depth_-- > 0);
            return nullptr;
        }
        REQUIRE(depth_ < std::size(lent_));
        CallData& lent = lent_[depth_++] = {};
        lent->correlation_id = next_correlation_++;
        return &lent;
    }

    static void older_phase(uint32_t domain, uint32_t id, const CallData* data, void* argument) {
        CHECK_EQ(domain, kCallDomain);
        CHECK(depth_ > 0 && data == &lent_[depth_ - 1]);
        static_cast<Tracer*>(argument)->keep(id, *data);
    }

    static void older_id(uint64_t id) {
        const std::lock_guard<std::mutex> lock(self_->mutex_);
        CHECK(self_->call_of_record_.emplace(id, depth_ ? lent_[depth_ - 1]->correlation_id : 0).second);
    }

    static void older_record(uint32_t operation, RawRecord* raw, void* argument) {
        Tracer& tracer = *static_cast<Tracer*>(argument);
        Record record{*raw, ""};
        {
            const std::lock_guard<std::mutex> lock(tracer.mutex_);
            const auto announced = tracer.call_of_record_.extract(raw->correlation_id);
            REQUIRE(announced);
            record.correlation_id = announced.mapped();
        }
        // AMD's HIP 5.2 reports its own markers among the copies.
        if (!(on_stock() && operation == kCopy && kind_of(record) == "Marker")) {
            tracer.keep(operation, record);
        }
    }

    static inline Tracer* self_;
    static inline std::atomic<uint64_t> next_correlation_{1ull << 40};
    static inline thread_local CallData lent_[4];
    static inline thread_local size_t depth_;

    const Options options_;
    std::mutex mutex_;
    std::vector<Call> calls_;
    std::vector<Record> records_;
    std::map<uint64_t, uint64_t> call_of_record_;
};
