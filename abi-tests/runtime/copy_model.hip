// Copies and fills against a model of plain byte arrays. Whole buffers are compared, so every
// byte outside an operation's range is a guard.
#include <array>

#include "copies.h"

namespace copies::model {

class CopyModel {
  public:
    // Two buffers of each kind, so that a copy within a kind never overlaps.
    enum Kind { kDevice, kPinned, kPageable };
    struct Place {
        unsigned buffer;
        size_t offset;
    };
    // Slices of rows from a place on.
    struct Area {
        Place place;
        size_t pitch, rows;
        hipPos position;
    };
    // The calls for a shaped copy. The first three take one slice, and the last only device memory.
    enum Form { k2D, kParam2D, kUnaligned, k3D, kDriver3D, kBatch, kPeer };
    // How an operation gets to the GPU.
    enum Way { kSynchronous, kInStream, kCaptured };

    static constexpr unsigned kBuffers = 6;
    static Kind kind_of(Place place) { return Kind(place.buffer / 2); }

    // The second device buffer is on `second_device`, and so is one of the streams.
    CopyModel(size_t size, uint64_t seed, int second_device = 0) : size_(size), second_device_(second_device) {
        for (unsigned buffer = 0; buffer < kBuffers; ++buffer) {
            model_[buffer] = random_bytes(size, seed * kBuffers + buffer);
            switch (kind_of({buffer, 0})) {
            case kDevice:
                on_device(device_of({buffer, 0}), [&] {
                    HIP(hipMalloc(&real_[buffer], size));
                    HIP(hipMemcpy(real_[buffer], model_[buffer].data(), size, hipMemcpyHostToDevice));
                });
                continue;
            case kPinned: HIP(hipHostMalloc(&real_[buffer], size, hipHostMallocPortable)); break;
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

    // Picks the stream of later asynchronous operations.
    static constexpr unsigned kStreams = 3;
    void use_stream(unsigned number) {
        history_ += format("  on stream %u\n", chosen_ = number);
    }

    void copy(Place to, Place from, size_t size, bool async, bool state_direction) {
        const hipMemcpyKind kind = state_direction ? direction(is_on_device(from), is_on_device(to)) : hipMemcpyDefault;
        history_ += format("  copy %zu bytes from %s to %s, direction %d%s\n", size, name(from).c_str(),
                           name(to).c_str(), kind, async ? ", async" : "");
        submit(Way(async), to, [&](hipStream_t stream) {
            if (kind == hipMemcpyDeviceToDevice && second_device_) {
                return async ? hipMemcpyPeerAsync(real(to), device_of(to), real(from), device_of(from), size, stream)
                             : hipMemcpyPeer(real(to), device_of(to), real(from), device_of(from), size);
            }
            return async ? hipMemcpyAsync(real(to), real(from), size, kind, stream)
                         : hipMemcpy(real(to), real(from), size, kind);
        });
        std::memcpy(model(to), model(from), size);
    }

    void copy(const Area& to, const Area& from, hipExtent extent, Form form, Way way) {
        history_ += format("  copy %s from %s to %s, form %d, way %d\n", name(extent).c_str(), name(from).c_str(),
                           name(to).c_str(), form, way);
        const Volume copy = {surface(to), surface(from), extent};
        submit(way, to.place, [&](hipStream_t stream) {
            return send(copy, form, way != kSynchronous, stream, device_of(to.place), device_of(from.place));
        });
        copy.apply(model(to.place), model(from.place));
    }

    void fill(Place to, uint32_t value, unsigned width, size_t count, bool async) {
        history_ += format("  fill %zu x %u bytes at %s%s\n", count, width, name(to).c_str(), async ? ", async" : "");
        submit(Way(async), to, [&, start = real(to)](hipStream_t stream) {
            if (width == 4) {
                return async ? hipMemsetD32Async(start, value, count, stream) : hipMemsetD32(start, value, count);
            } else if (width == 2) {
                return async ? hipMemsetD16Async(start, value, count, stream) : hipMemsetD16(start, value, count);
            } else if (value & 0x100) {
                return async ? hipMemsetD8Async(start, value, count, stream) : hipMemsetD8(start, value, count);
            }
            return async ? hipMemsetAsync(start, value, count, stream) : hipMemset(start, value, count);
        });
        apply_fill({model(to), false, 0, 0}, {count * width, 1, 1}, value, width);
    }

    void fill(const Area& to, hipExtent extent, uint8_t value, Way way) {
        history_ += format("  fill %s at %s, way %d\n", name(extent).c_str(), name(to).c_str(), way);
        const hipPitchedPtr target = {surface(to).start(), to.pitch, extent.width, to.rows};
        submit(way, to.place, [&](hipStream_t stream) {
            if (extent.depth > 1) {
                return way ? hipMemset3DAsync(target, value, extent, stream) : hipMemset3D(target, value, extent);
            }
            return way ? hipMemset2DAsync(target.ptr, to.pitch, value, extent.width, extent.height, stream)
                       : hipMemset2D(target.ptr, to.pitch, value, extent.width, extent.height);
        });
        apply_fill(surface(to).over(model(to.place)), extent, value, 1);
    }

    // Ends the test if any buffer differs from its model.
    void verify() {
        HIP(hipStreamSynchronize(stream(last_)));
        seen_.resize(size_);
        for (unsigned buffer = 0; buffer < kBuffers; ++buffer) {
            const uint8_t* actual = real_[buffer];
            if (is_on_device({buffer, 0})) {
                HIP(hipMemcpy(seen_.data(), actual, size_, hipMemcpyDeviceToHost));
                actual = seen_.data();
            }
            if (std::memcmp(actual, model_[buffer].data(), size_) != 0) {
                const size_t at = std::mismatch(actual, actual + size_, model_[buffer].data()).first - actual;
                stop(__FILE__, __LINE__, name(Place{buffer, at}) + " differs from the model after:\n" + history_);
            }
        }
        history_.clear();
    }

  private:
    static hipError_t send(const Volume& copy, Form form, bool async, hipStream_t stream,
                           [[maybe_unused]] int to_device, [[maybe_unused]] int from_device) {
        const auto& [to, from, extent] = copy;
        const hip_Memcpy2D plane = copy.driver_plane();
        const hipMemcpy3DParms volume = copy.runtime_form();
        const HIP_MEMCPY3D driver_volume = copy.driver_volume();
        switch (form) {
        case k2D:
            return async ? hipMemcpy2DAsync(to.start(), to.pitch, from.start(), from.pitch, extent.width, extent.height,
                                            copy.kind(), stream)
                         : hipMemcpy2D(to.start(), to.pitch, from.start(), from.pitch, extent.width, extent.height,
                                       hipMemcpyDefault);
        case kParam2D: return async ? hipMemcpyParam2DAsync(&plane, stream) : hipMemcpyParam2D(&plane);
        case kUnaligned: return async ? hipMemcpyParam2DAsync(&plane, stream) : hipDrvMemcpy2DUnaligned(&plane);
        case kDriver3D: return async ? hipDrvMemcpy3DAsync(&driver_volume, stream) : hipDrvMemcpy3D(&driver_volume);
#if SINCE_HIP(7, 1)
        case kBatch: {
            hipMemcpy3DBatchOp operation = copy.batch_form();
            size_t failed;
            return hipMemcpy3DBatchAsync(1, &operation, &failed, 0, stream);
        }
        case kPeer: {
            hipMemcpy3DPeerParms between = copy.peer_form(to_device, from_device);
            return async ? hipMemcpy3DPeerAsync(&between, stream) : hipMemcpy3DPeer(&between);
        }
#endif
        default: return async ? hipMemcpy3DAsync(&volume, stream) : hipMemcpy3D(&volume);
        }
    }

    // Has `call` write to `to`, behind all earlier operations: an event orders each change of stream.
    template <class Call> void submit(Way way, Place to, Call call) {
        const unsigned next = way == kSynchronous ? kStreams : chosen_;
        if (next != last_) {
            order_streams(stream(last_), stream(next), last_ == 2 ? *far_event_ : event_);
            last_ = next;
        }
        if (way == kCaptured) {
            const Exec exec(capture(stream(next), [&] { HIP(call(stream(next))); }));
            exec.launch(stream(next));
            HIP(hipStreamSynchronize(stream(next)));
            return;
        }
        if (const hipError_t code = call(stream(next))) {
            stop(__FILE__, __LINE__, show_code(code) + " from the last of:\n" + history_);
        }
        // Pageable memory may be read when the next call is made, rather than in stream order.
        if (kind_of(to) == kPageable) {
            HIP(hipStreamSynchronize(stream(next)));
        }
    }

    hipStream_t stream(unsigned number) const {
        const hipStream_t all[kStreams + 1] = {blocking_, free_, *far_, nullptr};
        return all[number];
    }

    static bool is_on_device(Place place) { return kind_of(place) == kDevice; }
    int device_of(Place place) const { return place.buffer == 1 ? second_device_ : 0; }
    uint8_t* real(Place place) { return real_[place.buffer] + place.offset; }
    uint8_t* model(Place place) { return &model_[place.buffer][place.offset]; }
    Surface surface(const Area& area) {
        return {real(area.place), is_on_device(area.place), area.pitch, area.rows, area.position};
    }

    static std::string name(Place place) {
        const char* const kinds[] = {"device", "pinned", "pageable"};
        return format("%s%u+%zu", kinds[kind_of(place)], place.buffer % 2, place.offset);
    }
    static std::string name(hipExtent extent) { return format("%zu x %zu x %zu", extent.width, extent.height, extent.depth); }
    static std::string name(const Area& area) {
        const auto [x, y, z] = area.position;
        return name(area.place) + format(" (pitch %zu, %zu rows, at %zu %zu %zu)", area.pitch, area.rows, x, y, z);
    }

    size_t size_;
    int second_device_;
    Stream blocking_, free_{hipStreamNonBlocking};
    Event event_;
    std::unique_ptr<Stream> far_ = on_device(second_device_, [] { return std::make_unique<Stream>(); });
    std::unique_ptr<Event> far_event_ = on_device(second_device_, [] { return std::make_unique<Event>(); });
    unsigned chosen_ = 0, last_ = 0;
    uint8_t* real_[kBuffers] = {};
    Bytes model_[kBuffers], seen_;
    std::string history_;
};

// Seeded operations of every kind on a model.
class RandomOperations {
  public:
    RandomOperations(size_t size, uint64_t seed, int second_device = 0)
        : model_(size, seed, second_device), random_(seed), size_(size) {}

    // Takes `steps` steps, each by one of `kinds`.
    using Step = void (RandomOperations::*)();
    void run(unsigned steps, const std::vector<Step>& kinds) {
        for (unsigned step = 1; step <= steps; ++step) {
            if (random_.below(4) == 0) {
                model_.use_stream(random_.below(CopyModel::kStreams));
            }
            (this->*kinds[random_.below(kinds.size())])();
            if (step % 10 == 0) {
                model_.verify();
            }
        }
    }

    void linear_copy() {
        const auto [to, from] = two_buffers();
        const size_t size = length(size_);
        const CopyModel::Place target = place_in(to, size), source = place_in(from, size);
        const bool async = random_.below(2);
        model_.copy(target, source, size, async, random_.below(2));
    }

    void linear_fill() {
        const size_t size = length(size_), width = 1 << random_.below(3), value = random_.next();
        CopyModel::Place to = place_in(random_.below(4), size);
        to.offset -= to.offset % width;
        model_.fill(to, value, width, size / width, random_.below(2));
    }

    void shaped_copy() { copy_in(CopyModel::Way(random_.below(2))); }
    void shaped_fill() { fill_in(CopyModel::Way(random_.below(2))); }
    void captured_copy() { copy_in(CopyModel::kCaptured); }
    void captured_fill() { fill_in(CopyModel::kCaptured); }

  private:
    void copy_in(CopyModel::Way way) {
        const auto [to, from] = two_buffers();
        const auto form = CopyModel::Form(random_.below(CopyModel::kPeer + (to < 2 && from < 2)));
        const hipExtent extent = any_extent(form >= CopyModel::k3D);
        const CopyModel::Area target = area_in(to, extent), source = area_in(from, extent);
        model_.copy(target, source, extent, form, way);
    }

    void fill_in(CopyModel::Way way) {
        const hipExtent extent = any_extent(random_.below(2));
        CopyModel::Area target = area_in(random_.below(4), extent);
        // AMD's library gets the rest wrong, so that has a test of its own.
        if (target.pitch == extent.width) {
            target.rows = extent.height, target.position.y = 0;
        }
        model_.fill(target, extent, random_.next(), way);
    }

    std::pair<unsigned, unsigned> two_buffers() {
        // Without this bias, few copies would be between the device buffers.
        const unsigned among = random_.below(5) ? CopyModel::kBuffers : 2, to = random_.below(among);
        return {to, (to + 1 + random_.below(among - 1)) % among};
    }

    // From 1 to `most`, of every magnitude; half of them within two of a power of two.
    size_t length(size_t most) {
        const size_t power = size_t(1) << random_.below(64 - __builtin_clzll(most));
        const size_t near = std::max<size_t>(power + random_.below(5), 3) - 2;
        return std::min(most, random_.below(2) ? near : 1 + random_.below(2 * power));
    }

    size_t alignment() { return size_t(1) << random_.below(4) * 2; }

    CopyModel::Place place_in(unsigned buffer, size_t size) {
        const size_t offset = random_.below(8) ? random_.below(size_ - size + 1) : size_ - size;
        return {buffer, offset & -alignment()};
    }

    // It leaves room for gaps.
    hipExtent any_extent(bool has_slices) {
        const size_t least = std::max<size_t>(size_ >> 10, 1), most = size_ / 2;
        const size_t width = std::max(length(most), length(least)), unit = alignment();
        const size_t height = length(std::min<size_t>(most / width, 300));
        return {width < unit ? width : width & -unit, height, has_slices ? length(std::min<size_t>(most / width / height, 20)) : 1};
    }

    CopyModel::Area area_in(unsigned buffer, hipExtent extent) {
        for (;;) {
            const size_t unit = alignment(), gap = random_.below(3) ? length(size_ / 4) : 0;
            const size_t pitch = gap ? (extent.width + gap + unit - 1) & -unit : extent.width;
            const size_t rows = extent.height + random_.below(2) * random_.below(4);
            const hipPos at = {random_.below(pitch - extent.width + 1) & -unit, random_.below(rows - extent.height + 1),
                               random_.below(2)};
            // AMD's library wants room for whole slices, and so does CUDA.
            const size_t size = pitch * rows * (at.z + extent.depth);
            if (size <= size_) {
                return {place_in(buffer, size), pitch, rows, at};
            }
        }
    }

    CopyModel model_;
    Random random_;
    size_t size_;
};

using R = RandomOperations;
const std::vector<R::Step> kLinear = {&R::linear_copy, &R::linear_copy, &R::linear_copy, &R::linear_fill};
const std::vector<R::Step> kEverything = {&R::linear_copy, &R::linear_fill, &R::shaped_copy, &R::shaped_copy,
                                          &R::shaped_fill, &R::captured_copy, &R::captured_fill};

CASE(random_small, sample) { R(16 * KiB, 1).run(1000, kLinear); }
CASE(random_medium) { R(MiB, 2).run(500, kLinear); }
CASE(random_large) { R(8 * MiB, 3).run(200, kLinear); }

CASE(random_shaped_copies, sample) { R(256 * KiB, 4).run(500, {&R::shaped_copy}); }
CASE(random_shaped_fills) { R(64 * KiB, 5).run(300, {&R::shaped_fill}); }

static void run_everything(uint64_t seed, int second_device = 0) {
    seed += setting_or("TEST_COPY_SEED", 0);
    R(128 * KiB, seed, second_device).run(300, kEverything);
    R(6 * MiB, seed, second_device).run(80, kEverything);
}

CASE(random_everything) { run_everything(6); }

CASE(random_with_a_small_bar) {
    in_child_with({"ROSEHIP_SMALL_BAR=1"}, [] { run_everything(7); });
}

// Copy engines then store a signal's value instead of lowering it.
CASE(random_without_pcie_atomics) {
    in_child_with({"ROSEHIP_NO_ATOMICS=1"}, [] { R(MiB, 11).run(100, kLinear); });
}

CASE(random_without_copy_engines) {
    in_child_with({"HSA_ENABLE_SDMA=0"}, [] { run_everything(8); });
}

CASE(random_on_two_gpus) {
    on_two_gpus({}, [] { run_everything(9, 1); });
}

// A small BAR hides each GPU's memory from the other.
CASE(random_on_two_gpus_that_are_no_peers) {
    on_two_gpus({"ROSEHIP_SMALL_BAR=1"}, [] { run_everything(10, 1); });
}

// Enough rows to be staged in pieces, or pinned in place, and too narrow or too odd for an engine.
CASE(many_rows) {
    CopyModel model(12 * MiB, 11);
    for (const auto [width, pitch, height] : {std::array<size_t, 3>{1000, 1024, 3000}, {1001, 1003, 1500}, {300, 2048, 5000}, {3, 8, 20000}}) {
        const auto area = [pitch = pitch, height = height](unsigned buffer) {
            return CopyModel::Area{{buffer, buffer}, pitch, height / 2, {}};
        };
        const hipExtent extent = {width, height / 2, 2};
        model.copy(area(0), area(4), extent, CopyModel::k3D, CopyModel::kInStream);
        model.copy(area(5), area(0), extent, CopyModel::kDriver3D, CopyModel::kSynchronous);
        model.verify();
    }
}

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

} // namespace copies::model
