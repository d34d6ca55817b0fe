// Texture objects of each shape, with each filter and address mode.
#include "model.h"

namespace sampling_tests {

using namespace images;

// `fetch` takes the texture and a point.
template <class Fetch> void check_every_sampling(const Model& model, const hipResourceDesc& resource, Fetch fetch) {
    for (const hipTextureDesc& how : every_sampling(model.shape)) {
        Texture texture(resource, how);
        hipTextureObject_t object = texture;
        model.check(how, [=] __device__(Point point) { return fetch(object, point); });
    }
}

template <class Fetch> void check_array(Shape shape, Fetch fetch) {
    Model model(shape);
    Array array(shape, model.texels);
    check_every_sampling(model, array.resource(), fetch);
}

#define FETCH(...) [] __device__(hipTextureObject_t texture, Point p) { return __VA_ARGS__; }

CASE(one_dimension) { check_array({37}, FETCH(tex1D<float>(texture, p.x))); }

CASE(two_dimensions, abi) { check_array({21, 13}, FETCH(tex2D<float>(texture, p.x, p.y))); }

CASE(three_dimensions, abi) { check_array({7, 5, 6}, FETCH(tex3D<float>(texture, p.x, p.y, p.z))); }

CASE(layers_of_one_dimension, abi) {
    check_array({19, 0, 4, true}, FETCH(tex1DLayered<float>(texture, p.x, p.z)));
}

CASE(layers_of_two_dimensions, abi) {
    check_array({9, 6, 3, true}, FETCH(tex2DLayered<float>(texture, p.x, p.y, p.z)));
}

CASE(pitched_memory, abi) {
    Model model({70, 9});
    const size_t row = 70 * sizeof(float);
    // The least pitch, and one that a descriptor has to spell out.
    for (size_t pitch : {512, 1280}) {
        DeviceArray<char> memory(pitch * 9, -1);
        HIP(hipMemcpy2D(memory, pitch, model.texels.data(), row, row, 9, hipMemcpyHostToDevice));
        hipResourceDesc resource{};
        resource.resType = hipResourceTypePitch2D;
        resource.res.pitch2D = {memory, hipCreateChannelDesc<float>(), 70, 9, pitch};
        check_every_sampling(model, resource, FETCH(tex2D<float>(texture, p.x, p.y)));
    }
}

CASE(weights_have_eight_bits) {
    Array array({2}, std::vector<float>{0, 256});
    Texture texture(array.resource(), sampling(hipAddressModeClamp, hipFilterModeLinear));
    hipTextureObject_t object = texture;
    auto values = tabulate_on_gpu<float>(1000, [=] __device__(unsigned i) {
        return tex1D<float>(object, 0.5f + i / 1000.0f);
    });
    for (unsigned i = 0; i < 1000; ++i) {
        CHECK_EQ(values[i], std::round(values[i]));
        CHECK(std::abs(values[i] - i * 0.256f) < 1);
    }
}

// The device library moves a point sample to its texel's edge, with a rounding error to either side.
CASE(normalised_points_hit_every_texel) {
    for (int width : {3, 1000, 16381}) {
        auto texels = tabulate(width, [](unsigned i) { return i; });
        Array array({width}, texels);
        Texture texture(array.resource(), sampling(hipAddressModeWrap, hipFilterModePoint, true));
        hipTextureObject_t object = texture;
        auto fetch = [=] __device__(unsigned i) { return tex1D<unsigned>(object, (i + 0.5f) / width); };
        CHECK_SAME(tabulate_on_gpu<unsigned>(width, fetch), texels);
    }
}

CASE(each_lane_has_its_own_texture) {
    Array first({4}, std::vector<int>{1, 2, 3, 4}), second({3}, std::vector<int>{-1, -2, -3});
    Texture clamped(first.resource(), sampling()), bordered(second.resource(), sampling(hipAddressModeBorder));
    DeviceArray<hipTextureObject_t> both({clamped, bordered});
    const hipTextureObject_t* objects = both;
    auto fetch = [=] __device__(unsigned i) { return tex1D<int>(objects[i % 2], i / 2); };
    CHECK_SAME(tabulate_on_gpu<int>(10, fetch), (std::vector<int>{1, -1, 2, -2, 3, -3, 4, 0, 4, 0}));
}

CASE(new_contents_are_seen) {
    Model before({16, 4}, 1), after({16, 4}, 2);
    Array array(before.shape, before.texels);
    Texture texture(array.resource(), sampling());
    hipTextureObject_t object = texture;
    auto fetch = [=] __device__(Point p) { return tex2D<float>(object, p.x, p.y); };
    before.check(sampling(), fetch);
    HIP(hipMemcpy2DToArray(array.get(), 0, 0, after.texels.data(), 64, 64, 4, hipMemcpyHostToDevice));
    after.check(sampling(), fetch);
}

// A texture's descriptors may be where the GPU has cached those of an earlier one.
CASE(textures_come_and_go) {
    for (int round = 0; round < 10; ++round) {
        Model model({5 + round, 3}, round);
        Array array(model.shape, model.texels);
        hipTextureDesc how = every_sampling(model.shape)[round];
        Texture texture(array.resource(), how);
        hipTextureObject_t object = texture;
        model.check(how, [=] __device__(Point p) { return tex2D<float>(object, p.x, p.y); });
    }
}

#if HIP_VERSION_MAJOR >= 6
// gfx90a lacks these instructions.
CASE(one_level_serves_every_level_of_detail, abi, since_6_0) {
    check_array({11}, FETCH(tex1DLod<float>(texture, p.x, p.y)));
    check_array({11, 6}, FETCH(tex2DLod<float>(texture, p.x, p.y, p.z)));
    check_array({5, 6, 3}, FETCH(tex3DLod<float>(texture, p.x, p.y, p.z, 1.5f)));
}

CASE(one_level_serves_every_gradient, abi, since_6_0) {
    check_array({11}, FETCH(tex1DGrad<float>(texture, p.x, p.y, p.z)));
    check_array({11, 6}, FETCH(tex2DGrad<float>(texture, p.x, p.y, {p.z, 1}, {2, p.x})));
    check_array({5, 6, 3}, FETCH(tex3DGrad<float>(texture, p.x, p.y, p.z, {1, 2, 3, 0}, {p.z, 5, p.x, 0})));
    check_array({5, 6, 3, true}, FETCH(tex2DLayeredGrad<float>(texture, p.x, p.y, p.z, {p.y, 1}, {2, 3})));
}

CASE(gather_gives_the_four_neighbours, abi, since_6_0) {
    auto channel = [](int x, int y, int c) { return 100.0f * c + 10 * std::min(y, 3) + std::min(x, 4); };
    Array array({5, 4}, hipCreateChannelDesc<float4>(),
                tabulate(80, [&](unsigned i) { return channel(i / 4 % 5, i / 20, i % 4); }), hipArrayTextureGather);
    Texture gathered(array.resource(), sampling(hipAddressModeClamp, hipFilterModeLinear));
    hipTextureObject_t texture = gathered;
    auto actual = tabulate_on_gpu<float>(320, [=] __device__(unsigned i) {
        float x = i / 16 % 5 + 0.75f, y = i / 80 + 1.25f;
        // AMD's header numbers the channels from 1, and takes any other number for the last.
        return component(tex2Dgather<float4>(texture, x, y, i / 4 % 4 + 1), i % 4);
    });
    CHECK_SAME(actual, tabulate(320, [&](unsigned i) {
                   const int right[] = {0, 1, 1, 0}, down[] = {1, 1, 0, 0};
                   return channel(i / 16 % 5 + right[i % 4], i / 80 + down[i % 4], i / 4 % 4);
               }));
}
#endif

} // namespace sampling_tests
