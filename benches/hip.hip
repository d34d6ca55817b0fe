// What HIP calls cost the host. To add a line to the table, add a measurement to main.
#include <dlfcn.h>

#include "../examples/support.hpp"
#include "copies.hpp"
#include "graphs.hpp"
#include "harness.hpp"
#include "kernels.hip"
#include "pointers.hpp"
#include "pools.hpp"

using bench::repeat;

constexpr size_t kSmall = 4 << 10;

// Lets the table make sure that it compares two different libraries.
static void report_library() {
    Dl_info symbol{};
    if (!dladdr(dlsym(RTLD_DEFAULT, "hipGetDevice"), &symbol)) {
        bench::fail("cannot tell which HIP library is loaded");
    }
    std::printf("library\tpath\t%s\n", symbol.dli_fname);
}

static bench::Loop allocate_and_free(size_t bytes) {
    return repeat([bytes] {
        void* memory = nullptr;
        HIP_CHECK(hipMalloc(&memory, bytes));
        HIP_CHECK(hipFree(memory));
    });
}

int main(int argc, char** argv) {
    bench::start(argc, argv, [] {
        no_arguments<<<1, 64>>>();
        HIP_CHECK(hipGetLastError());
        HIP_CHECK(hipDeviceSynchronize());
    });
    report_library();

    hipStream_t stream;
    hipEvent_t event;
    float *device, *other, *pinned;
    HIP_CHECK(hipStreamCreate(&stream));
    HIP_CHECK(hipEventCreate(&event));
    HIP_CHECK(hipMalloc(&device, kSmall));
    HIP_CHECK(hipMalloc(&other, kSmall));
    HIP_CHECK(hipHostMalloc(&pinned, kSmall));

    const auto synchronise = [&] {
        HIP_CHECK(hipGetLastError());
        HIP_CHECK(hipStreamSynchronize(stream));
    };
    const auto enqueue_time = [&](const char* name, auto operation) {
        bench::enqueue_time(name, repeat(operation), synchronise);
    };

    enqueue_time(bench::kEnqueueEmpty, [&] { no_arguments<<<1, 64, 0, stream>>>(); });
    const auto launch = [&](hipStream_t on) {
        twelve_arguments<<<1, 64, 0, on>>>(device, other, device, other, 1, 2, 3, 4, 5, 6, 7, 8);
    };
    enqueue_time(bench::kEnqueueTwelve, [&] { launch(stream); });
    enqueue_time("enqueue, null stream", [] { no_arguments<<<1, 64>>>(); });
    HIP_CHECK(hipDeviceSynchronize());

    bench::wait_time(bench::kRoundTrip, repeat([&] {
        no_arguments<<<1, 64, 0, stream>>>();
        HIP_CHECK(hipStreamSynchronize(stream));
    }));

    enqueue_time("hipEventRecord", [&] { HIP_CHECK(hipEventRecord(event, stream)); });
    enqueue_time("hipMemcpyAsync, 4 KiB pinned", [&] {
        HIP_CHECK(hipMemcpyAsync(device, pinned, kSmall, hipMemcpyHostToDevice, stream));
    });
    enqueue_time("hipMemcpyAsync, 4 KiB on device", [&] {
        HIP_CHECK(hipMemcpyAsync(device, other, kSmall, hipMemcpyDeviceToDevice, stream));
    });
    enqueue_time("hipMemsetAsync, 4 KiB", [&] {
        HIP_CHECK(hipMemsetAsync(device, 0, kSmall, stream));
    });

    bench::call_time("hipGetDevice", 1'000'000, repeat([] {
        int ordinal = 0;
        HIP_CHECK(hipGetDevice(&ordinal));
    }));
    for (const auto& [name, bytes, count] : bench::kAllocations) {
        bench::call_time(name, count, allocate_and_free(bytes));
    }
    pointers::measure();

    graphs::measure(stream, launch, synchronise);
    copies::measure(stream, synchronise);
    pools::measure(stream, launch, synchronise);
}
