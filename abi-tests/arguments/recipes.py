"""How each kind of object is made and destroyed."""

from dataclasses import dataclass, field

from arguments import BUFFER_BYTES, Arguments, Buffer

# Before a kind, for an object that has been destroyed.
STALE = "stale "
# The runtime keeps smaller blocks mapped when they are freed.
LARGE = 8 << 20


@dataclass(frozen=True)
class Recipe:
    """The call that makes an object, with the arguments that are not to be guessed."""

    function: str
    fixed: Arguments = field(default_factory=dict)
    # Each takes the object first.
    destroyers: tuple[str, ...] = ()
    # Where the object is: by default behind the first argument. It may also be an argument, or "returned".
    result: str = ""


def node(function: str, **fixed: str) -> Recipe:
    return Recipe(f"hipGraphAdd{function}", {"count": 0, "dependencies": 0, **fixed}, ("hipGraphDestroyNode",))


def after(earlier: str) -> Arguments:
    return {"dependencies": Buffer(), "dependencies*": earlier}


RECIPES = {
    "device": Recipe("hipMalloc", {"size": LARGE}, ("hipFree",)),
    "pinned": Recipe("hipHostMalloc", {"size": BUFFER_BYTES}, ("hipHostFree",)),
    "managed": Recipe("hipMallocManaged", {"size": BUFFER_BYTES, "flags": 1}, ("hipFree",)),
    "pooled": Recipe("hipMallocAsync", {"size": BUFFER_BYTES}, ("hipFree",)),
    "shareable": Recipe("hipMallocFromPoolAsync", {"size": BUFFER_BYTES, "pool": "shared_pool"}, ("hipFree",)),
    "registered": Recipe("hipHostRegister", {"memory": "pages"}, ("hipHostUnregister",), "memory"),
    "reserved": Recipe("hipMemAddressReserve", {}, ("hipMemAddressFree",)),
    "physical": Recipe("hipMemCreate", {}, ("hipMemRelease",)),
    "unreachable": Recipe("hipMemMap", {"address": "reserved"}, ("hipMemUnmap",), "address"),
    "mapped": Recipe("hipMemSetAccess", {"address": "unreachable"}, ("hipMemUnmap",), "address"),
    "word": Recipe("hipMemset", {"to": "device", "value": -1}, ("hipFree",), "to"),
    "graph_memory": Recipe("hipMallocAsync", {"stream": "capturing_stream"}),
    "external": Recipe("hipImportExternalMemory", {}, ("hipDestroyExternalMemory",)),
    "buffer_descriptor": Recipe("hipMemGetHandleForAddressRange", {}, ("close",)),
    "physical_descriptor": Recipe("hipMemExportToShareableHandle", {}, ("close",)),
    "pool_descriptor": Recipe("hipMemPoolExportToShareableHandle", {"pool": "shared_pool"}, ("close",)),
    "pool": Recipe("hipMemPoolCreate", {}, ("hipMemPoolDestroy",)),
    "shared_pool": Recipe("hipMemPoolCreate", {"properties*.handleTypes": 1}, ("hipMemPoolDestroy",)),
    "stream": Recipe("hipStreamCreate", {}, ("hipStreamEndCapture", "hipStreamDestroy")),
    "other_stream": Recipe("hipStreamCreateWithFlags", {"flags": 1}, ("hipStreamDestroy",)),
    "capturing_stream": Recipe(
        "hipStreamBeginCapture", {"stream": "other_stream", "mode": 2}, ("hipStreamEndCapture",), "stream"
    ),
    "event": Recipe("hipEventCreate", {}, ("hipEventDestroy",)),
    "recorded_event": Recipe("hipEventRecord", {"stream": 0}, (), "event"),
    "finished_event": Recipe("hipEventSynchronize", {"event": "recorded_event"}, (), "event"),
    "configuration": Recipe("hipConfigureCall", {}, (), "stream"),
    "staged_arguments": Recipe("hipSetupArgument", {"size": 24}),
    "peer_access": Recipe("hipDeviceEnablePeerAccess", {}, ("hipDeviceDisablePeerAccess",), "owner"),
    "shared_event": Recipe("hipEventCreateWithFlags", {"flags": 6}, ("hipEventDestroy",)),
    "context": Recipe("hipDevicePrimaryCtxRetain"),
    "other_context": Recipe("hipDevicePrimaryCtxRetain", {"device": 1}),
    "graph": Recipe("hipGraphCreate", {}, ("hipGraphDestroy",)),
    "other_graph": Recipe("hipGraphCreate", {}, ("hipGraphDestroy",)),
    "clone": Recipe("hipGraphClone", {}, ("hipGraphDestroy",)),
    "executable": Recipe("hipGraphInstantiateWithFlags", {}, ("hipGraphExecDestroy",)),
    "user_object": Recipe("hipUserObjectCreate", {}, ("hipUserObjectRelease",)),
    "empty_node": node("EmptyNode"),
    "later_node": Recipe("hipGraphAddEmptyNode", after("fill_node"), ("hipGraphDestroyNode",)),
    "kernel_node": node("KernelNode"),
    "copy_node": node("MemcpyNode"),
    "row_node": node("MemcpyNode1D"),
    "to_symbol_node": node("MemcpyNodeToSymbol"),
    "from_symbol_node": node("MemcpyNodeFromSymbol"),
    "fill_node": node("MemsetNode"),
    "host_node": node("HostNode"),
    "child_node": node("ChildGraphNode"),
    "record_node": node("EventRecordNode"),
    "wait_node": node("EventWaitNode"),
    "batch_node": node("BatchMemOpNode"),
    "semaphore_signal_node": node("ExternalSemaphoresSignalNode"),
    "semaphore_wait_node": node("ExternalSemaphoresWaitNode"),
    "allocation_node": node("MemAllocNode"),
    "free_node": node("MemFreeNode", memory="graph_memory"),
    "array": Recipe("hipMallocArray", {"width": 16, "height": 16, "flags": 2}, ("hipFreeArray",)),
    "row_array": Recipe("hipMallocArray", {"width": 16, "height": 0}, ("hipFreeArray",)),
    "levels": Recipe("hipMallocMipmappedArray", {}, ("hipFreeMipmappedArray",)),
    "texture": Recipe("hipCreateTextureObject", {}, ("hipDestroyTextureObject",)),
    "surface": Recipe("hipCreateSurfaceObject", {}, ("hipDestroySurfaceObject",)),
    "module": Recipe("hipModuleLoadData", {}, ("hipModuleUnload",)),
    "texture_module": Recipe("hipModuleLoad", {"path": Buffer(b"texture-module.bundle")}, ("hipModuleUnload",)),
    "function": Recipe("hipModuleGetFunction"),
    "reference": Recipe("hipModuleGetTexRef", {"module": "texture_module"}),
    "bound_reference": Recipe("hipTexRefSetArray", {"reference": "reference"}, (), "reference"),
    "linear_reference": Recipe("hipTexRefSetAddress", {"reference": "reference"}, (), "reference"),
    "registered_reference": Recipe(
        "__hipRegisterTexture",
        {"binary": "texture_binary", "shadow": Buffer(), "name": Buffer(b"picture")},
        (),
        "shadow",
    ),
    "texture_binary": Recipe(
        "__hipRegisterFatBinary", {"wrapper*.image": "texture_image"}, ("__hipUnregisterFatBinary",), "returned"
    ),
    "library": Recipe("hipLibraryLoadData", {}, ("hipLibraryUnload",)),
    "kernel": Recipe("hipLibraryGetKernel"),
    "linker": Recipe("hipLinkCreate", {}, ("hipLinkDestroy",), "state"),
    "hiprtc_linker": Recipe("hiprtcLinkCreate", {}, ("hiprtcLinkDestroy",), "state"),
    "program": Recipe("hiprtcCreateProgram", {}, ("hiprtcDestroyProgram",)),
    "binary": Recipe("__hipRegisterFatBinary", {}, ("__hipUnregisterFatBinary",), "returned"),
    "stub": Recipe("__hipRegisterFunction", {"shadow": Buffer()}, (), "shadow"),
    "symbol": Recipe("__hipRegisterVar", {"shadow": Buffer()}, (), "shadow"),
}
