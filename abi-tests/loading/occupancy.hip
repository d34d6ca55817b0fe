// Lists the attributes and occupancy of the kernels of fixtures/occupancy.hip, in each bundle named:
// as a module's, and as a program's own.
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <deque>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

extern "C" void** __hipRegisterFatBinary(const void* wrapper);
extern "C" void __hipRegisterFunction(void** binary, const void* stub, const char* symbol, const char* name,
                                      unsigned limit, void*, void*, void*, void*, void*);

static const std::vector<const char*> kNames = {
    "plain", "shared_2100", "shared_40000",
#if HIP_VERSION >= 50300000 // HIP 5.2 ignores vector registers, and divides by zero for scalar ones.
    "vector_37", "vector_65", "vector_100", "vector_130", "vector_256", "scalar_97", "matrix",
#endif
};

// Each element of `stubs` stands for one kernel's host stub.
struct Registered {
    explicit Registered(const char* file) : file(file), stubs(kNames.size()) {
        std::ifstream input(file, std::ios::binary);
        image.assign(std::istreambuf_iterator<char>(input), {});
        wrapper.image = image.data();
        void** binary = __hipRegisterFatBinary(&wrapper);
        for (size_t i = 0; i < kNames.size(); ++i) {
            __hipRegisterFunction(binary, &stubs[i], kNames[i], kNames[i], -1, {}, {}, {}, {}, {});
        }
    }

    const char* file;
    std::vector<char> image, stubs;
    struct {
        unsigned magic = 0x48495046, version = 1;
        const void *image, *unused = nullptr;
    } wrapper;
};

static void list(const char* label, hipFunction_t kernel, const void* stub) {
    std::printf("%s attributes:", label);
    for (int attribute = 0; attribute < HIP_FUNC_ATTRIBUTE_MAX; ++attribute) {
        int value = -1;
        const hipError_t code = hipFuncGetAttribute(&value, hipFunction_attribute(attribute), kernel);
        // HIP 7 gives -1 for no constant memory.
        std::printf(" %d/%d", code, attribute == HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES && value == -1 ? 0 : value);
    }
    for (size_t shared : {0, 1000, 21800, 65536, 65537}) {
        for (int threads : {0, 1, 33, 64, 65, 192, 256, 700, 1024, 1025}) {
            int blocks[2] = {}, grid[2] = {}, best[2] = {};
            const hipError_t codes[] = {
                hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&blocks[0], kernel, threads, shared),
                hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks[1], stub, threads, shared),
                hipModuleOccupancyMaxPotentialBlockSize(&grid[0], &best[0], kernel, shared, threads),
                hipOccupancyMaxPotentialBlockSize(&grid[1], &best[1], stub, shared, threads),
            };
            std::printf("\n%s, %d threads, %zu bytes:", label, threads, shared);
            for (int i : {0, 1}) {
                std::printf(" %d/%d %d/%dx%d", codes[i], blocks[i], codes[2 + i], grid[i], best[i]);
            }
        }
    }
#if HIP_VERSION >= 70200000
    for (int blocks : {0, 1, 2, 3, 7, 13, 100}) {
        for (int threads : {0, 32, 100, 1024}) {
            size_t bytes = 0;
            const hipError_t code = hipOccupancyAvailableDynamicSMemPerBlock(&bytes, stub, blocks, threads);
            // AMD's answer is negative where the static shared memory alone is too much.
            std::printf("\n%s, %d blocks of %d: %d/%zu", label, blocks, threads, code, bytes >> 63 ? 0 : bytes);
        }
    }
#endif
    std::printf("\n");
}

int main(int count, char** files) {
    // AMD's library reads them at exit.
    auto& all = *new std::deque<Registered>;
    for (int i = 1; i < count; ++i) {
        all.emplace_back(files[i]);
    }
    for (const Registered& one : all) {
        hipModule_t module;
        hipError_t code = hipModuleLoad(&module, one.file);
        for (size_t i = 0; i < kNames.size() && code == hipSuccess; ++i) {
            hipFunction_t kernel;
            if ((code = hipModuleGetFunction(&kernel, module, kNames[i])) == hipSuccess) {
                list((std::string(one.file) + " " + kNames[i]).c_str(), kernel, &one.stubs[i]);
            }
        }
        if (code != hipSuccess) {
            std::fprintf(stderr, "%s: %s\n", one.file, hipGetErrorName(code));
            return 1;
        }
    }
}
