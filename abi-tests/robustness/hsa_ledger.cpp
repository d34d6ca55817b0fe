// A library for HSA_TOOLS_LIB that counts what the HIP library has from ROCr and has not given back.
#define AMD_INTERNAL_BUILD // selects the header's include paths for an installed ROCr
#include <hsa/hsa_api_trace.h>

#include <atomic>

namespace {

std::atomic<uint64_t> allocations, pins, queues, executables;

// Has each success of the function in `Entry` of a table add `Change` to `Count`.
template <auto Entry, std::atomic<uint64_t>& Count, int Change, class Table, class... Arguments>
void hook(Table* table, hsa_status_t (*function)(Arguments...)) {
    static const auto original = function;
    table->*Entry = [](Arguments... arguments) {
        const hsa_status_t status = original(arguments...);
        Count += status == HSA_STATUS_SUCCESS ? Change : 0;
        return status;
    };
}

template <auto Take, auto GiveBack, std::atomic<uint64_t>& Count, class Table> void count(Table* table) {
    hook<Take, Count, 1>(table, table->*Take);
    hook<GiveBack, Count, -1>(table, table->*GiveBack);
}

} // namespace

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
    using Core = CoreApiTable;
    using Amd = AmdExtTable;
    count<&Core::hsa_queue_create_fn, &Core::hsa_queue_destroy_fn, queues>(table->core_);
    count<&Core::hsa_executable_create_alt_fn, &Core::hsa_executable_destroy_fn, executables>(table->core_);
    count<&Amd::hsa_amd_memory_pool_allocate_fn, &Amd::hsa_amd_memory_pool_free_fn, allocations>(table->amd_ext_);
    count<&Amd::hsa_amd_memory_lock_to_pool_fn, &Amd::hsa_amd_memory_unlock_fn, pins>(table->amd_ext_);
    return true;
}

extern "C" void list_holdings(void (*visit)(void*, const char*, uint64_t), void* data) {
    visit(data, "hsa-allocations", allocations);
    visit(data, "hsa-executables", executables);
    visit(data, "hsa-pins", pins);
    visit(data, "hsa-queues", queues);
}
