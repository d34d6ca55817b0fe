// Floating-point operations whose results IEEE 754 fixes, and conversions.
#include "elementwise.h"

BODY(FloatArithmetic) {
    EXACT(T(a + b));
    EXACT(T(a - b));
    EXACT(T(a * b));
    EXACT(T(-a * T(4)));
    EXACT(T(T(a * b) + c));
    EXACT(T(a + T(0.3f)));
    // The GPU divides halves through an approximate single-precision reciprocal.
    NEAR(sizeof(T) == 2, T(a / b));
    EXACT(a < b ? b : c);
    EXACT((a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * !(a > c) + 32 * !(b >= c));
}

CASE(arithmetic_f16) { check_lanes<FloatArithmetic>(edge_operands<_Float16>()); }
CASE(arithmetic_f32, sample) { check_lanes_and_blocks<FloatArithmetic>(edge_operands<float>()); }
CASE(arithmetic_f64) { check_lanes_and_blocks<FloatArithmetic>(edge_operands<double>()); }

BODY(Rounding) {
    EXACT(std::fma(a, b, c));
    EXACT(std::fma(-a, std::fabs(b), -c));
    EXACT(std::fma(a, b, -(a * b)));
    EXACT(std::floor(a));
    EXACT(std::ceil(a));
    EXACT(std::trunc(a));
    EXACT(std::rint(a));
    // HIP 5's compiler rounds by adding 0 or ±1 to the truncated value, which loses the sign of -0.
    EXACT(std::round(a) + T(kAbi == 5 ? 0.0 : -0.0));
    EXACT(std::copysign(a, b));
    // Adding zero hides which of two zeros was chosen.
    EXACT(std::fmin(a, b) + 0);
    EXACT(std::fmax(std::fmax(a, b), c) + 0);
    EXACT(std::fmin(std::fmax(a, T(0)), T(1)) + 0);
}

CASE(rounding_f32) { check_lanes<Rounding>(edge_operands<float>()); }
CASE(rounding_f64) { check_lanes<Rounding>(edge_operands<double>()); }

BODY(Anatomy) {
    int exponent = 0;
    EXACT(std::frexp(a, &exponent));
    EXACT(__builtin_isfinite(a) ? exponent : 0);
    EXACT(std::ldexp(a, int(to_bits(b) % 600) - 300));
    EXACT(std::logb(a));
    EXACT(bool(__builtin_isnan(a)));
    EXACT(bool(__builtin_isinf(a)));
    EXACT(bool(__builtin_isnormal(a)));
    EXACT(bool(__builtin_isunordered(a, b)));
    EXACT(bool(__builtin_signbit(a)));
}

CASE(exponents_and_classes) {
    check_lanes<Anatomy>(edge_operands<float>());
    check_lanes<Anatomy>(edge_operands<double>());
}

// C++ defines the conversion only for values that fit.
template <class Integer, class Float> SHARED_CODE Integer truncate_if_it_fits(Float value) {
    using Limits = std::numeric_limits<Integer>;
    const bool fits = double(value) >= double(Limits::min()) && double(value) < double(Limits::max());
    return fits ? Integer(value) : 0;
}

BODY(FloatToInteger) {
    EXACT(truncate_if_it_fits<int8_t>(a));
    EXACT(truncate_if_it_fits<uint8_t>(a));
    EXACT(truncate_if_it_fits<int16_t>(a));
    EXACT(truncate_if_it_fits<uint16_t>(a));
    EXACT(truncate_if_it_fits<int32_t>(a));
    EXACT(truncate_if_it_fits<uint32_t>(a));
    EXACT(truncate_if_it_fits<int64_t>(a));
    EXACT(truncate_if_it_fits<uint64_t>(a));
}

CASE(to_integers) {
    check_lanes<FloatToInteger>(edge_operands<_Float16>());
    for (double limit : {300.0, 5e9, 2e19}) {
        check_lanes<FloatToInteger>(operands_between<float>(-limit, limit));
        check_lanes<FloatToInteger>(operands_between<double>(-limit, limit));
    }
}

BODY(IntegerToFloat) {
    EXACT(float(a));
    EXACT(float(int64_t(a)));
    EXACT(float(uint32_t(a)));
    EXACT(float(int32_t(a)));
    EXACT(float(int16_t(a)));
    EXACT(float(uint8_t(a)));
    EXACT(float(uint8_t(a >> 8)));
    EXACT(float(uint8_t(a >> 16)));
    EXACT(float(uint8_t(a >> 24)));
    EXACT(double(a));
    EXACT(double(int64_t(a)));
    EXACT(double(uint32_t(a)));
    EXACT(double(int32_t(a)));
    EXACT(_Float16(int16_t(a)));
    EXACT(_Float16(uint16_t(a)));
}

CASE(from_integers) { check_lanes<IntegerToFloat>(edge_operands<uint64_t>()); }

BODY(BetweenFloats) {
    EXACT(_Float16(float(a)));
    EXACT(float(a));
    EXACT(double(a));
    EXACT(float(b) * float(c));
}

CASE(between_widths) {
    check_lanes<BetweenFloats>(edge_operands<_Float16>());
    check_lanes<BetweenFloats>(edge_operands<float>());
    check_lanes<BetweenFloats>(operands_between<float>(-1e-4, 1e-4));
    check_lanes<BetweenFloats>(edge_operands<double>());
}

BODY(PackedFloats) {
    using Pair = T __attribute__((ext_vector_type(2)));
    const Pair x = {a, b}, y = {c, a};
    const Pair sum = x + y, product = x * y.yx, difference = x.yy - y;
    EXACT(T(sum.x));
    EXACT(T(sum.y));
    EXACT(T(product.x));
    EXACT(T(product.y));
    EXACT(T(difference.x));
    EXACT(T(difference.y));
    EXACT(std::fma(float(a), float(b), float(c)));
}

CASE(packed_f16) { check_lanes<PackedFloats>(edge_operands<_Float16>()); }
CASE(packed_f32) { check_lanes<PackedFloats>(edge_operands<float>()); }
