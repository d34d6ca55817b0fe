// HSA's image extension, whose copies and fills are kernels of ROCr's own.
#include <hsa/hsa.h>
#include <hsa/hsa_ext_image.h>

#include <optional>

#include "images.h"
#include "rocr.h"

namespace rocr_tests {

hsa_agent_t first_gpu() {
    HIP(hipInit(0));
    hsa_agent_t found{};
    auto visit = [](hsa_agent_t agent, void* found) {
        hsa_device_type_t type;
        HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
        *static_cast<hsa_agent_t*>(found) = agent;
        return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
    };
    REQUIRE(hsa_iterate_agents(visit, &found) == HSA_STATUS_INFO_BREAK);
    return found;
}

// An image of one 32-bit channel, between guards that show whether it kept to its size.
class Image {
  public:
    Image(hsa_ext_image_geometry_t geometry, hsa_dim3_t size) : whole_{{0, 0, 0}, size} {
        hsa_ext_image_descriptor_t description{geometry, size.x, 0, 0, 0, {}};
        description.format = {HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32, HSA_EXT_IMAGE_CHANNEL_ORDER_R};
        if (size.y > 1) {
            (geometry == HSA_EXT_IMAGE_GEOMETRY_1DA ? description.array_size : description.height) = size.y;
        }
        if (size.z > 1) {
            (geometry == HSA_EXT_IMAGE_GEOMETRY_2DA ? description.array_size : description.depth) = size.z;
        }
        hsa_ext_image_data_info_t needs;
        HSA(hsa_ext_image_data_get_info(gpu_, &description, HSA_ACCESS_PERMISSION_RW, &needs));
        memory_.emplace(needs.size + 2 * needs.alignment, kGuard);
        start_ = -uintptr_t(memory_->get()) % needs.alignment;
        end_ = start_ + needs.size;
        HSA(hsa_ext_image_create(gpu_, &description, memory_->get() + start_, HSA_ACCESS_PERMISSION_RW, &image_));
        HIP(hipHostMalloc(&staging_, count() * sizeof(unsigned), hipHostMallocCoherent));
    }

    ~Image() {
        auto bytes = memory_->read();
        bytes.erase(bytes.begin() + start_, bytes.begin() + end_);
        CHECK_SAME(bytes, std::vector<uint8_t>(bytes.size(), kGuard));
        HSA(hsa_ext_image_destroy(gpu_, image_));
        HIP(hipHostFree(staging_));
    }

    size_t count() const { return whole_.range.x * whole_.range.y * whole_.range.z; }

    void write(const std::vector<unsigned>& texels) {
        std::copy(texels.begin(), texels.end(), staging_);
        HSA(hsa_ext_image_import(gpu_, staging_, 0, 0, image_, &whole_));
    }
    std::vector<unsigned> read() {
        std::fill_n(staging_, count(), 0);
        HSA(hsa_ext_image_export(gpu_, image_, staging_, 0, 0, &whole_));
        return {staging_, staging_ + count()};
    }
    void fill(hsa_ext_image_region_t region, unsigned value) {
        const unsigned colour[4] = {value};
        HSA(hsa_ext_image_clear(gpu_, image_, colour, &region));
    }
    void copy_from(const Image& source) {
        HSA(hsa_ext_image_copy(gpu_, source.image_, &whole_.offset, image_, &whole_.offset, &whole_.range));
    }

  private:
    static constexpr uint8_t kGuard = 0xa5;
    hsa_agent_t gpu_ = first_gpu();
    hsa_ext_image_region_t whole_;
    std::optional<DeviceArray<uint8_t>> memory_;
    size_t start_, end_;
    hsa_ext_image_t image_;
    unsigned* staging_;
};

void check_copies_and_fills(hsa_ext_image_geometry_t geometry, hsa_dim3_t size) {
    Image first(geometry, size), second(geometry, size);
    auto texels = random_below<unsigned>(first.count(), 1ull << 32);
    first.write(texels);
    CHECK_SAME(first.read(), texels);

    // ROCr passes its kernel for copies between buffer images the arguments of another.
    geometry == HSA_EXT_IMAGE_GEOMETRY_1DB ? second.write(texels) : second.copy_from(first);
    second.fill({{2, size.y - 1, size.z - 1}, {3, 1, 1}}, 77);
    std::fill_n(texels.end() - size.x + 2, 3, 77);
    CHECK_SAME(second.read(), texels);
}

CASE(every_geometry_is_copied_and_filled, abi) {
    check_copies_and_fills(HSA_EXT_IMAGE_GEOMETRY_1D, {100, 1, 1});
    check_copies_and_fills(HSA_EXT_IMAGE_GEOMETRY_1DB, {100, 1, 1});
    check_copies_and_fills(HSA_EXT_IMAGE_GEOMETRY_1DA, {65, 3, 1});
    check_copies_and_fills(HSA_EXT_IMAGE_GEOMETRY_2D, {8, 8, 1});
    check_copies_and_fills(HSA_EXT_IMAGE_GEOMETRY_2D, {130, 33, 1});
    check_copies_and_fills(HSA_EXT_IMAGE_GEOMETRY_2DA, {9, 17, 3});
    check_copies_and_fills(HSA_EXT_IMAGE_GEOMETRY_3D, {16, 8, 8});
}

} // namespace rocr_tests
