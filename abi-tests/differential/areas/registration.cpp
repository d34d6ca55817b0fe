// The calls with which a library's constructors register its code, and its destructors withdraw it.
#include <fstream>
#include <iterator>

#include "episode.h"
#include "registration.h"

namespace {

// What has to stay in place while it is registered. Each has addresses of its own.
struct Registered {
    std::string image;
    FatBinaryWrapper wrapper;
    char stub, variable[32];
    void* managed = nullptr;
};

Registered& new_library() {
    std::ifstream file("registered.co", std::ios::binary);
    Registered& library = *new Registered{{std::istreambuf_iterator<char>(file), {}}, {}, 0, {}};
    library.wrapper.image = library.image.data();
    return library;
}

// Registration cannot fail, so a wrong name shows in the call after it.
const char* draw_name(Episode& e, const char* name) { return e.one_fault({"name:absent"}).empty() ? name : "absent"; }

void tag_use(Episode& e, const char* name) { e.tag(name == std::string("absent") ? "name:absent" : "name:present"); }

void register_kernel(Episode& e, void** binary, Registered& library) {
    const char* name = draw_name(e, "count");
    CALL(__hipRegisterFunction, binary, &library.stub, name, name, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
    tag_use(e, name);
    CALL(hipLaunchKernel, (const void*)&library.stub, dim3(1), dim3(1), nullptr, 0, e.pick(kStream));
    e.settle();
}

void register_variable(Episode& e, void** binary, Registered& library) {
    const char* name = draw_name(e, "counts");
    const void* symbol = library.variable;
    int kind = e.below(3);
    kind == 0   ? CALL(__hipRegisterVar, binary, symbol, name, name, 0, sizeof library.variable, 0, 0)
    : kind == 1 ? CALL(__hipRegisterSurface, binary, symbol, name, name, 1, 0)
                : CALL(__hipRegisterTexture, binary, symbol, name, name, 1, 0, 0);
    size_t size = 0;
    tag_use(e, name);
    CALL(hipGetSymbolSize, &size, symbol).out("size", size);
}

void register_managed(Episode& e, void** binary, Registered& library) {
    static const unsigned initial = 7;
    if (CALL(__hipRegisterManagedVar, binary, &library.managed, e.or_null(&initial, "initial"), "shared_count", 4, 4)
            .out("memory-given", library.managed != nullptr) &&
        library.managed) {
        e.observe("value", *static_cast<unsigned*>(library.managed));
    }
}

} // namespace

ACTION(register_code, 50) {
    Registered& library = new_library();
    library.wrapper.magic += e.fault("wrapper:magic");
    library.wrapper.version += e.fault("wrapper:version");
    void** binary = nullptr;
    e.call("__hipRegisterFatBinary", [&] { return (binary = __hipRegisterFatBinary(&library.wrapper)) != nullptr; });
    if (!binary) {
        return;
    }
    e.one_of({register_kernel, register_kernel, register_variable, register_variable, register_variable,
              register_managed})(e, binary, library);
    if (e.fault("binary:null")) {
        CALL(__hipUnregisterFatBinary, nullptr);
    }
    CALL(__hipUnregisterFatBinary, binary);
    library.image = std::string();
}
