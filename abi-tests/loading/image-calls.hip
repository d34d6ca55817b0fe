// Prints what the calls for arrays, textures and surfaces answer, and the descriptors that they give
// the GPU, for loading/oracle.sh to compare between the two libraries. It launches nothing of its
// own, so it runs on any GPU. Cases that AMD's library gets wrong are in runtime/arrays.hip.
#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstring>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wunused-result"

#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)
// For what HIP 5.2 crashes on, refuses without cause, or takes though it is wrong.
#define SHOW_AFTER_5_2(...) (void)(kHip52 || SHOW(__VA_ARGS__))

namespace {

bool show(const char* call, hipError_t code) {
    std::printf("%s: %d\n", call, code);
    return code == hipSuccess;
}

constexpr bool kHip52 = HIP_VERSION < 50300000;
constexpr auto kSigned = hipChannelFormatKindSigned, kUnsigned = hipChannelFormatKindUnsigned,
               kFloat = hipChannelFormatKindFloat;
const hipChannelFormatDesc kWord = {32, 0, 0, 0, kFloat}, kBytes = {8, 8, 8, 8, kUnsigned};

void print(const hipChannelFormatDesc& d) { std::printf("channels %d %d %d %d %d\n", d.x, d.y, d.z, d.w, d.f); }

// An image's descriptor has 12 words, and a sampler's follows. The address is left out, with the
// words that a buffer's descriptor does not use.
void print_words(const void* object, int count, bool is_buffer = false) {
    uint32_t words[16];
    std::memcpy(words, object, 4 * count);
    words[0] = 0, words[1] &= is_buffer ? ~0xffffu : ~0xffu, words[11] = 0;
    for (int i = 0; i < count; ++i) {
        std::printf(" %08x", is_buffer && i >= 4 && i < 8 ? 0 : words[i]);
    }
    std::printf("\n");
}

hipResourceDesc resource_of(hipArray_t array) {
    hipResourceDesc resource = {};
    resource.res.array.array = array;
    return resource;
}

hipResourceDesc linear(void* memory, hipChannelFormatDesc format, size_t bytes) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeLinear;
    resource.res.linear = {memory, format, bytes};
    return resource;
}

hipResourceDesc pitched(void* memory, size_t width, size_t height, size_t pitch) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypePitch2D;
    resource.res.pitch2D = {memory, kWord, width, height, pitch};
    return resource;
}

// HIP 5.2 frees the array along with its texture.
hipError_t destroy(hipTextureObject_t object) { return kHip52 ? hipSuccess : hipDestroyTextureObject(object); }

hipError_t texture(const hipResourceDesc& resource, const hipTextureDesc& sampling = {},
                   const hipResourceViewDesc* view = nullptr) {
    hipTextureObject_t object = nullptr;
    const hipError_t code = hipCreateTextureObject(&object, &resource, &sampling, view);
    if (code != hipSuccess) return code;
    const bool is_buffer = resource.resType == hipResourceTypeLinear;
    print_words(object, is_buffer ? 12 : 16, is_buffer);
    return destroy(object);
}

hipError_t surface(const hipResourceDesc& resource) {
    hipSurfaceObject_t object = nullptr;
    const hipError_t code = hipCreateSurfaceObject(&object, &resource);
    if (code != hipSuccess) return code;
    print_words(object, 12);
    return kHip52 ? hipSuccess : hipDestroySurfaceObject(object);
}

template <class Change> hipTextureDesc sampling(Change change) {
    hipTextureDesc all = {};
    change(all);
    return all;
}

// Makes an array, shows all about it, and frees it.
hipError_t array_of(hipChannelFormatDesc format, hipExtent extent, unsigned flags = 0) {
    hipArray_t array = nullptr;
    const hipError_t code = hipMalloc3DArray(&array, &format, extent, flags);
    if (code != hipSuccess) return code;
    if (SHOW(hipGetChannelDesc(&format, array))) print(format);
#if HIP_VERSION_MAJOR == 5
    std::printf("fields %u %u %u %u %d %u %d %u\n", array->type, array->width, array->height, array->depth,
                array->Format, array->NumChannels, array->isDrv, array->textureType);
#else
    SHOW(hipArrayGetInfo(&format, &extent, &flags, array));
    std::printf("info %zu %zu %zu %u\n", extent.width, extent.height, extent.depth, flags);
#endif
    SHOW(texture(resource_of(array)));
    SHOW(texture(resource_of(array), sampling([](auto& s) { s.readMode = hipReadModeNormalizedFloat; })));
    SHOW(texture(resource_of(array), sampling([](auto& s) { s.filterMode = hipFilterModeLinear; })));
    SHOW(surface(resource_of(array)));
    return hipFreeArray(array);
}

void arrays() {
    for (auto kind : {kSigned, kUnsigned, kFloat}) {
        for (int bits = kind == kFloat ? 16 : 8; bits <= 32; bits *= 2) {
            SHOW(array_of({bits, 0, 0, 0, kind}, {33, 7, 0}));
            SHOW(array_of({bits, bits, 0, 0, kind}, {33, 7, 0}));
            SHOW(array_of({bits, bits, bits, bits, kind}, {33, 7, 0}));
        }
    }
    SHOW(array_of(kWord, {100, 0, 0}));
    SHOW(array_of(kWord, {16384, 0, 0}));
    SHOW_AFTER_5_2(array_of(kWord, {600, 500, 0}, hipArraySurfaceLoadStore));
    SHOW(array_of(kWord, {600, 500, 0}));
    SHOW(array_of(kWord, {10, 9, 8}));
    SHOW(array_of(kWord, {10, 9, 8}, hipArrayLayered));
    SHOW(array_of(kWord, {10, 0, 8}, hipArrayLayered));
    SHOW_AFTER_5_2(array_of(kWord, {10, 9, 8}, hipArrayLayered | hipArraySurfaceLoadStore));
    SHOW_AFTER_5_2(array_of(kWord, {10, 9, 0}, hipArrayTextureGather));
    SHOW_AFTER_5_2(array_of(kWord, {10, 9, 8}, hipArrayTextureGather));
    SHOW(array_of(kWord, {8, 8, 6}, hipArrayCubemap));
    SHOW(array_of(kWord, {10, 9, 0}, 0x40));
    SHOW(array_of(kWord, {10, 9, 0}, hipArrayLayered));
    SHOW(array_of(kWord, {0, 0, 0}));
    SHOW(array_of(kWord, {0, 5, 0}));
    SHOW(array_of(kWord, {5, 0, 5}));
    SHOW(array_of(kWord, {16385, 0, 0}));
    SHOW(array_of(kWord, {4, 16385, 0}));
    SHOW(array_of(kWord, {4, 4, 8193}));
    SHOW_AFTER_5_2(array_of(kWord, {16384, 16384, 1024}));
    SHOW_AFTER_5_2(array_of(kWord, {16384, 16384, 1024}, hipArrayLayered));
    SHOW(array_of(kWord, {4, 4, 8193}, hipArrayLayered));
    SHOW(array_of({8, 8, 8, 0, kUnsigned}, {4, 4, 0}));
    SHOW_AFTER_5_2(array_of({8, 16, 0, 0, kUnsigned}, {4, 4, 0}));
    SHOW(array_of({0, 0, 0, 0, kUnsigned}, {4, 4, 0}));
    SHOW(array_of({8, 0, 0, 0, kFloat}, {4, 4, 0}));
    SHOW(array_of({24, 0, 0, 0, kSigned}, {4, 4, 0}));
    SHOW(array_of({32, 0, 0, 0, hipChannelFormatKindNone}, {4, 4, 0}));

    hipArray_t array = nullptr;
    hipChannelFormatDesc format;
    HIP_ARRAY_DESCRIPTOR plane = {12, 5, HIP_AD_FORMAT_SIGNED_INT16, 2};
    HIP_ARRAY3D_DESCRIPTOR volume = {12, 5, 3, HIP_AD_FORMAT_HALF, 3, 0};
    SHOW_AFTER_5_2(hipMallocArray(nullptr, &kWord, 4, 4, 0));
    SHOW_AFTER_5_2(hipMallocArray(&array, nullptr, 4, 4, 0));
    SHOW_AFTER_5_2(hipArrayCreate(&array, nullptr));
    SHOW(hipArray3DCreate(nullptr, &volume));
    SHOW(hipArray3DCreate(&array, &volume));
    SHOW(hipFreeArray(nullptr));
    SHOW(hipArrayDestroy(nullptr));
    SHOW(hipGetChannelDesc(&format, nullptr));
    if (!SHOW(hipArrayCreate(&array, &plane))) return;
    SHOW(hipGetChannelDesc(nullptr, array));
    if (SHOW(hipGetChannelDesc(&format, array))) print(format);
#if HIP_VERSION_MAJOR > 5
    SHOW(hipArrayGetDescriptor(nullptr, array));
    SHOW(hipArrayGetDescriptor(&plane, nullptr));
    SHOW(hipArrayGetInfo(nullptr, nullptr, nullptr, array));
    SHOW(hipArray3DGetDescriptor(&volume, array));
    std::printf("%zu %zu %zu %d %u\n", volume.Width, volume.Height, volume.Depth, volume.Format, volume.NumChannels);
#endif
    SHOW(hipArrayDestroy(array));
#if HIP_VERSION_MAJOR > 5
    SHOW(hipArray3DGetDescriptor(&volume, array));
    SHOW(hipFreeArray(array));
#endif
}

void mipmaps() {
    hipMipmappedArray_t levels = nullptr;
    hipArray_t level = nullptr;
    HIP_ARRAY3D_DESCRIPTOR volume = {16, 16, 0, HIP_AD_FORMAT_FLOAT, 1, 0};
    SHOW(hipMallocMipmappedArray(&levels, &kWord, {16, 16, 0}, 3, 0));
    SHOW_AFTER_5_2(hipMipmappedArrayCreate(&levels, &volume, 3));
    SHOW(hipFreeMipmappedArray(nullptr));
    SHOW(hipMipmappedArrayDestroy(nullptr));
    SHOW(hipGetMipmappedArrayLevel(&level, nullptr, 0));
    SHOW(hipMipmappedArrayGetLevel(&level, nullptr, 0));
    SHOW(hipMipmappedArrayGetLevel(nullptr, nullptr, 0));
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeMipmappedArray;
    SHOW(texture(resource));
}

void textures_of_memory(char* memory) {
    SHOW(texture(linear(memory, kWord, 4000)));
    SHOW(texture(linear(memory + 256, kBytes, 4000), sampling([](auto& s) {
        s.readMode = hipReadModeNormalizedFloat, s.filterMode = hipFilterModeLinear;
        s.addressMode[0] = hipAddressModeBorder;
    })));
    SHOW(texture(linear(memory + 4, kWord, 4000)));
    SHOW(texture(linear(nullptr, kWord, 4000)));
    SHOW(texture(linear(memory, kWord, 0)));
    SHOW(texture(linear(memory, kWord, size_t(1) << 40)));
    SHOW(texture(pitched(memory, 60, 5, 256)));
    SHOW(texture(pitched(memory, 100, 5, 512)));
    SHOW(texture(pitched(memory, 60, 5, 1024)));
    SHOW(texture(pitched(memory, 60, 5, 240)));
    SHOW(texture(pitched(memory + 4, 60, 5, 256)));
    SHOW(texture(pitched(memory, 0, 5, 256)));
    SHOW(texture(pitched(memory, 20000, 1, 81920)));
    const hipResourceViewDesc view = {};
    SHOW(texture(linear(memory, kWord, 4000), {}, &view));
    SHOW(surface(linear(memory, kWord, 4000)));
#if HIP_VERSION_MAJOR >= 7
    size_t width = 0;
    SHOW(hipDeviceGetTexture1DLinearMaxWidth(&width, &kWord, 0));
    std::printf("%zu\n", width);
    const hipChannelFormatDesc byte = {8, 0, 0, 0, kSigned}, none = {0, 0, 0, 0, kSigned};
    SHOW(hipDeviceGetTexture1DLinearMaxWidth(&width, &byte, 0));
    std::printf("%zu\n", width);
    SHOW(hipDeviceGetTexture1DLinearMaxWidth(&width, &none, 0));
    const hipChannelFormatDesc uneven = {8, 16, 0, 0, kUnsigned};
    if (SHOW(hipDeviceGetTexture1DLinearMaxWidth(&width, &uneven, 0))) std::printf("%zu\n", width);
    SHOW(hipDeviceGetTexture1DLinearMaxWidth(nullptr, &kWord, 0));
    SHOW(hipDeviceGetTexture1DLinearMaxWidth(&width, nullptr, 0));
    SHOW(hipDeviceGetTexture1DLinearMaxWidth(&width, &kWord, 99));
#endif
}

void textures_of_array(hipArray_t array) {
    const hipResourceDesc resource = resource_of(array);
    for (int mode = 0; mode < 4; ++mode) {
        for (int normalized : {0, 1}) {
            SHOW(texture(resource, sampling([=](auto& s) {
                s.addressMode[0] = s.addressMode[1] = s.addressMode[2] = hipTextureAddressMode(mode);
                s.normalizedCoords = normalized;
            })));
            SHOW(texture(resource, sampling([=](auto& s) {
                for (int axis = 0; axis < 3; ++axis) s.addressMode[axis] = hipTextureAddressMode((mode + axis) % 4);
                s.normalizedCoords = normalized;
            })));
        }
    }
    SHOW(texture(resource, sampling([](auto& s) { s.sRGB = 1, s.readMode = hipReadModeNormalizedFloat; })));
    SHOW(texture(resource, sampling([](auto& s) { s.sRGB = 1; })));
    SHOW(texture(resource, sampling([](auto& s) { s.maxAnisotropy = 4; })));
    SHOW(texture(resource, sampling([](auto& s) { s.mipmapLevelBias = 1; })));
    SHOW_AFTER_5_2(texture(resource, sampling([](auto& s) { s.maxMipmapLevelClamp = 1; })));
    SHOW(texture(resource, sampling([](auto& s) { s.borderColor[0] = 1; })));
    for (auto format : {hipResViewFormatFloat1, hipResViewFormatSignedShort2, hipResViewFormatSignedChar4}) {
        const hipResourceViewDesc view = {format, 16, 8, 0, 0, 0, 0, 0};
        SHOW(texture(resource, {}, &view));
    }
    SHOW(texture(resource_of(nullptr)));
    SHOW(surface(resource_of(nullptr)));

    hipTextureObject_t object = nullptr;
    hipTextureDesc plain = {};
    hipResourceDesc read;
    SHOW(hipCreateTextureObject(nullptr, &resource, &plain, nullptr));
    SHOW(hipCreateTextureObject(&object, nullptr, &plain, nullptr));
    SHOW(hipCreateSurfaceObject(nullptr, &resource));
    SHOW(hipDestroyTextureObject(nullptr));
    SHOW(hipTexObjectDestroy(nullptr));
    SHOW(hipDestroySurfaceObject(nullptr));
    SHOW(hipGetTextureObjectResourceDesc(&read, nullptr));
    SHOW(hipGetTextureObjectTextureDesc(&plain, nullptr));

    HIP_RESOURCE_DESC driver = {};
    HIP_TEXTURE_DESC driver_sampling = {};
    driver.res.array.hArray = array;
    SHOW(hipTexObjectCreate(&object, nullptr, &driver_sampling, nullptr));
    for (unsigned flags : {0, HIP_TRSF_READ_AS_INTEGER, HIP_TRSF_NORMALIZED_COORDINATES | HIP_TRSF_SRGB}) {
        driver_sampling.flags = flags;
        if (!SHOW(hipTexObjectCreate(&object, &driver, &driver_sampling, nullptr))) continue;
        print_words(object, 16);
        SHOW(hipGetTextureObjectTextureDesc(&plain, object));
        SHOW(hipTexObjectGetTextureDesc(&driver_sampling, object));
        std::printf("%d %d %d %#x\n", plain.readMode, plain.sRGB, plain.normalizedCoords, driver_sampling.flags);
        SHOW(destroy(object));
    }
}

void references(hipArray_t array, char* memory) {
    textureReference unknown = {};
    const textureReference* found = nullptr;
    size_t offset = 1;
    unsigned flags = 0;
    int number = 0;
    float color[4] = {};
    hipDeviceptr_t address;
    hipTextureAddressMode mode;
    SHOW(hipTexRefSetFlags(&unknown, HIP_TRSF_SRGB));
    SHOW(hipTexRefGetFlags(&flags, &unknown));
    SHOW(hipTexRefSetFlags(nullptr, 0));
    SHOW(hipTexRefGetFlags(nullptr, &unknown));
    SHOW(hipTexRefSetMaxAnisotropy(&unknown, 3));
    if (HIP_VERSION_MAJOR > 5) SHOW(hipTexRefGetMaxAnisotropy(&number, &unknown));
    SHOW(hipTexRefSetFormat(&unknown, HIP_AD_FORMAT_HALF, 2));
    SHOW(hipTexRefSetAddressMode(&unknown, 2, hipAddressModeMirror));
    SHOW(hipTexRefSetAddressMode(&unknown, 3, hipAddressModeMirror));
    SHOW(hipTexRefGetAddressMode(&mode, &unknown, 1));
    SHOW(hipTexRefGetAddressMode(&mode, &unknown, 3));
    SHOW(hipTexRefSetFilterMode(&unknown, hipFilterModeLinear));
    SHOW(hipTexRefSetMipmapFilterMode(&unknown, hipFilterModeLinear));
    SHOW(hipTexRefSetMipmapLevelBias(&unknown, 1));
    SHOW(hipTexRefSetMipmapLevelClamp(&unknown, 1, 2));
    SHOW(hipTexRefSetBorderColor(nullptr, color));
    SHOW(hipTexRefGetAddress(&address, &unknown));
    SHOW(hipGetTextureAlignmentOffset(&offset, &unknown));
    SHOW(hipGetTextureAlignmentOffset(&offset, nullptr));
    SHOW(hipBindTextureToMipmappedArray(&unknown, nullptr, &kWord));
    SHOW(hipGetTextureReference(nullptr, &unknown));
    SHOW(hipGetTextureReference(&found, &unknown));
    SHOW(hipUnbindTexture(&unknown));
    SHOW(hipUnbindTexture(nullptr));
    SHOW(hipBindTexture(&offset, nullptr, memory, &kWord, 256));
    SHOW(hipBindTexture(&offset, &unknown, memory, &kWord, 256));
    SHOW(hipBindTexture2D(&offset, &unknown, memory, &kWord, 4, 4, 256));
    SHOW(hipBindTexture2D(&offset, nullptr, memory, &kWord, 4, 4, 256));
    SHOW(hipBindTextureToArray(nullptr, array, &kWord));
    SHOW(hipBindTextureToArray(&unknown, array, &kWord));
    SHOW(hipTexRefSetArray(&unknown, array, 0));
    SHOW(hipTexRefSetArray(&unknown, array, HIP_TRSA_OVERRIDE_FORMAT));
    SHOW(hipTexRefSetAddress(&offset, &unknown, memory, 256));
    SHOW(hipTexRefSetMipmappedArray(&unknown, nullptr, HIP_TRSA_OVERRIDE_FORMAT));
    textureReference* of_module;
    SHOW(hipModuleGetTexRef(nullptr, nullptr, "name"));
    SHOW(hipModuleGetTexRef(&of_module, nullptr, "name"));
    uint32_t words[sizeof unknown / 4];
    std::memcpy(words, &unknown, sizeof words);
    for (uint32_t word : words) std::printf(" %x", word);
    std::printf(" %#x %d %zu\n", flags, number, offset);
}

// The array has 8 rows of 64 bytes.
void refused_copies(hipArray_t array, char* memory) {
    const auto in = hipMemcpyHostToDevice, out = hipMemcpyDeviceToHost;
    static char host[4096];
    SHOW(hipMemcpy2DToArray(nullptr, 0, 0, host, 64, 64, 8, in));
    SHOW(hipMemcpy2DFromArray(host, 64, nullptr, 0, 0, 64, 8, out));
    SHOW(hipMemcpyToArray(nullptr, 0, 0, host, 64, in));
    SHOW(hipMemcpyFromArray(host, nullptr, 0, 0, 64, out));
    SHOW(hipMemcpyHtoA(nullptr, 0, host, 64));
    SHOW(hipMemcpyAtoH(host, nullptr, 0, 64));
    if (!array) return;
    SHOW(hipMemcpy2DToArray(array, 0, 0, nullptr, 64, 64, 8, in));
    SHOW(hipMemcpy2DToArray(array, 0, 0, host, 60, 64, 8, in));
    SHOW(hipMemcpy2DToArray(array, 0, 0, host, 0, 64, 8, in));
    SHOW(hipMemcpy2DToArray(array, 4, 0, host, 64, 64, 8, in));
    SHOW(hipMemcpy2DToArray(array, 0, 1, host, 64, 64, 8, in));
    SHOW(hipMemcpy2DToArray(array, 0, 0, host, 64, 0, 8, in));
    SHOW(hipMemcpy2DToArray(array, 0, 0, host, 64, 64, 0, in));
    SHOW(hipMemcpy2DFromArray(nullptr, 64, array, 0, 0, 64, 8, out));
    SHOW(hipMemcpy2DFromArray(host, 60, array, 0, 0, 64, 8, out));
    SHOW(hipMemcpy2DFromArray(memory, 64, array, 0, 0, 64, 9, hipMemcpyDeviceToDevice));
    SHOW(hipMemcpyToArray(array, 0, 0, host, 1024, in));
    SHOW(hipMemcpyHtoA(array, 4, host, 64));
    SHOW(hipMemcpyHtoA(array, 0, nullptr, 64));
    SHOW(hipMemcpyAtoH(host, array, 0, 128));
#if HIP_VERSION_MAJOR > 5
    SHOW(hipMemcpyAtoH(host, array, 0, 0));
    SHOW(hipMemcpy2DToArray(array, 0, 0, host, 64, 64, 8, hipMemcpyKind(9)));
    SHOW(hipMemcpy2DArrayToArray(array, 0, 0, nullptr, 0, 0, 64, 8, hipMemcpyDeviceToDevice));
    SHOW(hipMemcpyAtoA(array, 0, nullptr, 0, 64));
    SHOW(hipMemcpyAtoD(host, array, 0, 64));
#endif
    hipMemcpy3DParms copy = {};
    copy.dstArray = array, copy.srcPtr = {host, 64, 16, 8}, copy.extent = {16, 8, 2}, copy.kind = in;
    SHOW(hipMemcpy3D(&copy));
    copy.extent = {17, 1, 1};
    SHOW(hipMemcpy3D(&copy));
}

} // namespace

int main() {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    hipDeviceProp_t p = {};
    int supported = -1;
    char* memory = nullptr;
    hipArray_t array = nullptr;
    if (hipGetDeviceProperties(&p, 0) != hipSuccess || hipMalloc(&memory, 1 << 17) != hipSuccess) return 1;
    SHOW(hipDeviceGetAttribute(&supported, hipDeviceAttributeImageSupport, 0));
    // With no image hardware, AMD's library gives some limits that it has never set.
    if (supported) {
        std::printf("%d: %d %d, %d %d, %d %d %d, %zu %zu\n", supported, p.maxTexture1DLinear, p.maxTexture1D,
                    p.maxTexture2D[0], p.maxTexture2D[1], p.maxTexture3D[0], p.maxTexture3D[1], p.maxTexture3D[2],
                    p.textureAlignment, p.texturePitchAlignment);
    }
#if HIP_VERSION_MAJOR > 5
    for (const int* limit = &p.maxTexture1D; supported && limit < p.maxSurfaceCubemapLayered + 2; ++limit) std::printf(" %d", *limit);
    std::printf("\n");
#endif
    arrays();
    mipmaps();
    textures_of_memory(memory);
    SHOW(hipMallocArray(&array, &kBytes, 16, 8, 0));
    textures_of_array(array);
    references(array, memory);
    refused_copies(array, memory);
}
