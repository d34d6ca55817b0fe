// The flags of pinned memory, and registered memory.
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "memory_kinds.h"

namespace host_memory {
using namespace memory_kinds;

constexpr unsigned kUncached = 0x10000000, kRegisterUncached = 0x80000000, kRegisterReadOnly = 8;

void check_that_a_kernel_uses(unsigned* host) {
    (void)hipGetLastError();
    *host = 4;
    append_digit<<<1, 1>>>(device_pointer(host), 2);
    HIP(hipDeviceSynchronize());
    CHECK_EQ(*host, 42);
}

CASE(every_flag_gives_usable_memory, abi) {
    for (unsigned flags : {kUncached, unsigned(hipHostMallocNumaUser), hipHostMallocNumaUser | hipHostMallocNonCoherent,
                           unsigned(hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined)}) {
        unsigned *host = nullptr, reported = 0;
        HIP(hipHostMalloc(&host, 64, flags));
        HIP(hipHostGetFlags(&reported, host + 3));
        CHECK_EQ(reported, flags);
        CHECK_EQ(attributes_of(host).allocationFlags, flags);
        check_that_a_kernel_uses(host + 3);
        HIP(hipHostFree(host));
    }
    void* block = nullptr;
    for (unsigned other : {unsigned(hipHostMallocCoherent), unsigned(hipHostMallocNonCoherent)}) {
        CHECK_CODE(hipHostMalloc(&block, 64, kUncached | other), kAbi == 7 ? hipErrorInvalidValue : hipSuccess);
    }
}

CASE(numa_policy_is_accepted) {
    const unsigned long first_node = 1;
    HIP(hipFree(nullptr));
    // A container may forbid this, and then the default policy applies.
    syscall(SYS_set_mempolicy, MPOL_PREFERRED, &first_node, 8 * sizeof first_node);
    unsigned* host = nullptr;
    HIP(hipHostMalloc(&host, 64, hipHostMallocNumaUser));
    check_that_a_kernel_uses(host);
}

CASE(host_alloc_takes_fewer_flags, abi) {
    const auto host_alloc = exported<hipError_t(void**, size_t, unsigned)>("hipHostAlloc");
    void* block = nullptr;
    HIP(host_alloc(&block, 64, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined));
    CHECK_EQ(type_of(block), hipMemoryTypeHost);
    CHECK_CODE(host_alloc(&block, 64, kUncached), kAbi == 6 ? hipErrorInvalidValue : hipSuccess);
    for (unsigned flags : {8u, unsigned(hipHostMallocCoherent), unsigned(hipHostMallocNumaUser)}) {
        CHECK_CODE(host_alloc(&block, 64, flags), kAbi == 5 ? hipSuccess : hipErrorInvalidValue);
    }
}

CASE(flags_are_for_pinned_memory, abi) {
    constexpr hipError_t of_other_kinds = after_hip_5_2(hipErrorInvalidValue);
    DeviceArray<char> device(64);
    Pinned<char> pinned;
    Pages registered(64);
    HIP(hipHostRegister(registered, 64, 0));
    unsigned flags = 0;
    void* pointer = nullptr;
    CHECK_CODE(hipHostGetFlags(&flags, device), of_other_kinds);
    CHECK_CODE(hipHostGetFlags(&flags, registered), of_other_kinds);
    CHECK_CODE(hipHostGetFlags(nullptr, pinned), hipErrorInvalidValue);
    CHECK_CODE(hipHostGetDevicePointer(&pointer, pinned, 1), kAbi == 5 ? hipSuccess : hipErrorInvalidValue);
    CHECK_CODE(hipHostGetDevicePointer(nullptr, pinned, 0), hipErrorInvalidValue);
    HIP(hipHostUnregister(registered));
}

CASE(kernels_use_registered_memory, sample, abi) {
    std::vector<unsigned> all_flags = {hipHostRegisterDefault, hipHostRegisterPortable, hipHostRegisterMapped,
                                       hipHostRegisterIoMemory};
    if (kAbi == 7) {
        all_flags.push_back(kRegisterUncached);
    }
    for (unsigned flags : all_flags) {
        std::vector<unsigned> values(3000);
        HIP(hipHostRegister(&values[1], 2990 * sizeof(unsigned), flags));
        check_that_a_kernel_uses(&values[2000]);
        HIP(hipHostUnregister(&values[1]));
        CHECK(!is_known(&values[2000]));
    }
}

CASE(bad_registrations, abi) {
    Pages pages(8 * KiB);
    CHECK_CODE(hipHostRegister(nullptr, 64, 0), hipErrorInvalidValue);
    CHECK_CODE(hipHostRegister(pages, 0, 0), kHip52 ? hipErrorOutOfMemory : hipErrorInvalidValue);
    CHECK_CODE(hipHostRegister(reinterpret_cast<void*>(0x10000), 64, 0), kHip52 ? hipErrorOutOfMemory : hipErrorInvalidValue);
    if (kAbi > 5) {
        CHECK_CODE(hipHostRegister(pages, 64, 0x10), hipErrorInvalidValue);
    }
    if (kAbi == 6) {
        CHECK_CODE(hipHostRegister(pages, 64, kRegisterUncached), hipErrorInvalidValue);
    }
    CHECK_CODE(hipHostUnregister(nullptr), kHip52 ? hipErrorHostMemoryNotRegistered : hipErrorInvalidValue);
    CHECK_CODE(hipHostUnregister(pages), hipErrorHostMemoryNotRegistered);
    HIP(hipHostRegister(pages, 64, kRegisterReadOnly));
    HIP(hipHostUnregister(pages));
    CHECK_CODE(hipHostUnregister(pages), hipErrorHostMemoryNotRegistered);
}

CASE(wrong_kind_changes_nothing) {
    DeviceArray<unsigned> device(16, 5);
    Pinned<unsigned> pinned;
    Managed<unsigned> managed;
    std::vector<unsigned> registered(2048);
    HIP(hipHostRegister(&registered[8], 4 * KiB, 0));
    CHECK_CODE(hipHostRegister(&registered[0], 33, 0), hipErrorHostMemoryAlreadyRegistered);
    CHECK_CODE(hipHostRegister(&registered[0], SIZE_MAX, 0), hipErrorInvalidValue);
    CHECK_CODE(hipHostUnregister(&registered[9]), hipErrorHostMemoryNotRegistered);
    CHECK_CODE(hipHostFree(&registered[8]), hipErrorInvalidValue);
    CHECK_CODE(hipFree(device_pointer(&registered[8])), hipErrorInvalidValue);
    for (unsigned* allocated : std::initializer_list<unsigned*>{device, pinned, managed}) {
        CHECK_CODE(hipHostRegister(allocated, 4, 0), hipErrorInvalidValue);
        CHECK_CODE(hipHostUnregister(allocated), hipErrorHostMemoryNotRegistered);
    }
    for (unsigned* host : std::initializer_list<unsigned*>{&registered[8], pinned, managed}) {
        check_that_a_kernel_uses(host);
    }
    CHECK_EQ(device.read()[0], 5);
    HIP(hipHostUnregister(&registered[8]));
}

CASE(flags_of_registered_memory, abi) {
    Pages page(4 * KiB);
    HIP(hipHostRegister(page, 64, hipHostRegisterMapped));
    hipPointerAttribute_t attributes{};
    HIP(hipPointerGetAttributes(&attributes, page));
    CHECK_EQ(attributes.allocationFlags, kHip52 ? 0u : unsigned(hipHostRegisterMapped));
    HIP(hipHostUnregister(page));
}

CASE(registering_again, abi) {
    Pages page(4 * KiB);
    HIP(hipHostRegister(page, 64, 0));
    HIP(hipHostRegister(page, 64, hipHostRegisterPortable));
    check_that_a_kernel_uses(reinterpret_cast<unsigned*>(page + 0));
    HIP(hipHostUnregister(page));
    CHECK_CODE(hipHostUnregister(page), hipErrorHostMemoryNotRegistered);
}

CASE(neighbours_in_one_page) {
    Pages page(4 * KiB);
    unsigned *first = reinterpret_cast<unsigned*>(page + 0), *second = first + 16;
    HIP(hipHostRegister(first, 64, 0));
    HIP(hipHostRegister(second, 64, 0));
    check_that_a_kernel_uses(first);
    HIP(hipHostUnregister(first));
    check_that_a_kernel_uses(second);
    HIP(hipHostUnregister(second));
}

CASE(device_address_of_registered_memory, abi) {
    in_child_with({kNoSharedMemory}, [] {
        constexpr size_t size = 64 * KiB;
        Pages host(size);
        HIP(hipHostRegister(host, size, 0));
        char* alias = device_pointer<char>(host);
        if (alias == host) {
            skip("this GPU sees registered memory at the host's address");
        }
        const hipPointerAttribute_t attributes = attributes_of(alias + 100);
        CHECK_EQ(type_of(alias + 100), hipMemoryTypeHost);
        CHECK_EQ(attributes.hostPointer, host + 100);
        CHECK_EQ(attributes.devicePointer, alias + 100);

        auto values = random_below<char>(size, 100);
        DeviceArray<char> device(values);
        HIP(hipMemcpy(alias, device, size, hipMemcpyDeviceToDevice));
        CHECK_SAME(std::vector<char>(host + 0, host + size), values);
        HIP(hipMemset(alias, 7, 100));
        CHECK_EQ(host[99], 7);
        std::vector<char> back(size);
        HIP(hipMemcpy(back.data(), alias, size, hipMemcpyDefault));
        std::fill_n(values.begin(), 100, 7);
        CHECK_SAME(back, values);
        CHECK_CODE(hipMemcpy(alias + 1, device, size, hipMemcpyDefault), hipErrorInvalidValue);
        HIP(hipHostUnregister(host));
        CHECK(!is_known(alias));
    });
}

CASE(unregister_waits_for_the_device) {
    Stream stream(hipStreamNonBlocking);
    std::vector<unsigned> cell(1);
    HIP(hipHostRegister(cell.data(), sizeof(unsigned), 0));
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(device_pointer(cell.data()), 6);
    gate.open_soon();
    HIP(hipHostUnregister(cell.data()));
    CHECK_EQ(cell[0], 6);
}

}  // namespace host_memory
