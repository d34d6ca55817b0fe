// Copies into, out of and between arrays.
#include "arrays.h"

namespace {

// Part of an array, in texels.
struct Box {
    hipArray_t array;
    ArrayShape shape;
    hipPos corner;
    hipExtent extent;
    // Bytes that a fault adds to the corner and to the width.
    size_t odd_x = 0, odd_width = 0;

    size_t texel() const { return shape.format.bytes(); }
    size_t x() const { return corner.x * texel() + odd_x; }
    size_t width() const { return extent.width * texel() + odd_width; }
};

// An array with seeded contents, or a fault.
hipArray_t draw_array(Episode& e, const char* name) {
    if (e.fault(std::string(name) + ":null")) return nullptr;
    if (e.fault(std::string(name) + ":stale")) return e.stale(kArray);
    hipArray_t array = e.pick(kArray);
    fill_array(e, array);
    const ArrayShape& shape = shape_of(e, array);
    e.tag(std::string(name) + (shape.has_lines() ? ":lines" : shape.sides.depth ? ":deep" : ":flat"));
    return array;
}

hipPos draw_corner(Episode& e, hipExtent room, hipExtent extent) {
    return {e.below(room.width - extent.width + 1), e.below(room.height - extent.height + 1),
            e.below(room.depth - extent.depth + 1)};
}

// The calls by what they can name of an array.
enum Form { kRow, kPlane, kDriverPlane, kDriverVolume, kVolume };

// AMD's calls take the layers of one dimension in one way each, and from 6 on the plainest take only the first.
hipExtent draw_room(Episode& e, const ArrayShape& shape, Form form) {
    hipExtent room = shape.room();
    if (shape.has_lines() && room.height > 1 && form != kRow) {
        const bool is_other_way = (form >= kDriverVolume || (form == kPlane && HIP_SINCE(6, 0))) && rare_fault(e, "layers:other-way");
        const bool takes_slices = (form == kVolume || form == kPlane) && HIP_SINCE(6, 0);
        if (takes_slices != is_other_way) std::swap(room.height, room.depth);
    }
    if (form < kDriverVolume) room.depth = 1;
    if (form == kRow) room.height = 1;
    return room;
}

Box draw_box(Episode& e, Form form) {
    const int dimensions = form == kRow ? 1 : form < kDriverVolume ? 2 : 3;
    Box box = {draw_array(e, "array"), {}, {}, {}};
    box.shape = shape_of(e, box.array);
    const hipExtent room = draw_room(e, box.shape, form);
    box.extent = e.one_in(4) ? room : hipExtent{e.between(1, room.width), e.between(1, room.height), e.between(1, room.depth)};
    box.corner = draw_corner(e, room, box.extent);
    if (box.shape.has_lines() && box.corner.y + box.extent.height + box.corner.z + box.extent.depth > 2) e.tag("layers:later");
    if (e.fault("width:past-end")) box.corner.x = room.width - box.extent.width + 1;
    // Past the end of one line there is the next layer.
    const auto has_end = [&](size_t side) { return side > 1 || !box.shape.has_lines(); };
    if (dimensions > 1 && has_end(room.height) && e.fault("height:past-end")) box.corner.y = room.height - box.extent.height + 1;
    if (dimensions > 2 && has_end(room.depth) && e.fault("depth:past-end")) box.corner.z = room.depth - box.extent.depth + 1;
    if (e.fault("width:zero")) box.extent.width = 0;
    if (dimensions > 1 && e.fault("height:zero")) box.extent.height = 0;
    if (form != kVolume && box.texel() > 1) {
        if (box.extent.width > 1 && rare_fault(e, "x:inside-texel")) box.odd_x = 1, box.extent.width -= 1;
        if (box.extent.width > 1 && rare_fault(e, "width:inside-texel")) box.odd_width = 1, box.extent.width -= 1;
    }
    return box;
}

// A box like `box` in another array.
Box draw_partner(Episode& e, const Box& box, int dimensions) {
    Box other = box;
    other.odd_x = 0;
    if (e.fault("partner:null")) return other.array = nullptr, other;
    other.shape = {box.shape.format, {box.extent.width + e.between(1, 3), box.extent.height + e.between(1, 3), 0}};
    if (dimensions == 3) other.shape.sides.depth = box.extent.depth + e.below(2);
    if (rare_fault(e, "partner:other-format")) other.shape.format = draw_format(e, box.texel());
    if (e.fault("partner:other-texels")) other.shape.format = draw_format(e, box.texel() == 4 ? 8 : 4);
    other.array = lasting_array(e, other.shape);
    fill_array(e, other.array);
    other.corner = draw_corner(e, other.shape.room(), box.extent);
    if (dimensions == 1) other.corner.y = 0;
    return other;
}

// The plain memory at the other end.
struct Linear {
    char* address;
    size_t pitch, rows;
    Memory kind;
};

Linear draw_linear(Episode& e, const Box& box, unsigned kinds, bool has_pitch) {
    const Buffer buffer = e.buffer(kinds, "memory");
    Linear linear = {buffer.base, box.width(), box.extent.height, buffer.kind};
    // AMD's library may copy from the start of the allocation instead.
    const bool may_lose_offset = buffer.kind != kPageable && (!HIP_SINCE(6, 0) || !has_pitch);
    if (e.one_in(may_lose_offset ? 40 : 2)) e.tag("memory:interior"), linear.address += 16 * e.between(1, 16);
    if (has_pitch) {
        // AMD's 5.2 ignores the pitch of memory that the GPU can reach.
        const unsigned odds = buffer.kind != kPageable && !HIP_SINCE(5, 3) ? 40 : 2;
        if (e.one_in(odds)) e.tag("pitch:padded"), linear.pitch += box.texel() * e.between(1, 2) - box.odd_width;
        if (box.extent.depth > 1 && e.one_in(odds)) e.tag("rows:padded"), linear.rows += 1;
        if (box.texel() > 1 && rare_fault(e, "pitch:inside-texel")) linear.pitch += 1;
        if (box.extent.width > 1 && e.fault("pitch:short")) linear.pitch = box.width() - box.texel();
        if (e.fault("pitch:zero")) linear.pitch = 0;
    }
    if (buffer.kind == kDevice && box.width() > 16 && e.fault("memory:past-end")) linear.address = buffer.base + buffer.size - 16;
    linear.address = e.or_null(linear.address, "memory");
    return linear;
}

constexpr unsigned kEitherSide = kDevice | kPinned | kManaged | kPageable;

bool is_on_host(const Linear& linear) { return linear.kind & kHost; }

hipMemcpyKind draw_kind(Episode& e, const Linear& linear, bool into_array) {
    const auto with_host = into_array ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost;
    if (e.fault("kind:unknown")) return hipMemcpyKind(9);
    if (e.fault("kind:other-side")) return is_on_host(linear) ? hipMemcpyDeviceToDevice : with_host;
    if (e.fault("kind:reversed")) return into_array ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice;
    if (e.one_in(4)) return e.tag("kind:default"), hipMemcpyDefault;
    return is_on_host(linear) ? with_host : hipMemcpyDeviceToDevice;
}

void compare(Episode& e, const Outcome& outcome, const Box& box, const Linear& linear, bool into_array) {
    if (!outcome || !box.array || !linear.address) return;
    into_array ? observe_array(e, box.array) : void(outcome.wrote(linear.address));
}

} // namespace

ACTION(plane_to_array, 40) {
    const Box b = draw_box(e, kPlane);
    const Linear m = draw_linear(e, b, kEitherSide, true);
    const void* from = m.address;
    const hipMemcpyKind kind = draw_kind(e, m, true);
    compare(e,
            e.one_in(2) ? CALL_OR_SPT(hipMemcpy2DToArray, b.array, b.x(), b.corner.y, from, m.pitch, b.width(), b.extent.height, kind)
                        : CALL_OR_SPT(hipMemcpy2DToArrayAsync, b.array, b.x(), b.corner.y, from, m.pitch, b.width(),
                                      b.extent.height, kind, e.stream()),
            b, m, true);
}

ACTION(plane_from_array, 40) {
    const Box b = draw_box(e, kPlane);
    const Linear m = draw_linear(e, b, kEitherSide, true);
    void* to = m.address;
    const hipMemcpyKind kind = draw_kind(e, m, false);
    compare(e,
            e.one_in(2) ? CALL_OR_SPT(hipMemcpy2DFromArray, to, m.pitch, b.array, b.x(), b.corner.y, b.width(), b.extent.height, kind)
                        : CALL_OR_SPT(hipMemcpy2DFromArrayAsync, to, m.pitch, b.array, b.x(), b.corner.y, b.width(),
                                      b.extent.height, kind, e.stream()),
            b, m, false);
}

// AMD's library divides the count by the array's height, which is right only for all of a plane.
ACTION(run_of_bytes, 30) {
    Box b = {draw_array(e, "array"), {}, {}, {}};
    b.shape = shape_of(e, b.array);
    b.extent = {b.shape.sides.width, std::max<size_t>(b.shape.sides.height, 1), 1};
    size_t count = b.width() * b.extent.height;
    if (b.extent.height > 1) e.tag("rows:several");
    if (count > b.texel() && rare_fault(e, "count:part")) {
        const size_t texels = count / b.texel(), first = e.below(texels - 1) + 1;
        b.corner = {first % b.extent.width, first / b.extent.width, 0};
        count = e.between(1, texels - first) * b.texel();
    }
    if (e.fault("count:past-end")) count *= 4;
    if (e.fault("count:zero")) count = 0;
    const Linear m = draw_linear(e, b, kEitherSide, false);
    const bool into_array = e.one_in(3);
    const hipMemcpyKind kind = draw_kind(e, m, into_array);
    compare(e,
            into_array ? CALL(hipMemcpyToArray, b.array, b.x(), b.corner.y, m.address, count, kind)
                       : CALL_OR_SPT(hipMemcpyFromArray, m.address, b.array, b.x(), b.corner.y, count, kind),
            b, m, into_array);
}

ACTION(row_with_host, 30) {
    const Box b = draw_box(e, kRow);
    const Linear m = draw_linear(e, b, e.or_bad<unsigned>(kPinned | kPageable, "memory:not-host", kDevice), false);
    switch (e.below(HIP_SINCE(6, 2) ? 4 : 2)) {
    case 0: return compare(e, CALL(hipMemcpyHtoA, b.array, b.x(), m.address, b.width()), b, m, true);
    case 1: return compare(e, CALL(hipMemcpyAtoH, m.address, b.array, b.x(), b.width()), b, m, false);
#if HIP_SINCE(6, 2)
    case 2: return compare(e, CALL(hipMemcpyHtoAAsync, b.array, b.x(), m.address, b.width(), e.stream()), b, m, true);
    case 3: return compare(e, CALL(hipMemcpyAtoHAsync, m.address, b.array, b.x(), b.width(), e.stream()), b, m, false);
#endif
    }
}

#if HIP_SINCE(6, 2)
ACTION(row_with_device, 20) {
    const Box b = draw_box(e, kRow);
    const Linear m = draw_linear(e, b, e.or_bad<unsigned>(kDevice | kManaged | kPinned, "memory:not-device", kPageable), false);
    if (e.one_in(2)) return compare(e, CALL(hipMemcpyDtoA, b.array, b.x(), m.address, b.width()), b, m, true);
    compare(e, CALL(hipMemcpyAtoD, m.address, b.array, b.x(), b.width()), b, m, false);
}

ACTION(row_between_arrays, 10) {
    const Box from = draw_box(e, kRow), to = draw_partner(e, from, 1);
    if (CALL(hipMemcpyAtoA, to.array, to.x(), from.array, from.x(), from.width()) && to.array) observe_array(e, to.array);
}

ACTION(plane_between_arrays, 10) {
    const Box from = draw_box(e, kPlane), to = draw_partner(e, from, 2);
    const auto kind = e.choice("kind", {hipMemcpyDeviceToDevice, hipMemcpyDefault, hipMemcpyHostToDevice});
    if (CALL(hipMemcpy2DArrayToArray, to.array, to.x(), to.corner.y, from.array, from.x(), from.corner.y, from.width(),
             from.extent.height, kind) && to.array) {
        observe_array(e, to.array);
    }
}
#endif

static Outcome copy_volume(Episode& e, const hipMemcpy3DParms& all) {
    return e.one_in(2) ? CALL_OR_SPT(hipMemcpy3D, &all) : CALL_OR_SPT(hipMemcpy3DAsync, &all, e.stream());
}

ACTION(volume_of_array, 30) {
    const Box b = draw_box(e, kVolume);
    const Linear m = draw_linear(e, b, kEitherSide, true);
    const bool into_array = e.one_in(2);
    hipMemcpy3DParms all = {};
    (into_array ? all.dstArray : all.srcArray) = b.array;
    (into_array ? all.dstPos : all.srcPos) = b.corner;
    (into_array ? all.srcPtr : all.dstPtr) = hipPitchedPtr{m.address, m.pitch, b.extent.width, m.rows};
    if (e.fault("array:with-pointer")) all.srcPtr = all.dstPtr = into_array ? all.srcPtr : all.dstPtr;
    all.extent = b.extent, all.kind = draw_kind(e, m, into_array);
    compare(e, copy_volume(e, all), b, m, into_array);
}

ACTION(volume_between_arrays, 10) {
    const Box from = draw_box(e, kVolume), to = draw_partner(e, from, 3);
    const auto kind = e.choice("kind", {hipMemcpyDeviceToDevice, hipMemcpyDefault});
    const hipMemcpy3DParms all = {from.array, from.corner, {}, to.array, to.corner, {}, from.extent, kind};
    if (copy_volume(e, all) && to.array) observe_array(e, to.array);
}

// Fills the fields that the two driver-style descriptions share.
template <class All> static All driver_description(Episode& e, const Box& b, const Linear& m, bool into_array) {
    All all = {};
    const bool is_unified = e.one_in(4);
    if (is_unified) e.tag("memory:unified");
    const auto type = is_unified ? hipMemoryTypeUnified : is_on_host(m) ? hipMemoryTypeHost : hipMemoryTypeDevice;
    void *host = type == hipMemoryTypeHost ? m.address : nullptr, *device = host ? nullptr : m.address;
    if (into_array) {
        all.dstMemoryType = hipMemoryTypeArray, all.dstArray = b.array, all.dstXInBytes = b.x(), all.dstY = b.corner.y;
        all.srcMemoryType = type, all.srcHost = host, all.srcDevice = device, all.srcPitch = m.pitch;
    } else {
        all.srcMemoryType = hipMemoryTypeArray, all.srcArray = b.array, all.srcXInBytes = b.x(), all.srcY = b.corner.y;
        all.dstMemoryType = type, all.dstHost = host, all.dstDevice = device, all.dstPitch = m.pitch;
    }
    all.WidthInBytes = b.width(), all.Height = b.extent.height;
    e.tag(into_array ? "array:target" : "array:source");
    return all;
}

ACTION(driver_plane_of_array, 20) {
    const Box b = draw_box(e, kDriverPlane);
    const Linear m = draw_linear(e, b, kEitherSide, true);
    const bool into_array = e.one_in(2);
    auto all = driver_description<hip_Memcpy2D>(e, b, m, into_array);
    compare(e,
            e.one_in(3)   ? CALL(hipDrvMemcpy2DUnaligned, &all)
            : e.one_in(2) ? CALL(hipMemcpyParam2D, &all)
                          : CALL(hipMemcpyParam2DAsync, &all, e.stream()),
            b, m, into_array);
}

ACTION(driver_volume_of_array, 20) {
    const Box b = draw_box(e, kDriverVolume);
    const Linear m = draw_linear(e, b, kEitherSide, true);
    const bool into_array = e.one_in(2);
    auto all = driver_description<HIP_MEMCPY3D>(e, b, m, into_array);
    (into_array ? all.dstZ : all.srcZ) = b.corner.z;
    (into_array ? all.srcHeight : all.dstHeight) = m.rows;
    all.Depth = b.extent.depth;
    compare(e, e.one_in(2) ? CALL(hipDrvMemcpy3D, &all) : CALL(hipDrvMemcpy3DAsync, &all, e.stream()), b, m, into_array);
}
