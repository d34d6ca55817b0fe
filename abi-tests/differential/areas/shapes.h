// Rows and slices in linear memory, for copies and fills.
#pragma once

#include "copies.h"

// Up to 64 bytes by 5 rows, by 3 slices if it has `dimensions` 3. Now and then it is "extent:empty".
inline hipExtent some_extent(Episode& e, int dimensions, size_t unit = 1) {
    hipExtent extent{unit * e.between(1, 64 / unit), e.between(1, 5), dimensions == 3 ? e.between(1, 3) : 1};
    if (e.one_in(16)) {
        e.tag("extent:empty");
        size_t* const sides[] = {&extent.width, &extent.height, &extent.depth};
        *sides[e.below(dimensions)] = 0;
    } else if (extent.height * extent.depth > 1) {
        e.tag("extent:several-rows");
    }
    return extent;
}

// Where an extent lies in the kEndSize bytes at `room`.
struct Layout {
    char* base;
    hipPos position{};
    size_t pitch, rows;

    Layout(Episode& e, const std::string& name, const Buffer& buffer, char* room, hipExtent extent, int placed_axes,
           size_t unit = 1) {
        if (placed_axes > 0 && e.one_in(2)) {
            e.tag(name + ":placed");
            position = {e.below(9), e.below(3), placed_axes == 3 ? e.below(2) : 0};
        }
        const size_t row = position.x + std::max(extent.width, unit);
        pitch = e.one_of({row, row + unit * e.between(1, 8), (row + 15) / 16 * 16, size_t(128)});
        // Rows of wider values can only be compared where they have no gap.
        pitch = unit > 1 && e.one_in(2) ? row : pitch;
        rows = position.y + std::max<size_t>(extent.height, 1) + e.below(2);
        const size_t span = pitch * rows * (position.z + std::max<size_t>(extent.depth, 1));
        base = room + (e.one_in(2) ? 0 : unit * e.below((kEndSize - span) / unit + 1));
        if (pitch == extent.width && rows > extent.height && extent.depth > 1) {
            e.tag(name + ":gaps-between-slices-only");
        }

        const bool is_empty = extent.width * extent.height * extent.depth == 0;
        if (extent.width > 1 && e.fault(name + ":pitch-too-small")) {
            pitch = extent.width - 1;
        } else if (e.fault(name + ":pitch-zero")) {
            pitch = 0;
        } else if (buffer.kind != kPageable && !is_empty && extent.width > unit && e.fault(name + ":past-end")) {
            const size_t slices = position.z + extent.depth - 1, last_row = position.y + extent.height - 1;
            base = buffer.base + buffer.size + unit - ((slices * rows + last_row) * pitch + row);
        }
        if ((buffer.kind & (kPinned | kRegistered | kManaged)) && base != buffer.base) {
            e.tag(name + ":inside-host-allocation");
        }
        base = e.or_null(base, name);
    }

    // Notes a position that lies as many bytes in as the extent spans.
    void tag_span(Episode& e, const std::string& name, hipExtent extent) const {
        const size_t row = pitch ? pitch : extent.width, slice = row * (pitch && rows ? rows : extent.height);
        const size_t span = (extent.depth - 1) * slice + (extent.height - 1) * row + extent.width;
        if (position.z * slice + position.y * row + position.x == span) {
            e.tag(name + ":starts-at-its-span");
        }
    }

    // For the calls that take slices.
    void spoil_rows(Episode& e, const std::string& name, hipExtent extent) {
        if (extent.height > 1 && e.fault(name + ":rows-too-few")) {
            rows = extent.height - 1;
        } else if (e.fault(name + ":rows-zero")) {
            rows = 0;
        }
    }

    // Its rows are as wide as the pitch or, as from hipMalloc3D, just wide enough.
    hipPitchedPtr pitched(Episode& e, const std::string& name, hipExtent extent) {
        spoil_rows(e, name, extent);
        const size_t width = e.one_in(2) ? pitch : std::min(pitch, position.x + extent.width);
        return {base, pitch, e.or_bad(width, name + ":wider-than-pitch", pitch + 1), rows};
    }
};
