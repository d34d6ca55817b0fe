// Texture and surface objects.
#include "textures.h"

namespace {

// A texture, in the terms of both styles.
struct Plan {
    hipResourceDesc resource = {};
    TexelFormat format;
    hipTextureDesc sampling = {};
    hipResourceViewDesc view = {};
    bool has_view = false;
};

void draw_view(Episode& e, Plan& plan, const ArrayShape& shape) {
    const size_t bytes = shape.format.bytes();
    // The formats of views come in threes, of 1, 2 and 4 channels.
    const size_t channel_bytes[] = {1, 1, 2, 2, 4, 4, 2, 4};
    const bool fits = !e.fault("view:other-texels");
    unsigned index;
    do {
        index = e.below(24);
    } while ((channel_bytes[index / 3] << index % 3 == bytes) != fits);
    unsigned format = index + 1;
    if (e.fault("view:no-format")) format = hipResViewFormatNone;
    if (e.fault("view:compressed")) format = hipResViewFormatUnsignedBlockCompressed1;
    if (e.fault("view:unknown")) format = 0x7654;
    plan.view = {hipResourceViewFormat(format), shape.sides.width, shape.sides.height, shape.sides.depth, 0, 0, 0, 0};
    plan.has_view = true;
    e.tag("view:given");
    if (shape.format.has_wide_integers() && plan.sampling.readMode != hipReadModeElementType) e.tag("view:fractions-of-wide");
}

// `channels` gives those of plain memory, and may spoil them.
template <class Channels> void draw_resource(Episode& e, Plan& plan, Channels channels) {
    hipResourceDesc& resource = plan.resource;
    resource.resType = e.choice("type", {hipResourceTypeArray, hipResourceTypeLinear, hipResourceTypePitch2D});
    if (e.fault("type:mipmapped")) resource.resType = hipResourceTypeMipmappedArray;
    plan.format = draw_format(e);
    if (resource.resType == hipResourceTypeArray) {
        const ArrayShape shape = draw_shape(e);
        e.tag(shape.sides.depth ? "type:deep-array" : "type:array");
        resource.res.array.array = e.or_null(lasting_array(e, shape), "array");
        if (e.one_in(3)) draw_view(e, plan, shape);
        if (e.fault("array:stale")) resource.res.array.array = e.stale(kArray);
        return;
    }
    if (resource.resType == hipResourceTypeLinear) {
        e.tag("type:linear");
        resource.res.linear = {draw_texels(e), {}, draw_linear_size(e, plan.format)};
        resource.res.linear.desc = channels(plan.format);
    } else if (resource.resType == hipResourceTypePitch2D) {
        e.tag("type:pitched");
        const Rows rows = draw_rows(e, plan.format);
        resource.res.pitch2D = {draw_texels(e), channels(plan.format), rows.width, rows.height, rows.pitch};
    }
    plan.has_view = e.fault("view:of-memory");
}

void draw_sampling(Episode& e, hipTextureDesc& all) {
    for (auto& mode : all.addressMode) mode = draw_address_mode(e);
    if (e.fault("address-mode:unknown")) all.addressMode[0] = hipTextureAddressMode(7);
    all.filterMode = e.choice("filter", {hipFilterModePoint, hipFilterModeLinear});
    all.readMode = e.one_of({hipReadModeElementType, hipReadModeNormalizedFloat});
    all.normalizedCoords = e.below(2);
    all.mipmapFilterMode = e.one_of({hipFilterModePoint, hipFilterModeLinear});
    if (e.one_in(6)) e.tag("colours:srgb"), all.sRGB = 1;
    if (e.one_in(6)) all.borderColor[e.below(4)] = 0.5;
    if (e.one_in(HIP_SINCE(5, 3) ? 6 : 40)) e.tag("levels:clamped"), all.maxMipmapLevelClamp = 2;
    if (e.fault("anisotropy:some")) all.maxAnisotropy = 4;
    if (e.fault("bias:some")) all.mipmapLevelBias = 1;
}

std::string to_text(const hipResourceDesc& all) {
    const auto& rows = all.res.pitch2D;
    if (all.resType == hipResourceTypeArray) return "";
    const std::string text = ::to_text(rows.desc) + '/' + std::to_string(rows.width);
    if (all.resType == hipResourceTypeLinear) return text;
    return text + '/' + std::to_string(rows.height) + '/' + std::to_string(rows.pitchInBytes);
}

std::string to_text(const HIP_RESOURCE_DESC& all) {
    const auto& rows = all.res.pitch2D;
    if (all.resType == HIP_RESOURCE_TYPE_ARRAY) return "";
    const std::string text = std::to_string(rows.format) + '/' + std::to_string(rows.numChannels) + '/' + std::to_string(rows.width);
    if (all.resType == HIP_RESOURCE_TYPE_LINEAR) return text;
    return text + '/' + std::to_string(rows.height) + '/' + std::to_string(rows.pitchInBytes);
}

template <class View> void observe_view(Episode& e, const View& view) {
    const size_t fields[] = {size_t(view.format),   view.width,           view.height,     view.depth,
                             view.firstMipmapLevel, view.lastMipmapLevel, view.firstLayer, view.lastLayer};
    e.observe_bytes("view", fields, sizeof fields);
}

hipTextureObject_t make_texture(Episode& e) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeLinear;
    resource.res.linear = {e.buffer(kDevice).base, TexelFormat().channels(), 256};
    const hipTextureDesc sampling = {};
    hipTextureObject_t texture = nullptr;
    SETUP(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
}

const Kind<hipTextureObject_t> kTexture{"texture", make_texture, hipDestroyTextureObject};

hipTextureObject_t texture_or_bad(Episode& e, hipTextureObject_t texture) {
    return e.fault("texture:stale") ? e.stale(kTexture) : e.or_null(texture, "texture");
}

void read_back(Episode& e, hipTextureObject_t live) {
    hipResourceDesc resource = {};
    hipTextureDesc sampling = {};
    hipResourceViewDesc view = {};
    HIP_RESOURCE_DESC driver_resource = {};
    HIP_TEXTURE_DESC driver_sampling = {};
    HIP_RESOURCE_VIEW_DESC driver_view = {};
    hipTextureObject_t texture = texture_or_bad(e, live);
    switch (e.below(6)) {
    case 0:
        CALL(hipGetTextureObjectResourceDesc, e.or_null(&resource, "result"), texture)
            .out("type", resource.resType)
            .out("start", resource.res.linear.devPtr)
            .out("shape", to_text(resource));
        break;
    case 1:
        CALL(hipTexObjectGetResourceDesc, e.or_null(&driver_resource, "result"), texture)
            .out("type", driver_resource.resType)
            .out("start", driver_resource.res.linear.devPtr)
            .out("shape", to_text(driver_resource));
        break;
    case 2:
        if (CALL(hipGetTextureObjectTextureDesc, e.or_null(&sampling, "result"), texture)) {
            e.observe_bytes("sampling", &sampling, sizeof sampling);
        }
        break;
    case 3:
        if (CALL(hipTexObjectGetTextureDesc, e.or_null(&driver_sampling, "result"), texture)) {
            e.observe_bytes("sampling", &driver_sampling, offsetof(HIP_TEXTURE_DESC, reserved));
        }
        break;
    case 4:
        if (CALL(hipGetTextureObjectResourceViewDesc, e.or_null(&view, "result"), texture)) observe_view(e, view);
        break;
    default:
        if (CALL(hipTexObjectGetResourceViewDesc, e.or_null(&driver_view, "result"), texture)) observe_view(e, driver_view);
    }
}

void use_and_destroy(Episode& e, hipTextureObject_t texture, hipResourceType type) {
    observe_descriptors(e, texture, true, type == hipResourceTypeLinear);
    for (int times = e.below(4); times > 0; --times) read_back(e, texture);
    // HIP 5.2 would free the array too.
    if (type == hipResourceTypeArray && !HIP_SINCE(5, 3)) {
        if (!e.one_in(20)) return;
        e.tag("texture:of-array");
    }
    hipTextureObject_t given = texture_or_bad(e, texture);
    e.one_in(2) ? CALL(hipDestroyTextureObject, given) : CALL(hipTexObjectDestroy, given);
    if (given != texture && (type != hipResourceTypeArray || HIP_SINCE(5, 3))) SETUP(hipDestroyTextureObject(texture));
}

} // namespace

ACTION(texture_object, 50) {
    Plan plan;
    draw_sampling(e, plan.sampling);
    plan.sampling.readMode = e.or_bad(plan.sampling.readMode, "read-mode:unknown", hipTextureReadMode(5));
    draw_resource(e, plan, [&](TexelFormat format) { return channels_or_bad(e, format); });
    hipTextureObject_t texture = nullptr;
    if (CALL(hipCreateTextureObject, e.or_null(&texture, "result"), e.or_null(&plan.resource, "resource"),
             e.or_null(&plan.sampling, "sampling"), plan.has_view ? &plan.view : nullptr)) {
        use_and_destroy(e, texture, plan.resource.resType);
    }
}

ACTION(driver_texture_object, 30) {
    Plan plan;
    draw_sampling(e, plan.sampling);
    TexelFormat format;
    draw_resource(e, plan, [&](TexelFormat good) { return format = code_or_bad(e, good), good.channels(); });

    HIP_RESOURCE_DESC resource = {};
    const auto& rows = plan.resource.res.pitch2D;
    resource.resType = HIPresourcetype(plan.resource.resType);
    resource.res.pitch2D = {rows.devPtr, format.code, format.count, rows.width, rows.height, rows.pitchInBytes};

    const hipTextureDesc& stated = plan.sampling;
    HIP_TEXTURE_DESC sampling = {};
    for (int axis = 0; axis < 3; ++axis) sampling.addressMode[axis] = HIPaddress_mode(stated.addressMode[axis]);
    sampling.filterMode = HIPfilter_mode(stated.filterMode);
    sampling.flags = (stated.readMode == hipReadModeElementType ? HIP_TRSF_READ_AS_INTEGER : 0) |
                     (stated.normalizedCoords ? HIP_TRSF_NORMALIZED_COORDINATES : 0) | (stated.sRGB ? HIP_TRSF_SRGB : 0);
    sampling.maxAnisotropy = stated.maxAnisotropy;
    sampling.mipmapFilterMode = HIPfilter_mode(stated.mipmapFilterMode);
    sampling.mipmapLevelBias = stated.mipmapLevelBias;
    sampling.maxMipmapLevelClamp = stated.maxMipmapLevelClamp;
    std::copy_n(stated.borderColor, 4, sampling.borderColor);

    HIP_RESOURCE_VIEW_DESC view = {};
    view.format = HIPresourceViewFormat(plan.view.format);
    view.width = plan.view.width, view.height = plan.view.height, view.depth = plan.view.depth;

    hipTextureObject_t texture = nullptr;
    if (CALL(hipTexObjectCreate, e.or_null(&texture, "result"), e.or_null(&resource, "resource"),
             e.or_null(&sampling, "sampling"), plan.has_view ? &view : nullptr)) {
        use_and_destroy(e, texture, plan.resource.resType);
    }
}

ACTION(surface_object, 20) {
    using Create = hipError_t(hipSurfaceObject_t*, const hipResourceDesc*);
    using Destroy = hipError_t(hipSurfaceObject_t);
    // HIP 5 also has them under the names that C++ gives them.
    const bool is_mangled = !HIP_SINCE(6, 0) && e.one_in(2);
    const char* create = is_mangled ? "_Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc" : "hipCreateSurfaceObject";
    const char* destroy = is_mangled ? "_Z23hipDestroySurfaceObjectP13__hip_surface" : "hipDestroySurfaceObject";
    const auto destroy_surface = reinterpret_cast<Destroy*>(e.exported(destroy));

    ArrayShape shape = draw_shape(e);
    if (HIP_SINCE(5, 3) && e.one_in(2)) shape.flags |= hipArraySurfaceLoadStore;
    hipResourceDesc resource = {};
    resource.res.array.array = e.or_null(lasting_array(e, shape), "array");
    if (e.fault("array:stale")) resource.res.array.array = e.stale(kArray);
    if (e.fault("type:not-array")) resource.resType = hipResourceType(e.between(1, 4));
    hipSurfaceObject_t surface = nullptr;
    if (!CALL_SYMBOL(create, Create, e.or_null(&surface, "result"), e.or_null(&resource, "resource"))) return;
    observe_descriptors(e, surface, false);
    if (e.fault("surface:null")) e.call(destroy, destroy_surface, hipSurfaceObject_t(nullptr));
    e.call(destroy, destroy_surface, surface);
    if (e.fault("surface:stale")) e.call(destroy, destroy_surface, surface);
}

#if HIP_SINCE(7, 0)
ACTION(linear_texture_limit, 10) {
    size_t width = 0;
    const hipChannelFormatDesc channels = channels_or_bad(e, draw_format(e));
    CALL(hipDeviceGetTexture1DLinearMaxWidth, e.or_null(&width, "result"), e.or_null(&channels, "channels"), e.device())
        .out("width", width);
}
#endif
