/* Links against an installed rosehip, with none of AMD's files, and prints which HIP it got. */
#include <rosehip.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int version = 0, devices = 0;
    if (hipRuntimeGetVersion(&version) || hipGetDeviceCount(&devices)) return 1;
#ifdef LEAK
    for (int i = 0; i < 10; ++i) {
        void* volatile lost = malloc(LEAK);
        (void)lost;
    }
#endif
    printf("HIP %d, %d GPU\n", version / 10000000, devices);
    return 0;
}
