// What nobody has written.
#include "bare.h"

CASE(device_memory_lds_and_registers_are_not_zero) {
    if (!is_child()) {
        return CHECK_EXIT(run_strictly(0), 0);
    }
    Gpu gpu;
    unsigned* words = gpu.allocate(Memory::kCoherentHost);
    gpu.dispatch("read_unset", gpu.arguments(gpu.allocate(Memory::kDevice), words));
    gpu.finish();
    for (int index = 0; index < 4; ++index) {
        CHECK(__builtin_isnan(reinterpret_cast<float*>(words)[index]));
    }
}
