// One shaped copy in each of the forms that HIP takes, and what it does to plain bytes.
#pragma once

#include "graphs.h"

namespace copies {

using namespace graphs;

using Bytes = std::vector<uint8_t>;

// One end of a copy: `rows` rows of `pitch` bytes make a slice.
struct Surface {
    uint8_t* base;
    bool is_on_device;
    size_t pitch, rows;
    hipPos position = {};

    uint8_t* row(size_t y, size_t z) const { return base + position.x + (position.y + y + (position.z + z) * rows) * pitch; }
    uint8_t* start() const { return row(0, 0); }
    hipPitchedPtr pitched() const { return {base, pitch, pitch, rows}; }
    hipMemoryType type() const { return is_on_device ? hipMemoryTypeDevice : hipMemoryTypeHost; }
    Surface over(uint8_t* other) const { return {other, false, pitch, rows, position}; }
};

inline hipMemcpyKind direction(bool from_device, bool to_device) {
    return from_device ? (to_device ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost)
                       : (to_device ? hipMemcpyHostToDevice : hipMemcpyHostToHost);
}

struct Volume {
    Surface to, from;
    hipExtent extent;

    hipMemcpyKind kind() const { return direction(from.is_on_device, to.is_on_device); }

    hipMemcpy3DParms runtime_form() const {
        hipMemcpy3DParms copy = {};
        copy.srcPos = from.position, copy.srcPtr = from.pitched();
        copy.dstPos = to.position, copy.dstPtr = to.pitched();
        copy.extent = extent, copy.kind = kind();
        return copy;
    }

    // For one slice.
    hip_Memcpy2D driver_plane() const { return in_driver_form<hip_Memcpy2D>(true); }

    HIP_MEMCPY3D driver_volume() const {
        auto copy = in_driver_form<HIP_MEMCPY3D>(false);
        copy.srcZ = from.position.z, copy.srcHeight = from.rows;
        copy.dstZ = to.position.z, copy.dstHeight = to.rows;
        copy.Depth = extent.depth;
        return copy;
    }

#if SINCE_HIP(7, 1)
    hipMemcpy3DPeerParms peer_form(int to_device, int from_device) const {
        return {nullptr, from.position, from.pitched(), from_device, nullptr, to.position, to.pitched(), to_device, extent};
    }

    hipMemcpy3DBatchOp batch_form() const {
        const auto operand = [](const Surface& surface) {
            hipMemcpy3DOperand operand = {};
            operand.type = hipMemcpyOperandTypePointer;
            operand.op.ptr = {surface.start(), surface.pitch, surface.rows, {}};
            return operand;
        };
        return {operand(from), operand(to), extent, hipMemcpySrcAccessOrderAny, 0};
    }
#endif

    // Does the same between two arrays that stand for the ends.
    void apply(uint8_t* target, uint8_t* source) const {
        for (size_t row = 0; row < extent.height * extent.depth; ++row) {
            const size_t y = row % extent.height, z = row / extent.height;
            std::memcpy(to.over(target).row(y, z), from.over(source).row(y, z), extent.width);
        }
    }

  private:
    template <class Form> Form in_driver_form(bool is_flat) const {
        Form copy = {};
        copy.srcXInBytes = from.position.x, copy.srcY = from.position.y + is_flat * from.position.z * from.rows;
        copy.dstXInBytes = to.position.x, copy.dstY = to.position.y + is_flat * to.position.z * to.rows;
        copy.srcMemoryType = from.type(), copy.srcPitch = from.pitch;
        copy.dstMemoryType = to.type(), copy.dstPitch = to.pitch;
        from.is_on_device ? void(copy.srcDevice = from.base) : void(copy.srcHost = from.base);
        (to.is_on_device ? copy.dstDevice : copy.dstHost) = to.base;
        copy.WidthInBytes = extent.width, copy.Height = extent.height;
        return copy;
    }
};

// Repeats the low `size` bytes of `value` along each row.
inline void apply_fill(const Surface& to, hipExtent extent, uint32_t value, unsigned size) {
    for (size_t row = 0; row < extent.height * extent.depth; ++row) {
        uint8_t* bytes = to.row(row % extent.height, row / extent.height);
        for (size_t x = 0; x < extent.width; ++x) {
            bytes[x] = value >> 8 * (x & (size - 1));
        }
    }
}

inline Bytes random_bytes(size_t size, uint64_t seed) {
    Random random(seed);
    Bytes bytes(size + 8);
    for (size_t at = 0; at < size; at += 8) {
        const uint64_t word = random.next();
        std::memcpy(&bytes[at], &word, 8);
    }
    bytes.resize(size);
    return bytes;
}

// Makes `device` the current one for the length of `make`.
template <class Make> auto on_device(int device, Make make) {
    struct Return {
        ~Return() { HIP(hipSetDevice(0)); }
    } back;
    HIP(hipSetDevice(device));
    return make();
}

} // namespace copies
