// Libraries and their functions, looked up at run time. What is missing ends the test.
#pragma once

#include <dlfcn.h>

#include "child.h"

namespace harness {

// Opens a library that was built beside this program.
inline void* open_library(const char* name) {
    void* library = dlopen(built_file(name).c_str(), RTLD_NOW);
    if (!library) {
        stop(__FILE__, __LINE__, dlerror());
    }
    return library;
}

// A library that the process has already.
inline void* loaded_library(const std::string& name) {
    void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
    if (!library) {
        stop(__FILE__, __LINE__, name + " is not loaded");
    }
    return library;
}

template <class Type> Type* symbol_in(void* library, const char* name) {
    void* address = dlsym(library, name);
    if (!address) {
        stop(__FILE__, __LINE__, format("there is no symbol %s", name));
    }
    return reinterpret_cast<Type*>(address);
}

} // namespace harness
