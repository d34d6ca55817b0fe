/* Opens the HIP library that its argument names, uses a GPU, and prints the major HIP version. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** arguments) {
    void* library = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", count == 2 ? dlerror() : "usage: open-library NAME");
        return 1;
    }
    int (*get_version)(int*) = dlsym(library, "hipRuntimeGetVersion");
    int (*allocate)(void**, size_t) = dlsym(library, "hipMalloc");
    int version = 0;
    void* block = NULL;
    if (get_version(&version) != 0 || allocate(&block, 64) != 0) {
        fputs("a HIP call failed\n", stderr);
        return 1;
    }
    printf("%d\n", version / 10000000);
    return 0;
}
