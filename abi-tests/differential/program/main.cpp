// Runs episodes on whichever HIP library it was given, as the driver asks over descriptor 3.
// The one argument is a list of patterns for AREA.ACTION.
#include <dlfcn.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "parts.h"

namespace {

constexpr int kChannel = 3;
constexpr int kActionsInEpisode = 30;

void select_actions(const std::string& patterns) {
    std::vector<const Action*> selected;
    for (const Action* action : actions()) {
        std::istringstream list(patterns);
        for (std::string pattern; getline(list, pattern, ',');) {
            if (fnmatch(pattern.c_str(), (action->area + '.' + action->name).c_str(), 0) == 0) {
                selected.push_back(action);
                break;
            }
        }
    }
    // The order of registration is the linker's.
    std::stable_sort(selected.begin(), selected.end(), [](auto a, auto b) { return a->area < b->area; });
    actions() = selected;
}

// Most of an episode's actions come from one area, so that they build on each other.
void play(Episode& e) {
    const Action* first = draw_action(e, [](const Action&) { return true; });
    for (int i = 0; first && i < kActionsInEpisode; ++i) {
        bool any = e.one_in(3);
        run_action(e, *draw_action(e, [&](const Action& action) { return any || action.area == first->area; }));
        if (e.parts().ends_process || e.parts().calls > e.parts().request.last_call) {
            break;
        }
        SETUP(hipSetDevice(0));
    }
}

// Returns whether the process is fit for another.
bool run_episode(const Request& request) {
    {
        Episode e(request);
        try {
            play(e);
        } catch (SetUpFailed) {
            e.end_process();
        }
        send("clean-up");
        if (e.parts().ends_process || hipSetDevice(0) != hipSuccess || hipDeviceSynchronize() != hipSuccess) {
            e.end_process();
            return false;
        }
    }
    return hipDeviceSynchronize() == hipSuccess;
}

} // namespace

void send(const std::string& line) {
    std::string text = line + '\n';
    if (write(kChannel, text.data(), text.size()) != ssize_t(text.size())) {
        _exit(1);
    }
}

int main(int count, char** arguments) {
    FILE* channel = fdopen(kChannel, "r");
    if (count != 2 || !channel) {
        fprintf(stderr, "%s is for the driver to run; see scripts/differential\n", arguments[0]);
        return 2;
    }
    select_actions(arguments[1]);
    char* line = nullptr;
    for (size_t size = 0; getline(&line, &size, channel) > 0;) {
        std::istringstream words(line);
        std::string command, name;
        words >> command;
        if (command == "find") {
            while (words >> name) {
                if (!dlsym(RTLD_DEFAULT, name.c_str())) {
                    send("lacks " + name);
                }
            }
            int devices = 0;
            send(hipGetDeviceCount(&devices) == hipSuccess ? "end" : "no-gpu");
        } else if (command == "avoid") {
            while (words >> name) {
                lacking_exports().insert(name);
            }
        } else {
            Request request;
            words >> request.seed >> request.number >> request.last_call;
            for (size_t call; words >> call;) {
                request.withheld.insert(call);
            }
            // A program's first call is a subject of other tests.
            (void)hipInit(0);
            send(run_episode(request) ? "end" : "end process");
        }
    }
    _exit(0);
}
