// Texture references: their settings, and binding the program's and a module's.
#include "kernels.h"
#include "textures.h"

namespace {

void observe_settings(Episode& e, textureReference reference) {
    reference.textureObject = nullptr;
    e.observe_bytes("settings", &reference, sizeof reference);
}

// The settings of a reference that is not bound.
textureReference draw_settings(Episode& e, TexelFormat format) {
    textureReference all = {};
    all.normalized = e.below(2);
    all.readMode = e.one_of({hipReadModeElementType, hipReadModeNormalizedFloat});
    all.filterMode = e.one_of({hipFilterModePoint, hipFilterModeLinear});
    for (auto& mode : all.addressMode) mode = draw_address_mode(e);
    all.channelDesc = format.channels(), all.format = format.code, all.numChannels = format.count;
    return all;
}

hipTextureFilterMode draw_filter(Episode& e) { return e.choice("filter", {hipFilterModePoint, hipFilterModeLinear}); }

int draw_axis(Episode& e) {
    const int axis = e.or_bad<int>(e.below(3), "axis:absent", e.one_of({-1, 3}));
    if (axis == 2) e.tag("axis:third");
    return axis;
}

Outcome change_setting(Episode& e, textureReference* reference) {
    float color[4] = {0, float(e.below(2)), 0, 0};
    const TexelFormat format = draw_format(e);
    switch (e.below(9)) {
    case 0: return CALL(hipTexRefSetAddressMode, reference, draw_axis(e), draw_address_mode(e));
    case 1: return CALL(hipTexRefSetFilterMode, reference, draw_filter(e));
    case 2: return CALL(hipTexRefSetFlags, reference, unsigned(e.below(64)));
    case 3: return CALL(hipTexRefSetFormat, reference, format.code, int(code_or_bad(e, format).count));
    case 4: return CALL(hipTexRefSetMaxAnisotropy, reference, unsigned(e.below(20)));
    case 5: return CALL(hipTexRefSetMipmapFilterMode, reference, draw_filter(e));
    case 6: return CALL(hipTexRefSetMipmapLevelBias, reference, float(e.below(4)));
    case 7: return CALL(hipTexRefSetMipmapLevelClamp, reference, float(e.below(4)), float(e.below(4)));
    default: return CALL(hipTexRefSetBorderColor, reference, e.or_null(+color, "colour"));
    }
}

void read_setting(Episode& e, const textureReference* reference) {
    hipTextureAddressMode mode = hipAddressModeWrap;
    hipTextureFilterMode filter = hipFilterModePoint;
    hipArray_Format format = HIP_AD_FORMAT_HALF;
    unsigned flags = 0;
    int number = 0;
    float reals[4] = {9, 9, 9, 9};
    const auto result = [&](auto* good) { return e.or_null(good, "result"); };
    switch (e.below(HIP_SINCE(6, 0) ? 9 : 8)) {
    case 0: CALL(hipTexRefGetAddressMode, result(&mode), reference, draw_axis(e)).out("mode", mode); break;
    case 1: CALL(hipTexRefGetFilterMode, result(&filter), reference).out("filter", filter); break;
    case 2: CALL(hipTexRefGetFlags, result(&flags), reference).out("flags", flags); break;
    case 3: CALL(hipTexRefGetFormat, result(&format), result(&number), reference).out("format", format).out("channels", number); break;
    case 4: CALL(hipTexRefGetMaxAnisotropy, result(&number), reference), e.observe("most", number); break;
    case 5: CALL(hipTexRefGetMipmapFilterMode, result(&filter), reference), e.observe("filter", filter); break;
    case 6: CALL(hipTexRefGetMipmapLevelBias, result(+reals), reference), e.observe("bias", reals[0]); break;
    case 7:
        CALL(hipTexRefGetMipmapLevelClamp, result(+reals), result(reals + 1), reference);
        e.observe_bytes("levels", reals, sizeof reals);
        break;
    default:
        CALL_SYMBOL("hipTexRefGetBorderColor", hipError_t(float*, const textureReference*), result(+reals), reference)
            .out("red", reals[0]);
    }
}

// Asks what a reference is bound to, if anything.
void ask_about_binding(Episode& e, const textureReference* live) {
    hipDeviceptr_t address = nullptr;
    hipArray_t array = nullptr;
    hipMipmappedArray_t levels = nullptr;
    size_t offset = 9;
    const textureReference* reference = e.or_null(live, "reference");
    switch (e.below(HIP_SINCE(6, 0) ? 4 : 2)) {
    case 0: CALL(hipTexRefGetAddress, e.or_null(&address, "result"), reference).out("address", address); break;
    case 1: CALL(hipGetTextureAlignmentOffset, e.or_null(&offset, "result"), reference).out("offset", offset); break;
    case 2:
        CALL_SYMBOL("hipTexRefGetArray", hipError_t(hipArray_t*, const textureReference*), e.or_null(&array, "result"), reference)
            .out("array", array);
        break;
    default:
        CALL_SYMBOL("hipTexRefGetMipMappedArray", hipError_t(hipMipmappedArray_t*, const textureReference*),
                    e.or_null(&levels, "result"), reference);
    }
}

// Compares a binding and what the device's copy of the reference has of it, and ends it.
void use_and_unbind(Episode& e, textureReference* reference, const void* on_device, hipResourceType type) {
    observe_descriptors(e, reference->textureObject, true, type == hipResourceTypeLinear);
    observe_settings(e, *reference);
    textureReference copy = {};
    SETUP(hipMemcpy(&copy, on_device, sizeof copy, hipMemcpyDeviceToHost));
    e.observe("device-has-it", copy.textureObject == reference->textureObject);
    ask_about_binding(e, reference);
    ask_about_binding(e, reference);
    if (!CALL(hipUnbindTexture, e.or_null<const textureReference>(reference, "reference"))) SETUP(hipUnbindTexture(reference));
    e.observe("object", reference->textureObject);
}

textureReference* reference_or_bad(Episode& e, textureReference* good) {
    static textureReference unknown;
    return e.fault("reference:unknown") ? &unknown : e.or_null(good, "reference");
}

hipArray_t array_or_bad(Episode& e, const ArrayShape& shape) {
    if (shape.sides.depth) e.tag("array:deep");
    return e.fault("array:stale") ? e.stale(kArray) : e.or_null(lasting_array(e, shape), "array");
}

size_t* offset_or_none(Episode& e, size_t* offset) { return e.one_in(8) ? (e.tag("offset:unwanted"), nullptr) : offset; }

struct TextureModule {
    hipModule_t module = nullptr;
};

hipModule_t module_of(Episode& e) {
    hipModule_t& module = e.state<TextureModule>().module;
    if (!module) {
        SETUP(hipModuleLoad(&module, kModuleFile));
        e.defer([module] { (void)hipModuleUnload(module); });
    }
    return module;
}

} // namespace

ACTION(reference_settings, 40) {
    textureReference reference = draw_settings(e, draw_format(e));
    // The readings come last, since AMD's library fails several of them, which ends a comparison.
    for (int times = 0; times < 6; ++times) {
        change_setting(e, e.or_null(&reference, "reference"));
        observe_settings(e, reference);
    }
    for (int times = 0; times < 5; ++times) read_setting(e, e.or_null(&reference, "reference"));
}

ACTION(unbound_reference, 10) {
    const textureReference reference = draw_settings(e, draw_format(e));
    e.tag("reference:unbound");
    ask_about_binding(e, &reference);
    e.tag("reference:unbound");
    CALL(hipUnbindTexture, &reference);
}

ACTION(reference_of_symbol, 10) {
    const textureReference* found = nullptr;
    const void* symbol = e.or_null<const void>(kTextureReference, "symbol");
    CALL(hipGetTextureReference, e.or_null(&found, "result"), symbol).out("is-symbol", found == symbol);
}

ACTION(bind_reference, 35) {
    const ArrayShape shape = draw_shape(e);
    const auto own = static_cast<textureReference*>(kTextureReference);
    *own = draw_settings(e, shape.format);
    void* on_device = nullptr;
    SETUP(hipGetSymbolAddress(&on_device, static_cast<const void*>(own)));
    const auto type = e.one_of({hipResourceTypeLinear, hipResourceTypePitch2D, hipResourceTypeArray});
    const hipChannelFormatDesc stated =
        channels_or_bad(e, type == hipResourceTypeArray && e.fault("channels:other-texels")
                               ? draw_format(e, shape.format.bytes() == 4 ? 8 : 4)
                               : draw_format(e, shape.format.bytes()));
    const hipChannelFormatDesc* channels = e.or_null(&stated, "channels");
    const textureReference* reference = reference_or_bad(e, own);
    size_t offset = 9;
    const auto bind = [&] {
        if (type == hipResourceTypeArray) {
            if (shape.format.has_wide_integers() && own->readMode != hipReadModeElementType) e.tag("view:fractions-of-wide");
            return CALL(hipBindTextureToArray, reference, array_or_bad(e, shape), channels);
        }
        const void* memory = draw_texels(e);
        if (type == hipResourceTypeLinear) {
            const size_t size = e.or_bad<size_t>(draw_linear_size(e, shape.format), "size:default", UINT32_MAX);
            return CALL(hipBindTexture, offset_or_none(e, &offset), reference, memory, channels, size);
        }
        const Rows rows = draw_rows(e, shape.format);
        return CALL(hipBindTexture2D, offset_or_none(e, &offset), reference, memory, channels, rows.width, rows.height, rows.pitch);
    };
    if (bind().out("offset", offset)) use_and_unbind(e, own, on_device, type);
}

ACTION(reference_of_module, 10) {
    textureReference* reference = nullptr;
    const char* name = e.fault("name:unknown") ? "nothing" : e.fault("name:of-variable") ? "variable" : e.or_bad(kTextureName, "name:empty", "");
    if (CALL(hipModuleGetTexRef, e.or_null(&reference, "result"), e.or_null(module_of(e), "module"), e.or_null(name, "name"))) {
        e.observe("object", reference->textureObject);
    }
}

ACTION(bind_reference_of_module, 35) {
    const ArrayShape shape = draw_shape(e);
    textureReference* own = nullptr;
    void* on_device = nullptr;
    size_t size = 0, offset = 9;
    SETUP(hipModuleGetTexRef(&own, module_of(e), kTextureName));
    SETUP(hipModuleGetGlobal(&on_device, &size, module_of(e), kTextureName));
    const auto type = e.one_of({hipResourceTypeLinear, hipResourceTypePitch2D, hipResourceTypeArray});
    TexelFormat format = type == hipResourceTypeArray ? shape.format : code_or_bad(e, shape.format);
    if (type == hipResourceTypeArray && e.one_in(3)) e.tag("format:not-the-array's"), format = draw_format(e, format.bytes());
    *own = draw_settings(e, format);
    textureReference* reference = reference_or_bad(e, own);
    const auto bind = [&] {
        if (type == hipResourceTypeArray) {
            return CALL(hipTexRefSetArray, reference, array_or_bad(e, shape), e.or_bad<unsigned>(HIP_TRSA_OVERRIDE_FORMAT, "flags:none", 0));
        }
        void* memory = draw_texels(e);
        if (type == hipResourceTypeLinear) {
            return CALL(hipTexRefSetAddress, offset_or_none(e, &offset), reference, memory, draw_linear_size(e, shape.format));
        }
        const Rows rows = draw_rows(e, shape.format);
        const HIP_ARRAY_DESCRIPTOR all = {rows.width, rows.height, format.code, format.count};
        return CALL(hipTexRefSetAddress2D, reference, e.or_null(&all, "descriptor"), memory, rows.pitch);
    };
    if (bind().out("offset", offset)) use_and_unbind(e, own, on_device, type);
}

ACTION(bind_no_mipmapped_array, 10) {
    const hipChannelFormatDesc channels = TexelFormat().channels();
    textureReference* reference = reference_or_bad(e, static_cast<textureReference*>(kTextureReference));
    const hipMipmappedArray_t none = nullptr;
    e.tag("levels:null");
    e.one_in(2) ? CALL(hipBindTextureToMipmappedArray, reference, none, &channels)
                : CALL(hipTexRefSetMipmappedArray, reference, none, unsigned(HIP_TRSA_OVERRIDE_FORMAT));
}
