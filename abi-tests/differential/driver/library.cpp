#include "library.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "termination.h"
#include "text.h"

namespace {

constexpr int kChannel = 3;

Call parse_call(const std::string& action, const std::string& fields) {
    Call call;
    call.action = action;
    std::istringstream words(fields);
    std::string tags;
    words >> call.name >> tags >> std::ws;
    getline(words, call.arguments);
    for (const std::string& tag : split(tags, '+')) {
        if (tag[0] == '!') {
            call.tags.push_back(call.fault = tag.substr(1));
        } else if (tag != "-") {
            call.tags.push_back(tag);
        }
    }
    return call;
}

} // namespace

std::string Call::text() const {
    std::string text = name + '(' + arguments + ')';
    for (const std::string& tag : tags) {
        text += " [" + tag + ']';
    }
    text += " -> " + result;
    for (const std::string& output : outputs) {
        text += output == "last-error=same" ? "" : ' ' + output;
    }
    return text;
}

void Library::start() {
    int ends[2];
    log_ = memfd_create("log", MFD_CLOEXEC);
    if (log_ < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (process_ = fork()) < 0) {
        process_ = 0;
        throw std::runtime_error(std::string("cannot start a process: ") + strerror(errno));
    }
    if (process_ == 0) {
        // AMD's library spins when it hangs, so the process must not outlive the driver.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        rlimit no_core{0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        dup2(log_, STDOUT_FILENO), dup2(log_, STDERR_FILENO), dup2(ends[1], kChannel);
        fcntl(kChannel, F_SETFD, 0);
        std::vector<char*> arguments;
        for (std::string& word : command_) {
            arguments.push_back(word.data());
        }
        arguments.push_back(nullptr);
        execv(arguments[0], arguments.data());
        perror(arguments[0]);
        _exit(127);
    }
    close(ends[1]);
    channel_ = ends[0];
    ++starts_;
    send("avoid", avoided_);
}

void Library::stop() {
    if (process_) {
        kill(process_, SIGKILL);
        waitpid(process_, nullptr, 0);
        close(channel_), close(log_);
        process_ = 0;
        received_.clear();
    }
}

void Library::send(const std::string& command, const std::vector<std::string>& words) {
    if (!process_) {
        start();
    }
    std::string line = command;
    for (const std::string& word : words) {
        line += ' ' + word;
    }
    line += '\n';
    // If the process has gone, the next read says so.
    ::send(channel_, line.data(), line.size(), MSG_NOSIGNAL);
}

std::string Library::receive() {
    size_t end;
    while ((end = received_.find('\n')) == std::string::npos) {
        if (!wait_to_read(channel_, patience_)) {
            return "hang";
        }
        char bytes[4096];
        ssize_t count = read(channel_, bytes, sizeof bytes);
        if (count <= 0) {
            return "crash";
        }
        received_.append(bytes, count);
    }
    std::string line = received_.substr(0, end);
    received_.erase(0, end + 1);
    return line;
}

std::string Library::log() const {
    char bytes[1000];
    off_t from = std::max<off_t>(lseek(log_, 0, SEEK_END) - off_t(sizeof bytes), 0);
    return std::string(bytes, std::max<ssize_t>(pread(log_, bytes, sizeof bytes, from), 0));
}

std::vector<std::string> Library::lacking(const std::vector<std::string>& exports) {
    send("find", exports);
    std::vector<std::string> names;
    for (std::string line; (line = receive()) != "end";) {
        if (line == "no-gpu") {
            throw NoGpu();
        } else if (!starts_with(line, "lacks ")) {
            throw std::runtime_error("the program does not start:\n" + log());
        }
        names.push_back(line.substr(strlen("lacks ")));
    }
    send("avoid", names);
    return names;
}

Transcript Library::run(const EpisodeRequest& request) {
    std::vector<std::string> words;
    for (uint64_t number : {request.seed, request.number, request.last_call}) {
        words.push_back(std::to_string(number));
    }
    for (size_t call : request.withheld) {
        words.push_back(std::to_string(call));
    }
    send("run", words);

    Transcript transcript;
    std::vector<Call>& calls = transcript.calls;
    std::string action = "none";
    for (bool cleans_up = false;;) {
        std::string line = receive(), word = line.substr(0, line.find(' '));
        std::string rest = line.substr(std::min(word.size() + 1, line.size()));
        if (word == "action") {
            action = rest;
        } else if (word == "call") {
            calls.push_back(parse_call(action, rest));
        } else if (word == "result") {
            calls.back().result = rest;
        } else if (word == "out") {
            if (calls.empty()) {
                throw std::runtime_error(action + " observes " + rest + " before any call");
            }
            calls.back().outputs.push_back(rest);
        } else if (word == "clean-up") {
            cleans_up = true;
        } else if (word == "end") {
            if (rest == "process") {
                stop();
            }
            return transcript;
        } else {
            transcript.death = word, transcript.log = log();
            if (!cleans_up && !calls.empty() && calls.back().result.empty()) {
                calls.back().result = word;
            } else if (!cleans_up && !calls.empty() && calls.back().action == action) {
                calls.back().outputs.push_back("afterwards=" + word);
            } else if (!cleans_up) {
                calls.push_back(parse_call(action, "SETUP " + action));
                calls.back().result = word;
            }
            stop();
            return transcript;
        }
    }
}
