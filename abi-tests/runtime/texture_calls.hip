// The host's side of textures and surfaces. images/ has the kernels that use them, and
// loading/image-calls.hip compares their descriptors with AMD's.
#include "arrays.h"

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace texture_calls {

using namespace arrays;

texture<float, 1> line;

#if !__HIP_NO_IMAGE_SUPPORT
__global__ void fetch(float* texel, int index) { *texel = tex1Dfetch(line, index); }

__global__ void fetch_from(float* texel, hipTextureObject_t texture, int index) { *texel = tex1Dfetch<float>(texture, index); }
#else
__global__ void fetch(float*, int) {}

__global__ void fetch_from(float*, hipTextureObject_t, int) {}
#endif

const hipChannelFormatDesc kFloat = {32, 0, 0, 0, hipChannelFormatKindFloat};

#if HIP_VERSION_MAJOR >= 7
constexpr hipError_t kBadResource = hipErrorInvalidChannelDescriptor;
#else
constexpr hipError_t kBadResource = hipErrorInvalidValue;
#endif

static std::vector<float> ramp(size_t size) {
    return tabulate(size, [](unsigned i) { return float(i); });
}

static hipResourceDesc linear(void* memory, size_t bytes) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeLinear;
    resource.res.linear = {memory, kFloat, bytes};
    return resource;
}

static hipError_t create(hipTextureObject_t* texture, const hipResourceDesc& resource, const hipTextureDesc& sampling = {},
                         const hipResourceViewDesc* view = nullptr) {
    if (!device_attribute(hipDeviceAttributeImageSupport)) {
        skip("the GPU has no image hardware");
    }
    return hipCreateTextureObject(texture, &resource, &sampling, view);
}

CASE(descriptions_read_back_in_both_styles, sample) {
    const DeviceArray<float> memory(256);
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypePitch2D;
    resource.res.pitch2D = {memory, {16, 16, 0, 0, hipChannelFormatKindSigned}, 60, 4, 256};
    hipTextureDesc sampling = {};
    sampling.addressMode[1] = hipAddressModeMirror, sampling.filterMode = hipFilterModeLinear, sampling.normalizedCoords = 1;
    hipTextureObject_t texture = nullptr, twin = nullptr;
    HIP(create(&texture, resource, sampling));

    HIP_RESOURCE_DESC driver = {};
    HIP_TEXTURE_DESC driver_sampling = {};
    HIP(hipTexObjectGetResourceDesc(&driver, texture));
    HIP(hipTexObjectGetTextureDesc(&driver_sampling, texture));
    CHECK_EQ(driver.res.pitch2D.format, HIP_AD_FORMAT_SIGNED_INT16);
    CHECK_EQ(driver.res.pitch2D.numChannels, 2);
    CHECK_EQ(driver_sampling.flags, HIP_TRSF_READ_AS_INTEGER | HIP_TRSF_NORMALIZED_COORDINATES);

    hipResourceDesc read = {};
    hipTextureDesc read_sampling = {};
    HIP(hipTexObjectCreate(&twin, &driver, &driver_sampling, nullptr));
    HIP(hipGetTextureObjectResourceDesc(&read, twin));
    HIP(hipGetTextureObjectTextureDesc(&read_sampling, twin));
    const auto& rows = read.res.pitch2D;
    CHECK(rows.devPtr == memory.get() && rows.desc.y == 16 && rows.width == 60 && rows.height == 4 && rows.pitchInBytes == 256);
    CHECK(!std::memcmp(&read_sampling, &sampling, sizeof sampling));
    HIP(hipTexObjectDestroy(twin));
    HIP(hipDestroyTextureObject(texture));
}

CASE(views_read_back_and_keep_the_size_of_a_texel) {
    const Array array({8, 4, 0});
    hipResourceViewDesc view = {hipResViewFormatSignedShort2, 8, 4, 0, 0, 0, 0, 0}, read = {};
    HIP_RESOURCE_VIEW_DESC driver = {};
    hipTextureObject_t texture = nullptr;
    HIP(create(&texture, resource_of(array), {}, &view));
    HIP(hipGetTextureObjectResourceViewDesc(&read, texture));
    HIP(hipTexObjectGetResourceViewDesc(&driver, texture));
    CHECK(read.format == view.format && read.height == 4 && driver.format == HIP_RES_VIEW_FORMAT_SINT_2X16 && driver.width == 8);
    HIP(hipDestroyTextureObject(texture));
    view.format = hipResViewFormatFloat4;
    CHECK_INVALID(create(&texture, resource_of(array), {}, &view));
    view.format = hipResViewFormatUnsignedBlockCompressed1;
    CHECK_INVALID(create(&texture, resource_of(array), {}, &view));
}

CASE(a_texture_stays_inside_its_allocation) {
    const DeviceArray<float> memory(256);
    alignas(256) static float pageable[64];
    hipTextureObject_t texture = nullptr;
    CHECK_CODE(create(&texture, linear(memory, 1028)), hipErrorOutOfMemory);
    CHECK_CODE(create(&texture, linear(pageable, 256)), hipErrorOutOfMemory);
    hipResourceDesc rows = {};
    rows.resType = hipResourceTypePitch2D;
    for (auto [width, height, pitch] : {std::tuple<size_t, size_t, size_t>{64, 5, 256}, {65, 2, 256}, {1, 2, -256}, {-1, 1, 256}}) {
        rows.res.pitch2D = {memory, kFloat, width, height, pitch};
        CHECK_INVALID(create(&texture, rows));
    }
    CHECK_EQ(texture, nullptr);
}

// ROCr aborts on some sizes and pitches, where it should refuse.
CASE(textures_of_the_largest_sizes, abi) {
    void* memory = nullptr;
    HIP(hipMalloc(&memory, 256 * MiB));
    hipTextureObject_t texture = nullptr;
    for (int bits : {8, 32}) {
        hipResourceDesc resource = linear(memory, 256 * MiB - 3);
        resource.res.linear.desc = {bits, 0, 0, 0, hipChannelFormatKindSigned};
        HIP(create(&texture, resource));
        HIP(hipDestroyTextureObject(texture));
        resource.resType = hipResourceTypePitch2D;
        const size_t row = 16384 * bits / 8;
        for (auto [width, height, pitch] : {std::tuple<size_t, size_t, size_t>{16384, 2, row}, {3, 16384, 256}, {3, 2, row}}) {
            resource.res.pitch2D = {memory, resource.res.linear.desc, width, height, pitch};
            HIP(create(&texture, resource));
            HIP(hipDestroyTextureObject(texture));
        }
        // No descriptor has room for it.
        resource.res.pitch2D.pitchInBytes = 4 * row + 256;
        CHECK_INVALID(create(&texture, resource));
    }
    HIP(hipFree(memory));
}

CASE(stale_and_made_up_objects) {
    const Array array({4, 4, 0});
    const hipResourceDesc resource = resource_of(array);
    hipTextureObject_t stale = nullptr, newer = nullptr;
    hipSurfaceObject_t surface = nullptr;
    hipResourceDesc read;
    HIP(create(&stale, resource));
    HIP(hipDestroyTextureObject(stale));
    HIP(create(&newer, resource));
    HIP(hipCreateSurfaceObject(&surface, &resource));
    for (auto texture : {stale, hipTextureObject_t(surface), hipTextureObject_t(0x10)}) {
        CHECK_INVALID(hipGetTextureObjectResourceDesc(&read, texture));
        CHECK_INVALID(hipDestroyTextureObject(texture));
    }
    CHECK_INVALID(hipDestroySurfaceObject(hipSurfaceObject_t(newer)));
    CHECK_INVALID(create(&stale, resource_of(hipArray_t(surface))));
    HIP(hipDestroySurfaceObject(surface));
    CHECK_INVALID(hipDestroySurfaceObject(surface));
    HIP(hipDestroyTextureObject(newer));
}

CASE(destroying_waits_for_kernels) {
    const DeviceArray<float> memory(ramp(64));
    const Pinned<float> texel;
    const Stream stream(hipStreamNonBlocking);
    hipTextureObject_t texture = nullptr;
    HIP(create(&texture, linear(memory, 256)));
    Gate gate(stream);
    fetch_from<<<1, 1, 0, stream>>>(texel, texture, 41);
    gate.open_soon();
    HIP(hipDestroyTextureObject(texture));
    CHECK_EQ(*texel, 41);
}

CASE(many_objects_from_many_threads) {
    const DeviceArray<float> memory(ramp(64 * 4));
    on_threads(4, [&](unsigned thread) {
        std::vector<hipTextureObject_t> textures(100);
        for (auto& texture : textures) HIP(create(&texture, linear(memory + 64 * thread, 256)));
        const Pinned<float> texel;
        fetch_from<<<1, 1>>>(texel, textures.back(), 5);
        for (auto texture : textures) HIP(hipDestroyTextureObject(texture));
        CHECK_EQ(*texel, 64 * thread + 5);
    });
}

CASE(binding_unaligned_memory_gives_an_offset) {
    const DeviceArray<float> memory(ramp(128)), texel(1);
    size_t offset = 0, again = 0;
    hipTextureObject_t unused;
    HIP(create(&unused, linear(memory, 256)));
    HIP(hipBindTexture(&offset, &line, memory + 70, &kFloat, 40));
    HIP(hipGetTextureAlignmentOffset(&again, &line));
    CHECK(offset == 24 && again == 24);
    fetch<<<1, 1>>>(texel, 9 + offset / 4);
    CHECK_EQ(texel.read()[0], 79);

    // A binding that fails leaves the last one, and the default size is the rest of the allocation.
    CHECK_INVALID(hipBindTexture(nullptr, &line, memory + 70, &kFloat, 40));
    (void)hipGetLastError();
    fetch<<<1, 1>>>(texel, 0);
    CHECK_EQ(texel.read()[0], 64);
    HIP(hipBindTexture(nullptr, &line, memory, &kFloat));
    fetch<<<1, 1>>>(texel, 127);
    CHECK_EQ(texel.read()[0], 127);
    HIP(hipUnbindTexture(&line));
    CHECK_EQ(line.textureObject, nullptr);
}

CASE(unbinding_spares_the_next_owner_of_a_handle) {
    const DeviceArray<float> memory(64);
    hipTextureObject_t other;
    HIP(create(&other, linear(memory, 256)));
    if (on_stock()) {
        skip("AMD's library does not check these handles");
    }
    HIP(hipBindTexture(nullptr, &line, memory, &kFloat, 256));
    HIP(hipDestroyTextureObject(line.textureObject));
    for (int tries = 0; other != line.textureObject; ++tries) {
        REQUIRE(tries < 1024);
        HIP(create(&other, linear(memory, 256)));
    }
    HIP(hipUnbindTexture(&line));
    HIP(hipDestroyTextureObject(other));
}

CASE(each_device_has_its_own_binding) {
    on_two_gpus({}, [] {
        const Pinned<float> texels(2);
        std::vector<std::unique_ptr<DeviceArray<float>>> memories;
        for (int device : {0, 1}) {
            HIP(hipSetDevice(device));
            size_t offset;
            memories.push_back(std::make_unique<DeviceArray<float>>(64, 5 + device));
            HIP(hipBindTexture(&offset, &line, memories.back()->get(), &kFloat, 256));
        }
        for (int device : {0, 1}) {
            HIP(hipSetDevice(device));
            fetch<<<1, 1>>>(texels + device, 3);
            HIP(hipUnbindTexture(&line));
        }
        CHECK(texels[0] == 5 && texels[1] == 6);
    });
}

CASE(settings_of_a_reference_read_back) {
    const Array needs_images({1, 0, 0});
    textureReference reference = {};
    hipTextureAddressMode mode;
    hipTextureFilterMode filter, between;
    hipArray_Format format;
    float bias, first, last;
    int channels, anisotropy;
    HIP(hipTexRefSetAddressMode(&reference, 2, hipAddressModeBorder));
    HIP(hipTexRefSetFilterMode(&reference, hipFilterModeLinear));
    HIP(hipTexRefSetMipmapFilterMode(&reference, hipFilterModeLinear));
    HIP(hipTexRefSetFormat(&reference, HIP_AD_FORMAT_HALF, 4));
    HIP(hipTexRefSetMaxAnisotropy(&reference, 8));
    HIP(hipTexRefSetMipmapLevelBias(&reference, 0.5));
    HIP(hipTexRefSetMipmapLevelClamp(&reference, 1, 3));
    HIP(hipTexRefGetAddressMode(&mode, &reference, 2));
    HIP(hipTexRefGetFilterMode(&filter, &reference));
    HIP(hipTexRefGetMipmapFilterMode(&between, &reference));
    HIP(hipTexRefGetFormat(&format, &channels, &reference));
    HIP(hipTexRefGetMaxAnisotropy(&anisotropy, &reference));
    HIP(hipTexRefGetMipmapLevelBias(&bias, &reference));
    HIP(hipTexRefGetMipmapLevelClamp(&first, &last, &reference));
    CHECK(mode == hipAddressModeBorder && filter == hipFilterModeLinear && between == hipFilterModeLinear);
    CHECK(format == HIP_AD_FORMAT_HALF && channels == 4 && anisotropy == 8 && bias == 0.5 && first == 1 && last == 3);
}

struct Picture {
    Picture() {
        if (!device_attribute(hipDeviceAttributeImageSupport)) {
            skip("the GPU has no image hardware");
        }
        HIP(hipModuleLoad(&module, built_file("texture-module.bundle").c_str()));
        HIP(hipModuleGetTexRef(&reference, module, "picture"));
    }

    float at(float x, float y) const {
        const DeviceArray<float> texel(1);
        float* address = texel;
        void* arguments[] = {&address, &x, &y};
        hipFunction_t function = nullptr;
        HIP(hipModuleGetFunction(&function, module, "fetch"));
        HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
        return texel.read()[0];
    }

    hipModule_t module = nullptr;
    textureReference* reference = nullptr;
};

CASE(reference_of_a_module, abi) {
    Array array({64, 3, 0});
    const DeviceArray<float> memory(ramp(64 * 3));
    const Picture picture;
    const HIP_ARRAY_DESCRIPTOR rows = {50, 3, HIP_AD_FORMAT_FLOAT, 1};
    hipDeviceptr_t address = nullptr;
    HIP(hipTexRefSetAddress2D(picture.reference, &rows, memory, 256));
    CHECK_EQ(picture.at(7, 2), 135);
    HIP(hipTexRefGetAddress(&address, picture.reference));
    CHECK_EQ(address, memory.get());

    HIP(hipMemcpy2DToArray(array, 0, 0, memory, 256, 256, 2, hipMemcpyDeviceToDevice));
    HIP(hipTexRefSetFormat(picture.reference, HIP_AD_FORMAT_FLOAT, 1));
    HIP(hipTexRefSetArray(picture.reference, array, HIP_TRSA_OVERRIDE_FORMAT));
    CHECK_EQ(picture.at(60, 1), 124);
    CHECK_INVALID(hipTexRefGetAddress(&address, picture.reference));
#if HIP_VERSION_MAJOR > 5
    hipArray_t bound = nullptr;
    HIP(hipTexRefGetArray(&bound, picture.reference));
    CHECK_EQ(bound, hipArray_t(array));
#endif
    textureReference* other = nullptr;
    CHECK_CODE(hipModuleGetTexRef(&other, picture.module, "not_a_texture"), hipErrorNotFound);
    CHECK_CODE(hipModuleGetTexRef(&other, picture.module, "absent"), hipErrorNotFound);
    CHECK_CODE(hipModuleGetTexRef(&other, picture.module, ""), kHip52 ? hipErrorNotFound : hipErrorInvalidValue);
    HIP(hipModuleUnload(picture.module));
}

CASE(binding_null_memory, abi) {
    const Picture picture;
    size_t offset = 0;
    HIP(hipTexRefSetFormat(picture.reference, HIP_AD_FORMAT_FLOAT, 1));
    CHECK_CODE(hipTexRefSetAddress(&offset, picture.reference, nullptr, 256), kBadResource);
    const hipError_t code = kAbi >= 7 ? hipErrorNotFound : hipErrorInvalidValue;
    CHECK_CODE(hipBindTexture(&offset, &line, nullptr, &kFloat, 40), code);
    CHECK_CODE(hipBindTexture2D(&offset, &line, nullptr, &kFloat, 4, 4, 256), code);
}

CASE(reference_lasts_as_long_as_its_module) {
    const Array array({4, 4, 0});
    const Picture picture;
    textureReference* again = nullptr;
    HIP(hipModuleGetTexRef(&again, picture.module, "picture"));
    CHECK_EQ(again, picture.reference);
    HIP(hipTexRefSetArray(again, array, HIP_TRSA_OVERRIDE_FORMAT));
    const hipTextureObject_t texture = again->textureObject;
    HIP(hipModuleUnload(picture.module));
    CHECK_CODE(hipTexRefSetArray(again, array, HIP_TRSA_OVERRIDE_FORMAT), hipErrorNotFound);
    const Picture next;
    CHECK_INVALID(hipDestroyTextureObject(texture));
}

} // namespace texture_calls

#pragma clang diagnostic pop
