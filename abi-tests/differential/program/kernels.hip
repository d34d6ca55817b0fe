// What kernels.h describes.
#include <hip/hip_runtime.h>

#include "kernels.h"

__device__ unsigned variable[kVariableSize / 4];
__constant__ unsigned constant[kVariableSize / 4];

#pragma clang diagnostic ignored "-Wdeprecated-declarations"
texture<float, 2> picture;

static __device__ unsigned thread_number() {
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * (threadIdx.z + blockDim.z * block));
}

extern "C" __global__ void add(unsigned* data, unsigned count, unsigned value) {
    for (unsigned i = 0; thread_number() == 0 && i < count; ++i) {
        data[i] += value;
    }
}

extern "C" __global__ void shape(unsigned* data) {
    if (thread_number() == 0) {
        data[0] = gridDim.x, data[1] = gridDim.y, data[2] = gridDim.z;
        data[3] = blockDim.x, data[4] = blockDim.y, data[5] = blockDim.z;
    }
}

extern "C" __global__ __launch_bounds__(64) void bounded() {
    __shared__ volatile unsigned words[256];
    words[threadIdx.x] = words[255 - threadIdx.x];
}

extern "C" __global__ void nothing() {}

#ifndef __HIP_DEVICE_COMPILE__
const void* const kAddKernel = (const void*)add;
const void* const kShapeKernel = (const void*)shape;
const void* const kBoundedKernel = (const void*)bounded;
const void* const kEmptyKernel = (const void*)nothing;
const void* const kVariable = variable;
const void* const kConstant = constant;
void* const kTextureReference = &picture;
#endif
