// Runs one function on the GPU and on the CPU over many operands, and compares each result.
//
//     BODY(Sums) { EXACT(a + b); NEAR(2, sin(c)); }
//     CASE(sums) { check_lanes<Sums>(edge_operands<float>()); }
#pragma once

#include <cmath>
#include <limits>
#include <set>

#include "gpu.h"

#define SHARED_CODE __host__ __device__

// Defines a function of the operands a, b and c, whose type is T.
#define BODY(name)                                                                                 \
    struct name {                                                                                  \
        template <class T, class Sink> SHARED_CODE static void run(T a, T b, T c, Sink& sink);     \
    };                                                                                             \
    template <class T, class Sink>                                                                 \
    SHARED_CODE void name::run([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c,   \
                               Sink& sink)

// The same bits on both sides; any NaN matches any other.
#define EXACT(...) sink.put(__VA_ARGS__, 0, #__VA_ARGS__)
// At most `ulps` representable values apart.
#define NEAR(ulps, ...) sink.put(__VA_ARGS__, ulps, #__VA_ARGS__)

constexpr unsigned kMostResults = 40;
constexpr unsigned kOperandCount = 333; // the last wavefront is partly filled

template <class T> struct Operands { T a, b, c; };

template <class T> constexpr bool kIsFloat = std::is_floating_point_v<T> || std::is_same_v<T, _Float16>;

template <class T> SHARED_CODE uint64_t to_bits(T value) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T> SHARED_CODE T from_bits(uint64_t bits) {
    T value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

struct StoringSink {
    uint64_t* next;
    template <class T> __device__ void put(T value, unsigned, const char*) { *next++ = to_bits(value); }
};

// Compares with what the GPU stored, and reports the first operands that fail each expression.
struct ComparingSink {
    const uint64_t* next = nullptr;
    const uint64_t* end = nullptr;
    std::string operands;
    std::set<const char*> reported;

    template <class T> static bool within(unsigned ulps, T x, T y) {
        if constexpr (kIsFloat<T>) {
            if (x != x || y != y) {
                return x != x && y != y;
            }
            if (ulps > 0) {
                const uint64_t sign = 1ull << (8 * sizeof(T) - 1);
                const auto rank = [&](uint64_t bits) { return bits & sign ? sign - (bits ^ sign) : sign + bits; };
                const uint64_t p = rank(to_bits(x)), q = rank(to_bits(y));
                return (p > q ? p - q : q - p) <= ulps;
            }
        }
        return to_bits(x) == to_bits(y);
    }

    template <class T> void put(T expected, unsigned ulps, const char* text) {
        REQUIRE(next != end);
        const T actual = from_bits<T>(*next++);
        if (!within(ulps, actual, expected) && reported.insert(text).second) {
            fail(__FILE__, __LINE__,
                 format("%zu-byte %s is %s, on the CPU %s, for %s", sizeof(T), text,
                        show(actual).c_str(), show(expected).c_str(), operands.c_str()));
        }
    }
};

template <class Body, class T>
__device__ void run_body(const Operands<T>* operands, uint64_t* results, unsigned index) {
    StoringSink sink{results + index * kMostResults};
    Body::run(operands[index].a, operands[index].b, operands[index].c, sink);
}

template <class Body, class T>
__global__ void per_lane(const Operands<T>* operands, uint64_t* results, unsigned count) {
    if (global_index() < count) {
        run_body<Body>(operands, results, global_index());
    }
}

// Operands that are the same in every lane make the compiler use the scalar unit.
template <class Body, class T>
__global__ void per_block(const Operands<T>* __restrict__ operands, uint64_t* __restrict__ results) {
    run_body<Body>(operands, results, blockIdx.x);
}

template <class Body, class T>
void compare_with_cpu(const std::vector<Operands<T>>& operands, const std::vector<uint64_t>& results,
                      const char* kernel) {
    ComparingSink sink;
    for (size_t i = 0; i < operands.size(); ++i) {
        const auto [a, b, c] = operands[i];
        sink.next = &results[i * kMostResults];
        sink.end = sink.next + kMostResults;
        sink.operands = "a = " + show(a) + ", b = " + show(b) + ", c = " + show(c) + " in " + kernel;
        Body::run(a, b, c, sink);
    }
}

constexpr uint64_t kNotWritten = 0x5a5a5a5a5a5a5a5a;

template <class Body, class T> void check_lanes(const std::vector<Operands<T>>& operands) {
    const unsigned count = operands.size();
    DeviceArray<Operands<T>> input(operands);
    DeviceArray<uint64_t> results(count * kMostResults, kNotWritten);
    per_lane<Body, T><<<(count + 127) / 128, 128>>>(input, results, count);
    compare_with_cpu<Body>(operands, results.read(), "per_lane");
}

template <class Body, class T> void check_lanes_and_blocks(const std::vector<Operands<T>>& operands) {
    check_lanes<Body>(operands);
    DeviceArray<Operands<T>> input(operands);
    DeviceArray<uint64_t> results(operands.size() * kMostResults, kNotWritten);
    per_block<Body, T><<<operands.size(), 1>>>(input, results);
    compare_with_cpu<Body>(operands, results.read(), "per_block");
}

template <class T> std::vector<T> edge_values() {
    const uint64_t sign = 1ull << (8 * sizeof(T) - 1);
    if constexpr (kIsFloat<T>) {
        const uint64_t infinity = to_bits(T(INFINITY));
        return {T(0), T(-0.0), T(1), T(-1), T(0.5), T(-2.5), T(INFINITY), T(-INFINITY), T(NAN),
                from_bits<T>(3), from_bits<T>(sign | (infinity & -infinity)), from_bits<T>(infinity - 1)};
    } else {
        return {T(0), T(1), T(2), T(-1), T(-2), T(sign), T(sign - 1), T(sign + 1), T(31), T(64)};
    }
}

// Every pair of edge values, then values from `draw`.
template <class T, class Draw> std::vector<Operands<T>> operands_from(Draw draw) {
    Random random(sizeof(T));
    const std::vector<T> edges = edge_values<T>();
    std::vector<Operands<T>> operands;
    for (T a : edges) {
        for (T b : edges) {
            operands.push_back({a, b, edges[random.below(edges.size())]});
        }
    }
    for (unsigned i = 0; i < kOperandCount; ++i) {
        operands.push_back({draw(random), draw(random), draw(random)});
    }
    return operands;
}

// Edge values, and values of every magnitude. Half of the floats are moderate, so that they interact.
template <class T> std::vector<Operands<T>> edge_operands() {
    return operands_from<T>([](Random& random) {
        const uint64_t bits = random.next();
        if constexpr (kIsFloat<T>) {
            const T any = from_bits<T>(bits);
            return random.below(2) && any == any ? any : T(float(random.between(-12, 12)) + 0x1p-30 * random.between(0, 1));
        } else {
            return T(int64_t(bits) >> (63 - random.below(8 * sizeof(T))));
        }
    });
}

// Edge values, and floats spread evenly over a range.
template <class T> std::vector<Operands<T>> operands_between(double low, double high) {
    return operands_from<T>([=](Random& random) { return T(random.between(low, high)); });
}
