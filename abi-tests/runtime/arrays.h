// An array, with what it should hold, for the tests of arrays and textures.
#pragma once

#include "graphs.h"

namespace arrays {

using Bytes = std::vector<uint8_t>;

inline Bytes random_bytes(size_t size, uint64_t seed = 1) { return random_below<uint8_t>(size, 256, seed); }

// A format whose texels have that many bytes. Floats show whether a copy keeps every bit.
inline hipChannelFormatDesc format_of(size_t texel) {
    const int bits = texel < 4 ? 8 * texel : texel == 8 ? 16 : 32, more = texel > 4 ? bits : 0;
    return {bits, more, more, more, texel == 1 ? hipChannelFormatKindSigned : hipChannelFormatKindFloat};
}

class Array {
  public:
    explicit Array(hipExtent sides, size_t texel = 4, unsigned flags = 0)
        : texel(texel), extent{sides.width, std::max<size_t>(sides.height, 1), std::max<size_t>(sides.depth, 1)},
          pitch(texel * sides.width), model(random_bytes(pitch * extent.height * extent.depth, texel + pitch)) {
        if (!device_attribute(hipDeviceAttributeImageSupport)) {
            skip("the GPU has no image hardware");
        }
        const hipChannelFormatDesc format = format_of(texel);
        HIP(hipMalloc3DArray(&array_, &format, sides, flags));
        const hipMemcpy3DParms copy = copy_in(dense(model.data()), {}, extent);
        HIP(hipMemcpy3D(&copy));
    }
    Array(const Array&) = delete;
    ~Array() {
        if (array_) CHECK_CODE(hipFreeArray(array_), hipSuccess);
    }

    operator hipArray_t() const { return array_; }
    hipArray_t release() { return std::exchange(array_, nullptr); }

    hipPitchedPtr dense(void* memory) const { return {memory, pitch, extent.width, extent.height}; }

    hipMemcpy3DParms copy_in(hipPitchedPtr from, hipPos at, hipExtent size) const {
        return {nullptr, {}, from, array_, at, {}, size, hipMemcpyDefault};
    }
    hipMemcpy3DParms copy_out(hipPitchedPtr to, hipPos at, hipExtent size) const {
        return {array_, at, {}, nullptr, {}, to, size, hipMemcpyDefault};
    }

    uint8_t* expected_at(hipPos at) { return &model[(at.z * extent.height + at.y) * pitch + at.x * texel]; }

    // Notes that `size` texels at `at` should now be those of `from`, which the host can read.
    void expect(hipPitchedPtr from, hipPos at, hipExtent size) {
        for (size_t z = 0; z < size.depth; ++z) {
            for (size_t y = 0; y < size.height; ++y) {
                std::memcpy(expected_at({at.x, at.y + y, at.z + z}),
                            static_cast<uint8_t*>(from.ptr) + (z * from.ysize + y) * from.pitch, size.width * texel);
            }
        }
    }

    Bytes read() const {
        Bytes bytes(model.size());
        hipMemcpy3DParms copy = copy_out(dense(bytes.data()), {}, extent);
        copy.kind = hipMemcpyDeviceToHost;
        HIP(hipMemcpy3D(&copy));
        return bytes;
    }

    const size_t texel;
    const hipExtent extent;
    const size_t pitch;
    Bytes model;

  private:
    hipArray_t array_ = nullptr;
};

#define CHECK_AS_EXPECTED(array) CHECK_SAME((array).read(), (array).model)

inline hipResourceDesc resource_of(hipArray_t array) {
    hipResourceDesc resource = {};
    resource.res.array.array = array;
    return resource;
}

} // namespace arrays
