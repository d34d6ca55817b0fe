/* The stand-in's Python extension, over fixtures/plugin.hip. */
#include <rosehip.h>

/* Python's stable ABI, since the toolchains lack Python.h. */
struct PyMethodDef {
    const char* name;
    void* (*function)(void* module, void* argument);
    int flags;
    const char* doc;
};
struct PyModuleDef {
    void* base[5];
    const char *name, *doc;
    long state_size;
    struct PyMethodDef* methods;
    void* hooks[4];
};
enum { METH_O = 8 };
void* PyModuleDef_Init(struct PyModuleDef* definition);
void* PyLong_AsVoidPtr(void* number);
void* PyLong_FromLong(long number);

hipError_t plugin_store(unsigned* cell, unsigned value);

/* Has a kernel write to a cell that somebody else allocated. Gives the value, or a HIP error below zero. */
static void* store(void* module, void* address) {
    (void)module;
    unsigned *cell = PyLong_AsVoidPtr(address), value = 0;
    hipPointerAttribute_t attributes;
    hipError_t error = hipPointerGetAttributes(&attributes, cell);
    if (!error) error = attributes.devicePointer == cell ? plugin_store(cell, 7) : hipErrorInvalidDevicePointer;
    if (!error) error = hipMemcpyDtoH(&value, cell, sizeof value);
    return PyLong_FromLong(error ? -(long)error : value);
}

void* PyInit_extension(void) {
    static struct PyMethodDef methods[] = {{"store", store, METH_O, NULL}, {0}};
    static struct PyModuleDef definition = {.base = {(void*)1}, .name = "extension", .methods = methods};
    return PyModuleDef_Init(&definition);
}
