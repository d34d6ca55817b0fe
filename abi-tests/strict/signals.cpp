// Signals that are shared, or armed again too soon.
#include "bare.h"
#include "runs.h"

CASE(one_signal_for_two_packets) {
    check_twins("signal-reuse", [](bool is_correct) {
        Gpu gpu;
        const hsa_signal_t first = new_signal(), second = is_correct ? new_signal() : first;
        const hsa_signal_t gate = gpu.hold([&] {
            gpu.barrier({}, first);
            gpu.barrier({}, second);
        });
        hsa_signal_store_screlease(gate, 0);
        wait_for(second);
    });
}

CASE(armed_again_before_its_waiter_passed) {
    check_twins("signal-reuse", [](bool is_correct) {
        Gpu first, second;
        const hsa_signal_t event = new_signal();
        const hsa_signal_t gate = second.hold([&] { second.barrier(event, {}); });
        first.barrier({}, event);
        wait_for(event);
        if (!is_correct) {
            hsa_signal_store_screlease(event, 1);
        }
        hsa_signal_store_screlease(gate, 0);
        second.finish();
    });
}

CASE(armed_again_before_a_copy_passed) {
    check_twins("signal-reuse", [](bool is_correct) {
        Gpu gpu;
        unsigned *device = gpu.allocate(Memory::kDevice), *host = gpu.allocate(Memory::kCoherentHost);
        const hsa_signal_t gate = new_signal(), event = new_signal(), done = new_signal();
        gpu.copy(device, host, new_signal(), gate);
        gpu.copy(device + 1, host, done, event);
        gpu.let_every_queue_be_polled();
        gpu.barrier({}, event);
        wait_for(event);
        if (!is_correct) {
            hsa_signal_store_screlease(event, 1);
        }
        hsa_signal_store_screlease(gate, 0);
        wait_for(done);
    });
}

CASE(not_armed) {
    check_twins("signal-count", [](bool is_correct) {
        Gpu gpu;
        gpu.barrier({}, new_signal(is_correct ? 1 : 0));
        gpu.finish();
    });
}

CASE(one_counter_for_two_copies) {
    check_twins("signal-count", [](bool is_correct) {
        Gpu gpu;
        unsigned *device = gpu.allocate(Memory::kDevice), *host = gpu.allocate(Memory::kCoherentHost);
        const hsa_signal_t first = new_signal(is_correct ? 1 : 2), second = is_correct ? new_signal() : first;
        gpu.copy(device, host, first);
        gpu.copy(device + 1, host, second);
        wait_for(second);
    });
}
