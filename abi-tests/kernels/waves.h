// The size of the waves that these kernels were compiled for.
#pragma once

#include "gpu.h"

#ifdef RDNA_IN_WAVE64
// The device reports its usual size, whatever the code was compiled for.
inline unsigned wave_size() { return 64; }
// RDNA 3's permutes stay within each half of such a wave.
__device__ inline int shuffle_width() { return 32; }
inline unsigned expected_shuffle_width() { return 32; }
#else
inline unsigned wave_size() { return device_attribute(hipDeviceAttributeWarpSize); }
__device__ inline int shuffle_width() { return warpSize; }
inline unsigned expected_shuffle_width() { return wave_size(); }
#endif
