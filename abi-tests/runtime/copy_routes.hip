// The ways that a copy can take: engines, pinning in place, and other GPUs.
#include <sys/mman.h>

#include "copies.h"
#include "packets.h"

namespace copies::routes {

// Pageable memory that is a mapping of its own.
class Mapping {
  public:
    explicit Mapping(size_t size)
        : size_(size), start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
        REQUIRE(start_ != MAP_FAILED);
    }
    explicit Mapping(const Bytes& bytes) : Mapping(bytes.size()) { std::copy(bytes.begin(), bytes.end(), get()); }
    Mapping(const Mapping&) = delete;
    ~Mapping() { munmap(start_, size_); }
    uint8_t* get() const { return static_cast<uint8_t*>(start_); }

  private:
    size_t size_;
    void* start_;
};

constexpr size_t kLarge = 3 * MiB;

CASE(large_source_may_be_unmapped_on_return) {
    Stream stream;
    DeviceArray<uint8_t> target(kLarge);
    for (uint64_t round = 0; round < 3; ++round) {
        const Bytes bytes = random_bytes(kLarge, round);
        enqueue_on_host(stream, pause_briefly);
        HIP(hipMemcpyAsync(target, Mapping(bytes).get(), kLarge, kToDevice, stream));
        CHECK(target.read() == bytes);
    }
}

CASE(pitched_source_is_free_on_return) {
    Stream stream;
    for (size_t rows : {4, 3000}) {
        Bytes source(rows * 1024, 7);
        DeviceArray<uint8_t> target(rows * 1000);
        Gate gate(stream);
        gate.open_soon();
        HIP(hipMemcpy2DAsync(target, 1000, source.data(), 1024, 1000, rows, kToDevice, stream));
        std::fill(source.begin(), source.end(), 9);
        CHECK(target.read() == Bytes(rows * 1000, 7));
    }
}

CASE(large_source_may_be_read_only) {
    const Bytes bytes = random_bytes(kLarge, 1);
    const Mapping source(bytes);
    REQUIRE(mprotect(source.get(), kLarge, PROT_READ) == 0);
    DeviceArray<uint8_t> target(kLarge);
    HIP(hipMemcpy(target, source.get(), kLarge, kToDevice));
    CHECK(target.read() == bytes);
}

CASE(gaps_between_rows_need_not_be_memory) {
    constexpr size_t kWidth = MiB, kPitch = kWidth + 64 * KiB;
    const Mapping host(Bytes(2 * kPitch, 5));
    REQUIRE(mprotect(host.get() + kWidth, kPitch - kWidth, PROT_NONE) == 0);
    DeviceArray<uint8_t> device(2 * kWidth);
    HIP(hipMemcpy2D(device, kWidth, host.get(), kPitch, kWidth, 2, kToDevice));
    CHECK(device.read() == Bytes(2 * kWidth, 5));
}

CASE(threads_copy_from_one_source) {
    const Bytes source = random_bytes(kLarge, 2);
    on_threads(4, [&](unsigned thread) {
        Stream stream(hipStreamNonBlocking);
        const size_t offset = thread / 3 * 100, size = kLarge - offset - thread * 300 * KiB;
        DeviceArray<uint8_t> device(size);
        Bytes back(size);
        for (unsigned round = 0; round < 5; ++round) {
            HIP(hipMemcpyAsync(device, &source[offset], size, kToDevice, stream));
            HIP(hipMemcpyWithStream(back.data(), device, size, kToHost, stream));
            CHECK(std::equal(back.begin(), back.end(), &source[offset]));
        }
    });
}

CASE(copy_over_registered_memory_leaves_it_pinned) {
    const Bytes bytes = random_bytes(kLarge, 3);
    const Mapping host(bytes);
    uint8_t* inner = host.get() + MiB;
    HIP(hipHostRegister(inner, 4 * KiB, hipHostRegisterDefault));
    DeviceArray<uint8_t> device(kLarge);
    HIP(hipMemcpy(device, host.get(), kLarge, kToDevice));
    CHECK(device.read() == bytes);
    HIP(hipMemcpy(inner, device, 4 * KiB, kToHost));
    CHECK(std::equal(inner, inner + 4 * KiB, bytes.begin()));
    HIP(hipHostUnregister(inner));
}

constexpr const char *kOneEngineCopy = "*([!CD])C*([!CD])", *kOneLaunch = "*([!CD])D*([!CD])";

// The one word of each packet and engine copy that `action` sends.
template <class Action> static std::string sent_by(Action action) {
    const std::string text = HsaRecords::during(action).text();
    HIP(hipDeviceSynchronize());
    return text;
}

CASE(large_pageable_copy_is_not_staged) {
    in_child_with(with_tool("intercept"), [] {
        Bytes host(8 * MiB);
        DeviceArray<uint8_t> device(host);
        CHECK_MATCHES(sent_by([&] { HIP(hipMemcpy(device, host.data(), host.size(), kToDevice)); }), kOneEngineCopy);
        CHECK_MATCHES(sent_by([&] { HIP(hipMemcpy(host.data(), device, host.size(), kToHost)); }), kOneEngineCopy);
    });
}

// The driver stops all of a process's queues when pinned pages are unmapped.
CASE(no_pin_outlives_its_copy) {
    in_child_with(with_tool("intercept"), [] {
        const Stream stream;
        Bytes host(kLarge);
        DeviceArray<uint8_t> device(kLarge);
        const HsaRecords records = HsaRecords::during([&] {
            HIP(hipMemcpyAsync(device, host.data(), kLarge, kToDevice, stream));
            HIP(hipMemcpyAsync(host.data(), device, kLarge, kToHost, stream));
        });
        const size_t pins = records.of_kind(HsaRecord::kPin).size();
        CHECK(pins > 0);
        CHECK_EQ(records.of_kind(HsaRecord::kUnpin).size(), pins);
    });
}

CASE(pinned_rows_take_an_engine_above_16_kib) {
    in_child_with(with_tool("intercept"), [] {
        const Stream stream;
        Pinned<uint8_t> host(MiB);
        DeviceArray<uint8_t> device(MiB), second(MiB);
        const auto copy = [&](void* to, void* from, size_t size) {
            return sent_by([&] { HIP(hipMemcpyAsync(to, from, size, hipMemcpyDefault, stream)); });
        };
        CHECK_MATCHES(copy(device, host, 16 * KiB), kOneLaunch);
        CHECK_MATCHES(copy(host, device, 16 * KiB), kOneLaunch);
        CHECK_MATCHES(copy(device, host, 16 * KiB + 1), kOneEngineCopy);
        CHECK_MATCHES(copy(host, device, 16 * KiB + 1), kOneEngineCopy);
        CHECK_MATCHES(copy(second, device, MiB), kOneLaunch);
    });
}

// rosehip writes this word to a staging buffer, and takes a change as a hint of progress.
CASE(download_may_look_like_memory_that_has_not_arrived) {
    uint64_t mark;
    std::memcpy(&mark, "\xa5not yet", sizeof mark);
    for (size_t size : {8 * KiB, 64 * KiB + 8, MiB}) {
        for (uint64_t value : {mark, ~mark, mark}) {
            const std::vector<uint64_t> words(size / sizeof value, value);
            CHECK(DeviceArray<uint64_t>(words).read() == words);
        }
    }
}

CASE(rows_cross_the_bus_on_an_engine) {
    in_child_with(with_tool("intercept"), [] {
        Pinned<uint8_t> host(MiB);
        DeviceArray<uint8_t> device(MiB), second(MiB);
        CHECK_MATCHES(sent_by([&] { HIP(hipMemcpy2D(device, 1024, host, 512, 500, 100, kToDevice)); }), kOneEngineCopy);
        CHECK_MATCHES(sent_by([&] { HIP(hipMemcpy2D(device, 1024, second, 512, 500, 100, kOnDevice)); }), kOneLaunch);
    });
}

#if SINCE_HIP(6, 1)
CASE(copy_without_compute_units, since_6_1) {
    in_child_with(with_tool("intercept"), [] {
        Bytes bytes = random_bytes(100 * KiB, 4);
        DeviceArray<uint8_t> from(bytes), to(bytes);
        const auto copy = [&] { HIP(hipMemcpy(to + 1, from + 6, 90001, hipMemcpyDeviceToDeviceNoCU)); };
        CHECK_MATCHES(sent_by(copy), kOneEngineCopy);
        std::memmove(&bytes[1], &bytes[6], 90001);
        CHECK_SAME(to.read(), bytes);
    });
}
#endif

// Only the pages that are touched take memory.
CASE(offsets_above_4_gib) {
    constexpr size_t kPitch = (size_t(4) << 30) + 20, kWidth = 20 * KiB;
    uint8_t* device = nullptr;
    if (hipMalloc(&device, kPitch + 4 * kWidth) != hipSuccess) {
        skip("the GPU is too small");
    }
    const Bytes bytes = random_bytes(2 * kWidth, 5);
    HIP(hipMemcpy2D(device, kPitch, bytes.data(), kWidth, kWidth, 2, kToDevice));
    HIP(hipMemset2D(device + 3, kPitch, 9, 40, 2));
    HIP(hipMemcpy2D(device + kWidth, kPitch, device, kPitch, kWidth, 2, kOnDevice));
    Bytes far(kWidth), expected(&bytes[kWidth], &bytes[kWidth] + kWidth);
    std::fill_n(&expected[3], 40, 9);
    HIP(hipMemcpy(far.data(), device + kPitch + kWidth, kWidth, kToHost));
    CHECK_SAME(far, expected);
    HIP(hipFree(device));
}

// With no kernel running, no page is touched.
CASE(sizes_above_4_gib) {
    in_child_with({"ROSEHIP_NO_EXEC=1"}, [] {
        constexpr size_t kSize = (size_t(4) << 30) + 3;
        uint8_t* device = nullptr;
        if (hipMalloc(&device, 2 * kSize) != hipSuccess) {
            skip("the GPU is too small");
        }
        CHECK_CODE(hipMemset(device, 1, 2 * kSize), hipSuccess);
        CHECK_CODE(hipMemcpy(device + kSize, device, kSize, kOnDevice), hipSuccess);
        CHECK_INVALID(hipMemset(device, 1, 2 * kSize + 1));
        CHECK_INVALID(hipMemcpy(device + kSize, device, kSize + 1, kOnDevice));
        HIP(hipFree(device));
    });
}

static std::unique_ptr<DeviceArray<unsigned>> array_on(int device, size_t size, unsigned value) {
    return on_device(device, [&] { return std::make_unique<DeviceArray<unsigned>>(size, value); });
}

CASE(bad_peer_copies, abi) {
    DeviceArray<unsigned> to(1, 1), from(1, 2);
    CHECK_CODE(hipMemcpyPeer(to, 64, from, 0, 0), hipErrorInvalidDevice);
    CHECK_CODE(hipMemcpyPeerAsync(to, 0, from, -1, 4, nullptr), hipErrorInvalidDevice);
    CHECK_INVALID(hipMemcpyPeer(nullptr, 0, from, 0, 4));
    CHECK_INVALID(hipMemcpyPeer(to, 0, from, 0, 5));
    CHECK_CODE(hipMemcpyPeer(to, 0, from, 0, 0), hipSuccess);
    (void)hipGetLastError();
    CHECK_EQ(to.read()[0], 1);
}

CASE(peers_copy_directly) {
    on_two_gpus(with_tool("intercept"), [] {
        const auto from = array_on(0, MiB, 5), to = array_on(1, MiB, 0);
        int are_peers = 0;
        HIP(hipDeviceCanAccessPeer(&are_peers, 0, 1));
        if (!are_peers) {
            skip("the GPUs cannot be peers");
        }
        const auto copy = [&] { HIP(hipMemcpyPeer(*to, 1, *from, 0, to->bytes())); };
        copy();
        CHECK(to->read() == from->read());
        CHECK_MATCHES(sent_by(copy), kOneEngineCopy);
    });
}

CASE(peer_copy_takes_a_turn_on_both_devices) {
    on_two_gpus({}, [] {
        const auto from = array_on(1, 1, 0), to = array_on(0, 1, 0), back = array_on(1, 1, 0);
        const auto gate = on_device(1, [] { return std::make_unique<Gate>(nullptr); });
        on_device(1, [&] { append_digit<<<1, 1>>>(*from, 1); });
        gate->open_soon();
        HIP(hipMemcpyPeer(*to, 0, *from, 1, 4));
        append_digit<<<1, 1>>>(*to, 2);
        HIP(hipMemcpyPeer(*back, 1, *to, 0, 4));
        on_device(1, [&] { append_digit<<<1, 1>>>(*back, 3); });
        CHECK_EQ(back->read()[0], 123);
    });
}

CASE(peer_copy_returns_early_after_hip_5_2, abi) {
    on_two_gpus({}, [] {
        const auto from = array_on(0, 1, 5), to = array_on(1, 1, 0);
        Gate gate(nullptr);
        if (kHip52) {
            gate.open_soon();
        }
        HIP(hipMemcpyPeer(*to, 1, *from, 0, 4));
        CHECK_EQ(gate.is_open(), kHip52);
        gate.open();
        CHECK_EQ(on_device(1, [&] { return to->read()[0]; }), 5);
    });
}

CASE(copy_of_another_device_follows_its_null_stream) {
    on_two_gpus({}, [] {
        const auto cell = array_on(1, 1, 0);
        const auto gate = on_device(1, [] { return std::make_unique<Gate>(nullptr); });
        on_device(1, [&] { store_value<<<1, 1>>>(*cell, 5); });
        gate->open_soon();
        CHECK_EQ(cell->read()[0], 5);
        int current = -1;
        HIP(hipGetDevice(&current));
        CHECK_EQ(current, 0);
    });
}

CASE(free_waits_for_a_copy_by_the_other_device) {
    on_two_gpus({}, [] {
        auto from = array_on(1, 100, 5);
        const auto to = array_on(0, 100, 0);
        Stream stream(hipStreamNonBlocking);
        Gate gate(stream);
        gate.open_soon();
        HIP(hipMemcpyPeerAsync(*to, 0, *from, 1, to->bytes(), stream));
        from.reset();
        const auto in_its_place = array_on(1, 100, 6);
        HIP(hipStreamSynchronize(stream));
        CHECK_EQ(to->read()[99], 5);
    });
}

} // namespace copies::routes
