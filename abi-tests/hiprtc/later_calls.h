// The calls that HIP 5.2's header lacks. Later releases of HIP 5 have them, under the same soname.
#pragma once

#include <hip/hiprtc.h>

#include "gpu.h"

#if HIP_VERSION < 50300000
#define LATER(name, ...) exported<hiprtcResult(__VA_ARGS__)>(#name)
using hiprtcLinkState = void*;
using hiprtcJIT_option = int;
using hiprtcJITInputType = int;
enum {
    HIPRTC_ERROR_LINKING = 100,
    HIPRTC_JIT_ERROR_LOG_BUFFER = 5,
    HIPRTC_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    HIPRTC_JIT_INPUT_PTX = 1,
    HIPRTC_JIT_INPUT_LLVM_BITCODE = 100,
    HIPRTC_JIT_INPUT_LLVM_BUNDLED_BITCODE,
    HIPRTC_JIT_INPUT_LLVM_ARCHIVES_OF_BUNDLED_BITCODE,
};
#define hiprtcGetBitcodeSize LATER(hiprtcGetBitcodeSize, hiprtcProgram, size_t*)
#define hiprtcGetBitcode LATER(hiprtcGetBitcode, hiprtcProgram, char*)
#define hiprtcLinkCreate LATER(hiprtcLinkCreate, unsigned, int*, void**, void**)
#define hiprtcLinkAddData LATER(hiprtcLinkAddData, void*, int, void*, size_t, const char*, unsigned, int*, void**)
#define hiprtcLinkAddFile LATER(hiprtcLinkAddFile, void*, int, const char*, unsigned, int*, void**)
#define hiprtcLinkComplete LATER(hiprtcLinkComplete, void*, void**, size_t*)
#define hiprtcLinkDestroy LATER(hiprtcLinkDestroy, void*)
#endif
