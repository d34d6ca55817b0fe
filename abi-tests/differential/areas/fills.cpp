// Fills of one row, of rows and of slices.
#include "shapes.h"

namespace {

bool is_inside_a_word(const char* start, size_t size) {
    const size_t offset = reinterpret_cast<uintptr_t>(start) % 8;
    return offset > 0 && size > 0 && size < 8 - offset;
}

struct Target {
    Buffer buffer;

    explicit Target(Episode& e)
        : buffer(any_buffer(e, "dst", e.fault("dst:not-pinned") ? kPageable : kGpuVisible | kRegistered)) {}

    void compare(Episode& e, const Outcome& outcome) const { compare_written(e, outcome, buffer, buffer); }
};

struct Row : Target {
    char* to;
    size_t count;
    int value;

    Row(Episode& e, size_t unit) : Target(e), count(some_size(e, kEndSize / unit)), value(int(e.below(size_t(1) << 32))) {
        to = buffer.base + (e.one_in(2) ? 0 : unit * e.below(buffer.size / unit - count + 1));
        if (unit > 1 && to == buffer.base && count * unit < buffer.size && e.fault("dst:misaligned")) {
            to += 1;
        } else if (e.fault("dst:past-end")) {
            to = buffer.base + buffer.size - unit * count++;
        } else if (e.fault("count:overflowing")) {
            count = SIZE_MAX / unit + (unit > 1 ? 2 : 0);
        } else if (e.one_in(16)) {
            e.tag("count:zero"), count = 0;
        }
        if (is_inside_a_word(to, count * unit)) {
            e.tag("dst:inside-a-word");
        }
        to = or_bad_pointer(e, to, "dst");
    }
};

ACTION(fill, 45) {
    const size_t form = e.below(5);
    const Row row(e, form == 0 ? 4 : form == 1 ? 2 : 1);
    row.compare(e, form == 0   ? CALL(hipMemsetD32, row.to, row.value, row.count)
                   : form == 1 ? CALL(hipMemsetD16, row.to, uint16_t(row.value), row.count)
                   : form == 2 ? CALL(hipMemsetD8, row.to, uint8_t(row.value), row.count)
                               : CALL_OR_SPT(hipMemset, row.to, row.value, row.count));
}

ACTION(fill_in_stream, 45, kCapturable) {
    const hipStream_t stream = e.stream();
    const size_t form = e.below(5);
    const Row row(e, form == 0 ? 4 : form == 1 ? 2 : 1);
    row.compare(e, form == 0   ? CALL(hipMemsetD32Async, row.to, row.value, row.count, stream)
                   : form == 1 ? CALL(hipMemsetD16Async, row.to, uint16_t(row.value), row.count, stream)
                   : form == 2 ? CALL(hipMemsetD8Async, row.to, uint8_t(row.value), row.count, stream)
                               : CALL_OR_SPT(hipMemsetAsync, row.to, row.value, row.count, stream));
}

struct Shaped : Target {
    hipExtent extent;
    Layout layout;
    int value;

    Shaped(Episode& e, int dimensions, size_t unit = 1)
        : Target(e), extent(some_extent(e, dimensions, unit)), layout(e, "dst", buffer, buffer.base, extent, 0, unit),
          value(int(e.below(size_t(1) << 32))) {
        for (size_t row = 0; layout.base && row < layout.rows * extent.depth; ++row) {
            if (is_inside_a_word(layout.base + row * layout.pitch, extent.width)) {
                e.tag("dst:inside-a-word");
                break;
            }
        }
    }
};

ACTION(fill_rows, 20) {
    const Shaped f(e, 2);
    f.compare(e, CALL_OR_SPT(hipMemset2D, f.layout.base, f.layout.pitch, f.value, f.extent.width, f.extent.height));
}

ACTION(fill_rows_in_stream, 20, kCapturable) {
    const Shaped f(e, 2);
    f.compare(e, CALL_OR_SPT(hipMemset2DAsync, f.layout.base, f.layout.pitch, f.value, f.extent.width, f.extent.height,
                             e.stream()));
}

ACTION(fill_slices, 20) {
    Shaped f(e, 3);
    f.compare(e, CALL_OR_SPT(hipMemset3D, f.layout.pitched(e, "dst", f.extent), f.value, f.extent));
}

ACTION(fill_slices_in_stream, 20, kCapturable) {
    Shaped f(e, 3);
    f.compare(e, CALL_OR_SPT(hipMemset3DAsync, f.layout.pitched(e, "dst", f.extent), f.value, f.extent, e.stream()));
}

#if HIP_SINCE(7, 1)
ACTION(fill_rows_of_values, 60) {
    const size_t unit = e.one_of({1, 2, 4});
    const Shaped f(e, 2, unit);
    // A width in bytes is only told from one in values where it equals the pitch.
    const bool in_bytes = f.layout.pitch == f.extent.width && f.layout.pitch > 0 && !e.one_in(4);
    e.tag(unit == 1 || in_bytes ? "width:bytes" : "width:values");
    char* const to = f.layout.base;
    const size_t pitch = f.layout.pitch, width = f.extent.width / (in_bytes ? 1 : unit), height = f.extent.height;
    if (e.one_in(2)) {
        f.compare(e, unit == 1   ? CALL(hipMemsetD2D8, to, pitch, uint8_t(f.value), width, height)
                     : unit == 2 ? CALL(hipMemsetD2D16, to, pitch, uint16_t(f.value), width, height)
                                 : CALL(hipMemsetD2D32, to, pitch, unsigned(f.value), width, height));
        return;
    }
    const hipStream_t stream = e.stream();
    f.compare(e, unit == 1   ? CALL(hipMemsetD2D8Async, to, pitch, uint8_t(f.value), width, height, stream)
                 : unit == 2 ? CALL(hipMemsetD2D16Async, to, pitch, uint16_t(f.value), width, height, stream)
                             : CALL(hipMemsetD2D32Async, to, pitch, unsigned(f.value), width, height, stream));
}
#endif

} // namespace
