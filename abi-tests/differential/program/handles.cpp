// The episode's handles, and its end.
#include <algorithm>

#include "parts.h"

const Kind<hipStream_t> kStream{"stream",
                                [](Episode& e) {
                                    hipStream_t stream;
                                    SETUP(hipStreamCreate(&stream));
                                    return stream;
                                },
                                hipStreamDestroy};

const Kind<hipEvent_t> kEvent{"event",
                              [](Episode& e) {
                                  hipEvent_t event;
                                  SETUP(hipEventCreate(&event));
                                  return event;
                              },
                              hipEventDestroy};

Episode::Episode(const Request& request) : parts_(new Parts(request)) {
    parts_->random = request.seed;
    parts_->random = below(UINT64_MAX) + request.number;
    parts_->random = below(UINT64_MAX);
}

Episode::~Episode() {
    while (!parts_->ends_process && !parts_->owned.empty()) {
        std::function<void()> release = std::move(parts_->owned.back().release);
        parts_->owned.pop_back();
        release();
    }
}

void Episode::end_process() { parts_->ends_process = true; }

void Episode::defer(std::function<void()> clean_up) { parts_->owned.push_back({nullptr, nullptr, clean_up}); }

std::shared_ptr<void>& Episode::state_slot(const void* key) { return parts_->states[key]; }

void* Episode::pick_handle(const AnyKind& kind) {
    std::vector<const void*> live;
    for (const Parts::Owned& owned : parts_->owned) {
        if (owned.kind == kind.identity) {
            live.push_back(owned.address);
        }
    }
    // A new one could take the address of a stale one that was drawn for the same call.
    bool wants_another = live.size() < 3 && !parts_->has_fault && !capturing() && one_in(6);
    if (!live.empty() && !wants_another) {
        return const_cast<void*>(live[below(live.size())]);
    }
    if (capturing()) {
        skip();
    }
    void* handle = kind.make(*this);
    add_handle(kind, handle);
    return handle;
}

void* Episode::draw_handle(const AnyKind& kind, const std::string& name) {
    void* handle = or_null(pick_handle(kind), name);
    return !capturing() && fault(name + ":stale") ? stale_handle(kind) : handle;
}

void* Episode::stale_handle(const AnyKind& kind) {
    void* handle = kind.make(*this);
    require(kind.destroy(handle), kind.name);
    parts_->unname(handle);
    return handle;
}

void Episode::add_handle(const AnyKind& kind, void* handle) {
    name(kind.name, handle);
    parts_->owned.push_back({kind.identity, handle, [destroy = kind.destroy, handle] { (void)destroy(handle); }});
}

void Episode::remove_handle(const void* kind, void* handle) {
    auto& owned = parts_->owned;
    auto is_it = [&](const Parts::Owned& one) { return one.kind == kind && one.address == handle; };
    if (auto found = std::find_if(owned.begin(), owned.end(), is_it); handle && found != owned.end()) {
        owned.erase(found);
        parts_->unname(handle);
    }
}

hipStream_t Episode::stream(const std::string& name) {
    if (capturing()) {
        tag(name + ":capturing");
        return parts_->capturing;
    }
    hipStream_t created = pick(kStream);
    if (fault(name + ":stale")) {
        return stale(kStream);
    }
    switch (below(10)) {
    case 0:
    case 1:
        tag(name + ":default");
        return nullptr;
    case 2:
        tag(name + ":per-thread");
        return hipStreamPerThread;
#ifdef hipStreamLegacy
    case 3:
        tag(name + ":legacy");
        return hipStreamLegacy;
#endif
    default:
        return created;
    }
}

void Episode::settle() {
    if (!capturing()) {
        require(hipDeviceSynchronize(), "hipDeviceSynchronize");
    }
}
