// Calls to ROCr, for tests that include its headers.
#pragma once

#include "libraries.h"

// Ends the test unless the call succeeds.
#define HSA(...) REQUIRE((__VA_ARGS__) == HSA_STATUS_SUCCESS)
// That function of the ROCr which the HIP library has loaded, for a program that does not link one.
#define ROCR(name) harness::symbol_in<decltype(name)>(harness::loaded_library(harness::kRocr), #name)

namespace harness {

constexpr const char* kRocr = "libhsa-runtime64.so.1";

} // namespace harness
