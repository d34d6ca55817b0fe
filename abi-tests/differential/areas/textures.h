// What texture objects and texture references share: memory to sample, and the GPU's descriptors.
#pragma once

#include <cstring>

#include "arrays.h"

// Compares the words that kernels load from a texture or surface object. The address is left out,
// with the words that a buffer's descriptor does not use.
inline void observe_descriptors(Episode& e, const void* object, bool has_sampler, bool is_buffer = false) {
    uint32_t words[16] = {};
    std::memcpy(words, object, has_sampler && !is_buffer ? 64 : 48);
    words[0] = 0, words[1] &= is_buffer ? ~0xffffu : ~0xffu, words[11] = 0;
    if (is_buffer) std::fill_n(words + 4, 4, 0);
    std::string text;
    for (uint32_t word : words) {
        char digits[10];
        std::snprintf(digits, sizeof digits, "%x/", word);
        text += digits;
    }
    e.observe("descriptors", text);
}

// The start of memory that a texture may use, with 7 KiB behind it, or a fault.
inline char* draw_texels(Episode& e) {
    if (e.fault("memory:not-allocated")) return e.buffer(kPageable).base;
    char* start = e.buffer(kDevice | kPinned | kManaged, "memory").base + 256 * e.below(3);
    if (e.fault("memory:unaligned")) start += 16;
    return e.or_null(start, "memory");
}

// The size of a texture in linear memory, or a fault.
inline size_t draw_linear_size(Episode& e, TexelFormat format) {
    if (e.fault("size:zero")) return 0;
    if (e.fault("size:past-end")) return 1 << 22;
    if (e.fault("size:over-limit")) return size_t(1) << 40;
    return format.bytes() * e.between(1, 400) + (e.one_in(8) ? e.below(format.bytes()) : 0);
}

struct Rows {
    size_t width, height, pitch;
};

// The shape of a texture in pitched memory, or a fault.
inline Rows draw_rows(Episode& e, TexelFormat format) {
    Rows rows = {0, e.between(1, 8), 256 * e.between(1, 3)};
    rows.width = e.between(1, rows.pitch / format.bytes());
    if (e.fault("width:zero")) rows.width = 0;
    if (e.fault("width:past-pitch")) rows.width = rows.pitch / format.bytes() + 1;
    if (e.fault("height:zero")) rows.height = 0;
    if (e.fault("height:past-end")) rows.height = 16000;
    if (e.fault("height:over-limit")) rows.height = 16385;
    if (e.fault("pitch:unaligned")) rows.pitch += 16;
    if (e.fault("pitch:zero")) rows.pitch = 0;
    return rows;
}

inline hipTextureAddressMode draw_address_mode(Episode& e) {
    return e.one_of({hipAddressModeWrap, hipAddressModeClamp, hipAddressModeMirror, hipAddressModeBorder});
}
