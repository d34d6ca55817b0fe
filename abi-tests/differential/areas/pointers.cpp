// Questions about pointers.
#include <cstring>

#include "memory.h"

namespace {

struct Subject {
    Buffer buffer;
    char* address;

    explicit Subject(Episode& e)
        : buffer(any_buffer(e, "ptr")), address(or_bad_pointer(e, start_or_inside(e, buffer, "ptr"), "ptr")) {}

    // Where the device sees registered memory is up to ROCr, so only the place in its page is compared.
    Value on_device(const void* seen) const {
        if (buffer.kind == kRegistered && seen) {
            return (reinterpret_cast<uintptr_t>(seen) - reinterpret_cast<uintptr_t>(address)) % 4096;
        }
        return seen;
    }
};

ACTION(address_range, 10) {
    const Subject subject(e);
    void* base = nullptr;
    size_t size = 0;
    CALL(hipMemGetAddressRange, e.or_null(&base, "base"), e.or_null(&size, "size"), subject.address)
        .out("base", base)
        .out("size", size);
}

ACTION(allocation_size, 10) {
    const Subject subject(e);
    size_t size = kUntouched;
    CALL(hipMemPtrGetInfo, subject.address, e.or_null(&size, "size")).out("size", size);
}

ACTION(host_flags, 10) {
    const Subject subject(e);
    unsigned flags = kUntouched;
    CALL(hipHostGetFlags, e.or_null(&flags, "result"), subject.address).out("flags", flags);
}

ACTION(device_pointer, 10) {
    const Subject subject(e);
    void* seen = nullptr;
    CALL(hipHostGetDevicePointer, e.or_null(&seen, "result"), subject.address, e.choice<unsigned>("flags", {0}))
        .out("pointer", subject.on_device(seen));
}

ACTION(pointer_attributes, 15) {
    const Subject subject(e);
    hipPointerAttribute_t all;
    std::memset(&all, 0x55, sizeof all);
    const Outcome outcome = CALL(hipPointerGetAttributes, e.or_null(&all, "result"), subject.address);
    // The first field has changed its name.
    unsigned type;
    std::memcpy(&type, &all, sizeof type);
    outcome.out("type", type)
        .out("device", all.device)
        .out("on-device", subject.on_device(all.devicePointer))
        .out("on-host", all.hostPointer)
        .out("managed", all.isManaged)
        .out("flags", all.allocationFlags);
}

// One attribute, and room for its value that shows how many bytes were stored.
struct Question {
    static constexpr uint64_t kBlank = 0x5555555555555555;

    hipPointer_attribute attribute;
    std::string name = "unknown";
    uint64_t answer = kBlank;

    explicit Question(Episode& e) {
        static const char* const names[] = {
            "context",   "memory-type", "device-pointer", "host-pointer", "p2p-tokens",  "sync-memops",
            "buffer-id", "is-managed",  "device-ordinal", "ipc-capable",  "range-start", "range-size",
            "mapped",    "handle-types", "rdma-capable",  "access-flags", "pool"};
        const size_t index = e.below(std::size(names));
        attribute = hipPointer_attribute(index + 1);
        if (e.fault("attribute:unknown")) {
            attribute = hipPointer_attribute(e.one_of({0, 18, 1000}));
        } else {
            name = names[index];
            e.tag("attribute:" + name);
        }
    }

    Value value(const Subject& subject) const {
        if (answer == kBlank) {
            return std::string("untouched");
        }
        const void* const address = reinterpret_cast<void*>(answer);
        switch (attribute) {
        case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER: return subject.on_device(address);
        case HIP_POINTER_ATTRIBUTE_HOST_POINTER:
        case HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR: return address;
        case HIP_POINTER_ATTRIBUTE_CONTEXT:
        case HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return std::string(address ? "handle" : "null");
        case HIP_POINTER_ATTRIBUTE_BUFFER_ID: return answer >> 32;
        default: return answer;
        }
    }
};

ACTION(pointer_attribute, 40) {
    const Subject subject(e);
    Question question(e);
    void* result = e.or_null(&question.answer, "result");
    const Outcome outcome = CALL(hipPointerGetAttribute, result, question.attribute, subject.address);
    outcome.out(question.name.c_str(), question.value(subject));
}

ACTION(several_pointer_attributes, 20) {
    const Subject subject(e);
    std::vector<Question> questions;
    for (size_t count = e.between(1, 3); count > 0; --count) {
        questions.emplace_back(e);
    }
    std::vector<hipPointer_attribute> attributes;
    std::vector<void*> results;
    for (Question& question : questions) {
        attributes.push_back(question.attribute);
        results.push_back(&question.answer);
    }
    results.back() = e.or_null(results.back(), "result");
    const Outcome outcome =
        CALL(hipDrvPointerGetAttributes, e.or_bad(unsigned(questions.size()), "count:zero", 0),
             e.or_null(attributes.data(), "attributes"), e.or_null(results.data(), "results"), subject.address);
    for (const Question& question : questions) {
        outcome.out(question.name.c_str(), question.value(subject));
    }
}

ACTION(set_pointer_attribute, 10) {
    using Signature = hipError_t(const void*, hipPointer_attribute, void*);
    e.exported("hipPointerSetAttribute");
    const Subject subject(e);
    const unsigned value = e.choice<unsigned>("value", {0, 1});
    const auto attribute = e.or_bad(HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, "attribute:read-only", HIP_POINTER_ATTRIBUTE_MAPPED);
    CALL_SYMBOL("hipPointerSetAttribute", Signature, e.or_null(&value, "value"), attribute, subject.address);
}

} // namespace
