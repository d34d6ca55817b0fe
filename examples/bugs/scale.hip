// A kernel with a bug for `rosehip check` to find: it writes one element too many.
#include <hip/hip_runtime.h>

__global__ void scale(float *data, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= count) data[i] = 2.0f * i;
}

int main() {
    const int count = 1000;
    void *data;
    if (hipMalloc(&data, count * sizeof(float)) != hipSuccess) return 1;
    scale<<<4, 256>>>(static_cast<float *>(data), count);
    if (hipGetLastError() != hipSuccess) return 1;
    return hipFree(data) != hipSuccess;
}
