// Copies of one row.
#include "copies.h"

namespace {

struct Row : Ends {
    size_t size;

    explicit Row(Episode& e, unsigned target_kinds = kAnyMemory, unsigned source_kinds = kAnyMemory)
        : Ends(e, target_kinds, source_kinds), size(some_size(e, kEndSize)) {
        to += e.one_in(2) ? 0 : e.below(kEndSize - size + 1);
        from += e.one_in(2) ? 0 : e.below(kEndSize - size + 1);
        // Nothing says where pageable memory ends.
        if (target.kind != kPageable && e.fault("dst:past-end")) {
            to = target.base + target.size - size++;
            from = source.base;
        } else if (source.kind != kPageable && e.fault("src:past-end")) {
            from = source.base + source.size - size++;
            to = target.base;
        }
        if (e.one_in(16)) {
            e.tag("size:zero"), size = 0;
        }
        to = e.or_null(to, "dst");
        from = e.or_null(from, "src");
    }

    // Comes last, since an allocation would bring the freed address back.
    void spoil(Episode& e, hipMemcpyKind kind) {
        if (size > 0 && unsigned(kind) < hipMemcpyDefault && (kind & 1) && is_on_device(target) && e.fault("dst:stale")) {
            to = freed_memory(e);
        }
    }
};

ACTION(copy, 25) {
    Row row(e);
    const hipMemcpyKind kind = row.kind(e);
    row.spoil(e, kind);
    row.compare(e, CALL_OR_SPT(hipMemcpy, static_cast<void*>(row.to), row.from, row.size, kind));
}

ACTION(copy_in_stream, 35, kCapturable) {
    const hipStream_t stream = e.stream();
    Row row(e);
    const hipMemcpyKind kind = row.kind(e);
    row.spoil(e, kind);
    row.compare(e, e.one_in(3) ? CALL(hipMemcpyWithStream, row.to, row.from, row.size, kind, stream)
                               : CALL_OR_SPT(hipMemcpyAsync, row.to, row.from, row.size, kind, stream));
}

// A row for a call whose name gives the direction, which its ends mostly follow.
Row directed_row(Episode& e, hipMemcpyKind kind) {
    const bool follows = !e.fault("kind:wrong");
    const auto kinds = [&](bool on_device) { return !follows ? kAnyMemory : on_device ? kGpuVisible : kHost; };
    Row row(e, kinds(kind & 1), kinds(kind & 2));
    row.tag_claims(e, kind);
    row.spoil(e, kind);
    return row;
}

ACTION(directed_copy, 30) {
    const auto kind = hipMemcpyKind(e.between(1, 3));
    const Row row = directed_row(e, kind);
    row.compare(e, kind == hipMemcpyHostToDevice   ? CALL(hipMemcpyHtoD, row.to, row.from, row.size)
                   : kind == hipMemcpyDeviceToHost ? CALL(hipMemcpyDtoH, row.to, row.from, row.size)
                                                   : CALL(hipMemcpyDtoD, row.to, row.from, row.size));
}

ACTION(directed_copy_in_stream, 30, kCapturable) {
    const hipStream_t stream = e.stream();
    const auto kind = hipMemcpyKind(e.between(1, 3));
    const Row row = directed_row(e, kind);
    row.compare(e, kind == hipMemcpyHostToDevice   ? CALL(hipMemcpyHtoDAsync, row.to, row.from, row.size, stream)
                   : kind == hipMemcpyDeviceToHost ? CALL(hipMemcpyDtoHAsync, row.to, row.from, row.size, stream)
                                                   : CALL(hipMemcpyDtoDAsync, row.to, row.from, row.size, stream));
}

ACTION(copy_between_devices, 20) {
    const bool has_stream = e.one_in(2);
    const hipStream_t stream = has_stream ? e.stream() : nullptr;
    const int target = e.device("dst-device"), source = e.device("src-device");
    const Row row = directed_row(e, hipMemcpyDeviceToDevice);
    row.compare(e, has_stream ? CALL(hipMemcpyPeerAsync, row.to, target, row.from, source, row.size, stream)
                              : CALL(hipMemcpyPeer, row.to, target, row.from, source, row.size));
}

// Past the sizes at which a copy moves to an engine, and at which pageable memory is pinned.
ACTION(large_copy, 1) {
    const size_t size = e.one_of({17 << 10, 17 << 10, 200 << 10, 1100 << 10}) + e.below(64);
    std::vector<unsigned> sent(size / sizeof(unsigned) + 1), received(sent.size());
    unsigned next = e.below(1 << 30);
    for (unsigned& word : sent) {
        word = next += 0x9e3779b9;
    }
    void* stops[2];
    for (void*& stop : stops) {
        const OnDevice owner(e, e.below(2));
        SETUP(e.one_in(3) ? hipHostMalloc(&stop, size, 0) : hipMalloc(&stop, size));
        e.defer([stop] { (void)hipFree(stop); });
    }
    CALL(hipMemcpy, stops[0], sent.data(), size, hipMemcpyDefault);
    CALL(hipMemcpy, stops[1], stops[0], size, hipMemcpyDefault);
    e.settle();
    CALL(hipMemcpy, received.data(), stops[1], size, hipMemcpyDefault);
    e.observe_bytes("received", received.data(), size);
}

#if HIP_SINCE(7, 1)
ACTION(copy_batch, 15) {
    const hipStream_t stream = e.stream();
    const Row row(e);
    // The row is cut in two, so that the members do not overlap. The second has two bytes or more,
    // so that it starts in the buffer even if it ends outside.
    const size_t count = row.size > 2 && row.to && row.from ? e.between(1, 2) : 1;
    const size_t cut = count == 2 ? e.between(1, row.size - 2) : row.size;
    void* targets[] = {row.to, row.to + cut};
    void* sources[] = {row.from, row.from + cut};
    size_t sizes[] = {cut, row.size - cut}, start = 0, failed = kUntouched;
    hipMemcpyAttributes attributes{};
    attributes.srcAccessOrder = hipMemcpySrcAccessOrder(e.between(1, 3));
    const bool has_attributes = e.one_in(6);
    if (has_attributes) {
        e.tag("attributes:given");
    }
    const Outcome outcome = CALL(hipMemcpyBatchAsync, e.or_null(targets, "targets"), e.or_null(sources, "sources"),
                                 e.or_null(sizes, "sizes"), e.or_bad(count, "count:zero", 0),
                                 has_attributes ? &attributes : nullptr, has_attributes ? &start : nullptr,
                                 size_t(has_attributes), e.or_null(&failed, "failed"), stream);
    e.observe("failed", failed);
    // A batch that fails may have done some of its copies.
    row.compare(e, failed == 1 ? Outcome(e, hipSuccess) : outcome);
}
#endif

} // namespace
