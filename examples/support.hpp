// What every example needs: error checks, device memory and a stopwatch.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

// Ends the program, naming the call, unless it returns hipSuccess.
#define HIP_CHECK(call) exit_on_error((call), #call, __FILE__, __LINE__)

inline void exit_on_error(hipError_t error, const char* call, const char* file, int line) {
    if (error != hipSuccess) {
        std::fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, hipGetErrorName(error));
        std::exit(EXIT_FAILURE);
    }
}

constexpr unsigned divide_rounding_up(unsigned n, unsigned divisor) {
    return (n + divisor - 1) / divisor;
}

inline hipDeviceProp_t current_device() {
    int device = 0;
    hipDeviceProp_t properties{};
    HIP_CHECK(hipGetDevice(&device));
    HIP_CHECK(hipGetDeviceProperties(&properties, device));
    return properties;
}

// An array in device memory, freed at the end of its scope.
template <typename T>
class DeviceArray {
public:
    explicit DeviceArray(size_t count) : count_(count) { HIP_CHECK(hipMalloc(&data_, bytes())); }

    explicit DeviceArray(const std::vector<T>& host) : DeviceArray(host.size()) {
        HIP_CHECK(hipMemcpy(data_, host.data(), bytes(), hipMemcpyHostToDevice));
    }

    DeviceArray(const DeviceArray&) = delete;
    DeviceArray& operator=(const DeviceArray&) = delete;
    ~DeviceArray() { HIP_CHECK(hipFree(data_)); }

    T* data() const { return data_; }
    size_t bytes() const { return count_ * sizeof(T); }

    std::vector<T> to_host() const {
        std::vector<T> host(count_);
        HIP_CHECK(hipMemcpy(host.data(), data_, bytes(), hipMemcpyDeviceToHost));
        return host;
    }

private:
    T* data_ = nullptr;
    size_t count_;
};

// Waits for the work that `enqueue` puts in the null stream, and returns how long it took.
template <typename Enqueue>
float milliseconds_on_device(Enqueue enqueue) {
    hipEvent_t start, stop;
    HIP_CHECK(hipEventCreate(&start));
    HIP_CHECK(hipEventCreate(&stop));

    HIP_CHECK(hipEventRecord(start));
    enqueue();
    HIP_CHECK(hipEventRecord(stop));
    HIP_CHECK(hipEventSynchronize(stop));

    float milliseconds = 0;
    HIP_CHECK(hipEventElapsedTime(&milliseconds, start, stop));
    HIP_CHECK(hipEventDestroy(start));
    HIP_CHECK(hipEventDestroy(stop));
    return milliseconds;
}
