// The calls that a compiler's code makes, which no header declares.
#pragma once

#include <cstddef>

struct FatBinaryWrapper {
    unsigned magic = 0x48495046, version = 1;
    const void *image = nullptr, *unused = nullptr;
};

extern "C" {
void** __hipRegisterFatBinary(const FatBinaryWrapper* wrapper);
void __hipUnregisterFatBinary(void** binary);
void __hipRegisterFunction(void** binary, const void* stub, const char* host_name, const char* name, int limit, void*,
                           void*, void*, void*, void*);
void __hipRegisterVar(void** binary, const void* shadow, const char* host_name, const char* name, int is_extern,
                      size_t size, int is_constant, int is_global);
void __hipRegisterManagedVar(void** binary, void** pointer, const void* initial, const char* name, size_t size,
                             unsigned alignment);
void __hipRegisterSurface(void** binary, const void* shadow, const char* host_name, const char* name, int type,
                          int is_extern);
void __hipRegisterTexture(void** binary, const void* shadow, const char* host_name, const char* name, int type,
                          int is_normalized, int is_extern);
}

inline void register_function(void** binary, const void* stub, const char* name) {
    __hipRegisterFunction(binary, stub, name, name, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
}
