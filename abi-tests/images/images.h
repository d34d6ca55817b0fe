// Arrays and texture objects for tests, and kernels that read them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "gpu.h"

namespace images {

// A height or a depth of 0 leaves that axis out. With `layered`, the depth counts layers.
struct Shape {
    int width, height = 0, depth = 0;
    bool layered = false;

    int rows() const { return std::max(height, 1); }
    int slices() const { return std::max(depth, 1); }
    size_t count() const { return size_t(width) * rows() * slices(); }
};

class Array {
  public:
    template <class T>
    Array(Shape shape, hipChannelFormatDesc format, const std::vector<T>& contents, unsigned flags = 0)
        : shape_(shape), row_bytes_(shape.width * (format.x + format.y + format.z + format.w) / 8) {
        REQUIRE(contents.size() * sizeof(T) == bytes());
        HIP(hipMalloc3DArray(&array_, &format, make_hipExtent(shape.width, shape.height, shape.depth),
                             flags | (shape.layered ? hipArrayLayered : 0)));
        hipMemcpy3DParms copy = whole(hipMemcpyHostToDevice);
        copy.srcPtr = pitched(const_cast<T*>(contents.data()));
        copy.dstArray = array_;
        HIP(hipMemcpy3D(&copy));
    }
    template <class T>
    Array(Shape shape, const std::vector<T>& texels, unsigned flags = 0)
        : Array(shape, hipCreateChannelDesc<T>(), texels, flags) {}
    Array(const Array&) = delete;
    ~Array() { CHECK_CODE(hipFreeArray(array_), hipSuccess); }

    hipArray_t get() const { return array_; }

    hipResourceDesc resource() const {
        hipResourceDesc resource{};
        resource.resType = hipResourceTypeArray;
        resource.res.array.array = array_;
        return resource;
    }

    template <class T> std::vector<T> read() const {
        std::vector<T> contents(bytes() / sizeof(T));
        hipMemcpy3DParms copy = whole(hipMemcpyDeviceToHost);
        copy.srcArray = array_;
        copy.dstPtr = pitched(contents.data());
        HIP(hipMemcpy3D(&copy));
        return contents;
    }

  private:
    size_t bytes() const { return row_bytes_ * shape_.rows() * shape_.slices(); }
    hipPitchedPtr pitched(void* data) const {
        return make_hipPitchedPtr(data, row_bytes_, shape_.width, shape_.rows());
    }
    hipMemcpy3DParms whole(hipMemcpyKind kind) const {
        hipMemcpy3DParms copy{};
        copy.extent = make_hipExtent(shape_.width, shape_.rows(), shape_.slices());
        copy.kind = kind;
        return copy;
    }

    Shape shape_;
    size_t row_bytes_;
    hipArray_t array_ = nullptr;
};

inline hipTextureDesc sampling(hipTextureAddressMode edge = hipAddressModeClamp,
                               hipTextureFilterMode filter = hipFilterModePoint, bool normalised = false) {
    hipTextureDesc description{};
    std::fill_n(description.addressMode, 3, edge);
    description.filterMode = filter;
    description.normalizedCoords = normalised;
    return description;
}

// Each filter with each address mode. Only normalised coordinates can wrap or mirror.
inline std::vector<hipTextureDesc> every_sampling(Shape shape) {
    std::vector<hipTextureDesc> all;
    for (auto filter : {hipFilterModePoint, hipFilterModeLinear}) {
        // The tests of HIP 5 run on gfx90a, where later releases refuse to filter an array with a depth.
        if (kAbi == 5 && shape.depth && filter == hipFilterModeLinear) {
            break;
        }
        for (auto edge : {hipAddressModeClamp, hipAddressModeBorder}) {
            all.push_back(sampling(edge, filter, false));
        }
        for (auto edge : {hipAddressModeClamp, hipAddressModeBorder, hipAddressModeWrap, hipAddressModeMirror}) {
            all.push_back(sampling(edge, filter, true));
        }
    }
    return all;
}

class Texture {
  public:
    Texture(const hipResourceDesc& resource, const hipTextureDesc& description) {
        HIP(hipCreateTextureObject(&object_, &resource, &description, nullptr));
    }
    Texture(const Texture&) = delete;
    ~Texture() { CHECK_CODE(hipDestroyTextureObject(object_), hipSuccess); }

    operator hipTextureObject_t() const { return object_; }

  private:
    hipTextureObject_t object_ = nullptr;
};

template <class T, class Make> __global__ void tabulate_kernel(T* values, unsigned count, Make make) {
    if (global_index() < count) {
        values[global_index()] = make(global_index());
    }
}

// As tabulate(), with a lambda that runs on the GPU.
template <class T, class Make> std::vector<T> tabulate_on_gpu(unsigned count, Make make) {
    DeviceArray<T> values(count);
    tabulate_kernel<<<(count + 63) / 64, 64>>>(values.get(), count, make);
    return values.read();
}

// Not a chain of conditions, which clang 22 miscompiles for floats that come from a sample.
template <class Vector> __device__ auto component(Vector vector, int index) {
    const typename Vector::value_type components[] = {vector.x, vector.y, vector.z, vector.w};
    return components[index];
}

} // namespace images
