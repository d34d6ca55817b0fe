// A CPU model of sampling, by the formulas of OpenCL's specification, which HSA's images follow.
#pragma once

#include "images.h"

namespace images {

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
