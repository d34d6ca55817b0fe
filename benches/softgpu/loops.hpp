// Six problems as plain loops, which are the yardstick for the software GPU.
#pragma once

#include <cstddef>
#include <cstdint>

constexpr int histogram_bins = 256;
// Keeps the force between close bodies finite.
constexpr float softening = 0.01f;

struct alignas(16) Body {
    float x, y, z, mass;
};

namespace loops {

void saxpy(int n, float a, const float* x, float* y);
void sgemm(int n, const float* a, const float* b, float* c);
float sum(int n, const float* values);
void histogram(int n, const uint8_t* values, unsigned* bins);
void stencil(int n, const float* in, float* out);
// The x, y and z of each body's acceleration.
void n_body(int n, const Body* bodies, float* accelerations);

}  // namespace loops
