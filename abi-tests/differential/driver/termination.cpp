#include "termination.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace {

// Nobody reads it, so it stays readable from the signal on.
int termination = -1;

} // namespace

void catch_termination() {
    if ((termination = eventfd(0, EFD_CLOEXEC)) < 0) {
        throw std::system_error(errno, std::generic_category(), "eventfd");
    }
    std::signal(SIGTERM, [](int) { eventfd_write(termination, 1); });
}

bool wait_to_read(int descriptor, int seconds) {
    pollfd wanted[] = {{termination, POLLIN, 0}, {descriptor, POLLIN, 0}};
    while (poll(wanted, 2, seconds * 1000) < 0) {
        if (errno != EINTR) {
            throw std::system_error(errno, std::generic_category(), "poll");
        }
    }
    if (wanted[0].revents) {
        throw Terminated();
    }
    return wanted[1].revents;
}
