// User objects, and the references that graphs hold to them.
#include <climits>

#include "graphs.h"

#if SINCE_HIP(5, 7)
namespace graphs::user_objects {

// A user object that counts the calls of its destructor, which may come from any thread.
class Counted {
  public:
    explicit Counted(unsigned references = 1) {
        HIP(hipUserObjectCreate(&object_, &destructions_, count, references, hipUserObjectNoDestructorSync));
    }
    operator hipUserObject_t() const { return object_; }

    void move_to(hipGraph_t graph) const { HIP(hipGraphRetainUserObject(graph, object_, 1, hipGraphUserObjectMove)); }

    bool stays_alive() const { return pause_briefly(), destructions_ == 0; }
    bool is_destroyed_once() const {
        return comes_true([&] { return destructions_ != 0; }) && (pause_briefly(), destructions_ == 1);
    }

    static void count(void* destructions) { ++*static_cast<std::atomic<unsigned>*>(destructions); }

  private:
    hipUserObject_t object_ = nullptr;
    std::atomic<unsigned> destructions_{0};
};

CASE(last_release_destroys, since_5_7, sample) {
    const Counted object(2);
    HIP(hipUserObjectRetain(object, 3));
    HIP(hipUserObjectRelease(object, 4));
    CHECK(object.stays_alive());
    HIP(hipUserObjectRelease(object, 1));
    CHECK(object.is_destroyed_once());
}

CASE(graph_takes_references_of_its_own, since_5_7) {
    const Counted object;
    const Graph graph;
    HIP(hipGraphRetainUserObject(graph, object, 3, 0));
    HIP(hipUserObjectRelease(object, 1));
    HIP(hipGraphReleaseUserObject(graph, object, 2));
    CHECK(object.stays_alive());
    HIP(hipGraphReleaseUserObject(graph, object, 1));
    CHECK(object.is_destroyed_once());
}

CASE(graph_releases_all_that_it_holds, since_5_7) {
    const Counted object(3);
    Graph graph;
    HIP(hipGraphRetainUserObject(graph, object, 2, hipGraphUserObjectMove));
    object.move_to(graph);
    CHECK(object.stays_alive());
    graph.destroy();
    CHECK(object.is_destroyed_once());
}

// Checks that what `derive` makes of a graph keeps the graph's object alive.
template <class Derive> void check_reference_is_inherited(Derive derive) {
    const Counted object;
    Graph graph;
    graph.kernel(KernelCall(do_nothing));
    object.move_to(graph);
    auto heir = derive(graph);
    graph.destroy();
    CHECK(object.stays_alive());
    heir.destroy();
    CHECK(object.is_destroyed_once());
}

CASE(clone_holds_a_reference, since_5_7) {
    check_reference_is_inherited([](const Graph& graph) { return graph.clone(); });
}

CASE(executable_holds_a_reference, since_5_7) {
    check_reference_is_inherited([](const Graph& graph) { return Exec(graph); });
}

static Graph parent_of(const Graph& child) {
    Graph parent;
    parent.child(child);
    return parent;
}

CASE(child_node_holds_a_reference, since_5_7) {
    check_reference_is_inherited(parent_of);
    check_reference_is_inherited([](const Graph& graph) { return Exec(parent_of(graph)); });
}

CASE(update_takes_the_references_of_the_new_graph, since_5_7) {
    Pinned<unsigned> number;
    const Counted old_object, new_object;
    Graph old_graph = digit_chain(number, {1}), new_graph = digit_chain(number, {2});
    old_object.move_to(old_graph);
    new_object.move_to(new_graph);
    Exec exec(old_graph);
    exec.update(new_graph);
    old_graph.destroy();
    new_graph.destroy();
    CHECK(new_object.stays_alive());
    exec.destroy();
    CHECK(old_object.is_destroyed_once() && new_object.is_destroyed_once());
}

CASE(released_after_a_launch_without_a_further_call, since_5_7) {
    const Stream stream;
    const Counted object;
    Graph graph = capture(stream, [&] {
        do_nothing<<<1, 1, 0, stream>>>();
        object.move_to(CaptureInfo(stream).graph);
    });
    Exec exec(graph);
    exec.launch(stream);
    HIP(hipStreamSynchronize(stream));
    exec.destroy();
    graph.destroy();
    CHECK(object.is_destroyed_once());
}

CASE(running_launch_holds_a_reference, since_5_7) {
    const Stream stream;
    const Counted object;
    Hold hold;
    Graph graph;
    hold.add_to(graph);
    object.move_to(graph);
    Exec exec(graph);
    exec.launch(stream);
    std::thread watcher([&] {
        CHECK(object.stays_alive() && object.stays_alive());
        hold.release();
    });
    graph.destroy();
    exec.destroy();
    watcher.join();
    CHECK(object.is_destroyed_once());
}

CASE(failed_capture_releases_its_objects, since_5_7) {
    const Stream stream;
    const Counted object;
    HIP(hipStreamBeginCapture(stream, kGlobal));
    object.move_to(CaptureInfo(stream).graph);
    invalidate(stream);
    check_capture_fails(stream, hipErrorStreamCaptureInvalidated);
    CHECK(object.is_destroyed_once());
}

CASE(bad_arguments, since_5_7) {
    const Counted object;
    const Graph graph;
    hipUserObject_t made;
    const unsigned flags = hipUserObjectNoDestructorSync;
    CHECK_INVALID(hipUserObjectCreate(nullptr, &made, Counted::count, 1, flags));
    CHECK_INVALID(hipUserObjectCreate(&made, &made, nullptr, 1, flags));
    CHECK_INVALID(hipUserObjectCreate(&made, &made, Counted::count, 0, flags));
    CHECK_INVALID(hipUserObjectCreate(&made, &made, Counted::count, INT_MAX + 1u, flags));
    CHECK_INVALID(hipUserObjectCreate(&made, &made, Counted::count, 1, 0));
    CHECK_INVALID(hipUserObjectRetain(nullptr, 1));
    CHECK_INVALID(hipUserObjectRetain(object, 0));
    CHECK_INVALID(hipUserObjectRelease(nullptr, 1));
    CHECK_INVALID(hipUserObjectRelease(object, 0));
    CHECK_INVALID(hipGraphRetainUserObject(nullptr, object, 1, 0));
    CHECK_INVALID(hipGraphRetainUserObject(graph, nullptr, 1, 0));
    CHECK_INVALID(hipGraphRetainUserObject(graph, object, 0, 0));
    CHECK_INVALID(hipGraphRetainUserObject(graph, object, 1, 2));
    CHECK_INVALID(hipGraphReleaseUserObject(nullptr, object, 1));
    CHECK_INVALID(hipGraphReleaseUserObject(graph, nullptr, 1));
    CHECK_INVALID(hipGraphReleaseUserObject(graph, object, 0));
    CHECK_CODE(hipGraphReleaseUserObject(graph, object, 1), hipSuccess);
    CHECK(object.stays_alive());
    HIP(hipUserObjectRelease(object, 1));
    CHECK(object.is_destroyed_once());
}

// Programs count on these being no errors.
CASE(references_that_do_not_exist, since_5_7) {
    const Counted object(2);
    const Graph graph;
    HIP(hipUserObjectRelease(object, 3));
    CHECK(object.stays_alive());
    HIP(hipUserObjectRelease(object, 2));
    HIP(hipUserObjectRetain(object, 1));
    HIP(hipUserObjectRelease(object, 1));
    HIP(hipGraphRetainUserObject(graph, object, 1, 0));
    CHECK(object.is_destroyed_once());
}

CASE(program_cannot_release_what_a_graph_holds, since_5_7) {
    const Counted object;
    Graph graph;
    object.move_to(graph);
    HIP(hipUserObjectRelease(object, 1));
    REQUIRE(object.stays_alive());
    graph.destroy();
    CHECK(object.is_destroyed_once());
}

} // namespace graphs::user_objects
#endif
