// What is hardest for `rosehip check`: scattered accesses, fresh memory, and many launches side by side.
// Prints "name <tab> seconds of CPU time".
#include <functional>

#include "../../examples/support.hpp"
#include "selection.hpp"
#include "timing.hpp"

namespace {

constexpr unsigned side = 2048, count = side * side, block = 256, node_count = 3000, stream_count = 2000;

__device__ unsigned own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void transpose(const float* in, float* out) {
    const unsigned at = own_index();
    out[at % side * side + at / side] = in[at];
}

__global__ void gather(const float* in, float* out) { out[own_index()] = in[own_index() * 2654435761u % count]; }

__global__ void sum_lds_rows(float* out) {
    constexpr unsigned size = 64;
    __shared__ float tile[size][size + 1];
    for (unsigned row = threadIdx.x / size; row < size; row += block / size) tile[row][threadIdx.x % size] = row;
    __syncthreads();
    float total = 0;
    for (unsigned column = 0; column < size; column++) total += tile[threadIdx.x % size][column] * column;
    out[own_index()] = total;
}

__global__ void sum_scratch(float* out) {
    constexpr unsigned size = 32;
    volatile float own[size];
    for (unsigned at = 0; at < size; at++) own[at] = at;
    float total = 0;
    for (unsigned at = 0; at < size; at++) total += own[(at + threadIdx.x) % size];
    out[own_index()] = total;
}

__global__ void copy(const float* in, float* out) { out[own_index()] = in[own_index()]; }

__global__ void fill_fourths(float* out) { out[own_index() * 4] = 1; }

__global__ void fill(float* out) { out[own_index()] = 1; }

// Its nodes have no edges, and each fills a part of `out`.
hipGraphExec_t wide_graph(float* out) {
    hipGraph_t graph;
    HIP_CHECK(hipGraphCreate(&graph, 0));
    for (unsigned node = 0; node < node_count; node++, out += block) {
        void* arguments[] = {&out};
        hipKernelNodeParams launch = {};
        launch.func = reinterpret_cast<void*>(fill);
        launch.gridDim = 1;
        launch.blockDim = block;
        launch.kernelParams = arguments;
        hipGraphNode_t added;
        HIP_CHECK(hipGraphAddKernelNode(&added, graph, nullptr, 0, &launch));
    }
    hipGraphExec_t executable;
    HIP_CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}

}  // namespace

int main(int argc, char** argv) {
    const Selection selection(argc, argv);
    const DeviceArray<float> zeros{std::vector<float>(count)}, unwritten(count);
    const DeviceArray<float> parts(node_count * block);
    const hipGraphExec_t graph = wide_graph(parts.data());
    std::vector<hipStream_t> streams(stream_count);
    for (hipStream_t& stream : streams) HIP_CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    const std::pair<const char*, std::function<void(float*)>> lines[] = {
        {"transpose", [&](float* out) { transpose<<<count / block, block>>>(zeros.data(), out); }},
        {"random gather", [&](float* out) { gather<<<count / block, block>>>(zeros.data(), out); }},
        {"strided LDS", [&](float* out) { sum_lds_rows<<<1024, block>>>(out); }},
        {"indexed scratch", [&](float* out) { sum_scratch<<<1024, block>>>(out); }},
        {"copy of unwritten", [&](float* out) { copy<<<count / block, block>>>(unwritten.data(), out); }},
        {"every fourth word", [&](float* out) { fill_fourths<<<count / 4 / block, block>>>(out); }},
        {"wide graph", [&](float*) { for (int launch = 0; launch < 3; launch++) HIP_CHECK(hipGraphLaunch(graph, nullptr)); }},
        {"many streams", [&](float* out) {
             for (unsigned at = 0; at < 3 * stream_count; at++) fill<<<1, block, 0, streams[at % stream_count]>>>(out + at * block);
         }},
    };
    for (const auto& line : lines) {
        if (!selection.has(line.first)) continue;
        const Seconds seconds = best_seconds([&] {
            const DeviceArray<float> out(count);
            line.second(out.data());
            HIP_CHECK(hipDeviceSynchronize());
        });
        std::printf("%s\t%.6f\n", line.first, seconds.cpu);
    }
}
