"""Guesses at valid arguments, from their types and names. A bad argument gets far only among good ones."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from arguments import Arguments, Buffer, Value
from dwarf import Entry
from exports import Export, spelling
from structs import STRUCTS

MEMORY = ["device", "pinned", "registered", "managed", "pooled", "mapped", "reserved", "pageable", "graph_memory"]
MEMORY += ["shareable"]
NODES = [
    f"{kind}_node"
    for kind in ["kernel", "copy", "fill", "host", "child", "record", "wait", "batch", "allocation", "free"]
]
NODES += ["to_symbol_node", "from_symbol_node", "row_node", "semaphore_signal_node", "semaphore_wait_node"]
PAGES = 2 << 20


# The kind of object that some calls need to have been made, though they are not given it.
PREPARATIONS = {
    "__hipPopCallConfiguration": "configuration",
    "hipSetupArgument": "configuration",
    "hipLaunchByPtr": "staged_arguments",
    "hipDeviceDisablePeerAccess": "peer_access",
}


def pointing_to(*values: Value) -> list[Arguments]:
    return [{"": Buffer(), "*": value} for value in values]


def texts(*values: str) -> list[Value]:
    return [Buffer(value.encode()) for value in values]


# The first pattern that matches "FUNCTION TYPE NAME" gives the guesses for a parameter.
RULES: dict[str, Sequence[Value | Arguments]] = {
    r"none$|edges$|extra$|hint$| _\w*(options|values)$|hip\w*LinkCreate .+ (count|options|values)$": [0],
    r"option_count$|_count$(?<!attribute_count)": [0],
    r"hipHostFn_t|hipStreamCallback_t": ["callback"],
    r"hipStream_t (stream|from|to)$": ["stream", "capturing_stream"],
    r"hipEvent_t (start|stop)$": ["finished_event"],
    r"hipEvent_t event$": ["event", "shared_event"],
    r"hipGraph_t (child|clone)$": ["other_graph", "clone"],
    r"hipGraph_t graph$": ["graph"],
    r"hipGraphExec_t executable$": ["executable"],
    r"Dependencies hipGraphNode_t\* from$": pointing_to("fill_node"),
    r"Dependencies hipGraphNode_t\* to$": pointing_to("empty_node", "later_node"),
    r"Capture\w* size_t count$": [0, 1],
    r"hipGraphNode_t\* dependencies$": pointing_to("empty_node", "allocation_node"),
    r"hipGraphNode_t \w+$": NODES,
    r"hipGraphGet\w+ size_t\* count$|hipGraphNodeGet\w+ size_t\* count$": pointing_to(1),
    r"hipCtx_t owner$": ["other_context"],
    r"hipCtx_t \w+$": ["context", "other_context"],
    r"hipUserObject_t object$": ["user_object"],
    r"hipArray_t \w+$": ["array", "row_array"],
    r"hipMipmappedArray_t \w+$": ["levels"],
    r"hipTextureObject_t \w+$": ["texture"],
    r"hipSurfaceObject_t \w+$": ["surface"],
    r"textureReference\* reference$|GetTextureReference \S+ symbol$": [
        "reference",
        "bound_reference",
        "registered_reference",
        "linear_reference",
    ],
    r"hipModule_t module$": ["module", "texture_module"],
    r"hipFunction_t function$": ["function"],
    r"hipLibrary_t library$": ["library"],
    r"hipKernel_t kernel$": ["kernel"],
    r"hipLinkState_t state$": ["linker", "hiprtc_linker"],
    r"hipMemPool_t pool$": ["pool", "shared_pool"],
    r"hipMemGenericAllocationHandle_t memory$": ["physical"],
    r"hipExternalMemory_t memory$": ["external"],
    r"hiprtcProgram program$": ["program"],
    r"hiprtcProgram\* given$": pointing_to("program"),
    r"FatBinary binary$": ["binary"],
    r"UserObjectCreate \S+ data$": ["pageable"],
    r"void\* shadow$": ["pageable"],
    r"void\* (function|stub)$": ["stub", "function"],
    r"void\* symbol$": ["symbol"],
    r"void\* image$|Link\w+ void\* data$": ["image"],
    r"void\* word$": ["word"],
    r"void\*\* (arguments|pointers)$": ["kernel_arguments"],
    r"void\*\* (targets|sources)$": pointing_to("device"),
    r"void\*\* results$": pointing_to(Buffer()),
    r"size_t\* (result_)?sizes$": pointing_to(4),
    r"size_t\* attribute_starts$": pointing_to(0),
    r"hip(MemRangeAttribute|Pointer_attribute)\* attributes$": pointing_to(1, 2),
    r"SetValidDevices \S+ devices$": pointing_to(0),
    r"CUMask uint32_t\* mask$": pointing_to(3),
    r"hipStreamCaptureMode\* mode$": pointing_to(0),
    r"Import\w+ void\* descriptor$": ["physical_descriptor", "pool_descriptor"],
    r"SetAttribute \S+\* value$|SetGraphMemAttribute \S+ value$": [Buffer()],
    r"(void\*|hipDeviceptr_t) (to|from|memory|address|inside|on_host)$": MEMORY,
    r"hiprtc\w+ char\*\* (texts|names)$": pointing_to(Buffer(b"-O1")),
    r"char\* source$": texts("__global__ void ramp() {}"),
    r"DotPrint char\* path$": texts("/dev/null"),
    r"char\* path$": texts("module.elf"),
    r"Get(ProcAddress|DriverEntryPoint) char\* name$": texts("hipMalloc"),
    r"GetByPCIBusId char\* id$": ["bus_id"],
    r"Register(Managed)?Var char\* name$": texts("bias"),
    r"char\* name$": texts("ramp", "bias", "picture"),
    r"GetProcAddress int version$": [600],
    r"hipMemcpyKind": [4],
    r"hipJitInputType": [100],
    r"hipLaunchAttributeID": [2, 3, 8],
    r"hipMemPoolAttr": [4],
    r"hipMemAllocationHandleType|hipMemRangeHandleType": [1],
    r"(grid|block|items)_[xyz]$|count$|blocks$|channels$|call$": [1],
    r"hipMem(Address|Create|Map|Unmap|SetAccess|GetHandle)\w* size_t size$": [PAGES],
    r"HostRegister size_t size$": [4096],
    r"result_size$|element$|words$": [4],
    r"(size|width|height)$": [8],
    r"pitch$|len$|threads$": [256],
    r"mask$": [-1],
    r"format$": [1],
    r"owner$": [1],
    r"flags$": [0, 1, 4],
    r"device$": [0, 1],
}


@cache
def guesses(function: str, parameter: Entry) -> list[Arguments]:
    """Each has paths that go on from the parameter's name."""
    spelt, bare = spelling(parameter), parameter.type
    if struct := STRUCTS.get(re.sub(r"(_hip5\w*)?\*?$", "", spelt)):
        return [for_struct(parameter, fields) for fields in struct]
    for pattern, values in RULES.items():
        # A rule for numbers says nothing of a pointer with such a name.
        fits = bare.tag != "pointer_type" or not isinstance(values[0], int) or values == [0]
        if fits and re.search(pattern, f"{function} {spelt} {parameter.name}"):
            return [value if isinstance(value, dict) else {"": value} for value in values]
    if bare.tag == "pointer_type":
        return [{"": Buffer()}]
    if bare.tag == "enumeration_type":
        return [{"": value.number("const_value")} for value in bare.each("enumerator")[:4]]
    return [{"": 0}, {"": 1}]


def for_struct(parameter: Entry, fields: Arguments) -> Arguments:
    if parameter.type.is_record:
        return {f".{path}": value for path, value in fields.items()}
    return {"": Buffer()} | {f"*.{path}": value for path, value in fields.items()}


def choices(counts: list[int], total: int) -> Iterator[list[int]]:
    """The lists of indices below `counts` that add up to `total`."""
    if not counts:
        yield from [[]] * (total == 0)
        return
    for first in range(min(counts[0], total + 1)):
        for rest in choices(counts[1:], total - first):
            yield [first, *rest]


def candidates(export: Export, fixed: Arguments) -> Iterator[Arguments]:
    """All combinations of the guesses for what is not `fixed`, the likeliest first."""
    names = [parameter.name for parameter in export.parameters]
    lists: list[list[Arguments]] = [
        [{}] if each.name in fixed else guesses(export.name, each) for each in export.parameters
    ]
    if export.name in PREPARATIONS:
        fixed = fixed | {"preparation": PREPARATIONS[export.name]}
    for total in range(sum(len(each) - 1 for each in lists) + 1):
        for choice in choices([len(each) for each in lists], total):
            chosen = zip(names, lists, choice, strict=True)
            yield {name + path: value for name, each, index in chosen for path, value in each[index].items()} | fixed


def variants(export: Export, arguments: Arguments) -> Iterator[Arguments]:
    """The same call with each other form of a struct, which has other fields that matter."""
    for parameter in export.parameters:
        name, forms = parameter.name, guesses(export.name, parameter)
        others = {path: value for path, value in arguments.items() if re.split(r"[*.]", path)[0] != name}
        for form in forms if len(forms[0]) > 2 else []:
            if (variant := others | {name + path: value for path, value in form.items()}) != arguments:
                yield variant
