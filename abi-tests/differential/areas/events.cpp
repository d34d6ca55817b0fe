// Events, and what calls say of work that is held back.
#include "devices.h"

static unsigned draw_flags(Episode& e) {
    constexpr unsigned kNoSystemFence = 0x20000000;
    if (e.fault("flags:unknown")) return e.one_of({8u, 0x100u, 0x10000000u});
    if (e.fault("flags:two-releases")) return hipEventReleaseToSystem | e.one_of<unsigned>({hipEventReleaseToDevice, kNoSystemFence});
    if (e.fault("flags:shared-with-timing")) return hipEventInterprocess;
    return e.one_of<unsigned>({0, hipEventBlockingSync}) | e.one_of<unsigned>({0, 0, hipEventDisableTiming}) |
           e.one_of<unsigned>({0, 0, hipEventReleaseToDevice, hipEventReleaseToSystem, kNoSystemFence});
}

// An event for one action.
class Event {
  public:
    explicit Event(Episode& e, unsigned flags = hipEventDefault, int device = 0) {
        const OnDevice on(e, device);
        SETUP(hipEventCreateWithFlags(&event_, flags));
    }
    Event(const Event&) = delete;
    ~Event() { (void)hipEventDestroy(event_); }
    hipEvent_t get() const { return event_; }

  private:
    hipEvent_t event_ = nullptr;
};

ACTION(create_event, 20) {
    hipEvent_t event = nullptr, *result = e.or_null(&event, "result");
    const unsigned flags = e.one_in(3) ? 0 : draw_flags(e);
    if (!(flags ? CALL(hipEventCreateWithFlags, result, flags) : CALL(hipEventCreate, result))) return;
    if (flags & hipEventInterprocess) {
        SETUP(hipEventDestroy(event));
    } else {
        e.add(kEvent, event);
    }
}

ACTION(destroy_event, 10) {
    hipEvent_t event = e.draw(kEvent);
    if (CALL(hipEventDestroy, event)) e.remove(kEvent, event);
}

// AMD's library crashes in a wait for an event of hipStreamLegacy, so that has an action of its own.
static void leave_fit_for_waits([[maybe_unused]] Episode& e, [[maybe_unused]] hipEvent_t event,
                                [[maybe_unused]] hipStream_t stream) {
#ifdef hipStreamLegacy
    if (stream == hipStreamLegacy) SETUP(hipEventRecord(event, nullptr));
#endif
}

ACTION(record_event, 25) {
    const Event foreign(e, hipEventDefault, 1);
    hipStream_t stream = e.stream();
    hipEvent_t event = e.fault("event:of-other-device") ? foreign.get() : e.draw(kEvent);
#if HIP_SINCE(6, 4)
    if (e.one_in(3)) {
        const auto flags = e.choice<unsigned>("flags", {hipEventRecordDefault, hipEventRecordExternal});
        if (CALL(hipEventRecordWithFlags, event, stream, flags)) leave_fit_for_waits(e, event, stream);
        return;
    }
#endif
    if (CALL_OR_SPT(hipEventRecord, event, stream)) leave_fit_for_waits(e, event, stream);
}

#ifdef hipStreamLegacy
ACTION(wait_for_legacy_stream, 1) {
    const Event event(e);
    SETUP(hipEventRecord(event.get(), hipStreamLegacy));
    hipStream_t stream = e.pick(kStream);
    e.tag("event:of-legacy-stream");
    CALL(hipStreamWaitEvent, stream, event.get(), 0u);
}
#endif

ACTION(wait_for_event, 20) {
    const Event foreign(e, hipEventDefault, 1);
    unsigned flags = e.or_bad(0u, "flags:unknown", 2);
    // HIP 5 has no such flag, and 5.7 would report a second fault before it.
    if (kLateHip5) {
        flags = e.or_bad(flags, "flags:external", 1);
    } else if (!flags && e.one_in(30)) {
        e.tag("flags:external"), flags = 1;
    }
    hipStream_t stream = e.stream();
    CALL_OR_SPT(hipStreamWaitEvent, stream, e.one_in(8) ? foreign.get() : e.draw(kEvent), flags);
}

ACTION(query_event, 10) {
    e.settle();
    CALL(hipEventQuery, e.draw(kEvent));
}

ACTION(synchronize_event, 10) { CALL(hipEventSynchronize, e.draw(kEvent)); }

ACTION(event_of_destroyed_stream, 1) {
    const Event event(e);
    hipStream_t stream = kStream.make(e);
    SETUP(hipEventRecord(event.get(), stream));
    SETUP(hipStreamDestroy(stream));
    e.tag("event:of-destroyed-stream");
    CALL(hipEventSynchronize, event.get());
}

// Between any two of the episode's events, which may lack timing or a record.
ACTION(any_elapsed_time, 10) {
    const Event foreign(e, hipEventDefault, 1);
    e.settle();
    float time = 0;
    hipEvent_t start = e.fault("start:of-other-device") ? foreign.get() : e.draw(kEvent, "start");
    CALL(hipEventElapsedTime, e.or_null(&time, "result"), start, e.draw(kEvent, "stop"));
}

ACTION(elapsed_time, 10) {
    const Event start(e), stop(e);
    hipStream_t stream = e.pick(kStream);
    SETUP(hipEventRecord(start.get(), stream));
    SETUP(hipEventRecord(stop.get(), stream));
    SETUP(hipEventSynchronize(stop.get()));
    float time = -1;
    if (e.one_in(4)) {
        CALL(hipEventElapsedTime, &time, stop.get(), stop.get()).out("time", time);
    } else {
        CALL(hipEventElapsedTime, &time, start.get(), stop.get()).out("is-forward", time >= 0);
    }
}

namespace {

// Holds a stream back with a callback, until it is opened or leaves its scope.
class Gate {
  public:
    Gate(Episode& e, hipStream_t stream) : stream_(stream) {
        const auto wait = [](hipStream_t, hipError_t, void* gate) { static_cast<Gate*>(gate)->opened_.wait(); };
        SETUP(hipStreamAddCallback(stream, wait, this, 0));
    }
    ~Gate() {
        opening_.set_value();
        (void)hipStreamSynchronize(stream_);
    }

  private:
    hipStream_t stream_;
    std::promise<void> opening_;
    std::future<void> opened_ = opening_.get_future();
};

} // namespace

ACTION(held_work, 5) {
    const Event before(e), behind(e);
    hipStream_t held = e.pick(kStream), other = e.pick(kStream);
    float time = 0;
    SETUP(hipEventRecord(before.get(), held));
    e.settle();
    {
        const Gate gate(e, held);
        CALL(hipEventRecord, behind.get(), held);
        CALL(hipStreamWaitEvent, other, behind.get(), 0u);
        CALL_OR_SPT(hipStreamQuery, e.one_of({held, other}));
        CALL(hipEventQuery, e.one_of({before.get(), behind.get()}));
        CALL(hipEventElapsedTime, &time, before.get(), behind.get());
    }
    CALL(hipEventQuery, behind.get());
    e.settle();
}

ACTION(share_event, 6) {
    const Event shared(e, hipEventInterprocess | hipEventDisableTiming);
    hipIpcEventHandle_t handle = {};
    hipEvent_t event = e.fault("event:not-shared") ? e.pick(kEvent) : e.or_null(shared.get(), "event"), opened = nullptr;
    if (!CALL(hipIpcGetEventHandle, e.or_null(&handle, "result"), event)) return;
    if (e.fault("handle:empty")) handle = {};
    hipEvent_t* result = e.or_null(&opened, "result");
    e.tag("handle:own");
    if (CALL(hipIpcOpenEventHandle, result, handle)) SETUP(hipEventDestroy(opened));
}

// No library can import a semaphore, so only lists of none are valid.
ACTION(external_semaphores, 20) {
    const hipExternalSemaphore_t semaphores[] = {nullptr};
    const hipExternalSemaphoreSignalParams signal = {};
    const hipExternalSemaphoreWaitParams wait = {};
    if (e.fault("semaphore:null")) return void(CALL(hipDestroyExternalSemaphore, semaphores[0]));
    const auto list = e.or_null(+semaphores, "semaphores");
    const unsigned count = e.or_bad(0u, "semaphores:of-null", 1);
    e.one_in(2) ? CALL(hipSignalExternalSemaphoresAsync, list, e.or_null(&signal, "parameters"), count, e.stream())
                : CALL(hipWaitExternalSemaphoresAsync, list, e.or_null(&wait, "parameters"), count, e.stream());
}
