// The work of hip.hip done with bare HSA calls: what any runtime over ROCr has to pay.
// CODE_OBJECT is the path of kernels.hip, compiled.
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "harness.hpp"

#define HSA_CHECK(call) check((call), #call)

namespace {

constexpr uint32_t kPackets = 4096;
constexpr size_t kArgumentSlotBytes = 512;
constexpr hsa_signal_t kNoSignal{0};

void check(hsa_status_t status, const char* call) {
    if (status != HSA_STATUS_SUCCESS && status != HSA_STATUS_INFO_BREAK) {
        bench::fail(std::string(call) + " returned " + std::to_string(status));
    }
}

// The first item that `iterate` offers and `suits` accepts.
template <typename Item, typename Iterate, typename Suits>
Item find(const char* what, Iterate iterate, Suits suits) {
    struct Search {
        Suits& suits;
        Item found;
    } search{suits, {}};
    const auto visit = [](Item item, void* data) {
        auto& search = *static_cast<Search*>(data);
        search.found = item;
        return search.suits(item) ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
    };
    if (iterate(+visit, &search) != HSA_STATUS_INFO_BREAK) {
        bench::fail(std::string("ROCr offers no ") + what);
    }
    return search.found;
}

hsa_agent_t find_agent(hsa_device_type_t wanted) {
    return find<hsa_agent_t>("agent", hsa_iterate_agents, [&](hsa_agent_t agent) {
        hsa_device_type_t type;
        HSA_CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
        return type == wanted;
    });
}

hsa_amd_memory_pool_t find_pool(hsa_agent_t agent, uint32_t flag) {
    const auto iterate = [&](auto visit, void* data) {
        return hsa_amd_agent_iterate_memory_pools(agent, visit, data);
    };
    return find<hsa_amd_memory_pool_t>("memory pool", iterate, [&](hsa_amd_memory_pool_t pool) {
        uint32_t flags = 0;
        HSA_CHECK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
        return (flags & flag) != 0;
    });
}

uint16_t header(hsa_packet_type_t type, hsa_fence_scope_t acquire, hsa_fence_scope_t release) {
    return type << HSA_PACKET_HEADER_TYPE | 1 << HSA_PACKET_HEADER_BARRIER |
           acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE | release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
}

using Dispatch = hsa_kernel_dispatch_packet_t;

// Everything but the header.
void fill_in(Dispatch& packet, uint64_t kernel, void* arguments, hsa_signal_t done) {
    packet.setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS;
    packet.grid_size_x = packet.workgroup_size_x = 64;
    packet.grid_size_y = packet.workgroup_size_y = 1;
    packet.grid_size_z = packet.workgroup_size_z = 1;
    packet.private_segment_size = packet.group_segment_size = 0;
    packet.kernel_object = kernel;
    packet.kernarg_address = arguments;
    packet.completion_signal = done;
}

hsa_signal_t make_signal() {
    hsa_signal_t signal;
    HSA_CHECK(hsa_amd_signal_create(0, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal));
    return signal;
}

void spin_until_zero(hsa_signal_t signal) {
    while (hsa_signal_load_scacquire(signal) != 0) {
    }
}

// The signals of event records, used in turn.
class Signals {
public:
    Signals() { std::generate(signals_.begin(), signals_.end(), make_signal); }

    hsa_signal_t arm() {
        const hsa_signal_t signal = signals_[turn_++ % signals_.size()];
        spin_until_zero(signal);
        hsa_signal_silent_store_relaxed(signal, 1);
        return signal;
    }

private:
    // As many as a burst needs.
    std::array<hsa_signal_t, 1024> signals_;
    size_t turn_ = 0;
};

// A queue, with a slot for each packet's arguments.
class Queue {
public:
    explicit Queue(hsa_agent_t agent) : done_(make_signal()) {
        HSA_CHECK(hsa_queue_create(agent, kPackets, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr,
                                   UINT32_MAX, UINT32_MAX, &queue_));
        const auto host = find_pool(find_agent(HSA_DEVICE_TYPE_CPU),
                                    HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
        HSA_CHECK(hsa_amd_memory_pool_allocate(host, kPackets * kArgumentSlotBytes, 0, &arguments_));
        HSA_CHECK(hsa_amd_agents_allow_access(1, &agent, nullptr, arguments_));
    }

    template <size_t Bytes = 0>
    void enqueue(uint64_t kernel, const std::array<char, Bytes>& arguments = {},
                 hsa_signal_t done = kNoSignal) {
        const uint64_t index = reserve(1);
        std::copy(arguments.begin(), arguments.end(), argument_slot(index));
        fill_in(slot<Dispatch>(index), kernel, argument_slot(index), done);
        const auto release = done.handle ? HSA_FENCE_SCOPE_SYSTEM : HSA_FENCE_SCOPE_AGENT;
        publish(index, header(HSA_PACKET_TYPE_KERNEL_DISPATCH, HSA_FENCE_SCOPE_AGENT, release));
        ring(index);
    }

    // Launches a kernel of no arguments, and spins until it has finished.
    void run(uint64_t kernel) {
        hsa_signal_silent_store_relaxed(done_, 1);
        enqueue<0>(kernel, {}, done_);
        spin_until_zero(done_);
    }

    void record(hsa_signal_t done) { barrier(kNoSignal, done, HSA_FENCE_SCOPE_SYSTEM); }
    void wait_for(hsa_signal_t signal) { barrier(signal, kNoSignal, HSA_FENCE_SCOPE_NONE); }

    // A graph's packets, whose arguments are already in place.
    std::vector<Dispatch> prepare(uint64_t kernel, int count) const {
        std::vector<Dispatch> packets(count);
        for (int i = 0; i < count; ++i) {
            fill_in(packets[i], kernel, argument_slot(i), kNoSignal);
            packets[i].header = header(HSA_PACKET_TYPE_KERNEL_DISPATCH, HSA_FENCE_SCOPE_AGENT, HSA_FENCE_SCOPE_AGENT);
        }
        return packets;
    }

    void replay(const std::vector<Dispatch>& packets) {
        constexpr size_t kBody = offsetof(Dispatch, setup);
        uint64_t index = reserve(packets.size());
        for (const Dispatch& packet : packets) {
            std::memcpy(reinterpret_cast<char*>(&slot<Dispatch>(index)) + kBody,
                        reinterpret_cast<const char*>(&packet) + kBody, sizeof packet - kBody);
            publish(index++, packet.header);
        }
        ring(index - 1);
    }

private:
    uint64_t reserve(uint64_t count) {
        const uint64_t first = hsa_queue_add_write_index_relaxed(queue_, count);
        while (first + count - known_read_index_ > kPackets) {
            known_read_index_ = hsa_queue_load_read_index_scacquire(queue_);
        }
        return first;
    }

    template <typename Packet>
    Packet& slot(uint64_t index) {
        return static_cast<Packet*>(queue_->base_address)[index % kPackets];
    }

    char* argument_slot(uint64_t index) const {
        return static_cast<char*>(arguments_) + index % kPackets * kArgumentSlotBytes;
    }

    void publish(uint64_t index, uint16_t header) {
        __atomic_store_n(&slot<Dispatch>(index).header, header, __ATOMIC_RELEASE);
    }

    void ring(uint64_t index) { hsa_signal_store_screlease(queue_->doorbell_signal, index); }

    void barrier(hsa_signal_t dependency, hsa_signal_t done, hsa_fence_scope_t scope) {
        const uint64_t index = reserve(1);
        auto& packet = slot<hsa_barrier_and_packet_t>(index);
        packet.reserved0 = packet.reserved1 = packet.reserved2 = 0;
        std::fill(std::begin(packet.dep_signal), std::end(packet.dep_signal), kNoSignal);
        packet.dep_signal[0] = dependency;
        packet.completion_signal = done;
        publish(index, header(HSA_PACKET_TYPE_BARRIER_AND, scope, scope));
        ring(index);
    }

    hsa_signal_t done_;
    hsa_queue_t* queue_ = nullptr;
    void* arguments_ = nullptr;
    uint64_t known_read_index_ = 0;
};

// The first GPU, with the kernels loaded.
class Gpu {
public:
    Gpu() {
        HSA_CHECK(hsa_init());
        agent_ = find_agent(HSA_DEVICE_TYPE_GPU);
        vram_ = find_pool(agent_, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);

        hsa_code_object_reader_t reader;
        HSA_CHECK(hsa_code_object_reader_create_from_file(::open(CODE_OBJECT, O_RDONLY), &reader));
        HSA_CHECK(hsa_executable_create_alt(
            HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable_));
        HSA_CHECK(
            hsa_executable_load_agent_code_object(executable_, agent_, reader, nullptr, nullptr));
        HSA_CHECK(hsa_executable_freeze(executable_, nullptr));
    }

    hsa_agent_t agent() const { return agent_; }

    uint64_t kernel(const char* descriptor) const {
        hsa_executable_symbol_t symbol;
        uint64_t address = 0;
        HSA_CHECK(hsa_executable_get_symbol_by_name(executable_, descriptor, &agent_, &symbol));
        HSA_CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                                 &address));
        return address;
    }

    bench::Loop allocate_and_free(size_t bytes) const {
        return bench::repeat([this, bytes] {
            void* memory = nullptr;
            HSA_CHECK(hsa_amd_memory_pool_allocate(vram_, bytes, 0, &memory));
            HSA_CHECK(hsa_amd_memory_pool_free(memory));
        });
    }

private:
    hsa_agent_t agent_{};
    hsa_amd_memory_pool_t vram_{};
    hsa_executable_t executable_{};
};

}  // namespace

int main(int argc, char** argv) {
    std::optional<Gpu> gpu;
    std::optional<Queue> queue;
    uint64_t empty = 0;
    const auto run_empty = [&] { queue->run(empty); };
    bench::start(argc, argv, [&] {
        queue.emplace(gpu.emplace().agent());
        empty = gpu->kernel("no_arguments.kd");
        run_empty();
    });

    const uint64_t twelve = gpu->kernel("twelve_arguments.kd");
    const std::array<char, 6 * 8 + 6 * 4> arguments{};
    const auto enqueue_time = [&](const std::string& name, auto operation, int packets = 1) {
        bench::enqueue_time(name, bench::repeat(operation), run_empty, packets);
    };
    enqueue_time(bench::kEnqueueEmpty, [&] { queue->enqueue(empty); });
    enqueue_time(bench::kEnqueueTwelve, [&] { queue->enqueue(twelve, arguments); });
    bench::wait_time(bench::kRoundTrip, bench::repeat(run_empty));

    // A kernel that is given two addresses, or an address and a value, and a length.
    for (const char* name : {bench::kCopyPinned, bench::kCopyOnDevice, bench::kFill}) {
        enqueue_time(name, [&] { queue->enqueue(twelve, std::array<char, 3 * 8>{}); });
    }
    for (const auto& [name, bytes, count] : bench::kAllocations) {
        bench::call_time(name, count, gpu->allocate_and_free(bytes));
    }

    const auto replay_time = [&](const char* shape, int kernels) {
        const std::vector<Dispatch> packets = queue->prepare(twelve, kernels);
        enqueue_time(bench::replay_line(shape, kernels), [&] { queue->replay(packets); },
                     kernels + bench::kExtraPackets);
    };
    for (const int kernels : bench::kChains) {
        replay_time("chain", kernels);
    }
    // The cheapest way to run branches is one after another.
    replay_time("fork and join", bench::kForkAndJoinKernels);

    Signals signals;
    enqueue_time(bench::kRecord, [&] { queue->record(signals.arm()); });

    Queue other(gpu->agent());
    const auto run_on_both = [&] {
        run_empty();
        other.run(empty);
    };
    const auto record_and_wait = [&] {
        const hsa_signal_t signal = signals.arm();
        queue->record(signal);
        other.wait_for(signal);
    };
    bench::enqueue_time(bench::kRecordAndWait, bench::repeat(record_and_wait), run_on_both, 2);
    const auto hand_over = [&] {
        queue->enqueue(twelve, arguments);
        record_and_wait();
        other.enqueue(twelve, arguments);
    };
    bench::enqueue_time(bench::kHandOver, bench::repeat(hand_over), run_on_both, 4);
}
