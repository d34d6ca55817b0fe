// Error names, and the thread's last error.
#include "common.h"

static void make_an_error() { CHECK_CODE(hipSetDevice(-1), hipErrorInvalidDevice); }

static void make_a_good_call() {
    int device;
    HIP(hipGetDevice(&device));
}

CASE(names, sample, abi) {
#define CHECK_NAME(code) CHECK_EQ(std::string(hipGetErrorName(code)), #code)
    CHECK_NAME(hipSuccess);
    CHECK_NAME(hipErrorInvalidValue);
    CHECK_NAME(hipErrorOutOfMemory);
    CHECK_NAME(hipErrorNotInitialized);
    CHECK_NAME(hipErrorInvalidConfiguration);
    CHECK_NAME(hipErrorInvalidSymbol);
    CHECK_NAME(hipErrorInvalidMemcpyDirection);
    CHECK_NAME(hipErrorInvalidDeviceFunction);
    CHECK_NAME(hipErrorNoDevice);
    CHECK_NAME(hipErrorInvalidDevice);
    CHECK_NAME(hipErrorInvalidImage);
    CHECK_NAME(hipErrorNoBinaryForGpu);
    CHECK_NAME(hipErrorFileNotFound);
    CHECK_NAME(hipErrorInvalidHandle);
    CHECK_NAME(hipErrorNotFound);
    CHECK_NAME(hipErrorNotReady);
    CHECK_NAME(hipErrorIllegalAddress);
    CHECK_NAME(hipErrorContextIsDestroyed);
    CHECK_NAME(hipErrorLaunchFailure);
    CHECK_NAME(hipErrorNotSupported);
    CHECK_NAME(hipErrorStreamCaptureInvalidated);
    CHECK_NAME(hipErrorUnknown);
#undef CHECK_NAME
    CHECK_EQ(std::string(hipGetErrorName(hipError_t(998))), "hipErrorUnknown");
}

// Programs match on these texts. HIP 5.2 describes an error by its name.
CASE(descriptions, abi) {
    const std::pair<hipError_t, const char*> descriptions[] = {
        {hipSuccess, "no error"},
        {hipErrorInvalidValue, "invalid argument"},
        {hipErrorOutOfMemory, "out of memory"},
        {hipErrorInvalidDevice, "invalid device ordinal"},
        {hipErrorNoDevice, "no ROCm-capable device is detected"},
        {hipErrorNotReady, "device not ready"},
        {hipErrorIllegalAddress, "an illegal memory access was encountered"},
        {hipError_t(998), "unknown error"},
    };
    for (const auto& [code, description] : descriptions) {
        CHECK_EQ(std::string(hipGetErrorString(code)), kHip52 ? hipGetErrorName(code) : description);
    }
}

#if HIP_VERSION >= 50700000
CASE(driver_style_refuses_a_code_with_no_text, abi, since_5_7) {
    const char* text = nullptr;
    HIP(hipDrvGetErrorString(hipErrorUnknown, &text));
    CHECK_CODE(hipDrvGetErrorString(hipErrorTbd, &text), hipErrorInvalidValue);
    CHECK_EQ(std::string(text), "unknown error");
    HIP(hipDrvGetErrorName(hipErrorTbd, &text));
    CHECK_EQ(std::string(text), "hipErrorTbd");
}
#endif

CASE(reading_clears_and_peeking_keeps, sample) {
    CHECK_CODE(hipGetLastError(), hipSuccess);
    make_an_error();
    CHECK_CODE(hipPeekAtLastError(), hipErrorInvalidDevice);
    CHECK_CODE(hipPeekAtLastError(), hipErrorInvalidDevice);
    CHECK_CODE(hipGetLastError(), hipErrorInvalidDevice);
    CHECK_CODE(hipGetLastError(), hipSuccess);
}

CASE(later_error_replaces_earlier) {
    make_an_error();
    CHECK_CODE(hipGetDevice(nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipGetLastError(), hipErrorInvalidValue);
}

CASE(success_after_an_error, sample, abi) {
    const hipError_t kept = by_abi(hipSuccess, hipSuccess, hipErrorInvalidDevice);
    make_an_error();
    make_a_good_call();
    CHECK_CODE(hipGetLastError(), kept);
    make_an_error();
    HIP(hipSetDevice(0));
    CHECK_CODE(hipGetLastError(), kept);
    make_an_error();
    do_nothing<<<1, 1>>>();
    CHECK_CODE(hipGetLastError(), kept);
    HIP(hipDeviceSynchronize());
}

CASE(extension_reports_the_last_call, abi) {
#if HIP_VERSION_MAJOR >= 6
    make_an_error();
    CHECK_CODE(hipExtGetLastError(), hipErrorInvalidDevice);
    CHECK_CODE(hipExtGetLastError(), hipSuccess);
    make_an_error();
    make_a_good_call();
    CHECK_CODE(hipExtGetLastError(), hipSuccess);
#else
    CHECK(!dlsym(RTLD_DEFAULT, "hipExtGetLastError"));
#endif
}

CASE(not_ready_as_last_error, abi) {
    Stream stream;
    Gate gate(stream);
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    CHECK_CODE(hipGetLastError(), by_abi(hipErrorNotReady, hipErrorNotReady, hipSuccess));
}

CASE(not_ready_after_an_error, abi) {
    const Stream stream;
    const Gate gate(stream);
    make_an_error();
    CHECK_CODE(hipStreamQuery(stream), hipErrorNotReady);
    CHECK_CODE(hipGetLastError(), by_abi(hipErrorNotReady, hipErrorNotReady, hipErrorInvalidDevice));
}

// One library tries something and copes with the answer. Another then checks its launch.
CASE(expected_failures_surface_later, abi) {
    on_two_gpus({}, [] {
        const auto check_surfaces = [](hipError_t result, hipError_t expected) {
            CHECK_CODE(result, expected);
            do_nothing<<<1, 1>>>();
            CHECK_CODE(hipGetLastError(), kAbi < 7 ? hipSuccess : expected);
            CHECK_CODE(hipGetLastError(), hipSuccess);
        };
        hipModule_t module;
        hipFunction_t function;
        HIP(hipModuleLoad(&module, built_file("module.elf").c_str()));
        check_surfaces(hipModuleGetFunction(&function, module, "absent"), hipErrorNotFound);
        HIP(hipDeviceEnablePeerAccess(1, 0));
        check_surfaces(hipDeviceEnablePeerAccess(1, 0), hipErrorPeerAccessAlreadyEnabled);
        HIP(hipDeviceSynchronize());
    });
}

CASE(naming_an_error_keeps_it) {
    make_an_error();
    CHECK(hipGetErrorName(hipErrorNotReady) && hipGetErrorString(hipErrorNotReady));
    CHECK_CODE(hipGetLastError(), hipErrorInvalidDevice);
}

CASE(each_thread_has_its_own) {
    make_an_error();
    on_threads(1, [](unsigned) {
        CHECK_CODE(hipPeekAtLastError(), hipSuccess);
        CHECK_CODE(hipGetDevice(nullptr), hipErrorInvalidValue);
    });
    CHECK_CODE(hipGetLastError(), hipErrorInvalidDevice);
}

// Later threads get the stacks of earlier ones, half of which have ended with an error.
CASE(errors_and_spells_without_any_take_turns) {
    for (int generation = 0; generation < 3; ++generation) {
        on_threads(8, [](unsigned thread) {
            for (int round = 0, device; round < 50; ++round) {
                for (int call = 0; call < 3; ++call) {
                    CHECK_CODE(hipGetLastError(), hipSuccess);
                    HIP(hipGetDevice(&device));
                }
                CHECK_CODE(hipSetDevice(-1), hipErrorInvalidDevice);
                CHECK_CODE(hipGetLastError(), hipErrorInvalidDevice);
            }
            for (int call = 0; call < 3; ++call) {
                HIP(hipSetDevice(0));
            }
            if (thread % 2) {
                CHECK_CODE(hipSetDevice(-1), hipErrorInvalidDevice);
            }
        });
    }
}

CHILD(call_opengl_interop) {
    void* resource = nullptr;
    const auto register_buffer = exported<hipError_t(void**, unsigned, unsigned)>("hipGraphicsGLRegisterBuffer");
    CHECK_CODE(register_buffer(&resource, 1, 0), hipErrorNotSupported);
    CHECK_CODE(hipGetLastError(), hipErrorNotSupported);
    check_that_kernels_run();
}

CASE(unimplemented_call_names_itself) {
    const Child child = run_child("errors.call_opengl_interop", {"ROSEHIP_LOG=warn"});
    CHECK_EXIT(child, 0);
    CHECK_CONTAINS(child.errors, "hipGraphicsGLRegisterBuffer");
}
