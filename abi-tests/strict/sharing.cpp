// Host memory that ROCr shares between processes, which no HIP call reaches: its IPC signals.
#include <hsa/hsa_ext_amd.h>

#include "partner.h"
#include "rocr.h"

using namespace harness;

CHILD(decrement) {
    const Channel test = Channel::to_test();
    const auto handle = test.receive<hsa_amd_ipc_signal_t>();
    hsa_signal_t signal;
    HSA(hsa_init());
    HSA(hsa_amd_ipc_signal_attach(&handle, &signal));
    hsa_signal_subtract_screlease(signal, 1);
    CHECK_EQ(hsa_signal_destroy(signal), HSA_STATUS_SUCCESS);
}

static void share_a_signal() {
    hsa_signal_t signal;
    hsa_amd_ipc_signal_t handle;
    HSA(hsa_init());
    HSA(hsa_amd_signal_create(5, 0, nullptr, HSA_AMD_SIGNAL_IPC, &signal));
    HSA(hsa_amd_ipc_signal_create(signal, &handle));
    Partner("sharing.decrement").send(handle);
    CHECK_EQ(hsa_signal_load_scacquire(signal), 4);
}

CASE(a_signal_by_the_drivers_ioctls, abi) { in_child_with({"HSA_ENABLE_IPC_MODE_LEGACY=1"}, share_a_signal); }

// ROCr 5.2 does not know the setting.
CASE(a_signal_by_dma_buf, abi) { in_child_with({"HSA_ENABLE_IPC_MODE_LEGACY=0"}, share_a_signal); }
