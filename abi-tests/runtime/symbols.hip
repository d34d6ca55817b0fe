// Device variables, reached through their host shadows.
#include "common.h"

__device__ uint8_t symbol_bytes[11] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
__device__ unsigned symbol_counter = 4;
__constant__ unsigned symbol_step = 2;

__global__ void advance_counter() { symbol_counter = symbol_counter * 10 + symbol_step; }

static std::vector<uint8_t> read_symbol_bytes() {
    std::vector<uint8_t> bytes(sizeof symbol_bytes);
    HIP(hipMemcpyFromSymbol(bytes.data(), HIP_SYMBOL(symbol_bytes), bytes.size()));
    return bytes;
}

CASE(copies_with_offsets, sample) {
    const uint8_t patch[] = {70, 80, 90};
    HIP(hipMemcpyToSymbol(HIP_SYMBOL(symbol_bytes), patch, 3, 7));
    CHECK_SAME(read_symbol_bytes(), (std::vector<uint8_t>{1, 2, 3, 4, 5, 6, 7, 70, 80, 90, 11}));
    DeviceArray<uint8_t> device(2);
    HIP(hipMemcpyFromSymbol(device, HIP_SYMBOL(symbol_bytes), 2, 9, hipMemcpyDeviceToDevice));
    CHECK_SAME(device.read(), (std::vector<uint8_t>{90, 11}));
    HIP(hipMemcpyToSymbol(HIP_SYMBOL(symbol_bytes), device, 1, 0, hipMemcpyDeviceToDevice));
    CHECK_EQ(read_symbol_bytes()[0], 90);
}

CASE(asynchronous_copies_keep_stream_order) {
    Stream stream(hipStreamNonBlocking);
    Pinned<unsigned> step, result;
    *step = 7;
    Gate gate(stream);
    advance_counter<<<1, 1, 0, stream>>>();
    gate.open_soon();
    HIP(hipMemcpyToSymbolAsync(HIP_SYMBOL(symbol_step), step, 4, 0, hipMemcpyHostToDevice, stream));
    advance_counter<<<1, 1, 0, stream>>>();
    HIP(hipMemcpyFromSymbolAsync(result, HIP_SYMBOL(symbol_counter), 4, 0, hipMemcpyDeviceToHost, stream));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(result.load(), 427);
}

CASE(address_and_size) {
    size_t size = 0;
    HIP(hipGetSymbolSize(&size, HIP_SYMBOL(symbol_bytes)));
    CHECK_EQ(size, sizeof symbol_bytes);
    uint8_t* address = nullptr;
    HIP(hipGetSymbolAddress(reinterpret_cast<void**>(&address), HIP_SYMBOL(symbol_bytes)));
    const uint8_t last = 99;
    HIP(hipMemset(address + 1, 0, 9));
    HIP(hipMemcpy(address + 10, &last, 1, hipMemcpyDefault));
    CHECK_SAME(read_symbol_bytes(), (std::vector<uint8_t>{1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 99}));
}

CASE(bad_symbols_and_ranges, abi) {
    static unsigned not_a_symbol;
    const auto original = read_symbol_bytes();
    uint8_t buffer[16] = {};
    void* address;
    size_t size;
    CHECK_CODE(hipMemcpyToSymbol(HIP_SYMBOL(not_a_symbol), buffer, 4), hipErrorInvalidSymbol);
    CHECK_CODE(hipMemcpyFromSymbol(buffer, static_cast<const void*>(nullptr), 4), hipErrorInvalidSymbol);
    CHECK_CODE(hipGetSymbolAddress(&address, HIP_SYMBOL(not_a_symbol)), hipErrorInvalidSymbol);
    CHECK_CODE(hipGetSymbolSize(&size, HIP_SYMBOL(not_a_symbol)), hipErrorInvalidSymbol);
    CHECK_CODE(hipMemcpyToSymbol(HIP_SYMBOL(symbol_bytes), buffer, 12), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpyToSymbol(HIP_SYMBOL(symbol_bytes), buffer, 2, 10), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpyFromSymbol(buffer, HIP_SYMBOL(symbol_bytes), 1, 11), hipErrorInvalidValue);
    CHECK_CODE(hipMemcpyToSymbol(HIP_SYMBOL(symbol_bytes), nullptr, 4), hipErrorInvalidValue);
    CHECK_SAME(read_symbol_bytes(), original);
}

CASE(wrong_direction, abi) {
    const hipError_t refused = after_hip_5_2(hipErrorInvalidMemcpyDirection);
    uint8_t byte = 0;
    CHECK_CODE(hipMemcpyToSymbol(HIP_SYMBOL(symbol_bytes), &byte, 1, 0, hipMemcpyDeviceToHost), refused);
    CHECK_CODE(hipMemcpyFromSymbol(&byte, HIP_SYMBOL(symbol_bytes), 1, 0, hipMemcpyHostToDevice), refused);
}

CASE(offset_that_overflows) {
    uint8_t buffer[2] = {};
    CHECK_CODE(hipMemcpyFromSymbol(buffer, HIP_SYMBOL(symbol_bytes), 2, SIZE_MAX), hipErrorInvalidValue);
}
