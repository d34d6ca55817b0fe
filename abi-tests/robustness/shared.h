// Objects that all threads use, and that any of them may destroy at any moment.
#pragma once

#include "lane.h"

// Makes a call on a shared object, and gives whether it succeeded. It may fail only if a thread has
// begun to destroy the object, and then only as for a stale handle.
#define ATTEMPT(object, ...) (calls::current = #__VA_ARGS__, (object)->admit(__VA_ARGS__, __FILE__, __LINE__))

class Mortal {
  public:
    ~Mortal() { CHECK_EQ(destructions_.load(), 1); }

    bool admit(hipError_t code, const char* file, int line) const {
        const bool is_stale = code == hipErrorInvalidHandle || code == hipErrorInvalidValue || code == hipErrorNotFound ||
                              code == hipErrorContextIsDestroyed || code == hipErrorIllegalState;
        if (is_stale && is_doomed_) {
            ++stale_calls;
        } else {
            require_success(code, calls::current, file, line);
        }
        return code == hipSuccess;
    }

    // How many calls have met an object that was destroyed.
    static inline std::atomic<uint64_t> stale_calls;

  private:
    template <class> friend class Slot;
    std::atomic<bool> is_doomed_ = false;
    std::atomic<int> destructions_ = 0;
};

// Holds one `Object` at a time: a Mortal that is made for a device, and has destroy().
template <class Object> class Slot {
  public:
    explicit Slot(int device) : device_(device), object_(std::make_shared<Object>(device)) {}
    ~Slot() { CHECK(destroy(object_)); }

    // Gives other threads time to destroy the object before the caller uses it.
    std::shared_ptr<Object> get() {
        const std::shared_ptr<Object> object = std::atomic_load(&object_);
        std::this_thread::yield();
        return object;
    }

    // Of the threads that try this on one object, exactly one has to succeed.
    void replace() {
        if (destroy(get())) {
            std::atomic_store(&object_, std::make_shared<Object>(device_));
        }
    }

  private:
    static bool destroy(const std::shared_ptr<Object>& object) {
        object->is_doomed_ = true;
        return ATTEMPT(object, object->destroy()) && ++object->destructions_;
    }

    const int device_;
    std::shared_ptr<Object> object_;
};
