#include "bare.h"

#include <cstring>

namespace {

constexpr size_t kPage = 4096;
constexpr uint32_t kSlots = 64;

struct Agents {
    hsa_agent_t cpu = {};
    std::vector<hsa_agent_t> gpus;
};

const Agents& agents() {
    static const Agents all = [] {
        Agents found;
        HSA(hsa_init());
        const auto add = [](hsa_agent_t agent, void* data) {
            hsa_device_type_t type;
            HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
            Agents& list = *static_cast<Agents*>(data);
            (type == HSA_DEVICE_TYPE_GPU ? list.gpus.emplace_back() : list.cpu) = agent;
            return HSA_STATUS_SUCCESS;
        };
        HSA(hsa_iterate_agents(add, &found));
        return found;
    }();
    return all;
}

hsa_amd_memory_pool_t pool_with(hsa_agent_t agent, uint32_t flags) {
    struct Search {
        uint32_t flags;
        hsa_amd_memory_pool_t found;
    } search = {flags, {}};
    const auto consider = [](hsa_amd_memory_pool_t pool, void* data) {
        Search& wanted = *static_cast<Search*>(data);
        uint32_t its_flags = 0;
        hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &its_flags);
        wanted.found = pool;
        return (its_flags & wanted.flags) ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
    };
    REQUIRE(hsa_amd_agent_iterate_memory_pools(agent, consider, &search) == HSA_STATUS_INFO_BREAK);
    return search.found;
}

hsa_executable_t load_kernels(hsa_agent_t agent) {
    static const std::string image = harness::read_file(harness::built_file("strict.elf"));
    hsa_code_object_reader_t reader;
    hsa_executable_t code;
    HSA(hsa_code_object_reader_create_from_memory(image.data(), image.size(), &reader));
    HSA(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &code));
    HSA(hsa_executable_load_agent_code_object(code, agent, reader, nullptr, nullptr));
    HSA(hsa_executable_freeze(code, nullptr));
    return code;
}

} // namespace

hsa_signal_t new_signal(hsa_signal_value_t value) {
    hsa_signal_t signal;
    HSA(hsa_signal_create(value, 0, nullptr, &signal));
    return signal;
}

void wait_for(hsa_signal_t signal) {
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {
    }
}

Gpu::Gpu(unsigned index, hsa_queue_type_t type) : agent_(agents().gpus.at(index)) {
    char name[64] = {};
    HSA(hsa_agent_get_info(agent_, HSA_AGENT_INFO_NAME, name));
    if (std::string(name) == "gfx90a") {
        code_ = load_kernels(agent_);
    }
    HSA(hsa_queue_create(agent_, kSlots, type, nullptr, nullptr, 0, 0, &queue));
}

unsigned* Gpu::allocate(Memory kind) const {
    const uint32_t flags = kind == Memory::kKernarg        ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT
                           : kind == Memory::kCoherentHost ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED
                                                           : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
    void* memory = nullptr;
    HSA(hsa_amd_memory_pool_allocate(pool_with(kind == Memory::kDevice ? agent_ : agents().cpu, flags), kPage, 0, &memory));
    HSA(hsa_amd_agents_allow_access(agents().gpus.size(), agents().gpus.data(), nullptr, memory));
    return static_cast<unsigned*>(kind == Memory::kDevice ? memory : std::memset(memory, 0, kPage));
}

Arguments* Gpu::arguments(unsigned* from, unsigned* to) const {
    return new (allocate(Memory::kKernarg)) Arguments{from, to};
}

uint64_t Gpu::publish(const void* packet, hsa_packet_type_t type, Header header, uint16_t setup) {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) {
    }
    uint32_t* slot = static_cast<uint32_t*>(queue->base_address) + index % queue->size * 16;
    std::memcpy(slot + 1, static_cast<const uint32_t*>(packet) + 1, 60);
    const uint32_t first = type | header.barrier << HSA_PACKET_HEADER_BARRIER |
                           header.acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                           header.release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE | setup << 16;
    __atomic_store_n(slot, first, __ATOMIC_RELEASE);
    return index;
}

void Gpu::ring(uint64_t value) { hsa_signal_store_screlease(queue->doorbell_signal, value); }

void Gpu::dispatch(const std::string& kernel, const Arguments* arguments, Header header, hsa_signal_t done) {
    hsa_executable_symbol_t symbol;
    HSA(hsa_executable_get_symbol_by_name(code_, (kernel + ".kd").c_str(), &agent_, &symbol));
    hsa_kernel_dispatch_packet_t packet = {};
    HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
    HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE,
                                       &packet.group_segment_size));
    packet.workgroup_size_x = packet.workgroup_size_y = packet.workgroup_size_z = 1;
    packet.grid_size_x = packet.grid_size_y = packet.grid_size_z = 1;
    packet.private_segment_size = scratch_bytes;
    packet.kernarg_address = const_cast<Arguments*>(arguments);
    packet.completion_signal = done;
    ring(publish(&packet, HSA_PACKET_TYPE_KERNEL_DISPATCH, header, 1));
}

void Gpu::barrier(hsa_signal_t after, hsa_signal_t done, Header header) {
    hsa_barrier_and_packet_t packet = {};
    packet.dep_signal[0] = after;
    packet.completion_signal = done;
    ring(publish(&packet, HSA_PACKET_TYPE_BARRIER_AND, header));
}

void Gpu::add_one(unsigned* from, unsigned* to, Header header) {
    dispatch("add_one", arguments(from, to), header);
    finish();
}

void Gpu::outrun() {
    const uint64_t end = hsa_queue_load_write_index_relaxed(queue);
    // Enough packets to move a read index that lags.
    for (int count = 0; count < 8; ++count) {
        barrier({}, {});
    }
    while (hsa_queue_load_read_index_scacquire(queue) <= end) {
    }
}

void Gpu::finish() {
    const hsa_signal_t done = new_signal();
    barrier({}, done);
    wait_for(done);
}

// Every queue is polled between two round trips.
void Gpu::let_every_queue_be_polled() {
    for (int trip = 0; trip < 3; ++trip) {
        finish();
    }
}

hsa_signal_t Gpu::hold(const std::function<void()>& submit) {
    const hsa_signal_t submitted = new_signal(), seen = new_signal(), gate = new_signal();
    barrier(submitted, seen);
    barrier(gate, {});
    submit();
    hsa_signal_store_screlease(submitted, 0);
    wait_for(seen);
    return gate;
}

void Gpu::copy(unsigned* to, const unsigned* from, hsa_signal_t done, hsa_signal_t after) const {
    const auto owner = [](const unsigned* memory) {
        hsa_amd_pointer_info_t info = {};
        info.size = sizeof info;
        HSA(hsa_amd_pointer_info(memory, &info, nullptr, nullptr, nullptr));
        return info.agentOwner;
    };
    const bool is_upload = owner(to).handle == agent_.handle;
    HSA(hsa_amd_memory_async_copy(to, is_upload ? agent_ : agents().cpu, from, is_upload ? agents().cpu : agent_,
                                  sizeof *to, after.handle ? 1 : 0, after.handle ? &after : nullptr, done));
}

uint64_t Gpu::end_time(hsa_signal_t done) const {
    hsa_amd_profiling_dispatch_time_t time;
    HSA(hsa_amd_profiling_get_dispatch_time(agent_, done, &time));
    return time.end;
}

void Gpu::unload_kernels() { HSA(hsa_executable_destroy(code_)); }
