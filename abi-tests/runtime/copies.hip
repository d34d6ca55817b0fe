// One-dimensional copies and fills: their order, their variants and their errors.
#include "common.h"

CASE(round_trip, sample) {
    const auto values = random_below<uint32_t>(3000, 1 << 30);
    DeviceArray<uint32_t> first(values), second(values.size());
    HIP(hipMemcpy(second, first, first.bytes(), hipMemcpyDeviceToDevice));
    CHECK_SAME(second.read(), values);
}

CASE(driver_variants) {
    auto values = random_below<uint8_t>(1000, 256);
    std::vector<uint8_t> result(1000);
    DeviceArray<uint8_t> first(1000), second(1000);
    HIP(hipMemcpyHtoD(first, values.data(), 1000));
    HIP(hipMemcpyDtoD(second, first, 1000));
    HIP(hipMemcpyDtoH(result.data(), second, 1000));
    CHECK_SAME(result, values);

    Stream stream;
    values = random_below<uint8_t>(1000, 256, 2);
    HIP(hipMemcpyHtoDAsync(first, values.data(), 1000, stream));
    HIP(hipMemcpyDtoDAsync(second, first, 1000, stream));
    HIP(hipMemcpyDtoHAsync(result.data(), second, 1000, stream));
    HIP(hipStreamSynchronize(stream));
    CHECK_SAME(result, values);
}

CASE(pageable_source_is_free_on_return) {
    Stream stream;
    for (size_t size : {size_t(100), 200 * KiB, 5 * MiB}) {
        std::vector<uint8_t> source(size, 7);
        DeviceArray<uint8_t> target(size);
        Gate gate(stream);
        gate.open_soon();
        HIP(hipMemcpyAsync(target, source.data(), size, hipMemcpyHostToDevice, stream));
        std::fill(source.begin(), source.end(), 9);
        HIP(hipStreamSynchronize(stream));
        CHECK_SAME(target.read(), std::vector<uint8_t>(size, 7));
    }
}

// Small and large copies go to different engines.
CASE(pinned_copies_wait_their_turn, sample) {
    Stream stream;
    for (size_t count : {size_t(1), MiB}) {
        Pinned<unsigned> source(count), result(count);
        DeviceArray<unsigned> device(count);
        Gate gate(stream);
        HIP(hipMemcpyAsync(device, source, device.bytes(), hipMemcpyHostToDevice, stream));
        append_digit<<<1, 1, 0, stream>>>(device + count - 1, 2);
        HIP(hipMemcpyAsync(result, device, device.bytes(), hipMemcpyDeviceToHost, stream));
        pause_briefly();
        CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
        source[count - 1] = 4;
        gate.open();
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(result[count - 1], 42);
    }
}

CASE(synchronous_copy_waits_for_blocking_streams) {
    Stream stream;
    DeviceArray<unsigned> cell(1);
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 5);
    gate.open_soon();
    CHECK_EQ(cell.read()[0], 5);
}

CASE(upload_waits_for_earlier_kernels) {
    DeviceArray<unsigned> cell(1);
    Gate gate(nullptr);
    store_value<<<1, 1>>>(cell, 5);
    gate.open_soon();
    const unsigned later = 6;
    HIP(hipMemcpy(cell, &later, sizeof later, hipMemcpyHostToDevice));
    CHECK_EQ(cell.read()[0], later);
}

CASE(copy_with_stream_returns_when_done) {
    Stream stream(hipStreamNonBlocking);
    DeviceArray<unsigned> cell(1);
    Pinned<unsigned> result;
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(cell, 5);
    gate.open_soon();
    HIP(hipMemcpyWithStream(result, cell, sizeof(unsigned), hipMemcpyDeviceToHost, stream));
    CHECK_EQ(result.load(), 5);
}

CASE(host_to_host_copy_keeps_stream_order) {
    Stream stream;
    Pinned<unsigned> source, result;
    Gate gate(stream);
    store_value<<<1, 1, 0, stream>>>(source, 5);
    gate.open_soon();
    HIP(hipMemcpyAsync(result, source, sizeof(unsigned), hipMemcpyHostToHost, stream));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(result.load(), 5);
}

CASE(fill_of_pinned_memory_returns_when_done) {
    Pinned<uint8_t> bytes(5000);
    Gate gate(nullptr);
    gate.open_soon();
    HIP(hipMemset(bytes, 0x1234, 5000));
    CHECK_EQ(std::count(bytes.get(), bytes + 5000, 0x34), 5000);
}

CASE(pointers_outrank_the_stated_direction, abi) {
    const unsigned value = 8;
    unsigned result = 0;
    DeviceArray<unsigned> cell(1);
    CHECK_CODE(hipMemcpy(cell, &value, sizeof value, hipMemcpyDeviceToHost), hipSuccess);
    CHECK_CODE(hipMemcpy(&result, cell, sizeof value, hipMemcpyHostToDevice), hipSuccess);
    CHECK_EQ(result, value);
}

CASE(nothing_to_copy, abi) {
    DeviceArray<unsigned> cell(1, 3);
    CHECK_CODE(hipMemcpy(nullptr, nullptr, 0, hipMemcpyHostToDevice), hipSuccess);
    CHECK_CODE(hipMemcpyAsync(cell, nullptr, 0, hipMemcpyHostToDevice, nullptr), hipSuccess);
    CHECK_CODE(hipMemset(cell, 0, 0), hipSuccess);
    CHECK_CODE(hipMemsetAsync(nullptr, 0, 0, nullptr), hipSuccess);
    CHECK_CODE(hipMemcpy(cell, cell, sizeof(unsigned), hipMemcpyDeviceToDevice), hipSuccess);
    CHECK_EQ(cell.read()[0], 3);
}

CASE(bad_arguments, abi) {
    DeviceArray<unsigned> cell(1, 3);
    unsigned host = 4;
    CHECK_CODE(hipMemcpy(nullptr, &host, 4, hipMemcpyHostToDevice), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpy(cell, nullptr, 4, hipMemcpyHostToDevice), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpyAsync(nullptr, cell, 4, hipMemcpyDeviceToHost, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemset(nullptr, 0, 4), hipErrorInvalidValue);
    CHECK_CODE(hipMemset(&host, 0, 4), hipErrorInvalidValue);
    CHECK_EQ(host, 4);
    (void)hipGetLastError();
    CHECK_EQ(cell.read()[0], 3);
}

CASE(unknown_direction, abi) {
    DeviceArray<unsigned> cell(1);
    unsigned host = 4;
    CHECK_CODE(hipMemcpy(cell, &host, 4, hipMemcpyKind(7)), kAbi == 5 ? hipSuccess : hipErrorInvalidMemcpyDirection);
    unsigned other = 0;
    CHECK_CODE(hipMemcpy(&other, &host, 4, hipMemcpyKind(7)), kAbi == 5 ? hipErrorInvalidValue : hipErrorInvalidMemcpyDirection);
}

CASE(past_the_end, abi) {
    const std::vector<uint8_t> original(1000, 1);
    std::vector<uint8_t> host(2000, 2);
    DeviceArray<uint8_t> small(original), large(host);
    CHECK_CODE(hipMemcpy(small, host.data(), 1001, hipMemcpyHostToDevice), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpy(host.data(), small + 500, 501, hipMemcpyDeviceToHost), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpyAsync(small + 1, large, 1000, hipMemcpyDeviceToDevice, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipMemset(small + 999, 0, 2), hipErrorInvalidValue);
    CHECK_CODE(hipMemsetD32(small, 0, 251), hipErrorInvalidValue);
    (void)hipGetLastError();
    CHECK_SAME(small.read(), original);
    CHECK_SAME(host, large.read());
}

// A small allocation often gets the address of the one before it.
CASE(bounds_are_those_of_the_latest_allocation) {
    const Stream stream;
    const Pinned<uint8_t> host(2000);
    for (size_t size : {2000, 1000, 1500}) {
        uint8_t* device = nullptr;
        on_threads(1, [&](unsigned) { HIP(hipMalloc(&device, size)); });
        std::fill_n(host.get(), size, 3);
        HIP(hipMemsetAsync(device, 5, size, stream));
        CHECK_CODE(hipMemcpyAsync(device + 1, host, size, hipMemcpyHostToDevice, stream), hipErrorInvalidValue);
        HIP(hipMemcpyAsync(host, device, size, hipMemcpyDeviceToHost, stream));
        on_threads(1, [&](unsigned) { HIP(hipFree(device)); });
        CHECK_EQ(size_t(std::count(host.get(), host + size, 5)), size);
    }
}

CASE(end_that_is_no_memory_is_refused) {
    DeviceArray<uint32_t> words(16, 1);
    const Stream stream;
    void* freed;
    HIP(hipMalloc(&freed, 8 * MiB));
    HIP(hipFree(freed));
    for (void* end : {freed, reinterpret_cast<void*>(8), reinterpret_cast<void*>(-4096)}) {
        CHECK_CODE(hipMemcpy(end, words, 8, hipMemcpyDefault), hipErrorInvalidValue);
        CHECK_CODE(hipMemcpyAsync(words, end, 8, hipMemcpyHostToDevice, stream), hipErrorInvalidValue);
    }
    uint32_t to, from = 0;
    CHECK_CODE(hipMemcpy(&to, &from, size_t(1) << 44, hipMemcpyHostToHost), hipErrorInvalidValue);
    (void)hipGetLastError();
    CHECK_SAME(words.read(), std::vector<uint32_t>(16, 1));
}

CASE(sizes_that_overflow) {
    DeviceArray<uint32_t> words(16, 1);
    CHECK_CODE(hipMemsetD32(words, 0, SIZE_MAX / 4 + 2), hipErrorInvalidValue);
    CHECK_CODE(hipMemset(words + 1, 0, SIZE_MAX), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpy(words + 1, words + 8, SIZE_MAX - 2, hipMemcpyDeviceToDevice), hipErrorInvalidValue);
    (void)hipGetLastError();
    CHECK_SAME(words.read(), std::vector<uint32_t>(16, 1));
}
