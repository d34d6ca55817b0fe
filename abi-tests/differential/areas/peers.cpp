// Access from one device to the memory of another.
#include "kernels.h"
#include "memory.h"

namespace {

// Two devices, which are now and then "devices:same".
std::pair<int, int> two_devices(Episode& e) {
    const int first = e.device(), second = e.device("peer");
    if (first == second) {
        e.tag("devices:same");
    }
    return {first, second};
}

ACTION(can_access_peer, 10) {
    const auto [device, peer] = two_devices(e);
    int can = 77;
    CALL(hipDeviceCanAccessPeer, e.or_null(&can, "result"), device, peer).out("can", can);
}

ACTION(link_attribute, 15) {
    const auto [device, peer] = two_devices(e);
    const auto attribute = e.choice("attribute", {hipDevP2PAttrPerformanceRank, hipDevP2PAttrAccessSupported,
                                                  hipDevP2PAttrNativeAtomicSupported, hipDevP2PAttrHipArrayAccessSupported});
    if (attribute == hipDevP2PAttrNativeAtomicSupported) {
        e.tag("attribute:atomics");
    }
    int value = 77;
    CALL(hipDeviceGetP2PAttribute, e.or_null(&value, "result"), attribute, device, peer).out("value", value);
}

ACTION(link_type, 10) {
    const auto [device, peer] = two_devices(e);
    uint32_t type = 77, hops = 77;
    CALL(hipExtGetLinkTypeAndHopCount, device, peer, e.or_null(&type, "type"), e.or_null(&hops, "hops"))
        .out("type", type)
        .out("hops", hops);
}

int peer_of_first_device(Episode& e) {
    const int peer = e.device("peer");
    return peer == 0 ? e.or_bad(1, "peer:itself", 0) : peer;
}

// It leaves the access disabled, as it found it.
ACTION(peer_access, 15) {
    bool is_enabled = false;
    for (int calls = e.between(1, 4); calls > 0; --calls) {
        e.tag(is_enabled ? "access:enabled" : "access:disabled");
        if (is_enabled == e.one_in(4)) {
            const int peer = peer_of_first_device(e);
            is_enabled |= bool(CALL(hipDeviceEnablePeerAccess, peer, e.choice<unsigned>("flags", {0})));
        } else {
            is_enabled &= !CALL(hipDeviceDisablePeerAccess, peer_of_first_device(e));
        }
    }
    if (!is_enabled) {
        return;
    }
    const Buffer remote = remote_buffer(e, "data");
    unsigned count = 64, value = e.below(1000);
    const void* arguments[] = {&remote.base, &count, &value};
    CALL(hipLaunchKernel, kAddKernel, dim3(1), dim3(64), const_cast<void**>(arguments), size_t(0), hipStream_t(nullptr))
        .wrote(remote.base);
    SETUP(hipDeviceDisablePeerAccess(1));
}

} // namespace
