// Writes calls, their results and their outputs, in a form that is the same in every process.
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <utility>

#include "parts.h"

namespace {

std::string error_name(hipError_t code) {
    std::string name = hipGetErrorName(code);
    if (name == "hipErrorUnknown" && code != hipErrorUnknown) {
        return std::to_string(code);
    }
    return name.substr(strlen(code == hipSuccess ? "hip" : "hipError"));
}

// Without spaces and control characters, which part the fields of the transcript and of known/.
std::string escaped(const std::string& text) {
    std::string result;
    for (unsigned char letter : text) {
        char code[4];
        snprintf(code, sizeof code, "%%%02x", letter);
        result += letter == ' ' ? "~" : letter < ' ' || letter > '}' ? code : std::string(1, letter);
    }
    return result;
}

// Ends a call. The last error is "same" if it is the call's own result.
void send_result(Episode::Parts& parts, const std::string& result, hipError_t own) {
    parts.error_is_kept = std::exchange(parts.keep_next_error, false);
    hipError_t last = parts.error_is_kept ? hipPeekAtLastError() : hipGetLastError();
    send("result " + result + "\nout last-error=" + (last == own ? "same" : error_name(last)));
}

} // namespace

Value::Value(dim3 value)
    : Value(std::to_string(value.x) + 'x' + std::to_string(value.y) + 'x' + std::to_string(value.z)) {}

std::string Episode::Parts::show(const Value& value) const {
    switch (value.type) {
    case Value::kSigned:
        return std::to_string(int64_t(value.bits));
    case Value::kUnsigned:
        return std::to_string(value.bits);
    case Value::kReal: {
        char text[32];
        snprintf(text, sizeof text, "%.9g", value.real);
        return text;
    }
    case Value::kText:
        return escaped(value.text);
    case Value::kOpaque:
        return "{}";
    case Value::kAddress:
        break;
    }
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
        if (uint64_t offset = value.bits - name->first; offset < name->size) {
            return offset ? name->text + '+' + std::to_string(offset) : name->text;
        }
    }
    // Small numbers stand for streams and the like.
    return !value.bits ? "null" : value.bits < 4096 ? std::to_string(value.bits) : "other";
}

void Episode::name(const char* kind, const void* address, size_t size) {
    if (address) {
        parts_->names.push_back({uint64_t(address), size, kind + std::to_string(parts_->numbers[kind]++)});
    }
}

void Episode::Parts::unname(const void* address) {
    for (size_t i = names.size(); i--;) {
        if (names[i].first == uint64_t(address)) {
            names.erase(names.begin() + i);
        }
    }
}

bool Episode::begin_call(const char* name, std::initializer_list<Value> arguments) {
    std::string tags, shown;
    for (const std::string& tag : parts_->take_tags()) {
        tags += (tags.empty() ? "" : "+") + escaped(tag);
    }
    for (const Value& argument : arguments) {
        shown += (shown.empty() ? "" : ", ") + parts_->show(argument);
    }
    send(std::string("call ") + name + ' ' + (tags.empty() ? "-" : tags) + ' ' + shown);
    if (!parts_->error_is_kept) {
        (void)hipGetLastError();
    }
    return !parts_->request.withheld.count(parts_->calls++);
}

Outcome Episode::withheld() {
    parts_->keep_next_error = parts_->error_is_kept = false;
    send("result unsafe");
    return {*this, hipErrorUnknown};
}

Outcome Episode::end_call(hipError_t code) {
    send_result(*parts_, error_name(code), code);
    return {*this, code};
}

Outcome Episode::end_numbered_call(int code) {
    send_result(*parts_, code ? std::to_string(code) : "Success", hipSuccess);
    return {*this, code};
}

void Episode::keep_last_error() { parts_->keep_next_error = true; }

void Episode::require(hipError_t code, const char* call) {
    if (code != hipSuccess) {
        send("call SETUP " + std::string(call, strcspn(call, "( ")) + " \nresult " + error_name(code));
        throw SetUpFailed();
    }
}

std::set<std::string>& lacking_exports() {
    static std::set<std::string> names;
    return names;
}

void* Episode::exported(const char* symbol) {
    void* address = dlsym(RTLD_DEFAULT, symbol);
    if (!address || lacking_exports().count(symbol)) {
        skip();
    }
    return address;
}

void Episode::observe(const char* name, const Value& value) {
    send("out " + escaped(name) + '=' + parts_->show(value));
}

void Episode::observe_bytes(const char* name, const void* host_bytes, size_t size) {
    char text[17];
    size_t hash = std::hash<std::string_view>()({static_cast<const char*>(host_bytes), size});
    snprintf(text, sizeof text, "%016zx", hash);
    observe(name, std::string(text));
}

const Outcome& Outcome::out(const char* name, const Value& value) const {
    if (*this) {
        episode_.observe(name, value);
    }
    return *this;
}

const Outcome& Outcome::text(const char* name, const char* value) const {
    return *this ? out(name, value ? '"' + std::string(value) + '"' : "null") : *this;
}
