// A call that fails for want of a thread, and is made again, still waits for all that it has to.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "calls.h"
#include "runtime/graphs.h"

namespace no_threads {

// Makes `call` on a thread that can start no other, as at the limit of a container.
inline hipError_t without_threads(const std::function<hipError_t()>& call) {
    hipError_t result = hipSuccess;
    on_threads(1, [&](unsigned) {
        sock_filter rules[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 1, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        const sock_fprog program = {std::size(rules), rules};
        REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
        result = call();
    });
    return result;
}

CASE(null_stream_keeps_its_order) {
    const Pinned<unsigned> number;
    const Stream blocking;
    check_that_kernels_run();
    HostGate gate(blocking);
    append_digit<<<1, 1, 0, blocking>>>(number, 1);
    graphs::KernelCall second(append_digit, number, 2);
    const auto launch = [&] { return hipLaunchKernel(second.func, 1, 1, second.kernelParams, 0, nullptr); };
    CHECK_CODE(without_threads(launch), hipErrorOutOfMemory);
    HIP(launch());
    pause_briefly();
    gate.open();
    HIP(hipDeviceSynchronize());
    CHECK_EQ(number.load(), 12);
}

// The first launch's memory is read and freed on a stream that is held back.
CASE(graph_waits_for_the_free_of_its_memory) {
    const Pinned<unsigned> value, seen;
    const Stream launching(hipStreamNonBlocking), freeing(hipStreamNonBlocking);
    unsigned* memory = nullptr;
    const graphs::Exec exec(graphs::capture(launching, [&] {
        HIP(hipMallocAsync(reinterpret_cast<void**>(&memory), sizeof *memory, launching));
        graphs::copy_word<<<1, 1, 0, launching>>>(memory, value);
    }));
    *value = 1;
    exec.launch(launching);
    HIP(hipStreamSynchronize(launching));
    HostGate gate(freeing);
    graphs::copy_word<<<1, 1, 0, freeing>>>(seen, memory);
    HIP(hipFreeAsync(memory, freeing));
    *value = 2;
    CHECK_CODE(without_threads([&] { return hipGraphLaunch(exec, launching); }), hipErrorOutOfMemory);
    exec.launch(launching);
    pause_briefly();
    gate.open();
    HIP(hipDeviceSynchronize());
    CHECK_EQ(seen.load(), 1);
    HIP(hipFree(memory));
}

} // namespace no_threads
