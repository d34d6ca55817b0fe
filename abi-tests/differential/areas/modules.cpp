// Modules and libraries: loading them, and finding what is in them.
#include "modules.h"

#include <fstream>
#include <iterator>

namespace {

const char* draw_path(Episode& e) {
    std::string fault = e.one_fault({"path:null", "path:absent", "path:empty", "path:not-code", "path:folder"});
    return fault == "path:null"       ? nullptr
           : fault == "path:absent"   ? "no such file"
           : fault == "path:empty"    ? ""
           : fault == "path:not-code" ? "cmake_install.cmake"
           : fault == "path:folder"   ? "."
                                      : kModuleFile;
}

const void* draw_image(Episode& e) {
    static std::ifstream file(kModuleFile, std::ios::binary);
    static const std::string bundle(std::istreambuf_iterator<char>(file), {});
    static const std::string text(4096, 'x');
    const char* image = bundle.data();
    if (e.one_in(2)) {
        e.tag("image:bare");
        image += bundle.find("\177ELF");
    }
    return e.or_bad(e.or_null(image, "image"), "image:not-code", text.c_str());
}

const char* spoil_name(Episode& e, const char* name, const char* of_other_kind) {
    std::string fault = e.one_fault({"name:null", "name:absent", "name:empty", "name:other-kind"});
    return fault == "name:null"         ? nullptr
           : fault == "name:absent"     ? "absent"
           : fault == "name:empty"      ? ""
           : fault == "name:other-kind" ? of_other_kind
                                        : name;
}

} // namespace

ACTION(load_module, 10) {
    hipModule_t module;
    if (CALL(hipModuleLoad, e.or_null(&module, "module"), draw_path(e))) {
        e.add(kModule, module);
    }
}

ACTION(load_module_data, 20) {
    hipModule_t module;
    hipModule_t* result = e.or_null(&module, "module");
    const void* image = draw_image(e);
    bool loaded = false;
    switch (e.below(HIP_SINCE(7, 1) ? 3 : 2)) {
    case 0:
        loaded = bool(CALL(hipModuleLoadData, result, image));
        break;
    case 1:
        loaded = bool(CALL(hipModuleLoadDataEx, result, image, 0, nullptr, nullptr));
        break;
    default:
        loaded = bool(CALL_SYMBOL("hipModuleLoadFatBinary", hipError_t(hipModule_t*, const void*), result, image));
    }
    if (loaded) {
        e.add(kModule, module);
    }
}

ACTION(unload_module, 10) {
    hipModule_t module = e.draw(kModule);
    if (CALL(hipModuleUnload, module)) {
        e.remove(kModule, module);
    }
}

ACTION(module_function, 15) {
    hipFunction_t function;
    if (CALL(hipModuleGetFunction, e.or_null(&function, "function"), e.draw(kModule),
             spoil_name(e, draw_kernel_name(e), "variable"))) {
        CALL(hipKernelNameRef, e.or_null(function, "function"));
    }
}

ACTION(module_variable, 15) {
    hipDeviceptr_t address = nullptr;
    size_t size = 0;
    CALL(hipModuleGetGlobal, e.or_null(&address, "address"), e.or_null(&size, "size"), e.draw(kModule),
         spoil_name(e, e.one_of({"variable", "constant"}), "add"))
        .out("address", address)
        .out("size", size);
}

#if HIP_SINCE(7, 1)
ACTION(module_function_count, 10) {
    unsigned count = 0;
    CALL(hipModuleGetFunctionCount, e.or_null(&count, "count"), e.draw(kModule)).out("count", count);
}
#endif

#if HIP_SINCE(7, 2)
static const Kind<hipLibrary_t> kLibrary{
    "library",
    [](Episode& e) {
        hipLibrary_t library;
        hipJitOption* none = nullptr;
        SETUP(hipLibraryLoadFromFile(&library, kModuleFile, none, nullptr, 0, nullptr, nullptr, 0));
        return library;
    },
    hipLibraryUnload};

static hipKernel_t draw_library_kernel(Episode& e) {
    hipKernel_t kernel;
    SETUP(hipLibraryGetKernel(&kernel, e.pick(kLibrary), draw_kernel_name(e)));
    return e.or_null(kernel, "kernel");
}

ACTION(load_library, 20) {
    hipLibrary_t library;
    hipLibrary_t* result = e.or_null(&library, "library");
    hipJitOption option = hipJitOptionMaxRegisters;
    void* value = nullptr;
    unsigned count = e.or_bad(0, "options:for-compiler", 1);
    if (e.one_in(2) ? CALL(hipLibraryLoadFromFile, result, draw_path(e), &option, &value, count, nullptr, nullptr, 0)
                    : CALL(hipLibraryLoadData, result, draw_image(e), &option, &value, count, nullptr, nullptr, 0)) {
        e.add(kLibrary, library);
    }
}

ACTION(unload_library, 10) {
    hipLibrary_t library = e.draw(kLibrary);
    if (CALL(hipLibraryUnload, library)) {
        e.remove(kLibrary, library);
    }
}

ACTION(library_kernel, 10) {
    hipKernel_t kernel;
    CALL(hipLibraryGetKernel, e.or_null(&kernel, "kernel"), e.draw(kLibrary),
         spoil_name(e, draw_kernel_name(e), "variable"));
}

ACTION(library_kernel_count, 10) {
    unsigned count = 0;
    CALL(hipLibraryGetKernelCount, e.or_null(&count, "count"), e.draw(kLibrary)).out("count", count);
}

ACTION(library_kernels, 10) {
    hipKernel_t kernels[40] = {};
    unsigned room = e.one_of({0, 1, 3, 40});
    if (room == 0) {
        e.tag("room:zero");
    }
    if (CALL(hipLibraryEnumerateKernels, e.or_null(&kernels[0], "kernels"), room, e.draw(kLibrary))) {
        int stored = 0;
        for (hipKernel_t kernel : kernels) {
            stored += kernel != nullptr;
        }
        e.observe("stored", stored);
    }
}

ACTION(kernel_library, 10) {
    hipLibrary_t library = nullptr;
    CALL(hipKernelGetLibrary, e.or_null(&library, "library"), draw_library_kernel(e)).out("library", library);
}

ACTION(kernel_name, 10) {
    const char* name = nullptr;
    CALL(hipKernelGetName, e.or_null(&name, "name"), draw_library_kernel(e)).text("name", name);
}
#endif
