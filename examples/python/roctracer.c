/* CuPy's wheel does not load without libroctracer64.so.4, which Debian does not package. It imports
 * only these two calls, for cupyx.profiler. */
#include <stdio.h>

void roctracer_start(void) { fputs("roctracer_start: this system has no ROCTracer, so nothing is traced\n", stderr); }

void roctracer_stop(void) {}
