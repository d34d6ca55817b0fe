// Each kernel takes two pointers, and runs as one work-item.
#define KERNEL extern "C" __attribute__((global)) void

KERNEL add_one(const unsigned* from, unsigned* to) { *to = *from + 1; }

KERNEL take_ticket(unsigned* counter, unsigned* ticket) {
    *ticket = __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

KERNEL set_up_gws(unsigned*, unsigned*) { __builtin_amdgcn_ds_gws_init(0, 0); }

KERNEL meet_at_gws(unsigned*, unsigned*) { __builtin_amdgcn_ds_gws_barrier(0, 0); }

// Its packet has to give it 1 KiB of scratch.
KERNEL use_stack(const unsigned* from, unsigned* to) {
    volatile unsigned stack[250];
    stack[*from] = 42;
    *to = stack[*from];
}

KERNEL read_unset(const unsigned* from, unsigned* to) {
    static __attribute__((shared)) volatile unsigned shared;
    unsigned vector, scalar;
    asm volatile("v_mov_b32 %0, v30\n s_mov_b32 %1, s30" : "=v"(vector), "=s"(scalar) : : "v30", "s30");
    to[0] = *from, to[1] = shared, to[2] = vector, to[3] = scalar;
}

// Stores the hidden argument that names its queue, which the second line makes the compiler ask for.
KERNEL name_queue(unsigned*, unsigned* to) {
    to[0] = ((const unsigned*)__builtin_amdgcn_implicitarg_ptr())[200 / 4];
    to[1] = (unsigned long)__builtin_amdgcn_queue_ptr();
}
