/* A library, to preload or to audit with, that says when it is loaded into the client. */

#include <stdio.h>
#include <string.h>

__attribute__((constructor)) static void announce(int argc, char **argv) {
    if (argc > 0 && strstr(argv[0], "client"))
        fputs(NAME "\n", stderr);
}

unsigned la_version(unsigned version) { return version; }
