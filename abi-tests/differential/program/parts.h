// What an episode holds, for the files that implement it.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "episode.h"

// What the driver asks of one episode. Calls are numbered from 0.
struct Request {
    uint64_t seed = 0, number = 0;
    // The episode ends with the action that makes this call.
    size_t last_call = 0;
    // These calls are not passed to the library.
    std::set<size_t> withheld;
};

// Thrown to leave an action, and to give up an episode.
struct Skipped {};
struct SetUpFailed {};

struct Episode::Parts {
    struct Name {
        uint64_t first, size;
        std::string text;
    };
    struct Owned {
        // The kind of a handle, or else null.
        const void* kind;
        const void* address;
        std::function<void()> release;
    };

    explicit Parts(const Request& request) : request(request) {}

    const Request& request;
    uint64_t random = 0;
    size_t calls = 0;

    std::vector<std::string> tags;
    bool has_fault = false;
    // For the next call, one chance of a fault in so many is taken, or with 0 none.
    std::optional<unsigned> fault_odds;
    bool keep_next_error = false, error_is_kept = false;
    bool ends_process = false;
    hipStream_t capturing = nullptr;

    std::vector<Name> names;
    std::map<std::string, unsigned> numbers;
    std::vector<Owned> owned;
    std::vector<Buffer> buffers;
    std::map<const void*, std::shared_ptr<void>> states;

    // Forgets what was drawn for a call, and returns its tags.
    std::vector<std::string> take_tags();
    std::string show(const Value& value) const;
    void unname(const void* address);
};

// The actions that the driver has selected.
std::vector<const Action*>& actions();
// Draws one of the actions for which `suits` holds, by weight. Null if there is none.
const Action* draw_action(Episode& e, const std::function<bool(const Action&)>& suits);
void run_action(Episode& e, const Action& action);

void copy_anywhere(Episode& e, void* to, const void* from, size_t size);
void fill_seeded(Episode& e, void* to, size_t size);

// The exports that AMD's library lacks.
std::set<std::string>& lacking_exports();

// Sends one line of the transcript to the driver.
void send(const std::string& line);
