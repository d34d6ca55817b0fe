/* Prints the name of the HIP library that it was linked against, if any, and of each that its
 * arguments have it dlopen. Then prints the file of each HIP library that is mapped. */

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

const char *hip_name(void);

static void print_mapped(void) {
    char line[8192];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, "/libamdhip64") && strstr(line, " r-xp "))
            printf("mapped %s", strchr(line, '/'));
}

int main(int argc, char **argv) {
#ifdef LINKED
    puts(hip_name());
#endif
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        const char *(*name)(void) = library ? dlsym(library, "hip_name") : NULL;
        puts(name ? name() : "not loaded");
    }
    print_mapped();
    return 0;
}
