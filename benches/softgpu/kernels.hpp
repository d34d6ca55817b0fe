// The problems of loops.hpp as textbook kernels, not tuned for the software GPU.
#pragma once

#include <hip/hip_runtime.h>

#include "loops.hpp"

namespace kernels {

constexpr int block = 256, tile = 16;

__global__ void saxpy(int n, float a, const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void sgemm(int n, const float* a, const float* b, float* c) {
    __shared__ float left[tile][tile], right[tile][tile];
    const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
    float total = 0;
    for (int first = 0; first < n; first += tile) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (int k = 0; k < tile; k++) total += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = total;
}

__global__ void sum(int n, const float* values, float* total) {
    __shared__ float partial[block];
    float own = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) own += values[i];
    partial[threadIdx.x] = own;
    __syncthreads();
    for (unsigned half = block / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

__global__ void histogram(int n, const uint8_t* values, unsigned* bins) {
    static_assert(histogram_bins == block);
    __shared__ unsigned own[histogram_bins];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[values[i]], 1u);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void stencil(int n, const float* in, float* out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, at = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - n] + in[at + n]);
}

__global__ void n_body(int n, const Body* bodies, float* accelerations) {
    __shared__ Body others[block];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const Body own = bodies[i];
    float ax = 0, ay = 0, az = 0;
    for (int first = 0; first < n; first += block) {
        others[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < block; j++) {
            const float dx = others[j].x - own.x, dy = others[j].y - own.y, dz = others[j].z - own.z;
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
            const float pull = others[j].mass * inverse * inverse * inverse;
            ax += dx * pull, ay += dy * pull, az += dz * pull;
        }
        __syncthreads();
    }
    accelerations[3 * i] = ax, accelerations[3 * i + 1] = ay, accelerations[3 * i + 2] = az;
}

}  // namespace kernels
