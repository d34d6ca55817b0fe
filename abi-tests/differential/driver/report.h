// Adds up the comparisons, and says what they reached and found.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "comparison.h"

class Report {
  public:
    void add(uint64_t episode, const Transcript& stock, const Transcript& ours, const Comparison& comparison);
    // An episode in which AMD's library differed, but not when it was run again in a new process.
    void add_unsteady(uint64_t episode, const Difference& difference);

    size_t compared() const { return compared_; }
    bool has_seen(const Difference& difference) const { return unlisted_.count({difference.call.name, difference.results}); }
    // Whether such a call has crashed AMD's library and so failed the run. To repeat that only costs time.
    bool has_killed_stock(const Call& call) const;
    bool has_unlisted() const { return !unlisted_.empty(); }

    void print(const char* release, const Known& known, bool with_rows) const;
    // Returns whether each export was reached both ways, or is exempt.
    bool print_coverage(const std::vector<std::string>& exports, const std::vector<std::string>& lacking,
                        const Known& known) const;

  private:
    struct Finding {
        size_t count = 0;
        uint64_t episode = 0;
        std::string detail;
        std::set<std::string> faults = {};
        // The tags that all its calls without a fault have.
        std::optional<std::vector<std::string>> common_tags = {};

        std::string tags() const;
    };
    // By call and results.
    using Findings = std::map<std::pair<std::string, std::string>, Finding>;
    // Returns their count.
    static size_t print(const char* title, const char* release, const Findings& findings);
    static void note(Findings& findings, uint64_t episode, const Difference& difference);

    size_t episodes_ = 0, compared_ = 0, invalid_ = 0, withheld_ = 0, deaths_in_clean_up_ = 0;
    Findings unlisted_, unsteady_;
    std::set<std::string> reached_validly_, reached_invalidly_, only_withheld_;
};
