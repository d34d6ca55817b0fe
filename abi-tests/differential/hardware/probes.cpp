// Registers the probes as a compiler's code would, since the GPU is only known at run time.
#include "probes.h"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>

#include "registration.h"

namespace {

constexpr const char* kNames[] = {"nothing", "plain", "hidden", "scratch", "stack", "bounded"};
constexpr int kVersions[] = {PROBE_VERSIONS};

std::string symbol_of(const char* name, int version) {
    return std::string("probe_") + name + "_v" + std::to_string(version);
}

std::string first_gpu() {
    std::string gpus = getenv("ROSEHIP_GPU");
    return gpus.substr(0, gpus.find(','));
}

bool is_set(const char* variable) {
    const char* setting = getenv(variable);
    return setting && strcmp(setting, "1") == 0;
}

// Reads the msgpack values that follow the keys of a code object's metadata, which are in sorted order.
class Metadata {
  public:
    explicit Metadata(const std::string& image) : image_(image) {}

    size_t find(const std::string& key) const { return image_.find(char(0xa0 + key.size()) + key, position_); }
    size_t number(const std::string& key) {
        seek(key);
        size_t value = byte();
        if (value >= 0x80) {
            size_t length = 1 << (value - 0xcc);
            for (value = 0; length--;) {
                value = value << 8 | byte();
            }
        }
        return value;
    }
    std::string text(const std::string& key) {
        seek(key);
        size_t first = byte();
        size_t length = first == 0xd9 ? byte() : first - 0xa0;
        return image_.substr(position_, length);
    }

  private:
    void seek(const std::string& key) { position_ = find(key) + 1 + key.size(); }
    size_t byte() { return static_cast<unsigned char>(image_.at(position_++)); }

    const std::string& image_;
    size_t position_ = 0;
};

struct Code {
    std::string image;
    FatBinaryWrapper wrapper;
    // The address of an element stands for a host stub.
    std::string symbols[std::size(kNames)];
};

struct Probes {
    Code codes[std::size(kVersions)];
    std::map<std::string, std::vector<KernelArgument>> arguments;
    // By device and symbol.
    std::map<int, std::map<std::string, hipFunction_t>> functions;

    Probes() {
        for (size_t i = 0; i < std::size(kVersions); ++i) {
            Code& code = codes[i];
            code.image = read_probes(kVersions[i]);
            read_arguments(code.image);
            code.wrapper.image = code.image.data();
            void** binary = __hipRegisterFatBinary(&code.wrapper);
            for (size_t k = 0; k < std::size(kNames); ++k) {
                std::string& symbol = code.symbols[k] = symbol_of(kNames[k], kVersions[i]);
                register_function(binary, &symbol, symbol.c_str());
            }
        }
    }

    static std::string read_probes(int version) {
        std::string path = "probes-" + first_gpu() + "-v" + std::to_string(version) + ".co";
        std::ifstream file(path, std::ios::binary);
        if (!file) {
            fprintf(stderr, "%s has not been built\n", path.c_str());
            abort();
        }
        return {std::istreambuf_iterator<char>(file), {}};
    }

    void read_arguments(const std::string& image) {
        for (Metadata metadata(image); metadata.find(".symbol") != std::string::npos;) {
            std::vector<KernelArgument> list;
            while (metadata.find(".offset") < metadata.find(".symbol")) {
                list.push_back({metadata.number(".offset"), metadata.number(".size"), metadata.text(".value_kind")});
            }
            std::string symbol = metadata.text(".symbol");
            arguments[symbol.substr(0, symbol.rfind(".kd"))] = list;
        }
    }

    // It also launches a kernel that needs the heap, so that no later launch has to set that up.
    void load(Episode& e, int device) {
        if (functions.count(device)) {
            return;
        }
        SETUP(hipSetDevice(device));
        void* data = nullptr;
        SETUP(hipMalloc(&data, kProbeBytes));
        for (size_t i = 0; i < std::size(kVersions); ++i) {
            hipModule_t module;
            SETUP(hipModuleLoadData(&module, codes[i].image.data()));
            for (const std::string& symbol : codes[i].symbols) {
                SETUP(hipModuleGetFunction(&functions[device][symbol], module, symbol.c_str()));
            }
            ProbeArguments values{data, 0, 0, {}, 0};
            void* pointers[] = {&values.data, &values.small, &values.real, &values.odd, &values.value};
            hipFunction_t hidden = functions[device][symbol_of("hidden", kVersions[i])];
            SETUP(hipModuleLaunchKernel(hidden, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
        }
        SETUP(hipFree(data));
        SETUP(hipSetDevice(0));
    }
};

Probes& probes() {
    static Probes& all = *new Probes;
    return all;
}

struct Loaded {
    bool in_episode = false;
};

} // namespace

Probe draw_probe(Episode& e) {
    // Whether this skips must not depend on earlier episodes.
    bool& is_loaded = e.state<Loaded>().in_episode;
    if (e.capturing() && !is_loaded) {
        e.skip();
    }
    probes().load(e, 0);
    is_loaded = true;
    size_t version = e.below(std::size(kVersions)), kernel = e.below(std::size(kNames));
    std::string name = kNames[kernel];
    tag_gpu(e);
    e.tag("kernel:" + name);
    e.tag("code:v" + std::to_string(kVersions[version]));
    const std::string& symbol = probes().codes[version].symbols[kernel];
    return {&symbol, probes().functions[0][symbol], name == "bounded", name != "nothing"};
}

Probe probe_on(Episode& e, int device, Probe probe) {
    probes().load(e, device);
    probe.function = probes().functions[device][*static_cast<const std::string*>(probe.stub)];
    return probe;
}

const std::vector<KernelArgument>* arguments_of(const std::string& kernel) {
    auto found = probes().arguments.find(kernel);
    return found == probes().arguments.end() ? nullptr : &found->second;
}

void tag_gpu(Episode& e) {
    e.tag("gpu:" + first_gpu());
    if (is_set("ROSEHIP_APU")) {
        e.tag("gpu:apu");
    }
}

bool kernels_run() { return !is_set("ROSEHIP_NO_EXEC"); }
