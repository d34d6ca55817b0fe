// Named test cases and checks. A program runs the cases that its arguments name.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

// Defines the test FILE.name. CMake finds these lines, and takes further arguments as labels.
// With the label since_6_4, say, it is no test on older releases, and #if may leave it out there.
#define CASE(...) HARNESS_DEFINE(__VA_ARGS__, )
// Defines a body that is no test of its own: a test runs it with run_child().
#define CHILD(name) HARNESS_DEFINE(name, )
#define HARNESS_DEFINE(name, ...)                                                                  \
    static void name##_case();                                                                     \
    static const harness::Registration name##_registration(__FILE__, #name, name##_case);          \
    static void name##_case()

// CHECK and CHECK_EQ fail the test and carry on; REQUIRE ends it.
#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : harness::fail(__FILE__, __LINE__, "not true: " #condition))
#define CHECK_EQ(actual, expected) harness::check_equal(actual, expected, #actual, __FILE__, __LINE__)
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : harness::stop(__FILE__, __LINE__, "not true: " #condition))

namespace harness {

struct Registration {
    Registration(const char* file, const char* name, void (*body)());
};

void fail(const char* file, int line, const std::string& message);
[[noreturn]] void stop(const char* file, int line, const std::string& message);
bool has_failed();

// Ends the test as one that cannot run here, which ctest does not count as a pass.
constexpr int kSkipped = 77;
[[noreturn]] void skip(const char* reason);

// The name of the case that is running.
const std::string& current_case();

// The number in an environment variable.
int setting_or(const char* name, int otherwise);

// Whether ROSEHIP_RUNTIME says that AMD's library is under test.
bool on_stock();

// Whether ROSEHIP_GPU says that the GPUs are software ones.
bool on_software_gpu();

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));

template <class T> std::string show(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string> && !std::is_null_pointer_v<T>) {
        return '"' + std::string(value) + '"';
    } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        return format("%p", (const void*)value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        return format(std::is_signed_v<T> ? "%lld (%#llx)" : "%llu (%#llx)", (long long)value,
                      (long long)value);
    } else {
        return format("%.17g (%a)", double(value), double(value));
    }
}

template <class T> struct Same { using Type = T; };

template <class T>
void check_equal(const T& actual, const typename Same<T>::Type& expected, const char* text,
                 const char* file, int line) {
    if (!(actual == expected)) {
        fail(file, line, std::string(text) + " is " + show(actual) + ", expected " + show(expected));
    }
}

// SplitMix64, so that a seed gives the same inputs with every standard library.
class Random {
  public:
    explicit Random(uint64_t seed) : state_(seed) {}
    uint64_t next();
    uint64_t below(uint64_t limit) { return next() % limit; }
    double between(double low, double high) { return low + (high - low) * 0x1p-53 * (next() >> 11); }

  private:
    uint64_t state_;
};

} // namespace harness
