/* Opens the HIP library that its argument names, uses a GPU, and prints the major HIP version.
 * It also checks that threads keep their own errors. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* Gives its argument back if the thread has no error at first, and then keeps one. */
static void* fail_once(void* library) {
    int (*last_error)(void) = dlsym(library, "hipPeekAtLastError");
    int (*set_device)(int) = dlsym(library, "hipSetDevice");
    const int before = last_error();
    const int code = set_device(-1);
    return before == 0 && code != 0 && last_error() == code ? library : NULL;
}

static int fails_once_on_a_thread(void* library) {
    pthread_t thread;
    void* answer = NULL;
    return pthread_create(&thread, NULL, fail_once, library) == 0 && pthread_join(thread, &answer) == 0 && answer;
}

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
    if (!fails_once_on_a_thread(library) || !fail_once(library) || !fails_once_on_a_thread(library)) {
        fputs("threads do not keep their own errors\n", stderr);
        return 1;
    }
    printf("%d\n", version / 10000000);
    return 0;
}
