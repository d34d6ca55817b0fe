// The lines that a program's arguments choose: [REGEX [LINE TO LEAVE OUT]].
#pragma once

#include <regex.h>

#include <cstdio>
#include <cstdlib>
#include <string>

class Selection {
  public:
    Selection(int argc, char** argv) : left_out_(argc > 2 ? argv[2] : "") {
        const char* pattern = argc > 1 ? argv[1] : ".";
        if (regcomp(&pattern_, pattern, REG_EXTENDED | REG_NOSUB) != 0) {
            std::fprintf(stderr, "error: not a regular expression: %s\n", pattern);
            std::exit(EXIT_FAILURE);
        }
    }
    Selection(const Selection&) = delete;
    ~Selection() { regfree(&pattern_); }

    bool has(const char* line) const { return line != left_out_ && regexec(&pattern_, line, 0, nullptr, 0) == 0; }

  private:
    regex_t pattern_;
    std::string left_out_;
};
