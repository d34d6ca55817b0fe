// What HIP calls cost the host. To add a line to the table, add a measurement to main.
#include <dlfcn.h>

#include "../examples/support.hpp"
#include "copies.hpp"
#include "graphs.hpp"
#include "harness.hpp"
#include "kernels.hip"
#include "pointers.hpp"
#include "pools.hpp"
#include "scaling.hpp"
#include "streams.hpp"
#include "waiting.hpp"

using bench::repeat;

constexpr size_t kSmall = 4 << 10;

// Lets the table make sure that it compares two different libraries.
static void report_library() {
    Dl_info symbol{};
    if (!dladdr(dlsym(RTLD_DEFAULT, "hipGetDevice"), &symbol)) {
        bench::fail("cannot tell which HIP library is loaded");
    }
    std::printf("run\tlibrary\t%s\n", symbol.dli_fname);
}

static void time_shortest_calls(const std::string& suffix) {
    bench::call_time("hipGetDevice" + suffix, 1'000'000, repeat([] {
        int ordinal = 0;
        HIP_CHECK(hipGetDevice(&ordinal));
    }));
    bench::call_time("hipSetDevice" + suffix, 1'000'000, repeat([] { HIP_CHECK(hipSetDevice(0)); }));
    bench::call_time("hipGetLastError" + suffix, 1'000'000, repeat([] { HIP_CHECK(hipGetLastError()); }));
}

int main(int argc, char** argv) {
    bench::start(argc, argv, [] {
        no_arguments<<<1, 64>>>();
        HIP_CHECK(hipGetLastError());
        HIP_CHECK(hipDeviceSynchronize());
    });
    report_library();

    hipStream_t stream;
    float *device, *other, *pinned;
    HIP_CHECK(hipStreamCreate(&stream));
    HIP_CHECK(hipMalloc(&device, kSmall));
    HIP_CHECK(hipMalloc(&other, kSmall));
    HIP_CHECK(hipHostMalloc(&pinned, kSmall));

    const auto launch = [&](hipStream_t on) {
        twelve_arguments<<<1, 64, 0, on>>>(device, other, device, other, 1, 2, 3, 4, 5, 6, 7, 8);
    };
    if (bench::pass() == bench::Pass::kScale) {
        scaling::measure(stream, launch);
        return 0;
    }
    if (bench::pass() == bench::Pass::kExecute) {
        waiting::measure(stream);
        return 0;
    }

    const auto synchronise = [&] {
        HIP_CHECK(hipGetLastError());
        HIP_CHECK(hipStreamSynchronize(stream));
    };
    const auto enqueue_time = [&](const char* name, auto operation) {
        bench::enqueue_time(name, repeat(operation), synchronise);
    };

    if (std::getenv("ROSEHIP_TRACE_FOLDER")) {
        enqueue_time("enqueue, 12 arguments, traced", [&] { launch(stream); });
        return 0;
    }
    enqueue_time(bench::kEnqueueEmpty, [&] { no_arguments<<<1, 64, 0, stream>>>(); });
    enqueue_time(bench::kEnqueueTwelve, [&] { launch(stream); });
    bench::enqueue_time("enqueue, null stream", repeat([] { no_arguments<<<1, 64>>>(); }), scaling::synchronise);

    bench::wait_time(bench::kRoundTrip, repeat([&] {
        no_arguments<<<1, 64, 0, stream>>>();
        HIP_CHECK(hipStreamSynchronize(stream));
    }));
    streams::measure(stream, launch, synchronise);

    enqueue_time(bench::kCopyPinned, [&] {
        HIP_CHECK(hipMemcpyAsync(device, pinned, kSmall, hipMemcpyHostToDevice, stream));
    });
    enqueue_time(bench::kCopyOnDevice, [&] {
        HIP_CHECK(hipMemcpyAsync(device, other, kSmall, hipMemcpyDeviceToDevice, stream));
    });
    enqueue_time(bench::kFill, [&] { HIP_CHECK(hipMemsetAsync(device, 0, kSmall, stream)); });

    time_shortest_calls("");
    pointers::measure();

    graphs::measure(stream, launch, synchronise);
    copies::measure(stream, synchronise);
    pools::measure(stream, launch, synchronise);

    // Last, since rosehip has to tell threads apart from the first failure on.
    if (hipSetDevice(-1) == hipSuccess || hipGetLastError() == hipSuccess) {
        bench::fail("a call that should fail has not");
    }
    time_shortest_calls(", once a call has failed");
}
