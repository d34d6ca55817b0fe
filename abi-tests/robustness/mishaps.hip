// The corners that the sweep misses: what is left after a failure, a thread's end or a call that waits,
// and calls that could damage the program's own memory.
#include <sys/mman.h>

#include "injection.h"
#include "steps.h"

CASE(new_thread_does_not_inherit_a_capture) {
    // Without the loader's hook, the library's thread-locals are in a stack, which the next thread gets.
    Dl_info library;
    REQUIRE(dladdr(exported<void>("hipInit"), &library));
    const char* preloaded = std::getenv("LD_PRELOAD");
    in_child_with({"LD_AUDIT=", format("LD_PRELOAD=%s %s", preloaded ? preloaded : "", library.dli_fname)}, [] {
        const Stream stream;
        hipGraph_t graph;
        std::thread([&] { HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal)); }).join();
        std::thread([&] { CHECK_CODE(hipStreamEndCapture(stream, &graph), hipErrorStreamCaptureWrongThread); }).join();
    });
}

CASE(failed_records_leave_an_interprocess_event_usable, software) {
    in_child_with({format("ROSEHIP_INJECT=allocation:%s+", injection::kLater)}, [] {
        const Event event(hipEventInterprocess | hipEventDisableTiming);
        HIP(hipEventRecord(event, nullptr));
        HIP(hipEventSynchronize(event));
        // No queue of its priority is open yet.
        hipStream_t stream;
        HIP(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, 1));
        injection::begin();
        for (int lane = 0; lane < 128; ++lane) {
            REQUIRE(hipEventRecord(event, stream) == hipErrorOutOfMemory);
        }
        injection::end();
        HIP(hipEventRecord(event, stream));
        HIP(hipEventSynchronize(event));
    });
}

CASE(first_launch_of_a_priority_on_a_full_gpu, software) {
    hipStream_t stream;
    HIP(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, 1));
    check_that_kernels_run();
    std::vector<void*> blocks;
    for (size_t size = size_t(1) << 40; size >= 2 * MiB; size /= 2) {
        for (void* block; hipMalloc(&block, size) == hipSuccess;) {
            blocks.push_back(block);
        }
    }
    const Pinned<unsigned> cell;
    const hipError_t code = launch(stream, store_value, cell, 1);
    CHECK(code == hipSuccess || code == hipErrorOutOfMemory);
    for (void* block : blocks) {
        HIP(hipFree(block));
    }
    HIP(launch(stream, store_value, cell, 2));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(cell.load(), 2);
}

CASE(threads_take_turns_to_have_queues_created) {
    const std::string tool = built_file("libhsa-overlaps.so");
    in_child_with({"HSA_TOOLS_LIB=" + show(tool), "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1"}, [&] {
        HIP(hipInit(0));
        REQUIRE(dlopen(tool.c_str(), RTLD_NOW | RTLD_NOLOAD));
        on_threads(4, [](unsigned thread) {
            hipStream_t stream;
            HIP(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, int(thread) - 1));
            void* no_arguments[1] = {};
            HIP(thread < 3 ? hipEventRecord(Event(), stream)
                           : hipLaunchCooperativeKernel(reinterpret_cast<const void*>(do_nothing), 1, 1, no_arguments, 0, stream));
            HIP(hipStreamSynchronize(stream));
        });
    });
}

CASE(result_may_overwrite_the_list_of_dependencies) {
    hipGraph_t graph;
    hipGraphNode_t first, node, from, to;
    size_t count = 1;
    HIP(hipGraphCreate(&graph, 0));
    HIP(hipGraphAddEmptyNode(&first, graph, nullptr, 0));
    node = first;
    HIP(hipGraphAddEmptyNode(&node, graph, &node, 1));
    HIP(hipGraphGetEdges(graph, &from, &to, &count));
    CHECK(count == 1 && from == first && to == node && node != first);
}

CASE(capture_takes_its_own_list_of_dependencies) {
    steps::capture([](hipStream_t stream) {
        HIP(launch(stream, store_value, nullptr, 0));
        hipStreamCaptureStatus status;
        const hipGraphNode_t* list;
        size_t count;
        HIP(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, nullptr, &list, &count));
        const hipGraphNode_t node = list[0];
        HIP(hipStreamUpdateCaptureDependencies(stream, const_cast<hipGraphNode_t*>(list), count, hipStreamSetCaptureDependencies));
        HIP(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, nullptr, &list, &count));
        CHECK(count == 1 && list[0] == node);
    });
}

// The launch waits for the device, as hipFree would.
CASE(graph_can_be_used_while_its_launch_frees_plain_memory) {
    const Pinned<unsigned> started, released;
    const Stream stream(hipStreamNonBlocking);
    void *memory, *base;
    size_t size;
    HIP(hipMalloc(&memory, KiB));
    const hipGraphExec_t executable = steps::instantiate(steps::capture([&](hipStream_t capturing) {
        HIP(launch(capturing, store_value, started, 1));
        HIP(launch(capturing, wait_until_set, released));
        HIP(hipFreeAsync(memory, capturing));
    }));
    std::thread launcher([&] { HIP(hipGraphLaunch(executable, stream)); });
    wait_until([&] { return started.load(); });
    HIP(hipGraphExecDestroy(executable));
    __atomic_store_n(released.get(), 1, __ATOMIC_RELEASE);
    launcher.join();
    CHECK(hipMemGetAddressRange(&base, &size, memory) != hipSuccess);
}

CASE(registered_memory_keeps_its_advice, software) {
    void* memory = mmap(nullptr, 8 * KiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(madvise(memory, 8 * KiB, MADV_RANDOM) == 0);
    const auto advised_mappings = [] { return occurrences(read_file("/proc/self/smaps"), " rr "); };
    const size_t before = advised_mappings();
    HIP(hipHostRegister(memory, 8 * KiB, hipHostRegisterMapped));
    CHECK(before > 0 && advised_mappings() >= before);
}
