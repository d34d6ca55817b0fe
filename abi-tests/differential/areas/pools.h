// Pools, for the actions that allocate from them and for those that share them.
#pragma once

#include "memory.h"

inline hipMemPoolProps pool_properties(hipMemAllocationHandleType shared_as = hipMemHandleTypeNone) {
    hipMemPoolProps properties{};
    properties.allocType = hipMemAllocationTypePinned;
    properties.handleTypes = shared_as;
    properties.location = {hipMemLocationTypeDevice, 0};
    return properties;
}

inline hipMemPool_t new_pool(Episode& e, hipMemAllocationHandleType shared_as) {
    const hipMemPoolProps properties = pool_properties(shared_as);
    hipMemPool_t pool;
    SETUP(hipMemPoolCreate(&pool, &properties));
    return pool;
}

// Pools of device 0 that are not for export.
inline const Kind<hipMemPool_t> kPool{"pool", [](Episode& e) { return new_pool(e, hipMemHandleTypeNone); },
                                      hipMemPoolDestroy};
