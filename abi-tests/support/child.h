// Processes and files, for tests of how a program starts and ends.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness.h"

#define CHECK_CONTAINS(text, part) harness::check_contains(text, part, #text, __FILE__, __LINE__)
// The whole text has to match the shell pattern, which may use !(...), *(...) and @(...|...).
#define CHECK_MATCHES(text, pattern) harness::check_matches(text, pattern, #text, __FILE__, __LINE__)
// Fails the test, and shows the child's output, unless it exited with that status.
#define CHECK_EXIT(child, status) harness::check_exit(child, status, __FILE__, __LINE__)

namespace harness {

struct Child {
    int status; // the exit status, or minus the signal that ended it
    std::string output, errors;
};

// Runs a case of this program in a new process. A setting is NAME=VALUE, or NAME to unset it.
// On a real GPU, a setting that shapes the software GPU skips the test.
Child run_child(const std::string& name, const std::vector<std::string>& settings = {});

// Runs `body` in a new process with these settings, which has to end with `status`. That process
// starts the current case afresh, so the case must do nothing else.
void in_child_with(const std::vector<std::string>& settings, const std::function<void()>& body, int status = 0);

// As in_child_with(), and gives what the child wrote to stderr. The child ends after `body`.
std::string errors_of(const std::vector<std::string>& settings, const std::function<void()>& body);

// Runs the current case in a new process, in which is_child() is true.
Child run_afresh(std::vector<std::string> settings);
bool is_child();

void check_matches(const std::string& text, const char* pattern, const char* name, const char* file, int line);
void check_exit(const Child& child, int status, const char* file, int line);
void check_contains(const std::string& text, const std::string& part, const char* name,
                    const char* file, int line);

std::string read_file(const std::string& path);

// The path of a file that was built beside this program.
std::string built_file(const std::string& name);

// An empty folder that is removed with its contents.
class TemporaryFolder {
  public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const std::string& path() const { return path_; }
    // Returns the new file's path.
    std::string write(const std::string& name, const std::string& contents) const;

  private:
    std::string path_;
};

} // namespace harness
