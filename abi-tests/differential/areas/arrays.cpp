// Making, describing and freeing arrays, and asking for mipmapped ones.
#include "arrays.h"

#include <tuple>

// `dimensions` is the most that the call takes.
static ArrayShape shape_or_bad(Episode& e, int dimensions, bool takes_flags) {
    ArrayShape shape = draw_shape(e);
    if (dimensions < 3) shape.sides.depth = shape.flags = 0;
    if (e.one_in(8)) shape.sides.width = e.one_of({63, 256, 1000});
    if (e.fault("width:zero")) shape.sides.width = 0;
    if (e.fault("width:too-large")) shape.sides.width = e.one_of<size_t>({16385, (size_t(1) << 32) + 4, SIZE_MAX});
    if (e.fault("height:too-large")) shape.sides.height = 16385;
    if (dimensions == 3 && e.fault("depth:too-large")) shape.sides.depth = 16385, shape.sides.height += 1;
    if (dimensions == 3 && e.fault("height:missing")) shape = {shape.format, {4, 0, 4}};
    if (!takes_flags) return shape;
    if (e.fault("flags:unknown")) shape.flags |= 0x40;
    if (e.fault("flags:cubemap")) shape = {shape.format, {4, 4, 6}, hipArrayCubemap};
    if (e.fault("flags:layered-without-layers")) shape.flags = hipArrayLayered, shape.sides.depth = 0;
    if (e.fault("flags:gather-of-line")) shape = {shape.format, {4, 0, 0}, hipArrayTextureGather};
    if (e.one_in(HIP_SINCE(5, 3) ? 4 : 40)) {
        const bool is_plane = shape.sides.height != 0 && shape.sides.depth == 0;
        shape.flags |= is_plane && e.one_in(2) ? hipArrayTextureGather : hipArraySurfaceLoadStore;
        e.tag("flags:for-kernels");
    }
    return shape;
}

static void observe_description(Episode& e, hipArray_t array) {
    hipChannelFormatDesc channels = {};
    SETUP(hipGetChannelDesc(&channels, array));
    e.observe("channels", to_text(channels));
#if !HIP_SINCE(6, 0)
    const unsigned fields[] = {array->type,   array->width,       array->height, array->depth,
                               array->Format, array->NumChannels, array->isDrv,  array->textureType};
    e.observe_bytes("fields", fields, sizeof fields);
#endif
}

// `make` gets the pointer for the result. Only arrays that fit a buffer are kept.
template <class Make> static void create(Episode& e, const ArrayShape& shape, Make make) {
    hipArray_t array = nullptr;
    if (!make(e.or_null(&array, "result"))) return;
    observe_description(e, array);
    shape_of(e, array) = shape;
    if (shape.sides.width <= 16) {
        e.add(kArray, array);
    } else {
        SETUP(hipFreeArray(array));
    }
}

ACTION(malloc_array, 15) {
    const ArrayShape shape = shape_or_bad(e, 2, true);
    const hipChannelFormatDesc channels = channels_or_bad(e, shape.format);
    create(e, shape, [&](hipArray_t* result) {
        return CALL(hipMallocArray, result, e.or_null(&channels, "channels"), shape.sides.width, shape.sides.height, shape.flags);
    });
}

ACTION(malloc_3d_array, 15) {
    const ArrayShape shape = shape_or_bad(e, 3, true);
    const hipChannelFormatDesc channels = channels_or_bad(e, shape.format);
    create(e, shape, [&](hipArray_t* result) {
        return CALL(hipMalloc3DArray, result, e.or_null(&channels, "channels"), shape.sides, shape.flags);
    });
}

ACTION(create_array, 10) {
    const ArrayShape shape = shape_or_bad(e, 2, false);
    const TexelFormat format = code_or_bad(e, shape.format);
    const HIP_ARRAY_DESCRIPTOR all = {shape.sides.width, shape.sides.height, format.code, format.count};
    create(e, shape, [&](hipArray_t* result) { return CALL(hipArrayCreate, result, e.or_null(&all, "descriptor")); });
}

static HIP_ARRAY3D_DESCRIPTOR describe(const ArrayShape& shape, TexelFormat format) {
    return {shape.sides.width, shape.sides.height, shape.sides.depth, format.code, format.count, shape.flags};
}

ACTION(create_3d_array, 15) {
    const ArrayShape shape = shape_or_bad(e, 3, true);
    const HIP_ARRAY3D_DESCRIPTOR all = describe(shape, code_or_bad(e, shape.format));
    create(e, shape, [&](hipArray_t* result) { return CALL(hipArray3DCreate, result, e.or_null(&all, "descriptor")); });
}

ACTION(free_array, 20) {
    hipArray_t array = e.draw(kArray);
    if (e.one_in(2) ? CALL(hipFreeArray, array) : CALL(hipArrayDestroy, array)) e.remove(kArray, array);
}

ACTION(array_channels, 10) {
    hipChannelFormatDesc channels = {};
    CALL(hipGetChannelDesc, e.or_null(&channels, "result"), e.draw(kArray)).out("channels", to_text(channels));
}

ACTION(describe_channels, 10) {
    const hipChannelFormatDesc all = channels_or_bad(e, draw_format(e));
    const auto create_text = [](int x, int y, int z, int w, hipChannelFormatKind kind) {
        return to_text(hipCreateChannelDesc(x, y, z, w, kind));
    };
    e.call("hipCreateChannelDesc", create_text, all.x, all.y, all.z, all.w, all.f);
}

#if HIP_SINCE(5, 6)
ACTION(array_info, 10) {
    hipChannelFormatDesc channels = {};
    hipExtent extent = {};
    unsigned flags = 99;
    const auto wanted = [&](auto* result) { return e.one_in(3) ? nullptr : result; };
    const auto results = std::tuple{wanted(&channels), wanted(&extent), wanted(&flags)};
    if (results == decltype(results){}) e.tag("results:none");
    CALL(hipArrayGetInfo, std::get<0>(results), std::get<1>(results), std::get<2>(results), e.draw(kArray))
        .out("channels", to_text(channels))
        .out("extent", dim3(extent.width, extent.height, extent.depth))
        .out("flags", flags);
}

ACTION(array_descriptors, 20) {
    HIP_ARRAY_DESCRIPTOR plane = {};
    HIP_ARRAY3D_DESCRIPTOR volume = {};
    if (e.one_in(2)) {
        if (CALL(hipArrayGetDescriptor, e.or_null(&plane, "result"), e.draw(kArray))) e.observe_bytes("all", &plane, sizeof plane);
    } else if (CALL(hipArray3DGetDescriptor, e.or_null(&volume, "result"), e.draw(kArray))) {
        e.observe_bytes("all", &volume, offsetof(HIP_ARRAY3D_DESCRIPTOR, Flags) + sizeof volume.Flags);
    }
}
#endif

// Only HIP 5.2 makes one, and only when it is asked for no levels.
ACTION(mipmapped_array, 25) {
    const ArrayShape shape = draw_shape(e);
    const hipChannelFormatDesc channels = shape.format.channels();
    HIP_ARRAY3D_DESCRIPTOR all = describe(shape, shape.format);
    const unsigned count = e.below(2) * 3;
    hipMipmappedArray_t levels = nullptr;
    hipArray_t level = nullptr;
    if (count == 0) e.tag("levels:zero");
    if (e.one_in(3)) {
        CALL(hipMallocMipmappedArray, e.or_null(&levels, "result"), e.or_null(&channels, "channels"), shape.sides, count, shape.flags);
    } else {
        CALL(hipMipmappedArrayCreate, e.or_null(&levels, "result"), e.or_null(&all, "descriptor"), count);
    }
    const auto given = [&] { return levels ? e.or_null(levels, "levels") : (e.tag("levels:null"), nullptr); };
    if (e.one_in(2) ? CALL(hipGetMipmappedArrayLevel, e.or_null(&level, "result"), given(), 0u)
                    : CALL(hipMipmappedArrayGetLevel, e.or_null(&level, "result"), given(), e.or_bad(0u, "level:absent", 1))) {
        observe_description(e, level);
    }
    if (!(e.one_in(2) ? CALL(hipFreeMipmappedArray, given()) : CALL(hipMipmappedArrayDestroy, given())) && levels) {
        SETUP(hipMipmappedArrayDestroy(levels));
    }
}
