// Kernels that read and write arrays.
#include "model.h"

namespace surface_tests {

using namespace images;

// AMD's HIP 5.2 refuses the flag, and does not need it.
constexpr unsigned kWritable = by_abi(0, hipArraySurfaceLoadStore, hipArraySurfaceLoadStore);

class Surface {
  public:
    explicit Surface(const Array& array) {
        hipResourceDesc resource = array.resource();
        HIP(hipCreateSurfaceObject(&object_, &resource));
    }
    Surface(const Surface&) = delete;
    ~Surface() { CHECK_CODE(hipDestroySurfaceObject(object_), hipSuccess); }

    operator hipSurfaceObject_t() const { return object_; }

  private:
    hipSurfaceObject_t object_ = nullptr;
};

// Exchanges a texel, whose column is counted in bytes.
template <class T> __device__ T exchange(hipSurfaceObject_t surface, Shape shape, int x, int y, int z, T value) {
    T old;
    x *= sizeof(T);
    if (shape.depth) {
        surf3Dread(&old, surface, x, y, z);
        surf3Dwrite(value, surface, x, y, z);
    } else if (shape.height) {
        surf2Dread(&old, surface, x, y);
        surf2Dwrite(value, surface, x, y);
    } else {
        surf1Dread(&old, surface, x);
        surf1Dwrite(value, surface, x);
    }
    return old;
}

template <class T> std::vector<uint8_t> bytes_of(const std::vector<T>& values) {
    auto first = reinterpret_cast<const uint8_t*>(values.data());
    return {first, first + values.size() * sizeof(T)};
}

template <class T> void check_exchange(Shape shape) {
    auto before = random_below<uint8_t>(shape.count() * sizeof(T), 256, 1);
    auto after = random_below<uint8_t>(shape.count() * sizeof(T), 256, 2);
    Array array(shape, hipCreateChannelDesc<T>(), before, kWritable);
    Surface surface(array);
    DeviceArray<uint8_t> given(after);
    auto values = reinterpret_cast<const T*>(given.get());
    hipSurfaceObject_t object = surface;
    int width = shape.width, rows = shape.rows();
    auto old = tabulate_on_gpu<T>(shape.count(), [=] __device__(unsigned i) {
        return exchange(object, shape, i % width, i / width % rows, i / width / rows, values[i]);
    });
    CHECK_SAME(bytes_of(old), before);
    CHECK_SAME(array.read<uint8_t>(), after);
}

template <class... T> void check_exchanges(Shape shape) { (check_exchange<T>(shape), ...); }

void check_every_size(Shape shape) {
    check_exchanges<float, float2, float4>(shape);
    // HIP 5.2's header converts integers to floats on their way to a surface.
    if constexpr (kAbi > 5) {
        check_exchanges<unsigned char, char2, uchar4, short, ushort2, short4, int, uint2>(shape);
    }
}

CASE(one_dimension) { check_every_size({301}); }

CASE(two_dimensions, abi) { check_every_size({33, 7}); }

CASE(three_dimensions) { check_every_size({9, 5, 6}); }

CASE(outside_reads_zero_and_writes_nothing, abi) {
    const Shape shape{5, 3};
    std::vector<int> sevens(shape.count(), 7);
    Array array(shape, sevens, kWritable);
    Surface surface(array);
    hipSurfaceObject_t object = surface;
    auto old = tabulate_on_gpu<int>(5, [=] __device__(unsigned i) {
        const int x[] = {-1, 5, 0, 0, 1 << 20}, y[] = {1, 1, -1, 3, 1 << 20};
        return exchange(object, shape, x[i], y[i], 0, 9);
    });
    CHECK_SAME(old, std::vector<int>(5, 0));
    CHECK_SAME(array.read<int>(), sevens);
}

CASE(a_texture_sees_what_a_surface_wrote) {
    Model model({14, 9});
    Array array(model.shape, std::vector<float>(model.shape.count()), kWritable);
    Surface surface(array);
    hipTextureDesc how = sampling(hipAddressModeMirror, hipFilterModeLinear, true);
    Texture texture(array.resource(), how);
    DeviceArray<float> given(model.texels);
    const float* values = given;
    hipSurfaceObject_t written = surface;
    tabulate_on_gpu<float>(model.shape.count(), [=] __device__(unsigned i) {
        return exchange(written, {14, 9}, i % 14, i / 14, 0, values[i]);
    });
    hipTextureObject_t read = texture;
    model.check(how, [=] __device__(Point p) { return tex2D<float>(read, p.x, p.y); });
}

} // namespace surface_tests
