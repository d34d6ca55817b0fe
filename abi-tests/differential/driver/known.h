// The lists in known/: the differences that the docs explain, and what coverage cannot ask for.
#pragma once

#include <string>
#include <vector>

#include "library.h"

struct KnownDifference {
    // FILE:LINE, and the row of the docs.
    std::string place, row;
    // Patterns. Of the sets of tags, one has to be there.
    std::vector<std::string> calls;
    std::vector<std::vector<std::string>> tag_sets;
    std::vector<std::string> stock, ours;
    size_t uses = 0;

    bool applies_to(const Call& call) const;
    bool is_unsafe() const { return stock[0] == "unsafe"; }
};

class Known {
  public:
    // Reads what holds for a release, such as "5.7". Throws if a line is malformed or its row is not in the docs.
    Known(const std::string& checkout, const std::string& release);

    // The line that allows these two results or outputs, or null.
    KnownDifference* find(const Call& call, const std::string& stock, const std::string& ours);
    // Whether a line says that the call must not reach AMD's library.
    bool is_unsafe(const Call& call) const;
    // Whether a line says that AMD's library may take another path from here.
    bool may_part_at(const Call& ours) const;
    // `way` is "valid" or "invalid".
    bool is_exempt(const std::string& way, const std::string& name) const;

    const std::vector<KnownDifference>& differences() const { return differences_; }

  private:
    struct Exemption {
        std::string way;
        std::vector<std::string> calls;
    };

    void read(const std::string& path, const std::string& docs, const std::string& release);

    std::vector<KnownDifference> differences_;
    std::vector<Exemption> exemptions_;
};
