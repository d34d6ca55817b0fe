// The variables of kernels.hip, and what else needs that file.
#include <utility>

#include "kernels.h"
#include "parts.h"

namespace {

struct Variables {
    bool are_prepared = false;
};

} // namespace

void prepare_variables(Episode& e) {
    if (std::exchange(e.state<Variables>().are_prepared, true)) {
        return;
    }
    for (const void* symbol : {kVariable, kConstant}) {
        void* address = nullptr;
        SETUP(hipGetSymbolAddress(&address, symbol));
        e.name("variable", address, kVariableSize);
        fill_seeded(e, address, kVariableSize);
    }
}

void observe_variables(Episode& e) {
    if (e.capturing()) {
        return;
    }
    e.settle();
    for (const void* symbol : {kVariable, kConstant}) {
        void* address = nullptr;
        char bytes[kVariableSize];
        SETUP(hipGetSymbolAddress(&address, symbol));
        copy_anywhere(e, bytes, address, sizeof bytes);
        e.observe_bytes("memory", bytes, sizeof bytes);
    }
}

void Episode::prepare_capture() {
    for (Memory kind : {kDevice, kPinned, kPageable}) {
        buffer(kind);
    }
    pick(kEvent);
    prepare_variables(*this);
}
