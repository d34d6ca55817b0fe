// What nobody has written.
#include "bare.h"
#include "runs.h"

CASE(device_memory_lds_and_registers_are_not_zero) {
    in_strict_child([] {
        Gpu gpu;
        unsigned* words = gpu.allocate(Memory::kCoherentHost);
        gpu.dispatch("read_unset", gpu.arguments(gpu.allocate(Memory::kDevice), words));
        gpu.finish();
        for (int index = 0; index < 4; ++index) {
            CHECK(__builtin_isnan(reinterpret_cast<float*>(words)[index]));
        }
    });
}
