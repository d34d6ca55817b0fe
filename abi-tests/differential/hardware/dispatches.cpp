#include "dispatches.h"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "ioctls.h"
#include "probes.h"

namespace {

// hsa_kernel_dispatch_packet_t.
struct Packet {
    uint16_t header, setup, block[3], reserved;
    uint32_t grid[3], private_bytes, group_bytes;
    const void *kernel, *arguments;
    uint64_t correlation, signal;
};

// As crates/softgpu/src/queue/watch.rs has it.
struct SeenDispatch {
    Packet packet;
    uint64_t queue;
    uint32_t gpu, is_cooperative;
    const char* kernel;
    const char* arguments;
    size_t argument_bytes;
};

// What a cooperative kernel's hidden argument leads to. HIP 5.2's has no counters and no blocks.
struct GridState {
    uint64_t shared;
    uint32_t grid, grids;
    uint64_t threads_before, threads;
    uint32_t counters[2], blocks;
};

struct Dispatch {
    Packet packet;
    uint64_t queue;
    uint32_t gpu;
    bool is_cooperative;
    std::string kernel, arguments;
    std::optional<GridState> grid_state = {};

    uint64_t value_of(const KernelArgument& argument) const {
        uint64_t value = 0;
        memcpy(&value, arguments.substr(argument.offset, argument.size).data(), std::min<size_t>(argument.size, 8));
        return value;
    }
};

std::mutex seen_lock;
std::vector<Dispatch> seen;

void see(const SeenDispatch* dispatch) {
    Dispatch kept{dispatch->packet,         dispatch->queue,  dispatch->gpu,
                  dispatch->is_cooperative != 0, dispatch->kernel, {dispatch->arguments, dispatch->argument_bytes}};
    const std::vector<KernelArgument>* arguments = arguments_of(kept.kernel);
    for (size_t i = 0; arguments && i < arguments->size(); ++i) {
        if ((*arguments)[i].kind == "hidden_multigrid_sync_arg") {
            GridState state;
            iovec to{&state, sizeof state}, from{(void*)kept.value_of((*arguments)[i]), sizeof state};
            if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof state) {
                kept.grid_state = state;
            }
        }
    }
    std::lock_guard guard(seen_lock);
    seen.push_back(kept);
}

// The completion signal is left out: it is each library's own way to learn of progress.
void observe_packet(Episode& e, const Dispatch& dispatch) {
    const Packet& packet = dispatch.packet;
    const char* scopes[] = {"none", "agent", "system", "reserved"};
    e.observe("kernel", dispatch.kernel);
    e.observe("gpu", dispatch.gpu);
    e.observe("cooperative-queue", dispatch.is_cooperative);
    e.observe("barrier", packet.header >> 8 & 1);
    e.observe("acquire", std::string(scopes[packet.header >> 9 & 3]));
    e.observe("release", std::string(scopes[packet.header >> 11 & 3]));
    e.observe("setup", packet.setup);
    e.observe("block", dim3(packet.block[0], packet.block[1], packet.block[2]));
    e.observe("grid", dim3(packet.grid[0], packet.grid[1], packet.grid[2]));
    e.observe("private-bytes", packet.private_bytes);
    e.observe("group-bytes", packet.group_bytes);
    e.observe("reserved", packet.header >> 13 | packet.reserved | packet.correlation);
    e.observe("code-flags", driver_flags_at(packet.kernel));
    if (!dispatch.arguments.empty()) {
        e.observe("kernarg-flags", driver_flags_at(packet.arguments));
        e.observe("kernarg-misalignment", uintptr_t(packet.arguments) % 16);
    }
}

std::string show(const GridState& state) {
    std::string text = state.shared ? "shared" : "alone";
    std::vector<uint64_t> numbers{state.grid, state.grids, state.threads_before, state.threads};
    if (HIP_SINCE(5, 3)) {
        numbers.insert(numbers.end(), {state.counters[0], state.counters[1], state.blocks});
    }
    for (uint64_t number : numbers) {
        text += '/' + std::to_string(number);
    }
    return text;
}

void observe_argument(Episode& e, const Dispatch& dispatch, const KernelArgument& argument) {
    const std::string& kind = argument.kind;
    uint64_t value = dispatch.value_of(argument);
    const void* address = reinterpret_cast<const void*>(value);
    if (kind == "hidden_none") {
        return;
    } else if (kind == "global_buffer") {
        e.observe(kind.c_str(), address);
    } else if (value && kind == "hidden_queue_ptr") {
        e.observe(kind.c_str(), std::string(value == dispatch.queue ? "own" : "another"));
    } else if (kind == "hidden_multigrid_sync_arg" && dispatch.grid_state) {
        e.observe(kind.c_str(), show(*dispatch.grid_state));
    } else if (value && (kind == "hidden_hostcall_buffer" || kind == "hidden_heap_v1")) {
        e.observe(kind.c_str(), "flags:" + driver_flags_at(address));
    } else {
        e.observe(kind.c_str(), value);
    }
}

} // namespace

void watch_dispatches() {
    using Watch = bool(void (*)(const SeenDispatch*));
    static Watch* watch = reinterpret_cast<Watch*>(dlsym(RTLD_DEFAULT, "rosehip_softgpu_watch_dispatches"));
    if (!watch) {
        fprintf(stderr, "the software GPU cannot show its dispatches; run make\n");
        abort();
    }
    watch(see);
    std::lock_guard guard(seen_lock);
    seen.clear();
}

void observe_dispatches(Episode& e) {
    std::unique_lock guard(seen_lock);
    std::vector<Dispatch> dispatches = std::exchange(seen, {});
    guard.unlock();
    std::stable_sort(dispatches.begin(), dispatches.end(), [](auto& a, auto& b) { return a.gpu < b.gpu; });
    // A library's own kernel on the cooperative queue sets up the barrier for one block more than it is told.
    std::string barrier = "none", others;
    bool has_probe = false;
    for (const Dispatch& dispatch : dispatches) {
        const std::vector<KernelArgument>* arguments = arguments_of(dispatch.kernel);
        if (!arguments) {
            barrier = dispatch.is_cooperative ? std::to_string(dispatch.value_of({0, 4, ""}) + 1) : barrier;
            others += ' ' + dispatch.kernel;
            continue;
        }
        has_probe = true;
        observe_packet(e, dispatch);
        if (dispatch.is_cooperative) {
            e.observe("grid-barrier", std::exchange(barrier, "none"));
        }
        for (const KernelArgument& argument : *arguments) {
            observe_argument(e, dispatch, argument);
        }
    }
    // Two libraries would agree on nothing at all.
    if (!has_probe) {
        fprintf(stderr, "a launch succeeded, and the GPU saw no probe among these kernels:%s\n", others.c_str());
        abort();
    }
}
