// Times each problem as a kernel and as plain loops, checks that they agree, and prints
// "name <tab> kernel's seconds <tab> loops' seconds <tab> kernel's seconds of CPU time". The last line
// is "idle <tab> share of a core".
#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <random>
#include <thread>

#include "../../examples/support.hpp"
#include "kernels.hpp"
#include "selection.hpp"
#include "timing.hpp"

namespace {

using kernels::block;
using kernels::tile;

// Enough workgroups to fill a card, for the kernels that stride over their input.
constexpr int striding_grid = 1024;

// Whole numbers below `limit`, so that sums are exact in any order.
template <typename T>
std::vector<T> random_values(size_t count, unsigned limit) {
    static std::mt19937 generator;
    std::vector<T> values(count);
    for (T& value : values) value = generator() % limit;
    return values;
}

template <typename T, typename Launch, typename Loops>
void compare(const char* name, const DeviceArray<T>& got, const std::vector<T>& expected, Launch launch, Loops loops) {
    const Seconds kernel_seconds = best_seconds([&] {
        launch();
        HIP_CHECK(hipDeviceSynchronize());
    });
    const Seconds loop_seconds = best_seconds(loops);
    const double largest = *std::max_element(expected.begin(), expected.end());
    const auto close = [&](double a, double b) { return std::abs(a - b) <= largest * 1e-5; };
    if (!std::equal(expected.begin(), expected.end(), got.to_host().begin(), close)) {
        std::fprintf(stderr, "%s: the kernel and the loops disagree\n", name);
        std::exit(EXIT_FAILURE);
    }
    std::printf("%s\t%.6f\t%.6f\t%.6f\n", name, kernel_seconds.wall, loop_seconds.wall, kernel_seconds.cpu);
}

void saxpy(const char* name) {
    constexpr int n = 1 << 24;
    auto x = random_values<float>(n, 100), y = random_values<float>(n, 100);
    const DeviceArray<float> device_x(x), device_y(y);
    compare(
        name, device_y, y, [&] { kernels::saxpy<<<n / block, block>>>(n, 3, device_x.data(), device_y.data()); },
        [&] { loops::saxpy(n, 3, x.data(), y.data()); });
}

void sgemm(const char* name) {
    constexpr int n = 512;
    auto a = random_values<float>(n * n, 10), b = random_values<float>(n * n, 10), c = std::vector<float>(n * n);
    const DeviceArray<float> device_a(a), device_b(b), device_c(c);
    const dim3 grid(n / tile, n / tile), threads(tile, tile);
    compare(
        name, device_c, c,
        [&] { kernels::sgemm<<<grid, threads>>>(n, device_a.data(), device_b.data(), device_c.data()); },
        [&] { loops::sgemm(n, a.data(), b.data(), c.data()); });
}

void reduction(const char* name) {
    constexpr int n = 1 << 24;
    auto values = random_values<float>(n, 2), total = std::vector<float>(1);
    const DeviceArray<float> device_values(values), device_total(total);
    compare(
        name, device_total, total,
        [&] {
            HIP_CHECK(hipMemsetAsync(device_total.data(), 0, device_total.bytes()));
            kernels::sum<<<striding_grid, block>>>(n, device_values.data(), device_total.data());
        },
        [&] { total[0] = loops::sum(n, values.data()); });
}

void histogram(const char* name) {
    constexpr int n = 1 << 24;
    const auto values = random_values<uint8_t>(n, histogram_bins);
    std::vector<unsigned> bins(histogram_bins);
    const DeviceArray<uint8_t> device_values(values);
    const DeviceArray<unsigned> device_bins(bins);
    compare(
        name, device_bins, bins,
        [&] {
            HIP_CHECK(hipMemsetAsync(device_bins.data(), 0, device_bins.bytes()));
            kernels::histogram<<<striding_grid, block>>>(n, device_values.data(), device_bins.data());
        },
        [&] { loops::histogram(n, values.data(), bins.data()); });
}

void stencil(const char* name) {
    constexpr int n = 4096;
    auto in = random_values<float>(n * n, 100), out = std::vector<float>(n * n);
    const DeviceArray<float> device_in(in), device_out(out);
    const dim3 grid(n / tile, n / tile), threads(tile, tile);
    compare(
        name, device_out, out, [&] { kernels::stencil<<<grid, threads>>>(n, device_in.data(), device_out.data()); },
        [&] { loops::stencil(n, in.data(), out.data()); });
}

void n_body(const char* name) {
    constexpr int n = 8192;
    const auto numbers = random_values<float>(4 * n, 1000);
    std::vector<Body> bodies;
    for (int i = 0; i < 4 * n; i += 4) bodies.push_back({numbers[i], numbers[i + 1], numbers[i + 2], numbers[i + 3]});
    std::vector<float> accelerations(3 * n);
    const DeviceArray<Body> device_bodies(bodies);
    const DeviceArray<float> device_accelerations(accelerations);
    compare(
        name, device_accelerations, accelerations,
        [&] { kernels::n_body<<<n / block, block>>>(n, device_bodies.data(), device_accelerations.data()); },
        [&] { loops::n_body(n, bodies.data(), accelerations.data()); });
}

// The whole process's use of a core, in the two seconds after a kernel.
void idle(const char* name) {
    constexpr int seconds = 2;
    kernels::saxpy<<<1, 1>>>(0, 0, nullptr, nullptr);
    HIP_CHECK(hipDeviceSynchronize());
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
    std::printf("%s\t%.6f\n", name, double(std::clock() - start) / CLOCKS_PER_SEC / seconds);
}

}  // namespace

int main(int argc, char** argv) {
    const Selection selection(argc, argv);
    const std::pair<const char*, void (*)(const char*)> lines[] = {
        {"saxpy", saxpy},     {"tiled SGEMM", sgemm}, {"reduction", reduction}, {"histogram", histogram},
        {"stencil", stencil}, {"n-body", n_body},     {"idle", idle},
    };
    for (const auto& [name, measure] : lines)
        if (selection.has(name)) measure(name);
}
