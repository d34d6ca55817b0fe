// Kernels whose packets and arguments are compared. HIP's headers are left out, since this is
// compiled for many GPUs.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))

// Each version of code object has names of its own.
#define NAMED(name) JOINED(name, VERSION)
#define JOINED(name, version) PASTED(name, version)
#define PASTED(name, version) name##_v##version

struct Odd {
    short parts[3];
};

#define PARAMETERS unsigned *data, char small, double real, Odd odd, unsigned value

// One thread stores the arguments and the size of the launch.
#define REPORT(extra)                                                                              \
    if (is_first_thread()) {                                                                       \
        data[0] += value + (extra);                                                                \
        data[1] = small + unsigned(real) + odd.parts[0] + odd.parts[2];                            \
        store_size(data + 2);                                                                      \
    }

static DEVICE bool is_first_thread() {
    return !(__builtin_amdgcn_workitem_id_x() | __builtin_amdgcn_workitem_id_y() | __builtin_amdgcn_workitem_id_z() |
             __builtin_amdgcn_workgroup_id_x() | __builtin_amdgcn_workgroup_id_y() | __builtin_amdgcn_workgroup_id_z());
}

static DEVICE void store_size(unsigned* to) {
    to[0] = __builtin_amdgcn_grid_size_x();
    to[1] = __builtin_amdgcn_grid_size_y();
    to[2] = __builtin_amdgcn_grid_size_z();
}

KERNEL NAMED(probe_nothing)() {}

KERNEL NAMED(probe_plain)(PARAMETERS) { REPORT(0) }

// The compiler cannot tell which hidden arguments this reads, so it asks for all.
KERNEL NAMED(probe_hidden)(PARAMETERS) {
    extern SHARED volatile char dynamic[];
    asm volatile("" ::"s"(__builtin_amdgcn_implicitarg_ptr()), "s"(__builtin_amdgcn_queue_ptr()));
    REPORT(data ? 0 : dynamic[0])
}

KERNEL NAMED(probe_scratch)(PARAMETERS) {
    volatile unsigned words[40];
    words[value % 40] = 5;
    REPORT(words[value % 40])
}

static DEVICE __attribute__((noinline)) unsigned depth(unsigned steps) {
    volatile unsigned kept = steps;
    return steps ? depth(steps - 1) + kept : 0;
}

KERNEL NAMED(probe_stack)(PARAMETERS) { REPORT(depth(value % 3)) }

KERNEL __attribute__((amdgpu_flat_work_group_size(1, 64))) NAMED(probe_bounded)(PARAMETERS) {
    static SHARED volatile unsigned words[256];
    words[value % 256] = 3;
    REPORT(words[value % 256])
}
