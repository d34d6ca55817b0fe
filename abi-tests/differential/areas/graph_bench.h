// A graph that lasts for one action, with what the action knows about it.
#pragma once

#include <algorithm>
#include <set>
#include <utility>

#include "graph_operands.h"

namespace graphs {

// By the call that makes a node, which matters more to AMD's library than its type does.
enum Form {
    kKernel,
    kPlainCopy,
    kShapedCopy,
    kFromSymbol,
    kToSymbol,
    kDriverCopy,
    kFill,
    kHostCall,
    kChild,
    kEmpty,
    kRecord,
    kWait,
    kBatch,
    kSignalSemaphores,
    kWaitSemaphores,
    kMemoryNode,
};

// A valid call that AMD's library refuses or dies of ends its episode, so such input is drawn seldom.
inline bool seldom(Episode& e) { return e.one_in(30); }

// Whether HIP 5.2 is spared what it nearly always gets wrong, this time.
inline bool spares_hip_5_2(Episode& e) { return !HIP_SINCE(5, 7) && !seldom(e); }

inline bool is_copy(Form form) { return form >= kPlainCopy && form <= kDriverCopy; }

struct Route {
    Side to, from;
    hipMemcpyKind kind;
};

// What an update of an executable graph may have to keep.
struct Traits {
    Route route{};
    size_t width = 0, height = 0;
    unsigned element = 0;
    // The seed of a child graph's shape.
    unsigned shape = 0;
    const void* function = nullptr;
};

struct Node {
    Form form;
    Traits traits{};
    hipGraphNode_t handle = nullptr;
};

enum Use { kAdd, kSet, kSetInExecutable };

// The handles of a call that adds or changes a node.
struct Site {
    hipGraphNode_t* out = nullptr;
    hipGraph_t graph = nullptr;
    const hipGraphNode_t* dependencies = nullptr;
    size_t count = 0;
    hipGraphNode_t node = nullptr;
    hipGraphExec_t executable = nullptr;
};

class Bench {
  public:
    Bench(Episode& e, bool chained) : e(e), operands(e.state<Operands>()), chained(chained) {
        operands.reset(e, chained);
        graph = new_graph();
    }
    Bench(const Bench&) = delete;
    ~Bench() {
        (void)hipDeviceSynchronize();
        while (!clean_ups_.empty()) {
            clean_ups_.back()();
            clean_ups_.pop_back();
        }
    }

    Episode& e;
    Operands& operands;
    // Whether each node depends on the one before it.
    const bool chained;
    hipGraph_t graph;
    std::vector<Node> nodes;
    hipGraphExec_t executable = nullptr;
    // Where new nodes go behind, if the action has chosen.
    const std::vector<hipGraphNode_t>* behind = nullptr;
    // The traits that new nodes are to have, if the action has chosen.
    const Traits* like = nullptr;

    // Whether new nodes go into a child graph, where they avoid what AMD's library refuses to update.
    bool in_child = false;

    // Faults. Most calls have many, so each is rarer than Episode makes it, unless the action says otherwise.

    bool has_few_faults = false;

    bool fault(const std::string& tag) {
        if (quiet_ || !(has_few_faults || e.one_in(3)) || !e.fault(tag)) {
            return false;
        }
        fault_ = tag;
        return true;
    }
    template <class T> T or_bad(T good, const std::string& tag, std::common_type_t<T> bad) {
        return fault(tag) ? bad : good;
    }
    template <class T> T* or_null(T* good, const std::string& name) { return or_bad(good, name + ":null", nullptr); }
    // Runs `calls` with no fault.
    template <class F> void quietly(F calls) {
        ++quiet_;
        calls();
        --quiet_;
    }
    // After each call that may have had a fault. What a fault has got into is not safe to run, and
    // AMD's library leaves a refused node in its graph.
    bool went(const Outcome& outcome) {
        std::string fault = std::exchange(fault_, "");
        if (outcome ? !fault.empty() : fault.rfind("dependency:", 0) == 0) {
            e.skip();
        }
        return bool(outcome);
    }

    // Something that may matter to later launches, which are tagged with it.
    void note(const std::string& tag) { history_.insert(tag); }
    bool has_noted(const std::string& tag) const { return history_.count(tag); }
    void tag_history() {
        for (const std::string& tag : history_) {
            e.tag(tag);
        }
    }
    // For the next call, and for later launches.
    void tag(const std::string& tag) { e.tag(tag), note(tag); }

    // Objects, which last as long as the bench.

    void defer(std::function<void()> clean_up) { clean_ups_.push_back(clean_up); }
    hipGraph_t own(hipGraph_t made) {
        e.name("graph", made);
        graphs_.insert(made);
        defer([this, made] { graphs_.erase(made) ? (void)hipGraphDestroy(made) : (void)0; });
        return made;
    }
    hipGraphExec_t own(hipGraphExec_t made) {
        e.name("executable", made);
        executables_.insert(made);
        defer([this, made] { executables_.erase(made) ? (void)hipGraphExecDestroy(made) : (void)0; });
        return made;
    }
    void disown(hipGraph_t destroyed) { graphs_.erase(destroyed); }
    void disown(hipGraphExec_t destroyed) { executables_.erase(destroyed); }
    hipGraph_t new_graph() {
        hipGraph_t made;
        SETUP(hipGraphCreate(&made, 0));
        return own(made);
    }
    hipEvent_t new_event() {
        hipEvent_t made;
        SETUP(hipEventCreate(&made));
        e.name("event", made);
        defer([made] { (void)hipEventDestroy(made); });
        return made;
    }
    // An empty node in a graph of its own.
    hipGraphNode_t foreign_node(hipGraph_t* its_graph = nullptr) {
        hipGraphNode_t node;
        hipGraph_t other = new_graph();
        SETUP(hipGraphAddEmptyNode(&node, other, nullptr, 0));
        if (its_graph) {
            *its_graph = other;
        }
        return node;
    }

    // Handles as arguments: the given one, or as a fault null or stale.

    hipGraph_t draw(hipGraph_t good, const std::string& name = "graph") {
        if (fault(name + ":stale")) {
            SETUP(hipGraphCreate(&good, 0));
            SETUP(hipGraphDestroy(good));
        }
        return or_null(good, name);
    }
    hipGraphNode_t draw(hipGraphNode_t good, const std::string& name = "node") {
        if (fault(name + ":stale")) {
            SETUP(hipGraphDestroyNode(good = foreign_node()));
        }
        return or_null(good, name);
    }
    hipGraphExec_t draw(hipGraphExec_t good) {
        if (fault("executable:stale")) {
            hipGraph_t small;
            foreign_node(&small);
            SETUP(hipGraphInstantiate(&good, small, nullptr, nullptr, 0));
            SETUP(hipGraphExecDestroy(good));
        }
        return or_null(good, "executable");
    }
    hipEvent_t draw(hipEvent_t good) { return fault("event:stale") ? e.stale(kEvent) : or_null(good, "event"); }
    // Also a node of another type, or a copy of another form.
    hipGraphNode_t draw(const Node& node) {
        const Node& other = nodes[e.below(nodes.size())];
        bool both_copy = is_copy(node.form) && is_copy(other.form);
        if (other.form != node.form && fault(both_copy ? "node:other-form" : "node:other-type")) {
            return other.handle;
        }
        return draw(node.handle);
    }

    Site site(Use use, Node& node) {
        Site site;
        if (use == kAdd) {
            choose_dependencies();
            site.count = dependencies_.size();
            site.dependencies = site.count ? dependencies_.data() : nullptr;
            if (!site.count && ((!quiet_ && e.one_in(4)) || (node.form == kFromSymbol && spares_hip_5_2(e)))) {
                e.tag("dependencies:empty-array");
                site.dependencies = &node.handle;
            } else if (!site.count) {
                e.tag("dependencies:none");
            }
            if (fault("dependencies:null")) {
                site.dependencies = nullptr, site.count = 1;
            }
            site.out = or_null(&node.handle, "result");
            site.graph = draw(graph);
        } else if (use == kSet) {
            site.node = draw(node);
        } else {
            site.node = fault("node:foreign") ? foreign_node() : draw(node);
            site.executable = draw(executable);
        }
        return site;
    }
    // After the call at a site. `node` has the new traits.
    bool finish(Use use, const Node& node, const Outcome& outcome) {
        if (use == kAdd) {
            size_t count = 0;
            hipGraphGetNodes(graph, nullptr, &count) == hipSuccess ? e.observe("nodes", count) : (void)0;
        }
        if (!went(outcome)) {
            return false;
        }
        if (use == kAdd) {
            e.name("node", node.handle);
            nodes.push_back(node);
        } else if (use == kSet) {
            *std::find_if(nodes.begin(), nodes.end(), [&](auto& one) { return one.handle == node.handle; }) = node;
        }
        return true;
    }

    // Running.

    void instantiate() {
        tag_history();
        if (!CALL(hipGraphInstantiate, &executable, graph, (hipGraphNode_t*)nullptr, (char*)nullptr, size_t(0))) {
            e.skip();
        }
        own(executable);
    }
    bool launch() {
        hipStream_t stream = e.pick(kStream);
        hipGraphExec_t drawn = draw(executable);
        if (!quiet_ && fault_.empty()) {
            stream = e.stream();
        }
        tag_history();
        Outcome outcome = CALL_OR_SPT(hipGraphLaunch, drawn, stream);
        if (outcome) {
            operands.observe(e);
        }
        return went(outcome);
    }

  private:
    void choose_dependencies() {
        dependencies_.clear();
        if (behind) {
            dependencies_ = *behind;
        }
        for (size_t i = 0; !behind && i < nodes.size(); ++i) {
            if (chained ? i + 1 == nodes.size() : e.one_in(3)) {
                dependencies_.push_back(nodes[i].handle);
            }
        }
        if (!dependencies_.empty() && fault("dependency:twice")) {
            dependencies_.push_back(dependencies_[0]);
        } else if (fault("dependency:foreign")) {
            dependencies_.push_back(foreign_node());
        } else if (hipGraphNode_t good = (hipGraphNode_t)this, bad = draw(good, "dependency"); bad != good) {
            dependencies_.push_back(bad);
        }
    }

    std::vector<hipGraphNode_t> dependencies_;
    std::vector<std::function<void()>> clean_ups_;
    std::set<hipGraph_t> graphs_;
    std::set<hipGraphExec_t> executables_;
    std::set<std::string> history_;
    std::string fault_;
    int quiet_ = 0;
};

} // namespace graphs
