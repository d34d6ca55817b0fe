// Programs for tracing.py to trace.
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "streams.h"

template <class T, int N> struct Box {};
template <class T> __global__ void templated(T) {}
extern "C" __global__ void quoted() __asm__("say \"hi\" <b>&");
extern "C" __global__ void quoted() {}
extern "C" __global__ void first() {}
extern "C" __global__ void second() {}
extern "C" __global__ void store(volatile int* cell) { *cell = 1; }

static hipStream_t new_stream() {
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    return stream;
}

static void run_first() {
    first<<<1, 1>>>();
    HIP(hipDeviceSynchronize());
}

CHILD(streams) {
    constexpr size_t kLarge = 3 << 20;
    std::vector<char> host(kLarge);
    char* device;
    HIP(hipMalloc(&device, kLarge));
    const hipStream_t one = new_stream(), other = new_stream();
    HIP(hipMemcpyAsync(device, host.data(), kLarge, hipMemcpyHostToDevice, one));
    templated<<<1, 1, 0, one>>>(Box<Box<int, 1>, 2>());
    HIP(hipMemsetAsync(device, 0, 100, one));
    std::thread([&] {
        pthread_setname_np(pthread_self(), "a\"\\<\n\xff");
        quoted<<<1, 1, 0, other>>>();
    }).join();
    run_first();
}

CHILD(graph) {
    const hipStream_t stream = new_stream();
    const hipGraphExec_t executable = graph_of(stream, [&] {
        first<<<1, 1, 0, stream>>>();
        second<<<1, 1, 0, stream>>>();
    });
    HIP(hipGraphLaunch(executable, stream));
    HIP(hipStreamSynchronize(stream));
}

// More than a ring of arguments and a block of a log hold.
CHILD(many_launches) {
    const hipStream_t stream = new_stream();
    for (int i = 0; i < 5000; ++i) {
        first<<<1, 1, 0, stream>>>();
        second<<<1, 1, 0, stream>>>();
    }
    HIP(hipStreamDestroy(stream));
    HIP(hipDeviceSynchronize());
}

CHILD(exit_without_waiting) {
    const hipStream_t stream = new_stream();
    first<<<1, 1, 0, stream>>>();
    while (hipStreamQuery(stream) == hipErrorNotReady) {
        usleep(100);
    }
}

CHILD(killed_in_a_call) {
    run_first();
    // It writes through the pointer.
    std::signal(SIGSEGV, [](int) { std::raise(SIGKILL); });
    (void)hipGetDeviceCount(reinterpret_cast<int*>(64));
}

CHILD(gpu_fault) {
    first<<<1, 1>>>();
    store<<<1, 1>>>(nullptr);
    (void)hipDeviceSynchronize();
}

CHILD(wait_for_a_signal) {
    // The tests may be running under nohup.
    std::signal(SIGHUP, SIG_DFL);
    run_first();
    std::puts("ready");
    std::fflush(stdout);
    pause();
}

CHILD(family) {
    make_a_call();
    const pid_t child = fork();
    child ? run_first() : (second<<<1, 1>>>(), HIP(hipDeviceSynchronize()));
    if (child) {
        waitpid(child, nullptr, 0);
        execl("./scenes", "scenes", "scenes.graph", nullptr);
    }
}

CHILD(short_threads) {
    struct LastCall {
        ~LastCall() { make_a_call(); }
    };
    for (int i = 0; i < 300; ++i) {
        std::thread([] {
            thread_local LastCall last;
            make_a_call();
        }).join();
    }
    REQUIRE(std::system("ls \"$ROSEHIP_TRACE_FOLDER\"/*.log") == 0);
}

CHILD(no_room) {
    run_first();
    const rlimit limit{4096, 4096};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    for (int i = 0; i < 20'000; ++i) {
        make_a_call();
    }
    run_first();
    std::puts("finished");
}

CHILD(own_tracer) {
    using Hook = int (*)(uint32_t, uint32_t, void*);
    const auto set = exported<void(Hook)>("hipRegisterTracerCallback");
    static int heard;
    set(nullptr);
    run_first();
    set([](uint32_t, uint32_t, void*) { return ++heard, -1; });
    make_a_call();
    std::printf("heard %d\n", heard);
}
