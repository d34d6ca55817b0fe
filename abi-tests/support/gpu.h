// Checks of HIP calls, and device memory for tests.
#pragma once

#include <hip/hip_runtime.h>

#include <vector>

#include "libraries.h"

// Ends the test unless the call succeeds.
#define HIP(...) harness::require_success(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
// Fails the test unless the call returns that code.
#define CHECK_CODE(call, code) harness::check_code(call, code, #call, __FILE__, __LINE__)
// Fails the test at the first element that differs.
#define CHECK_SAME(actual, expected)                                                               \
    harness::check_same(actual, expected, #actual, __FILE__, __LINE__)

namespace harness {

constexpr int kAbi = HIP_VERSION_MAJOR;

template <class T> constexpr T by_abi(T five, T six, T seven) {
    return kAbi == 5 ? five : kAbi == 6 ? six : seven;
}

inline std::string show_code(hipError_t code) {
    return format("%s (%d)", hipGetErrorName(code), code);
}

inline void require_success(hipError_t code, const char* call, const char* file, int line) {
    if (code != hipSuccess) {
        stop(file, line, std::string(call) + " returned " + show_code(code));
    }
}

inline void check_code(hipError_t code, hipError_t expected, const char* call, const char* file,
                       int line) {
    if (code != expected) {
        fail(file, line,
             std::string(call) + " returned " + show_code(code) + ", expected " + show_code(expected));
    }
}

template <class T>
void check_same(const std::vector<T>& actual, const std::vector<T>& expected, const char* text,
                const char* file, int line) {
    check_equal(actual.size(), expected.size(), "the length", file, line);
    for (size_t i = 0; i < actual.size() && i < expected.size(); ++i) {
        if (!(actual[i] == expected[i])) {
            return check_equal(actual[i], expected[i], format("%s[%zu]", text, i).c_str(), file, line);
        }
    }
}

// An array in device memory that converts to its address.
template <class T> class DeviceArray {
  public:
    explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
        HIP(hipMalloc(&data_, bytes()));
        HIP(hipMemcpy(data_, values.data(), bytes(), hipMemcpyHostToDevice));
    }
    explicit DeviceArray(size_t size, T value = T()) : DeviceArray(std::vector<T>(size, value)) {}
    DeviceArray(const DeviceArray&) = delete;
    DeviceArray& operator=(const DeviceArray&) = delete;
    ~DeviceArray() { CHECK_CODE(hipFree(data_), hipSuccess); }

    operator T*() const { return data_; }
    T* get() const { return data_; }
    size_t bytes() const { return size_ * sizeof(T); }

    // Copies the array back on the null stream. A launch that was just refused ends the test.
    std::vector<T> read() const {
        HIP(hipPeekAtLastError());
        std::vector<T> values(size_);
        HIP(hipMemcpy(values.data(), data_, bytes(), hipMemcpyDeviceToHost));
        return values;
    }

  private:
    T* data_ = nullptr;
    size_t size_;
};

// The values of `make` at 0, 1, and so on.
template <class Make> auto tabulate(size_t size, Make make) {
    std::vector<decltype(make(0u))> values(size);
    for (unsigned i = 0; i < size; ++i) {
        values[i] = make(i);
    }
    return values;
}

template <class T> std::vector<T> random_below(size_t size, uint64_t limit, uint64_t seed = 1) {
    Random random(seed);
    return tabulate(size, [&](unsigned) { return T(random.below(limit)); });
}

inline int device_attribute(hipDeviceAttribute_t attribute) {
    int value = 0;
    HIP(hipDeviceGetAttribute(&value, attribute, 0));
    return value;
}

// A call that needs no GPU.
inline void make_a_call() {
    int version;
    HIP(hipRuntimeGetVersion(&version));
}

// An export of the HIP library, for names that the headers lack or the compiler also provides.
template <class Function> Function* exported(const char* name) {
    return symbol_in<Function>(loaded_library(format("libamdhip64.so.%d", kAbi)), name);
}

__device__ inline unsigned global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

} // namespace harness

using namespace harness;
