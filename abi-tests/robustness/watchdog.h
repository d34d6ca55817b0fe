// Ends a process in which a thread is stuck, and says what each thread was doing.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "calls.h"

class Watchdog {
  public:
    explicit Watchdog(std::chrono::seconds patience) : thread_([=] { watch(patience); }) {}

    ~Watchdog() {
        std::unique_lock lock(mutex_);
        is_over_ = true;
        lock.unlock();
        ended_.notify_one();
        thread_.join();
    }

    // Runs `body`, which has to return within the watchdog's patience.
    template <class Body> void guard(const char* name, Body body) {
        std::unique_lock lock(mutex_);
        const auto task = tasks_.insert(tasks_.end(), {name, &calls::current, Clock::now()});
        lock.unlock();
        body();
        lock.lock();
        tasks_.erase(task);
    }

  private:
    using Clock = std::chrono::steady_clock;

    struct Task {
        const char* name;
        const std::atomic<const char*>* call;
        Clock::time_point start;
    };

    void watch(std::chrono::seconds patience) {
        std::unique_lock lock(mutex_);
        while (!ended_.wait_for(lock, std::chrono::seconds(1), [&] { return is_over_; })) {
            if (!tasks_.empty() && Clock::now() - tasks_.front().start > patience) {
                std::fprintf(stderr, "A step has taken over %ld s. The steps under way, oldest first:\n", long(patience.count()));
                for (const Task& task : tasks_) {
                    std::fprintf(stderr, "  %s, in %s\n", task.name, task.call->load());
                }
                std::abort();
            }
        }
    }

    std::mutex mutex_;
    std::condition_variable ended_;
    bool is_over_ = false;
    // Oldest first.
    std::list<Task> tasks_;
    std::thread thread_;
};
