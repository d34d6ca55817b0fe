// The device math library against the C library. The bounds are those of the OpenCL
// specification, to which AMD's functions are written.
#include "elementwise.h"

// Operands of every magnitude, and more of them where the functions are most used.
template <class Body, class T> void check_math(double low, double high) {
    check_lanes<Body>(edge_operands<T>());
    check_lanes<Body>(operands_between<T>(low, high));
}

BODY(Trigonometry) {
    NEAR(4, std::sin(a));
    NEAR(4, std::cos(a));
    NEAR(5, std::tan(a));
}

CASE(trigonometry_f32, sample) { check_math<Trigonometry, float>(-1000, 1000); }
CASE(trigonometry_f64) { check_math<Trigonometry, double>(-1000, 1000); }

BODY(InverseTrigonometry) {
    NEAR(4, std::asin(a));
    NEAR(4, std::acos(a));
    NEAR(5, std::atan(a));
    NEAR(6, std::atan2(a, b));
}

CASE(inverse_trigonometry_f32) { check_math<InverseTrigonometry, float>(-1, 1); }
CASE(inverse_trigonometry_f64) { check_math<InverseTrigonometry, double>(-1, 1); }

BODY(Exponentials) {
    NEAR(3, std::exp(a));
    NEAR(3, std::exp2(a));
    NEAR(3, std::expm1(a));
    NEAR(3, std::log(a));
    NEAR(3, std::log2(a));
    NEAR(3, std::log10(a));
    NEAR(2, std::log1p(a));
}

CASE(exponentials_f32) { check_math<Exponentials, float>(-110, 110); }
CASE(exponentials_f64, sample) { check_math<Exponentials, double>(-760, 760); }

BODY(Hyperbolic) {
    NEAR(4, std::sinh(a));
    NEAR(4, std::cosh(a));
    NEAR(5, std::tanh(a));
    NEAR(4, std::asinh(a));
    NEAR(4, std::acosh(a));
    NEAR(5, std::atanh(a));
}

CASE(hyperbolic_f32) { check_math<Hyperbolic, float>(-2, 2); }
CASE(hyperbolic_f64) { check_math<Hyperbolic, double>(-2, 2); }

BODY(Powers) {
    NEAR(sizeof(T) == 4 ? 3 : 1, std::sqrt(a));
    NEAR(4, std::cbrt(a)); // the C library's own error is up to 4
    NEAR(4, std::hypot(a, b));
    NEAR(16, std::pow(a, b));
}

CASE(powers_f32) { check_math<Powers, float>(0, 20); }
CASE(powers_f64) { check_math<Powers, double>(0, 100); }

BODY(Remainders) {
    EXACT(std::fmod(a, b));
    EXACT(std::remainder(a, b) + 0);
    EXACT(std::fdim(a, b));
}

CASE(remainders_f32) { check_math<Remainders, float>(-1000, 1000); }
CASE(remainders_f64) { check_math<Remainders, double>(-1000, 1000); }

BODY(SpecialFunctions) {
    NEAR(16, std::erf(a));
    NEAR(16, std::erfc(a));
    NEAR(16, std::tgamma(std::fmin(std::fabs(a), T(30)) + T(0.25)));
    NEAR(16, std::lgamma(std::fmin(std::fabs(a), T(1e30)) + 3));
}

CASE(special_f32) { check_math<SpecialFunctions, float>(-4, 4); }
CASE(special_f64) { check_math<SpecialFunctions, double>(-4, 4); }

constexpr unsigned kFastFunctions = 6;

__global__ void fast_functions(const float* input, float* output) {
    const float x = input[threadIdx.x];
    float* results = output + threadIdx.x * kFastFunctions;
    results[0] = __sinf(x);
    results[1] = __cosf(x);
    results[2] = __expf(x);
    results[3] = __logf(x);
    results[4] = rsqrtf(x);
    results[5] = __fdividef(1, x);
}

CASE(fast_intrinsics) {
    const auto input = tabulate(200, [](unsigned i) { return 0.01f + i * 0.03f; });
    DeviceArray<float> output(input.size() * kFastFunctions);
    fast_functions<<<1, input.size()>>>(DeviceArray<float>(input), output);
    const std::vector<float> results = output.read();
    for (size_t i = 0; i < input.size(); ++i) {
        const double x = input[i];
        const double expected[] = {sin(x), cos(x), exp(x), log(x), 1 / sqrt(x), 1 / x};
        for (unsigned f = 0; f < kFastFunctions; ++f) {
            const double actual = results[i * kFastFunctions + f];
            if (!(fabs(actual - expected[f]) <= 1e-5 * fmax(1.0, fabs(expected[f])))) {
                fail(__FILE__, __LINE__, format("function %u of %g is %g, not %g", f, x, actual, expected[f]));
            }
        }
    }
}
