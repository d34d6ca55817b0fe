// What kernels write to the program's streams. No format may occur twice in this folder: AMD's
// library then refuses every buffered launch.
#pragma once

#include <unistd.h>

#include <cstdio>

#include "../../runtime/common.h"

#ifdef BUFFERED
constexpr bool kBuffered = true;
#else
constexpr bool kBuffered = false;
#endif

// What is written to `stream` while `body` runs.
inline std::string written_to(FILE* stream, const std::function<void()>& body) {
    const TemporaryFolder folder;
    const std::string path = folder.write("output", "");
    FILE* file = std::fopen(path.c_str(), "w");
    REQUIRE(file);
    std::fflush(stream);
    const int usual = dup(fileno(stream));
    dup2(fileno(file), fileno(stream));
    body();
    std::fflush(stream);
    dup2(usual, fileno(stream));
    close(usual);
    std::fclose(file);
    return read_file(path);
}

// What the kernels that `launch` starts have printed once the device is idle.
inline std::string printed_by(const std::function<void()>& launch, FILE* stream = stdout) {
    return written_to(stream, [&] {
        launch();
        HIP(hipGetLastError());
        HIP(hipDeviceSynchronize());
    });
}

__global__ void print_number(unsigned number) { printf("%u\n", number); }
