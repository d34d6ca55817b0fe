// The kernels that are launched. They never run, so only their parameters matter.
#include <hip/hip_runtime.h>

extern "C" __global__ void no_arguments() {}

extern "C" __global__ void twelve_arguments(float*, float*, float*, float*, size_t, size_t, int, int,
                                            int, int, float, float) {}
