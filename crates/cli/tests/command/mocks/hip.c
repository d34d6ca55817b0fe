/* A stand-in for a HIP library. NAME says whose it is, and of which ABI. */

#include <pthread.h>
#include <stddef.h>

static __thread int dynamic_value = 1;
static __thread int static_value __attribute__((tls_model("initial-exec"))) = 1;

static void *count(void *sum) {
    *(int *)sum = ++dynamic_value + ++static_value;
    return NULL;
}

/* Also checks thread-locals, which auditing changes the layout of. */
const char *hip_name(void) {
    int here = 0, there = 0;
    pthread_t thread;
    count(&here);
    if (pthread_create(&thread, NULL, count, &there) != 0 || pthread_join(thread, NULL) != 0)
        return "no thread";
    return here >= 4 && there == 4 ? NAME : "broken thread-locals";
}
