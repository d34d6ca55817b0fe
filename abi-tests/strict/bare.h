// A GPU driven through HSA alone.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <functional>

#include "rocr.h"

constexpr hsa_fence_scope_t kNone = HSA_FENCE_SCOPE_NONE, kAgent = HSA_FENCE_SCOPE_AGENT,
                            kSystem = HSA_FENCE_SCOPE_SYSTEM;

struct Header {
    hsa_fence_scope_t acquire = kSystem, release = kSystem;
    bool barrier = true;
};

// What every kernel takes. Its hidden arguments follow in the same page, and stay zero.
struct Arguments {
    unsigned *from, *to;
};

enum class Memory { kDevice, kCoherentHost, kCoarseHost, kKernarg };

hsa_signal_t new_signal(hsa_signal_value_t value = 1);
void wait_for(hsa_signal_t signal);

// One GPU with one queue. Nothing is freed: each run is a process.
class Gpu {
  public:
    explicit Gpu(unsigned index = 0, hsa_queue_type_t type = HSA_QUEUE_TYPE_MULTI);

    // A page that all GPUs can reach.
    unsigned* allocate(Memory kind) const;
    Arguments* arguments(unsigned* from, unsigned* to) const;

    // These publish a packet and ring the doorbell.
    void dispatch(const std::string& kernel, const Arguments* arguments, Header header = {},
                  hsa_signal_t done = {});
    void barrier(hsa_signal_t after, hsa_signal_t done, Header header = {kNone, kNone});
    // Dispatches add_one, and waits for it.
    void add_one(unsigned* from, unsigned* to, Header header = {});
    // Waits until the read index shows that the packets so far have ended, which no signal says.
    void outrun();
    // Waits for all packets so far, with no fence.
    void finish();
    // Waits until the GPUs have seen what was submitted to any of their queues and engines.
    void let_every_queue_be_polled();
    // Has `submit` add packets that wait until the returned signal is 0. The GPU has seen them.
    hsa_signal_t hold(const std::function<void()>& submit);

    // Publishes a packet without ringing, and returns its index.
    uint64_t publish(const void* packet, hsa_packet_type_t type, Header header, uint16_t setup = 0);
    void ring(uint64_t value);

    // Starts to copy a word with a copy engine; one side is in host memory.
    void copy(unsigned* to, const unsigned* from, hsa_signal_t done, hsa_signal_t after = {}) const;

    // When the packet with this signal ended, on the system's clock.
    uint64_t end_time(hsa_signal_t done) const;
    void unload_kernels();

    hsa_queue_t* queue = nullptr;
    // What dispatches get for each work-item.
    uint32_t scratch_bytes = 0;

  private:
    hsa_agent_t agent_;
    hsa_executable_t code_ = {};
};
