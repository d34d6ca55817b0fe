// Objects and kernels that the runtime's tests share.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>

#include "child.h"
#include "gpu.h"
#include "streams.h"

constexpr size_t KiB = 1024, MiB = 1024 * KiB;

// HIP 5.7 shares a soname with 5.2, but most of its answers are those of HIP 6.
constexpr bool kHip52 = HIP_VERSION < 50300000, kHip57 = HIP_VERSION_MAJOR == 5 && !kHip52;

constexpr hipError_t kTooMuchSharedMemory = kHip52 ? hipErrorOutOfMemory : hipErrorInvalidValue;

// The code of a check that HIP 5.2 does not make.
constexpr hipError_t after_hip_5_2(hipError_t code) { return kHip52 ? hipSuccess : code; }

// Coherent pinned memory, zeroed, which the host and a running kernel can both use.
template <class T> class Pinned {
  public:
    explicit Pinned(size_t size = 1) {
        HIP(hipHostMalloc(&data_, size * sizeof(T), hipHostMallocCoherent));
        std::fill_n(data_, size, T());
    }
    Pinned(const Pinned&) = delete;
    ~Pinned() { CHECK_CODE(hipHostFree(data_), hipSuccess); }

    operator T*() const { return data_; }
    T* get() const { return data_; }
    T load() const { return __atomic_load_n(data_, __ATOMIC_ACQUIRE); }

  private:
    T* data_ = nullptr;
};

__global__ void do_nothing() {}

__global__ void store_value(unsigned* cell, unsigned value) { *cell = value; }

// The digits of the result tell in which order launches ran.
__global__ void append_digit(unsigned* number, unsigned digit) { *number = *number * 10 + digit; }

// A step of a hash, so that a lost, repeated or reordered launch changes the result.
__host__ __device__ inline unsigned mixed(unsigned state, unsigned value) { return state * 16777619 ^ value; }

__global__ void mix_in(unsigned* state, unsigned value) { *state = mixed(*state, value); }

inline unsigned mixed_sequence(unsigned count, unsigned first = 0) {
    unsigned state = 0;
    for (unsigned i = 0; i < count; ++i) {
        state = mixed(state, first + i);
    }
    return state;
}

__global__ void wait_until_set(unsigned* flag) {
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) {
        __builtin_amdgcn_s_sleep(8);
    }
}

// Long enough that work which is wrongly free to run will have run.
constexpr std::chrono::milliseconds kPause(60);

inline void pause_briefly() { std::this_thread::sleep_for(kPause); }

template <class Condition> void wait_until(Condition is_true) {
    while (!is_true()) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
}

// Runs `body` on the host, in stream order.
inline void enqueue_on_host(hipStream_t stream, std::function<void()> body) {
    const auto run = [](hipStream_t, hipError_t, void* body) {
        const std::unique_ptr<std::function<void()>> owned(static_cast<std::function<void()>*>(body));
        (*owned)();
    };
    HIP(hipStreamAddCallback(stream, run, new std::function<void()>(std::move(body)), 0));
}

// A kernel that holds back a stream until the host opens it. Declare it after the buffers of the
// test: freeing memory waits for the device.
class Gate {
  public:
    explicit Gate(hipStream_t stream) {
        wait_until_set<<<1, 1, 0, stream>>>(flag_);
        HIP(hipGetLastError());
    }
    ~Gate() {
        open();
        if (opener_.joinable()) {
            opener_.join();
        }
        CHECK_CODE(hipDeviceSynchronize(), hipSuccess);
    }

    void open() { __atomic_store_n(flag_.get(), 1, __ATOMIC_RELEASE); }
    bool is_open() const { return flag_.load(); }

    // Opens from another thread after a pause, so that this one can block meanwhile.
    void open_soon(std::chrono::milliseconds pause = kPause) {
        opener_ = std::thread([this, pause] {
            std::this_thread::sleep_for(pause);
            open();
        });
    }

  private:
    Pinned<unsigned> flag_;
    std::thread opener_;
};

// A callback that holds back a stream until the test opens it.
class HostGate {
  public:
    explicit HostGate(hipStream_t stream) {
        enqueue_on_host(stream, [this] { wait_until([this] { return is_open_.load(); }); });
    }
    ~HostGate() {
        open();
        CHECK_CODE(hipDeviceSynchronize(), hipSuccess);
    }
    void open() { is_open_ = true; }

  private:
    std::atomic<bool> is_open_{false};
};

// Runs body(0) to body(count - 1), each on a thread of its own.
template <class Body> void on_threads(unsigned count, Body body) {
    std::vector<std::thread> threads;
    for (unsigned i = 0; i < count; ++i) {
        threads.emplace_back(body, i);
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
}

// As in_child_with(), on two software GPUs, or on two real ones if the tests run on those.
inline void on_two_gpus(std::vector<std::string> settings, const std::function<void()>& body) {
    if (on_software_gpu()) {
        const char* gpus = std::getenv("ROSEHIP_GPU");
        settings.push_back(format("ROSEHIP_GPU=%s,%s", gpus, gpus));
    }
    in_child_with(settings, [&] {
        int count = 0;
        HIP(hipGetDeviceCount(&count));
        count >= 2 ? body() : skip("there is only one GPU");
    });
}

inline int current_device() {
    int device = -1;
    HIP(hipGetDevice(&device));
    return device;
}

inline size_t free_bytes() {
    size_t available = 0, total = 0;
    HIP(hipMemGetInfo(&available, &total));
    return available;
}

inline size_t occurrences(const std::string& text, const std::string& part) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += part.size()) {
        ++count;
    }
    return count;
}

// Checks that the runtime still works, after errors that must not harm it.
inline void check_that_kernels_run() {
    (void)hipGetLastError();
    DeviceArray<unsigned> cell(1);
    store_value<<<1, 1>>>(cell, 77);
    CHECK_EQ(cell.read()[0], 77);
}
