// Memory of each kind, for the tests of allocations and of questions about them.
#pragma once

#include <hsa/hsa_ext_amd.h>
#include <sys/mman.h>

#include "common.h"
#include "rocr.h"

namespace memory_kinds {

// Pages that HIP knows nothing of.
class Pages {
  public:
    explicit Pages(size_t size) : size_(size) {
        data_ = static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        REQUIRE(data_ != MAP_FAILED);
    }
    Pages(const Pages&) = delete;
    ~Pages() { munmap(data_, size_); }
    operator char*() const { return data_; }

  private:
    char* data_;
    size_t size_;
};

template <class T> class Managed {
  public:
    explicit Managed(size_t size = 1) { HIP(hipMallocManaged(&data_, size * sizeof(T))); }
    Managed(const Managed&) = delete;
    ~Managed() { CHECK_CODE(hipFree(data_), hipSuccess); }
    operator T*() const { return data_; }

  private:
    T* data_ = nullptr;
};

template <class T> T* device_pointer(T* host) {
    void* device = nullptr;
    HIP(hipHostGetDevicePointer(&device, host, 0));
    return static_cast<T*>(device);
}

inline hipPointerAttribute_t attributes_of(const void* pointer) {
    hipPointerAttribute_t attributes;
    std::memset(&attributes, 0xaa, sizeof attributes);
    HIP(hipPointerGetAttributes(&attributes, pointer));
    return attributes;
}

inline hipMemoryType type_of(const void* pointer) {
#if HIP_VERSION_MAJOR == 5
    return attributes_of(pointer).memoryType;
#else
    return attributes_of(pointer).type;
#endif
}

// Whether HIP takes the address for one of an allocation.
inline bool is_known(const void* pointer) {
    size_t size = 0;
    const bool known = hipMemPtrGetInfo(const_cast<void*>(pointer), &size) == hipSuccess;
    (void)hipGetLastError();
    return known;
}

// Memory from the first pool of the first CPU or GPU, as MPI libraries get it.
inline char* allocate_from_rocr(hsa_device_type_t type, size_t size) {
    HIP(hipFree(nullptr));
    struct Search {
        hsa_device_type_t type;
        hsa_amd_memory_pool_t pool;
    } search = {type, {}};
    const auto visit = [](hsa_agent_t agent, void* data) {
        const auto take = [](hsa_amd_memory_pool_t pool, void* data) {
            static_cast<Search*>(data)->pool = pool;
            return HSA_STATUS_INFO_BREAK;
        };
        hsa_device_type_t type;
        ROCR(hsa_agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type);
        return type == static_cast<Search*>(data)->type ? ROCR(hsa_amd_agent_iterate_memory_pools)(agent, take, data)
                                                        : HSA_STATUS_SUCCESS;
    };
    ROCR(hsa_iterate_agents)(visit, &search);
    void* memory = nullptr;
    REQUIRE(ROCR(hsa_amd_memory_pool_allocate)(search.pool, size, 0, &memory) == HSA_STATUS_SUCCESS);
    return static_cast<char*>(memory);
}

// As on_two_gpus(), for what only software GPUs can be made to show.
inline void on_software_gpus(int count, std::vector<std::string> settings, const std::function<void()>& body) {
    if (!on_software_gpu()) {
        skip("it needs the software GPU");
    }
    const char* current = std::getenv("ROSEHIP_GPU");
    const std::string one(current, std::strcspn(current, ","));
    settings.push_back("ROSEHIP_GPU=" + one);
    for (int i = 1; i < count; ++i) {
        settings.back() += "," + one;
    }
    in_child_with(settings, body);
}

// Makes a later ROCr pin memory as 5.2 does, at an address of its own choice.
constexpr const char* kNoSharedMemory = "HSA_USE_SVM=0";

}  // namespace memory_kinds
