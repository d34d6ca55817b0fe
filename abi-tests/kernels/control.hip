// Divergent control flow, private memory and calls.
#include "elementwise.h"

#define NOT_INLINED __attribute__((noinline))

template <class Body> void check_words() { check_lanes_and_blocks<Body>(edge_operands<uint32_t>()); }

BODY(NestedBranches) {
    if (a & 1) {
        EXACT(a + b);
        if (b > c) {
            EXACT(b / (c | 1));
        } else if (c & 4) {
            return;
        }
    } else if (a % 3 == 0 || (b & 2 && c < 1000)) {
        EXACT(a ^ c);
        EXACT(b * 3);
    }
    EXACT(c - a);
}

CASE(nested_branches) { check_words<NestedBranches>(); }

BODY(Collatz) {
    uint64_t value = a % 1000 + 1, peak = 0;
    unsigned steps = 0;
    for (; value != 1; ++steps) {
        value = value % 2 ? 3 * value + 1 : value / 2;
        peak = value > peak ? value : peak;
    }
    EXACT(steps);
    EXACT(peak);
}

CASE(divergent_loop, sample) { check_words<Collatz>(); }

BODY(LoopExits) {
    uint32_t sum = 0;
    for (uint32_t i = 0; i < a % 9; ++i) {
        if ((b >> i) & 1) {
            continue;
        }
        for (uint32_t j = i; j < 7; ++j) {
            sum = sum * 31 + (i ^ j) + c;
            if (sum % 5 == 0) {
                break;
            }
            if (sum % 37 == 0) {
                goto done;
            }
        }
    }
    sum = ~sum;
done:
    EXACT(sum);
}

CASE(loop_exits) { check_words<LoopExits>(); }

BODY(Interpreter) {
    uint32_t value = b;
    for (uint32_t program = a; program != 0; program /= 11) {
        switch (program % 11) {
        case 0: value += c; break;
        case 1: value *= 77; [[fallthrough]];
        case 2: value ^= value >> 7; break;
        case 3: value /= c | 1; break;
        case 5: value = ~value; continue;
        case 6:
        case 7: value -= program; break;
        case 9: program /= 2; break;
        default: value <<= 1;
        }
        ++value;
    }
    EXACT(value);
}

CASE(switch_interpreter) { check_words<Interpreter>(); }

BODY(Mandelbrot) {
    T x = 0, y = 0;
    int steps = 0;
    while (steps < 40 && x * x + y * y <= 4) {
        const T next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
        ++steps;
    }
    EXACT(steps);
    EXACT(x);
}

CASE(mandelbrot) {
    check_lanes<Mandelbrot>(operands_between<float>(-1.5, 1));
    check_lanes<Mandelbrot>(operands_between<double>(-1.5, 1));
}

// Small arrays are indexed in registers, large ones in scratch memory.
template <class Element, unsigned kSize> SHARED_CODE Element churn(uint32_t a, uint32_t b, uint32_t c) {
    Element table[kSize];
    for (unsigned i = 0; i < kSize; ++i) {
        table[i] = Element(a * i + b);
    }
    for (unsigned i = 0; i < 6; ++i) {
        table[(a >> i) % kSize] += table[(b >> i) % kSize];
    }
    return table[c % kSize] + table[a % kSize];
}

BODY(SmallArrays) {
    EXACT(churn<uint32_t, 4>(a, b, c));
    EXACT(churn<uint32_t, 16>(a, b, c));
    EXACT(churn<double, 8>(a, b, c));
}

CASE(small_private_arrays) { check_words<SmallArrays>(); }

BODY(ScratchArrays) {
    EXACT(churn<uint8_t, 131>(a, b, c));
    EXACT(churn<uint16_t, 77>(a, b, c));
    EXACT(churn<uint32_t, 90>(a, b, c));
    EXACT(churn<uint64_t, 50>(a, b, c));
}

CASE(scratch_arrays, sample) { check_lanes<ScratchArrays>(edge_operands<uint32_t>()); }

BODY(LargeScratch) { EXACT(churn<uint32_t, 1100>(a, b, c)); }

// The queue's scratch memory has to grow between the launches.
CASE(growing_scratch) {
    check_lanes<ScratchArrays>(edge_operands<uint32_t>());
    check_lanes<LargeScratch>(edge_operands<uint32_t>());
    check_lanes<ScratchArrays>(edge_operands<uint32_t>());
}

BODY(ManyLiveValues) {
    constexpr unsigned kLive = 160; // more than a 1024-thread block has registers for
    uint32_t live[kLive];
#pragma unroll
    for (unsigned i = 0; i < kLive; ++i) {
        live[i] = a * (i + 1) + b;
    }
    for (unsigned round = 0; round <= c % 3; ++round) {
#pragma unroll
        for (unsigned i = 0; i < kLive; ++i) {
            live[i] += live[(i + 53) % kLive] >> 3;
        }
    }
    uint32_t digest = 0;
#pragma unroll
    for (unsigned i = 0; i < kLive; ++i) {
        digest = digest * 33 ^ live[i];
    }
    EXACT(digest);
}

CASE(register_spills) { check_lanes<ManyLiveValues>(edge_operands<uint32_t>()); }

struct Summary {
    uint64_t product;
    double mean;
    uint32_t history[20];
};

NOT_INLINED SHARED_CODE void accumulate(uint32_t* total, uint32_t amount) { *total = *total * 5 + amount; }

NOT_INLINED SHARED_CODE Summary summarise(uint32_t a, uint16_t b, double c) {
    Summary summary = {uint64_t(a) * b, (a + c) / 2, {}};
    for (unsigned i = 0; i < b % 20u; ++i) {
        accumulate(&summary.history[(a + i) % 20], i);
    }
    return summary;
}

NOT_INLINED SHARED_CODE uint32_t digest_of(Summary summary) {
    uint32_t digest = 0;
    for (uint32_t entry : summary.history) {
        accumulate(&digest, entry);
    }
    return digest;
}

BODY(Calls) {
    const Summary summary = summarise(a, b, c);
    EXACT(summary.product);
    EXACT(summary.mean);
    EXACT(c & 1 ? digest_of(summary) : 0);
}

CASE(calls) { check_lanes<Calls>(edge_operands<uint32_t>()); }

NOT_INLINED SHARED_CODE uint32_t add_words(uint32_t x, uint32_t y) { return x + y; }
NOT_INLINED SHARED_CODE uint32_t multiply_words(uint32_t x, uint32_t y) { return x * y; }
NOT_INLINED SHARED_CODE uint32_t common_divisor(uint32_t x, uint32_t y) {
    while (y != 0) {
        const uint32_t rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

BODY(FunctionPointers) {
    uint32_t (*volatile table[])(uint32_t, uint32_t) = {add_words, multiply_words, common_divisor};
    EXACT(table[c % 3](a, b));
}

CASE(function_pointers, sample) { check_words<FunctionPointers>(); }

struct Shape {
    uint32_t size;
    SHARED_CODE explicit Shape(uint32_t size) : size(size) {}
    SHARED_CODE virtual uint32_t area() const { return size * size; }
};

struct Triangle : Shape {
    SHARED_CODE explicit Triangle(uint32_t size) : Shape(size) {}
    SHARED_CODE uint32_t area() const override { return size * (size + 1) / 2; }
};

BODY(VirtualCalls) {
    const Shape square(a);
    const Triangle triangle(b);
    const Shape* volatile chosen = c & 1 ? &square : &triangle;
    EXACT(chosen->area());
}

CASE(virtual_calls) { check_lanes<VirtualCalls>(edge_operands<uint32_t>()); }

NOT_INLINED SHARED_CODE uint32_t walk_tree(uint32_t depth, uint32_t seed) {
    return depth < 2 ? seed : walk_tree(depth - 1, seed + 1) * 3 ^ walk_tree(depth - 2, seed * 7) >> 1;
}

// Shallow, since HIP's default stack is 1 KiB.
BODY(Recursion) { EXACT(walk_tree(a % 7, b)); }

CASE(recursion) { check_lanes<Recursion>(edge_operands<uint32_t>()); }
