// A process that runs episodes on one HIP library, and the transcripts that it gives.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

struct Call {
    std::string action, name, arguments;
    // Without the mark of a fault.
    std::vector<std::string> tags;
    // The tag of the fault, if there is one.
    std::string fault;
    // An error's name, "unsafe" if the call was withheld, "crash" or "hang".
    std::string result;
    // Each is NAME=VALUE.
    std::vector<std::string> outputs;

    bool succeeded() const { return result == "Success"; }
    bool operator==(const Call& other) const {
        return name == other.name && tags == other.tags && result == other.result && outputs == other.outputs;
    }
    std::string text() const;
};

struct Transcript {
    std::vector<Call> calls;
    // "crash" or "hang", with what the process last printed. A call stands for one outside the clean-up.
    std::string death, log;
};

struct EpisodeRequest {
    uint64_t seed, number;
    size_t last_call = SIZE_MAX;
    std::vector<size_t> withheld = {};
};

struct NoGpu {};

class Library {
  public:
    // `command` starts the process, which hangs if it says nothing for `patience` seconds.
    // Whatever waits for it may throw Terminated.
    Library(std::vector<std::string> command, int patience) : command_(command), patience_(patience) {}
    Library(const Library&) = delete;
    ~Library() { stop(); }

    // Throws NoGpu if the library finds none.
    std::vector<std::string> lacking(const std::vector<std::string>& exports);
    // Has the episodes leave these exports alone.
    void avoid(const std::vector<std::string>& exports) { avoided_ = exports; }
    Transcript run(const EpisodeRequest& request);
    // The next episode gets a new process.
    void stop();
    // How many processes there have been. Starting them is much of a run's time.
    unsigned starts() const { return starts_; }

  private:
    void start();
    void send(const std::string& command, const std::vector<std::string>& words);
    // A line, or "crash" or "hang".
    std::string receive();
    std::string log() const;

    std::vector<std::string> command_, avoided_;
    int patience_;
    unsigned starts_ = 0;
    pid_t process_ = 0;
    int channel_ = -1, log_ = -1;
    std::string received_;
};
