// Multiplies two matrices in tiles held in shared memory, and checks the product on the CPU.
#include <cmath>
#include <limits>
#include <random>

#include "support.hpp"

constexpr unsigned kTile = 16;

// c (m x n) = a (m x k) * b (k x n), all row-major. Each block computes one tile of c.
__global__ void multiply(const float* a, const float* b, float* c, unsigned m, unsigned n,
                         unsigned k) {
    __shared__ float a_tile[kTile][kTile];
    __shared__ float b_tile[kTile][kTile];

    const unsigned x = threadIdx.x, y = threadIdx.y;
    const unsigned row = blockIdx.y * kTile + y;
    const unsigned column = blockIdx.x * kTile + x;

    float sum = 0;
    for (unsigned start = 0; start < k; start += kTile) {
        // Tiles that overhang the matrices are padded with zeros.
        a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        b_tile[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();

        for (unsigned i = 0; i < kTile; ++i) {
            sum += a_tile[y][i] * b_tile[i][x];
        }
        __syncthreads();
    }

    if (row < m && column < n) {
        c[row * n + column] = sum;
    }
}

static std::vector<float> random_matrix(unsigned rows, unsigned columns, unsigned seed) {
    std::mt19937 generator(seed);
    std::uniform_real_distribution<float> distribution(-1, 1);
    std::vector<float> matrix(rows * columns);
    for (float& element : matrix) {
        element = distribution(generator);
    }
    return matrix;
}

int main() {
    // No side is a multiple of the tile, so the edges are exercised too.
    constexpr unsigned m = 250, n = 200, k = 300;
    const std::vector<float> a = random_matrix(m, k, 1);
    const std::vector<float> b = random_matrix(k, n, 2);

    const DeviceArray<float> device_a(a), device_b(b), device_c(m * n);
    const float milliseconds = milliseconds_on_device([&] {
        const dim3 grid(divide_rounding_up(n, kTile), divide_rounding_up(m, kTile));
        const dim3 block(kTile, kTile);
        multiply<<<grid, block>>>(device_a.data(), device_b.data(), device_c.data(), m, n, k);
        HIP_CHECK(hipGetLastError());
    });
    const std::vector<float> c = device_c.to_host();

    for (unsigned row = 0; row < m; ++row) {
        for (unsigned column = 0; column < n; ++column) {
            double expected = 0, magnitude = 0;
            for (unsigned i = 0; i < k; ++i) {
                const double term = double{a[row * k + i]} * b[i * n + column];
                expected += term;
                magnitude += std::abs(term);
            }
            // The most that rounding can add to a sum of k products.
            const double tolerance = k * std::numeric_limits<float>::epsilon() * magnitude;
            const float actual = c[row * n + column];
            if (!(std::abs(actual - expected) <= tolerance)) {
                std::fprintf(stderr, "matmul: c[%u][%u] is %g, but the CPU gets %g\n", row, column,
                             actual, expected);
                return EXIT_FAILURE;
            }
        }
    }

    std::printf("matmul: %ux%u times %ux%u on %s in %.1f ms; all %u elements match the CPU\n", m, k,
                k, n, current_device().gcnArchName, milliseconds, m * n);
}
