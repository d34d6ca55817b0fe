#pragma once

#include <array>
#include <cstddef>

// How often each value occurs.
using Histogram = std::array<unsigned, 256>;

// Counts the bytes on the GPU. Throws std::runtime_error if a HIP call fails.
Histogram histogram(const unsigned char* bytes, std::size_t size);
