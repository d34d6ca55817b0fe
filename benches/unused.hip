// Code that is registered and never launched, as most of a large library's is.
#include <hip/hip_runtime.h>

static __global__ void unused(float* value) { *value *= 2; }

[[gnu::used]] static void launch_unused(float* value) { unused<<<1, 1>>>(value); }
