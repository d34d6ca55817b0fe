// Copies and fills against a model of plain byte arrays. Whole buffers are compared, so every
// byte outside an operation's range is a guard.
#include "common.h"

class CopyModel {
  public:
    // Two buffers of each kind, so that a copy within a kind never overlaps.
    enum Kind { kDevice, kPinned, kPageable };
    struct Place {
        unsigned buffer;
        size_t offset;
    };
    static constexpr unsigned kBuffers = 6;
    static Kind kind_of(Place place) { return Kind(place.buffer / 2); }

    CopyModel(size_t size, uint64_t seed) : size_(size) {
        Random random(seed);
        for (unsigned buffer = 0; buffer < kBuffers; ++buffer) {
            model_[buffer].resize(size + 8);
            for (size_t at = 0; at < size; at += 8) {
                const uint64_t word = random.next();
                std::memcpy(&model_[buffer][at], &word, 8);
            }
            switch (kind_of({buffer, 0})) {
            case kDevice:
                HIP(hipMalloc(&real_[buffer], size));
                HIP(hipMemcpy(real_[buffer], model_[buffer].data(), size, hipMemcpyHostToDevice));
                continue;
            case kPinned: HIP(hipHostMalloc(&real_[buffer], size)); break;
            case kPageable: real_[buffer] = new uint8_t[size]; break;
            }
            std::memcpy(real_[buffer], model_[buffer].data(), size);
        }
    }

    ~CopyModel() {
        for (unsigned twin = 0; twin < 2; ++twin) {
            HIP(hipFree(real_[2 * kDevice + twin]));
            HIP(hipHostFree(real_[2 * kPinned + twin]));
            delete[] real_[2 * kPageable + twin];
        }
    }

    // The stream is a blocking one, so synchronous and asynchronous calls keep their order.
    void copy(Place to, Place from, size_t size, bool async, bool state_direction) {
        const hipMemcpyKind directions[2][2] = {{hipMemcpyHostToHost, hipMemcpyHostToDevice},
                                                {hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice}};
        const hipMemcpyKind direction =
            state_direction ? directions[kind_of(from) == kDevice][kind_of(to) == kDevice] : hipMemcpyDefault;
        history_ += format("  copy %zu bytes from %s to %s, direction %d%s\n", size, name(from).c_str(),
                           name(to).c_str(), direction, async ? ", async" : "");
        HIP(async ? hipMemcpyAsync(real(to), real(from), size, direction, stream_)
                  : hipMemcpy(real(to), real(from), size, direction));
        std::memcpy(model(to), model(from), size);
        // Pageable memory may be read when the call is made, rather than in stream order.
        if (async && kind_of(to) == kPageable) {
            HIP(hipStreamSynchronize(stream_));
        }
    }

    void fill(Place to, uint32_t value, unsigned width, size_t count, bool async) {
        history_ += format("  fill %zu x %u bytes at %s%s\n", count, width, name(to).c_str(), async ? ", async" : "");
        void* start = real(to);
        if (width == 4) {
            HIP(async ? hipMemsetD32Async(start, value, count, stream_) : hipMemsetD32(start, value, count));
        } else if (width == 2) {
            HIP(async ? hipMemsetD16Async(start, value, count, stream_) : hipMemsetD16(start, value, count));
        } else if (value & 0x100) {
            HIP(async ? hipMemsetD8Async(start, value, count, stream_) : hipMemsetD8(start, value, count));
        } else {
            HIP(async ? hipMemsetAsync(start, value, count, stream_) : hipMemset(start, value, count));
        }
        uint8_t* bytes = model(to);
        for (size_t i = 0; i < count * width; ++i) {
            bytes[i] = value >> 8 * (i & (width - 1));
        }
    }

    // Ends the test if any buffer differs from its model.
    void verify() {
        HIP(hipDeviceSynchronize());
        seen_.resize(size_);
        for (unsigned buffer = 0; buffer < kBuffers; ++buffer) {
            const uint8_t* actual = real_[buffer];
            if (kind_of({buffer, 0}) == kDevice) {
                HIP(hipMemcpy(seen_.data(), actual, size_, hipMemcpyDeviceToHost));
                actual = seen_.data();
            }
            if (std::memcmp(actual, model_[buffer].data(), size_) != 0) {
                const size_t at = std::mismatch(actual, actual + size_, model_[buffer].data()).first - actual;
                stop(__FILE__, __LINE__, name({buffer, at}) + " differs from the model after:\n" + history_);
            }
        }
        history_.clear();
    }

  private:
    static std::string name(Place place) {
        const char* const kinds[] = {"device", "pinned", "pageable"};
        return format("%s%u+%zu", kinds[kind_of(place)], place.buffer % 2, place.offset);
    }
    uint8_t* real(Place place) { return real_[place.buffer] + place.offset; }
    uint8_t* model(Place place) { return &model_[place.buffer][place.offset]; }

    size_t size_;
    Stream stream_;
    uint8_t* real_[kBuffers] = {};
    std::vector<uint8_t> model_[kBuffers], seen_;
    std::string history_;
};

static void run_random_operations(size_t buffer_size, unsigned steps, uint64_t seed) {
    CopyModel model(buffer_size, seed);
    Random random(seed);
    for (unsigned step = 1; step <= steps; ++step) {
        // Sizes of every magnitude, half of them within two bytes of a power of two.
        const size_t power = size_t(4) << random.below(61 - __builtin_clzll(buffer_size));
        const size_t size = random.below(2) ? power - 2 + random.below(5) : 1 + random.below(2 * power - 1);
        const auto place_in = [&](unsigned buffer) {
            const size_t offset = random.below(8) ? random.below(buffer_size - size + 1) : buffer_size - size;
            return CopyModel::Place{buffer, offset & -(size_t(1) << random.below(3) * 4)};
        };
        const bool async = random.below(2);
        if (random.below(4) == 0) {
            const unsigned width = 1 << random.below(3);
            CopyModel::Place to = place_in(random.below(4));
            to.offset -= to.offset % width;
            model.fill(to, random.next(), width, size / width, async);
        } else {
            const unsigned to = random.below(CopyModel::kBuffers);
            const unsigned from = (to + 1 + random.below(CopyModel::kBuffers - 1)) % CopyModel::kBuffers;
            const CopyModel::Place target = place_in(to), source = place_in(from);
            model.copy(target, source, size, async, random.below(2));
        }
        if (step % 10 == 0) {
            model.verify();
        }
    }
}

CASE(random_small, sample) { run_random_operations(16 * KiB, 1000, 1); }
CASE(random_medium) { run_random_operations(MiB, 500, 2); }
CASE(random_large) { run_random_operations(8 * MiB, 200, 3); }

// Copies between every two kinds of memory, at offsets of every alignment.
static void copy_every_way(CopyModel& model, size_t size, size_t to_offset, size_t from_offset) {
    for (unsigned way = 0; way < 9; ++way) {
        model.copy({way / 3 * 2, to_offset}, {way % 3 * 2 + 1, from_offset + way * 16}, size, (way + size) % 2, true);
        if (way % 3 == 2 || size < MiB) {
            model.verify();
        }
    }
}

CASE(every_small_alignment) {
    CopyModel model(512, 4);
    for (size_t offset = 0; offset < 17; ++offset) {
        for (size_t size : {1, 3, 4, 15, 16, 17, 67}) {
            copy_every_way(model, size, offset, offset * 5 % 17);
            model.fill({0, offset}, 0x80 + size, 1, size, false);
            model.fill({1, offset * 2}, 0xabcd + size, 2, size, true);
            model.fill({2, offset * 4}, 0x12345678 + size, 4, size, true);
            model.verify();
        }
    }
}

// Runtimes switch between kernels, copy engines and staging buffers at powers of two.
CASE(around_thresholds) {
    for (size_t threshold : {4 * KiB, 16 * KiB, 64 * KiB, MiB, 4 * MiB}) {
        CopyModel model(threshold + KiB, threshold);
        copy_every_way(model, threshold - 1, 1, 2);
        copy_every_way(model, threshold, 256, 0);
        copy_every_way(model, threshold + 1, 64, 7);
    }
}

CASE(tens_of_mebibytes) {
    constexpr size_t kSize = 33 * MiB + 5;
    CopyModel model(kSize + KiB, 5);
    model.copy({0, 3}, {4, 1}, kSize, false, true);
    model.copy({1, 64}, {0, 0}, kSize, true, true);
    model.copy({2, 9}, {1, 2}, kSize, true, true);
    model.copy({5, 7}, {1, 16}, kSize, false, true);
    model.verify();
    model.copy({0, 0}, {3, 0}, kSize, true, false);
    model.fill({1, 1}, 0x42, 1, kSize, true);
    model.verify();
}
