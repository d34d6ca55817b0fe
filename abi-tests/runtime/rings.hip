// What only shows in a queue's ring, or in its address.
#include "graphs.h"
#include "memory_kinds.h"
#include "stepping.h"

namespace rings {
using namespace memory_kinds;

struct Places {
    uintptr_t packet, arguments, queue;
};

__global__ void report_places(Places* places) {
#ifdef __HIP_DEVICE_COMPILE__
    constexpr size_t kHiddenQueue = 200 / 8;
    places->packet = uintptr_t(__builtin_amdgcn_dispatch_ptr());
    places->arguments = uintptr_t(__builtin_amdgcn_kernarg_segment_ptr());
    // The builtin is what makes the compiler ask for the hidden argument.
    places->queue = uintptr_t(__builtin_amdgcn_queue_ptr());
    if (kAbi > 5) {
        places->queue = ((const uintptr_t*)__builtin_amdgcn_implicitarg_ptr())[kHiddenQueue];
    }
#else
    (void)places;
#endif
}

inline const hsa_queue_t& queue_of(const Places& places) { return *reinterpret_cast<const hsa_queue_t*>(places.queue); }

inline stepping::Window ring_of(const Places& places) {
    return stepping::ring_at(reinterpret_cast<uintptr_t>(queue_of(places).base_address), queue_of(places).size * 64);
}

// The gate keeps the first queue busy, so that the second launch is on another.
CASE(graph_names_the_queue_that_runs_it, abi, since_6_0) {
    in_child_with({"HSA_TOOLS_LIB"}, [] {
        const Pinned<Places> places;
        const Stream one(hipStreamNonBlocking), other(hipStreamNonBlocking);
        graphs::Graph graph;
        graph.kernel(graphs::KernelCall(report_places, places));
        const graphs::Exec exec(graph);
        const auto queue_named_on = [&](hipStream_t stream) {
            exec.launch(stream);
            HIP(hipStreamSynchronize(stream));
            const stepping::Window ring = ring_of(*places);
            CHECK(ring.start <= places[0].packet && places[0].packet < ring.end);
            return places[0].queue;
        };
        const uintptr_t first = queue_named_on(one);
        const Gate gate(one);
        CHECK(queue_named_on(other) != first);
    });
}

inline bool has_arguments_in_device_memory() { return std::strstr(std::getenv("ROSEHIP_GPU"), "gfx9"); }

// The ring, the doorbells and the page of the latest arguments. The software GPU reads host memory at
// the program's own addresses, so that cannot be watched.
inline std::vector<stepping::Window> windows_of(const Places& places) {
    using Windows = std::vector<stepping::Window>;
    using Visit = void(void* windows, uint64_t start, uint64_t end, bool has_doorbells);
    Windows windows{ring_of(places)};
    if (has_arguments_in_device_memory()) {
        windows.push_back(stepping::arguments_at(places.arguments));
    }
    reinterpret_cast<void (*)(Visit*, void*)>(dlsym(RTLD_DEFAULT, "rosehip_softgpu_list_device_ranges"))(
        [](void* to, uint64_t start, uint64_t end, bool has_doorbells) {
            if (has_doorbells) {
                static_cast<Windows*>(to)->push_back(stepping::doorbells_at(start, end - start));
            }
        },
        &windows);
    return windows;
}

// Stores over PCIe are combined and reordered, and a load is slow. ROCr 5 keeps every ring on the host.
CASE(stores_to_device_memory_are_fenced_and_no_slot_is_read, software, abi, since_6_4) {
    on_software_gpus(1, {"HSA_ALLOCATE_QUEUE_DEV_MEM=1", "HIP_FORCE_DEV_KERNARG=1", "HSA_TOOLS_LIB"}, [] {
        const Pinned<Places> places;
        const Stream stream;
        const Event event;
        const auto launch = [&] { report_places<<<1, 1, 0, stream>>>(places); };
        const Pinned<unsigned> number;
        const graphs::Exec exec(graphs::digit_chain(number, {1, 2, 3}));
        const auto check_second_use = [&](const std::function<void()>& use, const std::string& pattern) {
            use();
            HIP(hipStreamSynchronize(stream));
            CHECK_MATCHES(stepping::step_through(use, windows_of(*places)).trace, pattern.c_str());
            HIP(hipStreamSynchronize(stream));
        };
        const std::string packets = "+(" + stepping::kFencedPackets + ")";
        check_second_use(launch, (has_arguments_in_device_memory() ? stepping::kFlushedArguments : "") + packets);
        check_second_use([&] { exec.launch(stream); }, packets);
        check_second_use([&] { HIP(hipEventRecord(event, stream)); }, packets);
        CHECK_EQ(number.load(), 123123);
    });
}

} // namespace rings
