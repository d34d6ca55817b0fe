#include "loops.hpp"

#include <algorithm>
#include <cmath>

namespace loops {

void saxpy(int n, float a, const float* x, float* y) {
    for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

// In the order that suits a CPU's caches.
void sgemm(int n, const float* a, const float* b, float* c) {
    std::fill_n(c, n * n, 0.0f);
    for (int row = 0; row < n; row++)
        for (int k = 0; k < n; k++) {
            const float factor = a[row * n + k];
            for (int column = 0; column < n; column++) c[row * n + column] += factor * b[k * n + column];
        }
}

float sum(int n, const float* values) {
    float total = 0;
    for (int i = 0; i < n; i++) total += values[i];
    return total;
}

void histogram(int n, const uint8_t* values, unsigned* bins) {
    std::fill_n(bins, histogram_bins, 0u);
    for (int i = 0; i < n; i++) bins[values[i]]++;
}

void stencil(int n, const float* in, float* out) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            const int at = y * n + x;
            out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - n] + in[at + n]);
        }
}

void n_body(int n, const Body* bodies, float* accelerations) {
    for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            const float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
            const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + softening);
            const float pull = bodies[j].mass * inverse * inverse * inverse;
            ax += dx * pull, ay += dy * pull, az += dz * pull;
        }
        accelerations[3 * i] = ax, accelerations[3 * i + 1] = ay, accelerations[3 * i + 2] = az;
    }
}

}  // namespace loops
