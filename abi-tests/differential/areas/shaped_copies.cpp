// Copies of rows and slices between linear memory.
#include "shapes.h"

namespace {

struct Shaped : Ends {
    hipExtent extent;
    Layout target_layout, source_layout;

    Shaped(Episode& e, int dimensions, int placed_axes, unsigned kinds = kAnyMemory)
        : Ends(e, kinds, kinds), extent(some_extent(e, dimensions)),
          target_layout(e, "dst", target, to, extent, placed_axes),
          source_layout(e, "src", source, from, extent, placed_axes) {}

    void tag_spans(Episode& e) const {
        target_layout.tag_span(e, "dst", extent);
        source_layout.tag_span(e, "src", extent);
    }

    // Fills in hipMemcpy3DParms or hipMemcpy3DPeerParms.
    template <class Parameters> Parameters runtime_form(Episode& e) {
        Parameters all{};
        all.dstPtr = target_layout.pitched(e, "dst", extent);
        all.srcPtr = source_layout.pitched(e, "src", extent);
        all.dstPos = target_layout.position;
        all.srcPos = source_layout.position;
        all.extent = extent;
        tag_spans(e);
        return all;
    }

    // Fills in what hip_Memcpy2D and HIP_MEMCPY3D share.
    template <class Parameters> Parameters driver_form(Episode& e) {
        Parameters all{};
        all.dstMemoryType = memory_type(e, "dst", target);
        all.srcMemoryType = memory_type(e, "src", source);
        (all.dstMemoryType == hipMemoryTypeHost ? all.dstHost : all.dstDevice) = target_layout.base;
        if (HIP_SINCE(5, 3) || e.one_in(4)) {
            e.tag("dst:in-one-field");
        } else {
            all.dstHost = all.dstDevice = target_layout.base;
        }
        if (all.srcMemoryType == hipMemoryTypeHost) {
            all.srcHost = source_layout.base;
        } else {
            all.srcDevice = source_layout.base;
        }
        all.dstXInBytes = target_layout.position.x, all.dstY = target_layout.position.y;
        all.srcXInBytes = source_layout.position.x, all.srcY = source_layout.position.y;
        all.dstPitch = target_layout.pitch, all.srcPitch = source_layout.pitch;
        all.WidthInBytes = extent.width, all.Height = extent.height;
        tag_spans(e);
        return all;
    }

    static hipMemoryType memory_type(Episode& e, const std::string& name, const Buffer& buffer) {
        if (e.fault(name + ":of-unknown-type")) {
            return hipMemoryType(77);
        }
        if (e.one_in(4)) {
            e.tag(name + ":unified");
            return hipMemoryTypeUnified;
        }
        const bool on_device = is_on_device(buffer) != e.fault(name + ":of-wrong-type");
        e.tag(name + (on_device ? ":said-on-device" : ":said-on-host"));
        return on_device ? hipMemoryTypeDevice : hipMemoryTypeHost;
    }
};

ACTION(copy_rows, 20) {
    const Shaped c(e, 2, 0);
    c.compare(e, CALL_OR_SPT(hipMemcpy2D, c.target_layout.base, c.target_layout.pitch, c.source_layout.base,
                             c.source_layout.pitch, c.extent.width, c.extent.height, c.kind(e)));
}

ACTION(copy_rows_in_stream, 20, kCapturable) {
    const Shaped c(e, 2, 0);
    c.compare(e, CALL_OR_SPT(hipMemcpy2DAsync, c.target_layout.base, c.target_layout.pitch, c.source_layout.base,
                             c.source_layout.pitch, c.extent.width, c.extent.height, c.kind(e), e.stream()));
}

hipMemcpy3DParms runtime_slices(Episode& e, Shaped& c) {
    auto all = c.runtime_form<hipMemcpy3DParms>(e);
    all.kind = c.kind(e);
    return all;
}

ACTION(copy_slices, 25) {
    Shaped c(e, 3, 3);
    const hipMemcpy3DParms all = runtime_slices(e, c);
    c.compare(e, CALL_OR_SPT(hipMemcpy3D, e.or_null(&all, "parameters")));
}

ACTION(copy_slices_in_stream, 25, kCapturable) {
    Shaped c(e, 3, 3);
    const hipMemcpy3DParms all = runtime_slices(e, c);
    c.compare(e, CALL_OR_SPT(hipMemcpy3DAsync, e.or_null(&all, "parameters"), e.stream()));
}

ACTION(driver_copy_rows, 35) {
    Shaped c(e, 2, 2);
    hip_Memcpy2D all = c.driver_form<hip_Memcpy2D>(e);
    const hip_Memcpy2D* given = e.or_null(&all, "parameters");
    const uint64_t form = e.below(3);
    c.compare(e, form == 0   ? CALL(hipMemcpyParam2D, given)
                 : form == 1 ? CALL(hipMemcpyParam2DAsync, given, e.stream())
                             : CALL(hipDrvMemcpy2DUnaligned, given));
}

ACTION(driver_copy_slices, 30) {
    Shaped c(e, 3, 3);
    c.target_layout.spoil_rows(e, "dst", c.extent);
    c.source_layout.spoil_rows(e, "src", c.extent);
    HIP_MEMCPY3D all = c.driver_form<HIP_MEMCPY3D>(e);
    all.dstZ = c.target_layout.position.z, all.srcZ = c.source_layout.position.z;
    all.dstHeight = c.target_layout.rows, all.srcHeight = c.source_layout.rows;
    all.Depth = c.extent.depth;
    const HIP_MEMCPY3D* given = e.or_null(&all, "parameters");
    c.compare(e, e.one_in(2) ? CALL(hipDrvMemcpy3D, given) : CALL(hipDrvMemcpy3DAsync, given, e.stream()));
}

#if HIP_SINCE(7, 1)
ACTION(copy_slices_between_devices, 25) {
    Shaped c(e, 3, 3, e.one_in(8) ? kAnyMemory : kGpuVisible);
    c.tag_claims(e, hipMemcpyDeviceToDevice);
    auto all = c.runtime_form<hipMemcpy3DPeerParms>(e);
    all.dstDevice = e.device("dst-device"), all.srcDevice = e.device("src-device");
    hipMemcpy3DPeerParms* given = e.or_null(&all, "parameters");
    c.compare(e, e.one_in(2) ? CALL(hipMemcpy3DPeer, given) : CALL(hipMemcpy3DPeerAsync, given, e.stream()));
}

hipMemcpy3DOperand operand(Episode& e, const std::string& name, Layout& layout, hipExtent extent) {
    layout.spoil_rows(e, name, extent);
    hipMemcpy3DOperand end{};
    end.type = e.or_bad(hipMemcpyOperandTypePointer, name + ":of-unknown-type", hipMemcpy3DOperandType(77));
    end.op.ptr = {layout.base, layout.pitch, layout.rows, {}};
    return end;
}

ACTION(copy_batch_of_slices, 15) {
    Shaped c(e, 3, 0);
    hipMemcpy3DBatchOp one{};
    one.dst = operand(e, "dst", c.target_layout, c.extent);
    one.src = operand(e, "src", c.source_layout, c.extent);
    one.extent = c.extent;
    one.srcAccessOrder = e.or_bad(hipMemcpySrcAccessOrder(e.between(1, 3)), "order:unknown", hipMemcpySrcAccessOrder(77));
    one.flags = e.choice<unsigned>("member-flags", {0, hipMemcpyFlagPreferOverlapWithCompute});
    size_t failed = kUntouched;
    const Outcome outcome =
        CALL(hipMemcpy3DBatchAsync, e.or_bad<size_t>(1, "count:zero", 0), e.or_null(&one, "list"),
             e.or_null(&failed, "failed"), e.choice<unsigned long long>("flags", {0}), e.stream());
    e.observe("failed", failed);
    c.compare(e, outcome);
}
#endif

} // namespace
