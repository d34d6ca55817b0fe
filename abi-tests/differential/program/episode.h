// What an action uses: seeded draws, the episode's objects, and calls that go into the transcript.
// docs/differential.md explains the method.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#define HIP_SINCE(major, minor) (HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= (major) * 100 + (minor))

// The releases of HIP 5 after 5.2, which rosehip takes for 5.7.
constexpr bool kLateHip5 = HIP_SINCE(5, 3) && !HIP_SINCE(6, 0);

// ACTION(name, weight) or ACTION(name, weight, kCapturable) begins a function of `Episode& e`.
// Its area is the name of its file. A weight of 10 is usual for each export that it calls.
#define ACTION(name, ...)                                                                          \
    static void action_##name(Episode&);                                                           \
    static const Action registered_##name(__FILE__, #name, action_##name, __VA_ARGS__);            \
    static void action_##name([[maybe_unused]] Episode& e)

// Calls a function that returns hipError_t or hiprtcResult, and gives an Outcome.
#define CALL(function, ...)                                                                        \
    e.call(NAME_OF(function), [](auto... a) { return function(a...); }, ##__VA_ARGS__)
// The same, but one time in three it calls the _spt twin, if the headers declare one.
#define CALL_OR_SPT(function, ...)                                                                 \
    e.call_either(                                                                                 \
        #function, [](auto... a) { return function(a...); },                                       \
        [](auto... a) -> decltype(function##_spt(a...)) { return function##_spt(a...); }, ##__VA_ARGS__)
// Calls an export by its symbol, as in CALL_SYMBOL("hipInit", hipError_t(unsigned), 0).
#define CALL_SYMBOL(symbol, Signature, ...)                                                        \
    e.call(symbol, reinterpret_cast<std::add_pointer_t<Signature>>(e.exported(symbol)), ##__VA_ARGS__)
// A call that only prepares another. It is not counted, and a failure ends the episode.
#define SETUP(...) e.require(__VA_ARGS__, #__VA_ARGS__)

#define NAME_OF(function) #function

class Episode;
struct Request;

// The action only makes calls on e.stream() or on no stream, so it may run inside a capture.
constexpr bool kCapturable = true;

struct Action {
    Action(const char* file, const char* name, void (*run)(Episode&), unsigned weight, bool capturable = false);

    std::string area;
    const char* name;
    void (*run)(Episode&);
    unsigned weight;
    bool capturable;
};

// An argument or an output. Text is written as it is, an address or a handle by its name.
struct Value {
    enum { kSigned, kUnsigned, kReal, kAddress, kText, kOpaque } type = kOpaque;
    uint64_t bits = 0;
    double real = 0;
    std::string text;

    Value(const std::string& value) : type(kText), text(value) {}
    Value(dim3 value);
    template <class T> Value(const T& value) {
        if constexpr (std::is_pointer_v<T>) {
            type = kAddress, bits = reinterpret_cast<uint64_t>(value);
        } else if constexpr (std::is_null_pointer_v<T>) {
            type = kAddress;
        } else if constexpr (std::is_floating_point_v<T>) {
            type = kReal, real = value;
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            type = std::is_unsigned_v<T> ? kUnsigned : kSigned, bits = static_cast<uint64_t>(value);
        }
    }
};

// What a call did. It is true if the call succeeded; otherwise `out`, `text` and `wrote` do nothing.
class Outcome {
  public:
    Outcome(Episode& episode, int code) : episode_(episode), code_(code) {}
    explicit operator bool() const { return code_ == 0; }

    // Compares an output. An address that the episode has no name for is only "null" or "other".
    const Outcome& out(const char* name, const Value& value) const;
    // Compares a C string, which may be null.
    const Outcome& text(const char* name, const char* value) const;
    // Waits for the current device, then compares the whole buffer that `address` lies in.
    const Outcome& wrote(const void* address) const;

  private:
    Episode& episode_;
    int code_;
};

// A kind of handle. Define one as an inline or static constant.
template <class Handle> struct Kind {
    const char* name;
    // Makes a plain one with SETUP, when the episode has none or needs a stale one.
    Handle (*make)(Episode&);
    hipError_t (*destroy)(Handle);
};

extern const Kind<hipStream_t> kStream;
extern const Kind<hipEvent_t> kEvent;

// Kinds of memory, as a set. The episode makes buffers of the first five on need.
enum Memory : unsigned {
    kDevice = 1,
    kPinned = 2,
    kManaged = 4,
    kRegistered = 8,
    kPageable = 16,
    // Pools, mappings and whatever else an action adopts as such.
    kOtherDevice = 32,
    kGpuVisible = kDevice | kPinned | kManaged | kOtherDevice,
    kHost = kPinned | kRegistered | kPageable,
    kAnyMemory = 63,
};

// The size of the buffers that the episode makes. They are aligned to 256 bytes at least.
constexpr size_t kBufferSize = 8192;

struct Buffer {
    char* base;
    size_t size;
    Memory kind;
};

class Episode {
  public:
    explicit Episode(const Request& request);
    ~Episode();

    // Draws. Never let one depend on an address, on time, or on an output that is not compared.

    uint64_t below(uint64_t limit);
    uint64_t between(uint64_t first, uint64_t last) { return first + below(last - first + 1); }
    bool one_in(unsigned times) { return below(times) == 0; }
    template <class T> T one_of(std::initializer_list<T> values) { return values.begin()[below(values.size())]; }

    // Tags. They belong to the next call, and are what known/*.txt match: "ARGUMENT:WHAT".

    // Now and then true, at most once for a call: spoil an argument as the tag says.
    bool fault(const std::string& tag);
    // One time in three, one of these faults; else an empty string. For a call with many.
    std::string one_fault(std::initializer_list<const char*> tags);
    // Notes something valid that may matter, such as "stream:legacy".
    void tag(const std::string& tag);
    // `good`, or as a fault `bad`.
    template <class T> T or_bad(T good, const std::string& tag, std::common_type_t<T> bad) {
        return fault(tag) ? bad : good;
    }
    // `good`, or null with the tag "NAME:null".
    template <class T> T* or_null(T* good, const std::string& name) { return or_bad(good, name + ":null", nullptr); }
    // One of the values, or 0x7654 with the tag "NAME:unknown". For enums and flags.
    template <class T> T choice(const std::string& name, std::initializer_list<T> values) {
        return or_bad(one_of(values), name + ":unknown", static_cast<T>(kUnknownValue));
    }
    // A device's number, or "NAME:negative" or "NAME:absent". There are two devices, and an action
    // that leaves device 0 goes back to it.
    int device(const std::string& name = "device");

    // Handles. What is still there at the episode's end is destroyed, the newest first.

    // A live one.
    template <class H> H pick(const Kind<H>& kind) { return (H)pick_handle(erased(kind)); }
    // A live one, or "NAME:null" or "NAME:stale". NAME is the kind's unless it is given.
    template <class H> H draw(const Kind<H>& kind, const char* name = nullptr) {
        return (H)draw_handle(erased(kind), name ? name : kind.name);
    }
    // One that has just been destroyed. Make nothing between this and the call.
    template <class H> H stale(const Kind<H>& kind) { return (H)stale_handle(erased(kind)); }
    template <class H> void add(const Kind<H>& kind, H handle) { add_handle(erased(kind), (void*)handle); }
    // After a call has destroyed it.
    template <class H> void remove(const Kind<H>& kind, H handle) { remove_handle(&kind, (void*)handle); }
    // A created stream, "NAME:default", "NAME:per-thread", "NAME:legacy" (from HIP 6.2), or the fault
    // "NAME:stale". Inside `captured` it is that stream, with the tag "NAME:capturing".
    hipStream_t stream(const std::string& name = "stream");
    // Gives a name to `size` addresses that the episode does not own, such as a graph's node.
    void name(const char* kind, const void* address, size_t size = 1);

    // Memory. Every buffer has seeded contents.

    // A live buffer of one of the kinds, of kBufferSize bytes or more. Tags "NAME:device" and so on.
    Buffer buffer(unsigned kinds, const std::string& name = "");
    // An address in such a buffer with room for `bytes`, or "NAME:null", or "NAME:stale" (freed device memory).
    char* pointer(const std::string& name, unsigned kinds, size_t bytes, size_t alignment = 1);
    // Takes over what a call allocated, and fills it. `release` runs at the end unless it is forgotten.
    void adopt(void* base, size_t size, Memory kind, std::function<void()> release);
    void forget(const void* base);

    // Other things.

    // Waits for the current device. An action leaves no work in flight that touches memory.
    void settle();
    // Compares something that belongs to the last call, whether or not that succeeded.
    void observe(const char* name, const Value& value);
    void observe_bytes(const char* name, const void* host_bytes, size_t size);
    // Runs a kCapturable action of any area on a stream that the caller has begun to capture.
    // Call prepare_capture before the capture begins, since nothing can be made inside it.
    void prepare_capture();
    void captured(hipStream_t stream);
    bool capturing() const;
    // The last error is compared and cleared after each call. This leaves that of the next call standing.
    void keep_last_error();
    // Runs at the episode's end, in turn with the destruction of its objects.
    void defer(std::function<void()> clean_up);
    // The episode's one T, for an area's own records.
    template <class T> T& state() {
        static const char key = 0;
        std::shared_ptr<void>& slot = state_slot(&key);
        if (!slot) {
            slot = std::make_shared<T>();
        }
        return *static_cast<T*>(slot.get());
    }
    // Leaves the action, because it does not apply now.
    [[noreturn]] void skip();
    // Ends the episode after this action, with no clean-up, and the process too. For what cannot be
    // undone, such as a reset. It costs a second, so make it rare.
    void end_process();

    // What the macros use.

    template <class F, class... A> Outcome call(const char* name, F function, A... arguments) {
        if (!begin_call(name, {Value(arguments)...})) {
            return withheld();
        }
        using Returned = decltype(function(arguments...));
        if constexpr (std::is_void_v<Returned>) {
            function(arguments...);
            return end_call(hipSuccess);
        } else if constexpr (std::is_same_v<Returned, hipError_t>) {
            return end_call(function(arguments...));
        } else if constexpr (std::is_enum_v<Returned>) {
            return end_numbered_call(function(arguments...));
        } else {
            // Any other result is the output "value". Wrap a function that returns a struct in a lambda.
            Returned value = function(arguments...);
            Outcome outcome = end_call(hipSuccess);
            if constexpr (std::is_same_v<Returned, const char*>) {
                return outcome.text("value", value);
            } else {
                return outcome.out("value", value);
            }
        }
    }
    template <class F, class Twin, class... A> Outcome call_either(const char* name, F plain, Twin twin, A... arguments) {
        if constexpr (std::is_invocable_v<Twin, A...>) {
            if (one_in(3)) {
                return call((std::string(name) + "_spt").c_str(), twin, arguments...);
            }
        }
        return call(name, plain, arguments...);
    }
    // The address of an export. Skips the action if AMD's library lacks it.
    void* exported(const char* symbol);
    void require(hipError_t code, const char* call);

    struct Parts;
    Parts& parts() { return *parts_; }

  private:
    static inline int kUnknownValue = 0x7654;

    struct AnyKind {
        const void* identity;
        const char* name;
        std::function<void*(Episode&)> make;
        std::function<hipError_t(void*)> destroy;
    };
    template <class H> static AnyKind erased(const Kind<H>& kind) {
        return {&kind, kind.name, [&kind](Episode& e) { return (void*)kind.make(e); },
                [&kind](void* handle) { return kind.destroy((H)handle); }};
    }
    void* pick_handle(const AnyKind& kind);
    void* draw_handle(const AnyKind& kind, const std::string& name);
    void* stale_handle(const AnyKind& kind);
    void add_handle(const AnyKind& kind, void* handle);
    void remove_handle(const void* kind, void* handle);
    std::shared_ptr<void>& state_slot(const void* key);

    bool begin_call(const char* name, std::initializer_list<Value> arguments);
    Outcome withheld();
    Outcome end_call(hipError_t code);
    Outcome end_numbered_call(int code);

    std::unique_ptr<Parts> parts_;
};
