// The library's two half-precision conversions, against the definition of binary16.
#include <cmath>

#include "common.h"

// The value of a positive half; the code of infinity gives 2^16, where rounding overflows.
static float half_value(unsigned code) {
    const unsigned exponent = code >> 10, fraction = code & 0x3ff;
    return exponent ? std::ldexp(1024.0f + fraction, int(exponent) - 25) : std::ldexp(float(fraction), -24);
}

constexpr unsigned kHalfInfinity = 0x7c00, kHalfSign = 0x8000;

CASE(every_half_to_float, sample) {
    const auto widen = exported<float(uint16_t)>("__gnu_h2f_ieee");
    for (unsigned code = 0; code < kHalfInfinity; ++code) {
        CHECK_EQ(widen(code), half_value(code));
        CHECK_EQ(widen(code | kHalfSign), -half_value(code));
    }
    CHECK(std::signbit(widen(kHalfSign)));
    CHECK_EQ(widen(kHalfInfinity), INFINITY);
    CHECK_EQ(widen(kHalfInfinity | kHalfSign), -INFINITY);
    CHECK(std::isnan(widen(kHalfInfinity + 1)) && std::isnan(widen(0xfe00)));
}

CASE(floats_round_to_nearest_even) {
    const auto narrow = exported<uint16_t(float)>("__gnu_f2h_ieee");
    for (unsigned code = 0; code < kHalfInfinity; ++code) {
        const float middle = (half_value(code) + half_value(code + 1)) / 2;
        CHECK_EQ(narrow(half_value(code)), code);
        CHECK_EQ(narrow(-half_value(code)), code | kHalfSign);
        CHECK_EQ(narrow(std::nextafter(middle, 0.0f)), code);
        CHECK_EQ(narrow(middle), code + code % 2);
        CHECK_EQ(narrow(std::nextafter(middle, INFINITY)), code + 1);
    }
    CHECK_EQ(narrow(1e-40f), 0);
    CHECK_EQ(narrow(1e30f), kHalfInfinity);
    CHECK_EQ(narrow(-INFINITY), kHalfInfinity | kHalfSign);
    CHECK((narrow(NAN) & ~kHalfSign) > kHalfInfinity);
}
