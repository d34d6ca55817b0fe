// Advice on managed memory, prefetches, and what a range then says of itself.
#include "memory.h"

namespace {

struct Range {
    Buffer buffer;
    char* start;
    size_t size;

    explicit Range(Episode& e) : buffer(e.buffer(e.one_in(4) ? kAnyMemory : kManaged, "ptr")) {
        const size_t offset = e.one_of<size_t>({0, 0, 4096, e.below(buffer.size)});
        size = e.one_in(2) ? buffer.size - offset : some_size(e, buffer.size - offset);
        size = e.or_bad(size, "size:zero", 0);
        // Nothing says where pageable memory ends.
        if (buffer.kind != kPageable) {
            size = e.or_bad(size, "size:past-end", buffer.size - offset + 1);
        }
        start = e.or_null(buffer.base + offset, "ptr");
    }
};

int device_or_host(Episode& e) {
    if (e.one_in(3)) {
        e.tag("device:host");
        return hipCpuDeviceId;
    }
    // The number of the host is -1.
    return e.or_bad(e.or_bad(int(e.below(2)), "device:absent", 99), "device:negative", -7);
}

#if HIP_SINCE(7, 1)
hipMemLocation any_location(Episode& e) {
    if (e.one_in(2)) {
        return some_location(e);
    }
    e.tag("location:host");
    return {e.one_of({hipMemLocationTypeHost, hipMemLocationTypeHostNuma, hipMemLocationTypeHostNumaCurrent}), 0};
}
#endif

hipMemoryAdvise some_advice(Episode& e) {
    static const std::pair<hipMemoryAdvise, const char*> all[] = {
        {hipMemAdviseSetReadMostly, "read-mostly"},       {hipMemAdviseUnsetReadMostly, "not-read-mostly"},
        {hipMemAdviseSetPreferredLocation, "preferred"},  {hipMemAdviseUnsetPreferredLocation, "not-preferred"},
        {hipMemAdviseSetAccessedBy, "accessed-by"},       {hipMemAdviseUnsetAccessedBy, "not-accessed-by"},
        {hipMemAdviseSetCoarseGrain, "coarse"},           {hipMemAdviseUnsetCoarseGrain, "not-coarse"}};
    if (e.fault("advice:unknown")) {
        return hipMemoryAdvise(e.one_of({0, 7, 102}));
    }
    const auto& [advice, name] = all[e.below(std::size(all))];
    e.tag(std::string("advice:") + name);
    return advice;
}

ACTION(advise, 30) {
    const Range range(e);
#if HIP_SINCE(7, 1)
    if (e.one_in(2)) {
        CALL(hipMemAdvise_v2, static_cast<const void*>(range.start), range.size, some_advice(e), any_location(e));
        return;
    }
#endif
    CALL(hipMemAdvise, range.start, range.size, some_advice(e), device_or_host(e));
}

ACTION(prefetch, 20) {
    const Range range(e);
    const Outcome outcome = [&] {
#if HIP_SINCE(7, 1)
        if (e.one_in(2)) {
            return CALL(hipMemPrefetchAsync_v2, static_cast<const void*>(range.start), range.size, any_location(e),
                        e.choice<unsigned>("flags", {0}), e.stream());
        }
#endif
        return CALL(hipMemPrefetchAsync, range.start, range.size, device_or_host(e), e.stream());
    }();
    // The null stream is that of the target.
    { const OnDevice waited_for(e, 1); }
    outcome.wrote(range.buffer.base);
}

struct Question {
    hipMemRangeAttribute attribute;
    const char* name = "unknown";
    size_t size = sizeof(int);
    int answer[4] = {77, 77, 77, 77};

    explicit Question(Episode& e) {
        static const std::pair<hipMemRangeAttribute, const char*> all[] = {
            {hipMemRangeAttributeReadMostly, "read-mostly"},
            {hipMemRangeAttributePreferredLocation, "preferred"},
            {hipMemRangeAttributeAccessedBy, "accessed-by"},
            {hipMemRangeAttributeLastPrefetchLocation, "prefetched"},
            {hipMemRangeAttributeCoherencyMode, "coherence"}};
        std::tie(attribute, name) = all[e.below(std::size(all))];
        if (attribute == hipMemRangeAttributeAccessedBy) {
            size *= e.between(1, std::size(answer));
        }
        if (e.fault("attribute:unknown")) {
            attribute = hipMemRangeAttribute(e.one_of({0, 5, 101}));
        } else {
            e.tag(std::string("attribute:") + name);
        }
        size = e.or_bad(size, "room:none", 0);
        size = e.or_bad(size, "room:odd", e.one_of({3, 6}));
    }

    void compare(const Outcome& outcome, const char* output = nullptr) const {
        std::string text;
        for (const int number : answer) {
            text += (text.empty() ? "" : "/") + std::to_string(number);
        }
        outcome.out(output ? output : name, text);
    }
};

ACTION(range_attribute, 30) {
    const Range range(e);
    Question question(e);
    question.compare(CALL(hipMemRangeGetAttribute, e.or_null(question.answer, "result"), question.size,
                          question.attribute, range.start, range.size));
}

ACTION(range_attributes, 15) {
    const Range range(e);
    Question first(e), second(e);
    // AMD's library reads as many results as the first has bytes.
    std::vector<void*> results(sizeof first.answer, second.answer);
    results[0] = e.or_null(first.answer, "result");
    size_t sizes[] = {first.size, second.size};
    hipMemRangeAttribute attributes[] = {first.attribute, second.attribute};
    const Outcome outcome = CALL(hipMemRangeGetAttributes, e.or_null(results.data(), "results"), e.or_null(sizes, "sizes"),
                                 e.or_null(attributes, "attributes"), e.or_bad<size_t>(2, "count:zero", 0), range.start,
                                 range.size);
    first.compare(outcome);
    second.compare(outcome, "second");
}

ACTION(attach, 10) {
    const Buffer buffer = e.buffer(e.one_in(3) ? kAnyMemory : kManaged, "ptr");
    size_t size = buffer.size;
    if (e.one_in(2)) {
        e.tag("size:implied"), size = 0;
    }
    const hipStream_t stream = e.stream();
    const unsigned flags = e.choice<unsigned>("flags", {hipMemAttachGlobal, hipMemAttachHost, hipMemAttachSingle});
    if (flags == hipMemAttachSingle) {
        e.tag("flags:single");
    }
    CALL_SYMBOL("hipStreamAttachMemAsync", hipError_t(hipStream_t, void*, size_t, unsigned), stream,
                e.or_null(buffer.base, "ptr"), e.or_bad(size, "size:partial", 256), flags);
}

} // namespace
