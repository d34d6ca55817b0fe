// The shortest of several runs.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>

constexpr int repeats = 5;

struct Seconds {
    double wall = INFINITY, cpu = INFINITY;
};

template <typename Work>
Seconds best_seconds(Work work) {
    Seconds best;
    for (int repeat = 0; repeat < repeats; repeat++) {
        const auto start = std::chrono::steady_clock::now();
        const std::clock_t cpu_start = std::clock();
        work();
        best.wall = std::min(best.wall, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        best.cpu = std::min(best.cpu, double(std::clock() - cpu_start) / CLOCKS_PER_SEC);
    }
    return best;
}
