// Fat binaries that come and go with shared libraries; fixtures/plugin.hip is one.
#include <sys/mman.h>

#include "common.h"

static void* open_plugin() {
    void* plugin = dlopen(built_file("plugin.so").c_str(), RTLD_NOW);
    if (!plugin) {
        stop(__FILE__, __LINE__, dlerror());
    }
    return plugin;
}

static unsigned store_through(void* plugin, unsigned value) {
    DeviceArray<unsigned> cell(1);
    HIP(reinterpret_cast<hipError_t (*)(unsigned*, unsigned)>(dlsym(plugin, "plugin_store"))(cell, value));
    return cell.read()[0];
}

CASE(library_opened_before_the_first_call) {
    CHECK_EQ(store_through(open_plugin(), 4), 401);
    check_that_kernels_run();
}

// Each opening starts from the variable's initial value, though the addresses may repeat.
CASE(library_opened_and_closed, sample) {
    for (unsigned round = 0; round < 3; ++round) {
        check_that_kernels_run();
        void* plugin = open_plugin();
        CHECK_EQ(store_through(plugin, round), round * 100 + 1);
        CHECK_EQ(store_through(plugin, round), round * 100 + 2);
        CHECK_EQ(dlclose(plugin), 0);
    }
}

CASE(library_closed_unused) {
    CHECK_EQ(dlclose(open_plugin()), 0);
    check_that_kernels_run();
}

CASE(libraries_come_and_go_during_launches) {
    DeviceArray<unsigned> state(1);
    on_threads(2, [&](unsigned thread) {
        for (unsigned i = 0; thread == 0 && i < 3000; ++i) {
            mix_in<<<1, 1>>>(state, i);
        }
        for (unsigned i = 0; thread == 1 && i < 10; ++i) {
            void* plugin = open_plugin();
            CHECK_EQ(store_through(plugin, i), i * 100 + 1);
            CHECK_EQ(dlclose(plugin), 0);
        }
    });
    CHECK_EQ(state.read()[0], mixed_sequence(3000));
}

// What the compiler's constructor does for an image with the kernel of fixtures/module.hip.
static void register_image(const void* image, const char* stub) {
    using RegisterFunction = void(void*, const void*, const char*, const char*, unsigned, void*, void*, void*, void*, void*);
    struct Wrapper {
        uint32_t magic, version;
        const void *image, *unused;
    };
    void* binary = exported<void*(const void*)>("__hipRegisterFatBinary")(new Wrapper{0x48495046, 1, image, nullptr});
    exported<RegisterFunction>("__hipRegisterFunction")(
        binary, stub, "ramp", "ramp", ~0u, nullptr, nullptr, nullptr, nullptr, nullptr);
}

// One image is linked in, and one comes with a library. Neither can be read until its kernel is wanted.
CASE(unused_code_is_not_read) {
    static const char stubs[2] = {};
    const std::string bytes = read_file(built_file("module.bundle"));
    std::vector<void*> images;
    for (const char& stub : stubs) {
        void* image = mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(image != MAP_FAILED);
        images.push_back(std::memcpy(image, bytes.data(), bytes.size()));
        REQUIRE(mprotect(image, bytes.size(), PROT_NONE) == 0);
        register_image(image, &stub);
        check_that_kernels_run();
    }
    for (size_t i = 0; i < images.size(); ++i) {
        hipFuncAttributes attributes;
        REQUIRE(mprotect(images[i], bytes.size(), PROT_READ) == 0);
        HIP(hipFuncGetAttributes(&attributes, stubs + i));
    }
}

CHILD(launch_code_for_another_gpu) {
    static const std::string image = read_file(built_file("module-foreign.bundle"));
    static const char stub = 0;
    register_image(image.data(), &stub);
    for (int attempt = 0; attempt < 2; ++attempt) {
        CHECK_CODE(hipLaunchKernel(&stub, dim3(1), dim3(1), nullptr, 0, nullptr), hipErrorNoBinaryForGpu);
    }
    check_that_kernels_run();
}

// Few programs check a launch, so this one failure is told without being asked for.
CASE(missing_code_is_reported_once) {
    const Child child = run_child("registration.launch_code_for_another_gpu", {});
    CHECK_EXIT(child, 0);
    CHECK_CONTAINS(child.errors, "rebuild with --offload-arch=");
    CHECK_EQ(child.errors.find("rebuild with"), child.errors.rfind("rebuild with"));
}
