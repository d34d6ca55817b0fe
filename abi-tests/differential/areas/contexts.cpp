// Contexts and primary contexts.
#include "devices.h"

namespace {

struct Contexts {
    hipCtx_t of_device[2] = {};
};

hipCtx_t primary(Episode& e, int device) {
    hipCtx_t& context = e.state<Contexts>().of_device[device];
    if (!context) {
        SETUP(hipDevicePrimaryCtxRetain(&context, device));
        e.name("context", context);
    }
    return context;
}

void name_contexts(Episode& e) { primary(e, 0), primary(e, 1); }

hipCtx_t draw_context(Episode& e, int device) {
    static char made_up[4096];
    name_contexts(e);
    if (e.fault("context:made-up")) return reinterpret_cast<hipCtx_t>(made_up);
    return e.or_null(primary(e, device), "context");
}

void observe_device(Episode& e) {
    int device = -1;
    SETUP(hipGetDevice(&device));
    e.observe("device", device);
}

// One thread's calls on its stack of contexts, each made with either device current.
class Stack {
  public:
    explicit Stack(Episode& episode) : e(episode) {}

    void step() {
        current_ = e.below(2), target_ = e.below(2);
        SETUP(hipSetDevice(current_));
        (this->*e.one_of({&Stack::push, &Stack::pop, &Stack::replace, &Stack::create_and_destroy}))();
    }

  private:
    void push() {
        if (CALL(hipCtxPushCurrent, draw_context(e, target_))) earlier_.push_back(current_);
        observe_device(e);
    }

    void pop() {
        hipCtx_t popped = nullptr;
        tag_pop();
        if (CALL(hipCtxPopCurrent, e.one_in(4) ? nullptr : &popped).out("context", popped)) earlier_.pop_back();
        observe_device(e);
    }

    void replace() {
        hipCtx_t context = draw_context(e, target_);
        if (!context) tag_pop();
        if (CALL(hipCtxSetCurrent, context)) {
            if (context && earlier_.empty()) earlier_.push_back(current_);
            if (!context && !earlier_.empty()) earlier_.pop_back();
        }
        observe_device(e);
    }

    void create_and_destroy() {
        hipCtx_t context = nullptr;
        const int device = e.device();
        if (device != current_) e.tag("device:not-current");
        if (!CALL(hipCtxCreate, e.or_null(&context, "result"), 0u, device).out("context", context)) return;
        observe_device(e);
        SETUP(hipSetDevice(current_));
        if (!CALL(hipCtxDestroy, e.or_null(context, "context"))) SETUP(hipCtxDestroy(context));
        observe_device(e);
    }

    void tag_pop() {
        if (earlier_.empty()) {
            e.tag("stack:empty");
        } else if (earlier_.back() != current_) {
            e.tag("stack:pushed-on-other-device");
        }
    }

    Episode& e;
    int current_ = 0, target_ = 0;
    // The device that was current at each push.
    std::vector<int> earlier_;
};

} // namespace

ACTION(context_stack, 20) {
    name_contexts(e);
    on_new_thread([&] {
        Stack stack(e);
        for (int steps = e.between(1, 6); steps > 0; --steps) stack.step();
    });
}

ACTION(context_flags, 10) {
    hipCtx_t context = nullptr;
    SETUP(hipSetDeviceFlags(kRestingFlags));
    unsigned flags = draw_device_flags(e);
    if (const Outcome outcome = CALL(hipCtxCreate, &context, flags, 0)) {
        SETUP(hipGetDeviceFlags(&flags));
        outcome.out("flags", flags);
        CALL(hipCtxGetFlags, e.or_null(&flags, "flags")).out("flags", flags);
        SETUP(hipCtxDestroy(context));
    }
    SETUP(hipSetDeviceFlags(kRestingFlags));
}

ACTION(current_context, 10) {
    name_contexts(e);
    const OnDevice on(e, e.below(2));
    hipCtx_t context = nullptr;
    hipDevice_t device = -1;
    CALL(hipCtxGetCurrent, e.or_null(&context, "result")).out("context", context);
    CALL(hipCtxGetDevice, e.or_null(&device, "result")).out("device", device);
}

ACTION(context_settings, 50) {
    hipFuncCache_t cache = hipFuncCachePreferEqual;
    hipSharedMemConfig banks = hipSharedMemBankSizeDefault;
    std::conditional_t<HIP_SINCE(7, 0), unsigned, int> version = 0;
    switch (e.below(6)) {
    case 0: CALL(hipCtxSetCacheConfig, draw_cache_preference(e)); break;
    case 1: CALL(hipCtxGetCacheConfig, e.or_null(&cache, "result")).out("preference", cache); break;
    case 2: CALL(hipCtxSetSharedMemConfig, draw_bank_size(e)); break;
    case 3: CALL(hipCtxGetSharedMemConfig, e.or_null(&banks, "result")).out("banks", banks); break;
    case 4: CALL(hipCtxGetApiVersion, draw_context(e, 0), e.or_null(&version, "result")); break;
    default: CALL(hipCtxSynchronize);
    }
}

ACTION(context_peers, 20) {
    if (CALL(hipCtxEnablePeerAccess, draw_context(e, e.below(2)), 0u)) {
        CALL(hipCtxDisablePeerAccess, draw_context(e, e.below(2)));
    }
    SETUP(hipCtxDisablePeerAccess(primary(e, 1)));
}

ACTION(retain_primary_context, 10) {
    name_contexts(e);
    hipCtx_t context = nullptr;
    CALL(hipDevicePrimaryCtxRetain, e.or_null(&context, "result"), e.device()).out("context", context);
    CALL(hipDevicePrimaryCtxRelease, e.device());
}

ACTION(primary_context_state, 10) {
    // Whether an unused device is active depends on earlier episodes.
    const Buffer used = e.buffer(kDevice);
    SETUP(hipMemset(used.base, 1, 1));
    e.settle();
    unsigned flags = 9;
    int active = 9;
    const int device = e.device();
    CALL(hipDevicePrimaryCtxGetState, device, e.one_in(4) ? nullptr : &flags, e.one_in(4) ? nullptr : &active)
        .out("flags", flags)
        .out("active", device == 0 ? active : 0);
}

ACTION(primary_context_flags, 10) { CALL(hipDevicePrimaryCtxSetFlags, e.device(), draw_device_flags(e)); }

ACTION(reset_primary_context, 12) {
    const int device = e.device();
    if (device == 0 || device == 1) {
        if (!e.one_in(4)) e.skip();
        e.end_process();
    }
    CALL(hipDevicePrimaryCtxReset, device);
}
