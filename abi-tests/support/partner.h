// A second process that runs beside a test, and talks with it.
#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <vector>

#include "child.h"

namespace harness {

// One end of the socket between the two. If the other end has closed, the test ends.
class Channel {
  public:
    explicit Channel(int socket = -1) : socket_(socket) {}

    // In a partner, the way to the test that started it.
    static Channel to_test() { return Channel(setting_or("TEST_PARTNER_SOCKET", -1)); }

    template <class T> void send(const T& value) const {
        REQUIRE(::send(socket_, &value, sizeof value, MSG_NOSIGNAL) == ssize_t(sizeof value));
    }
    template <class T> T receive() const {
        T value;
        REQUIRE(recv(socket_, &value, sizeof value, MSG_WAITALL) == ssize_t(sizeof value));
        return value;
    }

    void tell() const { send('.'); }
    void await() const { REQUIRE(receive<char>() == '.'); }

    void send_descriptor(int descriptor) const {
        Envelope envelope;
        std::memcpy(envelope.descriptor(), &descriptor, sizeof descriptor);
        REQUIRE(sendmsg(socket_, &envelope.message, MSG_NOSIGNAL) == 1);
    }
    int receive_descriptor() const {
        Envelope envelope;
        REQUIRE(recvmsg(socket_, &envelope.message, MSG_CMSG_CLOEXEC) == 1 && envelope.message.msg_controllen > 0);
        int descriptor;
        std::memcpy(&descriptor, envelope.descriptor(), sizeof descriptor);
        return descriptor;
    }

  protected:
    int socket_;

  private:
    struct Envelope {
        char byte = 0;
        iovec data{&byte, 1};
        alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
        msghdr message{};

        Envelope() {
            message.msg_iov = &data;
            message.msg_iovlen = 1;
            message.msg_control = control;
            message.msg_controllen = sizeof control;
            cmsghdr* header = CMSG_FIRSTHDR(&message);
            header->cmsg_len = CMSG_LEN(sizeof(int));
            header->cmsg_level = SOL_SOCKET;
            header->cmsg_type = SCM_RIGHTS;
        }
        void* descriptor() { return CMSG_DATA(CMSG_FIRSTHDR(&message)); }
    };
};

// Runs a CHILD of this program, which has to succeed unless it is killed. Its output is the test's.
class Partner : public Channel {
  public:
    // `prefix` is what `env` takes: settings, and then perhaps a command to run the program under.
    explicit Partner(const std::string& name, const std::vector<std::string>& prefix = {}) {
        int ends[2];
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
        char program[4096] = {};
        REQUIRE(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
        const std::string setting = format("TEST_PARTNER_SOCKET=%d", ends[1]);
        std::vector<const char*> words{"env", setting.c_str()};
        for (const std::string& word : prefix) {
            words.push_back(word.c_str());
        }
        words.insert(words.end(), {program, name.c_str(), nullptr});

        process_ = fork();
        REQUIRE(process_ >= 0);
        if (process_ == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL); // a test that runs out of time leaves nothing behind
            fcntl(ends[1], F_SETFD, 0);
            execv("/usr/bin/env", const_cast<char**>(words.data()));
            _exit(127);
        }
        close(ends[1]);
        socket_ = ends[0];
    }
    Partner(const Partner&) = delete;
    ~Partner() { finish(); }

    bool is_running() const { return process_ > 0; }

    // Waits until it has ended by itself.
    void finish() { end_with(0); }

    void kill() {
        ::kill(process_, SIGKILL);
        end_with(SIGKILL);
    }

  private:
    void end_with(int expected) {
        if (is_running()) {
            close(socket_);
            int partner_status = -1;
            waitpid(process_, &partner_status, 0);
            CHECK_EQ(partner_status, expected);
            process_ = 0;
        }
    }

    pid_t process_;
};

} // namespace harness
