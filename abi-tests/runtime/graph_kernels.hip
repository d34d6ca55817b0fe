// Kernel nodes: their arguments, shapes and attributes.
#include "graphs.h"

namespace graphs::kernel_nodes {

// Counts the threads, through shared memory, and notes the last one's place.
__global__ void survey(unsigned* report) {
    extern __shared__ unsigned staged[];
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    staged[thread] = 1;
    __syncthreads();
    atomicAdd(report, staged[blockDim.x * blockDim.y * blockDim.z - 1 - thread]);
    atomicMax(report + 1, blockIdx.x * 100 + blockIdx.y * 10 + blockIdx.z);
    atomicMax(report + 2, gridDim.x * 100 + gridDim.y * 10 + gridDim.z);
}

// Indexing by a value that is not known keeps the array in scratch memory.
__global__ void sum_through_scratch(unsigned* sum, unsigned step) {
    volatile unsigned values[300];
    for (unsigned i = 0; i < 300; ++i) {
        values[i * step % 300] = i;
    }
    *sum = values[step] + values[2 * step];
}

__device__ __attribute__((noinline)) unsigned descend(unsigned depth) {
    volatile unsigned own = depth;
    return depth ? descend(depth - 1) + own : 0;
}

__global__ void sum_by_recursion(unsigned* sum, unsigned depth) { *sum = descend(depth); }

static void set_survey_shape(hipKernelNodeParams& call, dim3 grid, dim3 block) {
    call.gridDim = grid;
    call.blockDim = block;
    call.sharedMemBytes = block.x * block.y * block.z * sizeof(unsigned);
}

CASE(shape_is_kept_and_replaced, sample) {
    DeviceArray<unsigned> report(3), later_report(3);
    KernelCall call(survey, report);
    set_survey_shape(call, {2, 3, 4}, {5, 3, 2});
    Graph graph;
    const Node node = graph.kernel(call);
    CHECK_EQ(type_of(node), hipGraphNodeTypeKernel);
    const Exec exec(graph);
    exec.run();
    CHECK_SAME(report.read(), std::vector<unsigned>({24 * 30, 123, 234}));

    call.arguments = {later_report};
    set_survey_shape(call, {3, 1, 2}, {100, 2, 1});
    HIP(hipGraphExecKernelNodeSetParams(exec, node, call));
    exec.run();
    CHECK_SAME(later_report.read(), std::vector<unsigned>({6 * 200, 201, 312}));
}

CASE(no_arguments) {
    hipKernelNodeParams call = KernelCall(do_nothing);
    call.kernelParams = nullptr;
    Pinned<unsigned> number;
    Graph graph;
    graph.digit(number, 1, {graph.kernel(call)});
    CHECK_EQ(number_from(graph, number), 1);
}

CASE(scratch_memory) {
    Pinned<unsigned> sum;
    Graph graph;
    graph.kernel(KernelCall(sum_through_scratch, sum, 7));
    CHECK_EQ(number_from(graph, sum), 3);
}

// Only the first of these kernels can be a ready packet.
CASE(update_to_and_from_a_dynamic_stack) {
    Pinned<unsigned> sum;
    Graph graph, recursive;
    const Node node = graph.kernel(KernelCall(add_to, sum, 1));
    recursive.kernel(KernelCall(sum_by_recursion, sum, 5));
    const unsigned expected = number_from(recursive, sum);
    const Exec exec(graph);
    HIP(hipGraphExecKernelNodeSetParams(exec, node, KernelCall(sum_by_recursion, sum, 3)));
    CHECK(number_from(exec, sum) != expected);
    HIP(hipGraphExecKernelNodeSetParams(exec, node, KernelCall(sum_by_recursion, sum, 5)));
    CHECK_EQ(number_from(exec, sum), expected);
    exec.update(graph);
    CHECK_EQ(number_from(exec, sum), 1);
}

CASE(dynamic_stack) {
    Pinned<unsigned> sum;
    Graph graph;
    graph.kernel(KernelCall(sum_by_recursion, sum, 10));
    CHECK_EQ(number_from(graph, sum), 55);
}

CASE(arguments_are_copied) {
    Pinned<unsigned> number;
    KernelCall call(append_digit, number, 1);
    Graph graph;
    const Node first = graph.kernel(call), second = graph.kernel(call, {first}), third = graph.kernel(call, {second});
    call.arguments = {number, 2};
    HIP(hipGraphKernelNodeSetParams(second, call));
    call.arguments = {number, 3};
    const Exec exec(graph);
    HIP(hipGraphExecKernelNodeSetParams(exec, third, call));
    call.arguments = {nullptr, 4};
    CHECK_EQ(number_from(graph, number), 121);
    graph.destroy();
    CHECK_EQ(number_from(exec, number), 123);
}

// Programs read a captured node's parameters, change one pointer, and set them again.
CASE(parameters_are_read_and_set_again) {
    const Stream stream;
    Pinned<unsigned> number;
    const Graph graph = capture(stream, [&] { append_digit<<<dim3(1, 1, 1), 1, 24, stream>>>(number, 7); });
    const Node node = nodes_of(graph).at(0);
    hipKernelNodeParams read = {};
    HIP(hipGraphKernelNodeGetParams(node, &read));
    CHECK_EQ(read.func, reinterpret_cast<void*>(append_digit));
    CHECK(read.gridDim.x == 1 && read.blockDim.z == 1 && read.sharedMemBytes == 24 && !read.extra);
    CHECK_EQ(*static_cast<unsigned**>(read.kernelParams[0]), number);
    CHECK_EQ(*static_cast<unsigned*>(read.kernelParams[1]), 7);
    HIP(hipGraphKernelNodeSetParams(node, &read));
    CHECK_EQ(number_from(graph, number), 7);

    unsigned digit = 8;
    HIP(hipGraphKernelNodeGetParams(node, &read));
    void* arguments[] = {read.kernelParams[0], &digit};
    read.kernelParams = arguments;
    HIP(hipGraphKernelNodeSetParams(node, &read));
    CHECK_EQ(number_from(graph, number), 8);
}

CASE(function_is_replaced) {
    Pinned<unsigned> number(2);
    number[1] = 66;
    Graph graph;
    const Node node = graph.kernel(KernelCall(do_nothing));
    const Exec exec(graph);
    HIP(hipGraphKernelNodeSetParams(node, KernelCall(copy_word, number, number + 1)));
    CHECK_EQ(number_from(graph, number), 66);
    HIP(hipGraphExecKernelNodeSetParams(exec, node, KernelCall(sum_through_scratch, number, 7)));
    CHECK_EQ(number_from(exec, number), 3);
}

CASE(module_function_with_packed_arguments) {
    const RampKernel ramp;
    Pinned<unsigned> output;
    struct {
        char scale;
        unsigned* output;
        short offset;
    } packed = {1, output, 5};
    size_t size = sizeof packed;
    void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    Graph graph;
    const Node node = graph.kernel({dim3(1), extra, ramp.function(), dim3(1), nullptr, 4});
    packed = {};
    CHECK_EQ(number_from(graph, output), 1005);

    hipKernelNodeParams read = {};
    HIP(hipGraphKernelNodeGetParams(node, &read));
    REQUIRE(read.extra && !read.kernelParams);
    CHECK_EQ(static_cast<decltype(packed)*>(read.extra[1])->offset, 5);
}

CASE(function_of_an_unloaded_module_is_no_update) {
    auto ramp = std::make_unique<RampKernel>();
    const Pinned<unsigned> cell;
    char scale = 1;
    unsigned* output = cell;
    short offset = 5;
    void* arguments[] = {&scale, &output, &offset};
    const hipKernelNodeParams parameters = {dim3(1), nullptr, ramp->function(), dim3(1), arguments, 4};
    Graph graph;
    const Node node = graph.kernel(parameters);
    const Exec exec(graph);
    for (offset = 6; offset <= 7; ++offset) {
        HIP(hipGraphExecKernelNodeSetParams(exec, node, &parameters));
    }
    CHECK_EQ(number_from(exec, cell), 1007);
    ramp.reset();
    CHECK(hipGraphExecKernelNodeSetParams(exec, node, &parameters) != hipSuccess);
}

// Gives changed parameters to the three calls that take them, none of which may change anything.
template <class Change> void check_refused(hipError_t code, Change change) {
    Pinned<unsigned> number;
    Graph graph;
    Node node = graph.digit(number, 1), added;
    const Exec exec(graph);
    KernelCall call(append_digit, number, 2);
    change(call);
    CHECK_CODE(hipGraphAddKernelNode(&added, graph, &node, 1, call), code);
    CHECK_CODE(hipGraphKernelNodeSetParams(node, call), code);
    CHECK_CODE(hipGraphExecKernelNodeSetParams(exec, node, call), code);
    CHECK_EQ(number_from(graph, number), 1);
    CHECK_EQ(number_from(exec, number), 1);
}

CASE(bad_shapes, abi) {
    const hipError_t empty = kAbi == 7 ? hipErrorInvalidConfiguration : hipErrorInvalidValue;
    check_refused(empty, [](hipKernelNodeParams& call) { call.gridDim.y = 0; });
    check_refused(empty, [](hipKernelNodeParams& call) { call.blockDim.x = 0; });
    check_refused(kHip52 ? hipErrorInvalidConfiguration : empty, [](hipKernelNodeParams& call) { call.blockDim.x = 2048; });
    check_refused(kTooMuchSharedMemory, [](hipKernelNodeParams& call) { call.sharedMemBytes = MiB; });
}

CASE(grid_of_too_many_threads) {
    check_refused(hipErrorInvalidConfiguration, [](hipKernelNodeParams& call) { call.gridDim = 1 << 24, call.blockDim = 256; });
}

CASE(missing_function_or_arguments) {
    check_refused(hipErrorInvalidValue, [](hipKernelNodeParams& call) { call.func = nullptr; });
    check_refused(hipErrorInvalidValue, [](hipKernelNodeParams& call) { call.kernelParams = nullptr; });
}

CASE(missing_argument_leaves_the_last_update_whole) {
    if (on_stock()) {
        skip("AMD's library reads through each pointer");
    }
    Pinned<unsigned> number, other;
    Graph graph;
    const Node node = graph.digit(number, 1);
    const Exec exec(graph);
    for (const unsigned digit : {2, 3, 4}) {
        HIP(hipGraphExecKernelNodeSetParams(exec, node, KernelCall(append_digit, number, digit)));
        KernelCall refused(append_digit, other, 9);
        refused.kernelParams[1] = nullptr;
        CHECK_INVALID(hipGraphExecKernelNodeSetParams(exec, node, refused));
        refused.kernelParams = nullptr;
        CHECK_INVALID(hipGraphExecKernelNodeSetParams(exec, node, refused));
        CHECK_EQ(number_from(exec, number), digit);
    }
    CHECK_EQ(other.load(), 0);
}

__global__ void add_mixed_sizes(char a, unsigned* sum, int b, uint3 c, long d, long e, short f, int g) {
    *sum = a + b + c.x + c.z + (d >> 32) + e + f + g;
}

CASE(arguments_of_mixed_sizes_are_updated_again_and_again) {
    Pinned<unsigned> sum;
    Graph graph;
    const Node node = graph.kernel(KernelCall(add_mixed_sizes, 0, sum, 0, {}, 0, 0, 0, 0));
    const Exec exec(graph);
    for (const unsigned n : {1, 2, 3, 4}) {
        const KernelCall call(add_mixed_sizes, n, sum, 10 * n, {100 * n, 0, 1'000 * n}, 100'000L * n << 32,
                              1'000'000 * n, -int(n), 10'000'000 * n);
        HIP(hipGraphExecKernelNodeSetParams(exec, node, call));
        CHECK_EQ(number_from(exec, sum), 11'101'110 * n);
    }
}

CASE(host_function_is_not_a_kernel) {
    check_refused(hipErrorInvalidDeviceFunction,
                  [](hipKernelNodeParams& call) { call.func = reinterpret_cast<void*>(pause_briefly); });
}

#if SINCE_HIP(5, 7)
static hipKernelNodeAttrValue attribute_of(Node node, hipKernelNodeAttrID attribute) {
    hipKernelNodeAttrValue value = {};
    HIP(hipGraphKernelNodeGetAttribute(node, attribute, &value));
    return value;
}

CASE(attributes_are_kept_and_copied, since_5_7) {
    Graph graph;
    const Node node = graph.kernel(KernelCall(do_nothing)), other = graph.kernel(KernelCall(do_nothing));
    CHECK_EQ(attribute_of(node, hipKernelNodeAttributeCooperative).cooperative, 0);
    hipKernelNodeAttrValue value = {};
    value.accessPolicyWindow = {nullptr, hipAccessPropertyPersisting, 0.5f, hipAccessPropertyStreaming, 0};
    HIP(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeAccessPolicyWindow, &value));
    HIP(hipGraphKernelNodeCopyAttributes(node, other));
    for (Node each : {node, other}) {
        const hipAccessPolicyWindow window = attribute_of(each, hipKernelNodeAttributeAccessPolicyWindow).accessPolicyWindow;
        CHECK(window.hitRatio == 0.5f && window.hitProp == hipAccessPropertyPersisting);
    }
    value = {};
    value.cooperative = 1;
    HIP(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeCooperative, &value));
    CHECK_EQ(attribute_of(node, hipKernelNodeAttributeCooperative).cooperative, 1);
}

CASE(only_the_last_attribute_is_read, since_5_7) {
    Graph graph;
    const Node node = graph.kernel(KernelCall(do_nothing)), other = graph.kernel(KernelCall(do_nothing));
    hipKernelNodeAttrValue value = {};
    HIP(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeCooperative, &value));
    HIP(hipGraphKernelNodeSetAttribute(other, hipKernelNodeAttributeAccessPolicyWindow, &value));
    CHECK_INVALID(hipGraphKernelNodeGetAttribute(node, hipKernelNodeAttributeAccessPolicyWindow, &value));
    CHECK_CODE(hipGraphKernelNodeCopyAttributes(node, other), hipErrorInvalidContext);
}

CASE(bad_attributes, since_5_7) {
    Graph graph;
    const Node node = graph.kernel(KernelCall(do_nothing));
    hipKernelNodeAttrValue value = {};
    CHECK_INVALID(hipGraphKernelNodeGetAttribute(node, hipKernelNodeAttrID(0), &value));
    CHECK_INVALID(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttrID(0), &value));
    CHECK_INVALID(hipGraphKernelNodeGetAttribute(node, hipKernelNodeAttributeCooperative, nullptr));
    CHECK_INVALID(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeCooperative, nullptr));
    value.accessPolicyWindow.hitRatio = 2;
    CHECK_INVALID(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeAccessPolicyWindow, &value));
    value.accessPolicyWindow = {nullptr, hipAccessPropertyNormal, 1, hipAccessPropertyPersisting, 0};
    CHECK_INVALID(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeAccessPolicyWindow, &value));
}

CASE(only_5_7_has_room_for_a_window, since_5_7) {
    Graph graph;
    const Node node = graph.kernel(KernelCall(do_nothing));
    const auto set = [&](float ratio, size_t bytes) {
        hipKernelNodeAttrValue value = {};
        value.accessPolicyWindow = {nullptr, hipAccessPropertyNormal, ratio, hipAccessPropertyNormal, bytes};
        return hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeAccessPolicyWindow, &value);
    };
    CHECK_CODE(set(1, 1023), kHip57 ? hipSuccess : hipErrorInvalidValue);
    CHECK_INVALID(set(1, 1024));
    CHECK_INVALID(set(0, 1));
    CHECK_EQ(attribute_of(node, hipKernelNodeAttributeAccessPolicyWindow).accessPolicyWindow.num_bytes, kHip57 ? 1023 : 0);
}
#endif

#if SINCE_HIP(6, 4)
CASE(priority, since_6_4) {
    Graph graph;
    const Node node = graph.kernel(KernelCall(do_nothing));
    hipKernelNodeAttrValue value = {};
    int least;
    HIP(hipDeviceGetStreamPriorityRange(&least, &value.priority));
    HIP(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributePriority, &value));
    CHECK_EQ(attribute_of(node, hipKernelNodeAttributePriority).priority, value.priority);
    value.priority = 99;
    CHECK_INVALID(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributePriority, &value));
}
#endif

} // namespace graphs::kernel_nodes
