/* A program with no kernel of its own, linked against fixtures/plugin.hip. */
#include <rosehip.h>

hipError_t plugin_store(unsigned* cell, unsigned value);

int main(void) {
    void* cell;
    unsigned value = 0;
    return hipMalloc(&cell, sizeof value) || plugin_store(cell, 7) || hipMemcpyDtoH(&value, cell, sizeof value) ||
           value != 701;
}
