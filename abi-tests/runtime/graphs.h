// Graphs, executable graphs and captures, for the tests of all three.
#pragma once

#include <functional>
#include <set>
#include <tuple>
#include <utility>

#include "common.h"

#define SINCE_HIP(major, minor) (HIP_VERSION >= major * 10000000 + minor * 100000)

#define CHECK_INVALID(call) check_code(call, hipErrorInvalidValue, #call, __FILE__, __LINE__)
#define CHECK_STATUS(stream, status) CHECK_EQ(status_of(stream), hipStreamCaptureStatus##status)

namespace graphs {

using Node = hipGraphNode_t;
using Nodes = std::vector<Node>;

constexpr hipMemcpyKind kToDevice = hipMemcpyHostToDevice, kToHost = hipMemcpyDeviceToHost,
                        kOnDevice = hipMemcpyDeviceToDevice;
constexpr hipStreamCaptureMode kGlobal = hipStreamCaptureModeGlobal, kThreadLocal = hipStreamCaptureModeThreadLocal,
                               kRelaxed = hipStreamCaptureModeRelaxed;
constexpr hipStreamCaptureMode kModes[] = {kGlobal, kThreadLocal, kRelaxed};

// Whether a call that a capture refuses also invalidates it.
constexpr bool kRefusalInvalidates = kAbi >= 6;

constexpr hipError_t kEndOfIdleStream = kHip52 ? hipErrorStreamCaptureUnmatched : hipErrorIllegalState;

__global__ void copy_word(unsigned* to, const unsigned* from) { *to = *from; }

__global__ void add_to(unsigned* sum, unsigned value) { atomicAdd(sum, value); }

// The parameters of a kernel node of one thread, with the arguments they point to.
template <class... Arguments> class KernelCall : public hipKernelNodeParams {
  public:
    KernelCall(void (*kernel)(Arguments...), typename Same<Arguments>::Type... values)
        : hipKernelNodeParams(), arguments(values...) {
        std::apply([&](auto&... argument) { addresses_ = {&argument..., nullptr}; }, arguments);
        func = reinterpret_cast<void*>(kernel);
        gridDim = blockDim = dim3(1);
        kernelParams = addresses_.data();
    }
    KernelCall(const KernelCall&) = delete;
    operator const hipKernelNodeParams*() const { return this; }

    std::tuple<Arguments...> arguments;

  private:
    std::vector<void*> addresses_;
};

// The parameters of a host node that does what the kernel append_digit does.
class HostDigit : public hipHostNodeParams {
  public:
    HostDigit(unsigned* number, unsigned digit) : hipHostNodeParams{append, this}, number_(number), digit_(digit) {}
    HostDigit(const HostDigit&) = delete;

  private:
    static void append(void* data) {
        const auto& self = *static_cast<HostDigit*>(data);
        *self.number_ = *self.number_ * 10 + self.digit_;
    }

    unsigned* number_;
    unsigned digit_;
};

inline hipMemsetParams row_fill(void* start, unsigned value, size_t width = 1, unsigned element_size = 4) {
    return {start, element_size, 1, 0, value, width};
}

inline hipMemcpy3DParms row_copy(void* to, void* from, size_t bytes, hipMemcpyKind kind) {
    hipMemcpy3DParms copy = {};
    copy.dstPtr = {to, bytes, bytes, 1};
    copy.srcPtr = {from, bytes, bytes, 1};
    copy.extent = {bytes, 1, 1};
    copy.kind = kind;
    return copy;
}

#if SINCE_HIP(6, 4)
inline hipStreamBatchMemOpParams write_of(unsigned* address, unsigned value) {
    hipStreamBatchMemOpParams operation = {};
    operation.writeValue.operation = hipStreamMemOpWriteValue32;
    operation.writeValue.address = address;
    operation.writeValue.value = value;
    return operation;
}
#endif

// The answer of a call that gives first a count and then that many nodes.
template <class Owner> Nodes list_of(hipError_t (*list)(Owner, Node*, size_t*), typename Same<Owner>::Type owner) {
    size_t count = 0;
    HIP(list(owner, nullptr, &count));
    Nodes nodes(count);
    if (count) {
        HIP(list(owner, nodes.data(), &count));
    }
    return nodes;
}

inline Nodes nodes_of(hipGraph_t graph) { return list_of(hipGraphGetNodes, graph); }

inline bool same_nodes(const Nodes& actual, const Nodes& expected) {
    return std::is_permutation(actual.begin(), actual.end(), expected.begin(), expected.end());
}

inline bool has_edges(hipGraph_t graph, const std::multiset<std::pair<Node, Node>>& expected) {
    size_t count = 0;
    HIP(hipGraphGetEdges(graph, nullptr, nullptr, &count));
    Nodes from(count + 1), to(count + 1);
    HIP(hipGraphGetEdges(graph, from.data(), to.data(), &count));
    std::multiset<std::pair<Node, Node>> edges;
    for (size_t i = 0; i < count; ++i) {
        edges.emplace(from[i], to[i]);
    }
    return edges == expected;
}

inline hipGraphNodeType type_of(Node node) {
    hipGraphNodeType type;
    HIP(hipGraphNodeGetType(node, &type));
    return type;
}

class Graph {
  public:
    Graph() { HIP(hipGraphCreate(&graph_, 0)); }
    explicit Graph(hipGraph_t adopted) : graph_(adopted) { REQUIRE(adopted); }
    Graph(Graph&& other) : graph_(std::exchange(other.graph_, nullptr)) {}
    ~Graph() { destroy(); }
    operator hipGraph_t() const { return graph_; }

    void destroy() {
        if (graph_) {
            CHECK_CODE(hipGraphDestroy(std::exchange(graph_, nullptr)), hipSuccess);
        }
    }

    Graph clone() const {
        hipGraph_t copy = nullptr;
        HIP(hipGraphClone(&copy, graph_));
        return Graph(copy);
    }

    // Calls one of the hipGraphAdd…Node functions.
    template <class Add, class... Rest> Node add(Add add_node, const Nodes& after, Rest... rest) {
        Node node = nullptr;
        HIP(add_node(&node, graph_, after.data(), after.size(), rest...));
        return node;
    }

    Node empty(const Nodes& after = {}) { return add(hipGraphAddEmptyNode, after); }
    Node kernel(const hipKernelNodeParams& call, const Nodes& after = {}) {
        return add(hipGraphAddKernelNode, after, &call);
    }
    Node digit(unsigned* number, unsigned digit, const Nodes& after = {}) {
        return kernel(KernelCall(append_digit, number, digit), after);
    }
    Node copy(void* to, const void* from, size_t bytes, hipMemcpyKind kind, const Nodes& after = {}) {
        return add(hipGraphAddMemcpyNode1D, after, to, from, bytes, kind);
    }
    Node fill(const hipMemsetParams& fill, const Nodes& after = {}) { return add(hipGraphAddMemsetNode, after, &fill); }
    Node host(const hipHostNodeParams& call, const Nodes& after = {}) { return add(hipGraphAddHostNode, after, &call); }
    Node child(hipGraph_t child, const Nodes& after = {}) { return add(hipGraphAddChildGraphNode, after, child); }
    Node record(hipEvent_t event, const Nodes& after = {}) { return add(hipGraphAddEventRecordNode, after, event); }
    Node wait(hipEvent_t event, const Nodes& after = {}) { return add(hipGraphAddEventWaitNode, after, event); }

  private:
    hipGraph_t graph_ = nullptr;
};

// A chain of kernels that append these digits.
inline Graph digit_chain(unsigned* number, std::initializer_list<unsigned> digits) {
    Graph graph;
    Nodes last;
    for (unsigned digit : digits) {
        last = {graph.digit(number, digit, last)};
    }
    return graph;
}

class Exec {
  public:
    explicit Exec(hipGraph_t graph) { HIP(hipGraphInstantiate(&exec_, graph, nullptr, nullptr, 0)); }
    explicit Exec(hipGraphExec_t adopted) : exec_(adopted) { REQUIRE(adopted); }
    Exec(const Exec&) = delete;
    ~Exec() { destroy(); }
    operator hipGraphExec_t() const { return exec_; }

    void destroy() {
        if (exec_) {
            CHECK_CODE(hipGraphExecDestroy(std::exchange(exec_, nullptr)), hipSuccess);
        }
    }

    void launch(hipStream_t stream) const { HIP(hipGraphLaunch(exec_, stream)); }

    // Launches on a stream that nothing else is ordered with, and waits for that stream alone.
    void run() const {
        const Stream stream(hipStreamNonBlocking);
        launch(stream);
        HIP(hipStreamSynchronize(stream));
    }

    void update(hipGraph_t graph) const {
        Node culprit = nullptr;
        hipGraphExecUpdateResult result = hipGraphExecUpdateError;
        HIP(hipGraphExecUpdate(exec_, graph, &culprit, &result));
        CHECK_EQ(result, hipGraphExecUpdateSuccess);
    }

  private:
    hipGraphExec_t exec_ = nullptr;
};

// Runs a graph, and returns the number that it builds from zero.
inline unsigned number_from(const Exec& exec, unsigned* number) {
    *number = 0;
    exec.run();
    return *number;
}

inline unsigned number_from(const Graph& graph, unsigned* number) { return number_from(Exec(graph), number); }

// Reads an array, whatever errors the test has provoked.
template <class T> std::vector<T> contents(const DeviceArray<T>& array) {
    (void)hipGetLastError();
    return array.read();
}

// A kernel node that ends when the host lets it.
class Hold {
  public:
    Node add_to(Graph& graph, const Nodes& after = {}) { return graph.kernel(KernelCall(wait_until_set, flag_), after); }
    void release() { __atomic_store_n(flag_.get(), 1, __ATOMIC_RELEASE); }

  private:
    Pinned<unsigned> flag_;
};

// Polls, without any HIP call, for long enough that only a condition which stays false fails.
template <class Condition> bool comes_true(Condition condition) {
    for (unsigned tries = 0; tries < 5000 && !condition(); ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return condition();
}

inline hipStreamCaptureStatus status_of(hipStream_t stream) {
    hipStreamCaptureStatus status;
    HIP(hipStreamIsCapturing(stream, &status));
    return status;
}

struct CaptureInfo {
    explicit CaptureInfo(hipStream_t stream) {
        const Node* first = nullptr;
        size_t count = 0;
        HIP(hipStreamGetCaptureInfo_v2(stream, &status, &id, &graph, &first, &count));
        tail.assign(first, first + count);
    }

    hipStreamCaptureStatus status;
    unsigned long long id = 0;
    hipGraph_t graph = nullptr;
    Nodes tail; // what the next captured node will depend on
};

inline Graph end_capture(hipStream_t stream) {
    hipGraph_t graph = nullptr;
    HIP(hipStreamEndCapture(stream, &graph));
    return Graph(graph);
}

template <class Body> Graph capture(hipStream_t stream, Body body, hipStreamCaptureMode mode = kGlobal) {
    HIP(hipStreamBeginCapture(stream, mode));
    body();
    return end_capture(stream);
}

// Launches append_digit on a capturing stream, and returns its node.
inline Node capture_digit(hipStream_t stream, unsigned* number, unsigned digit) {
    append_digit<<<1, 1, 0, stream>>>(number, digit);
    const Nodes tail = CaptureInfo(stream).tail;
    REQUIRE(tail.size() == 1);
    return tail[0];
}

// Makes `later` wait for what `earlier` holds.
inline void order_streams(hipStream_t earlier, hipStream_t later, hipEvent_t event) {
    HIP(hipEventRecord(event, earlier));
    HIP(hipStreamWaitEvent(later, event, 0));
}

inline void check_capture_fails(hipStream_t stream, hipError_t code) {
    hipGraph_t graph = reinterpret_cast<hipGraph_t>(16);
    CHECK_CODE(hipStreamEndCapture(stream, &graph), code);
    CHECK_EQ(graph, nullptr);
}

// Invalidates the capture that `stream` is in.
inline void invalidate(hipStream_t stream) {
    if (kRefusalInvalidates) {
        CHECK_CODE(hipStreamSynchronize(stream), hipErrorStreamCaptureUnsupported);
        return;
    }
    const Stream other(hipStreamNonBlocking);
    const Event event;
    HIP(hipStreamBeginCapture(other, kRelaxed));
    HIP(hipEventRecord(event, other));
    REQUIRE(hipStreamWaitEvent(stream, event, 0) == hipErrorStreamCaptureMerge);
    check_capture_fails(other, hipErrorStreamCaptureInvalidated);
}

// Checks that a stream is out of any capture: it runs work, and can begin a new one.
inline void check_stream_is_free(hipStream_t stream) {
    REQUIRE(status_of(stream) == hipStreamCaptureStatusNone);
    Pinned<unsigned> number;
    append_digit<<<1, 1, 0, stream>>>(number, 4);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(number.load(), 4);
    CHECK_EQ(number_from(capture(stream, [&] { capture_digit(stream, number, 5); }), number), 5);
}

// hipLaunchHostFunc, or what a program has to do on HIP 5.2, which lacks it.
inline hipError_t launch_host_function(hipStream_t stream, const hipHostNodeParams& call) {
#if SINCE_HIP(5, 7)
    return hipLaunchHostFunc(stream, call.fn, call.userData);
#else
    if (stream && status_of(stream) == hipStreamCaptureStatusActive) {
        const CaptureInfo info(stream);
        Node node;
        HIP(hipGraphAddHostNode(&node, info.graph, info.tail.data(), info.tail.size(), &call));
        return hipStreamUpdateCaptureDependencies(stream, &node, 1, hipStreamSetCaptureDependencies);
    }
    const auto forward = [](hipStream_t, hipError_t, void* data) {
        const auto& call = *static_cast<hipHostNodeParams*>(data);
        call.fn(call.userData);
    };
    return hipStreamAddCallback(stream, forward, const_cast<hipHostNodeParams*>(&call), 0);
#endif
}

// The kernel of fixtures/module.hip, which for one thread stores 1000 plus its last argument.
class RampKernel {
  public:
    explicit RampKernel(const std::string& image = read_file(built_file("module.elf")), const char* name = "ramp") {
        HIP(hipModuleLoadData(&module_, image.data()));
        HIP(hipModuleGetFunction(&function_, module_, name));
    }
    RampKernel(const RampKernel&) = delete;
    ~RampKernel() { CHECK_CODE(hipModuleUnload(module_), hipSuccess); }
    hipFunction_t function() const { return function_; }

    void launch(hipStream_t stream, unsigned* output, short offset) const {
        char scale = 1;
        void* arguments[] = {&scale, &output, &offset};
        HIP(hipModuleLaunchKernel(function_, 1, 1, 1, 1, 1, 1, 4, stream, arguments, nullptr));
    }

  private:
    hipModule_t module_ = nullptr;
    hipFunction_t function_ = nullptr;
};

} // namespace graphs
