// Prints what the driver is asked for with each kind of memory, for oracle.sh to compare. Only
// silicon shows what these flags do.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <set>
#include <string>

// No library asks for this size on its own account.
constexpr size_t kSize = 6 << 20;

static std::set<std::string> requests;

// The layouts are those of kfd_ioctl_alloc_memory_of_gpu_args and kfd_ioctl_svm_args.
extern "C" int ioctl(int file, unsigned long request, void* argument) {
    constexpr unsigned kAllocate = 'K' << 8 | 0x16, kShare = 'K' << 8 | 0x20;
    static const auto next = reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"));
    const auto* words = static_cast<const uint32_t*>(argument);
    const auto note = [](const char* pattern, auto... values) {
        char text[64];
        std::snprintf(text, sizeof text, pattern, values...);
        requests.insert(text);
    };
    if (uint16_t(request) == kAllocate && words[2] == kSize) {
        note("flags %#x", words[9]);
    } else if (uint16_t(request) == kShare && words[2] == kSize) {
        for (uint32_t i = 0; i < words[5]; ++i) {
            note("attribute %u=%#x", words[6 + 2 * i], words[7 + 2 * i]);
        }
    }
    return next(file, request, argument);
}

static void report(const char* call, unsigned flags, hipError_t code) {
    std::printf("%s %#x: %s", call, flags, hipGetErrorName(code));
    for (const std::string& request : requests) {
        std::printf(", %s", request.c_str());
    }
    std::printf("\n");
    requests.clear();
}

int main() {
    void* block = nullptr;
    size_t pitch = 0;
    report("hipMalloc", 0, hipMalloc(&block, kSize));
    if (!block) {
        return 1;
    }
    report("hipMallocPitch", 0, hipMallocPitch(&block, &pitch, kSize / 4, 4));
    for (unsigned flags : {0, 1, 3, 4}) {
        report("hipExtMallocWithFlags", flags, hipExtMallocWithFlags(&block, kSize, flags));
    }
    for (unsigned high = 0; high < 16; ++high) {
        for (unsigned low : {0, 1, 2, 4}) {
            const unsigned flags = high << 28 | low;
            const hipError_t code = hipHostMalloc(&block, kSize, flags);
            report("hipHostMalloc", flags, code == hipSuccess ? hipHostFree(block) : code);
        }
    }
    for (unsigned flags : {0u, 1u, 2u, 4u, 8u, 0x80000000u}) {
        void* pages = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        report("hipHostRegister", flags, hipHostRegister(pages, kSize, flags));
    }
    report("hipMallocManaged", 0, hipMallocManaged(&block, kSize));
    for (unsigned advice : {1, 2, 3, 4, 5, 6, 100, 101}) {
        report("hipMemAdvise", advice, hipMemAdvise(block, kSize, hipMemoryAdvise(advice), 0));
    }
}
