/* Runs the kernel of fixtures/module.hip from C, with nothing but rosehip's own header. */
#include <rosehip.h>

#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 4, THREADS = 100, COUNT = BLOCKS * THREADS, BIAS = 1000 };

#define HIP(call) require_success(call, #call)

static void require_success(hipError_t code, const char* call) {
    if (code != hipSuccess) {
        fprintf(stderr, "%s returned %s\n", call, hipGetErrorName(code));
        exit(1);
    }
}

int main(int count, char** arguments) {
    if (count != 2) {
        fputs("usage: plain CODE_OBJECT\n", stderr);
        return 2;
    }
    hipModule_t module;
    hipFunction_t ramp;
    hipStream_t stream;
    void* device;
    unsigned host[COUNT];
    HIP(hipModuleLoad(&module, arguments[1]));
    HIP(hipModuleGetFunction(&ramp, module, "ramp"));
    HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    HIP(hipMalloc(&device, sizeof host));

    char scale = 7;
    short offset = -3;
    void* params[] = {&scale, &device, &offset};
    HIP(hipModuleLaunchKernel(ramp, BLOCKS, 1, 1, THREADS, 1, 1, THREADS * sizeof *host, stream, params, NULL));
    HIP(hipStreamSynchronize(stream));
    HIP(hipMemcpy(host, device, sizeof host, hipMemcpyDeviceToHost));
    for (unsigned i = 0; i < COUNT; ++i) {
        if (host[i] != scale * i + offset + BIAS) {
            fprintf(stderr, "element %u is %u\n", i, host[i]);
            return 1;
        }
    }

    HIP(hipFree(device));
    HIP(hipStreamDestroy(stream));
    HIP(hipModuleUnload(module));
    return 0;
}
