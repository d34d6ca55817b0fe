// Barrier bits, ring slots, doorbells, scratch, GWS and the read index.
#include <algorithm>
#include <set>

#include "bare.h"
#include "runs.h"

namespace {

constexpr Header kUnordered = {kSystem, kSystem, false};

// Has a kernel depend on the one before it. `order` may submit something in between.
void chain(Header second, const std::function<void(Gpu&, hsa_signal_t first_done)>& order) {
    Gpu gpu;
    unsigned *words = gpu.allocate(Memory::kCoherentHost), *middle = gpu.allocate(Memory::kDevice);
    const hsa_signal_t first_done = new_signal();
    const hsa_signal_t gate = gpu.hold([&] {
        gpu.dispatch("add_one", gpu.arguments(words, middle), {}, first_done);
        order(gpu, first_done);
        gpu.dispatch("add_one", gpu.arguments(middle, words + 1), second);
    });
    hsa_signal_store_screlease(gate, 0);
    gpu.finish();
    CHECK_EQ(words[1], 2u);
}

// What children print under many seeds.
std::set<std::string> outcomes() {
    std::set<std::string> all;
    for (int seed = 0; seed < 2 * kSeeds; ++seed) {
        const harness::Child child = run_strictly(seed);
        CHECK_EXIT(child, 0);
        all.insert(child.output.substr(0, child.output.find('\n')));
    }
    return all;
}

} // namespace

CASE(no_barrier_bit, sample) {
    check_twins("barrier-bit", [](bool is_correct) { chain({kSystem, kSystem, is_correct}, [](Gpu&, hsa_signal_t) {}); });
}

CASE(a_barrier_packet_without_the_bit_orders_only_by_its_signals) {
    check_twins("barrier-bit", [](bool is_correct) {
        chain(kUnordered, [=](Gpu& gpu, hsa_signal_t first_done) {
            gpu.barrier(is_correct ? first_done : hsa_signal_t{}, {}, kUnordered);
        });
    });
}

CASE(independent_kernels_run_in_any_order) {
    if (!is_child()) {
        return CHECK(outcomes().size() > 1);
    }
    constexpr unsigned kKernels = 8;
    Gpu gpu;
    unsigned *counter = gpu.allocate(Memory::kCoherentHost), *tickets = counter + 1;
    const hsa_signal_t gate = gpu.hold([&] {
        for (unsigned index = 0; index < kKernels; ++index) {
            gpu.dispatch("take_ticket", gpu.arguments(counter, tickets + index), kUnordered);
        }
    });
    hsa_signal_store_screlease(gate, 0);
    gpu.finish();
    CHECK_EQ(*counter, kKernels);
    std::for_each(tickets, tickets + kKernels, [](unsigned ticket) { std::printf("%u", ticket); });
    std::puts("");
}

CASE(the_read_index_lags_under_some_seeds) {
    if (!is_child()) {
        return CHECK((outcomes() == std::set<std::string>{"lags", "keeps up"}));
    }
    Gpu gpu;
    volatile unsigned* words = gpu.allocate(Memory::kCoherentHost);
    for (int index = 0; index < 2; ++index) {
        gpu.dispatch("add_one", gpu.arguments(const_cast<unsigned*>(words + index), const_cast<unsigned*>(words + index + 1)));
    }
    while (words[2] == 0) {
    }
    std::puts(hsa_queue_load_read_index_scacquire(gpu.queue) == 0 ? "lags" : "keeps up");
}

CASE(slot_written_after_its_header) {
    check_twins("slot-reuse", [](bool is_correct) {
        Gpu gpu;
        const hsa_signal_t done = new_signal();
        const hsa_signal_t gate = gpu.hold([&] { gpu.barrier({}, is_correct ? done : hsa_signal_t{}); });
        const uint64_t last = hsa_queue_load_write_index_relaxed(gpu.queue) - 1;
        static_cast<hsa_barrier_and_packet_t*>(gpu.queue->base_address)[last].completion_signal = done;
        hsa_signal_store_screlease(gate, 0);
        wait_for(done);
    });
}

// All packets are alike, so the slot that is used twice does not change.
CASE(more_packets_than_slots) {
    check_twins("ring-overflow", [](bool is_correct) {
        Gpu gpu;
        const hsa_signal_t gate = new_signal();
        for (uint32_t count = 0; count < gpu.queue->size; ++count) {
            gpu.barrier(gate, {});
        }
        if (!is_correct) {
            gpu.ring(hsa_queue_add_write_index_relaxed(gpu.queue, 1));
        }
        Gpu().let_every_queue_be_polled();
        hsa_signal_store_screlease(gate, 0);
        gpu.finish();
    });
}

CASE(doorbell_short_of_the_last_packet) {
    if (is_child()) {
        Gpu gpu;
        hsa_barrier_and_packet_t packet = {};
        const uint64_t first = gpu.publish(&packet, HSA_PACKET_TYPE_BARRIER_AND, {});
        packet.completion_signal = new_signal();
        const uint64_t last = gpu.publish(&packet, HSA_PACKET_TYPE_BARRIER_AND, {});
        gpu.ring(harness::setting_or("TEST_IS_CORRECT", 0) ? last : first);
        return wait_for(packet.completion_signal);
    }
    // Under some seeds the queue runs whatever is valid.
    int seed = 0;
    harness::Child child = run_strictly(seed);
    while (child.status == 0 && seed < 2 * kSeeds) {
        child = run_strictly(++seed);
    }
    check_finding(child, "doorbell", seed);
    CHECK_EXIT(run_strictly(seed, {"TEST_IS_CORRECT=1"}), 0);
}

CASE(too_little_scratch) {
    check_twins("scratch-size", [](bool is_correct) {
        Gpu gpu;
        unsigned* word = new (gpu.allocate(Memory::kCoherentHost)) unsigned(200);
        gpu.scratch_bytes = is_correct ? 1024 : 512;
        gpu.dispatch("use_stack", gpu.arguments(word, word));
        gpu.finish();
        CHECK_EQ(*word, 42u);
    });
}

CASE(gws_barrier_set_up_once_for_two_kernels) {
    check_twins("grid-sync", [](bool is_correct) {
        Gpu gpu(0, HSA_QUEUE_TYPE_COOPERATIVE);
        const Arguments* none = gpu.arguments(nullptr, nullptr);
        gpu.dispatch("set_up_gws", none);
        gpu.dispatch("meet_at_gws", none);
        if (is_correct) {
            gpu.dispatch("set_up_gws", none);
        }
        gpu.dispatch("meet_at_gws", none);
        gpu.finish();
    });
}

CASE(barrier_value_on_a_gpu_without_it) {
    const auto program = [](bool is_correct) {
        constexpr uint16_t kBarrierValue = 2;
        Gpu gpu(is_correct ? 0 : 1);
        const hsa_barrier_and_packet_t zeros = {};
        gpu.publish(&zeros, HSA_PACKET_TYPE_VENDOR_SPECIFIC, {}, kBarrierValue);
        gpu.finish();
    };
    check_twins("packet-type", program, {"ROSEHIP_GPU=gfx90a,gfx1030", "ROSEHIP_NO_EXEC=1"});
}
