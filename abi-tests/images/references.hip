// Texture references, which are bound to memory and named by kernels.
#include "model.h"

texture<float, hipTextureType1D> line_reference;
texture<float, hipTextureType2D> plane_reference;
texture<float, hipTextureType3D> volume_reference;
texture<unsigned char, hipTextureType1D, hipReadModeNormalizedFloat> byte_reference;

namespace reference_tests {

using namespace images;

void configure(textureReference& reference, const hipTextureDesc& how) {
    std::copy_n(how.addressMode, 3, reference.addressMode);
    reference.filterMode = how.filterMode;
    reference.normalized = how.normalizedCoords;
}

template <class Reference, class Fetch> void check_array(Reference& reference, Shape shape, Fetch fetch) {
    Model model(shape);
    Array array(shape, model.texels);
    for (const hipTextureDesc& how : every_sampling(shape)) {
        configure(reference, how);
        HIP(hipBindTextureToArray(reference, array.get(), hipCreateChannelDesc<float>()));
        model.check(how, fetch);
        HIP(hipUnbindTexture(reference));
    }
}

CASE(array_of_one_dimension) {
    check_array(line_reference, {23}, [] __device__(Point p) { return tex1D(line_reference, p.x); });
}

CASE(array_of_two_dimensions, abi) {
    check_array(plane_reference, {10, 7}, [] __device__(Point p) { return tex2D(plane_reference, p.x, p.y); });
}

CASE(array_of_three_dimensions) {
    check_array(volume_reference, {4, 7, 5},
                [] __device__(Point p) { return tex3D(volume_reference, p.x, p.y, p.z); });
}

CASE(pitched_memory) {
    Model model({64, 5});
    DeviceArray<float> memory(model.texels);
    hipTextureDesc how = sampling(hipAddressModeBorder, hipFilterModeLinear);
    configure(plane_reference, how);
    size_t offset = 1;
    HIP(hipBindTexture2D(&offset, plane_reference, memory, hipCreateChannelDesc<float>(), 64, 5, 256));
    CHECK_EQ(offset, 0);
    model.check(how, [] __device__(Point p) { return tex2D(plane_reference, p.x, p.y); });
    HIP(hipUnbindTexture(plane_reference));
}

CASE(linear_memory_is_bound_again, abi) {
    for (uint64_t seed : {1, 2}) {
        Model model({200}, seed);
        DeviceArray<float> memory(model.texels);
        size_t offset;
        HIP(hipBindTexture(&offset, line_reference, memory, memory.bytes()));
        auto fetch = [] __device__(unsigned i) { return tex1Dfetch(line_reference, i); };
        CHECK_SAME(tabulate_on_gpu<float>(200, fetch), model.texels);
    }
    HIP(hipUnbindTexture(line_reference));
}

CASE(read_mode_is_part_of_the_type) {
    DeviceArray<unsigned char> memory(std::vector<unsigned char>{0, 51, 255});
    size_t offset;
    HIP(hipBindTexture(&offset, byte_reference, memory, memory.bytes()));
    auto fetch = [] __device__(unsigned i) { return tex1Dfetch(byte_reference, i); };
    CHECK_SAME(tabulate_on_gpu<float>(3, fetch), (std::vector<float>{0, 0.2f, 1}));
    HIP(hipUnbindTexture(byte_reference));
}

} // namespace reference_tests
