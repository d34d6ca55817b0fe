// What a texture gives for each channel format and read mode.
#include "images.h"

namespace format_tests {

using namespace images;

constexpr int kTexels = 96;

struct Format {
    hipChannelFormatKind kind;
    int bits, channels;
    bool normalised, srgb = false;

    hipChannelFormatDesc description() const {
        return hipCreateChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0,
                                    kind);
    }
    bool gives_floats() const { return normalised || kind == hipChannelFormatKindFloat; }

    // The extremes of every kind of number, then random bytes.
    std::vector<uint8_t> contents() const {
        auto bytes = random_below<uint8_t>(kTexels * channels * bits / 8, 256);
        const uint32_t sign = 1u << (bits - 1), extremes[] = {0, 1, sign - 1, sign, sign + 1, ~0u};
        for (int i = 0; i < 6; ++i) {
            std::memcpy(&bytes[i * bits / 8], &extremes[i], bits / 8);
        }
        return bytes;
    }

    double value(const std::vector<uint8_t>& bytes, int texel, int channel) const {
        if (channel >= channels) {
            return channel == 3;
        }
        uint32_t code = 0;
        std::memcpy(&code, &bytes[(texel * channels + channel) * bits / 8], bits / 8);
        const double range = std::ldexp(1, bits);
        if (kind == hipChannelFormatKindSigned) {
            double number = code < range / 2 ? code : code - range;
            return normalised ? std::max(number / (range / 2 - 1), -1.0) : number;
        } else if (kind == hipChannelFormatKindUnsigned) {
            double number = normalised ? code / (range - 1) : code;
            if (srgb && channel < 3) {
                return number <= 0.04045 ? number / 12.92 : std::pow((number + 0.055) / 1.055, 2.4);
            }
            return number;
        } else if (bits == 32) {
            return __builtin_bit_cast(float, code);
        }
        int exponent = code >> 10 & 31, fraction = code & 1023;
        double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(1024 + fraction, exponent - 25);
        return code >> 15 ? -size : size;
    }

    // `fetch` takes a texture and a texel's number, and gives the four registers as they are.
    template <class Fetch>
    void check(const hipResourceDesc& resource, const std::vector<uint8_t>& bytes, Fetch fetch) const {
        hipTextureDesc how = sampling();
        how.readMode = normalised ? hipReadModeNormalizedFloat : hipReadModeElementType;
        how.sRGB = srgb;
        Texture texture(resource, how);
        hipTextureObject_t object = texture;
        auto words = tabulate_on_gpu<unsigned>(4 * kTexels, [=] __device__(unsigned i) {
            return component(fetch(object, i / 4), i % 4);
        });
        for (int i = 0; i < 4 * kTexels; ++i) {
            double expected = value(bytes, i / 4, i % 4);
            double actual = gives_floats()                       ? double(__builtin_bit_cast(float, words[i]))
                            : kind == hipChannelFormatKindSigned ? double(int(words[i]))
                                                                 : double(words[i]);
            bool close = normalised && std::abs(actual - expected) < 1e-6;
            if (!(actual == expected || close || (std::isnan(actual) && std::isnan(expected)))) {
                return fail(__FILE__, __LINE__,
                            format("texel %d has %g in channel %d, expected %g; kind %d, %d x %d bits, normalised %d",
                                   i / 4, actual, i % 4, expected, kind, channels, bits, normalised));
            }
        }
    }
};

std::vector<Format> every_format() {
    std::vector<Format> all;
    for (int channels : {1, 2, 4}) {
        for (auto kind : {hipChannelFormatKindSigned, hipChannelFormatKindUnsigned}) {
            for (int bits : {8, 16, 32}) {
                all.push_back({kind, bits, channels, false});
                if (bits < 32) {
                    all.push_back({kind, bits, channels, true});
                }
            }
        }
        all.push_back({hipChannelFormatKindFloat, 16, channels, false});
        all.push_back({hipChannelFormatKindFloat, 32, channels, false});
    }
    return all;
}

void check_in_array(const Format& format) {
    auto bytes = format.contents();
    Array array({12, kTexels / 12}, format.description(), bytes);
    CHECK_SAME(array.read<uint8_t>(), bytes);
    format.check(array.resource(), bytes, [] __device__(hipTextureObject_t texture, int i) {
        return tex2D<uint4>(texture, i % 12, i / 12);
    });
}

CASE(every_format_in_an_array, abi) {
    for (const Format& format : every_format()) {
        check_in_array(format);
    }
}

CASE(srgb_is_made_linear) { check_in_array({hipChannelFormatKindUnsigned, 8, 4, true, true}); }

CASE(every_format_in_linear_memory, abi) {
    for (const Format& format : every_format()) {
        auto bytes = format.contents();
        DeviceArray<uint8_t> memory(bytes);
        hipResourceDesc resource{};
        resource.resType = hipResourceTypeLinear;
        resource.res.linear = {memory, format.description(), bytes.size()};
        format.check(resource, bytes, [] __device__(hipTextureObject_t texture, int i) {
            return tex1Dfetch<uint4>(texture, i);
        });
    }
}

CASE(normalised_channels_are_blended) {
    Array array({2}, hipCreateChannelDesc(8, 8, 8, 8, hipChannelFormatKindUnsigned),
                std::vector<uint8_t>{0, 255, 51, 10, 255, 0, 102, 10});
    hipTextureDesc how = sampling(hipAddressModeClamp, hipFilterModeLinear);
    how.readMode = hipReadModeNormalizedFloat;
    Texture texture(array.resource(), how);
    hipTextureObject_t object = texture;
    auto actual = tabulate_on_gpu<float>(4, [=] __device__(unsigned i) {
        return component(tex1D<float4>(object, 0.75f), i);
    });
    const float expected[] = {0.25f, 0.75f, 0.25f, 10 / 255.0f};
    for (int i = 0; i < 4; ++i) {
        CHECK(std::abs(actual[i] - expected[i]) < 1e-4);
    }
}

} // namespace format_tests
