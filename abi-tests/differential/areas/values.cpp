// Writing a word in stream order, and waiting for one.
#include <cstring>

#include "episode.h"

namespace {

// The word of an operation of `bytes`.
char* draw_word(Episode& e, size_t bytes) {
    if (e.fault("word:pageable")) return e.buffer(kPageable).base;
    if (e.fault("word:misaligned")) return e.buffer(kDevice).base + 2;
    return e.pointer("word", kDevice | kPinned | kManaged, bytes, bytes);
}

struct Wait {
    uint64_t word, value, mask;
    unsigned flags;
};

// One whose word meets the condition.
Wait draw_wait(Episode& e, size_t bytes) {
    const uint64_t all = bytes == 8 ? ~0ull : ~0u, low = e.between(1, 100);
    Wait wait = {(e.below(~0ull) & all & ~0xffull) | low, 0, e.one_in(2) ? all : 0xff, unsigned(e.below(4))};
    switch (wait.flags) {
    case hipStreamWaitValueGte: wait.value = (wait.word & wait.mask) - e.below(2); break;
    case hipStreamWaitValueEq: wait.value = wait.word & wait.mask; break;
    case hipStreamWaitValueAnd: wait.value = low; break;
    default: wait.value = all & ~0x80ull;
    }
    return wait;
}

Outcome call_wait(Episode& e, size_t bytes, hipStream_t stream, void* word, const Wait& wait) {
    return bytes == 4 ? CALL(hipStreamWaitValue32, stream, word, uint32_t(wait.value), wait.flags, uint32_t(wait.mask))
                      : CALL(hipStreamWaitValue64, stream, word, wait.value, wait.flags, wait.mask);
}

} // namespace

ACTION(write_value, 20) {
    const size_t bytes = e.one_of({4, 8});
    const uint64_t value = e.below(~0ull);
    const unsigned flags = e.or_bad(0u, "flags:unknown", 0x7654);
    hipStream_t stream = e.stream();
    char* word = draw_word(e, bytes);
    (bytes == 4 ? CALL(hipStreamWriteValue32, stream, static_cast<void*>(word), uint32_t(value), flags)
                : CALL(hipStreamWriteValue64, stream, static_cast<void*>(word), value, flags))
        .wrote(word);
}

ACTION(wait_for_value, 20) {
    const size_t bytes = e.one_of({4, 8});
    Wait wait = draw_wait(e, bytes);
    char* word = e.buffer(kDevice | kPinned | kManaged, "word").base + bytes * e.below(100);
    SETUP(hipMemcpy(word, &wait.word, bytes, hipMemcpyDefault));
    e.settle();
    if (e.fault("word:pageable")) word = e.buffer(kPageable).base;
    if (e.fault("word:misaligned")) word += 2;
    wait.flags = e.or_bad(wait.flags, "flags:unknown", 4);
    if (call_wait(e, bytes, e.stream(), e.or_null(word, "word"), wait)) e.settle();
}

ACTION(wait_for_later_value, 2) {
    const size_t bytes = e.one_of({4, 8});
    const Wait wait = draw_wait(e, bytes);
    const auto word = reinterpret_cast<uint64_t*>(e.buffer(kPinned).base);
    hipStream_t stream = e.pick(kStream);
    *word = wait.flags == hipStreamWaitValueNor ? ~0ull : 0;
    Wait unmet = wait;
    if (wait.flags == hipStreamWaitValueGte) unmet.value = wait.word & wait.mask;
    if (call_wait(e, bytes, stream, word, unmet)) CALL(hipStreamQuery, stream);
    __atomic_store_n(word, wait.word, __ATOMIC_RELEASE);
    CALL(hipStreamSynchronize, stream);
}

#if HIP_SINCE(6, 4)
ACTION(batch_of_values, 10) {
    const Buffer words = e.buffer(kDevice | kPinned, "word");
    std::vector<hipStreamBatchMemOpParams> batch(257);
    unsigned count = e.between(1, 4);
    for (unsigned i = 0; i < batch.size(); ++i) {
        batch[i].writeValue = {hipStreamMemOpWriteValue64, words.base + 8 * i, {}, 0, nullptr};
    }
    for (unsigned i = 0; i < count; ++i) {
        const size_t bytes = e.one_of({4, 8});
        batch[i].writeValue.value64 = e.below(1ull << 32);
        batch[i].operation = bytes == 4 ? hipStreamMemOpWriteValue32 : hipStreamMemOpWriteValue64;
        if (e.one_in(4)) {
            batch[i].operation = bytes == 4 ? hipStreamMemOpWaitValue32 : hipStreamMemOpWaitValue64;
            batch[i].waitValue.value64 = 0;
            e.tag("batch:waits");
        }
    }
    if (e.fault("entry:barrier")) batch[0].operation = hipStreamMemOpBarrier;
    if (e.fault("entry:null-word")) batch[0].writeValue.address = nullptr;
    if (e.fault("count:zero")) count = 0;
    if (e.fault("count:too-many")) count = batch.size();
    CALL(hipStreamBatchMemOp, e.stream(), count, e.or_null(batch.data(), "batch"), e.or_bad(0u, "flags:unknown", 1))
        .wrote(words.base);
}
#endif
