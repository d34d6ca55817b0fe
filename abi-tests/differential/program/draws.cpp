// Seeded draws, tags, and the choice of actions.
#include <utility>

#include "parts.h"

// SplitMix64, so that a seed gives the same episode with every standard library.
uint64_t Episode::below(uint64_t limit) {
    uint64_t bits = parts_->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return limit ? (bits ^ bits >> 31) % limit : 0;
}

// The odds vary from call to call, so that one with many arguments is still often valid, and its
// last arguments are spoilt too.
static bool may_have_fault(Episode& e) {
    Episode::Parts& parts = e.parts();
    if (!parts.fault_odds) {
        parts.fault_odds = e.one_of({0, 0, 3, 6, 15});
    }
    return *parts.fault_odds && !parts.has_fault;
}

std::vector<std::string> Episode::Parts::take_tags() {
    has_fault = false;
    fault_odds.reset();
    return std::exchange(tags, {});
}

bool Episode::fault(const std::string& name) {
    if (!may_have_fault(*this) || !one_in(*parts_->fault_odds)) {
        return false;
    }
    parts_->has_fault = true;
    parts_->tags.push_back('!' + name);
    return true;
}

std::string Episode::one_fault(std::initializer_list<const char*> tags) {
    if (!may_have_fault(*this) || !one_in(2)) {
        return "";
    }
    std::string name = one_of(tags);
    parts_->has_fault = true;
    parts_->tags.push_back('!' + name);
    return name;
}

void Episode::tag(const std::string& name) { parts_->tags.push_back(name); }

int Episode::device(const std::string& name) {
    int count = 0;
    require(hipGetDeviceCount(&count), "hipGetDeviceCount");
    int device = or_bad(int(below(count)), name + ":negative", -7);
    return or_bad(device, name + ":absent", count);
}

void Episode::skip() { throw Skipped(); }

std::vector<const Action*>& actions() {
    static std::vector<const Action*> all;
    return all;
}

Action::Action(const char* file, const char* name, void (*run)(Episode&), unsigned weight, bool capturable)
    : area(file), name(name), run(run), weight(weight), capturable(capturable) {
    area.erase(0, area.rfind('/') + 1).erase(area.rfind('.'));
    actions().push_back(this);
}

const Action* draw_action(Episode& e, const std::function<bool(const Action&)>& suits) {
    uint64_t total = 0;
    for (const Action* action : actions()) {
        total += suits(*action) ? action->weight : 0;
    }
    uint64_t drawn = e.below(total);
    for (const Action* action : actions()) {
        if (suits(*action)) {
            if (drawn < action->weight) {
                return action;
            }
            drawn -= action->weight;
        }
    }
    return nullptr;
}

void run_action(Episode& e, const Action& action) {
    send("action " + action.area + '.' + action.name);
    try {
        action.run(e);
    } catch (Skipped) {
    }
    e.parts().take_tags();
}

void Episode::captured(hipStream_t stream) {
    if (const Action* action = draw_action(*this, [](const Action& action) { return action.capturable; })) {
        // The null stream cannot capture, so null stands for no capture.
        hipStream_t outer = std::exchange(parts_->capturing, stream);
        run_action(*this, *action);
        parts_->capturing = outer;
    }
}

bool Episode::capturing() const { return parts_->capturing; }
