/* A library that calls HIP. With -DREGISTERS it registers a fat binary, as one with kernels does. */
#include <rosehip.h>

#ifdef REGISTERS
void* __hipRegisterFatBinary(const void* wrapper);

__attribute__((constructor)) static void register_kernels(void) {
    static const struct {
        uint32_t magic, version;
        const char *image, *unused;
    } wrapper = {0x48495046, 1, "never read", NULL};
    __hipRegisterFatBinary(&wrapper);
}
#endif

int count_devices(void) {
    int count;
    return hipGetDeviceCount(&count);
}

int synchronize(void) { return hipDeviceSynchronize(); }

int major_version(void) {
    int version = 0;
    return hipRuntimeGetVersion(&version) == hipSuccess ? version / 10000000 : -1;
}
