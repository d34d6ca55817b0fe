// A kernel's attributes, settings and occupancy.
#include "modules.h"

namespace {

int draw_threads(Episode& e) {
    std::string fault = e.one_fault({"threads:zero", "threads:negative", "threads:too-many"});
    int threads = e.one_in(2) ? 64 << e.below(5) : e.between(1, 1024);
    return fault == "threads:zero" ? 0 : fault == "threads:negative" ? -5 : fault == "threads:too-many" ? 1025 : threads;
}

size_t draw_shared_bytes(Episode& e) { return e.or_bad(e.one_in(2) ? 0 : e.below(60000), "shared:too-large", 70000); }

int draw_limit(Episode& e) {
    return e.or_bad<int>(e.one_of({0, 0, 32, 64, 100, 256, 1024, 5000}), "limit:negative", -3);
}

unsigned draw_flags(Episode& e) { return e.choice<unsigned>("flags", {0, 1}); }

} // namespace

ACTION(attributes_of_stub, 10) {
    hipFuncAttributes all{};
    CALL(hipFuncGetAttributes, e.or_null(&all, "attributes"), draw_stub(e))
        .out("binary", all.binaryVersion)
        .out("cache", all.cacheModeCA)
        .out("constant", all.constSizeBytes)
        .out("local", all.localSizeBytes)
        .out("dynamic", all.maxDynamicSharedSizeBytes)
        .out("threads", all.maxThreadsPerBlock)
        .out("registers", all.numRegs)
        .out("carveout", all.preferredShmemCarveout)
        .out("ptx", all.ptxVersion)
        .out("shared", all.sharedSizeBytes);
}

ACTION(attribute_of_function, 15) {
    int value = -1, number = e.or_bad<int>(e.below(HIP_FUNC_ATTRIBUTE_MAX), "attribute:unknown", 77);
    e.tag("attribute:" + std::to_string(number));
    CALL(hipFuncGetAttribute, e.or_null(&value, "value"), hipFunction_attribute(number), draw_function(e))
        .out("value", value);
}

ACTION(set_attribute, 15) {
    constexpr auto kShared = hipFuncAttributeMaxDynamicSharedMemorySize;
    constexpr auto kCarveout = hipFuncAttributePreferredSharedMemoryCarveout;
    const void* stub = draw_stub(e);
    hipFuncAttribute attribute = e.choice("attribute", {kShared, kCarveout});
    int value = attribute == kShared ? e.below(64512) : int(e.below(102)) - 1;
    value = e.or_bad(e.or_bad(value, "value:negative", -2), "value:too-large", 65537);
    if (CALL(hipFuncSetAttribute, stub, attribute, value) && attribute == kShared) {
        // The setting lasts as long as the process.
        hipFuncAttributes all{};
        if (CALL(hipFuncGetAttributes, &all, stub).out("dynamic", all.maxDynamicSharedSizeBytes)) {
            SETUP(hipFuncSetAttribute(stub, kShared, 65536 - all.sharedSizeBytes));
        }
    }
}

ACTION(set_cache_preference, 10) {
    CALL(hipFuncSetCacheConfig, draw_stub(e), e.or_bad(hipFuncCache_t(e.below(4)), "config:unknown", hipFuncCache_t(77)));
}

ACTION(set_bank_size, 10) {
    auto config = e.or_bad(hipSharedMemConfig(e.below(3)), "config:unknown", hipSharedMemConfig(77));
    CALL(hipFuncSetSharedMemConfig, draw_stub(e), config);
}

ACTION(name_of_stub, 10) { CALL(hipKernelNameRefByPtr, draw_stub(e), e.pick(kStream)); }

#if HIP_SINCE(6, 2)
ACTION(function_of_stub, 10) {
    hipFunction_t function;
    if (CALL(hipGetFuncBySymbol, e.or_null(&function, "result"), draw_stub(e))) {
        CALL(hipKernelNameRef, function);
    }
}
#endif

ACTION(active_blocks, 40) {
    int blocks = -1;
    int* result = e.or_null(&blocks, "blocks");
    int threads = draw_threads(e);
    size_t shared = draw_shared_bytes(e);
    bool of_module = e.one_in(2), with_flags = e.one_in(2);
    (of_module && with_flags ? CALL(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, result,
                                    draw_function(e), threads, shared, draw_flags(e))
     : of_module  ? CALL(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, result, draw_function(e), threads, shared)
     : with_flags ? CALL(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, result, draw_stub(e), threads, shared,
                         draw_flags(e))
                  : CALL(hipOccupancyMaxActiveBlocksPerMultiprocessor, result, draw_stub(e), threads, shared))
        .out("blocks", blocks);
}

ACTION(potential_block, 30) {
    int grid = -1, block = -1;
    int *grids = e.or_null(&grid, "grid"), *blocks = e.or_null(&block, "block");
    size_t shared = draw_shared_bytes(e);
    int limit = draw_limit(e), form = e.below(3);
    (form == 0   ? CALL(hipOccupancyMaxPotentialBlockSize, grids, blocks, draw_stub(e), shared, limit)
     : form == 1 ? CALL(hipModuleOccupancyMaxPotentialBlockSize, grids, blocks, draw_function(e), shared, limit)
                 : CALL(hipModuleOccupancyMaxPotentialBlockSizeWithFlags, grids, blocks, draw_function(e), shared, limit,
                        draw_flags(e)))
        .out("grid", grid)
        .out("block", block);
}

#if HIP_SINCE(7, 2)
ACTION(available_shared_memory, 10) {
    size_t bytes = 1;
    int blocks = e.or_bad<int>(e.between(1, 40), "blocks:zero", 0);
    CALL(hipOccupancyAvailableDynamicSMemPerBlock, e.or_null(&bytes, "bytes"), draw_stub(e), blocks, draw_threads(e))
        .out("bytes", bytes);
}
#endif
