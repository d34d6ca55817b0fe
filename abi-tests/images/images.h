// Arrays and texture objects for tests, and a CPU model of sampling by the formulas of OpenCL's
// specification, which HSA's images follow.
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

struct Point {
    float x, y, z;
};

// Texels of one float.
struct Model {
    Shape shape;
    std::vector<float> texels;

    // Small integers, so that blending them is exact.
    explicit Model(Shape shape, uint64_t seed = 1)
        : shape(shape), texels(random_below<float>(shape.count(), 1000, seed)) {}

    // Points in and far around the image, in texels, away from where rounding could change a result.
    std::vector<Point> points(size_t count) const {
        Random random(7);
        auto along = [&](int size) {
            bool near = random.below(4) != 0;
            int reach = near ? 1 : 2 * size + 1;
            return (random.below(4 * (size + 2 * reach)) + 0.5f) / 4 - reach;
        };
        return tabulate(count, [&](unsigned) {
            float z = shape.layered ? random.below(shape.depth + 2) - 1.0f : along(shape.slices());
            return Point{along(shape.width), along(shape.rows()), z};
        });
    }

    Point coordinates(Point point, const hipTextureDesc& how) const {
        if (!how.normalizedCoords) {
            return point;
        }
        return {point.x / shape.width, point.y / shape.rows(),
                shape.layered ? point.z : point.z / shape.slices()};
    }

    struct Tap {
        int index; // -1 for the border
        double weight;
    };

    static int place(int index, int size, hipTextureAddressMode edge) {
        while (index < 0 || index >= size) {
            switch (edge) {
            case hipAddressModeWrap: index += index < 0 ? size : -size; break;
            case hipAddressModeMirror: index = index < 0 ? -1 - index : 2 * size - 1 - index; break;
            case hipAddressModeClamp: return index < 0 ? 0 : size - 1;
            default: return -1;
            }
        }
        return index;
    }

    static std::vector<Tap> taps(double at, int size, hipTextureAddressMode edge, hipTextureFilterMode filter) {
        if (size == 0) {
            return {{0, 1}};
        } else if (filter == hipFilterModePoint) {
            return {{place(std::floor(at), size, edge), 1}};
        }
        double first = std::floor(at - 0.5), share = at - 0.5 - first;
        return {{place(first, size, edge), 1 - share}, {place(first + 1, size, edge), share}};
    }

    float at(int x, int y, int z = 0) const {
        return x < 0 || y < 0 || z < 0 ? 0 : texels[(z * shape.rows() + y) * shape.width + x];
    }

    float sample(Point point, const hipTextureDesc& how) const {
        auto slices = shape.layered ? taps(point.z, shape.depth, hipAddressModeClamp, hipFilterModePoint)
                                    : taps(point.z, shape.depth, how.addressMode[2], how.filterMode);
        double sum = 0;
        for (Tap z : slices) {
            for (Tap y : taps(point.y, shape.height, how.addressMode[1], how.filterMode)) {
                for (Tap x : taps(point.x, shape.width, how.addressMode[0], how.filterMode)) {
                    sum += x.weight * y.weight * z.weight * at(x.index, y.index, z.index);
                }
            }
        }
        return sum;
    }

    // Compares with `fetch`, a lambda that takes a point's coordinates on the GPU.
    template <class Fetch> void check(const hipTextureDesc& how, Fetch fetch) const {
        auto where = points(300);
        DeviceArray<Point> given(tabulate(where.size(), [&](unsigned i) { return coordinates(where[i], how); }));
        const Point* list = given;
        auto actual = tabulate_on_gpu<float>(where.size(), [=] __device__(unsigned i) { return fetch(list[i]); });
        for (size_t i = 0; i < where.size(); ++i) {
            float expected = sample(where[i], how);
            if (!(std::abs(actual[i] - expected) < 0.01f)) {
                return fail(__FILE__, __LINE__,
                            format("(%g, %g, %g) gives %g, expected %g; address mode %d, filter %d, normalised %d",
                                   where[i].x, where[i].y, where[i].z, actual[i], expected, how.addressMode[0],
                                   how.filterMode, how.normalizedCoords));
            }
        }
    }
};

} // namespace images
