// Memory, events and pools that processes share.
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "pools.h"

namespace {

constexpr const char* kExporterVariable = "DIFFERENTIAL_EXPORTER";
constexpr size_t kSharedSize = 4096;

struct Handles {
    hipIpcMemHandle_t memory;
    hipIpcEventHandle_t event;
};

// With the variable set, this program only writes handles to its input, and waits for that to close.
[[gnu::constructor]] void serve_as_exporter() {
    if (!getenv(kExporterVariable)) {
        return;
    }
    void* memory;
    hipEvent_t event = nullptr;
    Handles handles;
    const bool is_sent = hipMalloc(&memory, kSharedSize) == hipSuccess && hipMemset(memory, 0x3c, kSharedSize) == hipSuccess &&
                         hipDeviceSynchronize() == hipSuccess && hipIpcGetMemHandle(&handles.memory, memory) == hipSuccess &&
                         hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming) == hipSuccess &&
                         hipIpcGetEventHandle(&handles.event, event) == hipSuccess &&
                         write(STDIN_FILENO, &handles, sizeof handles) == sizeof handles;
    _exit(is_sent && read(STDIN_FILENO, &handles, 1) == 0 && hipEventDestroy(event) == hipSuccess ? EXIT_SUCCESS : EXIT_FAILURE);
}

// Starts an exporter, which lasts as long as this process.
hipError_t receive_handles(Handles* handles) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return hipErrorOperatingSystem;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    char name[] = "/proc/self/exe";
    char* const arguments[] = {name, nullptr};
    setenv(kExporterVariable, "1", 1);
    posix_spawn(nullptr, name, &actions, nullptr, arguments, environ);
    unsetenv(kExporterVariable);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return recv(ends[0], handles, sizeof *handles, MSG_WAITALL) == sizeof *handles ? hipSuccess : hipErrorOperatingSystem;
}

Handles foreign_handles(Episode& e) {
    static Handles handles;
    static const hipError_t received = receive_handles(&handles);
    SETUP(received);
    return handles;
}

ACTION(export_memory, 10) {
    const Buffer buffer = any_buffer(e, "ptr", e.fault("ptr:not-allocated-on-device") ? kAnyMemory & ~kDevice : kDevice);
    char* const address = or_bad_pointer(e, start_or_inside(e, buffer, "ptr"), "ptr");
    hipIpcMemHandle_t handle;
    CALL(hipIpcGetMemHandle, e.or_null(&handle, "result"), address);
}

ACTION(open_memory, 10) {
    hipIpcMemHandle_t handle{};
    if (e.fault("handle:own")) {
        SETUP(hipIpcGetMemHandle(&handle, e.buffer(kDevice).base));
    } else if (!e.fault("handle:zeroed")) {
        handle = foreign_handles(e).memory;
    }
    void* memory = nullptr;
    unsigned flags = e.choice<unsigned>("flags", {hipIpcMemLazyEnablePeerAccess});
    flags = e.or_bad(flags, "flags:other", !hipIpcMemLazyEnablePeerAccess);
    if (CALL(hipIpcOpenMemHandle, e.or_null(&memory, "result"), handle, flags)) {
        char bytes[kSharedSize];
        SETUP(hipMemcpy(bytes, memory, sizeof bytes, hipMemcpyDeviceToHost));
        e.observe_bytes("bytes", bytes, sizeof bytes);
        CALL(hipIpcCloseMemHandle, memory);
    }
}

ACTION(open_event, 5) {
    const hipIpcEventHandle_t handle = foreign_handles(e).event;
    hipEvent_t event = nullptr;
    if (CALL(hipIpcOpenEventHandle, e.or_null(&event, "result"), handle)) {
        CALL(hipEventSynchronize, event);
        CALL(hipEventDestroy, event);
    }
}

ACTION(close_other_memory, 3) {
    char* const address = e.buffer(kDevice | kPageable, "ptr").base;
    CALL(hipIpcCloseMemHandle, e.fault("ptr:not-opened") ? address : or_bad_pointer(e, address, "ptr"));
}

// The process imports its own pool, and stops at the first call that fails.
ACTION(share_pool, 25) {
    const hipMemPool_t pool = new_pool(e, kDescriptor);
    e.defer([pool] { (void)hipMemPoolDestroy(pool); });
    int descriptor = -1;
    const hipMemPool_t exported = e.fault("pool:not-for-export") ? e.pick(kPool) : e.or_null(pool, "pool");
    if (!CALL(hipMemPoolExportToShareableHandle, e.or_null(&descriptor, "result"), exported, descriptor_type(e),
              e.choice<unsigned>("flags", {0}))) {
        return;
    }
    e.defer([descriptor] { close(descriptor); });

    hipMemPool_t imported;
    if (!CALL(hipMemPoolImportFromShareableHandle, e.or_null(&imported, "result"),
              e.or_null(reinterpret_cast<void*>(intptr_t(descriptor)), "descriptor"), descriptor_type(e),
              e.choice<unsigned>("flags", {0}))) {
        return;
    }
    e.defer([imported] { (void)hipMemPoolDestroy(imported); });

    void* memory;
    SETUP(hipMallocFromPoolAsync(&memory, kSharedSize, pool, nullptr));
    e.defer([memory] { (void)hipFree(memory); });
    SETUP(hipMemset(memory, int(e.below(256)), kSharedSize));
    e.settle();
    hipMemPoolPtrExportData ticket;
    void* const named = e.fault("ptr:not-pooled") ? e.buffer(kDevice | kPageable, "ptr").base : e.or_null(memory, "ptr");
    void* seen;
    if (CALL(hipMemPoolExportPointer, e.or_null(&ticket, "result"), named) &&
        CALL(hipMemPoolImportPointer, e.or_null(&seen, "result"), e.or_null(imported, "pool"), e.or_null(&ticket, "ticket"))) {
        char bytes[kSharedSize];
        SETUP(hipMemcpy(bytes, seen, sizeof bytes, hipMemcpyDeviceToHost));
        e.observe_bytes("bytes", bytes, sizeof bytes);
        CALL(hipFree, seen);
    }
}

#if !HIP_SINCE(5, 3)
// HIP 5.2 exports no pool, so `share_pool` never gets to these.
ACTION(share_from_private_pool, 8) {
    hipMemPoolPtrExportData ticket{};
    hipMemPool_t imported;
    void* memory;
    switch (e.below(3)) {
    case 0: CALL(hipMemPoolImportFromShareableHandle, &imported, nullptr, kDescriptor, 0u); break;
    case 1: CALL(hipMemPoolExportPointer, e.or_null(&ticket, "result"), e.buffer(kDevice, "ptr").base); break;
    default: CALL(hipMemPoolImportPointer, e.or_null(&memory, "result"), e.pick(kPool), &ticket);
    }
}
#endif

} // namespace
