// The episode's arrays, and formats of texels.
#pragma once

#include <algorithm>
#include <map>

#include "episode.h"

struct TexelFormat {
    hipArray_Format code = HIP_AD_FORMAT_FLOAT;
    hipChannelFormatKind kind = hipChannelFormatKindFloat;
    int bits = 32;
    unsigned count = 1;

    size_t bytes() const { return bits / 8 * count; }
    bool has_wide_integers() const { return bits == 32 && kind != hipChannelFormatKindFloat; }
    hipChannelFormatDesc channels() const {
        return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0, kind};
    }
};

inline TexelFormat draw_format(Episode& e) {
    constexpr auto kUnsigned = hipChannelFormatKindUnsigned, kSigned = hipChannelFormatKindSigned;
    TexelFormat format = e.one_of<TexelFormat>(
        {{HIP_AD_FORMAT_UNSIGNED_INT8, kUnsigned, 8}, {HIP_AD_FORMAT_UNSIGNED_INT16, kUnsigned, 16},
         {HIP_AD_FORMAT_UNSIGNED_INT32, kUnsigned, 32}, {HIP_AD_FORMAT_SIGNED_INT8, kSigned, 8},
         {HIP_AD_FORMAT_SIGNED_INT16, kSigned, 16}, {HIP_AD_FORMAT_SIGNED_INT32, kSigned, 32},
         {HIP_AD_FORMAT_HALF, hipChannelFormatKindFloat, 16}, {}});
    format.count = e.one_of({1, 2, 4});
    return format;
}

// As e.fault, for one that ends the comparison of an episode.
inline bool rare_fault(Episode& e, const std::string& tag) { return e.one_in(6) && e.fault(tag); }

// One whose texels have `bytes`.
inline TexelFormat draw_format(Episode& e, size_t bytes) {
    TexelFormat format;
    do {
        format = draw_format(e);
    } while (format.bytes() != bytes);
    return format;
}

// The channels of `format`, or a fault.
inline hipChannelFormatDesc channels_or_bad(Episode& e, TexelFormat format) {
    constexpr auto kUnsigned = hipChannelFormatKindUnsigned;
    if (e.fault("channels:three")) return {8, 8, 8, 0, kUnsigned};
    if (e.fault("channels:unequal")) return {8, 16, 0, 0, kUnsigned};
    if (e.fault("channels:gap")) return {8, 0, 8, 0, kUnsigned};
    if (e.fault("channels:none")) return {0, 0, 0, 0, kUnsigned};
    if (e.fault("channels:no-such-number")) {
        return e.one_of<hipChannelFormatDesc>(
            {{24, 0, 0, 0, kUnsigned}, {8, 0, 0, 0, hipChannelFormatKindFloat}, {32, 0, 0, 0, hipChannelFormatKindNone}});
    }
    return format.channels();
}

// As that, for the driver-style calls.
inline TexelFormat code_or_bad(Episode& e, TexelFormat format) {
    format.count = e.or_bad(format.count, "channels:three", 3);
    format.count = e.or_bad(format.count, "channels:none", 0);
    format.code = e.or_bad(format.code, "format:unknown", hipArray_Format(5));
    return format;
}

inline std::string to_text(const hipChannelFormatDesc& all) {
    std::string text;
    for (int bits : {all.x, all.y, all.z, all.w}) text += std::to_string(bits) + '/';
    return text + std::to_string(all.f);
}

struct ArrayShape {
    TexelFormat format;
    // As the calls take them, with 0 for what the array lacks.
    hipExtent sides = {4, 4, 0};
    unsigned flags = 0;

    bool has_lines() const { return sides.height == 0 && sides.depth != 0; }
    // In texels, with the layers of one dimension as rows.
    hipExtent room() const {
        if (has_lines()) return {sides.width, sides.depth, 1};
        return {sides.width, std::max<size_t>(sides.height, 1), std::max<size_t>(sides.depth, 1)};
    }
    size_t row_bytes() const { return sides.width * format.bytes(); }
    size_t bytes() const { return row_bytes() * room().height * room().depth; }
};

// It fits one of the episode's buffers, with room to spare.
inline ArrayShape draw_shape(Episode& e) {
    ArrayShape shape = {draw_format(e), {e.between(1, 16), e.one_in(4) ? 0 : e.between(1, 7), 0}};
    if (e.one_in(3)) {
        shape.sides.depth = e.between(1, 3);
        shape.flags = shape.sides.height == 0 || e.one_in(2) ? hipArrayLayered : 0;
    }
    return shape;
}

// A plain one for a handle that is no array's.
inline ArrayShape& shape_of(Episode& e, hipArray_const_t array) {
    return e.state<std::map<hipArray_const_t, ArrayShape>>()[array];
}

// A driver-style copy of all of an array, which lacks its ends.
inline HIP_MEMCPY3D whole_copy(const ArrayShape& shape) {
    HIP_MEMCPY3D all = {};
    all.WidthInBytes = all.srcPitch = all.dstPitch = shape.row_bytes();
    all.Height = all.srcHeight = all.dstHeight = shape.room().height;
    all.Depth = shape.room().depth;
    return all;
}

// Gives an array seeded contents.
inline void fill_array(Episode& e, hipArray_t array) {
    std::vector<char> bytes(shape_of(e, array).bytes());
    for (char& byte : bytes) byte = e.below(256);
    HIP_MEMCPY3D all = whole_copy(shape_of(e, array));
    all.srcMemoryType = hipMemoryTypeHost, all.srcHost = bytes.data();
    all.dstMemoryType = hipMemoryTypeArray, all.dstArray = array;
    SETUP(hipDrvMemcpy3D(&all));
}

// Waits for the device, and compares an array's contents.
inline void observe_array(Episode& e, hipArray_t array) {
    std::vector<char> bytes(shape_of(e, array).bytes());
    HIP_MEMCPY3D all = whole_copy(shape_of(e, array));
    all.srcMemoryType = hipMemoryTypeArray, all.srcArray = array;
    all.dstMemoryType = hipMemoryTypeHost, all.dstHost = bytes.data();
    e.settle();
    SETUP(hipDrvMemcpy3D(&all));
    e.observe_bytes("memory", bytes.data(), bytes.size());
}

// Its contents are undefined.
inline hipArray_t make_array(Episode& e, const ArrayShape& shape) {
    hipArray_t array = nullptr;
    const hipChannelFormatDesc channels = shape.format.channels();
    SETUP(hipMalloc3DArray(&array, &channels, shape.sides, shape.flags));
    shape_of(e, array) = shape;
    return array;
}

inline const Kind<hipArray_t> kArray{"array", [](Episode& e) { return make_array(e, draw_shape(e)); }, hipFreeArray};

// One that stays until the episode's end, for what keeps pointing to it.
inline hipArray_t lasting_array(Episode& e, const ArrayShape& shape) {
    static const Kind<hipArray_t> kind{"lasting-array", nullptr, hipFreeArray};
    hipArray_t array = make_array(e, shape);
    e.add(kind, array);
    return array;
}
