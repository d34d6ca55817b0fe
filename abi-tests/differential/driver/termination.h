// Ending a run early, by SIGTERM.
#pragma once

#include <stdexcept>

struct Terminated : std::runtime_error {
    Terminated() : std::runtime_error("the run was ended early") {}
};

// From now on the signal ends the waits of all threads, instead of the process.
void catch_termination();

// Waits until `descriptor` can be read, or returns false after so many seconds. Throws Terminated once
// the signal has come.
bool wait_to_read(int descriptor, int seconds);
