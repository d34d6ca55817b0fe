// A process ends with its own status, whatever is queued and whatever its other threads are doing.
#include <unistd.h>

#include "common.h"

constexpr int kChosenStatus = 42;

// Runs `body`, which has to end the process, in a child.
template <class Body> void check_ending(Body body, const std::vector<std::string>& settings = {}) {
    in_child_with(settings, [&] { alarm(30), body(); }, kChosenStatus);
}

CASE(with_work_in_flight, sample) {
    check_ending([] {
        hipStream_t stream;
        unsigned *device, *pinned;
        HIP(hipStreamCreate(&stream));
        HIP(hipMalloc(&device, MiB));
        HIP(hipHostMalloc(&pinned, MiB));
        for (unsigned i = 0; i < 1000; ++i) {
            mix_in<<<16, 256, 0, stream>>>(device, i);
            if (i % 100 == 0) {
                HIP(hipMemcpyAsync(pinned, device, MiB, hipMemcpyDeviceToHost, stream));
            }
        }
        std::exit(kChosenStatus);
    });
}

// Exits while `hold` keeps a launch on a stream from running, and another thread waits for it.
template <class Hold> void check_ending_while_held(Hold hold) {
    check_ending([&] {
        const hipStream_t stream = *new Stream;
        hold(stream, *new Pinned<unsigned>);
        do_nothing<<<1, 1, 0, stream>>>();
        std::thread([=] { (void)hipStreamSynchronize(stream); }).detach();
        pause_briefly();
        std::exit(kChosenStatus);
    });
}

CASE(with_a_kernel_that_never_ends, faults) {
    check_ending_while_held([](hipStream_t stream, unsigned* flag) { wait_until_set<<<1, 1, 0, stream>>>(flag); });
}

CASE(with_a_callback_that_never_ends) {
    check_ending_while_held([](hipStream_t stream, unsigned*) { enqueue_on_host(stream, [] { wait_until([] { return false; }); }); });
}

CASE(with_a_value_that_never_comes) {
    check_ending_while_held([](hipStream_t stream, unsigned* flag) { HIP(hipStreamWaitValue32(stream, flag, 1, hipStreamWaitValueEq)); });
}

CASE(from_a_callback) {
    check_ending([] {
        enqueue_on_host(nullptr, [] { std::exit(kChosenStatus); });
        HIP(hipDeviceSynchronize());
    });
}

// The object is built before the first call, so it is destroyed after whatever the runtime has.
CASE(calls_from_static_destructors, sample) {
    check_ending([] {
        static struct Resources {
            unsigned* cell;
            hipStream_t stream;
            hipEvent_t event;
            ~Resources() {
                unsigned value = 0;
                store_value<<<1, 1, 0, stream>>>(cell, 7);
                HIP(hipEventRecord(event, hipStreamPerThread));
                HIP(hipMemcpy(&value, cell, sizeof value, hipMemcpyDeviceToHost));
                REQUIRE(value == 7);
                HIP(hipEventDestroy(event));
                HIP(hipStreamDestroy(stream));
                HIP(hipFree(cell));
            }
        } resources;
        HIP(hipMalloc(&resources.cell, sizeof(unsigned)));
        HIP(hipStreamCreate(&resources.stream));
        HIP(hipEventCreate(&resources.event));
        do_nothing<<<1, 1, 0, hipStreamPerThread>>>();
        std::exit(kChosenStatus);
    });
}

static void (*finalizer)();

// It runs after all static destructors of the program.
[[gnu::destructor]] static void finalize() {
    if (finalizer) {
        finalizer();
    }
}

// The case returns, and so does main.
CHILD(return_with_work_and_finalizers) {
    static unsigned* cells[2];
    static hipStream_t streams[2];
    static const auto release = [](int which) {
        HIP(hipStreamDestroy(streams[which]));
        HIP(hipFree(cells[which]));
        std::printf("released %d\n", which);
    };
    alarm(30);
    std::atexit([] { release(0); });
    finalizer = [] { release(1); };
    for (int which : {0, 1}) {
        HIP(hipMalloc(&cells[which], sizeof(unsigned)));
        HIP(hipStreamCreate(&streams[which]));
        for (unsigned i = 0; i < 100; ++i) {
            mix_in<<<1, 1, 0, streams[which]>>>(cells[which], i);
        }
    }
}

CASE(return_from_main_with_work_and_finalizers) {
    for (int run = 0; run < setting_or("TEST_EXIT_RUNS", 3) && !has_failed(); ++run) {
        const Child child = run_child("exit.return_with_work_and_finalizers");
        CHECK_EXIT(child, 0);
        CHECK_MATCHES(child.output, "*passed\nreleased 0\nreleased 1\n");
        CHECK_EQ(occurrences(child.errors, "rosehip"), 0);
    }
}

// Once exit has begun, these calls may fail; they may not crash or hang.
[[noreturn]] static void work_for_ever(unsigned thread, uint64_t seed, std::atomic<unsigned>& steps) {
    Random random(seed * 8 + thread);
    unsigned *device = nullptr, *pinned = nullptr;
    hipEvent_t event = nullptr;
    hipStream_t stream = thread == 0 ? nullptr : hipStreamPerThread;
    (void)hipMalloc(&device, 256 * KiB), (void)hipHostMalloc(&pinned, 256 * KiB), (void)hipEventCreate(&event);
    for (;; ++steps) {
        void* block = nullptr;
        switch (random.below(9)) {
        case 0: (void)hipMemcpyAsync(pinned, device, 4 << random.below(17), hipMemcpyDeviceToHost, stream); break;
        case 1: (void)hipEventRecord(event, stream), (void)hipStreamWaitEvent(nullptr, event, 0); break;
        case 2: (void)hipStreamAddCallback(stream, [](hipStream_t, hipError_t, void*) {}, nullptr, 0); break;
        case 3: (void)hipStreamSynchronize(stream); break;
        case 4: (void)hipMalloc(&block, KiB), (void)hipFree(block); break;
        case 5:
            if (thread >= 2) {
                (void)hipEventRecord(event, stream), (void)hipStreamDestroy(stream);
                (void)hipStreamCreate(&stream), (void)hipStreamWaitEvent(stream, event, 0);
            }
            break;
        default: mix_in<<<1, 1, 0, stream>>>(device, 1);
        }
    }
}

// TEST_EXIT_RUNS sets the number of runs; the seed decides how much work comes before the exit.
CASE(amid_working_threads, sample) {
    const int runs = setting_or("TEST_EXIT_RUNS", 25);
    for (int run = 0; run < runs && !has_failed(); ++run) {
        check_ending([] {
            const int seed = setting_or("TEST_EXIT_SEED", 0);
            static std::atomic<unsigned> steps;
            for (unsigned thread = 0; thread < 4; ++thread) {
                std::thread(work_for_ever, thread, seed, std::ref(steps)).detach();
            }
            const unsigned enough = Random(seed).below(300);
            wait_until([&] { return steps >= enough; });
            std::exit(kChosenStatus);
        }, {format("TEST_EXIT_SEED=%d", run)});
    }
}
