// A graph printed in Graphviz's DOT language.
#include "graphs.h"

#if SINCE_HIP(5, 7)
namespace graphs::dot {

// A DOT file, split into what its quoted strings say and the syntax around them.
struct Dot {
    Dot(hipGraph_t graph, unsigned flags) {
        const TemporaryFolder folder;
        const std::string path = folder.write("graph.dot", std::string(100000, '}'));
        HIP(hipGraphDebugDotPrint(graph, path.c_str(), flags));
        const std::string file = read_file(path);
        bool quoted = false;
        for (size_t at = 0; at < file.size(); ++at) {
            if (file[at] == '"') {
                quoted = !quoted;
                syntax += '"';
            } else if (quoted) {
                text += file[at] == '\\' ? file[++at] : file[at];
            } else if (!std::isalnum(static_cast<unsigned char>(file[at]))) {
                syntax += file[at];
            } else if (syntax.empty() || syntax.back() != 'w') {
                syntax += 'w';
            }
        }
        CHECK(!quoted);
        CHECK_EQ(file.find("digraph"), 0);
        CHECK_EQ(count("{"), count("}"));
        CHECK_EQ(count("["), count("]"));
    }

    size_t count(const std::string& part) const {
        size_t found = 0;
        for (size_t at = 0; (at = syntax.find(part, at)) != std::string::npos; ++at) {
            ++found;
        }
        return found;
    }

    std::string text, syntax; // in the syntax, `w` stands for any word or number
};

constexpr unsigned kFlags[] = {0, hipGraphDebugDotFlagsVerbose};

CASE(nodes_and_edges_appear, since_5_7) {
    Pinned<unsigned> number(2);
    const HostDigit digit(number, 1);
    const Event event;
    Graph child, graph;
    child.kernel(KernelCall(store_value, number, 1));
    const Node root = graph.digit(number, 1);
    graph.empty({graph.fill(row_fill(number, 0), {root}), graph.host(digit, {root}), graph.record(event, {root}),
                 graph.copy(number, number + 1, 4, hipMemcpyDefault, {root}), graph.wait(event), graph.child(child)});
    for (unsigned flags : kFlags) {
        const Dot dot(graph, flags);
        CHECK_EQ(dot.count("->"), 10);
        CHECK_CONTAINS(dot.text, "append_digit");
        CHECK_CONTAINS(dot.text, "store_value");
        for (const char* type : {"HOST", "EMPTY", "EVENT_RECORD", "EVENT_WAIT", "MEMSET", "MEMCPY"}) {
            CHECK_CONTAINS(dot.text, type);
        }
        CHECK_EQ(Dot(Graph(), flags).count("->"), 0);
    }
}

// Prints a graph of the fixture's kernel, under another name of the same length.
static Dot print_kernel_named(const std::string& name, unsigned flags) {
    std::string image = read_file(built_file("module.elf"));
    for (size_t at = 0; (at = image.find("ramp", at)) != std::string::npos; at += name.size()) {
        image.replace(at, name.size(), name);
    }
    const RampKernel kernel(image, name.c_str());
    const Stream stream;
    return Dot(capture(stream, [&] { kernel.launch(stream, nullptr, 0); }), flags);
}

CASE(kernel_names_stay_text, since_5_7) {
    for (unsigned flags : kFlags) {
        const Dot plain = print_kernel_named("ramp", flags);
        for (const std::string name : {"\"];x", "\"->\"", "abc\\", "a\\\"}", "<{|}"}) {
            const Dot hostile = print_kernel_named(name, flags);
            CHECK_EQ(hostile.syntax, plain.syntax);
            CHECK_CONTAINS(hostile.text, name);
        }
        CHECK_EQ(print_kernel_named("a\n\"b", flags).syntax, plain.syntax);
    }
}

CASE(bad_paths, since_5_7) {
    const TemporaryFolder folder;
    const Graph graph;
    CHECK_INVALID(hipGraphDebugDotPrint(graph, nullptr, 0));
    CHECK_CODE(hipGraphDebugDotPrint(graph, folder.path().c_str(), 0), hipErrorOperatingSystem);
    CHECK_CODE(hipGraphDebugDotPrint(graph, (folder.path() + "/missing/graph.dot").c_str(), 0), hipErrorOperatingSystem);
}

} // namespace graphs::dot
#endif
