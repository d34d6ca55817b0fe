// What a warm call must not do on its thread: allocate, make a system call, or look at idle streams.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <deque>

#include "common.h"
#include "heap_counter.h"
#include "stepping.h"

static void launch_many(hipStream_t stream, unsigned* state, unsigned count) {
    for (unsigned i = 0; i < count; ++i) {
        mix_in<<<1, 1, 0, stream>>>(state, i);
    }
}

CASE(no_heap_allocation, sample) {
    const size_t at_start = heap_allocations_of_this_thread();
    const Stream blocking, non_blocking(hipStreamNonBlocking);
    DeviceArray<unsigned> state(1);
    REQUIRE(heap_allocations_of_this_thread() > at_start);
    for (hipStream_t stream : {hipStream_t(nullptr), hipStream_t(blocking), hipStream_t(non_blocking), hipStreamPerThread}) {
        launch_many(stream, state, 3);
        HIP(hipMemsetAsync(state, 0, sizeof(unsigned), stream));
        HIP(hipStreamSynchronize(stream));
        const size_t before = heap_allocations_of_this_thread();
        launch_many(stream, state, 200);
        CHECK_EQ(heap_allocations_of_this_thread() - before, 0);
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(state.read()[0], mixed_sequence(200));
    }
}

// From here on, any system call of this thread but exit_group ends the process with SIGSYS.
static void forbid_system_calls() {
    sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    const sock_fprog program = {std::size(rules), rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

CHILD(launch_without_system_calls) {
    const Stream stream;
    DeviceArray<unsigned> state(1);
    launch_many(stream, state, 3);
    HIP(hipStreamSynchronize(stream));
    forbid_system_calls();
    launch_many(stream, state, 200);
    _exit(hipGetLastError());
}

// Waking another thread would take a system call too.
CASE(no_system_call) { CHECK_EXIT(run_child("launch_cost.launch_without_system_calls"), 0); }

// A look at each stream would take several instructions.
CASE(idle_streams_add_no_instructions) {
    in_child_with({"HSA_TOOLS_LIB"}, [] {
        constexpr size_t kIdle = 600;
        const Stream blocking;
        const Event event;
        const auto cost_of_a_record = [&](hipStream_t stream) {
            const auto start_afresh = [&] {
                do_nothing<<<1, 1, 0, stream>>>();
                HIP(hipDeviceSynchronize());
            };
            return stepping::instructions_of([&] { HIP(hipEventRecord(event, stream)); }, start_afresh);
        };
        const size_t alone[] = {cost_of_a_record(blocking), cost_of_a_record(nullptr)};
        const std::deque<Stream> streams(kIdle);
        for (const Stream& stream : streams) {
            do_nothing<<<1, 1, 0, stream>>>();
        }
        CHECK(cost_of_a_record(blocking) < alone[0] + 2 * kIdle);
        CHECK(cost_of_a_record(nullptr) < alone[1] + 2 * kIdle);
    });
}

CASE(destroying_a_stream_looks_at_no_other) {
    if (on_stock()) {
        skip("AMD's library destroys a stream in too many instructions to step through");
    }
    in_child_with({"HSA_TOOLS_LIB"}, [] {
        constexpr size_t kOthers = 2000;
        hipStream_t stream;
        const auto make_one = [&] {
            HIP(hipStreamCreate(&stream));
            do_nothing<<<1, 1, 0, stream>>>();
            HIP(hipStreamSynchronize(stream));
        };
        const auto cost = [&] { return stepping::instructions_of([&] { HIP(hipStreamDestroy(stream)); }, make_one); };
        const size_t alone = cost();
        const std::deque<Stream> others(kOthers);
        for (const Stream& other : others) {
            do_nothing<<<1, 1, 0, other>>>();
        }
        CHECK(cost() < alone + kOthers / 2);
    });
}

CASE(an_error_that_was_read_does_not_slow_the_next_reading, abi) {
    if (on_stock()) {
        skip("AMD's library has no shorter way to lose");
    }
    const auto cost = [] {
        return stepping::instructions_of([] { HIP(hipGetLastError()); }, [] { HIP(hipSetDevice(0)); });
    };
    on_threads(1, [](unsigned) { CHECK_CODE(hipSetDevice(-1), hipErrorInvalidDevice); });
    const size_t with_no_error = cost();
    CHECK_CODE(hipSetDevice(-1), hipErrorInvalidDevice);
    CHECK_CODE(hipGetLastError(), hipErrorInvalidDevice);
    CHECK_EQ(cost(), with_no_error);
}
