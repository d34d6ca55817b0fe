// The formats of device printf.
#include <climits>
#include <cmath>

#include "output.h"

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wformat"
#pragma clang diagnostic ignored "-Wformat-security"

// Defines a kernel that prints this, and a function that gives what the C library makes of it.
#define PRINTS(name, ...)                                                                          \
    __global__ void name() { printf(__VA_ARGS__); }                                                \
    [[maybe_unused]] static std::string name##_on_host() { return format(__VA_ARGS__); }
#define PRINTED(name) printed_by([] { formats::name<<<1, 1>>>(); })
#define CHECK_AS_ON_HOST(name) CHECK_EQ(PRINTED(name), formats::name##_on_host())

namespace formats {

PRINTS(text, "no arguments, 100%% plain: a, b\n")
PRINTS(integers, "%d %i %u %o %x %X %c|%hhd %hu %ld %llu %zx %jd %td\n", -1, INT_MIN, UINT_MAX, 8, 255, 255, 'q',
       300, 70000, LONG_MIN, ULLONG_MAX, size_t(1) << 40, intmax_t(-5), ptrdiff_t(-6))
PRINTS(floats, "%f %F %e %E %g %G %a %A %lf|%f %F %g\n", 1.5f, 2.25, 1e100, -1e-100, 1e-5, 1e20, 1.0, 0.3, 7.0,
       INFINITY, NAN, -0.0)
PRINTS(flags, "[%5d][%-5d][%05d][%+d][% d][%#x][%#o][%.4d][%8.3f][%-+8.1e][%#.0f][%.f][%3c]\n", 1, 2, 3, 4, 5, 6, 7, 8,
       9.0, 10.0, 11.0, 12.0, 'c')
PRINTS(stars, "[%*d][%*d][%.*f][%*.*f][%.*f]\n", 6, 1, -6, 2, 2, 3.0, 9, 3, 4.0, -1, 5.0)
PRINTS(pointers, "%p %p %12p\n", reinterpret_cast<void*>(0x1234), static_cast<void*>(nullptr), reinterpret_cast<void*>(1))
PRINTS(strings, "%s|%s|%s|%s|%d\n", "", "seven!!", "eight!!!", "100%d", 5)
PRINTS(cut_strings, "[%.3s][%20s][%-*.*s] %d\n", "longer than one word", "short", 12, 2, "abc", 7)
PRINTS(backslashes, "C:\\new\\table \"%d\"", 1)

__global__ void count_so_far(int* count) { printf("a%nb%d\n", count, 3); }
__global__ void too_few() { printf("%d and %d and %s", 1); }
__global__ void too_many() { printf("%d\n", 1, 2, 3); }
__global__ void unfinished() { printf("%d %-", 1, 2); }
__global__ void unknown() { printf("%***d %y %d %d\n", 1, 2, 3, 4, 5, 6); }
__global__ void too_wide() { printf("a%2000000000db", 1), printf("c%.*fd", INT_MAX, 1.0), printf("e%*df", INT_MIN, 1); }
__global__ void print_string(const char* string) { printf("<%s>%d", string, 4); }
__global__ void print_with(const char* pattern) { printf(pattern, 1, 2.5); }
__global__ void count_printed(const char* string, unsigned* count) { atomicAdd(count, printf("%s;", string) >= 0); }
__global__ void keep_result(int* result) { *result = printf("%5d\n", 1); }

extern "C" __device__ unsigned long long print_begin() asm("__ockl_fprintf_stderr_begin");
extern "C" __device__ unsigned long long print_append(unsigned long long, const char*, unsigned long long, unsigned)
    asm("__ockl_fprintf_append_string_n");

// As HIP's headers do it: device code has no fprintf.
__global__ void complain() { print_append(print_append(print_begin(), "oh %s\n", 7, 0), "dear", 5, 1); }

static std::vector<char> terminated(const std::string& text) { return {text.c_str(), text.c_str() + text.size() + 1}; }

} // namespace formats

#pragma clang diagnostic pop

CASE(conversions, sample, abi) {
    CHECK_AS_ON_HOST(text);
    CHECK_AS_ON_HOST(integers);
    CHECK_AS_ON_HOST(floats);
    CHECK_AS_ON_HOST(pointers);
    CHECK_AS_ON_HOST(strings);
}

CASE(flags_widths_and_precisions) {
    CHECK_AS_ON_HOST(flags);
    CHECK_AS_ON_HOST(stars);
}

CASE(strings_with_width_and_precision) { CHECK_AS_ON_HOST(cut_strings); }

CASE(backslashes_and_no_newline) { CHECK_AS_ON_HOST(backslashes); }

CASE(long_string) {
    std::string text;
    for (unsigned i = 0; text.size() < 5000; ++i) {
        text += format("%u,", i);
    }
    const DeviceArray<char> string(formats::terminated(text));
    CHECK_EQ(printed_by([&] { formats::print_string<<<1, 1>>>(string); }), "<" + text + ">4");
}

CASE(format_made_at_run_time, abi) {
    const DeviceArray<char> pattern(formats::terminated("%03d then %.2f\n"));
    CHECK_EQ(printed_by([&] { formats::print_with<<<1, 1>>>(pattern); }), "001 then 2.50\n");
}

// Buffered, the kernel only knows that there was room.
CASE(result) {
    DeviceArray<int> result(1, -7);
    CHECK_EQ(printed_by([&] { formats::keep_result<<<1, 1>>>(result); }), "    1\n");
    CHECK_EQ(result.read()[0], kBuffered ? 0 : 6);
}

CASE(more_than_a_buffer_holds) {
    const DeviceArray<char> string(formats::terminated(std::string(4200, 'x')));
    const DeviceArray<unsigned> count(1);
    const std::string output = printed_by([&] { formats::count_printed<<<4, 256>>>(string, count); });
    const unsigned printed = count.read()[0];
    CHECK(kBuffered ? printed > 900 && printed < 1024 : printed == 1024);
    CHECK_EQ(output.size(), printed * 4201);
    CHECK_EQ(printed_by([] { print_number<<<1, 1>>>(1); }), "1\n");
}

CASE(standard_error) { CHECK_EQ(printed_by([] { formats::complain<<<1, 1>>>(); }, stderr), "oh dear\n"); }

CASE(count_is_not_stored) {
    const Pinned<int> count;
    CHECK_EQ(printed_by([&] { formats::count_so_far<<<1, 1>>>(count); }), "ab3\n");
    CHECK_EQ(count.load(), 0);
}

CASE(arguments_do_not_match) {
    CHECK_EQ(PRINTED(too_few), "1 and ");
    CHECK_EQ(PRINTED(too_many), "1\n");
    CHECK_EQ(PRINTED(unfinished), "1 ");
}

CASE(unknown_conversions_stay_text) { CHECK_EQ(PRINTED(unknown), "%***d %y %d 6\n"); }

CASE(huge_fields_end_the_output) {
    if (on_stock()) {
        skip("AMD's library writes gigabytes");
    }
    CHECK_EQ(PRINTED(too_wide), "ace");
}
