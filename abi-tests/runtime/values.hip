// Streams that write a value to memory, or wait for one.
#include <deque>

#include "common.h"

CASE(writes_keep_stream_order, sample) {
    Stream stream;
    Pinned<unsigned> pinned(4);
    DeviceArray<unsigned> device(4);
    for (unsigned* words : {pinned.get(), device.get()}) {
        Gate gate(stream);
        store_value<<<1, 1, 0, stream>>>(words, 9);
        HIP(hipStreamWriteValue32(stream, words, 4, 0));
        append_digit<<<1, 1, 0, stream>>>(words, 2);
        HIP(hipStreamWriteValue64(stream, words + 2, 0x800000007, 0));
        gate.open_soon();
        std::vector<unsigned> result(4);
        HIP(hipMemcpy(result.data(), words, 16, hipMemcpyDefault));
        CHECK_SAME(result, (std::vector<unsigned>{42, 0, 7, 8}));
    }
}

// The wait holds while the cell is `before`, and ends when the host stores `after`.
template <class T> void check_condition(T* cell, unsigned condition, T value, T mask, T before, T after) {
    Stream stream;
    Pinned<unsigned> passed;
    *cell = before;
    HIP(sizeof(T) == 4 ? hipStreamWaitValue32(stream, cell, value, condition, mask)
                       : hipStreamWaitValue64(stream, cell, value, condition, mask));
    store_value<<<1, 1, 0, stream>>>(passed, 1);
    pause_briefly();
    if (passed.load() || hipStreamQuery(stream) != hipErrorNotReady) {
        fail(__FILE__, __LINE__, format("condition %u did not hold at ", condition) + show(before));
    }
    __atomic_store_n(cell, after, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(passed.load(), 1);
}

template <class T> void check_conditions(T* cell) {
    constexpr T kAll = ~T(0), kTop = ~(kAll >> 1);
    check_condition<T>(cell, hipStreamWaitValueGte, 5, kAll, 4, 5);
    check_condition<T>(cell, hipStreamWaitValueGte, 5, kAll, 0, kTop + 5);
    check_condition<T>(cell, hipStreamWaitValueEq, kTop + 5, kAll, 5, kTop + 5);
    check_condition<T>(cell, hipStreamWaitValueAnd, 0x6, kAll, 0x9, 0x4);
    check_condition<T>(cell, hipStreamWaitValueNor, kAll - 0x3, kAll, 0x3, 0x1);
}

template <class T> void check_masked_conditions(T* cell) {
    check_condition<T>(cell, hipStreamWaitValueGte, 5, 0xf, 0xf4, 0x6);
    check_condition<T>(cell, hipStreamWaitValueEq, 5, 0xf, 0x6, 0xf5);
    check_condition<T>(cell, hipStreamWaitValueAnd, 0x18, 0xf, 0x17, 0x8);
    check_condition<T>(cell, hipStreamWaitValueNor, 0xc, 0xf, 0x3, 0xf2);
}

CASE(conditions_32, sample) { check_conditions<uint32_t>(Pinned<uint32_t>()); }
CASE(conditions_64) { check_conditions<uint64_t>(Pinned<uint64_t>()); }

CASE(conditions_with_masks) {
    check_masked_conditions<uint32_t>(Pinned<uint32_t>());
    check_masked_conditions<uint64_t>(Pinned<uint64_t>());
}

CASE(signal_memory) {
    void* signal = nullptr;
    CHECK_CODE(hipExtMallocWithFlags(&signal, 4, hipMallocSignalMemory), hipErrorInvalidValue);
    CHECK_CODE(hipExtMallocWithFlags(&signal, 16, hipMallocSignalMemory), hipErrorInvalidValue);
    CHECK_CODE(hipExtMallocWithFlags(&signal, 8, 0x40), hipErrorInvalidValue);
    HIP(hipExtMallocWithFlags(&signal, 8, hipMallocSignalMemory));
    auto* cell = static_cast<uint64_t*>(signal);
    CHECK_EQ(*cell, 1);
    check_condition<uint64_t>(cell, hipStreamWaitValueEq, 3, ~0ull, 2, 3);
    HIP(hipStreamWriteValue64(nullptr, signal, 1ull << 40, 0));
    HIP(hipStreamSynchronize(nullptr));
    CHECK_EQ(*cell, 1ull << 40);
    HIP(hipFree(signal));
}

// Data that was written before the flag is visible after the wait.
CASE(flag_in_device_memory) {
    Stream producer(hipStreamNonBlocking), consumer(hipStreamNonBlocking);
    DeviceArray<unsigned> flag(1), number(1);
    for (unsigned round = 1; round <= 3; ++round) {
        HIP(hipStreamWaitValue32(consumer, flag, round, hipStreamWaitValueEq));
        append_digit<<<1, 1, 0, consumer>>>(number, 2);
        pause_briefly();
        append_digit<<<1, 1, 0, producer>>>(number, 1);
        HIP(hipStreamWriteValue32(producer, flag, round, 0));
        HIP(hipStreamSynchronize(consumer));
    }
    CHECK_EQ(number.read()[0], 121212);
}

CASE(condition_is_tested_in_stream_order) {
    Stream stream;
    Pinned<unsigned> flag;
    *flag = 1;
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(flag, 0);
    HIP(hipStreamWaitValue32(stream, flag, 1, hipStreamWaitValueEq));
    pause_briefly();
    gate.open();
    wait_until([&] { return flag.load() == 0; });
    pause_briefly();
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    __atomic_store_n(flag.get(), 1, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(stream));
}

CASE(waits_share_queues_without_deadlock, sample) {
    std::deque<Stream> streams(12);
    Pinned<unsigned> flag, seen;
    for (unsigned writer = 1; writer < streams.size(); ++writer) {
        HIP(hipStreamWaitValue32(streams[0], flag, writer, hipStreamWaitValueEq));
        store_value<<<1, 1, 0, streams[0]>>>(seen, writer);
        HIP(hipStreamWriteValue32(streams[writer], flag, writer, 0));
        HIP(hipStreamSynchronize(streams[0]));
        CHECK_EQ(seen.load(), writer);
    }
}

CASE(bad_value_addresses) {
    unsigned pageable = 0;
    for (unsigned* address : {static_cast<unsigned*>(nullptr), &pageable}) {
        CHECK_CODE(hipStreamWriteValue32(nullptr, address, 1, 0), hipErrorInvalidValue);
        CHECK_CODE(hipStreamWaitValue32(nullptr, address, 0, hipStreamWaitValueEq), hipErrorInvalidValue);
    }
}

CASE(unknown_condition) {
    CHECK_CODE(hipStreamWaitValue32(nullptr, Pinned<unsigned>(), 0, 9), hipErrorInvalidValue);
}

CASE(misaligned_or_past_the_end) {
    Pinned<uint8_t> bytes(12);
    CHECK_CODE(hipStreamWriteValue32(nullptr, bytes + 2, 1, 0), hipErrorInvalidValue);
    CHECK_CODE(hipStreamWriteValue64(nullptr, bytes + 8, 1, 0), hipErrorInvalidValue);
    CHECK_CODE(hipStreamWaitValue64(nullptr, bytes + 4, 0, hipStreamWaitValueGte), hipErrorInvalidValue);
    HIP(hipDeviceSynchronize());
    CHECK_EQ(std::count(bytes.get(), bytes + 12, 0), 12);
}

#if HIP_VERSION >= 60400000
static hipStreamBatchMemOpParams batch_entry(hipStreamBatchMemOpType operation, void* address, uint64_t value) {
    hipStreamBatchMemOpParams entry = {};
    entry.waitValue.operation = operation; // writes have the same layout
    entry.waitValue.address = address;
    entry.waitValue.value64 = value;
    const bool waits = operation == hipStreamMemOpWaitValue32 || operation == hipStreamMemOpWaitValue64;
    entry.waitValue.flags = waits ? hipStreamWaitValueEq : 0;
    return entry;
}

CASE(batch, abi, since_6_4) {
    Stream stream;
    Pinned<uint64_t> cells(4);
    std::vector<hipStreamBatchMemOpParams> entries = {
        batch_entry(hipStreamMemOpWriteValue32, cells, 7),
        batch_entry(hipStreamMemOpWaitValue64, cells + 1, 1ull << 33),
        batch_entry(hipStreamMemOpWaitValue32, cells + 2, 0),
        batch_entry(hipStreamMemOpWriteValue64, cells + 3, 1ull << 34),
    };
    HIP(hipStreamBatchMemOp(stream, entries.size(), entries.data(), 0));
    entries.assign(entries.size(), {});
    wait_until([&] { return cells.load() == 7; });
    pause_briefly();
    CHECK_EQ(cells[3], 0);
    __atomic_store_n(cells + 1, 1ull << 33, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(cells[3], 1ull << 34);
}

CASE(bad_batches, abi, since_6_4) {
    Stream stream;
    Pinned<uint64_t> cell;
    std::vector<hipStreamBatchMemOpParams> entries(257, batch_entry(hipStreamMemOpWriteValue32, cell, 7));
    CHECK_CODE(hipStreamBatchMemOp(stream, 1, nullptr, 0), hipErrorInvalidValue);
    CHECK_CODE(hipStreamBatchMemOp(stream, 1, entries.data(), 1), hipErrorInvalidValue);
    CHECK_CODE(hipStreamBatchMemOp(stream, 257, entries.data(), 0), hipErrorInvalidValue);
    CHECK_CODE(hipStreamBatchMemOp(stream, 0, entries.data(), 0), kAbi == 6 ? hipSuccess : hipErrorInvalidValue);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(cell.load(), 0);
}

CASE(one_bad_entry_refuses_the_batch, since_6_4) {
    Stream stream;
    Pinned<uint64_t> cell;
    hipStreamBatchMemOpParams entries[] = {batch_entry(hipStreamMemOpWriteValue32, cell, 7),
                                           batch_entry(hipStreamBatchMemOpType(0), cell, 8)};
    CHECK_CODE(hipStreamBatchMemOp(stream, 2, entries, 0), hipErrorInvalidValue);
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(cell.load(), 0);
}
#endif
