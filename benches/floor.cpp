// The work of hip.hip done with bare HSA calls: what any runtime over ROCr has to pay.
// CODE_OBJECT is the path of kernels.hip, compiled.
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <array>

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

// One queue, with a slot for each packet's arguments, and the kernels loaded.
class Gpu {
public:
    void open() {
        HSA_CHECK(hsa_init());
        agent_ = find_agent(HSA_DEVICE_TYPE_GPU);
        vram_ = find_pool(agent_, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
        HSA_CHECK(hsa_queue_create(agent_, kPackets, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr,
                                   UINT32_MAX, UINT32_MAX, &queue_));
        HSA_CHECK(hsa_amd_signal_create(0, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &done_));

        const auto host = find_pool(find_agent(HSA_DEVICE_TYPE_CPU),
                                    HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
        HSA_CHECK(hsa_amd_memory_pool_allocate(host, kPackets * kArgumentSlotBytes, 0, &arguments_));
        HSA_CHECK(hsa_amd_agents_allow_access(1, &agent_, nullptr, arguments_));

        hsa_code_object_reader_t reader;
        HSA_CHECK(hsa_code_object_reader_create_from_file(::open(CODE_OBJECT, O_RDONLY), &reader));
        HSA_CHECK(hsa_executable_create_alt(
            HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable_));
        HSA_CHECK(
            hsa_executable_load_agent_code_object(executable_, agent_, reader, nullptr, nullptr));
        HSA_CHECK(hsa_executable_freeze(executable_, nullptr));
    }

    uint64_t kernel(const char* descriptor) const {
        hsa_executable_symbol_t symbol;
        uint64_t address = 0;
        HSA_CHECK(hsa_executable_get_symbol_by_name(executable_, descriptor, &agent_, &symbol));
        HSA_CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                                 &address));
        return address;
    }

    template <size_t Bytes = 0>
    void enqueue(uint64_t kernel, const std::array<char, Bytes>& arguments = {},
                 hsa_signal_t done = kNoSignal) {
        const uint64_t index = hsa_queue_add_write_index_relaxed(queue_, 1);
        while (index - known_read_index_ >= kPackets) {
            known_read_index_ = hsa_queue_load_read_index_scacquire(queue_);
        }

        const size_t slot = index % kPackets;
        char* argument_slot = static_cast<char*>(arguments_) + slot * kArgumentSlotBytes;
        std::copy(arguments.begin(), arguments.end(), argument_slot);

        auto& packet = static_cast<hsa_kernel_dispatch_packet_t*>(queue_->base_address)[slot];
        packet.setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS;
        packet.grid_size_x = packet.workgroup_size_x = 64;
        packet.grid_size_y = packet.workgroup_size_y = 1;
        packet.grid_size_z = packet.workgroup_size_z = 1;
        packet.private_segment_size = packet.group_segment_size = 0;
        packet.kernel_object = kernel;
        packet.kernarg_address = argument_slot;
        packet.completion_signal = done;

        const auto release = done.handle ? HSA_FENCE_SCOPE_SYSTEM : HSA_FENCE_SCOPE_AGENT;
        const uint16_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH << HSA_PACKET_HEADER_TYPE |
                                1 << HSA_PACKET_HEADER_BARRIER |
                                HSA_FENCE_SCOPE_AGENT << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                                release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
        __atomic_store_n(&packet.header, header, __ATOMIC_RELEASE);
        hsa_signal_store_screlease(queue_->doorbell_signal, index);
    }

    // Launches a kernel of no arguments, and spins until it has finished.
    void run(uint64_t kernel) {
        hsa_signal_silent_store_relaxed(done_, 1);
        enqueue<0>(kernel, {}, done_);
        while (hsa_signal_load_scacquire(done_) != 0) {
        }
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
    hsa_signal_t done_{};
    hsa_queue_t* queue_ = nullptr;
    void* arguments_ = nullptr;
    uint64_t known_read_index_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    Gpu gpu;
    uint64_t empty = 0;
    const auto run_empty = [&] { gpu.run(empty); };
    bench::start(argc, argv, [&] {
        gpu.open();
        empty = gpu.kernel("no_arguments.kd");
        run_empty();
    });

    const uint64_t twelve = gpu.kernel("twelve_arguments.kd");
    const std::array<char, 6 * 8 + 6 * 4> arguments{};

    using bench::repeat;
    bench::enqueue_time(bench::kEnqueueEmpty, repeat([&] { gpu.enqueue(empty); }), run_empty);
    bench::enqueue_time(bench::kEnqueueTwelve, repeat([&] { gpu.enqueue(twelve, arguments); }),
                        run_empty);
    bench::wait_time(bench::kRoundTrip, repeat(run_empty));
    for (const auto& [name, bytes, count] : bench::kAllocations) {
        bench::call_time(name, count, gpu.allocate_and_free(bytes));
    }
}
