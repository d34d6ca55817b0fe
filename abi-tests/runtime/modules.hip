// Code objects loaded at run time; fixtures/module.hip is their source.
#include "packets.h"

static hipModule_t load_module(const char* name = "module.bundle") {
    hipModule_t module = nullptr;
    HIP(hipModuleLoad(&module, built_file(name).c_str()));
    return module;
}

static hipFunction_t ramp_of(hipModule_t module) {
    hipFunction_t function = nullptr;
    HIP(hipModuleGetFunction(&function, module, "ramp"));
    return function;
}

// The kernel's arguments in both forms that a launch takes.
struct RampLaunch {
    static constexpr unsigned kBlocks = 3, kThreads = 70;

    DeviceArray<unsigned> output{kBlocks * kThreads};
    struct {
        char scale;
        unsigned* output;
        short offset;
    } packed = {3, output, -20};
    size_t packed_size = sizeof packed;
    void* params[3] = {&packed.scale, &packed.output, &packed.offset};
    void* extra[5] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &packed_size,
                      HIP_LAUNCH_PARAM_END};

    static hipError_t launch(hipFunction_t function, void** params, void** extra, hipStream_t stream = nullptr) {
        return hipModuleLaunchKernel(function, kBlocks, 1, 1, kThreads, 1, 1, kThreads * sizeof(unsigned), stream, params, extra);
    }

    void check(unsigned bias = 1000) const {
        CHECK_SAME(output.read(), tabulate(kBlocks * kThreads, [&](unsigned i) { return 3 * i - 20 + bias; }));
    }
};

static void check_ramp(hipModule_t module, unsigned bias = 1000) {
    RampLaunch ramp;
    HIP(ramp.launch(ramp_of(module), ramp.params, nullptr));
    ramp.check(bias);
}

static void check_file_and_image(const char* name) {
    hipModule_t module = load_module(name);
    check_ramp(module);
    HIP(hipModuleUnload(module));
    const std::string image = read_file(built_file(name));
    HIP(hipModuleLoadData(&module, image.data()));
    check_ramp(module);
    HIP(hipModuleUnload(module));
}

// From ABI 6 this one is compressed. It also holds code for another GPU.
CASE(bundle, sample, abi) { check_file_and_image("module.bundle"); }
CASE(bare_elf, sample, abi) { check_file_and_image("module.elf"); }

CASE(image_is_free_after_loading) {
    std::string image = read_file(built_file("module.elf"));
    hipModule_t module;
    HIP(hipModuleLoadDataEx(&module, image.data(), 0, nullptr, nullptr));
    std::fill(image.begin(), image.end(), 0xff);
    check_ramp(module);
}

// Debuggers and profilers read a code object at the address where ROCr was given it.
CASE(rocr_keeps_seeing_the_code) {
    in_child_with(with_tool("intercept"), [] {
        const std::string file = read_file(built_file("module.elf"));
        std::string image = file;
        hipModule_t module;
        HIP(hipModuleLoadData(&module, image.data()));
        std::fill(image.begin(), image.end(), 0xff);
        check_ramp(module);
        const HsaRecords code = HsaRecords::take().of_kind(HsaRecord::kCode);
        CHECK(std::any_of(code.begin(), code.end(), [&](const HsaRecord& r) {
            return std::string_view(reinterpret_cast<const char*>(r.queue), r.value) == file;
        }));
    });
}

CASE(arguments_in_one_buffer, sample) {
    Stream stream;
    RampLaunch ramp;
    const hipFunction_t function = ramp_of(load_module());
    Gate gate(stream);
    HIP(ramp.launch(function, nullptr, ramp.extra, stream));
    ramp.packed = {};
    gate.open();
    ramp.check();
}

CASE(each_load_has_its_own_variables) {
    const hipModule_t changed = load_module(), untouched = load_module();
    hipDeviceptr_t bias = nullptr;
    size_t size = 0;
    HIP(hipModuleGetGlobal(&bias, &size, changed, "bias"));
    unsigned values[2] = {50, 7};
    CHECK_EQ(size, sizeof values);
    HIP(hipMemcpyHtoD(bias, values, sizeof values));
    check_ramp(changed, 50);
    check_ramp(untouched);
    HIP(hipMemcpyDtoH(values, bias, sizeof values));
    CHECK_EQ(values[1], 8);
    CHECK_CODE(hipModuleGetGlobal(nullptr, &size, changed, "bias"), hipSuccess);
    CHECK_CODE(hipModuleGetGlobal(&bias, nullptr, changed, "bias"), hipSuccess);
}

// New code lands where old code was, so the device must not run what it cached.
CASE(modules_come_and_go) {
    for (int round = 0; round < 20; ++round) {
        check_file_and_image(round % 2 ? "module.elf" : "module.bundle");
    }
}

static void unload_with_a_launch_in_flight() {
    const hipModule_t module = load_module();
    const hipFunction_t function = ramp_of(module);
    RampLaunch ramp;
    Gate gate(nullptr);
    HIP(ramp.launch(function, ramp.params, nullptr));
    gate.open_soon();
    HIP(hipModuleUnload(module));
    ramp.check();
}

CASE(unload_with_a_launch_in_flight) { unload_with_a_launch_in_flight(); }

// Otherwise freed code may stay mapped, as part of a block that ROCr keeps.
CASE(unload_in_flight_without_rocrs_blocks) {
    in_child_with({"HSA_DISABLE_FRAGMENT_ALLOCATOR=1"}, unload_with_a_launch_in_flight);
}

CASE(bad_lookups, abi) {
    const hipModule_t module = load_module();
    hipFunction_t function;
    hipDeviceptr_t address;
    size_t size;
    CHECK_CODE(hipModuleGetFunction(&function, module, "absent"), hipErrorNotFound);
    CHECK_CODE(hipModuleGetFunction(&function, module, "bias"), hipErrorNotFound);
    CHECK_CODE(hipModuleGetFunction(&function, module, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipModuleGetFunction(&function, module, ""), kHip52 ? hipErrorNotFound : hipErrorInvalidValue);
    CHECK_CODE(hipModuleGetFunction(nullptr, module, "ramp"), hipErrorInvalidValue);
    CHECK_CODE(hipModuleGetGlobal(&address, &size, module, "absent"), hipErrorNotFound);
    CHECK_CODE(hipModuleGetGlobal(&address, &size, module, nullptr), hipErrorInvalidValue);
    (void)hipGetLastError();
    check_ramp(module);
}

CASE(bad_module_launches, abi) {
    const hipFunction_t function = ramp_of(load_module());
    RampLaunch ramp;
    const auto launch = [&](unsigned blocks, unsigned threads, unsigned shared_bytes) {
        return hipModuleLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, nullptr, ramp.params, nullptr);
    };
    CHECK_CODE(launch(0, 1, 4), hipErrorInvalidValue);
    CHECK_CODE(launch(1, 0, 4), hipErrorInvalidValue);
    CHECK_CODE(launch(1, 1025, 8192), kHip52 ? hipErrorInvalidConfiguration : hipErrorInvalidValue);
    CHECK_CODE(launch(1, 1, 64 * KiB + 1), kTooMuchSharedMemory);
    CHECK_CODE(launch(1 << 24, 256, 1024), kAbi == 7 ? hipErrorInvalidValue : hipErrorInvalidConfiguration);
    if (kAbi > 5) {
        CHECK_CODE(hipModuleLaunchKernel(function, 1, 65537, 1, 1, 1, 1, 4, nullptr, ramp.params, nullptr), hipErrorInvalidValue);
    }
    CHECK_CODE(ramp.launch(function, ramp.params, ramp.extra), hipErrorInvalidValue);
    ramp.extra[2] = HIP_LAUNCH_PARAM_END;
    CHECK_CODE(ramp.launch(function, nullptr, ramp.extra), kHip52 ? hipErrorNotInitialized : hipErrorInvalidValue);
    (void)hipGetLastError();
    CHECK_SAME(ramp.output.read(), std::vector<unsigned>(ramp.kBlocks * ramp.kThreads));
}

CASE(refusal_in_a_capture_is_that_of_a_node, abi) {
    const hipFunction_t function = ramp_of(load_module());
    const Stream stream;
    RampLaunch ramp;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    CHECK_CODE(hipModuleLaunchKernel(function, 0, 1, 1, 1, 1, 1, 4, stream, ramp.params, nullptr),
               kAbi == 7 ? hipErrorInvalidConfiguration : hipErrorInvalidValue);
    hipGraph_t graph;
    HIP(hipStreamEndCapture(stream, &graph));
}

static hipError_t load_contents(const std::string& contents) {
    hipModule_t module;
    return hipModuleLoad(&module, TemporaryFolder().write("module", contents).c_str());
}

CASE(bad_loads, abi) {
    hipModule_t module;
    const std::string text(4096, 'x');
    const hipError_t not_code = kAbi == 5 ? hipErrorInvalidKernelFile : hipErrorInvalidImage;
    CHECK_CODE(hipModuleLoad(&module, built_file("absent").c_str()), hipErrorFileNotFound);
    CHECK_CODE(hipModuleLoad(&module, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipModuleLoad(&module, ""), hipErrorInvalidValue);
    CHECK_CODE(hipModuleLoad(nullptr, built_file("module.elf").c_str()), hipErrorInvalidValue);
    CHECK_CODE(hipModuleLoadData(&module, nullptr), hipErrorInvalidValue);
    CHECK_CODE(hipModuleLoadData(&module, text.data()), not_code);
    CHECK_CODE(load_contents(text), not_code);
    CHECK_CODE(load_contents(""), kHip52 ? not_code : kAbi == 6 ? hipErrorInvalidValue : hipErrorInvalidImage);
    (void)hipGetLastError();
    check_ramp(load_module());
}

#if HIP_VERSION >= 70200000
CASE(library_of_no_code_is_refused_at_once, abi, since_7_2) {
    hipLibrary_t library;
    hipJitOption* none = nullptr;
    const TemporaryFolder folder;
    const std::string path = folder.write("library", std::string(4096, 'x'));
    CHECK_CODE(hipLibraryLoadFromFile(&library, path.c_str(), none, nullptr, 0, nullptr, nullptr, 0), hipErrorInvalidImage);
}
#endif

CASE(code_for_another_gpu, abi) {
    hipModule_t module;
    const hipError_t code = hipModuleLoad(&module, built_file("module-foreign.bundle").c_str());
    // AMD's later libraries give vaguer codes than the one meant for this.
    CHECK(code == hipErrorNoBinaryForGpu || code == by_abi(hipErrorNoBinaryForGpu, hipErrorInvalidValue, hipErrorInvalidImage));
    check_that_kernels_run();
}

CASE(truncated_files) {
    for (const char* name : {"module.elf", "module.bundle"}) {
        const std::string whole = read_file(built_file(name));
        for (size_t length = 4; length < whole.size() / 2; length = length * 3 / 2) {
            CHECK(load_contents(whole.substr(0, length)) != hipSuccess);
        }
    }
    check_that_kernels_run();
}

CASE(offsets_outside_the_file) {
    const auto with_huge_word = [](const char* name, size_t offset) {
        return read_file(built_file(name)).replace(offset, 8, "\xf0\xff\xff\xff\xff\xff\xff\x7f");
    };
    CHECK(load_contents(with_huge_word("module.elf", 32)) != hipSuccess);            // program headers
    CHECK(load_contents(with_huge_word("module.elf", 40)) != hipSuccess);            // section headers
    CHECK(load_contents(with_huge_word("module-foreign.bundle", 24)) != hipSuccess); // entry count
    CHECK(load_contents(with_huge_word("module-foreign.bundle", 48)) != hipSuccess); // length of an id
    check_that_kernels_run();
}
