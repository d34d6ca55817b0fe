/* Opens libraries and calls them, as an interpreter does. Its arguments are steps:
 *   now:PATH, lazy:PATH, global:PATH, deep:PATH   open a library in that way
 *   NAME   prints what that function of the last library gives; before the first, of the program
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static int flags_of(const char* step) {
    switch (step[0]) {
        case 'n': return RTLD_NOW;
        case 'g': return RTLD_NOW | RTLD_GLOBAL;
        case 'd': return RTLD_LAZY | RTLD_DEEPBIND;
        default: return RTLD_LAZY;
    }
}

int main(int count, char** steps) {
    void* library = dlopen(NULL, RTLD_LAZY);
    for (int i = 1; i < count; ++i) {
        const char* path = strchr(steps[i], ':');
        void* found = path ? dlopen(path + 1, flags_of(steps[i])) : dlsym(library, steps[i]);
        if (!found) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        if (path) {
            library = found;
        } else {
            printf("%d ", ((int (*)(void))found)());
        }
    }
    return 0;
}
