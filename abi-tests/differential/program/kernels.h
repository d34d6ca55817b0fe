// The program's device code, for host-only files. module.co in the current folder has the same, by name.
#pragma once

#include <cstddef>

// extern "C" add(unsigned* data, unsigned count, unsigned value): adds value to `count` words, on any grid.
extern const void* const kAddKernel;
// extern "C" shape(unsigned* data): writes its grid and its block into 6 words.
extern const void* const kShapeKernel;
// extern "C" bounded(): has 1 KiB of static shared memory, and launch bounds of 64.
extern const void* const kBoundedKernel;
// extern "C" nothing()
extern const void* const kEmptyKernel;

// __device__ unsigned variable[64] and __constant__ unsigned constant[64], as HIP_SYMBOL gives them.
extern const void* const kVariable;
extern const void* const kConstant;
constexpr size_t kVariableSize = 256;

// texture<float, 2> picture
extern void* const kTextureReference;
constexpr const char* kTextureName = "picture";

constexpr const char* kModuleFile = "module.co";

class Episode;

// Gives both variables seeded contents, once in an episode. Call it before an action uses them.
void prepare_variables(Episode& e);
// Waits for the device, and compares both variables.
void observe_variables(Episode& e);
